"""The questions that every kind of causal graph answers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Self

from symrsv.core.inputs import FilePath
from symrsv.errors import InvalidGraph, NotApplicable, TooLarge
from symrsv.graphs import separation
from symrsv.graphs.adjustment import BackDoors, doubtful_edge
from symrsv.graphs.base import NamedGraph, Names
from symrsv.graphs.confounding import Confounding
from symrsv.graphs.listing import Edge
from symrsv.graphs.structure import Structure, image

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_NODES_FOR_INDEPENDENCES = 1_500

Positions = Mapping[str, tuple[float, float]]


def distinct_sets(graph: NamedGraph, required: Mapping[str, Names], **optional: Names) -> list[int]:
    """The masks of a query's sets, which must not overlap. The keys name them in messages."""
    masks = {role: graph.mask(nodes) for role, nodes in {**required, **optional}.items()}
    for role in required:
        if not masks[role]:
            raise InvalidGraph(f"The {role} is empty. Name at least one node.")
    for first, second in combinations(masks, 2):
        if shared := masks[first] & masks[second]:
            raise InvalidGraph(
                f"The {first} and the {second} nodes overlap in {graph.listed(shared)}. Keep each node in "
                "one."
            )
    return list(masks.values())


class Graph(NamedGraph):
    """What diagrams, CPDAGs, MAGs and PAGs share. Wherever a method takes nodes, it takes one or several."""

    @cached_property
    def confounding(self) -> Confounding:
        """Which nodes may share a hidden cause, as the algorithms hold it."""
        return Confounding(self.structure)

    def representative(self) -> Structure:
        """The edges of one diagram that the graph stands for. An invalid graph raises ``InvalidGraph``.

        Examples
        --------
        >>> sr.CPDAG("A --- B").representative() == sr.Diagram("A -> B").structure
        True
        """
        return self.structure

    def separated(self, a: Names, b: Names, given: Names = ()) -> bool:
        """Whether no path between two sets is open, so that they are independent given a third.

        A path is open if each collider on it (a node at which two arrowheads meet) is given or has a given
        descendant, and no other node on it is given.

        Parameters
        ----------
        a, b : name or names
        given : name or names, optional

        Examples
        --------
        >>> collider = sr.Diagram("A -> C <- B")
        >>> collider.separated("A", "B"), collider.separated("A", "B", given="C")
        (True, False)
        """
        sets = distinct_sets(self, {"first set": a, "second set": b}, given=given)
        return separation.separated(self.representative(), *sets)

    def open_path(self, a: Names, b: Names, given: Names = ()) -> list[str] | None:
        """The nodes of a shortest open path from ``a`` to ``b``, or None if the two are separated.

        Parameters
        ----------
        a, b : name or names
        given : name or names, optional

        Examples
        --------
        >>> sr.Diagram("A -> C <- B; C -> D").open_path("A", "B", given="D")
        ['A', 'C', 'B']
        """
        sets = distinct_sets(self, {"first set": a, "second set": b}, given=given)
        path = separation.open_path(self.representative(), *sets)
        return None if path is None else [self.names[node] for node in path]

    def independences(self) -> list[tuple[str, str, set[str]]]:
        """For each pair that some set separates, ``(a, b, a minimal such set)``. Data can test each.

        Examples
        --------
        >>> sr.Diagram("A -> B -> C").independences()
        [('A', 'C', {'B'})]
        """
        if len(self.names) > MAX_NODES_FOR_INDEPENDENCES:
            raise TooLarge(
                f"Independences are listed for at most {MAX_NODES_FOR_INDEPENDENCES:,} nodes. Ask about the "
                "pairs that you need with separated(a, b, given)."
            )
        return [
            (self.names[a], self.names[b], set(self.named(given)))
            for a, b, given in separation.independences(self.representative())
        ]

    def is_adjustment_set(self, treatment: Names, outcome: Names, nodes: Names) -> bool:
        """Whether adjusting for some nodes gives the effect, in every diagram that the graph stands for.

        Parameters
        ----------
        treatment, outcome : name or names
        nodes : name or names
            The set Z in P(y | do(x)) = Σ_z P(y | x, z) P(z). It may be empty.

        Examples
        --------
        >>> diagram = sr.Diagram("Z -> X -> M -> Y; Z -> Y")
        >>> [diagram.is_adjustment_set("X", "Y", nodes) for nodes in ([], ["Z"], ["Z", "M"])]
        [False, True, False]
        """
        back_doors, mask = self._back_doors(treatment, outcome), self.mask(nodes)
        return back_doors is not None and back_doors.are_blocked_by(mask)

    def adjustment_sets(self, treatment: Names, outcome: Names, kind: str = "minimal") -> Iterator[set[str]]:
        """The sets that one may adjust for, one at a time. There may be none, or exponentially many.

        Parameters
        ----------
        treatment, outcome : name or names
        kind : {"minimal", "all", "optimal"}
            The sets with no node to spare; every set; or the one whose estimate has the least variance. The
            last needs a CPDAG or a diagram without ``<->``, and a causal path to each outcome.

        Examples
        --------
        >>> diagram = sr.Diagram("X <- A -> B -> Y; X -> Y")
        >>> list(diagram.adjustment_sets("X", "Y"))
        [{'A'}, {'B'}]
        >>> list(diagram.adjustment_sets("X", "Y", kind="optimal"))
        [{'B'}]
        """
        searches = {
            "minimal": BackDoors.minimal_sets,
            "all": BackDoors.all_sets,
            "optimal": BackDoors.optimal_sets,
        }
        if not isinstance(kind, str) or kind not in searches:
            raise InvalidGraph(f'The kind of set is "minimal", "all" or "optimal", not {kind!r}.')
        if kind == "optimal" and (self.kind in ("mag", "pag") or any(self.structure.spouses)):
            raise NotApplicable(
                "Where there may be hidden causes, the set with the least variance can depend on the "
                'distribution. Use kind="minimal" or "all".'
            )
        back_doors = self._back_doors(treatment, outcome)
        return (set(self.named(mask)) for mask in (searches[kind](back_doors) if back_doors else ()))

    def _back_doors(self, treatment: Names, outcome: Names) -> BackDoors | None:
        """The paths to block, or None if the graph is not amenable to adjustment."""
        ends = distinct_sets(self, {"treatment": treatment, "outcome": outcome})
        member = self.representative()
        return None if doubtful_edge(self.confounding, *ends) else BackDoors(self.structure, member, *ends)

    def instruments(self, treatment: Names, outcome: Names) -> dict[str, set[str]]:
        """In a diagram, each instrument with the set to condition on.

        Given that set, an instrument is connected to the treatment, and to the outcome only through the
        treatment's effect. Neither holds the outcome, a mediator or a descendant of one of those.

        Parameters
        ----------
        treatment, outcome : name

        Examples
        --------
        >>> sr.Diagram("Z -> X -> Y; X <-> Y; Z <- W -> Y").instruments("X", "Y")
        {'Z': {'W'}}
        """
        if self.kind != "diagram":
            raise NotApplicable(
                f"Instruments are found in a diagram. Choose one that this {self.title} allows."
            )
        ends = distinct_sets(self, {"treatment": treatment, "outcome": outcome})
        if sum(ends).bit_count() > 2:
            raise InvalidGraph("An instrument is for one treatment and one outcome. Name one node as each.")
        found = BackDoors(self.structure, self.structure, *ends).instruments()
        return {self.names[node]: set(self.named(given)) for node, given in found}

    def possible_children(self, nodes: Names) -> set[str]:
        """The neighbours whose edge has no arrowhead at the node. In a diagram or a MAG, the children.

        Parameters
        ----------
        nodes : name or names

        Examples
        --------
        >>> sr.PAG("A o-> C; B o-> C").possible_children("A")
        {'C'}
        """
        return set(self.named(image(self.structure.possible_children, self.mask(nodes))))

    def possible_ancestors(self, nodes: Names) -> set[str]:
        """The nodes themselves, and those from which a directed path may lead to one of them.

        Parameters
        ----------
        nodes : name or names

        Examples
        --------
        >>> sorted(sr.CPDAG("A --- B; B --> C; A --> C").possible_ancestors("B"))
        ['A', 'B']
        """
        return set(self.named(self.structure.above(self.mask(nodes))))

    def possible_descendants(self, nodes: Names) -> set[str]:
        """The nodes of which one of these is a possible ancestor.

        Parameters
        ----------
        nodes : name or names

        Examples
        --------
        >>> sorted(sr.Diagram("A -> B -> C").possible_descendants("B"))
        ['B', 'C']
        """
        return set(self.named(self.structure.below(self.mask(nodes))))

    def visible_edges(self) -> list[Edge]:
        """The edges ``-->`` that cannot be confounded. In a diagram, those with no ``<->`` beside them.

        Examples
        --------
        >>> sr.MAG("A -> B -> C").visible_edges()
        [('B', '-->', 'C')]
        """
        sure, links, number = self.confounding.unconfounded, self.confounding.links, self._numbers
        return [
            edge
            for edge in self._edges
            if edge[1] == "-->" and (sure[number[edge[0]]] & ~links[number[edge[0]]]) >> number[edge[2]] & 1
        ]

    def subgraph(self, nodes: Names) -> Self:
        """Some nodes with the edges among them.

        In a MAG or a PAG, the edges stay visible if they are visible here. The result is then not the graph
        of those nodes' own class, so ``identify`` does not take it.

        Parameters
        ----------
        nodes : name or names

        Examples
        --------
        >>> sr.Diagram("A -> B -> C").subgraph(["A", "B"])
        Diagram('A --> B')
        """
        kept = set(self.named(self.mask(nodes)))
        edges = (edge for edge in self._edges if edge[0] in kept and edge[2] in kept)
        part = self.from_edges(edges, (node for node in self._nodes if node in kept))
        part._inherit(self)
        return part

    def _inherit(self, whole: Self) -> None:
        """Keep what a subgraph knows only from the whole graph."""

    def plot(
        self,
        path: FilePath | None = None,
        *,
        highlight: Sequence[str] | None = None,
        positions: Positions | None = None,
        direction: str | None = None,
    ) -> Figure:
        """Draw the graph. This needs the ``plot`` extra.

        Parameters
        ----------
        path : str or path, optional
            An SVG, PNG, PDF or TikZ file to save the picture in.
        highlight : list of names, optional
            The nodes of a path to mark, such as `open_path` gives.
        positions : mapping, optional
            Each node's ``(x, y)``.
        direction : str, optional
            Which way the edges run, such as ``"LR"`` for left to right or ``"TB"`` for top to bottom.

        Examples
        --------
        >>> diagram = sr.Diagram("X <- Z -> Y")
        >>> figure = diagram.plot(highlight=diagram.open_path("X", "Y"))
        """
        from symrsv.display.pictures import plot_graph

        return plot_graph(self, path, highlight, positions, direction)

    def tikz(
        self,
        *,
        highlight: Sequence[str] | None = None,
        positions: Positions | None = None,
        direction: str | None = None,
    ) -> str:
        """The picture as TikZ code for a paper.

        Parameters
        ----------
        highlight, positions, direction : optional
            As in `plot`.

        Examples
        --------
        >>> "tikzpicture" in sr.Diagram("X -> Y").tikz(positions={"X": (0, 0), "Y": (2, 0)})
        True
        """
        from symrsv.display.tikz import graph_tikz

        return graph_tikz(self, highlight, positions, direction)

    def _repr_png_(self) -> object:
        from symrsv.display.notebook import graph_png

        return graph_png(self)
