"""Whether an effect is identifiable, and as which product of terms Q[C] = P(c | do(everything else)).

Algorithms 1 (ID) and 2 (IDP), Lemma 1 and Theorems 1 and 2 are those of Jaber, Zhang and Bareinboim (2019).
Conditional effects follow Shpitser and Pearl's IDC (2006) for diagrams, and for MAGs and PAGs the CIDP of
Jaber, Ribeiro, Zhang and Bareinboim, "Causal identification under Markov equivalence: calculus, algorithm,
and completeness" (2022).
"""

import heapq
from dataclasses import dataclass, field
from typing import NamedTuple

from symrsv.graphs.confounding import Confounding, PossibleConfounding
from symrsv.graphs.structure import Structure, closure, components, image, members


class Query(NamedTuple):
    """P(outcome | do(treatment), given)."""

    treatment: int
    outcome: int
    given: int = 0

    def exchanged(self, nodes: int) -> "Query":
        """The query with some nodes observed instead of set, or set instead of observed."""
        return Query(self.treatment ^ nodes, self.outcome, self.given ^ nodes)

    def relevant(self, graph: Structure) -> int:
        """D: the possible ancestors of the outcome and the condition once the treatment is removed."""
        return closure(graph.possible_parents, self.outcome | self.given, ~self.treatment)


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
    split_bucket: int = 0  # A bucket at which CIDP fails before any Q term is formed.

    @property
    def identifiable(self) -> bool:
        return not (self.stuck or self.split_bucket)


def derive(confounding: Confounding, query: Query) -> Derivation:
    derivation = Derivation([query])
    if query.given:
        _exchange(confounding, derivation)
    if not derivation.split_bucket:
        _decompose(confounding, derivation)
    return derivation


def _decompose(confounding: Confounding, derivation: Derivation) -> None:
    """Lines 3 to 12 of Algorithm 2, which on a diagram are Algorithm 1."""
    graph = confounding.graph
    relevant = derivation.queries[-1].relevant(graph)
    # Largest first, so that each set is met once, with its final exponent.
    exponents, queue = {relevant: 1}, [(0, relevant)]
    while queue:
        target = heapq.heappop(queue)[1]
        if not (exponent := exponents.pop(target)):
            continue
        parts = dict.fromkeys(components(confounding.links, target), 1)
        # Algorithm 1 always splits into c-components; Algorithm 2 splits only what it cannot reach whole.
        if len(parts) == 1 or isinstance(confounding, PossibleConfounding):
            reached = _shrink(confounding, target)
            if reached == target:
                derivation.pieces[target] = exponent
                continue
        if len(parts) == 1:
            region = confounding.smallest_region(target)
            if region == target:
                derivation.stuck = Stuck(target, reached)
                return
            rest = confounding.region(target & ~region, target)
            parts = {region: 1, rest: 1, region & rest: -1}  # Theorem 1
            parts.pop(0, None)
        derivation.splits[target] = parts
        for part, power in parts.items():
            if part not in exponents:
                heapq.heappush(queue, (-part.bit_count(), part))
            exponents[part] = exponents.get(part, 0) + exponent * power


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


def _exchange(confounding: Confounding, derivation: Derivation) -> None:
    """Apply rule 2 of the do-calculus: first where the treatment splits a bucket, then to the condition."""
    graph, queries = confounding.graph, derivation.queries
    buckets = list(components(graph.circles, graph.everything))
    while True:
        relevant = queries[-1].relevant(graph)
        bucket = next((bucket for bucket in buckets if bucket & relevant and bucket & ~relevant), 0)
        if not bucket:
            break
        treated = bucket & queries[-1].treatment
        if not _rule_2(confounding, treated, queries[-1]):
            derivation.split_bucket = bucket
            return
        queries.append(queries[-1].exchanged(treated))
    before = None
    while before != queries[-1]:
        before = queries[-1]
        for bucket in buckets:
            observed = bucket & queries[-1].given
            if observed and _rule_2(confounding, observed, queries[-1]):
                queries.append(queries[-1].exchanged(observed))


def _rule_2(confounding: Confounding, nodes: int, query: Query) -> bool:
    """Whether setting ``nodes`` and observing them are the same to the outcome."""
    graph = confounding.graph.cut(
        into=query.treatment & ~nodes,
        outgoing={node: confounding.unconfounded[node] for node in members(nodes)},
    )
    given = (query.treatment | query.given) & ~nodes
    if isinstance(confounding, PossibleConfounding):
        return not _definitely_connected(graph, nodes, query.outcome, given)
    return not graph.boundary(nodes, given | query.outcome) & query.outcome


def _definitely_connected(graph: Structure, start: int, end: int, given: int) -> bool:
    """Whether a path whose nodes are all colliders or definite non-colliders is open between two sets."""
    open_colliders = closure(graph.parents, given)
    taken = [0] * graph.size
    pending = [(node, step) for node in members(start) for step in members(graph.neighbours[node] & ~start)]
    while pending:
        previous, node = pending.pop()
        if end >> node & 1:
            return True
        steps = 0
        arrows = graph.arrows_in[node]
        if arrows >> previous & 1 and open_colliders >> node & 1:
            steps |= arrows
        if not given >> node & 1:
            steps |= graph.children[node]
            if graph.children[node] >> previous & 1:
                steps |= graph.neighbours[node]
            elif not arrows >> previous & 1:
                steps |= graph.neighbours[node] & ~arrows & ~graph.neighbours[previous]
        steps &= ~(start | taken[node] | 1 << previous)
        taken[node] |= steps
        pending.extend((node, step) for step in members(steps))
    return False


def adjustment_set(diagram: Structure, query: Query) -> int | None:
    """A minimal Z with P(y | do(x), g) = Σ_z P(y | x, z, g) P(z | g), if there is one and g is not below x.

    The criterion is that of Shpitser, VanderWeele and Robins (2010), and the search that of van der Zander,
    Liśkiewicz and Textor (2014).
    """
    treatment, outcome, given = query
    affected = image(diagram.descendants, treatment)
    if affected & given:
        return None
    causal = affected & closure(diagram.parents, outcome, ~treatment)
    allowed = (
        image(diagram.ancestors, treatment | outcome | given) & ~image(diagram.descendants, causal) & ~outcome
    )
    back_doors = diagram.cut(into=0, outgoing=dict.fromkeys(members(treatment), causal))
    near_outcome = back_doors.boundary(outcome, allowed | treatment)
    if near_outcome & treatment:
        return None
    return back_doors.boundary(treatment, near_outcome | given | outcome) & ~given
