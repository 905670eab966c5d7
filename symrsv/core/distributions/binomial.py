"""The binomial distribution."""

from __future__ import annotations

from math import comb
from typing import TYPE_CHECKING

import sympy
from flint import fmpq
from sympy import Expr, exp

from symrsv.core.distributions.definition import Distribution
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.rules import not_negative, probability, whole
from symrsv.core.distributions.standard import Level, Standard, from_falling_moments

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array


class Binomial(Noise):
    """``Binomial(n, p)``: the number of successes in ``n`` trials.

    Parameters
    ----------
    n : number or SymPy expression
        A whole number that is not negative.
    p : number or SymPy expression
        The probability of a success.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": sr.Binomial(8, X/4)}), {"X": 0}, {"X": 1}).total
    2
    """


class StandardBinomial(Standard):
    name = "Binomial"
    kind = "finite"
    nanoseconds = 100

    def support(self, n: Expr, p: Expr) -> tuple[int, Expr]:
        return 0, n

    def masses(self, size: int, n: Expr, p: Expr) -> list[Expr]:
        return [comb(size - 1, k) * p**k * (1 - p) ** (size - 1 - k) for k in range(size)]

    def density(self, x: Expr, n: Expr, p: Expr) -> Expr:
        return sympy.binomial(n, x) * p**x * (1 - p) ** (n - x)

    def cdf(self, x: Expr, n: Expr, p: Expr) -> Expr:
        return sympy.Piecewise((sympy.betainc_regularized(n - x, x + 1, 0, 1 - p), x < n), (1, True))

    def certain(self, *shape: Expr) -> Expr | None:
        return 0 if 0 in shape else None

    def moment(self, power: Expr, tilt: Expr, *shape: Expr) -> Expr:
        n, p = shape
        tilted = p * exp(tilt)
        return from_falling_moments(power, lambda k: sympy.ff(n, k) * tilted**k * (1 - p + tilted) ** (n - k))

    def array_tails(self, x: Array, *shape: Array) -> tuple[Array, Array]:
        return _at_most(x, *shape), _above(x, *shape)

    def array_quantile(self, level: Level, n: Array, p: Array) -> Array:
        import numpy as np

        from symrsv.core.distributions.kernels.counting import by_adding, by_search, is_small

        p = np.clip(p, 0, 1)
        if not is_small(level, n):
            return by_search(level, (n * p, n * p * (1 - p), 1 - 2 * p, n), _at_most, _above, n, p)
        # Counting the rarer of successes and failures keeps the first probability far from underflow.
        failures, rare = p > 0.5, np.minimum(p, 1 - p)
        mirrored = np.where(failures, level.upper, level.lower) if failures.any() else level.lower
        count = by_adding(mirrored, (1 - rare) ** n, lambda k: (n + 1 - k) / k * rare / (1 - rare))
        return np.where(failures, n - count, count)


def _at_most(k: Array, n: Array, p: Array) -> Array:
    import numpy as np
    from scipy.special import betainc

    return np.where(k < n, betainc(n - k, k + 1, 1 - p), 1)


def _above(k: Array, n: Array, p: Array) -> Array:
    import numpy as np
    from scipy.special import betainc

    return np.where(k < n, betainc(k + 1, n - k, p), 0)


DEFINITION = Distribution(
    Binomial,
    arguments=("n", "p"),
    rules=lambda n, p: [whole(n, "n"), not_negative(n, "n"), probability(p)],
    example=(5, fmpq(1, 3)),
    standard=StandardBinomial(),
    stats={
        "BinomialDistribution": lambda n, p, success, failure: (
            n * failure + (success - failure) * Binomial(n, p)
        )
    },
)
