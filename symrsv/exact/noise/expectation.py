"""Means over the noise, one slot at a time from the outcome upward, and over the standard normals last.

A draw's arguments depend on lower slots alone, so a rate or a probability may itself be random.
"""

import heapq
from collections.abc import Callable

from flint import fmpq

from symrsv.core.budget import hold, spend
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.logic import extreme, indicator
from symrsv.exact.algebra.polynomial import (
    INDICATORS,
    Atom,
    Monomial,
    Scalar,
    atoms_within,
    factors_in,
    from_terms,
    monomial_value,
    split,
    terms_of,
    total,
)
from symrsv.exact.algebra.rewriting import substitute
from symrsv.exact.noise.draws import Case, finite_law, variants
from symrsv.exact.noise.gaussian import gaussian_mean
from symrsv.exact.noise.integrals import NoRule, mean_over

_NORMALS, _DONE = -1, -2
_CORNERS = ("abs", "sign", "min", "max", "if")


class Expectation:
    """Takes means, and remembers the steps. ``rows`` gives the joint law of a population's cells."""

    def __init__(self, rows: Callable[[list[Atom]], list[Case]]) -> None:
        self.rows = rows
        self.steps: dict[tuple[Monomial, int], Scalar] = {}

    def __call__(self, value: Scalar) -> Scalar:
        """Raises `NoRule` where there is no closed form."""
        if type(value) is fmpq:
            return value
        waiting: dict[int, dict[Monomial, fmpq]] = {_DONE: {}}
        levels = [-_DONE]

        def file(scalar: Scalar) -> None:
            for monomial, coefficient in terms_of(scalar).items():
                level = _level(monomial)
                if level not in waiting:
                    waiting[level] = {}
                    heapq.heappush(levels, -level)
                waiting[level][monomial] = waiting[level].get(monomial, ZERO) + coefficient
            spend(2 * len(terms_of(scalar)))

        file(value)
        while (level := -heapq.heappop(levels)) != _DONE:
            terms = waiting.pop(level)
            hold(10 * len(terms))
            for monomial, rest in split(from_terms(terms), _touches(level)).items():
                try:
                    file(rest * self._step(monomial, level))
                except NoRule as obstacle:
                    file(self._enumerate_earlier(monomial, rest, obstacle))
        return from_terms(waiting[_DONE])

    def _step(self, monomial: Monomial, level: int) -> Scalar:
        """A scalar with the same mean given all other noise, and simpler in this level's."""
        if (monomial, level) not in self.steps:
            self.steps[monomial, level] = self._apply_rule(monomial, level)
        return self.steps[monomial, level]

    def _apply_rule(self, monomial: Monomial, level: int) -> Scalar:
        value = monomial_value(monomial)
        if level == _NORMALS:
            cases = _split_at_corner(value, level)
            return gaussian_mean(monomial) if cases is None else cases
        tied = variants([value], level)
        (factor, power), *others = monomial
        is_moment = not others and factor is tied[0] and type(power) is int and power > 0
        # A count may have too many values to list, and its moments have formulas.
        if not (is_moment and factor.op in ("Binomial", "DiscreteUniform")):
            for simpler in self._enumerate, _split_at_corner:
                if (result := simpler(value, level)) is not None:
                    return result
        if len(tied) > 1:
            raise NoRule(*tied)
        return mean_over(tied[0], monomial)

    def _enumerate_earlier(self, monomial: Monomial, rest: Scalar, obstacle: NoRule) -> Scalar:
        """A rule may apply once a finite draw within the monomial has a value."""
        value = monomial_value(monomial)
        for inner in atoms_within([value], lambda factor: factor.slots):
            if inner.slot is not None and (result := self._enumerate(value * rest, inner.slot)) is not None:
                return result
        raise obstacle

    def _enumerate(self, value: Scalar, slot: int) -> Scalar | None:
        tied = variants([value], slot)
        if not tied:
            return value
        law = self.rows(tied) if tied[0].op == "cell" else finite_law(tied)
        return None if law is None else total(chance * substitute([value], case)[0] for chance, case in law)


def _level(monomial: Monomial) -> int:
    slots = normals = 0
    for factor, _ in monomial:
        slots |= factor.slots
        normals |= factor.normals
    return slots.bit_length() - 1 if slots else _NORMALS if normals else _DONE


def _touches(level: int) -> Callable[[Atom], object]:
    if level == _NORMALS:
        return lambda factor: factor.normals
    return lambda factor: (factor.slots | factor.normals) >> level & 1


def _split_at_corner(value: Scalar, level: int) -> Scalar | None:
    """The value as two cases of its innermost corner or buried indicator, or None if it has neither."""
    within = atoms_within([value], _touches(level))
    buried = {inner for outer in within for arg in outer.args for inner, _ in factors_in(arg)}
    for corner in within:
        if corner.op in _CORNERS or (corner.op in INDICATORS and corner in buried):
            cases = _cases(corner)
            return total(condition * substitute([value], {corner: case})[0] for condition, case in cases)
    return None


def _cases(corner: Atom) -> list[tuple[Scalar, Scalar]]:
    """Conditions that exclude each other and cover all cases, each with the atom's simpler value."""
    op, args = corner.op, corner.args
    if op == "sign":
        return [
            (indicator("pos", args[0]), ONE),
            (indicator("pos", -args[0]), -ONE),
            (indicator("zero", args[0]), ZERO),
        ]
    if op == "abs":
        condition, then, otherwise = indicator("pos", args[0]), args[0], -args[0]
    elif op in ("min", "max"):
        condition = indicator("pos", (args[0] - args[1]) * (1 if op == "max" else -1))
        then, otherwise = extreme(op, args[0], *args[2:]), extreme(op, *args[1:])
    else:
        condition, then, otherwise = args if op == "if" else (corner.value, ONE, ZERO)
    return [(condition, then), (1 - condition, otherwise)]
