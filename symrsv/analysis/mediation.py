"""The table of direct and indirect effects that a mediation study reports.

Write y(d, i) for the outcome's mean when the mediators take the values that they would have with the source
at i, and every other node sees it at d. For M = a*X and Y = c*X + b*M + d*X*M, the four worlds are
y(0,0) = 0, y(1,0) = c, y(0,1) = ab and y(1,1) = c + ab + ad. Every row is a sum of such worlds: the pure
indirect effect is y(0,1) - y(0,0) = ab, and the total indirect effect y(1,1) - y(1,0) = ab + ad.

Robins and Greenland (1992) named the pure and total effects; the four-way split is VanderWeele's (2014).
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from math import exp, isfinite
from typing import TYPE_CHECKING, Unpack

import sympy
from flint import fmpq

from symrsv.analysis.effects import _mediators, _source, contrasts
from symrsv.core.budget import DEFAULT_SECONDS, Budget
from symrsv.core.decimals import measured_text
from symrsv.core.floats import as_float
from symrsv.core.inputs import listed, suggestion
from symrsv.core.names import name_of, names_of
from symrsv.core.table import Table, Tabular
from symrsv.errors import ModelError, NotApplicable
from symrsv.exact.evaluator import Evaluator
from symrsv.model.call import Key, Setting, Values, takes_call
from symrsv.model.model import Model
from symrsv.model.problem import RATIO_SCALES, Edge
from symrsv.model.question import Outline, Question, ask

if TYPE_CHECKING:
    import numpy as np

_HALF = fmpq(1, 2)
_ROWS: dict[str, dict[str, fmpq | int]] = {
    "total": {"total": 1},
    "pure direct": {"direct": 1},
    "total direct": {"reverse_direct": -1},
    "pure indirect": {"indirect": 1},
    "total indirect": {"reverse_indirect": -1},
    "average direct": {"direct": _HALF, "reverse_direct": -_HALF},
    "average indirect": {"indirect": _HALF, "reverse_indirect": -_HALF},
    "mediated interaction": {"reverse_indirect": -1, "indirect": -1},
}
"""Each row, from the effects of `contrasts.NATURAL`."""
_PROPORTION = "proportion mediated"
_NATURAL = [*list(_ROWS)[:-1], _PROPORTION]
_FOUR_WAY = ["controlled direct", "reference interaction", "mediated interaction"]
_IN_R = {
    "total": "Total effect",
    "pure direct": "ADE (control)",
    "total direct": "ADE (treated)",
    "pure indirect": "ACME (control)",
    "total indirect": "ACME (treated)",
    "average direct": "ADE (average)",
    "average indirect": "ACME (average)",
}

Sums = dict[str, Mapping[frozenset[Edge], fmpq]]
"""Each row's coefficient for each world."""


@dataclass(frozen=True, repr=False)
class Mediation(Tabular):
    """The rows of a mediation table, by name: ``table["pure direct"]``.

    For a fitted model, ``stderr``, ``interval`` and ``draws`` have the same keys. For a written one the
    values are exact, and those are None.

    Examples
    --------
    >>> table = sr.mediation(sr.Model("X: 0 -> 1; M = 2*X; Y = X + 3*M"))
    >>> table["proportion mediated"], list(table)[:3]
    (6/7, ['total', 'pure direct', 'total direct'])
    """

    values: Mapping[str, sympy.Expr | float]
    source: str
    mediators: tuple[str, ...]
    outline: Outline = field(compare=False)
    stderr: Mapping[str, float] | None = None
    interval: Mapping[str, tuple[float, float]] | None = None
    draws: Mapping[str, "np.ndarray"] | None = field(default=None, compare=False)
    notes: tuple[str, ...] = field(default=(), compare=False)

    def __getitem__(self, row: str) -> sympy.Expr | float:
        if row in _FOUR_WAY and row not in self.values:
            raise KeyError(f"The {row} needs the values at which to hold the mediators. Give at=.")
        if row not in self.values:
            raise KeyError(f"The table has no row {row}.{suggestion(str(row), self.values)}")
        return self.values[row]

    def __iter__(self) -> Iterator[str]:
        return iter(self.values)

    def table(self, rounded: bool = False) -> Table:
        """Every digit of each number; or, for people, each ``rounded`` as its standard error warrants."""
        outline, rows = self.outline, [self._cells(row, rounded) for row in self.values]
        columns = [column for column in rows[0] if any(cells[column] is not None for cells in rows)]
        body: list[list[object]] = [[cells[column] for column in columns] for cells in rows]
        if rounded and len(body) > len(_NATURAL):
            body.insert(len(_NATURAL), [])
        old, new = outline.sources[self.source]
        what = outline.outcome if outline.state is None else f"P({outline.outcome} = {outline.state})"
        what = what if outline.functional == "mean" else f"the {outline.functional} of {what}"
        title = f"Mediation of the effect on {what} of {self.source}: {old} -> {new}"
        notes = [f"Mediators: {listed(self.mediators) or 'none'}", *self.notes]
        return Table(columns, body, title, notes, outline.decimals)

    def _cells(self, row: str, rounded: bool) -> dict[str, object]:
        value = self.values[row]
        cells: dict[str, object] = {"" if rounded else "effect": row, "value": value}
        error = None if self.stderr is None else self.stderr[row]
        ends = [] if self.interval is None else [*self.interval[row]]
        if error is not None and rounded:
            # A ratio's error can be huge, but its first digits are still what a paper reports.
            scale = min(error, 0.5) if row == _PROPORTION else error
            middle, spread, low, high = (measured_text(x, scale) for x in (float(value), error, *ends))
            is_measured = error > 0
            cells["value"] = middle if is_measured else value if isfinite(value) else "undefined"
            cells["std. error"] = spread if is_measured else None
            cells["95% interval"] = f"[{low}, {high}]" if is_measured else None
        elif error is not None:
            cells |= {"stderr": error, "lower": ends[0], "upper": ends[1]}
        if self.outline.functional in RATIO_SCALES:
            name = "odds ratio" if self.outline.functional == "log-odds" else "ratio"
            cells[name] = None if row == _PROPORTION else _ratio(value, ends if rounded else ())
        cells["note"] = "assumed" if error == 0 and row != _PROPORTION else None
        return cells | ({"in R's mediation": _IN_R.get(row)} if rounded and error is not None else {})

    def __str__(self) -> str:
        return self.table(rounded=True).text()

    def _repr_html_(self) -> str:
        return self.table(rounded=True).html()

    def latex(self) -> str:
        """The table in LaTeX."""
        return self.table(rounded=True).latex()


