"""The signs that a scalar may have, proved from what is known of its atoms.

Bounds decide most. They treat each term by itself, so with a > 0 and 0 < c < 1 they cannot tell that
a - a·c is positive. Short scalars therefore get further arguments, each of which can only rule signs out:
by factors, by a monotone function's arguments, by the ends of one atom's interval, by the cases of a corner,
and by an inequality among parameters.
"""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import product
from math import comb, inf
from typing import TypeAlias

import sympy
from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.functions import Definition
from symrsv.core.functions.corners import ABS, MAX, MIN
from symrsv.core.functions.elementary import EXP
from symrsv.core.terms import ZERO
from symrsv.exact.algebra.bounds import bounds
from symrsv.exact.algebra.factoring import factors, lowest_terms
from symrsv.exact.algebra.intervals import EVERYTHING, as_rational
from symrsv.exact.algebra.polynomial import (
    Atom,
    Exponent,
    Poly,
    Scalar,
    as_atom,
    atom,
    factors_in,
    is_constant,
    is_noisy,
    monomial_value,
    product_of,
    split,
    total,
)
from symrsv.exact.algebra.zeros import vanishes

Signs: TypeAlias = set[int]

_FINER_PRECISIONS = (400, 4000)
# The further arguments call each other on simpler scalars, so their work is held to short ones and few calls.
_LONGEST = 120
_MOST_CALLS = 60
_HIGHEST_DEGREE = 8


def signs(value: Scalar) -> Signs:
    """Which of -1, 0 and 1 the value's sign may be."""
    if type(value) is not Poly:
        return {(value > 0) - (value < 0)}
    return set(_of_short(value)) if len(value.terms) <= 8 else SignSearch().signs(value)


@lru_cache(maxsize=256)
def _of_short(value: Poly) -> Signs:
    """The same few tests come up in every world."""
    return SignSearch().signs(value)


def of_sum(terms: Iterable[Signs]) -> Signs:
    """The signs of a sum of positive multiples of the terms."""
    result = {0}
    for term in terms:
        nonzero = (result | term) - {0}
        if len(nonzero) == 2:
            return {-1, 0, 1}
        result = nonzero | (result & term & {0})
    return result


def of_product(left: Signs, right: Signs) -> Signs:
    return {a * b for a in left for b in right}


def _of_power(base: Signs, power: Exponent) -> Signs:
    """Where the power is defined."""
    if type(power) is not int:
        base = base - {-1}
    elif power % 2 == 0:
        base = {abs(sign) for sign in base}
    return (base - {0} if power < 0 else base) or {0}


def _of_constant(value: Poly) -> Signs:
    if vanishes(value):
        return {0}
    for precision in _FINER_PRECISIONS:
        if len(possible := bounds(value, precision).signs()) == 1:
            break
    return possible


@cache
def level_point(function: Definition) -> tuple[fmpq, fmpq] | None:
    """A rational argument at which an invertible function's value is rational, and that value."""
    if function.centre is not None:
        return ZERO, function.centre
    root = function.inverse(sympy.S.Zero) if function.inverse else sympy.nan
    return (fmpq(root.p, root.q), ZERO) if root.is_Rational else None


