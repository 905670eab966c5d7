"""Whether an effect is identifiable, and as which product of terms Q[C] = P(c | do(everything else)).

The effect is a sum over Q[D], where D holds the outcome's ancestors once the treatment is removed. The data
give Q[V], for all the nodes V. Two moves connect them: a Q term may be *split* into a product of smaller
ones, and a node that is not confounded with a child of its own may be *removed* from one. In the front-door
diagram ``X -> M -> Y; X <-> Y``, D is {M, Y}, and Q[D] splits into Q[M] Q[Y]. Q[M] is reached by removing Y
and then X. Q[Y] is reached by removing M, after which X has no child left and can go too.

Algorithms 1 (ID) and 2 (IDP), Lemma 1 and Theorems 1 and 2 are those of Jaber, Zhang and Bareinboim (2019).
For CPDAGs the criterion is that of Perković, "Identifying causal effects in maximally oriented partially
directed acyclic graphs" (2020). ``exchange`` first reduces a conditional effect to one with no condition.
"""

import heapq
from dataclasses import dataclass, field
from typing import NamedTuple

from symrsv.graphs.confounding import Confounding, PossibleConfounding
from symrsv.graphs.orientation import PartialDag
from symrsv.graphs.structure import closure, components
from symrsv.identification.exchange import (
    Query,
    observe_open_treatments,
    observe_split_buckets,
    set_conditions,
)


class Stuck(NamedTuple):
    """Q[target] cannot be had from Q[reached]."""

    target: int
    reached: int


@dataclass
class Derivation:
    """What a run of the algorithm did. A product of Q terms is held as ``{set: exponent}``."""

    queries: list[Query]  # The one asked, then each that rule 2 shows to be equal to it.
    splits: dict[int, dict[int, int]] = field(default_factory=dict)
    pieces: dict[int, int] = field(default_factory=dict)
    stuck: Stuck | None = None
    split_bucket: int = 0  # In a PAG, a bucket at which rule 2 fails before any Q term is formed.
    open_edge: tuple[int, int] | None = None  # In a CPDAG, an edge --- on whose direction the effect depends.

    @property
    def identifiable(self) -> bool:
        return not (self.stuck or self.split_bucket or self.open_edge)


def derive(confounding: Confounding, query: Query) -> Derivation:
    """Run the algorithm for the kind of graph."""
    if isinstance(confounding.graph, PartialDag):
        return _identify_in_cpdag(confounding, query)
    if isinstance(confounding, PossibleConfounding):
        return _idp(confounding, query)
    return _id(confounding, query)


def _id(confounding: Confounding, query: Query) -> Derivation:
    """Algorithm 1: split Q[D] into its c-components (equation 1), and reach each of them by Lemma 1."""
    derivation = Derivation(set_conditions(confounding, query))
    relevant = derivation.queries[-1].relevant(confounding.graph)
    districts = list(components(confounding.links, relevant))
    if len(districts) > 1:
        derivation.splits[relevant] = dict.fromkeys(districts, 1)
    for district in sorted(districts, key=_largest_first):
        reached = _shrink(confounding, district)
        if reached != district:
            derivation.stuck = Stuck(district, reached)
            break
        derivation.pieces[district] = 1
    return derivation


def _idp(confounding: Confounding, query: Query) -> Derivation:
    """Algorithm 2: reach Q[D] by Theorem 2; where that fails, split it by Theorem 1 and try the parts."""
    queries, split_bucket = observe_split_buckets(confounding, query)
    if split_bucket:
        return Derivation(queries, split_bucket=split_bucket)
    derivation = Derivation(queries[:-1] + set_conditions(confounding, queries[-1]))
    relevant = derivation.queries[-1].relevant(confounding.graph)
    # Largest first, so that each set is met once, with its final exponent.
    exponents, queue = {relevant: 1}, [_largest_first(relevant)]
    while queue:
        _, target = heapq.heappop(queue)
        if not (exponent := exponents.pop(target)):
            continue
        reached = _shrink(confounding, target)
        if reached == target:
            derivation.pieces[target] = exponent
        elif parts := _regions(confounding, target):
            derivation.splits[target] = parts
            for part, power in parts.items():
                if part not in exponents:
                    heapq.heappush(queue, _largest_first(part))
                exponents[part] = exponents.get(part, 0) + exponent * power
        else:
            derivation.stuck = Stuck(target, reached)
            break
    return derivation


def _identify_in_cpdag(confounding: Confounding, query: Query) -> Derivation:
    """Each DAG identifies every effect. They agree unless a possibly causal path starts with ``---``."""
    queries, open_edge = observe_open_treatments(confounding, query)
    derivation = Derivation(queries, open_edge=open_edge)
    if not open_edge:
        graph = confounding.graph
        derivation.pieces = dict.fromkeys(components(graph.circles, queries[-1].relevant(graph)), 1)
    return derivation


def _largest_first(nodes: int) -> tuple[int, int]:
    return -nodes.bit_count(), nodes


def _regions(confounding: Confounding, target: int) -> dict[int, int]:
    """Theorem 1: Q[C] = Q[R] Q[R'] / Q[R ∩ R'], for a region R and the region R' of the rest; or nothing."""
    unlinked = list(components(confounding.links, target))
    if len(unlinked) > 1:
        return dict.fromkeys(unlinked, 1)
    region = confounding.smallest_region(target)
    if region == target:
        return {}
    rest = confounding.region(target & ~region, target)
    return {part: power for part, power in {region: 1, rest: 1, region & rest: -1}.items() if part}


def _shrink(confounding: Confounding, target: int) -> int:
    """The least set around ``target`` that Lemma 1 or Theorem 2 leaves, whatever the order of removal."""
    graph = confounding.graph
    reached = graph.everything
    while reached != target:
        # What no confounding links to the target, or is not above it, can always go: last bucket first.
        smaller = closure(graph.possible_parents, target, closure(confounding.links, target, reached))
        if smaller == reached:
            for bucket in reversed(graph.ordered_buckets(reached)):
                if not bucket & target and not confounding.blockers(bucket, smaller):
                    smaller &= ~bucket
        if smaller == reached:
            break
        reached = smaller
    return reached
