"""An error of 0 means twelve right digits, and any other covers the rounding."""

import math
import random

import pytest

import symrsv as sr
from tests.sampling.models import UNIT


def logistic_map(rate, steps=100):
    return sr.Model(f"x[0]: 0.1 -> 0.2; x[t] = {rate}*x[t-1]*(1 - x[t-1]) for t in 1..{steps}")


@pytest.mark.parametrize(
    ("text", "observed", "truth", "digits"),
    [
        ("M = Normal(10*X, 25); Y = exp(-abs(M))", None, -0.00244239, 5),
        ("Y = log(Phi(-40 + X))", None, 39.5253, 5),
        ("U = Uniform(0, 10); M = U + Normal(0, 0.1); Y = X*U", {"M": 13}, 9.9967, 4),
        ("Y = log(1 + exp(X - 300))/log(1 + exp(-300))", None, math.e - 1, 12),
        ("Y = floor(exp(500*X))", None, math.exp(500), 12),
        ("Y = exp(1000*X)/exp(999*X)", None, math.e - 1, 12),
    ],
)
def test_exact_values_become_the_right_floats(text, observed, truth, digits):
    flow = sr.estimate(sr.Model(text, outcome="Y"), *UNIT, observed=observed, seed=0)
    assert flow.total == pytest.approx(truth, rel=10.0**-digits, abs=4 * flow.stderr.total)


@pytest.mark.usefixtures("no_exact_methods")
@pytest.mark.parametrize("method", ["auto", "tree"])
@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("A = 1e17 + sigmoid(X + Normal(0, 1)); Y = A - 1e17", 0.1967),
        ("A = 1e17 + X; Y = A - 1e17 > 0.5", 1),
        ("A = 1 + 1e-17*X; Y = A > 1", 1),
        ("Y = tanh(20 + X)", 2 * (math.exp(-40) - math.exp(-42))),
        ("Y = X*exp(700*X)/exp(710*X)", math.exp(-10)),
        ("Y = X*(exp(-800*X) > 0)", 1),
        ("Y = X*(sigmoid(40*X) < 1)", 1),
        ("Y = Mod(0.3*X, 0.1)", 0),
        ("Y = sin(X*(10**22 + 1))", -0.020177890619654),
    ],
)
def test_lost_digits_are_covered(text, truth, method):
    flow = sr.estimate(sr.Model(text), *UNIT, method=method, samples=50, seed=0)
    assert abs(flow.total - truth) <= 1.96 * flow.stderr.total


@pytest.mark.usefixtures("no_exact_methods")
def test_chaos_is_covered_and_named():
    flow = sr.estimate(logistic_map(3.9), seed=0)
    assert abs(flow.total - 0.3251) <= 1.96 * flow.stderr.total
    assert (flow.stderr.kind, "rounding" in flow.notes[0]) == ("numerical", True)
    with pytest.warns(RuntimeWarning, match="rounding"):
        sr.estimate(logistic_map(3.9), tolerance=0.01, seed=0)


@pytest.mark.usefixtures("no_exact_methods")
def test_a_stable_chain_keeps_its_digits():
    flow = sr.estimate(logistic_map(3.2), seed=0)
    assert (abs(flow.total) > 0.1, flow.stderr.total) == (True, 0)
    dwindling = sr.Model("x[0]: 0 -> 1; x[t] = x[t-1] - 0.9*x[t-1] for t in 1..40; Y = x[40] > 0")
    assert sr.estimate(dwindling, seed=0).total == 1


@pytest.mark.parametrize("seed", range(25))
def test_random_scales(seed, request):
    rng = random.Random(seed)
    names, lines = ["A", "B"], []
    for node in ["P", "Q", "R", "Y"]:
        a, b, scale = rng.choice(names), names[-1], f"1e{rng.randint(-18, 18)}"
        forms = [f"{a} + {scale}*{b}", f"{a}*{b} - {b}", f"{a} - {b}", f"{b}/({scale} + {a}**2)"]
        lines.append(f"{node} = {rng.choice(forms)}")
        names.append(node)
    model = sr.Model("\n".join(lines) + "\nall = A + B", outcome="Y")
    call = model, {"A": 0.3, "B": 0.7}, {"A": 1.1, "B": 0.2}
    exact = sr.rsv(*call)
    request.getfixturevalue("no_exact_methods")
    flow = sr.estimate(*call, seed=seed)
    largest = max((abs(float(value)) for value in exact.edges.values()), default=0)
    for edge, truth in exact.edges.items():
        scale = abs(flow[edge]) or min(largest, 1)
        assert abs(flow[edge] - float(truth)) <= (1.96 * flow.stderr[edge] or 1e-11 * scale)


def test_overflow_is_an_error_of_ours():
    with pytest.raises(sr.UndefinedValue, match="overflows"):
        sr.estimate(sr.Model("Y = exp(1000*X)"), *UNIT)


@pytest.mark.parametrize("method", ["auto", "tree", "interpolation"])
@pytest.mark.parametrize("rate", [35, 50])
def test_an_outcome_that_all_but_vanishes_keeps_its_digits(method, rate):
    flow = sr.estimate(sr.Model(f"X: 0 -> 1; Y = exp(-{rate}*X)"), method=method, seed=0)
    assert flow.after == pytest.approx(math.exp(-rate), rel=1e-12, abs=0)
