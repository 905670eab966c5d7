"""Standard errors by Rubin's Bayesian bootstrap. Unlike drawing rows, its weights never empty a cell."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from symrsv.errors import TooLarge
from symrsv.identification.attribution.plan import Plan
from symrsv.identification.joint import Cells, Joint

# Rows are dealt at random into blocks that share a weight, so that a resample need not visit each row.
_BLOCKS = 2_000
# Resamples are solved together, as many at a time as keep the largest term to about this many cells.
_CELLS_AT_ONCE = 1_000_000


def standard_errors(plan: Plan, data: Joint, count: int, seed: int | None) -> dict[Any, float]:
    """The spread of each value of a plan, which must have been solved on the data."""
    rng = np.random.default_rng(seed)
    blocks = min(len(data.weights), _BLOCKS)
    block_of_row = rng.permutation(len(data.weights)) % blocks
    weights = rng.standard_exponential((count, blocks))
    batch = max(1, _CELLS_AT_ONCE // data.most_cells)
    while True:
        try:
            draws = [
                plan.solve(_Resamples(data, block_of_row, weights[start : start + batch]))
                for start in range(0, count, batch)
            ]
        except TooLarge:  # A product of terms is larger still. One resample fits, since the data did.
            batch = max(1, min(batch, count) // 4)
        else:
            return {key: float(np.hstack([draw[key] for draw in draws]).std(ddof=1)) for key in draws[0]}


class _Resamples(Joint):
    """Copies of some data, each with its own weight for each block of rows."""

    def __init__(self, data: Joint, block_of_row: np.ndarray, weights: np.ndarray) -> None:
        vars(self).update(vars(data), _masses={})
        self.copies = len(weights)
        self._data, self._block_of_row, self._block_weights = data, block_of_row, weights

    def likeliest_rows(self, names: Sequence[str]) -> np.ndarray:
        return self._data.likeliest_rows(names)

    def _weigh(self, cells: Cells) -> np.ndarray:
        weights, blocks = self._block_weights, self._block_weights.shape[1]
        size = len(cells.rows) * blocks
        if size > 5 * len(cells.of_row):
            return np.column_stack([np.bincount(cells.of_row, copy[self._block_of_row]) for copy in weights])
        counts = np.bincount(cells.of_row * blocks + self._block_of_row, minlength=size)
        # Not a matrix product, whose threads cost more than they save on matrices this small.
        return np.einsum("cb,rb->cr", counts.reshape(-1, blocks).astype(float), weights)
