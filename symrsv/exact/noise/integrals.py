"""The mean, over one draw x, of x^n · exp(t·x) · (thresholds on x)."""

from math import factorial, prod
from typing import NamedTuple

from flint import fmpq, fmpq_poly, fmpz

from symrsv.core.budget import spend
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.bounds import signs
from symrsv.exact.algebra.factoring import cancelled
from symrsv.exact.algebra.functions import exp, inverse, power
from symrsv.exact.algebra.logic import TRUE_FOR, choose, extreme, indicator
from symrsv.exact.algebra.polynomial import (
    INDICATORS,
    Atom,
    Monomial,
    Scalar,
    atom,
    is_random,
    monomial_value,
    split,
    total,
)
from symrsv.exact.algebra.rewriting import substitute


class NoRule(Exception):
    """No rule takes this mean. The argument says what stands in the way."""


class Threshold(NamedTuple):
    """The indicator of ``kind`` at ``shift + slope * x``."""

    kind: str
    shift: Scalar
    slope: Scalar


def mean_over(x: Atom, monomial: Monomial) -> Scalar:
    """Every factor of ``monomial`` depends on ``x``, and no indicator lies within another atom."""
    (only, power_of_only), *others = monomial
    if x.op == "uniform" and only is x and not others and power_of_only > -1:
        return 1 / fmpq(power_of_only + 1)
    n, tilt, thresholds = 0, ZERO, []
    for factor, exponent in monomial:
        if factor is x and type(exponent) is int and exponent > 0:
            n = exponent
        elif factor.op == "exp":
            tilt += _line(factor, x)[1] * exponent
        elif factor.op in INDICATORS:
            thresholds.append(Threshold(factor.op, *_line(factor, x)))
        else:
            return _bounded_count(x, monomial, factor)
    tilt = cancelled(tilt)
    spend(20 * (n + 1))
    if x.op in ("uniform", "gamma"):
        return _continuous(x, n, tilt, thresholds)
    if not thresholds:
        return _count_moment(x, n, tilt)
    # Past the last threshold the indicators are constant, so finitely many terms correct the plain moment.
    head = _values_up_to_thresholds(x, thresholds)
    tail = prod((1 if t.slope > 0 else -1) in TRUE_FOR[t.kind] for t in thresholds)
    corrections = (
        _poisson(x, k) * (substitute([monomial_value(monomial)], {x: k})[0] - tail * k**n * exp(tilt * k))
        for k in head
    )
    return total(corrections) + tail * _count_moment(x, n, tilt)


def _line(factor: Atom, x: Atom) -> tuple[Scalar, Scalar]:
    """The shift and slope of the atom's argument."""
    parts = split(factor.args[0], lambda inner: inner.slots >> x.slots.bit_length() - 1 & 1)
    if not parts.keys() <= {(), ((x, 1),)}:
        raise NoRule(factor)
    return parts.get((), ZERO), parts[((x, 1),)]


def _values_up_to_thresholds(x: Atom, thresholds: list[Threshold]) -> list[fmpq]:
    if x.op != "Poisson" or any(type(number) is not fmpq for t in thresholds for number in t[1:]):
        raise NoRule(x)
    last = int(max(-t.shift / t.slope for t in thresholds).floor())
    spend(max(last, 0) * (100 + last / 10))
    return [fmpq(k) for k in range(last + 1)]


def _bounded_count(x: Atom, monomial: Monomial, obstacle: Atom) -> Scalar:
    """Any function of a Poisson count, where a threshold leaves finitely many values."""
    for factor, _ in monomial:
        if factor.op == "zero":
            head = _values_up_to_thresholds(x, [Threshold("zero", *_line(factor, x))])
            return total(
                _poisson(x, k) * substitute([monomial_value(monomial)], {x: k})[0] for k in head[-1:]
            )
    raise NoRule(obstacle)


def _poisson(x: Atom, k: fmpq) -> Scalar:
    (rate,) = x.args
    return exp(-rate) * rate ** int(k) * fmpq(1, factorial(int(k)))


def _count_moment(x: Atom, n: int, tilt: Scalar) -> Scalar:
    if x.op == "DiscreteUniform" and not tilt:
        # Faulhaber's sum of powers, which the number of values divides.
        coefficients = fmpq_poly.bernoulli_poly(n + 1).coeffs()[1:]
        return total(x.args[0] ** k * (c / (n + 1)) for k, c in enumerate(coefficients))
    if x.op == "Poisson":
        tilted = x.args[0] * exp(tilt)
        falling = [tilted**k * exp(tilted - x.args[0]) for k in range(n + 1)]
    elif x.op == "Binomial":
        trials, p = x.args
        tilted = p * exp(tilt)
        falling = [
            prod(trials - i for i in range(k)) * tilted**k * power(1 - p + tilted, trials - k)
            for k in range(n + 1)
        ]
    else:
        raise NoRule(x)
    return total(moment * fmpq(fmpz.stirling_s2(n, k)) for k, moment in enumerate(falling))


def _continuous(x: Atom, n: int, tilt: Scalar, thresholds: list[Threshold]) -> Scalar:
    # A random slope might be 0, where the formulas below divide by it.
    if is_random(tilt) or any(is_random(t.slope) for t in thresholds):
        raise NoRule(x)
    if any(t.kind == "zero" for t in thresholds):
        return ZERO
    if x.op == "uniform":
        return _between(x, n, tilt, thresholds, [ZERO], [ONE])
    (shape,) = x.args
    if not thresholds and -1 in signs(tilt - 1):
        moment = prod((shape + i for i in range(n)), start=ONE)
        return _if_finite(tilt - 1, moment * power(1 - tilt, -shape - n))
    if type(shape) is not fmpq or shape.q != 1:
        raise NoRule(x)
    spend(100 * int(shape))
    return _between(x, n + int(shape) - 1, tilt - 1, thresholds, [ZERO], []) * fmpq(
        1, factorial(int(shape) - 1)
    )


def _if_finite(growth: Scalar, value: Scalar) -> Scalar:
    """``value``, the integral up to infinity of something that grows as exp(growth·x)."""
    return choose(indicator("pos", -growth), value, atom("undefined").value)


def _between(
    x: Atom, n: int, tilt: Scalar, thresholds: list[Threshold], lows: list[Scalar], highs: list[Scalar]
) -> Scalar:
    """The integral of x^n·exp(tilt·x) above all ``lows``, below all ``highs``, and within the thresholds."""
    if thresholds:
        (_, shift, slope), *others = thresholds
        point, rising = -shift * inverse(slope), indicator("nonneg", slope)
        above = _between(x, n, tilt, others, [*lows, point], highs) if rising else ZERO
        below = _between(x, n, tilt, others, lows, [*highs, point]) if rising != 1 else ZERO
        return choose(rising, above, below)

    def primitive(end: Scalar) -> Scalar:
        if not tilt:
            return end ** (n + 1) * fmpq(1, n + 1)
        scale = inverse(tilt)
        series = (end ** (n - k) * (-scale) ** k * (factorial(n) // factorial(n - k)) for k in range(n + 1))
        return total(series) * scale * exp(tilt * end)

    low = extreme("max", *lows)
    if not highs and -1 not in signs(tilt):
        # A bounded range is the difference of two unbounded ones, so this may yet cancel.
        return atom("infinite", tilt, tag=(x.slot, n)).value - primitive(low)
    if not highs:
        return _if_finite(tilt, -primitive(low))
    return primitive(extreme("max", low, extreme("min", *highs))) - primitive(low)
