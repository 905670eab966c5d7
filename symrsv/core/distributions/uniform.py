"""The continuous uniform distribution."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy
from sympy import Expr, exp, gamma

from symrsv.core.distributions.definition import Distribution, no_shape
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.rules import ordered
from symrsv.core.distributions.standard import Level, Standard
from symrsv.core.terms import apply

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array


class Uniform(Noise):
    """``Uniform(low, high)``: a draw that is equally likely anywhere between two ends.

    Parameters
    ----------
    low : number or SymPy expression
        The lower end.
    high : number or SymPy expression
        The upper end, which is not below the lower.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": sr.Uniform(0, 1 + X)}), {"X": 0}, {"X": 1}).total
    1/2
    """


class StandardUniform(Standard):
    name = "Uniform"
    is_flat = True

    def support(self) -> tuple[int, int]:
        return 0, 1

    def density(self, x: Expr) -> Expr:
        return sympy.S.One

    def cdf(self, x: Expr) -> Expr:
        return x

    def quantile(self, level: Expr, *shape: Expr) -> Expr:
        return level

    def moment(self, power: Expr, tilt: Expr, *shape: Expr) -> Expr | None:
        return self.partial_moment(sympy.S.One, power, tilt)

    def partial_moment(self, x: Expr, power: Expr, tilt: Expr, *shape: Expr) -> Expr | None:
        return integral_from_zero(x, power, tilt)

    def mirrored_moment(self, power: Expr, mirror_power: Expr, *shape: Expr) -> Expr:
        return gamma(power + 1) * gamma(mirror_power + 1) / gamma(power + mirror_power + 2)

    def array_quantile(self, level: Level) -> Array:
        return level.lower


def integral_from_zero(x: Expr, power: Expr, tilt: Expr) -> Expr | None:
    """The integral of y**power * exp(tilt*y) from 0 to x, where it is elementary."""
    if tilt == 0:
        return None if power == -1 else x ** (power + 1) / (power + 1)
    if not (power.is_Integer and power >= 0):
        return None
    series = [sympy.ff(power, k) * (-1) ** k / tilt ** (k + 1) for k in range(power + 1)]
    return sympy.Add(*(term * x ** (power - k) for k, term in enumerate(series))) * exp(tilt * x) - series[-1]


STANDARD_UNIFORM = StandardUniform()
DEFINITION = Distribution(
    Uniform,
    arguments=("low", "high"),
    rules=lambda low, high: [ordered(low, high)],
    example=(-1, 2),
    standard=STANDARD_UNIFORM,
    shape=no_shape,
    from_standard=lambda x, low, high: low + (high - low) * x,
    to_standard=lambda value, low, high: (value - low) / (high - low),
    spread=lambda low, high: apply("+", high, apply("neg", low)),
    stats={"UniformDistribution": Uniform},
)
