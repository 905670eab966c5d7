import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import symrsv as sr
from symrsv.cli import main
from symrsv.formats.data import read_data
from tests.fitting.worlds import DRAWS, simulated
from tests.importers.study import study

BEFORE = study(300, 0)
AFTER = study(400, 1).assign(age=lambda d: d.age + 1, y=lambda d: d.y + d.m / 2)


def test_one_regression_gives_the_oaxaca_blinder_decomposition():
    flow = sr.explain_change("y ~ m + age + site", BEFORE, AFTER, "y")
    old, new = (smf.ols("y ~ m + age + site", data).fit() for data in (BEFORE, AFTER))
    old_means, new_means = (fit.model.exog.mean(axis=0) for fit in (old, new))
    explained = (old.params + new.params) / 2 * (new_means - old_means)
    assert flow["change in age"] == pytest.approx(explained["age"])
    assert flow["change in site"] == pytest.approx(explained.filter(like="site").sum())
    assert flow["change in y"] == pytest.approx((new.params - old.params) @ (old_means + new_means) / 2)


def test_with_main_effects_the_total_is_the_observed_difference_in_every_resample():
    spec = "x -> m -> y; age -> m; x -> y; site -> y"
    flow = sr.explain_change(spec, BEFORE, AFTER, "y", terms="linear")
    direct = sr.explain_change("y ~ 1", BEFORE, AFTER, "y")
    assert flow.total == pytest.approx(AFTER.y.mean() - BEFORE.y.mean())
    assert flow.draws.total == pytest.approx(direct.draws.total) and "Observed difference" in str(flow)
    with ThreadPoolExecutor(2) as executor:
        spread = sr.explain_change(spec, BEFORE, AFTER, "y", terms="linear", executor=executor)
    assert np.array_equal(spread.draws.total, flow.draws.total)


def test_the_flow_is_that_of_the_switching_model():
    before = pd.DataFrame({"p": [1, 1, 3, 3] * 20, "u": [9, 7, 5, 3] * 20})
    after = pd.DataFrame({"p": [2, 2, 2, 2, 2, 2, 6, 6] * 20, "u": [12, 8, 12, 8, 12, 8, 8, 4] * 20})
    flow = sr.explain_change("u ~ p; r = p*u", before, after, "r")
    written = sr.Model("""
        k = DiscreteUniform(1, 4)
        p = (6 if k > 3 else 2) if `change in p` else (3 if k > 2 else 1)
        u = 12 - p if `change in u` else 10 - 2*p
        r = p*u
    """)
    sources = "change in p", "change in u"
    exact = sr.rsv(written, dict.fromkeys(sources, 0), dict.fromkeys(sources, 1))
    assert all(flow[edge] == pytest.approx(float(value)) for edge, value in exact.edges.items())
    assert flow["change in r"] == 0


@pytest.mark.parametrize("family", DRAWS)
def test_only_the_mechanism_that_moved_gets_a_share(family):
    before = simulated(400, m=family, y="logit")
    after = before.assign(y=before.y | (before.index % 3 == 0))
    flow = sr.explain_change("m ~ x + w; y ~ x + m", before, after, "y", families={"m": family}, resamples=8)
    assert flow["change in y"] == pytest.approx(flow.total, abs=1e-9)
    assert flow.total == pytest.approx(after.y.mean() - before.y.mean(), abs=0.02)


def test_a_correlation_that_moves():
    rng = np.random.default_rng(0)

    def table(slope):
        shock = rng.normal(size=2000)
        return pd.DataFrame({"price": 3 + shock, "units": 3 + slope * shock + rng.normal(size=2000) / 4})

    before, after = table(1), table(-1)
    with pytest.raises(sr.NotApplicable, match="observed difference.*price <-> units"):
        sr.explain_change("revenue = price*units", before, after, "revenue")
    flow = sr.explain_change("revenue = price*units; price <-> units", before, after, "revenue")
    assert flow["change in price and units"] == pytest.approx(
        after.prod(axis=1).mean() - before.prod(axis=1).mean()
    )


def test_equal_tables_and_an_outcome_without_parents():
    same = sr.explain_change("site -> m -> y; site -> y; z = m*y", BEFORE, BEFORE, "z", resamples=5)
    assert list(same.edges.values()) == pytest.approx([0] * len(same.edges), abs=1e-12)
    root = sr.explain_change("m -> y", BEFORE, AFTER, "m", resamples=5)
    assert root["change in m"] == pytest.approx(AFTER.m.mean() - BEFORE.m.mean())