class SignSearch:
    """The search for one value's signs, with the calls that it has left."""

    def __init__(self) -> None:
        self.calls_left = _MOST_CALLS

    def signs(self, value: Scalar) -> Signs:
        if type(value) is not Poly:
            return {(value > 0) - (value < 0)}
        possible = bounds(value).signs()
        if len(possible) == 1:
            return possible
        if is_constant(value):
            return _of_constant(value)
        self.calls_left -= 1
        if self.calls_left < 0 or not _is_promising(value):
            return possible
        arguments: list[Callable[[Poly], Signs | None]] = [self.by_terms]
        if len(value.terms) > 1:
            arguments += [self.by_links, self.by_direction, self.by_corner, self.by_factors, self.by_ends]
        for argument in arguments:
            spend(20 * len(value.terms))
            # Nothing is left only where the value is never defined.
            possible = possible & (argument(value) or possible) or possible
            if len(possible) == 1:
                break
        return possible

    def by_terms(self, value: Poly) -> Signs:
        def of_term(monomial: tuple[tuple[Atom, Exponent], ...], coefficient: fmpq) -> Signs:
            result = {1 if coefficient > 0 else -1}
            for factor, power in monomial:
                result = of_product(result, _of_power(self.of_atom(factor), power))
            return result

        return of_sum(of_term(*term) for term in value.terms.items())

    def of_atom(self, factor: Atom) -> Signs:
        possible = (factor.bounds or EVERYTHING).signs()
        if len(possible) == 1:
            return possible
        if factor.op == "parameter":
            return possible - {0} if ZERO in factor.tag.assumption.excluded else possible
        if factor.op in ("base", "box"):
            return self.signs(factor.args[0])
        alone = Poly({((factor, 1),): fmpq(1)})
        return possible & (self.by_direction(alone) or self.by_corner(alone) or possible)

    def by_factors(self, value: Poly) -> Signs | None:
        term, sums = lowest_terms(value) or factors(value)
        if len(sums) == 1 and type(term) is fmpq and 1 in sums.values():
            return None
        result = self.signs(term)
        for part, times in sums.items():
            result = of_product(result, _of_power(self.signs(part), times))
        return result

    def by_direction(self, value: Poly) -> Signs | None:
        """For c·(f(u) - f(v)) with f strictly monotone, which has the sign of u - v or the opposite."""
        terms = dict(value.terms)
        if (
            len(terms) == 2
            and not sum(terms.values())
            and all(f.function is EXP for f, _ in factors_in(value))
        ):
            return self.signs(
                total(f.args[0] * (p * c) for monomial, c in terms.items() for f, p in monomial)
            )
        constant = terms.pop((), ZERO)
        calls = [(call, c) for monomial, c in terms.items() if (call := as_atom(monomial_value(monomial)))]
        function = calls[0][0].function if len(calls) == len(terms) <= 2 else None
        if (
            not (function and function.direction and function.inverse)
            or calls[-1][0].function is not function
        ):
            return None
        weighted = total(call.args[0] * c for call, c in calls) * function.direction
        weights = [c for _, c in calls]
        if len(calls) == 2 and not constant and not sum(weights):
            return self.signs(weighted)
        # Past here, f is compared with its value at one point; by symmetry, f(u) + f(v) is too.
        point = level_point(function)
        is_comparable = len(calls) == 1 or (function.centre is not None and weights[0] == weights[1])
        if point and is_comparable and constant == -point[1] * sum(weights):
            return self.signs(weighted - point[0] * sum(weights) * function.direction)
        return None

    def by_corner(self, value: Poly) -> Signs | None:
        """For c·max(u, v) + w, whose sign is the greater of those of c·u + w and c·v + w."""
        for monomial, c in value.terms.items():
            corner = as_atom(monomial_value(monomial))
            if corner and corner.function in (ABS, MIN, MAX) and len(corner.args) <= 3:
                cases = (corner.args[0], -corner.args[0]) if corner.function is ABS else corner.args
                pick = max if (c > 0) != (corner.function is MIN) else min
                rest = value - corner.value * c
                return set(map(pick, product(*(self.signs(case * c + rest) for case in cases))))
        return None

    def by_ends(self, value: Poly) -> Signs | None:
        """Writes the value in powers of x - low and high - x, which are not negative, for one atom x."""
        for x in sorted({factor for factor, _ in factors_in(value)}, key=lambda factor: factor.order):
            powers = [power for factor, power in factors_in(value) if factor is x]
            ends = x.bounds or EVERYTHING
            is_polynomial = all(type(power) is int and 0 < power <= _HIGHEST_DEGREE for power in powers)
            if is_polynomial and any(end not in (0, inf, -inf) for end in ends):
                break
        else:
            return self.by_square(value)
        parts = {m[0][1] if m else 0: part for m, part in split(value, lambda factor: factor is x).items()}
        degree = int(max(parts))
        if ends.low == -inf:
            ends, parts = -ends, {k: part * (-1) ** int(k) for k, part in parts.items()}
        low = as_rational(ends.low)
        shifted = [
            total(part * (comb(int(k), j) * low ** (int(k) - j)) for k, part in parts.items() if k >= j)
            for j in range(degree + 1)
        ]
        if ends.high != inf:  # Bernstein's coefficients
            width = as_rational(ends.high) - low
            shifted = [
                total(shifted[j] * (comb(degree - j, k - j) * width**j) for j in range(k + 1))
                for k in range(degree + 1)
            ]
        coefficients: list[Signs] = []
        for coefficient in shifted:
            coefficients.append(self.signs(coefficient))
            if len(of_sum(coefficients)) == 3:
                return self.by_square(value)
        at_low = set() if ends.low_open else coefficients[0]
        return (
            of_sum(coefficients)
            | at_low
            | (set() if ends.high_open or ends.high == inf else coefficients[-1])
        )

    def by_square(self, value: Poly) -> Signs | None:
        """Completes the square of a quadratic in one atom."""
        x = next(factors_in(value))[0]
        if value.terms.keys() - {()} != {((x, 1),), ((x, 2),)}:
            return None
        a, b = value.terms[((x, 2),)], value.terms[((x, 1),)]
        square = atom("box", x.value + b / a / 2).value ** 2
        return bounds(square * a + (value.terms.get((), ZERO) - b * b / a / 4)).signs()

    def by_links(self, value: Poly) -> Signs | None:
        """For a multiple of a polynomial that is known not to be negative, plus more of the same sign."""
        named = {factor.tag.name: factor for factor, _ in factors_in(value) if factor.op == "parameter"}
        possible = {-1, 0, 1}
        for link in {link for factor in named.values() for link in factor.tag.links}:
            if all(name in named for monomial, _ in link.terms for name, _ in monomial):
                known = total(product_of((named[name], p) for name, p in m) * c for m, c in link.terms)
                assert type(known) is Poly
                for scale in {value.terms[m] / c for m, c in known.terms.items() if m and m in value.terms}:
                    own = of_product({1} if link.is_strict else {0, 1}, signs(scale))
                    possible &= of_sum([own, bounds(value - known * scale).signs()])
        return possible


def _is_promising(value: Poly) -> bool:
    """Whether the value is short, and has no plain reason to take both signs."""
    if len(value.terms) > _LONGEST or sum(factor.size for factor, _ in factors_in(value)) > _LONGEST:
        return False
    found = {factor for factor, _ in factors_in(value)}
    if all(factor.binary for factor in found) or any(factor.binary and is_noisy(factor) for factor in found):
        return False
    if any(factor.function in (ABS, MIN, MAX) for factor in found):
        return True
    squared = {factor for factor, power in factors_in(value) if power != 1}
    return not any(
        not factor.args
        and tuple(factor.bounds or EVERYTHING) == (-inf, inf)
        and not (factor.op == "parameter" and (factor.tag.links or factor.tag.assumption))
        for factor in found - squared
    )
