"""A functional of outcomes, such as their mean, along their last axis, which is a batch of noise."""

from math import ceil, sqrt

import numpy as np

from symrsv.model.problem import RATIO_SCALES, Functional, Quantile
from symrsv.numeric.noise import Array, Noise, scalar

_SPREAD_BATCH = 32
_QUANTILE_BATCH = 4096


def least_batch(functional: Functional) -> int:
    """How many draws of the noise one value of the functional takes."""
    if isinstance(functional, Quantile):
        level = float(functional.level)
        return max(_QUANTILE_BATCH, 2 * ceil(50 / min(level, 1 - level)))
    return 1 if functional == "mean" else _SPREAD_BATCH


def summarise(functional: Functional, outcomes: Array, noise: Noise) -> Array:
    """The functional of a census, or else its estimate from the draws. It is nan where it is undefined."""
    weights = noise.weights
    if functional in RATIO_SCALES:
        return _on_ratio_scale(functional, outcomes, noise)
    if outcomes.shape[-1] == 1:
        return outcomes[..., 0] * (functional != "variance")
    if isinstance(functional, Quantile):
        level = float(functional.level)
        return _sample_quantile(outcomes, level) if weights is None else _quantile(outcomes, level, weights)
    if weights is None:
        is_mean = functional == "mean"
        return mean_terms(outcomes, noise).mean(axis=-1) if is_mean else _variance(outcomes, noise.ratios)
    mean = (outcomes * weights).sum(axis=-1)
    return mean if functional == "mean" else ((outcomes - mean[..., None]) ** 2 * weights).sum(axis=-1)


def mean_terms(outcomes: Array, noise: Noise) -> Array:
    """Terms along the last axis, each with the outcome's mean.

    Under a tilt, the first draw of a batch is one fixed, ordinary point. The others estimate only the
    departure from it, so that what no noise touches gets no noise from the ratios.
    """
    if noise.ratios is None or outcomes.shape[-1] == 1:
        return outcomes
    return outcomes[..., :1] + noise.ratios[..., 1:] * _departures(outcomes)


def _departures(outcomes: Array) -> Array:
    """Those from the first draw. An undefined one has so slight a ratio that it is left out."""
    departures = outcomes[..., 1:] - outcomes[..., :1]
    return np.where(np.isnan(departures), 0, departures)


def slope(functional: Functional, mean: Array) -> Array:
    """The derivative of a ratio scale at a mean."""
    return 1 / mean if functional == "log-mean" else 1 / (mean * (1 - mean))


def moved_by(functional: Functional, values: Array, change: float) -> float:
    """About how far a functional with these values moves if each outcome moves by ``change``."""
    if functional == "variance":
        return change * (2 * float(np.sqrt(np.abs(values).max())) + change)
    if functional in RATIO_SCALES:
        slopes = np.exp(-values) if functional == "log-mean" else 2 + 2 * np.cosh(values)
        return change and change * float(slopes.max())
    return change


def _variance(outcomes: Array, ratios: Array | None) -> Array:
    if ratios is None:
        return outcomes.var(axis=-1, ddof=1)
    # Half the mean squared difference of two draws.
    gaps, ratios = _departures(outcomes), ratios[..., 1:]
    count, weighted = ratios.shape[-1], ratios * gaps
    pairs = ratios.sum(axis=-1) * (weighted * gaps).sum(axis=-1) - weighted.sum(axis=-1) ** 2
    return pairs / (count * (count - 1))


def _on_ratio_scale(functional: Functional, outcomes: Array, noise: Noise) -> Array:
    """The log, or the log odds, of the mean.

    The log of an estimate is too low on average, by half its relative variance. That is added back.
    """
    if noise.weights is not None or outcomes.shape[-1] == 1:
        mean, variance = summarise("mean", outcomes, noise), scalar(0)
    else:
        terms = mean_terms(outcomes, noise)
        mean, variance = terms.mean(axis=-1), terms.var(axis=-1, ddof=1) / terms.shape[-1]
    value = np.log(mean) + variance / mean / mean / 2
    return value if functional == "log-mean" else value - np.log1p(-mean) - variance / (1 - mean) ** 2 / 2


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
