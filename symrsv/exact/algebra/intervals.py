"""Interval arithmetic with exact ends, each of which is open or closed.

Open ends are what tells "positive" from "not negative": with 0 < d < 1, the product d·(1 - d) lies in
(0, 1)·(0, 1) = (0, 1), so it is never 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import inf
from typing import TypeAlias

from flint import arb, fmpq

End: TypeAlias = Fraction | float  # a float is always infinite, so that nothing is ever rounded

_ZERO, _ONE = Fraction(0), Fraction(1)
_LONGEST_EXPONENT = 50_000  # of 2, in an end that is written out


@dataclass(slots=True, unsafe_hash=True)
class Interval:
    """Never changed once made. It unpacks as its two ends."""

    low: End
    high: End
    low_open: bool = False
    high_open: bool = False

    def __iter__(self) -> Iterator[End]:
        return iter((self.low, self.high))

    def __getitem__(self, side: int) -> End:
        return (self.low, self.high)[side]

    @property
    def is_finite(self) -> bool:
        return type(self.low) is not float and type(self.high) is not float

    def holds(self, number: End) -> bool:
        above = self.low < number or (self.low == number and not self.low_open)
        return above and (number < self.high or (number == self.high and not self.high_open))

    def signs(self) -> set[int]:
        return {sign for sign, can in [(-1, self.low < 0), (0, self.holds(0)), (1, self.high > 0)] if can}

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low, self.high_open, self.low_open)

    def __add__(self, other: "Interval") -> "Interval":
        low, high = _plus(self.low, other.low), _plus(self.high, other.high)
        return Interval(low, high, self.low_open or other.low_open, self.high_open or other.high_open)

    def scaled(self, number: Fraction) -> "Interval":
        """Times a number that is not 0."""
        if number < 0:
            return (-self).scaled(-number)
        if number == 1:
            return self
        return Interval(_times(self.low, number), _times(self.high, number), self.low_open, self.high_open)

    def __mul__(self, other: "Interval") -> "Interval":
        if self.low == 0 == other.low and self.high > 0 < other.high:  # the commonest case, made quick
            high = _times(self.high, other.high)
            return Interval(_ZERO, high, self.low_open and other.low_open, self.high_open or other.high_open)
        # An end of 0 that is reached makes the product 0, however open the other factor's end is.
        corners = [
            (_times(a, b), (a_open or b_open) and bool(a or a_open) and bool(b or b_open))
            for a, a_open in ((self.low, self.low_open), (self.high, self.high_open))
            for b, b_open in ((other.low, other.low_open), (other.high, other.high_open))
        ]
        low, low_open = min(corners)
        high, high_closed = max((end, not is_open) for end, is_open in corners)
        return Interval(low, high, low_open, not high_closed)

    def __and__(self, other: "Interval") -> "Interval":
        low, low_open = max((self.low, self.low_open), (other.low, other.low_open))
        high, high_closed = min((self.high, not self.high_open), (other.high, not other.high_open))
        return Interval(low, high, low_open, not high_closed)

    def lies_within(self, other: "Interval") -> bool:
        """No value is infinite, so it does not matter whether such an end is open."""
        finite = self & Interval(-inf, inf, True, True)
        return finite & other == finite

    def __or__(self, other: "Interval") -> "Interval":
        low, low_open = min((self.low, self.low_open), (other.low, other.low_open))
        high, high_closed = max((self.high, not self.high_open), (other.high, not other.high_open))
        return Interval(low, high, low_open, not high_closed)

    def __abs__(self) -> "Interval":
        if self.low >= 0 or self.high <= 0:
            return self if self.low >= 0 else -self
        both = self | -self
        return Interval(_ZERO, both.high, False, both.high_open)

    def __pow__(self, power: int | fmpq) -> "Interval":
        """The values of the power, where it is defined."""
        if power == 1:
            return self
        if power < 0:
            return (self**-power).reciprocal()
        base = self
        if type(power) is not int:
            base = self & NOT_NEGATIVE if self.high > 0 else Interval(_ZERO, _ZERO)
        elif power % 2 == 0:
            base = abs(self)

        def raised(end: End, side: int) -> End:
            if type(end) is float or end in (0, 1):
                return end
            if type(power) is int and power <= 64:
                return end**power
            return enclosure(ball_at(end) ** arb(fmpq(power)))[side]

        return Interval(raised(base.low, 0), raised(base.high, 1), base.low_open, base.high_open)

    def reciprocal(self) -> "Interval":
        if self.low < 0 < self.high or self.low == self.high == 0:
            return EVERYTHING
        if self.high <= 0:
            return -(-self).reciprocal()
        low = _ZERO if self.high == inf else 1 / self.high
        return Interval(low, 1 / self.low if self.low else inf, self.high_open or not low, self.low_open)

    def ball(self) -> arb:
        """A ball that holds a finite interval."""
        return ball_at(self.low).union(ball_at(self.high))


EVERYTHING = Interval(-inf, inf, True, True)
NOT_NEGATIVE = Interval(_ZERO, inf, False, True)
POSITIVE = Interval(_ZERO, inf, True, True)
UNIT = Interval(_ZERO, _ONE)


def _plus(a: End, b: End) -> End:
    return a if type(a) is float else b if type(b) is float else a + b


def _times(a: End, b: End) -> End:
    if type(a) is float or type(b) is float:
        return _ZERO if not (a and b) else inf if (a > 0) == (b > 0) else -inf
    return a * b


def as_fraction(number: fmpq) -> Fraction:
    return Fraction(int(number.p), int(number.q))


def as_rational(end: End) -> fmpq:
    """A finite end."""
    assert not isinstance(end, float)
    return fmpq(end.numerator, end.denominator)


def ball_at(end: End) -> arb:
    return arb(as_rational(end))


def enclosure(ball: arb) -> Interval:
    """An interval that holds the ball."""

    def exact(end: arb, outward: int) -> End:
        mantissa, exponent = map(int, end.man_exp())
        if abs(exponent) < 2 * _LONGEST_EXPONENT:
            return mantissa * Fraction(2) ** exponent
        # Too long to write out: round away from the ball.
        if exponent < 0:
            return _ZERO if mantissa * outward < 0 else outward * Fraction(2) ** -_LONGEST_EXPONENT
        return outward * inf if mantissa * outward > 0 else -outward * Fraction(2) ** _LONGEST_EXPONENT

    return Interval(exact(ball.lower(), -1), exact(ball.upper(), 1)) if ball.is_finite() else EVERYTHING
