"""Python numbers, text and SymPy expressions as terms."""

import math
import numbers
import sys
from dataclasses import dataclass, field
from decimal import Decimal
from functools import reduce

import sympy
from flint import fmpq
from sympy.core.function import AppliedUndef

from symrsv.core.domains import literal_fault
from symrsv.core.inputs import normalise
from symrsv.core.symbols import CategoryName, Noise, Phi, name_of
from symrsv.core.terms import ONE, ZERO, Apply, Call, Draw, Label, Name, Term, apply
from symrsv.errors import ModelError
from symrsv.model.parser import BUILT_IN, MAX_DEPTH, check_depth, decimal, parse_expression, too_deep

_OPS = {
    sympy.Add: "+",
    sympy.Mul: "*",
    sympy.Pow: "**",
    sympy.And: "and",
    sympy.Or: "or",
    sympy.Not: "not",
    sympy.ITE: "if",
    sympy.Abs: "abs",
    sympy.Min: "min",
    sympy.Max: "max",
    sympy.ceiling: "ceil",
    Phi: "Phi",
} | {
    getattr(sympy, name): name for name in ("exp", "log", "floor", "sign", "sin", "cos", "tan", "tanh", "erf")
}


@dataclass
class ValueReader:
    """Turns values into terms, and remembers the user's own SymPy objects and whether there were decimals."""

    symbols: dict[str, sympy.Symbol] = field(default_factory=dict)
    functions: dict[str, sympy.FunctionClass] = field(default_factory=dict)
    decimals: bool = False

    def term(self, value: object, what: str, category: bool = False) -> Term:
        """``value`` as a term. Text is a ``category`` or an expression; ``what`` names it in errors."""
        numpy = sys.modules.get("numpy")
        if isinstance(value, CategoryName):
            return Label(value.text)
        if category:
            if not isinstance(value, str | sympy.Symbol):
                raise ModelError(f"{what} must be a category, given as text, not {value!r}.")
            if isinstance(value, str):
                text = normalise(value)
                is_quoted = len(text) > 1 and text[0] + text[-1] in ('""', "''", "“”")
                return Label(text[1:-1] if is_quoted else text)
        if isinstance(value, str):
            term, decimals = parse_expression(value, what, frozenset(self.functions))
            self.decimals |= decimals
            return term
        if isinstance(value, sympy.Basic):
            return check_depth(self._from_sympy(value, what, 0))
        if numpy and isinstance(value, numpy.bool_):
            value = bool(value)
        if isinstance(value, numbers.Rational | fmpq):
            return fmpq(int(value.numerator), int(value.denominator))
        if isinstance(value, numbers.Real | Decimal) and math.isfinite(value):
            number = decimal(str(value))
            self.decimals |= number.q != 1
            return number
        raise ModelError(f"{what} must be a finite real number, text or a SymPy expression, not {value!r}.")

    def _from_sympy(self, expr: sympy.Basic, what: str, depth: int) -> Term:
        if depth > MAX_DEPTH:
            raise too_deep()

        def terms(parts: tuple[sympy.Basic, ...]) -> tuple[Term, ...]:
            return tuple([self._from_sympy(part, what, depth + 1) for part in parts])

        if isinstance(expr, CategoryName):
            return Label(expr.text)
        if isinstance(expr, sympy.Symbol):
            name = name_of(expr)
            if self.symbols.setdefault(name, expr) != expr:
                raise ModelError(f"{what} uses a second, different symbol named {name}. Use one of them.")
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
        if expr in (sympy.pi, sympy.E):
            return Apply("pi", ()) if expr is sympy.pi else Apply("exp", (ONE,))
        if isinstance(expr, sympy.Rel):
            return Apply(expr.rel_op, terms(expr.args))
        if isinstance(expr, Noise):
            draw = Draw(type(expr).__name__, terms(expr.args[:-1]))
            if fault := literal_fault(draw.distribution, draw.args):
                raise ModelError(f"{what}: {fault}")
            return draw
        if isinstance(expr, AppliedUndef):
            if expr.name in BUILT_IN:
                raise ModelError(f"{what} has an undefined function with the built-in name {expr.name}.")
            self.functions[expr.name] = expr.func
            return Call(expr.name, terms(expr.args))
        if isinstance(expr, sympy.Piecewise):
            if expr.args[-1].cond is not sympy.true:
                raise ModelError(f"{what} has a Piecewise that may have no value. End it with (value, True).")
            term = terms(expr.args[-1].args)[0]
            for piece in expr.args[-2::-1]:
                term = Apply("if", (*terms(piece.args[::-1]), term))
            return term
        # These are rewritten so as to read each argument once, since it may hold a draw.
        if isinstance(expr, sympy.Xor):
            truths = [Apply("!=", (arg, ZERO)) for arg in terms(expr.args)]
            return reduce(lambda left, right: Apply("!=", (left, right)), truths)
        if isinstance(expr, sympy.Heaviside) and expr.args[1] in (0, 1):
            return Apply(">=" if expr.args[1] else ">", (*terms(expr.args[:1]), ZERO))
        if isinstance(expr, sympy.Heaviside) and expr.args[1] == sympy.S.Half:
            return terms(((sympy.sign(expr.args[0], evaluate=False) + 1) / 2,))[0]
        if type(expr) in _OPS:
            return apply(_OPS[type(expr)], *terms(expr.args))
        raise ModelError(f"{what} uses {type(expr).__name__}, which the model language lacks. Rewrite it.")
