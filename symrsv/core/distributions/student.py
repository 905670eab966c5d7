"""Student's t distribution."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import sympy
from sympy import Expr, pi, sqrt

from symrsv.core.distributions.definition import Distribution
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.rules import positive
from symrsv.core.distributions.standard import Level, Standard, gamma

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array


class StudentT(Noise):
    """``StudentT(df)``: a draw with heavy tails, whose moments exist below the order ``df``.

    Parameters
    ----------
    df : number or SymPy expression
        The degrees of freedom, which are positive.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": X*sr.StudentT(4)**2}), {"X": 0}, {"X": 1}).total
    2
    """


class StandardStudent(Standard):
    name = "StudentT"
    is_symmetric = True
    nanoseconds = 1500

    def support(self, df: Expr) -> tuple[float, float]:
        return -inf, inf

    def density(self, x: Expr, df: Expr) -> Expr:
        return (1 + x**2 / df) ** (-(df + 1) / 2) * gamma((df + 1) / 2) / (sqrt(df * pi) * gamma(df / 2))

    def cdf(self, x: Expr, df: Expr) -> Expr:
        if df == 1:
            return sympy.S.Half + sympy.atan(x) / pi
        if df == 2:
            return (1 + x / sqrt(2 + x**2)) / 2
        return sympy.betainc_regularized(df / 2, df / 2, 0, (1 + x / sqrt(df + x**2)) / 2)

    def moment(self, power: Expr, tilt: Expr, *shape: Expr) -> Expr | None:
        (df,) = shape
        if tilt != 0:
            return None
        if power % 2:
            return sympy.S.Zero
        return sympy.Mul(*(df * (2 * k - 1) / (df - 2 * k) for k in range(1, power // 2 + 1)))

    def partial_moment(self, x: Expr, power: Expr, tilt: Expr, *shape: Expr) -> Expr | None:
        (df,) = shape
        if (power, tilt) == (1, 0) and df != 1:
            return -(df + x**2) / (df - 1) * self.density(x, df)
        return super().partial_moment(x, power, tilt, df)

    def powers(self, *shape: Expr) -> tuple[Expr, Expr]:
        return -sympy.S.One, shape[0]

    def tilts(self, *shape: Expr) -> tuple[Expr, Expr]:
        return sympy.S.Zero, sympy.S.Zero

    def array_tails(self, x: Array, *shape: Array) -> tuple[Array, Array]:
        from scipy.special import stdtr

        return stdtr(*shape, x), stdtr(*shape, -x)

    def array_quantile(self, level: Level, df: Array) -> Array:
        import numpy as np
        from scipy.special import betaincinv

        # Of P(|X| > x) and P(|X| < x), the smaller keeps its digits.
        outside = 2 * np.minimum(level.lower, level.upper)
        far = outside < 0.5
        a, b = np.where(far, df / 2, 0.5), np.where(far, 0.5, df / 2)
        share = betaincinv(a, b, np.where(far, outside, 1 - outside))
        odds = np.where(far, 1 - share, share) / np.maximum(np.where(far, share, 1 - share), 1e-300)
        return np.copysign(np.sqrt(df * odds), level.score)


DEFINITION = Distribution(
    StudentT,
    arguments=("df",),
    rules=lambda df: [positive(df, "df")],
    example=(7,),
    standard=StandardStudent(),
    stats={
        "StudentTDistribution": StudentT,
        "CauchyDistribution": lambda location, scale: location + scale * StudentT(1),
    },
)
