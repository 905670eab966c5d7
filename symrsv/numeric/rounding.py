"""Simulated rounding errors, which show how far rounding can move a result.

A bound on the error of a long calculation is far too large, as it lets every error push the same way. So the
calculation is run again with a random error of a few last bits in each operation, and the two results are
compared. That is the stochastic arithmetic of Vignes (1993). In ``(1e17 + x) - 1e17`` the sum moves by about
30, and so does the result. In a chaotic map the errors grow until no digit is left, and in a stable one they
die out.

Each error is a hash of the operands and of a *salt*. So, as with real rounding, two worlds that repeat an
operation share its error, and it drops out of their difference.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from symrsv.core.functions import find
from symrsv.core.terms import Apply, Term
from symrsv.numeric.analysis import Traits
from symrsv.numeric.arithmetic import EXACT, ROUNDING, Number
from symrsv.numeric.noise import Array

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FLOAT = np.finfo(float)
_WHOLE_UP_TO = 2.0**53
_PAST_TIES = 64 * ROUNDING
"""Where a real difference was rounded away, the error is this large, so that it is not taken for a tie."""


def of_value(term: Term, traits: Traits, number: Number, args: Sequence[Array], salts: Array) -> Number:
    """A constant or a draw, with an error in its last bits."""
    share = _hashed([number[0], *args], salts)
    return _shaken(number, np.abs(number[0]), share, traits.is_whole(term))


def of_sum(term: Term, traits: Traits, number: Number, parts: Sequence[Array], salts: Array) -> Number:
    """A sum, with an error in the last bits of its largest parts."""
    share, size = _hashed(parts, salts), sum(map(np.abs, parts), EXACT)
    value, bound = _shaken(number, size, share, traits.is_whole(term))
    if bound is not EXACT:
        is_swamped = reduce(
            np.logical_or, ((part != 0) & (np.abs(part) < 4 * ROUNDING * size) for part in parts)
        )
        value = value + np.where(is_swamped, _PAST_TIES * size * share, 0)
    return value, bound


def of_operation(term: Apply, traits: Traits, number: Number, args: Sequence[Number], salts: Array) -> Number:
    """A product or a function's value, which may also have underflowed or reached the end of its range."""
    operands = [value for value, _ in args]
    share, size = _hashed(operands, salts), np.abs(number[0])
    for operand in operands:  # such as max(a, b) and 1*a, which are exact
        size = np.where(size == np.abs(operand), 0, size)
    value, bound = _shaken(number, size, share, traits.is_whole(term))
    if term.op in ("*", "**") or traits.is_positive(term):
        has_underflowed = (np.abs(value) < _FLOAT.smallest_normal) & (share > 0)
        for operand in operands:
            has_underflowed = has_underflowed & (operand != 0)
        value = value + np.copysign(has_underflowed * _FLOAT.smallest_subnormal, value)
    if bound is not EXACT and (function := find(term.op)):
        value = np.where(function.range.holds(number[0]) | (share < 0), value, value * (1 - _PAST_TIES))
    return value, bound


def _shaken(number: Number, size: Array, share: Array, is_whole: bool) -> Number:
    """The number with a ``share`` of the rounding error of a ``size``. An overflow may be a finite number."""
    value, bound = number
    error = np.where(np.isfinite(size) & (size >= _WHOLE_UP_TO * is_whole), ROUNDING * size * share, 0)
    value = np.where(share > 0, np.clip(value, -_FLOAT.max, _FLOAT.max), value) + error
    return value, bound if bound is EXACT else bound + np.abs(error)


def steadied(value: Array) -> Array:
    """The value, or the short binary number that it is within rounding of.

    A user's function may jump at such a number, as at 0.5, where real arithmetic has made no error.
    """
    short = value.astype(np.float32).astype(float)
    return np.where(np.abs(short - value) <= 16 * ROUNDING * np.abs(value), short, value)


def _hashed(operands: Sequence[Array], salts: Array) -> Array:
    """Numbers between -1 and 1 that look random, but depend on the operands and the salts alone."""
    bits = salts
    for operand in operands:
        bits = (bits ^ np.asarray(operand + 0.0).view(np.uint64)) * _MIXER
        bits ^= bits >> np.uint64(29)
    return (bits * _MIXER).view(np.int64) / 2.0**63
