"""The SymPy classes of a formula: the terms ``P`` and ``Q``, and sums over a variable's states.

A term keeps each variable's name apart from its value, which starts as the symbol of that name. So
``P("Y", "X").subs("X", 1)`` is ``P(Y | X=1)``. A summed variable's value is a ``Bound`` symbol, which equals
no ordinary symbol; substitution therefore never reaches into a sum or is captured by one.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Self, TypeAlias

import sympy
from sympy.core.symbol import Str
from sympy.printing.latex import LatexPrinter
from sympy.printing.pretty.stringpict import prettyForm
from sympy.printing.printer import Printer

from symrsv.core.latex import latex_name
from symrsv.graphs.base import name_list, natural_key
from symrsv.graphs.listing import name_of, quoted

Variables: TypeAlias = "str | sympy.Symbol | Iterable[str | sympy.Basic]"
"""One variable or several. A mapping also gives each a value."""


class Bound(sympy.Symbol):
    """The value of a summed variable. Its name is the variable's, with primes where that one is taken."""

    def _sympystr(self, printer: Printer) -> str:
        return quoted(self.name)

    def _latex(self, printer: LatexPrinter) -> str:
        return latex_name(self.name)


class Event(sympy.Basic):
    """A variable at a value."""

    def __new__(cls, name: str | Str, value: object = None) -> Event:
        name = Str(name) if isinstance(name, str) else name
        if value is None:
            value = sympy.Symbol(name.name)
        value = Str(value) if isinstance(value, str) else sympy.sympify(value, strict=True)
        return super().__new__(cls, name, value)

    @property
    def name(self) -> str:
        return self.args[0].name

    @property
    def value(self) -> sympy.Basic:
        return self.args[1]

    @property
    def _primes(self) -> str | None:
        """What follows the name where the value is just the variable's own symbol, and None otherwise."""
        if isinstance(self.value, Bound) or (self.value.is_Symbol and self.value.name == self.name):
            return self.value.name[len(self.name) :]
        return None

    def _sympystr(self, printer: Printer) -> str:
        if self._primes is not None:
            return quoted(self.name) + self._primes
        value = repr(self.value.name) if isinstance(self.value, Str) else printer._print(self.value)
        return f"{quoted(self.name)}={value}"

    def _latex(self, printer: LatexPrinter) -> str:
        if self._primes is not None:
            return latex_name(self.name) + self._primes
        named = isinstance(self.value, Str | sympy.Symbol)
        value = latex_name(self.value.name) if named else printer._print(self.value)
        return f"{latex_name(self.name)}{{=}}{value}"


def events(variables: Variables) -> sympy.Tuple:
    """The events meant by a name, several names, or a mapping from names to values."""
    if isinstance(variables, sympy.Tuple) and not any(item.is_Symbol for item in variables):
        return variables
    if isinstance(variables, Mapping):
        found = {Event(name_of(name), value) for name, value in variables.items()}
    else:
        found = set(map(Event, name_list(variables)))
    return sympy.Tuple(*sorted(found, key=lambda event: natural_key(event.name)))


def _listed(printer: Printer, items: Iterable[Event], separator: str) -> str:
    return separator.join(printer._print(item) for item in items)


class _Factor(sympy.Expr):
    is_commutative = True
    is_number = False

    def _pretty(self, printer: Printer) -> prettyForm:
        return prettyForm(str(self))

    def _eval_evalf(self, precision: int) -> _Factor:
        return self


class Term(_Factor):
    """A distribution of some variables, possibly given others."""

    letter: str

    def __new__(cls, variables: Variables, given: Variables = ()) -> Self:
        return super().__new__(cls, events(variables), events(given))

    @property
    def variables(self) -> list[str]:
        """The names before the bar."""
        return [event.name for event in self.args[0]]

    @property
    def given(self) -> list[str]:
        """The names after the bar."""
        return [event.name for event in self.args[1]]

    def sort_key(self, order: str | None = None) -> tuple[object, ...]:
        # Longer terms print first, as in P(Y | X,Z)*P(Z).
        key = (-len(self.args[0]) - len(self.args[1]), tuple(self.variables), tuple(self.given), str(self))
        return (4, 0, "Term"), (1, key), sympy.S.One.sort_key(), sympy.S.One

    def _sympystr(self, printer: Printer) -> str:
        return f"{self.letter}({' | '.join(_listed(printer, part, ',') for part in self.args if part)})"

    def _latex(self, printer: LatexPrinter) -> str:
        inside = r" \mid ".join(_listed(printer, part, ", ") for part in self.args if part)
        return f"{self.letter}({inside})"


