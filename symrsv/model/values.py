"""Python numbers, text and SymPy expressions as terms."""

import math
import numbers
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import reduce

import sympy
from flint import fmpq
from sympy.core.function import AppliedUndef

from symrsv.core.distributions import Noise, from_stats
from symrsv.core.functions import OwnName, of_class
from symrsv.core.inputs import normalise
from symrsv.core.names import name_of
from symrsv.core.symbols import CategoryName
from symrsv.core.terms import ONE, ZERO, Apply, Call, Label, Name, Term, apply
from symrsv.errors import ModelError, TooLarge
from symrsv.model.chains import chain
from symrsv.model.equations import Comparisons
from symrsv.model.expressions import MAX_DEPTH, check_depth, decimal, too_deep
from symrsv.model.families import MAX_STATEMENTS
from symrsv.model.parser import parse_expression
from symrsv.model.random_variables import RandomVariable
from symrsv.model.vocabulary import RESERVED, applied, drawn

_OPERATORS = {
    sympy.Add: "+",
    sympy.Mul: "*",
    sympy.Pow: "**",
    sympy.And: "and",
    sympy.Or: "or",
    sympy.Not: "not",
    sympy.ITE: "if",
}
_UNCHANGING = (sympy.UnevaluatedExpr, sympy.re, sympy.conjugate)  # on real numbers


