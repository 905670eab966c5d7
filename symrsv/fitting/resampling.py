"""Running resamples in pieces, and turning their values into errors and intervals."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from numbers import Integral
from typing import Protocol

import numpy as np

from symrsv.core.executors import results_in_order
from symrsv.errors import ModelError, TooLarge, UndefinedValue
from symrsv.fitting.marks import edge_marks, mark_notes
from symrsv.fitting.rows import Rows
from symrsv.fitting.study import Study, laid_out
from symrsv.model.edge_values import Z_95, EdgeValues, Intervals, StandardErrors, Value
from symrsv.model.flow import Flow

MAX_RESAMPLES = 1_000_000
_FEW_CLUSTERS = 20
_CELLS = 2**21
"""Row weights held at once, as far as a piece of `_SMALLEST_PIECE` resamples allows."""
_SMALLEST_PIECE, _LARGEST_PIECE, _MOST_TASKS = 4, 250, 32
_TROUBLES = {
    "separated": "the fit of {} separated; they count with the limit of its fitted values",
    "lost": "the fit of {} lost a level; they count with the full fit's coefficient for it",
}

Troubles = Counter[tuple[str, str]]


class Job(Protocol):
    """Something to work out for each resample. It can be pickled."""

    @property
    def tables(self) -> Sequence[Rows]: ...

    @property
    def has_regressors(self) -> bool: ...

    def changes(self, multipliers: Sequence[np.ndarray], piece: int) -> tuple[np.ndarray, Troubles]:
        """How far each set of multipliers but the first moves each value, and what went wrong in the fits."""


def check_resamples(resamples: object, seed: object, fewest: int = 2) -> None:
    if not isinstance(resamples, Integral) or isinstance(resamples, bool) or int(resamples) < fewest:
        raise ModelError(
            f"resamples must be a whole number from {fewest} up, such as 1000, not {resamples!r}."
        )
    if int(resamples) > MAX_RESAMPLES:
        raise TooLarge(f"resamples is past the limit of {MAX_RESAMPLES:,}. A few thousand are enough.")
    if seed is not None and not (isinstance(seed, Integral) and int(seed) >= 0):
        raise ModelError(f"The seed must be a whole number from 0 up, not {seed!r}.")


def resample(
    job: Job, resamples: int, seed: int | None, executor: Executor | None = None
) -> tuple[np.ndarray, list[str]]:
    """Each value's change in each resample, and notes on the resamples that were troubled.

    A resample depends on the seed, the tables and its own number, and on nothing else.
    """
    rows = sum(len(table.weights) for table in job.tables)
    size = int(np.clip(_CELLS // rows, _SMALLEST_PIECE, 16 if job.has_regressors else _LARGEST_PIECE))
    pieces = [(piece, min(size, resamples - start)) for piece, start in enumerate(range(0, resamples, size))]
    seed = int(np.random.SeedSequence(None if seed is None else int(seed)).generate_state(1, np.uint64)[0])
    share = -(-len(pieces) // _MOST_TASKS)
    tasks = ((job, seed, pieces[at : at + share]) for at in range(0, len(pieces), share))
    results = [result for done in results_in_order(_run, tasks, executor, _MOST_TASKS) for result in done]
    changes = np.hstack([changes for changes, _ in results])
    notes = [
        f"In {count:,} of {resamples:,} resamples {_TROUBLES[kind].format(node)}."
        for (node, kind), count in sum((troubles for _, troubles in results), Counter()).items()
    ]
    if undefined := int((~np.isfinite(changes)).any(axis=0).sum()):
        raise UndefinedValue(
            f"In {undefined:,} of {resamples:,} resamples the outcome is not a finite number. "
            f"{' '.join(notes)} Merge rare levels, or use fewer terms."
        )
    return changes, notes


def _run(job: Job, seed: int, pieces: Sequence[tuple[int, int]]) -> list[tuple[np.ndarray, Troubles]]:
    results = []
    for piece, count in pieces:
        randoms = (np.random.default_rng([seed, piece, place]) for place in range(len(job.tables)))
        multipliers = [
            table.multipliers(random, count) for table, random in zip(job.tables, randoms, strict=True)
        ]
        changes, troubles = job.changes(multipliers, piece)
        # Where nothing that the values read was refitted, there is one set only.
        results.append((changes if changes.shape[1] else np.zeros((len(changes), count)), troubles))
    return results


@dataclass
class Resampled:
    """Values with their draws, one row each, and the error with which each value was computed."""

    values: np.ndarray
    draws: np.ndarray
    numerical: np.ndarray

    def without_rounding(self, level: float) -> "Resampled":
        """With an exact 0 where the value and all its draws are only rounding, beside the outcome's level."""
        sizes = np.maximum(abs(self.values), abs(self.draws).max(axis=1, initial=0))
        matters = sizes > 1e-13 * max(abs(level), sizes.max(initial=0))
        return Resampled(
            self.values * matters + 0.0, self.draws * matters[:, None] + 0.0, self.numerical * matters
        )

    @property
    def is_zero(self) -> np.ndarray:
        return (self.values == 0) & ~self.draws.any(axis=1)

    @property
    def errors(self) -> list[float]:
        return np.hypot((self.draws - self.values[:, None]).std(axis=1, ddof=1), self.numerical).tolist()

    @property
    def intervals(self) -> list[tuple[float, float]]:
        """The percentile intervals, widened by any numerical error."""
        low, high = np.percentile(self.draws, [2.5, 97.5], axis=1)
        extra = np.hypot((high - low) / 2, Z_95 * self.numerical) - (high - low) / 2
        return list(zip((low - extra).tolist(), (high + extra).tolist(), strict=True))


def method_notes(method: str, tables: Sequence[Rows]) -> list[str]:
    units = "clusters" if any(table.clusters is not None for table in tables) else "rows"
    notes = [f"Intervals: percentiles over resamples of the {units}"]
    counts = [int(table.clusters.max()) + 1 for table in tables if table.clusters is not None]
    if min(counts, default=_FEW_CLUSTERS) < _FEW_CLUSTERS:
        notes.append(f"With only {min(counts)} clusters, the intervals are likely to be too narrow.")
    if method == "sampling":
        notes.append("The means were sampled. The standard errors and intervals include that error.")
    return notes


def resampled_flow(
    study: Study, found: Resampled, levels: Sequence[Value], method: str, notes: Sequence[str]
) -> Flow:
    """The flow whose edges, nodes and total are ``found``, and whose outcome goes between two ``levels``."""
    outline = study.question.outline
    zeros = [edge for edge, zero in zip(outline.edges, found.is_zero, strict=False) if zero]
    marks = edge_marks(study.question.problem, study.laws, zeros)
    return Flow(
        *laid_out(outline, found.values.tolist()),
        levels[0],
        levels[1],
        method,
        StandardErrors(*laid_out(outline, found.errors), kind="statistical"),
        found.draws.shape[1],
        draws=EdgeValues(*laid_out(outline, list(found.draws))),
        known_interval=Intervals(*laid_out(outline, found.intervals)),
        notes=(*notes, *mark_notes(marks.values())),
        marks=marks,
    )
