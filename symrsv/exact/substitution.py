"""Giving values to the parameters of a finished result.

A formula is read back into the algebra with the values in place, as ``params`` would have put them. So a
branch that is not taken is never looked at, every other step is checked to be defined, and the result is as
short as a new one. What the formulas took for granted is checked too, and a value that breaks it is refused.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import prod
from typing import TypeGuard, TypeVar

import sympy
from flint import fmpq
from sympy.core.function import AppliedUndef

from symrsv.core.assumptions import Assumption
from symrsv.core.distributions import Noise
from symrsv.core.floats import as_float
from symrsv.core.functions import definition
from symrsv.core.names import name_of
from symrsv.core.symbols import CategoryName
from symrsv.core.terms import ONE, ZERO, Label, Parameter, is_random, rename
from symrsv.errors import ModelError, UndefinedValue
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.algebra.logic import all_of, truth
from symrsv.exact.algebra.polynomial import Poly, Scalar, atom, is_constant, terms_of
from symrsv.exact.algebra.reading import Reader
from symrsv.exact.algebra.spelling import Spelling
from symrsv.exact.compiler import Compiler, Undefined
from symrsv.exact.noise.law import Law
from symrsv.model.categories import check_category
from symrsv.model.values import ValueReader

Value = TypeVar("Value")
Fault = tuple[sympy.Basic, str]
"""An expression that the formulas take to be 0 or false, and what goes wrong otherwise."""

_MOST_MULTIPLIED = 100  # terms of a product; a longer one keeps its brackets
_NOT_REAL = (sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I)
_NOT_FINITE = "a formula is not a finite real number"


def _refusal(reason: str) -> UndefinedValue:
    return UndefinedValue(
        f"The formulas do not hold at these values: {reason}. Choose others, or give them to the call as "
        "params=, which solves that case by itself."
    )


class _HasDecimals(Exception):
    """The user has turned the formula's numbers into floats, which the algebra does not have."""


class _CheckedReader(Reader):
    """Raises `Undefined` at a step that certainly is, and notes how sums were written."""

    def __init__(self, replacements: Mapping[sympy.Symbol, sympy.Basic]) -> None:
        super().__init__()
        self.compiler = Compiler(Law(None), {}, 0)
        self.brackets: list[Poly] = []
        self.arguments: list[Poly] = []
        self.replacements: Mapping[sympy.Symbol, sympy.Basic] = {}
        # The values are read first, since their own symbols are not replaced.
        values = {symbol: self(value) for symbol, value in replacements.items()}
        self.done, self.replacements = dict(values), replacements

    def assumption(self, symbol: sympy.Symbol) -> Assumption:
        return Assumption()  # or a condition that is still to be checked would be taken to hold

    def product(self, factors: Sequence[Scalar]) -> Scalar:
        self.brackets += filter(_is_sum, factors)
        if prod(len(terms_of(factor)) for factor in factors) > _MOST_MULTIPLIED:
            factors = [atom("box", factor).value if _is_sum(factor) else factor for factor in factors]
        return super().product(factors)

    def power(self, base: Scalar, exponent: Scalar) -> Scalar:
        if _is_sum(base):
            self.brackets.append(base)
            if type(exponent) is fmpq and exponent.q == 1 and exponent > 3:
                base = atom("box", base).value
        return self.compiler.power(base, exponent)

    def call(self, name: str, args: Sequence[Scalar]) -> Scalar:
        self.arguments += [arg for arg in args if type(arg) is Poly]
        return self.compiler.function(definition(name), len(args))(*args)

    def maybe(self, branch: Callable[[], Scalar]) -> Scalar:
        try:
            return branch()
        except Undefined:
            return super().foreign(sympy.nan)

    def conjunction(self, tests: Sequence[sympy.Basic], negate: bool) -> Scalar:
        """SymPy has lost the order of the tests, so one that is undefined counts only if none decides."""
        passed, problem = [], None
        for test in tests:
            try:
                passed.append(1 - truth(self(test)) if negate else truth(self(test)))
            except Undefined as fault:
                problem = fault
        if problem and all(passed):
            raise problem
        return all_of(passed)

    def decimal(self, number: sympy.Float) -> Scalar:
        raise _HasDecimals

    def foreign(self, expr: sympy.Basic) -> Scalar:
        result = _substituted(expr, self.replacements)
        if result.is_Atom and result in _NOT_REAL:
            raise Undefined(_NOT_FINITE)
        return self(result) if result.is_Rational else super().foreign(result)


def _is_sum(value: Scalar) -> TypeGuard[Poly]:
    return len(terms_of(value)) > 1 and not is_constant(value)


def _substituted(expr: sympy.Basic, replacements: Mapping[sympy.Symbol, sympy.Basic]) -> sympy.Basic:
    """By SymPy, for an integral, a sum or anything else that the algebra cannot read."""
    wanted = {symbol: replacements[symbol] for symbol in expr.free_symbols if symbol in replacements}
    if not wanted:
        return expr
    taken = {symbol.name for part in (expr, *wanted.values()) for symbol in part.free_symbols}
    for bound in [symbol for symbol in getattr(expr, "bound_symbols", ()) if symbol.name in taken]:
        names = taken | {symbol.name for symbol in expr.atoms(sympy.Symbol)}
        fresh = next(s for s in sympy.numbered_symbols(bound.name, start=1) if s.name not in names)
        expr = expr.xreplace({bound: sympy.Symbol(fresh.name, **bound.assumptions0)})
    try:
        result = expr.subs(wanted, simultaneous=True) if expr.has(sympy.Derivative) else expr.xreplace(wanted)
    except (TypeError, ValueError):  # SymPy's word for comparing a value that is not real
        raise Undefined(_NOT_FINITE) from None
    if result.has(sympy.nan, sympy.zoo, sympy.I) or any(
        power.base.is_number and power.base.is_negative and power.exp.is_integer is False
        for power in result.atoms(sympy.Pow)
    ):
        raise Undefined(_NOT_FINITE)
    return result


