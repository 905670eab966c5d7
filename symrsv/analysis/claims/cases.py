"""Splitting a scalar into cases that together cover all values of its symbols."""

from collections.abc import Iterator
from typing import NamedTuple

from flint import fmpq

from symrsv.analysis.claims.points import parts_of, replaced
from symrsv.core.assumptions import Assumption
from symrsv.core.functions.corners import ABS, MAX, MIN, SIGN
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.polynomial import INDICATORS, Atom, Poly, Scalar, split
from symrsv.exact.algebra.symbols import Known, parameter

_RELATIONS = (">", "==", "<")


class Split(NamedTuple):
    """The value where ``pivot`` is positive, 0 and negative, as far as each of those can happen."""

    pivot: Scalar
    values: dict[str, Scalar]
    """By the relation of the pivot to 0."""


def parameters(value: Scalar) -> list[Atom]:
    """Those of the claim. The variable of an integral is none, as it takes all its values at once."""
    found = parts_of([value])
    bound = {known.name for factor in found if factor.op == "over" for known, _, _ in factor.tag.limits}
    return [factor for factor in found if factor.op == "parameter" and factor.tag.name not in bound]


def narrowed(value: Scalar, x: Atom, relation: str, number: fmpq) -> Scalar | None:
    """The value where the parameter stands in that relation to the number; None if it never does."""
    assumption = x.tag.assumption & Assumption.compared(relation, number)
    if assumption.is_empty:
        return None
    return replaced(
        value, x, number if relation == "==" else parameter(x.tag._replace(assumption=assumption))
    )


def splits(value: Scalar) -> Iterator[Split]:
    """First at the corners and the tests in the value, and then where a parameter passes 0 or 1."""
    free = parameters(value)
    pivots = dict.fromkeys(filter(None, map(_pivot, parts_of([value]))))
    for pivot in [*pivots, *(x.value - level for level in (ZERO, ONE) for x in free)]:
        if (values := _by_sign(value, pivot, free)) and len(values) > 1:
            yield Split(pivot, values)


def branches(value: Scalar) -> list[Scalar] | None:
    """The value with its outermost corner or test replaced by each of the things that it can be."""
    if any(factor.op == "over" for factor in parts_of([value])):
        return None  # under an integral, it can be a different one at each point
    for factor in reversed(parts_of([value])):
        options: tuple[Scalar, ...] = ()
        if factor.function in (MIN, MAX) or factor.op == "if":
            options = factor.args[factor.op == "if" :]
        elif factor.binary:
            options = ZERO, ONE
        if options:
            return [replaced(value, factor, option) for option in options]
    return None


def _pivot(factor: Atom) -> Scalar | None:
    if factor.op in INDICATORS or factor.function in (ABS, SIGN):
        return factor.args[0]
    return factor.args[0] - factor.args[1] if factor.function in (MIN, MAX) else None


def _by_sign(value: Scalar, pivot: Scalar, free: list[Atom]) -> dict[str, Scalar] | None:
    """For a pivot ``slope*x + rest``, by writing x as the place where that is 0 plus a step."""
    inside = {factor for factor in parts_of([pivot]) if factor.op == "parameter"}
    if not inside <= {*free}:
        return None
    # What is assumed of x is forgotten when it is replaced, so one of which little is assumed goes first.
    for x in sorted(inside, key=lambda x: (bool(x.tag.assumption), x.tag.name)):
        parts = split(pivot, {x}.__contains__)
        slope, rest = parts.pop(((x, 1),), None), parts.pop((), ZERO)
        if parts or slope is None or type(slope) is Poly or x in parts_of([rest]):
            continue
        root, relations = rest * (-1 / slope), _RELATIONS if slope > 0 else _RELATIONS[::-1]
        if type(root) is not Poly:
            found = [narrowed(value, x, relation, root) for relation in _RELATIONS]
            return {own: case for own, case in zip(relations, found, strict=True) if case is not None}
        step = parameter(Known(_step_name(x, free), Assumption.compared(">", ZERO)))
        return {
            own: replaced(value, x, root + step * side)
            for own, side in zip(relations, (1, 0, -1), strict=True)
        }
    return None


def _step_name(x: Atom, free: list[Atom]) -> str:
    name = f"Δ{x.tag.name}"
    while any(other.tag.name == name for other in free):
        name += "'"
    return name
