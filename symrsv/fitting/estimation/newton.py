"""Refitting one regression under many sets of row weights at once.

A resample is the table with each row counted 0, 1, 2, ... times. So a thousand resamples are a matrix of
weights, their normal equations are one matrix product, and a few Newton steps from the full fit settle them
all. The work is done on an orthonormal basis of the design, which keeps it accurate for columns such as a
year and its square.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from symrsv.fitting.estimation.families import LEAST_DISPERSION, LIKELIHOODS, Derivatives
from symrsv.formats.models.regression import LEAST_SQUARES, Regression

_STEPS = 30
_LONGEST_STEP, _SETTLED_STEP = 3, 1e-4
"""In any row's index. Newton's method squares its error, so the last step leaves about 1e-8."""
_RIDGE = 1e-11
"""Against the mean curvature. A coefficient of which the rows say nothing then stays where it was."""
_PIECE = 2**18


@dataclass
class Refits:
    """One row for each set of weights."""

    estimates: np.ndarray
    separated: np.ndarray
    """Whether some coefficient runs off to infinity. It is left where the fitted values no longer move."""
    lost: np.ndarray
    """Whether some level, or combination of levels, has no row."""
    residuals: np.ndarray | None = None
    """For least squares."""


class Likelihood:
    """The likelihood of one regression."""

    def __init__(self, regression: Regression) -> None:
        self.regression, design = regression, regression.design.matrix
        triangle = np.linalg.qr(design, mode="r") / np.sqrt(len(design))
        inverse = np.linalg.inv(triangle)
        self.family = LIKELIHOODS[regression.family](regression, design @ inverse)
        self.has_scale = regression.family in (*LEAST_SQUARES, "gamma")
        self.has_logarithm = regression.family == "negative-binomial"
        rest = np.eye(0 if self.has_scale else len(regression.extras))
        self.to_basis = block_diag(*[triangle] * len(regression.coefficients), rest)
        self.from_basis = block_diag(*[inverse] * len(regression.coefficients), rest)
        self.freedom = regression.size / max(regression.size - design.shape[1], 1)
        """The factor that makes a mean squared residual unbiased."""

    def forget(self) -> None:
        """Drop what was worked out at the regression's estimates, after those have changed."""
        for name in ("at_estimates", "information", "_slopes_of_estimates"):
            vars(self).pop(name, None)

    def _parameters(self, estimates: np.ndarray) -> np.ndarray:
        theta = self.to_basis @ estimates[: len(self.to_basis)]
        if self.has_logarithm:
            theta[-1] = np.log(max(theta[-1], LEAST_DISPERSION))
        return theta[None]

    def _indexes(self, theta: np.ndarray) -> list[np.ndarray]:
        return [theta[:, places] @ matrix.T for matrix, places in self.family.indexes]

    @cached_property
    def at_estimates(self) -> Derivatives:
        with np.errstate(all="ignore"):
            return self.family.derivatives(*self.fitted_indexes)

    @property
    def fitted_indexes(self) -> list[np.ndarray]:
        return self._indexes(self._parameters(self.regression.estimates))

    @property
    def fitted_index(self) -> np.ndarray:
        """The linear predictor, with its offset."""
        return self.fitted_indexes[0][0] + self.family.offset

    def _information(self, derivatives: Derivatives, weights: np.ndarray) -> np.ndarray:
        indexes, size = self.family.indexes, len(self.to_basis)
        total = np.zeros((len(weights), size, size))
        for (i, j), curvature in derivatives.curvatures.items():
            block = _cross_products(indexes[i].matrix, indexes[j].matrix, weights * curvature)
            total[:, indexes[i].places, indexes[j].places] += block
            if i != j:
                total[:, indexes[j].places, indexes[i].places] += block.transpose(0, 2, 1)
        places = np.arange(size)
        # Away from its maximum, a likelihood may curve upward in a dispersion.
        diagonal = abs(total[:, places, places])
        ridge = _RIDGE * diagonal.sum(axis=1, keepdims=True) / max(size, 1) + 1e-300
        total[:, places, places] = diagonal + ridge
        if self.has_logarithm:  # Its curvature rightly vanishes toward a Poisson.
            total[:, -1, -1] = diagonal[:, -1] + 1e-300
        return total

    def refit(self, weights: np.ndarray, steps: int = _STEPS) -> Refits:
        """The estimates under each row of ``weights``, starting from the regression's own."""
        regression, family = self.regression, self.family
        weights, lost = self._with_every_state(weights)
        theta = np.repeat(self._parameters(regression.estimates), len(weights), axis=0)
        active, derivatives = np.arange(len(weights)), self.at_estimates
        with np.errstate(all="ignore"):
            for count in range(steps):
                rows = weights if len(active) == len(weights) else weights[active]
                if count:
                    derivatives = family.derivatives(*self._indexes(theta[active]))
                information = self._information(derivatives, rows)
                if not count:
                    lost |= self._is_singular(information)
                gradient = np.zeros_like(theta[active])
                for (matrix, places), slope in zip(family.indexes, derivatives.slopes, strict=True):
                    gradient[:, places] += (rows * slope) @ matrix
                step = np.nan_to_num(np.linalg.solve(information, gradient[:, :, None])[:, :, 0])
                if family.is_quadratic:
                    theta, active = theta + step, active[:0]
                    break
                step = family.limited(theta[active], theta[active] + step) - theta[active]
                reach = np.max([abs(index).max(axis=1) for index in self._indexes(step)], axis=0)
                theta[active] += step / np.maximum(1, reach / _LONGEST_STEP)[:, None]
                if not len(active := active[reach > _SETTLED_STEP]):
                    break
            return self._refits(theta, weights, np.isin(np.arange(len(weights)), active), lost)

    def _with_every_state(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights, with half a row's worth for each state that they leave out, and where they did so."""
        regression, lost = self.regression, np.zeros(len(weights), bool)
        for state in range(len(regression.states)):
            rows = regression.response == state
            if (absent := weights @ rows == 0).any():
                one_row = 1 if regression.is_frequency else regression.weights.mean()
                weights, lost = weights + np.outer(absent, one_row * rows / rows.sum() / 2), lost | absent
        return weights, lost

    def _is_singular(self, information: np.ndarray) -> np.ndarray:
        size = len(self.to_basis) - self.has_logarithm
        if not size:
            return np.zeros(len(information), bool)
        spectrum = np.linalg.eigvalsh(np.nan_to_num(information[:, :size, :size]))
        return spectrum[:, 0] < 10 * _RIDGE * spectrum[:, -1]

    def _refits(
        self, theta: np.ndarray, weights: np.ndarray, separated: np.ndarray, lost: np.ndarray
    ) -> Refits:
        estimates = theta @ self.from_basis.T
        if self.has_logarithm:
            estimates[:, -1] = np.exp(estimates[:, -1])
        if not self.has_scale:
            return Refits(estimates, separated, lost)
        (residuals,) = self.family.derivatives(*self._indexes(theta)).slopes
        scale = self.freedom * np.einsum("bn,bn,bn->b", weights, residuals, residuals) / weights.sum(axis=1)
        return Refits(np.column_stack([estimates, scale]), separated, lost, residuals)

    @cached_property
    def information(self) -> np.ndarray:
        """At the estimates, in the basis, and for a scale of 1."""
        return self._information(self.at_estimates, self.regression.weights[None])[0]

    @property
    def is_flat(self) -> bool:
        """Whether the likelihood has no curvature left in some direction, as after separation."""
        return bool(self._is_singular(self.information[None])[0])

    @cached_property
    def _slopes_of_estimates(self) -> np.ndarray:
        """How the estimates move with the parameters in the basis."""
        slopes = self.from_basis.copy()
        if self.has_logarithm:
            dispersion = self.regression.estimates[-1]
            is_free = dispersion > 2 * LEAST_DISPERSION and not self.regression.has_fixed_dispersion
            slopes[-1, -1] = dispersion * is_free
        return slopes

    def model_covariance(self) -> np.ndarray:
        """The covariance of the estimates if the family is right, for rows of equal weight."""
        regression, slopes = self.regression, self._slopes_of_estimates
        if not self.has_scale:
            return slopes @ np.linalg.solve(self.information, slopes.T)
        scale, rows = regression.estimates[-1], regression.size
        spread = (2 + 6 * scale * (regression.family == "gamma")) * scale**2 * self.freedom / rows
        return block_diag(scale / rows * slopes @ slopes.T, spread)

    def influence(self) -> np.ndarray:
        """How much each row moves each estimate, for each unit of its weight."""
        regression, slopes = self.regression, self.at_estimates.slopes
        steps = np.linalg.solve(self.information, self._slopes_of_estimates.T)
        effects = np.zeros((len(regression.response), len(regression.estimates)))
        for (matrix, places), slope in zip(self.family.indexes, slopes, strict=True):
            effects[:, : len(steps)] += slope.T * (matrix @ steps[places])
        if self.has_scale:
            excess = self.freedom * slopes[0][0] ** 2 - regression.estimates[-1]
            effects[:, -1] = excess / regression.weights.sum()
        return effects


def _cross_products(left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """leftᵀ·diag(w)·right for each row w of the weights."""
    shape = left.shape[1], right.shape[1]
    total = np.zeros((len(weights), *shape))
    # With many sets, it pays to multiply each row's pairs of columns once.
    by_pairs = len(weights) > 8
    size = max(64, _PIECE // max(1, shape[0] * shape[1] if by_pairs else shape[0] * len(weights)))
    for start in range(0, len(left), size):
        a, b, w = left[start : start + size], right[start : start + size], weights[:, start : start + size]
        if by_pairs:
            total += (w @ np.einsum("ni,nj->nij", a, b).reshape(len(a), -1)).reshape(total.shape)
        else:
            total += (w[:, None] * a.T) @ b
    return total
