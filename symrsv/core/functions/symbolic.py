"""The base of the SymPy functions that symrsv adds, which takes what SymPy asks for from the definition."""

from math import inf
from typing import ClassVar

import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.printer import Printer
from sympy.printing.pycode import AbstractPythonCodePrinter

from symrsv.core.functions.base import Definition, Form
from symrsv.core.functions.fallbacks import ball_of
from symrsv.core.precision import working_precision

_GUARD_BITS = 30


class WholeFunction(sympy.Function):
    """A function of one real argument that stays whole in formulas, although SymPy could spell it out."""

    nargs = 1
    definition: ClassVar[Definition]
    latex_name: ClassVar[str]

    @staticmethod
    def spelled_out(x: sympy.Expr) -> sympy.Expr:
        """The function in terms of SymPy's own."""
        raise NotImplementedError

    @classmethod
    def eval(cls, x: sympy.Expr) -> sympy.Expr | None:
        if x is sympy.nan or x is sympy.zoo:
            return sympy.nan
        if x is sympy.oo or x is -sympy.oo:
            return cls.spelled_out(x)
        if x is sympy.S.Zero and (centre := cls.definition.centre) is not None:
            return sympy.Rational(int(centre.p), int(centre.q))
        return None

    def _eval_expand_func(self, **hints: object) -> sympy.Expr:
        return self.spelled_out(*self.args)

    def _eval_rewrite(self, rule: object, args: tuple[sympy.Expr], **hints: object) -> sympy.Expr | None:
        if rule == "tractable":  # what `limit` asks for
            return self.spelled_out(*args).rewrite(rule, **hints)
        return (
            self.spelled_out(*args)
            if isinstance(rule, type) and self.spelled_out(sympy.Dummy()).has(rule)
            else None
        )

    def _eval_expand_multinomial(self, **hints: object) -> sympy.Expr:
        # `simplify` tries this hint by itself, and keeps the result only where it is shorter.
        if hints.get("mul") is False:
            return self._eval_expand_func()
        # `expand` gives it with the others. The function stays whole, but f(x) and f(-x) can cancel.
        (x,), centre = self.args, self.definition.centre
        if not x.could_extract_minus_sign():
            return self
        if centre is not None:
            return 2 * self.func(0) - self.func(-x)
        return self.func(-x) if self.definition.is_even else self

    def _eval_evalf(self, bits: int) -> sympy.Expr | None:
        if not self.args[0].is_number:
            return None
        with working_precision(bits):
            rough = self.args[0].evalf(2)
            if not (rough.is_Number and rough.is_finite):
                return self.spelled_out(*self.args)._eval_evalf(bits)
            # In a tail, the relative error of x grows by as much as x squared.
            more = bits + _GUARD_BITS + 2 * min(int(abs(ball_of(rough)).log1p().floor().fmpz()), 5_000) * 2
            x = self.args[0].evalf(more // 3)
        with working_precision(more):
            mantissa, exponent = map(int, self.definition.ball(ball_of(x)).mid().man_exp())
        return sympy.Float((int(mantissa < 0), abs(mantissa), exponent), precision=bits)

    def _eval_is_real(self) -> bool | None:
        return self.args[0].is_extended_real or None

    def _eval_is_positive(self) -> bool | None:
        span = self.definition.range
        return (self.args[0].is_real and span.low != -inf and span.low >= 0 and not span.has_low) or None

    def _eval_conjugate(self) -> sympy.Expr:
        return self.func(self.args[0].conjugate())

    def _latex(self, printer: LatexPrinter, exp: str | None = None) -> str:
        power = f"^{{{exp}}}" if exp else ""
        return rf"{self.latex_name}{power}\left({printer._print(self.args[0])}\right)"

    def _pythoncode(self, printer: Printer) -> str:
        return f"({printer._print(self.spelled_out(*self.args))})"

    _mpmathcode = _lambdacode = _ccode = _cxxcode = _fcode = _rcode = _julia = _octave = _pythoncode

    def _numpycode(self, printer: AbstractPythonCodePrinter) -> str:
        kernel = self.definition.kernel
        if not isinstance(kernel, str):
            return self._pythoncode(printer)
        return f"{printer._module_format(kernel.replace(':', '.'))}({printer._print(self.args[0])})"


class InvertibleFunction(WholeFunction):
    """One that ``solve`` can undo."""

    def inverse(self, argindex: int = 1) -> Form | None:
        return self.definition.inverse
