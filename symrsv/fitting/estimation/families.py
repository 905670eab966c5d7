"""Each family's likelihood, as the derivatives that Newton's method needs.

A row's log likelihood depends on the parameters through one or more *indexes*, each a matrix times some of
the parameters. Arrays have one row for each set of parameters, and one column for each row of the data.
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy import special

from symrsv.formats.models.regression import ORDINAL, Regression

LEAST_DISPERSION = 1e-6
"""A negative binomial's dispersion stops here, where it is a Poisson."""


class Index(NamedTuple):
    matrix: np.ndarray
    places: slice


class Derivatives(NamedTuple):
    slopes: list[np.ndarray]
    """Of the log likelihood, in each index."""
    curvatures: dict[tuple[int, int], np.ndarray | float]
    """Minus its second derivatives, for each pair of indexes in which they are not 0, in rising order."""


class Family:
    """Least squares. ``matrix`` stands for the design, in whatever basis the caller works in."""

    is_quadratic = True
    """Whether one Newton step is exact."""

    def __init__(self, regression: Regression, matrix: np.ndarray) -> None:
        self.regression, self.matrix, self.y = regression, matrix, regression.response
        self.offset = regression.offset.values if regression.offset else 0.0
        self.indexes = [Index(matrix, slice(0, matrix.shape[1]))]

    def derivatives(self, index: np.ndarray, *others: np.ndarray) -> Derivatives:
        return Derivatives([self.y - self.offset - index], {(0, 0): 1.0})

    def means(self, index: np.ndarray, *others: np.ndarray) -> np.ndarray:
        """Under a log link, each row's mean; for a node with states, its chance of each. One set only."""
        return np.exp(index + self.offset).T

    def limited(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """The new parameters, pulled back to where they are valid."""
        return new


class Logit(Family):
    is_quadratic = False

    def __init__(self, regression: Regression, matrix: np.ndarray) -> None:
        super().__init__(regression, matrix)
        self.trials = regression.trials.values if regression.trials else 1.0

    def derivatives(self, index: np.ndarray, *others: np.ndarray) -> Derivatives:
        chance = 1 / (1 + np.exp(-self.offset - index))
        expected = self.trials * chance
        return Derivatives([self.y - expected], {(0, 0): expected * (1 - chance)})

    def means(self, index: np.ndarray, *others: np.ndarray) -> np.ndarray:
        chance = (special.expit if type(self) is Logit else special.ndtr)(index + self.offset)
        return (self.trials * chance if self.regression.trials else np.vstack([1 - chance, chance])).T


class Probit(Logit):
    def derivatives(self, index: np.ndarray, *others: np.ndarray) -> Derivatives:
        index = index + self.offset
        if not self.regression.trials:
            sign = 2 * self.y - 1
            slope = sign * _mills(sign * index)
            return Derivatives([slope], {(0, 0): slope * (slope + index)})
        up, down = _mills(index), _mills(-index)
        gain, loss = self.y * up, (self.trials - self.y) * down
        return Derivatives([gain - loss], {(0, 0): gain * (up + index) + loss * (down - index)})


def _mills(x: np.ndarray) -> np.ndarray:
    """The normal density over its distribution function."""
    x = np.maximum(x, -37)
    return _normal_density(x) / special.ndtr(x)


def _normal_density(x: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * x * x) / np.sqrt(2 * np.pi)


class Poisson(Family):
    is_quadratic = False

    def derivatives(self, index: np.ndarray, *others: np.ndarray) -> Derivatives:
        mean = np.exp(index + self.offset)
        return Derivatives([self.y - mean], {(0, 0): mean})


class Gamma(Family):
    is_quadratic = False

    def derivatives(self, index: np.ndarray, *others: np.ndarray) -> Derivatives:
        ratio = self.y * np.exp(-self.offset - index)
        return Derivatives([ratio - 1], {(0, 0): ratio})


class NegativeBinomial(Family):
    """The last parameter is the logarithm of the dispersion, which is orthogonal to the others."""

    is_quadratic = False

    def __init__(self, regression: Regression, matrix: np.ndarray) -> None:
        super().__init__(regression, matrix)
        self.indexes.append(Index(np.ones((len(matrix), 1)), slice(matrix.shape[1], None)))
        self.counts, self.places = np.unique(self.y, return_inverse=True)

    def derivatives(self, index: np.ndarray, *others: np.ndarray) -> Derivatives:
        y, mean, shape = self.y, np.exp(index + self.offset), np.exp(-others[0][:, :1])
        share = shape / (shape + mean)
        slope, curvature = (y - mean) * share, mean * share * (shape + y) / (shape + mean)
        if self.regression.has_fixed_dispersion:
            return Derivatives([slope, 0 * slope], {(0, 0): curvature, (1, 1): 1.0})
        digamma, trigamma = (
            (special.polygamma(k, self.counts + shape) - special.polygamma(k, shape))[:, self.places]
            for k in (0, 1)
        )
        first = shape * (digamma - np.log1p(mean / shape)) - slope
        second = first + shape**2 * trigamma + share * (mean + slope)
        return Derivatives([slope, -first], {(0, 0): curvature, (1, 1): -second})

    def limited(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        new[:, -1] = np.maximum(new[:, -1], np.log(LEAST_DISPERSION))
        return new


class Ordinal(Family):
    """The indexes are the distances to the thresholds above and below the row's state."""

    is_quadratic = False

    def __init__(self, regression: Regression, matrix: np.ndarray) -> None:
        super().__init__(regression, matrix)
        cuts = np.arange(len(regression.states) - 1)
        self.indexes = [
            Index(np.hstack([-matrix, self.y[:, None] == cuts + below]), slice(None)) for below in (0, 1)
        ]
        self.ends = 1e3 * (self.y == len(cuts)) - self.offset, -1e3 * (self.y == 0) - self.offset

    def derivatives(self, index: np.ndarray, *others: np.ndarray) -> Derivatives:
        upper, lower = index + self.ends[0], others[0] + self.ends[1]
        if self.regression.family == "ordinal":
            top, bottom = special.expit(upper), special.expit(lower)
            densities, bends = (top * (1 - top), bottom * (1 - bottom)), (1 - 2 * top, 1 - 2 * bottom)
        else:
            top, bottom = special.ndtr(upper), special.ndtr(lower)
            densities, bends = (_normal_density(upper), _normal_density(lower)), (-upper, -lower)
        mass = np.maximum(top - bottom, 1e-100)
        up, down = densities[0] / mass, -densities[1] / mass
        curvatures = {(0, 0): up * (up - bends[0]), (0, 1): up * down, (1, 1): down * (down - bends[1])}
        return Derivatives([up, down], curvatures)

    def means(self, index: np.ndarray, *others: np.ndarray) -> np.ndarray:
        regression, count = self.regression, self.matrix.shape[1]
        latent = regression.design.matrix @ regression.estimates[:count] + self.offset
        link = special.expit if regression.family == "ordinal" else special.ndtr
        return np.diff(link(regression.estimates[count:] - latent[:, None]), prepend=0, append=1)

    def limited(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """No gap between two thresholds shrinks by more than half."""
        gaps, new_gaps = (np.diff(theta[:, self.matrix.shape[1] :]) for theta in (old, new))
        shrinkage = (1 - new_gaps / gaps).max(axis=1, initial=0.5)
        return old + (new - old) * (0.5 / shrinkage)[:, None]


class Multinomial(Family):
    """One index for each state but the first."""

    is_quadratic = False

    def __init__(self, regression: Regression, matrix: np.ndarray) -> None:
        super().__init__(regression, matrix)
        count = matrix.shape[1]
        starts = range(0, count * (len(regression.states) - 1), count)
        self.indexes = [Index(matrix, slice(start, start + count)) for start in starts]

    def derivatives(self, index: np.ndarray, *others: np.ndarray) -> Derivatives:
        chances = special.softmax([np.zeros_like(index), index, *others], axis=0)[1:]
        slopes = [(self.y == state) - chance for state, chance in enumerate(chances, 1)]
        pairs = combinations_with_replacement(range(len(chances)), 2)
        return Derivatives(slopes, {(i, j): chances[i] * ((i == j) - chances[j]) for i, j in pairs})

    def means(self, index: np.ndarray, *others: np.ndarray) -> np.ndarray:
        return special.softmax(np.vstack([np.zeros_like(index), index, *others]), axis=0).T


LIKELIHOODS: dict[str, type[Family]] = {
    **dict.fromkeys(("normal", "empirical", "lognormal"), Family),
    "gamma": Gamma,
    "logit": Logit,
    "probit": Probit,
    "poisson": Poisson,
    "negative-binomial": NegativeBinomial,
    **dict.fromkeys(ORDINAL, Ordinal),
    "multinomial": Multinomial,
}
