"""What the value sweep's steps compute. A register holds the number of a (background, current) pair of values."""

from collections.abc import Sequence

from flint import fmpq

from symrsv.budget import spend
from symrsv.exact.algebra.polynomial import Scalar, is_random
from symrsv.exact.algebra.rewriting import substitute
from symrsv.exact.compiler import Value
from symrsv.exact.evaluator import Evaluator, size
from symrsv.exact.methods.schedule import Step
from symrsv.exact.noise.draws import finite_law, support_size, variants
from symrsv.model.problem import Problem
from symrsv.model.terms import ONE, Draw, walk

Registers = tuple[int, ...]
Outcomes = list[tuple[fmpq, Registers]]
"""The registers that a step may write, each with its probability."""

_MOST_BRANCHES = 16


class Pairs:
    """Numbers the pairs, since tuples of small integers are quick to hash."""

    def __init__(self) -> None:
        self.numbers: dict[tuple[Value, Value], int] = {}
        self.background: list[Value] = []
        self.current: list[Value] = []
        self.inactive: list[int] = []
        """The pair that an inactive edge delivers instead."""

    def number(self, background: Value, current: Value) -> int:
        found = self.numbers.setdefault((background, current), len(self.numbers))
        if found == len(self.current):
            self.background.append(background)
            self.current.append(current)
            self.inactive.append(found)
            if background is not None and background != current:
                self.inactive[found] = self.number(background, background)
        return found


class Computation:
    """One step's equations, with what they gave for each input so far."""

    def __init__(
        self, step: Step, problem: Problem, evaluator: Evaluator, pairs: Pairs, constants: dict[str, Value]
    ):
        self.step, self.pairs, self.constants = step, pairs, constants
        self.functions = [evaluator.compile(term, step.node) for term in step.writes.values()]
        self.cost = 5 + sum(map(size, step.writes.values())) / 2
        # No edge leaves the outcome, so nothing needs its background.
        self.is_outcome = step.node == problem.outcome
        self.slots: list[int] = []
        """The draws that branch here. Only a plain mean can be taken one draw at a time."""
        if problem.functional == "mean" and not problem.evidence and problem.outcome not in step.writes:
            draws = [part for term in step.writes.values() for part in walk(term) if type(part) is Draw]
            self.slots = sorted({evaluator.compile.first_slot + draw.slot for draw in draws})
        self.known: dict[Registers, Outcomes] = {}
        self.backgrounds: dict[Registers, list[Value]] = {}

    def __call__(self, inputs: Registers) -> Outcomes:
        outcomes = self.known.get(inputs)
        if outcomes is None:
            pairs, count = self.pairs, len(self.functions)
            values = self._background(inputs) + self._evaluate([pairs.current[i] for i in inputs])
            cases = self._branch(values) if self.slots else [(ONE, values)]
            merged: dict[Registers, fmpq] = {}
            for chance, case in cases:
                outputs = tuple(map(pairs.number, case[:count], case[count:]))
                merged[outputs] = merged[outputs] + chance if outputs in merged else chance
            outcomes = self.known[inputs] = [(chance, outputs) for outputs, chance in sorted(merged.items())]
        return outcomes

    def _background(self, inputs: Registers) -> list[Value]:
        if self.is_outcome:
            return [None] * len(self.functions)
        key = tuple([self.pairs.inactive[i] for i in inputs])
        if key not in self.backgrounds:
            self.backgrounds[key] = self._evaluate([self.pairs.background[i] for i in inputs])
        return self.backgrounds[key]

    def _evaluate(self, values: list[Value]) -> list[Value]:
        spend(self.cost)
        scope = self.constants
        scope.update(zip(self.step.reads, values, strict=True))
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
