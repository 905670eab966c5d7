"""Floating-point operations that can carry a bound on their rounding error.

A model's numbers are exact, so 0.1 + 0.2 must equal 0.3. Every jump and pole of the model language lies at a
whole number once a comparison is written as a difference. So one rule settles all ties: just ahead of a jump,
`snap` moves a value to the whole number that lies within its error bound, if there is one.

An undefined value is nan, and no operation drops one. An infinity is only an overflow.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeAlias

import numpy as np
from flint import fmpq

from symrsv.core.comparisons import RELATIONS
from symrsv.errors import TooLarge
from symrsv.numeric.noise import Array, scalar

Number: TypeAlias = tuple[Array, Array]
"""A value and its error bound, which is `EXACT` where there is no error or none is needed."""

EXACT = scalar(0)
ROUNDING = 2.0**-51
_LOOSEST = 1e-7
"""Worst-case bounds grow exponentially with depth while real errors do not, so they are held to this."""
_CANCELLED = 1e-3
"""A value whose error bound is more than this share of it may be what is left of a tie."""


def to_float(number: fmpq) -> float:
    try:
        value = int(number.p) / int(number.q)
    except OverflowError:
        value = 0
    if number and not value:
        raise TooLarge(
            "A number here is outside the range of floats, about 1e-308 to 1e308. "
            "Rescale the model, or use `rsv`."
        )
    return value


def snap(number: Number) -> Array:
    value, error = number
    if error is EXACT:
        return value
    whole = np.rint(value)
    return np.where(np.abs(value - whole) <= error, whole, value)


def limited(number: Number) -> Number:
    """The number with its error bound held down, so that a value that dwindles is not taken for 0."""
    value, error = number
    if error is EXACT:
        return number
    size = np.abs(value)
    return value, np.fmin(error, _LOOSEST * (size + (error > _CANCELLED * size)))


def undefined_with(value: Array, *operands: Array) -> Array:
    """``value``, but nan wherever an operand is."""
    for operand in operands:
        if (undefined := np.isnan(operand)).any():
            value = np.where(undefined, np.nan, value)
    return value


def choose(condition: Array, then: Number, otherwise: Number) -> Number:
    exact = then[1] is EXACT and otherwise[1] is EXACT
    error = EXACT if exact else np.where(condition, then[1], otherwise[1])
    return np.where(condition, then[0], otherwise[0]), error


def weighted_sum(constant: float, weights: Sequence[float], terms: Sequence[Number], bounded: bool) -> Number:
    total, size, inherited = scalar(constant), scalar(abs(constant)), EXACT
    # Small arrays go first, so that few additions are at the full size.
    for weight, (value, error) in sorted(zip(weights, terms, strict=True), key=lambda pair: pair[1][0].size):
        part = value if weight == 1 else weight * value
        if bounded:
            size = size + np.abs(part)
            inherited = inherited if error is EXACT else inherited + abs(weight) * error
        if total.shape == part.shape:
            total += part
        elif part is not value and total.size == 1 and part.ndim >= total.ndim:
            part += total
            total = part
        else:
            total = total + part
    return total, inherited + ROUNDING * (1 + len(terms) / 4) * size if bounded else EXACT


def product(factors: Sequence[Number], bounded: bool) -> Number:
    def times(left: Number, right: Number) -> Number:
        value = left[0] * right[0]
        if not bounded:
            return value, EXACT
        return value, np.abs(left[0]) * right[1] + np.abs(right[0]) * left[1] + ROUNDING * np.abs(value)

    return reduce(times, sorted(factors, key=lambda factor: factor[0].size))


def applied(function: Callable[..., Array], args: Sequence[Number], bounded: bool) -> Number:
    """The function's value. Its error is what each argument's error does to it."""
    values = [value for value, _ in args]
    result = function(*values)
    if not bounded:
        return result, EXACT
    error = ROUNDING * np.abs(result)
    for place, (value, slack) in enumerate(args):
        if slack is not EXACT:
            moved = function(*values[:place], value + slack, *values[place + 1 :])
            error = error + np.fmax(np.abs(moved - result), 0)
    return limited((result, error))


def reciprocal(x: Array) -> Array:
    return 1 / x if x.all() else np.where(x == 0, np.nan, 1 / x)


def power(base: Array, exponent: Array) -> Array:
    if exponent.ndim == 0 and exponent == 2:
        return base * base
    value = np.power(base, exponent)
    if np.any(exponent < 0):
        value = np.where((base == 0) & (exponent < 0), np.nan, value)
    return undefined_with(value, base, exponent)


def truth(relation: str, gap: Array) -> Array:
    """1 or 0 for a comparison, given the difference of its two sides."""
    return undefined_with(np.asarray(RELATIONS[relation](gap, 0), float), gap)
