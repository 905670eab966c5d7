"""A mixed graph on the nodes 0, 1, ..., with every set of nodes held as a bit mask.

The algorithms spend their time on unions and intersections of sets, which Python's integers do in one step.
A *relation* is a list whose entry for a node is the mask of the nodes related to it. In ``0 -> 1 -> 2`` the
relation ``children`` is ``[0b010, 0b100, 0b000]``.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

Relation = Sequence[int]


def members(mask: int) -> Iterator[int]:
    """The nodes of a set, in increasing order."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def mask_of(nodes: Iterable[int]) -> int:
    mask = 0
    for node in nodes:
        mask |= 1 << node
    return mask


def image(relation: Relation, mask: int) -> int:
    """Every node related to some node of a set."""
    result = 0
    while mask:
        node = mask.bit_length() - 1
        result |= relation[node]
        mask ^= 1 << node
    return result


def closure(relation: Relation, start: int, within: int = -1) -> int:
    """``start``, and all that the relation reaches from it without leaving ``within``."""
    reached = frontier = start
    while frontier:
        frontier = image(relation, frontier) & within & ~reached
        reached |= frontier
    return reached


def components(relation: Relation, within: int) -> Iterator[int]:
    """The connected parts of a set under a symmetric relation."""
    while within:
        component = closure(relation, within & -within, within)
        yield component
        within &= ~component


def transposed(relation: Relation) -> list[int]:
    result = [0] * len(relation)
    for node, related in enumerate(relation):
        bit = 1 << node
        for other in members(related):
            result[other] |= bit
    return result


def either(*relations: Relation) -> list[int]:
    """The union of relations."""
    result = list(relations[0])
    for relation in relations[1:]:
        result = [a | b for a, b in zip(result, relation, strict=True)]
    return result


def without(relation: Relation, removed: Relation) -> list[int]:
    return [a & ~b for a, b in zip(relation, removed, strict=True)]


