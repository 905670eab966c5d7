"""Regressions from statsmodels formula fits. statsmodels has no common type for its results."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from symrsv.core.names import name_of
from symrsv.core.terms import Apply, Name, apply, names
from symrsv.errors import ModelError
from symrsv.formats.models.design_matrix import (
    Design,
    Factor,
    FormulaReader,
    cells_of,
    constant,
    first_collinear,
    plus,
)
from symrsv.formats.models.regression import ORDINAL, Regression

_FAMILIES = {
    "OLS": "normal",
    "WLS": "normal",
    "Logit": "logit",
    "Probit": "probit",
    "Poisson": "poisson",
    "NegativeBinomial (nb2)": "negative-binomial",
    "MNLogit": "multinomial",
    "OrderedModel (logistic)": "ordinal",
    "OrderedModel (norm)": "ordinal-probit",
    "GLM (Gaussian, Identity)": "normal",
    "GLM (Binomial, Logit)": "logit",
    "GLM (Binomial, Probit)": "probit",
    "GLM (Poisson, Log)": "poisson",
    "GLM (NegativeBinomial, Log)": "negative-binomial",
    "GLM (Gamma, Log)": "gamma",
}


def read_fits(fits: object) -> list[Regression]:
    """The regression of one fit, or of each in a list or in a mapping by node."""
    if isinstance(fits, Iterable) and not isinstance(fits, str):
        listed = list(fits.values() if isinstance(fits, Mapping) else fits)
    else:
        listed = [fits]
    if not listed:
        raise ModelError("Give at least one fit, such as smf.ols('y ~ x', data).fit().")
    regressions = [_FitReader(fit).regression() for fit in listed]
    nodes = [regression.node for regression in regressions]
    for key, node in zip(fits if isinstance(fits, Mapping) else (), nodes, strict=False):
        if name_of(key) != node:
            raise ModelError(f"The fit given for {key} is a fit of {node}. Give the fits as a list.")
    for node in nodes:
        if nodes.count(node) > 1:
            raise ModelError(f"There are two fits of {node}. Remove one.")
    return regressions


def _family(fit: Any) -> str:
    model: Any = getattr(fit, "model", None)
    if not (hasattr(model, "exog_names") and hasattr(fit, "params")):
        raise ModelError(
            f"Expected statsmodels results, such as smf.ols('y ~ x', data).fit(), not {type(fit).__name__}."
        )
    kind = type(model).__name__
    if kind == "GLM":
        link = type(model.family.link).__name__
        # Older code spells the same links in lower case.
        kind = f"GLM ({type(model.family).__name__}, {link[0].upper()}{link[1:]})"
    elif kind == "NegativeBinomial":
        kind += f" ({model.loglike_method})"
    elif kind == "OrderedModel":
        kind += f" ({getattr(model.distr, 'name', 'custom')})"
    if kind not in _FAMILIES:
        raise ModelError(f"{kind} fits are not supported. Use one of: {'; '.join(_FAMILIES)}.")
    if not hasattr(model, "formula") or getattr(model.data, "frame", None) is None or model.exog is None:
        raise ModelError(
            f"This {kind} fit has no formula, or no longer its data. Fit it with statsmodels.formula.api."
        )
    return _FAMILIES[kind]


class _FitReader:
    def __init__(self, fit: Any) -> None:
        self.fit, self.family, self.model = fit, _family(fit), fit.model
        data = self.model.data
        self.specification = getattr(data, "model_spec", None) or data.design_info
        frame = pd.DataFrame(data.frame)
        self.reader = FormulaReader(
            str(self.model.formula), frame, hasattr(self.specification, "term_codings")
        )
        self.rows = np.delete(np.arange(len(frame)), getattr(data, "missing_row_idx", []))
        self.frame, self.error = frame.iloc[self.rows].copy(), self.reader.error

    def regression(self) -> Regression:
        design = self._design()
        self._check(design)
        frequencies = np.asarray(getattr(self.model, "freq_weights", 1.0), float)
        precisions = np.asarray(
            getattr(self.model, "var_weights", getattr(self.model, "weights", 1.0)), float
        )
        if np.any(frequencies != 1) and np.any(precisions != 1):
            raise self.error("Two kinds of weights are not supported. Use one")
        weights = np.ones(len(self.rows)) * frequencies * precisions
        found = Regression("", self.family, self.reader.formula, self.frame, design, np.zeros(0), weights)
        found.is_frequency = bool(np.any(frequencies != 1))
        found.offset = self._offset()
        groups = getattr(self.fit, "cov_kwds", {}).get("groups", 0)
        if self.fit.cov_type.lower() == "cluster" and np.ndim(groups) == 1:
            found.clusters = pd.factorize(np.asarray(groups))[0]
        self._read_response(found)
        self._read_estimates(found)
        return found

    def _design(self) -> Design:
        exog = np.asarray(self.model.exog)
        design = self.reader.design(self.specification, self.specification.column_names)
        design.matrix = design.matrix[self.rows]
        if self.family in ORDINAL:  # Its thresholds take the intercept's place.
            design = design.without("Intercept")
        if design.matrix.shape != exog.shape:
            raise self.error("The data or the columns differ from those that were fitted. Fit it again")
        for name, values, expected in zip(design.names, design.matrix.T, exog.T, strict=True):
            if not np.allclose(values, expected, rtol=1e-5, atol=1e-9 * abs(expected).max()):
                raise self.error(
                    f"The column {name} is not what its formula gives on the data. If the data have changed, "
                    "fit it again; otherwise store the term as a column"
                )
        return design

    def _check(self, design: Design) -> None:
        fit = self.fit
        is_penalised = type(fit).__name__.startswith("L1") or getattr(fit, "regularized", False)
        if is_penalised or not hasattr(fit, "cov_params") or getattr(fit, "method", "") == "elastic_net":
            raise self.error("Regularized fits are not supported, even when refitted. Use fit()")
        if self.family in ("logit", "probit", "poisson", "negative-binomial") and fit.scale != 1:
            raise self.error(
                "An estimated scale (overdispersion) is not supported. Use the default scale, or for a count "
                "smf.negativebinomial"
            )
        if (place := first_collinear(design.matrix)) is not None:
            raise self.error(
                f"The column {design.names[place]} is collinear with the others, so the coefficients are "
                "arbitrary. Remove a term"
            )
        converged = getattr(fit, "converged", True) and getattr(fit, "mle_retvals", {}).get("converged", True)
        if not (converged and np.isfinite(np.asarray(fit.params)).all()):
            raise self.error("The fit did not converge. Look for a predictor that separates the outcomes")

    def _offset(self) -> Factor | None:
        # statsmodels keeps the logarithm of an exposure.
        given: dict[str, Any] = {
            option: getattr(self.model, option, None) for option in ("offset", "exposure")
        }
        parts = [self._stored(values, option) for option, values in given.items() if np.any(values)]
        return (
            Factor(plus([part.term for part in parts]), sum(part.values for part in parts)) if parts else None
        )

    def _stored(self, given: np.ndarray, what: str) -> Factor:
        """The column, or its logarithm, that was passed to the fit as a bare array."""
        values = np.asarray(given, float) * np.ones(len(self.rows))
        if np.ptp(values) == 0:
            return Factor(constant(values[0]), values)
        for name, column in self.frame.select_dtypes("number").items():
            cells, variable = cells_of(column), Name(name_of(name))
            if np.allclose(cells, values, rtol=1e-9, atol=0):
                return Factor(variable, values)
            if np.all(cells > 0) and np.allclose(np.log(cells), values, rtol=1e-9, atol=1e-12):
                return Factor(apply("log", variable), values)
        raise self.error(
            f"The {what} is no column of the data, nor the logarithm of one. Store it as a column"
        )

    def _read_response(self, found: Regression) -> None:
        model, code = self.model, self.reader.formula.partition("~")[0].strip()
        found.response = np.asarray(model.endog, float)
        if np.any(getattr(model, "n_trials", 1) != 1):
            code = code.partition("+")[0].strip()
            found.trials = self._stored(model.n_trials, "number of trials")
            found.response = np.rint(found.response * model.n_trials)
        elif self.family in ("logit", "probit") and not np.isin(found.response, (0, 1)).all():
            raise self.error("The response has values other than 0 and 1. Recode it")
        try:
            term, values = self.reader.translate(code)
        except ModelError:
            term = None
        if self.family == "normal" and isinstance(term, Apply) and term == apply("log", *term.args[:1]):
            term, found.family = term.args[0], "lognormal"
        if not isinstance(term, Name):
            raise self.error(
                f"The response {code} is not supported. Use a column or, with least squares, its np.log"
            )
        (found.node,), values = names(term), values[self.rows]
        if self.family in ("logit", "probit", "multinomial", *ORDINAL) and not found.trials:
            seen = dict(zip(found.response.tolist(), values.tolist(), strict=True))
            if sorted(seen) != list(range(max(2, len(set(values.tolist()))))):
                raise self.error(f"A state of {code} has no rows, or shares its code. Recode it")
            found.states = tuple(self.reader.level(seen[place], code) for place in sorted(seen))
        elif values.dtype == object or not np.allclose(values, found.response, rtol=1e-5):
            raise self.error(
                f"The response {code} is not what was fitted. Make it a number, and fit it again"
            )

    def _read_estimates(self, found: Regression) -> None:
        fit, count = self.fit, len(found.design.names)
        values = np.asarray(fit.params, float).ravel(order="F")
        covariance = np.asarray(fit.cov_params(), float)
        if found.family in ORDINAL:
            # statsmodels keeps the first threshold, and the logarithms of the steps from it.
            steps = np.array([values[count], *np.exp(values[count + 1 :])])
            slopes = block_diag(np.eye(count), np.tril(np.ones((len(steps),) * 2) * [1, *steps[1:]]))
            values, covariance = np.append(values[:count], steps.cumsum()), slopes @ covariance @ slopes.T
        elif found.family == "negative-binomial" and len(values) == count:
            found.has_fixed_dispersion = True
            values, covariance = np.append(values, self.model.family.alpha), block_diag(covariance, 0)
        elif found.family in ("normal", "lognormal", "gamma"):
            if not np.isfinite(fit.scale) or fit.df_resid < 1:
                raise self.error("There are no more rows than coefficients. Use fewer terms")
            scale = fit.scale if found.is_frequency else fit.scale / found.weights.mean()
            # A residual variance is nearly a scaled chi-squared, whose tails a gamma's skew makes heavier.
            spread = (2 + 6 * scale * (found.family == "gamma")) * scale**2 / fit.df_resid
            values, covariance = np.append(values, scale), block_diag(covariance, spread)
        found.estimates, found.covariance = values, covariance
