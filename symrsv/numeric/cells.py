"""Noise that takes finitely many values: the population's row, and finite draws with constant arguments.

Such a slot's normal scores fall into *cells*, within each of which every equation gives the same values.
``Bernoulli(0.01)`` has two, which meet at the score 2.33. Where all the noise is like that, a *census* goes
through every combination of cells with its probability, and nothing is left to sample.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from flint import fmpq
from scipy.special import log_ndtr, ndtri, ndtri_exp

from symrsv.core.distributions import DISTRIBUTIONS
from symrsv.core.terms import ONE, ZERO, Draw, Term, walk
from symrsv.numeric.inputs import Inputs
from symrsv.numeric.noise import MEAN, ROW, Array, Noise

FAR = 36.0
"""Not far past this score, a normal tail's probability is too small for a float."""
_MOST_CELLS = 2**17
_MOST_UNEVEN_CELLS = 300
"""Exact probabilities that differ from each other, as a binomial draw's do, get long."""


@dataclass(frozen=True)
class Cells:
    """The cells of one slot, in order."""

    probabilities: Array

    def __len__(self) -> int:
        return len(self.probabilities)

    @property
    def edges(self) -> Array:
        """The scores at which one cell ends and the next begins."""
        below, above = np.cumsum(self.probabilities)[:-1], np.cumsum(self.probabilities[::-1])[-2::-1]
        return np.where(below < above, ndtri(below), -ndtri(above))

    @property
    def middles(self) -> Array:
        """A score within each cell."""
        half = self.probabilities / 2
        below, above = np.cumsum(self.probabilities) - half, np.cumsum(self.probabilities[::-1])[::-1] - half
        return np.where(below < above, ndtri(below), -ndtri(above))


def finite_cells(terms: Iterable[Term], inputs: Inputs) -> dict[int, Cells]:
    """The cells of each slot that has them. Exclusive branches may read one slot with several draws."""
    draws = defaultdict(set)
    for term in terms:
        for part in walk(term):
            if isinstance(part, Draw) and part.slot != MEAN:
                draws[part.slot].add(part if all(type(arg) is fmpq for arg in part.args) else None)
    cells = {ROW: Cells(inputs.shares)}
    for slot, readers in draws.items():
        masses = [_masses(draw) if draw else [] for draw in readers]
        if all(masses):
            if len(masses) > 1:
                cuts = sorted({ZERO, ONE}.union(*map(accumulate, masses)))
                masses = [[high - low for low, high in pairwise(cuts)]]
            probabilities = np.array(list(map(float, masses[0])))
            cells[slot] = Cells(probabilities[probabilities > 1e-290])
    return cells


def _masses(draw: Draw) -> list[fmpq]:
    """The probabilities of a draw's values, or none if they are not few enough to list."""
    distribution = DISTRIBUTIONS[draw.distribution]
    if distribution.kind != "finite" or distribution.literal_fault(draw.args):
        return []
    shape = distribution.shape(*draw.args)
    size = int(distribution.standard.support(*shape)[1]) + 1
    is_short = size <= len(shape) or all(fmpq(arg).q == 1 for arg in shape)
    return (
        distribution.standard.masses(size, *shape)
        if size <= (_MOST_CELLS if is_short else _MOST_UNEVEN_CELLS)
        else []
    )


def census(cells: Mapping[int, Cells], fixed: Mapping[int, Array]) -> Noise:
    """One batch with every combination of the cells, beside the scores that are ``fixed``."""
    places = np.indices([len(part) for part in cells.values()]).reshape(len(cells), -1)
    scores, weights = dict(fixed), np.ones(places.shape[1])
    for (slot, part), place in zip(cells.items(), places, strict=True):
        scores[slot] = part.middles[place][None]
        weights *= part.probabilities[place]
    if list(cells) == [ROW]:
        del scores[ROW]  # which stands for every row in order, however slight its weight
    return Noise(scores, (1, len(weights)), weights)


def log_probability_between(low: Array, high: Array) -> Array:
    """The logarithm of a normal score's probability between two ends, however far out they are."""
    _, start, end = _lower_tail(low, high)
    return end + np.log(-np.expm1(start - end))


def scores_between(rng: np.random.Generator, low: Array, high: Array) -> Array:
    """Normal scores, each drawn between two ends."""
    sign, start, end = _lower_tail(low, high)
    scores = sign * ndtri_exp(end + np.log1p(rng.random(len(low)) * np.expm1(start - end)))
    return np.clip(scores, low, high)


def _lower_tail(low: Array, high: Array) -> tuple[Array, Array, Array]:
    """An interval, mirrored if need be into the half where log_ndtr is accurate: its sign and two ends."""
    flip = low > 0
    return np.where(flip, -1, 1), log_ndtr(np.where(flip, -high, low)), log_ndtr(np.where(flip, -low, high))
