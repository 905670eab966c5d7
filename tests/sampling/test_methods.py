"""Every estimator against the plain definition, on random models."""

import numpy as np
import pandas as pd
import pytest

import symrsv as sr
from symrsv.model.problem import ROOT
from symrsv.model.question import ask
from symrsv.numeric.contrasts import estimate_contrasts
from symrsv.numeric.estimators import tree
from tests.sampling.models import (
    METHODS,
    UNIT,
    assert_agrees,
    layered,
    random_call,
    switched_on,
    within_errors,
)

pytestmark = pytest.mark.usefixtures("no_exact_methods")

NOISE = ("0", "Bernoulli(0.3)", "Bernoulli(0.2 if {a} > 0 else 0.7)", "Categorical(0.1, 0.2, 0.7)*{a}")
PEOPLE = pd.DataFrame({"age": [20, 30, 30, 50, 65], "plan": ["free", "pro", "pro", "free", "pro"]})
BY_PERSON = 'M = A*age/10 + B\nY = M*B + A*M*(plan == "pro") + age'


@pytest.mark.parametrize("seed", range(30))
def test_deterministic_models(seed):
    call = random_call(seed, nodes=5)
    exact = sr.rsv(*call, method="recursion")
    for method in METHODS:
        assert_agrees(sr.estimate(*call, method=method, samples=400, seed=seed), exact)
    enumerated = sr.estimate(*call)
    assert_agrees(enumerated, exact)
    assert (enumerated.method, enumerated.samples) == ("enumeration", 0)
    # Floats cannot tell a flow that is all 0 from one that was rounded away.
    allowed = 0 if any(exact.edges.values()) else 1e-14
    assert max([*enumerated.stderr.edges.values(), *enumerated.stderr.nodes.values()]) <= allowed
    assert (enumerated.before, enumerated.after) == pytest.approx((float(exact.before), float(exact.after)))


@pytest.mark.parametrize("functional", ["mean", "variance"])
@pytest.mark.parametrize("seed", range(12))
def test_noisy_models(seed, functional):
    call = random_call(seed, NOISE, nodes=3)
    exact = sr.rsv(*call, method="recursion", functional=functional)
    for method in ["auto", *METHODS]:
        assert_agrees(sr.estimate(*call, method=method, samples=400, seed=seed, functional=functional), exact)


@pytest.mark.parametrize("seed", range(20))
def test_a_thinned_tree_has_no_bias_and_conserves_flow(seed, monkeypatch):
    monkeypatch.setattr(tree, "_CAP", 2)
    call = random_call(seed, nodes=6)
    flow = sr.estimate(*call, method="tree", samples=1000, seed=seed)
    assert_agrees(flow, sr.rsv(*call))
    for node in flow.nodes.keys() - {"Y"}:
        outflow = sum(value for (start, _), value in flow.edges.items() if start == node)
        assert outflow == pytest.approx(flow[node], abs=1e-9)


def test_a_contribution_of_zero_still_splits(monkeypatch):
    monkeypatch.setattr(tree, "_CAP", 2)
    call = switched_on("M = A + B\nP = M\nQ = M\nY = (P - Q)*(1 + A)")
    assert_agrees(sr.estimate(*call, method="tree", samples=2000, seed=0), sr.rsv(*call))


@pytest.mark.parametrize("method", ["auto", *METHODS])
@pytest.mark.parametrize(
    ("text", "setting"),
    [
        ("M = 2*X + Normal(0, 3)\nL = M\nY = L*M**2", {}),
        ("M = Poisson(1 + X)\nY = X*M + Exponential(1 + X)*Gamma(2, 1 + M)", {}),
        ("M = X + Normal(0, 1 + X)\nY = M + X*M", {"functional": "variance"}),
        ("p = A + Bernoulli(0.5)\nq = p*B\nY = p*q + A*q", {"groups": {"G": ["p", "q"]}}),
        ("M = A*B + C\nY = M*A + B*C", {"groups": {"G": ["A", "B"]}}),
        (BY_PERSON, {"population": PEOPLE}),
        (BY_PERSON, {"population": PEOPLE, "functional": "variance"}),
        (BY_PERSON, {"population": PEOPLE, "functional": sr.Quantile(0.6)}),
        ("M = X*age + Bernoulli(age/100)\nY = M*X", {"population": PEOPLE, "functional": "variance"}),
        ("W = Normal(0, 1)\nY = A*B + 3*C*W**2 + D + W + 7", {}),
    ],
)
def test_settings(text, setting, method):
    model = sr.Model(text)
    call = switched_on(text, [name for name in "ABCDX" if name in model.names])
    flow = sr.estimate(*call, method=method, samples=500, seed=3, **setting)
    assert_agrees(flow, sr.rsv(*call, **setting))


