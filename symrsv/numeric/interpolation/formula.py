"""Models in which each node is read once, such as a tree of metrics or the log of a long sum.

Only the root plays a game. Given Owen's t, each source is on independently, and so the two sides of any
operation are independent too. Take ``Y = (A + B + C + D) / E``. A has two values, with chances 1 - t and t.
``A + B`` has four, whose chances are products, and so on up to Y. Where a part has many values, `onto_panels`
moves their chances onto a few.

A second pass, from Y down, finds each value's *worth*: the mean of Y, given that value. A source gets the
integral of the difference between its two worths. Long sums are paired off evenly, so the work is linear.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symrsv.core.budget import spend
from symrsv.core.running_totals import fresh_names
from symrsv.core.terms import BRANCHING, Apply, Name, Term, fold, walk, with_args
from symrsv.model.problem import ROOT, Edge
from symrsv.numeric.arithmetic import EXACT, ROUNDING, Number, limited
from symrsv.numeric.compiler import compile_equations
from symrsv.numeric.interpolation.owen import owen_rule
from symrsv.numeric.interpolation.panels import onto_panels
from symrsv.numeric.interpolation.runs import Run, Unsettled
from symrsv.numeric.interpolation.task import Task
from symrsv.numeric.interpolation.undefined import Undefined
from symrsv.numeric.noise import Array, Noise
from symrsv.numeric.scope import Scope

_MOST_INPUTS = 3
"""An operation is evaluated on all combinations of its inputs' values."""
_MOST_COMBINATIONS = 500_000
_OPERATION_STEPS = 30


class Level(NamedTuple):
    """How fine a run is."""

    panel_points: int
    graded: bool
    owen_points: int


LEVELS = (
    Level(panel_points=8, graded=False, owen_points=24),
    Level(panel_points=11, graded=False, owen_points=34),
    Level(panel_points=14, graded=False, owen_points=46),
    Level(panel_points=17, graded=False, owen_points=60),
    Level(panel_points=18, graded=True, owen_points=76),
    Level(panel_points=24, graded=True, owen_points=110),
)


class Operation(NamedTuple):
    """A part of a node's equation, whose inputs are independent."""

    node: str
    register: str
    term: Term
    inputs: tuple[str, ...]


@dataclass
class _Law:
    """The values of a register, and their chances, with one row for each t."""

    number: Number
    chances: Array
    replaced: Array | None = None
    """The values that these stand in for, if they are interpolated."""


class Formula:
    def __init__(self, task: Task, operations: list[Operation]) -> None:
        self.task, self.operations = task, operations
        self.combined = {name for part in operations if len(part.inputs) > 1 for name in part.inputs}
        """The registers that meet another. Only their values multiply, so only they are interpolated."""
        problem = task.problem
        constants = {node: term for node, term in problem.equations.items() if node not in problem.parents}
        terms = constants | {operation.register: operation.term for operation in operations}
        self.codes = {
            name: code for name, [(_, code)] in compile_equations(terms, task.source.inputs).items()
        }
        self.scope = Scope({}, Noise(task.source.fixed))
        for node in constants:
            self.scope.values[node] = self._evaluate(Operation(node, node, constants[node], ()), [])
        ends: dict[str, Number] = {ROOT: (np.array([0.0, 1.0]), EXACT)}
        for operation in operations:
            ends[operation.register] = self._evaluate(operation, [ends[name] for name in operation.inputs])
        self.before, self.after = np.broadcast_to(ends[problem.outcome][0], 2).tolist()

    @classmethod
    def of(cls, task: Task) -> "Formula | None":
        """The model as one formula, if that is what it is."""
        problem = task.problem
        is_tree = all(len(children) < 2 for node, children in problem.children.items() if node != ROOT)
        if not (is_tree and problem.edges) or task.is_noisy or problem.members:
            return None
        operations = [
            operation
            for node, parents in problem.parents.items()
            if node != ROOT
            for operation in _operations(node, problem.equations, parents)
        ]
        return cls(task, operations) if all(len(part.inputs) <= _MOST_INPUTS for part in operations) else None

    def run(self, level: Level) -> Run:
        t, weights = owen_rule(self.task.games[ROOT], level.owen_points)
        outcome = self.task.problem.outcome
        laws = {ROOT: _Law((np.array([0.0, 1.0]), EXACT), np.stack([1 - t, t], axis=1))}
        for operation in self.operations:
            try:
                laws[operation.register] = self._law(
                    operation, [laws[name] for name in operation.inputs], level
                )
            except Undefined as undefined:
                undefined.off = self._world(operation, undefined.place, laws)
                raise
        values, chances = laws[outcome].number[0], laws[outcome].chances
        size = max(abs(self.before), abs(self.after), np.abs(chances * values).sum(axis=1).max())

        edges, worths = {}, {outcome: np.broadcast_to(values - self.before, chances.shape)}
        for operation in reversed(self.operations):
            worth, replaced = worths.pop(operation.register), laws[operation.register].replaced
            if replaced is not None:
                # The matrices would fill the memory, so each is made again.
                worth = worth @ onto_panels(replaced, level.panel_points, level.graded)[1].T
            inputs = [laws[name].chances for name in operation.inputs]
            for name, found in zip(operation.inputs, _worths_of_inputs(worth, inputs), strict=True):
                if name == ROOT:
                    edges[ROOT, operation.node] = float(weights @ (found[:, 1] - found[:, 0]))
                else:
                    worths[name] = found
        rounding = ROUNDING * size * (4 + len(self.operations) ** 0.5)
        return Run(edges, self.before, self.after - self.before, dict.fromkeys(edges, rounding))

    def _law(self, operation: Operation, inputs: list[_Law], level: Level) -> _Law:
        shape = [law.chances.shape[1] for law in inputs]
        size, rows = int(np.prod(shape)), len(inputs[0].chances)
        if size > _MOST_COMBINATIONS:
            raise Unsettled(f"the inputs of {operation.node} take too many values together")
        spend(_OPERATION_STEPS + size * rows / 250)
        grid = [_along(law.number, len(inputs) - axis - 1) for axis, law in enumerate(inputs)]
        value, error = self._evaluate(operation, grid)
        values = np.broadcast_to(value, shape).ravel()
        chances = inputs[0].chances
        for law in inputs[1:]:
            chances = (chances[:, :, None] * law.chances[:, None, :]).reshape(rows, -1)
        if size <= 4 * level.panel_points or operation.register not in self.combined:
            return _Law((values, error if error is EXACT else np.broadcast_to(error, shape).ravel()), chances)
        spend(8 * _OPERATION_STEPS + size * level.panel_points * (15 + rows) / 1100)
        kept, matrix = onto_panels(values, level.panel_points, level.graded)
        return _Law((kept, EXACT), chances @ matrix, values)

    def _evaluate(self, operation: Operation, inputs: list[Number]) -> Number:
        self.scope.values.update(zip(operation.inputs, inputs, strict=True))
        number = self.codes[operation.register](self.scope)
        if not np.isfinite(number[0]).all():
            shape = np.broadcast_shapes(*(np.shape(value) for value, _ in inputs))
            raise Undefined(operation.node, np.broadcast_to(number[0], shape or 1))
        return limited(number)

    def _world(self, failed: Operation, place: tuple[int, ...], laws: dict[str, _Law]) -> set[Edge]:
        """The sources that are off in a real world near the one at ``place`` among an operation's inputs."""
        made_by = {operation.register: operation for operation in self.operations}
        off, pending = set(), [(failed, place)]
        while pending:
            operation, place = pending.pop()
            for name, index in zip(operation.inputs, place, strict=True):
                if name == ROOT:
                    off |= set() if index else {(ROOT, operation.node)}
                    continue
                law, shape = laws[name], [laws[inner].chances.shape[1] for inner in made_by[name].inputs]
                nearest = (
                    index if law.replaced is None else np.abs(law.replaced - law.number[0][index]).argmin()
                )
                pending.append((made_by[name], tuple(map(int, np.unravel_index(nearest, shape)))))
        return off


