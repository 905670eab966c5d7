"""Why a mean moved between two tables.

The same equations are fitted to both. Each node gets a source that switches its equation from the first fit
to the second, with the noise shared (`switching`). With ``price -> units`` and ``revenue = price*units``, the
source "change in price" swaps the distribution of prices, and "change in units" the demand curve. The flow
of those sources gives each mechanism's share of the change, and the edges along which it travels.

With one linear regression this is the Oaxaca-Blinder decomposition, with the weights of Reimers (1983).
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from symrsv.core.names import quote
from symrsv.errors import ModelError, NotApplicable
from symrsv.fitting.fit import Families, fit_tables, outcome_of
from symrsv.fitting.record import Record
from symrsv.fitting.resampling import (
    Resampled,
    Troubles,
    check_resamples,
    method_notes,
    resample,
    resampled_flow,
)
from symrsv.fitting.rows import Rows
from symrsv.fitting.specification import Specification, read_specification
from symrsv.fitting.study import Study, flow_layout
from symrsv.fitting.switching import SIDES, Switching
from symrsv.fitting.tidying import Tidier, known_values
from symrsv.fitting.vetting import check_state
from symrsv.formats.models.design_matrix import cells_of
from symrsv.formats.models.regression import level_text
from symrsv.graphs.kinds import Diagram
from symrsv.model.call import Key, checks_keywords
from symrsv.model.flow import Flow
from symrsv.model.question import ask
from symrsv.numeric.quadrature import Means

_BY_CHANCE = 3
"""Standard errors by which the total may miss the observed difference."""


@checks_keywords
def explain_change(
    spec: str | Diagram,
    before: pd.DataFrame,
    after: pd.DataFrame,
    outcome: Key,
    *,
    resamples: int = 200,
    seed: int = 0,
    state: str | float | None = None,
    executor: Executor | None = None,
    families: Families | None = None,
    terms: str = "auto",
    weights: str | None = None,
    cluster: str | None = None,
    missing: str = "raise",
) -> Flow:
    """The change in the outcome's mean between two tables, by mechanism and along each edge.

    The outcome and each of its ancestors has a source named like ``"change in price"``, and
    ``flow["change in price"]`` is that mechanism's share. Nodes without parents count as independent, unless
    ``<->`` joins them; they then have one source, such as ``"change in price and units"``.

    Parameters
    ----------
    spec : str or Diagram
        The graph, formulas and known equations, as for `fit`.
    before, after : pandas.DataFrame
        The two tables, which are resampled apart.
    outcome : str or Symbol
        The node whose mean moved.
    resamples : int, default 200
        How many resamples give the intervals.
    seed : int, default 0
        Of the resamples.
    state : str or number, optional
        Explain the probability that the outcome has this state.
    executor : concurrent.futures.Executor, optional
        Spreads the resamples over threads, processes or machines. The numbers stay the same.
    families : mapping, optional
        As for `fit`. Both tables get the same families.
    terms : {"auto", "linear"}, default "auto"
        As for `fit`. Both tables get the same terms.
    weights, cluster : str, optional
        The columns of sampling weights and of clusters, in both tables.
    missing : {"raise", "drop"}, default "raise"
        Whether a missing value is an error, or drops its row.

    Examples
    --------
    >>> import pandas as pd
    >>> before = pd.DataFrame({"price": [1, 1, 3, 3], "units": [4, 6, 4, 6]})
    >>> after = pd.DataFrame({"price": [2, 2, 4, 4], "units": [2, 4, 2, 4]})
    >>> flow = sr.explain_change("revenue = price*units", before, after, "revenue")
    >>> flow["change in price"], flow["change in units"], flow.total
    (4.0, -5.0, -1.0)
    """
    check_resamples(resamples, seed)
    whole = read_specification(spec)
    name = outcome_of(whole, outcome)
    specification = whole.above(name)
    if isinstance(families, dict):
        families = {
            n: f for n, f in families.items() if str(n) in specification.fitted or str(n) not in whole.fitted
        }
    tidier = Tidier(specification, weights, cluster, missing)
    tables = {
        f"the table {side}": tidier.rows(data, f"the table {side}")[0]
        for side, data in zip(SIDES, (before, after), strict=True)
    }
    _align_levels(*tables.values())
    records = fit_tables(specification, tables, families, terms)
    _check_same_levels(*records)

    switching = Switching(specification, records, name)
    question = ask(
        switching.model, dict.fromkeys(switching.sources, 0), dict.fromkeys(switching.sources, 1), state=state
    )
    study = Study.of_written(
        replace(
            question,
            outline=replace(question.outline, parameters=(), sources=dict.fromkeys(switching.sources, SIDES)),
        ),
        {},
    )
    check_state(records[0], question.outline)
    study.laws, study.centre = switching.laws, switching.batch([record.centre for record in records])
    means, layout = study.means(), flow_layout(question)
    old, new = (_observed(specification, rows, name, state) for rows in tables.values())
    job = _Refitting(switching, means, None if old is None or new is None else [old, new])
    changes, notes = resample(job, resamples, seed, executor)

    *values, level = (layout @ means.values).tolist()
    numerical = np.sqrt(layout[:-1] @ means.errors**2) * means.is_sampled
    draws = np.array(values)[:, None] + layout[:-1] @ changes[:-1]
    found = Resampled(np.array(values), draws, numerical).without_rounding(level)
    if job.observed:
        difference = float(job.differences([record.centre.multipliers[0] for record in records])[0])
        chance = np.hypot((draws[-1] - changes[-1]).std(ddof=1), numerical[-1]) + 1e-10 * abs(level)
        gap = abs(values[-1] - difference)
        if gap > _BY_CHANCE * chance and gap > max(abs(difference), abs(values[-1])) / 10:
            raise _missed(specification, records, name, values[-1], difference)
        notes.insert(0, f"Observed difference: {difference:.6g}, beside the total of {values[-1]:.6g}")
    notes = [*notes, *method_notes(means.method, job.tables)]
    return resampled_flow(study, found, [level, level + values[-1]], means.method, notes)


@dataclass
class _Refitting:
    """The job whose values are the flow's, and last the observed difference."""

    switching: Switching
    means: Means
    observed: Sequence[np.ndarray] | None
    """The outcome in each row of each table."""

    @property
    def tables(self) -> list[Rows]:
        return [record.tables[0] for record in self.switching.records]

    @property
    def has_regressors(self) -> bool:
        return any(one.regressor is not None for one in self.switching.records[0].regressions)

    def differences(self, multipliers: Sequence[np.ndarray]) -> np.ndarray:
        if self.observed is None:
            return np.zeros(len(multipliers[0]))
        sides = zip(multipliers, self.tables, self.observed, strict=True)
        before, after = (
            times @ (rows.weights * cells) / (times @ rows.weights) for times, rows, cells in sides
        )
        return after - before

    def changes(self, multipliers: Sequence[np.ndarray], piece: int) -> tuple[np.ndarray, Troubles]:
        records = self.switching.records
        estimates = [
            record.refit([times], record.by_node) for record, times in zip(records, multipliers, strict=True)
        ]
        troubles = Troubles()
        for found, side in zip(estimates, SIDES, strict=True):
            troubles.update(
                {(f"{node} {side}", kind): count for (node, kind), count in found.troubles.items()}
            )
        differences = self.differences(multipliers)
        changes = self.means.changes(self.switching.batch(estimates), seed=piece)
        return np.vstack([changes, differences[1:] - differences[0]]), troubles