@dataclass
class ValueReader:
    """Turns values into terms, and remembers the user's own SymPy objects and whether there were decimals."""

    symbols: dict[str, sympy.Expr] = field(default_factory=dict)
    functions: dict[str, sympy.FunctionClass] = field(default_factory=dict)
    decimals: bool = False
    has_random_variables: bool = False
    _terms_left: int = MAX_STATEMENTS

    def term(self, value: object, what: str, category: bool = False) -> Term:
        """``value`` as a term. Text is a ``category`` or an expression; ``what`` names it in errors."""
        if isinstance(value, CategoryName):
            return Label(value.text)
        if category and isinstance(value, str):
            text = normalise(value)
            is_quoted = len(text) > 1 and text[0] + text[-1] in ('""', "''", "“”")
            return Label(text[1:-1] if is_quoted else text)
        if category and not isinstance(value, sympy.Symbol):
            raise ModelError(f"{what} must be a category, given as text, not {value!r}.")
        if isinstance(value, str):
            term, decimals = parse_expression(value, what, self.functions)
            self.decimals |= decimals
            return term
        if isinstance(value, sympy.Basic):
            try:
                return check_depth(self._from_sympy(value, 0))
            except ModelError as fault:
                raise ModelError(f"{what}: {fault}") from None
        number = self.number(value)
        if number is None:
            raise ModelError(
                f"{what} must be a finite real number, text or a SymPy expression, not {value!r}."
            )
        return number

    def number(self, value: object) -> fmpq | None:
        """A finite number of Python's or NumPy's, exactly. A float means the decimal that it prints as."""
        if not isinstance(value, float):
            numpy = sys.modules.get("numpy")
            if numpy and isinstance(value, numpy.bool_):
                return ONE if value else ZERO
            if isinstance(value, numbers.Rational | fmpq):
                return fmpq(int(value.numerator), int(value.denominator))
        if not (isinstance(value, float | numbers.Real | Decimal) and math.isfinite(value)):
            return None
        number = decimal(str(value))
        self.decimals = self.decimals or number.q != 1
        return number

    def _from_sympy(self, expr: sympy.Basic, depth: int) -> Term:
        if depth > MAX_DEPTH:
            raise too_deep()

        def terms(parts: Iterable[sympy.Basic]) -> tuple[Term, ...]:
            return tuple([self._from_sympy(part, depth + 1) for part in parts])

        if type(expr) in _OPERATORS:
            return apply(_OPERATORS[type(expr)], *terms(expr.args))
        if is_random_symbol(expr):
            self.has_random_variables = True
            return RandomVariable(name_of(expr.symbol), terms([_as_draw(expr)]), expr)
        if expr.is_Atom or isinstance(expr, sympy.Indexed):
            return self._leaf(expr)
        match expr:
            case sympy.Rel():
                return Apply(expr.rel_op, terms(expr.args))
            case Comparisons():
                return Apply(expr.args[0].name, terms(expr.args[1:]))
            case Noise():
                return drawn(expr.definition.name, terms(expr.args[:-1]))
            case sympy.Piecewise():
                if expr.args[-1].cond is not sympy.true:
                    raise ModelError("a Piecewise may have no value. End it with (value, True).")
                *rows, (_, otherwise) = [terms(piece.args[::-1]) for piece in expr.args]
                if (
                    len(rows) == 1
                    and (rows[0][1], otherwise) == (ONE, ZERO)
                    and not expr.args[0].cond.is_Atom
                ):
                    return rows[0][0]
                return chain([(condition, value) for condition, value in rows], otherwise)
            case sympy.Sum() | sympy.Product():
                op, empty = ("+", ZERO) if isinstance(expr, sympy.Sum) else ("*", ONE)
                return apply(op, *terms(self._members(expr)) or [empty])
            # These are rewritten so as to read each argument once, since it may hold a draw.
            case sympy.Xor():
                truths = [Apply("!=", (arg, ZERO)) for arg in terms(expr.args)]
                return reduce(lambda left, right: Apply("!=", (left, right)), truths)
            case sympy.Equivalent():
                return Apply(" ".join(["=="] * len(expr.args[1:])), terms(map(sympy.Not, expr.args)))
            case sympy.Implies():
                premise, conclusion = terms(expr.args)
                return Apply("or", (Apply("not", (premise,)), conclusion))
            case sympy.KroneckerDelta():
                return Apply("==", terms(expr.args[:2]))
        if isinstance(expr, _UNCHANGING):
            return terms(expr.args)[0]
        if function := of_class(expr.func):
            if isinstance(function.name, OwnName):
                self._remember_function(expr.func)
            return applied(function, terms(expr.args))
        if isinstance(expr, AppliedUndef):
            if expr.name in RESERVED:
                raise ModelError(f"an undefined function has the built-in name {expr.name}. Rename it.")
            self._remember_function(expr.func)
            return Call(expr.name, terms(expr.args))
        raise _no_real_function(expr)

    def _leaf(self, expr: sympy.Basic) -> Term:
        if isinstance(expr, CategoryName):
            return Label(expr.text)
        if isinstance(expr, sympy.Symbol | sympy.Indexed):
            name = name_of(expr)
            if self.symbols.setdefault(name, expr) != expr:
                raise ModelError(f"there is a second, different symbol named {name}. Use one of them.")
            return Name(name)
        if expr.is_Rational:
            return fmpq(expr.p, expr.q)
        if expr.is_Float:
            self.decimals = True
            return decimal(
                repr(float(expr)) if expr._prec == 53 and 1e-300 < abs(expr) < 1e300 else str(expr)
            )
        if expr in (sympy.true, sympy.false):
            return ONE if expr else ZERO
        if expr is sympy.E:
            return Apply("exp", (ONE,))
        if expr in (sympy.GoldenRatio, sympy.TribonacciConstant):
            return self._from_sympy(sympy.expand_func(expr), 0)
        if constant := of_class(expr.func):
            return Apply(constant.name, ())
        raise ModelError(f"{expr} is not a finite real number that the model language has. Rewrite it.")

    def _remember_function(self, kind: sympy.FunctionClass) -> None:
        known = self.functions.setdefault(kind.__name__, kind)
        if known is not kind and (of_class(known) or of_class(kind)):
            raise ModelError(f"two different functions are named {kind.__name__}. Rename one.")
        self.functions[kind.__name__] = kind

    def _members(self, expr: sympy.Sum | sympy.Product) -> list[sympy.Expr]:
        """The terms or factors for each value of the outermost index."""
        *inner, (index, low, high) = expr.limits
        if not (low.is_Integer and high.is_Integer and high >= low - 1):
            raise ModelError(f"the limits of a {type(expr).__name__} must be whole numbers, in rising order.")
        self._terms_left -= int(high - low + 1)
        if self._terms_left < 0:
            raise TooLarge(f"The sums and products pass the limit of {MAX_STATEMENTS:,} terms.")
        body = expr.func(expr.function, *inner) if inner else expr.function
        return [body.subs(index, value) for value in range(low, high + 1)]


def is_random_symbol(expr: object) -> bool:
    """Whether it is a variable of ``sympy.stats``, which is slow to import for those who do not use it."""
    module = sys.modules.get("sympy.stats.rv")
    return module is not None and isinstance(expr, module.RandomSymbol)


def _as_draw(variable: sympy.Expr) -> sympy.Expr:
    draw = from_stats(variable)
    if draw is None:
        kind = type(getattr(variable.pspace, "distribution", variable.pspace)).__name__
        raise ModelError(
            f"the random variable {variable} has a kind of distribution that symrsv lacks ({kind}). "
            "Write it as a function of other draws, such as its quantile function of a Uniform(0, 1)."
        )
    return draw


def _no_real_function(expr: sympy.Basic) -> ModelError:
    advice = (
        "Work it out with .doit()." if isinstance(expr, sympy.Integral | sympy.Derivative) else "Rewrite it."
    )
    return ModelError(f"{type(expr).__name__} is not a real function of real numbers. {advice}")
