"""A quota game with any weights, by meeting in the middle.

Split the players into two halves, and list each half's coalitions by size, with their sums in order. For a
coalition of one half, a binary search then counts those of each size in the other half that complete the
quota. With weights 5, 3 | 4, 1 and a quota of 8, the coalition {5} needs 3 more: one of the single players
gives that, and so does the pair. Forty players take two lists of a million, not one of a million million.
"""

from math import comb
from typing import NamedTuple

import numpy as np
from flint import fmpq

from symrsv.core.budget import hold, spend
from symrsv.exact.methods.votes.base import QuotaVote, Weights

_MOST_PLAYERS = 52
"""The counts are multiplied as floats, which hold whole numbers up to 2**53 exactly."""
_STEPS_PER_SEARCH = 0.04
_SLOWER_FOR_LONG_SUMS = 12
"""Sums past 64 bits are Python integers."""


class _Coalitions(NamedTuple):
    """Those of one size, in order of their sums."""

    sums: np.ndarray
    members: np.ndarray
    """As bits."""


class Halves(QuotaVote):
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.middle = len(weights.voting) // 2
        self.halves = weights.voting[: self.middle], weights.voting[self.middle :]
        larger = len(self.halves[1])
        hold(2**larger / 4 + comb(larger, larger // 2) * larger / 3)
        self.sums = [_subset_sums(half, _is_short(weights)) for half in self.halves]
        self.by_size = [_by_size(sums) for sums in self.sums]
        left, right = (np.sort(sums) for sums in self.sums)
        firsts = {weights.least}
        for cut in weights.cuts or ():
            places = np.searchsorted(right, cut - left)
            reaches = places < len(right)
            firsts.add(int((left[reaches] + right[places[reaches]]).min()))
        self.firsts = sorted(firsts)

    @staticmethod
    def cost(weights: Weights) -> float:
        players = len(weights.voting)
        if players > _MOST_PLAYERS:
            return 1e100
        searches = (
            (players + 2) * 2 ** ((players + 1) // 2) * (1 if _is_short(weights) else _SLOWER_FOR_LONG_SUMS)
        )
        return (4 * players**2 + _STEPS_PER_SEARCH * searches) * max(1, len(weights.cuts or ()) / 2)

    def members(self, target: int) -> set[int]:
        _, left, right = np.intersect1d(self.sums[0], target - self.sums[1], return_indices=True)
        bits = int(left[0]) | int(right[0]) << self.middle
        return {place for place in range(len(self.weights.voting)) if bits >> place & 1}

    def power(self, quota: int) -> dict[int, fmpq]:
        chances, denominator = self.weights.chances
        # A winning coalition counts for each member, and against each other player.
        for_member, against_other = np.array([0, *chances], object), np.array([*chances, 0], object)
        power = {}
        for half, own, other in zip(self.halves, self.by_size, self.by_size[::-1], strict=True):
            *with_each, everyone = self._wins(len(half), own, other, quota).astype(np.int64).astype(object)
            for weight, wins in zip(half, with_each, strict=True):
                power[weight] = fmpq(wins @ for_member - (everyone - wins) @ against_other, denominator)
        return power

    def _wins(self, players: int, own: list[_Coalitions], other: list[_Coalitions], quota: int) -> np.ndarray:
        """The winning coalitions of each size that hold each of a half's players; in the last row, all."""
        wins = np.zeros((players + 1, len(self.weights.voting) + 1))
        slowness = 1 if _is_short(self.weights) else _SLOWER_FOR_LONG_SUMS
        for size, (sums, members) in enumerate(own):
            spend(len(other) * (4 + _STEPS_PER_SEARCH * slowness * len(sums)))
            needed = quota - sums
            completions = np.array([len(rest) - rest.searchsorted(needed) for rest, _ in other], float)
            holds = (members | 1 << players) >> np.arange(players + 1, dtype=np.int32)[:, None] & 1
            wins[:, size : size + len(other)] += holds.astype(float) @ completions.T
        return wins


def _is_short(weights: Weights) -> bool:
    return weights.most - weights.least < 2**62


def _subset_sums(weights: list[int], is_short: bool) -> np.ndarray:
    """Each coalition's sum, at the index whose bits are its members."""
    sums = np.zeros(1, np.int64 if is_short else object)
    for weight in weights:
        sums = np.concatenate([sums, sums + weight])
    return sums


def _by_size(sums: np.ndarray) -> list[_Coalitions]:
    spend(len(sums) * (2 if sums.dtype == object else 0.2))
    players = len(sums).bit_length() - 1
    order = np.argsort(sums).astype(np.int32)
    sizes = _subset_sums([1] * players, True).astype(np.int8)[order]
    chosen = [order[sizes == size] for size in range(players + 1)]
    return [_Coalitions(sums[members], members) for members in chosen]