def _observed(spec: Specification, rows: Rows, outcome: str, state: str | float | None) -> np.ndarray | None:
    """The outcome in each row, where the table has it or a known equation gives it."""
    frame = rows.frame
    cells = (
        cells_of(frame[outcome]) if outcome in frame else known_values(spec.known.definitions, outcome, frame)
    )
    if cells is None or state is None:
        return cells
    return 1.0 * (cells == (str(state).strip("\"'") if cells.dtype == object else float(state)))


def _one_table_only(name: str, level: str | float, side: str) -> ModelError:
    return ModelError(
        f"{name} is {level_text(level)} only in the table {side}, so the other table's equations say nothing "
        "of such rows. Merge that level with another, or drop its rows."
    )


def _align_levels(before: Rows, after: Rows) -> None:
    """Gives each text column the same levels in the same order, or says which table lacks one."""
    for name in before.frame.columns.intersection(after.frame.columns):
        columns = before.frame[name], after.frame[name]
        old, new = (set(cells) if (cells := cells_of(column)).dtype == object else None for column in columns)
        if (old is None) != (new is None):
            raise ModelError(
                f"The column {name} holds text in one table and numbers in the other. Make them alike."
            )
        if old is not None and new is not None:
            for level in sorted(old ^ new):
                raise _one_table_only(name, level, SIDES[level in new])
            after.frame[name] = columns[1].cat.set_categories(
                columns[0].cat.categories, columns[0].cat.ordered
            )
        elif columns[0].dtype != columns[1].dtype:
            before.frame[name], after.frame[name] = map(cells_of, columns)


def _check_same_levels(before: Record, after: Record) -> None:
    """The same for numbers that are fitted as categories."""
    for one, other in zip(before.regressions, after.regressions, strict=True):
        pairs = [(one.node, one.states, other.states)]
        pairs += [
            (
                getattr(factor, "name", f"A term of {one.node}"),
                levels,
                other.design.levels.get(factor, levels),
            )
            for factor, levels in one.design.levels.items()
        ]
        for name, old, new in pairs:
            for level in (level for level in (*old, *new) if (level in old) != (level in new)):
                raise _one_table_only(name, level, SIDES[level in new])


def _missed(
    spec: Specification, records: Sequence[Record], outcome: str, total: float, observed: float
) -> NotApplicable:
    """The refusal of a total that the tables contradict, with the likeliest thing that the graph lacks."""
    joined = {frozenset(pair) for block in spec.blocks() for pair in combinations(block, 2)}
    scores: dict[tuple[str, str], float] = {}
    for record in records:
        frame = record.tables[0].frame
        # The graph takes the roots and the noises to be independent.
        noise = {
            name: frame[name].factorize()[0]
            if cells_of(frame[name]).dtype == object
            else cells_of(frame[name])
            for name in spec.roots
        }
        noise |= {
            node: values for node, values in record.residuals.items() if not record.by_node[node].is_exact
        }
        correlations = pd.DataFrame(noise).corr().fillna(0).abs() * np.sqrt(len(frame))
        for pair in (pair for pair in combinations(noise, 2) if frozenset(pair) not in joined):
            scores[pair] = max(scores.get(pair, 0), correlations.loc[pair])
    advice = (
        "Look for a missing product or square, a family that does not fit, or a known equation that does not "
        "hold: `fit(spec, table).summary()` tests each table."
    )
    if scores and max(scores.values()) > 4:
        one, other = sorted(max(scores, key=scores.__getitem__), key=spec.order.index)
        link = f", or {quote(one)} <-> {quote(other)}" * ((one in spec.parents) == (other in spec.parents))
        advice = (
            f"{one} and {other} are correlated beyond what it says. Add {quote(one)} -> {quote(other)}{link}."
        )
    return NotApplicable(
        f"The fitted equations give a change of {total:.4g} in {outcome}, but the observed difference is "
        f"{observed:.4g}, so the graph misses part of the change. {advice}"
    )
