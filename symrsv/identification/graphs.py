"""The three kinds of causal graph, and the notions that identification reads from them.

A *diagram* states every direct cause (``-->``) and every hidden common cause (``<->``). A *MAG* stands for
all the diagrams with the same independences and the same ancestors; a *PAG* for all the MAGs with the same
independences, with a circle wherever they disagree. Data alone can teach no more than the PAG.

Numbered definitions are those of Jaber, Zhang and Bareinboim, "On causal identification under Markov
equivalence" (IJCAI 2019).
"""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

from symrsv.errors import InvalidGraph
from symrsv.formats.graph_text import parse_graph_text
from symrsv.formats.listing import EDGE_MARKS, Edge, Listing, edge_text, name_of, quoted
from symrsv.formats.objects import from_causal_learn, from_edges, from_matrix, from_networkx
from symrsv.identification import equivalence, validity
from symrsv.identification.confounding import Confounding, PossibleConfounding
from symrsv.identification.structure import Structure, closure, components, image, mask_of, members
from symrsv.inputs import FilePath, suggestion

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
        graph._nodes, graph.names, graph.structure = like._nodes, like.names, structure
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
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def _edges(self) -> tuple[Edge, ...]:
        return tuple(
            (self.names[a], edge, self.names[b])
            for a in range(len(self.names))
            for edge, table in zip(EDGE_MARKS, self.structure.tables, strict=True)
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
        return importlib.import_module("symrsv.display.pictures").plot_graph(self, path)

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


class Diagram(Graph):
    """A causal diagram: ``A -> B`` is a direct cause, and ``A <-> B`` a hidden common cause.

    ``hidden`` names nodes to project out: ``Diagram("U -> A; U -> B", hidden=["U"])`` is ``A <-> B``.
    """

    kind = title = "diagram"

    def __init__(self, text: str | Listing, hidden: Names = ()) -> None:
        super().__init__(text)
        removed = self.mask(hidden) | self.mask(text.hidden if isinstance(text, Listing) else ())
        if removed:
            projection = self.from_structure(equivalence.latent_projection(self.structure, removed), self)
            self.__dict__ = projection.subgraph(self.named(self.structure.everything & ~removed)).__dict__

    def _finish(self, listing: Listing) -> None:
        if cycle := validity.directed_cycle(self.structure, self.names):
            raise InvalidGraph(f"{cycle} Remove one of its edges; for a hidden common cause, write <->.")

    def hide(self, nodes: Names) -> Diagram:
        """The diagram of the other nodes, when these are not observed (the latent projection)."""
        return self.from_edges(self._edges, self._nodes, hidden=nodes)

    def c_components(self) -> list[set[str]]:
        """Definition 1: the sets of nodes that paths of ``<->`` edges join."""
        return self._parts(self.structure.spouses)

    def to_mag(self) -> MAG:
        """The MAG with the same independences and the same ancestors."""
        return MAG.from_structure(equivalence.mag_of(self.structure), self)

    def to_pag(self) -> PAG:
        """What FCI would learn from unlimited data that this diagram generated."""
        return self.to_mag().to_pag()


class AncestralGraph(Graph):
    """What MAGs and PAGs share: each stands for a class of diagrams."""

    _induced = False

    def _finish(self, listing: Listing) -> None:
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

    @cached_property
    def confounding(self) -> Confounding:
        return PossibleConfounding(self.structure, equivalence.visible_children(self.structure))

    def buckets(self) -> list[set[str]]:
        """The sets of nodes that paths of ``o-o`` edges join. A MAG's buckets are single nodes."""
        return self._parts(self.structure.circles)

    def pc_component(self, nodes: Names) -> set[str]:
        """Definition 2: these nodes, and all that a collider path of invisible edges joins to one of them.

        By Proposition 1, it holds their c-component in every diagram of the class. It is not transitive.
        """
        return set(self.named(self.confounding.component(self.mask(nodes), self.structure.everything)))

    def dc_components(self) -> list[set[str]]:
        """Definition 3: the sets of nodes that paths of ``<->`` edges join."""
        return self._parts(self.structure.spouses)

    def region(self, nodes: Names, within: Names | None = None) -> set[str]:
        """Definition 4: the buckets that meet the nodes' pc-component, in the subgraph on ``within``."""
        start = self.mask(nodes)
        scope = self.structure.everything if within is None else self.mask(within)
        if start & ~scope:
            raise InvalidGraph(
                f"A region grows from nodes of its subgraph. Add {self.listed(start & ~scope)} to it."
            )
        return set(self.named(self.confounding.region(start, scope)))

    def subgraph(self, nodes: Names) -> Self:
        """The subgraph induced by some nodes. Its edges stay visible if they are visible here.

        It is not the graph of those nodes' own class, so ``identify`` does not take it.
        """
        part = super().subgraph(nodes)
        visible = [0] * len(part.names)
        for a, _, b in self.visible_edges():
            if a in part._numbers and b in part._numbers:
                visible[part._numbers[a]] |= 1 << part._numbers[b]
        part.confounding = PossibleConfounding(part.structure, visible)
        part._induced = self._induced or len(part.names) < len(self.names)
        return part

    def representative(self) -> Structure:
        if self._induced:
            raise InvalidGraph(
                f"An induced subgraph stands for no class of diagrams. Use the whole {self.title}."
            )
        return self.structure


class MAG(AncestralGraph):
    """A maximal ancestral graph: ``A -> B`` says that A is an ancestor of B, ``A <-> B`` that neither is."""

    kind, title = "mag", "MAG"

    def _finish(self, listing: Listing) -> None:
        super()._finish(listing)
        if fault := validity.mag_fault(self.structure, self.names):
            raise InvalidGraph(f"This is not a MAG: {fault} Correct it, or read the graph as a diagram.")

    def to_pag(self) -> PAG:
        """The marks that all the MAGs with the same independences share."""
        pag = PAG.from_structure(equivalence.pag_of(self.structure), self)
        pag.fault = None
        return pag


class PAG(AncestralGraph):
    """A partial ancestral graph, such as FCI learns: a circle is a mark on which equivalent MAGs differ.

    FCI on finite data often returns marks that no class of MAGs has. Such a graph can be read and drawn, and
    ``fault`` says what is wrong with it; ``identify`` refuses it.
    """

    kind, title = "pag", "PAG"

    @cached_property
    def _member(self) -> Structure:
        return equivalence.oriented(self.structure)

    @cached_property
    def _member_fault(self) -> str | None:
        fault = validity.mag_fault(self._member, self.names)
        return fault and (
            f"This is not a valid PAG: {'once its circles are oriented, ' * (self._member != self.structure)}"
            f"{fault} No diagram fits it. Correct those edges, or learn the graph again with more data."
        )

    @cached_property
    def fault(self) -> str | None:
        """Why no class of MAGs has this graph as its PAG, or None if the PAG is valid."""
        if self._member_fault:
            return self._member_fault
        changes = [f"{edge_text(old)} should be {edge_text(new)}" for old, new in self.repairs()]
        if not changes:
            return None
        more = f"; and {len(changes) - 10} more" if len(changes) > 10 else ""
        return (
            f"This is not a valid PAG: {'; '.join(changes[:10])}{more}. To accept these changes, use "
            "pag.to_mag().to_pag() (--repair on the command line)."
        )

    def repairs(self) -> list[tuple[Edge, Edge]]:
        """The edges that ``to_mag().to_pag()`` changes, each with what it becomes. None, in a valid PAG."""
        repaired = {frozenset((edge[0], edge[2])): edge for edge in self.to_mag().to_pag().edges}
        pairs = ((old, repaired[frozenset((old[0], old[2]))]) for old in self._edges)
        return [(old, new) for old, new in pairs if old != new and not old[1] == new[1] in ("<->", "o-o")]

    def representative(self) -> Structure:
        super().representative()
        if self.fault:
            raise InvalidGraph(self.fault)
        return self._member

    def to_mag(self) -> MAG:
        """One member of the class, with as few ``<->`` edges as any."""
        if self._member_fault:
            raise InvalidGraph(self._member_fault)
        return MAG.from_structure(self._member, self)

    def mags(self) -> Iterator[MAG]:
        """Every member of the class, one at a time. There may be exponentially many."""
        self.representative()
        return (MAG.from_structure(member, self) for member in equivalence.class_members(self.structure))


KINDS: dict[str, type[Graph]] = {"diagram": Diagram, "mag": MAG, "pag": PAG}