class Substitution:
    """Replaces symbols all at once. ``categories`` has those that results compare with categories."""

    def __init__(
        self,
        values: Mapping[object, object],
        symbols: list[sympy.Symbol],
        categories: Mapping[sympy.Symbol, set[str]],
    ) -> None:
        self.reader = ValueReader()
        self.symbols = {symbol.name: symbol for symbol in symbols}
        self.replacements: dict[sympy.Symbol, sympy.Basic] = {}
        self.others: dict[sympy.Basic | sympy.FunctionClass, object] = {}
        """Functions and whole subexpressions, which SymPy replaces beforehand."""
        for key, value in values.items():
            if isinstance(key, sympy.FunctionClass):
                self.others[key] = value
            elif isinstance(key, sympy.Basic) and not isinstance(key, sympy.Symbol | sympy.Indexed):
                self.others[key] = self._expression(value, f"The value of {key}", None)
            else:
                symbol = self.symbols.get(name_of(key), sympy.Symbol(name_of(key)))
                self.replacements[symbol] = self._expression(
                    value, f"The value of {symbol}", categories.get(symbol)
                )
        self.names = {name_of(symbol) for symbol in self.replacements}
        try:
            self.read = _CheckedReader(self.replacements)
        except Undefined as fault:
            raise UndefinedValue(f"A given value is undefined: {fault}. Change it.") from None
        for symbol in self.replacements:
            value, assumed = self.read(symbol), Assumption.of_symbol(symbol)
            if type(value) is fmpq and not assumed.admits(value):
                raise _refusal(f"they need {assumed.describe(name_of(symbol))}")
        self.done: dict[sympy.Basic, sympy.Basic] = {}

    def _expression(self, value: object, what: str, categories: set[str] | None) -> sympy.Basic:
        if isinstance(value, sympy.Expr) and not value.has(sympy.Float, Noise):
            return value
        term = self.reader.term(value, what, category=categories is not None)
        if isinstance(term, Label):
            check_category(term.text, categories or (), what)
            return CategoryName.of(term.text)
        if is_random(term):
            raise ModelError(f"{what} cannot be noise. Give the noise an equation in the model.")
        try:
            scalar = Compiler(Law(None), {}, 0)(rename(term, lambda name: Parameter(name.name)))({})
        except Undefined as fault:
            raise UndefinedValue(f"{what} is undefined: {fault}. Change it.") from None
        return Writer(self.symbols | self.reader.symbols, self.reader.functions)(scalar)

    def __call__(self, value: Value) -> Value:
        if not isinstance(value, sympy.Basic):
            return value
        if value not in self.done:
            try:
                self.done[value] = self._replaced(value.subs(self.others) if self.others else value)
            except Undefined as fault:
                raise _refusal(str(fault)) from None
        return self.done[value]

    def _replaced(self, expr: sympy.Basic) -> sympy.Basic:
        read = self.read
        read.brackets, read.arguments = read.brackets[-_MOST_MULTIPLIED:], read.arguments[-_MOST_MULTIPLIED:]
        try:
            scalar = read(expr)
        except _HasDecimals:
            return _substituted(expr, self.replacements)
        return Writer(read.symbols, read.functions, lambda: Spelling(read.brackets, read.arguments))(scalar)

    def still_open(self, assumptions: Iterable[Fault]) -> tuple[Fault, ...]:
        """The assumptions that these values do not settle. Breaking one is an error."""
        kept = []
        for fault, reason in assumptions:
            if self.others or not fault.free_symbols.isdisjoint(self.replacements):
                fault = fault.subs(self.others) if self.others else fault
                try:
                    broken = self.read(fault)
                except Undefined:
                    broken = ONE
                if type(broken) is fmpq and broken != ZERO:
                    raise _refusal(reason)
                if type(broken) is fmpq:
                    continue
                # A relation stays unevaluated, or its symbols' own assumptions might settle it.
                fault = (
                    fault.func(*map(self, fault.args), evaluate=False) if fault.is_Relational else self(fault)
                )
                if not fault.free_symbols and _is_broken(fault):
                    raise _refusal(reason)
            kept.append((fault, reason))
        return tuple(kept)

    def in_text(self, text: str) -> str:
        """A source's value as printed, where that is just one of the replaced symbols."""
        return next((str(new) for old, new in self.replacements.items() if str(old) == text), text)


def _is_broken(fault: sympy.Basic) -> bool:
    """For a fault without symbols that the algebra leaves open, such as one that holds an integral."""
    if fault.atoms(AppliedUndef):
        return False
    if fault.is_Relational:
        fault = sympy.Piecewise((1, fault), (0, True), evaluate=False)
    return as_float(fault) != 0
