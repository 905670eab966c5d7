"""Errors and intervals by Rubin's Bayesian bootstrap. Unlike drawing rows, its weights never empty a cell.

Reweighting alone cannot show what the data lack: 0 events in 200 rows would have an error of 0. So each arm
(each combination of the sources' states) also gets one imagined row at the outcome's lowest value and one at
its highest, shared among the arm's cells. For a difference of two proportions that gives the interval of
Agresti and Caffo (2000), and for more cells that of Price and Bonett (2004). The estimate ignores them.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from symrsv.errors import TooLarge
from symrsv.graphs.listing import quoted
from symrsv.identification.attribution.plan import Mean, Plan
from symrsv.identification.rows import Cells, Rows
from symrsv.model.edge_values import Z_95

# Rows are dealt at random into blocks that share a weight, so that a resample need not visit each row.
_BLOCKS = 2_000
# Resamples are solved together, as many at a time as keep the largest term to about this many cells.
_CELLS_AT_ONCE = 1_000_000
# Past this many cells, the imagined rows go to a random choice of them.
_MOST_IMAGINED_CELLS = 200
# A spread this far below the outcome's range is rounding.
_ROUNDING = 1e-13


class Bootstrap:
    """``data`` is the observed rows and then the imagined ones, which weigh nothing until resampled."""

    def __init__(self, plan: Plan, observed: Rows, seed: int | None) -> None:
        self.plan, self.rng, self.size = plan, np.random.default_rng(seed), len(observed.weights)
        copied, shares = self._cells_to_copy(observed)
        self.shares = np.tile(shares, 2)
        imagined = {name: np.tile(codes[copied], 2) for name, codes in observed.codes.items()}
        scores = plan.change.scores
        imagined[plan.outcome] = np.repeat([np.argmin(scores), np.argmax(scores)], len(copied))
        self.data = Rows(
            observed.states,
            (
                np.concatenate([observed.codes[name], more.astype(observed.codes[name].dtype)])
                for name, more in imagined.items()
            ),
            np.concatenate([observed.weights, np.zeros(len(self.shares))]),
            observed.sample_size,
        )

    def _cells_to_copy(self, observed: Rows) -> tuple[np.ndarray, np.ndarray]:
        """One row from each cell that the outcome is conditioned on, and its share of its arm."""
        context = self.plan.outcome_context()
        rows = self.rng.permutation(observed.cells(context).rows)
        arms: dict[tuple[int, ...], list[int]] = {}
        sources = [observed.codes[name][rows].tolist() for name in self.plan.sources if name in context]
        for row, *arm in zip(rows.tolist(), *sources, strict=True):
            arms.setdefault(tuple(arm), []).append(row)
        kept = [cells[: max(1, _MOST_IMAGINED_CELLS // len(arms))] for cells in arms.values()]
        return np.concatenate(kept), np.concatenate([np.full(len(cells), 1 / len(cells)) for cells in kept])

    def errors(
        self, estimates: Mapping[object, float], count: int
    ) -> tuple[dict[object, float], dict[object, tuple[float, float]], tuple[str, ...]]:
        """Each value's standard error and 95% interval, and any notes."""
        scores = self.plan.change.scores
        errors, intervals = {}, {}
        for key, draws in self._draws(count).items():
            error = float(draws.std(ddof=1))
            if not self.plan.may_move(key):
                error = 0.0
            elif error <= _ROUNDING * (max(scores) - min(scores)):
                error = math.nan
            # The imagined rows move the centre, so the interval is made to reach around the estimate too.
            low, high = sorted([estimates[key], float(draws.mean())])
            errors[key], intervals[key] = error, (low - Z_95 * error, high + Z_95 * error)
        del errors[Mean.BEFORE], errors[Mean.AFTER]
        note = (
            f"Some errors are unknown, since {quoted(self.plan.outcome)} or a node before it never varies in "
            "these data, or not apart from its other causes."
        )
        return errors, intervals, (note,) * any(map(math.isnan, errors.values()))

    def _draws(self, count: int) -> dict[object, np.ndarray]:
        blocks = min(self.size, _BLOCKS)
        block_of_row = self.rng.permutation(self.size) % blocks
        weights = self.rng.standard_exponential((count, blocks))
        imagined = self.rng.standard_gamma(self.shares, (count, len(self.shares)))
        batch = max(1, _CELLS_AT_ONCE // self.data.most_cells)
        while True:
            parts = [slice(start, start + batch) for start in range(0, count, batch)]
            try:
                draws = [
                    self.plan.solve(_Resamples(self.data, block_of_row, weights[part], imagined[part]))
                    for part in parts
                ]
            except TooLarge:  # A product of terms is larger still. One resample fits, since the data did.
                batch = max(1, min(batch, count) // 4)
            else:
                return {key: np.hstack([draw[key] for draw in draws]) for key in draws[0]}


class _Resamples(Rows):
    """Copies of some data, each with its own weight for each block of rows and for each imagined row."""

    def __init__(
        self, data: Rows, block_of_row: np.ndarray, weights: np.ndarray, imagined: np.ndarray
    ) -> None:
        vars(self).update(vars(data), _masses={})
        self.copies = len(weights)
        self._data, self._block_of_row = data, block_of_row
        self._block_weights, self._imagined_weights = weights, imagined

    def likeliest_rows(self, names: Sequence[str]) -> np.ndarray:
        return self._data.likeliest_rows(names)

    def _weigh(self, cells: Cells) -> np.ndarray:
        observed, imagined = np.split(cells.of_row, [len(self._block_of_row)])
        weights, blocks = self._block_weights, self._block_weights.shape[1]
        size = len(cells.rows) * blocks
        if size > 5 * len(observed):
            columns = [np.bincount(observed, copy[self._block_of_row], len(cells.rows)) for copy in weights]
            masses = np.column_stack(columns)
        else:
            counts = np.bincount(observed * blocks + self._block_of_row, minlength=size)
            # Not a matrix product, whose threads cost more than they save on matrices this small.
            masses = np.einsum("cb,rb->cr", counts.reshape(-1, blocks).astype(float), weights)
        np.add.at(masses, imagined, self._imagined_weights.T)
        return masses
