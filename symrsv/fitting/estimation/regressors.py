"""A scikit-learn regressor as an equation: its prediction, plus one of its own out-of-sample residuals."""

from dataclasses import dataclass

import numpy as np

from symrsv.core.inputs import optional_module
from symrsv.errors import ModelError
from symrsv.formats.models.regression import Regression, Regressor

_FOLDS = 5


@dataclass(frozen=True)
class Prediction:
    """A fitted regressor as a function of one array for each column."""

    regressor: Regressor

    def __call__(self, *columns: np.ndarray) -> np.ndarray:
        return np.ravel(self.regressor.predict(np.column_stack(np.broadcast_arrays(*columns))))


def trained(regression: Regression, rows: np.ndarray) -> Prediction:
    """A copy of the regression's regressor, fitted to these rows, which may repeat."""
    weights, design = regression.weights[rows], regression.design.matrix
    options = {"sample_weight": weights} if np.ptp(weights) else {}
    try:
        regressor = optional_module("sklearn.base", "fit").clone(regression.regressor)
        # Without a seed, a forest would give other numbers in each call.
        seeds = [name for name, value in regressor.get_params().items() if value is None]
        regressor.set_params(**{name: 0 for name in seeds if name.endswith("random_state")})
        regressor.fit(design[rows], regression.response[rows], **options)
    except (TypeError, ValueError) as problem:
        raise ModelError(
            f"The regressor for {regression.node} could not be fitted ({problem}). Give a scikit-learn "
            f"regressor{' that takes sample_weight' * bool(options)}, or the name of a family."
        ) from problem
    return Prediction(regressor)


def held_out_residuals(regression: Regression) -> np.ndarray:
    """Each row's residual from a fit to the other folds, less their mean. A cluster stays in one fold."""
    units = np.arange(len(regression.response)) if regression.clusters is None else regression.clusters
    folds = np.random.default_rng(0).permutation(units.max() + 1)[units] % _FOLDS
    residuals = regression.response.copy()
    for fold in np.unique(folds):
        predict = trained(regression, np.flatnonzero(folds != fold))
        residuals[folds == fold] -= predict(*regression.design.matrix[folds == fold].T)
    return residuals - np.average(residuals, weights=regression.weights)
