"""The search for a point at which a claim fails, and then for a rounder one.

It only proposes points. Whether the claim fails at one is for the caller's exact test to say.

Plain values come first, then very large and very small ones. A claim that fails only at one place, such as
``(3*x - 7)**2 > 0``, needs more: the roots of the gap along each symbol, and the gap's numerical minima.
"""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import chain, combinations, islice, pairwise, product
from typing import TypeAlias

import sympy
from flint import fmpq

from symrsv.analysis.claims.calculus import in_one_atom
from symrsv.analysis.claims.points import Concrete, Point, Terms, Unknown, at, parts_of
from symrsv.core.assumptions import Assumption
from symrsv.core.budget import check_clock, spend
from symrsv.core.terms import ONE, ZERO
from symrsv.errors import TooLarge
from symrsv.exact.algebra.bounds import bounds
from symrsv.exact.algebra.factoring import factors, lowest_terms
from symrsv.exact.algebra.functions import power
from symrsv.exact.algebra.polynomial import Poly, Scalar, factors_in, is_constant
from symrsv.exact.algebra.reading import Reader, applied

_PLAIN = [fmpq(*pair) for pair in [(1, 1), (0, 1), (2, 1), (-1, 1), (1, 2), (3, 1), (-2, 1), (-1, 2), (5, 1)]]
_PLAIN += [
    fmpq(*pair) for pair in [(4, 1), (10, 1), (-3, 1), (1, 4), (3, 4), (3, 2), (1, 10), (9, 10), (-10, 1)]
]
_EXPONENTS = (2, 3, 4, 6, 9, 12, 20, 50, 100)
_ROUNDS = 25
_MOST_MINIMISED = 6


Choices: TypeAlias = Mapping[Unknown, Assumption | Sequence[Scalar] | None]
"""What each unknown may be: a number, one of some categories, or with None a function."""


