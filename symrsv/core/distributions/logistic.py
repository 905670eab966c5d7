"""The logistic distribution."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import sympy
from flint import fmpq
from sympy import Expr, exp, gamma, log, pi

from symrsv.core.distributions.definition import Distribution, located, no_shape, unlocated
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.rules import not_negative
from symrsv.core.distributions.standard import Level, Standard, from_generating_function
from symrsv.core.functions.logistic import sigmoid

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array


class Logistic(Noise):
    """``Logistic(mean, scale)``: the noise behind a logit model.

    Parameters
    ----------
    mean : number or SymPy expression
        The mean.
    scale : number or SymPy expression
        Not negative. The standard deviation is ``scale*pi/sqrt(3)``.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": sr.Logistic(0, X)**2}), {"X": 0}, {"X": 1}).total
    pi**2/3
    """


class StandardLogistic(Standard):
    name = "Logistic"
    is_symmetric = True

    def support(self) -> tuple[float, float]:
        return -inf, inf

    def density(self, x: Expr) -> Expr:
        return self.cdf(x) * self.cdf(-x)

    def cdf(self, x: Expr) -> Expr:
        return sigmoid(x)

    def survival(self, x: Expr, *shape: Expr) -> Expr:
        return self.cdf(-x)

    def quantile(self, level: Expr, *shape: Expr) -> Expr:
        return log(level / (1 - level))

    def moment(self, power: Expr, tilt: Expr, *shape: Expr) -> Expr:
        if tilt == 0:
            return sympy.S.Zero if power % 2 else abs((2**power - 2) * sympy.bernoulli(power)) * pi**power
        return from_generating_function(power, tilt, lambda t: gamma(1 + t) * gamma(1 - t))

    def partial_moment(self, x: Expr, power: Expr, tilt: Expr, *shape: Expr) -> Expr | None:
        if (power, tilt) == (1, 0):
            return x * self.cdf(x) - log(1 + exp(x))
        return super().partial_moment(x, power, tilt)

    def tilts(self, *shape: Expr) -> tuple[Expr, Expr]:
        return -sympy.S.One, sympy.S.One

    def array_log_density(self, x: Array, *shape: Array) -> Array:
        from scipy.special import log_expit

        return log_expit(x) + log_expit(-x)

    def array_quantile(self, level: Level) -> Array:
        import numpy as np

        return np.log(level.lower / level.upper)


DEFINITION = Distribution(
    Logistic,
    arguments=("mean", "scale"),
    rules=lambda mean, scale: [not_negative(scale, "scale")],
    example=(1, fmpq(1, 2)),
    standard=StandardLogistic(),
    shape=no_shape,
    from_standard=located,
    to_standard=unlocated,
    spread=lambda mean, scale: scale,
    stats={"LogisticDistribution": Logistic},
)
