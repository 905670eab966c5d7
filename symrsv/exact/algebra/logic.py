"""Comparisons, branches and the functions with corners, on scalars. A truth value is 0 or 1."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from flint import fmpq

from symrsv.core.functions.corners import CEIL, FLOOR, MAX, MIN, SIGN
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.bounds import bounds
from symrsv.exact.algebra.factoring import cancelled, factors
from symrsv.exact.algebra.functions import LAWS, is_negated, law_of, positive_factor
from symrsv.exact.algebra.kinds import LABELLED, PARTIAL, VARIABLE, Kind, register
from symrsv.exact.algebra.monotone import as_monotone, compared_inside
from symrsv.exact.algebra.polynomial import (
    Exponent,
    Monomial,
    Poly,
    Scalar,
    as_atom,
    atom,
    factors_in,
    flags_of,
    is_constant,
    is_random,
    leading,
    monomial_value,
    split,
    terms_of,
    total,
)
from symrsv.exact.algebra.signs import signs
from symrsv.exact.algebra.symbols import is_whole

TRUE_FOR = {"pos": {1}, "nonneg": {0, 1}, "zero": {0}}
_MOST_TERMS = 40  # in a comparison that is worth factoring
_MOST_CONDITIONS = 3  # multiplied out; each further one would double the number of terms


def indicator(kind: str, value: Scalar) -> Scalar:
    """Whether ``value`` is positive (``"pos"``), not negative (``"nonneg"``) or 0 (``"zero"``)."""
    if type(value) is not Poly or type(value := cancelled(value)) is not Poly:
        return ONE if (value > 0) - (value < 0) in TRUE_FOR[kind] else ZERO
    atoms = {factor for factor, _ in factors_in(value)}
    if all(factor.op == "label" for factor in atoms):
        return ZERO
    possible = signs(value)
    if possible <= TRUE_FOR[kind] or not possible & TRUE_FOR[kind]:
        return ONE if possible <= TRUE_FOR[kind] else ZERO
    if not is_random(value) and (simpler := _by_factors(kind, value)) is not None:
        return simpler
    if len(atoms) == 1 and (only := atoms.pop()).binary:
        off = value.terms.get((), ZERO)
        return choose(only.value, indicator(kind, total(value.terms.values())), indicator(kind, off))
    if is_random(value) and (rest := positive_factor(value)[1]) is not value:
        return indicator(kind, rest)
    if is_random(value) and (inside := compared_inside(value)) is not None:
        return indicator(kind, inside)
    if is_random(value) and (form := as_monotone(value)):
        direction = signs(form.scale)
        if direction in ({1}, {-1}) and (root := form.root()) is not None:
            return indicator(kind, (form.inner - root) * direction.pop())
    scale = leading(value)
    if scale > 0 or kind == "zero":
        return atom(kind, value * (1 / scale)).value
    return 1 - atom("nonneg" if kind == "pos" else "pos", value * (1 / scale)).value


def _by_factors(kind: str, value: Poly) -> Scalar | None:
    """The same test without repeated factors, or those whose sign is known, if there are any."""
    if flags_of(value) & (VARIABLE | LABELLED) or len(value.terms) > _MOST_TERMS:
        return None
    term, sums = factors(value)
    if not term:
        return indicator(kind, term)
    ((monomial, number),) = terms_of(term).items()
    parts: list[tuple[Scalar, Exponent]] = [
        *((factor.value, power) for factor, power in monomial),
        *sums.items(),
    ]
    rest: list[Scalar] = []
    is_simpler = False
    for part, power in parts:
        possible = signs(part) - ({0} if power < 0 else set()) if len(parts) > 1 else set()
        if possible == {1} or (possible == {-1} and type(power) is int):
            number, is_simpler = -number if possible == {-1} and int(power) % 2 else number, True
        elif type(power) is not int or power < 0:
            return None
        else:
            least = 1 if kind == "zero" or power % 2 else 2
            rest, is_simpler = [*rest, part**least], is_simpler or power > least
    simpler = math.prod(rest, start=number) if is_simpler else value
    return (
        indicator(kind, simpler) if simpler != value and len(terms_of(simpler)) <= len(value.terms) else None
    )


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


@law_of(SIGN)
def sign(value: Scalar) -> Scalar:
    possible = signs(value)
    if len(possible) == 1:
        return fmpq(possible.pop())
    value = positive_factor(value)[1]
    return -atom("sign", -value).value if is_negated(value) else atom("sign", value).value


def extreme(op: str, *values: Scalar) -> Scalar:
    """``"max"`` or ``"min"``, without the arguments that provably never decide."""
    pick, better = (max, 1) if op == "max" else (min, -1)
    numbers = [value for value in values if type(value) is not Poly]
    kept: list[Scalar] = [pick(numbers)] if numbers else []
    for value in values if len(numbers) < len(values) else ():
        inner = as_atom(value)
        for candidate in inner.args if inner and inner.op == op else [value] * (type(value) is Poly):
            margins = [signs(candidate - other) for other in kept]
            if all(better in margin for margin in margins):
                kept = [other for other, margin in zip(kept, margins, strict=True) if -better in margin]
                kept.append(candidate)
    if len(kept) == 1:
        return kept[0]
    if common := _positive_scale(kept):
        inverted = monomial_value(tuple((factor, -power) for factor, power in common))
        return monomial_value(common) * extreme(op, *(value * inverted for value in kept))
    shift = terms_of(kept[0]).get((), ZERO)
    if all(
        type(value) is Poly and value.terms.get((), ZERO) == shift and is_negated(value) for value in kept
    ):
        return shift - extreme("min" if op == "max" else "max", *(shift - value for value in kept))
    return atom(op, *sorted(kept, key=lambda value: atom("box", value).order)).value


def _positive_scale(values: Sequence[Scalar]) -> Monomial:
    """The positive parameters that come out: max(0, a·x) = a·max(0, x) and min(1, x/a) = min(a, x)/a."""
    rows = [dict(monomial) for value in values for monomial in terms_of(value)]
    scale = []
    for factor in sorted({f for row in rows for f in row if f.op == "parameter"}, key=lambda f: f.order):
        least = min(row.get(factor, 0) for row in rows)
        if type(least) is int and least and signs(monomial_value(((factor, least),))) == {1}:
            scale.append((factor, least))
    return tuple(scale)


def rounded(op: str, value: Scalar) -> Scalar:
    """``"floor"`` or ``"ceil"``."""
    if type(value) is not Poly:
        return fmpq(getattr(value, op)())
    if all(c.q == 1 for c in value.terms.values()) and all(
        is_whole(factor) and type(power) is int and power > 0 for factor, power in factors_in(value)
    ):
        return value
    ends = bounds(value, 400) if is_constant(value) else bounds(value)
    if float not in map(type, ends) and len(candidates := set(map(getattr(math, op), ends))) == 1:
        return fmpq(candidates.pop())
    return atom(op, value).value


LAWS.update({function: partial(extreme, function.name) for function in (MIN, MAX)})
LAWS.update({function: partial(rounded, function.name) for function in (FLOOR, CEIL)})
register(
    "if",
    Kind(
        bounds=lambda _, args: args[1] | args[2],
        rebuild=lambda _, args: choose(*args),
        write=lambda factor, write: write.branches(*factor.args),
    ),
)
for _kind in TRUE_FOR:
    register(
        _kind,
        Kind(
            binary=True,
            rebuild=lambda old, args: indicator(old.op, args[0]),
            write=lambda factor, write: write.relation(factor.op, factor.args[0]),
        ),
    )
