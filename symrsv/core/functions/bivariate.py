"""The distribution function of two correlated standard normals."""

import sympy
from flint import acb, arb
from sympy.printing.latex import LatexPrinter
from sympy.printing.printer import Printer
from sympy.printing.pycode import AbstractPythonCodePrinter

from symrsv.core.functions.base import REALS, Array, Definition, Span
from symrsv.core.functions.fallbacks import ball_of
from symrsv.core.functions.normal import CDF, Phi, phi
from symrsv.core.precision import working_precision
from symrsv.core.terms import ONE, Apply

_MOST_BITS = 5_000


class Phi2(sympy.Function):
    """P(A <= x and B <= y) for standard normals A and B with correlation ``rho``, as a SymPy function.

    Parameters
    ----------
    x, y : SymPy expression or number
        The points below which the probability is taken.
    rho : SymPy expression or number
        The correlation, from -1 to 1.

    Examples
    --------
    >>> import sympy
    >>> x, y = sympy.symbols("x y")
    >>> sr.Phi2(x, y, 0)
    Phi(x)*Phi(y)
    >>> sr.Phi2(0, 0, sympy.Rational(1, 2))
    1/3
    >>> sr.Phi2(1, 2, sympy.Rational(1, 2)).evalf(6)
    0.831861
    """

    nargs = 3

    @classmethod
    def eval(cls, x: sympy.Expr, y: sympy.Expr, rho: sympy.Expr) -> sympy.Expr | None:
        if any(arg is sympy.nan or arg is sympy.zoo for arg in (x, y, rho)) or (
            rho.is_Number and abs(rho) > 1
        ):
            return sympy.nan
        if rho.is_zero or {x, y} & {sympy.oo, -sympy.oo}:
            return Phi(x) * Phi(y)
        if rho.is_Number and abs(rho) == 1:
            return Phi(sympy.Min(x, y)) if rho > 0 else Phi(x) - Phi(sympy.Min(x, -y))
        if x.is_zero and y.is_zero:
            return sympy.Rational(1, 4) + sympy.asin(rho) / (2 * sympy.pi)
        return None

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        x, y, rho = self.args
        if argindex == 2:
            x, y = y, x
        spread = sympy.sqrt(1 - rho**2)
        given_x = (y - rho * x) / spread
        return phi(x) * (phi(given_x) / spread if argindex == 3 else Phi(given_x))

    def _eval_evalf(self, bits: int) -> sympy.Expr | None:
        if not all(arg.is_number for arg in self.args):
            return None
        working = bits + 30
        while True:  # in a tail, the two terms of the formula cancel
            with working_precision(working):
                args = [arg.evalf(working // 3) for arg in self.args]
                if not all(arg.is_Number and arg.is_finite for arg in args):
                    return None
                value = _ball(*map(ball_of, args))
            if not value.is_finite():
                return sympy.nan
            if value.rel_accuracy_bits() >= bits or working > _MOST_BITS:
                mantissa, exponent = (0, 0) if value.contains(0) else map(int, value.mid().man_exp())
                return sympy.Float((0, mantissa, exponent), precision=bits)
            working *= 3

    def _eval_is_real(self) -> bool | None:
        return all(arg.is_real for arg in self.args) or None

    _eval_is_nonnegative = _eval_is_real

    def _latex(self, printer: LatexPrinter, exp: str | None = None) -> str:
        power = f"^{{{exp}}}" if exp else ""
        return rf"\Phi_2{power}\left({', '.join(map(printer._print, self.args))}\right)"

    def _pythoncode(self, printer: AbstractPythonCodePrinter) -> str:
        return f"{printer._module_format(f'{__name__}.phi2_array')}({_listed(self, printer)})"

    _numpycode = _mpmathcode = _pythoncode


def _listed(call: Phi2, printer: Printer) -> str:
    return ", ".join(map(printer._print, call.args))


def phi2_array(x: Array, y: Array, rho: Array) -> Array:
    """By Owen's T function."""
    import numpy as np
    from scipy.special import ndtr, owens_t

    x, y = (np.clip(np.where(side == 0, 1e-150, side), -40, 40) for side in (x, y))
    with np.errstate(all="ignore"):
        spread = np.sqrt((1 - rho) * (1 + rho))
        wedges = owens_t(x, (y - rho * x) / (x * spread)) + owens_t(y, (x - rho * y) / (y * spread))
        value = (ndtr(x) + ndtr(y) - ((x < 0) != (y < 0))) / 2 - wedges
    least, most = np.maximum(ndtr(x) - ndtr(-y), 0), ndtr(np.minimum(x, y))
    return np.select([rho == 1, rho == -1], [most, least], np.clip(value, least, most))[()]


def _ball(x: arb, y: arb, rho: arb) -> arb:
    """By Plackett's identity: the derivative in rho is the joint density. The variable is asin(rho)."""
    if not all(arg.is_finite() for arg in (x, y, rho)) or abs(rho) > 1:
        return arb.nan()
    # The function's slope in x or y is below 1, and in asin(rho) too.
    radius, x, y = x.rad() + y.rad(), x.mid(), y.mid()
    if not abs(rho) < 1:
        extreme = CDF.ball(x.min(y)) if rho.mid() > 0 else (CDF.ball(x) - CDF.ball(-y)).max(arb(0))
        angle = arb(0) if rho.is_exact() else rho.abs_lower().min(arb(1)).mid().acos()
        return extreme + arb(0, (radius + angle + 4 * rho.rad()).upper())
    squares, product = (x * x + y * y) / 2, x * y

    def density(angle: acb, _: bool) -> acb:
        sine, cosine = angle.sin_cos()
        return ((product * sine - squares) / (cosine * cosine)).exp()

    correction = acb.integral(density, 0, rho.asin()).real / (2 * arb.pi())
    return CDF.ball(x) * CDF.ball(y) + correction + arb(0, radius.upper())


BIVARIATE = Definition(
    "Phi2",
    Phi2,
    arity=(3, 3),
    domain=REALS,
    condition=lambda x, y, rho: Apply("<= <=", (-ONE, rho, ONE)),
    fault="Phi2 needs a correlation between -1 and 1",
    range=Span(0, 1, "[]"),
    shape="smooth",
    kernel=phi2_array,
    enclosure=_ball,
)
