"""The noise of one evaluation: variables of polynomials, and axes of points with their masses.

Arrays end in the axes (worlds, parameter sets, rows). Each listed draw adds one axis in front.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod, sqrt

import numpy as np
from scipy.special import ndtr, ndtri, roots_hermitenorm

from symrsv.numeric.noise import Array
from symrsv.numeric.quadrature.batch import Sample, joint_moment, joint_points
from symrsv.numeric.quadrature.designs import TooMuch
from symrsv.numeric.quadrature.laws import gumbel_max, same_quantile
from symrsv.numeric.quadrature.polynomials import Polynomial, Value, number, powers, terms_of, variable

_SUMMED_WHILE_SAMPLING = 64
"""How many combinations of discrete values are still summed where other noise is sampled."""


class MustList(Exception):
    """Noise or switches that cannot stay variables of a polynomial."""

    def __init__(self, slots: frozenset[Hashable], switches: int = 0) -> None:
        self.slots, self.switches = slots, switches


@dataclass(frozen=True)
class Variable:
    """A normal score, a sample's value, or the mark of a function that is already averaged over ``slots``."""

    slots: frozenset[Hashable]
    sample: str | None = None
    is_mark: bool = False

    @property
    def is_normal(self) -> bool:
        return self.sample is None and not self.is_mark


@cache
def hermite(order: int) -> tuple[Array, Array]:
    """Gauss-Hermite points and masses for a standard normal."""
    points, weights = roots_hermitenorm(order)
    return points, weights / weights.sum()


