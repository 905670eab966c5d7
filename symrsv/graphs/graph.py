"""What every kind of causal graph has: named nodes and edges, constructors, text and equality."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

from symrsv.core.inputs import FilePath, suggestion
from symrsv.errors import InvalidGraph
from symrsv.formats.graphs.objects import from_causal_learn, from_edges, from_matrix, from_networkx
from symrsv.graphs.confounding import Confounding
from symrsv.graphs.listing import EDGE_MARKS, Edge, Listing, edge_text, name_of, quoted
from symrsv.graphs.structure import Structure, closure, components, image, mask_of, members
from symrsv.graphs.text import parse_graph_text

Names = str | Iterable[Any]


def natural_key(name: str) -> tuple[list[Any], str]:
    """A sort key that puts X2 before X10."""
    parts = re.split("([0-9]+)", name)
    return [(len(part), part) if place % 2 else part for place, part in enumerate(parts)], name


def name_list(names: Any) -> list[str]:
    """The names meant by one name, one symbol, or a collection of them."""
    if names is None:
        return []
    single = isinstance(names, str) or not isinstance(names, Iterable)
    return [name_of(name) for name in ([names] if single else names)]


class Graph:
    """What diagrams, MAGs and PAGs share. A graph is immutable, and ``str(graph)`` parses back to it.

    Wherever a method takes nodes, it takes one name or several.
    """

    kind: ClassVar[str]
    title: ClassVar[str]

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
        tables = {edge: [0] * len(self.names) for edge in EDGE_MARKS}
        for first, edge, second in self._edges:
            if edge.startswith("o") and self.kind != "pag":
                raise InvalidGraph(
                    f"{edge_text((first, edge, second))} has a circle, which a {self.title} cannot have. "
                    "Read the graph as a PAG."
                )
            a, b = self._numbers[first], self._numbers[second]
            tables[edge][a] |= 1 << b
            if edge in ("<->", "o-o"):
                tables[edge][b] |= 1 << a
        self.structure = Structure(*tables.values())
        self._finish(listing)

    def _finish(self, listing: Listing) -> None:
        """Check what is particular to this kind of graph."""
        raise NotImplementedError

    @classmethod
    def from_structure(cls, structure: Structure, like: Graph) -> Self:
        """A graph on the nodes of ``like``, with edges that are known to be valid."""
        graph = cls.__new__(cls)
        graph._nodes, graph.names, graph._numbers = like._nodes, like.names, like._numbers
        graph.structure = structure
        return graph

    @classmethod
    def from_edges(cls, edges: Iterable[Sequence[Any]], nodes: Iterable[Any] = (), **options: Any) -> Self:
        """From triples such as ``("A", "o->", "B")``, or pairs for ``-->``. ``nodes`` may add lone ones."""
        return cls(from_edges(edges, nodes), **options)

    @classmethod
    def from_networkx(cls, graph: Any, **options: Any) -> Self:
        """From a ``DiGraph`` or ``MultiDiGraph``. An edge is ``-->`` or else its ``edge`` attribute."""
        return cls(from_networkx(graph), **options)

    @classmethod
    def from_causal_learn(cls, graph: Any, **options: Any) -> Self:
        """From a graph object of causal-learn, such as the first result of its ``fci``."""
        return cls(from_causal_learn(graph), **options)

    @classmethod
    def from_matrix(cls, matrix: Any, names: Sequence[Any] | None = None, coding: str | None = None) -> Self:
        """From a matrix of edge marks in the ``"causal-learn"`` or the ``"pcalg"`` coding."""
        return cls(from_matrix(matrix, names, coding))

    @cached_property
    def _edges(self) -> tuple[Edge, ...]:
        return tuple(self._edges_of(self.structure))

    def _edges_of(self, structure: Structure) -> Iterator[Edge]:
        return (
            (self.names[a], edge, self.names[b])
            for a in range(len(self.names))
            for edge, table in zip(EDGE_MARKS, structure.tables, strict=True)
            for b in members(table[a])
            if a < b or edge in ("-->", "o->")
        )

    @cached_property
    def confounding(self) -> Confounding:
        return Confounding(self.structure)

    @property
    def nodes(self) -> list[str]:
        return list(self._nodes)

    @property
    def edges(self) -> list[Edge]:
        """Triples such as ``("A", "o->", "B")``; the edge is ``-->``, ``<->``, ``o->`` or ``o-o``."""
        return list(self._edges)

    def mask(self, nodes: Names) -> int:
        """A set of nodes as the algorithms hold it: bit ``i`` stands for ``names[i]``."""
        names = name_list(nodes)
        for name in names:
            if name not in self._numbers:
                advice = (
                    suggestion(name, self.names)
                    or f" Its nodes are {self.listed(self.structure.everything)}."
                )
                raise InvalidGraph(f"The {self.title} has no node {quoted(name)}.{advice}")
        return mask_of(self._numbers[name] for name in names)

    def named(self, mask: int) -> list[str]:
        return [self.names[node] for node in members(mask)]

    def listed(self, mask: int) -> str:
        """A set of nodes as text for a message."""
        names = [quoted(name) for name in self.named(mask)]
        return ", ".join(names if len(names) <= 20 else [*names[:20], f"and {len(names) - 20} more"])

    def possible_children(self, nodes: Names) -> set[str]:
        """The neighbours whose edge has no arrowhead at the node. In a diagram or a MAG, the children."""
        return set(self.named(image(self.structure.possible_children, self.mask(nodes))))

    def possible_ancestors(self, nodes: Names) -> set[str]:
        """The nodes themselves, and those with a path to them on which no arrowhead points back."""
        return set(self.named(closure(self.structure.possible_parents, self.mask(nodes))))

    def possible_descendants(self, nodes: Names) -> set[str]:
        """The nodes of which one of these is a possible ancestor."""
        return set(self.named(closure(self.structure.possible_children, self.mask(nodes))))

    def visible_edges(self) -> list[Edge]:
        """The edges ``-->`` that cannot be confounded. In a diagram, those with no ``<->`` beside them."""
        sure, links, number = self.confounding.unconfounded, self.confounding.links, self._numbers
        return [
            edge
            for edge in self._edges
            if (sure[number[edge[0]]] & ~links[number[edge[0]]]) >> number[edge[2]] & 1
        ]

    def subgraph(self, nodes: Names) -> Self:
        """The subgraph induced by some nodes."""
        kept = set(self.named(self.mask(nodes)))
        edges = (edge for edge in self._edges if edge[0] in kept and edge[2] in kept)
        return self.from_edges(edges, (node for node in self._nodes if node in kept))

    def representative(self) -> Structure:
        """The edges of one diagram that the graph stands for. An invalid graph raises ``InvalidGraph``."""
        return self.structure

    def plot(self, path: FilePath | None = None) -> Any:
        """Draw the graph, and save the picture if there is a ``path``. Needs the ``plot`` extra."""
        from symrsv.display.pictures import plot_graph

        return plot_graph(self, path)

    def _repr_png_(self) -> Any:
        from symrsv.display.notebook import graph_png

        return graph_png(self)

    def _parts(self, table: Sequence[int]) -> list[set[str]]:
        return [set(self.named(part)) for part in components(table, self.structure.everything)]

    def _statements(self) -> list[str]:
        joined = {node for a, _, b in self._edges for node in (a, b)}
        return [*map(edge_text, self._edges), *(quoted(node) for node in self._nodes if node not in joined)]

    def __str__(self) -> str:
        return "\n".join(self._statements())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({'; '.join(self._statements())!r})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Graph):
            return NotImplemented
        return (self.kind, self.names, self.structure) == (other.kind, other.names, other.structure)

    def __hash__(self) -> int:
        return hash((self.kind, self.names, self.structure))
