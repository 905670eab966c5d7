"""One individual's noise, against posteriors worked out by hand and against `rsv`."""

from math import e, exp, pi, sqrt, tanh

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import symrsv as sr
from tests.sampling.models import FAIRNESS, METHODS, UNIT, assert_agrees, random_call, within_errors


def posterior_mean(text, observed, **options):
    """The flow of ``Y = X*U``, whose total is the mean of U given the evidence."""
    model = sr.Model(text + "; Y = X*U", outcome="Y")
    return sr.estimate(
        model, *UNIT, observed=observed, **{"method": "tree", "samples": 400, "seed": 0} | options
    )


@pytest.mark.parametrize(
    ("text", "observed", "mean"),
    [
        ("U = Normal(0, 1); M = 3*U + 1", {"M": 151}, 50),
        ("U = Normal(0, 1); M = U**3 + U", {"M": 2}, 1),
        ("U = Exponential(2); M = log(U)", {"M": 1}, e),
        ("U = Gamma(2, 1); M = sigmoid(U)", {"M": "sigmoid(3)"}, 3),
        ("U = Normal(0, 1); V = Normal(0, 2); M = U + V; N = U - V", {"M": 3, "N": 1}, 2),
        ("U = Normal(0, 1); V = Uniform(0, 2); M = U + V; N = exp(V)", {"M": 3, "N": "exp(1)"}, 2),
        ("U = Normal(0, 1); M = U; N = U**3; K = U > 0", {"M": 2, "N": 8, "K": 1}, 2),
        ("M = 0.1 + Normal(0, 0.7); U = M >= 0.3", {"M": 0.3}, 1),
    ],
)
def test_noise_that_the_evidence_determines(text, observed, mean):
    flow = posterior_mean(text, observed)
    assert (flow.total, flow.stderr.total) == (pytest.approx(mean), 0)


@pytest.mark.parametrize(
    ("text", "observed", "mean"),
    [
        ("U = Normal(0, 1); M = U + Normal(0, 2)", {"M": 2}, 0.4),
        ("U = Normal(0, 1); M = U + Normal(0, 1); N = M + U + Normal(0, 1)", {"M": 40, "N": 60}, 20),
        ("U = Normal(1, 1); M = U**2", {"M": 4}, 2 * tanh(2)),
        ("U = Normal(0, 1); M = U > 0", {"M": 1}, sqrt(2 / pi)),
        ("U = Normal(0, 1); M = max(0, U)", {"M": 0}, -sqrt(2 / pi)),
        ("U = Uniform(0, 1); V = Uniform(0, 1); M = max(U, V)", {"M": 0.8}, 0.6),
        ("U = Bernoulli(0.5); A = Normal(0, 1); B = Normal(0, 2); M = A if U else B", {"M": 0}, 2 / 3),
        ("U = Bernoulli(0.5); M = Normal(0, 1) if U else Uniform(0, 1)", {"M": 0.5}, 0.2604),
        ("U = Bernoulli(0.5); M = U*Normal(0, 1)", {"M": 0}, 0),
        ("U = Uniform(0, 1); M = Binomial(10, U)", {"M": 7}, 8 / 12),
        ("U = Gamma(2, 1); M = Poisson(U)", {"M": 3}, 2.5),
        ("U = Bernoulli(0.1); B = Bernoulli(0.2); M = U or B", {"M": 1}, 0.1 / 0.28),
        ("U = Bernoulli(0.5); M = Bernoulli(1e-9*(1 + U))", {"M": 1}, 2 / 3),
        ('U = Bernoulli(0.5); M = "yes" if Bernoulli(0.2 + 0.4*U) else "no"', {"M": "yes"}, 0.75),
    ],
)
def test_sampled_noise(text, observed, mean):
    flow = posterior_mean(text, observed, samples=150)
    assert flow.total == within_errors(mean, flow.stderr.total)
    assert flow.stderr.total < 0.05


