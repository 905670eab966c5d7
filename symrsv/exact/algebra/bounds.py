"""Proved bounds on scalars, by interval arithmetic on their atoms."""

from fractions import Fraction
from functools import cache
from math import inf

import sympy

from symrsv.core.budget import spend
from symrsv.core.functions import Definition, Span
from symrsv.core.functions.elementary import EXP
from symrsv.core.precision import working_precision
from symrsv.exact.algebra.intervals import (
    EVERYTHING,
    POSITIVE,
    UNIT,
    End,
    Interval,
    as_fraction,
    ball_at,
    enclosure,
)
from symrsv.exact.algebra.polynomial import Atom, Exponent, Scalar, atoms_within, is_constant, terms_of

FIRST_PRECISION = 64


def bounds(value: Scalar, precision: int = FIRST_PRECISION) -> Interval:
    """An interval that holds the value wherever it is defined."""
    finer: dict[Atom, Interval] = {}

    def of_scalar(scalar: Scalar) -> Interval:
        result = None
        for monomial, coefficient in terms_of(scalar).items():
            number = as_fraction(coefficient)
            term = of_power(*monomial[0]).scaled(number) if monomial else Interval(number, number)
            for factor, power in monomial[1:]:
                term *= of_power(factor, power)
            result = term if result is None else result + term
            spend(10 + 15 * len(monomial))
        return result or Interval(Fraction(0), Fraction(0))

    def of_power(factor: Atom, power: Exponent) -> Interval:
        if factor.function is EXP and power != 1:
            return _of_monotone(EXP, [of_scalar(factor.args[0] * power)], 1)
        return (finer.get(factor) or factor.bounds or EVERYTHING) ** power

    first = precision == FIRST_PRECISION
    with working_precision(precision):
        for inner in atoms_within([value], lambda factor: not first or factor.bounds is None):
            args = [of_scalar(arg) for arg in inner.args]
            finer[inner] = _of_call(inner, inner.function, args) if inner.function else _of_kind(inner, args)
            inner.bounds = inner.bounds or finer[inner]
        return of_scalar(value)


def _of_kind(factor: Atom, args: list[Interval]) -> Interval:
    kind = factor.kind
    found = kind.bounds(factor, args) if kind.bounds else UNIT if kind.binary else EVERYTHING
    if not isinstance(found, Interval):
        found = Interval(*(end if end in (inf, -inf) else Fraction(end) for end in found))  # type: ignore[arg-type]
    return found & POSITIVE if kind.positive else found


def _of_call(factor: Atom, function: Definition, args: list[Interval]) -> Interval:
    if function.direction:
        return _of_monotone(function, args, function.direction)
    if function.outward:
        return _of_monotone(function, [abs(args[0])], function.outward)
    result = span_interval(function.range)
    # Without an enclosure a function is known only at points, and may do anything between them.
    if all(arg.is_finite for arg in args) and (function.enclosure or is_constant(factor.value)):
        result &= enclosure(function.ball(*(arg.ball() for arg in args)))
    if function.positive_on and args[0].lies_within(span_interval(function.positive_on)):
        result &= POSITIVE
    return result


def _of_monotone(function: Definition, args: list[Interval], direction: int) -> Interval:
    def at(ends: list[End], side: int) -> End:
        """A lower (side 0) or an upper bound on the value at these ends."""
        if function.exact and (len(ends) > 1 or type(ends[0]) is not float):
            value = function.exact(*ends)
            return value if type(value) is float else Fraction(value)
        if float in map(type, ends):
            return EVERYTHING[side]
        return enclosure(function.ball(*map(ball_at, ends)))[side]

    # A function of several arguments passes an open end on only if all of them have one, as min and max do.
    is_strict = bool(function.inverse or function.outward or len(args) > 1)
    starts = [arg.low for arg in args], is_strict and all(arg.low_open for arg in args)
    stops = [arg.high for arg in args], is_strict and all(arg.high_open for arg in args)
    (lows, low_open), (highs, high_open) = (starts, stops) if direction > 0 else (stops, starts)
    return Interval(at(lows, 0), at(highs, 1), low_open, high_open) & span_interval(function.range)


@cache
def span_interval(span: Span) -> Interval:
    """The span, widened a little at an end that is irrational."""

    def exact(end: float | sympy.Expr, outward: int) -> End:
        if end in (inf, -inf):
            return float(end)
        number = sympy.S(end)
        if number.is_Rational:
            return Fraction(number.p, number.q)
        return Fraction(float(end)) + outward * Fraction(abs(float(end))) / 2**40

    return Interval(exact(span.low, -1), exact(span.high, 1), not span.has_low, not span.has_high)
