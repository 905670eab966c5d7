"""An integral over several variables, one inside the other, on arrays of floats.

Each variable's range is cut into *panels*, and each panel takes a Gauss-Legendre rule. The polynomial
through the rule's points says how good it is: its highest coefficients must be small, and it must predict
the integrand right next to the panel's ends, where a jump could hide. A panel that fails is halved. All the
panels of all the outer points are worked on together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sympy
from flint import arb
from numpy.polynomial import legendre
from numpy.typing import NDArray

from symrsv.core.budget import spend
from symrsv.core.distributions.kernels import Array
from symrsv.exact.noise.quadrature.arrays import log_of_product, on_arrays
from symrsv.exact.noise.quadrature.axes import Axis, Rows, projected
from symrsv.exact.noise.quadrature.features import features, is_smooth, weight_and_rest
from symrsv.exact.noise.quadrature.staircases import lattices_in, staircases_in
from symrsv.exact.noise.symbols import Variable

_CHUNK = 24_000
"""Points in one call of the integrand, which then stay in the cache."""
_POINTS_A_DIGIT = 2_500_000
"""About a twentieth of a second. Past twice this, the tolerance gives up a digit for every such stretch."""
_CHEAP_POINTS = 1_000_000
_FINEST = 1e-14
_ROUNDING = 1e-8
_PLAIN_HEIGHT = 150
_FARTHEST_LANDMARK = 2_000
_MOST_HALVINGS = 52
_LARGEST_COUNT = 1e12


class _Rule:
    """On [-1, 1]. Its last two points, next to the ends, have no weight and only test the rest."""

    def __init__(self, size: int) -> None:
        nodes, weights = legendre.leggauss(size)
        probes = np.array([-1, 1]) * (1 - 1e-10)
        self.gap = 1 - nodes[-1]
        self.points, self.weights = np.concatenate([nodes, probes]), np.concatenate([weights, [0, 0]])
        self.importance = np.concatenate([weights, [self.gap] * 2])
        coefficients = np.linalg.inv(legendre.legvander(nodes, size - 1))
        misses = np.hstack([legendre.legvander(probes, size - 1) @ coefficients, -np.eye(2)]) * self.gap
        highest = np.hstack([coefficients[-3:], np.zeros((3, 2))]) / size
        middle = np.hstack([coefficients[size // 2 - 1 : size // 2 + 2], np.zeros((3, 2))]) / size
        self.tests = np.vstack([middle, highest, misses]).T


class _Result(NamedTuple):
    """For each row: the integral, its error, and the integral of the absolute value."""

    value: Array
    error: Array
    size: Array


def integrate_nested(body: sympy.Expr, variables: Sequence[Variable], effort: int = 1) -> arb:
    """A rough pass finds the integral's size, and finer ones go on for as long as they are cheap."""
    with np.errstate(all="ignore"):
        nested = _Nested(body, variables, effort)
        best = rough = nested.run(np.inf, _Rule(8))
        if _PLAIN_HEIGHT < abs(nested.heaviest) < np.inf:
            nested.offset = float(np.rint(nested.heaviest))
            best = rough = nested.run(np.inf, _Rule(8))
        rule = _Rule(24 if len(variables) < 4 else 12)
        for accuracy in _accuracies(len(variables), nested.is_smooth):
            size, found = best.size, nested.run(accuracy * float(best.size), rule)
            if not found.size > size / 100:  # the rough pass had the size wrong
                found = nested.run(accuracy * float(found.size), rule)
            # Only a pass that ran out of points can be worse than the one before.
            best = found if best is rough or not found.error > best.error else best
            if nested.points > _CHEAP_POINTS * effort:
                break
        # An exponent's rounding grows with its size.
        radius = 2 * best.error + _FINEST * best.size * (1 + abs(nested.heaviest if best.size else 0) / 8)
    if not np.isfinite([best.value, radius]).all():
        return arb.nan()
    return arb(float(best.value), float(radius)) * arb(nested.offset).exp()


def _accuracies(variables: int, smooth: bool) -> tuple[float, ...]:
    if variables < 3:
        return (_FINEST,)
    return (1e-8,) if variables > 3 else (1e-12, _FINEST) if smooth else (1e-9, 1e-12, _FINEST)


def _is_free_count(variable: Variable, weights: Sequence[sympy.Expr]) -> bool:
    """Whether it is discrete, and its law reads no other variable."""
    parts = [variable.high, *(weight for weight in weights if weight.has(variable.symbol))]
    return variable.is_discrete and all(part.free_symbols <= {variable.symbol} for part in parts)


