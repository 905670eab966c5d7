"""The lognormal distribution, whose moments and partial moments are those of exp(z) for a normal z."""

from flint import fmpq
from sympy import exp, log

from symrsv.core.distributions.definition import Distribution, no_shape
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.normal import STANDARD_NORMAL
from symrsv.core.distributions.rules import not_negative


class LogNormal(Noise):
    """``LogNormal(mu, sigma)``: the exponential of a normal draw.

    Parameters
    ----------
    mu : number or SymPy expression
        The mean of the logarithm.
    sigma : number or SymPy expression
        The standard deviation of the logarithm, which is not negative.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": X*sr.LogNormal(0, 2)}), {"X": 0}, {"X": 1}).total
    exp(2)
    """


DEFINITION = Distribution(
    LogNormal,
    arguments=("mu", "sigma"),
    rules=lambda mu, sigma: [not_negative(sigma, "sigma")],
    example=(1, fmpq(1, 2)),
    standard=STANDARD_NORMAL,
    shape=no_shape,
    from_standard=lambda x, mu, sigma: exp(mu + sigma * x),
    to_standard=lambda value, mu, sigma: (log(value) - mu) / sigma,
    spread=lambda mu, sigma: sigma,
    mean_formula=lambda mu, sigma: exp(mu + sigma**2 / 2),
    stats={"LogNormalDistribution": LogNormal},
)
