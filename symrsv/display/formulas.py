"""One value as text: shortened and rounded for people, or in full for programs."""

import re
import sys
from functools import lru_cache
from math import lcm
from typing import NamedTuple, TypeAlias

import sympy
from flint import fmpz
from sympy.printing.printer import Printer
from sympy.printing.str import StrPrinter

from symrsv.core.budget import count
from symrsv.core.decimals import DIGITS, decimal_text
from symrsv.core.deferred import Deferred, written
from symrsv.core.floats import enclosure
from symrsv.core.names import quote
from symrsv.core.symbols import CategoryName
from symrsv.display.shortening import SIZE, Omitted, cut, fits, rebuilt
from symrsv.errors import TooLarge

Value: TypeAlias = sympy.Basic | Deferred | float

_LONGEST_NUMBER_BITS = 200
_READABLE_DENOMINATOR = 10_000
_LONGEST_CONSTANT = 40


class _Exact(StrPrinter):
    """SymPy's own text, with odd names in backticks, and integers of any length."""

    def _print_Rational(self, number: sympy.Rational) -> str:
        return str(fmpz(number.p)) + (f"/{fmpz(number.q)}" if number.q != 1 else "")

    _print_Integer = _print_Rational

    def _print_Mul(self, expr: sympy.Mul) -> str:
        """Most terms are a fraction times symbols, for which SymPy's own method is ten times as slow."""
        number, names = (
            (expr.args[0], expr.args[1:]) if expr.args[0].is_Rational else (sympy.S.One, expr.args)
        )
        if not names or any(type(name) is not sympy.Symbol for name in names):
            return super()._print_Mul(expr)
        top = [str(fmpz(abs(number.p)))] * (abs(number.p) != 1)
        top += map(self._print_Symbol, sorted(names, key=lambda symbol: symbol.name))
        return "-" * (number.p < 0) + "*".join(top) + (f"/{fmpz(number.q)}" if number.q != 1 else "")

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        own = type(symbol) is not sympy.Symbol or symbol.name.startswith("s[")
        return symbol.name if own else quote(symbol.name)


class ForPeople(Printer):
    """What text and LaTeX share: the order of terms, a common denominator written once, and decimals."""

    brackets: str
    decimals = False
    digits = DIGITS

    def show(self, expr: sympy.Basic, decimals: bool, digits: int) -> str:
        self.decimals, self.digits = decimals, digits
        expr = cut(expr, SIZE)
        return self.doprint(expr if decimals else _over_one_denominator(expr))

    def _as_ordered_terms(self, expr: sympy.Add, order: str | None = None) -> list[sympy.Expr]:
        return ordered_terms(expr)

    def rounds(self, number: sympy.Basic) -> bool:
        return bool(number.is_Rational) and ((self.decimals and number.q != 1) or _is_long(number))

    def _print_Mul(self, expr: sympy.Mul) -> str:
        constants = [arg for arg in expr.args if not arg.is_Symbol and fits(arg, 5, 3) and arg.is_number]
        rest = [arg for arg in expr.args if not any(arg is constant for constant in constants)]
        rounded = any(map(self.rounds, constants)) or (self.decimals and any(c.is_Pow for c in constants))
        if not (rounded and (number := enclosure(sympy.Mul(*constants))) is not None and number != 0):
            return super()._print_Mul(expr)
        factor = sympy.Float(number.mid().str(20, radius=False), 15)
        if len(rest) == 1 and (rest[0].is_Add or rest[0].is_Piecewise):
            text = self._print(_scaled(rest[0], abs(factor)))
            if not rest[0].is_Add:
                return "-" * bool(factor < 0) + text
            if self._print_level == 1:
                return self._print(_scaled(rest[0], factor))
            return "-" * bool(factor < 0) + self.brackets.format(text)
        return super()._print_Mul(sympy.Mul._from_args((factor, *rest))) if rest else self._print(factor)

    def _print_Rational(self, number: sympy.Rational) -> str:
        return self._print_Float(number) if self.rounds(number) else super()._print_Rational(number)

    _print_Integer = _print_Rational

    def _print_Float(self, number: sympy.Number) -> str:
        found = enclosure(number)
        return "nan" if found is None else decimal_text(found, self.digits)


class _Text(ForPeople, _Exact):
    brackets = "({})"

    def _print_Piecewise(self, expr: sympy.Piecewise) -> str:
        if expr.args[-1].cond is not sympy.true:
            return self._print_Function(expr)
        cases = [f"{self._print(value)} if {self._print(test)}" for value, test in expr.args[:-1]]
        return f"({' else '.join([*cases, self._print(expr.args[-1].expr)])})"

    def _print_Relational(self, expr: sympy.Rel) -> str:
        if isinstance(expr.lhs, CategoryName):
            expr = expr.reversed
        return f"{self._print(expr.lhs)} {expr.rel_op} {self._print(expr.rhs)}"

    def _print_And(self, expr: sympy.And) -> str:
        return " and ".join(map(self._print, expr.args))

    def _print_Or(self, expr: sympy.Or) -> str:
        return f"({' or '.join(map(self._print, expr.args))})"

    def _print_Not(self, expr: sympy.Not) -> str:
        return f"not ({self._print(expr.args[0])})"

    def _print_Dummy(self, variable: sympy.Dummy) -> str:
        return variable.name

    def _print_Omitted(self, omitted: Omitted) -> str:
        return f"... {omitted.name}".rstrip()


