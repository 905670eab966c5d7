"""Proofs that a scalar has a sign, with the steps kept so that they can be read.

Take ``Phi(u + c) - Phi(c) > 0`` with u > 0. Intervals alone leave every sign open. But Phi is increasing, so
the difference has the sign of ``u``, and that is assumed. Each *argument* below reduces a scalar to simpler
ones in this way, and can only rule signs out. The algebra's own arguments come first. The further ones here
cost too much to try on every comparison in a model, and are worth it for a claim.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations, product
from math import prod

from flint import fmpq

from symrsv.analysis.claims.calculus import NotSmooth, in_one_atom, signs_between, slope
from symrsv.analysis.claims.cases import branches, narrowed, parameters, splits
from symrsv.analysis.claims.points import replaced
from symrsv.analysis.claims.proofs import ANY, Argument, ProofSearch
from symrsv.analysis.claims.spelling import in_plain_functions
from symrsv.core.functions import Definition
from symrsv.core.functions.elementary import EXP
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.bounds import bounds
from symrsv.exact.algebra.calls import call
from symrsv.exact.algebra.functions import log, power
from symrsv.exact.algebra.intervals import EVERYTHING, POSITIVE
from symrsv.exact.algebra.polynomial import (
    Atom,
    Poly,
    Scalar,
    factors_in,
    monomial_value,
    split,
    terms_of,
    total,
)
from symrsv.exact.algebra.signs import Signs, level_point, of_product, of_sum, signs
from symrsv.exact.algebra.symbols import parameter

_MOST_PAIRS, _MOST_SPLITS, _MOST_BOXES = 12, 3, 200
_DEPTH_OF_BOXES = 3
"""Halving takes no account of the depth, so it is tried in one round only."""
_IN_CASES = "in each case of the sign of {}"


class Prover(ProofSearch):
    def arguments(self, value: Poly) -> list[tuple[Argument, str]]:
        if len(value.terms) == 1:
            return [(self.by_terms, "by the signs of its factors"), (self.by_cases, _IN_CASES)]
        return [
            (self.by_terms, "by the signs of its terms"),
            (self.by_links, "since the model must be valid"),
            (self.by_direction, "since it compares two values of a monotone function"),
            (self.by_integrand, "by the sign of what is integrated or summed"),
            (self.by_factors, "by the signs of its factors"),
            (self.by_roots, "by counting the roots of a polynomial"),
            (self.by_corner, "on each side of a corner"),
            (self.by_ends, "by its coefficients, once a symbol is shifted to its bound"),
            (self.by_spelling, "once its functions are written out"),
            (self.by_pairs, "since {} compares two values of a monotone function, and the rest agrees"),
            (self.by_discriminant, "by completing the square in {}"),
            (self.by_squaring, "by comparing the squares of its two parts"),
            (self.by_logarithms, "by comparing the logarithms of its two terms"),
            (self.by_slope, "by its value at {1} and its slope in {0}"),
            (self.by_boxes, "by interval arithmetic on pieces of the symbols' ranges"),
            (self.by_cases, _IN_CASES),
            (self.by_branches, "in each branch"),
        ]

    def by_spelling(self, value: Poly) -> Signs | None:
        """Two spellings of one function, such as sigmoid(x) and 1/(1 + exp(-x)), then cancel."""
        written = in_plain_functions(value) if value is self.goal else value
        return None if written == value else self.signs(written)

    def by_pairs(self, value: Poly) -> Signs | None:
        """Takes out c·(f(u) - f(v)), for a monotone f, where that leaves fewer terms."""

        def attempts() -> Iterator[tuple[Signs, tuple[Scalar, ...]]]:
            for _, (weight, difference, margin, is_strict) in zip(
                range(_MOST_PAIRS), _pairs(value), strict=False
            ):
                rest = value - weight * difference
                if len(terms_of(rest)) < len(value.terms):
                    own = of_product(self.signs(weight), self.signs(margin) | (set() if is_strict else {0}))
                    yield (own if len(own) == 3 else of_sum([own, self.signs(rest)])), (weight * difference,)

        return self._first_of(attempts())

    def by_discriminant(self, value: Poly) -> Signs | None:
        """a·x² + b·x + c is a·(x + b/2a)² + (4ac - b²)/4a."""

        def attempts() -> Iterator[tuple[Signs, tuple[Scalar, ...]]]:
            for x in sorted({factor for factor, _ in factors_in(value)}, key=lambda factor: factor.order):
                parts = {fmpq(m[0][1]) if m else ZERO: c for m, c in split(value, {x}.__contains__).items()}
                half = max(parts) / 2
                is_defined = half.q == 1 or (x.bounds or EVERYTHING).low >= 0
                if half > 0 and is_defined and half in parts and parts.keys() <= {ZERO, half, 2 * half}:
                    a, b, c = parts[2 * half], parts[half], parts.get(ZERO, ZERO)
                    if (leading := self.signs(a)) in ({1}, {-1}):
                        remainder = of_sum([{0, 1}, self.signs(a * c * 4 - b * b)])
                        yield of_product(leading, remainder), (power(x.value, half),)

        return self._first_of(attempts())

    def by_squaring(self, value: Poly) -> Signs | None:
        """For p + q, where p holds a square root and has the opposite sign: p² - q² says which is larger."""
        root = next((f for f, p in factors_in(value) if type(p) is not int and f.function is not EXP), None)
        p = total(
            monomial_value(monomial) * c
            for monomial, c in value.terms.items()
            if any(factor is root and type(exponent) is not int for factor, exponent in monomial)
        )
        if root is None or p == value:
            return None
        for side in (1, -1):
            if self.signs(p * side) <= {0, 1} and self.signs((p - value) * side) <= {0, 1}:
                return of_product({side}, self.signs(p * p - (p - value) * (p - value)))
        return None

    def by_logarithms(self, value: Poly) -> Signs | None:
        """For two positive products with powers in them, such as k**p - k."""
        terms = [(monomial, c) for monomial, c in value.terms.items()]
        atoms = [factor for factor, _ in factors_in(value)]
        if len(terms) != 2 or terms[0][1] * terms[1][1] > 0 or not any(f.function is EXP for f in atoms):
            return None
        if any(self.signs(factor.value) != {1} for factor in atoms):
            return None

        def logarithm(factor: Atom) -> Scalar:
            return log(factor.args[0] if factor.op == "base" else factor.value)

        logs = [
            (log(abs(c)) + total(logarithm(f) * p for f, p in m)) * (1 if c > 0 else -1) for m, c in terms
        ]
        return self.signs(total(logs))

    def by_roots(self, value: Poly) -> Signs | None:
        if (found := in_one_atom(value)) is None:
            return None
        x, step, polynomial = found
        interval = (x.bounds or EVERYTHING) ** (1 if step == 1 else step)
        return signs_between(polynomial, interval if step == 1 else interval & POSITIVE)

    def by_integrand(self, value: Poly) -> Signs | None:
        """Adds up the integrals over one range under one sign. A constant joins them, times the density."""
        parts = split(value, lambda factor: factor.op == "over")
        rest = parts.pop((), ZERO)
        if not parts or any(len(monomial) > 1 or monomial[0][1] != 1 for monomial in parts):
            return None
        span = next(iter(parts))[0][0].tag
        alike = {
            m[0][0]: c
            for m, c in parts.items()
            if (m[0][0].tag.limits, str(m[0][0].tag)) == (span.limits, str(span))
        }
        others = value - rest - total(factor.value * c for factor, c in alike.items())
        variables = [parameter(known) for known, _, _ in span.limits]
        is_gaussian = str(span) == "integral" and all(
            low == -high and high.is_infinite for _, low, high in span.limits
        )
        first, *bodies = [factor.args[0] * c for factor, c in alike.items()]

        def attempts() -> Iterator[tuple[Signs, tuple[Scalar, ...]]]:
            # Over the whole line, a variable may be turned round in any one of the integrals.
            turns = [[body, _turned(body, variables)] if is_gaussian else [body] for body in bodies]
            density = prod((call("phi", z) for z in variables), start=ONE)
            for _, chosen in zip(range(8), product(*turns), strict=False):
                whole = first + total(chosen)
                if rest and is_gaussian:
                    yield of_sum([self._integrated(whole + rest * density), self.signs(others)]), ()
                yield of_sum([self._integrated(whole), self.signs(others + rest)]), ()
            # The constant may be what symmetry left of an integral, as 1/2 is of a sigmoid of normal noise.
            # It is then matched by one integrand together with its mirror image.
            for body in [first, *bodies] if rest and is_gaussian else ():
                mirrored = self._integrated(body + _turned(body, variables) + rest * density * 2)
                remaining = self._integrated(first + total(bodies) - body)
                yield of_sum([mirrored, remaining, self.signs(others)]), ()

        return self._first_of(attempts())

    def _integrated(self, body: Scalar) -> Signs:
        found = self.signs(body)
        return set(ANY) if {-1, 1} <= found else found

    def of_atom(self, factor: Atom) -> Signs:
        return self._integrated(factor.args[0]) if factor.op == "over" else super().of_atom(factor)

    def by_slope(self, value: Poly) -> Signs | None:
        """The mean value theorem, from an end of one parameter's range."""

        def attempts() -> Iterator[tuple[Signs, tuple[Scalar, ...]]]:
            for x in parameters(value):
                known = x.tag.assumption
                for end, side in (known.low, 1), (known.high, -1):
                    if (
                        end is None
                        or known.integer
                        or any(
                            map(
                                replace(known, excluded=frozenset()).admits,
                                known.excluded - {known.low, known.high},
                            )
                        )
                        or x.tag.links
                    ):
                        continue
                    closed = parameter(
                        x.tag._replace(assumption=replace(known, excluded=known.excluded - {end}))
                    )
                    try:
                        # It must be smooth right up to the end.
                        slope(replaced(value, x, closed), next(factors_in(closed))[0], self.signs)
                        self.notes.needs = []
                        start = self.signs(replaced(value, x, end))
                        if len(start) < 3:
                            rise = of_product({side}, self.signs(slope(value, x, signs)))
                            yield (
                                of_sum([start, rise | ({0} if known.admits(end) else set())]),
                                (x.value, end),
                            )
                    except NotSmooth:
                        self.notes.needs = []

        return self._first_of(attempts())

    def by_boxes(self, value: Poly) -> Signs | None:
        """Halves the ranges of the parameters until intervals alone give one sign in each piece."""
        free = parameters(value)
        if (
            value is not self.goal
            or self.depth != _DEPTH_OF_BOXES
            or len(free) > 2
            or not all(x.tag.assumption for x in free)
        ):
            return None
        pending: list[tuple[Scalar, int]] = [(value, 0)]
        found: Signs = set()
        for piece, turn in pending:
            possible, inside = bounds(piece).signs(), parameters(piece)
            if len(possible) == 1 or not inside:
                found |= possible
            elif len(pending) > _MOST_BOXES or len(found) > 1:
                return None
            else:
                x = inside[turn % len(inside)]
                halves = (narrowed(piece, x, relation, _middle(x)) for relation in ("<=", ">"))
                pending += [(half, turn + 1) for half in halves if half is not None]
        return found

    def by_cases(self, value: Poly) -> Signs | None:
        attempts = zip(range(_MOST_SPLITS), splits(value), strict=False)
        return self._first_of((self._in_each(pivot, cases), (pivot,)) for _, (pivot, cases) in attempts)

    def by_branches(self, value: Poly) -> Signs | None:
        cases = branches(value)
        return self._in_all(cases) if cases else None

    def _in_each(self, pivot: Scalar, cases: dict[str, Scalar]) -> Signs:
        found = self._in_all([*cases.values()])
        steps = zip(self.notes.needs, cases, strict=False)
        self.notes.needs = [replace(step, case=(pivot, relation)) for step, relation in steps]
        return found

    def _in_all(self, cases: list[Scalar]) -> Signs:
        found: Signs = set()
        for case in cases:
            if len(found := found | self.signs(case)) == 3:
                break
        return found