class Search:
    def __init__(self, choices: Choices, fails: Callable[[Point], bool]) -> None:
        self.choices, self._fails = choices, fails
        self.numbers = {key: kind for key, kind in choices.items() if isinstance(kind, Assumption)}
        self.rng = random.Random(0)

    def fails(self, point: Point) -> bool:
        spend(100)
        try:
            return self._fails(point)
        except TooLarge:  # a number too long to hold; if it was the budget, the clock says so again
            check_clock()
            return False

    def first(self, points: Iterator[Point]) -> Point | None:
        """The roundest point near the first of these at which the claim fails."""
        seen: set[tuple[object, ...]] = set()
        for point in points:
            if (key := tuple(point.values())) not in seen and self.fails(point):
                return self._rounder(dict(point))
            seen.add(key)
        return None

    def plain_points(self) -> Iterator[Point]:
        """Small values, with many ties and zeros among them, which make edges alike or idle."""
        if len(self.numbers) == len(self.choices) <= 2:
            grid = product(*(_plain(kind)[:6] for kind in self.numbers.values()))
            yield from (dict(zip(self.numbers, values, strict=True)) for values in grid)
        for reach in (1, 2, 2, 3, 3, 4, 4, 5, 7, 9, 12, 20):
            yield self._sample(reach)

    def many_points(self) -> Iterator[Point]:
        for _, reach in product(range(_ROUNDS), (2, 2, 3, 4, 6, 9, 20, 100)):
            yield self._sample(reach)
        for key, kind in self.numbers.items():
            for value, reach in product(_extremes(kind), (1, 4)):
                yield {**self._sample(reach), key: value}
        for _ in range(2 * _ROUNDS * (len(self.numbers) > 1)):
            far = {
                key: self.rng.choice(_extremes(kind) or _plain(kind)) for key, kind in self.numbers.items()
            }
            yield {**self._sample(9), **{key: value for key, value in far.items() if self.rng.random() < 0.6}}

    def special_points(self, gap: Scalar) -> Iterator[Point]:
        """Where the gap is 0 or changes its form along one symbol, and the points between."""
        for reach, (key, kind) in product((1, 3, 9), self.numbers.items()):
            base = {other: value for other, value in self._sample(reach).items() if other != key}
            with suppress(TooLarge):
                roots = sorted({*_roots(at(gap, base))}, key=_approximately)
                places = [
                    Fraction(_approximately(root)) for root in roots if math.isfinite(_approximately(root))
                ]
                between = [(a + b) / 2 for a, b in pairwise(places)]
                between += [
                    place + side * (1 + abs(place)) / 10**k
                    for place in places
                    for side in (1, -1)
                    for k in (0, 3, 9)
                ]
                whole = [Fraction(math.floor(place) + step) for place in places for step in (0, 1)]
                for value in [*roots, *map(_rational, [*whole, *between])]:
                    if _admits(kind, value):
                        yield {**base, key: value}

    def lowest_points(self, gap: Scalar, sign: int) -> Iterator[Point]:
        """Round points near a numerical minimum of ``sign*gap``, or of its size where ``sign`` is 0."""
        if not 0 < len(self.numbers) <= _MOST_MINIMISED:
            return
        import numpy as np
        from scipy.optimize import minimize

        for reach in (1, 9, 20):
            base = self._sample(reach)

            def near(values: Sequence[float], denominator: int, base: Point = base) -> Point:
                fractions = [Fraction(value).limit_denominator(denominator) for value in values]
                return {**base, **dict(zip(self.numbers, map(_rational, fractions), strict=True))}

            def height(values: Sequence[float]) -> float:
                with suppress(TooLarge, OverflowError):
                    if self._allows(point := near(values, 10**12), whole=False):
                        number = _approximately(at(gap, point))
                        return (
                            math.asinh(sign * number if sign else abs(number))
                            if number == number
                            else math.inf
                        )
                check_clock()
                return math.inf

            start = [
                _approximately(value) for key in self.numbers if not isinstance(value := base[key], Concrete)
            ]
            simplex = [
                start,
                *([x + 0.37 * (i == j) for j, x in enumerate(start)] for i in range(len(start))),
            ]
            options = {"maxfev": 150 * len(start), "initial_simplex": simplex, "xatol": 1e-9, "fatol": 1e-18}
            with np.errstate(invalid="ignore"):  # where the gap is undefined, heights are infinite
                lowest = minimize(height, start, method="Nelder-Mead", options=options).x
            yield from filter(self._allows, (near(lowest, 10**k) for k in (0, 1, 2, 3, 6, 9)))

    def _allows(self, point: Point, whole: bool = True) -> bool:
        return all(
            _admits(kind if whole else Assumption(kind.low, kind.high, kind.excluded), point[key])
            for key, kind in self.numbers.items()
        )

    def _sample(self, reach: int) -> Point:
        """A point whose values are among the ``reach`` plainest."""

        def one(key: Unknown) -> Scalar | Concrete:
            kind = self.choices[key]
            if kind is None:
                coefficients = [self.rng.choice(_PLAIN[:reach]) for _ in _monomials(key.arity or 0)]
                terms = tuple(
                    term for term in zip(coefficients, _monomials(key.arity or 0), strict=True) if term[0]
                )
                return Concrete(terms, is_squashed=reach in (6, 7, 20))
            if not isinstance(kind, Assumption):
                return self.rng.choice(kind)
            if reach > len(_PLAIN) and kind.admits(
                value := fmpq(self.rng.randint(-9 * reach, 9 * reach), 10)
            ):
                return value
            return self.rng.choice(_plain(kind)[:reach])

        return {key: one(key) for key in self.choices}

    def _rounder(self, point: dict[Unknown, Scalar | Concrete]) -> Point:
        """Tries plainer values, one unknown at a time and then two at once, for as long as any works."""
        tries = iter(range(60 * len(point) + 200))
        while True:
            single = ({key: value} for key in point for value in self._plainer(key, point[key]))
            double = (
                {one: first, other: second}
                for one, other in islice(combinations(self.numbers, 2), 3)
                for first, second in product(*(self._plainer(key, point[key])[:4] for key in (one, other)))
            )
            changes = (change for change, _ in zip(chain(single, double), tries, strict=False))
            change = next((change for change in changes if self.fails(point | change)), None)
            if change is None:
                return point
            point |= change

    def _plainer(self, key: Unknown, value: Scalar | Concrete) -> Sequence[Scalar | Concrete]:
        kind = self.choices[key]
        if isinstance(value, Concrete):
            terms = value.terms
            forms: list[Terms] = [((ONE, places),) for _, places in terms if len(terms) > 1]
            forms += [terms[:place] + terms[place + 1 :] for place in reversed(range(len(terms)))]
            forms += [
                (*terms[:i], (ONE, term[1]), *terms[i + 1 :]) for i, term in enumerate(terms) if term[0] != 1
            ]
            return [Concrete(terms)] * value.is_squashed + [
                Concrete(form, value.is_squashed) for form in forms
            ]
        if not isinstance(kind, Assumption):
            return []
        options = [*_plain(kind)[:9], *filter(kind.admits, _roundings(_approximately(value)))]
        return [x for x in sorted({*options}, key=_awkwardness) if _awkwardness(x) < _awkwardness(value)]


def _awkwardness(value: Scalar) -> tuple[float, ...]:
    """Orders values by their digits, and then by size."""
    if type(value) is Poly:
        return (math.inf,)
    digits = len(str(abs(value.p)).rstrip("0") or "0") + (len(str(value.q).rstrip("0")) if value.q > 1 else 0)
    return digits + (abs(value.p) > 10) / 2, int(abs(value.p) + value.q) + 1.5 * (value < 0) - 1.5 * (
        value == 1
    )