def _ratio(value: sympy.Expr | float, ends: Iterable[float]) -> object:
    number = as_float(value)
    if number is None or abs(number) > 700:
        return sympy.exp(value, evaluate=isinstance(value, sympy.log))
    interval = ", ".join(f"{exp(min(end, 700)):.4g}" for end in ends)
    return f"{exp(number):.4g} [{interval}]" if interval else exp(number)


@takes_call()
def mediation(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    mediators: Key | Iterable[Key] | None = None,
    at: Values | None = None,
    resamples: int = 1000,
    seed: int = 0,
    executor: Executor | None = None,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> Mediation:
    """The total, direct and indirect effects of one source, and the proportion that is mediated.

    They are exact for a model that was written, and floats with bootstrap intervals for one that was fitted.
    With ``functional="log-mean"`` or ``"log-odds"`` they are logarithms of ratios.

    Parameters
    ----------
    mediators : list of str, optional
        By default every node between the source and the outcome.
    at : mapping, optional
        A value for each mediator. It adds the controlled direct effect, and the two interactions.
    resamples : int, default 1000
        For a fitted model, how many resamples give the intervals.
    seed : int, default 0
        One seed gives the same resamples as in `bootstrap`.
    executor : concurrent.futures.Executor, optional
        Spreads the resamples over threads, processes or machines. The numbers stay the same.
    budget : float, default 60
        For a written model, about how many seconds of work to allow.

    Examples
    --------
    >>> table = sr.mediation(sr.Model("M = a*X; Y = c*X + b*M + d*X*M"), {"X": 0}, {"X": 1})
    >>> table["pure direct"], table["total indirect"]
    (c, a*b + a*d)
    """
    call = _Call(model, background, foreground, setting, mediators, at)
    if getattr(model, "fitted", None) is not None:
        return _resampled(call, resamples, seed, executor)
    with Budget(budget):
        values: dict[str, sympy.Expr] = {}
        for question, sums in call.parts(lambda old, new, keywords: ask(model, old, new, **keywords)):
            evaluator = Evaluator(question)
            found = contrasts.evaluate(evaluator, sums)  # type: ignore[arg-type]
            values |= {row: evaluator.write(value) for row, value in found.items()}
    values[_PROPORTION] = values["average indirect"] / values["total"] if values["total"] != 0 else sympy.nan
    if at is not None:
        values["reference interaction"] = values["pure direct"] - values["controlled direct"]
    return Mediation({row: values[row] for row in call.rows}, call.source, tuple(call.held), call.outline)


class _Call:
    """A call's rows as sums of worlds: those of its own question, and with ``at`` those of a second."""

    source: str
    held: list[str]
    outline: Outline

    def __init__(
        self,
        model: Model,
        background: Values | None,
        foreground: Values | None,
        setting: Setting,
        mediators: Key | Iterable[Key] | None,
        at: Values | None,
    ) -> None:
        if at is not None and not hasattr(at, "items"):
            raise ModelError(f"at must map each mediator to a value, as in {{'M': 0}}, not {at!r}.")
        self.model, self.change, self.setting = model, (background, foreground), setting
        self.mediators = mediators
        self.at = None if at is None else {name_of(key): value for key, value in at.items()}
        self.rows = _NATURAL + _FOUR_WAY * (at is not None)

    def parts(
        self, ask: Callable[[Values | None, Values | None, Setting], Question]
    ) -> Iterator[tuple[Question, Sums]]:
        question = ask(*self.change, self.setting)
        self.outline = question.outline
        if len(changing := contrasts.changing(self.outline)) > 1:
            raise NotApplicable(
                f"A mediation table is that of one source. Change only one of {listed(changing)}, and give "
                "the others the same value in the background and the foreground."
            )
        self.source = _source(question, None)
        self.held = contrasts.between(self.outline, self.source)
        if self.mediators is not None:
            self.held = _mediators(self.model, self.outline, self.source, self.mediators)
        doubled, effects = contrasts.natural(question, self.source, self.held)
        yield doubled, {row: _combined(effects, parts) for row, parts in _ROWS.items()}
        if self.at is not None:
            controlled, effects = contrasts.natural(ask(*self._controlled(self.at)), self.source, [])
            yield controlled, {"controlled direct": _combined(effects, {"total": 1})}

    def _controlled(self, at: Mapping[str, object]) -> tuple[Values, Values, Setting]:
        """The call in which the mediators are sources that stay at their values."""
        members = {
            name_of(group): names_of(names) for group, names in (self.setting.get("groups") or {}).items()
        }
        wanted = [name for node in self.held for name in members.get(node, [node])]
        if set(at) != set(wanted):
            raise ModelError(
                "at must give a value to each mediator, and to nothing else: "
                f"{listed(wanted) or 'there is none'}. To hold fewer nodes, name them in mediators=."
            )
        old, new = (
            self.change if self.change != (None, None) else (self.model.background, self.model.foreground)
        )
        cut = [*names_of(self.setting.get("cut") or ()), *at]
        return {**(old or {}), **at}, {**(new or {}), **at}, {**self.setting, "cut": cut}


def _combined(
    effects: Mapping[str, contrasts.Contrast], parts: Mapping[str, fmpq | int]
) -> dict[frozenset[Edge], fmpq]:
    coefficients: dict[frozenset[Edge], fmpq] = {}
    for effect, factor in parts.items():
        for world, times in effects[effect].items():
            coefficients[world] = coefficients.get(world, fmpq(0)) + factor * times
    return {world: times for world, times in coefficients.items() if times}


def _resampled(call: _Call, resamples: int, seed: int, executor: Executor | None) -> Mediation:
    # A written model's table needs none of these, nor pandas.
    import numpy as np
    from scipy.linalg import block_diag

    from symrsv.fitting.bootstrap import Refitting, fit_record
    from symrsv.fitting.marks import ASSUMED, mark_notes
    from symrsv.fitting.resampling import Resampled, check_resamples, method_notes, resample
    from symrsv.fitting.vetting import vetted_study

    check_resamples(resamples, seed)
    record, studies = fit_record(call.model), []

    def asked(background: Values | None, foreground: Values | None, setting: Setting) -> Question:
        studies.append(vetted_study(record, background, foreground, setting))
        return studies[-1].question

    parts, blocks, rows = [], [], list[str]()
    for question, sums in call.parts(asked):
        worlds = list(dict.fromkeys([frozenset(), *(world for row in sums.values() for world in row)]))
        parts.append((studies[-1], studies[-1].means(question.problem, worlds)))
        blocks.append([[float(row.get(world, 0)) for world in worlds] for row in sums.values()])
        rows += sums
    weights = dict(zip(rows, block_diag(*blocks), strict=True))
    if call.at is not None:
        weights["reference interaction"] = weights["pure direct"] - weights["controlled direct"]
    matrix = np.array([weights.get(row, 0 * weights["total"]) for row in call.rows])
    changes, notes = resample(Refitting(record, parts), resamples, seed, executor)
    outcomes = np.concatenate([means.values for _, means in parts])
    # Sampled worlds share their noise, so a difference errs no more than its worse end does.
    numerical = (abs(matrix) * np.concatenate([means.errors * means.is_sampled for _, means in parts])).max(
        axis=1
    )
    found = Resampled(matrix @ outcomes, matrix @ (outcomes[:, None] + changes), numerical)
    found = found.without_rounding(abs(outcomes).max())
    zeros = [row for row, zero in zip(call.rows, found.is_zero, strict=True) if zero and row != _PROPORTION]
    share, indirect, total = map(call.rows.index, (_PROPORTION, "average indirect", "total"))
    with np.errstate(all="ignore"):
        found.values[share], found.draws[share] = (
            cells[indirect] / cells[total] for cells in (found.values, found.draws)
        )
        errors, intervals = found.errors, found.intervals
    low, high = intervals[total]
    if low < 0 < high:
        notes.append("The total's interval holds 0, so the proportion mediated is unstable.")
    method = "sampling" if any(means.is_sampled for _, means in parts) else ""
    notes = [
        f"Resamples: {resamples:,}",
        *method_notes(method, record.tables),
        *notes,
        *mark_notes([ASSUMED] * len(zeros)),
    ]
    return Mediation(
        dict(zip(call.rows, found.values.tolist(), strict=True)),
        call.source,
        tuple(call.held),
        call.outline,
        stderr=dict(zip(call.rows, errors, strict=True)),
        interval=dict(zip(call.rows, intervals, strict=True)),
        draws=dict(zip(call.rows, found.draws, strict=True)),
        notes=tuple(notes),
    )
