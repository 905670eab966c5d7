"""Standard errors are honest."""

import numpy as np
import pytest

import symrsv as sr
from symrsv.numeric.estimators import tree
from symrsv.numeric.sampling.moments import Moments
from tests.sampling.models import METHODS, UNIT, scores, switched_on, within_errors

pytestmark = pytest.mark.usefixtures("no_exact_methods")

NOISY = "M = A*B + C + Normal(0, 1)\nN = M*A - C + Bernoulli(0.3)\nY = M*N + B*N*C"


def coverage(call, exact, runs, **options):
    found = np.array([scores(sr.estimate(*call, seed=seed, **options), exact) for seed in range(runs)])
    sampled = found[:, np.abs(found).max(axis=0) > 0.01]
    return np.mean(np.abs(sampled) < 1.96)


@pytest.mark.parametrize("method", ["auto", *METHODS])
@pytest.mark.parametrize("stop", [{"samples": 30}, {"tolerance": 0.2}], ids=str)
def test_coverage(method, stop):
    call = switched_on(NOISY)
    assert 0.92 <= coverage(call, sr.rsv(*call), 80, method=method, **stop) <= 0.98


def test_coverage_of_a_thinned_tree(monkeypatch):
    monkeypatch.setattr(tree, "_CAP", 3)
    call = switched_on(NOISY)
    assert 0.92 <= coverage(call, sr.rsv(*call), 80, method="tree", samples=50) <= 0.98


def test_coverage_of_a_variance():
    call = switched_on("M = A + Normal(0, 1 + B)\nY = M*(1 + A) + B*Uniform(0, 2)")
    exact = sr.rsv(*call, functional="variance")
    assert 0.92 <= coverage(call, exact, 150, functional="variance", samples=40) <= 0.98


def test_coverage_of_a_quantile():
    call = switched_on("Y = Exponential(1/(1 + A + 2*A*B))")
    exact = sr.rsv(*switched_on("Y = log(10)*(1 + A + 2*A*B)"))
    assert 0.9 <= coverage(call, exact, 100, functional=sr.Quantile(0.9), samples=8) <= 0.99


@pytest.mark.parametrize("chance", [0.003, 0.01, 0.03, 0.1])
def test_few_events_are_covered(chance):
    samples = (np.random.default_rng(0).random((4000, 300)) < chance) * 1.0
    moments = Moments.of(samples[samples.any(axis=1)])
    assert np.mean(np.abs(moments.mean - chance) < 1.96 * moments.standard_error) > 0.93


def test_moments_merge():
    samples = np.random.default_rng(0).exponential(size=(3, 50)) * np.array([[1], [1e-3], [5]])
    merged, whole = (
        Moments.of(samples[:, :7]) + Moments.of(samples[:, 7:]),
        Moments.of(samples),
    )
    assert merged.mean == pytest.approx(whole.mean)
    assert merged.cubes * merged.unit**3 == pytest.approx(whole.cubes * whole.unit**3)
    assert merged.spread == pytest.approx(samples.std(axis=1))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("stop", [{"samples": 5}, {"tolerance": 0.01}], ids=str)
def test_a_rare_interaction(method, stop):
    flow = sr.estimate(
        *switched_on("Y = " + "*".join(f"x{i}" for i in range(35))), method=method, seed=0, **stop
    )
    for edge, value in flow.edges.items():
        assert value == within_errors(1 / 35, flow.stderr[edge])


@pytest.mark.parametrize("method", ["auto", *METHODS])
@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("Y = X*(Normal(0, 1) > 5)", 2.8665e-7),
        ("B = Bernoulli(1e-6)\nY = 1e7*X*B", 10),
        ("B = Bernoulli(1e-6)\nN = Normal(0, 0.01)\nY = X*(1e7*B + N)", 10),
        ("A = Bernoulli(0.001)\nB = Bernoulli(0.001)\nY = X*A*B", 1e-6),
    ],
)
def test_a_rare_event(text, truth, method):
    flow = sr.estimate(sr.Model(text), *UNIT, method=method, samples=100, seed=0)
    assert flow["X", "Y"] == within_errors(truth, flow.stderr["X", "Y"])
    assert flow.total == within_errors(truth, flow.stderr.total)


@pytest.mark.parametrize("method", ["auto", "tree"])
def test_lost_digits_show_in_the_error(method):
    flow = sr.estimate(*switched_on("M = 10**17*A + B\nY = M"), method=method, samples=10, seed=0)
    assert flow["B"] == within_errors(1, flow.stderr["B"])


def test_a_quantile_near_a_jump_takes_larger_batches():
    flow = sr.estimate(sr.Model("Y = Bernoulli(0.49 + 0.3*X)"), *UNIT, functional=sr.Quantile(0.5), seed=0)
    assert flow.total == 1
    assert flow.stderr.total < 0.1


def test_a_quantile_on_a_jump_keeps_its_doubt():
    model, median = sr.Model("Y = Bernoulli(0.5 + 0.3*X)"), sr.Quantile(0.5)
    with pytest.warns(RuntimeWarning, match="near a jump"):
        flow = sr.estimate(model, *UNIT, functional=median, tolerance=0.1, seed=0)
    assert flow.total == pytest.approx(1, abs=1.96 * flow.stderr.total)


@pytest.mark.parametrize("method", ["tree", "paths"])
def test_a_linear_model_has_no_error(method):
    model = sr.Model("M = 2*X + Normal(0, 1)\nY = X + 3*M + Normal(0, 1)")
    flow = sr.estimate(model, *UNIT, method=method, tolerance=1e-9, seed=0)
    assert (flow["X", "M"], flow.stderr["X", "M"], flow.stderr.total) == (pytest.approx(6), 0, 0)
