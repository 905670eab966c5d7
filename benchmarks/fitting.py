"""From a table to intervals, on simulated data. Times are CPU time, and symrsv's include the fit. They
are taken after one call on other data.

The mediation study has the shape of the framing experiment of Brader, Valentino and Suhay (2008): 265 rows,
a normal mediator, a probit outcome with an interaction, and four covariates, two of them text. statsmodels'
``Mediation`` is timed on 50 resamples, and scaled to 1,000. The change is in a shop of 7 nodes and 8 edges,
with the default products; DoWhy's ``distribution_change`` has linear mechanisms and gives no intervals.
Memory is the peak that Python and NumPy allocate during the call.
"""

import logging
import tracemalloc
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import statsmodels.api as sm
from statsmodels.stats.mediation import Mediation

import symrsv as sr
from benchmarks.identification import timed

MEDIATOR = "mood ~ treat + age + school + gender + income"
OUTCOME = "acts ~ mood*treat + age + school + gender + income"
SHOP = [
    *[("season", "ads"), ("season", "visits"), ("ads", "visits"), ("visits", "units")],
    *[("rival", "price"), ("price", "units"), ("price", "revenue"), ("units", "revenue")],
]
PEER_RESAMPLES = 50


def study(rows):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "treat": 1 * (rng.random(rows) < 0.3),
            "age": rng.integers(18, 85, rows),
            "school": pd.Categorical.from_codes(rng.integers(4, size=rows), list("abcd")),
            "gender": pd.Categorical.from_codes(rng.integers(2, size=rows), list("fm")),
            "income": rng.integers(1, 20, rows),
        }
    )
    data["mood"] = 6 + 1.4 * data.treat + rng.normal(0, 2.5, rows)
    data["acts"] = 1 * (0.2 * data.mood + 0.05 * data.income + rng.normal(size=rows) > 2.3)
    return data


def shop(seed, shift, rows=5000):
    season, rival, *noise = np.random.default_rng(seed).normal(size=(7, rows))
    ads, price = 5 + season + noise[0], 10 + shift + rival / 2 + noise[1]
    visits = 50 + (3 + shift) * ads + 2 * season + 3 * noise[2]
    units = 20 + visits / 2 - 2 * price + 2 * noise[3]
    columns = {"season": season, "rival": rival, "ads": ads, "price": price, "visits": visits, "units": units}
    return pd.DataFrame(columns | {"revenue": price * units + noise[4]})


def mediation(data, resamples=1000):
    model = sr.fit([MEDIATOR, OUTCOME], data, families={"acts": "probit"})
    return sr.mediation(model, {"treat": 0}, {"treat": 1}, resamples=resamples)


def statsmodels_mediation(data):
    probit = sm.families.Binomial(sm.families.links.Probit())
    models = sm.GLM.from_formula(OUTCOME, data, family=probit), sm.OLS.from_formula(MEDIATOR, data)
    return Mediation(*models, "treat", "mood").fit(method="bootstrap", n_rep=PEER_RESAMPLES)


def dowhy_change(gcm, before, after):
    model = gcm.ProbabilisticCausalModel(graph := nx.DiGraph(SHOP))
    for node in graph:
        linear = gcm.AdditiveNoiseModel(gcm.ml.create_linear_regressor())
        model.set_causal_mechanism(node, linear if graph.in_degree(node) else gcm.EmpiricalDistribution())
    return gcm.distribution_change(
        model, before, after, "revenue", difference_estimation_func=lambda old, new: new.mean() - old.mean()
    )


def row(case, seconds, peer, peer_seconds, target):
    ratio = f"{peer_seconds / seconds:,.0f}× faster"
    baseline = f"{peer}: {peer_seconds:.1f} s"
    return {
        "case": case,
        "symrsv": f"{seconds:.2f} s",
        "baseline": baseline,
        "ratio": ratio,
        "target": target,
    }


def rows():
    from dowhy import gcm

    data = study(265)
    mediation(data, 10)  # Imports stay off the clock.
    seconds, _ = timed(mediation, data)
    peer = timed(statsmodels_mediation, data)[0] * 1000 / PEER_RESAMPLES
    yield row("Mediation table, 265 rows, 1,000 resamples", seconds, "statsmodels", peer, "100×")

    sr.explain_change(sr.Diagram.from_edges(SHOP), shop(2, 0), shop(3, 1), "revenue")
    before, after = shop(0, 0), shop(1, 0.5)
    seconds, _ = timed(sr.explain_change, sr.Diagram.from_edges(SHOP), before, after, "revenue")
    gcm.config.disable_progress_bars()
    gcm.config.set_default_n_jobs(1)  # Other processes' time would not count.
    logging.getLogger("dowhy").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        peer, _ = timed(dowhy_change, gcm, before, after)
    yield row("A change, two tables of 5,000 rows, 200 resamples", seconds, "DoWhy", peer, "50×")

    fewer, _ = timed(mediation, study(100_000), 20)
    data = study(1_000_000)
    tracemalloc.start()
    seconds, _ = timed(mediation, data, 20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield {
        "case": "Mediation table, a million rows, 20 resamples",
        "symrsv": f"{seconds:.1f} s, {peak / 1e9:.1f} GB",
        "baseline": f"100,000 rows: {fewer:.1f} s",
        "ratio": f"{seconds / fewer:.1f}× its time",
        "target": "about 10×, under 2 GB",
    }
