"""A weighted vote with any worth, by a table of its coalitions' sizes and sums.

The product Π(1 + t·z^w) counts the coalitions of each size (the power of t) and sum (the power of z).
Dividing one player out counts the coalitions that it can join. For weights 1, 1 and 2 and the last player,
that leaves 1 + 2tz + t²z²: it joins one coalition with the sum 0, two with the sum 1, and one with the sum 2.
"""

from collections import Counter
from collections.abc import Sequence
from math import prod

import numpy as np
from flint import fmpq

from symrsv.core.budget import check_clock, foresee, hold, spend
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.methods.votes.base import WeightedVote, Weights

Places = slice | np.ndarray

_MOST_PLAYERS_IN_64_BITS = 66  # no count can pass C(66, 33)
_STEPS_PER_SUM = 25  # the sweep's, to find the worth of one sum


def _steps_per_sum(weights: Weights) -> float:
    """Each player is multiplied in, and each distinct weight divided out, at every size."""
    players = len(weights.voting)
    cell = 0.01 if players <= _MOST_PLAYERS_IN_64_BITS else 0.05
    return players * (players / 2 + len(set(weights.voting))) * cell


class SumTable(WeightedVote):
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.voting = weights.voting
        players, span = len(self.voting), weights.most - weights.least
        self.integer = np.int64 if players <= _MOST_PLAYERS_IN_64_BITS else object
        self.reach = [np.zeros(1, np.int64 if span < 2**61 else object)]
        """The sums that the first players can reach, for each number of them."""
        each_has_a_worth = weights.cuts is None
        for w in self.voting:
            both = np.sort(np.concatenate([self.reach[-1], self.reach[-1] + w]), kind="stable")
            self.reach.append(both[np.concatenate([[True], both[1:] != both[:-1]])])
            size = len(self.reach[-1])
            cost = size * (_steps_per_sum(weights) + _STEPS_PER_SUM * each_has_a_worth)
            foresee(cost, f"The coalitions of {players:,} players have {size:,} different sums or more")
            hold(size * max(4 * each_has_a_worth, players / 8))
        sums = self.reach[-1]
        spend(_steps_per_sum(weights) * (len(sums) + 300))
        # Slices of a full range are several times quicker than lists of places.
        self.is_dense = sums.dtype != object and span < 3 * len(sums)
        self.grid = np.arange(sums[0], sums[-1] + 1) if self.is_dense else sums
        if weights.cuts is not None:
            sums = sums[sorted({0, *np.searchsorted(sums, weights.cuts).tolist()})]
        self.firsts = sums.tolist()

    @staticmethod
    def cost(weights: Weights) -> float:
        sums = min(weights.most - weights.least + 1, prod(n + 1 for n in Counter(weights.voting).values()))
        return _steps_per_sum(weights) * (min(sums, 10**90) + 300)

    def members(self, target: int) -> set[int]:
        found = set()
        for place in reversed(range(len(self.voting))):
            if target not in self.reach[place]:
                found.add(place)
                target -= self.voting[place]
        return found

    def values(self, worths: Sequence[Scalar]) -> list[Scalar]:
        players = len(self.voting)
        counts = np.zeros((players + 1, len(self.grid)), self.integer)
        counts[0, np.searchsorted(self.grid, 0)] = 1
        moves = {w: self._moves(w) for w in set(self.voting)}
        for joined, w in enumerate(self.voting, 1):
            check_clock()
            start, end = moves[w]
            counts[1 : joined + 1, end] += counts[:joined, start]

        # Runs of sums with one worth are added up together, in NumPy.
        changes = [place for place in range(1, len(worths)) if worths[place] != worths[place - 1]]
        run = np.searchsorted(
            np.array([self.firsts[at] for at in changes], self.grid.dtype), self.grid, side="right"
        )
        run_worths = [worths[place] for place in (0, *changes)]
        by_weight = {w: self._value(counts[:players].copy(), *moves[w], run, run_worths) for w in moves}
        return [by_weight.get(w, fmpq(0)) for w in self.weights.all]

    def _moves(self, w: int) -> tuple[Places, Places]:
        """The places of the sums to which ``w`` can be added, and the places of the results."""
        if self.is_dense:
            low, high = slice(0, -abs(w)), slice(abs(w), None)
            return (low, high) if w > 0 else (high, low)
        end = np.searchsorted(self.grid, self.grid + w).clip(max=len(self.grid) - 1)
        start = np.flatnonzero(self.grid[end] == self.grid + w)
        return start, end[start]

    def _value(
        self, others: np.ndarray, old: Places, new: Places, run: np.ndarray, worths: list[Scalar]
    ) -> Scalar:
        players = len(others)
        for size in range(1, players):
            others[size, new] -= others[size - 1, old]
        places = np.arange(len(run))
        start, end = places[old], places[new]
        crosses = run[start] != run[end]
        start, end = start[crosses], end[crosses]
        if not len(start):
            return fmpq(0)
        firsts = np.flatnonzero(np.diff(run[start] + run[end], prepend=-1))
        spend(len(firsts) * (2 + players / 10))
        coalitions = np.add.reduceat(others[:, start], firsts, axis=1).astype(object)
        by_size, scale = self.weights.chances
        chances = np.array(by_size, object) @ coalitions
        net: Counter[int] = Counter()
        for chance, before, after in zip(
            chances, run[start[firsts]].tolist(), run[end[firsts]].tolist(), strict=True
        ):
            net[after] += chance
            net[before] -= chance
        return total(worths[place] * fmpq(chance, scale) for place, chance in net.items())
