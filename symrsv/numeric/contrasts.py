"""Estimates of linear combinations of worlds, such as path-specific effects, under shared noise."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from symrsv.core.budget import DEFAULT_SECONDS, count
from symrsv.model.problem import Edge
from symrsv.model.question import Question
from symrsv.numeric.noise import Array
from symrsv.numeric.sampling.costs import Cost
from symrsv.numeric.sampling.probes import Doubts, probe, settle_jumps
from symrsv.numeric.sampling.runs import Options, Sampler, run
from symrsv.numeric.sources import Functions, noise_source, read_functions
from symrsv.numeric.worlds import Worlds

Contrast = Mapping[frozenset[Edge], Any]
"""Each world's active edges, those from the root included, with its coefficient."""
_BACKGROUND: Contrast = {frozenset(): 1}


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
    """Each contrast's estimate and standard error. The error is 0 only where nothing was sampled."""
    options = Options(tolerance, samples, seed, budget)
    rng = options.preparation()
    worlds = Worlds(question.problem, noise_source(question, read_functions(question, functions), rng))
    if not contrasts:
        return []
    result = run(_Contrasts(worlds, contrasts, options, rng), options)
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
        settle_jumps(worlds, rng, options.steps, len(places))
        work = worlds.steps(len(places)) + worlds.draw_steps
        floats = len(places) + len(contrasts) + worlds.batch * len(worlds.slots)
        self.cost = Cost(work, worlds.call_steps, floats) if worlds.is_sampled else Cost(0, work, floats)
        self.cost.check(options.steps, f"The comparison has {count(len(places))} worlds")
        self.doubts = Doubts(len(contrasts) + 1)
        found = probe(worlds, rng)
        for row, weight in enumerate(abs(self.matrix).sum(axis=1)):
            self.doubts.add(row, found, min(1, weight) * worlds.is_sampled)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        values = self.worlds.values(self.active, self.worlds.draw(rng, count))
        return self.matrix @ np.broadcast_to(values, (self.matrix.shape[1], count))
