"""Functions of a few discrete variables as arrays, with their products and sums.

A conditional on an event of probability 0 is undefined. That is harmless where it is multiplied by 0, so each
grid carries its undefined cells along, and only one that reaches a result is an error.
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
    them about, so a sum cannot just leave them out. Grids order their axes by ``number``, and leave out
    those of size 1.
    """

    names: tuple[str, ...]
    size: int
    number: int
    codes: tuple[int, ...] = ()
    spare: bool = False


@dataclass(eq=False)
class Grid:
    """``faults`` is 0 where the function is defined, and otherwise the number of an empty event."""

    axes: tuple[Axis, ...]
    values: np.ndarray
    faults: np.ndarray | None = None

    def spread(self, array: np.ndarray, axes: Sequence[Axis]) -> np.ndarray:
        """One of this grid's arrays, shaped to broadcast over more axes."""
        return array.reshape([axis.size if axis in self.axes else 1 for axis in axes])

    def defined_zeros(self) -> np.ndarray:
        zeros = np.asarray(self.values == 0)
        return zeros if self.faults is None else zeros & (self.faults == 0)

    def summed(self, axis: Axis) -> Grid:
        place = self.axes.index(axis)
        return Grid(
            self.axes[:place] + self.axes[place + 1 :],
            np.asarray(self.values.sum(axis=place), dtype=self.values.dtype),
            None if self.faults is None else np.asarray(self.faults.max(axis=place)),
        )


def grid_axes(axes: Iterable[Axis]) -> tuple[Axis, ...]:
    """The axes in a grid's order, if a grid over them is within the limit."""
    ordered = tuple(sorted({axis for axis in axes if axis.size > 1}, key=lambda axis: axis.number))
    if math.prod(axis.size for axis in ordered) > MAX_CELLS:
        names = ", ".join(dict.fromkeys(quoted(name) for axis in ordered for name in axis.names))
        raise TooLarge(
            f"The formula needs a table over {names} with more than {MAX_CELLS:,} cells. Merge states, or "
            "bin variables that are continuous."
        )
    return ordered


def product(grids: Sequence[Grid]) -> Grid:
    """The product of grids, in which a defined 0 cancels an undefined factor."""
    axes = grid_axes(axis for grid in grids for axis in grid.axes)
    values = grids[0].spread(grids[0].values, axes)
    for grid in grids[1:]:
        values = np.asarray(values * grid.spread(grid.values, axes), dtype=values.dtype)
    if all(grid.faults is None for grid in grids):
        return Grid(axes, values)
    faults, cancelled = np.zeros(values.shape, dtype=np.int64), np.zeros(values.shape, dtype=bool)
    for grid in grids:
        if grid.faults is not None:
            faults = np.maximum(faults, grid.spread(grid.faults, axes))
        cancelled |= grid.spread(grid.defined_zeros(), axes)
    return Grid(axes, values, np.where(cancelled, 0, faults))


def sum_of_product(factors: Iterable[Grid], axes: Iterable[Axis]) -> Grid:
    """Variable elimination, always of the axis whose factors make the smallest grid."""
    # Dicts serve as ordered sets, so that floats are always multiplied in the same order.
    grids = dict.fromkeys(factors)
    holders: dict[Axis, dict[Grid, None]] = {axis: {} for axis in axes if axis.size > 1}
    for grid in grids:
        for axis in holders.keys() & grid.axes:
            holders[axis][grid] = None

    def cost(axis: Axis) -> int:
        return math.prod(other.size for other in {other for grid in holders[axis] for other in grid.axes})

    costs = {axis: cost(axis) for axis in holders}
    while costs:
        axis = min(costs, key=costs.__getitem__)
        del costs[axis]
        used = holders.pop(axis)
        result = product(list(used)).summed(axis)
        affected = [other for other in result.axes if other in holders]
        for group in [grids, *map(holders.__getitem__, affected)]:
            for grid in used:
                group.pop(grid, None)
            group[result] = None
        costs |= {other: cost(other) for other in affected}
    return product(list(grids))
