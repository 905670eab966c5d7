"""What is still to come from a state, seen through random futures.

A *future* is a setting of all later switches, with all later draws. The outcomes of a state under many
futures are its *features*. A state whose features are a combination of other states' features can be replaced
by that combination, whatever its registers look like.

Following every future to the end takes time in proportion to the square of a model's length. But where the
model narrows to one number, as capital does in a growth model, the rest is a smooth function of that number.
There a future stops early, at its *horizon*, and ends in a random wave.
"""

from collections.abc import Mapping
from contextlib import suppress
from itertools import accumulate

import numpy as np

from symrsv.core.budget import hold, spend
from symrsv.numeric.interpolation.owen import Rule
from symrsv.numeric.interpolation.program import Program, States, count_of, without_errors
from symrsv.numeric.interpolation.undefined import Undefined
from symrsv.numeric.interpolation.widths import Widths
from symrsv.numeric.noise import Array

_WIDE = 4
"""A game with so many players gets a value of Owen's t in each future."""
_BURST_RATE = 0.4
_CACHED_WORLDS = 2**14
"""Arrays of this size stay in the processor's cache, which is twice as fast."""
_LEAST_CHUNK = 8
_FREQUENCY = 4
"""The most that a wave's phase turns over the range of one register."""


class Futures:
    """The futures of one run."""

    def __init__(
        self, program: Program, widths: Widths, noise: Mapping[int, Rule], rng: np.random.Generator
    ) -> None:
        self.program, self.widths, self.noise, self.rng = program, widths, noise, rng
        stages, games = program.stages, program.task.games
        self._edges = [(parent, stage.step.node) for stage in stages for parent in stage.switches]
        self._first_edge = [0, *accumulate(len(stage.switches) for stage in stages)]
        wide = {node: row for row, node in enumerate(games) if games[node] >= _WIDE}
        self._wide_game = np.array([wide.get(parent, -1) for parent, _ in self._edges])

    def features(self, number: int, horizon: int, states: States, count: int) -> Array:
        """One row for each of ``count`` futures, and one column for each state after a stage."""
        size = count_of(states)
        hold(size * count / 3)
        on = self._settings(self._first_edge[number + 1], self._first_edge[horizon + 1], count)
        features, chunk = np.empty((count, size)), max(_LEAST_CHUNK, _CACHED_WORLDS // size)
        for futures in np.array_split(np.arange(count), max(1, count // chunk)):
            spend(self.program.cost(number + 1, horizon + 1, size * len(futures)))
            worlds = self._follow(number, horizon, states, on[:, futures, None])
            if horizon == len(self.program.stages) - 1:
                features[futures] = worlds[self.program.task.problem.outcome][0]
            else:
                features[futures] = self._waves(worlds, len(futures))
        return features

    def corners(self, states: States, count: int) -> Array:
        """Features that no future need show: ramps that start at a random state, in random directions."""
        ramps = np.zeros((count, count_of(states)))
        spend(30 + ramps.size * len(states) / 500)
        for register, (value, _) in states.items():
            if register not in self.widths.totals:
                ramps += _scaled(value) * self.rng.standard_normal((count, 1))
        starts = ramps[np.arange(count), self.rng.integers(ramps.shape[1], size=count)]
        return np.maximum(ramps - starts[:, None], 0)

    def _settings(self, start: int, stop: int, count: int) -> Array:
        """Where some edges are on, with one row an edge and one column a future.

        An inactive edge wipes out what a state brought along it. So a future is a burst of inactive edges,
        of any length, and then calmer: the early edges are seen in all their settings, and the late ones
        still see the state.
        """
        rng = self.rng
        in_burst = np.arange(stop - start)[:, None] < (stop - start + 1) ** rng.random(count)
        chances = 1 - np.where(in_burst, _BURST_RATE, rng.random(count) ** 2 / 2)
        games, rows = np.unique(self._wide_game[start:stop], return_inverse=True)
        # A quarter of the wide games are whole, and the others' t crowds toward 0 and 1.
        t = np.sin(np.minimum(rng.uniform(0, 4 / 3, (len(games), count)), 1) * np.pi / 2) ** 2
        on = rng.random(chances.shape) < np.where((games >= 0)[rows, None], t[rows], chances)
        on[:, 0] = True
        return on

    def _follow(self, number: int, horizon: int, states: States, on: Array) -> States:
        """The worlds at the horizon. Ties matter only at a jump, or at the edge of a function's domain."""
        if not self.program.task.rough_node:
            with suppress(Undefined):
                return self._run(self.program.without_ties, number, horizon, without_errors(states), on)
        return self._run(self.program, number, horizon, states, on)

    def _run(self, program: Program, number: int, horizon: int, worlds: States, on: Array) -> States:
        first = self._first_edge[number + 1]
        for later in range(number + 1, horizon + 1):
            start, stop = self._first_edge[later] - first, self._first_edge[later + 1] - first
            scores = [self._scores(slot, on.shape[1]) for slot in program.stages[later].draws]
            try:
                worlds = program.advance(later, worlds, on[start:stop], scores)
            except Undefined as undefined:
                future = on[:stop, undefined.place[0], 0]
                undefined.off = {self._edges[first + place] for place in np.flatnonzero(~future)}
                raise
        return worlds

    def _scores(self, slot: int, count: int) -> Array:
        """A draw in each future. Unlikely scores come more often than is their due, so that they are seen."""
        scores, weights = self.noise[slot]
        return self.rng.choice(scores, (count, 1), p=np.sqrt(weights) / np.sqrt(weights).sum())

    def _waves(self, worlds: States, count: int) -> Array:
        """For each future, a random smooth function of the registers at the horizon."""
        phase, totals = self.rng.uniform(0, 2 * np.pi, (count, 1)), 0.0
        for register, (value, _) in worlds.items():
            spend(30 + np.size(value) / 200)
            is_total = register in self.widths.totals
            scaled = _scaled(value if is_total or value.min() <= 0 else np.log(value))
            if is_total:
                totals = totals + scaled * self.rng.standard_normal((count, 1))
            else:
                phase = phase + scaled * self.rng.uniform(-_FREQUENCY, _FREQUENCY, (count, 1))
        return np.cos(phase) + totals


def _scaled(values: Array) -> Array:
    """The values between 0 and 1. A range that is little more than rounding is not blown up."""
    low, high = values.min(), values.max()
    return (values - low) / max(high - low, 1e-3 * abs(high), 1e-300)
