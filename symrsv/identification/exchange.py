"""Rule 2 of the do-calculus: when setting a node and observing it are the same to the outcome.

They are the same if the node is separated from the outcome once the edges out of it are cut. In
``X -> Z -> Y`` that turns P(y | do(x), z) into P(y | do(x, z)), which has no condition left. Each function
here returns the query that it was given, and then each one that it shows to be equal.

References: Shpitser and Pearl's IDC (2006) for diagrams; the CIDP of Jaber, Ribeiro, Zhang and Bareinboim,
"Causal identification under Markov equivalence: calculus, algorithm, and completeness" (2022) for MAGs and
PAGs.
"""

from typing import NamedTuple

from symrsv.graphs.adjustment import doubtful_edge
from symrsv.graphs.confounding import Confounding, PossibleConfounding
from symrsv.graphs.separation import separated
from symrsv.graphs.structure import Structure, closure, components, members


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
        return graph.above(self.outcome | self.given, ~self.treatment)


def set_conditions(confounding: Confounding, query: Query) -> list[Query]:
    """Move as much of the condition into the treatment as rule 2 allows, a bucket at a time."""
    graph, queries = confounding.graph, [query]
    buckets = list(components(graph.circles, graph.everything)) if query.given else []
    before = None
    while before != queries[-1]:
        before = queries[-1]
        for bucket in buckets:
            observed = bucket & queries[-1].given
            if observed and _rule_2(confounding, observed, queries[-1]):
                queries.append(queries[-1].exchanged(observed))
    return queries


def observe_split_buckets(confounding: Confounding, query: Query) -> tuple[list[Query], int]:
    """In a PAG, observe each treatment that shares a bucket with D. Also gives a bucket where that fails."""
    graph, queries = confounding.graph, [query]
    if query.given:
        buckets = list(components(graph.circles, graph.everything))
        while True:
            relevant = queries[-1].relevant(graph)
            bucket = next((bucket for bucket in buckets if bucket & relevant and bucket & ~relevant), 0)
            treated = bucket & queries[-1].treatment
            if not (bucket and _rule_2(confounding, treated, queries[-1])):
                return queries, bucket
            queries.append(queries[-1].exchanged(treated))
    return queries, 0


def observe_open_treatments(
    confounding: Confounding, query: Query
) -> tuple[list[Query], tuple[int, int] | None]:
    """In a CPDAG, observe each treatment whose effect may start with ``---``. Also gives one that stays."""
    queries = [query]
    while edge := doubtful_edge(confounding, query.treatment, query.outcome | query.given):
        if not (query.given and _rule_2(confounding, 1 << edge[0], query)):
            break
        query = query.exchanged(1 << edge[0])
        queries.append(query)
    return queries, edge


def _rule_2(confounding: Confounding, nodes: int, query: Query) -> bool:
    """Whether setting ``nodes`` and observing them are the same to the outcome."""
    graph = confounding.graph.cut(
        into=query.treatment & ~nodes,
        outgoing={node: confounding.unconfounded[node] for node in members(nodes)},
    )
    given = (query.treatment | query.given) & ~nodes
    if isinstance(confounding, PossibleConfounding) or any(confounding.graph.circles):
        return not _definitely_connected(graph, nodes, query.outcome, given)
    return separated(graph, nodes, query.outcome, given)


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
