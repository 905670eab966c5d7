"""The value sweep: Theorem 8 for all paths at once, for any equations whose values repeat.

The equations are evaluated once, in order, for all worlds together, while a *token* walks down a path from
the root. A state is the token's node, the values that later equations still need, and for each game on the
path that is still open, how many of its edges have been switched on and off. Worlds that agree on these have
the same future, so they merge. A second pass, backward, finds each state's worth, and with it every edge's
value.
"""

from collections.abc import Callable, Container
from functools import cache
from typing import NamedTuple

from flint import fmpq

from symrsv.core.budget import foresee, hold, spend, working_on
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.methods import Solution
from symrsv.exact.methods.value_sweep.moves import Ballot, Delivery, Move, NotAVote, Round
from symrsv.exact.methods.value_sweep.registers import Machine, Position, Registers, picker
from symrsv.exact.methods.value_sweep.schedule import Schedule, Siblings, Step, Vote
from symrsv.model.problem import ROOT, Edge, Problem

State = tuple[Position, Registers]


class Layer(NamedTuple):
    """For each state before a step: its weight, its moves, and the numbers of the states that they reach."""

    weights: list[fmpq]
    moves: list[list[Move]]
    targets: list[list[int]]


def solve(problem: Problem, evaluator: Evaluator, along: Container[Edge] | None = None) -> Solution:
    """``along`` confines the token to some edges, which gives the value of a path."""
    working_on(f"The value sweep over the ancestors of {problem.outcome}")
    try:
        return _Sweep(Schedule(problem, votes=along is None), evaluator, along).run()
    except NotAVote:
        return _Sweep(Schedule(problem, votes=False), evaluator, along).run()


class _Sweep:
    def __init__(self, schedule: Schedule, evaluator: Evaluator, along: Container[Edge] | None) -> None:
        self.steps, self.problem = schedule.steps, schedule.problem
        self.evaluator, self.along = evaluator, along
        self.machine = Machine(schedule, evaluator)
        self.layers: list[Layer] = []
        self.held = 0
        self.doublings: list[tuple[int, int]] = [(0, 1)]
        """The latest run of steps at which the states doubled, each with their number."""

    def run(self) -> Solution:
        machine = self.machine
        # The first state has no token: it is the background world.
        states: list[State] = [(machine.position(None, ()), (machine.number(ZERO, ZERO),))]
        if self.problem.edges:
            states.append((machine.position(ROOT, ((ROOT, 0, 0),)), (machine.number(ZERO, ONE),)))
        weights, registers = [ZERO, ONE][: len(states)], [ROOT]
        ballots = {
            number: Ballot(machine, step) for number, step in enumerate(self.steps) if isinstance(step, Vote)
        }
        for number, step in enumerate(self.steps):
            moves_from: Callable[[Position, Registers], list[Move]]
            if isinstance(step, Siblings):
                moves_from = Round(machine, step, self.along)
            else:
                moves_from = ballots.get(number) or Delivery(machine, step, self.along)
            states, weights = self._advance(step, moves_from, registers, states, weights)
            registers = [*step.keeps, *step.writes]
            hold(self.held + len(states) * (3 + len(registers) / 10))
            self._look_ahead(number, len(states))

        working_on(f"The {self.problem.functional} of {self.problem.outcome} in {len(states):,} worlds")
        summary = cache(lambda pair: self.evaluator.summary(machine.current[pair]))
        worths = [summary(values[-1]) for _, values in states]
        flows: dict[Edge, list[Scalar]] = {}
        for number in reversed(range(len(self.layers))):
            layer = self.layers.pop()
            if number in ballots:
                for edge, value in ballots[number].values(zip(*layer, strict=True), worths):
                    flows.setdefault(edge, []).append(value)
            worths = _retreat(layer, worths, flows)
        return Solution({edge: total(parts) for edge, parts in flows.items()}, worths[0])

    def _advance(
        self, step: Step, moves_from: Callable, registers: list[str], states: list[State], weights: list[fmpq]
    ) -> tuple[list[State], list[fmpq]]:
        place = {name: index for index, name in enumerate(registers)}
        read, keep = (picker([place[name] for name in chosen]) for chosen in (step.reads, step.keeps))
        layer = Layer(weights, [], [])
        numbers: dict[State, int] = {}
        reached: list[fmpq] = []
        moves_from = cache(moves_from)
        with self.evaluator.explaining(lambda: self._world_of(len(layer.moves))):
            for (position, values), amount in zip(states, weights, strict=True):
                moves, kept, targets = moves_from(position, read(values)), keep(values), []
                for factor, after, outputs, _, _ in moves:
                    target = numbers.setdefault((after, kept + outputs), len(reached))
                    if target < len(reached):
                        reached[target] += amount * factor
                    else:
                        reached.append(amount * factor)
                    targets.append(target)
                layer.moves.append(moves)
                layer.targets.append(targets)
                self.held += len(moves)
                if len(moves) > 64 or not len(layer.moves) & 1023:
                    hold(3 * len(reached) + self.held)
        spend((1.2 + len(registers) / 30) * (len(states) + sum(map(len, layer.targets))))
        self.layers.append(layer)
        return list(numbers), reached

    def _look_ahead(self, number: int, after: int) -> None:
        """Refuse early where the states double with every edge of a game that is far from its end."""
        latest, before = self.doublings[-1]
        if number > latest + 3:
            self.doublings = [(number, after)]
        elif after >= 1.9 * before:
            self.doublings.append((number, after))
        if len(self.doublings) > 12 and self.doublings[-1][0] == number:
            playing = {parent for step in self.steps[number - 2 : number + 1] for parent in step.wires}
            ahead = sum(not playing.isdisjoint(later.wires) for later in self.steps[number + 1 :])
            foresee(
                20 * after * 2 ** min(ahead // 2, 20),
                f"The values that reach {self.problem.outcome} do not repeat: they have {after:,} "
                f"combinations, which double with each of {ahead} more edges",
            )

    def _world_of(self, state: int) -> list[Edge]:
        """The inactive edges of one world that reaches the failed evaluation."""
        inactive = list(self.machine.switched_off)
        for layer in reversed(self.layers):
            source = next(number for number, targets in enumerate(layer.targets) if state in targets)
            off = layer.moves[source][layer.targets[source].index(state)].off
            inactive += off() if callable(off) else off
            state = source
        return inactive if state else [(ROOT, source) for source in self.problem.children[ROOT]]


def _retreat(layer: Layer, worths: list[Scalar], flows: dict[Edge, list[Scalar]]) -> list[Scalar]:
    """The worths of the states before a step. The token's moves add to ``flows``."""
    earlier = []
    crossing: dict[Edge, dict[int, fmpq]] = {}
    for amount, moves, targets in zip(*layer, strict=True):
        worth = ZERO
        for (factor, _, _, edge, _), target in zip(moves, targets):  # noqa: B905 (the check is slow)
            if worths[target]:
                worth = worth + worths[target] * factor
                if edge:
                    into = crossing.setdefault(edge, {})
                    into[target] = into.get(target, ZERO) + amount * factor
        earlier.append(worth)
    for edge, into in crossing.items():
        flows.setdefault(edge, []).append(total([worths[target] * amount for target, amount in into.items()]))
    return earlier
