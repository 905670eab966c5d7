"""Values on arrays and on balls for a function whose definition brings no code for them."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

import sympy
from flint import arb, ctx
from mpmath.libmp import NoConvergence

from symrsv.core.precision import working_precision
from symrsv.errors import NotApplicable, TooLarge

if TYPE_CHECKING:
    from symrsv.core.functions.base import Array, Form

_GUARD_BITS = 20
LARGEST_EXACT = 1_000
"""Past this, SymPy may take minutes over the exact value of a function such as ``bell`` or ``zeta``."""


def is_sympys(kind: object) -> bool:
    """Whether it is a function class that SymPy exports, as opposed to a transform or a user's class."""
    is_exported = isinstance(kind, sympy.FunctionClass) and vars(sympy).get(kind.__name__) is kind
    return is_exported and kind.__module__.startswith(("sympy.functions.", "sympy.core.mod"))


def numeric_value(form: "Form", args: Sequence[sympy.Expr], bits: int) -> sympy.Expr | None:
    """SymPy's value at numbers: nan unless it is finite and real, and None if SymPy knows of none."""
    is_large = is_sympys(form) and any(abs(arg) > LARGEST_EXACT for arg in args)
    if is_large and "combinatorial" in form.__module__:
        raise TooLarge(f"{form.__name__} takes numbers up to {LARGEST_EXACT:,} here. Use a smaller argument.")
    digits = bits // 3 + 1
    with working_precision(bits):
        try:
            # SymPy makes no attempt at an exact value where the arguments are floats.
            exact = form(*(_long_float(arg, digits) for arg in args)) if is_large else form(*args)
            value = exact.evalf(digits)
            if value.atoms(sympy.Function):
                value = spelled_out(exact).evalf(digits)
        except (ArithmeticError, ValueError, TypeError):  # how SymPy and mpmath refuse an argument
            return sympy.nan
        except (NoConvergence, RecursionError):
            raise TooLarge(
                f"{form.__name__} cannot be worked out at such large arguments. Use smaller ones."
            ) from None
    if value.atoms(sympy.Function):
        return None
    return value if value.is_Number and value.is_finite else sympy.nan


def _long_float(number: sympy.Expr, digits: int) -> sympy.Expr:
    """With so many digits after the point, and some to spare. A small whole number may be an order."""
    if number.is_Integer and abs(number) <= LARGEST_EXACT:
        return number
    return number.evalf(2 * digits + int(abs(number)).bit_length() // 3)


def spelled_out(call: sympy.Expr) -> sympy.Expr:
    """A call of a user's function in terms of SymPy's own, if its class says how."""
    if not (type(call).__module__ or "").startswith("sympy."):
        rewrites = [
            name.removeprefix("_eval_rewrite_as_") for name in vars(type(call)) if "_rewrite_as_" in name
        ]
        for candidate in (call.doit(), sympy.expand_func(call), *map(call.rewrite, rewrites)):
            if not candidate.has(type(call)):
                return candidate
    return call


def exact_number(ball: arb) -> sympy.Rational:
    """The middle of a ball."""
    mantissa, exponent = map(int, ball.mid().man_exp())
    return mantissa * sympy.Integer(2) ** exponent


def ball_of(number: sympy.Expr) -> arb:
    """A SymPy float or 0, exactly."""
    sign, mantissa, exponent, _ = sympy.Float(number)._mpf_
    return arb((int(-mantissa if sign else mantissa), int(exponent)))


def approximate_ball(form: "Form", args: Sequence[arb]) -> arb:
    """A ball around the values at the middle of the arguments, and at the ends of each."""
    if not all(arg.is_finite() and abs(arg) < 2**10_000 for arg in args):
        return arb.nan()
    bits, middle = ctx.prec, [exact_number(arg) for arg in args]
    points = [middle]
    for place, arg in enumerate(args):
        for end in () if arg.is_exact() else (arg.lower(), arg.upper()):
            points.append([*middle[:place], exact_number(end), *middle[place + 1 :]])
    values = [numeric_value(form, point, bits + _GUARD_BITS) for point in points]
    if any(value is None or value is sympy.nan for value in values):
        return arb.nan()
    centre, *others = map(ball_of, values)
    # A function that is coded in floats has no more than their digits, whatever is asked of it.
    trusted = min(bits, 50) if hasattr(form, "_imp_") else bits
    radius = sum((abs(other - centre) for other in others), abs(centre) * arb(2) ** -trusted)
    return centre + arb(0, radius.upper())


def lambdified(name: str, form: "Form") -> Callable[..., "Array"]:
    """The function on arrays, with nan for a value that is not real."""
    import numpy as np

    @cache
    def compiled(count: int) -> Callable[..., "Array"]:
        args = sympy.symbols(f"x:{count}", cls=sympy.Dummy)
        call = form(*args)
        return sympy.lambdify(args, call if hasattr(form, "_imp_") else spelled_out(call), ["scipy", "numpy"])

    def one_value(*point: float) -> float:
        if not np.isfinite(point).all():
            return np.nan
        value = numeric_value(form, [sympy.Rational(x) for x in point], 53)
        if value is None:
            raise NotApplicable(
                f"{name} has no numeric value. Give its class an `_imp_` method that takes arrays, "
                "or use `rsv`, which keeps it as a symbol."
            )
        return float(value)

    def function(*args: "Array") -> "Array":
        args = np.broadcast_arrays(*args)
        try:
            value = np.broadcast_to(compiled(len(args))(*args), args[0].shape)
        except (NameError, NotImplementedError, TypeError, ValueError, AttributeError):
            # There is no code for arrays, so each distinct point is taken by itself.
            points, places = np.unique(np.stack(args, -1).reshape(-1, len(args)), axis=0, return_inverse=True)
            value = np.array([one_value(*point) for point in points])[places].reshape(args[0].shape)
        undefined = np.isnan(args).any(axis=0) | (value.imag != 0)
        return np.where(undefined, np.nan, value.real).astype(float, copy=False)

    return function
