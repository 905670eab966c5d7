"""The search for regions of the noise that are rare but weighty.

A *point* is a column with one normal score for each slot, and its *height* says how much happens there.
`explore` scatters points far more widely than the noise does. Three draws of ``Bernoulli(0.01)`` are all 1
once in a million plain draws, but once in 45 if the scores are four times as large. From the high points,
walkers move to where height times probability is greatest, and wander about there. That sheds whatever did
not matter to the event, and leaves the points to which a `Tilt` is fitted.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from symrsv.core.budget import check_clock
from symrsv.numeric.cells import FAR, Cells, scores_between
from symrsv.numeric.noise import Array
from symrsv.numeric.sampling.tilt import Tilt

LogHeight = Callable[[Array], Array]
"""The logarithm of each point's height, which is -inf where nothing happens."""

_SCALES = np.array([2, 2, 3, 4, 8])
_MOST_ROUNDS = 25
_SNAPSHOTS = 6


class Search:
    """A search over some ``slots``, of which those with ``cells`` take finitely many values."""

    def __init__(self, slots: Sequence[int], cells: Mapping[int, Cells], rng: np.random.Generator) -> None:
        self.slots, self.cells, self.rng = slots, cells, rng
        self._finite = {place: cells[slot] for place, slot in enumerate(slots) if slot in cells}

    def plain(self, count: int) -> Array:
        return self.rng.standard_normal((len(self.slots), count))

    def explore(self, count: int, spare: int) -> tuple[Array, Array]:
        """Points that are far out, and the factor by which each is further out than a plain one.

        Up to ``spare`` more points go through all the cells of the slots that have many, such as the rows.
        """
        rng, points = self.rng, self.plain(count)
        # A long conjunction needs all its draws on one side: high, low, or each on its rarer side.
        rarer = np.ones(len(self.slots))
        for place, cells in self._finite.items():
            rarer[place] = 1 if cells.probabilities[-1] <= cells.probabilities[0] else -1
        for start, side in enumerate([1, -1, rarer[:, None]]):
            points[:, start::16] = side * (np.abs(points[:, start::16]) + 0.5)
        scales = rng.choice(_SCALES, count)
        # An event may also need most of the other draws to stay as they usually are.
        shares = rng.choice([1, 1, 1, 0.5, 0.2], count)
        points *= np.where(rng.random(points.shape) < shares, scales, 1)
        sweeps = []
        for place, cells in self._finite.items():
            if len(cells) > 2:
                points[place, 3::4] = rng.choice(cells.middles, len(points[place, 3::4]))
            if len(cells) > count // 16 and spare > 0:
                sweeps.append(self.plain(min(len(cells), spare)))
                sweeps[-1][place] = rng.permutation(cells.middles)[:spare]
                spare -= len(cells)
        points = np.hstack([points, *sweeps]).clip(-FAR, FAR)
        return points, np.concatenate([scales, np.full(points.shape[1] - count, _SCALES[0])])

    def tilt(self, log_height: LogHeight, points: Array, log_heights: Array, count: int) -> Tilt:
        """The tilt toward the regions that hold the ``points``, of which the most promising come first."""
        # The most promising may all be of one kind, so half of the walks start from any.
        best = np.resize(np.arange(len(log_heights)), count // 2)
        starts = np.concatenate([best, self.rng.integers(len(log_heights), size=count // 2)])
        walkers = _Walkers(self, log_height, points[:, starts], log_heights[starts])
        walkers.descend()
        tilt = Tilt(self.slots, self.cells, walkers.wander(), walkers.log_heights)

        # A descent leaves the walkers bunched up. Points drawn from their tilt by weight are truly spread.
        trial, log_ratios, log_heights = self.try_out(tilt, log_height, 8 * count)
        if log_heights.max() > -np.inf:
            weights = np.exp((log_weights := log_heights + log_ratios) - log_weights.max())
            chosen = self.rng.choice(len(weights), count // 2, p=weights / weights.sum())
            walkers.points[:, ::2], walkers.log_heights[::2] = trial[:, chosen], log_heights[chosen]
            tilt = Tilt(self.slots, self.cells, walkers.wander(), walkers.log_heights)
        for _round in range(2):
            trial, _, log_heights = self.try_out(tilt, log_height, 4 * count)
            if log_heights.max() > -np.inf:
                tilt.learn(self.slots, trial, log_heights)
        return tilt

    def try_out(self, tilt: Tilt, log_height: LogHeight, count: int) -> tuple[Array, Array, Array]:
        """Points drawn with a tilt, and the logarithms of their ratios and of their heights."""
        points = self.plain(count)
        return points, tilt.redraw(self.rng, self.slots, points), log_height(points)

    def within_cells(self, points: Array) -> Array:
        """The points with each finite slot drawn afresh within its cell, which changes no height."""
        points = points.copy()
        for place, cells in self._finite.items():
            ends = np.concatenate([[-np.inf], cells.edges, [np.inf]])
            above = np.searchsorted(ends, points[place])
            points[place] = scores_between(self.rng, ends[above - 1], ends[above])
        return points


class _Walkers:
    """Points that move, each by itself, within the regions that have height."""

    def __init__(self, search: Search, log_height: LogHeight, points: Array, log_heights: Array) -> None:
        self.search, self.rng, self.log_height = search, search.rng, log_height
        self.points, self.log_heights = points, log_heights
        self.rates = np.full(points.shape, 0.3)
        """How often each walker draws each slot afresh. It falls for the slots on which its event rests."""

    def descend(self) -> None:
        """Move toward the most probable points of each region, until a round of steps gains little."""
        for _ in range(_MOST_ROUNDS):
            self.points = self.search.within_cells(self.points)
            before = _log_worth(self.points, self.log_heights)
            for _ in range(2):
                self._redraw(is_greedy=True)
                self._contract()
                self._contract()
            if np.mean(_log_worth(self.points, self.log_heights) - before) < 0.3:
                return

    def wander(self) -> Array:
        """Snapshots of Metropolis walks, whose density is height times probability."""
        snapshots = []
        for _ in range(_SNAPSHOTS + 2):
            self._redraw(is_greedy=False)
            self._nudge()
            snapshots.append(self.search.within_cells(self.points))
        return np.array(snapshots[2:])

    def _redraw(self, is_greedy: bool) -> None:
        chosen = self.rng.random(self.points.shape) < self.rates
        proposed = np.where(chosen, self.search.plain(len(self.log_heights)), self.points)
        held = self.log_heights - 2
        log_heights = self._move(proposed, is_greedy)
        self.rates = np.where(chosen, self.rates * np.where(log_heights > held, 1.5, 0.6), self.rates).clip(
            0, 0.7
        )

    def _contract(self) -> None:
        """Pull some slots toward 0, or all of them toward another walker."""
        rng, count = self.rng, len(self.log_heights)
        pulls = np.abs(self.points) * rng.random(self.points.shape)
        chosen = pulls >= pulls.max(axis=0) * rng.choice([0, 0.5, 1], count)
        others = self.points[:, rng.integers(count, size=count)]
        targets = np.where(rng.random(count) < 0.3, others, np.where(chosen, 0, self.points))
        proposed = self.points + 0.6 * rng.random(count) * (targets - self.points)
        self._move(proposed, is_greedy=True)

    def _nudge(self) -> None:
        """A small step that keeps the normal distribution as it is."""
        sizes = self.rng.choice([0.1, 0.25, 0.6], len(self.log_heights))
        self._move(
            np.sqrt(1 - sizes**2) * self.points + sizes * self.search.plain(len(sizes)), is_greedy=False
        )

    def _move(self, proposed: Array, is_greedy: bool) -> Array:
        """Take each step if it gains, or else by Metropolis's rule. Returns the proposals' heights."""
        check_clock()
        log_heights = self.log_height(proposed)
        if is_greedy:
            taken = _log_worth(proposed, log_heights) >= _log_worth(self.points, self.log_heights)
        else:
            taken = log_heights > self.log_heights - self.rng.exponential(size=len(log_heights))
        self.points = np.where(taken, proposed, self.points)
        self.log_heights = np.where(taken, log_heights, self.log_heights)
        return log_heights


def _log_worth(points: Array, log_heights: Array) -> Array:
    """The logarithm of height times probability, in which all ordinary scores count alike."""
    return log_heights - np.maximum(points**2, 1).sum(axis=0) / 2
