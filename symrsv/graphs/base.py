"""What every kind of causal graph is made of: named nodes and edges, constructors, text and equality."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

from symrsv.core.inputs import listed, suggestion
from symrsv.errors import InvalidGraph
from symrsv.graphs.listing import SYMMETRIC, Edge, Listing, edge_text, name_of, quoted
from symrsv.graphs.structure import Relation, Structure, components, mask_of, members
from symrsv.graphs.text import parse_graph_text

if TYPE_CHECKING:
    import networkx as nx

Names = str | Iterable[object]

# Which of a structure's relations holds each edge.
_RELATION_OF = {"-->": 0, "<->": 1, "o->": 2, "o-o": 3, "---": 3}
_MISPLACED = {
    "o->": "has a circle, which a {} cannot have. Read the graph as a PAG.",
    "o-o": "has a circle, which a {} cannot have. Read the graph as a PAG.",
    "<->": "is a hidden cause, which a {} cannot have. If it marks a conflict that PC met or an unknown "
    "direction, write --- instead; if there are hidden causes, learn a PAG with FCI.",
    "---": "is an undirected edge, which a {} cannot have. From FCI it means selection bias, which "
    "identification does not cover. If the graph is from PC or GES, read it as a CPDAG.",
}


def natural_key(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """A sort key that puts X2 before X10."""
    parts = re.split("([0-9]+)", name)
    return [(len(part), part) if place % 2 else part for place, part in enumerate(parts)], name


def name_list(names: object) -> list[str]:
    """The names meant by one name, one symbol, or a collection of them."""
    if names is None:
        return []
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [name_of(names)]
    return list(map(name_of, names))


class NamedGraph:
    """Nodes and edges by name. A graph is immutable, and ``str(graph)`` parses back to it."""

    kind: ClassVar[str]
    title: ClassVar[str]
    _edge_kinds: ClassVar[tuple[str, ...]] = ("-->", "<->")

    def __init__(self, text: str | Listing) -> None:
        if not isinstance(text, str | Listing):
            name = type(self).__name__
            raise InvalidGraph(
                f'{name} takes text such as "A -> B; B -> C". For other input use {name}.from_edges, '
                "from_networkx, from_matrix or from_causal_learn, or read_graph for a file."
            )
        listing = parse_graph_text(text) if isinstance(text, str) else text
        self._nodes, self._edges = tuple(listing.nodes), tuple(listing.edges)
        # Numbering by name makes every answer independent of the order in which the graph was written.
        self.names = tuple(sorted(self._nodes, key=natural_key))
        self._numbers = {name: number for number, name in enumerate(self.names)}
        relations = [[0] * len(self.names) for _ in range(4)]
        for first, edge, second in self._edges:
            if edge not in self._edge_kinds:
                raise InvalidGraph(
                    f"{edge_text((first, edge, second))} {_MISPLACED[edge].format(self.title)}"
                )
            relation, a, b = relations[_RELATION_OF[edge]], self._numbers[first], self._numbers[second]
            relation[a] |= 1 << b
            if edge in SYMMETRIC:
                relation[b] |= 1 << a
        self.structure = Structure(*relations)
        self._finish(listing)

    def _finish(self, listing: Listing) -> None:
        """Check what is particular to this kind of graph. Only a diagram may break these two rules."""
        if listing.hidden:
            raise InvalidGraph(
                f"{quoted(listing.hidden[0])} is latent, but a {self.title} has only observed nodes. "
                "Read the graph as a diagram."
            )
        pairs: dict[frozenset[str], Edge] = {}
        for edge in self._edges:
            first = pairs.setdefault(frozenset((edge[0], edge[2])), edge)
            if first != edge:
                fault = "form a cycle" if first[1] == edge[1] == "-->" else "join the same nodes"
                raise InvalidGraph(
                    f"{edge_text(first)} and {edge_text(edge)} {fault}, and a {self.title} has at most one "
                    "edge between two nodes. Remove one; only a diagram may have both --> and <->."
                )

    @classmethod
    def _from_structure(cls, structure: Structure, like: NamedGraph) -> Self:
        """A graph on the nodes of ``like``, with edges that are known to be valid."""
        graph = cls.__new__(cls)
        graph._nodes, graph.names, graph._numbers = like._nodes, like.names, like._numbers
        graph.structure = structure
        return graph

    @classmethod
    def _from_listing(cls, listing: Listing, hidden: Names) -> Self:
        listing.hidden += name_list(hidden)
        return cls(listing)

    @classmethod
    def from_edges(
        cls, edges: Iterable[Sequence[object]], nodes: Iterable[object] = (), *, hidden: Names = ()
    ) -> Self:
        """The graph of a list of edges.

        Parameters
        ----------
        edges : iterable
            Triples such as ``("A", "o->", "B")``, or pairs for ``-->``.
        nodes : iterable, optional
            More nodes, which may have no edge.
        hidden : name or names, optional
            For a diagram, the nodes that are not observed.

        Examples
        --------
        >>> sr.Diagram.from_edges([("X", "Y"), ("X", "<->", "Y")])
        Diagram('X --> Y; X <-> Y')
        """
        return cls._from_listing(Listing.of(edges, nodes), hidden)

    @classmethod
    def from_networkx(cls, graph: nx.Graph, *, hidden: Names = ()) -> Self:
        """The graph of a ``DiGraph`` or a ``MultiDiGraph``.

        Parameters
        ----------
        graph : networkx.DiGraph
            An edge is ``-->`` unless its ``edge`` attribute, or DOT's ``dir``, says otherwise. In a CPDAG, an
            edge in both directions is ``---``. A node with ``observed="no"`` or ``latent=True`` is hidden.
        hidden : name or names, optional
            For a diagram, more nodes that are not observed.

        Examples
        --------
        >>> import networkx as nx
        >>> graph = nx.DiGraph([("U", "X"), ("U", "Y"), ("X", "Y")])
        >>> graph.nodes["U"]["observed"] = "no"
        >>> sr.Diagram.from_networkx(graph)
        Diagram('X --> Y; X <-> Y')
        """
        from symrsv.formats.graphs.networkx import from_networkx

        return cls._from_listing(from_networkx(graph, cls.kind), hidden)

    @classmethod
    def from_causal_learn(cls, graph: object, *, hidden: Names = ()) -> Self:
        """The graph that one of causal-learn's searches found.

        Parameters
        ----------
        graph : object
            ``fci(data)[0]`` for a PAG; ``pc(data)`` or ``ges(data)`` for a CPDAG.
        hidden : name or names, optional
            For a diagram, the nodes that are not observed.

        Examples
        --------
        >>> import numpy as np
        >>> from causallearn.search.ConstraintBased.PC import pc
        >>> a, b = np.random.default_rng(0).normal(size=(2, 500))
        >>> sr.CPDAG.from_causal_learn(pc(np.c_[a, a + b], show_progress=False))
        CPDAG('X1 --- X2')
        """
        from symrsv.formats.graphs.causal_learn import from_causal_learn

        return cls._from_listing(from_causal_learn(graph, cls.kind), hidden)

    @classmethod
    def from_matrix(
        cls, matrix: object, names: Sequence[object] | None = None, coding: str | None = None
    ) -> Self:
        """The graph of a square matrix of edge marks.

        Parameters
        ----------
        matrix : array, list of rows or DataFrame
            The marks.
        names : list, optional
            The nodes. By default they are a DataFrame's columns, or else X1, X2, ...
        coding : {"causal-learn", "pcalg", "amat.pag", "amat.cpdag"}, optional
            Needed where the values fit more than one. ``"pcalg"`` is whichever of its two codings fits.

        Examples
        --------
        >>> sr.CPDAG.from_matrix([[0, 1, 0], [1, 0, 0], [1, 1, 0]], ["A", "B", "C"], coding="pcalg")
        CPDAG('A --- B; A --> C; B --> C')
        """
        from symrsv.formats.graphs.matrix import from_matrix

        return cls(from_matrix(matrix, names, coding, cls.kind))

    @cached_property
    def _edges(self) -> tuple[Edge, ...]:
        return tuple(self._edges_of(self.structure))

    def _edges_of(self, structure: Structure) -> Iterator[Edge]:
        return (
            (self.names[a], edge, self.names[b])
            for a in range(len(self.names))
            for edge in self._edge_kinds
            for b in members(structure.relations[_RELATION_OF[edge]][a])
            if a < b or edge not in SYMMETRIC
        )

    @property
    def nodes(self) -> list[str]:
        """The names, in the order in which they were written."""
        return list(self._nodes)

    @property
    def edges(self) -> list[Edge]:
        """Triples such as ``("A", "o->", "B")``, with ``-->``, ``<->``, ``---``, ``o->`` or ``o-o``."""
        return list(self._edges)

    def mask(self, nodes: Names) -> int:
        """A set of nodes as the algorithms hold it: bit ``i`` stands for ``names[i]``.

        Parameters
        ----------
        nodes : name or names

        Examples
        --------
        >>> bin(sr.Diagram("A -> B -> C").mask(["A", "C"]))
        '0b101'
        """
        try:
            return mask_of(map(self._numbers.__getitem__, name_list(nodes)))
        except KeyError as error:
            (name,) = error.args
        advice = suggestion(name, self.names) or f" Its nodes are {self.listed(self.structure.everything)}."
        raise InvalidGraph(f"The {self.title} has no node {quoted(name)}.{advice}")

    def named(self, mask: int) -> list[str]:
        """The names in a set of nodes that `mask` made.

        Parameters
        ----------
        mask : int

        Examples
        --------
        >>> sr.Diagram("A -> B -> C").named(0b101)
        ['A', 'C']
        """
        return [self.names[node] for node in members(mask)]

    def listed(self, mask: int) -> str:
        """A set of nodes that `mask` made, as text for a message.

        Parameters
        ----------
        mask : int

        Examples
        --------
        >>> sr.Diagram("A -> B -> C").listed(0b101)
        'A, C'
        """
        return listed([quoted(name) for name in self.named(mask)], most=20)

    def _parts(self, relation: Relation) -> list[set[str]]:
        return [set(self.named(part)) for part in components(relation, self.structure.everything)]

    def _statements(self) -> list[str]:
        joined = {node for a, _, b in self._edges for node in (a, b)}
        return [*map(edge_text, self._edges), *(quoted(node) for node in self._nodes if node not in joined)]

    def __str__(self) -> str:
        return "\n".join(self._statements())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({'; '.join(self._statements())!r})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, NamedGraph):
            return NotImplemented
        return (self.kind, self.names, self.structure) == (other.kind, other.names, other.structure)

    def __hash__(self) -> int:
        return hash((self.kind, self.names, self.structure))
