"""One call, made ready to be evaluated at other values of its parameters."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from symrsv.errors import ModelError
from symrsv.fitting.record import Estimates, Record
from symrsv.fitting.rows import DistinctRows, numbers_of
from symrsv.model.call import Setting, Values
from symrsv.model.edge_values import Value
from symrsv.model.problem import ROOT, Edge, Problem
from symrsv.model.question import Outline, Question, ask
from symrsv.numeric.inputs import Inputs
from symrsv.numeric.quadrature import Batch, Law, Means
from symrsv.numeric.quadrature.program import parameters


@dataclass
class Study:
    """A question whose uncertain parameters are symbols, with the rows that it averages over."""

    question: Question
    laws: Mapping[str, Law]
    inputs: Inputs
    centre: Batch
    """The parameters at their estimates."""
    table: int | None = None
    """The fitted table whose rows these are, if they are resampled with it."""
    distinct: DistinctRows | None = None

    @classmethod
    def of_written(cls, question: Question, estimates: Mapping[str, float]) -> "Study":
        inputs = Inputs({}, question.problem.population)
        values = {name: np.array([value]) for name, value in estimates.items()}
        return cls(question, {}, inputs, Batch(values, inputs.columns, inputs.shares[None]))

    @classmethod
    def of_fitted(
        cls, record: Record, background: Values | None, foreground: Values | None, setting: Setting
    ) -> "Study":
        """Each covariate that has no value comes from the fitted rows."""
        number, rows, frame = record.population
        population = setting.get("population")
        places = record.places_of(population)
        is_all_rows = places is not None and np.array_equal(np.sort(places), rows)
        if (
            is_all_rows
            and setting.get("weights") in (None, record.weights_name)
            and not _overrides(record, setting)
        ):
            setting = {**setting, "population": None, "weights": None}
        if setting.get("observed"):  # An observed covariate picks out rows.
            setting = record.with_rows(setting)
        question = ask(record.open_model, background, foreground, **record.with_weights(setting))
        outline = question.outline
        study = cls.of_written(replace(question, outline=replace(outline, parameters=())), {})
        study.laws = record.laws
        wanted = [name for name in study.names if name in frame.columns and name not in study.centre.columns]
        if wanted and setting.get("population") is None:
            study._average_over(frame[wanted], rows, record.tables[number].weights)
            study.table = number
        study.centre = study.batch(record.centre)
        return study

    def _average_over(self, frame: pd.DataFrame, rows: np.ndarray, weights: np.ndarray) -> None:
        columns = {name: numbers_of(frame[name], self.inputs) for name in frame.columns}
        self.distinct = DistinctRows(columns, weights, rows)
        self.centre = replace(self.centre, columns=self.distinct.columns)

    @property
    def names(self) -> list[str]:
        """The names without an equation that the outcome depends on."""
        return parameters(self.question.problem.equations)

    @property
    def unknown(self) -> list[str]:
        """Those of them that have no value."""
        return [name for name in self.names if name not in {*self.centre.values, *self.centre.columns}]

    @property
    def nodes(self) -> set[str]:
        """The nodes whose equations count, those inside groups included."""
        problem = self.question.problem
        nodes = {*problem.equations, *(node for members in problem.members.values() for node in members)}
        return nodes - self.question.changes.keys()

    def batch(self, estimates: Estimates) -> Batch:
        shares = self.centre.shares
        if self.table is not None and self.distinct is not None:
            shares = self.distinct.shares(estimates.multipliers[self.table])
        values = {name: estimates.values[name] for name in self.names if name in estimates.values}
        return Batch(values, self.centre.columns, shares, estimates.samples, estimates.functions)

    def means(
        self,
        problem: Problem | None = None,
        worlds: Sequence[Collection[Edge]] | None = None,
        may_sample: bool = True,
    ) -> Means:
        if self.unknown:
            raise without_values(self.unknown)
        problem = problem or self.question.problem
        return Means(problem, self.centre, self.inputs, self.laws, worlds, may_sample)


def _overrides(record: Record, setting: Setting) -> bool:
    """Whether a column of the population stands for a parameter that is no covariate."""
    others = {*record.centre.values, *record.open_model.defaults}
    return not others.isdisjoint(getattr(setting.get("population"), "columns", ()))


def without_values(names: Sequence[str]) -> ModelError:
    return ModelError(
        f"Standard errors need values for {', '.join(names)}. Give them in params=, or as a population=."
    )


def flow_layout(question: Question) -> np.ndarray:
    """The matrix from the values of `Means` to each edge's, each node's, the total and the background."""
    outline, edges = question.outline, question.problem.edges
    rows = [[edge == shown for edge in edges] for shown in outline.edges]
    rows += [[end == node for _, end in edges] for node in outline.nodes]
    rows += [[start == ROOT for start, _ in edges]]
    matrix = np.zeros((len(rows) + 1, len(edges) + 1))
    matrix[:-1, :-1], matrix[-1, -1] = np.reshape(rows, (len(rows), len(edges))), 1
    return matrix


def laid_out(
    outline: Outline, values: Sequence[Value]
) -> tuple[Outline, dict[Edge, Value], dict[str, Value], Value]:
    """The first arguments of a flow, or of its errors, from values in the order of `flow_layout`."""
    rest = iter(values)
    edges, nodes = {edge: next(rest) for edge in outline.edges}, {node: next(rest) for node in outline.nodes}
    return outline, edges, nodes, next(rest)
