"""The Poisson distribution."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import sympy
from flint import fmpq
from sympy import Expr, exp, oo

from symrsv.core.distributions.definition import Distribution
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.rules import not_negative
from symrsv.core.distributions.standard import Level, Standard, from_falling_moments

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array


class Poisson(Noise):
    """``Poisson(rate)``: a count whose mean and variance are both ``rate``.

    Parameters
    ----------
    rate : number or SymPy expression
        Not negative.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": sr.Poisson(1 + X)**2}), {"X": 0}, {"X": 1}).total
    4
    """


class StandardPoisson(Standard):
    name = "Poisson"
    kind = "count"
    is_additive = True
    nanoseconds = 100

    def support(self, rate: Expr) -> tuple[int, float]:
        return 0, inf

    def density(self, x: Expr, rate: Expr) -> Expr:
        return rate**x * exp(-rate) / sympy.factorial(x)

    def cdf(self, x: Expr, rate: Expr) -> Expr:
        return sympy.uppergamma(x + 1, rate) / sympy.factorial(x)

    def certain(self, *shape: Expr) -> Expr | None:
        return 0 if shape[0] == 0 else None

    def moment(self, power: Expr, tilt: Expr, *shape: Expr) -> Expr:
        (rate,) = shape
        tilted = rate * exp(tilt)
        return from_falling_moments(power, lambda k: tilted**k) * exp(tilted - rate)

    def tilts(self, *shape: Expr) -> tuple[Expr, Expr]:
        return -oo, oo

    def array_tails(self, x: Array, *shape: Array) -> tuple[Array, Array]:
        from scipy.special import pdtr, pdtrc

        return pdtr(x, *shape), pdtrc(x, *shape)

    def array_quantile(self, level: Level, rate: Array) -> Array:
        import numpy as np
        from scipy.special import pdtr, pdtrc

        from symrsv.core.distributions.kernels.counting import by_adding, by_search, is_small

        rate = np.maximum(rate, 0)
        if is_small(level, rate):
            return by_adding(level.lower, np.exp(-rate), lambda k: rate / k)
        return by_search(level, (rate, rate, 1, np.where(rate > 0, np.inf, 0)), pdtr, pdtrc, rate)


DEFINITION = Distribution(
    Poisson,
    arguments=("rate",),
    rules=lambda rate: [not_negative(rate, "rate")],
    example=(fmpq(5, 2),),
    standard=StandardPoisson(),
    stats={"PoissonDistribution": Poisson},
)
