"""y(E), the outcome with some edges active: the one definition that all exact work rests on (equation 3)."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cached_property

from symrsv.core.budget import spend
from symrsv.core.inputs import listed
from symrsv.core.terms import ONE, ZERO, Term, walk
from symrsv.errors import UndefinedValue
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.algebra.logic import choose
from symrsv.exact.algebra.polynomial import Scalar, is_random
from symrsv.exact.algebra.rewriting import substitute
from symrsv.exact.compiler import Compiler, Function, Inputs, Undefined, Value
from symrsv.exact.noise.abduction import impossible, is_possible, observe
from symrsv.exact.noise.law import ROW_SLOT, Law
from symrsv.exact.ranges import parameter_ranges
from symrsv.exact.shapes import Shapes
from symrsv.model.problem import ROOT, Edge, Evidence
from symrsv.model.question import Question


class Evaluator:
    """Exact values in the worlds of one question. ``spare_slots`` leaves room for switches."""

    def __init__(self, question: Question, spare_slots: int = 0) -> None:
        self.problem, self.sources = question.problem, question.changes.keys()
        self.law = Law(self.problem.population)
        self.compile = Compiler(self.law, parameter_ranges(question), ROW_SLOT + 1 + spare_slots)
        self.write = Writer(question.symbols, question.functions, Shapes(self.problem, self.compile.ranges))
        """Turns a scalar into a SymPy expression."""
        self._worlds: dict[frozenset[Edge], Scalar] = {}
        if self.problem.evidence:
            self._abduce(self.problem.evidence)

    def y(self, active: frozenset[Edge]) -> Scalar:
        """The outcome's mean, or other functional, with just these edges active. The root's edges count."""
        if active not in self._worlds:
            world = self.world(lambda edge: ONE if edge in active else ZERO)
            self._worlds[active] = self.summary(world[self.problem.outcome])
        return self._worlds[active]

    def summary(self, value: Scalar) -> Scalar:
        return self.law.summary(value, self.problem.functional)

    def world(self, switch: Callable[[Edge], Scalar]) -> dict[str, Value]:
        """Every node's value, as a function of the noise. Each edge's switch is 1, 0 or a symbol."""
        values = dict(self.background) | {ROOT: ONE}
        spend(self.cost)
        for node, parents in self.problem.parents.items():
            if parents:
                inputs = {name: values[name] for name in self.problem.reads[node]}
                for parent in parents:
                    inputs[parent] = _deliver(switch((parent, node)), values[parent], self.background[parent])
                values[node] = self._evaluate(node, inputs, switch)
        return values

    @cached_property
    def background(self) -> dict[str, Value]:
        values: dict[str, Value] = {ROOT: ZERO}
        for node in self.functions:
            values[node] = self._evaluate(node, values, lambda edge: ZERO)
        return values

    @cached_property
    def covariates(self) -> dict[str, Value]:
        """The nodes that the change does not reach."""
        values: dict[str, Value] = {}
        with self.explaining():
            for node, term in self.problem.equations.items():
                if node not in self.problem.parents:
                    values[node] = self.compile(term, node)(values)
        return values

    @cached_property
    def functions(self) -> dict[str, Function]:
        return {node: self.compile(term, node) for node, term in self.problem.equations.items()}

    @cached_property
    def cost(self) -> int:
        """The steps that one world takes."""
        return sum(5 + size(term) for term in self.problem.equations.values())

    def constant(self, term: Term) -> Scalar:
        """The value of a term that reads no node."""
        try:
            return self.compile(term)({})
        except Undefined as fault:
            raise UndefinedValue(f"A given value is undefined: {fault}. Change it.") from None

    @contextmanager
    def explaining(self, inactive: Callable[[], Collection[Edge]] = tuple) -> Iterator[None]:
        """Words an undefined step, met by a method that never holds whole worlds, by building its world."""
        try:
            yield
        except Undefined as fault:
            off = set(inactive())
            self.world(lambda edge: ZERO if edge in off else ONE)
            raise UndefinedValue(
                f"An equation is undefined in a mixed world: {fault}. Guard it with `if`."
            ) from None

    def _evaluate(self, node: str, inputs: Inputs, switch: Callable[[Edge], Scalar]) -> Value:
        try:
            return self.functions[node](inputs)
        except Undefined as fault:
            raise self._undefined(node, inputs, switch, str(fault)) from None

    def _undefined(
        self, node: str, inputs: Inputs, switch: Callable[[Edge], Scalar], reason: str
    ) -> Exception:
        problem = self.problem
        if node in self.sources:
            return UndefinedValue(f"A value given to the source {node} is undefined: {reason}. Change it.")
        given = [f"{name} = {self._brief(inputs[name])}" for name in problem.reads[node] if name != ROOT]
        states = {edge: switch(edge) for edge in problem.edges}
        changed = [end for (start, end), state in states.items() if start == ROOT and state == 1]
        active = [
            f"{start} -> {end}" for (start, end), state in states.items() if start != ROOT and state == 1
        ]
        world = "in the background, where no edge is active"
        if changed:
            edges = listed(active) or "(none)"
            world = f"with {listed(changed)} at the foreground and the active edges {edges}"
        elif any(states.values()):
            world = "for some setting of the switches"
        return UndefinedValue(
            f"{problem.describe(node)} is undefined{' at ' * bool(given)}{listed(given)}: {reason}. "
            f"This happens {world}. Guard the equation with `if`, or change the values."
        )

    def _brief(self, value: Value) -> str:
        if isinstance(value, tuple):
            return f"({', '.join(map(self._brief, value))})"
        text = str(self.write(value)) if not is_random(value) else "a random value"
        return text if len(text) <= 60 else text[:56] + " ..."

    def _abduce(self, evidence: Evidence) -> None:
        values: dict[str, Scalar] = {}
        for node, term in evidence.equations.items():
            try:
                values[node] = self.compile(term)(values)
            except Undefined as fault:
                raise UndefinedValue(f"Given the evidence, {node} is undefined: {fault}. Check it.") from None
            if node in evidence.observed:
                value, values[node] = values[node], self.constant(evidence.observed[node])
                if replacements := observe(self.law, node, value, values[node]):
                    values = dict(zip(values, substitute(list(values.values()), replacements), strict=True))
        if not is_possible(self.law):
            raise impossible(", ".join(evidence.observed))


def size(term: Term) -> int:
    return sum(1 for _ in walk(term))


def _deliver(switch: Scalar, value: Value, background: Value) -> Value:
    if isinstance(value, tuple):
        return tuple(choose(switch, *pair) for pair in zip(value, background, strict=True))
    return choose(switch, value, background)
