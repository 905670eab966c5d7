"""Refusing a sweep early, once it is plain that it will not end within the budget.

A plan only bounds the states, since it cannot know which values will repeat. But if the states have been
growing by a steady factor each step, and the plan's bound leaves them room to go on, then they will.
"""

from bisect import bisect_right
from collections.abc import Callable
from functools import cache
from math import exp, log

from symrsv.core.budget import current_budget

_FIRST_LOOK = 0.015
"""The share of the budget after which to look ahead. One step may multiply it several times over."""
_LEAST_STATES = 200
_GROWTH = 6
"""The rate of growth is measured over the last two stretches in which the states grew by this factor."""
_STEADY = 0.6
"""The later rate over the earlier one is 1 for exponential growth, and 6**(-1/3) = 0.55 for cubic growth."""
_MARGIN = 8
"""The forecast must be so many budgets, so that an error in it loses no answer."""


class Forecast:
    """``bounds`` gives the most states after each step, and ``subject`` says what they are."""

    def __init__(self, bounds: Callable[[], list[int]], subject: str) -> None:
        self.bounds, self.subject = cache(bounds), subject
        self.budget = current_budget()
        self.start = self.budget.share_used if self.budget else 0.0
        self.peaks: list[int] = []
        """The most states so far, after each step."""
        self.visited = 0

    def record(self, states: int) -> None:
        """Note the states after one more step, and raise `TooLarge` if there is no hope."""
        is_peak = not self.peaks or states > self.peaks[-1]
        self.peaks.append(states if is_peak else self.peaks[-1])
        self.visited += states
        if not (self.budget and is_peak and states >= _LEAST_STATES):
            return
        used = self.budget.share_used - self.start
        if used < _FIRST_LOOK or not (rate := self._steady_rate()):
            return
        expected, ahead = float(states), 0.0
        for steps, bound in enumerate(self.bounds()[len(self.peaks) :], 1):
            expected *= exp(rate)
            if bound < expected:
                return
            if (ahead := ahead + expected) * used / self.visited > _MARGIN:
                raise self.budget.refuse(
                    f"{self.subject} do not repeat: they have {states:,} combinations so far, and "
                    f"would have about {expected:,.0f} after {steps} more of its steps"
                )

    def _steady_rate(self) -> float | None:
        """The growth in the logarithm of the states at each step, if it is not slowing."""
        rates, end = [], len(self.peaks) - 1
        for _ in range(2):
            start = bisect_right(self.peaks, self.peaks[end] / _GROWTH) - 1
            if start < 0:
                return None
            rates.append(log(self.peaks[end] / self.peaks[start]) / (end - start))
            end = start
        later, earlier = rates
        return min(rates) if later >= _STEADY * earlier else None
