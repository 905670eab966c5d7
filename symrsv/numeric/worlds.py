"""y(E), for many sets of active edges and many draws of the noise at once.

Each edge has a mask that says where it is active. Masks broadcast against each other, so a node is computed
only along the axes of the switches above it. The last two axes are the noise's: independent batches, and the
draws within a batch, over which the functional is taken.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from symrsv.core.inputs import listed
from symrsv.core.terms import BRANCHING, Name, Term, walk
from symrsv.errors import NotApplicable, UndefinedValue
from symrsv.model.problem import RATIO_SCALES, ROOT, Edge, Problem, Quantile
from symrsv.numeric import analysis, functionals
from symrsv.numeric.analysis import Cell
from symrsv.numeric.arithmetic import EXACT, Number, choose, limited
from symrsv.numeric.compiler import Code, Scope, compile_equations
from symrsv.numeric.noise import ROW, Array, Noise
from symrsv.numeric.sources import NoiseSource

Masks = Mapping[Edge, Array]
"""Where each edge is active. One that is left out is active everywhere."""
NEEDED = (ROOT, ROOT)
"""The key of a further mask, outside which a world is a by-product of broadcasting and may be undefined."""

MAX_FLOATS = 2**24
"""The most that one stage of the work may hold: 128 MB."""
_CHUNK = 2**17
_Cells = dict[Cell, Number]


class Worlds:
    """The evaluator of one problem, or with ``addend`` of one term of its outcome."""

    def __init__(self, problem: Problem, source: NoiseSource, addend: Term | None = None) -> None:
        if problem.functional in RATIO_SCALES:
            raise NotApplicable(f"The {problem.functional} cannot be sampled.")
        self.stated, self.source = problem, source
        if addend is not None:
            problem = problem.part(problem.outcome, addend)
        equation = problem.equations[problem.outcome]
        if problem.functional == "mean" and source.is_prior(analysis.slots(equation)):
            equations = {**problem.equations, problem.outcome: analysis.averaged(equation)}
            problem = replace(problem, equations=equations)
        self.problem = problem
        terms = problem.equations.values()
        self.slots = sorted({slot for term in terms for slot in analysis.slots(term)})
        self.random_slots = [slot for slot in self.slots if slot not in source.fixed]
        self.batch = functionals.least_batch(problem.functional) if self.random_slots else 1
        """The draws in one batch of noise."""
        self.is_sampled = bool(self.random_slots)
        self.nanoseconds = sum(map(analysis.nanoseconds, terms)) + 1
        """The time of one world under one draw, if nothing were shared."""
        self._operations = {
            node: sum(isinstance(part, BRANCHING) for part in walk(term))
            for node, term in problem.equations.items()
        }
        equation_steps = 6 * len(terms) + 2 * sum(self._operations.values())
        self.call_steps = 20 + 2 * len(problem.edges) + equation_steps * (1 + bool(self.slots))
        """The steps of Python in one call."""
        self.jump = 0.0
        """For a quantile, the size of a jump so near its level that a batch cannot tell the side."""
        if self.census_size and isinstance(problem.functional, Quantile):
            self.use_census()

    def __getstate__(self) -> dict[str, Any]:
        # Closures do not pickle, so each process compiles its own.
        return {name: value for name, value in vars(self).items() if name != "_codes"}

    @property
    def census_size(self) -> int:
        """The population's distinct rows, where they are all the noise that there is; otherwise 0."""
        only_rows = self.random_slots == [ROW] and self.source.is_prior([ROW])
        return len(self.source.inputs.shares) if only_rows else 0

    def use_census(self) -> None:
        """Go through the whole population in every world, so that no noise is sampled."""
        self.batch, self.is_sampled = self.census_size, False

    @property
    def draw_steps(self) -> float:
        """The steps that one batch of noise takes to draw."""
        return self.batch * self.source.steps(self.slots) if self.is_sampled else 0

    def steps(self, worlds: float) -> float:
        """The work of so many worlds, each under a batch of noise."""
        sorting = 15 * isinstance(self.problem.functional, Quantile)
        calls = 2 * min(1, self.batch / self._chunk)
        return worlds * (self.batch * (self.nanoseconds + sorting) / 1000 + calls * self.call_steps)

    def draw(self, rng: np.random.Generator, batches: int) -> Noise:
        if self.is_sampled:
            return self.source.draw(rng, self.slots, (batches, self.batch))
        return Noise(
            self.source.fixed, (1, self.batch), self.source.inputs.shares if self.random_slots else None
        )

    def values(self, active: Masks, noise: Noise) -> Array:
        """The functional in each world and batch, computed in chunks of bounded size."""
        shape = np.broadcast_shapes(noise.shape, *{mask.shape for mask in active.values()})
        pieces = -(-prod(shape) // self._chunk)
        long_axes = [axis for axis in (-2, *range(-len(shape), -2)) if shape[axis] > 1]
        if pieces == 1 or not long_axes:
            value = functionals.summarise(
                self.problem.functional, self.outcomes(active, noise), noise.weights
            )
            return np.broadcast_to(value, shape[:-1])
        axis = long_axes[0]
        values, length = np.empty(shape[:-1]), max(1, shape[axis] // pieces)
        for start in range(0, shape[axis], length):
            piece = slice(start, start + length)
            index: Any = (..., piece, *[slice(None)] * (-axis - 1))
            masks = {
                edge: mask[index] if mask.ndim >= -axis and mask.shape[axis] > 1 else mask
                for edge, mask in active.items()
            }
            values[index[:-1]] = self.values(masks, noise.take(piece) if axis == -2 else noise)
        return values

    def outcomes(self, active: Masks, noise: Noise) -> Array:
        """The outcome in each world, under each draw."""
        reads, moving = self.problem.reads, self.problem.parents
        current: dict[str, _Cells] = {ROOT: {ROOT: (np.float64(1), EXACT)}}
        background: dict[str, _Cells] = {ROOT: {ROOT: (np.float64(0), EXACT)}}
        with np.errstate(all="ignore"):
            for node, finished in self._finished.items():
                if node in self._constant_background:
                    background[node] = self._constant_background[node]
                else:
                    inputs = {key: x for parent in reads[node] for key, x in background[parent].items()}
                    background[node] = self._evaluate(node, Scope(inputs, noise), None)
                    if not self.slots:
                        self._constant_background[node] = background[node]
                if node in moving:
                    inputs = {}
                    for parent in reads[node]:
                        mask, resting = active.get((parent, node)), background[parent]
                        for key, number in current.get(parent, resting).items():
                            inputs[key] = number if mask is None else choose(mask, number, resting[key])
                    current[node] = self._evaluate(node, Scope(inputs, noise), active)
                for parent in finished:
                    del background[parent]
                    current.pop(parent, None)
        outcome = self.problem.outcome
        return np.atleast_2d(current.get(outcome, background[outcome])[outcome][0])

    def ends(self, noise: Noise) -> Array:
        """The functional in the background and in the foreground, for each batch."""
        switch = np.array([False, True]).reshape(2, 1, 1)
        values = self.values({(ROOT, source): switch for source in self.problem.children[ROOT]}, noise)
        return np.broadcast_to(values, (2, noise.shape[0]))

    @cached_property
    def is_linear(self) -> bool:
        """Whether every world is the background plus a sum over paths that no noise touches."""
        problem = self.problem
        degrees: dict[str, int] = {}

        def of_leaf(leaf: Term) -> int:
            # Noise counts as a variable too, so that it may be added but may not be a slope.
            return degrees[leaf.name] if isinstance(leaf, Name) and leaf.name in degrees else 1

        for node, term in problem.equations.items():
            if node not in problem.parents:
                degrees[node] = min(1, analysis.degree(term, of_leaf))
            elif problem.reads[node] == (ROOT,) and not any(True for _ in analysis.slots(term)):
                continue
            elif analysis.degree(term, of_leaf) > 1:
                return False
        return True

    @cached_property
    def _codes(self) -> dict[str, list[tuple[Cell, Code]]]:
        return compile_equations(self.problem.equations, self.source.inputs)

    @cached_property
    def _constant_background(self) -> dict[str, _Cells]:
        return {}

    @cached_property
    def _finished(self) -> dict[str, list[str]]:
        """Each node, with the parents that it is the last to read."""
        last_reader = {parent: node for node, parents in self.problem.reads.items() for parent in parents}
        finished: dict[str, list[str]] = {node: [] for node in self.problem.reads}
        for parent, node in last_reader.items():
            finished[node].append(parent)
        return finished

    @cached_property
    def _chunk(self) -> int:
        """How many elements an array may have, given how many arrays are alive at once."""
        alive = most = 0
        sizes = {node: len(members) for node, members in self.problem.members.items()}
        for node, finished in self._finished.items():
            alive += sizes.get(node, 1)
            # A sum holds all its terms at once.
            most = max(most, alive + len(self.problem.reads[node]) + self._operations[node])
            alive -= sum(sizes.get(parent, 1) for parent in finished if parent != ROOT)
        return max(
            1, min(_CHUNK, 2 * MAX_FLOATS // ((3 if self.slots else 2) * most // 2 + 2 * len(self.slots) + 1))
        )

    def _evaluate(self, node: str, scope: Scope, active: Masks | None) -> _Cells:
        cells = {}
        for key, code in self._codes[node]:
            number = code(scope)
            if not np.isfinite(number[0]).all():
                faults = ~np.isfinite(number[0]) & (active or {}).get(NEEDED, True)
                if faults.any():
                    raise self._undefined(node, number[0], faults, scope, active)
            cells[key] = scope.values[key] = limited(number)
        return cells

    def _undefined(
        self, node: str, value: Array, faults: Array, scope: Scope, active: Masks | None
    ) -> UndefinedValue:
        arrays = [value, *(number[0] for number in scope.values.values()), *(active or {}).values()]
        shape = np.broadcast_shapes(*set(map(np.shape, arrays)))
        place = np.unravel_index(np.argmax(np.broadcast_to(faults, shape)), shape)

        def at(array: Array) -> Any:
            return np.broadcast_to(array, shape)[place]

        def named(key: Cell) -> str:
            return key if isinstance(key, str) else self.problem.members[key[0]][key[1]]

        show = self.source.inputs.show
        inputs = [f"{named(key)} = {show(at(x))}" for key, (x, _) in scope.values.items() if key != ROOT]
        edges = [edge for edge in self.problem.edges if active is not None and at(active.get(edge, True))]
        changed = listed([end for start, end in edges if start == ROOT]) or "none"
        shown = listed([f"{start} -> {end}" for start, end in edges if start != ROOT]) or "none"
        fault = "overflows a float" if np.isinf(at(value)) else "is not a finite real number"
        return UndefinedValue(
            f"{self.stated.describe(node)} {fault}{' where ' * bool(inputs)}{listed(inputs)}"
            f"{', for some of its noise' * any(True for _ in analysis.slots(self.problem.equations[node]))} "
            f"(changed sources: {changed}; active edges: {shown}). "
            "Guard the equation with `if`, or choose a change that keeps it defined in every mixed world."
        )
