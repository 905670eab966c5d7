"""What the value sweep's steps compute. A register holds the number of a (background, current) pair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from operator import itemgetter

from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.terms import ONE, Draw, walk
from symrsv.exact.algebra.polynomial import Scalar, is_random
from symrsv.exact.algebra.rewriting import substitute
from symrsv.exact.compiler import Value
from symrsv.exact.evaluator import Evaluator, size
from symrsv.exact.methods.value_sweep.schedule import Schedule, Step
from symrsv.exact.noise.draws import finite_law, support_size, variants
from symrsv.model.problem import Edge

Registers = tuple[int, ...]
Outcomes = tuple[tuple[fmpq, Registers], ...]
"""The registers that a step may write, each with its probability or other factor."""

_MOST_BRANCHES = 16


Games = tuple[tuple[str, int, int], ...]
"""The open games on the token's path: each node, and how many of its edges are on and off so far."""


@dataclass(frozen=True, eq=False)
class Position:
    """Made by `Machine.position`, so that it hashes by identity."""

    token: str | None
    games: Games


class Machine:
    """What the steps of one sweep share. It numbers the pairs, since small integers are quick to hash."""

    def __init__(self, schedule: Schedule, evaluator: Evaluator) -> None:
        self.problem, self.evaluator = schedule.problem, evaluator
        self.position = cache(Position)
        self.numbers: dict[object, int] = {}
        self.background: list[Value] = []
        self.current: list[Value] = []
        self.inactive: list[int] = []
        """For each pair, the one that an inactive edge delivers instead."""
        self.scope: dict[str, Value] = {}
        """The constants, and the inputs of the evaluation under way."""
        self.switched_off: list[Edge] = []
        """The edges that were off in an evaluation that failed."""
        with evaluator.explaining():
            for node in schedule.constants:
                self.scope[node] = evaluator.compile(self.problem.equations[node], node)(self.scope)

    def number(self, background: Value, current: Value) -> int:
        found = self.numbers.setdefault((_key(background), _key(current)), len(self.numbers))
        if found == len(self.current):
            self.background.append(background)
            self.current.append(current)
            self.inactive.append(found)
            if background is not None and background != current:
                self.inactive[found] = self.number(background, background)
        return found


def picker(places: list[int]) -> Callable[[Registers], Registers]:
    if places == list(range(start := min(places, default=0), start + len(places))):
        return itemgetter(slice(start, start + len(places)))
    return itemgetter(*places)


def _key(value: Value) -> object:
    """Text is several times quicker to hash than a fraction."""
    return str(value) if type(value) is fmpq and value.height_bits() < 200 else value


class Computation(dict[Registers, int]):
    """One step's equations. It maps their inputs to a place in ``outcomes``, evaluating them once."""

    def __init__(self, machine: Machine, step: Step) -> None:
        self.machine, self.step = machine, step
        problem, compile_ = machine.problem, machine.evaluator.compile
        self.functions = [compile_(term, step.node) for term in step.writes.values()]
        self.cost = 8 + sum(map(size, step.writes.values())) / 3
        # No edge leaves the outcome, so nothing needs its background.
        self.no_background = [None] * len(step.writes) if step.node == problem.outcome else None
        self.slots: list[int] = []
        """The draws that branch here. Only a plain mean can be taken one draw at a time."""
        if problem.functional == "mean" and not problem.evidence and problem.outcome not in step.writes:
            draws = [part for term in step.writes.values() for part in walk(term) if type(part) is Draw]
            self.slots = sorted({compile_.first_slot + draw.slot for draw in draws})
        self.outcomes: list[Outcomes] = []
        self.places: dict[object, int] = {}
        self.backgrounds: dict[Registers, list[Value]] = {}

    def __missing__(self, inputs: Registers) -> int:
        outcomes = self._outcomes(inputs)
        key = outcomes[0][1] if outcomes[0][0] is ONE else outcomes
        place = self[inputs] = self.places.setdefault(key, len(self.outcomes))
        if place == len(self.outcomes):
            self.outcomes.append(outcomes)
        return place

    def _outcomes(self, inputs: Registers) -> Outcomes:
        machine = self.machine
        old = self.no_background or self._background(inputs)
        new = self._evaluate(inputs, machine.current)
        if self.step.is_factor and type(new[0]) is fmpq:
            # A number that multiplies the whole outcome can join the weight, and leave the states to merge.
            return ((new[0], (machine.number(None, ONE),)),)
        if not self.slots:
            return ((ONE, tuple(map(machine.number, old, new))),)
        merged: dict[Registers, fmpq] = {}
        for chance, case in self._branch(old + new):
            outputs = tuple(map(machine.number, case[: len(old)], case[len(old) :]))
            merged[outputs] = merged[outputs] + chance if outputs in merged else chance
        return tuple((chance, outputs) for outputs, chance in sorted(merged.items()))

    def _background(self, inputs: Registers) -> list[Value]:
        key = tuple(map(self.machine.inactive.__getitem__, inputs))
        if key not in self.backgrounds:
            self.backgrounds[key] = self._evaluate(inputs, self.machine.background)
        return self.backgrounds[key]

    def _evaluate(self, inputs: Registers, values: list[Value]) -> list[Value]:
        spend(self.cost)
        scope = self.machine.scope
        scope.update(zip(self.step.reads, map(values.__getitem__, inputs), strict=True))
        return [function(scope) for function in self.functions]

    def _branch(self, values: list[Value]) -> list[tuple[fmpq, list[Value]]]:
        """Small finite draws with known probabilities take their values now, so that states can merge."""
        cases = [(ONE, values)]
        for slot in self.slots:
            if len(cases) <= _MOST_BRANCHES:
                cases = [(chance * p, new) for chance, old in cases for p, new in _cases(old, slot)]
        return cases


def _cases(values: Sequence[Value], slot: int) -> list[tuple[fmpq, list[Value]]]:
    places = [place for place, value in enumerate(values) if is_random(value)]
    random: list[Scalar] = [values[place] for place in places]
    tied = variants(random, slot)
    is_plain = all(
        (support_size(variant) or _MOST_BRANCHES + 1) <= _MOST_BRANCHES
        and all(type(a) is fmpq for a in variant.args)
        for variant in tied
    )
    if not tied or not is_plain or any(isinstance(value, tuple) for value in values):
        return [(ONE, list(values))]
    cases = []
    for chance, drawn in finite_law(tied) or ():
        settled = dict(zip(places, substitute(random, drawn), strict=True))
        cases.append((chance, [settled.get(place, value) for place, value in enumerate(values)]))
    return cases
