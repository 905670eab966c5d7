"""One variable of an integral on arrays: its coordinate, and where to split its range.

Everything here works on many *rows* at once: one for each point of the variables outside this one.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
import sympy
from numpy.typing import NDArray

from symrsv.core.distributions.kernels import Array
from symrsv.exact.noise.quadrature.arrays import log_of_product, on_arrays
from symrsv.exact.noise.quadrature.features import Effect, degree, of_count
from symrsv.exact.noise.quadrature.staircases import Staircase, whole_values
from symrsv.exact.noise.symbols import DrawQuantile, Variable

Rows = NDArray[np.intp]

_REACH = 130.0
"""The coordinate's ends, where an infinite range has reached about 10^56."""
_GRID = np.sinh(np.linspace(-1, 1, 41) * np.arcsinh(_REACH))
_DROPS = np.array([2.5, 11.0, 38.0])
"""The range is first split where the weight has fallen by e to these powers, which suits a normal."""
_MOST_FEATURES = 12
_UNUSABLE = (sympy.zoo, sympy.nan, sympy.oo, -sympy.oo, sympy.I, sympy.re, sympy.im, sympy.AccumBounds)


class Axis:
    """``outer`` has the values of the variables outside, each as a column with one entry a row."""

    def __init__(
        self,
        variables: Sequence[Variable],
        weights: Sequence[sympy.Expr],
        features: dict[sympy.Expr, Effect],
        staircases: Sequence[DrawQuantile],
        lattices: Sequence[sympy.Expr],
    ) -> None:
        """The last variable is this one. All the rest read it, and no variable inside it."""
        self.variable = variable = variables[-1]
        symbols, x = [variable.symbol for variable in variables], variable.symbol
        self.is_discrete = variable.is_discrete
        self.has_low, self.has_high = (not end.is_infinite for end in variable[1:3])
        self._limits = [
            on_arrays(sympy.S.Zero if end.is_infinite else end, symbols[:-1]) for end in variable[1:3]
        ]
        self.is_plain = self.has_low and self.has_high and not any(x in w.free_symbols for w in weights)
        """Whether its coordinate is the variable itself, since no density crowds it anywhere."""
        self.reach = _REACH * (1 if self.has_low else 8)
        self.log_weight = on_arrays(log_of_product(weights), symbols)
        self._is_shared = not {s for part in [*weights, *variable[1:3]] for s in part.free_symbols} - {x}
        self._shared_cuts = None if weights else np.array([[-self.reach, -9, -3, 0, 3, 9, self.reach]])
        self._staircases = [Staircase(call, symbols) for call in staircases]
        self._lattices = [on_arrays(line, symbols) for line in lattices if degree(line, x) == 1]
        self._features = [
            (on_arrays(g, symbols), degree(g, x), effect == Effect.BEND and g.free_symbols != {x})
            for g, effect in sorted(
                (of_count(features) if self.is_discrete else features).items(),
                key=lambda item: degree(item[0], x),
            )
            if g != x or effect > Effect.BEND
        ]

    def limits(self, outer: Sequence[Array]) -> tuple[Array, Array]:
        return self._limits[0](*outer), self._limits[1](*outer)

    def point(self, t: Array, outer: Sequence[Array]) -> tuple[Array, Array, Array]:
        """The variable at a coordinate, its derivative, and its distance from a finite upper end."""
        low, high = self.limits(outer)
        if self.has_low and self.has_high:
            if self.is_plain:
                return low + (high - low) * t, (high - low) * np.ones(()), (high - low) * (1 - t)
            above, below = 1 / (1 + np.exp(-t)), 1 / (1 + np.exp(t))
            return low + (high - low) * above, (high - low) * above * below, (high - low) * below
        if self.has_low:
            return low + (grown := np.exp(t)), grown, low
        # Nearly the variable itself in the middle, and its logarithm far out.
        return (x := 8 * np.sinh(t / 8)), np.sqrt(1 + x * x / 64), low

    def coordinate(self, x: Array, outer: Sequence[Array]) -> Array:
        """It is nan outside the range."""
        low, high = self.limits(outer)
        if self.is_plain:
            return np.where((low < x) & (x < high), (x - low) / (high - low), np.nan)
        if self.has_low:
            return np.log((x - low) / (high - x) if self.has_high else x - low)
        return 8 * np.arcsinh(x / 8)

    def panels(self, outer: Sequence[Array], size: int) -> tuple[Rows, Array, Array]:
        """Intervals of the coordinate that cover each row's range: their rows, starts and ends."""
        cuts = np.broadcast_to(first := self.cuts(outer), (size, first.shape[1]))
        steps = [staircase.steps(outer, size) for staircase in self._staircases]
        if self._lattices:
            bulk = self.point(cuts if self.is_plain else cuts[:, [1, -2]], outer)[0]
            steps += [whole_values(line, outer, bulk) for line in self._lattices]
        for points in steps:
            cuts = _with_cuts(cuts, self.coordinate(points, outer))
        for g, order, is_optional in self._features:
            if order <= 2:
                found = self.coordinate(_polynomial_landmarks(g, order, outer, size, is_optional), outer)
            elif is_optional:
                continue
            else:
                found = self._searched_landmarks(g, outer, cuts)
            cuts = _with_cuts(cuts, found)
        rows, places = np.nonzero(cuts[:, 1:] - cuts[:, :-1] > 1e-14 * np.abs(cuts[:, 1:]))
        return rows, cuts[rows, places], cuts[rows, places + 1]

    def count_landmarks(self, outer: Sequence[Array], size: int) -> Array:
        """For a count, each row's landmarks. One that is not known is infinite."""
        columns = [
            _polynomial_landmarks(g, order, outer, size, False) if order <= 2 else np.full((size, 1), np.inf)
            for g, order, _ in self._features
        ]
        return np.hstack([np.empty((size, 0)), *columns])

    def cuts(self, outer: Sequence[Array]) -> Array:
        """The coordinate's ends and, between them, where the weight has fallen from its top."""
        if self.is_plain:
            return np.array([[0.0, 1.0]])
        if self._shared_cuts is not None:
            return self._shared_cuts

        def height(t: Array) -> Array:
            x, stretch, _ = self.point(t, outer)
            if self.is_discrete:
                x, stretch = np.rint(x), np.maximum(stretch, 1)
            return np.nan_to_num(self.log_weight(*outer, x) + np.log(stretch), nan=-np.inf, neginf=-np.inf)

        # Past 10^12, a count's probability is lost in the rounding of its logarithm.
        grid = np.clip(_GRID, -2, 28) if self.is_discrete else _GRID * (self.reach / _REACH)
        top = _top(height, np.unique(grid)[None, :])
        levels = height(top) - np.concatenate([_DROPS[::-1], _DROPS])
        near, far = top + 0 * levels, np.repeat([grid[0], grid[-1]], len(_DROPS)) + 0 * levels
        near, far = near - top, far - top
        for _ in range(10):  # by halving the logarithm of the distance, which may be of any size
            middle = np.sign(far) * np.sqrt(np.maximum(np.abs(near), 1e-12) * np.abs(far))
            above = height(top + middle) > levels
            near, far = np.where(above, middle, near), np.where(above, far, middle)
        ends = np.full((len(top), 1), self.reach)
        cuts = np.sort(np.hstack([-ends, np.nan_to_num(top + far), ends]), axis=1)
        if self._is_shared:
            self._shared_cuts = cuts = cuts[:1]
        return cuts

    def _searched_landmarks(self, g: Callable[..., Array], outer: Sequence[Array], cuts: Array) -> Array:
        """Zeros and extremes of any feature, between points that are spread over the panels so far."""
        parts = 32 if len(cuts) < 2_000 else 6
        shares = np.arange(parts) / parts + 1e-9
        grid = (cuts[:, :-1, None] + np.diff(cuts)[:, :, None] * shares).reshape(len(cuts), -1)
        grid = np.hstack([grid, cuts[:, -1:] - 1e-9 * np.diff(cuts[:, -2:])])

        def values(t: Array, rows: Rows | slice = slice(None)) -> Array:
            at = [column[rows] for column in outer]
            return g(*at, self.point(t, at)[0]) + 0 * t

        rises = np.diff(values(grid))
        rows, places = np.nonzero(rises[:, :-1] * rises[:, 1:] < 0)
        sign = np.sign(rises[rows, places])[:, None]
        brackets = np.stack([grid[rows, places + k] for k in range(3)], axis=1)
        extremes = _by_row(rows, _top(lambda t: sign * values(t, rows), brackets)[:, 0], cuts)
        grid = np.sort(np.hstack([grid, extremes]), axis=1)
        signs = np.sign(values(grid))
        rows, places = np.nonzero(signs[:, :-1] * signs[:, 1:] < 0)
        left, right, sign = grid[rows, places, None], grid[rows, places + 1, None], signs[rows, places, None]
        for _ in range(46):
            middle = (left + right) / 2
            is_before = np.sign(values(middle, rows)) == sign
            left, right = np.where(is_before, middle, left), np.where(is_before, right, middle)
        return np.hstack([extremes, _by_row(rows, left[:, 0], cuts)])


