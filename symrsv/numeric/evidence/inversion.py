"""Solving one observation for one draw of the noise, its *pivot*, given all the other draws.

The *gap* is the node's value minus the observed one. Its zeros, as a function of the pivot's normal score,
are intervals (for a discrete value) or points (for a continuous one). The pivot is drawn from its own
distribution within those zeros, and their probability is the likelihood of the other draws.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import log, pi

import numpy as np

from symrsv.core.terms import Term
from symrsv.numeric import analysis
from symrsv.numeric.arithmetic import Number, limited
from symrsv.numeric.cells import log_probability_between, scores_between
from symrsv.numeric.compiler import compile_equations
from symrsv.numeric.inputs import Inputs
from symrsv.numeric.noise import Array, Noise, Scores
from symrsv.numeric.scope import Code, Scope

LEVER = 2.0**30
"""A line's slope is read from points this far apart, so that its offset costs no digits."""
_RESOLUTION = 1e-13
"""The relative width of an observed point. A value that has a probability outweighs any density by it."""
_POINT = 1e-7
_BISECTIONS = 52
_STEP = 1e-5


class System:
    """Equations that are evaluated with every edge active, and in which an undefined value is no error."""

    def __init__(self, equations: Mapping[str, Term], inputs: Inputs) -> None:
        self.equations, self.inputs = equations, inputs
        self.steps = sum(map(analysis.nanoseconds, equations.values())) / 500

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_codes"}

    @cached_property
    def _codes(self) -> dict[str, list[tuple[analysis.Cell, Code]]]:
        return compile_equations(self.equations, self.inputs)

    def evaluate(self, scores: Scores) -> dict[analysis.Cell, Number]:
        scope = Scope({}, Noise(scores))
        for ((key, code),) in self._codes.values():
            scope.values[key] = limited(code(scope))
        return scope.values


@dataclass(frozen=True)
class _Zeros:
    """Intervals in which the gap is 0, with one row for each value of the other draws."""

    low: Array
    high: Array
    log_mass: Array

    def draw(self, rng: np.random.Generator, count: int) -> tuple[Array, Array, Array]:
        """Scores within the zeros, the zeros' log probability, and whether each score is a lone point."""
        top = np.maximum(self.log_mass.max(axis=1, keepdims=True), -1e300)
        ends = np.cumsum(np.exp(self.log_mass - top), axis=1)
        targets = rng.random(count) * ends[:, -1]
        places = (
            np.searchsorted(ends[0], targets) if len(ends) == 1 else (ends < targets[:, None]).sum(axis=1)
        )
        rows = np.arange(len(ends))
        low, high = self.low[rows, places], self.high[rows, places]
        is_point = low == high
        scores = low if is_point.all() else np.where(is_point, low, scores_between(rng, low, high))
        return scores, np.broadcast_to(top[:, 0] + np.log(ends[:, -1]), count), is_point


