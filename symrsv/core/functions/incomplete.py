"""The functions in which the partial moments and logarithms of gamma and beta noise come out.

Their quick code covers the arguments that noise gives them. At any others, SymPy has the last word.
"""

from collections.abc import Callable
from functools import reduce

import sympy
from flint import acb, arb, ctx

from symrsv.core.functions.base import Array, Definition
from symrsv.core.functions.fallbacks import approximate_ball, numeric_value
from symrsv.core.precision import working_precision

_LARGE_ORDER, _BITS_AT_LARGE_ORDER = 2_000, 256
"""Past this order, flint may take minutes over more bits, and finds few of the lower gamma function's."""
_MOST_TERMS = 30_000
"""Enough for orders of a few million."""


def _lower_gamma_array(order: Array, x: Array) -> Array:
    from scipy.special import gamma, gammainc

    return gammainc(order, x) * gamma(order)


def _lower_gamma_ball(order: arb, x: arb) -> arb:
    if x.contains(0) and order > 0:
        return arb(0, (x.abs_upper() ** order / order).upper())
    if not order > _LARGE_ORDER:
        return order.gamma() - x.gamma_upper(order) if x > 2 * order + 100 else x.gamma_lower(order)
    with working_precision(min(ctx.prec, _BITS_AT_LARGE_ORDER)):
        if x > 1.01 * order:
            return order.gamma() - x.gamma_upper(order)
        return x**order * (-x).exp() / order * _rising_series(order, x)


def _rising_series(order: arb, x: arb) -> arb:
    """The sum over n of x**n / ((order + 1)···(order + n)). A geometric series bounds the terms left out."""
    whole = term = arb(1)
    for n in range(1, _MOST_TERMS):
        term *= x / (order + n)
        whole += term
        if n % 16 == 0 and term < whole * arb((1, -ctx.prec)):
            break
    ratio = x / (order + n + 1)
    return whole + arb(0, (term / (1 - ratio)).upper()) if ratio < 1 else arb.nan()


def _beta_array(a: Array, b: Array, start: Array, stop: Array) -> Array:
    from scipy.special import betainc

    return betainc(a, b, stop) - betainc(a, b, start)


def _beta_ball(a: arb, b: arb, start: arb, stop: arb) -> arb:
    def at(x: arb) -> arb:
        if x in (0, 1):
            return x
        # The series is quick only away from 1.
        return (
            1 - (1 - x).beta_lower(b, a, regularized=1)
            if x > (a + 1) / (a + b + 2)
            else x.beta_lower(a, b, regularized=1)
        )

    def below(x: arb) -> arb:
        """It rises with x, so a ball that reaches past 0 or 1 is taken by its ends."""
        ends = [x] if 0 < x < 1 else [x.lower().max(arb(0)), x.upper().min(arb(1))]
        return reduce(arb.union, map(at, ends))

    with working_precision(min(ctx.prec, _BITS_AT_LARGE_ORDER) if a + b > _LARGE_ORDER else ctx.prec):
        return below(stop) - below(start)


def _polygamma_array(order: Array, x: Array) -> Array:
    import numpy as np
    from scipy.special import polygamma

    return np.where((order == np.floor(order)) & (order >= 0), polygamma(order, x), np.nan)


def _polygamma_ball(order: arb, x: arb) -> arb:
    if not order.is_integer():
        return approximate_ball(sympy.polygamma, (order, x))
    return acb(x).polygamma(order).real


def _defined(
    form: sympy.FunctionClass, arity: int, kernel: Callable[..., Array], enclosure: Callable[..., arb]
) -> Definition:
    def on_arrays(*args: Array) -> Array:
        import numpy as np

        points = np.stack(np.broadcast_arrays(*args), axis=-1).reshape(-1, arity)
        values = np.array(np.broadcast_to(kernel(*args), np.broadcast(*args).shape), float)
        for place in np.flatnonzero(np.isnan(values).ravel() & np.isfinite(points).all(axis=1)):
            value = numeric_value(form, [*map(sympy.Rational, points[place])], 53)
            values.flat[place] = np.nan if value is None else float(value)
        return values

    def on_balls(*args: arb) -> arb:
        if form is sympy.lowergamma and args[1] < 0 and not args[0].is_integer():
            return arb.nan()  # it is not real there, and mpmath may never find that out
        if form is not sympy.polygamma and args[0].contains_integer() and not args[0] > 0:
            return arb.nan()  # a pole
        is_unusual = any(arg < 0 for arg in args) or any(end > 1 for end in args[2:])
        return approximate_ball(form, args) if is_unusual else enclosure(*args)

    return Definition(
        form.__name__, form, (arity, arity), shape="smooth", kernel=on_arrays, enclosure=on_balls
    )


LOWER_GAMMA = _defined(sympy.lowergamma, 2, _lower_gamma_array, _lower_gamma_ball)
REGULARISED_BETA = _defined(sympy.betainc_regularized, 4, _beta_array, _beta_ball)
POLYGAMMA = _defined(sympy.polygamma, 2, _polygamma_array, _polygamma_ball)
