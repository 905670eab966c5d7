"""Giving values to the parameters of a finished result."""

from collections.abc import Iterable, Mapping
from typing import Any

import sympy

from symrsv.core.symbols import CategoryName, name_of
from symrsv.core.terms import Label, Parameter, is_random, rename
from symrsv.errors import ModelError, UndefinedValue
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.compiler import Compiler, Undefined
from symrsv.exact.noise.law import Law
from symrsv.model.checks import check_category
from symrsv.model.values import ValueReader


def _refusal(reason: str) -> UndefinedValue:
    return UndefinedValue(
        f"The formulas do not hold at these values: {reason}. Choose others, or give them to the call as "
        "params=, which solves that case by itself."
    )


class Substitution:
    """Replaces symbols all at once. ``categories`` has those that results compare with categories."""

    def __init__(
        self,
        values: Mapping[Any, Any],
        symbols: list[sympy.Symbol],
        categories: Mapping[sympy.Symbol, set[str]],
    ) -> None:
        self.reader = ValueReader()
        self.symbols = {symbol.name: symbol for symbol in symbols}
        self.replacements: dict[sympy.Basic, sympy.Basic] = {}
        self.functions: dict[sympy.FunctionClass, Any] = {}
        for key, value in values.items():
            if isinstance(key, sympy.FunctionClass):
                self.functions[key] = value
                continue
            if not isinstance(key, sympy.Basic) or isinstance(key, sympy.Symbol):
                key = self.symbols.get(name_of(key), sympy.Symbol(name_of(key)))
            self.replacements[key] = self._expression(value, f"The value of {key}", categories.get(key))
        self.done: dict[sympy.Basic, sympy.Basic] = {}

    def _expression(self, value: Any, what: str, categories: set[str] | None) -> sympy.Basic:
        if isinstance(value, sympy.Basic) and not value.has(sympy.Float):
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

    def __call__(self, value: Any) -> Any:
        if not isinstance(value, sympy.Basic):
            return value
        if value not in self.done:
            try:
                result = value.subs(self.functions).xreplace(self.replacements)
            except (TypeError, ValueError):  # SymPy's word for comparing a value that is not real
                result = sympy.nan
            if result.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I) or any(
                power.base.is_number and power.base.is_negative and power.exp.is_integer is False
                for power in result.atoms(sympy.Pow)
            ):
                shown = str(value) if sympy.count_ops(value) < 30 else "a formula"
                raise _refusal(f"{shown} is not a finite real number")
            self.done[value] = result
        return self.done[value]

    def still_open(
        self, assumptions: Iterable[tuple[sympy.Basic, str]]
    ) -> tuple[tuple[sympy.Basic, str], ...]:
        """The assumptions that these values do not settle. Breaking one is an error."""
        faults = [(self(fault), reason) for fault, reason in assumptions]
        for fault, reason in faults:
            if fault is sympy.true or (fault.is_Number and fault != 0):
                raise _refusal(reason)
        return tuple((fault, reason) for fault, reason in faults if fault.free_symbols)

    def in_text(self, text: str) -> str:
        """A source's value as printed, where that is just one of the replaced symbols."""
        return next((str(new) for old, new in self.replacements.items() if str(old) == text), text)