def _roundings(number: float) -> list[fmpq]:
    if not number or not math.isfinite(number):
        return []
    exact, size = Fraction(number), math.floor(math.log10(abs(number)))
    units = [Fraction(10) ** (size - digits) for digits in range(-1, 12)]
    found = [(math.floor(exact / unit) + step) * unit for unit in units for step in (0, 1)]
    found += [exact.limit_denominator(10**k) for k in (1, 2)]
    found += [
        exact / abs(exact) * Fraction(10) ** k * c for k in (size // 2, size - 1, size) for c in (1, 2, 5)
    ]
    return [*map(_rational, found), *(_rational(-value) for value in found[:4] if value < 0)]


@cache
def _plain(kind: Assumption) -> list[fmpq]:
    """The plainest values that the assumption allows, in order."""
    ends = [end for end in (kind.low, kind.high) if end is not None]
    values = [*_PLAIN, *(fmpq(end.floor()) + step for end in ends for step in _PLAIN), *ends]
    if len(ends) == 2:
        values += [ends[0] + (ends[1] - ends[0]) * fmpq(k, 8) for k in (4, 2, 6, 1, 7, 3, 5)]
    return [*dict.fromkeys(filter(kind.admits, values))]


@cache
def _extremes(kind: Assumption) -> list[fmpq]:
    """Values far out, and very near 0, 1 and the ends of the range."""
    centres = {ZERO, ONE, *(end for end in (kind.low, kind.high) if end is not None)}
    steps = [fmpq(10) ** k * side for k in _EXPONENTS for side in (1, -1)]
    values = [*steps, *(centre + 1 / step for step in steps for centre in sorted(centres))]
    return [*filter(kind.admits, values)]


@cache
def _monomials(arity: int) -> list[tuple[int, ...]]:
    places = range(arity)
    products = [*combinations(places, 2)] if arity <= 4 else [*pairwise(places)]
    return [
        *((i,) for i in places),
        *products,
        *[(*places,)] * (arity > 2),
        *((i, i) for i in places[:2]),
        (),
    ]


def _roots(value: Scalar) -> Iterator[Scalar]:
    """Exact values of the one symbol at which a factor of the value, or of an argument in it, is 0."""
    for part in [value, *(arg for factor in parts_of([value]) for arg in factor.args)][:8]:
        term, sums = lowest_terms(part) or factors(part)
        for factor in [*sums, *(inner.value for inner, _ in factors_in(term))]:
            yield from _solutions(factor, depth=3)


def _solutions(value: Scalar, depth: int) -> Iterator[Scalar]:
    """Solves a polynomial in one atom, and then undoes the functions that the atom is made of."""
    moving = {factor for factor, _ in factors_in(value) if not is_constant(factor.value)}
    if len(moving) != 1 or not depth:
        return
    x, levels = moving.pop(), []
    if (found := in_one_atom(value)) and found[2].degree() <= 20:
        for root in found[2].real_roots():
            exact = root if not root.has(sympy.CRootOf) else sympy.Rational(str(root.evalf(30)))
            levels.append(power(Reader()(exact), 1 / found[1]))
    elif type(value) is Poly and is_constant(rest := value - x.value * value.terms.get(((x, 1),), ZERO)):
        levels.append(rest * (-1 / value.terms[((x, 1),)]))
    for level in dict.fromkeys(levels):
        function = x.function
        if x.op == "parameter":
            yield level
        elif x.op in ("base", "box") or (function and len(x.args) == 1 and not function.inverse):
            yield from (root for side in (1, -1) for root in _solutions(x.args[0] - level * side, depth - 1))
        elif (
            function
            and function.inverse
            and float(function.range.low) < _approximately(level) < float(function.range.high)
        ):
            yield from _solutions(x.args[0] - applied(function.inverse, level), depth - 1)


def _admits(kind: Assumption, value: Scalar | Concrete) -> bool:
    if type(value) is not Poly:
        return type(value) is fmpq and kind.admits(value)
    low, high = bounds(value)
    if kind.integer or not is_constant(value) or isinstance(low, float) or isinstance(high, float):
        return False
    holes = any(_rational(low) <= hole <= _rational(high) for hole in kind.excluded)
    return kind.admits(_rational(low)) and kind.admits(_rational(high)) and not holes


def _approximately(value: Scalar) -> float:
    with suppress(OverflowError):
        return float(value) if type(value) is not Poly else sum(map(float, bounds(value))) / 2
    return math.nan


def _rational(number: Fraction) -> fmpq:
    return fmpq(number.numerator, number.denominator)
