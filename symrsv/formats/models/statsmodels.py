"""Structural equations from statsmodels formula fits.

A coefficient is named as in lavaan: ``y~x`` for the column x in the fit of y, and ``y~~y`` for the residual
variance of a least-squares fit.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from symrsv.core.inputs import optional_module
from symrsv.core.symbols import name_of
from symrsv.errors import ModelError
from symrsv.model.model import Key, Model
from symrsv.model.tokens import quote

_LINEAR, _LOGIT, _PROBIT, _POISSON = (
    "{} + Normal(0, sqrt({}))",
    "Bernoulli(sigmoid({}))",
    "Bernoulli(Phi({}))",
    "Poisson(exp({}))",
)
_EQUATIONS = {
    "OLS": _LINEAR,
    "Logit": _LOGIT,
    "Probit": _PROBIT,
    "Poisson": _POISSON,
    "GLM (Gaussian, Identity)": _LINEAR,
    "GLM (Binomial, Logit)": _LOGIT,
    "GLM (Binomial, Probit)": _PROBIT,
    "GLM (Poisson, Log)": _POISSON,
}


def fitted_model(fits: Any, outcome: Key | None = None) -> Model:
    """Separate fits are taken to have independent errors, as they do if each equation is right."""
    optional_module("pandas", "data")
    named = fits.items() if isinstance(fits, Mapping) else ()
    if isinstance(fits, Iterable) and not isinstance(fits, str):
        listed = list(fits.values() if isinstance(fits, Mapping) else fits)
    else:
        listed = [fits]
    if not listed:
        raise ModelError("Give at least one fit, such as smf.ols('y ~ x', data).fit().")
    equations = [_Equation(fit) for fit in listed]
    for (key, _), equation in zip(named, equations, strict=False):
        if name_of(key) != equation.node:
            raise ModelError(f"The fit given for {key} is a fit of {equation.node}. Give the fits as a list.")
    nodes = [equation.node for equation in equations]
    for node in nodes:
        if nodes.count(node) > 1:
            raise ModelError(f"There are two fits of {node}. Remove one.")

    # The data's own names are no typos, however alike they are.
    free = {name for equation in equations for name in equation.variables}.difference(nodes)
    lines = [f"parameter {quote(name)}" for name in sorted(free)]
    lines += [f"{quote(equation.node)} = {equation.text}" for equation in equations]
    lines += [
        f"{quote(name)} = {value!r}" for equation in equations for name, value in equation.values.items()
    ]
    covariance = {pair: value for equation in equations for pair, value in equation.covariance.items()}
    return Model("\n".join(lines), outcome, covariance=covariance)


class _Equation:
    def __init__(self, fit: Any) -> None:
        from symrsv.formats.models.design_matrix import Design

        template, model = _template(fit), fit.model
        design = Design(model)
        self.variables = list(design.variables)
        _check(fit, template, design.error)
        self.node, logged = _response(model.endog_names, template, design)

        names = [name_of(f"{self.node}~{column}") for column in model.exog_names]
        self.values = dict(zip(names, map(float, fit.params), strict=True))
        matrix = np.asarray(fit.cov_params(), dtype=float).tolist()
        self.covariance = {(a, b): matrix[i][j] for i, a in enumerate(names) for j, b in enumerate(names)}
        variance = f"{self.node}~~{self.node}"
        if template == _LINEAR:
            if not np.isfinite(fit.scale) or fit.df_resid < 1:
                raise design.error("There are no more rows than coefficients. Use fewer terms")
            self.values[variance] = float(fit.scale)
            # Under normal noise the residual variance is a scaled chi-squared, independent of the slopes.
            self.covariance[variance, variance] = float(2 * fit.scale**2 / fit.df_resid)

        addends = [
            f"{quote(name)}*{text}".removesuffix("*")
            for name, text in zip(names, design.columns, strict=True)
        ]
        # This makes a level that was never fitted undefined, where it would pass for the reference level.
        addends += [f"0/({membership})" for membership in design.memberships]
        self.text = template.format(" + ".join(addends), quote(variance))
        if logged:
            self.text = f"exp({self.text})"


def _template(fit: Any) -> str:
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
    if kind not in _EQUATIONS:
        raise ModelError(f"{kind} fits are not supported. Use one of: {'; '.join(_EQUATIONS)}.")
    if not hasattr(model, "formula") or getattr(model.data, "frame", None) is None or model.exog is None:
        raise ModelError(
            f"This {kind} fit has no formula, or no longer its data. Fit it with statsmodels.formula.api."
        )
    return _EQUATIONS[kind]


def _check(fit: Any, template: str, error: Any) -> None:
    model = fit.model
    for option, neutral in {"offset": 0, "exposure": 0, "var_weights": 1, "n_trials": 1}.items():
        # statsmodels keeps the logarithm of an exposure.
        if (given := getattr(model, option, None)) is not None and np.any(given != neutral):
            raise error(f"{option} is not supported. Make it a term of the formula, or write the equation")
    if not hasattr(fit, "cov_params") or type(fit).__name__.startswith("L1"):
        raise error("Regularized fits are not supported. Use fit()")
    if template in (_LOGIT, _PROBIT) and not np.isin(model.endog, (0, 1)).all():
        raise error("The response has values other than 0 and 1. Recode it")
    if template != _LINEAR and fit.scale != 1:
        raise error("An estimated scale (overdispersion) is not supported. Fit it with the default scale")
    scaled = model.exog / np.maximum(abs(model.exog).max(axis=0), 1e-300)
    if np.linalg.matrix_rank(scaled) < scaled.shape[1]:
        raise error("The columns are collinear, so the coefficients are arbitrary. Remove a term")
    converged = getattr(fit, "converged", True) and getattr(fit, "mle_retvals", {}).get("converged", True)
    if not (converged and np.isfinite(fit.params).all()):
        raise error("The fit did not converge. Look for a predictor that separates the outcomes")


def _response(code: Any, template: str, design: Any) -> tuple[str, bool]:
    """The variable on the left, and whether it was its logarithm that was fitted."""
    design.variables.clear()
    try:
        text = design.translate(code).text if isinstance(code, str) else None
    except ModelError:
        text = None
    for name in design.variables:
        if text == quote(name) or (text == f"log({quote(name)})" and template == _LINEAR):
            return name, text != quote(name)
    raise design.error(
        f"The response {code} is not supported. Use a numeric column or, with least squares, its np.log"
    )
