"""A mixed graph on the nodes 0, 1, ..., with every set of nodes held as a bit mask.

The algorithms spend their time on unions and intersections of sets, which Python's integers do in one step.
A *table* is a relation: its entry for a node is the mask of the nodes related to it.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

Table = Sequence[int]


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


def image(table: Table, mask: int) -> int:
    """Every node related to some node of a set."""
    result = 0
    while mask:
        node = mask.bit_length() - 1
        result |= table[node]
        mask ^= 1 << node
    return result


def closure(table: Table, start: int, within: int = -1) -> int:
    """``start``, and all that the relation reaches from it without leaving ``within``."""
    reached = frontier = start
    while frontier:
        frontier = image(table, frontier) & within & ~reached
        reached |= frontier
    return reached


def components(table: Table, within: int) -> Iterator[int]:
    """The connected parts of a set under a symmetric relation."""
    while within:
        component = closure(table, within & -within, within)
        yield component
        within &= ~component


def transposed(table: Table) -> list[int]:
    result = [0] * len(table)
    for node, related in enumerate(table):
        bit = 1 << node
        for other in members(related):
            result[other] |= bit
    return result


def either(*tables: Table) -> list[int]:
    """The union of relations."""
    result = list(tables[0])
    for table in tables[1:]:
        result = [a | b for a, b in zip(result, table, strict=True)]
    return result


def without(table: Table, removed: Table) -> list[int]:
    return [a & ~b for a, b in zip(table, removed, strict=True)]


class Structure:
    """The edges of a diagram, a MAG or a PAG. It is never changed once built.

    ``children`` holds the edges ``-->``, ``spouses`` the edges ``<->``, ``semichildren`` the edges ``o->``
    and ``circles`` the edges ``o-o``.
    """

    def __init__(
        self, children: Table, spouses: Table, semichildren: Table = (), circles: Table = ()
    ) -> None:
        self.size = len(children)
        self.everything = (1 << self.size) - 1
        none = (0,) * self.size
        self.children, self.spouses = tuple(children), tuple(spouses)
        self.semichildren, self.circles = tuple(semichildren) or none, tuple(circles) or none
        self._floods: dict[int, tuple[int, int, int, int]] = {}

    @property
    def tables(self) -> tuple[Table, Table, Table, Table]:
        return self.children, self.spouses, self.semichildren, self.circles

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Structure) and self.tables == other.tables

    def __hash__(self) -> int:
        return hash(self.tables)

    @cached_property
    def parents(self) -> Table:
        return transposed(self.children)

    @cached_property
    def semiparents(self) -> Table:
        return transposed(self.semichildren)

    @cached_property
    def possible_children(self) -> Table:
        return either(self.children, self.semichildren, self.circles)

    @cached_property
    def possible_parents(self) -> Table:
        return either(self.parents, self.semiparents, self.circles)

    @cached_property
    def arrows_in(self) -> Table:
        """For each node, the neighbours whose edge has an arrowhead at that node."""
        return either(self.parents, self.semiparents, self.spouses)

    @cached_property
    def arrows_out(self) -> Table:
        """For each node, the neighbours at which its edge has an arrowhead."""
        return either(self.children, self.semichildren, self.spouses)

    @cached_property
    def neighbours(self) -> Table:
        return either(self.possible_children, self.arrows_in)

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
    def ancestors(self) -> Table:
        """For each node of an acyclic graph, itself and its ancestors."""
        return self._accumulated(self.parents, self.order)

    @cached_property
    def descendants(self) -> Table:
        return self._accumulated(self.children, reversed(self.order))

    def _accumulated(self, table: Table, order: Iterable[int]) -> Table:
        result = [0] * self.size
        for node in order:
            result[node] = image(result, table[node]) | 1 << node
        return result

    def cut(self, into: int, outgoing: dict[int, int]) -> Structure:
        """Remove the edges with an arrowhead at ``into``, and ``outgoing``, as ``{parent: children}``."""
        return Structure(
            [children & ~into & ~outgoing.get(node, 0) for node, children in enumerate(self.children)],
            [0 if into >> node & 1 else spouses & ~into for node, spouses in enumerate(self.spouses)],
            [semichildren & ~into for semichildren in self.semichildren],
            self.circles,
        )

    def boundary(self, nodes: int, given: int) -> int:
        """In a diagram or a MAG, the least part of ``given`` that m-separates ``nodes`` from the rest of it.

        Among the ancestors of both sets, a c-component and its parents form a clique of the moral graph. The
        search floods those cliques and stops at ``given``, so it meets each node once. Where it can, it goes
        on from the last search for these nodes: a sum along a chain asks for one step more each time.
        """
        relevant = image(self.ancestors, nodes | given)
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
