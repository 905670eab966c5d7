r"""Formulas in P as rows of LaTeX that fit an article's text width.

TeX never breaks a displayed formula by itself. So one that is too wide is taken apart into pieces that can
stand on different rows: a fraction gets a slash, and brackets are written without ``\left`` and ``\right``.
Every row starts with ``&``, for an ``aligned`` or an ``align*`` environment.
"""

import re
from collections.abc import Callable, Iterable, Sequence

import sympy

from symrsv.core.latex import TEXT_WIDTH, latex_words, width
from symrsv.identification.terms import Sum, latex

# Widths are estimates, and too low for runs of capitals and commas.
_ROOM = 0.88 * TEXT_WIDTH
_INDENT = 25
_WIDEST_LEFT_SIDE = 110
_NEW_ROW = "\n"


def aligned(left: sympy.Expr, forms: Sequence[sympy.Expr], notes: Iterable[str] = ()) -> str:
    """``left = form = ...`` with some notes beneath it, for math mode."""
    is_beside = _width(left) <= _WIDEST_LEFT_SIDE and all(
        _width(left) + _INDENT + _width(form) <= _ROOM for form in forms
    )
    room = _ROOM - _width(left) * is_beside
    rows = [row for form in forms for row in equation_rows("=", form, room)]
    rows += [row for note in notes for row in note_rows(note, room - _INDENT, r"\quad ")]
    rows = [f"{latex(left)} {rows[0]}", *rows[1:]] if is_beside else equation_rows("", left) + rows
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"


def equation_rows(sign: str, formula: sympy.Expr, room: float = _ROOM) -> list[str]:
    first, *others = _filled(_pieces(formula, room - _INDENT), room - _INDENT, width)
    return [f"&{sign} {first}", *(rf"&\qquad {{}}{row}" for row in others)]


def note_rows(text: str, room: float = _ROOM, indent: str = "") -> list[str]:
    def measure(words: str) -> float:
        return width(latex_words(words), is_math=False)

    words = re.split(r"(?<!->) (?!->)", spaced(text))
    return [rf"&{indent}\text{{{latex_words(row)}}}" for row in _filled(words, room, measure)]


def spaced(text: str) -> str:
    """Text in which a list such as ``Q[A,B]`` can break at its commas."""
    return re.sub(r",(?=[^\s\d])", ", ", text)


def _filled(pieces: Iterable[str], room: float, measure: Callable[[str], float]) -> list[str]:
    rows = [""]
    for piece in pieces:
        if rows[-1] and (piece == _NEW_ROW or measure(f"{rows[-1]} {piece}") > room):
            rows.append("")
        rows[-1] = f"{rows[-1]} {piece}".strip()
    return rows


def _sides(formula: sympy.Expr) -> tuple[list[sympy.Expr], list[sympy.Expr]]:
    """The factors above a fraction's bar, and those below it."""
    factors = formula.as_ordered_factors()
    below = [factor for factor in factors if factor.is_Pow and factor.exp.is_negative]
    return [factor for factor in factors if factor not in below], [1 / factor for factor in below]


def _width(formula: sympy.Expr) -> float:
    return max(width(latex(sympy.Mul(*side))) for side in _sides(formula))


def _pieces(formula: sympy.Expr, room: float) -> list[str]:
    if not formula.has(sympy.Max, sympy.Min) and _width(formula) <= room:
        return [latex(formula)]
    room = min(room, _ROOM / 2)
    if isinstance(formula, sympy.Max | sympy.Min):
        *terms, last = (_pieces(term, room) for term in formula.args)
        listed = [piece for term in terms for piece in (*_around("", term, ","), _NEW_ROW)]
        return [
            rf"\{type(formula).__name__.lower()}\bigl\{{",
            _NEW_ROW,
            *_around("", listed + last, r"\bigr\}"),
        ]
    if isinstance(formula, Sum):
        rows = _filled((f"{latex(event)}," for event in formula.args[1]), 2 * room, width)  # In small type.
        stacked = r" \\ ".join(rows).removesuffix(",")
        sign = rf"\sum_{{\substack{{{stacked}}}}}" if rows[1:] else rf"\sum_{{{stacked}}}"
        return [sign, *_factor(formula.body, room, is_last=True)]
    if formula.is_Add:
        pieces: list[str] = []
        for term in formula.as_ordered_terms():
            sign, size = ("- ", -term) if term.could_extract_minus_sign() else ("+ " * bool(pieces), term)
            pieces += _around(sign, _factor(size, room, is_last=False), "")
        return pieces
    above, below = _sides(formula)
    if below:
        divisor = _around(r"\Big/ \Bigl(", _pieces(sympy.Mul(*below), room), r"\Bigr)")
        return _factor(sympy.Mul(*above), room, is_last=False) + divisor
    if formula.is_Mul:
        return [piece for factor in above for piece in _factor(factor, room, is_last=factor is above[-1])]
    if formula.is_Pow:
        return _around(r"\Bigl(", _pieces(formula.base, room), rf"\Bigr)^{{{latex(formula.exp)}}}")
    return _at_commas(latex(formula))


def _factor(formula: sympy.Expr, room: float, is_last: bool) -> list[str]:
    """In brackets, if it is a sum that would otherwise take in its neighbours."""
    pieces = _pieces(formula, room)
    ends_in_sum = isinstance(formula.as_ordered_factors()[-1], Sum)
    return (
        _around(r"\Bigl(", pieces, r"\Bigr)") if formula.is_Add or (ends_in_sum and not is_last) else pieces
    )


def _around(opening: str, pieces: list[str], closing: str) -> list[str]:
    pieces = [opening + pieces[0], *pieces[1:]]
    return [*pieces[:-1], pieces[-1] + closing]


def _at_commas(text: str) -> list[str]:
    """One term, cut after each comma that is outside braces."""
    pieces, depth = [""], 0
    for token in re.findall(r"\\.|.", text):
        pieces[-1] += token
        depth += {"{": 1, "}": -1}.get(token, 0)
        if token == "," and not depth:
            pieces.append("")
    return [piece.strip() for piece in pieces]
