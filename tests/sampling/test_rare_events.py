"""Events that plain samples would miss are summed, drawn with a tilt, or allowed for."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import symrsv as sr
from tests.sampling.models import UNIT, assert_agrees, switched_on, within_errors

pytestmark = pytest.mark.usefixtures("no_exact_methods")

SMOOTH = 0.19673467
"""The effect of X on sigmoid(X + Normal(0, 1))."""
tail = stats.norm.sf


def draws(count, draw):
    return f"d[i] = {draw} for i in 1..{count}"


def with_loss(noise, loss):
    return sr.Model(f"{noise}\nY = sigmoid(X + Normal(0, 1)) + X*{loss}", outcome="Y")


LOSSES = {
    "three at once": (draws(3, "Bernoulli(0.01)"), "1e7*(d[1] and d[2] and d[3])", 10),
    "ten at once": (draws(10, "Bernoulli(0.1)"), "1e11*prod(d[i] for i in 1..10)", 10),
    "a pattern": (draws(20, "Bernoulli(0.5)"), "2**20*all(d[i] and not d[i+10] for i in 1..10)", 1),
    "any of five": (draws(15, "Bernoulli(0.01)"), "1e6*sum(d[i]*d[i+5]*d[i+10] for i in 1..5)", 5),
    "a quota": (draws(20, "Bernoulli(0.01)"), "1e8*(sum(d[i] for i in 1..20) > 5)", 3.4364),
    "a corner": (draws(3, "Normal(0, 1)"), "1e7*(d[1] > 2.5 and d[2] < -2.5 and d[3] > 2.5)", 2.3944),
    "a wide sum": (draws(25, "Normal(0, 1)"), "1e7*(sum(d[i] for i in 1..25) > 25)", 1e7 * tail(5)),
    "both tails": ("Z = Normal(0, 1)", "1e7*(abs(Z) > 5)", 2e7 * tail(5)),
    "a category": ("K = Categorical(0.5, 1e-7, 0.4999999)", "1e8*(K == 1)", 10),
    "a ticket": ("K = DiscreteUniform(1, 100000)", "1e6*(K == 777)", 10),
    "moving chances": ("A = Bernoulli(0.001*X); B = Bernoulli(0.001*A)", "1e7*B", 10),
    "a lognormal": ("M = Normal(0, 6)", "exp(M - 18)", 1),
    "a power law": ("U = Uniform(0, 1)", "U**-0.8", 5),
}


@pytest.mark.parametrize("name", LOSSES)
def test_a_rare_loss_is_measured(name):
    noise, loss, truth = LOSSES[name]
    flow = sr.estimate(with_loss(noise, loss), *UNIT, samples=300, seed=0)
    assert flow.total == within_errors(SMOOTH + truth, flow.stderr.total)
    assert flow.stderr.total < 0.15 * truth


@pytest.mark.slow
def test_coverage_of_rare_losses():
    scores = []
    for noise, loss, truth in LOSSES.values():
        for _ in range(30):
            flow = sr.estimate(with_loss(noise, loss), *UNIT, samples=100, seed=len(scores))
            scores.append((flow.total - SMOOTH - truth) / flow.stderr.total)
    assert np.mean(np.abs(scores) < 1.96) > 0.91


@pytest.mark.parametrize("window", ["abs(Z - 1) < 1e-7", "1 < Z < 1.0000002"])
def test_a_sliver_is_allowed_for(window):
    flow = sr.estimate(with_loss("Z = Normal(0, 1)", f"1e8*({window})"), *UNIT, samples=100, seed=0)
    assert abs(flow.total - SMOOTH - 20 * stats.norm.pdf(1)) < 1.96 * flow.stderr.total


@pytest.mark.parametrize("method", ["auto", "tree", "paths"])
@pytest.mark.parametrize("functional", ["mean", "variance"])
def test_rare_draws_deep_in_a_graph(method, functional):
    text = "P = A*Bernoulli(0.001); Q = (P + B)*Bernoulli(0.001); M = A + Normal(0, 1); Y = 1e6*P*Q + M*B"
    call = switched_on(text)
    flow = sr.estimate(*call, method=method, functional=functional, samples=200, seed=0)
    assert_agrees(flow, sr.rsv(*call, functional=functional))


@pytest.mark.parametrize("functional", ["mean", "variance", "log-mean", sr.Quantile(0.999)])
def test_finite_noise_is_summed(functional):
    model = sr.Model("P = Bernoulli(0.001); K = Binomial(3, 0.01); Y = 1 + X*w + 1e7*X*P*(K == 3) + X*K")
    setting = {"population": pd.DataFrame({"w": [1, 2, 5], "n": [3, 1, 0.5]}), "weights": "n"}
    flow = sr.estimate(model, *UNIT, functional=functional, **setting)
    exact = sr.rsv(model, *UNIT, functional=functional, **setting)
    assert (flow.total, flow.samples) == (pytest.approx(float(exact.total), rel=1e-10), 0)


def test_one_weighty_row():
    rows = pd.DataFrame({"w": [1e5, *np.linspace(-1, 1, 9999)]})
    flow = sr.estimate(with_loss("", "w"), *UNIT, population=rows, samples=100, seed=0)
    assert flow.total == within_errors(SMOOTH + 10, flow.stderr.total)


@pytest.mark.parametrize(
    ("text", "functional"),
    [("StudentT(1)", "mean"), ("StudentT(2)", "variance"), ("exp(Exponential(1))", "mean")],
)
def test_a_moment_that_does_not_exist(text, functional):
    with pytest.raises(sr.UndefinedValue, match="infinite"):
        sr.estimate(sr.Model(f"M = {text}; Y = X*M"), *UNIT, functional=functional, seed=0)


@pytest.mark.parametrize(
    ("text", "observed", "mean"),
    [
        ("U = Uniform(0, 10); M = U + Normal(0, 0.1)", 13, 9.996674),
        ("U = Bernoulli(1e-6); M = 10*U + Normal(0, 1)", 10, 1),
        ("U = Normal(0, 1); M = exp(U) + Normal(0, 0.1)", 200, math.log(200)),
        ("V = Normal(0, 1); M = V + Normal(0, 1); U = 1e7*(V > 3.5)", 0, 1e7 * tail(3.5 * 2**0.5)),
    ],
)
def test_evidence_and_tails(text, observed, mean):
    model = sr.Model(f"{text}; Y = X*U", outcome="Y")
    flow = sr.estimate(model, *UNIT, observed={"M": observed}, samples=100, seed=0)
    assert flow.total == within_errors(mean, flow.stderr.total + 1e-6)
    assert flow.stderr.total < 0.15 * mean
