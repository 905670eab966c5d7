r"""One value in LaTeX's math mode, in a form that TeX can break over lines where it is wide.

TeX never breaks inside ``\frac``, ``\left(``, an exponent or a root. So a part that is wider than the room
is opened, one level at a time: a fraction gets a slash, and a power of e becomes ``\exp``.
"""

import math
import re
import textwrap

import sympy
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter

from symrsv.core.decimals import DIGITS
from symrsv.core.distributions import Noise
from symrsv.core.latex import latex_name, latex_words, width
from symrsv.core.symbols import CategoryName
from symrsv.display.formulas import ForPeople, Shown, Value, is_negative, ordered_terms, shown
from symrsv.display.shortening import Omitted

_TIMES = r"\,\allowbreak "
_LONGEST_PIECE = 8


class Latex(ForPeople, LatexPrinter):
    brackets = r"\left({}\right)"

    def __init__(self, room: float = math.inf) -> None:
        super().__init__({"mul_symbol": r"\,"})
        self.room = room

    def name(self, name: str) -> str:
        return latex_name(name)

    def words(self, text: str) -> str:
        return rf"\textrm{{{latex_words(text)}}}"

    def _print_Omitted(self, omitted: Omitted) -> str:
        return rf"\ldots\ {self.words(omitted.name)}" if omitted.name else r"\ldots"

    def _print_Float(self, number: sympy.Number) -> str:
        return latex_decimal(super()._print_Float(number))

    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        return self.name(symbol.name)

    def _print_CategoryName(self, category: CategoryName) -> str:
        return self.words(f"“{category.text}”")

    def _print_Function(self, expr: sympy.Function, exp: str | None = None) -> str:
        if not isinstance(expr, AppliedUndef):
            return super()._print_Function(expr, exp)
        call = self.name(expr.name) + self.brackets.format(", ".join(map(self._print, expr.args)))
        return f"{{{call}}}^{{{exp}}}" if exp else call

    def doprint(self, expr: sympy.Basic) -> str:
        """The expression, with each part that is wider than the room opened."""
        whole = self._print(expr)
        if self.room == math.inf or width(whole) <= self.room:
            return whole
        if expr.is_Add:
            return self._open_sum(expr)
        if expr.is_Mul or (expr.is_Pow and is_negative(expr.exp) and expr.exp.is_Rational):
            return self._open_product(expr)
        if expr.is_Pow:
            exponent = self._print(expr.exp)
            if width(exponent) <= self.room / 2:
                return f"{_bracketed(self.doprint(expr.base))}^{{{exponent}}}"
            return self._open_call(r"\operatorname{pow}", expr.args)
        if expr.is_Piecewise:
            return self._open_cases(expr)
        if isinstance(expr, sympy.Rel):
            sign = {"==": "=", "!=": r"\ne", "<=": r"\le", ">=": r"\ge"}.get(expr.rel_op, expr.rel_op)
            return f"{self.doprint(expr.lhs)} {sign} {self.doprint(expr.rhs)}"
        if isinstance(expr, sympy.And | sympy.Or):
            sign = r" \wedge " if isinstance(expr, sympy.And) else r" \vee "
            return _bracketed(sign.join(map(self.doprint, expr.args)))
        if isinstance(expr, ExprWithLimits):
            return self._open_limits(expr, whole)
        if isinstance(expr, sympy.Function | sympy.Min | sympy.Max | sympy.Not):
            return self._open_function(expr, whole)
        if expr.is_Symbol or expr.is_Rational:
            return self._in_pieces(str(expr))
        return whole

    def _in_pieces(self, text: str) -> str:
        pieces = textwrap.wrap(text, _LONGEST_PIECE if text.isascii() else 1, drop_whitespace=False)
        return r"\allowbreak ".join(map(self.words, pieces))

    def _open_sum(self, expr: sympy.Add) -> str:
        signed = [
            f"- {self._open_product(term, signed=False)}" if is_negative(term) else f"+ {self.doprint(term)}"
            for term in ordered_terms(expr)
        ]
        return " ".join(signed).removeprefix("+ ")

    def _open_product(self, expr: sympy.Expr, signed: bool = True) -> str:
        sign, factors = "", list(sympy.Mul.make_args(expr))
        if is_negative(expr):
            sign, factors[0] = "-" * signed, -factors[0]
            factors = [factor for factor in factors if factor != 1] or [sympy.S.One]
        whole = self._print(sympy.Mul._from_args(factors))
        if width(whole) <= self.room:
            return sign + (_bracketed(whole) if len(factors) == 1 and factors[0].is_Add else whole)
        above, below = [], []
        for factor in factors:
            if factor.is_Rational and not self.rounds(factor):
                above += [sympy.Integer(factor.p)] * (factor.p != 1)
                below += [sympy.Integer(factor.q)] * (factor.q != 1)
            elif factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
                below.append(factor.base if factor.exp == -1 else sympy.Pow(factor.base, -factor.exp, False))
            else:
                above.append(factor)
        top, bottom = (_TIMES.join(map(self._factor, side)) for side in (above, below))
        slash = r"\big/\allowbreak " + (_bracketed(bottom) if len(below) > 1 else bottom)
        return sign + (top or "1") + slash * bool(below)

    def _factor(self, expr: sympy.Expr) -> str:
        text = self.doprint(expr)
        return _bracketed(text) if expr.is_Add or isinstance(expr, ExprWithLimits | sympy.Mul) else text

    def _open_cases(self, expr: sympy.Piecewise) -> str:
        def word(text: str) -> str:
            return rf"\ \allowbreak{self.words(text)}\ \allowbreak "

        cases = [
            self.doprint(value) + ("" if test is sympy.true else word("if") + self.doprint(test))
            for value, test in (case.args for case in expr.args)
        ]
        return _bracketed(word("else").join(cases))

    def _open_limits(self, expr: ExprWithLimits, whole: str) -> str:
        """An integral or a sum keeps its signs, around a body that can break."""
        hole = sympy.Symbol("□")
        frame = self._print(sympy.Expr.__new__(type(expr), hole, *expr.args[1:]))
        return frame.replace(self._print(hole), r"\allowbreak " + self._factor(expr.function))

    def _open_function(self, expr: sympy.Basic, whole: str) -> str:
        if isinstance(expr, sympy.exp):
            return self._open_call(r"\exp", expr.args)
        head = re.match(r"(\\operatorname\{[\w\\]+\}|\\?[a-zA-Z]+(?:_\{?\w+\}?)?)\{?\\left\(", whole)
        name = self.name(expr.func.__name__) if isinstance(expr, AppliedUndef) or not head else head[1]
        name = name if width(name) <= self.room / 2 else self._in_pieces(expr.func.__name__)
        return self._open_call(name, expr.args[:-1] if isinstance(expr, Noise) else expr.args)

    def _open_call(self, name: str, args: tuple[sympy.Basic, ...]) -> str:
        return name + _bracketed(r",\allowbreak ".join(map(self.doprint, args)))


def _bracketed(latex: str) -> str:
    return rf"\bigl({latex}\bigr)"


def latex_decimal(text: str) -> str:
    return re.sub(r"e\+?(-?)0*(\d+)$", r" \\times 10^{\1\2}", text).replace("±", r"\pm")


def value_latex(
    value: Value | Shown,
    decimals: bool = False,
    digits: int = DIGITS,
    printer: Latex | None = None,
) -> str:
    """`value_text` for math mode."""
    formula, decimal, is_rounded = value if isinstance(value, Shown) else shown(value, decimals, digits)
    text = None if formula is None else (printer or Latex()).show(formula, decimals, digits)
    return " ".join(filter(None, [text, r"\approx" * is_rounded, decimal and latex_decimal(decimal)]))
