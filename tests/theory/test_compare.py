"""The comparison table, exact and estimated."""

import json

import numpy as np
import pytest
import scipy.stats
import sympy
from scipy.special import expit

import symrsv as sr
from symrsv.cli import main
from tests.oracle import random_case

load = sr.examples.load


def test_mediation():
    a, b, c, d = sympy.symbols("a b c d")
    comparison = sr.compare(load("mediation"))
    assert {name: (column.sum, column.adds_up) for name, column in comparison.columns.items()} == {
        "RSV": (a * b + a * d + c, True),
        "path-specific": (a * b + c, False),
        "natural": (a * b + c, False),
        "reverse natural": (a * b + 2 * a * d + c, False),
        "selection gradient": (a * b + c, False),
    }
    assert comparison["natural"]["X, indirect"] == comparison["path-specific"]["M", "Y"] == a * b
    assert comparison.left_out.keys() == {"k-way", "path coefficients", "responsibility"}
    with pytest.raises(KeyError, match="deterministic"):
        comparison["responsibility"]


def test_on_a_linear_model_all_add_up_and_a_wide_table_wraps():
    comparison = sr.compare(load("linear"))
    assert [column.adds_up for column in comparison.columns.values()] == [True] * 6
    assert max(map(len, str(comparison).splitlines())) <= 120
    assert all(name in str(comparison) for name in comparison.columns)
    assert comparison.to_frame().shape == (10, 7)


def test_means_that_stay_integrals_are_compared():
    model = sr.Model("X: 0 -> 1; M = X + Normal(0, 1); Y = Bernoulli(sigmoid(M + X/2 - 1))")
    exact, sampled = sr.compare(model), sr.compare(model, estimate=True, seed=0, tolerance=1e-4)
    for name in "RSV", "path-specific", "natural", "reverse natural", "selection gradient":
        assert float(exact[name].sum) == pytest.approx(sampled[name].sum, abs=1e-3)
        assert exact[name].adds_up is (name == "RSV")


def test_a_slope_whose_own_mean_is_an_integral():
    model = sr.Model("X: 0 -> 1; M = sigmoid(X + Normal(0, 1)); Y = M**2")
    density = scipy.stats.norm.expect
    expected = density(lambda z: expit(z) * expit(-z)) * 2 * density(expit)
    assert float(sr.effects.selection_gradient(model)["X", "M", "Y"]) == pytest.approx(expected)


def test_path_specific_effects_overshoot_in_the_fairness_model():
    comparison = sr.compare(load("fairness"), estimate=True, seed=0)
    assert comparison["RSV"].sum == pytest.approx(0.424, abs=0.002)
    assert comparison["path-specific"].sum == pytest.approx(0.525, abs=0.002)
    assert comparison["path-specific"].adds_up is False
    assert str(comparison) == str(sr.compare(load("fairness"), estimate=True, seed=0))


@pytest.mark.parametrize("seed", range(30))
def test_estimates_agree_with_exact_values(seed):
    case = random_case(seed, ["linear", "polynomial", "any"][seed % 3], noisy=seed % 2)
    text = case.text.replace("DiscreteUniform", "Uniform") if seed % 3 < 2 else case.text
    call = sr.Model(text, "Y"), case.background, case.foreground
    exact, estimated = sr.compare(*call), sr.compare(*call, estimate=True, seed=seed, samples=4000)
    assert exact.columns.keys() == estimated.columns.keys()
    for name, column in estimated.columns.items():
        for row, value in column.values.items():
            assert value == pytest.approx(float(exact[name][row]), abs=5 * column.stderr[row] + 1e-9)
        assert column.adds_up == exact[name].adds_up or (column.adds_up and column.sum_stderr)


def test_callables_are_estimated_without_a_gradient():
    model = sr.Model("function f; X: 0 -> 1; M = X + Normal(0, 1); Y = f(M) + X")
    comparison = sr.compare(model, estimate=True, seed=1, functions={"f": np.square}, tolerance=0.01)
    assert comparison["natural"]["X, indirect"] == pytest.approx(1, abs=0.05)
    assert comparison["natural"].adds_up
    assert "derivatives" in comparison.left_out["selection gradient"]


def test_a_method_past_the_budget_is_left_out():
    lines = [f"A{i + 1} = A{i} + B{i}; B{i + 1} = A{i} - B{i}" for i in range(40)]
    comparison = sr.compare(
        sr.Model("\n".join([*lines, "Y = A40 + B40 + A0"])), {"A0": 0, "B0": 0}, {"A0": 1}
    )
    assert "budget" in comparison.left_out["path-specific"]
    assert comparison["natural"].adds_up


def test_command(capsys):
    domains = [f"--domain=X{i}=0,1,2" for i in (1, 2, 3)]
    assert main(["compare", "example:voting", *domains, "--format", "json"]) == 0
    table = json.loads(capsys.readouterr().out)
    assert dict(zip(table["columns"], table["rows"][0], strict=True))["responsibility"] == "1/2"
    for format in "csv", "latex":
        assert (
            main(["compare", "example:fairness", "--estimate", "--samples", "500", "--format", format]) == 0
        )
        assert "path-specific" in capsys.readouterr().out
    assert main(["compare", "example:voting", "--samples", "9"]) == 2
    assert main(["compare", "example:voting", "--domain", "X9=1"]) == 2
