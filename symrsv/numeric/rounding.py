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

import numpy as np

from symrsv.numeric.arithmetic import EXACT, ROUNDING, Number
from symrsv.numeric.noise import Array

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FLOAT = np.finfo(float)
_WHOLE_UP_TO = 2.0**53


def shaken(
    number: Number,
    operands: Sequence[Array],
    salts: Array,
    size: Array | None = None,
    *,
    is_whole: bool = False,
    may_underflow: bool = False,
) -> Number:
    """The result of an operation, with a random rounding error in proportion to ``size``, or else to itself.

    Half of the salts take an overflow for the largest float, and an underflow for the smallest.
    """
    value, bound = number
    share = _hashed(operands, salts)
    if size is None:
        size = np.abs(value)
        for operand in operands:  # such as max(a, b) and 1*a, which are exact
            size = np.where(size == np.abs(operand), 0, size)
    error = np.where(np.isfinite(size) & (size >= _WHOLE_UP_TO * is_whole), ROUNDING * size * share, 0)
    value = np.where(share > 0, np.clip(value, -_FLOAT.max, _FLOAT.max), value) + error
    if may_underflow:
        is_lost = (np.abs(value) < _FLOAT.smallest_normal) & (share > 0)
        for operand in operands:
            is_lost = is_lost & (operand != 0)
        value = value + np.copysign(is_lost * _FLOAT.smallest_subnormal, value)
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
