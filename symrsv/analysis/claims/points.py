"""Putting values, or other symbols, in place of the symbols and the undefined functions of a scalar."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple, TypeAlias

from flint import fmpq

from symrsv.core.functions import Definition
from symrsv.core.precision import working_precision
from symrsv.core.terms import ONE, Term, apply
from symrsv.exact.algebra.bounds import bounds
from symrsv.exact.algebra.calls import call
from symrsv.exact.algebra.kinds import PARAMETRIC
from symrsv.exact.algebra.polynomial import Atom, Poly, Scalar, atoms_within, factors_in, total
from symrsv.exact.algebra.rewriting import rebuild, with_atoms
from symrsv.exact.algebra.signs import signs

BITS = 200

Terms: TypeAlias = tuple[tuple[fmpq, tuple[int, ...]], ...]
"""Each term's coefficient, and the places of the arguments that it multiplies."""


class Undefined(Exception):
    """A value is not a finite real number at the point."""


class Unclear(Exception):
    """A value may or may not be defined at the point, or has a part that cannot be worked out."""


class Unknown(NamedTuple):
    """A parameter, or an undefined function with its number of arguments."""

    name: str
    arity: int | None = None


@dataclass(frozen=True)
class Concrete:
    """A polynomial that stands in for an undefined function."""

    terms: Terms
    is_squashed: bool = False
    """Whether it goes through a sigmoid, as it must where the function gives a probability."""

    def __call__(self, args: Sequence[Scalar]) -> Scalar:
        value = total(prod((args[place] for place in places), start=ONE) * c for c, places in self.terms)
        return call("sigmoid", value) if self.is_squashed else value

    def term(self, args: Sequence[Term]) -> Term:
        value = apply("+", *(apply("*", c, *(args[place] for place in places)) for c, places in self.terms))
        return apply("sigmoid", value) if self.is_squashed else value


Point: TypeAlias = Mapping[Unknown, Scalar | Concrete]


def parts_of(values: Iterable[Scalar]) -> list[Atom]:
    """The atoms that hold a symbol or an undefined function, innermost first."""
    return atoms_within(values, lambda factor: factor.flags & PARAMETRIC)


def unknown_of(factor: Atom) -> Unknown | None:
    if factor.op == "parameter":
        return Unknown(factor.tag.name)
    return Unknown(factor.tag, len(factor.args)) if factor.op == "call" else None


def at(value: Scalar, point: Point, checked: bool = False) -> Scalar:
    """The value at the point. If ``checked``, a step that is not defined there raises."""
    new: dict[Atom, Scalar] = {}
    for factor in parts_of([value]):
        unknown = unknown_of(factor)
        given, args = point.get(unknown) if unknown else None, [_with(x, new, checked) for x in factor.args]
        if given is not None:
            new[factor] = given(args) if isinstance(given, Concrete) else given
        elif tuple(args) != factor.args:
            if checked and factor.function:
                check_call(factor.function, args)
            if checked and factor.op == "pow":
                check_power(*args)
            new[factor] = rebuild(factor, args)
    return _with(value, new, checked)


def replaced(value: Scalar, old: Atom, new: Scalar) -> Scalar:
    """The value with one atom replaced, however deep it lies."""
    changed = {old: new}
    for factor in parts_of([value]):
        if (
            factor is not old
            and (args := tuple(with_atoms(arg, changed) for arg in factor.args)) != factor.args
        ):
            changed[factor] = rebuild(factor, args)
    return with_atoms(value, changed)


def spelled_out(value: Scalar, build: Callable[[Atom, list[Scalar]], Scalar] = rebuild) -> Scalar:
    """The value built afresh, so that sums kept in brackets open and equal functions get one spelling."""
    new: dict[Atom, Scalar] = {}
    for factor in atoms_within([value], lambda factor: factor.args):
        new[factor] = build(factor, [with_atoms(arg, new) for arg in factor.args])
    return with_atoms(value, new)


def _with(value: Scalar, new: Mapping[Atom, Scalar], checked: bool) -> Scalar:
    for factor, exponent in factors_in(value) if checked else ():
        if factor in new:
            check_power(new[factor], fmpq(exponent))
    return with_atoms(value, new)


def check_power(base: Scalar, exponent: Scalar) -> None:
    is_whole = type(exponent) is not Poly and exponent.q == 1
    if not (is_whole and -1 not in signs(exponent)):
        allowed = {1} | ({-1} if is_whole else set()) | ({0} if signs(exponent) == {1} else set())
        if not (possible := signs(base)) <= allowed:
            raise Unclear if possible & allowed else Undefined


def check_call(function: Definition, args: Sequence[Scalar]) -> None:
    if function.is_partial:
        ranges = [bounds(arg, BITS) for arg in args]
        with working_precision(BITS):
            if not (
                all(r.is_finite for r in ranges) and function.ball(*(r.ball() for r in ranges)).is_finite()
            ):
                raise Undefined
