"""Linear programs over the mixtures of patterns that give an observed distribution, solved exactly.

Each pattern puts its whole weight on one row of each arm, and the rows' totals are given. This is the revised
simplex method in rational arithmetic, since SciPy's solvers work in floats, and take a probability below 1e-7
for 0. Floats only suggest which pattern to bring in; the proof that none is left is exact.
"""

import random
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq

# A basis starts with a stand-in for each row, which holds what no pattern has yet explained.
_STAND_IN = -1
# Far above the rounding error of a sum of floats, relative to its terms.
_DOUBT = 1e-10


class Mixtures:
    """The mixtures of ``patterns``, each a list of rows, that give the rows these ``totals``.

    If there is none, ``proof`` has a factor for each row, whose sum over any pattern is at most 0, and whose
    sum with the totals is more.
    """

    def __init__(self, patterns: np.ndarray, totals: Sequence[Fraction]) -> None:
        self.patterns = patterns
        self.basis = np.full(len(totals), _STAND_IN)
        self.inverse = np.eye(len(totals), dtype=object) * fmpq(1)
        self.weights = np.array([fmpq(total.numerator, total.denominator) for total in totals])
        # Breaking ties at random keeps the method from going round in circles.
        self.ties = random.Random(0)
        unexplained, prices = self._minimise(np.zeros(len(patterns), dtype=np.int64), stand_in_cost=1)
        self.proof = list(map(_fraction, prices)) if unexplained else None

    def minimum(self, costs: np.ndarray) -> Fraction:
        """The least mean of some whole numbers, one for each pattern. There must be a mixture."""
        return self._minimise(costs, stand_in_cost=0)[0]

    def _minimise(self, costs: np.ndarray, stand_in_cost: int) -> tuple[Fraction, np.ndarray]:
        """The minimum, and a price for each row such that no pattern costs less than its rows."""

        def paid() -> np.ndarray:
            return np.where(self.basis == _STAND_IN, stand_in_cost, costs[self.basis]).astype(object)

        scale = max(1, int(abs(costs).max()))
        rough_costs, prices = (costs / scale).astype(float), paid() @ self.inverse
        while (pattern := self._cheaper_pattern(costs, rough_costs, scale, prices)) is not None:
            saving = prices[self.patterns[pattern]].sum() - int(costs[pattern])
            place = self._bring_in(pattern, keep_stand_ins_empty=not stand_in_cost)
            prices -= self.inverse[place] * saving
        return _fraction(paid() @ self.weights), prices

    def _cheaper_pattern(
        self, costs: np.ndarray, rough_costs: np.ndarray, scale: int, prices: np.ndarray
    ) -> int | None:
        """A pattern that costs less than the prices of its rows."""
        rough = np.array([int(price.p) / (int(price.q) * scale) for price in prices])
        savings = rough[self.patterns].sum(axis=1) - rough_costs
        doubt = _DOUBT * (1 + abs(rough).sum())
        if savings.max() > doubt:
            return int(savings.argmax())
        close = np.flatnonzero(savings >= -doubt)
        saves = prices[self.patterns[close]].sum(axis=1) > costs[close].astype(object)
        return int(close[saves.argmax()]) if saves.any() else None

    def _bring_in(self, pattern: int, keep_stand_ins_empty: bool) -> int:
        """Give a pattern as much weight as it can take, and return the place in the basis that this frees."""
        rates = self.inverse[:, self.patterns[pattern]].sum(axis=1)
        moving = np.flatnonzero(rates)
        limits = {
            place: self.weights[place] / rates[place]
            for place in moving
            if rates[place] > 0 or (keep_stand_ins_empty and self.basis[place] == _STAND_IN)
        }
        step = min(limits.values())
        freed = self.ties.choice([place for place, limit in limits.items() if limit == step])
        used = np.flatnonzero(self.inverse[freed])  # The inverse is mostly zeros.
        pivot_row = self.inverse[freed, used] / rates[freed]
        rates[freed] -= 1
        self.inverse[np.ix_(moving, used)] -= np.outer(rates[moving], pivot_row)
        self.weights[moving] -= rates[moving] * step
        self.basis[freed] = pattern
        return freed


def _fraction(number: fmpq) -> Fraction:
    return Fraction(int(number.p), int(number.q))