class Structure:
    """The edges of a graph. It is never changed once built.

    ``children`` holds the edges ``-->``, ``spouses`` the edges ``<->``, ``semichildren`` the edges ``o->``
    and ``circles`` the edges whose direction is open: ``o-o`` in a PAG, and ``---`` in a CPDAG.
    """

    def __init__(
        self, children: Relation, spouses: Relation, semichildren: Relation = (), circles: Relation = ()
    ) -> None:
        self.size = len(children)
        self.everything = (1 << self.size) - 1
        none = (0,) * self.size
        self.children, self.spouses = tuple(children), tuple(spouses)
        self.semichildren, self.circles = tuple(semichildren) or none, tuple(circles) or none
        self._floods: dict[int, tuple[int, int, int, int]] = {}

    @property
    def relations(self) -> tuple[Relation, Relation, Relation, Relation]:
        return self.children, self.spouses, self.semichildren, self.circles

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Structure) and self.relations == other.relations

    def __hash__(self) -> int:
        return hash(self.relations)

    @cached_property
    def parents(self) -> Relation:
        return transposed(self.children)

    @cached_property
    def semiparents(self) -> Relation:
        return transposed(self.semichildren)

    @cached_property
    def possible_children(self) -> Relation:
        return either(self.children, self.semichildren, self.circles)

    @cached_property
    def possible_parents(self) -> Relation:
        return either(self.parents, self.semiparents, self.circles)

    @cached_property
    def arrows_in(self) -> Relation:
        """For each node, the neighbours whose edge has an arrowhead at that node."""
        return either(self.parents, self.semiparents, self.spouses)

    @cached_property
    def arrows_out(self) -> Relation:
        """For each node, the neighbours at which its edge has an arrowhead."""
        return either(self.children, self.semichildren, self.spouses)

    @cached_property
    def neighbours(self) -> Relation:
        return either(self.possible_children, self.arrows_in)

    def strangers(self, node: int) -> int:
        """The other nodes that are not adjacent to this one."""
        return ~(self.neighbours[node] | 1 << node)

    def has_strangers(self, nodes: int) -> bool:
        """Whether some two of these nodes are not adjacent."""
        return any(nodes & self.strangers(node) for node in members(nodes))

    def above(self, nodes: int, within: int = -1) -> int:
        """Some nodes and their possible ancestors, by paths that stay in ``within``."""
        return closure(self.possible_parents, nodes, within)

    def below(self, nodes: int, within: int = -1) -> int:
        """Some nodes and their possible descendants, by paths that stay in ``within``."""
        return closure(self.possible_children, nodes, within)

    def unshielded_ends(self, onward: Relation, first_steps: Iterable[tuple[int, int]], within: int) -> int:
        """Where walks lead that begin with one of some steps, and whose nodes two apart are not adjacent."""
        pending = list(first_steps)
        reached = mask_of(node for _, node in pending)
        taken: dict[int, int] = {}
        while pending:
            previous, node = pending.pop()
            if steps := onward[node] & self.strangers(previous) & within & ~taken.get(node, 0):
                taken[node] = taken.get(node, 0) | steps
                reached |= steps
                pending.extend((node, step) for step in members(steps))
        return reached

    @cached_property
    def order(self) -> list[int]:
        """A topological order of the edges ``-->`` and ``o->``. It leaves out whatever lies below a cycle."""
        waiting = [(a | b).bit_count() for a, b in zip(self.parents, self.semiparents, strict=True)]
        ready = [node for node, count in enumerate(waiting) if not count]
        order = []
        while ready:
            node = heapq.heappop(ready)
            order.append(node)
            for child in members(self.children[node] | self.semichildren[node]):
                waiting[child] -= 1
                if not waiting[child]:
                    heapq.heappush(ready, child)
        return order

    @cached_property
    def rank(self) -> dict[int, int]:
        return {node: place for place, node in enumerate(self.order)}

    def ordered(self, mask: int) -> list[int]:
        return sorted(members(mask), key=self.rank.__getitem__)

    def ordered_buckets(self, within: int) -> list[int]:
        """The buckets in a topological order: an edge into a PAG's bucket has twins into all of its nodes."""
        buckets = components(self.circles, within)
        return sorted(buckets, key=lambda bucket: min(map(self.rank.__getitem__, members(bucket))))

    @cached_property
    def ancestors(self) -> Relation:
        """For each node of an acyclic graph, itself and its ancestors."""
        return self._accumulated(self.parents, self.order)

    @cached_property
    def descendants(self) -> Relation:
        return self._accumulated(self.children, reversed(self.order))

    def _accumulated(self, relation: Relation, order: Iterable[int]) -> Relation:
        result = [0] * self.size
        for node in order:
            result[node] = image(result, relation[node]) | 1 << node
        return result

    def cut(self, into: int, outgoing: dict[int, int]) -> Structure:
        """Remove the edges with an arrowhead at ``into``, and ``outgoing``, as ``{parent: children}``."""
        return Structure(
            [children & ~into & ~outgoing.get(node, 0) for node, children in enumerate(self.children)],
            [0 if into >> node & 1 else spouses & ~into for node, spouses in enumerate(self.spouses)],
            [semichildren & ~into for semichildren in self.semichildren],
            self.circles,
        )

    def boundary(self, nodes: int, given: int, relevant: int = 0) -> int:
        """In a diagram or a MAG, the least part of ``given`` that m-separates ``nodes`` from the rest of it.

        Among the ancestors of both sets, a c-component and its parents form a clique of the moral graph. The
        search floods those cliques and stops at ``given``, so it meets each node once. Where it can, it goes
        on from the last search for these nodes: a sum along a chain asks for one step more each time.
        A caller that knows those ancestors may pass them as ``relevant``.
        """
        relevant = relevant or image(self.ancestors, nodes | given)
        scope, unmet, reached, passed = self._floods.get(nodes, (0, 0, 0, 0))
        if scope != relevant or passed & given:
            unmet, reached, passed = relevant, nodes, 0
        while frontier := reached & ~passed & (nodes | ~given):
            passed |= frontier
            confounded = closure(self.spouses, (frontier | image(self.children, frontier)) & unmet, unmet)
            unmet &= ~confounded
            reached |= confounded | image(self.parents, confounded)
        self._floods[nodes] = relevant, unmet, reached, passed
        return reached & given
