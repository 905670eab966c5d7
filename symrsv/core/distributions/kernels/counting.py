"""Quantiles of counts, on arrays. Importing this module loads NumPy."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from symrsv.core.distributions.kernels import Array
from symrsv.core.distributions.standard import Level

_MAX_SCORE = 37
"""Past this, a normal tail's probability is too small for a float."""


def is_small(level: Level, scale: Array) -> bool:
    """Whether `by_adding` is quick and accurate for counts of about this size."""
    return bool(np.all(scale <= 60) and np.all(np.abs(level.score) < 6))


def by_adding(level: Array, probability: Array, ratio: Callable[[int], Array]) -> Array:
    """The quantile, by adding up probabilities from that of 0, given each one's ratio to the one before."""
    count, total, k = np.zeros(()), probability, 0
    while (short := total < level).any():
        k += 1
        probability = probability * ratio(k)
        count, total = count + short, total + probability
    return count + short


def by_search(
    level: Level,
    form: tuple[Array, Array, Array | float, Array],
    at_most: Callable[..., Array],
    above: Callable[..., Array],
    *args: Array,
) -> Array:
    """The least whole k with P(draw <= k) >= U, searching outward from the Cornish-Fisher approximation.

    ``form`` has the mean, the variance, the third cumulant over the variance, and the greatest value.
    """
    mean, variance, skew, most = form
    z = np.clip(level.score, -_MAX_SCORE, _MAX_SCORE)
    guess = np.clip(np.rint(mean + np.sqrt(variance) * z + skew * (z * z - 1) / 6), 0, most)
    k, lower, upper, *flat = (
        np.broadcast_to(a, guess.shape).flatten() for a in (guess, level.lower, level.upper, *args)
    )

    def is_enough(places: NDArray[np.intp], count: Array) -> NDArray[np.bool_]:
        found = above(count, *(arg[places] for arg in flat)) <= upper[places]
        low = lower[places] < 1e-6
        found[low] = at_most(count[low], *(arg[places[low]] for arg in flat)) >= lower[places[low]]
        return found

    # Beyond 2**53 a step changes nothing, and the approximation is as good as a float can be.
    places = np.flatnonzero(k < 2.0**52)
    short, ample, trial, step = np.full(len(places), -1.0), np.full(len(places), np.inf), k[places], 1.0
    while len(places):
        enough = is_enough(places, trial)
        short, ample = np.where(enough, short, trial), np.where(enough, trial, ample)
        k[places] = np.where(enough, trial, np.where(ample < np.inf, ample, trial))
        going = (ample - short > 1) & (short < 2.0**52) & (step < 2.0**200)  # a shape may be invalid
        places, short, ample = places[going], short[going], ample[going]
        # Steps double until the answer is bracketed, and then the bracket is halved.
        trial = np.where(
            ample < np.inf, np.maximum(ample - step, np.floor((short + ample) / 2)), short + step
        )
        step *= 2
    return k.reshape(guess.shape)
