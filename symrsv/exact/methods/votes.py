"""Shapley values in a game whose worth depends only on the sum of the members' weights.

The product Π(1 + t·z^w) counts the coalitions of each size (the power of t) and sum (the power of z).
Dividing one player out counts the coalitions that it can join.
"""

from collections import Counter
from collections.abc import Sequence
from math import lcm

import numpy as np
from flint import fmpq

from symrsv.budget import foresee, hold, spend
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.shapley import weight

_MOST_PLAYERS_IN_64_BITS = 66  # no count can pass C(66, 33)
_STEPS_PER_SUM = 25  # the sweep's, to find the worth of one sum


class WeightedVote:
    def __init__(self, weights: Sequence[fmpq]) -> None:
        self.unit = fmpq(1, lcm(*(int(w.q) for w in weights)))
        self.weights = [int(w / self.unit) for w in weights]
        self.voting = [w for w in self.weights if w]
        exact_in_64_bits = sum(map(abs, self.weights)) < 2**61
        # The sums that the first players can reach, for each number of them.
        self.reach = [np.zeros(1, np.int64 if exact_in_64_bits else object)]
        for w in self.voting:
            self.reach.append(np.union1d(self.reach[-1], self.reach[-1] + w))
            size = len(self.reach[-1])
            foresee(
                self._cost(size), f"A sum over {len(self.voting)} players takes more than {size:,} values"
            )
            hold(max(4 * size, size * len(self.voting) / 15))
        self.sums = self.reach[-1]
        spend(self._cost(len(self.sums)) - _STEPS_PER_SUM * len(self.sums))

    def _cost(self, size: int) -> float:
        players = len(self.voting)
        per_cell = 0.012 if players <= _MOST_PLAYERS_IN_64_BITS else 0.1
        return _STEPS_PER_SUM * size + players * (players / 2 + len(set(self.voting))) * (3 + size * per_cell)

    def totals(self) -> list[fmpq]:
        """Every sum that a coalition has, in rising order."""
        return [self.unit * int(value) for value in self.sums]

    def absent(self, index: int) -> list[int]:
        """The players outside one coalition that has the sum at ``index``."""
        left, absent = self.sums[index], []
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
        counts = np.zeros(
            (players + 1, len(self.sums)), np.int64 if players <= _MOST_PLAYERS_IN_64_BITS else object
        )
        counts[0, np.searchsorted(self.sums, 0)] = 1
        moves = {w: self._moves(w) for w in set(self.voting)}
        for joined, w in enumerate(self.voting, 1):
            start, end = moves[w]
            counts[1 : joined + 1, end] += counts[:joined, start]

        # Runs of sums with one worth are added up together, in NumPy.
        changes = [place for place in range(1, len(worths)) if worths[place] != worths[place - 1]]
        run = np.searchsorted(changes, np.arange(len(worths)), side="right")
        run_worths = [worths[place] for place in (0, *changes)]
        by_weight = {w: self._value(counts[:players].copy(), *moves[w], run, run_worths) for w in moves}
        return [by_weight.get(w, fmpq(0)) for w in self.weights]

    def _moves(self, w: int) -> tuple[np.ndarray, np.ndarray]:
        """The places of the sums to which ``w`` can be added, and the places of the results."""
        end = np.searchsorted(self.sums, self.sums + w).clip(max=len(self.sums) - 1)
        start = np.flatnonzero(self.sums[end] == self.sums + w)
        return start, end[start]

    def _value(
        self, others: np.ndarray, start: np.ndarray, end: np.ndarray, run: np.ndarray, worths: list[Scalar]
    ) -> Scalar:
        players = len(others)
        for size in range(1, players):
            others[size, end] -= others[size - 1, start]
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
