"""The fit of a regression to its whole table, with its covariance."""

import warnings

import numpy as np
from scipy.special import logit

from symrsv.core.inputs import listed, optional_module
from symrsv.errors import ModelError
from symrsv.fitting.estimation.newton import Likelihood
from symrsv.fitting.rows import Rows
from symrsv.formats.models.design_matrix import first_collinear
from symrsv.formats.models.regression import LEAST_SQUARES, ORDINAL, Regression

_STEPS, _MOST_ROWS = 60, 50_000
_DISTRUST = 1.5
"""Standard errors that assume the family give way to robust ones that are this many times as large."""


def estimate(regression: Regression) -> Likelihood:
    """Fills in the regression's estimates, and gives its likelihood."""
    regression.estimates = _by_statsmodels(regression)
    likelihood = Likelihood(regression)
    found = likelihood.refit(regression.weights[None], _STEPS)
    regression.estimates = found.estimates[0]
    likelihood.forget()
    if found.separated[0] or likelihood.is_flat or not np.isfinite(regression.estimates).all():
        raise _separation(regression, likelihood)
    if regression.family in LEAST_SQUARES:
        if len(regression.response) >= _MOST_ROWS:  # A second step removes what the first one's ridge left.
            regression.estimates = likelihood.refit(regression.weights[None]).estimates[0]
            likelihood.forget()
        _round_if_exact(regression)
    return likelihood


def _by_statsmodels(regression: Regression) -> np.ndarray:
    """The estimates. For the families that statsmodels cannot weight, they are only where Newton starts."""
    y, design, weights = regression.response, regression.design.matrix, regression.weights
    offset = regression.offset.values if regression.offset else np.zeros(len(y))
    if regression.family == "multinomial":
        return np.zeros(len(regression.parameters))
    if regression.family in ORDINAL:
        below = np.bincount(y.astype(int), weights).cumsum()[:-1] / weights.sum()
        return np.append(np.zeros(design.shape[1]), logit(below))
    # statsmodels keeps many copies of its rows, so of a long table it gets some. Newton's method uses all.
    rows = slice(None, None, 1 + len(y) // _MOST_ROWS)
    if rows.step > 1 and first_collinear(design[rows]) is not None:
        return np.append(np.zeros(design.shape[1]), np.ones(len(regression.extras)))
    y, design, weights, offset = y[rows], design[rows], weights[rows], offset[rows]
    if regression.family in LEAST_SQUARES:
        model = optional_module("statsmodels.regression.linear_model", "fit").WLS
        return np.append(model(y - offset, design, weights, hasconst=True).fit(method="qr").params, 1)
    glm = optional_module("statsmodels.genmod.generalized_linear_model", "fit")
    families, links = glm.families, glm.families.links
    family = {
        "logit": families.Binomial(),
        "probit": families.Binomial(links.Probit()),
        "gamma": families.Gamma(links.Log()),
    }.get(regression.family, families.Poisson())
    with warnings.catch_warnings(action="ignore"):  # `estimate` words what goes wrong.
        try:
            model = glm.GLM(y, design, family, offset, var_weights=weights / weights.mean(), hasconst=True)
            values = model.fit(maxiter=8).params
        except ValueError:
            values = np.zeros(design.shape[1])
    return np.append(np.nan_to_num(values), np.ones(len(regression.extras)))


def _separation(regression: Regression, likelihood: Likelihood) -> ModelError:
    design = regression.design
    with np.errstate(all="ignore"):
        flattest = np.linalg.eigh(np.nan_to_num(likelihood.information))[1][:, 0]
    direction = abs(likelihood.from_basis @ flattest)[: len(regression.coefficients) * len(design.names)]
    sizes = direction.reshape(-1, len(design.names)).max(axis=0) * design.matrix.std(axis=0)
    culprits = [name for name, size in zip(design.names, sizes, strict=True) if size > 0.2 * sizes.max()]
    return ModelError(
        f"The fit of {regression.formula} has no finite estimates: {listed(culprits or design.names)} "
        f"separates the values of {regression.node}, so that some are predicted perfectly. Merge rare "
        "levels, remove that term, or write the rule as a known equation."
    )


def _round_if_exact(regression: Regression) -> None:
    """An identity such as revenue = price*units gets the coefficients 0 and 1, free of rounding."""
    size = np.sqrt(np.mean(regression.response**2))
    if np.sqrt(regression.estimates[-1]) <= 1e-12 * size:
        coefficients = regression.estimates[:-1]
        matters = abs(coefficients) * abs(regression.design.matrix).max(axis=0) > 1e-9 * size
        rounded = [float(f"{value:.10g}") for value in coefficients * matters + 0.0]
        regression.estimates, regression.is_exact = np.array([*rounded, 0.0]), True


def fill_covariance(likelihood: Likelihood, table: Rows) -> None:
    """The usual covariance where it holds, and otherwise the sandwich."""
    regression = likelihood.regression
    if regression.is_exact:
        regression.covariance, regression.errors = np.zeros((len(regression.estimates),) * 2), "none"
        return
    effects = table.by_unit(regression, likelihood.influence())
    units, rows = len(effects), regression.size
    robust = effects.T @ effects * likelihood.freedom * (units / (units - 1) * (rows - 1) / rows)
    regression.covariance, regression.errors = (
        robust,
        "robust" if regression.clusters is None else "clustered",
    )
    if regression.clusters is None and np.all(regression.weights == 1):
        usual, count = likelihood.model_covariance(), len(robust) - likelihood.has_scale
        if np.all(robust.diagonal()[:count] <= _DISTRUST**2 * usual.diagonal()[:count]):
            regression.covariance, regression.errors = usual, "classical"