class Observation:
    """One observed node. The last equation of ``system`` is its gap."""

    def __init__(
        self, system: System, slots: frozenset[int], pivots: list[int], continuous: bool, size: float
    ):
        self.system, self.slots, self.pivots, self.continuous = system, slots, pivots, continuous
        self.node = next(reversed(list(system.equations)))
        self.log_resolution = log(_RESOLUTION * (size or 1))
        self.is_affine = {
            pivot: analysis.score_degrees(system.equations, {pivot})[self.node] in (0, 1) for pivot in pivots
        }
        alone = len(slots) == 1
        inner = np.linspace(-8, 8, 4097 if alone else 65 if continuous else 17)
        outer = (
            np.geomspace(9, 1e15, 400 if alone else 24) if continuous else np.array([37.0 if alone else 12.0])
        )
        self.grid = np.concatenate([-outer[::-1], inner, outer])
        evaluations = sum(
            3 if affine else len(self.grid) + 2 * _BISECTIONS for affine in self.is_affine.values()
        )
        self.steps = 0.2 + system.steps * (1 + evaluations * (not alone))
        self._lone_zeros: _Zeros | None = None

    def gap(self, scores: Scores) -> Array:
        shape = np.broadcast_shapes(*(np.shape(scores[slot]) for slot in self.slots))
        return np.broadcast_to(self.system.evaluate(scores)[self.node][0], shape)

    def impose(self, rng: np.random.Generator, scores: Scores, count: int) -> Array:
        """Redraw a pivot in ``scores`` so that the observation holds, and return the log likelihood."""
        if not self.pivots:
            return np.where(self.gap(scores) == 0, 0, -np.inf)
        # A pivot finds no zeros where it has no effect, as in an untaken branch. So every pivot is tried, and
        # they share each zero by how strongly they move the gap there.
        solutions, log_weights = [], []
        for pivot in self.pivots:
            solution, log_weight, is_point = self._zeros(pivot, scores).draw(rng, count)
            if len(self.pivots) > 1:
                squares = {
                    other: self._slope(scores | {pivot: solution}, other) ** 2 for other in self.pivots
                }
                share = np.nan_to_num(squares[pivot] / sum(squares.values()))
                log_weight = log_weight + np.log(np.where(is_point, share, 1 / len(self.pivots)))
            solutions.append(solution)
            log_weights.append(log_weight)
        chosen = (
            np.argmax(log_weights + rng.gumbel(size=(len(solutions), count)), axis=0) if solutions[1:] else 0
        )
        for place, (pivot, solution) in enumerate(zip(self.pivots, solutions, strict=True)):
            scores[pivot] = np.where(chosen == place, solution, scores[pivot])
        return np.logaddexp.reduce(log_weights)

    def is_out_of_reach(self, scores: Scores) -> bool:
        """Whether the node can take a continuum of values that no pivot moves, so that no draw hits them."""
        gaps = self.gap(scores).ravel()
        for pivot in self.pivots if self.continuous else ():
            gaps = np.where(self._slope(scores, pivot) == 0, gaps, np.nan)
        gaps = gaps[np.isfinite(gaps)]
        return len(np.unique(gaps)) > 0.9 * len(gaps) > 5

    def _slope(self, scores: Scores, pivot: int) -> Array:
        step = _STEP * (1 + np.abs(scores[pivot]))
        ahead, behind = (self.gap(scores | {pivot: scores[pivot] + move}) for move in (step, -step))
        return (ahead - behind) / (2 * step)

    def _zeros(self, pivot: int, scores: Scores) -> _Zeros:
        if self._lone_zeros is not None:
            return self._lone_zeros
        others = {slot: scores[slot] for slot in self.slots if slot != pivot}
        zeros = self._line_zeros(pivot, others) if self.is_affine[pivot] else self._grid_zeros(pivot, others)
        if not others:
            self._lone_zeros = zeros
        return zeros

    def _line_zeros(self, pivot: int, others: Scores) -> _Zeros:
        offset, far = self.gap(others | {pivot: np.array([[0], [LEVER]])})[..., None]
        slope = (far - offset) / LEVER
        root = np.where(slope == 0, 0, -offset / slope)
        log_mass = np.where(slope == 0, np.where(offset == 0, 0, -np.inf), self._log_point(root, slope))
        reach = np.where(slope == 0, 40, 0)
        return _Zeros(root - reach, root + reach, np.where(np.isnan(log_mass), -np.inf, log_mass))

    def _grid_zeros(self, pivot: int, others: Scores) -> _Zeros:
        """The zeros in each step of the grid, over which the gap is taken to be monotone.

        A step is all zeros if both its ends are, and has none if they have one sign. The others are searched.
        """
        gaps = self.gap({slot: score[:, None] for slot, score in others.items()} | {pivot: self.grid[None]})
        left, right = gaps[:, :-1], gaps[:, 1:]
        low, high = (np.broadcast_to(ends, left.shape).copy() for ends in (self.grid[:-1], self.grid[1:]))
        all_zeros = (left == 0) & (right == 0)
        log_mass = np.where(all_zeros, log_probability_between(self.grid[:-1], self.grid[1:]), -np.inf)

        steps = np.nonzero((np.sign(left) * np.sign(right) <= 0) & ~all_zeros)
        context = {slot: score[steps[0]] for slot, score in others.items()}
        first, last = self._bisect(pivot, context, low[steps], high[steps], np.sign(right - left)[steps])
        nearer_end = np.minimum(np.abs(left), np.abs(right))[steps]
        found = self._weigh(pivot, context, first, last, nearer_end)
        low[steps], high[steps], log_mass[steps] = found.low, found.high, found.log_mass
        return _Zeros(low, high, log_mass)

    def _bisect(
        self, pivot: int, context: Scores, low: Array, high: Array, direction: Array
    ) -> tuple[Array, Array]:
        """The first score at which the gap has reached 0, and the last at which it has not passed 0."""
        below, above = np.stack([low, low]), np.stack([high, high])
        for _ in range(_BISECTIONS):
            middle = (below + above) / 2
            rising = direction * self.gap(context | {pivot: middle})
            passed = np.stack([rising[0] >= 0, rising[1] > 0])
            below, above = np.where(passed, below, middle), np.where(passed, middle, above)
        return above[0], below[1]

    def _weigh(self, pivot: int, context: Scores, first: Array, last: Array, nearer_end: Array) -> _Zeros:
        """What lies from ``first`` to ``last``: an interval of zeros, a lone root, or a jump across 0.

        ``nearer_end`` is the gap's size at the end of the grid's step where it is smaller.
        """
        centre = (first + last) / 2
        is_point = self.continuous & (last - first < _POINT * (1 + np.abs(centre)))
        is_zero = np.abs(self.gap(context | {pivot: centre})) <= 1e-9 * is_point * nearer_end
        # A root on a point of the grid is found from both sides.
        point = self._log_point(centre, self._slope(context | {pivot: centre}, pivot)) - log(2) * (
            nearer_end == 0
        )
        log_mass = np.where(is_point, point, log_probability_between(first, last))
        log_mass = np.where(is_zero & ~np.isnan(log_mass), log_mass, -np.inf)
        return _Zeros(np.where(is_point, centre, first), np.where(is_point, centre, last), log_mass)

    def _log_point(self, root: Array, slope: Array) -> Array:
        log_density = -(root * root + log(2 * pi)) / 2 - np.log(np.maximum(np.abs(slope), 1e-300))
        return log_density + self.log_resolution
