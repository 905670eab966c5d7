"""What each name stands for in one call: a source, a node, a value, a column, or a symbol."""

import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import sympy
from flint import fmpq

from symrsv.core.assumptions import Assumption, combined
from symrsv.core.inputs import listed, suggestion
from symrsv.core.names import member_name, name_of
from symrsv.core.order import ancestors_first
from symrsv.core.terms import Column, Draw, Label, Name, Parameter, Term, names, rename, walk
from symrsv.errors import ModelError
from symrsv.model.call import Values
from symrsv.model.categories import check_category
from symrsv.model.equations import to_sympy
from symrsv.model.model import Model
from symrsv.model.population import column_labels, read_rows, read_weights
from symrsv.model.printer import show
from symrsv.model.problem import Population
from symrsv.model.typos import check_unbound, unknown_name
from symrsv.model.values import ValueReader

if TYPE_CHECKING:
    import pandas as pd

# A fit reports a coefficient that several edges share once for each, equal only to its tolerance.
_SAME_ESTIMATE = fmpq(1, 10**8)


class Bindings:
    """Reads and checks a call's values. ``changes`` and ``observed`` hold them with parameters filled in."""

    def __init__(
        self,
        model: Model,
        background: Values | None,
        foreground: Values | None,
        params: Values | None = None,
        observed: Values | None = None,
        population: "pd.DataFrame | None" = None,
        weights: str | None = None,
    ) -> None:
        self.model, self.frame, self.weights = model, population, weights
        self.reader = ValueReader(functions=model.functions, decimals=model.statements.decimals)
        self.meanings: dict[str, Term] = {}
        self.columns = dict.fromkeys(column_labels(population).keys() - model.statements.sizes.keys())
        self.used_columns: dict[str, None] = {}
        self.free: dict[str, None] = {}

        changes = self._read_change(background, foreground)
        seen = self._read(observed, "observed")
        model.known(seen, "observed name")
        self.nodes = {*model.terms, *changes}
        given = self._read(params, "params")
        self.seen_columns = {
            name: seen[name] for name in seen if name in self.columns and name not in self.nodes
        }
        for name in seen.keys() - self.nodes:
            # An individual's own covariate is a parameter's value.
            if given.setdefault(name, seen[name]) != seen.pop(name):
                raise ModelError(f"{name} has one value in params and another in observed. Remove one.")
        values = [*(term for pair in changes.values() for term in pair), *seen.values(), *given.values()]
        self._check_values(values, given)
        self._resolve(given)
        self.changes = {name: (self._fill(old), self._fill(new)) for name, (old, new) in changes.items()}
        self.observed = {name: self._fill(term) for name, term in seen.items()}

        settled = {*self.nodes, *self.meanings, *self.columns, *model.statements.parameters}
        unbound = [name for name in model.names if name not in settled]
        self.free |= dict.fromkeys(unbound)
        check_unbound(unbound, [name for name in model.names if name in self.nodes], model.statements)
        self._assumed = self._check_assumptions()

    @property
    def symbols(self) -> dict[str, sympy.Expr]:
        return self.reader.symbols | dict(self.model.symbols)

    @property
    def assumptions(self) -> dict[str, Assumption]:
        """What is assumed of the parameters that were found to have no value."""
        return {name: assumption for name, assumption in self._assumed.items() if name in self.free}

    def meaning(self, name: Name) -> Term:
        """What a name in an equation stands for."""
        return name if name.name in self.nodes else self._value(name)

    def describe_change(self, source: str) -> tuple[str, str]:
        background, foreground = self.changes[source]
        return show(background, self.reader.decimals), show(foreground, self.reader.decimals)

    def read_population(self) -> Population | None:
        """The columns that were asked for. Call it last."""
        weights = read_weights(self.frame, self.weights)
        parameters = {*self.model.names, *self.used_columns} - self.nodes
        estimated = self.model.estimated.union(*self.model.covariance or ())
        wanted = [name for name in self.free if name not in estimated]
        if wanted and self.columns and parameters.isdisjoint(self.columns):
            raise ModelError(
                f"No column of the population names a parameter. Those without a value are: {listed(wanted)}."
                + suggestion(wanted[0], self.columns).replace(
                    "Did you mean", f"For {wanted[0]}, did you mean"
                )
            )
        self.used_columns |= dict.fromkeys(self.seen_columns)
        if self.frame is None or not self.used_columns:
            return None
        return read_rows(self.frame, self.used_columns, weights, self._cell, self.seen_columns)

    def _cell(self, name: str, cell: object) -> fmpq | Label:
        is_category = name in self.model.categorical
        term: Term | None = None if is_category else self.reader.number(cell)
        if term is None:
            what = f"A value in the population's column {name}"
            term = self._checked(name, self.reader.term(cell, what, is_category), what)
        if not isinstance(term, fmpq | Label):
            raise ModelError(
                f"The population's column {name} holds {cell!r}, where the model needs a number."
            )
        if name in self._assumed:
            self._check_assumption(name, term, self._assumed[name])
        return term

    def _checked(self, name: str, term: Term, what: str) -> Term:
        if name in self.model.categorical:
            if not isinstance(term, Label | Name):
                raise ModelError(f"{what} must be a category, in quotes.")
            if isinstance(term, Label):
                check_category(term.text, self.model.labels, what)
        elif type(term) is not fmpq and any(isinstance(part, Label) for part in walk(term)):
            raise ModelError(f"{what} is a category, but the model uses {name} as a number. Give a number.")
        return term

    def _read(self, values: Values | None, what: str) -> dict[str, Term]:
        if values is not None and not hasattr(values, "items"):
            raise ModelError(f"{what} must map names to values, as in {{'X': 1}}, not {values!r}.")
        terms: dict[str, Term] = {}
        for key, entry in () if values is None else values.items():
            for name, value in spread_over_members(key, entry):
                if name in self.model.statements.sizes:
                    raise ModelError(
                        f"{name} is a size, which is fixed when the model is read. Set it there, with "
                        f"sizes={{{name!r}: ...}} or --size."
                    )
                place = f"The value of {name} in {what}"
                term = self._checked(
                    name, self.reader.term(value, place, name in self.model.categorical), place
                )
                if name in terms and not (name in self.model.estimated and _agree(terms[name], term)):
                    raise ModelError(f"{what} names {name} twice. Remove one.")
                terms.setdefault(name, term)
        return terms

    def _read_change(
        self, background: Values | None, foreground: Values | None
    ) -> dict[str, tuple[Term, Term]]:
        if background is None and foreground is None:
            changes = dict(self.model.statements.changes)
            for name, pair in changes.items():
                for term in pair:
                    self._checked(name, term, f"The default change of {name}")
        else:
            old, new = self._read(background, "the background"), self._read(foreground, "the foreground")
            self.model.known([*old, *new], "source")
            for name in new.keys() - old.keys():
                raise ModelError(f"{name} has a foreground value but no background value. Give both.")
            changes = {name: (term, new.get(name, term)) for name, term in old.items()}
        return changes

    def _check_values(self, values: list[Term], given: Mapping[str, Term]) -> None:
        values = [term for term in values if type(term) is not fmpq]
        mentioned = {name for term in values for name in names(term)}
        if any(isinstance(part, Draw) for term in values for part in walk(term)):
            raise ModelError("A value cannot be noise. Give the noise an equation of its own in the model.")
        for name in sorted(mentioned.intersection(self.model.terms)):
            raise ModelError(f"A value cannot depend on {name}, which has an equation. Use another name.")
        statements = self.model.statements
        in_changes = [name for pair in statements.changes.values() for term in pair for name in names(term)]
        known = mentioned.union(self.model.names, statements.estimated, in_changes) - self.nodes
        for name in given:
            if name in self.nodes:
                raise ModelError(
                    f"{name} is a node or a source, not a parameter. Give it in the background only."
                )
            if name not in known:
                raise unknown_name(name, "parameter", known)

    def _resolve(self, given: Mapping[str, Term]) -> None:
        """A value comes from params, or else from the population, or else from the model's default."""
        defaults = self.model.defaults
        self.meanings = {name: term for name, term in defaults.items() if name not in self.columns}
        self.meanings |= {name: fmpq(size) for name, size in self.model.statements.sizes.items()}
        reads = {name: [other for other in names(term) if other != name] for name, term in given.items()}

        def cycle_error(cycle: list[str]) -> ModelError:
            return ModelError(f"The values in params depend on each other: {' -> '.join(cycle)}.")

        for name in ancestors_first(reads, given, cycle_error):
            if name in given:
                # Within its own value a name is a symbol, which is how a default is made symbolic.
                self.meanings.pop(name, None)
                self.meanings[name] = self._fill(given[name])

    def _fill(self, term: Term) -> Term:
        return term if type(term) is fmpq else rename(term, self._value)

    def _value(self, name: Name) -> Term:
        if name.name in self.meanings:
            return self.meanings[name.name]
        if name.name in self.columns:
            self.used_columns[name.name] = None
            return Column(name.name)
        self.free[name.name] = None
        return Parameter(name.name)

    def _check_assumptions(self) -> dict[str, Assumption]:
        """What is assumed of each name, after refusing the values that contradict it."""
        own = {name: Assumption.of_symbol(symbol) for name, symbol in self.reader.symbols.items()}
        assumed = combined(self.model.assumptions, own)
        for name in [*assumed, *self.model.symbols.keys() - assumed.keys()]:
            assumption = assumed.get(name, Assumption())
            values = [*self.changes.get(name, ()), self.observed.get(name)]
            for value in values if name in self.nodes else [self.meanings.get(name)]:
                if isinstance(value, Parameter | Column) and assumption:
                    assumed[value.name] = assumed.get(value.name, Assumption()) & assumption
                    if assumed[value.name].is_empty:
                        raise ModelError(
                            f"{name} is {value.name}, but no value fits the assumptions on both."
                        )
                elif value is not None:
                    self._check_assumption(name, value, assumption)
        return assumed

    def _check_assumption(self, name: str, value: Term, assumption: Assumption) -> None:
        symbol = self.model.statements.symbols.get(name, self.reader.symbols.get(name))
        if isinstance(value, Label) or (
            isinstance(value, fmpq) and symbol is None and assumption.admits(value)
        ):
            return
        shown, expr = show(value, self.reader.decimals), to_sympy(value, self.symbols, self.reader.functions)
        if symbol is not None and expr.is_number:
            # SymPy may have simplified the equations on the strength of these.
            failed = sympy.failing_assumptions(expr, **symbol.assumptions0)
            if facts := [fact for fact, holds in failed.items() if holds is not None]:
                raise ModelError(f"{name} is {shown}, but its symbol assumes otherwise about `{max(facts)}`.")
        if expr.is_extended_real is not False and sympy.false in assumption.relations(expr):
            raise ModelError(
                f"{name} is {shown}, but the model assumes {assumption.describe(name)}. "
                "Change the value or the assumption."
            )


def spread_over_members(key: object, value: object) -> Iterator[tuple[str, object]]:
    """The name with its value; or for a list or an array, each member with its entry, counted from 1."""
    numpy = sys.modules.get("numpy")
    name = key.name if isinstance(key, sympy.IndexedBase) else name_of(key)

    def entries(indices: list[int], value: object) -> Iterator[tuple[str, object]]:
        if isinstance(value, list | tuple) or (numpy and isinstance(value, numpy.ndarray) and value.ndim):
            for place, entry in enumerate(value, 1):  # type: ignore[arg-type, var-annotated]
                yield from entries([*indices, place], entry)
        else:
            yield member_name(name, indices) if indices else name, value

    if isinstance(value, list | tuple) and not value:
        raise ModelError(f"The list of values for {name} is empty. Give one value for each member.")
    return entries([], value)


def _agree(first: Term, second: Term) -> bool:
    return type(first) is type(second) is fmpq and abs(first - second) <= abs(first) * _SAME_ESTIMATE
