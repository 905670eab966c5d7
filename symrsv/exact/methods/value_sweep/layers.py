"""One step of a sweep as a sparse matrix: weights go forward along its moves, and worths come back.

There are millions of moves, so they are kept in flat arrays, which the garbage collector need not look into.
Fractions are several times slower than whole numbers, so a list of them is kept over one denominator.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count, islice, repeat
from math import gcd, lcm
from operator import mul
from typing import Any, TypeAlias, TypeVar

from flint import fmpq

from symrsv.core.budget import check_clock
from symrsv.core.terms import ONE
from symrsv.exact.algebra.polynomial import Poly, Scalar, total
from symrsv.model.problem import Edge

State: TypeAlias = tuple[int, ...]
Item = TypeVar("Item")

LEAST_GAIN = 1.3
"""A layer that only merges states costs about a third of a step, so it must divide their number by this."""
_MOST_BITS = 2_000
"""Up to this length, arithmetic on whole numbers takes about as long as the loop around it."""
_LEAST_REDUCED_BITS = 128
_BITS_PER_BATCH = 50_000
"""Adding fractions of this length takes about a millisecond."""
_BITS_PER_TERM = 1_000
"""The length of a fraction that takes as long as one term of a formula."""


class Scaled:
    """The numbers ``scale * item``. If it ``is_whole``, the items are all Python integers."""

    __slots__ = ("bits", "is_whole", "items", "scale")

    def __init__(self, items: Sequence[Any], scale: fmpq = ONE, is_whole: bool = False) -> None:
        self.bits = 64 + max(map(int.bit_length if is_whole else _bits, items), default=0)
        """About the length of the longest item."""
        # A common factor would otherwise grow with every step.
        if is_whole and _LEAST_REDUCED_BITS < self.bits < _MOST_BITS and (common := gcd(*items)) > 1:
            items, scale = [item // common for item in items], scale * common
        self.items, self.scale, self.is_whole = items, scale, is_whole

    @classmethod
    def of(cls, values: Sequence[Scalar]) -> "Scaled":
        pairs = [(int(value.p), int(value.q)) for value in values if type(value) is fmpq]
        return cls.of_fractions(pairs, values) if len(pairs) == len(values) else cls(values)

    @classmethod
    def of_fractions(cls, pairs: Sequence[tuple[int, int]], values: Sequence[Scalar] = ()) -> "Scaled":
        """Over a common denominator, if there is a short one. ``values`` may have the same as scalars."""
        common = 1
        for denominator in {below for _, below in pairs}:
            if (common := lcm(common, denominator)).bit_length() > _MOST_BITS:
                return cls(values or [fmpq(*pair) for pair in pairs])
        return cls([above * (common // below) for above, below in pairs], fmpq(1, common), True)

    def value(self, place: int) -> Scalar:
        return self.items[place] * self.scale


def _bits(item: "int | Scalar") -> int:
    if isinstance(item, Poly):
        return _BITS_PER_TERM * len(item.terms)
    return item.bit_length() if isinstance(item, int) else item.height_bits()


def numbering() -> defaultdict[Any, int]:
    """A dict that gives each new key the next number."""
    return defaultdict(count().__next__)


_NO_FACTORS = Scaled(())


class Layer:
    """The moves of the states before a step. A move has a *kind*, which gives its factor and its edge."""

    def __init__(self, states: list[State], weights: Scaled, read: Callable[[State], State] = tuple) -> None:
        self.states, self.weights = states, weights
        self.read = read
        """Picks out the part of a state on which its moves depend."""
        self.counts, self.kinds, self.targets = array("I"), array("I"), array("I")
        """How many moves each state has; and for each move in turn, its kind and the state that it
        reaches."""
        self.factors = _NO_FACTORS
        self.edges: Sequence[Edge | None] = ()
        """For each kind, the edge that the token takes, if it moves."""

    def advance(self, reached: int) -> Scaled:
        """The weights of the ``reached`` states after the step."""
        weights, factors = self.weights, self.factors
        is_whole = weights.is_whole and factors.is_whole
        sums: list = [0] * reached
        factor_of = factors.items
        for target, kind, amount in self._paced(self._moves(), weights, factors):
            sums[target] += amount * factor_of[kind]
        return Scaled(sums, weights.scale * factors.scale, is_whole)

    def retreat(self, worths: Scaled) -> Scaled:
        """The worths of the states before the step, from those after it."""
        factors = self.factors
        is_whole = worths.is_whole and factors.is_whole
        ahead = map(worths.items.__getitem__, self.targets)
        gains: Iterator = map(mul, ahead, map(factors.items.__getitem__, self.kinds))
        gains = self._paced(gains, worths, factors)
        add: Callable = sum if is_whole else total
        sums = [add(islice(gains, moves)) for moves in self.counts]
        return Scaled(sums, worths.scale * factors.scale, is_whole)

    def flows(self, worths: Scaled) -> Iterator[tuple[Edge, Scalar]]:
        """What each edge carries here: weight times factor times worth, over the moves along it."""
        crossing: dict[Edge, defaultdict[int, Any]] = {edge: defaultdict(int) for edge in self.edges if edge}
        if not crossing:
            return
        along = [edge and crossing[edge] for edge in self.edges]
        factor_of, worth_of = self.factors.items, worths.items
        for target, kind, amount in self._paced(self._moves(), self.weights, self.factors):
            if (into := along[kind]) is not None:
                into[target] += amount * factor_of[kind]
        scale = self.weights.scale * self.factors.scale * worths.scale
        add: Callable = sum if self.weights.is_whole and worths.is_whole else total
        for edge, into in crossing.items():
            gains = map(mul, map(worth_of.__getitem__, into), into.values())
            yield edge, add(self._paced(gains, self.weights, worths, len(into))) * scale

    def targets_by_state(self) -> Iterator[list[int]]:
        targets = iter(self.targets)
        return (list(islice(targets, moves)) for moves in self.counts)

    def _moves(self) -> "Iterator[tuple[int, int, int | Scalar]]":
        """Each move's target and kind, and the weight of the state that it leaves."""
        amounts = chain.from_iterable(map(repeat, self.weights.items, self.counts))
        return zip(self.targets, self.kinds, amounts, strict=True)

    def _paced(self, items: Iterator[Item], left: Scaled, right: Scaled, length: int = 0) -> Iterator[Item]:
        """The items, by default one a move, with a look at the clock as often as the operands' size asks."""
        size, length = 1 + _BITS_PER_BATCH // max(left.bits, right.bits), length or len(self.targets)

        def batches() -> Iterator[Iterator[Item]]:
            for _ in range(0, length, size):
                check_clock()
                yield islice(items, size)

        return items if length < size else chain.from_iterable(batches())
