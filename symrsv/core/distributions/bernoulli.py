"""The Bernoulli distribution."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy
from flint import fmpq
from sympy import Expr, exp

from symrsv.core.distributions.definition import Distribution
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.rules import probability
from symrsv.core.distributions.standard import Level, Standard

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array


class Bernoulli(Noise):
    """``Bernoulli(p)``: 1 with probability ``p``, and otherwise 0.

    Parameters
    ----------
    p : number or SymPy expression
        Between 0 and 1.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": sr.Bernoulli(X/4)}), {"X": 0}, {"X": 1}).total
    1/4
    """


class StandardBernoulli(Standard):
    name = "Bernoulli"
    kind = "finite"
    is_binary = True

    def support(self, p: Expr) -> tuple[int, int]:
        return 0, 1

    def masses(self, size: int, p: Expr) -> list[Expr]:
        return [1 - p, p]

    def density(self, x: Expr, p: Expr) -> Expr:
        return p**x * (1 - p) ** (1 - x)

    def cdf(self, x: Expr, p: Expr) -> Expr:
        return 1 - p + p * x

    def certain(self, *shape: Expr) -> Expr | None:
        return shape[0] if shape[0] in (0, 1) else None

    def moment(self, power: Expr, tilt: Expr, *shape: Expr) -> Expr:
        (p,) = shape
        return p * exp(tilt) + (1 - p if power == 0 else 0)

    def array_quantile(self, level: Level, p: Array) -> Array:
        return (level.upper < p).astype(float)


DEFINITION = Distribution(
    Bernoulli,
    arguments=("p",),
    rules=lambda p: [probability(p)],
    example=(fmpq(1, 3),),
    standard=StandardBernoulli(),
    stats={
        "BernoulliDistribution": lambda p, success, failure: failure + (success - failure) * Bernoulli(p),
        "RademacherDistribution": lambda: 2 * Bernoulli(sympy.S.Half) - 1,
    },
)