def _with_cuts(cuts: Array, found: Array) -> Array:
    """Each row's cuts in order, with those ``found`` that lie between its ends."""
    low, high = cuts[:, :1], cuts[:, -1:]
    return np.sort(np.hstack([cuts, np.where((found > low) & (found < high), found, high)]), axis=1)


def _by_row(rows: Rows, found: Array, cuts: Array) -> Array:
    """A table of what was found in each row, filled up with the range's end."""
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    table = np.repeat(cuts[:, -1:], ranks.max(initial=-1) + 1, axis=1)
    table[rows, ranks] = found
    return table


def _top(height: Callable[[Array], Array], grid: Array) -> Array:
    """Where each row is highest, by zooming in on the highest point of its grid."""
    for _ in range(20):
        heights = height(grid)
        grid, rows = np.broadcast_to(grid, heights.shape), np.arange(len(heights))
        best = np.argmax(heights, axis=1)
        left, right = np.maximum(best - 1, 0), np.minimum(best + 1, grid.shape[1] - 1)
        top = grid[rows, best, None]
        if not np.any(heights[rows, best] - np.minimum(heights[rows, left], heights[rows, right]) > 0.3):
            break
        start, stop = grid[rows, left, None], grid[rows, right, None]
        shares = np.arange(4) / 4
        grid = np.hstack([start + (top - start) * shares, top + (stop - top) * shares, stop])
    return top


