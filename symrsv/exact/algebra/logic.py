"""Comparisons, branches and the functions with corners, on scalars. A truth value is 0 or 1."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from flint import fmpq

from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.bounds import bounds, is_constant, signs
from symrsv.exact.algebra.factoring import cancelled
from symrsv.exact.algebra.functions import absolute, is_negated
from symrsv.exact.algebra.monotone import as_monotone
from symrsv.exact.algebra.polynomial import (
    LABELLED,
    PARTIAL,
    VARIABLE,
    Poly,
    Scalar,
    as_atom,
    atom,
    factors_in,
    flags_of,
    is_random,
    leading,
    monomial_value,
    split,
    terms_of,
    total,
)

TRUE_FOR = {"pos": {1}, "nonneg": {0, 1}, "zero": {0}}
_WHOLE = ("Binomial", "Poisson", "DiscreteUniform", "Categorical", "floor", "ceil", "sign")
_MOST_CONDITIONS = 3  # multiplied out; each further one would double the number of terms


def label(text: str) -> Scalar:
    return atom("label", tag=text).value


def indicator(kind: str, value: Scalar) -> Scalar:
    """Whether ``value`` is positive (``"pos"``), not negative (``"nonneg"``) or 0 (``"zero"``)."""
    if type(value) is not Poly or type(value := cancelled(value)) is not Poly:
        return ONE if (value > 0) - (value < 0) in TRUE_FOR[kind] else ZERO
    factors = {factor for factor, _ in factors_in(value)}
    if all(factor.op == "label" for factor in factors):
        return ZERO
    possible = signs(value)
    if possible <= TRUE_FOR[kind] or not possible & TRUE_FOR[kind]:
        return ONE if possible <= TRUE_FOR[kind] else ZERO
    if len(factors) == 1 and (only := factors.pop()).binary:
        off = value.terms.get((), ZERO)
        return choose(only.value, indicator(kind, total(value.terms.values())), indicator(kind, off))
    if is_random(value) and (form := as_monotone(value)):
        direction = signs(form.scale)
        if direction in ({1}, {-1}) and (root := form.root()) is not None:
            return indicator(kind, (form.inner - root) * direction.pop())
    scale = leading(value)
    if scale > 0 or kind == "zero":
        return atom(kind, value * (1 / scale)).value
    return 1 - atom("nonneg" if kind == "pos" else "pos", value * (1 / scale)).value


def equal(left: Scalar, right: Scalar) -> Scalar:
    for side, other in (left, right), (right, left):
        branch = as_atom(side)
        if branch and branch.op == "if" and _is_category(side):
            condition, then, otherwise = branch.args
            return choose(condition, equal(then, other), equal(otherwise, other))
    return indicator("zero", left - right)


COMPARE: dict[str, Callable[[Scalar, Scalar], Scalar]] = {
    ">": lambda a, b: indicator("pos", a - b),
    ">=": lambda a, b: indicator("nonneg", a - b),
    "<": lambda a, b: indicator("pos", b - a),
    "<=": lambda a, b: indicator("nonneg", b - a),
    "==": equal,
    "!=": lambda a, b: 1 - equal(a, b),
}


def truth(value: Scalar) -> Scalar:
    if type(value) is not Poly:
        return ONE if value else ZERO
    if len(value.terms) <= 16 and all(f.binary for f, _ in factors_in(value)) and value * value == value:
        return value
    return 1 - indicator("zero", value)


def all_of(truths: Sequence[Scalar]) -> Scalar:
    if math.prod(len(terms_of(value)) for value in truths) <= 2**_MOST_CONDITIONS:
        return math.prod(truths, start=ONE)
    return indicator("nonneg", total(truths) - len(truths))


def _is_category(value: Scalar) -> bool:
    pending = [value]
    while pending:
        inner = as_atom(pending.pop())
        if inner and inner.op == "label":
            return True
        if inner and inner.op == "if" and inner.flags & LABELLED:
            pending.extend(inner.args[1:])
    return False


def choose(condition: Scalar, then: Scalar, otherwise: Scalar) -> Scalar:
    """``then`` where the truth value ``condition`` is 1, and ``otherwise`` where it is 0."""
    if type(condition) is not Poly:
        return then if condition else otherwise
    if then == otherwise:
        return then
    flags = flags_of(then) | flags_of(otherwise)
    if flags & VARIABLE and not flags_of(condition) & VARIABLE:
        # The polynomial methods need their variables outside, so the choice is made for each coefficient.
        sides = [split(side, lambda factor: factor.flags & VARIABLE) for side in (then, otherwise)]
        return total(
            monomial_value(monomial) * choose(condition, *(side.get(monomial, ZERO) for side in sides))
            for monomial in sides[0] | sides[1]
        )
    if not flags_of(condition) & VARIABLE:
        monomials = [*terms_of(then), *terms_of(otherwise)]
        crowded = any(
            sum(f.binary and f.op != "switch" for f, _ in monomial) > _MOST_CONDITIONS
            or any(f.op == "if" for f, _ in monomial)
            for monomial in monomials
        )
        # A branch that may be undefined must stay behind its condition.
        if crowded or flags & PARTIAL or _is_category(then) or _is_category(otherwise):
            return atom("if", condition, then, otherwise).value
    return otherwise + condition * (then - otherwise)


def sign(value: Scalar) -> Scalar:
    possible = signs(value)
    if len(possible) == 1:
        return fmpq(possible.pop())
    return -atom("sign", -value).value if is_negated(value) else atom("sign", value).value


def extreme(op: str, *values: Scalar) -> Scalar:
    """``"max"`` or ``"min"``, without the arguments that provably never decide."""
    pick, better = (max, 1) if op == "max" else (min, -1)
    numbers = [value for value in values if type(value) is not Poly]
    kept = [pick(numbers)] if numbers else []
    for value in values if len(numbers) < len(values) else ():
        inner = as_atom(value)
        for candidate in inner.args if inner and inner.op == op else [value] * (type(value) is Poly):
            margins = [signs(candidate - other) for other in kept]
            if all(better in margin for margin in margins):
                kept = [other for other, margin in zip(kept, margins, strict=True) if -better in margin]
                kept.append(candidate)
    if len(kept) == 1:
        return kept[0]
    shift = terms_of(kept[0]).get((), ZERO)
    if all(
        type(value) is Poly and value.terms.get((), ZERO) == shift and is_negated(value) for value in kept
    ):
        return shift - extreme("min" if op == "max" else "max", *(shift - value for value in kept))
    return atom(op, *sorted(kept, key=lambda value: atom("box", value).order)).value


def rounded(op: str, value: Scalar) -> Scalar:
    """``"floor"`` or ``"ceil"``."""
    if type(value) is not Poly:
        return fmpq(getattr(value, op)())
    if all(c.q == 1 for c in value.terms.values()) and all(
        (factor.binary or factor.op in _WHOLE) and type(power) is int and power > 0
        for factor, power in factors_in(value)
    ):
        return value
    ends = bounds(value, 400) if is_constant(value) else bounds(value)
    if float not in map(type, ends) and len(candidates := set(map(getattr(math, op), ends))) == 1:
        return fmpq(candidates.pop())
    return atom(op, value).value


CORNERED: dict[str, Callable[..., Scalar]] = {
    "abs": absolute,
    "sign": sign,
    "if": choose,
    **{op: partial(extreme, op) for op in ("min", "max")},
    **{op: partial(rounded, op) for op in ("floor", "ceil")},
    **{kind: partial(indicator, kind) for kind in TRUE_FOR},
}
