"""The numbers at which a problem is evaluated: sets of parameter values, rows, and observed distributions."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np
from scipy.special import ndtr

from symrsv.numeric.noise import Array


def _pick(array: Array, sets: list[int]) -> Array:
    return array if len(array) == 1 else array[sets]


@dataclass(frozen=True)
class Sample:
    """An observed distribution. Both arrays have one row for each parameter set, or one for all."""

    values: Array
    shares: Array
    table: Hashable = None
    """Samples of one table are its columns. Those of two tables are read at the same quantile."""
    is_ranked: bool = False
    """Whether the rows are already in the order that gives their quantiles. If not, their values give it."""
    is_ordered: bool = True
    """Whether that order is the order of the values, so that neighbours can be merged."""

    def take(self, sets: list[int]) -> "Sample":
        return replace(self, values=_pick(self.values, sets), shares=_pick(self.shares, sets))

    @cached_property
    def ranked(self) -> tuple[Array, Array]:
        """The values in order, and the probability up to each, which starts with a 0."""
        values, shares = np.broadcast_arrays(self.values, self.shares)
        if not self.is_ranked:
            order = values.argsort(axis=1)
            values, shares = np.take_along_axis(values, order, 1), np.take_along_axis(shares, order, 1)
        return values, _running(shares)

    @property
    def ends(self) -> Array:
        return self.ranked[1]

    def quantiles(self, levels: Array) -> Array:
        """The values at ``levels``, whose first axis is that of the parameter sets."""
        values, ends = self.ranked
        sets = max(len(values), len(levels))
        rows = zip(*(np.broadcast_to(a, (sets, *a.shape[1:])) for a in (values, ends, levels)), strict=True)
        return np.array([row[np.searchsorted(tops[1:-1], wanted, "right")] for row, tops, wanted in rows])

    def binned(self, edges: Array) -> Array:
        """Two values for each bin of probability, which keep the bin's mean and variance."""
        values, ends = self.ranked
        centre = values.mean(axis=1, keepdims=True)
        first, second = (
            _integrals((values - centre) ** k, ends, edges[None]) / np.diff(edges) for k in (1, 2)
        )
        spread = np.sqrt(np.maximum(second - first**2, 0))
        return centre + np.hstack([first - spread, first + spread])


def _running(terms: Array) -> Array:
    return np.hstack([np.zeros((len(terms), 1)), terms.cumsum(axis=1)])


def _integrals(values: Array, ends: Array, edges: Array) -> Array:
    """The integral of a step function between each two neighbouring edges, for each parameter set."""
    areas = _running(values * np.diff(ends))
    sets = max(len(areas), len(edges))
    rows = zip(*(np.broadcast_to(a, (sets, a.shape[1])) for a in (edges, ends, areas)), strict=True)
    return np.diff([np.interp(*row) for row in rows])


def joint_moment(powers: Iterable[tuple[Sample, int]]) -> Array:
    """The mean of a product of powers of samples, from one or two tables that are read at one quantile."""
    factors = list(powers)
    is_joint = len({sample.table for sample, _ in factors}) > 1
    products: dict[Hashable, tuple[Sample, Array]] = {}
    for sample, power in factors:
        values = sample.values if sample.is_ranked or not is_joint else sample.ranked[0]
        earlier = [products[sample.table][1]] if sample.table in products else []
        products[sample.table] = sample, reduce(np.multiply, [values] * power + earlier)
    if not is_joint:
        ((sample, values),) = products.values()
        return np.einsum("...n,...n->...", values, sample.shares)
    (first, values), (second, other_values) = products.values()
    return (values * _integrals(other_values, second.ends, first.ends)).sum(axis=1)


def joint_points(samples: Sequence[Sample], order: int) -> tuple[list[Array], Array, bool]:
    """Values of samples that share a quantile, their masses, and whether those are exact."""
    tables = list({sample.table: sample for sample in samples}.values())
    size = sum(sample.values.shape[1] for sample in tables)
    if size > 4 * order and all(sample.is_ordered for sample in samples):
        # Bins of equal width in the normal score keep the tails fine.
        edges = np.array([0, *ndtr(np.linspace(-3.3, 3.3, 2 * order + 1)[1:-1]), 1])
        return [sample.binned(edges) for sample in samples], np.tile(np.diff(edges) / 2, (1, 2)), False
    sets = max(len(sample.ends) for sample in tables)
    tops = [np.broadcast_to(table.ends[:, 1:-1], (sets, table.ends.shape[1] - 2)) for table in tables]
    edges = np.sort(np.hstack([np.zeros((sets, 1)), *tops, np.ones((sets, 1))]))
    middles = (edges[:, 1:] + edges[:, :-1]) / 2
    return [sample.quantiles(middles) for sample in samples], np.diff(edges), True


@dataclass(frozen=True)
class Batch:
    """Sets of parameter values, and the rows to average over. An array of one set serves every set."""

    values: Mapping[str, Array]
    """Each parameter's value in each set."""
    columns: Mapping[str, Array] = field(default_factory=dict)
    shares: Array = field(default_factory=lambda: np.ones((1, 1)))
    """Each row's probability, in each set."""
    samples: Mapping[str, Sample] = field(default_factory=dict)
    functions: Mapping[str, Sequence[Callable[..., Array]]] = field(default_factory=dict)
    """What each undefined function is in each set."""

    @property
    def sets(self) -> int:
        arrays = [self.shares, *self.values.values(), *self.functions.values()]
        arrays += [array for sample in self.samples.values() for array in (sample.values, sample.shares)]
        return max(map(len, arrays))

    @property
    def rows(self) -> int:
        return self.shares.shape[1]

    def take(self, sets: list[int]) -> "Batch":
        """Only these sets."""
        values = {name: _pick(value, sets) for name, value in self.values.items()}
        samples = {name: sample.take(sets) for name, sample in self.samples.items()}
        functions = {name: [each[place] for place in sets] for name, each in self.functions.items()}
        return Batch(values, self.columns, _pick(self.shares, sets), samples, functions)

    def take_rows(self, rows: Array | slice) -> "Batch":
        """Only these rows, whose shares stay as they are."""
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, columns=columns, shares=self.shares[:, rows])

    def thinned(self, most: int, seed: int = 0) -> "Batch":
        """At most so many rows, which stand for those of the first set."""
        if self.rows <= most:
            return replace(self, shares=self.shares[:1])
        levels = (np.arange(most) + np.random.default_rng(seed).random(most)) / most
        rows = np.searchsorted(self.shares[0].cumsum()[:-1], levels, "right")
        return replace(self.take_rows(rows), shares=np.full((1, most), 1 / most))

    def reweighting(self, most: int) -> "Batch":
        """At most so many rows, whose shares vary between the sets enough to stand for those of all."""
        if self.rows <= most:
            return self
        some = self.take_rows(np.random.default_rng(0).choice(self.rows, most, replace=False))
        shares = some.shares / some.shares.sum(axis=1, keepdims=True).clip(1e-300)
        return replace(some, shares=shares[0] + (shares - shares[0]) * np.sqrt(most / self.rows))
