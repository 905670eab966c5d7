"""Terms as SymPy expressions that are read back with the same flows.

SymPy's usual form of an expression is the one that people expect, so it is tried first. But it may drop a
name (``X - X``, and with it an edge), merge or copy a draw, or change the order of the draws in two
branches, which share them. Such an equation is left unevaluated, just as it was written.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NoReturn

import sympy
from flint import fmpq
from sympy.core.symbol import Str
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.logic.boolalg import Boolean, BooleanAtom
from sympy.printing.printer import Printer

from symrsv.core.distributions import DISTRIBUTIONS, Noise
from symrsv.core.functions import definition
from symrsv.core.running_totals import is_total
from symrsv.core.symbols import CategoryName
from symrsv.core.terms import (
    Apply,
    Call,
    Column,
    Draw,
    Label,
    Name,
    Parameter,
    Term,
    fold,
    is_comparison,
    is_random,
    walk,
)
from symrsv.model.chains import rows_of

_LARGEST_EVALUATED = 1000  # SymPy would work out every digit of (2*x)**(10**9) or factorial(10**9).
_LATEX_RELATIONS = {"<=": r"\leq", ">=": r"\geq", "==": "=", "!=": r"\neq"}


class Comparisons(Boolean):
    """A chain such as ``0 < Normal(0, 1) < 1``, in which `sympy.And` would hold the draw twice.

    Its arguments are the relations, as one `Str`, and then the operands.
    """

    def _joined(self, printer: Printer, spellings: Mapping[str, str]) -> str:
        first, *rest = map(printer._print, self.args[1:])
        links = zip(self.args[0].name.split(), rest, strict=True)
        return first + "".join(f" {spellings.get(sign, sign)} {operand}" for sign, operand in links)

    def _eval_as_set(self) -> NoReturn:
        raise NotImplementedError("This is how a condition tells Piecewise to leave it as it is.")

    def _sympystr(self, printer: Printer) -> str:
        return f"({self._joined(printer, {})})"

    def _latex(self, printer: Printer) -> str:
        return self._joined(printer, _LATEX_RELATIONS)


def to_sympy(
    term: Term, symbols: Mapping[str, sympy.Expr], functions: Mapping[str, sympy.FunctionClass]
) -> sympy.Expr:
    """The term in the user's own ``symbols`` and ``functions``, and otherwise in plain ones."""
    if not _has_ordered_draws(term):
        try:
            usual = _Writer(symbols, functions, evaluate=True).write(term)
        except (TypeError, ValueError, ArithmeticError):  # SymPy met a value that is not real.
            pass
        else:
            if _holds_the_same(usual, term):
                return usual
    return _Writer(symbols, functions, evaluate=False).write(term)


def _has_ordered_draws(term: Term) -> bool:
    """Whether two branches share draws, of which one has several."""
    if not is_random(term):
        return False
    for part in walk(term):
        if isinstance(part, Apply) and part.op == "if":
            counts = [sum(isinstance(inner, Draw) for inner in walk(branch)) for branch in part.args[1:]]
            if min(counts) > 0 and max(counts) > 1:
                return True
    return False


def _holds_the_same(expr: sympy.Expr, term: Term) -> bool:
    """Whether the expression is real, reads the term's names, and has each of its draws once."""
    parts = list(sympy.preorder_traversal(expr))
    if any(part is odd for part in parts for odd in (sympy.I, sympy.zoo, sympy.nan, sympy.oo, -sympy.oo)):
        return False
    draws = Counter(part for part in parts if isinstance(part, Noise))
    read = {part.name for part in walk(term) if isinstance(part, Name | Parameter | Column)}
    kept = {
        part
        for part in parts
        if type(part) is not CategoryName and isinstance(part, sympy.Symbol | sympy.Indexed)
    }
    kept -= {part.base.label for part in kept if isinstance(part, sympy.Indexed)}
    return len(kept) == len(read) and len(draws) == draws.total() == sum(
        isinstance(p, Draw) for p in walk(term)
    )


