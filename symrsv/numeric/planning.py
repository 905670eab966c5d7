"""Which estimator runs on which part of a problem, and how their samples make one flow."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from symrsv.core.budget import count as counted
from symrsv.core.terms import Term, addends, apply, names
from symrsv.model.problem import ROOT, Edge, Problem
from symrsv.numeric.estimators.enumeration import Enumeration
from symrsv.numeric.estimators.paths import Paths, SampledPaths
from symrsv.numeric.estimators.tree import Tree
from symrsv.numeric.estimators.walks import Estimator
from symrsv.numeric.noise import Array
from symrsv.numeric.sampling.costs import Cost
from symrsv.numeric.sampling.probes import Doubts, probe, settle_jumps
from symrsv.numeric.sampling.runs import Options, Sampler
from symrsv.numeric.sources import NoiseSource
from symrsv.numeric.worlds import Worlds

ESTIMATORS: dict[str, type[Estimator]] = {"tree": Tree, "paths": Paths, "sampled-paths": SampledPaths}

_ENUMERATION_STEPS = 3_000_000
"""An answer without error is worth this much work."""
_DRAWS_PER_SAMPLE = 16
_PARTS_PER_BUNDLE = 8
_MANY_PARTS = 200


def choose_estimators(
    problem: Problem,
    source: NoiseSource,
    method: str,
    wanted: Collection[Edge],
    options: Options,
    rng: np.random.Generator,
) -> list[Estimator]:
    """Estimators whose samples add up to the problem's."""
    # The paper's estimators stay as printed.
    parts = _independent_addends(problem) if method in ("auto", "tree") else [None]
    affordable = min(_ENUMERATION_STEPS, options.steps / 2) / len(parts) ** 0.5
    estimators = []
    for addend in parts:
        worlds = Worlds(problem, source, addend)
        settle_jumps(worlds, rng, options.steps, 4 * (1 + len(worlds.problem.edges)))
        if method == "auto" or not worlds.problem.edges:
            estimators.append(_best(worlds, wanted, affordable))
        else:
            estimators.append(ESTIMATORS[method](worlds, wanted))
    return estimators


def _best(worlds: Worlds, wanted: Collection[Edge], affordable: float) -> Estimator:
    table = Enumeration(worlds, wanted)
    if 0 < table.cost.per_sample / worlds.batch * worlds.census_size <= affordable:
        worlds.use_census()
    if not worlds.is_sampled:
        cheap = table.cost.per_batch + table.cost.per_sample <= affordable
        return table if cheap or not worlds.problem.edges else Tree(worlds, wanted)
    if worlds.problem.edges:
        tree = Tree(worlds, wanted)
        # Under one draw of the noise the table has no error, which is worth a few times the tree's work.
        if table.cost.per_sample > 3 * tree.cost.per_sample / tree.roots:
            return tree
    worlds.batch = max(worlds.batch, _DRAWS_PER_SAMPLE)
    return table


def _independent_addends(problem: Problem) -> Sequence[Term | None]:
    """The outcome as a sum of terms that share no moving node, or ``[None]`` for the whole of it.

    A mean is linear, so each can be solved alone, in much smaller games.
    """
    moving, outcome = problem.parents, problem.outcome
    if problem.functional != "mean" or outcome not in moving:
        return [None]
    terms = addends(problem.equations[outcome], moving.__contains__)
    leader = {node: node for node in moving}

    def join(nodes: Sequence[str]) -> str:
        leaders = []
        for node in nodes:
            while leader[node] != node:
                leader[node] = node = leader[leader[node]]
            leaders.append(node)
        leader.update(dict.fromkeys(leaders, leaders[0]))
        return leaders[0]

    for node, parents in moving.items():
        if node != outcome:
            join([*(parent for parent in parents if parent != ROOT), node])
    reads = [[name for name in names(term) if name in moving] or [ROOT] for term in terms]
    for nodes in reads:
        join(nodes)
    groups = defaultdict(list)
    for term, nodes in zip(terms, reads, strict=True):
        groups[join(nodes)].append(term)
    parts = list(groups.values())
    if len(parts) - (ROOT in groups) < 2:
        return [None]
    size = 1 if len(parts) < _MANY_PARTS else _PARTS_PER_BUNDLE
    bundles = (parts[start : start + size] for start in range(0, len(parts), size))
    return [apply("+", *(term for part in bundle for term in part)) for bundle in bundles]


class FlowSampler(Sampler):
    """Its quantities are the given sums of edges, then the total, then the background's outcome."""

    def __init__(
        self, estimators: list[Estimator], sums: list[list[Edge]], options: Options, rng: np.random.Generator
    ) -> None:
        self.estimators = estimators
        self.rows = defaultdict(list)
        for row, edges in enumerate(sums):
            for edge in edges:
                self.rows[edge].append(row)
        self.cost = sum((estimator.cost for estimator in estimators), Cost(floats=4 * len(sums)))
        paths = sum(e.problem.path_counts().get(e.problem.outcome, 0) for e in estimators)
        players = max(len(ends) for e in estimators for ends in e.problem.children.values())
        self.cost.check(
            options.steps,
            f"The model has {counted(paths)} paths and up to {players:,} edges out of one node, "
            "and a path through k branching nodes takes 2^k evaluations",
        )
        self.doubts = Doubts(len(sums) + 2)
        for estimator in estimators:
            worlds = estimator.worlds
            found = probe(worlds, rng)
            with np.errstate(all="ignore"):
                estimator.prepare(rng)
            leverages = {-2: float(worlds.is_sampled and not worlds.is_linear), -1: float(worlds.is_sampled)}
            for edge in estimator.wanted:
                for row in self.rows[edge]:
                    leverages[row] = max(leverages.get(row, 0), estimator.leverage(edge))
            for row, leverage in leverages.items():
                self.doubts.add(row, found, leverage)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        table = np.zeros((self.doubts.count, count))
        for estimator in self.estimators:
            samples = estimator.sample(rng, count)
            for edge in estimator.wanted:
                for row in self.rows[edge]:
                    table[row] += samples.edges[edge]
            table[-2] += samples.total
            table[-1] += samples.before
        return table
