"""One value as text, HTML or LaTeX: shortened and rounded for people, or in full for programs."""

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import sympy
from flint import fmpz
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter, greek_letters_set, tex_greek_dictionary
from sympy.printing.str import StrPrinter

from symrsv.core.symbols import CategoryName
from symrsv.display.escape import latex_text
from symrsv.display.numbers import DIGITS, approximate, decimal_text, fits
from symrsv.errors import TooLarge
from symrsv.model.tokens import quote

SIZE = 400
"""How many parts (names, numbers and operations) of a formula people are shown."""

_DEPTH = 30
_LONGEST_NUMBER_BITS = 200
_READABLE_DENOMINATOR = 10_000
_LONGEST_CONSTANT = 40
_GREEK = "|".join(sorted({*greek_letters_set, *tex_greek_dictionary} - {"lamda", "Lamda"}))
_SUBSCRIPTED = re.compile(rf"([A-Za-z]|{_GREEK})(?:([0-9]+(?:_[0-9]+)*)|_([A-Za-z0-9]+(?:_[0-9]+)*))?")
_SIGNS = {"−": "-", "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "≈": r"\approx", "→": r"\to"}
_SIGNS |= {chr(0x2080 + digit): f"_{digit}" for digit in range(10)}


class _Omitted(sympy.Symbol):
    """The terms that a shortened sum leaves out."""


class _Exact(StrPrinter):
    """SymPy's own text, with odd names in backticks, and integers of any length."""

    def _print_Rational(self, number: sympy.Rational) -> str:
        return str(fmpz(number.p)) + (f"/{fmpz(number.q)}" if number.q != 1 else "")

    _print_Integer = _print_Rational

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        own = type(symbol) is not sympy.Symbol or symbol.name.startswith("s[")
        return symbol.name if own else quote(symbol.name)


class _ForPeople(sympy.printing.printer.Printer):
    """Stops after ``size`` parts, and writes fractions as decimals if asked."""

    dots: str
    brackets: str

    def show(self, expr: sympy.Basic, decimals: bool, size: int, digits: int) -> str:
        self.decimals, self.left, self.digits = decimals, size, digits
        self.whole = fits(expr, size, _DEPTH)
        if not self.whole:
            # Sorting would read the whole formula, and a formula that is cut anyway need not be long.
            self._settings["order"] = "none"
            self.left = size // 4
        self.slack = self.left
        self.trail: list[Any] = []
        return self.doprint(expr)

    def _print(self, expr: Any, **options: Any) -> str:
        self.left -= 1
        spent = self.left < -self.slack or len(self.trail) > _DEPTH
        if spent and not self.whole and isinstance(expr, sympy.Basic) and expr.args:
            return self.dots
        self.trail.append(expr)
        text = super()._print(expr, **options)
        self.trail.pop()
        return text

    def _as_ordered_terms(self, expr: sympy.Add, order: str | None = None) -> Iterator[sympy.Expr]:
        try:
            terms = super()._as_ordered_terms(expr, order)
        except ArithmeticError:  # SymPy sorts constants by their floats, which some lack
            terms = expr.args
        for place, term in enumerate(terms):
            if not self.whole and self.left < 0 and 0 < place < len(expr.args) - 1:
                yield _Omitted(f"({len(expr.args) - place:,} more terms)")
                return
            yield term

    def rounds(self, number: sympy.Basic) -> bool:
        if not number.is_Rational:
            return False
        return (self.decimals and number.q != 1) or _is_long(number)

    def _print_Mul(self, expr: sympy.Mul) -> str:
        constants = [arg for arg in expr.args if fits(arg, 5, 3) and arg.is_number]
        rest = [arg for arg in expr.args if not any(arg is constant for constant in constants)]
        rounded = any(map(self.rounds, constants)) or (self.decimals and any(c.is_Pow for c in constants))
        if not (rounded and (factor := approximate(sympy.Mul(*constants)))):
            return super()._print_Mul(expr)
        if len(rest) == 1 and (rest[0].is_Add or rest[0].is_Piecewise) and fits(rest[0], SIZE, _DEPTH):
            if len(self.trail) == 1 or not isinstance(self.trail[-2], sympy.Add):
                return self._print(_scaled(rest[0], sympy.Float(factor)))
            text = self._print(_scaled(rest[0], sympy.Float(abs(factor))))
            return "-" * (factor < 0) + (self.brackets.format(text) if rest[0].is_Add else text)
        rounded_product = sympy.Mul._from_args((sympy.Float(factor), *rest))
        return super()._print_Mul(rounded_product) if rest else self._print(rounded_product)

    def _print_Rational(self, number: sympy.Rational) -> str:
        return self._print_Float(number) if self.rounds(number) else super()._print_Rational(number)

    _print_Integer = _print_Rational

    def _print_Float(self, number: sympy.Number) -> str:
        return decimal_text(approximate(number), self.digits)


class _Text(_ForPeople, _Exact):
    dots, brackets = "...", "({})"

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

    def _print__Omitted(self, omitted: _Omitted) -> str:
        return f"... {omitted.name}"


class _Latex(_ForPeople, LatexPrinter):
    dots, brackets = r"\ldots", r"\left({}\right)"

    # SymPy's own two rules search the whole of each term, which in a huge formula takes too long.
    def _needs_add_brackets(self, expr: sympy.Basic) -> bool:
        return self.whole and super()._needs_add_brackets(expr)

    def _needs_mul_brackets(self, expr: sympy.Basic, first: bool = False, last: bool = False) -> bool:
        if self.whole or expr.is_Atom:
            return super()._needs_mul_brackets(expr, first, last)
        return not (expr.is_Pow or expr.is_Function) or expr.is_Piecewise

    def _print__Omitted(self, omitted: _Omitted) -> str:
        return rf"\ldots\ \text{{{omitted.name}}}"

    def _print_Float(self, number: sympy.Number) -> str:
        return _latex_decimal(super()._print_Float(number))

    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        return latex_name(symbol.name)

    def _print_CategoryName(self, category: CategoryName) -> str:
        return rf"\textrm{{``{latex_words(category.text)}''}}"

    def _print_Function(self, expr: sympy.Function, exp: str | None = None) -> str:
        if not isinstance(expr, AppliedUndef):
            return super()._print_Function(expr, exp)
        arguments = ", ".join(map(self._print, expr.args))
        call = rf"{latex_name(expr.name)}\left({arguments}\right)"
        return f"{{{call}}}^{{{exp}}}" if exp else call


def _scaled(expr: sympy.Expr, factor: sympy.Float) -> sympy.Expr:
    """The product, multiplied out: an exact result often has a tiny factor before huge whole numbers."""
    if expr.is_Add:
        return sympy.Add(*(_scaled(term, factor) for term in expr.args))
    if expr.is_Piecewise:
        return sympy.Piecewise(*((_scaled(value, factor), test) for value, test in expr.args))
    return factor * expr


def _is_long(number: sympy.Rational) -> bool:
    return number.p.bit_length() + number.q.bit_length() > _LONGEST_NUMBER_BITS


def _latex_decimal(text: str) -> str:
    return re.sub(r"e\+?(-?)0*(\d+)$", r" \\times 10^{\1\2}", text)


def _math_letter(character: str) -> str | None:
    """The command for a Greek letter or a sign, which pdfLaTeX does not read as they are."""
    match = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (?:FINAL )?(\w+)", unicodedata.name(character, ""))
    if not match:
        return _SIGNS.get(character)
    name = match[2].lower().replace("lamda", "lambda")
    name = name.title() if match[1] == "CAPITAL" else name
    return tex_greek_dictionary.get(name, "\\" + name if name in greek_letters_set else None)


def latex_words(text: str) -> str:
    """Text for LaTeX's text mode, with arrows and Greek letters typeset."""

    def typeset(match: re.Match[str]) -> str:
        command = _math_letter(match[0])
        return rf"\ensuremath{{{command}}}" if command else match[0]

    escaped = r" \ensuremath{\to} ".join(map(latex_text, text.split(" -> ")))
    return re.sub(r"[^\x00-\x7f]", typeset, re.sub(r"-(?=-)|[!?](?=`)", r"\g<0>{}", escaped))


def latex_name(name: str) -> str:
    """A name for math mode. SymPy's own rules would read ``local`` as a calligraphic ``lo``."""
    if len(name) == 1 and (command := _math_letter(name)):
        return command
    if match := _SUBSCRIPTED.fullmatch(name):
        letter, subscript = match[1], (match[2] or match[3] or "").replace("_", ",")
        letter = letter if len(letter) == 1 else tex_greek_dictionary.get(letter, "\\" + letter)
        return rf"{letter}_{{{subscript}}}" if subscript else letter
    if re.fullmatch(r"\w+", name, re.ASCII):
        return rf"\mathit{{{latex_text(name)}}}"
    return rf"\textit{{{latex_words(name)}}}"


def exact_text(expr: sympy.Basic) -> str:
    """The whole expression, with nothing rounded."""
    try:
        return _Exact().doprint(expr) if fits(expr, 10 * SIZE, _DEPTH) else _unsorted_text(expr)
    except RecursionError:
        raise TooLarge(
            "This formula is nested too deeply to write out. Give its parameters values, or use `estimate`."
        ) from None


@lru_cache(maxsize=8)
def _unsorted_text(expr: sympy.Basic) -> str:
    """A flow holds the same huge formula several times: on an edge, at its node, and as the total."""
    return _Exact({"order": "none"}).doprint(expr)


def _forms(value: Any, decimals: bool, size: int, digits: int) -> tuple[sympy.Basic | None, str | None]:
    """What people are shown of a value: its formula, its decimal, or both."""
    if not isinstance(value, sympy.Basic):
        value = sympy.Float(value) if isinstance(value, float) else sympy.Integer(value)
    if value.is_Rational and not _is_long(value):
        if value.q == 1 or (value.q <= _READABLE_DENOMINATOR and not decimals):
            return value, None
        short = True
    else:
        short = not value.is_Rational and fits(value, min(size, _LONGEST_CONSTANT), _DEPTH)
    number = approximate(value)
    if number is None:
        return value, None
    if decimals or value.is_Float:
        return None, decimal_text(number, digits)
    return value if short else _Omitted(""), decimal_text(number, digits)


def value_text(value: Any, decimals: bool = False, size: int = SIZE, digits: int = DIGITS) -> str:
    """A number or a formula for people. An awkward constant has its decimal beside it, after ``~``."""
    formula, decimal = _forms(value, decimals, size, digits)
    if formula is None:
        return str(decimal)
    text = "" if isinstance(formula, _Omitted) else _Text().show(formula, decimals, size, digits)
    return f"{text} ~ {decimal}".lstrip() if decimal else text


def value_latex(value: Any, decimals: bool = False, size: int = SIZE, digits: int = DIGITS) -> str:
    """`value_text` for math mode."""
    formula, decimal = _forms(value, decimals, size, digits)
    if formula is None:
        return _latex_decimal(str(decimal))
    printer = _Latex({"mul_symbol": r"\,"})
    text = "" if isinstance(formula, _Omitted) else printer.show(formula, decimals, size, digits)
    return rf"{text} \approx {_latex_decimal(decimal)}".lstrip() if decimal else text


_PIECES = re.compile(
    r"""(?P<quoted>`(?:[^`]|``)+`|"[^"]*"|s\[.*?\]|\.\.\.\ \(.*?\)|\d[\d.]*(?:e[-+]?\d+)?|->
        |\b(?:if|else|and|or|not|True|False)\b|[^\W\d][\w.]*(?=[(\[]))
    |\*\*(?P<power>\d+(?![\d.]))|(?P<name>[^\W\d][\w.]*)|\*\*|.""",
    re.VERBOSE,
)


def formula_html(text: str) -> str:
    """A formula's text with italic names and raised powers. Unlike TeX, it shows in every viewer."""

    def piece(match: re.Match[str]) -> str:
        if match["power"]:
            return f"<sup>{match['power']}</sup>"
        if match["name"]:
            return f"<i>{match['name']}</i>"
        return {"*": "·", "**": "^", "-": "−", "~": "≈", "->": "→"}.get(match[0]) or html.escape(match[0])

    return _PIECES.sub(piece, text)
