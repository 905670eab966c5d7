"""The Weibull distribution: a power of an exponential draw."""

from flint import fmpq
from sympy import gamma

from symrsv.core.distributions.definition import Distribution
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.gamma import STANDARD_GAMMA
from symrsv.core.distributions.rules import positive


class Weibull(Noise):
    """``Weibull(shape, scale)``: a time that passes t with probability ``exp(-(t/scale)**shape)``.

    Parameters
    ----------
    shape : number or SymPy expression
        Positive.
    scale : number or SymPy expression
        Positive.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": sr.Weibull(2, 1 + X)**2}), {"X": 0}, {"X": 1}).total
    3
    """


DEFINITION = Distribution(
    Weibull,
    arguments=("shape", "scale"),
    rules=lambda shape, scale: [positive(shape, "shape"), positive(scale, "scale")],
    example=(fmpq(3, 2), 2),
    standard=STANDARD_GAMMA,
    shape=lambda shape, scale: (1,),
    from_standard=lambda x, shape, scale: scale * x ** (1 / shape),
    to_standard=lambda value, shape, scale: (value / scale) ** shape,
    mean_formula=lambda shape, scale: scale * gamma(1 + 1 / shape),
    stats={"WeibullDistribution": lambda scale, shape: Weibull(shape, scale)},
)
