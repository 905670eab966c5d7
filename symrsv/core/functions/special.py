"""The gamma function and Lambert's W."""

from math import inf

import sympy
from flint import arb

from symrsv.core.functions.base import POSITIVE, REALS, Array, Definition, Span
from symrsv.core.terms import ONE, ZERO, Apply, Term, apply


def _off_the_poles(x: Term) -> Term:
    return Apply("or", (Apply(">", (x, ZERO)), Apply("!=", (x, Apply("floor", (x,))))))


def _gamma_array(x: Array) -> Array:
    import numpy as np
    from scipy.special import gamma

    return np.where((x <= 0) & (x == np.floor(x)), np.nan, gamma(x))


def _lambert_array(x: Array) -> Array:
    import numpy as np
    from scipy.special import lambertw

    value = lambertw(x)
    return np.where(value.imag == 0, value.real, np.nan)


GAMMA = Definition(
    "gamma",
    sympy.gamma,
    domain=REALS,
    condition=_off_the_poles,
    fault="gamma is infinite at 0 and at the negative whole numbers",
    shape="smooth",
    positive_on=POSITIVE,
    kernel=_gamma_array,
    enclosure=arb.gamma,
)
FACTORIAL = Definition(
    "factorial",
    sympy.factorial,
    domain=REALS,
    condition=lambda x: _off_the_poles(apply("+", x, ONE)),
    fault="a negative whole number has no factorial",
    shape="smooth",
    positive_on=Span(-1, inf),
    kernel=lambda x: _gamma_array(x + 1),
    enclosure=lambda x: (x + 1).gamma(),
)
LOG_GAMMA = Definition(
    "loggamma",
    sympy.loggamma,
    domain=POSITIVE,
    fault="loggamma needs a positive number",
    shape="smooth",
    kernel="scipy.special:gammaln",
    enclosure=arb.lgamma,
)
LAMBERT_W = Definition(
    "LambertW",
    sympy.LambertW,
    domain=REALS,
    condition=lambda x: Apply(">=", (x, Apply("neg", (Apply("exp", (-ONE,)),)))),
    fault="LambertW needs a number that is at least -exp(-1)",
    range=Span(-1, inf, "[)"),
    direction=1,
    inverse=lambda y: y * sympy.exp(y),
    shape="smooth",
    kernel=_lambert_array,
    enclosure=arb.lambertw,
)
