"""The negative binomial distribution, with the arguments that a regression gives it."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import sympy
from flint import fmpq
from sympy import Expr, exp, log, oo

from symrsv.core.distributions.definition import Distribution
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.rules import not_negative, positive
from symrsv.core.distributions.standard import Level, Standard, from_falling_moments, raised

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array


class NegativeBinomial(Noise):
    """``NegativeBinomial(mean, shape)``: a count whose variance is ``mean + mean**2/shape``.

    Parameters
    ----------
    mean : number or SymPy expression
        Not negative.
    shape : number or SymPy expression
        Positive. As it grows, the draw approaches a Poisson.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": sr.NegativeBinomial(2*X, 4)**2}), {"X": 0}, {"X": 1}).total
    7
    """


class StandardNegativeBinomial(Standard):
    name = "NegativeBinomial"
    kind = "count"
    nanoseconds = 300

    def support(self, mean: Expr, r: Expr) -> tuple[int, float]:
        return 0, inf

    def density(self, x: Expr, mean: Expr, r: Expr) -> Expr:
        return sympy.binomial(x + r - 1, x) * raised(r / (r + mean), r) * (mean / (r + mean)) ** x

    def cdf(self, x: Expr, mean: Expr, r: Expr) -> Expr:
        return sympy.betainc_regularized(r, x + 1, 0, r / (r + mean))

    def certain(self, *shape: Expr) -> Expr | None:
        return 0 if shape[0] == 0 else None

    def moment(self, power: Expr, tilt: Expr, *shape: Expr) -> Expr:
        mean, r = shape
        tilted, rest = mean * exp(tilt) / r, 1 - mean * (exp(tilt) - 1) / r
        return from_falling_moments(power, lambda k: sympy.rf(r, k) * tilted**k * rest ** (-r - k))

    def tilts(self, *shape: Expr) -> tuple[Expr, Expr]:
        mean, r = shape
        return -oo, log(1 + r / mean)

    def array_log_density(self, x: Array, *shape: Array) -> Array:
        import numpy as np
        from scipy.special import betaln, xlogy

        mean, r = shape
        return xlogy(x, mean / (r + mean)) - r * np.log1p(mean / r) - np.log(x + r) - betaln(r, x + 1)

    def array_tails(self, x: Array, *shape: Array) -> tuple[Array, Array]:
        return _at_most(x, *shape), _above(x, *shape)

    def array_quantile(self, level: Level, mean: Array, r: Array) -> Array:
        import numpy as np

        from symrsv.core.distributions.kernels.counting import by_adding, by_search, is_small

        mean = np.maximum(mean, 0)
        odds = mean / r
        # The tail falls by a factor of e in about `odds` steps.
        if is_small(level, mean + 10 * odds):
            return by_adding(
                level.lower, np.exp(-r * np.log1p(odds)), lambda k: (k - 1 + r) / k * odds / (1 + odds)
            )
        form = mean, mean * (1 + odds), 1 + 2 * odds, np.where(mean > 0, np.inf, 0)
        return by_search(level, form, _at_most, _above, mean, r)


def _at_most(k: Array, mean: Array, r: Array) -> Array:
    from scipy.special import betainc

    return betainc(r, k + 1, r / (r + mean))


def _above(k: Array, mean: Array, r: Array) -> Array:
    from scipy.special import betainc

    return betainc(k + 1, r, mean / (r + mean))


DEFINITION = Distribution(
    NegativeBinomial,
    arguments=("mean", "shape"),
    rules=lambda mean, shape: [not_negative(mean, "mean"), positive(shape, "shape")],
    example=(2, fmpq(3, 2)),
    standard=StandardNegativeBinomial(),
    stats={
        "NegativeBinomialDistribution": lambda r, p: NegativeBinomial(r * (1 - p) / p, r),
        "GeometricDistribution": lambda p: 1 + NegativeBinomial((1 - p) / p, 1),
    },
)
