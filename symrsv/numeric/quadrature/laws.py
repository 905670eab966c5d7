"""Draws that take separate values, as lists of values with masses.

A node is evaluated twice, in the background and in the world at hand, with the same noise. So a law also
says how its two outcomes go together: through one quantile, or for unordered choices by the Gumbel-max rule.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import expit, ndtr, softmax

from symrsv.numeric.noise import Array


@dataclass(frozen=True)
class Observed:
    """A call that stands for a draw from the batch's sample of the same name."""

    slot: str


@dataclass(frozen=True)
class Ordinal:
    """A call on (index, cut 1, cut 2, ...) that gives how many cuts the index plus its noise passes."""

    slot: str
    is_probit: bool = False

    def masses(self, index: Array, *cuts: Array) -> Array:
        passed = [(ndtr if self.is_probit else expit)(index - cut) for cut in cuts]
        return -np.diff(stacked([np.ones(()), *passed, np.zeros(())]), axis=0)


@dataclass(frozen=True)
class Choice:
    """A call on utilities that gives the place of the greatest, after each has Gumbel noise added."""

    slot: str

    def masses(self, *utilities: Array) -> Array:
        return softmax(stacked(utilities), axis=0)


Law: TypeAlias = Observed | Ordinal | Choice


def stacked(arrays: Sequence[Array]) -> Array:
    return np.stack(np.broadcast_arrays(*arrays))


def same_quantile(masses: Array) -> tuple[Array, Array]:
    """Each value's range of upper-tail probability. The values lie along the first axis."""
    top = masses[::-1].cumsum(axis=0)[::-1]
    return np.concatenate([top[1:], np.zeros_like(top[:1])]), top


def gumbel_max(first: Array, second: Array) -> Array:
    """The probability of choosing j from ``second`` and i from ``first`` with the same noise, at [j, i].

    With D(r) = Σ max(p, r·q) over the options, both choose i with probability p_i / D(p_i/q_i). Otherwise
    it is p_i·q_j times the integral of 1/D² from p_j/q_j up to p_i/q_i, and D is linear between such ratios.
    """
    p, q = (np.maximum(masses, 1e-100) for masses in np.broadcast_arrays(first, second))
    ratios = p / q
    levels = np.maximum(p[None], ratios[:, None] * q[None]).sum(axis=1)
    order = ratios.argsort(axis=0)
    rising, rising_levels = np.take_along_axis(ratios, order, 0), np.take_along_axis(levels, order, 0)
    pieces = np.diff(rising, axis=0) / (rising_levels[1:] * rising_levels[:-1])
    integral = np.concatenate([np.zeros_like(pieces[:1]), pieces.cumsum(axis=0)])
    integral = np.take_along_axis(integral, order.argsort(axis=0), 0)
    joint = p[None] * q[:, None] * np.maximum(integral[None] - integral[:, None], 0)
    places = np.arange(len(p))
    joint[places, places] = p / levels
    return joint
