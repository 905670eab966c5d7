"""Means and standard errors of samples that arrive in batches."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from symrsv.numeric.noise import Array

_LEAST_UNIT = 1e-300


@dataclass(frozen=True)
class Moments:
    """For each quantity, its samples' mean and the sums of their squared and cubed deviations.

    Deviations are in the quantity's ``unit``, about the largest of them, so that their cubes neither
    overflow nor vanish.
    """

    count: int
    mean: Array
    squares: Array
    cubes: Array
    unit: Array

    @classmethod
    def of(cls, samples: Array) -> "Moments":
        """The moments of each row."""
        deviations = samples - samples[:, :1]
        shift = deviations.mean(axis=1)
        deviations -= shift[:, None]
        unit = np.maximum(np.ptp(deviations, axis=1), _LEAST_UNIT)
        deviations /= unit[:, None]
        squares = deviations * deviations
        cubes = np.einsum("ij,ij->i", squares, deviations)
        return cls(samples.shape[1], samples[:, 0] + shift, squares.sum(axis=1), cubes, unit)

    def __add__(self, other: "Moments") -> "Moments":
        # Pébay's formulas for merging central moments.
        a, b = self.count, other.count
        n, step = a + b, other.mean - self.mean
        unit = np.maximum.reduce([self.unit, other.unit, np.abs(step)])
        first, second, gap = self._in(unit), other._in(unit), step / unit
        squares = first.squares + second.squares + gap**2 * (a * b / n)
        cubes = first.cubes + second.cubes + gap**3 * (a * b * (a - b) / n**2)
        cubes += 3 * gap * (a * second.squares - b * first.squares) / n
        return Moments(n, self.mean + step * (b / n), squares, cubes, unit)

    def _in(self, unit: Array) -> "Moments":
        ratio = self.unit / unit
        return Moments(self.count, self.mean, self.squares * ratio**2, self.cubes * ratio**3, unit)

    @property
    def spread(self) -> Array:
        """The samples' standard deviation."""
        return self.unit * np.sqrt(self.squares / self.count)

    @property
    def standard_error(self) -> Array:
        """An error of which 1.96 on each side cover the truth about 95% of the time.

        The usual formula falls short of that for few samples, and for skewed ones, where the runs that saw
        too few of the large values also report too small a spread. Student's t mends the first. For the
        second, two more values of the skew's own size are counted, as in Agresti and Coull's interval for a
        proportion. Both corrections vanish as samples grow.
        """
        n = self.count
        event = self.cubes / np.where(self.squares > 0, self.squares, 1)
        widening = stdtrit(n - 1, 0.975) / ndtri(0.975)
        return widening * self.unit * np.sqrt((self.squares + 2 * event**2) / (n * (n - 1)))