def is_negative(term: sympy.Expr) -> bool:
    """Whether the term is written with a minus sign in front."""
    first = term.args[0] if term.is_Mul else term
    return first.p < 0 if first.is_Rational else bool(first.is_Number and first < 0)


def ordered_terms(expr: sympy.Add) -> list[sympy.Expr]:
    """SymPy's order, but with ``m1 - m0`` for its ``-m0 + m1``."""
    try:
        terms = list(expr.args) if any(type(arg) is Omitted for arg in expr.args) else _sorted_terms(expr)
    except ArithmeticError:  # SymPy sorts constants by their floats, which some lack
        terms = list(expr.args)
    for place in range(len(terms) - 1):
        first, second = terms[place : place + 2]
        if is_negative(first) and not is_negative(second) and _stems(first) == _stems(second):
            terms[place : place + 2] = second, first
    leader = next((term for term in terms if not is_negative(term) and type(term) is not Omitted), terms[0])
    return [leader, *(term for term in terms if term is not leader)]


def _sorted_terms(expr: sympy.Add) -> list[sympy.Expr]:
    """As SymPy sorts them. Its own method is slow, and sums of products of symbols do without it."""
    factors = {term: [f for f in sympy.Mul.make_args(term) if not f.is_Rational] for term in expr.args}
    if any(type(factor) is not sympy.Symbol for symbols in factors.values() for factor in symbols):
        return expr.as_ordered_terms()
    # A product comes before those that it begins with, so each list of names ends in the last character.
    return sorted(expr.args, key=lambda term: [*sorted(f.name for f in factors[term]), chr(sys.maxunicode)])


def _stems(term: sympy.Expr) -> set[str]:
    return {re.sub(r"\d", "", symbol.name) for symbol in term.atoms(sympy.Symbol)}


def _over_one_denominator(expr: sympy.Basic) -> sympy.Basic:
    """``(a + b)/2`` for ``a/2 + b/2``."""
    if not expr.is_Add:
        return expr
    parts = [term.as_coeff_Mul(rational=True) for term in expr.args]
    denominators = {number.q for number, _ in parts}
    if 1 in denominators or (common := lcm(*denominators)) not in denominators or len(denominators) > 2:
        return expr
    terms = [
        sympy.Mul._from_args([*{number * common} - {1}, *sympy.Mul.make_args(rest)]) for number, rest in parts
    ]
    terms = [
        number * common if rest == 1 else term for term, (number, rest) in zip(terms, parts, strict=True)
    ]
    return sympy.Mul._from_args((sympy.Rational(1, common), rebuilt(expr, terms)))


def _scaled(expr: sympy.Expr, factor: sympy.Float) -> sympy.Expr:
    """The product, multiplied out: an exact result often has a tiny factor before huge whole numbers."""
    if expr.is_Add:
        return rebuilt(expr, (_scaled(term, factor) for term in expr.args))
    if expr.is_Piecewise:
        return rebuilt(expr, (rebuilt(case, (_scaled(case.expr, factor), case.cond)) for case in expr.args))
    return expr if type(expr) is Omitted else factor * expr


def _is_long(number: sympy.Rational) -> bool:
    return number.p.bit_length() + number.q.bit_length() > _LONGEST_NUMBER_BITS


def exact_text(expr: sympy.Basic) -> str:
    """The whole expression, with nothing rounded."""
    try:
        return _Exact().doprint(expr) if fits(expr, 10 * SIZE) else _unsorted_text(expr)
    except RecursionError:
        raise TooLarge(
            "This formula is nested too deeply to write out. Give its parameters values, or use `estimate`."
        ) from None


@lru_cache(maxsize=8)
def _unsorted_text(expr: sympy.Basic) -> str:
    """A flow holds the same huge formula several times: on an edge, at its node, and as the total."""
    return _Exact({"order": "none"}).doprint(expr)


class Shown(NamedTuple):
    """What people are shown of a value: its formula, its decimal, or both."""

    formula: sympy.Basic | None
    decimal: str | None = None
    is_rounded: bool = False
    """Whether the decimal stands for an exact value, and so follows an "about" sign."""


def shown(value: Value, decimals: bool = False, digits: int = DIGITS) -> Shown:
    """The formula is whole. Whoever prints it cuts it, once its recurring parts have letters."""
    if isinstance(value, float):
        return Shown(None, decimal_text(value, digits))
    if isinstance(value, Deferred):
        if (decimals or value.is_long) and (number := enclosure(value)) is not None:
            return Shown(None, decimal_text(number, digits), not decimals)
        if value.is_long:
            return Shown(Omitted(f"(a formula of {count(value.size)} symbols)"))
    expr = sympy.Integer(value) if isinstance(value, int) else written(value)
    if expr.is_Rational and not _is_long(expr):
        if expr.q == 1 or (expr.q <= _READABLE_DENOMINATOR and not decimals):
            return Shown(expr)
        is_short = True
    else:
        is_short = not expr.is_Rational and fits(expr, _LONGEST_CONSTANT)
    number = enclosure(value)
    if number is None:
        return Shown(expr)
    if decimals or expr.is_Float:
        return Shown(None, decimal_text(number, digits))
    return Shown(expr if is_short else None, decimal_text(number, digits), True)


def value_text(value: Value | Shown, decimals: bool = False, digits: int = DIGITS) -> str:
    """A number or a formula for people. An awkward constant has its decimal beside it, after ``~``."""
    formula, decimal, is_rounded = value if isinstance(value, Shown) else shown(value, decimals, digits)
    text = None if formula is None else _Text().show(formula, decimals, digits)
    return " ".join(filter(None, [text, "~" * is_rounded, decimal]))