class Points:
    """Lists the values of draws, and averages over them.

    With ``uniforms``, which gives each slot's sampled numbers, all continuous noise shares one axis.
    """

    def __init__(
        self,
        order: int,
        most: float,
        samples: Mapping[str, Sample],
        uniforms: Callable[[Hashable], Array] | None = None,
        size: int = 1,
    ) -> None:
        self.order, self.most, self.samples, self.uniforms = order, most, samples, uniforms
        self.variables: list[Variable] = []
        self.masses: list[Array] = [np.full((size, 1, 1, 1), 1 / size)] if uniforms else []
        """For each axis, from the innermost, the masses given the axes within."""
        self.smooth_axes: list[int] = []
        """Those of quadrature points, which say nothing reliable about a jump."""
        self.inner = 1
        """The most points of a quadrature that was summed on the spot."""
        self.is_exact = uniforms is None
        self._listed: dict[Hashable, Array] = {}
        self._ranges: dict[Hashable, tuple[Array, Array]] = {}
        self._choices: dict[Hashable, tuple[Array, int]] = {}

    @property
    def size(self) -> int:
        return prod(len(masses) for masses in self.masses)

    @property
    def reach(self) -> float:
        """The normal score out to which a count's values are listed."""
        return 2 + 1.35 * sqrt(self.order)

    def make_room(self, points: float) -> None:
        if self.size * points > self.most:
            raise TooMuch

    def will_sum(self, count: float) -> bool:
        return not self.uniforms or self.size // len(self.masses[0]) * count <= _SUMMED_WHILE_SAMPLING

    def variable(self, found: Variable, coefficient: Array | None = None) -> Polynomial:
        if found not in self.variables:
            self.variables.append(found)
        return variable(self.variables.index(found), number(1) if coefficient is None else coefficient)

    def spread(self, array: Array, axis: int | None = None) -> Array:
        """The array with its first axis moved out to a new one, or to ``axis``."""
        rank = 4 + (len(self.masses) if axis is None else axis)
        return array.reshape(len(array), *[1] * (rank - array.ndim), *array.shape[1:])

    def _add_axis(self, masses: Array, is_smooth: bool = False) -> None:
        self.make_room(len(masses))
        if is_smooth:
            self.smooth_axes.append(len(self.masses))
            self.is_exact = False
        self.masses.append(masses)

    def is_smooth_noise(self, array: Array) -> bool:
        """Whether the array varies over quadrature points."""
        return any(np.ndim(array) >= 4 + axis and array.shape[-4 - axis] > 1 for axis in self.smooth_axes)

    def scores(self, slot: Hashable) -> Array:
        """The slot's normal scores."""
        if slot not in self._listed and self.uniforms:
            self._listed[slot] = ndtri(self.uniforms(slot))
        elif slot not in self._listed:
            self._listed[slot], masses = map(self.spread, hermite(self.order))
            self._add_axis(masses, is_smooth=True)
        return self._listed[slot]

    def observed(self, slot: Hashable, name: str, sharing: Sequence[str]) -> Array:
        """The values of a sample, which shares its quantile with the others in its slot."""
        if (slot, name) in self._listed:
            return self._listed[slot, name]
        samples = [self.samples[other] for other in sharing]
        if not self.uniforms or self.will_sum(4 * sum(sample.values.shape[1] for sample in samples)):
            values, masses, is_exact = joint_points(samples, self.order)
            for other, array in zip(sharing, values, strict=True):
                self._listed[slot, other] = self.spread(array.T[:, :, None])
            self._add_axis(self.spread(masses.T[:, :, None]), is_smooth=not is_exact)
        else:
            levels = ndtr(self.scores(slot))[None, :, :, 0]
            for other, sample in zip(sharing, samples, strict=True):
                self._listed[slot, other] = np.moveaxis(sample.quantiles(levels), 0, 2)
        return self._listed[slot, name]

    def ordered(self, slot: Hashable, values: Array, masses: Array) -> Array:
        """A draw with these values and masses, at the same quantile as any earlier one in its slot."""
        if slot in self._listed or not self.will_sum(len(values)) and slot not in self._ranges:
            return values[self._pick(masses, self.scores(slot))]
        masses = self.spread(masses)
        low, high = same_quantile(masses)
        if slot in self._ranges:
            old_low, old_high = self._ranges[slot]
            low, high = np.maximum(low, old_low), np.minimum(high, old_high)
            masses = _shares(np.maximum(high - low, 0))
        self._ranges[slot] = low, high
        values = self.spread(values)
        self._add_axis(masses)
        return values

    def is_sampled(self, slot: Hashable, count: float) -> bool:
        """Whether a discrete draw with so many values must be sampled."""
        return slot in self._listed or (slot not in self._ranges and not self.will_sum(count))

    def unordered(self, slot: Hashable, masses: Array) -> Array:
        """A choice among options, with the same Gumbel noise as an earlier one in its slot."""
        options = np.arange(len(masses), dtype=float)
        if (slot, 0) in self._listed or (slot not in self._choices and not self.will_sum(len(masses))):
            noise = [-np.log(-np.log(ndtr(self.scores((slot, place))))) for place in range(len(masses))]
            utilities = [np.log(mass) + gumbel for mass, gumbel in zip(masses, noise, strict=True)]
            return np.argmax(np.broadcast_arrays(*utilities), axis=0).astype(float)
        if slot in self._choices:
            first, axis = self._choices[slot]
            joint = gumbel_max(self.spread(first), self.spread(masses))
            # The earlier choice goes back to the axis that it already has.
            masses = _shares(np.swapaxes(joint, 1, -4 - axis)[:, 0])
        else:
            self._choices[slot] = masses, len(self.masses)
        options = self.spread(options)
        self._add_axis(self.spread(masses))
        return options

    @staticmethod
    def _pick(masses: Array, scores: Array) -> Array:
        return sum((ndtr(scores) > end for end in masses.cumsum(axis=0)[:-1]), np.zeros((), int))

    def mean(self, value: Value) -> dict[int, Array]:
        """The value's mean over all noise, as the coefficient of each product of symbolic switches."""
        sums: dict[int, Array] = {0: number(0)}
        moments: dict[int, Array | None] = {}
        by_slot: dict[tuple[tuple[int, int], ...], Array | None] = {}
        for (switches, noise), coefficient in terms_of(value).items():
            if noise not in moments:
                moments[noise] = self._moment(noise, by_slot)
            if (moment := moments[noise]) is not None:
                sums[switches] = sums.get(switches, 0.0) + (coefficient * moment if noise else coefficient)
        return {switches: self._summed(array) for switches, array in sums.items()}

    def _moment(self, noise: int, known: dict[tuple[tuple[int, int], ...], Array | None]) -> Array | None:
        """The mean of a product of variables, or None where it is 0."""
        groups: dict[Hashable, list[tuple[int, int]]] = {}
        for place, power in powers(noise):
            for slot in self.variables[place].slots:
                groups.setdefault(slot, []).append((place, power))
        product = number(1)
        for slot, group in groups.items():
            if tuple(group) not in known:
                known[tuple(group)] = self._slot_moment(slot, group)
            if (factor := known[tuple(group)]) is None:
                product = number(0)
            elif np.ndim(product) or product:
                product = product * factor
        return product if np.ndim(product) or product else None

    def _slot_moment(self, slot: Hashable, group: list[tuple[int, int]]) -> Array | None:
        found = [(self.variables[place], power) for place, power in group]
        if any(one.is_mark for one, _ in found):
            if sum(power for _, power in found) > 1:
                raise MustList(frozenset([slot]))
            return number(1)
        if found[0][0].is_normal:
            power = found[0][1]
            return None if power % 2 else np.arange(1.0, power, 2).prod()
        return joint_moment((self.samples[str(one.sample)], power) for one, power in found)[:, None]

    def _summed(self, array: Array) -> Array:
        while np.ndim(array) > 3:
            if len(array) == 1:
                array = array[0]
                continue
            masses = self.masses[array.ndim - 4]
            total = np.einsum("k...,k...->...", array, masses)
            # A combination that cannot occur may well be undefined.
            array = (
                total if np.isfinite(total).all() else np.where(masses == 0, 0, array * masses).sum(axis=0)
            )
        return array


def _shares(masses: Array) -> Array:
    total = masses.sum(axis=0)
    return masses / np.where(total == 0, 1, total)
