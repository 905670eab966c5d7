"""Exponentials, logarithms, roots and constants."""

import sympy
from flint import arb

from symrsv.core.functions.base import NOT_NEGATIVE, POSITIVE, REALS, Definition

EXP = Definition(
    "exp",
    sympy.exp,
    domain=REALS,
    range=POSITIVE,
    direction=1,
    inverse=sympy.log,
    shape="smooth",
    kernel="numpy:exp",
    enclosure=arb.exp,
)
LOG = Definition(
    "log",
    sympy.log,
    domain=POSITIVE,
    fault="it takes the logarithm of a number that is not positive",
    direction=1,
    inverse=sympy.exp,
    shape="smooth",
    kernel="numpy:log",
    enclosure=arb.log,
)
SQRT = Definition(
    "sqrt",
    sympy.sqrt,
    domain=NOT_NEGATIVE,
    fault="it takes the square root of a negative number",
    range=NOT_NEGATIVE,
    direction=1,
    inverse=lambda y: y**2,
    shape="smooth",
    expansion=sympy.sqrt,
    kernel="numpy:sqrt",
    enclosure=arb.sqrt,
)
CBRT = Definition(
    "cbrt",
    sympy.cbrt,
    domain=NOT_NEGATIVE,
    fault="SymPy's cube root of a negative number is not real",
    range=NOT_NEGATIVE,
    direction=1,
    inverse=lambda y: y**3,
    shape="smooth",
    expansion=sympy.cbrt,
    kernel="numpy:cbrt",
    enclosure=lambda x: x if x.is_zero() else x.root(3),
)
PI = Definition(
    "pi",
    lambda: sympy.pi,
    arity=(0, 0),
    domain=REALS,
    range=POSITIVE,
    shape="smooth",
    enclosure=arb.pi,
)
EULER_GAMMA = Definition(
    "EulerGamma",
    lambda: sympy.EulerGamma,
    arity=(0, 0),
    domain=REALS,
    range=POSITIVE,
    shape="smooth",
    enclosure=arb.const_euler,
)
