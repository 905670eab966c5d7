"""Simulated studies whose true effects are known: x -> m -> y, x -> y, and the covariate w."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

CHANGE = {"x": 0}, {"x": 1}
DRAWS = {
    "normal": lambda index, rng: index + rng.normal(size=len(index)),
    "empirical": lambda index, rng: index + rng.uniform(size=len(index)) ** 3 * 3,
    "lognormal": lambda index, rng: np.exp(index + 0.4 * rng.normal(size=len(index))) / 2,
    "gamma": lambda index, rng: np.exp(index) * rng.gamma(4, 1 / 8, len(index)),
    "logit": lambda index, rng: 1 * (rng.random(len(index)) < expit(index)),
    "probit": lambda index, rng: 1 * (rng.random(len(index)) < ndtr(index)),
    "poisson": lambda index, rng: rng.poisson(np.exp(index)),
    "negative-binomial": lambda index, rng: rng.poisson(np.exp(index) * rng.gamma(2, 1 / 2, len(index))),
    "ordinal": lambda index, rng: np.digitize(index + rng.logistic(size=len(index)), [-0.5, 1]),
    "multinomial": lambda index, rng: (
        np.outer(index, [0, 1, -0.5]) + rng.gumbel(size=(len(index), 3))
    ).argmax(1),
}


def mediator(family, x, w, rng):
    return DRAWS[family](0.6 * x + 0.3 * w, rng)


def outcome(family, x, m, w, rng):
    return DRAWS[family](0.3 * x + 0.3 * m - 0.1 * x * m - 0.2 * w - 0.3, rng)


def simulated(rows=300, seed=0, m="normal", y="normal"):
    rng = np.random.default_rng(seed)
    x, w = rng.integers(2, size=rows), rng.uniform(-1, 1, rows)
    values = mediator(m, x, w, rng)
    return pd.DataFrame({"x": x, "w": w, "m": values, "y": outcome(y, x, values, w, rng)})


def true_effects(m="normal", y="normal", rows=1_000_000):
    """The edges x -> m and x -> y, by simulating the four worlds."""
    w = np.random.default_rng(0).uniform(-1, 1, rows)
    values = [mediator(m, x, w, np.random.default_rng(1)) for x in (0, 1)]
    (a, b), (c, d) = (
        [outcome(y, x, one, w, np.random.default_rng(2)).mean() for one in values] for x in (0, 1)
    )
    return (b - a + d - c) / 2, (c - a + d - b) / 2
