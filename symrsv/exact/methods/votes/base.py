"""What the methods for a weighted vote share."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from math import gcd, lcm

from flint import fmpq

from symrsv.core.terms import ZERO
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.shapley import shapley_denominator


class Weights:
    """A vote's weights as whole multiples of one ``unit``."""

    def __init__(self, weights: Sequence[fmpq], thresholds: Sequence[fmpq] | None) -> None:
        self.unit = fmpq(gcd(*(int(w.p) for w in weights)) or 1, lcm(*(int(w.q) for w in weights)))
        self.all = [int(w / self.unit) for w in weights]
        self.voting = [w for w in self.all if w]
        """The weights of the players who matter."""
        self.least = sum(w for w in self.voting if w < 0)
        self.most = sum(self.voting) - self.least
        self.cuts: list[int] | None = None
        """The sums at which the worth may differ from that of the sum below; None if it may at any."""
        if thresholds is not None:
            scaled = [limit / self.unit for limit in thresholds]
            ends = {int(end) for limit in scaled for end in (limit.ceil(), limit.floor() + 1)}
            self.cuts = sorted(end for end in ends if self.least < end <= self.most)

    @cached_property
    def chances(self) -> tuple[list[int], int]:
        """Shapley's weight for each number of other players, as numerators over one denominator."""
        players = len(self.voting)
        common = lcm(*range(1, players + 1))
        return [common // shapley_denominator(size, players - 1 - size) for size in range(players)], common


class WeightedVote(ABC):
    """The sums that coalitions reach, in *classes* that no threshold tells apart and that have one worth."""

    firsts: list[int]
    """The least sum of each class, in rising order."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights

    @staticmethod
    @abstractmethod
    def cost(weights: Weights) -> float:
        """About how many steps it takes."""

    @abstractmethod
    def values(self, worths: Sequence[Scalar]) -> list[Scalar]:
        """Each player's Shapley value, given the worth of each class."""

    @abstractmethod
    def members(self, target: int) -> set[int]:
        """The places, among the voting players, of one coalition with this sum."""

    def totals(self) -> list[fmpq]:
        """One sum of each class."""
        return [self.weights.unit * first for first in self.firsts]

    def class_of(self, value: fmpq) -> int:
        return bisect_right(self.firsts, int(value / self.weights.unit)) - 1

    def absent(self, index: int) -> list[int]:
        """The players outside one coalition of a class."""
        members = self.members(self.firsts[index])
        players = [player for player, weight in enumerate(self.weights.all) if weight]
        return [player for place, player in enumerate(players) if place not in members]


class QuotaVote(WeightedVote):
    """A worth that rises in steps is a sum of simple games, in each of which a coalition wins or loses."""

    @abstractmethod
    def power(self, quota: int) -> dict[int, fmpq]:
        """The Shapley value of a player with each weight, where the sums from ``quota`` up win."""

    def values(self, worths: Sequence[Scalar]) -> list[Scalar]:
        rises = zip(self.firsts[1:], worths, worths[1:], strict=False)
        games = [(self.power(quota), above - below) for quota, below, above in rises if above != below]
        by_weight = {w: total(rise * power[w] for power, rise in games) for w in set(self.weights.voting)}
        return [by_weight.get(weight, ZERO) for weight in self.weights.all]
