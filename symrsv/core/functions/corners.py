"""The functions with corners or jumps."""

from collections.abc import Callable
from functools import reduce
from math import ceil, floor
from pkgutil import resolve_name

import sympy
from flint import arb

from symrsv.core.functions.base import NOT_NEGATIVE, REALS, Array, Definition, Span
from symrsv.core.terms import ZERO, Apply


def _across(kernel: str) -> Callable[..., Array]:
    return lambda *args: reduce(resolve_name(kernel), args)


def _positive_part(x: sympy.Expr) -> sympy.Expr:
    return sympy.Max(x, 0, evaluate=sympy.S(x).is_Number)


ABS = Definition(
    "abs",
    sympy.Abs,
    domain=REALS,
    range=NOT_NEGATIVE,
    shape="corner",
    is_even=True,
    outward=1,
    exact=abs,
    kernel="numpy:abs",
    enclosure=abs,
)
MIN = Definition(
    "min",
    sympy.Min,
    arity=(2, None),
    domain=REALS,
    direction=1,
    shape="corner",
    exact=min,
    kernel=_across("numpy:minimum"),
    enclosure=lambda *args: reduce(arb.min, args),
)
MAX = Definition(
    "max",
    sympy.Max,
    arity=(2, None),
    domain=REALS,
    direction=1,
    shape="corner",
    exact=max,
    kernel=_across("numpy:maximum"),
    enclosure=lambda *args: reduce(arb.max, args),
)
RELU = Definition(
    "relu",
    _positive_part,
    domain=REALS,
    range=NOT_NEGATIVE,
    direction=1,
    shape="corner",
    expansion=_positive_part,
    kernel=lambda x: x.clip(min=0),
    enclosure=lambda x: x.max(arb(0)),
)
SIGN = Definition(
    "sign",
    sympy.sign,
    domain=REALS,
    range=Span(-1, 1, "[]"),
    direction=1,
    shape="jump",
    centre=ZERO,
    is_whole=True,
    kernel="numpy:sign",
    enclosure=arb.sgn,
)
FLOOR = Definition(
    "floor",
    sympy.floor,
    domain=REALS,
    direction=1,
    shape="jump",
    is_whole=True,
    exact=floor,
    kernel="numpy:floor",
    enclosure=arb.floor,
)
CEIL = Definition(
    "ceil",
    sympy.ceiling,
    domain=REALS,
    direction=1,
    shape="jump",
    is_whole=True,
    exact=ceil,
    kernel="numpy:ceil",
    enclosure=arb.ceil,
)
FRAC = Definition(
    "frac",
    sympy.frac,
    domain=REALS,
    range=Span(0, 1, "[)"),
    shape="jump",
    expansion=lambda x: x - sympy.floor(x),
    kernel=lambda x: x % 1,
    enclosure=lambda x: x - x.floor(),
)
MOD = Definition(
    "Mod",
    sympy.Mod,
    arity=(2, 2),
    domain=REALS,
    condition=lambda x, y: Apply("!=", (y, ZERO)),
    fault="it divides by 0",
    expansion=lambda x, y: x - y * sympy.floor(x / y),
    kernel="numpy:mod",
    enclosure=lambda x, y: x - y * (x / y).floor(),
)


def _step(x: sympy.Expr, at_zero: sympy.Expr = sympy.S.Half) -> sympy.Expr:
    return sympy.Piecewise((at_zero, x >= 0), (0, True)) + sympy.Piecewise((1 - at_zero, x > 0), (0, True))


def _step_array(x: Array, at_zero: "Array | float" = 0.5) -> Array:
    return resolve_name("numpy:heaviside")(x, at_zero) + 0 * at_zero


def _step_ball(x: arb, at_zero: arb | float = 0.5) -> arb:
    return (1 + x.sgn()) / 2 + (1 - abs(x.sgn())) * (arb(at_zero) - 0.5)


HEAVISIDE = Definition(
    "Heaviside",
    sympy.Heaviside,
    arity=(1, 2),
    domain=REALS,
    shape="jump",
    expansion=_step,
    kernel=_step_array,
    enclosure=_step_ball,
)
