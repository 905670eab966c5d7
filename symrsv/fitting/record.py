"""The regressions and the rows behind a fitted model."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np
import pandas as pd

from symrsv.core.table import Tabular
from symrsv.core.terms import Call, Term, names, walk
from symrsv.errors import ModelError
from symrsv.fitting.equations import Equation, WrittenEquation, loading_name, prediction_name, residual_name
from symrsv.fitting.estimation.newton import Likelihood
from symrsv.fitting.estimation.regressors import Prediction, held_out_residuals, trained
from symrsv.fitting.rows import Rows, matching_rows
from symrsv.formats.models.design_matrix import constant
from symrsv.formats.models.regression import LEAST_SQUARES, Regression
from symrsv.model.call import Key, Setting, Values
from symrsv.model.fitted import Fitted
from symrsv.model.model import Covariance, Model
from symrsv.model.statements import Statements
from symrsv.numeric.quadrature import Law, Sample


@dataclass
class Estimates:
    """All that the equations read, under one or more sets of row weights."""

    multipliers: Sequence[np.ndarray]
    """For each table, what multiplies each row's weight in each set."""
    values: dict[str, np.ndarray] = field(default_factory=dict)
    samples: dict[str, Sample] = field(default_factory=dict)
    functions: dict[str, list[Callable[..., np.ndarray]]] = field(default_factory=dict)
    troubles: Counter[tuple[str, str]] = field(default_factory=Counter)
    """In how many sets each node's fit was "separated", or "lost" a level."""


