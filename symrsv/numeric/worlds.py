"""y(E), for many sets of active edges and many draws of the noise at once.

Each edge has a mask that says where it is active. Masks broadcast against each other, so a node is computed
only along the axes of the switches above it. The last two axes are the noise's: independent batches, and the
draws within a batch, over which the functional is taken.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from math import prod
from types import EllipsisType

import numpy as np

from symrsv.core.budget import check_clock
from symrsv.core.terms import Term, fold
from symrsv.model.problem import RATIO_SCALES, ROOT, Edge, Problem, Quantile
from symrsv.numeric import analysis, functionals
from symrsv.numeric.analysis import Cell
from symrsv.numeric.arithmetic import EXACT, Number, choose, limited
from symrsv.numeric.cells import Cells, census, finite_cells
from symrsv.numeric.compiler import compile_equations
from symrsv.numeric.faults import Fault
from symrsv.numeric.noise import Array, Noise, scalar
from symrsv.numeric.sampling.costs import Cost
from symrsv.numeric.sampling.tilt import Tilt
from symrsv.numeric.scope import Code, Scope
from symrsv.numeric.sources import NoiseSource

Masks = Mapping[Edge, Array]
"""Where each edge is active. One that is left out is active everywhere."""
NEEDED = (ROOT, ROOT)
"""The key of a further mask, outside which a world is a by-product of broadcasting and may be undefined."""

MAX_FLOATS = 2**24
"""The most that one stage of the work may hold: 128 MB."""
_CHUNK = 2**17
_MOST_CASES = 2**20
_SLIGHT = 1e-10
"""A draw that a tilt has made this much likelier may be undefined, since no plain run would meet it."""
_Values = dict[Cell, Number]


class Worlds:
    """The evaluator of one problem, or with ``addend`` of one term of its outcome."""

    def __init__(self, problem: Problem, source: NoiseSource, addend: Term | None = None) -> None:
        self.stated, self.source = problem, source
        if addend is not None:
            problem = problem.part(problem.outcome, addend)
        equation = problem.equations[problem.outcome]
        if problem.functional in ("mean", *RATIO_SCALES) and source.is_prior(analysis.slots(equation)):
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
        equation_steps = 6 * len(terms) + 2 * sum(map(analysis.operations, terms))
        self.call_steps = 20 + 2 * len(problem.edges) + equation_steps * (1 + bool(self.slots))
        """The steps of Python in one call."""
        self.tilt: Tilt | None = None
        """What makes rare events common, if any matter."""
        self._census: Noise | None = None
        if isinstance(problem.functional, Quantile) and self.census_size:
            self.use_census()

    def __getstate__(self) -> dict[str, object]:
        # Closures do not pickle, so each process compiles its own.
        return {name: value for name, value in vars(self).items() if name not in ("_codes", "_resting")}

    @cached_property
    def cells(self) -> dict[int, Cells]:
        """The slots that take finitely many values, and of which the evidence says nothing."""
        found = finite_cells(self.problem.equations.values(), self.source.inputs) if self.slots else {}
        return {slot: found[slot] for slot in self.slots if slot in found and self.source.is_prior([slot])}

    @property
    def census_size(self) -> int:
        """The number of cases that the noise can take, if they can be listed; otherwise 0."""
        if not self.random_slots or list(self.cells) != self.random_slots:
            return 0
        size = prod(map(len, self.cells.values()))
        return size if size * len(self.cells) <= _MOST_CASES or len(self.cells) == 1 else 0

    def use_census(self) -> None:
        """Go through every case in every world, so that no noise is sampled."""
        self._census = census(self.cells, self.source.fixed)
        self.batch, self.is_sampled = self.census_size, False

    @property
    def draw_steps(self) -> float:
        """The steps that one batch of noise takes to draw."""
        tilting = self.tilt.steps if self.tilt else 0
        return self.batch * (self.source.steps(self.slots) + tilting) if self.is_sampled else 0

    def steps(self, worlds: float) -> float:
        """The work of so many worlds, each under a batch of noise."""
        sorting = 15 * isinstance(self.problem.functional, Quantile)
        calls = 2 * min(1, self.batch / self._chunk)
        return worlds * (self.batch * (self.nanoseconds + sorting) / 1000 + calls * self.call_steps)

    def check_batch(self, steps: float) -> None:
        """Refuse a functional for which even one batch of noise is past the budget."""
        cost = Cost(self.steps(2) + self.draw_steps, 0, self.batch * (8 + len(self.slots)))
        if self.is_sampled and self.batch > 1:
            cost.check(
                steps, f"The {self.problem.functional} takes {self.batch:,} draws of the noise in each world"
            )

    def draw(self, rng: np.random.Generator, batches: int) -> Noise:
        if self.is_sampled:
            return self.source.draw(rng, self.slots, (batches, self.batch), self.tilt)
        return self._census or Noise(self.source.fixed)

    def values(self, active: Masks, noise: Noise) -> Array:
        """The functional in each world and batch."""
        return self._in_chunks(self._summaries, active, noise)

    def unchecked_outcomes(self, active: Masks, noise: Noise) -> Array:
        """The outcome in each world under batches of one draw. Where it is undefined, it is not finite."""
        return self._in_chunks(lambda masks, draws: self.outcomes(masks, draws, False)[..., 0], active, noise)

    def outcomes(self, active: Masks, noise: Noise, checked: bool = True) -> Array:
        """The outcome in each world, under each draw."""
        reads, moving = self.problem.reads, self.problem.parents
        current: dict[str, _Values] = {ROOT: {ROOT: (scalar(1), EXACT)}}
        background: dict[str, _Values] = {ROOT: {ROOT: (scalar(0), EXACT)}}
        is_constant = checked and not self.slots
        evaluate = partial(self._evaluate, noise=noise, checked=checked)
        with np.errstate(all="ignore"):
            for place, (node, finished) in enumerate(self._finished.items()):
                if place % 128 == 0:
                    check_clock()
                if is_constant and node in self._resting:
                    background[node] = self._resting[node]
                else:
                    inputs = {key: x for parent in reads[node] for key, x in background[parent].items()}
                    background[node] = evaluate(node, inputs, None)
                    if is_constant:
                        self._resting[node] = background[node]
                if node in moving:
                    inputs = {}
                    for parent in reads[node]:
                        mask, resting = active.get((parent, node)), background[parent]
                        for key, number in current.get(parent, resting).items():
                            inputs[key] = number if mask is None else choose(mask, number, resting[key])
                    current[node] = evaluate(node, inputs, active)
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
        return self.problem.functional not in RATIO_SCALES and analysis.is_linear(self.problem)

    @cached_property
    def _codes(self) -> dict[str, list[tuple[Cell, Code]]]:
        return compile_equations(self.problem.equations, self.source.inputs)

    @cached_property
    def _resting(self) -> dict[str, _Values]:
        """The background, where no noise touches it."""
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
            most = max(most, alive + len(self.problem.reads[node]) + _widest(self.problem.equations[node]))
            alive -= sum(sizes.get(parent, 1) for parent in finished if parent != ROOT)
        return max(
            1, min(_CHUNK, 2 * MAX_FLOATS // ((3 if self.slots else 2) * most // 2 + 2 * len(self.slots) + 1))
        )

    def _in_chunks(self, compute: Callable[[Masks, Noise], Array], active: Masks, noise: Noise) -> Array:
        """One number for each world and batch, computed in chunks of bounded size."""
        shape = np.broadcast_shapes(noise.shape, *{mask.shape for mask in active.values()})
        pieces = -(-prod(shape) // self._chunk)
        long_axes = [axis for axis in (-2, *range(-len(shape), -2)) if shape[axis] > 1]
        if pieces == 1 or not long_axes:
            return np.broadcast_to(compute(active, noise), shape[:-1])
        axis = long_axes[0]
        values, length = np.empty(shape[:-1]), max(1, shape[axis] // pieces)
        later_axes = (slice(None),) * (-axis - 2)
        for start in range(0, shape[axis], length):
            piece = slice(start, start + length)
            index: tuple[EllipsisType | slice, ...] = (..., piece, *later_axes, slice(None))
            masks = {
                edge: mask[index] if mask.ndim >= -axis and mask.shape[axis] > 1 else mask
                for edge, mask in active.items()
            }
            values[index[:-1]] = self._in_chunks(compute, masks, noise.take(piece) if axis == -2 else noise)
        return values

    def _summaries(self, active: Masks, noise: Noise) -> Array:
        with np.errstate(all="ignore"):
            value = functionals.summarise(self.problem.functional, self.outcomes(active, noise), noise)
        if self.problem.functional != "mean" and not np.isfinite(value).all():
            faults = ~np.isfinite(value)[..., None] & active.get(NEEDED, True)
            if faults.any():
                raise Fault(self.problem, faults, active).in_functional()
        return value

    def _evaluate(
        self, node: str, inputs: _Values, active: Masks | None, noise: Noise, checked: bool
    ) -> _Values:
        """A node's cells, in the background if no edges are ``active``."""
        scope, cells = Scope(inputs, noise), {}
        for key, code in self._codes[node]:
            value, _ = number = code(scope)
            if checked and not np.isfinite(value).all():
                faults = ~np.isfinite(value) & (active or {}).get(NEEDED, True)
                if noise.ratios is not None:
                    faults = faults & (np.isinf(value) | (noise.ratios > _SLIGHT))
                if faults.any():
                    fault = Fault(self.problem, faults, active, *(x for x, _ in inputs.values()))
                    raise fault.in_equation(node, self.stated, value, inputs, self.source.inputs)
            cells[key] = inputs[key] = limited(number)
        return cells


def _widest(term: Term) -> int:
    """About how many arrays a term holds at once. A sum holds all its terms."""
    return fold(term, lambda _, widths: max(widths, default=0) + len(widths))
