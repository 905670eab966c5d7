"""Models for the tests, and the plain definition to compare with."""

import random
from itertools import pairwise

import numpy as np
import pytest

import symrsv as sr

METHODS = ["tree", "paths", "sampled-paths"]
UNIT = {"X": 0}, {"X": 1}

FAIRNESS = """
    race: 0 -> 1
    sex: 0 -> 1
    age: 40
    edu = (4 + race)*log(age) + Normal(0, 3)
    ms  = Bernoulli((1 - 0.1*sex)*sigmoid(0.1*(age - 25) - 0.03*edu))
    hrs = 8 - ms - 0.05*age + sex + Normal(0, 2)
    inc = Bernoulli(sigmoid(0.1*(age - 50) + 0.05*edu + 0.02*hrs + a1*race + a3*sex))
"""


def switched_on(text, sources=None):
    """The call in which every source goes from 0 to 1."""
    model = sr.Model(text)
    sources = sources or [name for name in model.graph if name not in model.terms]
    return model, dict.fromkeys(sources, 0), dict.fromkeys(sources, 1)


def layered(depth, width, combine="*".join):
    layers = [[f"n{layer}_{place}" for place in range(width)] for layer in range(depth)] + [["Y"]]
    return switched_on(
        "\n".join(f"{node} = {combine(above)}" for above, layer in pairwise(layers) for node in layer)
    )


def random_call(seed, noise=("0",), nodes=4):
    """A small model with sums, products and branches, whose exact flow `rsv` can find."""
    rng = random.Random(seed)
    names, lines = ["A", "B", "C"][: rng.randint(1, 3)], []
    for node in [*(f"M{place}" for place in range(rng.randint(1, nodes))), "Y"]:
        a, b, c = rng.choice(names), rng.choice(names), names[-1]
        form = rng.choice(
            [
                f"{a}*{b} - 0.5*{c}",
                f"max({a}, {c}) + 0.1*{b}",
                f"({a} if {c} >= 0.3 else -{b})",
                f"{a} + 2*{b} - {c}",
                f"abs({a} - {c})*{b}",
                f"floor(0.3/0.1*{c}) - ({a} > 0 or {b} == 0.3)",
                f"0.3*{c}**2 - {a}",
            ]
        )
        lines.append(f"{node} = {form} + {rng.choice(noise).format(a=a)}")
        names.append(node)
    model = sr.Model("\n".join(lines), outcome="Y")
    sources = [name for name in "ABC" if name in model.names]
    values = [-1, 0, 0.1, 0.2, 0.3, 1, 2]
    return model, *({name: rng.choice(values) for name in sources} for _ in range(2))


def scores(flow, exact):
    """How many standard errors each edge, node and the total lie from the exact values."""
    assert (flow.edges.keys(), flow.nodes.keys()) == (exact.edges.keys(), exact.nodes.keys())
    triples = [(flow[key], exact[key], flow.stderr[key]) for key in [*flow.edges, *flow.nodes]]
    triples.append((flow.total, exact.total, flow.stderr.total))
    return np.array([(value - float(truth)) / (error + 1e-11) for value, truth, error in triples])


def assert_agrees(flow, exact):
    assert np.abs(scores(flow, exact)).max() < 4.5


def within_errors(truth, error):
    return pytest.approx(truth, abs=4.5 * error + 1e-11)
