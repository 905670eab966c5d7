"""The functions in which the partial moments and logarithms of gamma and beta noise come out.

Their quick code covers the arguments that noise gives them. At any others, SymPy has the last word.
"""

from collections.abc import Callable

import sympy
from flint import acb, arb

from symrsv.core.functions.base import Array, Definition
from symrsv.core.functions.fallbacks import approximate_ball, numeric_value


def _lower_gamma_array(order: Array, x: Array) -> Array:
    from scipy.special import gamma, gammainc

    return gammainc(order, x) * gamma(order)


def _beta_array(a: Array, b: Array, start: Array, stop: Array) -> Array:
    from scipy.special import betainc

    return betainc(a, b, stop) - betainc(a, b, start)


def _beta_ball(a: arb, b: arb, start: arb, stop: arb) -> arb:
    return stop.beta_lower(a, b, regularized=1) - (0 if start == 0 else start.beta_lower(a, b, regularized=1))


def _polygamma_array(order: Array, x: Array) -> Array:
    import numpy as np
    from scipy.special import polygamma

    return np.where((order == np.floor(order)) & (order >= 0), polygamma(order, x), np.nan)


def _polygamma_ball(order: arb, x: arb) -> arb:
    return acb(x).polygamma(order).real if order.is_integer() else arb.nan()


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
        value = enclosure(*args) if args[0] >= 0 else arb.nan()
        is_point = all(arg.is_exact() or arg.rel_accuracy_bits() > 40 for arg in args)
        return value if value.is_finite() or not is_point else approximate_ball(form, args)

    return Definition(
        form.__name__, form, (arity, arity), shape="smooth", kernel=on_arrays, enclosure=on_balls
    )


LOWER_GAMMA = _defined(sympy.lowergamma, 2, _lower_gamma_array, lambda order, x: x.gamma_lower(order))
REGULARISED_BETA = _defined(sympy.betainc_regularized, 4, _beta_array, _beta_ball)
POLYGAMMA = _defined(sympy.polygamma, 2, _polygamma_array, _polygamma_ball)
