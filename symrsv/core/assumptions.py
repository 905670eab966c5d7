"""What is assumed of a parameter: the values that it may take.

``assume 0 < d <= 1`` and ``sympy.Symbol("n", positive=True, integer=True)`` both become an `Assumption`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import sympy
from flint import fmpq

from symrsv.core.terms import ZERO


@dataclass(frozen=True)
class Assumption:
    """An interval without the points ``excluded``, or the whole numbers in it. An end of None is infinite.

    >>> share = Assumption.compared(">", fmpq(0)) & Assumption.compared("<=", fmpq(1))
    >>> share.describe("d"), share.admits(fmpq(0)), share.admits(fmpq(1))
    ('0 < d <= 1', False, True)
    """

    low: fmpq | None = None
    high: fmpq | None = None
    excluded: frozenset[fmpq] = frozenset()
    integer: bool = False

    @classmethod
    def compared(cls, relation: str, number: fmpq) -> "Assumption":
        """The values that stand in ``relation``, such as ``"<="``, to ``number``."""
        return cls(
            low=number if relation in (">", ">=", "==") else None,
            high=number if relation in ("<", "<=", "==") else None,
            excluded=frozenset([number] if relation in ("<", ">", "!=") else []),
        )

    @classmethod
    def of_symbol(cls, symbol: sympy.Expr) -> "Assumption":
        """What a SymPy symbol assumes of its sign, and of being whole."""
        return cls(
            low=ZERO if symbol.is_extended_nonnegative else None,
            high=ZERO if symbol.is_extended_nonpositive else None,
            excluded=frozenset([ZERO] if symbol.is_zero is False else []),
            integer=bool(symbol.is_integer),
        )

    @property
    def low_open(self) -> bool:
        return self.low in self.excluded

    @property
    def high_open(self) -> bool:
        return self.high in self.excluded

    @property
    def is_empty(self) -> bool:
        """Whether no value is left."""
        if self.low is None or self.high is None:
            return False
        if self.integer:
            holes = sum(point.q == 1 and self.low <= point <= self.high for point in self.excluded)
            return self.high.floor() - self.low.ceil() < holes
        return self.low > self.high or (self.low == self.high and self.low_open)

    def __bool__(self) -> bool:
        """Whether anything is assumed."""
        return self != Assumption()

    def __and__(self, other: "Assumption") -> "Assumption":
        return Assumption(
            max((end for end in (self.low, other.low) if end is not None), default=None),
            min((end for end in (self.high, other.high) if end is not None), default=None),
            self.excluded | other.excluded,
            self.integer or other.integer,
        )

    def admits(self, value: fmpq) -> bool:
        return (
            (self.low is None or self.low <= value)
            and (self.high is None or value <= self.high)
            and value not in self.excluded
            and (value.q == 1 or not self.integer)
        )

    def comparisons(self) -> list[tuple[str, fmpq]]:
        """Each relation and number that a value is compared with. They leave out ``integer``."""
        ends = [(">" if self.low_open else ">=", self.low), ("<" if self.high_open else "<=", self.high)]
        holes = [("!=", point) for point in sorted(self.excluded - {self.low, self.high})]
        return [(relation, number) for relation, number in [*ends, *holes] if number is not None]

    def relations(self, value: sympy.Expr) -> list[sympy.Basic]:
        """The assumption on ``value`` as SymPy relations, of which SymPy may decide some at once."""
        found = [
            sympy.Rel(value, sympy.Rational(int(number.p), int(number.q)), relation)
            for relation, number in self.comparisons()
        ]
        return [*found, sympy.Eq(value, sympy.floor(value))] if self.integer else found

    def describe(self, name: str) -> str:
        """The assumption in the words of an ``assume`` statement."""
        parts = [f"{name} {relation} {number}" for relation, number in self.comparisons()]
        if self.low is not None and self.high is not None:
            parts[:2] = [f"{self.low} {'<' if self.low_open else '<='} {parts[1]}"]
        return ", ".join(parts + [f"{name} is a whole number"] * self.integer)


Assumptions: TypeAlias = Mapping[str, Assumption]
"""By the name of the parameter. Nothing is assumed of a name that is missing."""


def combined(*several: Assumptions) -> dict[str, Assumption]:
    """The assumptions that hold when all of ``several`` do."""
    result: dict[str, Assumption] = {}
    for assumptions in several:
        for name, assumption in assumptions.items():
            if assumption:
                result[name] = result.get(name, Assumption()) & assumption
    return result