def _polynomial_landmarks(
    g: Callable[..., Array], order: float, outer: Sequence[Array], size: int, vertex_only: bool
) -> Array:
    """The zeros and the vertex of a feature that is linear or quadratic in the variable."""
    before, c, after = np.broadcast_to(g(*outer, np.array([[-1.0, 0.0, 1.0]])), (size, 3)).T[:, :, None]
    a, b = (after + before) / 2 - c, (after - before) / 2
    if order == 1:
        return -c / b
    if vertex_only:
        return -b / (2 * a)
    q = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
    return np.hstack([-b / (2 * a), q / a, c / q])


def projected(features: dict[sympy.Expr, Effect], variable: Variable) -> dict[sympy.Expr, Effect]:
    """The features that are left once this variable is integrated out: where its breaks meet, or end."""
    x = variable.symbol
    kept = {g: effect for g, effect in features.items() if x not in g.free_symbols}
    if variable.is_discrete:
        return kept
    lines = [(sympy.S.One, -end) for end in variable[1:3] if end.is_finite]
    crossings = []
    for g, effect in features.items():
        if effect > Effect.BEND and degree(g, x) in (1, 2):
            before, c, after = (g.xreplace({x: sympy.S(at)}) for at in (-1, 0, 1))
            a, b = sympy.expand((after + before) / 2 - c), sympy.expand((after - before) / 2)
            crossings += [b * b - 4 * a * c] if a != 0 else [b]
            lines += [(b, c)] if a == 0 else []
        if effect > Effect.BEND and degree(g, x) > 1:
            crossings += [g.xreplace({x: end}) for end in variable[1:3] if end.is_finite]
    crossings += [sympy.expand(b * d - a * c) for (a, b), (d, c) in combinations(lines, 2)]
    usable = [g for g in dict.fromkeys(crossings) if g.free_symbols and not g.has(*_UNUSABLE)]
    return kept | dict.fromkeys(usable[:_MOST_FEATURES], Effect.BREAK)