def _along(number: Number, later_axes: int) -> Number:
    value, error = number
    shape = (-1, *[1] * later_axes)
    return value.reshape(shape), error if error is EXACT else error.reshape(shape)


def _worths_of_inputs(worth: Array, chances: list[Array]) -> list[Array]:
    """Each input's worths, given those of all their combinations: the other inputs are averaged out."""
    if len(chances) == 1:
        return [worth]
    first, *others = chances
    table = worth.reshape(*first.shape, -1)
    of_others = (first[:, None, :] @ table)[:, 0]
    for other in reversed(others):
        table = (table.reshape(len(first), -1, other.shape[1]) @ other[:, :, None])[..., 0]
    return [table, *_worths_of_inputs(of_others, others)]


def _operations(node: str, equations: Mapping[str, Term], parents: tuple[str, ...]) -> list[Operation]:
    """The equation, cut into operations on as few inputs as it allows. The last one writes the node."""
    equation = equations[node]
    if len(parents) <= 2:
        return [Operation(node, node, equation, parents)]
    moving = set(parents)
    uses = Counter(part.name for part in walk(equation) if isinstance(part, Name) and part.name in moving)
    operations: list[Operation] = []
    new_register = fresh_names(node, equations)
    # A part is a term, with how often it reads each input.
    Part = tuple[Term, Counter[str]]

    def is_independent(reads: Counter[str]) -> bool:
        return bool(reads) and all(times == uses[name] for name, times in reads.items())

    def joined(term: Term, parts: list[Part]) -> Part:
        reads: Counter[str] = Counter()
        for _, inner in parts:
            reads.update(inner)
        if len(reads) < 2 or not is_independent(reads):
            return term, reads
        operations.append(Operation(node, register := new_register(), term, tuple(reads)))
        uses[register] = 1
        return Name(register), Counter([register])

    def paired(op: str, parts: list[Part]) -> Part:
        if len(parts) == 1:
            return parts[0]
        halves = [paired(op, parts[: len(parts) // 2]), paired(op, parts[len(parts) // 2 :])]
        return joined(Apply(op, (halves[0][0], halves[1][0])), halves)

    def cut(term: Term, parts: list[Part]) -> Part:
        if not isinstance(term, BRANCHING):
            return term, Counter([term.name] if isinstance(term, Name) and term.name in moving else [])
        if isinstance(term, Apply) and term.op in ("+", "*", "min", "max"):
            free = [part for part in parts if is_independent(part[1])]
            if len(free) > 2 or 1 < len(free) < len(parts):
                parts = [paired(term.op, free), *(part for part in parts if not is_independent(part[1]))]
                if len(parts) == 1:
                    return parts[0]
        return joined(with_args(term, [inner for inner, _ in parts]), parts)

    last, reads = fold(equation, cut)
    return [*operations, Operation(node, node, last, tuple(reads))]