def _turned(body: Scalar, variables: list[Scalar]) -> Scalar:
    for z in variables:
        body = replaced(body, next(factors_in(z))[0], -z)
    return body


def _middle(x: Atom) -> fmpq:
    low, high = x.tag.assumption.low, x.tag.assumption.high
    if low is None or high is None:
        return low + 1 + abs(low) if low is not None else ZERO if high is None else high - 1 - abs(high)
    return (low + high) / 2


def _pairs(value: Poly) -> Iterator[tuple[Scalar, Scalar, Scalar, bool]]:
    """(c, f(u) - f(v), something with the sign of that, whether it is so strictly) for each term c·f(u)."""
    exponentials = split(value, lambda factor: factor.function is EXP)
    exponents = {m: total(f.args[0] * p for f, p in m) for m in {**exponentials, (): ZERO}}
    for one, other in permutations(exponents, 2):
        if one:
            difference = monomial_value(one) - monomial_value(other)
            yield exponentials[one], difference, exponents[one] - exponents[other], True
    calls: dict[Definition, list[Atom]] = {}
    for factor in sorted({factor for factor, _ in factors_in(value)}, key=lambda factor: factor.order):
        if (
            factor.function
            and factor.function.direction
            and factor.function is not EXP
            and len(factor.args) == 1
        ):
            calls.setdefault(factor.function, []).append(factor)
    for function, found in calls.items():
        level = level_point(function)
        for factor in found:
            weight = split(value, {factor}.__contains__).get(((factor, 1),), ZERO)
            others = [other.args[0] for other in found if other is not factor]
            others += [-other for other in others] if function.centre is not None else []
            others += [level[0]] if level else []
            for point in others if weight else ():
                margin = (factor.args[0] - point) * function.direction
                yield weight, factor.value - call(function.name, point), margin, function.inverse is not None
