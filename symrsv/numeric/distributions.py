"""Each distribution's quantile function and mean, on arrays."""

from collections.abc import Callable
from itertools import accumulate

import numpy as np
from scipy import special

from symrsv.numeric.noise import Array, Uniform

DISCRETE = frozenset({"DiscreteUniform", "Bernoulli", "Binomial", "Poisson", "Categorical"})
_MAX_SCORE = 37
"""Past this, a normal tail's probability is too small for a float."""


def _categorical(u: Uniform, *probabilities: Array) -> Array:
    return sum((u.upper < tail for tail in accumulate(probabilities[:0:-1])), np.float64(0))


def _gamma(u: Uniform, shape: Array, scale: Array) -> Array:
    high = u.score > 5
    value = special.gammaincinv(shape, u.lower)
    return scale * (np.where(high, special.gammainccinv(shape, u.upper), value) if np.any(high) else value)


def _poisson(u: Uniform, rate: Array) -> Array:
    rate = np.maximum(rate, 0)
    if _is_small(u, rate):
        return _small_count(u, np.exp(-rate), lambda k: rate / k)
    return _count(u, (rate, rate, 1, np.where(rate > 0, np.inf, 0)), special.pdtr, special.pdtrc, rate)


def _binomial(u: Uniform, n: Array, p: Array) -> Array:
    def at_most(k: Array, n: Array, p: Array) -> Array:
        return np.where(k < n, special.betainc(n - k, k + 1, 1 - p), 1)

    def above(k: Array, n: Array, p: Array) -> Array:
        return np.where(k < n, special.betainc(k + 1, n - k, p), 0)

    p = np.clip(p, 0, 1)
    if _is_small(u, n):
        # Counting the rarer of successes and failures keeps the first probability far from underflow.
        failures, rare = p > 0.5, np.minimum(p, 1 - p)
        mirrored = Uniform(np.where(failures, -u.score, u.score)) if failures.any() else u
        count = _small_count(mirrored, (1 - rare) ** n, lambda k: (n + 1 - k) / k * rare / (1 - rare))
        return np.where(failures, n - count, count)
    return _count(u, (n * p, n * p * (1 - p), 1 - 2 * p, n), at_most, above, n, p)


def _is_small(u: Uniform, scale: Array) -> bool:
    return bool(np.all(scale <= 60) and np.all(np.abs(u.score) < 6))


def _small_count(u: Uniform, probability: Array, ratio: Callable[[int], Array]) -> Array:
    """The quantile, by adding up probabilities from that of 0, given each one's ratio to the one before."""
    count, total, k = np.float64(0), probability, 0
    while (short := total < u.lower).any():
        k += 1
        probability = probability * ratio(k)
        count, total = count + short, total + probability
    return count + short


def _count(
    u: Uniform,
    form: tuple[Array, Array, Array, Array],
    at_most: Callable[..., Array],
    above: Callable[..., Array],
    *args: Array,
) -> Array:
    """The least whole k with P(draw ≤ k) ≥ U, by steps from the Cornish-Fisher approximation."""
    mean, variance, skew, most = form
    z = np.clip(u.score, -_MAX_SCORE, _MAX_SCORE)
    guess = np.clip(np.rint(mean + np.sqrt(variance) * z + skew * (z * z - 1) / 6), 0, most)
    k, lower, upper, *flat = (
        np.broadcast_to(a, guess.shape).flatten() for a in (guess, u.lower, u.upper, *args)
    )

    def enough(places: Array, count: Array) -> Array:
        found = above(count, *(arg[places] for arg in flat)) <= upper[places]
        low = lower[places] < 1e-6
        found[low] = at_most(count[low], *(arg[places[low]] for arg in flat)) >= lower[places[low]]
        return found

    # Beyond 2**53 a step changes nothing, and the approximation is as good as a float can be.
    places = np.flatnonzero(k < 2.0**52)
    reached = enough(places, k[places])
    rising, falling = places[~reached], places[reached]
    while len(rising):
        k[rising] += 1
        rising = rising[~enough(rising, k[rising])]
    while len(falling := falling[k[falling] > 0]):
        falling = falling[enough(falling, k[falling] - 1)]
        k[falling] -= 1
    return k.reshape(guess.shape)


QUANTILES: dict[str, Callable[..., Array]] = {
    "Normal": lambda u, mean, sd: mean + sd * u.score,
    "LogNormal": lambda u, mu, sigma: np.exp(mu + sigma * u.score),
    "Uniform": lambda u, low, high: low + (high - low) * u.lower,
    "DiscreteUniform": lambda u, low, high: np.minimum(low + np.floor((high - low + 1) * u.lower), high),
    "Bernoulli": lambda u, p: (u.upper < p) * 1.0,
    "Binomial": _binomial,
    "Poisson": _poisson,
    "Exponential": lambda u, rate: -special.log_ndtr(-u.score) / rate,
    "Gamma": _gamma,
    "Categorical": _categorical,
}
MEANS: dict[str, Callable[..., Array]] = {
    "Normal": lambda mean, sd: mean,
    "LogNormal": lambda mu, sigma: np.exp(mu + sigma * sigma / 2),
    "Uniform": lambda low, high: (low + high) / 2,
    "DiscreteUniform": lambda low, high: (low + high) / 2,
    "Bernoulli": lambda p: p,
    "Binomial": lambda n, p: n * p,
    "Poisson": lambda rate: rate,
    "Exponential": lambda rate: 1 / rate,
    "Gamma": lambda shape, scale: shape * scale,
    "Categorical": lambda *probabilities: sum(level * p for level, p in enumerate(probabilities)),
}
