"""The gamma distribution."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import sympy
from flint import fmpq
from sympy import Expr, exp, log, oo

from symrsv.core.distributions.definition import Distribution
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.rules import positive
from symrsv.core.distributions.standard import Level, Standard, gamma
from symrsv.core.distributions.uniform import integral_from_zero

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array

_MOST_TERMS = 100


class Gamma(Noise):
    """``Gamma(shape, scale)``: a positive draw whose mean is ``shape*scale``.

    Parameters
    ----------
    shape : number or SymPy expression
        Positive.
    scale : number or SymPy expression
        Positive.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": sr.Gamma(3, 1 + X)}), {"X": 0}, {"X": 1}).total
    3
    """


class StandardGamma(Standard):
    name = "Gamma"
    is_additive = True
    nanoseconds = 700

    def support(self, k: Expr) -> tuple[int, float]:
        return 0, inf

    def density(self, x: Expr, k: Expr) -> Expr:
        return x ** (k - 1) * exp(-x) / gamma(k)

    def cdf(self, x: Expr, k: Expr) -> Expr:
        return sympy.lowergamma(k, x) / gamma(k)

    def quantile(self, level: Expr, *shape: Expr) -> Expr | None:
        return -log(1 - level) if shape == (1,) else None

    def moment(self, power: Expr, tilt: Expr, *shape: Expr) -> Expr:
        (k,) = shape
        return gamma_ratio(k, power) * (1 - tilt) ** (-k - power)

    def partial_moment(self, x: Expr, power: Expr, tilt: Expr, *shape: Expr) -> Expr | None:
        (k,) = shape
        order = k + power
        if order.is_Integer and (0 < order <= _MOST_TERMS or (order > 0 and tilt.is_number and tilt >= 1)):
            return integral_from_zero(x, order - 1, tilt - 1) / gamma(k)
        if (order.is_number and order <= 0) or (tilt.is_number and tilt >= 1):
            return None
        return sympy.lowergamma(order, (1 - tilt) * x, evaluate=False) / (gamma(k) * (1 - tilt) ** order)

    def powers(self, *shape: Expr) -> tuple[Expr, Expr]:
        return -shape[0], oo

    def tilts(self, *shape: Expr) -> tuple[Expr, Expr]:
        return -oo, sympy.S.One

    def array_tails(self, x: Array, *shape: Array) -> tuple[Array, Array]:
        from scipy.special import gammainc, gammaincc

        return gammainc(*shape, x), gammaincc(*shape, x)

    def array_quantile(self, level: Level, k: Array) -> Array:
        import numpy as np
        from scipy import special

        if np.ndim(k) == 0 and k == 1:
            return -special.log_ndtr(-level.score)
        value, high = special.gammaincinv(k, level.lower), level.score > 5
        return np.where(high, special.gammainccinv(k, level.upper), value) if np.any(high) else value


def gamma_ratio(start: Expr, step: Expr) -> Expr:
    """gamma(start + step)/gamma(start), as a product where the step is a whole number."""
    return sympy.rf(start, step) if step.is_Integer else gamma(start + step) / gamma(start)


STANDARD_GAMMA = StandardGamma()
DEFINITION = Distribution(
    Gamma,
    arguments=("shape", "scale"),
    rules=lambda shape, scale: [positive(shape, "shape"), positive(scale, "scale")],
    example=(fmpq(5, 2), 2),
    standard=STANDARD_GAMMA,
    shape=lambda shape, scale: (shape,),
    from_standard=lambda x, shape, scale: scale * x,
    to_standard=lambda value, shape, scale: value / scale,
    stats={"GammaDistribution": Gamma, "ChiSquaredDistribution": lambda df: Gamma(df / 2, 2)},
)
