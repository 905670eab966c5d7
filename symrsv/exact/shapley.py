"""Shapley's weights, and the plain formula."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from math import comb
from typing import TypeVar

from flint import fmpq

from symrsv.exact.algebra.polynomial import Scalar, total

Player = TypeVar("Player", bound=Hashable)


def shapley_denominator(before: int, after: int) -> int:
    """One over the chance that, in a random order, a player comes between two given sets of all the
    others."""
    return (before + after + 1) * comb(before + after, before)


@lru_cache(maxsize=100_000)
def weight(size: int, players: int) -> fmpq:
    """The chance that, in a random order of ``players``, a given ``size`` of them precede a given other."""
    return fmpq(1, shapley_denominator(size, players - 1 - size))


def subsets(players: Sequence[Player]) -> Iterator[frozenset[Player]]:
    """Every coalition, smallest first."""
    for size in range(len(players) + 1):
        yield from map(frozenset, combinations(players, size))


def shapley_value(
    player: Player, players: Sequence[Player], worth: Callable[[frozenset[Player]], Scalar]
) -> Scalar:
    others = [other for other in players if other != player]
    return total(
        weight(len(coalition), len(players)) * (worth(coalition | {player}) - worth(coalition))
        for coalition in subsets(others)
    )
