"""Means and standard errors of samples that arrive in batches."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from symrsv.numeric.noise import Array


@dataclass(frozen=True)
class Moments:
    """For each quantity, its samples' mean and the sums of their squared and cubed deviations.

    Deviations are in the quantity's ``unit``, so that their cubes neither overflow nor vanish.
    """

    count: int
    mean: Array
    squares: Array
    cubes: Array
    unit: Array

    @classmethod
    def of(cls, samples: Array, unit: Array) -> "Moments":
        """The moments of each row."""
        shifted = samples - samples[:, :1]
        shift = shifted.mean(axis=1)
        deviations = (shifted - shift[:, None]) / unit[:, None]
        squares = deviations * deviations
        cubes = (squares * deviations).sum(axis=1)
        return cls(samples.shape[1], samples[:, 0] + shift, squares.sum(axis=1), cubes, unit)

    def __add__(self, other: "Moments") -> "Moments":
        # Pébay's formulas for merging central moments.
        a, b = self.count, other.count
        n, step = a + b, other.mean - self.mean
        gap = step / self.unit
        squares = self.squares + other.squares + gap**2 * (a * b / n)
        cubes = self.cubes + other.cubes + gap**3 * (a * b * (a - b) / n**2)
        cubes += 3 * gap * (a * other.squares - b * self.squares) / n
        return Moments(n, self.mean + step * (b / n), squares, cubes, self.unit)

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
