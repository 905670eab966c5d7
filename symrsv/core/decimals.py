"""Numbers as decimals for people. No digit is shown that is not certain."""

import math

import sympy
from flint import arb, fmpz

from symrsv.core.precision import working_precision

DIGITS = 6
"""The significant digits that people are shown."""


def decimal_text(number: float | arb, digits: int = DIGITS) -> str:
    """A float or a ball, rounded to ``digits`` but never within its whole part."""
    if isinstance(number, arb):
        if number.contains(0):
            return "0" if number.is_zero() else f"0 ± {float(number.abs_upper()):.0e}"
        certain = max(1, int((number.rel_accuracy_bits() - 1) * math.log10(2)))
        if certain < 15 or not 1e-300 < abs(number) < 1e300:
            with working_precision(200):
                mantissa, _, exponent = number.mid().str(min(digits, certain), radius=False).partition("e")
            mantissa = mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa
            return f"{mantissa}e{exponent}" if exponent else mantissa
    number = float(number)
    return f"{number:.0f}" if 10**digits - 1 <= abs(number) < 1e15 else f"{number:z.{digits}g}"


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