@dataclass(eq=False, repr=False)
class Record(Fitted):
    regressions: list[Regression]
    tables: list[Rows]
    known: Statements = field(default_factory=Statements)
    blocks: list[list[str]] = field(default_factory=list)
    """The sets of least-squares nodes whose noise is correlated."""
    outcome: Key | None = None
    weights_name: str | None = None
    dropped: int = 0
    """How many rows had a missing value."""

    def __getstate__(self) -> dict[str, object]:
        return {part.name: getattr(self, part.name) for part in fields(self)}

    @cached_property
    def by_node(self) -> dict[str, Regression]:
        return {regression.node: regression for regression in self.regressions}

    @cached_property
    def likelihoods(self) -> dict[str, Likelihood]:
        return {one.node: Likelihood(one) for one in self.regressions if one.regressor is None}

    @cached_property
    def residuals(self) -> dict[str, np.ndarray]:
        """Of the least-squares nodes and the regressors."""
        return {
            one.node: held_out_residuals(one)
            if one.regressor is not None
            else one.response - self.likelihoods[one.node].fitted_index
            for one in self.regressions
            if one.family in (*LEAST_SQUARES, "regressor")
        }

    @cached_property
    def functions(self) -> dict[str, Prediction]:  # type: ignore[override]
        learners = (one for one in self.regressions if one.regressor is not None)
        return {prediction_name(one.node): trained(one, np.arange(len(one.response))) for one in learners}

    def table_of(self, node: str) -> int:
        return next(place for place, table in enumerate(self.tables) if node in table.places)

    def block_up_to(self, node: str) -> list[str]:
        return next((block[: block.index(node) + 1] for block in self.blocks if node in block), [])

    @cached_property
    def equations(self) -> list[Equation]:
        """In the form for quadrature."""
        vetted = {name for one in self.regressions for name in one.variables} - self.known.definitions.keys()
        return [Equation(one, self.block_up_to(one.node), vetted).write() for one in self.regressions]

    @property
    def laws(self) -> dict[str, Law]:
        return {name: law for equation in self.equations for name, law in equation.laws.items()}

    @cached_property
    def open_model(self) -> Model:
        """The model in the form for quadrature, whose fitted parameters have no values."""
        return Model(self._statements(self.equations, {}), self.outcome)

    def model(self, covariance: Covariance) -> Model:
        """The model that users get."""
        nodes = [one.node for one in self.regressions if one.states]
        written = [
            WrittenEquation(one, self.block_up_to(one.node), nodes, self.residuals).write()
            for one in self.regressions
        ]
        defaults = {name: constant(value[0]) for name, value in self.centre.values.items()}
        statements = self._statements(written, defaults)
        kept = statements.estimated
        covariance = {pair: value for pair, value in covariance.items() if kept.issuperset(pair)}
        return Model(statements, self.outcome, covariance=covariance, fitted=self)

    def _statements(self, equations: Sequence[Equation], defaults: Mapping[str, Term]) -> Statements:
        terms = {name: term for equation in equations for name, term in equation.definitions.items()}
        own = {*self.centre.values, *terms}.difference(self.by_node)
        for name in sorted(own.intersection(column for table in self.tables for column in table.frame)):
            raise ModelError(f"The column {name} has the name of a fitted parameter. Rename it.")
        terms |= self.known.definitions
        read = {name for term in terms.values() for name in names(term)}
        terms |= {name: value for name, value in defaults.items() if name in read}
        return Statements(
            definitions=terms,
            changes=self.known.changes,
            functions={part.function for term in terms.values() for part in walk(term) if type(part) is Call},
            # The data's own names are no typos, however alike they are.
            parameters=read.difference(terms),
            outcome=self.known.outcome,
            decimals=True,
            assumptions=self.known.assumptions,
            estimated=read.intersection(self.centre.values),
        )

    @cached_property
    def centre(self) -> Estimates:
        """The fit itself, as one set."""
        found = Estimates([np.ones((1, len(table.weights))) for table in self.tables])
        for regression in self.regressions:
            found.values |= zip(regression.parameters, regression.estimates[:, None], strict=True)
        found.functions = {name: [function] for name, function in self.functions.items()}
        residuals = {node: values[None] for node, values in self.residuals.items()}
        self._add_noise(found, residuals, {one.node: one.weights[None] for one in self.regressions})
        return found

    def refit(self, multipliers: Sequence[np.ndarray], nodes: Collection[str]) -> Estimates:
        """The estimates of these nodes' regressions, under each set of multipliers."""
        found, residuals, weights = Estimates(multipliers), {}, {}
        wanted = {*nodes, *(node for block in self.blocks if set(block) & set(nodes) for node in block)}
        for regression in (one for one in self.regressions if one.node in wanted and not one.is_exact):
            node, table = regression.node, self.table_of(regression.node)
            counts = multipliers[table][:, self.tables[table].places[node]]
            weights[node] = counts * regression.weights
            if regression.regressor is not None:
                rows = (np.repeat(np.arange(len(times)), times.astype(int)) for times in counts[1:])
                name = prediction_name(node)
                found.functions[name] = [self.functions[name], *(trained(regression, one) for one in rows)]
                means = weights[node] @ self.residuals[node] / weights[node].sum(axis=1)
                residuals[node] = self.residuals[node] - means[:, None]
            else:
                refits = self.likelihoods[node].refit(weights[node])
                found.values |= zip(regression.parameters, refits.estimates.T, strict=True)
                found.troubles[node, "separated"] = int(refits.separated[1:].sum())
                found.troubles[node, "lost"] = int(refits.lost[1:].sum())
                if regression.family in LEAST_SQUARES:
                    residuals[node] = refits.residuals
        self._add_noise(found, residuals, weights)
        return found

    def _add_noise(
        self, found: Estimates, residuals: Mapping[str, np.ndarray], weights: Mapping[str, np.ndarray]
    ) -> None:
        for node, values in residuals.items():
            if self.by_node[node].family in ("empirical", "regressor"):
                shares = weights[node] / weights[node].sum(axis=1, keepdims=True)
                found.samples[residual_name(node)] = Sample(values, shares)
        for block in (block for block in self.blocks if block[0] in residuals):
            shares = weights[block[0]] / weights[block[0]].sum(axis=1, keepdims=True)
            noise = np.stack([residuals[node] * self.likelihoods[node].freedom ** 0.5 for node in block], 1)
            covariance = (noise * shares[:, None]) @ noise.transpose(0, 2, 1)
            loadings = np.linalg.cholesky(covariance * (1 + 1e-13 * np.eye(len(block))))
            for i, j in zip(*np.tril_indices(len(block)), strict=True):
                found.values[loading_name(block[i], block[j])] = loadings[:, i, j]

    @cached_property
    def covariates(self) -> list[str]:
        """The columns that the equations read, and that have no equation themselves."""
        model = self.open_model
        return [name for name in model.names if name in model.statements.parameters - {*self.centre.values}]

    @cached_property
    def population(self) -> tuple[int, np.ndarray, pd.DataFrame]:
        """The table that holds the most covariates: its number, the rows to average over, and their cells."""
        held = [table.frame.columns.isin(self.covariates) for table in self.tables]
        number = max(range(len(held)), key=lambda place: (held[place].sum(), place))
        rows = self.tables[number].common
        frame = self.tables[number].frame.iloc[rows, held[number]]
        return number, rows, frame.loc[:, frame.notna().all()]

    def places_of(self, population: object) -> np.ndarray | None:
        """Where a population's rows stand in the fitted table, if they are all rows of it."""
        if not isinstance(population, pd.DataFrame) or not population.columns.is_unique:
            return None
        frame = self.tables[self.population[0]].frame
        places = matching_rows(frame, population, list(frame.columns))
        return places if places is not None and (places >= 0).all() else _reordering(frame, population)

    def with_rows(self, setting: Setting) -> Setting:
        if setting.get("population") is not None or not self.population[2].shape[1]:
            return setting
        number, rows, frame = self.population
        return weighted({**setting, "population": frame}, self.tables[number].weights[rows])

    def with_weights(self, setting: Setting) -> Setting:
        """The keywords with the fits' weights, if their population is made of the fitted rows."""
        population, weights = setting.get("population"), self.tables[self.population[0]].weights
        if population is None or setting.get("weights") is not None or not np.ptp(weights):
            return setting
        if self.weights_name in getattr(population, "columns", ()):
            return {**setting, "weights": self.weights_name}
        places = self.places_of(population)
        return setting if places is None else weighted(setting, weights[places])

    def vet(self, background: Values | None, foreground: Values | None, setting: Setting) -> Setting:
        from symrsv.fitting.vetting import vetted_study

        vetted_study(self, background, foreground, setting)
        return self.with_weights(setting)

    def summary(self) -> Tabular:
        from symrsv.fitting.summary import Summary

        return Summary(self)


def _reordering(frame: pd.DataFrame, copy: pd.DataFrame) -> np.ndarray | None:
    """Where each row of the copy stands in the frame, if it has just the same rows under other labels."""
    columns = [name for name in frame.columns if name in copy.columns]
    if not columns or len(copy) != len(frame):
        return None
    kinds = (
        pd.concat([frame[columns], copy[columns]])
        .groupby(columns, dropna=False, sort=False, observed=True)
        .ngroup()
    )
    ours, theirs = np.split(kinds.to_numpy(), 2)
    if (np.sort(ours) != np.sort(theirs)).any():
        return None
    return np.argsort(ours)[np.argsort(np.argsort(theirs))]


def weighted(setting: Setting, weights: np.ndarray) -> Setting:
    """The keywords, with these weights in a new column of their population."""
    population, name = setting["population"], "fitted weight"
    if population is None or not np.ptp(weights) or setting.get("weights") not in (None, name):
        return setting
    while name in population.columns:
        name += "_"
    return {**setting, "population": population.assign(**{name: weights}), "weights": name}
