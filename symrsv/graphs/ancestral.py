"""MAGs and PAGs, which stand for classes of diagrams with hidden causes.

A *MAG* stands for all the diagrams with the same independences and the same ancestors; a *PAG* for all the
MAGs with the same independences, with a circle wherever they disagree. Data alone can teach no more than the
PAG. Numbered definitions are those of Jaber, Zhang and Bareinboim, "On causal identification under Markov
equivalence" (IJCAI 2019).
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Self

from symrsv.errors import InvalidGraph
from symrsv.graphs import equivalence, validity
from symrsv.graphs.base import Names
from symrsv.graphs.confounding import Confounding, PossibleConfounding
from symrsv.graphs.graph import Graph
from symrsv.graphs.listing import SYMMETRIC, Edge, Listing, edge_text
from symrsv.graphs.structure import Structure


class AncestralGraph(Graph):
    """What MAGs and PAGs share."""

    _induced = False

    @cached_property
    def confounding(self) -> Confounding:
        return PossibleConfounding(self.structure, equivalence.visible_children(self.structure))

    def buckets(self) -> list[set[str]]:
        """The sets of nodes that paths of ``o-o`` edges join. A MAG's buckets are single nodes.

        Examples
        --------
        >>> sr.PAG("A o-o B; C").buckets() == [{"A", "B"}, {"C"}]
        True
        """
        return self._parts(self.structure.circles)

    def pc_component(self, nodes: Names) -> set[str]:
        """Definition 2: these nodes, and all that a collider path of invisible edges joins to one of them.

        By Proposition 1, it holds their c-component in every diagram of the class. It is not transitive.

        Parameters
        ----------
        nodes : name or names

        Examples
        --------
        >>> sorted(sr.PAG("A o-> C; B o-> C; C --> D").pc_component("A"))
        ['A', 'B', 'C']
        """
        return set(self.named(self.confounding.component(self.mask(nodes), self.structure.everything)))

    def dc_components(self) -> list[set[str]]:
        """Definition 3: the sets of nodes that paths of ``<->`` edges join.

        Examples
        --------
        >>> sr.MAG("A -> B <-> C").dc_components() == [{"A"}, {"B", "C"}]
        True
        """
        return self._parts(self.structure.spouses)

    def region(self, nodes: Names, within: Names | None = None) -> set[str]:
        """Definition 4: the buckets that meet the nodes' pc-component.

        Parameters
        ----------
        nodes : name or names
        within : names, optional
            The nodes of the subgraph to work in; by default, all.

        Examples
        --------
        >>> sorted(sr.read_graph("example:jaber-2").region("Y3", within=["Y1", "Y2", "Y3", "Y4", "Y5"]))
        ['Y2', 'Y3', 'Y4', 'Y5']
        """
        start = self.mask(nodes)
        scope = self.structure.everything if within is None else self.mask(within)
        if start & ~scope:
            raise InvalidGraph(
                f"A region grows from nodes of its subgraph. Add {self.listed(start & ~scope)} to it."
            )
        return set(self.named(self.confounding.region(start, scope)))

    def _inherit(self, whole: Self) -> None:
        visible = [0] * len(self.names)
        for a, _, b in whole.visible_edges():
            if a in self._numbers and b in self._numbers:
                visible[self._numbers[a]] |= 1 << self._numbers[b]
        self.confounding = PossibleConfounding(self.structure, visible)
        self._induced = whole._induced or len(self.names) < len(whole.names)

    def representative(self) -> Structure:
        if self._induced:
            raise InvalidGraph(
                f"An induced subgraph stands for no class of diagrams. Use the whole {self.title}."
            )
        return self.structure


class MAG(AncestralGraph):
    """A maximal ancestral graph: ``A -> B`` says that A is an ancestor of B, ``A <-> B`` that neither is.

    Parameters
    ----------
    text : str
        Edges, one a line or split by ``;``.

    Examples
    --------
    >>> sr.identify(sr.MAG("X -> Y"), "X", "Y").identifiable  # X and Y may share a hidden cause.
    False
    """

    kind, title = "mag", "MAG"

    def _finish(self, listing: Listing) -> None:
        super()._finish(listing)
        if fault := validity.mag_fault(self.structure, self.names):
            raise InvalidGraph(f"This is not a MAG: {fault} Correct it, or read the graph as a diagram.")

    def to_pag(self) -> PAG:
        """The marks that all the MAGs with the same independences share.

        Examples
        --------
        >>> sr.MAG("A -> C <- B").to_pag()
        PAG('A o-> C; B o-> C')
        """
        pag = PAG._from_structure(equivalence.pag_of(self.structure), self)
        pag.fault = None
        return pag


class PAG(AncestralGraph):
    """A partial ancestral graph, such as FCI learns: a circle is a mark on which equivalent MAGs differ.

    FCI on finite data often returns marks that no class of MAGs has. Such a graph can be read and drawn, and
    ``fault`` says what is wrong with it; ``identify`` refuses it.

    Parameters
    ----------
    text : str
        Edges ``-->``, ``<->``, ``o->`` and ``o-o``, one a line or split by ``;``.

    Examples
    --------
    >>> sr.identify(sr.PAG("A o-> X; B o-> X; X --> Y"), "X", "Y").expr
    P(Y | X)
    """

    kind, title = "pag", "PAG"
    _edge_kinds = ("-->", "<->", "o->", "o-o")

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
        advice = "To accept these changes, use pag.to_mag().to_pag() (--repair on the command line)."
        if all(edge == "-->" for _, edge, _ in self._edges):
            advice = f"A graph from PC or GES is a CPDAG: read it as one. Is it from FCI? {advice}"
        return f"This is not a valid PAG: {'; '.join(changes[:10])}{more}. {advice}"

    def repairs(self) -> list[tuple[Edge, Edge]]:
        """The edges that ``to_mag().to_pag()`` changes, each with what it becomes. A valid PAG has none.

        Examples
        --------
        >>> sr.PAG("A o-> X; B o-> X; X o-> Y").repairs()
        [(('X', 'o->', 'Y'), ('X', '-->', 'Y'))]
        """
        repaired = {frozenset((edge[0], edge[2])): edge for edge in self.to_mag().to_pag().edges}
        pairs = ((old, repaired[frozenset((old[0], old[2]))]) for old in self._edges)
        return [
            (old, new) for old, new in pairs if new != old and not (old[1] in SYMMETRIC and new == old[::-1])
        ]

    def representative(self) -> Structure:
        super().representative()
        if self.fault:
            raise InvalidGraph(self.fault)
        return self._member

    def to_mag(self) -> MAG:
        """One member of the class, with as few ``<->`` edges as any.

        Examples
        --------
        >>> sr.PAG("A o-> C; B o-> C").to_mag()
        MAG('A --> C; B --> C')
        """
        if self._member_fault:
            raise InvalidGraph(self._member_fault)
        return MAG._from_structure(self._member, self)

    def mags(self) -> Iterator[MAG]:
        """Every member of the class, one at a time. There may be exponentially many.

        Examples
        --------
        >>> list(sr.PAG("A o-o B").mags())
        [MAG('A --> B'), MAG('A <-> B'), MAG('B --> A')]
        """
        self.representative()
        return (MAG._from_structure(member, self) for member in equivalence.class_members(self.structure))
