"""The exponential distribution: a gamma of shape 1."""

from symrsv.core.distributions.definition import Distribution
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.gamma import STANDARD_GAMMA
from symrsv.core.distributions.rules import positive


class Exponential(Noise):
    """``Exponential(rate)``: a waiting time whose mean is ``1/rate``.

    Parameters
    ----------
    rate : number or SymPy expression
        Positive.

    Examples
    --------
    >>> from sympy.abc import X
    >>> sr.rsv(sr.Model({"Y": sr.Exponential(1 + X)}), {"X": 0}, {"X": 1}).total
    -1/2
    """


DEFINITION = Distribution(
    Exponential,
    arguments=("rate",),
    rules=lambda rate: [positive(rate, "rate")],
    example=(2,),
    standard=STANDARD_GAMMA,
    shape=lambda rate: (1,),
    from_standard=lambda x, rate: x / rate,
    to_standard=lambda value, rate: value * rate,
    stats={"ExponentialDistribution": Exponential},
)
