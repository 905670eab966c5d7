"""Sections 6 and 7.2 of Singal and Michailidis (2024)."""

import math

import numpy as np
import pytest

import symrsv as sr
from symrsv.model.problem import ROOT
from symrsv.model.question import ask
from symrsv.numeric.contrasts import estimate_contrasts
from tests.sampling.models import FAIRNESS, METHODS, layered, switched_on, within_errors


def fairness(a1, a3, *change, text=FAIRNESS, **more):
    return sr.estimate(sr.Model(text), *change, params={"a1": a1, "a3": a3, **more}, tolerance=1e-4, seed=0)


def printed(value):
    return pytest.approx(value, abs=0.001)


def test_no_bias_and_variance_falls_as_one_over_samples():
    call, edge = layered(3, 3), ("n2_0", "Y")
    variances = []
    for samples in (100, 900):
        runs = [
            sr.estimate(*call, method="paths", edges=[edge], samples=samples, seed=s)[edge]
            for s in range(100)
        ]
        assert np.mean(runs) == within_errors(1 / 3, np.std(runs) / 10)
        variances.append(np.var(runs))
    # Each of the 9 paths gives 1 with probability 1/27.
    assert variances == pytest.approx([9 * 26 / 27**2 / samples for samples in (100, 900)], rel=0.4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("depth", "width"), [(3, 3), (3, 5), (4, 3)])
def test_layered_products(depth, width, method):
    flow = sr.estimate(*layered(depth, width), method=method, samples=300, seed=0)
    for (start, end), value in flow.edges.items():
        assert value == within_errors(1 / width ** (1 if end == "Y" else 2), flow.stderr[start, end])


def test_proposition_10():
    call, edge = switched_on("M = A*B\nY = M*A"), ("M", "Y")
    needed = sr.samples_needed(*call, error=0.5, bounds=(0, 1), edges=[edge])
    # The path from A has two switches, and the path from B one.
    assert needed == math.ceil((4**2 + 2**2) * math.log(2 / 0.05) / (2 * 0.5**2))
    flows = [sr.estimate(*call, method="paths", samples=needed, seed=seed) for seed in range(20)]
    assert all(abs(flow[edge] - 0.75) < 0.5 for flow in flows)
    assert sr.samples_needed(*call, error=0.05, bounds=(-1, 1)) == pytest.approx(400 * needed, rel=0.01)
    for bad in [{"error": 0}, {"confidence": 1}, {"bounds": (1, 0)}, {"bounds": 1}]:
        with pytest.raises(sr.ModelError):
            sr.samples_needed(*call, **{"error": 0.1, "bounds": (0, 1)} | bad)


def test_figure_23():
    flow = fairness(1, 1)
    assert (flow.total, round(flow.before, 2), round(flow.after, 2)) == (printed(0.424), 0.46, 0.88)
    edges = [("race", "inc"), ("sex", "inc"), ("race", "edu"), ("sex", "hrs"), ("age", "inc")]
    assert [flow[edge] for edge in edges] == printed([0.193, 0.192, 0.035, 0.004, 0])


def test_path_specific_effects_overshoot():
    question = ask(sr.Model(FAIRNESS), params={"a1": 1, "a3": 1})
    paths = [frozenset(zip(path, path[1:], strict=False)) for path in question.problem.paths()]
    assert all(any(start == ROOT for start, _ in path) for path in paths)
    contrast = dict.fromkeys(paths, 1) | {frozenset(): -len(paths)}
    assert estimate_contrasts(question, [contrast], seed=0, tolerance=1e-4)[0][0] == printed(0.525)


@pytest.mark.parametrize(
    ("a1", "a3", "total"), [(0, 0, 0.051), (0, 0.2, 0.101), (0.2, 0, 0.101), (0.2, 0.2, 0.149)]
)
def test_figure_24(a1, a3, total):
    flow = fairness(a1, a3)
    assert flow.total == printed(total)
    assert (flow["race", "inc"] == 0, flow["sex", "inc"] == 0) == (a1 == 0, a3 == 0)


def test_figure_25():
    change = {"race": 0, "age": 40, "sex": 0}, {"race": 1, "age": 45, "sex": 1}
    assert fairness(0.2, 0.2, *change).total == printed(0.263)


@pytest.mark.parametrize(
    ("p", "total", "unfair"), [(0, 0.134, 0), (0.3, 0.162, 0.012), (0.6, 0.191, 0.023), (1, 0.228, None)]
)
def test_figures_26_and_27(p, total, unfair):
    text = FAIRNESS.replace("4 + race", "4 + race + loc").replace(
        "Bernoulli(sig", "Bernoulli((0.9 + 0.1*loc)*sig"
    )
    flow = fairness(0.2, 0.2, text=text + "loc = Bernoulli(p if race else p/10)", p=p)
    assert flow.total == printed(total)
    assert unfair is None or flow["loc", "edu"] == printed(unfair)
