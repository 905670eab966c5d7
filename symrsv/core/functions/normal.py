"""The standard normal's density, distribution function and quantile, and the error functions."""

import sympy
from flint import arb, fmpq

from symrsv.core.functions.base import REALS, Array, Definition, Span
from symrsv.core.functions.symbolic import InvertibleFunction, WholeFunction
from symrsv.core.terms import ONE, ZERO


class phi(WholeFunction):
    """The density of the standard normal, as a SymPy function.

    Parameters
    ----------
    x : SymPy expression or number
        The point at which it is taken.

    Examples
    --------
    >>> import sympy
    >>> x = sympy.Symbol("x")
    >>> sr.phi(x).diff(x)
    -x*phi(x)
    >>> sr.phi(0).rewrite(sympy.exp)
    sqrt(2)/(2*sqrt(pi))
    >>> sr.phi(1).evalf(6)
    0.241971
    """

    latex_name = r"\phi"

    @staticmethod
    def spelled_out(x: sympy.Expr) -> sympy.Expr:
        return sympy.exp(-(x**2) / 2) / sympy.sqrt(2 * sympy.pi)

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return -self.args[0] * self


class Phi(InvertibleFunction):
    """The distribution function of the standard normal, as a SymPy function.

    Parameters
    ----------
    x : SymPy expression or number
        The point below which the probability is taken.

    Examples
    --------
    >>> import sympy
    >>> x = sympy.Symbol("x")
    >>> sr.Phi(x).diff(x)
    phi(x)
    >>> sympy.simplify(sr.Phi(x) + sr.Phi(-x))
    1
    >>> sympy.solve(sr.Phi(x) - sympy.Rational(3, 4))
    [sqrt(2)*erfinv(1/2)]
    """

    latex_name = r"\Phi"

    @classmethod
    def eval(cls, x: sympy.Expr) -> sympy.Expr | None:
        if x.is_Mul and len(x.args) <= 3 and any(isinstance(factor, sympy.erfinv) for factor in x.args):
            scale, quantile = x.as_independent(sympy.erfinv)
            if isinstance(quantile, sympy.erfinv) and scale**2 == 2:
                return (1 + sympy.sign(scale) * quantile.args[0]) / 2
        return super().eval(x)

    @staticmethod
    def spelled_out(x: sympy.Expr) -> sympy.Expr:
        # Unlike (1 + erf)/2, this keeps its digits in the lower tail.
        return sympy.erfc(-x / sympy.sqrt(2), evaluate=not x.is_finite and x.is_number) / 2

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return phi(self.args[0])

    def _eval_rewrite_as_erf(self, x: sympy.Expr, **hints: object) -> sympy.Expr:
        return (1 + sympy.erf(x / sympy.sqrt(2))) / 2

    def _eval_expand_func(self, **hints: object) -> sympy.Expr:
        return self._eval_rewrite_as_erf(*self.args)


def _quantile(p: sympy.Expr) -> sympy.Expr:
    return sympy.sqrt(2) * sympy.erfinv(2 * p - 1)


def _density_array(x: Array) -> Array:
    import numpy as np

    return np.exp(-0.5 * x * x) / np.sqrt(2 * np.pi)


DENSITY = phi.definition = Definition(
    "phi",
    phi,
    domain=REALS,
    range=Span(0, sympy.Rational(2, 5)),
    shape="smooth",
    is_even=True,
    outward=-1,
    kernel=_density_array,
    enclosure=lambda x: (-x * x / 2).exp() / (2 * arb.pi()).sqrt(),
)
CDF = Phi.definition = Definition(
    "Phi",
    Phi,
    domain=REALS,
    range=Span(0, 1),
    direction=1,
    inverse=_quantile,
    shape="smooth",
    centre=fmpq(1, 2),
    kernel="scipy.special:ndtr",
    enclosure=lambda x: (-x / arb(2).sqrt()).erfc() / 2,
)
PROBIT = Definition(
    "probit",
    _quantile,
    domain=Span(0, 1),
    fault="probit needs a probability strictly between 0 and 1",
    direction=1,
    inverse=Phi,
    shape="smooth",
    kernel="scipy.special:ndtri",
    enclosure=lambda p: -arb(2).sqrt() * (2 * p).erfcinv(),
)
ERF = Definition(
    "erf",
    sympy.erf,
    domain=REALS,
    range=Span(-1, 1),
    direction=1,
    inverse=sympy.erfinv,
    shape="smooth",
    centre=ZERO,
    kernel="scipy.special:erf",
    enclosure=arb.erf,
)
ERFC = Definition(
    "erfc",
    sympy.erfc,
    domain=REALS,
    range=Span(0, 2),
    direction=-1,
    inverse=sympy.erfcinv,
    shape="smooth",
    centre=ONE,
    kernel="scipy.special:erfc",
    enclosure=arb.erfc,
)
ERFINV = Definition(
    "erfinv",
    sympy.erfinv,
    domain=Span(-1, 1),
    fault="erfinv needs a number strictly between -1 and 1",
    direction=1,
    inverse=sympy.erf,
    shape="smooth",
    centre=ZERO,
    kernel="scipy.special:erfinv",
    enclosure=arb.erfinv,
)
ERFCINV = Definition(
    "erfcinv",
    sympy.erfcinv,
    domain=Span(0, 2),
    fault="erfcinv needs a number strictly between 0 and 2",
    direction=-1,
    inverse=sympy.erfc,
    shape="smooth",
    expansion=lambda x: sympy.erfinv(1 - x),  # which SymPy can evaluate
    kernel="scipy.special:erfcinv",
    enclosure=arb.erfcinv,
)
