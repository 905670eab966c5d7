"""A batch of noise.

Each slot's uniform number U is held as its normal score, the z with Phi(z) = U. That makes the commonest
draw a multiplication, and keeps both tails accurate. The population's row is one more slot.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr

Array = Any
"""A NumPy array, or a number that broadcasts like one."""

ROW = -2
"""The slot that picks the population's row."""
MEAN = -1
"""The slot of a draw that stands for its distribution's mean."""

_BELOW_ONE = 1 - 2.0**-53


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


@dataclass
class Noise:
    """Normal scores by slot. An array has one row for each independent batch, or one for all."""

    scores: Mapping[int, Array]
    shape: tuple[int, int] = (1, 1)
    weights: Array = None
    """The probability of each place in a batch, where the batch is a whole population."""
    batches: Array = None
    """The rows in use. They are gathered late, so that many worlds can share a few batches."""
    _uniforms: dict[int, Uniform] = field(default_factory=dict, init=False)

    def __getitem__(self, slot: int) -> Uniform:
        if slot not in self._uniforms:
            score = self.scores[slot]
            shared = self.batches is None or np.ndim(score) == 0 or len(score) == 1
            self._uniforms[slot] = Uniform(score if shared else score[self.batches])
        return self._uniforms[slot]

    def take(self, places: Array) -> "Noise":
        """The batches at ``places``, an array of indices or a slice."""
        if self.shape[0] == 1:
            return self
        batches = (np.arange(self.shape[0]) if self.batches is None else self.batches)[places]
        return Noise(self.scores, (len(batches), self.shape[1]), self.weights, batches)
