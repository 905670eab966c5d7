"""Rewriting a random value as terms that the rules for means know."""

from collections.abc import Sequence

from flint import fmpq

from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.functions import HALF, exp, inverse, log, power, sqrt
from symrsv.exact.algebra.logic import all_of, extreme, indicator
from symrsv.exact.algebra.monotone import as_monotone
from symrsv.exact.algebra.polynomial import (
    INDICATORS,
    Atom,
    Monomial,
    Poly,
    Scalar,
    as_atom,
    factors_in,
    is_noisy,
    is_random,
    monomial_value,
    split,
    total,
)
from symrsv.exact.algebra.rewriting import substitute
from symrsv.exact.algebra.signs import signs
from symrsv.exact.noise.draws import NORMAL, is_continuous, standard_of
from symrsv.exact.noise.formulas import formula_pair
from symrsv.exact.noise.moments import infinite_part

_CORNERS = ("abs", "sign", "min", "max", "if")


def split_threshold_on_extreme(value: Scalar, within: Sequence[Atom]) -> Scalar | None:
    """The value with max(a, b) <= t as (a <= t)·(b <= t), or likewise with min. None if it has no such test.

    Asking first which of a and b is greater would tie their draws together.
    """
    extremes = {inner for inner in within if inner.op in ("min", "max")}
    for test in within if extremes else ():
        if test.op not in ("pos", "nonneg"):
            continue
        parts = split(test.args[0], extremes.__contains__)
        shift = parts.pop((), ZERO)
        if len(parts) != 1 or not (corner := as_atom(monomial_value(next(iter(parts))))):
            continue
        if signs(slope := next(iter(parts.values()))) not in ({1}, {-1}):
            continue
        first = next(arg for arg in corner.args if any(inner in within for inner, _ in factors_in(arg)))
        others = extreme(corner.op, *(arg for arg in corner.args if arg is not first))
        a, b = (indicator(test.op, slope * side + shift) for side in (first, others))
        needs_both = (corner.op == "min") == (signs(slope) == {1})
        return substitute([value], {test: a * b if needs_both else a + b - a * b})[0]
    return None


def split_at_corner(value: Scalar, within: Sequence[Atom]) -> Scalar | None:
    """The value as the cases of its innermost corner or buried indicator, or None if it has neither."""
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


def split_logarithm(value: Scalar, within: Sequence[Atom]) -> Scalar | None:
    """The value with the logarithm of one product of positive factors as a sum, or None if it has none."""
    for inner in within:
        if inner.op == "log" and (parts := _logarithms(inner.args[0])) is not None and parts != inner.value:
            return substitute([value], {inner: parts})[0]
    return None


def _logarithms(product: Scalar) -> Scalar | None:
    terms = split(product, is_noisy)
    if len(terms) != 1:
        first, *others = terms
        common = [
            item for item in first if all(item in other for other in others) and signs(item[0].value) == {1}
        ]
        factor = monomial_value(tuple(common))
        return log(factor) + log(product * inverse(factor)) if common else None
    ((monomial, scale),) = terms.items()
    parts = []
    for inner, times in monomial:
        base = inner.args[0] if inner.op == "base" else inner.value
        if type(times) is int and signs(base) == {-1}:
            base, scale = -base, -scale if times % 2 else scale
        elif signs(base) != {1}:
            return None
        parts.append(log(base) * fmpq(times))
    return total([log(scale), *parts])


def split_quadratic(value: Scalar, within: Sequence[Atom]) -> Scalar | None:
    """The value with a threshold that is quadratic in its one draw as thresholds at the two roots."""
    for test in within:
        if test.op not in INDICATORS:
            continue
        parts = split(test.args[0], set(within).__contains__)
        x = next(factors_in(monomial_value(max(parts, key=len))))[0]
        a, b, c = (parts.pop(key, ZERO) for key in (((x, 2),), ((x, 1),), ()))
        if parts or x.slot is None or not is_continuous(x) or signs(a) not in ({1}, {-1}):
            continue
        vertex = b * inverse(a) * -HALF
        reach = sqrt(extreme("max", ZERO, vertex * vertex - c * inverse(a)))
        between = indicator("pos", x.value - vertex + reach) - indicator("pos", x.value - vertex - reach)
        holds = ZERO if test.op == "zero" else 1 - between if signs(a) == {1} else between
        return substitute([value], {test: holds})[0]
    return None


def split_at_range(value: Scalar, within: Sequence[Atom]) -> tuple[Scalar, Scalar, Scalar] | None:
    """For a threshold like exp(z) > k: whether k is in the function's range, then each case's value."""
    for test in within:
        form = as_monotone(test.args[0]) if test.op in INDICATORS else None
        if form is None or signs(form.scale) not in ({1}, {-1}):
            continue
        target, (direction,) = -form.shift * inverse(form.scale), signs(form.scale)
        above = ONE if form.least is None else indicator("pos", target - form.least)
        below = ONE if form.most is None else indicator("pos", form.most - target)
        if type(inside := all_of([above, below])) is Poly and (root := form.inverse(target)) is not None:
            within_range = indicator(test.op, (form.inner - root) * direction)
            beyond = ZERO if test.op == "zero" else 1 - (above if direction > 0 else below)
            then, otherwise = (substitute([value], {test: case})[0] for case in (within_range, beyond))
            return inside, then, otherwise
    return None


def without_square(monomial: Monomial, held: int) -> Scalar | None:
    """A value with the same mean but no factor exp(c·z²), which only narrows or widens the normal z."""
    powers = [(factor.args[0], times) for factor, times in monomial if factor.op == "exp"]
    squared = [inner for arg, _ in powers for inner, times in factors_in(arg) if times == 2]
    for z in (inner for inner in squared if inner.op == NORMAL and not inner.normals & held):
        exponent = total(arg * times for arg, times in powers)
        c = split(exponent, {z}.__contains__).get(((z, 2),), ZERO)
        too_wide = indicator("nonneg", c - HALF)
        if not c or any(factor.normals & ~held for factor, _ in factors_in(c)) or is_random(too_wide):
            continue
        # Any other factor might tame the tails, and only an integral would show that.
        if too_wide and (too_wide == 1 or any(f.op not in ("exp", NORMAL) for f, _ in monomial)):
            continue
        scale = power(1 - 2 * c, -HALF)
        rest = monomial_value(monomial) * exp(-c * z.value**2)
        return substitute([rest], {z: z.value * scale})[0] * scale + infinite_part(too_wide, (z.slot, c))
    return None


def without_double_exponential(monomial: Monomial, x: Atom) -> Scalar | None:
    """A value with the same mean but no factor exp(-r·exp(-x)), which only moves a Gumbel draw x.

    Such a factor is the chance that x beats another Gumbel draw, so this is what makes a choice a logit.
    """
    standard = standard_of(x)
    exponents = [factor.args[0] * times for factor, times in monomial if factor.op == "exp"]
    if standard is None or not any(inner.op == "exp" for arg in exponents for inner, _ in factors_in(arg)):
        return None
    falling = exp(-x.value)
    parts = split(total(exponents), lambda factor: factor.slots >> (x.slot or 0) & 1)
    rate = -total(part for inside, part in parts.items() if monomial_value(inside) == falling)
    scale, shift = (
        formula_pair(standard, "absorbed", rate, shape=x.args) if signs(rate) == {1} else (None, None)
    )
    if scale is None or shift is None:
        return None
    return substitute([monomial_value(monomial) * exp(rate * falling)], {x: x.value + shift})[0] * scale
