"""What each name stands for in one call: a source, a node, a value, a column, or a symbol."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import sympy
from flint import fmpq

from symrsv.core.assumptions import Assumption, combined
from symrsv.core.inputs import suggestion
from symrsv.core.names import name_of
from symrsv.core.order import ancestors_first
from symrsv.core.terms import Column, Draw, Label, Name, Parameter, Term, names, rename, walk
from symrsv.errors import ModelError, UndefinedValue
from symrsv.model.checks import check_category, find_typo
from symrsv.model.model import Model
from symrsv.model.printer import show
from symrsv.model.problem import Population
from symrsv.model.values import ValueReader


class Bindings:
    """Reads and checks a call's values. ``changes`` and ``observed`` hold them with parameters filled in."""

    def __init__(
        self,
        model: Model,
        background: Any,
        foreground: Any,
        params: Any,
        observed: Any,
        population: Any,
        weights: str | None,
    ) -> None:
        self.model, self.frame = model, population
        self.weights = weights
        self.reader = ValueReader(functions=model.functions, decimals=model.statements.decimals)
        self.meanings: dict[str, Term] = {}
        self.columns = self._column_labels()
        self.used_columns: dict[str, None] = {}
        self.free: dict[str, None] = {}

        changes = self._read_change(background, foreground)
        seen = self._read(observed, "observed")
        model.known(seen, "observed name")
        self.nodes = {*model.terms, *changes}
        given = self._read(params, "params")
        self.seen_columns = {
            name: seen[name] for name in self.columns if name in seen and name not in self.nodes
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
        self._check_typos()

    @property
    def symbols(self) -> dict[str, sympy.Symbol]:
        return self.reader.symbols | dict(self.model.symbols)

    def meaning(self, name: Name) -> Term:
        """What a name in an equation stands for."""
        return name if name.name in self.nodes else self._value(name)

    def describe_change(self, source: str) -> tuple[str, str]:
        background, foreground = self.changes[source]
        return show(background, self.reader.decimals), show(foreground, self.reader.decimals)

    def read_population(self) -> Population | None:
        """The columns that were asked for. Call it last."""
        if (
            self.free
            and self.columns
            and self.columns.keys().isdisjoint({*self.model.names, *self.used_columns} - self.nodes)
        ):
            parameters = ", ".join(self.free)
            raise ModelError(
                f"No column of the population names a parameter. Those without a value are: {parameters}."
            )
        weights = self._weights()
        self.used_columns |= dict.fromkeys(self.seen_columns)
        if not self.used_columns:
            return None
        columns = []
        for name in self.used_columns:
            cells = self.frame[self.columns[name]]
            if cells.ndim > 1:
                raise ModelError(f"The population has two columns named {name}. Drop one.")
            if cells.isna().any():
                row = cells.index[cells.isna()][0]
                raise ModelError(
                    f"The population's column {name} has no value in row {row}. Fill or drop it."
                )
            codes, distinct = cells.factorize()
            columns.append((codes.tolist(), [self._cell(name, cell) for cell in distinct.to_numpy()]))
        coded = zip(*(codes for codes, _ in columns), strict=True)
        rows = Counter(coded if weights is None else ())
        for row, weight in zip(coded, weights or (), strict=False):
            if weight:
                rows[row] += weight
        for place, name in enumerate(self.used_columns):
            if name in self.seen_columns:
                cells, wanted = columns[place][1], self.seen_columns[name]
                rows = Counter({row: times for row, times in rows.items() if cells[row[place]] == wanted})
                if not rows:
                    raise UndefinedValue(
                        f"The evidence is impossible: no row of the population has that {name}."
                    )
        return Population(
            {
                name: [columns[place][1][row[place]] for row in rows]
                for place, name in enumerate(self.used_columns)
            },
            list(rows.values()),
        )

    def read_state(self, outcome: str, state: object) -> Term:
        term = self.reader.term(state, "The state", outcome in self.model.categorical)
        if not isinstance(term, Label if outcome in self.model.categorical else fmpq):
            raise ModelError(f"The outcome {outcome} is a number, so its state must be one, not {state!r}.")
        return term

    def assumptions(self) -> dict[str, Assumption]:
        own = {name: Assumption.of_symbol(symbol) for name, symbol in self.symbols.items()}
        assumed = combined(self.model.assumptions, own)
        return {name: assumption for name, assumption in assumed.items() if name in self.free}

    def _weights(self) -> list[fmpq] | None:
        if self.weights is None:
            return None
        if self.weights not in self.columns:
            raise ModelError(f"weights must name a column of the population, not {self.weights!r}.")
        cells = self.frame[self.columns[self.weights]].to_numpy()
        weights = [ValueReader().term(cell, "A weight") for cell in cells]
        if not all(isinstance(weight, fmpq) and weight >= 0 for weight in weights) or not any(weights):
            raise ModelError("Weights must be numbers that are not negative, and not all 0.")
        return weights  # type: ignore[return-value]

    def _cell(self, name: str, cell: object) -> fmpq | Label:
        term = self._term(name, cell, f"A value in the population's column {name}")
        if not isinstance(term, fmpq | Label) or isinstance(term, Label) != (name in self.model.categorical):
            raise ModelError(
                f"The population's column {name} holds {cell!r}, where the model needs a number."
            )
        return term

    def _column_labels(self) -> dict[str, object]:
        if self.frame is None:
            return {}
        if not hasattr(self.frame, "columns") or not len(self.frame):
            raise ModelError("The population must be a pandas DataFrame with at least one row.")
        return {name_of(str(label)): label for label in self.frame.columns if str(label).strip()}

    def _term(self, name: str, value: object, what: str) -> Term:
        return self._checked(name, self.reader.term(value, what, name in self.model.categorical), what)

    def _checked(self, name: str, term: Term, what: str) -> Term:
        if isinstance(term, fmpq) and name in self.model.symbols:
            # SymPy may have simplified the equations on the strength of these.
            assumed = self.model.symbols[name].assumptions0
            failed = sympy.failing_assumptions(sympy.Rational(int(term.p), int(term.q)), **assumed)
            if failed:
                raise ModelError(f"{what} is {term}, but its symbol assumes otherwise about `{max(failed)}`.")
        if name in self.model.categorical:
            if not isinstance(term, Label | Name):
                raise ModelError(f"{what} must be a category, in quotes.")
            if isinstance(term, Label):
                check_category(term.text, self.model.labels, what)
        elif any(isinstance(part, Label) for part in walk(term)):
            raise ModelError(f"{what} is a category, but the model uses {name} as a number. Give a number.")
        return term

    def _read(self, values: Any, what: str) -> dict[str, Term]:
        if values is not None and not hasattr(values, "items"):
            raise ModelError(f"{what} must map names to values, as in {{'X': 1}}, not {values!r}.")
        terms: dict[str, Term] = {}
        for key, value in () if values is None else values.items():
            name = name_of(key)
            if name in terms:
                raise ModelError(f"{what} names {name} twice. Remove one.")
            terms[name] = self._term(name, value, f"The value of {name} in {what}")
        return terms

    def _read_change(self, background: Any, foreground: Any) -> dict[str, tuple[Term, Term]]:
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
        if not changes:
            raise ModelError(
                "Name a change: a background and a foreground such as {'X': 0}, {'X': 1}, a line "
                "`X: 0 -> 1` in the model, or --change X=0:1 on the command line."
            )
        return changes

    def _check_values(self, values: list[Term], given: Mapping[str, Term]) -> None:
        mentioned = {name for term in values for name in names(term)}
        if any(isinstance(part, Draw) for term in values for part in walk(term)):
            raise ModelError("A value cannot be noise. Give the noise an equation of its own in the model.")
        for name in sorted(mentioned.intersection(self.model.terms)):
            raise ModelError(f"A value cannot depend on {name}, which has an equation. Use another name.")
        known = mentioned.union(self.model.names) - self.nodes
        for name in given:
            if name in self.nodes:
                raise ModelError(
                    f"{name} is a node or a source, not a parameter. Give it in the background only."
                )
            if name not in known:
                raise ModelError(f"Unknown parameter {name}: no equation uses it.{suggestion(name, known)}")

    def _resolve(self, given: Mapping[str, Term]) -> None:
        """A value comes from params, or else from the population, or else from the model's default."""
        defaults = self.model.defaults
        self.meanings = {name: term for name, term in defaults.items() if name not in self.columns}
        reads = {name: [other for other in names(term) if other != name] for name, term in given.items()}

        def cycle_error(cycle: list[str]) -> ModelError:
            return ModelError(f"The values in params depend on each other: {' -> '.join(cycle)}.")

        for name in ancestors_first(reads, given, cycle_error):
            if name in given:
                # Within its own value a name is a symbol, which is how a default is made symbolic.
                self.meanings.pop(name, None)
                self.meanings[name] = self._fill(given[name])

    def _fill(self, term: Term) -> Term:
        return rename(term, self._value)

    def _value(self, name: Name) -> Term:
        if name.name in self.meanings:
            return self.meanings[name.name]
        if name.name in self.columns:
            self.used_columns[name.name] = None
            return Column(name.name)
        self.free[name.name] = None
        return Parameter(name.name)

    def _check_typos(self) -> None:
        statements = self.model.statements
        settled = {*self.nodes, *self.meanings, *self.columns, *statements.parameters}
        free = [name for name in self.model.names if name not in settled]
        self.free |= dict.fromkeys(free)
        if typo := find_typo(free, [name for name in self.model.names if name in self.nodes]):
            name, node = typo
            raise statements.error(
                f"{name} has no equation and no value. Did you mean {node}? "
                f"If it is a parameter, give it a value or add the line `parameter {name}`.",
                name,
            )
