"""Which estimator runs on which part of a problem, and how their samples make one flow.

In ``Y = A*B + tanh(C + Normal(0, 1))``, the two terms share no node that moves. A mean is linear, so each is
a part with small games of its own. The first has no noise and four worlds, which are enumerated. The second
is probed for rounding and rare events, and then sampled. A sample of the flow is the sum of one of each.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np

from symrsv.core.budget import check_clock
from symrsv.core.budget import count as counted
from symrsv.core.terms import Term, addends, apply, names
from symrsv.model.problem import ROOT, Edge, Problem
from symrsv.numeric.estimators.enumeration import Enumeration
from symrsv.numeric.estimators.paths import Paths, SampledPaths
from symrsv.numeric.estimators.tree import Tree
from symrsv.numeric.estimators.walks import Estimator
from symrsv.numeric.noise import Array
from symrsv.numeric.sampling.costs import Cost
from symrsv.numeric.sampling.doubts import Doubts
from symrsv.numeric.sampling.probes import Probe, probe, telling_worlds
from symrsv.numeric.sampling.runs import Options, Sampler
from symrsv.numeric.sources import NoiseSource
from symrsv.numeric.worlds import Worlds

ESTIMATORS: dict[str, type[Estimator]] = {"tree": Tree, "paths": Paths, "sampled-paths": SampledPaths}

_ENUMERATION_STEPS = 3_000_000
"""An answer without error is worth this much work."""
_DRAWS_PER_SAMPLE = 16
_PARTS_PER_BUNDLE = 8
_MANY_PARTS = 200


class Plan:
    """A problem in parts whose samples add up. Its quantities are some ``sums`` of edges."""

    def __init__(
        self, problem: Problem, source: NoiseSource, method: str, sums: list[list[Edge]], options: Options
    ) -> None:
        self.method, self.sums, self.options = method, sums, options
        self.wanted = {edge for row in sums for edge in row}
        # The paper's estimators stay as printed.
        parts = _independent_addends(problem) if method in ("auto", "tree") else [None]
        self.affordable = min(_ENUMERATION_STEPS, options.steps / 2) / len(parts) ** 0.5
        self.tables = []
        """The enumeration of each part, whether or not it will be run."""
        for addend in parts:
            check_clock()
            worlds = Worlds(problem, source, addend)
            table = Enumeration(worlds, self.wanted)
            if method == "auto" and worlds.is_sampled and table.cost.per_sample < np.inf:
                steps = table.cost.per_sample / worlds.batch * worlds.census_size
                if 0 < steps <= self.affordable:
                    worlds.use_census()
            self.tables.append(table)

    @property
    def is_enumerated(self) -> bool:
        """Whether every world and every case of the noise will be gone through, with no sampling."""
        return all(not table.worlds.is_sampled and self._is_cheap(table) for table in self.tables)

    def sampler(self, rng: np.random.Generator) -> "FlowSampler":
        estimators, probes = [], []
        for table in self.tables:
            worlds, steps = table.worlds, self.options.steps / len(self.tables)
            worlds.check_batch(self.options.steps)
            # Worlds that are out of reach may be undefined too, and the first is the more useful news.
            _check_cost([self._estimator(table)], self.options)
            active = telling_worlds(worlds.problem, set(table.nodes), rng)
            probes.append(probe(worlds, active, rng, steps, 4 * (1 + len(worlds.problem.edges))))
            estimator = self._estimator(table)
            if estimator is table and worlds.is_sampled:
                worlds.batch = max(worlds.batch, _DRAWS_PER_SAMPLE)
            estimators.append(estimator)
        _check_cost(estimators, self.options)
        with np.errstate(all="ignore"):
            for estimator in estimators:
                estimator.prepare(rng)
        return FlowSampler(estimators, probes, self.sums)

    def _is_cheap(self, table: Enumeration) -> bool:
        return table.cost.per_batch + table.cost.per_sample <= self.affordable

    def _estimator(self, table: Enumeration) -> Estimator:
        worlds = table.worlds
        if not worlds.problem.edges:
            return table
        if self.method != "auto":
            return ESTIMATORS[self.method](worlds, self.wanted)
        if not worlds.is_sampled:
            return table if self._is_cheap(table) else Tree(worlds, self.wanted)
        tree = Tree(worlds, self.wanted)
        # Under one draw of the noise the table has no error, which is worth a few times the tree's work.
        return tree if table.cost.per_sample > 3 * tree.cost.per_sample / tree.roots else table


def _check_cost(estimators: list[Estimator], options: Options) -> None:
    cost = sum((estimator.cost for estimator in estimators), Cost())
    if not cost.fits(options.steps):
        problems = [estimator.problem for estimator in estimators]
        paths = sum(problem.path_counts().get(problem.outcome, 0) for problem in problems)
        players = max(len(ends) for problem in problems for ends in problem.children.values())
        cost.check(
            options.steps,
            f"The model has {counted(paths)} paths and up to {players:,} edges out of one node, "
            "and a path through k branching nodes takes 2^k evaluations",
        )


def _independent_addends(problem: Problem) -> Sequence[Term | None]:
    """The outcome as a sum of terms that share no moving node, or ``[None]`` for the whole of it.

    A mean is linear, so each can be solved alone, in much smaller games.
    """
    moving, outcome = problem.parents, problem.outcome
    if problem.functional != "mean" or outcome not in moving:
        return [None]
    terms = addends(problem.equations[outcome], moving.__contains__)
    if len(terms) < 2:
        return [None]
    from scipy.cluster.hierarchy import DisjointSet

    joined = DisjointSet(moving)
    reads = [[name for name in names(term) if name in moving] or [ROOT] for term in terms]
    links = [edge for edge in problem.edges if edge[0] != ROOT and edge[1] != outcome]
    for pair in chain(links, *map(pairwise, reads)):
        joined.merge(*pair)
    groups = defaultdict(list)
    for term, nodes in zip(terms, reads, strict=True):
        groups[joined[nodes[0]]].append(term)
    parts = list(groups.values())
    if len(parts) - (ROOT in groups) < 2:
        return [None]
    size = 1 if len(parts) < _MANY_PARTS else _PARTS_PER_BUNDLE
    bundles = (parts[start : start + size] for start in range(0, len(parts), size))
    return [apply("+", *(term for part in bundle for term in part)) for bundle in bundles]


class FlowSampler(Sampler):
    """Its quantities are the given sums of edges, then the total, then the background's outcome."""

    def __init__(self, estimators: list[Estimator], probes: list[Probe], sums: list[list[Edge]]) -> None:
        self.estimators = estimators
        self.rows = defaultdict(list)
        for row, edges in enumerate(sums):
            for edge in edges:
                self.rows[edge].append(row)
        self.cost = sum((estimator.cost for estimator in estimators), Cost(floats=4 * len(sums)))
        self.doubts = Doubts(len(sums) + 2)
        for estimator, found in zip(estimators, probes, strict=True):
            worlds = estimator.worlds
            leverages = {-1: float(worlds.is_sampled)}
            if worlds.problem.edges:
                leverages[-2] = float(worlds.is_sampled and not worlds.is_linear)
            for edge in estimator.wanted:
                for row in self.rows[edge]:
                    leverages[row] = max(leverages.get(row, 0), estimator.leverage(edge))
            for row, leverage in leverages.items():
                self.doubts.add(row, found, leverage, worlds.batch)

    @property
    def method(self) -> str:
        """The estimator that does the most work."""
        return max(self.estimators, key=lambda part: (part.cost.per_sample, part.cost.per_batch)).name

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
