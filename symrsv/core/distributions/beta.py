"""The beta distribution."""

from __future__ import annotations

from math import factorial
from typing import TYPE_CHECKING

import sympy
from flint import fmpq
from sympy import Expr, oo

from symrsv.core.distributions.definition import Distribution
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.gamma import gamma_ratio
from symrsv.core.distributions.rules import positive
from symrsv.core.distributions.standard import Level, Standard, gamma

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array

_MOST_TERMS = 8


class Beta(Noise):
    """``Beta(a, b)``: a draw between 0 and 1 whose mean is ``a/(a + b)``.

    Parameters
    ----------
    a : number or SymPy expression
        Positive.
    b : number or SymPy expression
        Positive.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": sr.Beta(1 + X, 1)}), {"X": 0}, {"X": 1}).total
    1/6
    """


class StandardBeta(Standard):
    name = "Beta"
    nanoseconds = 1500

    def support(self, a: Expr, b: Expr) -> tuple[int, int]:
        return 0, 1

    def density(self, x: Expr, a: Expr, b: Expr) -> Expr:
        return x ** (a - 1) * (1 - x) ** (b - 1) * gamma(a + b) / (gamma(a) * gamma(b))

    def cdf(self, x: Expr, a: Expr, b: Expr) -> Expr:
        return regularised_beta(a, b, x)

    def survival(self, x: Expr, *shape: Expr) -> Expr:
        a, b = shape
        return regularised_beta(b, a, 1 - x)

    def moment(self, power: Expr, tilt: Expr, *shape: Expr) -> Expr | None:
        return self.mirrored_moment(power, sympy.S.Zero, *shape) if tilt == 0 else None

    def partial_moment(self, x: Expr, power: Expr, tilt: Expr, *shape: Expr) -> Expr | None:
        a, b = shape
        if tilt != 0 or (a + power).is_nonpositive:
            return None
        return self.moment(power, tilt, a, b) * regularised_beta(a + power, b, x)

    def mirrored_moment(self, power: Expr, mirror_power: Expr, *shape: Expr) -> Expr:
        a, b = shape
        return gamma_ratio(a, power) * gamma_ratio(b, mirror_power) / gamma_ratio(a + b, power + mirror_power)

    def powers(self, *shape: Expr) -> tuple[Expr, Expr]:
        return -shape[0], oo

    def array_quantile(self, level: Level, a: Array, b: Array) -> Array:
        from scipy.special import betaincinv

        return betaincinv(a, b, level.lower)


def regularised_beta(a: Expr, b: Expr, x: Expr) -> Expr:
    """P(Beta(a, b) <= x), as a short sum where ``b`` is a small whole number."""
    if b.is_Integer and 0 < b <= _MOST_TERMS:
        return x**a * sympy.Add(*(sympy.rf(a, k) / factorial(k) * (1 - x) ** k for k in range(b)))
    if a.is_Integer and 0 < a <= _MOST_TERMS:
        return 1 - regularised_beta(b, a, 1 - x)
    return sympy.betainc_regularized(a, b, 0, x)


DEFINITION = Distribution(
    Beta,
    arguments=("a", "b"),
    rules=lambda a, b: [positive(a, "a"), positive(b, "b")],
    example=(fmpq(3, 2), fmpq(5, 2)),
    standard=StandardBeta(),
    stats={"BetaDistribution": Beta},
)
