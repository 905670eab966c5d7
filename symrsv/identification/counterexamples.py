"""A diagram of a MAG's or a PAG's class in which an effect is not identifiable."""

import itertools
import random
from collections.abc import Iterator, Sequence

from symrsv.errors import TooLarge
from symrsv.identification.algorithms import Derivation, Query, derive
from symrsv.identification.confounding import Confounding
from symrsv.identification.equivalence import mag_of, oriented, visible_children
from symrsv.identification.structure import Structure, closure, mask_of, members

# The search's budget, in nodes summed over the diagrams that it tries.
MAX_WORK = 1_000_000
MAX_NODES_ORDERED_IN_FULL = 6


def counterexample(graph: Structure, derivation: Derivation) -> Structure:
    """Orient the circles, then confound invisible edges for as long as the MAG stays the same."""
    query = derivation.queries[0]
    above = closure(graph.possible_parents, query.treatment | query.outcome | query.given)
    suspects = derivation.stuck.reached if derivation.stuck else derivation.split_bucket
    shuffler, work = random.Random(0), 0
    for priority in _priorities(graph, query, shuffler):
        mag = oriented(graph, priority)
        visible = visible_children(mag)
        edges = [(a, b) for a in members(above) for b in members(mag.children[a] & above & ~visible[a])]
        shuffler.shuffle(edges)
        # Confounding starts at the treatment and stays where the algorithm stuck, so those edges go first.
        edges.sort(key=lambda edge: (bool(mask_of(edge) & ~suspects), not mask_of(edge) & query.treatment))
        added: list[tuple[int, int]] = []
        for extra in [[], *([edge] for edge in edges)]:
            work += graph.size + 10
            if work > MAX_WORK:
                raise TooLarge(
                    "The effect is not identifiable, but the search for a diagram that shows it gave up. "
                    "The result's reason names the nodes at fault."
                )
            diagram = _confounded(mag, added + extra)
            if mag_of(diagram) == mag:
                added += extra
                if _fails(diagram, query):
                    return _confounded(mag, _needed(mag, added, query))
    raise AssertionError("the priorities never run out")


def _priorities(graph: Structure, query: Query, shuffler: random.Random) -> Iterator[Sequence[int]]:
    """Orders in which to orient the buckets: the treatment first, then all orders or random ones."""
    yield list(members(query.treatment))
    circled = [node for node in range(graph.size) if graph.circles[node]]
    if len(circled) <= MAX_NODES_ORDERED_IN_FULL:
        yield from {oriented(graph, order): order for order in itertools.permutations(circled)}.values()
    while True:
        yield shuffler.sample(circled, len(circled))


def _confounded(mag: Structure, pairs: list[tuple[int, int]]) -> Structure:
    spouses = list(mag.spouses)
    for a, b in pairs:
        spouses[a] |= 1 << b
        spouses[b] |= 1 << a
    return Structure(mag.children, spouses)


def _fails(diagram: Structure, query: Query) -> bool:
    return not derive(Confounding(diagram), query).identifiable


def _needed(mag: Structure, pairs: list[tuple[int, int]], query: Query) -> list[tuple[int, int]]:
    """Those of the added confounders without which the effect would be identifiable."""
    for pair in pairs[:-1]:
        fewer = [other for other in pairs if other != pair]
        if _fails(_confounded(mag, fewer), query):
            pairs = fewer
    return pairs