class _Nested:
    def __init__(self, body: sympy.Expr, variables: Sequence[Variable], effort: int) -> None:
        weights, rest = weight_and_rest(body, variables)
        # Inside an integral, a sum would give it a jump or a peak for every term, and none would be known.
        variables = sorted(variables, key=lambda variable: not _is_free_count(variable, weights))
        # A staircase's steps are found in its score, once all that its shape reads has a value.
        staircases, lattices = staircases_in(body), lattices_in(body)
        scores = {symbol for call in staircases for symbol in call.args[1].free_symbols}
        if not any(variable.high.free_symbols & scores for variable in variables):
            variables = sorted(variables, key=lambda variable: variable.symbol in scores)
        symbols = [variable.symbol for variable in variables]
        self.axes: list[Axis] = []
        found, inside = features(body), set[sympy.Basic]()
        for depth in reversed(range(len(variables))):
            x = symbols[depth]
            own = [w for w in weights if x in w.free_symbols and not inside & w.free_symbols]
            read = {g: effect for g, effect in found.items() if x in g.free_symbols}
            climbed, lines = (
                [part for part in parts if part.has(x) and not inside & part.free_symbols]
                for parts in (staircases, lattices)
            )
            self.axes.insert(0, Axis(variables[: depth + 1], own, read, climbed, lines))
            found, inside = projected(found, variables[depth]), inside | {x}
        self._can_skip = [
            not any(x in w.free_symbols and w.free_symbols - set(symbols[: depth + 1]) for w in weights)
            for depth, x in enumerate(symbols)
        ]
        # Near 1, a float of x has lost the digits of 1 - x, so those are carried beside it.
        mirrors = [sympy.Dummy() for _ in variables]
        mirrored = {v.high - v.symbol: m for v, m in zip(variables, mirrors, strict=True) if v.high == 1}
        order = [symbol for pair in zip(symbols, mirrors, strict=True) for symbol in pair]
        self._log_weight = on_arrays(log_of_product([w.xreplace(mirrored) for w in weights]), order)
        self._rest = on_arrays(rest.xreplace(mirrored), order)
        self._has_counts = any(axis.is_discrete for axis in self.axes) or body.has(sympy.gamma)
        self.is_smooth = is_smooth(body)
        self.offset, self.heaviest = 0.0, -np.inf
        """Results are in units of exp(offset), so that the greatest weight in a rough pass is in range."""
        self.points, self._effort, self._aim = 0, effort, np.inf

    @property
    def _tolerance(self) -> float:
        return self._aim * 10.0 ** np.clip(self.points / (_POINTS_A_DIGIT * self._effort) - 2, 0, 100)

    def run(self, tolerance: float, rule: _Rule) -> _Result:
        self.rule = rule
        # Each variable has about ten panels, and each of their points an inner integral.
        self._aim = tolerance / 10
        return _Result(*(part[0] for part in self._integrate([], np.ones(1))))

    def _integrate(self, outer: list[Array], importance: Array) -> _Result:
        """``outer`` has each outer variable and its mirror; ``importance`` weighs each row's error."""
        axis = self.axes[len(outer) // 2]
        return (self._sum if axis.is_discrete else self._integral)(axis, outer, importance)

    def _values(self, outer: list[Array], x: Array, mirror: Array, importance: Array) -> _Result:
        """The integrand, or the next integral in, at a table of points with one row for each of ``outer``."""
        depth = len(outer) // 2
        if depth + 1 == len(self.axes):
            self.points += x.size
            spend(100 + x.size / 30)
            log_weight = self._log_weight(*outer, x, mirror)
            rest = self._rest(*outer, x, mirror)
            if self._aim == np.inf:
                heights = np.where((rest != 0) & np.isfinite(rest + log_weight), log_weight, -np.inf)
                self.heaviest = max(self.heaviest, heights.max())
            value = np.broadcast_to(
                np.exp(log_weight - self.offset if self.offset else log_weight) * rest, x.shape
            )
            # The logarithm of a large count's probability is a small difference of large terms.
            largest = np.maximum.reduce(np.broadcast_arrays(x, *outer[::2])) if self._has_counts else None
            size = np.abs(value)
            return _Result(value, np.zeros(()) if largest is None else size * np.abs(largest) * 1e-14, size)
        is_live = importance > 0
        if self._can_skip[depth]:
            heights = np.broadcast_to(self.axes[depth].log_weight(*outer[::2], x), x.shape)
            is_live &= ~(heights < self._top(depth, outer) - 700)
        rows, places = np.nonzero(is_live)
        table = _Result(*np.zeros((3, *x.shape)))
        point = [column[rows] for column in outer]
        point += [np.broadcast_to(part, x.shape)[rows, places, None] for part in (x, mirror)]
        if len(rows):
            for whole, part in zip(table, self._integrate(point, 30 * importance[rows, places]), strict=True):
                whole[rows, places] = part
        return table

    def _top(self, depth: int, outer: list[Array]) -> Array:
        axis = self.axes[depth]
        cuts = axis.cuts(outer[::2])
        x = axis.point(cuts[:, cuts.shape[1] // 2, None], outer[::2])[0]
        return axis.log_weight(*outer[::2], np.rint(x) if axis.is_discrete else x)

    def _integral(self, axis: Axis, outer: list[Array], importance: Array) -> _Result:
        rows, starts, stops = axis.panels(outer[::2], len(importance))
        totals, is_known = np.zeros((3, len(importance))), np.zeros(len(importance), bool)
        step, before = _CHUNK // len(self.rule.points), np.full(len(rows), np.inf)
        for halvings in range(_MOST_HALVINGS + 1):
            failed, shares = [], np.zeros(len(rows))
            for first in range(0, len(rows), step):
                chunk = slice(first, first + step)
                at, start, stop = rows[chunk], starts[chunk], stops[chunk]
                found, own, has_values = self._panels(
                    axis, [c[at] for c in outer], start, stop, importance[at]
                )
                is_done = ~(own * importance[at] > self._tolerance) | (
                    own < 1e-16 * found.size + found.error / 8
                )
                # An error that is small, and no smaller for halving, is the integrand's own rounding.
                share = shares[chunk] = own / found.size
                is_done |= (share < _ROUNDING) & (share > before[chunk] / 1.5)
                is_done |= halvings == _MOST_HALVINGS
                for total, part in zip(totals, (found.value, found.error + own, found.size), strict=True):
                    total += np.bincount(at[is_done], part[is_done], len(importance))
                is_known[at[has_values]] = True
                failed.append(first + np.flatnonzero(~is_done))
            again = np.concatenate(failed) if failed else np.zeros(0, np.intp)
            if not len(again):
                break
            middles = (starts[again] + stops[again]) / 2
            rows, before = np.tile(rows[again], 2), np.tile(shares[again], 2)
            starts, stops = np.concatenate([starts[again], middles]), np.concatenate([middles, stops[again]])
        return _Result(np.where(is_known, totals[0], np.nan), totals[1], totals[2])

    def _panels(
        self, axis: Axis, outer: list[Array], start: Array, stop: Array, importance: Array
    ) -> tuple[_Result, Array, NDArray[np.bool_]]:
        """Each panel's result with the errors from inside, its own error, and whether it has any values."""
        rule, half = self.rule, (stop - start)[:, None] / 2
        x, stretch, mirror = axis.point(start[:, None] + half * (1 + rule.points), outer[::2])
        stretch = stretch * half
        is_innermost = len(outer) // 2 + 1 == len(self.axes)
        shares = importance if is_innermost else importance[:, None] * stretch * rule.importance
        found = self._values(outer, x, mirror, shares)
        values, sizes, errors = found.value * stretch, found.size * stretch, found.error * stretch
        unknown, has_values = np.zeros(len(start)), np.ones(len(start), bool)
        if not np.isfinite(values.sum()):
            # What overflowed is taken to be like its neighbours, so it matters unless they do not.
            is_finite = np.isfinite(values)
            values, sizes, errors = (np.where(is_finite, part, 0) for part in (values, sizes, errors))
            has_values &= is_finite.any(axis=1)
            unknown = np.where(is_finite[:, :-2].all(axis=1), 0, 10 * sizes.max(axis=1) / half[:, 0])
        tests = np.abs(values @ rule.tests)
        middle, own = tests[:, :3] @ np.ones(3), tests[:, 3:] @ np.ones(5)
        if self.is_smooth:  # then the coefficients go on falling, and the rule is exact to twice their degree
            own *= np.clip(np.nan_to_num(30 * own / middle), 1e-3, 1)
        own += unknown
        inner = np.broadcast_to(errors, values.shape) @ rule.weights
        if not axis.is_plain:  # and so is what lies beyond the coordinate's ends
            ends = np.abs(np.stack([start, stop], axis=1)) == axis.reach
            inner += np.where(ends, sizes[:, -2:] * 100 / half, 0).sum(axis=1)
        return _Result(values @ rule.weights, inner, sizes @ rule.weights), own, has_values

    def _sum(self, axis: Axis, outer: list[Array], importance: Array) -> _Result:
        """Adds the terms where the weight is not negligible, and then ever longer blocks on either side."""
        shape = len(importance), 1
        low, high = (np.broadcast_to(end, shape)[:, 0] for end in axis.limits(outer[::2]))
        high = high if axis.has_high else np.full(len(low), np.inf)
        start, stop = low, high
        if not axis.is_plain:
            window = axis.point(axis.cuts(outer[::2])[:, [1, -2]], outer[::2])[0]
            start, stop = np.broadcast_to(window, (len(low), 2)).T
            start, stop = np.maximum(np.floor(start) - 1, low), np.minimum(np.ceil(stop) + 1, high)
        marks = axis.count_landmarks(outer[::2], len(low))
        for mark in marks.T:  # a rare event may lie well outside the weight's window
            is_near = (mark > start - _FARTHEST_LANDMARK) & (mark < stop + _FARTHEST_LANDMARK)
            start = np.where(is_near, np.clip(np.floor(mark) - 1, low, start), start)
            stop = np.where(is_near, np.clip(np.ceil(mark) + 1, stop, high), stop)
        rows = np.flatnonzero(stop < _LARGEST_COUNT)
        is_inside = np.isinf(marks) | ((marks >= start[:, None]) & (marks <= stop[:, None]))
        is_eventful = np.asarray(is_inside.any(axis=1))
        totals = np.zeros((3, len(low)))
        totals[0, ~(stop < _LARGEST_COUNT)] = np.nan
        totals[:, rows] = self._terms(outer, rows, start[rows], stop[rows], importance, is_eventful)
        for way, edge in (-1, start), (1, stop):
            live, edge, length = rows, edge.copy(), np.ceil((stop - start) / 8) + 2
            for _ in range(30):
                live = live[(edge[live] > low[live]) if way < 0 else (edge[live] < high[live])]
                if not len(live):
                    break
                far = np.clip(edge[live] + way * length[live], low[live], high[live])
                first, last = (far, edge[live] - 1) if way < 0 else (edge[live] + 1, far)
                block = self._terms(outer, live, first, last, importance, is_eventful)
                totals[:, live] += block
                edge[live], length[live] = far, 2 * length[live]
                matters = (block[2] > 1e-17 * totals[2, live]) & (
                    block[2] * importance[live] > self._tolerance / 100
                )
                totals[1, live[~matters]] += block[2][~matters]
                live = live[matters]
            totals[1, live] = np.inf
        return _Result(*totals)

    def _terms(
        self,
        outer: list[Array],
        rows: Rows,
        start: Array,
        stop: Array,
        importance: Array,
        is_eventful: NDArray[np.bool_],
    ) -> Array:
        """The sums from ``start`` to ``stop``. A long one with no landmark is first tried in strides."""
        totals, pending = np.zeros((3, len(rows))), np.arange(len(rows))
        for most in 256, 4096, 65536, 2**20:
            limits = np.where(is_eventful[rows[pending]], max(most, 65536), most)
            strides = 2 * np.floor((stop - start)[pending] / (2 * limits)) + 1
            counts = ((stop - start)[pending] // strides + 1).astype(np.intp)
            sums = np.zeros((4, len(pending)))
            owners = np.repeat(np.arange(len(pending)), counts)
            steps = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
            for first in range(0, len(owners), _CHUNK):
                owner, step = owners[first : first + _CHUNK], steps[first : first + _CHUNK]
                at, k = rows[pending[owner]], (start[pending[owner]] + strides[owner] * step)[:, None]
                found = self._values(
                    [c[at] for c in outer], k, 1 - k, (importance[at] * strides[owner] / 10)[:, None]
                )
                value, error, size = (np.broadcast_to(part, k.shape)[:, 0] for part in found)
                for total, part in zip(sums, (value, error, size, value * (1 - 2 * (step % 2))), strict=True):
                    total += np.bincount(owner, part, len(pending)) * strides
            # The even and the odd strides are two estimates.
            doubt = np.where(strides > 1, 4 * np.abs(sums[3]), 0)
            totals[:, pending] = sums[0], sums[1] + doubt, sums[2]
            pending = pending[(doubt * importance[rows[pending]] > self._tolerance) & (doubt > 8 * sums[1])]
            if not len(pending):
                break
        return totals
