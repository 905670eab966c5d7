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

WORKING_DIGITS = 60
_SMALL, _LARGEST_PART = 200, 20_000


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
    """The value to 15 digits or more, of any magnitude; or None if it is not a real number."""
    if isinstance(value, sympy.Rational):
        return mpmath.mpf(value.p) / value.q
    if isinstance(value, sympy.Expr):
        return precise(value)
    if isinstance(value, int | float) and mpmath.isfinite(value):
        return mpmath.mpf(value)
    return None


def precise(expr: sympy.Expr) -> mpmath.mpf | None:
    """A real constant to nearly `WORKING_DIGITS`; None for anything else."""
    try:
        with mpmath.workdps(WORKING_DIGITS):
            return _evaluated(expr) if fits(expr, _SMALL, _SMALL) else _combined(expr, {})
    except (ValueError, RecursionError):
        return None


def _combined(expr: sympy.Expr, known: dict[int, mpmath.mpf]) -> mpmath.mpf:
    """A mean over a population has many terms made of few distinct parts, which SymPy would keep redoing."""
    if id(expr) not in known:
        if expr.is_Rational:
            number = mpmath.mpf(expr.p) / expr.q
        elif expr.is_Add:
            terms = [_combined(arg, known) for arg in expr.args]
            number = mpmath.fsum(terms)
            number *= abs(number) > max(map(abs, terms)) / 10 ** (WORKING_DIGITS - 5)
        elif expr.is_Mul:
            number = mpmath.fprod(_combined(arg, known) for arg in expr.args)
        elif expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
            number = _combined(expr.base, known) ** expr.exp.p
        else:
            number = _evaluated(expr)
        known[id(expr)] = number
    return known[id(expr)]


@lru_cache(maxsize=50_000)
def _evaluated(expr: sympy.Expr) -> mpmath.mpf:
    if not (fits(expr, _LARGEST_PART, _SMALL) and expr.is_number):
        raise ValueError
    try:
        number = expr.evalf(WORKING_DIGITS)
    except ArithmeticError:  # beyond any exponent, or a floor that needs more digits
        raise ValueError from None
    if not (number.is_Float or number.is_zero):
        raise ValueError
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
