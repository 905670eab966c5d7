"""Refusing a sweep early, once it is plain that it will not end within the budget.

A plan only bounds the states, since it cannot know which values will repeat. But suppose that the states have
kept pace with that bound, or have grown by a steady factor each step, over two long stretches. Then they will
go on doing so for as long as the bound leaves them room.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate, pairwise
from math import exp, log

from symrsv.core.budget import current_budget

_FIRST_LOOK = 0.015
"""The share of the budget after which to look ahead. One step may multiply it several times over."""
_LEAST_STATES, _MANY_STATES, _MANY_STEPS = 200, 2_000, 200_000
"""Sums that will repeat may not have begun to among few states. So it takes many, or else slow ones."""
_REGROWTH = 1.2
"""The growth between one look and the next."""
_GROWTH = 6
"""A stretch is a run of steps in which the states grow by this factor."""
_STEADY = 0.6
"""The later stretch's rate over the earlier one's is 1 for exponential growth, and 0.55 for cubic growth."""
_KEEPING_PACE = 0.7
"""The least power of the bound's growth that the states' growth must be."""
_FALL = 100
"""Where the bound falls by this factor, values are being forgotten. What follows is foreseen only if no
values have repeated so far."""
_MARGIN = 3
"""The forecast must be so many budgets, so that an error in it loses no answer."""


class Forecast:
    """``bounds`` gives the most states after each step, and ``subject`` says what they are."""

    def __init__(self, bounds: Callable[[], list[int]], subject: str) -> None:
        self.find_bounds, self.subject = bounds, subject
        self.budget = current_budget()
        self.start = self.budget.share_used if self.budget else 0.0
        self.peaks: list[int] = []
        """The most states so far, after each step."""
        self.visited = self.last_look = 0

    def record(self, states: int) -> None:
        """Note the states after one more step, and raise `TooLarge` if there is no hope."""
        self.peaks.append(max(states, self.peaks[-1]) if self.peaks else states)
        self.visited += states
        if not self.budget or states < max(_LEAST_STATES, _REGROWTH * self.last_look):
            return
        used = self.budget.share_used - self.start
        if used < _FIRST_LOOK or (states < _MANY_STATES and used * self.budget.limit < _MANY_STEPS):
            return
        self.last_look = states
        for expected, in_all in self._ahead():
            if in_all * used / self.visited > _MARGIN:
                raise self.budget.refuse(
                    f"{self.subject} have {states:,} combinations so far, "
                    f"and would come to about {expected:,.0f}"
                )

    @cached_property
    def _bounds(self) -> list[int]:
        return self.find_bounds()

    def _ahead(self) -> Iterator[tuple[float, float]]:
        """The states to expect, and their sum from now on, at each later step at which they have room to
        grow."""
        now = len(self.peaks) - 1
        middle = bisect_right(self.peaks, self.peaks[now] / _GROWTH) - 1
        first = bisect_right(self.peaks, self.peaks[middle] / _GROWTH) - 1
        if min(first, middle) < 0:
            return
        ceilings = list(accumulate(self._bounds[: now + 1], max))
        rates, paces = [], []
        for start, end in pairwise([first, middle, now]):
            growth = log(self.peaks[end] / self.peaks[start])
            rates.append(growth / (end - start))
            paces.append(growth / max(log(ceilings[end] / ceilings[start]), growth))
        rate = min(rates) if rates[1] >= _STEADY * rates[0] else 0
        pace = min(paces) if min(paces) >= _KEEPING_PACE else 0
        is_tight = 2 * self.peaks[now] > ceilings[now]
        ceiling, in_all = ceilings[now], 0.0
        for steps, bound in enumerate(self._bounds[now + 1 :], 1):
            if bound * _FALL < self.peaks[now]:
                rate, pace = 0, pace if is_tight else 0
            if not (rate or pace):
                return
            by_bound = pace * log(bound / ceilings[now])
            expected = min(bound, self.peaks[now] * exp(min(max(rate * steps, by_bound), log(bound))))
            in_all += expected
            if bound > ceiling or bound > _FALL * expected:
                yield expected, in_all
            ceiling = max(ceiling, bound)
