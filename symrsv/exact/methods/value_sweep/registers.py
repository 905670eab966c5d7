"""What the value sweep's steps compute. A register holds the number of a (background, current) pair."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import TypeAlias, cast

from flint import fmpq

from symrsv.core.budget import check_clock, spend
from symrsv.core.terms import ONE, Draw, walk
from symrsv.exact.algebra.polynomial import Scalar, is_random
from symrsv.exact.algebra.rewriting import substitute
from symrsv.exact.compiler import Value
from symrsv.exact.evaluator import Evaluator, size
from symrsv.exact.methods.value_sweep.schedule import Schedule, Step
from symrsv.exact.noise.draws import finite_law, support_size, variants

Registers: TypeAlias = tuple[int, ...]
Outcomes: TypeAlias = tuple[tuple[int, int, Registers], ...]
"""The registers that a step may write, each after the numerator and the denominator of its probability."""
Games: TypeAlias = tuple[tuple[str, int, int], ...]
"""The open games on the token's path: each node, and how many of its edges are on and off so far."""

_MOST_BRANCHES = 16
"""A draw with more values stays a symbol, since its cases would multiply the states by more than they
merge."""
_SHORT_BITS = 200


class Machine:
    """What the steps of one sweep share. It numbers positions and pairs, so a state is a tuple of
    integers."""

    def __init__(self, schedule: Schedule, evaluator: Evaluator) -> None:
        self.problem, self.evaluator = schedule.problem, evaluator
        self.positions: list[tuple[str | None, Games]] = []
        """The token's node, and the open games."""
        self.background: list[Value] = []
        self.current: list[Value] = []
        self.inactive: list[int] = []
        """For each pair, the one that an inactive edge delivers instead."""
        self.scope: dict[str, Value] = {}
        """The constants, and the inputs of the evaluation under way."""
        self._position_numbers: dict[tuple[str | None, Games], int] = {}
        self._pairs: dict[object, Pairs] = {}
        with evaluator.explaining():
            for node in schedule.constants:
                self.scope[node] = evaluator.compile(self.problem.equations[node], node)(self.scope)

    def position(self, token: str | None, games: Games) -> int:
        found = self._position_numbers.setdefault((token, games), len(self.positions))
        if found == len(self.positions):
            self.positions.append((token, games))
        return found

    def pairs(self, background: Value | None) -> "Pairs":
        """The pairs with this background, which is None where nothing will ask for it."""
        key = _key(background)
        if key not in self._pairs:
            self._pairs[key] = Pairs(self, background)
        return self._pairs[key]

    def number(self, background: Value | None, current: Value) -> int:
        return self.pairs(background).number(current)


class Pairs:
    """Numbers the pairs that have one background."""

    __slots__ = ("background", "inactive", "lists", "numbers")

    def __init__(self, machine: Machine, background: Value | None) -> None:
        self.background = cast(Value, background)  # a None is passed along, and never evaluated
        self.lists = machine.background, machine.current, machine.inactive
        self.numbers: dict[object, int] = {}
        self.inactive: int | None = None
        if background is not None:
            self.inactive = self.number(background)

    def number(self, current: Value) -> int:
        key = _key(current)
        found = self.numbers.get(key)
        if found is None:
            backgrounds, currents, inactive = self.lists
            found = self.numbers[key] = len(currents)
            backgrounds.append(self.background)
            currents.append(current)
            inactive.append(found if self.inactive is None else self.inactive)
        return found


def picker(places: list[int]) -> Callable[[Registers], Registers]:
    if places == list(range(start := min(places, default=0), start + len(places))):
        return itemgetter(slice(start, start + len(places)))
    return itemgetter(*places)


def _key(value: Value | None) -> object:
    """Text is several times quicker to hash than a fraction."""
    if type(value) is not fmpq:
        return value
    if (bits := value.height_bits()) < _SHORT_BITS:
        return str(value)
    spend(bits / 100)
    check_clock()
    return int(value.p), int(value.q)


class Computation(dict[Registers, Outcomes]):
    """One step's equations. It maps their inputs to their outcomes, evaluating them once."""

    def __init__(self, machine: Machine, step: Step) -> None:
        self.machine, self.step = machine, step
        problem, compile_ = machine.problem, machine.evaluator.compile
        self.functions = [compile_(term, step.node) for term in step.writes.values()]
        self.cost = 6 + sum(map(size, step.writes.values())) / 4
        # No edge leaves the outcome, so nothing needs its background.
        self.no_background = (
            [machine.pairs(None)] * len(step.writes) if step.node == problem.outcome else None
        )
        self.slots: list[int] = []
        """The draws that branch here. Only a plain mean can be taken one draw at a time."""
        if problem.functional == "mean" and not problem.evidence and problem.outcome not in step.writes:
            draws = [part for term in step.writes.values() for part in walk(term) if type(part) is Draw]
            self.slots = sorted({compile_.first_slot + draw.slot for draw in draws})
        self.backgrounds: dict[Registers, list[Pairs]] = {}

    def __missing__(self, inputs: Registers) -> Outcomes:
        old = self.no_background or self._background(inputs)
        new = self._evaluate(inputs, self.machine.current)
        if self.slots:
            outcomes = self._branches([pairs.background for pairs in old], new)
        else:
            outcomes = ((1, 1, tuple(map(Pairs.number, old, new))),)
        self[inputs] = outcomes
        return outcomes

    def _background(self, inputs: Registers) -> list[Pairs]:
        key = tuple(map(self.machine.inactive.__getitem__, inputs))
        if key not in self.backgrounds:
            self.backgrounds[key] = [
                *map(self.machine.pairs, self._evaluate(inputs, self.machine.background))
            ]
        return self.backgrounds[key]

    def _evaluate(self, inputs: Registers, values: list[Value]) -> list[Value]:
        spend(self.cost)
        scope = self.machine.scope
        scope.update(zip(self.step.reads, map(values.__getitem__, inputs), strict=True))
        return [function(scope) for function in self.functions]

    def _branches(self, old: list[Value], new: list[Value]) -> Outcomes:
        """Small finite draws with known probabilities take their values now, so that states can merge."""
        cases = [(ONE, old + new)]
        for slot in self.slots:
            if len(cases) <= _MOST_BRANCHES:
                cases = [(chance * p, drawn) for chance, values in cases for p, drawn in _cases(values, slot)]
        merged: dict[Registers, fmpq] = {}
        for chance, case in cases:
            outputs = tuple(map(self.machine.number, case[: len(old)], case[len(old) :]))
            merged[outputs] = merged[outputs] + chance if outputs in merged else chance
        return tuple((int(chance.p), int(chance.q), outputs) for outputs, chance in sorted(merged.items()))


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
        assert type(chance) is fmpq  # as the draw's arguments are
        cases.append((chance, [settled.get(place, value) for place, value in enumerate(values)]))
    return cases
