"""The circular and hyperbolic functions, and their inverses."""

from math import inf

import sympy
from flint import arb

from symrsv.core.functions.base import NOT_NEGATIVE, REALS, Definition, Span
from symrsv.core.terms import ZERO, Apply

_UNIT = Span(-1, 1, "[]")
_QUARTER_TURN = sympy.Mul(sympy.S.Half, sympy.pi, evaluate=False)

SIN = Definition(
    "sin",
    sympy.sin,
    domain=REALS,
    range=_UNIT,
    shape="smooth",
    centre=ZERO,
    kernel="numpy:sin",
    enclosure=arb.sin,
)
COS = Definition(
    "cos",
    sympy.cos,
    domain=REALS,
    range=_UNIT,
    shape="smooth",
    is_even=True,
    kernel="numpy:cos",
    enclosure=arb.cos,
)
TAN = Definition(
    "tan",
    sympy.tan,
    domain=REALS,
    condition=lambda x: Apply("!=", (Apply("cos", (x,)), ZERO)),
    fault="the tangent is infinite there",
    shape="smooth",
    centre=ZERO,
    kernel="numpy:tan",
    enclosure=arb.tan,
)
ASIN = Definition(
    "asin",
    sympy.asin,
    domain=_UNIT,
    fault="asin needs a number from -1 to 1",
    range=Span(-_QUARTER_TURN, _QUARTER_TURN, "[]"),
    direction=1,
    inverse=sympy.sin,
    shape="smooth",
    centre=ZERO,
    kernel="numpy:arcsin",
    enclosure=arb.asin,
)
ACOS = Definition(
    "acos",
    sympy.acos,
    domain=_UNIT,
    fault="acos needs a number from -1 to 1",
    range=Span(0, sympy.pi, "[]"),
    direction=-1,
    inverse=sympy.cos,
    shape="smooth",
    kernel="numpy:arccos",
    enclosure=arb.acos,
)
ATAN = Definition(
    "atan",
    sympy.atan,
    domain=REALS,
    range=Span(-_QUARTER_TURN, _QUARTER_TURN),
    direction=1,
    inverse=sympy.tan,
    shape="smooth",
    centre=ZERO,
    kernel="numpy:arctan",
    enclosure=arb.atan,
)
SINH = Definition(
    "sinh",
    sympy.sinh,
    domain=REALS,
    direction=1,
    inverse=sympy.asinh,
    shape="smooth",
    centre=ZERO,
    kernel="numpy:sinh",
    enclosure=arb.sinh,
)
COSH = Definition(
    "cosh",
    sympy.cosh,
    domain=REALS,
    range=Span(1, inf, "[)"),
    shape="smooth",
    is_even=True,
    outward=1,
    kernel="numpy:cosh",
    enclosure=arb.cosh,
)
TANH = Definition(
    "tanh",
    sympy.tanh,
    domain=REALS,
    range=Span(-1, 1),
    direction=1,
    inverse=sympy.atanh,
    shape="smooth",
    centre=ZERO,
    kernel="numpy:tanh",
    enclosure=arb.tanh,
)
ASINH = Definition(
    "asinh",
    sympy.asinh,
    domain=REALS,
    direction=1,
    inverse=sympy.sinh,
    shape="smooth",
    centre=ZERO,
    kernel="numpy:arcsinh",
    enclosure=arb.asinh,
)
ACOSH = Definition(
    "acosh",
    sympy.acosh,
    domain=Span(1, inf, "[)"),
    fault="acosh needs a number that is at least 1",
    range=NOT_NEGATIVE,
    direction=1,
    inverse=sympy.cosh,
    shape="smooth",
    kernel="numpy:arccosh",
    enclosure=arb.acosh,
)
ATANH = Definition(
    "atanh",
    sympy.atanh,
    domain=Span(-1, 1),
    fault="atanh needs a number strictly between -1 and 1",
    direction=1,
    inverse=sympy.tanh,
    shape="smooth",
    centre=ZERO,
    kernel="numpy:arctanh",
    enclosure=arb.atanh,
)
