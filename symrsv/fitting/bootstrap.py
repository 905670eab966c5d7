"""Intervals by the bootstrap: resample the rows, refit every equation, and split the effect again.

With ``m ~ x`` and ``y ~ x + m``, a resample gives new coefficients a* and b*, and the edge x → m its value
a*·b*. The middle 95% of those values is the interval. No resample is handled alone: they are one axis of
the arrays, both in the refits (`estimation.newton`) and in the flow (`numeric.quadrature`).
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from symrsv.core.budget import DEFAULT_SECONDS, Budget
from symrsv.core.names import name_of
from symrsv.errors import ModelError, TooLarge
from symrsv.fitting.exact_values import ExactValues
from symrsv.fitting.record import Record, weighted
from symrsv.fitting.resampling import (
    Resampled,
    Troubles,
    check_resamples,
    method_notes,
    resample,
    resampled_flow,
)
from symrsv.fitting.rows import Rows
from symrsv.fitting.study import Study, flow_layout
from symrsv.fitting.vetting import vetted_study
from symrsv.model.call import Setting, Values, takes_call
from symrsv.model.flow import Flow
from symrsv.model.model import Model
from symrsv.numeric.quadrature import Means

_LONGEST_SECONDS = 600


@takes_call()
def bootstrap(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    resamples: int = 1000,
    seed: int = 0,
    executor: Executor | None = None,
    **setting: Unpack[Setting],
) -> Flow:
    """The flow of a fitted model, with intervals from refitting all its equations to resampled rows.

    ``flow.interval`` holds each value's 95% percentile interval, and ``flow.draws`` its value in each
    resample. A covariate that has no value is averaged over the fitted rows, which are resampled too.

    Parameters
    ----------
    model : Model
        From `fit` or `Model.from_statsmodels`.
    resamples : int, default 1000
        How many times to draw the rows, or their clusters, with replacement.
    seed : int, default 0
        One seed gives the same resamples in every call on a model, so draws can be subtracted or divided.
    executor : concurrent.futures.Executor, optional
        Spreads the resamples over threads, processes or machines. The numbers stay the same.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> x, u, v = np.random.RandomState(0).normal(size=(3, 500))
    >>> data = pd.DataFrame({"x": x, "m": x + u, "y": 2*(x + u) + v})
    >>> flow = sr.bootstrap(sr.fit("m ~ x; y ~ x + m", data), {"x": 0}, {"x": 1})
    >>> low, high = flow.interval["x", "m"]
    >>> low < 2 < high, flow.draws.total.shape
    (True, (1000,))
    """
    check_resamples(resamples, seed)
    record = fit_record(model)
    study = vetted_study(record, background, foreground, setting)
    problem = study.question.problem
    if problem.evidence or not isinstance(problem.functional, str) or study.unknown:
        with Budget(DEFAULT_SECONDS) as budget:
            exact = ExactValues(model, background, foreground, record.with_weights(setting))
            if (seconds := budget.share_used * budget.seconds * resamples) > _LONGEST_SECONDS:
                raise TooLarge(
                    f"This flow is solved exactly for each resample, which would take about {seconds:,.0f} "
                    "s. Give the covariates values in params=, ask for fewer resamples, or use "
                    "`delta_method`."
                )
        changes, notes = resample(_ExactRefitting(record, study, exact), resamples, seed, executor)
        values, numerical, levels, method = exact.values, 0 * exact.values, exact.levels, exact.flow.method
    else:
        means, layout = study.means(), flow_layout(study.question)
        changes, notes = resample(Refitting(record, [(study, means)]), resamples, seed, executor)
        values, changes, method = layout[:-1] @ means.values, layout[:-1] @ changes, means.method
        numerical = np.sqrt(layout[:-1] @ means.errors**2) * means.is_sampled
        levels = [float(means.values[-1]), float(means.values[-1] + values[-1])]
    found = Resampled(values, values[:, None] + changes, numerical)
    found = found.without_rounding(levels[0] if isinstance(levels[0], float) else 0)
    return resampled_flow(study, found, levels, method, [*method_notes(method, record.tables), *notes])


def fit_record(model: object) -> Record:
    record = getattr(model, "fitted", None)
    if not isinstance(record, Record):
        raise ModelError(
            "The bootstrap refits the equations, so it needs a model from `fit` or `Model.from_statsmodels`. "
            "For a written model, give `delta_method` the covariance of its parameters."
        )
    return record


@dataclass
class _Refits:
    record: Record

    @property
    def tables(self) -> Sequence[Rows]:
        return self.record.tables

    @property
    def has_regressors(self) -> bool:
        return any(regression.regressor is not None for regression in self.record.regressions)


@dataclass
class Refitting(_Refits):
    """The job whose values are those of each `Means` in turn."""

    parts: Sequence[tuple[Study, Means]]

    def changes(self, multipliers: Sequence[np.ndarray], piece: int) -> tuple[np.ndarray, Troubles]:
        estimates = self.record.refit(multipliers, {node for study, _ in self.parts for node in study.nodes})
        count = len(multipliers[0]) - 1
        changes = [means.changes(study.batch(estimates), seed=piece) for study, means in self.parts]
        return np.vstack(
            [one if one.size else np.zeros((len(one), count)) for one in changes]
        ), estimates.troubles


@dataclass
class _ExactRefitting(_Refits):
    """Quantiles and individuals are solved exactly, once for each resample."""

    study: Study
    exact: ExactValues

    def changes(self, multipliers: Sequence[np.ndarray], piece: int) -> tuple[np.ndarray, Troubles]:
        record, setting = self.record, self.exact.setting
        estimates, (table, rows, frame) = record.refit(multipliers, record.by_node), record.population
        fixed = set(map(name_of, setting.get("params") or {}))
        names = [name for name in estimates.values if name in self.exact.call[0].defaults.keys() - fixed]
        columns = []
        for place, counts in list(enumerate(multipliers[table]))[1:]:
            if self.study.table is not None:
                weights = (counts * record.tables[table].weights)[rows]
                setting = weighted({**setting, "population": frame, "weights": None}, weights)
            values = {name: float(np.take(estimates.values[name], place, mode="clip")) for name in names}
            with Budget(DEFAULT_SECONDS):
                columns.append(self.exact.changes(values, setting))
        return np.column_stack(columns), estimates.troubles
