"""A distribution on 0, 1, ... that is given by its probabilities."""

from __future__ import annotations

from itertools import accumulate
from typing import TYPE_CHECKING

import sympy
from sympy import Expr, exp

from symrsv.core.distributions.definition import Distribution
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.rules import Rule, probability
from symrsv.core.distributions.standard import Level, Standard
from symrsv.core.terms import ONE, Apply, Term, apply

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array


class Categorical(Noise):
    """``Categorical(p0, p1, ...)``: the value k with probability ``pk``.

    Parameters
    ----------
    p0, p1, ... : number or SymPy expression
        The probabilities, which add up to exactly 1.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": sr.Categorical(1 - X/2, 0, X/2)}), {"X": 0}, {"X": 1}).total
    1
    """


class StandardCategorical(Standard):
    name = "Categorical"
    kind = "finite"

    def support(self, *chances: Expr) -> tuple[int, int]:
        return 0, len(chances) - 1

    def masses(self, size: int, *chances: Expr) -> list[Expr]:
        return list(chances)

    def density(self, x: Expr, *chances: Expr) -> Expr:
        return sympy.Piecewise(*((p, x <= k) for k, p in enumerate(chances[:-1])), (chances[-1], True))

    def cdf(self, x: Expr, *chances: Expr) -> Expr:
        return self.density(x, *accumulate(chances))

    def moment(self, power: Expr, tilt: Expr, *shape: Expr) -> Expr:
        return sympy.Add(*(p * k**power * exp(tilt * k) for k, p in enumerate(shape)))

    def array_quantile(self, level: Level, *chances: Array) -> Array:
        import numpy as np

        value = np.zeros(())
        for tail in accumulate(chances[:0:-1]):
            value = value + (level.upper < tail)
        return value


def _rules(*chances: Term) -> list[Rule]:
    total = Apply("==", (apply("+", *chances), ONE)), "the probabilities must add up to exactly 1"
    return [*map(probability, chances), total]


def _from_table(table: sympy.Dict) -> Expr:
    values = sorted(table, key=sympy.default_sort_key)
    index = Categorical(*(table[value] for value in values))
    if values == list(range(len(values))):
        return index
    return sympy.Piecewise(*((value, index <= k) for k, value in enumerate(values[:-1])), (values[-1], True))


DEFINITION = Distribution(
    Categorical,
    arguments=("p0", "p1", "..."),
    rules=_rules,
    standard=StandardCategorical(),
    stats={"FiniteDistributionHandmade": _from_table},
)
