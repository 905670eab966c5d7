"""The delta method: a flow's variance is J·Σ·Jᵀ, where J holds its slopes in parameters with covariance Σ.

For the path X → M → Y with the coefficients a and b, the flow is a·b and J is (b, a). With Σ = L·Lᵀ, the
columns of J·L are the slopes along the columns of L, so each is one finite difference, and the standard
error is the length of that row. The flow comes from `numeric.quadrature`, or else from the exact solver.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Unpack

import numpy as np
import sympy
from flint import fmpq

from symrsv.core.budget import DEFAULT_SECONDS, Budget
from symrsv.core.floats import as_float
from symrsv.core.inputs import listed, suggestion
from symrsv.core.order import ancestors_first
from symrsv.core.terms import Column, Parameter, walk
from symrsv.errors import ModelError, NoClosedForm, NotApplicable, UndefinedValue
from symrsv.fitting.computed_columns import check_held_columns
from symrsv.fitting.delta.covariance import read_covariance
from symrsv.fitting.delta.slopes import Changes, bare_jumps, check_smooth, slopes
from symrsv.fitting.exact_values import ExactValues, with_params
from symrsv.fitting.joint_errors import square_root
from symrsv.fitting.marks import edge_marks, mark_notes
from symrsv.fitting.record import Record
from symrsv.fitting.study import Study, flow_layout, laid_out, without_values
from symrsv.fitting.vetting import vetted_study
from symrsv.model.bindings import Bindings
from symrsv.model.call import Setting, Values, takes_call
from symrsv.model.edge_values import StandardErrors, Value
from symrsv.model.equations import to_sympy
from symrsv.model.flow import Flow
from symrsv.model.model import Model
from symrsv.model.question import ask, completed

# Steps, in standard errors. The smallest that rounding allows is best; sampled values need a wide one.
_EXACT_STEP, _FINE_STEP, _COARSE_STEP, _SAMPLED_STEP = 1e-12, 1e-6, 1e-2, 0.5
_ROUNDING = 4e-16


@takes_call()
def delta_method(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    covariance: object = None,
    method: str = "auto",
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> Flow:
    """The flow as floats, with the standard errors that uncertain parameters give it in ``flow.stderr``.

    The rows of a population count as fixed. A value that depends on a fitted or lavaan coefficient which the
    covariance lacks has the error ``nan``. Other parameters that it lacks are taken as known, and a note
    names them.

    Parameters
    ----------
    covariance : pandas.DataFrame or mapping, optional
        A matrix whose rows and columns are labelled with the parameters, or each one's independent standard
        error. By default it is that of the fits behind the model.
    method : str, default "auto"
        A method of `rsv` to solve the flow with. By default closed forms and quadrature are tried first.
    budget : float, default 60
        The seconds of work after which `TooLarge` is raised.

    Examples
    --------
    >>> model = sr.Model("M = a*X; Y = b*M; a = 0.474; b = 0.788")
    >>> flow = sr.delta_method(model, {"X": 0}, {"X": 1}, covariance={"a": 0.103, "b": 0.092})
    >>> round(flow.stderr.total, 3)
    0.092
    """
    with Budget(budget):
        delta = _Delta(model, background, foreground, setting, covariance)
        found = None if method != "auto" else delta.by_quadrature()
        return delta.flow(found or delta.exactly(method))


class _Found(NamedTuple):
    values: np.ndarray
    errors: np.ndarray
    """Of each edge, each node and the total."""
    levels: list[Value]
    method: str
    changes: Changes
    rounding: float = 0


@dataclass
class _Delta:
    model: Model
    background: Values | None
    foreground: Values | None
    setting: Setting
    covariance: object

    def __post_init__(self) -> None:
        model, setting = self.model, self.setting
        record = getattr(model, "fitted", None)
        self.record = record if isinstance(record, Record) else None
        if self.record:
            study = vetted_study(self.record, self.background, self.foreground, setting)
            if self.record.functions and self.covariance is None:
                raise NotApplicable("A regressor has no coefficients for the delta method. Use `bootstrap`.")
            question = study.question
        else:
            question = ask(model, self.background, self.foreground, **setting)
            model = completed(model, self.background, setting)
        self.outline = replace(question.outline, decimals=True)
        given = setting.get("params"), setting.get("observed"), setting.get("population")
        bindings = Bindings(model, self.background, self.foreground, *given)
        names, matrix = read_covariance(model.covariance if self.covariance is None else self.covariance)
        estimates = {name: _estimate(name, bindings) for name in names}

        parents = {node: reads for node, reads in model.parents.items() if node not in question.changes}
        read = ancestors_first(parents, [question.outline.outcome])
        fixed = [name for name in read if name not in estimates and name not in bindings.nodes]
        numbers = [name for name in fixed if isinstance(bindings.meanings.get(name), fmpq)]
        self.unsure = [name for name in numbers if name in model.estimated]
        self.known = [] if model.estimated else numbers
        self.held = [name for name in fixed if model.estimated and name not in model.estimated]
        self.estimates = estimates | {name: _estimate(name, bindings) for name in self.unsure}
        self._open_study(study if self.record else None)

        # Parameters that the flow does not read need no direction of their own.
        reads = {
            *self.study.names,
            *(part.name for part in self.study.question.problem.subterms() if isinstance(part, Parameter)),
        }
        used = [place for place, name in enumerate(names) if name in reads]
        root = square_root(matrix[np.ix_(used, used)])
        self.directions = np.zeros((len(self.estimates), root.shape[1]))
        self.directions[used] = root

    def _open_study(self, vetted: Study | None) -> None:
        symbols = {name: sympy.Symbol(name) for name in self.estimates}
        floats = {name: as_float(value) or 0.0 for name, value in self.estimates.items()}
        call, opened = (self.background, self.foreground), with_params(self.setting, symbols)
        if (
            self.record
            and vetted
            and not self.setting.get("params")
            and symbols.keys() <= self.record.centre.values.keys()
        ):
            self.study = vetted
        elif self.record:
            self.study = Study.of_fitted(self.record, *call, opened)
            values = {name: np.array([value]) for name, value in floats.items()}
            self.study.centre = replace(self.study.centre, values={**self.study.centre.values, **values})
        else:
            self.study = Study.of_written(ask(self.model, *call, **opened), floats)
            if (frame := self.setting.get("population")) is not None:
                held = [name for name in self.held if name in self.study.centre.columns]
                check_held_columns(frame, self.outline.nodes, held)

    def by_quadrature(self) -> _Found | None:
        """None where the exact solver must take over."""
        study, problem = self.study, self.study.question.problem
        if study.unknown or (problem.evidence or not isinstance(problem.functional, str)):
            return None
        if not self.record and (self.model.functions or (self._jumps and not problem.population)):
            return None
        try:
            means = study.means(may_sample=self.record is not None)
        except (NotApplicable, UndefinedValue):
            if self.record:
                raise
            return None
        layout, centre = flow_layout(study.question), study.centre

        def changes(shifts: np.ndarray) -> np.ndarray:
            moved = zip(self.estimates, np.hstack([np.zeros((len(shifts), 1)), shifts]), strict=True)
            values = {name: centre.values[name] + steps for name, steps in moved if name in centre.values}
            functions = {name: list(each) * (1 + shifts.shape[1]) for name, each in centre.functions.items()}
            batch = replace(centre, values={**centre.values, **values}, functions=functions)
            found = layout[:-1] @ means.changes(batch, is_fine=True)
            return found if found.shape[1] == shifts.shape[1] else np.zeros((len(found), shifts.shape[1]))

        *values, before = (layout @ means.values).tolist()
        sizes = [abs(as_float(part) or 0) for part in problem.subterms() if isinstance(part, fmpq)]
        rounding = _ROUNDING * max([*sizes, *map(abs, values), abs(before)])
        for step in (_SAMPLED_STEP,) if means.is_sampled else (_FINE_STEP, _COARSE_STEP):
            errors = np.linalg.norm(slopes(changes, self.directions, step, step != _FINE_STEP), axis=1)
            errors[errors <= 10 * rounding / step] = 0
            # An error that rounding may have hidden must be negligible beside the largest.
            needed = 1e-4 * errors.min() if errors.all() else 1e-9 * errors.max()
            if is_clear := rounding / step <= needed:
                break
        if not self.record and not (is_clear and np.isfinite(errors).all()):
            return None
        numerical = np.sqrt(layout[:-1] @ means.errors**2) if means.is_sampled else 0
        levels = [before, before + values[-1]]
        return _Found(np.array(values), np.hypot(errors, numerical), levels, means.method, changes, rounding)

    def exactly(self, method: str) -> _Found:
        setting = self.record.with_weights(self.setting) if self.record else self.setting
        try:
            exact = ExactValues(self.model, self.background, self.foreground, setting, method)
        except NoClosedForm:
            if self.study.unknown:
                raise without_values(self.study.unknown) from None
            raise

        def changes(shifts: np.ndarray) -> np.ndarray:
            columns = [
                exact.changes(
                    {
                        name: value + sympy.Rational(step)
                        for (name, value), step in zip(self.estimates.items(), steps, strict=True)
                    }
                )
                for steps in shifts.T.tolist()
            ]
            return np.reshape(columns, (len(columns), len(exact.values))).T

        errors = np.linalg.norm(slopes(changes, self.directions, _EXACT_STEP), axis=1)
        return _Found(exact.values, errors, exact.levels, exact.flow.method, changes)

    @property
    def _jumps(self) -> list[str]:
        return bare_jumps(self.study.question.problem, self.study.laws, self.estimates)

    def flow(self, found: _Found) -> Flow:
        outline, errors, notes = self.outline, found.errors, []
        if self._jumps:
            check_smooth(found.changes, self.directions, errors, listed(self._jumps))
        if self.unsure:
            sizes = [
                abs(as_float(value) or 1) * (name in self.unsure) for name, value in self.estimates.items()
            ]
            moved = ~(
                abs(found.changes(1e-3 * np.diag(sizes)[:, -len(self.unsure) :])) <= 100 * found.rounding
            )
            errors = np.where(moved.any(axis=1), np.nan, errors)
            if matter := [name for name, column in zip(self.unsure, moved.T, strict=True) if column.any()]:
                notes.append(f"The covariance lacks {listed(matter)}, so some errors are unknown.")
        if self.known:
            notes.append(f"Taken as known: {listed(self.known, 30)}.")
        if self.held and not self.record and self.setting.get("population") is None:
            notes.append(f"Held fixed during the change: {listed(self.held, 30)}.")
        if found.method == "sampling":
            notes.append("The mean over the noise was sampled. The standard errors include that error.")
        marks = {}
        if self.record:
            is_zero = (errors == 0) & (abs(found.values) <= 10 * found.rounding)
            zeros = [edge for edge, zero in zip(outline.edges, is_zero, strict=False) if zero]
            marks = edge_marks(self.study.question.problem, self.study.laws, zeros)
        stderr = StandardErrors(*laid_out(outline, errors.tolist()), kind="statistical")
        values = laid_out(outline, found.values.tolist())
        notes += mark_notes(marks.values())
        return Flow(
            *values, found.levels[0], found.levels[1], found.method, stderr, notes=tuple(notes), marks=marks
        )


def _estimate(name: str, bindings: Bindings) -> sympy.Expr:
    known = {*bindings.model.names, *bindings.meanings, *bindings.free} - bindings.nodes
    if name not in known:
        raise ModelError(f"The covariance names {name}, which is no parameter.{suggestion(name, known)}")
    value = bindings.meanings.get(name)
    if value is None or any(isinstance(part, Parameter | Column) for part in walk(value)):
        raise ModelError(f"{name} has a standard error but no single value. Give its estimate in params=.")
    return (
        sympy.Rational(int(value.p), int(value.q))
        if isinstance(value, fmpq)
        else to_sympy(value, bindings.symbols, bindings.reader.functions)
    )
