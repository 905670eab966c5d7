"""The delta method: a flow's variance is J Σ Jᵀ, where J holds its slopes in parameters with covariance Σ."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from symrsv.core.budget import DEFAULT_SECONDS, Budget
from symrsv.core.inputs import suggestion
from symrsv.core.symbols import name_of
from symrsv.core.terms import Column, Parameter, walk
from symrsv.display.numbers import as_float, precise
from symrsv.errors import ModelError, NoClosedForm, NotApplicable, TooLarge
from symrsv.exact.api import solve
from symrsv.fitting.delta.covariance import read_covariance
from symrsv.fitting.delta.formula import Formula, quantities, without_values
from symrsv.model.bindings import Bindings
from symrsv.model.flow import Flow, StandardErrors, Value
from symrsv.model.model import Model
from symrsv.model.printer import show
from symrsv.model.problem import Population
from symrsv.model.question import Question, Setting, Values, ask
from symrsv.model.tokens import quote

Solved = tuple[Flow, list[Value], np.ndarray]
"""A flow that gives the layout and the method, its `quantities`, and their slopes: one row a parameter."""


def delta_method(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    covariance: Any = None,
    method: str = "auto",
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> Flow:
    """The flow as floats, with the standard errors that uncertain parameters give it in ``flow.stderr``.

    >>> model = Model("M = a*X; Y = b*M; a = 0.474; b = 0.788")
    >>> flow = delta_method(model, {"X": 0}, {"X": 1}, covariance={"a": 0.103, "b": 0.092})
    >>> round(flow.stderr.total, 3)
    0.092

    ``covariance`` is a DataFrame labelled with the parameters, a mapping of independent standard errors, or
    by default that of the fits behind the model. A ``population`` counts as fixed. Nothing is sampled: normal
    noise with no closed form, as under a logit, is averaged by quadrature. The other keywords are `rsv`'s.
    """
    question = ask(model, background, foreground, **setting)
    names, matrix = read_covariance(model.covariance if covariance is None else covariance)
    study = _Study(model, background, foreground, setting, names, method, budget)
    used = [place for place, name in enumerate(names) if matrix[place, place] and study.reads(name)]
    matrix = matrix[np.ix_(used, used)]
    errors = {
        names[place]: math.sqrt(variance) for place, variance in zip(used, matrix.diagonal(), strict=True)
    }

    flow, values, slopes = study.solve(errors)
    variances = np.maximum((slopes * (matrix @ slopes)).sum(axis=0), 0)
    outline = replace(question.outline, decimals=True)

    def laid_out(numbers: list[Value]) -> tuple[dict[Any, Value], dict[str, Value], Value]:
        rest = iter(numbers)
        return (
            {edge: next(rest) for edge in flow.edges},
            {node: next(rest) for node in flow.nodes},
            next(rest),
        )

    stderr = StandardErrors(outline, *laid_out(np.sqrt(variances).tolist()), kind="statistical")
    return Flow(outline, *laid_out(values), values[-2], values[-1], flow.method, stderr)


class _Study:
    """One call, which can be asked again with its estimates shifted."""

    def __init__(
        self,
        model: Model,
        background: Values | None,
        foreground: Values | None,
        setting: Setting,
        names: list[str],
        method: str,
        budget: float,
    ) -> None:
        self.call, self.setting, self.method, self.budget = (
            (model, background, foreground),
            setting,
            method,
            budget,
        )
        given = setting.get("params"), setting.get("observed"), setting.get("population")
        bindings = Bindings(model, background, foreground, *given)
        self.estimates = {name: _estimate(name, bindings) for name in names}
        self.symbolic = self.shifted({name: quote(_shift(name)) for name in names})
        parts = self.symbolic.problem.subterms()
        self.symbols = {part.name for part in parts if isinstance(part, Parameter)}

    def reads(self, name: str) -> bool:
        return _shift(name) in self.symbols

    def shifted(self, shifts: Mapping[str, str]) -> Question:
        params: dict[Any, Any] = {name_of(key): v for key, v in (self.setting.get("params") or {}).items()}
        params |= {name: f"({value}) + {shifts.get(name, 0)}" for name, value in self.estimates.items()}
        setting: Setting = {**self.setting, "params": params}
        return ask(*self.call, **setting)

    def solve(self, errors: Mapping[str, float]) -> Solved:
        """By the quickest way that works. Their answers agree, where they have one."""
        if self.symbolic.problem.population:
            with suppress(NoClosedForm, NotApplicable, TooLarge):
                return self._by_formula(errors, self.budget / 10, integrate=False)
        try:
            return self._by_exact_differences(errors)
        except NoClosedForm:
            try:
                return self._by_formula(errors, self.budget, integrate=True)
            except (NoClosedForm, NotApplicable, TooLarge) as fault:
                why = "Only normal noise is averaged by quadrature." if type(fault) is NoClosedForm else fault
                raise NoClosedForm(
                    f"This flow has no closed form for the delta method. {why} "
                    "For an interval, refit the model to resampled rows and run `estimate` on each fit."
                ) from None

    def _by_exact_differences(self, errors: Mapping[str, float]) -> Solved:
        """Exact values allow a step so small that the difference quotient is the slope to ten digits."""
        with Budget(self.budget):
            flow = solve(self.shifted({}), self.method)
            values = _precise(flow)
            slopes = np.zeros((len(errors), len(values)))
            for row, (name, error) in enumerate(errors.items()):
                exponent = math.floor(math.log10(error)) - 12
                moved = _precise(solve(self.shifted({name: f"1e{exponent}"}), self.method))
                slopes[row] = [
                    float(new - old) / 10.0**exponent for new, old in zip(moved, values, strict=True)
                ]
        # The outcome's level may depend on parameters that its change does not.
        levels = [
            level if as_float(level) is None else as_float(level) for level in (flow.before, flow.after)
        ]
        return flow, [*map(float, values), *levels], slopes

    def _by_formula(self, errors: Mapping[str, float], budget: float, integrate: bool) -> Solved:
        shifts = [_shift(name) for name in self.estimates]
        with Budget(budget):
            formula = Formula(self.symbolic, shifts, self.method, integrate)
            # A formula does not check its draws' constant arguments, but the exact solver does.
            with suppress(NoClosedForm):
                solve(_first_row(self.shifted({})), self.method)
        values = formula(np.zeros(len(shifts)))
        slopes = np.zeros((len(errors), len(values)))
        for row, (name, error) in enumerate(errors.items()):
            step = 1e-4 * error * (np.array(shifts) == _shift(name))
            slopes[row] = (formula(step) - formula(-step)) / (2e-4 * error)
        method = formula.flow.method + " with quadrature" * bool(formula.scores)
        return replace(formula.flow, method=method), values.tolist(), slopes[:, :-2]


def _shift(name: str) -> str:
    return f"shift of {name}"


def _estimate(name: str, bindings: Bindings) -> str:
    """The parameter's value, as model text."""
    known = {*bindings.model.names, *bindings.meanings, *bindings.free} - bindings.nodes
    if name not in known:
        raise ModelError(f"The covariance names {name}, which is no parameter.{suggestion(name, known)}")
    value = bindings.meanings.get(name)
    if value is None or any(isinstance(part, Parameter | Column) for part in walk(value)):
        raise ModelError(f"{name} has a standard error but no single value. Give its estimate in params=.")
    return show(value)


def _precise(flow: Flow) -> list[Any]:
    """The edges, the nodes and the total, to many digits."""
    values = quantities(flow)[:-2]
    numbers = [*map(precise, values)]
    if any(number is None for number in numbers):
        if names := sorted({str(part) for value in values for part in value.free_symbols}):
            raise without_values(names)
        raise ModelError("The delta method needs numbers. Replace each undefined function by its formula.")
    return numbers


def _first_row(question: Question) -> Question:
    population = question.problem.population
    first = population and Population({name: cells[:1] for name, cells in population.columns.items()}, [1])
    return replace(question, problem=replace(question.problem, population=first))
