"""One step of a sweep as a sparse matrix: weights go forward along its moves, and worths come back.

There are millions of moves, so they are kept in flat arrays, which the garbage collector need not look into.
Fractions are several times slower than whole numbers, so a list of them is kept over one denominator.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, islice, repeat
from math import gcd, lcm
from operator import mul
from typing import TypeAlias, TypeVar

from flint import fmpq

from symrsv.core.budget import check_clock
from symrsv.core.terms import ONE
from symrsv.exact.algebra.polynomial import Poly, Scalar, total
from symrsv.model.problem import Edge

State: TypeAlias = tuple[int, ...]
Item = TypeVar("Item")

_MOST_BITS = 2_000
"""Up to this length, arithmetic on whole numbers takes about as long as the loop around it."""
_BITS_PER_BATCH = 50_000
"""Adding fractions of this length takes about a millisecond."""
_BITS_PER_TERM = 1_000
"""The length of a fraction that takes as long as one term of a formula."""


@dataclass
class Scaled:
    """The numbers ``scale * item``."""

    items: "Sequence[int | Scalar]"
    scale: fmpq = ONE
    is_whole: bool = False
    """Whether the items are all Python integers."""

    @classmethod
    def of(cls, values: Sequence[Scalar]) -> "Scaled":
        """Over a common denominator, if there is a short one."""
        if any(type(value) is not fmpq for value in values):
            return cls(values)
        common = 1
        for denominator in {int(value.q) for value in values}:
            if (common := lcm(common, denominator)).bit_length() > _MOST_BITS:
                return cls(values)
        return cls([int(value * common) for value in values], fmpq(1, common), True)

    def reduced(self) -> "Scaled":
        """Without a common factor, which would otherwise grow with every step."""
        common = gcd(*self.items) if self.is_whole and self.bits < _MOST_BITS else 0
        return (
            Scaled([item // common for item in self.items], self.scale * common, True) if common > 1 else self
        )

    @cached_property
    def bits(self) -> int:
        """About the length of the longest item."""
        if self.is_whole:
            return 64 + max(map(int.bit_length, self.items), default=0)
        return max(map(_bits, self.items), default=64)

    def value(self, place: int) -> Scalar:
        return self.items[place] * self.scale


def _bits(item: "int | Scalar") -> int:
    if isinstance(item, Poly):
        return _BITS_PER_TERM * len(item.terms)
    return 64 + (item.bit_length() if isinstance(item, int) else item.height_bits())


def numbering() -> defaultdict[Item, int]:
    """A dict that gives each new key the next number."""
    return defaultdict(count().__next__)


class Layer:
    """The moves of the states before a step. A move has a *kind*, which gives its factor and its edge."""

    def __init__(self, states: list[State], weights: Scaled, read: Callable[[State], State] = tuple) -> None:
        self.states, self.weights = states, weights
        self.read = read
        """Picks out the part of a state on which its moves depend."""
        self.counts, self.kinds, self.targets = array("I"), array("I"), array("I")
        """How many moves each state has; and for each move in turn, its kind and the state that it
        reaches."""
        self.factors = Scaled(())
        self.edges: Sequence[Edge | None] = ()
        """For each kind, the edge that the token takes, if it moves."""

    def advance(self, reached: int) -> Scaled:
        """The weights of the ``reached`` states after the step."""
        weights, factors = self.weights, self.factors
        is_whole = weights.is_whole and factors.is_whole
        sums: list = [0] * reached
        factor_of = factors.items
        for target, kind, amount in _paced(self._moves(), weights, factors):
            sums[target] += amount * factor_of[kind]
        return Scaled(sums, weights.scale * factors.scale, is_whole).reduced()

    def retreat(self, worths: Scaled) -> Scaled:
        """The worths of the states before the step, from those after it."""
        factors = self.factors
        is_whole = worths.is_whole and factors.is_whole
        ahead = map(worths.items.__getitem__, self.targets)
        gains = map(mul, ahead, map(factors.items.__getitem__, self.kinds))
        gains = _paced(gains, worths, factors)
        add: Callable = sum if is_whole else total
        sums = [add(islice(gains, moves)) for moves in self.counts]
        return Scaled(sums, worths.scale * factors.scale, is_whole).reduced()

    def flows(self, worths: Scaled) -> Iterator[tuple[Edge, Scalar]]:
        """What each edge carries here: weight times factor times worth, over the moves along it."""
        crossing = {edge: defaultdict[int, Scalar](int) for edge in self.edges if edge}
        if not crossing:
            return
        along = [edge and crossing[edge] for edge in self.edges]
        factor_of, worth_of = self.factors.items, worths.items
        for target, kind, amount in _paced(self._moves(), self.weights):
            if (into := along[kind]) is not None:
                into[target] += amount * factor_of[kind]
        scale = self.weights.scale * self.factors.scale * worths.scale
        add: Callable = sum if self.weights.is_whole and worths.is_whole else total
        for edge, into in crossing.items():
            yield (
                edge,
                add(_paced(map(mul, map(worth_of.__getitem__, into), into.values()), self.weights, worths))
                * scale,
            )

    def targets_by_state(self) -> Iterator[list[int]]:
        targets = iter(self.targets)
        return (list(islice(targets, moves)) for moves in self.counts)

    def _moves(self) -> "Iterator[tuple[int, int, int | Scalar]]":
        """Each move's target and kind, and the weight of the state that it leaves."""
        amounts = chain.from_iterable(map(repeat, self.weights.items, self.counts))
        return zip(self.targets, self.kinds, amounts, strict=True)


def _paced(items: Iterable[Item], *operands: Scaled) -> Iterator[Item]:
    """The items, in batches between which the clock is read. The longer the operands, the smaller a batch."""
    items, size = iter(items), max(1, _BITS_PER_BATCH // max(scaled.bits for scaled in operands))

    def batches() -> Iterator[list[Item]]:
        while batch := list(islice(items, size)):
            check_clock()
            yield batch

    return chain.from_iterable(batches())
