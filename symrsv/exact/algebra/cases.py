"""Values that depend on conditions, arranged as one `Piecewise` where that reads better than several."""

from collections.abc import Callable
from itertools import islice
from math import prod

import sympy
from sympy.functions.elementary.piecewise import ExprCondPair

from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.factoring import factors
from symrsv.exact.algebra.grouping import unrelated_parts
from symrsv.exact.algebra.polynomial import (
    INDICATORS,
    Atom,
    Poly,
    Scalar,
    as_atom,
    atom,
    factors_in,
    monomial_value,
    split,
    terms_of,
    total,
)
from symrsv.exact.algebra.rewriting import with_atoms

Branches = tuple[Scalar, Scalar, Scalar]
"""A truth value, with the values where it is 1 and where it is 0."""

_MOST_TESTS = 4  # in one condition
_MOST_CHAINED = 16


def is_undefined(value: Scalar) -> bool:
    return (inner := as_atom(value)) is not None and inner.op == "undefined"


def as_branches(value: Poly, length: Callable[[Scalar], int]) -> Branches | None:
    """The value as two cases, if it has just one condition, or is undefined unless some conditions hold."""
    tests = {factor for factor, _ in factors_in(value) if factor.op in INDICATORS}
    choices = sorted({factor for factor, _ in factors_in(value) if factor.op == "if"}, key=lambda f: f.order)
    if len(tests) == 1 and () in (cases := split(value, tests.__contains__)):
        return tests.pop().value, total(cases.values()), cases[()]
    are_plain = all(power == 1 for factor, power in factors_in(value) if factor.op == "if")
    if tests or not are_plain or as_atom(value) or not 0 < len(choices) <= _MOST_TESTS:
        return None
    if all(any(map(is_undefined, choice.args[1:])) for choice in choices):
        condition: Scalar = ONE
        for choice in choices:
            condition = condition * (choice.args[0] if is_undefined(choice.args[2]) else 1 - choice.args[0])
        defined = {choice: choice.args[1 if is_undefined(choice.args[2]) else 2] for choice in choices}
        return condition, with_atoms(value, defined), atom("undefined").value
    if len(choices) == 1:
        test, *sides = choices[0].args
        then, otherwise = (with_atoms(value, {choices[0]: side}) for side in sides)
        if length(then) + length(otherwise) <= sum(map(length, sides)) + length(
            with_atoms(value, {choices[0]: ONE})
        ):
            return test, then, otherwise
    return None


def has_tests(value: Scalar) -> bool:
    return any(factor.op in INDICATORS for factor, _ in factors_in(value))


def with_chains(value: Poly, length: Callable[[Scalar], int]) -> Scalar:
    """The value with each group of tests that share terms as one chain of branches, where there is one.

    The algebra keeps "p if 0 <= p <= 1 else 0" as p·[p >= 0] - p·[p >= 0]·[p > 1]. This undoes that.
    """
    atoms = {factor for factor, _ in factors_in(value)}
    tests = {factor for factor in atoms if factor.op in INDICATORS}
    if not 1 < len(tests) <= _MOST_CHAINED or any(factor.op == "switch" for factor in atoms):
        return value
    coefficients = split(value, tests.__contains__)
    free, parts = coefficients.pop((), ZERO), []
    for group in unrelated_parts(total(map(monomial_value, coefficients))):
        part = total(monomial_value(monomial) * coefficients[monomial] for monomial in terms_of(group))
        if branches := _first_branch(part):
            condition, rest, decided = branches
            # A part that all of the chain's branches share may cancel what stands outside it.
            shift = min([ZERO, decided, *[rest] * (not has_tests(rest))], key=lambda v: length(free + v))
            if shift or len(_tests_in(part)) > 1:
                free, part = free + shift, atom("if", condition, rest - shift, decided - shift).value
        parts.append(part)
    return total([free, *parts])


def _tests_in(value: Scalar) -> list[Atom]:
    return sorted({f for f, _ in factors_in(value) if f.op in INDICATORS}, key=lambda test: test.order)


def _first_branch(value: Scalar) -> Branches | None:
    """Where the condition fails, one test has settled the value, whatever the others give."""
    settling: dict[Scalar, dict[Atom, Scalar]] = {}
    for test in _tests_in(value):
        for outcome in ZERO, ONE:
            if not has_tests(decided := with_atoms(value, {test: outcome})):
                settling.setdefault(decided, {})[test] = 1 - outcome
    if not settling:
        return None
    decided, others = next(iter(settling.items()))
    others = dict(islice(others.items(), _MOST_TESTS))
    condition = prod((test.value if holds else 1 - test.value for test, holds in others.items()), start=ONE)
    return condition, with_atoms(value, others), decided


def conjuncts(condition: Scalar) -> list[tuple[Atom, bool]] | None:
    """The tests, each with its outcome, that make up a truth value. None if it is no such product."""
    if len(terms_of(condition)) > 2**_MOST_TESTS:
        return None
    term, sums = factors(condition)
    found = [(factor, True) for factor, _ in factors_in(term)]
    product: Scalar = ONE
    for part in sums:
        found += [(factor, False) for factor, _ in factors_in(part)]
    for factor, holds in found:
        product = product * (factor.value if holds else 1 - factor.value)
    is_product = product == condition != ZERO and all(factor.op in INDICATORS for factor, _ in found)
    return found if is_product else None


class Piecewise(sympy.Piecewise):
    """One that is taken as it stands. SymPy's would multiply out the cases within its conditions.

    That takes exponential time, and fails on a case that is undefined, even one that cannot occur.
    """

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return unsimplified, tuple(pair.args for pair in self.args)


def unsimplified(*pieces: tuple[sympy.Expr, sympy.Basic]) -> sympy.Expr:
    return sympy.Expr.__new__(Piecewise, *(sympy.Tuple.__new__(ExprCondPair, *pair) for pair in pieces))


def piecewise(
    then: sympy.Expr, condition: sympy.Basic, otherwise: sympy.Expr, is_shallow: bool
) -> sympy.Expr:
    later = [pair.args for pair in otherwise.args] if otherwise.is_Piecewise else [(otherwise, sympy.true)]
    pieces = (then, condition), *later
    return (
        sympy.Piecewise(*pieces)
        if is_shallow and not any(test.has(sympy.Piecewise) for _, test in pieces)
        else unsimplified(*pieces)
    )
