"""Shapley values in a game whose worth depends only on the sum of the members' weights.

The product Π(1 + t·z^w) counts the coalitions of each size (the power of t) and sum (the power of z).
Dividing one player out counts the coalitions that it can join.
"""

from collections import Counter
from collections.abc import Sequence
from math import lcm

import numpy as np
from flint import fmpq

from symrsv.core.budget import foresee, hold, spend
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.shapley import weight

Places = slice | np.ndarray

_MOST_PLAYERS_IN_64_BITS = 66  # no count can pass C(66, 33)
_STEPS_PER_SUM = 25  # the sweep's, to find the worth of one sum


class WeightedVote:
    """With ``thresholds``, sums that no threshold tells apart form a class, and have one worth."""

    def __init__(self, weights: Sequence[fmpq], thresholds: Sequence[fmpq] | None) -> None:
        self.unit = fmpq(1, lcm(*(int(w.q) for w in weights)))
        self.weights = [int(w / self.unit) for w in weights]
        self.voting = [w for w in self.weights if w]
        players, span = len(self.voting), sum(map(abs, self.weights))
        self.integer = np.int64 if players <= _MOST_PLAYERS_IN_64_BITS else object
        passes = (
            players * (players / 2 + len(set(self.voting))) * (0.01 if self.integer is np.int64 else 0.05)
        )
        # The sums that the first players can reach, for each number of them.
        self.reach = [np.zeros(1, np.int64 if span < 2**61 else object)]
        for w in self.voting:
            both = np.sort(np.concatenate([self.reach[-1], self.reach[-1] + w]), kind="stable")
            self.reach.append(both[np.concatenate([[True], both[1:] != both[:-1]])])
            size = len(self.reach[-1])
            cost = size * (passes + _STEPS_PER_SUM * (thresholds is None))
            foresee(cost, f"The coalitions of {players:,} players have {size:,} different sums or more")
            hold(size * max(4 * (thresholds is None), players / 8))
        self.sums = self.reach[-1]
        spend(passes * (len(self.sums) + 300))
        # Slices of a full range are several times quicker than lists of places.
        self.is_dense = self.sums.dtype != object and span < 3 * len(self.sums)
        self.grid = np.arange(self.sums[0], self.sums[-1] + 1) if self.is_dense else self.sums

        self.firsts = self.sums
        """The least sum of each class."""
        if thresholds is not None:
            scaled = [limit / self.unit for limit in thresholds]
            ends = [int(end) for limit in scaled for end in (limit.ceil(), limit.floor() + 1)]
            inside = [end for end in ends if int(self.sums[0]) < end <= int(self.sums[-1])]
            self.firsts = self.sums[sorted({0, *np.searchsorted(self.sums, inside).tolist()})]

    def totals(self) -> list[fmpq]:
        """One sum of each class, in rising order."""
        return [self.unit * value for value in self.firsts.tolist()]

    def class_of(self, value: fmpq) -> int:
        return int(np.searchsorted(self.firsts, int(value / self.unit), side="right")) - 1

    def absent(self, index: int) -> list[int]:
        """The players outside one coalition that has the sum at ``index`` of the `totals`."""
        left, absent = self.firsts[index], []
        players = [player for player, w in enumerate(self.weights) if w]
        for player, before in zip(players[::-1], self.reach[-2::-1], strict=True):
            if left in before:
                absent.append(player)
            else:
                left -= self.weights[player]
        return absent

    def values(self, worths: Sequence[Scalar]) -> list[Scalar]:
        """Each player's Shapley value, given the worth of each of the `totals`."""
        players = len(self.voting)
        counts = np.zeros((players + 1, len(self.grid)), self.integer)
        counts[0, np.searchsorted(self.grid, 0)] = 1
        moves = {w: self._moves(w) for w in set(self.voting)}
        for joined, w in enumerate(self.voting, 1):
            start, end = moves[w]
            counts[1 : joined + 1, end] += counts[:joined, start]

        # Runs of sums with one worth are added up together, in NumPy.
        changes = [place for place in range(1, len(worths)) if worths[place] != worths[place - 1]]
        run = np.searchsorted(self.firsts[changes], self.grid, side="right")
        run_worths = [worths[place] for place in (0, *changes)]
        by_weight = {w: self._value(counts[:players].copy(), *moves[w], run, run_worths) for w in moves}
        return [by_weight.get(w, fmpq(0)) for w in self.weights]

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
        weights = [weight(size, players) for size in range(players)]
        scale = lcm(*(int(w.q) for w in weights))
        chances = np.array([int(w * scale) for w in weights], object) @ coalitions
        net: Counter[int] = Counter()
        for chance, before, after in zip(
            chances, run[start[firsts]].tolist(), run[end[firsts]].tolist(), strict=True
        ):
            net[after] += chance
            net[before] -= chance
        return total(worths[place] * fmpq(chance, scale) for place, chance in net.items())
