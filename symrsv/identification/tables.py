"""Functions of a few discrete variables as arrays, with their products and sums.

A conditional on an event of probability 0 is undefined. That is harmless where it is multiplied by 0, so each
table carries its undefined cells along, and only one that reaches a result is an error.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from symrsv.errors import TooLarge
from symrsv.graphs.listing import quoted

MAX_CELLS = 30_000_000


@dataclass(frozen=True, eq=False)
class Axis:
    """One variable at the states in ``codes``; or else some variables at each combination that occurs.

    With ``spare``, one last place stands for all the combinations that never occur. An intervention may bring
    them about, so a sum cannot just leave them out. Tables order their axes by ``number``, and leave out
    those of size 1.
    """

    names: tuple[str, ...]
    size: int
    number: int
    codes: tuple[int, ...] = ()
    spare: bool = False


@dataclass(eq=False)
class Table:
    """``faults`` is 0 where the function is defined, and otherwise the number of an empty event."""

    axes: tuple[Axis, ...]
    values: np.ndarray
    faults: np.ndarray | None = None

    def spread(self, array: np.ndarray, axes: Sequence[Axis]) -> np.ndarray:
        """One of this table's arrays, shaped to broadcast over more axes."""
        return array.reshape([axis.size if axis in self.axes else 1 for axis in axes])

    def defined_zeros(self) -> np.ndarray:
        zeros = np.asarray(self.values == 0)
        return zeros if self.faults is None else zeros & (self.faults == 0)

    def summed(self, axis: Axis) -> Table:
        place = self.axes.index(axis)
        return Table(
            self.axes[:place] + self.axes[place + 1 :],
            np.asarray(self.values.sum(axis=place), dtype=self.values.dtype),
            None if self.faults is None else np.asarray(self.faults.max(axis=place)),
        )


def table_axes(axes: Iterable[Axis]) -> tuple[Axis, ...]:
    """The axes in a table's order, if a table over them is within the limit."""
    ordered = tuple(sorted({axis for axis in axes if axis.size > 1}, key=lambda axis: axis.number))
    if math.prod(axis.size for axis in ordered) > MAX_CELLS:
        names = ", ".join(dict.fromkeys(quoted(name) for axis in ordered for name in axis.names))
        raise TooLarge(
            f"The formula needs a table over {names} with more than {MAX_CELLS:,} cells. Merge states, or "
            "bin variables that are continuous."
        )
    return ordered


def product(tables: Sequence[Table]) -> Table:
    """The product of tables, in which a defined 0 cancels an undefined factor."""
    axes = table_axes(axis for table in tables for axis in table.axes)
    values = tables[0].spread(tables[0].values, axes)
    for table in tables[1:]:
        values = np.asarray(values * table.spread(table.values, axes), dtype=values.dtype)
    if all(table.faults is None for table in tables):
        return Table(axes, values)
    faults, cancelled = np.zeros(values.shape, dtype=np.int64), np.zeros(values.shape, dtype=bool)
    for table in tables:
        if table.faults is not None:
            faults = np.maximum(faults, table.spread(table.faults, axes))
        cancelled |= table.spread(table.defined_zeros(), axes)
    return Table(axes, values, np.where(cancelled, 0, faults))


def sum_of_product(factors: Iterable[Table], axes: Iterable[Axis]) -> Table:
    """Variable elimination, always of the axis whose factors make the smallest table."""
    # Dicts serve as ordered sets, so that floats are always multiplied in the same order.
    tables = dict.fromkeys(factors)
    holders: dict[Axis, dict[Table, None]] = {axis: {} for axis in axes if axis.size > 1}
    for table in tables:
        for axis in holders.keys() & table.axes:
            holders[axis][table] = None

    def cost(axis: Axis) -> int:
        return math.prod(other.size for other in {other for table in holders[axis] for other in table.axes})

    costs = {axis: cost(axis) for axis in holders}
    while costs:
        axis = min(costs, key=costs.__getitem__)
        del costs[axis]
        used = holders.pop(axis)
        result = product(list(used)).summed(axis)
        affected = [other for other in result.axes if other in holders]
        for group in [tables, *map(holders.__getitem__, affected)]:
            for table in used:
                group.pop(table, None)
            group[result] = None
        costs |= {other: cost(other) for other in affected}
    return product(list(tables))
