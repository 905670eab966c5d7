"""Powers, and the smooth functions that have laws of their own, on scalars.

The evaluator checks domains. These functions give 0 outside them, which is harmless: such a value only
arises in a branch that is not taken, or in a case of probability 0.
"""

from collections.abc import Callable
from math import prod
from typing import TypeVar

from flint import fmpq

from symrsv.core.functions import Definition
from symrsv.core.functions.corners import ABS
from symrsv.core.functions.elementary import EXP, LOG, PI, SQRT
from symrsv.core.functions.logistic import SIGMOID
from symrsv.core.functions.normal import CDF, DENSITY, ERF, PROBIT
from symrsv.core.terms import ONE, ZERO, rational_power
from symrsv.exact.algebra.bounds import bounds
from symrsv.exact.algebra.factoring import cancelled, factors, primitive
from symrsv.exact.algebra.intervals import EVERYTHING, NOT_NEGATIVE
from symrsv.exact.algebra.kinds import PARTIAL, VARIABLE, Kind, register
from symrsv.exact.algebra.polynomial import (
    Atom,
    Exponent,
    Poly,
    Scalar,
    as_atom,
    atom,
    flags_of,
    from_terms,
    is_constant,
    is_random,
    leading,
    monomial_value,
    product_of,
    split,
    terms_of,
    total,
)
from symrsv.exact.algebra.signs import signs
from symrsv.exact.algebra.zeros import prime_factors

HALF = fmpq(1, 2)
_MOST_FACTORED = 30  # terms of a sum that is searched for repeated factors


Law = TypeVar("Law", bound=Callable[..., Scalar])
LAWS: dict[Definition, Callable[..., Scalar]] = {}


def law_of(function: Definition) -> Callable[[Law], Law]:
    """Marks the code that takes this function on scalars, in place of the general rules."""

    def mark(law: Law) -> Law:
        LAWS[function] = law
        return law

    return mark


@law_of(PI)
def pi() -> Scalar:
    return atom("pi").value


def is_negated(value: Scalar) -> bool:
    """True for one of each pair x and -x."""
    return (leading(value) if type(value) is Poly else value) < 0


def power(base: Scalar, exponent: Scalar | int) -> Scalar:
    if type(exponent) is Poly:
        if signs(base) == {1}:
            return exp(exponent * log(base))
        if not base and signs(exponent) == {1}:
            return ZERO
        return atom("pow", base, exponent).value
    exponent = fmpq(exponent)
    if exponent.q == 1 and (type(base) is not Poly or exponent >= 0):
        if type(base) is Poly:
            return base ** int(exponent.p)
        return rational_power(base, int(exponent.p)) if base or exponent >= 0 else ZERO
    if type(base) is not Poly:
        if base <= 0:
            return ZERO
        return product_of((atom("base", prime), times * exponent) for prime, times in prime_factors(base))
    if len(base.terms) == 1:
        return _power_of_term(base, exponent)
    if exponent.q != 1 and len(base.terms) <= _MOST_FACTORED:
        term, sums = factors(base)
        if any(times > 1 for times in sums.values()):
            roots = (power(absolute(part), exponent * (times - times % 2)) for part, times in sums.items())
            rest = prod((part for part, times in sums.items() if times % 2), start=term)
            # Where a repeated factor is 0, the rest may be negative and the root still be defined.
            if -1 not in signs(rest) or all(
                times % 2 or 0 not in signs(part) for part, times in sums.items()
            ):
                return prod(roots, start=power(rest, exponent))
    if exponent.q == 1 and 2 < len(base.terms) <= _MOST_FACTORED and not flags_of(base) & VARIABLE:
        term, sums = factors(base)
        if len(sums) == 1 and (times := max(sums.values())) > 1:  # so that all powers of 1 + r share an atom
            return power(term, exponent) * power(next(iter(sums)), exponent * times)
    scale = primitive(base)[0]
    scale = scale if exponent.q == 1 else abs(scale)
    return power(scale, exponent) * product_of([(atom("base", base * (1 / scale)), exponent)])


register(
    "pow",
    Kind(
        PARTIAL,
        bounds=lambda _, args: NOT_NEGATIVE if args[0].low >= 0 else EVERYTHING,
        rebuild=lambda _, args: power(*args),
        write=lambda factor, write: write.power(*factor.args),
    ),
)


@law_of(ABS)
def absolute(value: Scalar) -> Scalar:
    possible = signs(value)
    if not {-1, 1} <= possible:
        return -value if -1 in possible else value
    outside, inside = positive_factor(value)
    assert type(inside) is Poly
    scale = leading(inside)
    return outside * atom("abs", inside * (1 / scale)).value * abs(scale)


def positive_factor(
    value: Scalar, wanted: Callable[[Atom, Exponent], bool] = lambda *_: True
) -> tuple[Scalar, Scalar]:
    """The ``wanted`` positive atoms that all terms have in common, and the value without them."""
    first, *others = terms_of(value)
    shared = [(f, p) for f, p in first if wanted(f, p) and all((f, p) in other for other in others)]
    common = {f for f, _ in shared if signs(f.value) == {1}}
    if not common:
        return ONE, value
    ((monomial, rest),) = split(value, common.__contains__).items()
    return monomial_value(monomial), rest


