"""Functions with many steps: a discrete draw's quantile, a floor, and a threshold on a wave.

Poisson(2) and Poisson(2.01) at the same score differ only between two steps that lie close together. No rule
of quadrature would find those slivers, so the range is split at every step. So it is at each whole
number under a floor, and at each quarter of a wave that is compared with something.
"""

from collections.abc import Callable, Sequence

import numpy as np
import sympy
from scipy.special import ndtri

from symrsv.core.distributions import STANDARDS
from symrsv.core.distributions.kernels import Array
from symrsv.exact.noise.quadrature.arrays import ArrayArithmetic, on_arrays
from symrsv.exact.noise.quadrature.features import degree, waves_at_breaks
from symrsv.exact.noise.symbols import DrawQuantile

_FARTHEST_SCORE = 8.5
"""The steps beyond have less than 1e-16 of the probability."""
_MOST_STEPS, _MOST_WHOLE_VALUES = 4_000_000, 100_000
"""In all rows together."""


class StepsUnknown(Exception):
    """The steps cannot be listed, so the integral has no value that can be trusted."""


def lattices_in(body: sympy.Expr) -> list[sympy.Expr]:
    """Expressions at each of whose whole values the range is to be split."""
    calls, tests = body.atoms(sympy.floor, sympy.ceiling, sympy.frac), body.atoms(sympy.Eq, sympy.Ne)
    # A test of being whole holds at single points, which a split would only put in the rule's way.
    floors = {call.args[0] for call in calls if all({*test.args} != {call, *call.args} for test in tests)}
    floors |= {call.args[0] / call.args[1] for call in body.atoms(sympy.Mod)}
    quarters = {2 * call.args[0] / sympy.pi for call in waves_at_breaks(body)}
    return sorted(floors | quarters, key=sympy.default_sort_key)


def whole_values(line: Callable[..., Array], outer: Sequence[Array], ends: Array) -> Array:
    """Where a linear function is whole, between each row's two ``ends``. Too many are left to the rule."""
    start, slope = _start_and_slope(line, outer)
    reached = np.sort(start + slope * ends, axis=1)
    count = np.nan_to_num(np.diff(reached)).max() + 2
    count = count if count < _MOST_WHOLE_VALUES / len(reached) else 0
    return (np.floor(reached[:, :1]) + np.arange(int(count)) - start) / slope


def _start_and_slope(line: Callable[..., Array], outer: Sequence[Array]) -> tuple[Array, Array]:
    """Of a function that is linear in its last variable, in each row."""
    start, following = (line(*outer, np.array([[at]])) for at in (0.0, 1.0))
    return start, following - start


def staircases_in(body: sympy.Expr) -> list[DrawQuantile]:
    calls = sorted(body.atoms(DrawQuantile), key=sympy.default_sort_key)
    return [call for call in calls if STANDARDS[str(call.args[0])].kind != "continuous"]


class Staircase:
    """A quantile as a function of the last of the ``symbols``."""

    def __init__(self, call: DrawQuantile, symbols: Sequence[sympy.Symbol]) -> None:
        name, score, *shape = call.args
        if degree(score, symbols[-1]) != 1 or any(arg.has(symbols[-1]) for arg in shape):
            raise StepsUnknown
        self._standard, self._quantile = STANDARDS[str(name)], ArrayArithmetic().quantile(str(name))
        self._score, self._shape = on_arrays(score, symbols), [on_arrays(arg, symbols[:-1]) for arg in shape]

    def steps(self, outer: Sequence[Array], size: int) -> Array:
        """Where the variable passes a step, with one row for each point of the ``outer`` variables."""
        shape = [np.broadcast_to(arg(*outer), (size, 1)) for arg in self._shape]
        least, most = (self._quantile(np.full((size, 1), way * _FARTHEST_SCORE), *shape) for way in (-1, 1))
        count = np.nan_to_num(most - least).max() + 1
        if count * size > _MOST_STEPS:
            raise StepsUnknown
        below, above = self._standard.array_tails(least + np.arange(count), *shape)
        scores = np.where(below < 0.5, ndtri(below), -ndtri(above))
        start, slope = _start_and_slope(self._score, outer)
        return (scores - start) / slope
