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
# With fewer rows, the exact steps cost less than importing SciPy's solver.
_ROWS_WORTH_A_GUESS = 64


class Mixtures:
    """The mixtures of ``patterns``, each a list of rows, that give the rows these ``totals``.

    If there is none, ``proof`` has a factor for each row, whose sum over any pattern is at most 0, and whose
    sum with the totals is more.
    """

    def __init__(self, patterns: np.ndarray, totals: Sequence[Fraction]) -> None:
        empty = np.array(totals) == 0
        self.possible = ~empty[patterns].any(axis=1)
        self.patterns, self.totals = patterns[self.possible], np.array(totals, dtype=float)
        self.basis = np.full(len(totals), _STAND_IN)
        self.inverse = np.eye(len(totals), dtype=object) * fmpq(1)
        self.weights = np.array([fmpq(total.numerator, total.denominator) for total in totals])
        self.random = random.Random(0)
        self.nudges = self._new_nudges()
        unexplained, prices = self._minimise(np.zeros(len(self.patterns), dtype=np.int64), stand_in_cost=1)
        prices[empty] = -patterns.shape[1] * max(prices)  # This outweighs the rest of any pattern left out.
        self.proof = list(map(_fraction, prices)) if unexplained else None

    def minimum(self, costs: np.ndarray) -> Fraction:
        """The least mean of some whole numbers, one for each pattern. There must be a mixture."""
        return self._minimise(costs[self.possible], stand_in_cost=0)[0]

    def _new_nudges(self) -> np.ndarray:
        """Infinitely small additions to the weights. They break ties, so that no basis comes round again."""
        return np.array([fmpq(self.random.randrange(1, 2**40)) for _ in self.basis])

    def _minimise(self, costs: np.ndarray, stand_in_cost: int) -> tuple[Fraction, np.ndarray]:
        """The minimum, and a price for each row such that no pattern costs less than its rows."""

        def paid() -> np.ndarray:
            return np.array(
                [stand_in_cost if held == _STAND_IN else int(costs[held]) for held in self.basis], object
            )

        scale = max(1, int(abs(costs).max(initial=0)))
        rough_costs, prices = (costs / scale).astype(float), paid() @ self.inverse
        for among in self._likely_patterns(rough_costs), np.arange(len(costs)):
            tried = self.patterns[among], costs[among], rough_costs[among]
            while len(among) and (cheaper := _cheaper_pattern(*tried, scale, prices)) is not None:
                pattern = among[cheaper]
                saving = prices[self.patterns[pattern]].sum() - int(costs[pattern])
                place = self._bring_in(pattern, keep_stand_ins_empty=not stand_in_cost)
                prices -= self.inverse[place] * saving
        return _fraction(paid() @ self.weights), prices

    def _likely_patterns(self, costs: np.ndarray) -> np.ndarray:
        """With many rows, the patterns that HiGHS uses. Trying them first spares most of the exact steps."""
        if len(self.totals) < _ROWS_WORTH_A_GUESS or not len(costs):
            return np.arange(0)
        from scipy.optimize import linprog
        from scipy.sparse import csc_array

        rows, (count, arms) = self.patterns.ravel(), self.patterns.shape
        shows = csc_array((np.ones(len(rows)), rows, np.arange(count + 1) * arms), (len(self.totals), count))
        guess = linprog(costs, A_eq=shows, b_eq=self.totals, options={"presolve": False})
        return np.flatnonzero(guess.x) if guess.success else np.arange(0)

    def _bring_in(self, pattern: int, keep_stand_ins_empty: bool) -> int:
        """Give a pattern as much weight as it can take, and return the place in the basis that this frees."""
        rates = self.inverse[:, self.patterns[pattern]].sum(axis=1)
        moving = np.flatnonzero(rates)
        unwanted = [place for place in moving if keep_stand_ins_empty and self.basis[place] == _STAND_IN]
        freed = (
            unwanted[0]
            if unwanted
            else min(
                (place for place in moving if rates[place] > 0),
                key=lambda place: (self.weights[place] / rates[place], self.nudges[place] / rates[place]),
            )
        )
        step, nudge = self.weights[freed] / rates[freed], self.nudges[freed] / rates[freed]
        used = np.flatnonzero(self.inverse[freed])  # The inverse is mostly zeros.
        pivot_row = self.inverse[freed, used] / rates[freed]
        rates[freed] -= 1
        self.inverse[np.ix_(moving, used)] -= np.outer(rates[moving], pivot_row)
        self.weights[moving] -= rates[moving] * step
        self.nudges[moving] -= rates[moving] * nudge
        if unwanted:
            self.nudges = self._new_nudges()
        self.basis[freed] = pattern
        return int(freed)


def _cheaper_pattern(
    patterns: np.ndarray, costs: np.ndarray, rough_costs: np.ndarray, scale: int, prices: np.ndarray
) -> int | None:
    """A pattern that costs less than the prices of its rows."""
    rough = np.array([int(price.p) / (int(price.q) * scale) for price in prices])
    savings = rough[patterns].sum(axis=1) - rough_costs
    doubt = _DOUBT * (1 + abs(rough).sum())
    if savings.max() > doubt:
        return int(savings.argmax())
    close = np.flatnonzero(savings >= -doubt)
    saves = prices[patterns[close]].sum(axis=1) > costs[close].astype(object)
    return int(close[saves.argmax()]) if saves.any() else None


def _fraction(number: fmpq) -> Fraction:
    return Fraction(int(number.p), int(number.q))
