"""Powers and the smooth functions, on scalars.

The evaluator checks domains. These functions give 0 outside them, which is harmless: such a value only
arises in a branch that is not taken, or in a case of probability 0.
"""

from collections.abc import Callable
from functools import reduce
from math import gcd, lcm, prod

import sympy
from flint import fmpq

from symrsv.core.terms import ONE, ZERO, rational_power
from symrsv.exact.algebra.bounds import bounds, is_constant, prime_factors, signs
from symrsv.exact.algebra.factoring import factors
from symrsv.exact.algebra.polynomial import (
    Poly,
    Scalar,
    as_atom,
    atom,
    from_terms,
    is_random,
    leading,
    product_of,
    split,
    terms_of,
    total,
)

HALF = fmpq(1, 2)


def pi() -> Scalar:
    return atom("pi").value


def is_negated(value: Scalar) -> bool:
    """True for one of each pair x and -x."""
    return (leading(value) if type(value) is Poly else value) < 0


def power(base: Scalar, exponent: Scalar) -> Scalar:
    if type(exponent) is Poly:
        if signs(base) == {1}:
            return exp(exponent * log(base))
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
    if exponent.q != 1 and len(base.terms) <= 30:
        term, sums = factors(base)
        if any(times > 1 for times in sums.values()):
            roots = (power(absolute(part), exponent * (times - times % 2)) for part, times in sums.items())
            rest = prod((part for part, times in sums.items() if times % 2), start=term)
            return prod(roots, start=power(rest, exponent))
    coefficients = base.terms.values()
    scale = fmpq(gcd(*(int(c.p) for c in coefficients)), lcm(*(int(c.q) for c in coefficients)))
    scale = -scale if exponent.q == 1 and is_negated(base) else scale
    return power(scale, exponent) * product_of([(atom("base", base * (1 / scale)), exponent)])


def absolute(value: Scalar) -> Scalar:
    possible = signs(value)
    if not {-1, 1} <= possible:
        return -value if -1 in possible else value
    scale = leading(value)
    return atom("abs", value * (1 / scale)).value * abs(scale)


def _power_of_term(base: Poly, exponent: fmpq) -> Scalar:
    ((monomial, coefficient),) = base.terms.items()
    if exponent.q == 1:
        return power(coefficient, exponent) * product_of((factor, p * exponent) for factor, p in monomial)
    # A root distributes over factors that cannot be negative. Whatever is left must not be negative either.
    result, rest = power(abs(coefficient), exponent), []
    for factor, p in monomial:
        if type(p) is not int or bounds(factor.value)[0] >= 0:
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


def sqrt(value: Scalar) -> Scalar:
    return power(value, HALF)


def exp(value: Scalar) -> Scalar:
    result, powers = ONE, []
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


def log(value: Scalar) -> Scalar:
    if type(value) is not Poly:
        return (
            ZERO if value <= 0 or value == 1 else atom("log", value).value if value > 1 else -log(1 / value)
        )
    if (found := exponent_of(value)) and found[1]:
        return log(found[0]) + found[1]
    return atom("log", value).value


def _symmetric(op: str, middle: fmpq) -> Callable[[Scalar], Scalar]:
    """A function with f(-x) = 2·middle - f(x)."""

    def function(value: Scalar) -> Scalar:
        if not value:
            return middle
        return 2 * middle - atom(op, -value).value if is_negated(value) else atom(op, value).value

    return function


tanh = _symmetric("tanh", ZERO)


def sigmoid(value: Scalar) -> Scalar:
    if is_constant(value) and all(len(m) == 1 and m[0][0].op == "log" for m in terms_of(value)):
        odds = exp(value)
        return odds * inverse(1 + odds)
    return _symmetric("sigmoid", HALF)(value)


def normal_cdf(value: Scalar) -> Scalar:
    if (inner := as_atom(value)) and inner.op == "probit":
        return inner.args[0]
    return _symmetric("Phi", HALF)(value)


def normal_density(value: Scalar) -> Scalar:
    return exp(value * value * -HALF) * power(2 * pi(), -HALF)


def probit(level: Scalar) -> Scalar:
    if type(level) is fmpq and level <= HALF:
        return ZERO if level == HALF or level <= 0 else -probit(1 - level)
    return atom("probit", level).value


def erf(value: Scalar) -> Scalar:
    return 2 * normal_cdf(value * sqrt(fmpq(2))) - 1 if is_random(value) else _symmetric("erf", ZERO)(value)


def _circular(op: str) -> Callable[[Scalar], Scalar]:
    def function(value: Scalar) -> Scalar:
        turns = value * inverse(pi())
        if type(turns) is fmpq and 12 % int(turns.q) == 0:
            return _from_radicals(getattr(sympy, op)(sympy.pi * sympy.Rational(int(turns.p), int(turns.q))))
        if is_negated(value):
            return atom(op, -value).value * (1 if op == "cos" else -1)
        return atom(op, value).value

    return function


def _from_radicals(number: sympy.Expr) -> Scalar:
    if number.is_Rational:
        return fmpq(number.p, number.q)
    parts = [_from_radicals(arg) for arg in number.args]
    return total(parts) if number.is_Add else prod(parts) if number.is_Mul else reduce(power, parts or [ZERO])


SMOOTH: dict[str, Callable[..., Scalar]] = {
    "exp": exp,
    "log": log,
    "sqrt": sqrt,
    "sigmoid": sigmoid,
    "tanh": tanh,
    "Phi": normal_cdf,
    "probit": probit,
    "erf": erf,
    "pi": pi,
    "pow": power,
    **{op: _circular(op) for op in ("sin", "cos", "tan")},
}
