"""The errors that the samples' own spread cannot show, for each quantity of a run."""

import numpy as np

from symrsv.numeric.noise import Array
from symrsv.numeric.sampling.moments import Moments
from symrsv.numeric.sampling.probes import Probe

_RULE_OF_THREE = 3 / 1.96
"""An event that n samples never met has a probability below 3/n, with 95% confidence."""
_NEGLIGIBLE = 1e-11
"""The simulated rounding errors are about ten times the real ones, so this leaves twelve digits right."""


class Doubts:
    """What probes found for ``count`` quantities, of which the last is a level and not a change."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.rounding, self.event, self.unseen, self.jump = np.zeros((4, count))
        self.is_alike = True

    def add(self, row: int, probe: Probe, leverage: float, batch: int) -> None:
        """``leverage`` is the share of an event's size that a sample takes on: 0 if samples cannot differ."""
        self.rounding[row] += probe.rounding
        self.is_alike &= probe.is_alike
        if leverage:
            self.event[row] += leverage * probe.reach
            self.unseen[row] += leverage * probe.unseen / max(1, batch / 2)  # under a tilt, half are plain
            self.jump[row] += probe.jump / 2

    def sampling_errors(self, moments: Moments) -> Array:
        """The errors that more samples would reduce."""
        chance = _RULE_OF_THREE / moments.count
        never_differed = moments.spread <= np.minimum(16 * self.rounding, _NEGLIGIBLE * self.event + 1e-300)
        errors = np.where(never_differed, chance * self.event, moments.standard_error)
        errors = np.where((self.event == 0) & (moments.spread <= 16 * self.rounding), 0, errors)
        return np.maximum(errors, chance * self.unseen)

    def settled(self, means: Array, errors: Array) -> tuple[Array, Array]:
        """The final values and errors, given the errors that more samples would reduce.

        An error stays 0 only for a value with about twelve right digits, or for one that is 0 to twelve
        digits both of 1 and of the largest value.
        """
        is_zero = np.abs(means) <= self.rounding
        largest = np.abs(means[:-1])[~is_zero[:-1]].max(initial=0)
        scales = np.where(is_zero, min(1, largest or self.is_alike), np.abs(means))
        shows = (errors > 0) | (self.rounding > _NEGLIGIBLE * scales)
        errors = np.hypot(np.hypot(errors, self.rounding * shows), self.jump)
        return np.where(is_zero & (self.rounding <= _NEGLIGIBLE * scales), 0, means), errors

    def blur(self, means: Array, errors: Array) -> bool:
        """Whether rounding is the greater part of some error, and reaches the sixth digit."""
        return bool((self.rounding > np.maximum(errors, 1e-6 * np.abs(means[:-1]).max()))[:-1].any())
