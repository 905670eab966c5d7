"""A simulated experiment with numeric, boolean and categorical columns."""

import numpy as np
import pandas as pd


def study(rows=120, seed=0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "x": random.integers(0, 2, rows),
            "age": random.integers(20, 24, rows),
            "site": random.choice(["north", 'the "south"', "west"], rows),
            "dose": random.integers(1, 4, rows),
            "paid": random.random(rows) < 0.5,
            "Ad Spend": random.integers(1, 4, rows) / 2,
        }
    )
    data["m"] = 0.6 * data.x + 0.2 * (data.age - 21) + random.normal(size=rows)
    data["y"] = 0.3 * data.x + 0.5 * data.m + (data.site == "west") + random.normal(size=rows)
    data["won"] = (data.y > 0.7).astype(int)
    data["visits"] = random.poisson(np.exp(0.2 * data.x + 0.3 * data.m))
    return data
