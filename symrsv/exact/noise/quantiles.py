"""Quantiles of a random scalar, where they have a closed form."""

from functools import cmp_to_key
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NoReturn

from flint import fmpq

from symrsv.core.terms import ONE, ZERO
from symrsv.errors import NoClosedForm
from symrsv.exact.algebra.functions import probit, sqrt
from symrsv.exact.algebra.kinds import PARAMETRIC, Kind, register
from symrsv.exact.algebra.logic import choose, equal, indicator
from symrsv.exact.algebra.monotone import as_monotone
from symrsv.exact.algebra.polynomial import (
    Scalar,
    as_atom,
    atom,
    atoms_within,
    factors_in,
    is_constant,
    is_noisy,
    is_random,
    monomial_value,
    rational,
    split,
)
from symrsv.exact.algebra.signs import signs
from symrsv.exact.noise.draws import NoRule, noise_in, standard_of
from symrsv.exact.noise.formulas import formula
from symrsv.exact.noise.gaussian import dot, linear_form

if TYPE_CHECKING:
    from symrsv.exact.noise.law import Law

_MOST_OPEN_STEPS = 8  # comparisons with the level that stay in a formula


def quantile(law: "Law", value: Scalar, level: fmpq) -> Scalar:
    """The least y with P(value <= y) >= level."""
    if not is_random(value):
        return value
    try:
        return _finite_quantile(law.distribution(value), level)
    except NoClosedForm:
        pass
    shift = split(value, is_noisy).get((), ZERO)
    found = _count_quantile(law, value, level)
    if found is None and not noise_in(factors_in(law.likelihood)) & noise_in(factors_in(value)):
        found = _continuous_quantile(value, level)
    if found is not None:
        return found
    # Left as a symbol, the quantile of noise that is the same in every world still cancels.
    within = atoms_within([value - shift], lambda factor: factor.flags & PARAMETRIC)
    parameters = [inner.value for inner in within if inner.op == "parameter"]
    return shift + atom("quantile", level, *parameters, tag=_Unknown(value - shift)).value


def _count_quantile(law: "Law", value: Scalar, level: fmpq) -> Scalar | None:
    """For a shifted multiple of one count, by adding up its probabilities."""
    parts = split(value, is_noisy)
    shift, (monomial, scale) = parts.pop((), ZERO), parts.popitem()
    count = as_atom(monomial_value(monomial))
    if parts or not count or not (standard := standard_of(count)) or standard.kind != "count":
        return None
    if not all(map(is_constant, count.args)) or signs(scale) != {1}:
        return None
    reached: Scalar = ZERO
    k = -ONE
    while -1 in signs(reached - level):
        k += 1
        reached += law.mean(equal(count.value, k))
    return shift + scale * k


class _Unknown(tuple):
    """Holds noise in an atom's tag, where it does not make the atom random."""

    def __new__(cls, noise: Scalar) -> "_Unknown":
        return super().__new__(cls, [noise])

    def __repr__(self) -> str:
        return "noise"


def _finite_quantile(chances: dict[Scalar, Scalar], level: fmpq) -> Scalar:
    def compare(left: Scalar, right: Scalar) -> int:
        possible = signs(left - right)
        if len(possible) > 1:
            raise NoClosedForm("The quantile depends on parameters that have no value.")
        return possible.pop()

    # The quantile moves up to the next value wherever the chances so far fall short of the level.
    values = sorted(chances, key=cmp_to_key(compare))
    found, open_steps = values[0], 0
    for (value, following), reached in zip(
        pairwise(values), accumulate(chances[v] for v in values), strict=False
    ):
        if not (falls_short := indicator("pos", level - reached)):
            break
        if (open_steps := open_steps + (falls_short != ONE)) > _MOST_OPEN_STEPS:
            raise NoClosedForm("The quantile depends on parameters that have no value.")
        found = found + falls_short * (following - value)
    return found


def _continuous_quantile(value: Scalar, level: fmpq) -> Scalar | None:
    """For normals, for one draw with a known quantile, and for increasing or decreasing functions of them."""
    if (form := linear_form(value)) and not any(map(is_random, [form[0], *form[1].values()])):
        return form[0] + sqrt(dot(form[1], form[1])) * probit(level)
    parts = split(value, is_noisy)
    shift = parts.pop((), ZERO)
    (monomial, scale), *others = parts.items()
    (base, power), *cofactors = monomial
    if not others and not cofactors and power == 1 and (standard := standard_of(base)):
        try:
            sides = [formula(standard, "quantile", rational(q), shape=base.args) for q in (level, 1 - level)]
        except NoRule:
            return None
    elif outer := as_monotone(value):
        inner = [_continuous_quantile(outer.inner, q) for q in (level, 1 - level)]
        if inner[0] is None or inner[1] is None:
            return None
        shift, scale, sides = outer.shift, outer.scale, [outer.function(x) for x in (inner[0], inner[1])]
    else:
        return None
    return shift + scale * choose(indicator("nonneg", scale), *sides)


def _refuse(*_: object) -> NoReturn:
    raise NoClosedForm("The quantile has no closed form. Use `estimate` (--estimate on the command line).")


register("quantile", Kind(write=_refuse))
