"""Giving values to the parameters of a finished result.

What the formulas took for granted is checked, and a value that breaks it is refused. The new formulas are as
short as if they had been derived afresh, and are written only when they are asked for.
"""

from collections.abc import Iterable, Mapping

import sympy
from flint import fmpq
from sympy.core.function import AppliedUndef

from symrsv.core.assumptions import Assumption
from symrsv.core.deferred import Deferred, written
from symrsv.core.distributions import Noise
from symrsv.core.floats import as_float
from symrsv.core.names import name_of
from symrsv.core.symbols import CategoryName
from symrsv.core.terms import ONE, ZERO, Label, Parameter, is_random, rename
from symrsv.errors import ModelError, UndefinedValue
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.algebra.polynomial import rational
from symrsv.exact.algebra.spelling import Spelling
from symrsv.exact.compiler import Compiler, Undefined
from symrsv.exact.noise.law import Law
from symrsv.exact.replacing import CheckedReader, HasDecimals, Replacer, Respelling, by_sympy
from symrsv.exact.results import ExactValue, Results
from symrsv.model.categories import check_category
from symrsv.model.values import ValueReader

Fault = tuple[sympy.Basic, str]
"""An expression that the formulas take to be 0 or false, and what goes wrong otherwise."""

_REMEMBERED = 100  # sums whose shape is kept from earlier formulas


def _refusal(reason: str) -> UndefinedValue:
    return UndefinedValue(
        f"The formulas do not hold at these values: {reason}. Choose others, or give them to the call as "
        "params=, which solves that case by itself."
    )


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
            self.read = CheckedReader(self.replacements)
        except Undefined as fault:
            raise UndefinedValue(f"A given value is undefined: {fault}. Change it.") from None
        for symbol in self.replacements:
            value, assumed = self.read(symbol), Assumption.of_symbol(symbol)
            if type(value) is fmpq and not assumed.admits(value):
                raise _refusal(f"they need {assumed.describe(name_of(symbol))}")
        self.results: dict[Results, tuple[Replacer, Results]] = {}
        self.done: dict[object, sympy.Basic | Deferred] = {}

    def _expression(self, value: object, what: str, categories: set[str] | None) -> sympy.Basic:
        if isinstance(value, sympy.Expr) and not value.has(sympy.Float, Noise):
            return value
        term = self.reader.term(value, what, category=categories is not None)
        if isinstance(term, Label):
            check_category(term.text, categories or (), what)
            return CategoryName.of(term.text)
        if is_random(term):
            raise ModelError(f"{what} cannot be noise. Give the noise an equation in the model.")
        if type(term) is fmpq:
            return rational(term)
        try:
            scalar = Compiler(Law(None), {}, 0)(rename(term, lambda name: Parameter(name.name)))({})
        except Undefined as fault:
            raise UndefinedValue(f"{what} is undefined: {fault}. Change it.") from None
        return Writer(self.symbols | self.reader.symbols, self.reader.functions)(scalar)

    def __call__(self, value: sympy.Basic | Deferred | float) -> sympy.Basic | Deferred | float:
        try:
            if isinstance(value, ExactValue) and not self.others:
                if value not in self.done:
                    self.done[value] = self._unwritten(value)
                return self.done[value]
            if isinstance(expr := written(value), sympy.Basic) and expr not in self.done:
                self.done[expr] = self._replaced(expr.subs(self.others) if self.others else expr)
        except Undefined as fault:
            raise _refusal(str(fault)) from None
        return self.done.get(expr, expr)

    def _unwritten(self, value: ExactValue) -> sympy.Expr | Deferred:
        if value.results not in self.results:
            old = value.results.write
            write = Writer(
                {**old.symbols, **self.read.symbols},
                {**old.functions, **self.read.functions},
                Respelling(old.spell, old.symbols, old.functions, self.replacements),
            )
            self.results[value.results] = Replacer(self.read, old), Results(write, value.results.seconds)
        replace, results = self.results[value.results]
        return results(replace(value.scalar))

    def _replaced(self, expr: sympy.Basic) -> sympy.Basic:
        read = self.read
        read.brackets, read.arguments = read.brackets[-_REMEMBERED:], read.arguments[-_REMEMBERED:]
        try:
            scalar = read(expr)
        except HasDecimals:
            return by_sympy(expr, self.replacements)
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
                sides = fault.args if fault.is_Relational else ()
                fault = fault.func(*map(self, sides), evaluate=False) if sides else self._replaced(fault)
                if not fault.free_symbols and _is_broken(fault):
                    raise _refusal(reason)
            kept.append((fault, reason))
        return tuple(kept)

    def in_text(self, text: str) -> str:
        """A source's value as printed, where that is just one of the replaced symbols."""
        return next((str(new) for old, new in self.replacements.items() if name_of(old) == text), text)


def _is_broken(fault: sympy.Basic) -> bool:
    """For a fault without symbols that the algebra leaves open, such as one that holds an integral."""
    if fault.atoms(AppliedUndef):
        return False
    if fault.is_Relational:
        fault = sympy.Piecewise((1, fault), (0, True), evaluate=False)
    return as_float(fault) != 0
