"""The normal distribution."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import sympy
from sympy import Expr, exp, oo, sqrt

from symrsv.core.distributions.definition import Distribution, located, no_shape, unlocated
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.rules import not_negative
from symrsv.core.distributions.standard import Level, Standard, from_generating_function
from symrsv.core.functions.normal import Phi, phi

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array


class Normal(Noise):
    """``Normal(mean, sd)``: a normal draw.

    Parameters
    ----------
    mean : number or SymPy expression
        The mean.
    sd : number or SymPy expression
        The standard deviation, which is not negative.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": sr.Normal(0, 1 + X)**2}), {"X": 0}, {"X": 1}).total
    3
    """


class StandardNormal(Standard):
    name = "normal"
    is_symmetric = True

    def support(self) -> tuple[float, float]:
        return -inf, inf

    def density(self, x: Expr) -> Expr:
        return phi(x)

    def cdf(self, x: Expr) -> Expr:
        return Phi(x)

    def survival(self, x: Expr, *shape: Expr) -> Expr:
        return self.cdf(-x)

    def quantile(self, level: Expr, *shape: Expr) -> Expr:
        return sqrt(2) * sympy.erfinv(2 * level - 1)

    def moment(self, power: Expr, tilt: Expr, *shape: Expr) -> Expr:
        return from_generating_function(power, tilt, lambda t: exp(t**2 / 2))

    def tilts(self, *shape: Expr) -> tuple[Expr, Expr]:
        return -oo, oo

    def array_quantile(self, level: Level) -> Array:
        return level.score


STANDARD_NORMAL = StandardNormal()
DEFINITION = Distribution(
    Normal,
    arguments=("mean", "sd"),
    rules=lambda mean, sd: [not_negative(sd, "sd")],
    example=(1, 2),
    standard=STANDARD_NORMAL,
    shape=no_shape,
    from_standard=located,
    to_standard=unlocated,
    spread=lambda mean, sd: sd,
    stats={"NormalDistribution": Normal},
)
