"""A diagram of a MAG's or a PAG's class in which an effect is not identifiable."""

import random
from collections.abc import Iterator

from symrsv.errors import TooLarge
from symrsv.graphs.confounding import Confounding
from symrsv.graphs.equivalence import mag_of, oriented, visible_children
from symrsv.graphs.structure import Structure, closure, mask_of, members
from symrsv.identification.algorithms import Derivation, derive
from symrsv.identification.exchange import Query

# The search's budget, in nodes summed over the diagrams that it tries.
MAX_WORK = 500_000

Pairs = list[tuple[int, int]]


def counterexample(graph: Structure, derivation: Derivation) -> Structure:
    """Orient the circles, then confound invisible edges for as long as the MAG stays the same."""
    query, work = derivation.queries[0], 0
    attempts = _attempts(graph, derivation)
    while work < MAX_WORK:
        mag, edges = next(attempts)
        added: Pairs = []
        for extra in [[], *([edge] for edge in edges)][: (MAX_WORK - work) // graph.size + 1]:
            work += graph.size
            diagram = _confounded(mag, added + extra)
            if mag_of(diagram) == mag:
                added += extra
                if _fails(diagram, query):
                    return _confounded(mag, _needed(mag, added, query))
    raise TooLarge(
        "The effect is not identifiable, but the search for a diagram that shows it gave up. "
        "The result's reason names the nodes at fault."
    )


def _attempts(graph: Structure, derivation: Derivation) -> Iterator[tuple[Structure, Pairs]]:
    """MAGs of the class, each with its invisible edges: in a likely order and a random one by turns."""
    query = derivation.queries[0]
    above = closure(graph.possible_parents, sum(query))
    suspects = derivation.stuck.reached if derivation.stuck else above
    shuffler, likely = random.Random(0), True
    while True:
        priority = shuffler.sample(range(graph.size), graph.size)
        if likely:
            priority.sort(key=lambda node: not query.treatment >> node & 1)
        mag = oriented(graph, priority)
        visible = visible_children(mag)
        edges = [(a, b) for a in members(above) for b in members(mag.children[a] & above & ~visible[a])]
        shuffler.shuffle(edges)
        if likely:
            edges.sort(
                key=lambda edge: (bool(mask_of(edge) & ~suspects), not mask_of(edge) & query.treatment)
            )
        yield mag, edges
        likely = not likely


def _confounded(mag: Structure, pairs: Pairs) -> Structure:
    spouses = list(mag.spouses)
    for a, b in pairs:
        spouses[a] |= 1 << b
        spouses[b] |= 1 << a
    return Structure(mag.children, spouses)


def _fails(diagram: Structure, query: Query) -> bool:
    return not derive(Confounding(diagram), query).identifiable


def _needed(mag: Structure, pairs: Pairs, query: Query) -> Pairs:
    """Those of the added confounders without which the effect would be identifiable."""
    for pair in pairs[:-1]:
        fewer = [other for other in pairs if other != pair]
        if _fails(_confounded(mag, fewer), query):
            pairs = fewer
    return pairs
