"""Values as decimals."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

import mpmath
import sympy
from flint import fmpz

DIGITS = 6
"""The significant digits that people are shown."""

_LARGEST_EVALUATED = 100_000
_DEEPEST_EVALUATED = 100


def _parts(expr: sympy.Basic) -> Iterator[int]:
    """The depth of each part of the expression."""
    pending = [iter((expr,))]
    while pending:
        part = next(pending[-1], None)
        if part is None:
            pending.pop()
        else:
            yield len(pending)
            pending.append(iter(getattr(part, "args", ())))


def fits(expr: sympy.Basic, size: int, depth: int) -> bool:
    """Whether the expression is no larger and no deeper than this. It looks at ``size`` parts at most."""
    depths = list(islice(_parts(expr), size + 1))
    return len(depths) <= size and max(depths) <= depth


def approximate(value: Any) -> mpmath.mpf | None:
    """The value to 15 digits, of any magnitude; or None for a formula, or a constant too long to work out."""
    if isinstance(value, sympy.Rational):
        return mpmath.mpf(value.p) / value.q
    if isinstance(value, sympy.Expr):
        return _constant(value) if fits(value, _LARGEST_EVALUATED, _DEEPEST_EVALUATED) else None
    if isinstance(value, int | float) and mpmath.isfinite(value):
        return mpmath.mpf(value)
    return None


@lru_cache(maxsize=256)
def _constant(expr: sympy.Expr) -> mpmath.mpf | None:
    number = expr.evalf(17) if expr.is_number else None
    if number is None or not (number.is_Float or number.is_zero):
        return None
    # Where everything cancels, SymPy gives a bound that has no significant digit.
    return mpmath.mpf(number._mpf_) if number.is_Float and number._prec > 1 else mpmath.mpf(0)


def as_float(value: Any) -> float | None:
    """The value as a float, where one can hold it."""
    if isinstance(value, sympy.Rational) and abs(value.p.bit_length() - value.q.bit_length()) < 1000:
        return value.p / value.q
    number = approximate(value)
    return float(number) if number is not None and math.isfinite(number) else None


def decimal_text(number: Any, digits: int = DIGITS) -> str:
    """A float or an `mpmath.mpf`, rounded to ``digits`` but never within its whole part."""
    if not number:
        return "0"
    if not 1e-300 < abs(number) < 1e300:
        return mpmath.nstr(mpmath.mpf(number), digits).replace(".0e", "e")
    if 10**digits - 1 <= abs(number) < 1e15:
        return f"{float(number):.0f}"
    return f"{float(number):.{digits}g}"


def measured_text(number: float, error: float, digits: int = 3) -> str:
    """The number, rounded where its error has ``digits`` significant digits."""
    places = digits - 1 - math.floor(math.log10(error)) if 0 < error < math.inf else math.inf
    if places > 9 or abs(number) > 1e15:
        return decimal_text(number, digits if number == error else DIGITS)
    return f"{number:z.{max(places, 0)}f}"


def exact_decimal(number: sympy.Rational) -> str | None:
    """All the digits of a fraction whose decimal expansion ends."""
    places = number.q.bit_length()
    scaled, remainder = divmod(abs(fmpz(number.p)) * fmpz(10) ** places, number.q)
    if remainder:
        return None
    digits = str(scaled).zfill(places + 1)
    return f"{'-' * (number.p < 0)}{digits[:-places]}.{digits[-places:]}".rstrip("0").rstrip(".")
