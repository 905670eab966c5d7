"""The tables that regressions were fitted to, as the units that are resampled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from symrsv.core.terms import Label
from symrsv.formats.models.design_matrix import cells_of
from symrsv.formats.models.regression import Regression
from symrsv.numeric.inputs import Inputs

Places = np.ndarray | slice


@dataclass(eq=False)
class Rows:
    """One table. Regressions on it share their rows, and so their errors."""

    frame: pd.DataFrame
    weights: np.ndarray
    clusters: np.ndarray | None = None
    is_frequency: bool = False
    places: dict[str, Places] = field(default_factory=dict)
    """For each node, the rows that its regression used."""

    def multipliers(self, random: np.random.Generator, count: int) -> np.ndarray:
        """What multiplies each row's weight: first in the table itself, and then in ``count`` resamples."""
        rows = len(self.weights)
        result = np.ones((1 + count, rows))
        if self.is_frequency and self.clusters is None:
            total = self.weights.sum()
            counts = random.multinomial(round(total), self.weights / total, count)
            result[1:] = counts / np.where(self.weights > 0, self.weights, 1)
            return result
        units = rows if self.clusters is None else int(self.clusters.max()) + 1
        for resample in result[1:]:
            counts = np.bincount(random.integers(units, size=units), minlength=units)
            resample[:] = counts if self.clusters is None else counts[self.clusters]
        return result

    def by_unit(self, regression: Regression, effects: np.ndarray) -> np.ndarray:
        """The effects of a regression's rows, weighted and summed within each independent unit."""
        is_repeated = regression.is_frequency and self.clusters is None
        weighted = np.zeros((len(self.weights), effects.shape[1]))
        weighted[self.places[regression.node]] = (
            effects * (regression.weights ** (0.5 if is_repeated else 1))[:, None]
        )
        if self.clusters is None:
            return weighted
        return np.column_stack([np.bincount(self.clusters, column) for column in weighted.T])

    @property
    def common(self) -> np.ndarray:
        """The rows that the most regressions used, which as a rule is all of them."""
        uses = np.zeros(len(self.weights))
        for places in self.places.values():
            uses[places] += 1
        return np.flatnonzero((uses == uses.max()) & (self.weights > 0))


class DistinctRows:
    """The rows that differ in some columns, each standing for all that equal it.

    ``columns`` hold the table's ``rows``. A ``key`` for each of those puts the distinct rows in order.
    """

    def __init__(
        self,
        columns: Mapping[str, np.ndarray],
        weights: np.ndarray,
        rows: np.ndarray,
        key: np.ndarray | None = None,
    ) -> None:
        groups = np.zeros(len(rows), int)
        for column in columns.values():
            codes, values = pd.factorize(column)
            groups = pd.factorize(groups * len(values) + codes)[0]
        examples = np.empty(groups.max() + 1, int)
        examples[groups] = np.arange(len(groups))
        if key is not None:
            order = key[examples].argsort(kind="stable")
            examples, groups = examples[order], order.argsort()[groups]
        self.columns = {name: column[examples] for name, column in columns.items()}
        self._merging = sparse.csr_array((weights[rows], (groups, rows)), (len(examples), len(weights)))

    def shares(self, multipliers: np.ndarray) -> np.ndarray:
        """Each distinct row's probability, under each set of multipliers."""
        weights = np.ascontiguousarray((self._merging @ multipliers.T).T)
        return weights / weights.sum(axis=1, keepdims=True)


def numbers_of(column: pd.Series, inputs: Inputs) -> np.ndarray:
    """The column as the evaluator holds it, where each category is a number."""
    if pd.api.types.is_numeric_dtype(column):
        return cells_of(column)
    codes, levels = column.factorize()
    return np.array([inputs.number(Label(one)) if isinstance(one, str) else float(one) for one in levels])[
        codes
    ]


def matching_rows(frame: pd.DataFrame, other: pd.DataFrame, names: Sequence[str]) -> np.ndarray | None:
    """The place in ``frame`` of each row of ``other``, or -1; None if the two are not parts of one table.

    Rows match by their labels, and must then agree in the named columns.
    """
    if frame.index.equals(other.index):
        places = np.arange(len(frame))
    elif frame.index.is_unique and other.index.is_unique:
        places = frame.index.get_indexer(other.index)
    else:
        return None
    shared = [name for name in dict.fromkeys(names) if name in frame.columns and name in other.columns]
    found = places >= 0
    for name in shared:
        mine, theirs = frame[name].to_numpy()[places[found]], other[name].to_numpy()[found]
        known = pd.notna(mine) & pd.notna(theirs)
        if mine.shape != theirs.shape or not np.array_equal(mine[known], theirs[known]):
            return None
    return places if shared and found.any() else None


def tables_of(regressions: Sequence[Regression]) -> list[Rows]:
    """The tables behind separate fits. Fits share one if their frames are parts of one."""
    names = [name for regression in regressions for name in (regression.node, *regression.variables)]
    tables: list[Rows] = []
    for regression in regressions:
        frame = regression.frame = regression.frame.loc[:, regression.frame.columns.isin(names)]
        for table in (table for table in tables if table.is_frequency == regression.is_frequency):
            if (places := matching_rows(table.frame, frame, names)) is not None:
                _join(table, regression, places)
                break
        else:
            tables.append(
                Rows(frame, regression.weights.copy(), regression.clusters, regression.is_frequency)
            )
            tables[-1].places[regression.node] = np.arange(len(frame))
    return tables


def _join(table: Rows, regression: Regression, places: np.ndarray) -> None:
    frame, new, size = regression.frame, places < 0, len(table.frame)
    places[new] = size + np.arange(new.sum())
    if new.any() or not frame.columns.isin(table.frame.columns).all():
        labels = table.frame.index.append(frame.index[new])
        joined = table.frame.reset_index(drop=True).combine_first(frame.set_axis(places))
        table.frame = joined.sort_index().set_axis(labels)
    table.weights = np.append(table.weights, regression.weights[new])
    if np.ptp(regression.weights):
        table.weights[places] = regression.weights
    if regression.clusters is not None or table.clusters is not None:
        # A row whose cluster no fit names is a cluster of its own.
        clusters = np.arange(len(table.weights)) + len(table.weights)
        if table.clusters is not None:
            clusters[:size] = table.clusters
        if regression.clusters is not None and len(places) >= size * (table.clusters is not None):
            clusters[places] = regression.clusters + 2 * len(clusters)
        table.clusters = pd.factorize(clusters)[0]
    table.places[regression.node] = places
