"""Making formulas short enough to read: a letter for each long part that recurs, and dots for the rest.

The results are only for printing. They are built past SymPy's constructors, which would rearrange them.
"""

import string
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import compress, islice

import sympy
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.functions.elementary.piecewise import ExprCondPair

from symrsv.core.formulas import all_parts

SIZE = 400
"""How many parts (names, numbers and operations) of a formula people are shown."""
DEPTH = 30

_LONG_PART = 16
"""Below this many parts, a letter and its line take more reading than they save."""
_LARGEST_ABBREVIATED = 20 * SIZE
_LETTERS = [letter for letter in string.ascii_uppercase if letter not in "EINOPQ"]
_MOST_LETTERS = 12
_OPEN = (sympy.Add, sympy.Mul, sympy.Pow, sympy.Function, ExprCondPair, sympy.Rel)


class Omitted(sympy.Symbol):
    """Dots in place of what was cut. The name, if there is one, says how much that was."""


def _depths(expr: sympy.Basic) -> Iterator[int]:
    """The depth of each part of the expression."""
    pending = [iter((expr,))]
    while pending:
        part = next(pending[-1], None)
        if part is None:
            pending.pop()
        else:
            yield len(pending)
            pending.append(iter(getattr(part, "args", ())))


def size_of(expr: sympy.Basic, most: int) -> int:
    """The number of parts, counted as far as ``most``."""
    return sum(1 for _ in islice(_depths(expr), most))


def fits(expr: sympy.Basic, size: int, depth: int = DEPTH) -> bool:
    """Whether the expression is no larger and no deeper than this. It looks at ``size`` parts at most."""
    level = [expr]
    for _ in range(depth):
        size -= len(level)
        if size < 0:
            return False
        level = [*islice((arg for part in level for arg in getattr(part, "args", ())), size + 1)]
        if not level:
            return True
    return False


def rebuilt(expr: sympy.Basic, args: Iterable[sympy.Basic]) -> sympy.Basic:
    twin = sympy.Basic.__new__(type(expr), *args)
    if isinstance(expr, sympy.Add | sympy.Mul | sympy.Pow | ExprWithLimits):
        with suppress(AttributeError):
            twin.is_commutative = True
    return twin


def cut(expr: sympy.Basic, size: int) -> sympy.Basic:
    """The expression if it fits in ``size`` parts, and otherwise its beginning."""
    if fits(expr, size):
        return expr
    left = size // 4  # a formula that is cut anyway need not be long

    def beginning(part: sympy.Basic, depth: int) -> sympy.Basic:
        nonlocal left
        if fits(part, max(left, _LONG_PART), DEPTH - depth):
            left -= size_of(part, size)
            return part
        left -= 1
        if isinstance(part, ExprWithLimits):
            return rebuilt(part, [beginning(part.function, depth + 1), *part.limits])
        is_spent = left < 0 or depth > DEPTH // 3
        if not isinstance(part, _OPEN) or (is_spent and not isinstance(part, ExprCondPair)):
            return Omitted("")
        args: list[sympy.Basic] = []
        for place, arg in enumerate(part.args):
            rest = len(part.args) - place
            if left < 0 and place and rest > 2:
                dots = Omitted(f"({rest:,} more terms)" if part.is_Add else "")
                args.append(rebuilt(arg, [dots, sympy.true]) if isinstance(arg, ExprCondPair) else dots)
                break
            args.append(beginning(arg, depth + 1))
        return rebuilt(part, args)

    return beginning(expr, 0)


def free_letters(taken: Iterable[str]) -> Iterator[sympy.Symbol]:
    """Capital letters that are not among the names ``taken``, and then such letters with a number."""
    names = set(taken)
    for number in range(1_000):
        candidates = (f"{letter}{number or ''}" for letter in _LETTERS)
        yield from (sympy.Symbol(name) for name in candidates if name not in names)


def symbol_names(formulas: Iterable[sympy.Basic]) -> set[str]:
    """The names of the symbols and functions, with each shared part visited once."""
    return {part.name for part in all_parts(formulas) if isinstance(getattr(part, "name", None), str)}


def abbreviate(
    formulas: Sequence[sympy.Basic], size: int, taken: Iterable[str] = ()
) -> tuple[list[sympy.Basic], dict[sympy.Symbol, sympy.Basic]]:
    """The formulas within ``size`` parts each, and the meaning of each letter that they then use.

    >>> a, b, c = sympy.symbols("a b c")
    >>> part = sympy.log(sympy.sqrt(a**2 + b**2 + c**2) + a*b)
    >>> abbreviate([a / part, b * part], SIZE)
    ([a/A, A*b], {A: log(a*b + sqrt(a**2 + b**2 + c**2))})
    """
    # A formula a few times too long may fit once its parts have letters. Comparing huge ones would be slow.
    is_small = [fits(formula, 3 * size) for formula in formulas]
    short = {formula: formula for formula in compress(formulas, is_small)}
    meanings: dict[sympy.Symbol, sympy.Basic] = {}
    is_quick = sum(size_of(formula, 3 * size) for formula in short) < _LARGEST_ABBREVIATED
    for letter in islice(free_letters({*taken, *symbol_names(formulas)}), _MOST_LETTERS * is_quick):
        part = _most_worth_a_letter([*short.values(), *meanings.values()])
        if part is None:
            break
        short = {formula: _replaced(form, part, letter) for formula, form in short.items()}
        meanings = {known: _replaced(form, part, letter) for known, form in meanings.items()} | {letter: part}
    forms = [short[formula] if small else formula for formula, small in zip(formulas, is_small, strict=True)]
    return [cut(form, size) for form in forms], {letter: cut(form, size) for letter, form in meanings.items()}


def _most_worth_a_letter(formulas: list[sympy.Basic]) -> sympy.Basic | None:
    uses: Counter[sympy.Basic] = Counter()
    pending = list(formulas)
    while pending:
        part = pending.pop()
        uses[part] += 1
        # What is inside a part that recurs will be written only once, and bound variables must stay bound.
        if uses[part] == 1 and isinstance(part, _OPEN):
            pending += part.args
    sizes = {
        part: size_of(part, _LARGEST_ABBREVIATED)
        for part, times in uses.items()
        if times > 1 and isinstance(part, sympy.Expr) and not _is_reciprocal(part)
    }
    sizes |= {
        part.base: size_of(part.base, _LARGEST_ABBREVIATED)
        for part, times in uses.items()
        if times > 1 and _is_reciprocal(part)
    }
    # A letter in place of a whole value leaves nothing to read in its cell, so it must save more.
    least = dict.fromkeys(sizes, _LONG_PART) | dict.fromkeys(formulas, 3 * _LONG_PART)
    long = [part for part, size in sizes.items() if size >= least[part] or isinstance(part, ExprWithLimits)]
    return max(long, key=lambda part: sizes[part] * max(uses[part] - 1, 1), default=None)


def _is_reciprocal(part: sympy.Basic) -> bool:
    """A letter should name a denominator, and not one over it."""
    return bool(part.is_Pow and part.exp.is_Rational and part.exp < 0)


def _replaced(expr: sympy.Basic, part: sympy.Basic, letter: sympy.Symbol) -> sympy.Basic:
    if expr == part:
        return letter
    if not isinstance(expr, _OPEN):
        return expr
    args = [_replaced(arg, part, letter) for arg in expr.args]
    return expr if all(new is old for new, old in zip(args, expr.args, strict=True)) else rebuilt(expr, args)
