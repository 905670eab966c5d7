"""Zeros that a scalar's form hides: logarithms of products, and sums of fractions."""

from flint import fmpq, fmpz

from symrsv.core.terms import ONE
from symrsv.exact.algebra.polynomial import (
    Atom,
    Scalar,
    atom,
    factors_in,
    from_terms,
    product_of,
    split,
    total,
)

_MOST_DIVISORS = 8


def prime_factors(number: fmpq) -> list[tuple[fmpq, int]]:
    """A positive rational as a product of powers. A factor too large to split quickly stays whole."""

    def factors(whole: fmpz) -> list[tuple[fmpz, int]]:
        if whole.bit_length() <= 2_000:
            return whole.factor_smooth(20)
        root = whole.isqrt()
        return [(root, 2)] if root * root == whole else [(whole, 1)]

    sides = (number.p, 1), (number.q, -1)
    return [(fmpq(prime), sign * power) for side, sign in sides for prime, power in factors(side)]


def split_logarithms(value: Scalar) -> Scalar:
    """The value with log(6) as log(2) + log(3), so that what cancels does."""

    def of_number(factor: Atom) -> bool:
        return factor.op == "log" and type(factor.args[0]) is fmpq

    parts = []
    for monomial, part in split(value, of_number).items():
        for factor, power in monomial:
            (number,) = factor.args
            assert type(number) is fmpq
            logs = [(atom("log", prime), times) for prime, times in prime_factors(number)]
            if type(power) is int and len(logs) == 1:
                part = part * product_of([(logs[0][0], power)]) * fmpq(logs[0][1]) ** power
            elif type(power) is int and power > 0:
                part = part * total(log.value * times for log, times in logs) ** power
            else:
                part = part * from_terms({((factor, power),): ONE})
        parts.append(part)
    return total(parts)


def divisors(value: Scalar) -> set[Atom]:
    """The sums that the value divides by."""
    return {factor for factor, power in factors_in(value) if factor.op == "base" and power < 0}


def count_divisors(value: Scalar) -> int:
    """How many sums it divides by, with those that they divide by in turn. Each may double a numerator."""
    found, level = set[Atom](), divisors(value)
    while level and len(found := found | level) <= _MOST_DIVISORS:
        level = {inner for divisor in level for inner in divisors(divisor.args[0])} - found
    return len(found)


def over_common_denominator(value: Scalar) -> tuple[Scalar, list[tuple[Scalar, int]]]:
    """A numerator that divides by no sum, and the powers of sums that divide it."""
    denominators = []
    while below := divisors(value):
        deepest = max(below, key=lambda factor: factor.order)
        power = -min(int(fmpq(power).floor()) for factor, power in factors_in(value) if factor is deepest)
        parts = split(value, {deepest}.__contains__).items()
        value = total(part * product_of([(deepest, power + sum(p for _, p in own))]) for own, part in parts)
        denominators.append((deepest.args[0], power))
    return value, denominators


def vanishes(value: Scalar) -> bool:
    """Whether the value is provably 0, also where its form hides that."""
    if 0 < count_divisors(value) <= _MOST_DIVISORS:
        value = over_common_denominator(value)[0]
    return not split_logarithms(value)