class P(Term):
    """A probability in the observed distribution.

    Parameters
    ----------
    variables, given : name, names, or mapping from names to states

    Examples
    --------
    >>> sr.P("Y", given=["X", "Z"]), sr.P({"Y": 1}, {"X": 0})
    (P(Y | X,Z), P(Y=1 | X=0))
    """

    letter = "P"


class QConditional(Term):
    """In one step of a derivation, a conditional of the Q term that the step starts from."""

    letter = "Q"


class Q(Term):
    """The distribution of some variables when all the others are set by intervention.

    Parameters
    ----------
    *variables : names

    Examples
    --------
    >>> sr.Q["A", "B"]
    Q[A,B]
    """

    def __new__(cls, *variables: Variables) -> Q:
        # SymPy rebuilds a term from its arguments: the events, and an empty condition.
        whole = len(variables) == 1 or (variables and isinstance(variables[0], sympy.Tuple))
        return super().__new__(cls, variables[0] if whole else variables)

    def __class_getitem__(cls, variables: Variables) -> Q:
        return cls(variables)

    def _sympystr(self, printer: Printer) -> str:
        return f"Q[{_listed(printer, self.args[0], ',')}]"

    def _latex(self, printer: LatexPrinter) -> str:
        return f"Q[{_listed(printer, self.args[0], ', ')}]"


class Sum(_Factor):
    """``body`` summed over all the states of some variables, each an ``Event`` with a ``Bound`` value."""

    def __new__(cls, body: sympy.Expr, summed: sympy.Tuple) -> Sum:
        return super().__new__(cls, body, summed)

    @property
    def body(self) -> sympy.Expr:
        return self.args[0]

    @property
    def bound_symbols(self) -> list[Bound]:
        return [event.value for event in self.args[1]]

    @property
    def free_symbols(self) -> set[sympy.Basic]:
        return self.body.free_symbols - set(self.bound_symbols)

    def _eval_subs(self, old: sympy.Basic, new: sympy.Basic) -> Sum | None:
        return self if old in self.bound_symbols else None

    def sort_key(self, order: str | None = None) -> tuple[object, ...]:
        key = (tuple(event.name for event in self.args[1]), self.body.sort_key(order))
        return (6, 0, "Sum"), (1, key), sympy.S.One.sort_key(), sympy.S.One

    def _sympystr(self, printer: Printer) -> str:
        return f"Sum[{_listed(printer, self.args[1], ',')}]({printer._print(self.body)})"

    def _latex(self, printer: LatexPrinter) -> str:
        # SymPy's own printer does not know when a factor after this one needs keeping out of the sum.
        enclosed = printer._print_level > 1 and not isinstance(printer, _FormulaPrinter)
        body = rf"\left({printer._print(self.body)}\right)" if self.body.is_Add else printer._print(self.body)
        text = rf"\sum_{{{_listed(printer, self.args[1], ', ')}}} {body}"
        return rf"\left({text}\right)" if enclosed else text


class _FormulaPrinter(LatexPrinter):
    """Brackets a sum only where something follows it."""

    def _needs_mul_brackets(self, expr: sympy.Basic, first: bool = False, last: bool = False) -> bool:
        return not last if isinstance(expr, Sum) else super()._needs_mul_brackets(expr, first, last)

    def _print_Pow(self, expr: sympy.Pow) -> str:
        if isinstance(expr.base, Sum) and expr.exp.is_positive:
            return rf"\left({self._print(expr.base)}\right)^{{{self._print(expr.exp)}}}"
        return super()._print_Pow(expr)


def latex(expression: sympy.Basic) -> str:
    return _FormulaPrinter().doprint(expression)
