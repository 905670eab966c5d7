"""Estimates of linear combinations of worlds, such as path-specific effects, under shared noise."""

import warnings
from collections.abc import Mapping, Sequence
from typing import SupportsFloat

import numpy as np
from scipy.sparse import csr_array

from symrsv.core.budget import DEFAULT_SECONDS, count
from symrsv.model.problem import Edge
from symrsv.model.question import Question
from symrsv.numeric.inputs import Functions
from symrsv.numeric.noise import Array
from symrsv.numeric.sampling.costs import Cost
from symrsv.numeric.sampling.doubts import Doubts
from symrsv.numeric.sampling.probes import probe
from symrsv.numeric.sampling.runs import Options, Sampler, run
from symrsv.numeric.sources import noise_source, read_functions
from symrsv.numeric.worlds import Worlds

Contrast = Mapping[frozenset[Edge], SupportsFloat]
"""Each world's active edges, those from the root included, with its coefficient."""
_BACKGROUND: Contrast = {frozenset(): 1}
_PROBED_WORLDS = 16


def estimate_contrasts(
    question: Question,
    contrasts: Sequence[Contrast],
    *,
    seed: int | None = None,
    samples: int | None = None,
    tolerance: float | None = None,
    functions: Functions | None = None,
    budget: float = DEFAULT_SECONDS,
) -> list[tuple[float, float]]:
    """Each contrast's estimate and standard error. An error of 0 means about twelve right digits."""
    options = Options(tolerance, samples, seed, budget)
    rng = options.preparation()
    with options.clock():
        worlds = Worlds(question.problem, noise_source(question, read_functions(question, functions), rng))
        if not contrasts:
            return []
        result = run(_Contrasts(worlds, contrasts, options, rng), options)
    if result.warning:
        warnings.warn(result.warning, RuntimeWarning, stacklevel=2)
    return list(zip(result.means, result.errors, strict=True))[:-1]


class _Contrasts(Sampler):
    def __init__(
        self, worlds: Worlds, contrasts: Sequence[Contrast], options: Options, rng: np.random.Generator
    ) -> None:
        self.worlds = worlds
        edges = worlds.problem.edges
        places: dict[frozenset[Edge], int] = {frozenset(): 0}
        cells = [
            (float(coefficient), row, places.setdefault(active.intersection(edges), len(places)))
            for row, contrast in enumerate([*contrasts, _BACKGROUND])
            for active, coefficient in contrast.items()
        ]
        coefficients, rows, columns = zip(*cells, strict=True)
        self.matrix = csr_array((coefficients, (rows, columns)), shape=(len(contrasts) + 1, len(places)))
        self.active = {edge: np.array([edge in active for active in places])[:, None, None] for edge in edges}

        if worlds.census_size and worlds.steps(len(places)) * worlds.census_size < options.steps / 4:
            worlds.use_census()
        worlds.check_batch(options.steps)
        self._cost(len(places), options)
        # The first world is the background.
        looked_at = np.unique(np.linspace(0, len(places) - 1, _PROBED_WORLDS).astype(int))
        active = {edge: mask[looked_at] for edge, mask in self.active.items()}
        found = probe(worlds, active, rng, options.steps, len(places))
        self.cost = self._cost(len(places), options)
        self.doubts = Doubts(len(contrasts) + 1)
        for row, weight in enumerate(abs(self.matrix).sum(axis=1)):
            if weight:
                self.doubts.add(row, found, min(1, weight) * worlds.is_sampled, worlds.batch)

    def _cost(self, size: int, options: Options) -> Cost:
        """That of so many worlds, if it is within the budget."""
        worlds = self.worlds
        work = worlds.steps(size) + worlds.draw_steps
        floats = size + self.matrix.shape[0] + worlds.batch * len(worlds.slots)
        cost = Cost(work, worlds.call_steps, floats) if worlds.is_sampled else Cost(0, work, floats)
        cost.check(options.steps, f"The comparison has {count(size)} worlds")
        return cost

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        values = self.worlds.values(self.active, self.worlds.draw(rng, count))
        return self.matrix @ np.broadcast_to(values, (self.matrix.shape[1], count))
