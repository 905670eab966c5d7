"""Every function, distribution and functional reaches the evaluator through its definition."""

import math
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy import stats

import symrsv as sr
from tests.sampling.models import METHODS, UNIT, assert_agrees, scores, switched_on, within_errors

pytestmark = pytest.mark.usefixtures("no_exact_methods")

NEW_DRAWS = {
    "Beta(2, 3)": stats.beta(2, 3),
    "Logistic(0, 2)": stats.logistic(0, 2),
    "Laplace(0, 2)": stats.laplace(0, 2),
    "Gumbel(0, 2)": stats.gumbel_r(0, 2),
    "Weibull(2, 3)": stats.weibull_min(2, scale=3),
    "StudentT(5)": stats.t(5),
    "NegativeBinomial(2, 3)": stats.nbinom(3, 0.6),
}


class cube(sympy.Function):
    def _eval_rewrite_as_Pow(self, x, **hints):
        return x**3


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("atan(X)", math.pi / 4),
        ("gamma(3 + X)", 6),
        ("besselj(0, X)", 0.7651976866),
        ("asin(0.1*X*10)", math.pi / 2),
    ],
)
def test_functions(text, value):
    assert sr.estimate(sr.Model(f"Y = {text}"), *UNIT).after == pytest.approx(value)


@pytest.mark.parametrize(
    "text", ["asin(2*X)", "gamma(0.1*X*3 - 0.3)", "logit(X/2)", "LambertW(-X)", "zeta(X)"]
)
def test_values_outside_a_domain(text):
    with pytest.raises(sr.UndefinedValue, match="Y = "):
        sr.estimate(sr.Model(f"Y = {text}"), *UNIT)


def test_an_own_function_in_other_processes():
    model = sr.Model({"Y": cube(sympy.Symbol("X") + sr.Normal(0, 1))})
    with ProcessPoolExecutor(1) as pool:
        flow = sr.estimate(model, *UNIT, samples=300, seed=0, executor=pool)
    assert flow.total == within_errors(4, flow.stderr.total)


@pytest.mark.parametrize("draw", NEW_DRAWS)
def test_distributions(draw):
    flow = sr.estimate(sr.Model(f"M = {draw}; Y = X*M**2"), *UNIT, samples=300, seed=0)
    assert flow.total == within_errors(NEW_DRAWS[draw].moment(2), flow.stderr.total)


@pytest.mark.parametrize("draw", NEW_DRAWS)
def test_distributions_under_evidence(draw):
    law, is_count = NEW_DRAWS[draw], draw.startswith("Negative")
    seen, step = (2, 1) if is_count else (0.8, 0.5)
    model = sr.Model(f"U = Bernoulli(0.5); M = {step}*U + {draw}; Y = X*U", outcome="Y")
    flow = sr.estimate(model, *UNIT, observed={"M": seen}, samples=50, seed=0)
    without, with_it = (law.pmf if is_count else law.pdf)([seen, seen - step])
    assert flow.total == within_errors(with_it / (with_it + without), flow.stderr.total)


def test_a_table_of_a_thousand_rows():
    model = sr.Model("Y = " + "".join(f"{k * k % 17} if X < {k} else " for k in range(1000)) + "99")
    assert sr.estimate(model, {"X": 2.5}, {"X": 997.5}).total == 998**2 % 17 - 9


@pytest.mark.parametrize("method", ["auto", *METHODS])
@pytest.mark.parametrize(
    ("text", "functional"),
    [
        ("M = 0.5*X + Normal(0, 1); Y = Poisson(exp(0.2*X + 0.5*M + 0.3*X*M))", "log-mean"),
        ("M = X + Normal(0, 1); Y = M + X > 3", "log-odds"),
    ],
)
def test_ratio_scales(text, functional, method):
    call = switched_on(text)
    flow = sr.estimate(*call, functional=functional, method=method, samples=8, seed=0)
    assert_agrees(flow, sr.rsv(*call, functional=functional))


def test_coverage_of_a_log_mean():
    call = switched_on("M = X + Normal(0, 1); Y = (M + X)**2")
    exact = sr.rsv(*call, functional="log-mean")
    found = [scores(sr.estimate(*call, functional="log-mean", samples=20, seed=s), exact) for s in range(100)]
    assert 0.9 <= np.mean(np.abs(found) < 1.96) <= 0.99


@pytest.mark.parametrize("text", ["Y = X", "M = Normal(X - 3, 1); Y = M**3"])
def test_a_mean_with_no_logarithm(text):
    with pytest.raises(sr.UndefinedValue, match="positive mean"):
        sr.estimate(sr.Model(text), *UNIT, functional="log-mean", seed=0)


def test_the_rivals_on_a_ratio_scale():
    from symrsv.model.question import ask
    from symrsv.numeric.contrasts import estimate_contrasts

    question = ask(sr.Model("M = X + Logistic(0, 1); Y = M > 1"), *UNIT, functional="log-odds")
    contrast = {frozenset(question.problem.edges): 1, frozenset(): -1}
    ((value, error),) = estimate_contrasts(question, [contrast], samples=40, seed=0)
    assert value == within_errors(1, error)


def test_a_fitted_model_averages_over_its_weighted_rows():
    pytest.importorskip("statsmodels")
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=200), "age": np.repeat([0.0, 1.0], 100)})
    rows["w"], rows["y"] = 1 + 8 * rows.age, 2 * rows.x * rows.age + rng.normal(0, 0.1, 200)
    model = sr.fit("y ~ x*age", rows, weights="w")
    assert sr.estimate(model, {"x": 0}, {"x": 1}, seed=0).total == pytest.approx(1.8, abs=0.05)
