"""The mean, variance or quantile of outcomes along their last axis, which is a batch of noise."""

from math import ceil, sqrt

import numpy as np

from symrsv.model.problem import Functional, Quantile
from symrsv.numeric.noise import Array

_VARIANCE_BATCH = 32
_QUANTILE_BATCH = 4096


def least_batch(functional: Functional) -> int:
    """How many draws of the noise one value of the functional takes."""
    if isinstance(functional, Quantile):
        level = float(functional.level)
        return max(_QUANTILE_BATCH, 2 * ceil(50 / min(level, 1 - level)))
    return 1 if functional == "mean" else _VARIANCE_BATCH


def summarise(functional: Functional, outcomes: Array, weights: Array) -> Array:
    """The functional of a whole population with these ``weights``, or else its estimate from draws."""
    if outcomes.shape[-1] == 1:
        return outcomes[..., 0] * (functional != "variance")
    if isinstance(functional, Quantile):
        level = float(functional.level)
        return _sample_quantile(outcomes, level) if weights is None else _quantile(outcomes, level, weights)
    if weights is None:
        return outcomes.mean(axis=-1) if functional == "mean" else outcomes.var(axis=-1, ddof=1)
    mean = (outcomes * weights).sum(axis=-1)
    return mean if functional == "mean" else ((outcomes - mean[..., None]) ** 2 * weights).sum(axis=-1)


def unresolved_jump(outcomes: Array, level: float) -> Array:
    """The size of a jump in the quantile function that a batch cannot place on one side of ``level``.

    More batches do not average this error away.
    """
    window = _window(np.sort(outcomes), level)
    gap = np.diff(window).max(axis=-1)
    return np.where(_is_smooth(window), 0, gap)


def _quantile(outcomes: Array, level: float, weights: Array) -> Array:
    order = np.argsort(outcomes)
    place = (np.cumsum(weights[order], axis=-1) < level - 1e-12).sum(axis=-1, keepdims=True)
    return np.take_along_axis(outcomes, np.take_along_axis(order, place, -1), -1)[..., 0]


def _sample_quantile(outcomes: Array, level: float) -> Array:
    # A batch's quantile has a bias in proportion to 1/size. Comparing it with its halves' removes that.
    halves = np.sort(outcomes.reshape(*outcomes.shape[:-1], 2, -1))
    ordered = np.sort(outcomes)
    whole = _interpolated(ordered, level)
    corrected = 2 * whole - _interpolated(halves, level).mean(axis=-1)
    return np.where(_is_smooth(_window(ordered, level)), corrected, whole)


def _interpolated(ordered: Array, level: float) -> Array:
    place, fraction = divmod(level * (ordered.shape[-1] + 1) - 1, 1)
    low, high = ordered[..., int(place)], ordered[..., int(place) + 1]
    return low + fraction * (high - low)


def _window(ordered: Array, level: float) -> Array:
    """The order statistics among which the true quantile almost surely lies."""
    size = ordered.shape[-1]
    reach = 3 * sqrt(size * level * (1 - level))
    return ordered[..., int(size * level - reach) : int(size * level + reach) + 1]


def _is_smooth(window: Array) -> Array:
    gaps = np.diff(window)
    return 3 * gaps.max(axis=-1) < gaps.sum(axis=-1)
