"""The logistic function, its inverse and its integral."""

import sympy
from flint import arb, fmpq

from symrsv.core.functions.base import POSITIVE, REALS, Array, Definition, Span
from symrsv.core.functions.symbolic import InvertibleFunction


class sigmoid(InvertibleFunction):
    """The logistic function, ``1/(1 + exp(-x))``, as a SymPy function.

    Parameters
    ----------
    x : SymPy expression or number
        The log odds.

    Examples
    --------
    >>> import sympy
    >>> x = sympy.Symbol("x")
    >>> sr.sigmoid(x).diff(x)
    (1 - sigmoid(x))*sigmoid(x)
    >>> sr.sigmoid(x).rewrite(sympy.exp)
    1/(1 + exp(-x))
    >>> sr.sigmoid(1).evalf(6)
    0.731059
    """

    latex_name = r"\operatorname{sigmoid}"

    @classmethod
    def eval(cls, x: sympy.Expr) -> sympy.Expr | None:
        if isinstance(x, sympy.log) and x.args[0].is_Rational and x.args[0] > 0:
            return x.args[0] / (1 + x.args[0])
        return super().eval(x)

    @staticmethod
    def spelled_out(x: sympy.Expr) -> sympy.Expr:
        return 1 / (1 + sympy.exp(-x))

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return self * (1 - self)

    def _eval_rewrite_as_tanh(self, x: sympy.Expr, **hints: object) -> sympy.Expr:
        return (1 + sympy.tanh(x / 2)) / 2


def _log_odds(p: sympy.Expr) -> sympy.Expr:
    return sympy.log(p / (1 - p))


def _soft_ramp(x: sympy.Expr) -> sympy.Expr:
    return sympy.log(1 + sympy.exp(x))


def _sigmoid_array(x: Array) -> Array:
    import numpy as np

    return 1 / (1 + np.exp(-x))  # several times as fast as SciPy's expit, and as accurate


def _softplus_array(x: Array) -> Array:
    import numpy as np

    with np.errstate(over="ignore"):
        value = np.log1p(np.exp(x))
    return value if np.all(x < 700) else np.where(x < 700, value, x)  # past that, exp overflows


def _softplus_ball(x: arb) -> arb:
    return x + (-x).exp().log1p() if x > 0 else x.exp().log1p()


SIGMOID = sigmoid.definition = Definition(
    "sigmoid",
    sigmoid,
    domain=REALS,
    range=Span(0, 1),
    direction=1,
    inverse=_log_odds,
    shape="smooth",
    centre=fmpq(1, 2),
    kernel=_sigmoid_array,
    enclosure=lambda x: 1 / (1 + (-x).exp()),
)
LOGIT = Definition(
    "logit",
    _log_odds,
    domain=Span(0, 1),
    fault="logit needs a probability strictly between 0 and 1",
    direction=1,
    inverse=sigmoid,
    shape="smooth",
    expansion=_log_odds,
    kernel="scipy.special:logit",
    enclosure=lambda p: (p / (1 - p)).log(),
)
SOFTPLUS = Definition(
    "softplus",
    _soft_ramp,
    domain=REALS,
    range=POSITIVE,
    direction=1,
    inverse=lambda y: y + sympy.log(1 - sympy.exp(-y)),
    shape="smooth",
    expansion=_soft_ramp,
    kernel=_softplus_array,
    enclosure=_softplus_ball,
)