class _Writer:
    def __init__(
        self, symbols: Mapping[str, sympy.Expr], functions: Mapping[str, sympy.FunctionClass], evaluate: bool
    ) -> None:
        self.symbols, self.functions, self.evaluate = symbols, functions, evaluate

    def write(self, term: Term) -> sympy.Expr:
        return _number(fold(term, self._combine, _operands))

    def _combine(self, term: Term, args: list[sympy.Basic]) -> sympy.Basic:
        """A truth value stays a SymPy Boolean until something uses it as a number."""
        match term:
            case Name(name) | Parameter(name) | Column(name):
                return self.symbols[name] if name in self.symbols else sympy.Symbol(name)
            case Label(text):
                return CategoryName.of(text)
            case Apply("if", _):
                rows = zip(map(_number, args[1::2]), map(_truth, args[:-1:2]), strict=True)
                return _piecewise([*rows, (_number(args[-1]), sympy.true)])
            case Apply("not", _):
                return sympy.Not(_truth(args[0]), evaluate=self.evaluate and isinstance(args[0], sympy.Expr))
            case Apply("and" | "or", _):
                return self._connective(term, [*map(_truth, args)])
            case Apply(op, _) if is_comparison(op):
                return _comparison(term, [*map(_number, args)])
            case Apply(op, _):
                return self._operation(op, [*map(_number, args)])
            case Call(name, _):
                return (self.functions.get(name) or sympy.Function(name))(*map(_number, args))
            case Draw(name, _):
                return DISTRIBUTIONS[name].draw(*map(_number, args))
        return sympy.Rational(int(term.p), int(term.q))

    def _operation(self, op: str, args: list[sympy.Expr]) -> sympy.Expr:
        # Arithmetic may build its Piecewise parts anew, with SymPy's own constructor.
        evaluate = self.evaluate and not any(map(_has_nested_conditions, args))
        match op:
            case "+":
                return sympy.Add(*args, evaluate=evaluate)
            case "*":
                return sympy.Mul(*args, evaluate=evaluate)
            case "neg":
                return sympy.Mul(-1, *args, evaluate=evaluate)
            case "inv":
                return sympy.Pow(*args, -1, evaluate=evaluate)
            case "**":
                is_huge = args[1].is_Rational and abs(args[1]) > _LARGEST_EVALUATED
                return sympy.Pow(*args, evaluate=evaluate and not is_huge)
            case "min" | "max" if not evaluate:
                # Even unevaluated, the constructor would sort the arguments.
                kept = sympy.Expr.__new__(definition(op).form, *args)
                kept._argset = frozenset(args)
                return kept
        # SymPy takes a plain symbol to be complex, and would write abs(exp(x)) with re(x).
        form = definition(op).form
        if isinstance(form, type) and not (evaluate and all(_is_small(arg) for arg in args)):
            return form(*args, evaluate=False)
        return form(*args) if evaluate or op != "sqrt" else sympy.sqrt(*args, evaluate=False)

    def _connective(self, term: Apply, truths: list[Boolean]) -> Boolean:
        is_and = term.op == "and"
        if self.evaluate and not any(map(_may_be_undefined, term.args[1:])):
            return (sympy.And if is_and else sympy.Or)(*truths)
        # And and Or sort their operands, but here an earlier one may guard a later one.
        if len(truths) == 1:
            return truths[0]
        middle = len(truths) // 2
        first, second = (self._connective(term, half) for half in (truths[:middle], truths[middle:]))
        return Boolean.__new__(sympy.ITE, first, *((second, sympy.false) if is_and else (sympy.true, second)))


def _operands(term: Apply | Call | Draw) -> Sequence[Term]:
    """A chain's conditions and values in turn, and the arguments of anything else."""
    if not (isinstance(term, Apply) and term.op == "if"):
        return term.args
    rows, otherwise = rows_of(term)
    return [*(part for row in rows for part in row), otherwise]


def _number(value: sympy.Basic) -> sympy.Expr:
    if isinstance(value, sympy.Expr):
        return value
    if isinstance(value, BooleanAtom):
        return sympy.Integer(bool(value))
    return _piecewise([(sympy.S.One, value), (sympy.S.Zero, sympy.true)])


def _piecewise(rows: Sequence[tuple[sympy.Expr, Boolean]]) -> sympy.Expr:
    # The constructor would write out every combination of the Piecewise terms within a condition.
    return sympy.Basic.__new__(sympy.Piecewise, *(sympy.Tuple.__new__(ExprCondPair, *row) for row in rows))


def _truth(value: sympy.Basic) -> Boolean:
    if value.is_Rational:
        return sympy.true if value else sympy.false
    return sympy.Ne(value, 0, evaluate=False) if isinstance(value, sympy.Expr) else value


def _comparison(term: Apply, args: list[sympy.Expr]) -> Boolean:
    is_ordered = any(map(is_random, term.args[1:-1])) or sum(map(is_random, term.args)) > 1
    if len(args) > 2 and (is_ordered or any(map(_may_be_undefined, term.args[2:]))):
        return Comparisons(Str(term.op), *args)
    links = zip(term.op.split(), pairwise(args), strict=True)
    relations = [_relation(sign, *pair) for sign, pair in links]
    return relations[0] if len(relations) == 1 else sympy.And(*relations)


def _relation(sign: str, left: sympy.Expr, right: sympy.Expr) -> Boolean:
    relation = sympy.Rel(left, right, sign, evaluate=left.is_Rational and right.is_Rational)
    return relation.reversed if left.is_Rational and not right.is_Rational else relation


def _has_nested_conditions(value: sympy.Expr) -> bool:
    conditions = [row.cond for piecewise in value.atoms(sympy.Piecewise) for row in piecewise.args]
    return any(condition.has(sympy.Piecewise, sympy.ITE, Comparisons) for condition in conditions)


def _is_small(value: sympy.Expr) -> bool:
    return value.is_Rational and abs(value) <= _LARGEST_EVALUATED


def _may_be_undefined(term: Term) -> bool:
    def is_partial(part: Term) -> bool:
        if isinstance(part, Draw):
            return not all(type(arg) is fmpq for arg in part.args)
        return not is_total(part)

    return any(map(is_partial, walk(term)))