def test_a_state_and_weights():
    before, after = (data.assign(acts=np.where(data.won, "Yes", "No")) for data in (BEFORE, AFTER))
    flow = sr.explain_change("site -> acts", before, after, "acts", state="Yes", weights="dose")
    assert flow.total == pytest.approx(
        np.average(after.won, weights=after.dose) - np.average(before.won, weights=before.dose)
    )


@pytest.mark.parametrize(
    ("spec", "after", "message"),
    [
        ("y ~ site", AFTER.replace("west", "east"), "site is east only in the table after"),
        ("y ~ C(age)", AFTER, "age is 20 only in the table before"),
        ("y ~ m", AFTER.drop(columns="m"), "no column m in the table after"),
        ("y ~ m", AFTER.assign(m=1), "m is constant in the table after"),
        ("y ~ m", AFTER.assign(m=AFTER.site), "text in one table"),
        ("m ~ x", AFTER, "outcome y is not"),
        ("y ~ m", "after.csv", "DataFrame"),
    ],
)
def test_bad_input(spec, after, message):
    with pytest.raises(sr.Error, match=message):
        sr.explain_change(spec, BEFORE, after, "y")


def test_the_commands(tmp_path, capsys):
    def run(*arguments):
        assert main([*map(str, arguments), "--resamples", "20", "--format", "json"]) == 0
        return json.loads(capsys.readouterr().out)

    before, after, graph = (tmp_path / name for name in ("before.csv", "after.csv", "graph.dot"))
    BEFORE.to_csv(before, index=False)
    AFTER.rename(columns=str.upper).to_csv(after, index=False, sep=";", decimal=",")
    graph.write_text("digraph { x -> m -> y; x -> y }")
    model = sr.fit("x -> m -> y; x -> y", AFTER)
    expected = sr.bootstrap(model, {"x": 0}, {"x": 1}, resamples=20)
    assert run("fit", graph, after, "--change", "x=0:1")["interval"] == pytest.approx(expected.interval.total)
    assert "pure direct" in str(run("fit", "m ~ x; y ~ x*m", after, "--change", "x=0:1", "--mediation"))
    assert "Intercept" in str(run("fit", "site ~ x; y ~ site", after))
    flow = run("change", graph, before, after, "--outcome", "y", "--terms", "linear")
    assert flow["total"] == pytest.approx(AFTER.y.mean() - BEFORE.y.mean())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A;b\n1,5;1\n2;2", [1.5, 2]),
        ("a\tb\n1,250\t0,5\n-2e1\t2", [1.25, -20]),
        ("A,a\n1,2\n3,4", [2, 4]),
        ("a;b\n1,250;1\n2;2", "thousands"),
        ("a;b\n1.250;0,5\n2;2", "one decimal mark"),
        ('a,b\n"1,5",1\n2,2', "comma"),
        ("a;b\n3 607;1\n900;2", "thousands"),
        ("A,A,b\n1,2,3", "two columns"),
    ],
)
def test_headers_and_decimal_marks(text, expected, tmp_path):
    (tmp_path / "data.csv").write_text(text)
    if isinstance(expected, list):
        assert read_data(tmp_path / "data.csv", ["a"], ["b"]).a.tolist() == expected
    else:
        with pytest.raises(sr.Error, match=expected):
            read_data(tmp_path / "data.csv", ["a", "b"])


@pytest.mark.slow
def test_intervals_cover():
    def month(seed, shift):
        rng = np.random.default_rng(seed)
        price = rng.normal(10 + shift, 1, 400)
        return pd.DataFrame({"p": price, "u": 50 - 2 * shift - 2 * price + rng.normal(size=400)})

    hits = []
    for seed in range(500):
        flow = sr.explain_change(
            "p -> u; r = p*u", month(2 * seed, 0), month(2 * seed + 1, 1), "r", seed=seed
        )
        for source, truth in ("change in p", 7), ("change in u", -21):
            hits.append(flow.interval[source][0] < truth < flow.interval[source][1])
    print(np.mean(hits))
    assert 0.92 <= np.mean(hits) <= 0.98
