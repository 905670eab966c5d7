"""A batch of noise.

Each slot's uniform number U is held as its normal score, the z with Phi(z) = U. That makes the commonest
draw a multiplication, and keeps both tails accurate. The population's row is one more slot.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from scipy.special import ndtr

Array: TypeAlias = np.ndarray
"""A NumPy array, or a NumPy number, which broadcasts like one."""
Scores: TypeAlias = dict[int, Array]

MEAN = -1
"""The slot of a draw that stands for its distribution's mean."""
ROW = -2
"""The slot that picks the population's row."""
RATIO = -3
"""Where noise was drawn with a tilt, this slot holds each draw's true density over the tilted one."""
SALT = -4
"""Where rounding errors are simulated, this slot holds the random bits that seed them."""

_BELOW_ONE = 1 - 2.0**-53


def scalar(value: float) -> Array:
    """A number that has an array's attributes, and that overflows as an array does."""
    return cast(Array, np.float64(value))


@dataclass
class Uniform:
    """One slot's uniform numbers, which are never 0 or 1."""

    score: Array

    @cached_property
    def lower(self) -> Array:
        """U."""
        return np.clip(ndtr(self.score), 1e-300, _BELOW_ONE)

    @cached_property
    def upper(self) -> Array:
        """1 - U."""
        return np.clip(ndtr(-self.score), 1e-300, _BELOW_ONE)


class Gate(NamedTuple):
    """A comparison, a conjunction or a product, as it was evaluated."""

    value: Array
    operands: Sequence[Array]
    """For a comparison, the difference of its sides."""


@dataclass
class Noise:
    """Normal scores by slot. An array has one row for each independent batch, or one for all."""

    scores: Mapping[int, Array]
    shape: tuple[int, int] = (1, 1)
    weights: Array | None = None
    """The probability of each place in a batch, where the batch holds every case that can arise."""
    batches: Array | None = None
    """The rows in use. They are gathered late, so that many worlds can share a few batches."""
    gates: list[Gate] | None = None
    """If this is a list, each test that is evaluated adds itself."""
    _uniforms: dict[int, Uniform] = field(default_factory=dict, init=False)

    def __getitem__(self, slot: int) -> Uniform:
        if slot not in self._uniforms:
            score = self.scores[slot]
            if self.batches is not None and np.ndim(score) and len(score) > 1:
                score = score[self.batches]
            self._uniforms[slot] = Uniform(score)
        return self._uniforms[slot]

    @cached_property
    def ratios(self) -> Array | None:
        return self[RATIO].score if RATIO in self.scores else None

    @cached_property
    def salts(self) -> Array | None:
        return self[SALT].score if SALT in self.scores else None

    def take(self, places: Array | slice) -> "Noise":
        """The batches at ``places``."""
        if self.shape[0] == 1:
            return self
        batches = (np.arange(self.shape[0]) if self.batches is None else self.batches)[places]
        return Noise(self.scores, (len(batches), self.shape[1]), self.weights, batches)
