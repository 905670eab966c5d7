"""The engine behind the intervals, against the exact solver and against plain simulation."""

import random

import numpy as np
import pandas as pd
import pytest

import symrsv as sr
from symrsv.fitting.study import Study, flow_layout
from symrsv.model.question import ask
from symrsv.numeric.quadrature import designs, means
from symrsv.numeric.quadrature.laws import gumbel_max


def random_model(seed, kinds):
    rng = random.Random(seed)
    names, lines = ["X", "Z"][: rng.randint(1, 2)], []
    change = dict.fromkeys(names, rng.choice([0, 1])), dict.fromkeys(names, 2)
    for node in ["A", "B", "C"][: rng.randint(1, 3)] + ["Y"]:
        parents = list({*rng.sample(names, min(len(names), 2)), names[-1]})
        terms = [f"{rng.randint(-4, 4)}/8*{name}" for name in sorted(parents)]
        terms += [f"{rng.randint(-2, 2)}/8*{rng.choice(sorted(parents))}*{rng.choice([*names, 'w'])}", "w/4"]
        lines.append(f"{node} = " + rng.choice(kinds).format(" + ".join(terms)))
        names.append(node)
    return sr.Model("\n".join(lines), outcome="Y"), change


def computed(model, change, **setting):
    question = ask(model, *change, **setting)
    found = Study.of_written(question, {}).means()
    layout = flow_layout(question)
    return layout @ found.values, abs(layout) @ found.errors, found


def exact(model, change, **setting):
    flow = sr.rsv(model, *change, **setting).map(float)
    return [*flow.edges.values(), *flow.nodes.values(), flow.total, flow.before]


ROWS = pd.DataFrame({"w": [0, 1, 1, 3]})
POLYNOMIAL = ["{}", "{} + Normal(0, 1/2)", "{} + Uniform(0, 1)"]
FINITE = ["{}", "Bernoulli(sigmoid({}))", "Bernoulli(Phi({}))", "{} + Binomial(2, 1/3)"]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kinds", [POLYNOMIAL, FINITE], ids=["polynomial", "finite"])
def test_random_models_agree_with_the_exact_flow(seed, kinds):
    model, change = random_model(seed, kinds)
    setting = {
        "population": ROWS[1:] if seed % 2 else ROWS[:1],
        "functional": "mean" if seed % 4 else "variance",
    }
    values, errors, _ = computed(model, change, **setting)
    assert np.allclose(values, exact(model, change, **setting), rtol=1e-7, atol=1e-9 + 5 * errors)


@pytest.mark.parametrize(
    "text",
    [
        "M = X + Normal(0, 1); N = X/2 + M + Normal(0, 2); Y = Bernoulli(Phi(M*X - N))",
        "M = X + Normal(0, 1/2); Y = M*exp(M/2 + X)",
        "M = Binomial(5, sigmoid(X)); N = X*M; Y = M*N",
        "M = Poisson(2 + X); Y = Poisson(exp(M/2 + X))",
        "M = exp(X + Normal(0, 1/2)); Y = M**2 + X*M",
        "M = X + Normal(0, 1); Y = (M > 1/2) + X*(2 <= M)",
        'M = "a" if Bernoulli(sigmoid(X)) else "b"; N = X + (M == "a"); Y = N*(M == "b")',
    ],
)
def test_closed_forms_and_sums(text):
    model, change = sr.Model(text), ({"X": 0}, {"X": 1})
    assert computed(model, change)[0] == pytest.approx(exact(model, change), rel=1e-7, abs=1e-10)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("samples_worlds", [False, True])
def test_sampling_covers_the_exact_flow(seed, samples_worlds, monkeypatch):
    def too_much(*_):
        raise designs.TooMuch

    monkeypatch.setattr(means.Means, "_by_quadrature", too_much)
    if samples_worlds:
        monkeypatch.setattr(designs, "expansion", too_much)
    model, change = random_model(seed, FINITE if seed % 2 else POLYNOMIAL)
    values, errors, found = computed(model, change, population=ROWS)
    assert found.is_sampled and errors.max() < 0.05 * abs(values).max()
    assert np.allclose(values, exact(model, change, population=ROWS), rtol=1e-9, atol=1e-9 + 6 * errors)


def test_many_mediators_need_no_worlds():
    text = "M[i] = i*X + Normal(0, 1) for i in 1..70; Y = X*M[1] + sum(M[i] for i in 1..70)"
    model, change = sr.Model(text), ({"X": 0}, {"X": 1})
    values, _, found = computed(model, change)
    assert found.rules[0].design.worlds == 1 and values == pytest.approx(exact(model, change))


def test_the_gumbel_max_rule():
    rng = np.random.default_rng(0)
    first, second = rng.dirichlet(np.ones(4), 2)
    noise = rng.gumbel(size=(200_000, 4))
    choices = [(np.log(masses) + noise).argmax(axis=1) for masses in (second, first)]
    counts = np.histogram2d(*choices, bins=4)[0] / len(noise)
    assert gumbel_max(first, second) == pytest.approx(counts, abs=0.004)
    assert gumbel_max(first, first) == pytest.approx(np.diag(first))
