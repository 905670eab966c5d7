"""The three kinds of causal graph, and the notions that belong to each.

A *diagram* states every direct cause (``-->``) and every hidden common cause (``<->``). A *MAG* stands for
all the diagrams with the same independences and the same ancestors; a *PAG* for all the MAGs with the same
independences, with a circle wherever they disagree. Data alone can teach no more than the PAG.

Numbered definitions are those of Jaber, Zhang and Bareinboim, "On causal identification under Markov
equivalence" (IJCAI 2019).
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Self

from symrsv.errors import InvalidGraph
from symrsv.formats.graphs.objects import from_edges
from symrsv.graphs import equivalence, validity
from symrsv.graphs.confounding import Confounding, PossibleConfounding
from symrsv.graphs.graph import Graph, Names
from symrsv.graphs.listing import Edge, Listing, edge_text, quoted
from symrsv.graphs.structure import Structure


class Diagram(Graph):
    """A causal diagram: ``A -> B`` is a direct cause, and ``A <-> B`` a hidden common cause.

    ``hidden`` names nodes to project out: ``Diagram("U -> A; U -> B", hidden=["U"])`` is ``A <-> B``.
    """

    kind = title = "diagram"

    def __init__(self, text: str | Listing, hidden: Names = ()) -> None:
        super().__init__(text)
        removed = self.mask(hidden) | self.mask(text.hidden if isinstance(text, Listing) else ())
        if removed:
            edges = self._edges_of(equivalence.latent_projection(self.structure, removed))
            observed = (node for node in self._nodes if not removed >> self._numbers[node] & 1)
            super().__init__(from_edges(edges, observed))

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
        """The edges that ``to_mag().to_pag()`` changes, each with what it becomes. A valid PAG has none."""
        repaired = {frozenset((edge[0], edge[2])): edge for edge in self.to_mag().to_pag().edges}
        pairs = ((old, repaired[frozenset((old[0], old[2]))]) for old in self._edges)
        symmetric = "<->", "o-o"
        return [
            (old, new) for old, new in pairs if new != old and not (old[1] in symmetric and new == old[::-1])
        ]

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