def _power_of_term(base: Poly, exponent: fmpq) -> Scalar:
    ((monomial, coefficient),) = base.terms.items()
    if exponent.q == 1:
        return power(coefficient, exponent) * product_of((factor, p * exponent) for factor, p in monomial)
    # A root distributes over factors that cannot be negative. Whatever is left must not be negative either.
    # That fails beside a factor of 0: sqrt(x*y**2) is defined at x = -1 and y = 0, though sqrt(x) is not.
    result, rest = power(abs(coefficient), exponent), []
    is_signed = any(type(p) is int and p % 2 and bounds(factor.value).low < 0 for factor, p in monomial)
    for factor, p in monomial:
        if is_signed and p > 0 and bounds(factor.value).holds(0):
            rest.append((factor, p))
        elif type(p) is not int or bounds(factor.value).low >= 0:
            result *= product_of([(factor, p * exponent)])
        elif p % 2 == 0:
            result *= product_of([(atom("abs", factor.value), p * exponent)])
        else:
            rest.append((factor, p))
    if coefficient > 0 and len(rest) <= 1:
        return result * product_of((factor, p * exponent) for factor, p in rest)
    if not rest:
        return ZERO
    return result * product_of([(atom("base", product_of(rest) * (1 if coefficient > 0 else -1)), exponent)])


def inverse(value: Scalar) -> Scalar:
    return power(value, -ONE)


@law_of(SQRT)
def sqrt(value: Scalar) -> Scalar:
    return power(value, HALF)


@law_of(EXP)
def exp(value: Scalar) -> Scalar:
    result: Scalar = ONE
    powers = []
    for monomial, coefficient in terms_of(value).items():
        part = from_terms({monomial: ONE})
        if (inner := as_atom(part)) and inner.op == "log":
            result *= power(inner.args[0], coefficient)
        else:
            powers.append((atom("exp", part), coefficient))
    return result * product_of(powers)


def exponent_of(value: Scalar) -> tuple[Scalar, Scalar] | None:
    """(c, x) if the value is c·exp(x)."""
    parts = split(value, lambda factor: factor.op == "exp")
    if len(parts) != 1:
        return None
    ((monomial, coefficient),) = parts.items()
    return coefficient, total(factor.args[0] * p for factor, p in monomial)


def _is_rate(factor: Atom, exponent: Exponent) -> bool:
    return factor.op == "exp" or (factor.op == "parameter" and exponent > 0)


@law_of(LOG)
def log(value: Scalar) -> Scalar:
    if type(value) is not Poly:
        return (
            ZERO if value <= 0 or value == 1 else atom("log", value).value if value > 1 else -log(1 / value)
        )
    if (found := exponent_of(value)) and found[1]:
        return log(found[0]) + found[1]
    if len(value.terms) > 1:
        # A baseline rate comes out of a mixture, so that it cancels in a ratio.
        outside, inside = positive_factor(value, _is_rate)
        if outside != ONE:
            return log(outside) + log(inside)
    return atom("log", value).value


def reflected(function: Definition, *args: Scalar) -> Scalar:
    """The call as an atom, which is the same one for x and -x if the function has a symmetry."""
    if len(args) == 1 and function.centre is not None and not args[0]:
        return function.centre
    if len(args) == 1 and (function.is_even or function.centre is not None) and is_negated(args[0]):
        mirrored = atom(function.name, -args[0]).value
        return mirrored if function.centre is None else 2 * function.centre - mirrored
    return atom(function.name, *args).value


def undone(function: Definition, value: Scalar) -> Scalar | None:
    """x, if the value is g(x) for the g that this function undoes."""
    if type(value) is not Poly or len(value.terms) > 2:
        return None
    constant = value.terms.get((), ZERO)
    for direction in (1, -1):
        inner = as_atom((value - constant) * direction)
        if inner and inner.function and inner.function.inverse is function.form:
            centre = inner.function.centre
            if (direction == 1 and not constant) or (
                direction == -1 and centre is not None and constant == 2 * centre
            ):
                return inner.args[0] * direction
    return None


@law_of(SIGMOID)
def sigmoid(value: Scalar) -> Scalar:
    terms = terms_of(value)
    is_log_odds = all(len(m) == 1 and m[0][0].function is LOG and m[0][1] == 1 for m in terms)
    if is_log_odds and (is_constant(value) or [*map(abs, terms.values())] == [1]):
        odds = exp(value)
        return cancelled(odds * inverse(1 + odds))
    return reflected(SIGMOID, value)


@law_of(CDF)
def normal_cdf(value: Scalar) -> Scalar:
    if (level := undone(CDF, value)) is not None:
        return level
    return reflected(CDF, value) if (level := undone(CDF, -value)) is None else 1 - level


@law_of(DENSITY)
def normal_density(value: Scalar) -> Scalar:
    if is_random(value):  # the rules for means know it as an exponential
        return exp(value * value * -HALF) * power(2 * pi(), -HALF)
    return reflected(DENSITY, value)


@law_of(PROBIT)
def probit(level: Scalar) -> Scalar:
    if type(level) is fmpq and level <= HALF:
        return ZERO if level == HALF or level <= 0 else -probit(1 - level)
    return reflected(PROBIT, level) if (point := undone(PROBIT, level)) is None else point


@law_of(ERF)
def erf(value: Scalar) -> Scalar:
    """The rules for means know it as Phi."""
    if (inner := undone(ERF, value)) is not None:
        return inner
    return 2 * normal_cdf(value * sqrt(fmpq(2))) - 1 if is_random(value) else reflected(ERF, value)
