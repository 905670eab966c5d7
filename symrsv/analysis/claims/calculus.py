"""What proofs need from analysis: the slope of a scalar, and the signs of a polynomial on an interval."""

from collections.abc import Callable
from math import inf, lcm

import sympy
from flint import fmpq

from symrsv.analysis.claims.points import parts_of
from symrsv.core.budget import spend
from symrsv.core.functions import REALS
from symrsv.core.functions.elementary import EXP, LOG
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.functions import power
from symrsv.exact.algebra.intervals import EVERYTHING, Interval
from symrsv.exact.algebra.polynomial import (
    Atom,
    Poly,
    Scalar,
    factors_in,
    monomial_value,
    rational,
    terms_of,
    total,
)
from symrsv.exact.algebra.reading import applied
from symrsv.exact.algebra.signs import Signs

_HIGHEST_DEGREE = 60


class NotSmooth(Exception):
    """The value may have a corner, a jump or a pole somewhere in the variable's range."""


def slope(value: Scalar, variable: Atom, signs: Callable[[Scalar], Signs]) -> Scalar:
    """The derivative, if ``signs`` shows that it exists for every value that the variable may take."""
    slopes: dict[Atom, Scalar] = {variable: ONE}

    def of(scalar: Scalar) -> Scalar:
        parts = []
        for monomial, coefficient in terms_of(scalar).items():
            for place, (factor, exponent) in enumerate(monomial):
                if factor not in slopes:
                    continue
                is_natural = type(exponent) is int and exponent > 0
                if not is_natural and signs(factor.value) not in (
                    [{1}, {-1}] if type(exponent) is int else [{1}]
                ):
                    raise NotSmooth
                others = monomial_value(monomial[:place] + monomial[place + 1 :])
                inner = factor.args[0] if factor.op == "base" else factor.value
                parts.append(others * power(inner, exponent - 1) * slopes[factor] * (coefficient * exponent))
        return total(parts)

    for factor in parts_of([value]):
        if factor.op == "foreign":  # it may hold the variable unseen
            raise NotSmooth
        if not any(inner in slopes for arg in factor.args for inner, _ in factors_in(arg)):
            continue
        function, (argument, *others) = factor.function, factor.args
        if factor.op in ("base", "box"):
            slopes[factor] = of(argument)
        elif function is EXP:
            slopes[factor] = factor.value * of(argument)
        elif function is LOG and signs(argument) == {1}:
            slopes[factor] = of(argument) * power(argument, -1)
        elif (
            function
            and function.shape == "smooth"
            and function.domain == REALS
            and not function.is_partial
            and not others
        ):
            slopes[factor] = applied(function.derivative(), argument) * of(argument)
        else:
            raise NotSmooth
    return of(value)


def in_one_atom(value: Scalar) -> tuple[Atom, fmpq, sympy.Poly] | None:
    """(x, k, p) if the value is p(x**k), times a positive power of x, for a polynomial p of numbers."""
    powers = [(factor, fmpq(exponent)) for factor, exponent in factors_in(value)]
    if type(value) is not Poly or len({factor for factor, _ in powers}) != 1:
        return None
    step, lowest = fmpq(1, lcm(*(int(p.q) for _, p in powers))), min(ZERO, *(p for _, p in powers))
    x = powers[0][0]
    if (step != 1 or lowest) and (x.bounds or EVERYTHING).signs() != {1}:
        return None
    terms = {(int(((m[0][1] if m else 0) - lowest) / step),): rational(c) for m, c in value.terms.items()}
    if max(terms)[0] > _HIGHEST_DEGREE:
        return None
    spend(1_000 + 50 * max(terms)[0] ** 2)
    return x, step, sympy.Poly.from_dict(terms, sympy.Dummy("x"), domain=sympy.QQ)


def signs_between(polynomial: sympy.Poly, interval: Interval) -> Signs:
    """The signs that the polynomial takes, by Sturm's count of its roots."""
    low, high = (None if end in (inf, -inf) else sympy.Rational(end) for end in interval)
    ends = [
        (end, is_open)
        for end, is_open in [(low, interval.low_open), (high, interval.high_open)]
        if end is not None
    ]
    possible = {0 for end, is_open in ends if not is_open and polynomial(end) == 0}
    for part, times in polynomial.sqf_list()[1]:
        if part.count_roots(low, high) > sum(part(end) == 0 for end, _ in ends):
            possible |= {-1, 0, 1} if times % 2 else {0}
    # The sign is now the same wherever it is not 0, and one of so many points is no root.
    count = polynomial.degree() + 2
    start = low if low is not None else (high or 0) - count
    step = 1 if low is None or high is None else (high - low) / count
    return possible | {int(sympy.sign(polynomial(start + k * step))) for k in range(1, count)} - {0}
