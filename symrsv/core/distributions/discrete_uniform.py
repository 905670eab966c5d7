"""The uniform distribution on a range of whole numbers."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import sympy
from flint import fmpq
from sympy import Expr

from symrsv.core.distributions.definition import Distribution
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.rules import ordered, whole
from symrsv.core.distributions.standard import Level, Standard

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array


class DiscreteUniform(Noise):
    """``DiscreteUniform(low, high)``: a whole number, with both ends included.

    Parameters
    ----------
    low : number or SymPy expression
        A whole number.
    high : number or SymPy expression
        A whole number that is not below ``low``.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": sr.DiscreteUniform(1, 5 + X)}), {"X": 0}, {"X": 1}).total
    1/2
    """


class StandardDiscreteUniform(Standard):
    """The values 0, 1, ..., size - 1."""

    name = "DiscreteUniform"
    kind = "finite"

    def support(self, size: Expr) -> tuple[int, Expr]:
        return 0, size - 1

    def masses(self, size: int, *shape: Expr) -> list[Expr]:
        return [fmpq(1, size)] * size

    def density(self, x: Expr, size: Expr) -> Expr:
        return 1 / size

    def cdf(self, x: Expr, size: Expr) -> Expr:
        return (x + 1) / size

    def certain(self, *shape: Expr) -> Expr | None:
        return 0 if shape[0] == 1 else None

    def moment(self, power: Expr, tilt: Expr, *shape: Expr) -> Expr | None:
        if tilt != 0:
            return None
        # Faulhaber's sum of powers, which the number of values divides.
        x = sympy.Dummy()
        sums = sympy.Poly(sympy.bernoulli(power + 1, x), x).all_coeffs()[-2::-1]
        return sympy.Add(*(c * shape[0] ** k for k, c in enumerate(sums))) / (power + 1)

    def array_quantile(self, level: Level, size: Array) -> Array:
        import numpy as np

        return np.minimum(np.floor(size * level.lower), size - 1)


def _size(low: Expr, high: Expr) -> tuple[Expr]:
    return (high - low + 1,)


def _from_items(*items: Expr) -> Expr | None:
    if not all(item.is_Rational for item in items):
        return None
    first, *rest = sorted(items)
    step = rest[0] - first if rest else 0
    if any(item != first + step * place for place, item in enumerate(rest, 1)):
        return None
    if step == 1 and first.is_Integer:
        return DiscreteUniform(first, rest[-1])
    return first + step * DiscreteUniform(0, len(rest))


DEFINITION = Distribution(
    DiscreteUniform,
    arguments=("low", "high"),
    rules=lambda low, high: [whole(low, "low"), whole(high, "high"), ordered(low, high)],
    example=(-1, 3),
    standard=StandardDiscreteUniform(),
    shape=_size,
    from_standard=lambda x, low, high: low + x,
    to_standard=lambda value, low, high: value - low,
    stats={
        "DiscreteUniformDistribution": _from_items,
        "DieDistribution": partial(DiscreteUniform, 1),
    },
)
