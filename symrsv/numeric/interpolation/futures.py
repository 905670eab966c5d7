"""What is still to come from a state, seen through random futures.

A *future* is a setting of all later switches, with all later draws. The outcomes of a state under many
futures are its *features*. States whose features are a combination of other states' features can be replaced
by that combination, whatever their registers look like.

Following every future to the end takes time in proportion to the square of a model's length. But where the
model narrows to one number, as capital does in a growth model, the rest is a smooth function of that number.
There a future stops early, at its *horizon*, and ends in a random wave.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import accumulate

import numpy as np

from symrsv.core.budget import hold, spend
from symrsv.core.terms import Apply, Name, Term, addends, names, walk
from symrsv.numeric import analysis
from symrsv.numeric.interpolation.owen import Rule
from symrsv.numeric.interpolation.program import Program, Register, States
from symrsv.numeric.interpolation.undefined import Undefined
from symrsv.numeric.noise import Array

_WIDE = 4
"""A game with so many players gets a value of t in each future. A register with so many readers *lasts*."""
_BURST_RATE = 0.4
_STAGE_STEPS, _OPERATION_STEPS = 12, 5


class Futures:
    def __init__(self, program: Program) -> None:
        self.program, stages, games = program, program.stages, program.task.games
        self.edges = [(parent, stage.step.node) for stage in stages for parent in stage.switches]
        self.first_edge = [0, *accumulate(len(stage.switches) for stage in stages)]
        """Where each stage's switches start among the edges."""
        wide = {node: row for row, node in enumerate(node for node in games if games[node] >= _WIDE)}
        self._wide_game = np.array([wide.get(parent, -1) for parent, _ in self.edges])
        terms = [[*stage.step.writes.values()] * (1 + stage.has_background) for stage in stages]
        operations = (sum(isinstance(part, Apply) for term in some for part in walk(term)) for some in terms)
        self._steps = [0, *accumulate(_STAGE_STEPS + _OPERATION_STEPS * count for count in operations)]
        self._nanoseconds = [0, *accumulate(2 + sum(map(analysis.nanoseconds, some)) for some in terms)]

        readers: Counter[Register] = Counter(
            key for stage in stages for name in stage.step.reads for key in program.cells[name]
        )
        readers.update(slot for stage in stages for slot in stage.slots)
        self.lasting = {register for register, count in readers.items() if count >= _WIDE}
        self._totals = _running_totals(program)
        self._is_narrow = [self._narrows(stage.leaves) for stage in stages]

    def horizon(self, number: int, reach: float) -> int:
        """The stage after which the futures of a stage end, at least ``reach`` stages later."""
        last = len(self._is_narrow) - 1
        if last - number <= 3 * reach or self.program.task.rough_node:
            return last
        later = range(number + int(reach), number + 2 * int(reach))
        return next((stop for stop in later if self._is_narrow[stop]), last)

    def cost(self, number: int, horizon: int, worlds: int) -> float:
        """The steps that it takes to follow so many worlds from a stage to a horizon."""
        overhead = self._steps[horizon + 1] - self._steps[number + 1]
        return overhead + worlds * (self._nanoseconds[horizon + 1] - self._nanoseconds[number + 1]) / 1500

    def features(
        self,
        number: int,
        horizon: int,
        states: States,
        count: int,
        noise: Mapping[int, Rule],
        rng: np.random.Generator,
    ) -> Array:
        """One row for each state after a stage, and one column for each of ``count`` futures."""
        program, first = self.program, self.first_edge[number + 1]
        rows = len(next(iter(states.values()))[0])
        hold(rows * count * (4 + len(states)) / 10)
        spend(self.cost(number, horizon, rows * count))
        on = self._settings(first, self.first_edge[horizon + 1], count, rng)
        worlds = {key: (value[:, None], _as_column(error)) for key, (value, error) in states.items()}
        for later in range(number + 1, horizon + 1):
            start, stop = self.first_edge[later] - first, self.first_edge[later + 1] - first
            scores = [_likely_scores(noise[slot], count, rng) for slot in program.stages[later].draws]
            try:
                worlds = program.advance(later, worlds, on[start:stop], scores)
            except Undefined as undefined:
                future = on[:stop, undefined.place[-1]]
                undefined.off = {self.edges[first + place] for place in np.flatnonzero(~future)}
                raise
        if horizon == len(program.stages) - 1:
            return np.broadcast_to(worlds[program.task.problem.outcome][0], (rows, count))
        return np.broadcast_to(self._waves(worlds, count, rng), (rows, count))

    def _settings(self, start: int, stop: int, count: int, rng: np.random.Generator) -> Array:
        """Where some edges are on, in each future.

        An inactive edge wipes out what a state brought along it. So a future is a burst of inactive edges,
        of any length, and then calmer: the early edges are seen in all their settings, and the late ones
        still see the state.
        """
        burst = (stop - start + 1) ** rng.random(count)
        chances = 1 - np.where(
            np.arange(stop - start)[:, None] < burst, _BURST_RATE, rng.random(count) ** 2 / 2
        )
        games, rows = np.unique(self._wide_game[start:stop], return_inverse=True)
        # A quarter of the wide games are whole, and the others' t crowds toward 0 and 1.
        t = np.sin(np.minimum(rng.uniform(0, 4 / 3, (len(games), count)), 1) * np.pi / 2) ** 2
        on = rng.random(chances.shape) < np.where((games >= 0)[rows, None], t[rows], chances)
        on[:, 0] = True
        return on

    def _narrows(self, registers: tuple[Register, ...]) -> bool:
        """Whether just one register, beside running totals and lasting nodes, holds the state."""
        if any(isinstance(register, int) for register in registers):
            return False
        return sum(key not in self._totals and key not in self.lasting for key in registers) <= 1

    def _waves(self, worlds: States, count: int, rng: np.random.Generator) -> Array:
        """For each future, a random smooth function of the registers at the horizon."""
        phase, totals = rng.uniform(0, 2 * np.pi, count), 0.0
        for register, (value, _) in worlds.items():
            if register not in self._totals and value.min() > 0:
                value = np.log(value)
            # A range that is only rounding must not be blown up.
            scaled = (value - value.min()) / max(np.ptp(value), 1e-3 * np.abs(value).max(), 1e-300)
            if register in self._totals:
                totals = totals + scaled * rng.standard_normal(count)
            else:
                phase = phase + scaled * rng.uniform(-4, 4, count)
        return np.cos(phase) + totals


def _as_column(error: Array) -> Array:
    return error[:, None] if np.ndim(error) else error


def _likely_scores(rule: Rule, count: int, rng: np.random.Generator) -> Array:
    """Some of a draw's scores. The unlikely ones come more often than is their due, so that they are seen."""
    chances = np.sqrt(rule.weights)
    return rng.choice(rule.points, count, p=chances / chances.sum())


def _running_totals(program: Program) -> set[Register]:
    """The registers that reach the outcome only as addends, with constant factors."""
    varying = {name for stage in program.stages for name in stage.step.writes}
    curved: set[str] = set()

    def is_linear(addend: Term) -> bool:
        if isinstance(addend, Apply) and addend.op in ("*", "neg"):
            parts = [
                arg for arg in addend.args if not varying.isdisjoint(names(arg)) or any(analysis.slots(arg))
            ]
            return len(parts) == 1 and is_linear(parts[0])
        return isinstance(addend, Name)

    for stage in reversed(program.stages):
        for register, term in reversed(stage.step.writes.items()):
            for addend in addends(term, varying.__contains__):
                if register in curved or not is_linear(addend):
                    curved.update(names(addend))
    return {key for name in varying - curved for key in program.cells[name]}
