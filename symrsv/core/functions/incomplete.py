"""The functions in which the partial moments and logarithms of gamma and beta noise come out."""

import sympy
from flint import acb, arb

from symrsv.core.functions.base import Array, Definition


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
    shape="smooth",
    kernel=_lower_gamma_array,
    enclosure=lambda order, x: x.gamma_lower(order),
)
REGULARISED_BETA = Definition(
    "betainc_regularized",
    sympy.betainc_regularized,
    arity=(4, 4),
    shape="smooth",
    kernel=_beta_array,
    enclosure=_beta_ball,
)
POLYGAMMA = Definition("polygamma", sympy.polygamma, arity=(2, 2), shape="smooth", enclosure=_polygamma_ball)
