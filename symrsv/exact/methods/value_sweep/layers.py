"""One step of a sweep as a sparse matrix: weights go forward along its moves, and worths come back.

There are millions of moves, so they are kept in flat arrays, which the garbage collector need not look into.
Fractions are several times slower than whole numbers, so a list of them is kept over one denominator.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count, islice, repeat
from math import gcd, lcm
from operator import mul
from typing import NamedTuple, TypeAlias, TypeVar

from flint import fmpq

from symrsv.core.budget import check_clock
from symrsv.core.terms import ONE
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.model.problem import Edge

State: TypeAlias = tuple[int, ...]
Item = TypeVar("Item")

_MOST_BITS = 2_000
"""Up to this length, arithmetic on whole numbers takes about as long as the loop around it."""


class Scaled(NamedTuple):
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
        common = gcd(*self.items) if self.is_quick else 0
        return (
            Scaled([item // common for item in self.items], self.scale * common, True) if common > 1 else self
        )

    @property
    def is_quick(self) -> bool:
        return self.is_whole and max(map(abs, self.items), default=0).bit_length() < _MOST_BITS

    def value(self, place: int) -> Scalar:
        return self.items[place] * self.scale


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
        for target, kind, amount in _paced(self._moves(), weights.is_quick and factors.is_whole):
            sums[target] += amount * factor_of[kind]
        return Scaled(sums, weights.scale * factors.scale, is_whole).reduced()

    def retreat(self, worths: Scaled) -> Scaled:
        """The worths of the states before the step, from those after it."""
        factors = self.factors
        is_whole = worths.is_whole and factors.is_whole
        ahead = map(worths.items.__getitem__, self.targets)
        gains = map(mul, ahead, map(factors.items.__getitem__, self.kinds))
        gains = _paced(gains, worths.is_quick and factors.is_whole)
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
        for target, kind, amount in _paced(self._moves(), self.weights.is_quick):
            if (into := along[kind]) is not None:
                into[target] += amount * factor_of[kind]
        scale = self.weights.scale * self.factors.scale * worths.scale
        is_quick = self.weights.is_quick and worths.is_quick
        add: Callable = sum if is_quick else total
        for edge, into in crossing.items():
            yield (
                edge,
                add(_paced(map(mul, map(worth_of.__getitem__, into), into.values()), is_quick)) * scale,
            )

    def targets_by_state(self) -> Iterator[list[int]]:
        targets = iter(self.targets)
        return (list(islice(targets, moves)) for moves in self.counts)

    def _moves(self) -> "Iterator[tuple[int, int, int | Scalar]]":
        """Each move's target and kind, and the weight of the state that it leaves."""
        amounts = chain.from_iterable(map(repeat, self.weights.items, self.counts))
        return zip(self.targets, self.kinds, amounts, strict=True)


def _paced(items: Iterable[Item], is_quick: bool) -> Iterator[Item]:
    """The items, with an eye on the clock where the work on each is not known to be short."""

    def watched() -> Iterator[Item]:
        for item in items:
            check_clock()
            yield item

    return iter(items) if is_quick else watched()
