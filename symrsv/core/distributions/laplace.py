"""The Laplace distribution."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import sympy
from flint import fmpq
from sympy import Expr, exp, log

from symrsv.core.distributions.definition import Distribution, located, no_shape, unlocated
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.rules import not_negative
from symrsv.core.distributions.standard import Level, Standard
from symrsv.core.distributions.uniform import integral_from_zero

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array


class Laplace(Noise):
    """``Laplace(mean, scale)``: an exponential draw with a random sign.

    Parameters
    ----------
    mean : number or SymPy expression
        The mean.
    scale : number or SymPy expression
        The mean distance from the mean, which is not negative.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": sr.Laplace(0, X)**2}), {"X": 0}, {"X": 1}).total
    2
    """


class StandardLaplace(Standard):
    name = "Laplace"
    is_symmetric = True

    def support(self) -> tuple[float, float]:
        return -inf, inf

    def density(self, x: Expr) -> Expr:
        return exp(-abs(x)) / 2

    def cdf(self, x: Expr) -> Expr:
        return sympy.Piecewise((1 - exp(-x) / 2, x > 0), (exp(x) / 2, True))

    def survival(self, x: Expr, *shape: Expr) -> Expr:
        return self.cdf(-x)

    def quantile(self, level: Expr, *shape: Expr) -> Expr:
        return sympy.Piecewise((-log(2 - 2 * level), 2 * level > 1), (log(2 * level), True))

    def moment(self, power: Expr, tilt: Expr, *shape: Expr) -> Expr:
        return _half_moment(power, tilt) + (-1) ** power * _half_moment(power, -tilt)

    def partial_moment(self, x: Expr, power: Expr, tilt: Expr, *shape: Expr) -> Expr | None:
        if tilt in (-1, 1):
            return None
        right, left = integral_from_zero(x, power, tilt - 1), integral_from_zero(x, power, tilt + 1)
        return (-1) ** power * _half_moment(power, -tilt) + sympy.Piecewise((right, x > 0), (left, True)) / 2

    def tilts(self, *shape: Expr) -> tuple[Expr, Expr]:
        return -sympy.S.One, sympy.S.One

    def array_quantile(self, level: Level) -> Array:
        import numpy as np

        return np.copysign(np.log(2 * np.minimum(level.lower, level.upper)), level.score)


def _half_moment(power: Expr, tilt: Expr) -> Expr:
    """The part of a moment from the positive values."""
    return sympy.factorial(power) / (1 - tilt) ** (power + 1) / 2


DEFINITION = Distribution(
    Laplace,
    arguments=("mean", "scale"),
    rules=lambda mean, scale: [not_negative(scale, "scale")],
    example=(1, fmpq(1, 2)),
    standard=StandardLaplace(),
    shape=no_shape,
    from_standard=located,
    to_standard=unlocated,
    spread=lambda mean, scale: scale,
    stats={"LaplaceDistribution": Laplace},
)
