"""Random scalars a + c·g(x) with g increasing, which thresholds, quantiles and evidence can see through."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

import sympy
from flint import fmpq

from symrsv.core.functions import Definition, defined
from symrsv.core.functions.elementary import EXP
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra import functions as f
from symrsv.exact.algebra.polynomial import (
    Monomial,
    Poly,
    Scalar,
    is_noisy,
    is_random,
    monomial_value,
    split,
    total,
)
from symrsv.exact.algebra.signs import signs

Function = Callable[[Scalar], Scalar]


class Monotone(NamedTuple):
    """``shift + scale * function(inner)``, where only ``inner`` is random."""

    shift: Scalar
    scale: Scalar
    inner: Scalar
    function: Function
    inverse: Callable[[Scalar], Scalar | None]
    least: Scalar | None = None
    most: Scalar | None = None
    """The ends of the function's range, where it has them."""

    def root(self, assume_valid: bool = False) -> Scalar | None:
        """The value of ``inner`` that makes the whole 0, if there is known (or assumed) to be one."""
        target = -self.shift * f.inverse(self.scale)
        margins = [] if self.least is None else [signs(target - self.least)]
        margins += [] if self.most is None else [signs(self.most - target)]
        if all(1 in margin if assume_valid else margin == {1} for margin in margins):
            return self.inverse(target)
        return None


def as_monotone(value: Scalar) -> Monotone | None:
    parts = split(value, is_noisy)
    shift = parts.pop((), ZERO)
    if len(parts) == 1:
        ((monomial, scale),) = parts.items()
        (factor, power), op = monomial[0], monomial[0][0].op
        if all(other.function is EXP for other, _ in monomial):
            inner = total(other.args[0] * p for other, p in monomial)
            return Monotone(shift, scale, inner, f.exp, f.log, ZERO)
        if len(monomial) == 1 and power == 1 and factor.function and factor.function.inverse:
            return _as_call(shift, scale, factor.function, factor.args[0])
        inner = factor.args[0] if op == "base" else factor.value
        if len(monomial) == 1 and (op == "base" or power != 1) and signs(inner) == {1}:
            # A negative power is an increasing function of -inner.
            sign = 1 if power > 0 else -1
            function, inverse = (
                (lambda x: f.power(x * sign, power)),
                (lambda y: f.power(y, ONE / power) * sign),
            )
            return Monotone(shift, scale, inner * sign, function, inverse, ZERO)
    return _as_odd_power(value, parts)


def compared_inside(value: Scalar) -> Scalar | None:
    """Something simpler with the same sign, for two random terms under one increasing function.

    So exp(u) > 2·exp(v) becomes exp(u - v) > 2, and log(u) > log(v) + 2 becomes u > exp(2)·v.
    """
    parts = split(value, is_noisy)
    shift = parts.pop((), ZERO)
    if len(parts) != 2:
        return None
    (left, a), (right, b) = sorted(parts.items(), key=lambda item: [(x.order, p) for x, p in item[0]])
    if all(factor.function is EXP for factor, _ in left + right):
        if len(signs(a)) > 1:  # the exponential is to keep the weight whose sign is known
            (left, a), (right, b) = (right, b), (left, a)
        return None if shift else a * monomial_value(left) * f.inverse(monomial_value(right)) + b
    (u, p), (v, q) = left[0], right[0]
    if len(left + right) > 2 or p != q or (p == 1) != (u.op == v.op == "log"):
        return None
    if (direction := signs(a)) not in ({1}, {-1}):
        return None
    (side,) = direction
    if p == 1:
        return None if a + b else (u.args[0] * f.exp(shift * f.inverse(a)) - v.args[0]) * side
    are_positive = all(factor.op != "base" and signs(factor.value) == {1} for factor in (u, v))
    if shift or p < 0 or signs(b) != {-side} or not are_positive:
        return None
    return (u.value * f.power(a * side, ONE / p) - v.value * f.power(-b * side, ONE / p)) * side


def _as_call(shift: Scalar, scale: Scalar, function: Definition, argument: Scalar) -> Monotone:
    # Comparisons lie below the general calls, which may be spelled out with them.
    from symrsv.exact.algebra.calls import call
    from symrsv.exact.algebra.reading import Reader, applied

    undo, sign = function.inverse, function.direction
    assert undo is not None
    named = next((other for other in defined().values() if other.form is undo), None)
    least, most = (None if end in (inf, -inf) else Reader()(sympy.S(end)) for end in function.range[:2])
    return Monotone(
        shift,
        scale,
        argument * sign,
        lambda x: call(function.name, x * sign),
        lambda y: (call(named.name, y) if named else applied(undo, y)) * sign,
        least,
        most,
    )


def _as_odd_power(value: Scalar, parts: dict[Monomial, Scalar]) -> Monotone | None:
    """Recognises an expanded a + c·(z + h)^n with n odd."""
    factors = {factor for monomial in parts for factor, _ in monomial}
    if len(factors) != 1:
        return None
    (z,) = factors
    n = max(monomial[0][1] for monomial in parts)
    if type(n) is not int or n < 3 or n % 2 == 0:
        return None
    scale = parts[((z, n),)]
    inner = z.value + parts.get(((z, n - 1),), ZERO) * f.inverse(scale * n)
    shift = value - scale * inner**n

    def odd_root(y: Scalar) -> Scalar | None:
        possible = signs(y)
        if len(possible - {0}) > 1:
            return None
        return -f.power(-y, fmpq(1, n)) if -1 in possible else f.power(y, fmpq(1, n))

    if is_random(shift) or type(inner) is not Poly:
        return None
    return Monotone(shift, scale, inner, lambda x: x**n, odd_root)
