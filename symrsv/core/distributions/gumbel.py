"""The Gumbel distribution of maxima."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import sympy
from flint import fmpq
from sympy import Expr, exp, gamma, log, oo

from symrsv.core.distributions.definition import Distribution, located, no_shape, unlocated
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.rules import not_negative
from symrsv.core.distributions.standard import Level, Standard, from_generating_function
from symrsv.core.functions.logistic import sigmoid

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array


class Gumbel(Noise):
    """``Gumbel(location, scale)``: the noise behind a choice model, skewed to the right.

    Parameters
    ----------
    location : number or SymPy expression
        The mode.
    scale : number or SymPy expression
        Not negative.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": sr.Gumbel(0, X)}), {"X": 0}, {"X": 1}).total
    EulerGamma
    """


class StandardGumbel(Standard):
    name = "Gumbel"

    def support(self) -> tuple[float, float]:
        return -inf, inf

    def density(self, x: Expr) -> Expr:
        return exp(-x - exp(-x))

    def cdf(self, x: Expr) -> Expr:
        return exp(-exp(-x))

    def quantile(self, level: Expr, *shape: Expr) -> Expr:
        return -log(-log(level))

    def moment(self, power: Expr, tilt: Expr, *shape: Expr) -> Expr:
        return from_generating_function(power, tilt, lambda t: gamma(1 - t))

    def absorbed(self, rate: Expr, *shape: Expr) -> tuple[Expr, Expr]:
        return sigmoid(-log(rate)), log(1 + rate)

    def tilts(self, *shape: Expr) -> tuple[Expr, Expr]:
        return -oo, sympy.S.One

    def array_tails(self, x: Array, *shape: Array) -> tuple[Array, Array]:
        import numpy as np

        return np.exp(-np.exp(-x)), -np.expm1(-np.exp(-x))

    def array_quantile(self, level: Level) -> Array:
        import numpy as np
        from scipy.special import log_ndtr

        return -np.log(np.maximum(-log_ndtr(level.score), 1e-300))


def _from_stats(scale: Expr, location: Expr, minimum: Expr) -> Expr:
    return -Gumbel(-location, scale) if minimum else Gumbel(location, scale)


DEFINITION = Distribution(
    Gumbel,
    arguments=("location", "scale"),
    rules=lambda location, scale: [not_negative(scale, "scale")],
    example=(1, fmpq(1, 2)),
    standard=StandardGumbel(),
    shape=no_shape,
    from_standard=located,
    to_standard=unlocated,
    spread=lambda location, scale: scale,
    stats={"GumbelDistribution": _from_stats},
)
