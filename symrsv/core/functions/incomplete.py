"""The functions in which the partial moments and logarithms of gamma and beta noise come out."""

import sympy
from flint import acb, arb

from symrsv.core.functions.base import NOT_NEGATIVE, POSITIVE, Array, Definition
from symrsv.core.terms import ONE, ZERO, Apply, Term


def _is_beta_range(a: Term, b: Term, *ends: Term) -> Term:
    return Apply("and", (Apply(">", (b, ZERO)), *(Apply("<= <=", (ZERO, end, ONE)) for end in ends)))


def _is_polygamma_point(order: Term, x: Term) -> Term:
    return Apply("and", (Apply("==", (order, Apply("floor", (order,)))), Apply(">", (x, ZERO))))


def _polygamma_array(order: Array, x: Array) -> Array:
    import numpy as np
    from scipy.special import polygamma

    return np.where((order == np.floor(order)) & (x > 0), polygamma(order, x), np.nan)


def _lower_gamma_array(order: Array, x: Array) -> Array:
    from scipy.special import gamma, gammainc

    return gammainc(order, x) * gamma(order)


def _beta_array(a: Array, b: Array, start: Array, stop: Array) -> Array:
    from scipy.special import betainc

    return betainc(a, b, stop) - betainc(a, b, start)


def _beta_ball(a: arb, b: arb, start: arb, stop: arb) -> arb:
    return stop.beta_lower(a, b, regularized=1) - (0 if start == 0 else start.beta_lower(a, b, regularized=1))


def _polygamma_ball(order: arb, x: arb) -> arb:
    value = acb(x).polygamma(order)
    return value.real if value.imag.contains(0) else arb.nan()


LOWER_GAMMA = Definition(
    "lowergamma",
    sympy.lowergamma,
    arity=(2, 2),
    domain=POSITIVE,
    condition=lambda order, x: Apply(">=", (x, ZERO)),
    fault="lowergamma needs a positive order and a point that is not negative",
    shape="smooth",
    kernel=_lower_gamma_array,
    enclosure=lambda order, x: x.gamma_lower(order),
)
REGULARISED_BETA = Definition(
    "betainc_regularized",
    sympy.betainc_regularized,
    arity=(4, 4),
    domain=POSITIVE,
    condition=_is_beta_range,
    fault="betainc_regularized needs positive shapes, and ends between 0 and 1",
    shape="smooth",
    kernel=_beta_array,
    enclosure=_beta_ball,
)
POLYGAMMA = Definition(
    "polygamma",
    sympy.polygamma,
    arity=(2, 2),
    domain=NOT_NEGATIVE,
    condition=_is_polygamma_point,
    fault="polygamma needs a whole order and a positive point",
    shape="smooth",
    kernel=_polygamma_array,
    enclosure=_polygamma_ball,
)