@pytest.mark.parametrize("functional", ["mean", "variance", sr.Quantile(0.6)])
def test_a_small_population_is_not_sampled(functional):
    flow = sr.estimate(*switched_on(BY_PERSON, "AB"), population=PEOPLE, functional=functional)
    assert (flow.samples, flow.stderr.total, flow.stderr["A", "Y"]) == (0, 0, 0)


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_a_quantile_of_a_normal(method):
    """Each world is normal, so its quantile is a formula in the worlds of a model without noise."""
    z = 1.2815515655446004
    noisy = sr.Model("M = A + B\nY = M*A + Normal(0, 1 + M*B)")
    exact = sr.rsv(*switched_on(f"M = A + B\nY = M*A + {z}*(1 + M*B)"))
    change = {"A": 0, "B": 0}, {"A": 1, "B": 1}
    assert_agrees(
        sr.estimate(noisy, *change, functional=sr.Quantile(0.9), method=method, samples=40, seed=0), exact
    )


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_only_some_edges(method):
    call = layered(3, 2)
    asked = [("n1_0", "n2_1"), ("n1_1", "n2_1"), ("n0_0", "n1_0")]
    flow = sr.estimate(*call, method=method, edges=asked, samples=500, seed=0)
    assert (set(flow.edges), set(flow.nodes)) == (set(asked), {"n2_1", "Y"})
    for key, truth in [*((edge, 0.25) for edge in asked), ("n2_1", 0.5)]:
        assert flow[key] == within_errors(truth, flow.stderr[key])
    assert sr.estimate(*call, method=method, edges=[], samples=5).total == 1


def test_shallow_edges_of_a_graph_that_is_too_deep():
    call = layered(40, 2, lambda above: f"tanh({' + '.join(above)})")
    for method in METHODS:
        with pytest.raises(sr.TooLarge, match="edges="):
            sr.estimate(*call, method=method)
    flow = sr.estimate(*call, edges=[("n0_0", "n1_0")])
    assert flow["n0_0", "n1_0"] == pytest.approx(flow.total / 4)


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_what_does_not_move_carries_nothing(method):
    model = sr.Model("M = A + Normal(0, 1)\nY = M**2*B")
    flow = sr.estimate(model, {"A": 2, "B": 1}, {"B": 3}, method=method, samples=100, seed=0)
    assert (flow["A", "M"], flow["M"], flow.stderr["A", "M"]) == (0, 0, 0)
    still = sr.estimate(model, {"A": 2, "B": 1}, {}, method=method, samples=500, seed=0)
    assert (still.total, still.stderr.total, still.before) == (0, 0, pytest.approx(5, abs=0.3))


def test_long_chains_and_sums():
    chain = sr.Model("\n".join(f"x{place + 1} = sin(x{place})" for place in range(3000)))
    flow = sr.estimate(chain, {"x0": 0}, {"x0": 1}, method="tree", samples=2)
    assert flow["x1500", "x1501"] == flow.total == pytest.approx(np.sqrt(3 / 3000), rel=0.01)
    terms = sr.Model("Y = " + " + ".join(["tanh(X)"] * 10_000))
    assert sr.estimate(terms, *UNIT).total == pytest.approx(10_000 * np.tanh(1))


def test_independent_addends_keep_their_precision():
    assert sr.estimate(*switched_on("Y = 10**17*A + B"), method="tree", samples=2)["B"] == 1


def test_many_independent_addends():
    flow = sr.estimate(*switched_on("Y = " + " + ".join(f"a{place}*b{place}" for place in range(150))))
    assert set(flow.edges.values()) == {0.5}


def test_contrasts_share_their_noise():
    question = ask(sr.Model("M = X + Normal(0, 100)\nY = X*(2 + Bernoulli(0.5)**2) + M"), *UNIT)
    root, none = (ROOT, "X"), frozenset()
    direct, indirect = frozenset({root, ("X", "Y")}), frozenset({root, ("X", "M"), ("M", "Y")})
    contrasts = [{direct: 1, none: -1}, {indirect: 0.5, none: -0.5}, {}]
    (first, error), (second, _), empty = estimate_contrasts(question, contrasts, seed=0, tolerance=0.01)
    assert 0 < error <= 0.01
    assert (first, second, empty) == (within_errors(2.5, error), pytest.approx(0.5), (0, 0))
    assert estimate_contrasts(ask(sr.Model("Y = 2*X"), *UNIT), [{direct: 1, none: -1}]) == [(2, 0)]
