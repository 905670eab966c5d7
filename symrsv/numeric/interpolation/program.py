"""The value sweep's schedule, compiled to run on arrays of states.

A *state* is all that later equations need of the earlier ones. Each entry of `States` is one *register*, with
its value in many states at once. Under noise, a state also holds the background values that inactive edges
will deliver, and the draws that will be read again.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, TypeVar

import numpy as np

from symrsv.core.terms import Apply, Term, names, walk
from symrsv.exact.methods.value_sweep.schedule import Schedule, Step
from symrsv.model.problem import ROOT
from symrsv.numeric import analysis
from symrsv.numeric.analysis import Cell
from symrsv.numeric.arithmetic import EXACT, Number, choose, limited
from symrsv.numeric.compiler import compile_equations
from symrsv.numeric.interpolation.task import Task
from symrsv.numeric.interpolation.undefined import Undefined
from symrsv.numeric.noise import Array, Noise, scalar
from symrsv.numeric.scope import Scope


class Background(NamedTuple):
    """The register of a cell's value in the background, under the state's own noise."""

    cell: Cell


Register = Cell | Background | int
"""An ``int`` is a slot of noise, whose value is its normal score."""
States = dict[Register, Number]
Key = TypeVar("Key")

_STAGE_STEPS, _OPERATION_STEPS = 10, 5


def count_of(states: States) -> int:
    return len(next(iter(states.values()))[0])


def without_errors(numbers: Mapping[Key, Number]) -> dict[Key, Number]:
    return {key: (value, EXACT) for key, (value, _) in numbers.items()}


@dataclass
class Stage:
    """A step of the schedule, with what it takes to run it on arrays."""

    step: Step
    switches: tuple[str, ...]
    """The parents whose edges into this step may be off."""
    draws: tuple[int, ...]
    """The slots of noise that no earlier stage reads."""
    slots: tuple[int, ...]
    """All the slots that it reads."""
    has_background: bool
    """Whether its background values depend on the noise, and are needed."""
    leaves: tuple[Register, ...] = ()
    """The registers of the states that it leaves."""


class Program:
    def __init__(self, task: Task, schedule: Schedule) -> None:
        self.task = task
        problem, fixed = task.problem, task.source.fixed
        constants = {node: problem.equations[node] for node in schedule.constants}
        self._terms = terms = constants | {
            name: term for step in schedule.steps for name, term in step.writes.items()
        }
        self.codes = compile_equations(terms, task.source.inputs)
        self.cells: dict[str, list[Cell]] = {
            name: [key for key, _ in codes] for name, codes in self.codes.items()
        }
        self.cells[ROOT] = [ROOT]
        self.noise = Noise(fixed)

        noisy: set[str] = set()
        self.background: dict[Cell, Number] = {ROOT: (scalar(0), EXACT)}
        """The background values that no noise touches."""
        for name, term in terms.items():
            if any(slot not in fixed for slot in analysis.slots(term)) or not noisy.isdisjoint(names(term)):
                noisy.add(name)
            else:
                self._write(name, [name], Scope(self.background, self.noise))
        self.stages = self._stages(schedule.steps, noisy)
        self._constants = [
            {
                key: self.background[key]
                for name in _names(step.writes)
                if name in constants
                for key in self.cells[name]
            }
            for step in schedule.steps
        ]
        terms_run = [[*stage.step.writes.values()] * (1 + stage.has_background) for stage in self.stages]
        operations = (sum(type(part) is Apply for term in run for part in walk(term)) for run in terms_run)
        self._steps = [0, *accumulate(_STAGE_STEPS + _OPERATION_STEPS * count for count in operations)]
        self._nanoseconds = [0, *accumulate(2 + sum(map(analysis.nanoseconds, run)) for run in terms_run)]

    def cost(self, start: int, stop: int, worlds: int) -> float:
        """The steps that it takes to run some stages on so many worlds."""
        each = (self._nanoseconds[stop] - self._nanoseconds[start]) / 2600
        return self._steps[stop] - self._steps[start] + worlds * each

    @cached_property
    def without_ties(self) -> "Program":
        """The same program, twice as fast for not watching its rounding errors. See `arithmetic`."""
        quick = copy(self)
        quick.codes = compile_equations(self._terms, self.task.source.inputs, settle_ties=False)
        quick.background = without_errors(self.background)
        return quick

    @property
    def start(self) -> States:
        """The one state before the first stage."""
        return {ROOT: (np.ones(1), EXACT)}

    def advance(self, number: int, states: States, on: Array, scores: Sequence[Array]) -> States:
        """The states after a stage, given where its switches are on and its new draws' scores.

        ``on`` has an entry for each switch. The entries and the scores broadcast against the states.
        """
        stage = self.stages[number]
        step, noise = stage.step, self.noise
        found: States = dict(states)
        if stage.slots:
            found.update((slot, (score, EXACT)) for slot, score in zip(stage.draws, scores, strict=True))
            noise = Noise({**noise.scores, **{slot: found[slot][0] for slot in stage.slots}})
        reads = [key for name in step.reads for key in self.cells[name]]
        scope = Scope(self._constants[number] | {key: states[key] for key in reads}, noise)
        for parent, is_on in zip(stage.switches, on, strict=True):
            for key in self.cells[parent]:
                scope.values[key] = choose(is_on, states[key], self._resting(states, key))
        found.update(self._write(step.node, list(step.writes), scope).items())
        if stage.has_background:
            scope = Scope(self._constants[number] | {key: self._resting(states, key) for key in reads}, noise)
            written = self._write(step.node, list(step.writes), scope)
            found.update((Background(key), value) for key, value in written.items())
        return {register: found[register] for register in stage.leaves}

    def _resting(self, states: States, key: Cell) -> Number:
        return self.background[key] if key in self.background else states[Background(key)]

    def _write(self, node: str, registers: list[str], scope: Scope) -> dict[Cell, Number]:
        written = {}
        for register in registers:
            for key, code in self.codes[register]:
                number = code(scope)
                if not np.isfinite(number[0]).all():
                    raise Undefined(node, np.atleast_2d(number[0]))
                written[key] = scope.values[key] = limited(number)
        return written

    def _stages(self, steps: list[Step], noisy: set[str]) -> list[Stage]:
        games, fixed = self.task.games, self.task.source.fixed
        needed = noisy & games.keys()
        for step in reversed(steps):
            if not needed.isdisjoint(step.writes):
                needed |= noisy.intersection(step.reads)
        slots = [
            sorted({slot for term in step.writes.values() for slot in analysis.slots(term)} - fixed.keys())
            for step in steps
        ]
        readers_left = Counter(slot for read in slots for slot in read)
        stages: list[Stage] = []
        live_slots: list[int] = []
        for step, read in zip(steps, slots, strict=True):
            switches = tuple(parent for parent in step.wires if parent in games)
            draws = tuple(slot for slot in read if slot not in live_slots)
            readers_left.subtract(read)
            live_slots = [slot for slot in (*live_slots, *draws) if readers_left[slot]]
            live = [*step.keeps, *step.writes]
            leaves = (
                *(key for name in live for key in self.cells[name]),
                *(Background(key) for name in live if name in needed for key in self.cells[name]),
                *live_slots,
            )
            stages.append(
                Stage(step, switches, draws, tuple(read), not needed.isdisjoint(step.writes), leaves)
            )
        return stages


def _names(writes: Mapping[str, Term]) -> set[str]:
    return {name for term in writes.values() for name in names(term)}