def test_evidence_reweights_the_population():
    flow = posterior_mean("U = w; M = w + Normal(0, 1)", {"M": 1}, population=pd.DataFrame({"w": [0, 1]}))
    assert flow.total == within_errors(1 / (1 + exp(-0.5)), flow.stderr.total)


def test_evidence_through_a_function():
    text = "function f; U = Normal(0, 1); M = f(U)"
    assert posterior_mean(text, {"M": 8}, functions={"f": lambda u: u**3}).total == pytest.approx(2)


def test_many_observations():
    text = "U = Normal(0, 1); " + "; ".join(
        f"B{i} = Bernoulli(0.1); M{i} = U + Normal(0, 1)" for i in range(30)
    )
    flow = posterior_mean(text, {f"{name}{i}": 1 for i in range(30) for name in "BM"})
    assert flow.total == within_errors(30 / 31, flow.stderr.total)


@pytest.mark.parametrize(
    ("text", "observed"),
    [
        ("U = Bernoulli(0.4*X)", {"X": 0, "U": 1}),
        ("U = Poisson(1)", {"U": 2.5}),
        ("U = Uniform(0, 1)", {"U": 1.5}),
        ("U = 2*X", {"X": 1, "U": 3}),
        ("U = Normal(0, 1); M = 2*U", {"U": 1, "M": 3}),
        ("U = Normal(0, 1); M = U; N = 2*U", {"M": 1, "N": 3}),
        ("U = Normal(0, 1); M = U**2", {"M": -1}),
        ("U = Bernoulli(0.5); M = U + Bernoulli(0.5)", {"M": 3}),
    ],
)
def test_impossible_evidence(text, observed):
    with pytest.raises(sr.UndefinedValue, match="impossible"):
        posterior_mean(text, observed)


def test_entangled_continuous_evidence_is_refused():
    with pytest.raises(sr.NotApplicable, match="noise of its own"):
        posterior_mean("U = Normal(0, 1); V = Normal(0, 1); M = U + V; N = U*V", {"M": 3, "N": 2})


def test_finite_noise_is_exact_by_default():
    flow = posterior_mean("U = Bernoulli(0.1); B = Bernoulli(0.2); M = U or B", {"M": 1}, method="auto")
    assert (flow.total, flow.stderr.total) == (pytest.approx(5 / 14), 0)


@pytest.mark.parametrize("seed", range(10))
def test_random_finite_models(seed):
    call = random_call(seed, ("Bernoulli(0.3)", "Bernoulli(0.2 if {a} > 0 else 0.7)"), nodes=3)
    typical = sr.counterfactual(*call, changed=[], functional=sr.Quantile(0.6))
    observed = call[1] | {"Y": typical}
    flow = sr.estimate(*call, observed=observed, method=METHODS[seed % 3], samples=200, seed=seed)
    assert_agrees(flow, sr.rsv(*call, observed=observed))


def test_an_individual_of_the_fairness_model():
    person = {"race": 0, "sex": 0, "age": 40, "edu": 12, "ms": 1, "inc": 0}
    flow = sr.estimate(sr.Model(FAIRNESS), params={"a1": 1, "a3": 1}, observed=person, samples=2000, seed=0)

    # Plain simulation: edu's noise is known, and the draws that give another ms or inc are dropped.
    rng = np.random.default_rng(0)
    (married, rich), hours = rng.random((2, 500_000)), rng.normal(0, 2, 500_000)

    def world(changed):
        edu = 12 + changed * np.log(40)
        ms = married < (1 - 0.1 * changed) * expit(1.5 - 0.03 * edu)
        return ms, rich < expit(-1 + 0.05 * edu + 0.02 * (6 - ms + changed + hours) + 2 * changed)

    ms, inc = world(0)
    assert flow.before == 0
    assert flow.total == within_errors(world(1)[1][ms & ~inc].mean(), flow.stderr.total)
