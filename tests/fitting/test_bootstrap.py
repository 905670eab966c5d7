from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit
from scipy.stats import norm, poisson

import symrsv as sr
from symrsv.fitting import resampling
from symrsv.numeric.quadrature import means
from tests.fitting.worlds import CHANGE, DRAWS, simulated, true_effects

SPEC = "m ~ x + w; y ~ x*m + w"


@pytest.mark.parametrize("family", DRAWS)
def test_a_draw_is_the_flow_of_a_refit_to_its_rows(family, monkeypatch):
    families, seen = {"m": family, "y": "logit"}, []
    data, multipliers = simulated(200, **families), resampling.Rows.multipliers
    monkeypatch.setattr(
        resampling.Rows, "multipliers", lambda *args: seen.append(multipliers(*args)) or seen[-1]
    )
    flow = sr.bootstrap(sr.fit(SPEC, data, families=families), *CHANGE, resamples=2)
    for place, counts in enumerate(seen[0][1:]):
        rows = data.loc[data.index.repeat(counts.astype(int))]
        refit = sr.delta_method(sr.fit(SPEC, rows, families=families), *CHANGE)
        for edge, value in refit.edges.items():
            assert flow.draws[edge][place] == pytest.approx(value, abs=5e-4)


def test_draws_give_the_intervals_and_share_their_resamples():
    model = sr.fit("m ~ x*w; y ~ m + x", simulated())
    low, middle, high = (sr.bootstrap(model, *CHANGE, params={"w": w}, resamples=300) for w in (-1, 0, 1))
    assert low.draws["x", "m"] + high.draws["x", "m"] == pytest.approx(2 * middle.draws["x", "m"])
    assert middle.interval.total == pytest.approx(np.percentile(middle.draws.total, [2.5, 97.5]))
    assert middle.stderr["m"] == pytest.approx(middle.draws["m"].std(ddof=1))
    assert middle.draws.total == pytest.approx(
        sr.mediation(model, *CHANGE, params={"w": 0}, resamples=300).draws["total"]
    )
    assert (
        sr.bootstrap(model, *CHANGE, params={"w": 0}, resamples=300, seed=1).stderr.total
        != middle.stderr.total
    )


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_an_executor_gives_the_same_numbers(pool):
    model = sr.fit(SPEC, simulated(y="logit"))
    with pool(2) as executor:
        spread = sr.bootstrap(model, *CHANGE, resamples=600, executor=executor)
    assert np.array_equal(spread.draws.total, sr.bootstrap(model, *CHANGE, resamples=600).draws.total)


def test_clusters_are_resampled_whole():
    data = simulated(100).assign(person=lambda d: d.index)
    once, fourfold = (sr.fit(SPEC, pd.concat([data] * times), cluster="person") for times in (1, 4))
    assert sr.bootstrap(fourfold, *CHANGE).draws.total == pytest.approx(
        sr.bootstrap(once, *CHANGE).draws.total
    )


def test_some_of_the_rows_serve_for_a_long_table(monkeypatch):
    model = sr.fit("m ~ x + w; y ~ x*w + m", simulated(3000, y="logit"))
    whole = sr.bootstrap(model, *CHANGE, resamples=30)
    monkeypatch.setattr(means, "_LONG_WORK", 0)
    thinned = sr.bootstrap(model, *CHANGE, resamples=30)
    assert 0 < (thinned.draws.total - whole.draws.total).std() < 0.3 * whole.stderr.total


def test_troubled_resamples_are_counted():
    data = simulated(y="logit").assign(
        kind=lambda d: np.where(d.index.isin(d.groupby("y").head(1).index), "a", "b")
    )
    flow = sr.bootstrap(sr.fit("y ~ x + kind", data), *CHANGE, resamples=200)
    assert np.isfinite(flow.draws.total).all() and len(flow.draws.total) == 200
    assert "of 200 resamples the fit of y separated" in str(flow) and "lost a level" in str(flow)


def test_a_quantile_and_an_individual():
    model = sr.fit("m ~ x; y ~ x + m", simulated())
    mean = sr.bootstrap(model, *CHANGE, resamples=5).draws.total
    for setting in {"functional": sr.Quantile(0.9)}, {"observed": {"x": 0, "m": 1}}:
        assert sr.bootstrap(model, *CHANGE, resamples=5, **setting).draws.total == pytest.approx(mean)


def test_a_source_may_move_from_its_value_in_each_row():
    data = simulated(y="logit")
    fit = smf.logit("y ~ x*w", data).fit(disp=False)
    flow = sr.bootstrap(sr.fit("y ~ x*w", data), {"w": "w"}, {"w": "w + 1"}, resamples=5)
    assert flow.total == pytest.approx((fit.predict(data.assign(w=data.w + 1)) - fit.predict(data)).mean())


def test_a_mediator_that_is_read_as_a_category_has_states():
    data = simulated(1000, m="ordinal").assign(y=lambda d: d.m**2 + d.w)
    flow = sr.delta_method(sr.fit("m ~ x; y ~ C(m) + w", data), *CHANGE)
    assert flow.total == pytest.approx((data.m**2).groupby(data.x).mean().diff()[1], rel=0.1)
    for term, family in ("C(m)", "normal"), ("C(m)", "poisson"), ("I(m > 0)", "empirical"):
        with pytest.raises(sr.ModelError, match="exact values of m"):
            sr.delta_method(sr.fit(f"m ~ x; y ~ {term}", data, families={"m": family}), *CHANGE)


def test_bad_calls():
    model = sr.fit("y ~ x + site", simulated().assign(site=lambda d: np.where(d.w > 0, "a", "b")))
    for call, options, message in [
        ((sr.Model("y = x"), *CHANGE), {}, "delta_method"),
        ((model, *CHANGE), {"resamples": 1}, "resamples must"),
        ((model, *CHANGE), {"seed": "a"}, "seed"),
        ((model, *CHANGE), {"state": 1}, "outcome with states"),
        ((sr.fit("y ~ C(x)", simulated()), {"x": "x"}, {"x": "x + 1"}), {}, "two of its levels"),
        ((sr.fit("k = 2*x; y ~ C(k)", simulated()), {"x": 0}, {"x": 2}), {}, "not a finite"),
        ((model, {"site": "a"}, {"site": "c"}), {}, "site is never c.*a, b"),
        ((model, *CHANGE), {"params": {"site": "c"}}, "site is never c"),
        ((model, *CHANGE), {"population": pd.DataFrame({"site": ["c"]})}, "site is never c"),
    ]:
        with pytest.raises(sr.Error, match=message):
            sr.bootstrap(*call, **options)


def test_fits_on_the_same_rows_err_together():
    rng = np.random.default_rng(0)
    x, shared, a, b, c = rng.normal(size=(5, 400))
    data = pd.DataFrame({"x": x, "m": x / 4 + shared + a / 2, "n": x / 4 + shared + b / 2})
    data["y"] = data.m + data.n + c
    formulas, groups = ["m ~ x", "n ~ x", "y ~ x + m + n"], {"both": ["m", "n"]}
    model = sr.Model.from_statsmodels([smf.ols(formula, data).fit() for formula in formulas])
    error = sr.delta_method(model, *CHANGE, groups=groups).stderr["both"]
    assert error == pytest.approx(sr.bootstrap(model, *CHANGE, groups=groups).stderr["both"], rel=0.1)
    others = data.sample(frac=1, random_state=0, ignore_index=True)
    apart = sr.Model.from_statsmodels(
        [smf.ols(f, d).fit() for f, d in zip(formulas, [others, data, data], strict=True)]
    )
    assert sr.delta_method(apart, *CHANGE, groups=groups).stderr["both"] < 0.8 * error


def test_two_mediators_of_the_framing_experiment(real_data):
    data = pd.read_csv(real_data / "files/data/framing.csv")
    model = sr.fit("emo ~ treat; p_harm ~ treat; immigr ~ treat + emo + p_harm", data)
    flow = sr.delta_method(model, {"treat": 0}, {"treat": 1}, groups={"both": ["emo", "p_harm"]})
    assert (flow["both"], flow.stderr["both"]) == pytest.approx((0.2409, 0.085), abs=1e-3)


def test_the_rows_count_with_the_weights_of_the_fits():
    data = simulated().assign(g=lambda d: 1 * (d.w > 0), y=lambda d: 2 * d.x * d.g + 1e-3 * d.m)
    data = data.groupby("g").head(100).assign(times=lambda d: 1 + 8 * d.g)
    fit = smf.glm("y ~ x*g", data, freq_weights=data.times).fit()
    for model in sr.Model.from_statsmodels(fit), sr.fit("y ~ x*g", data, weights="times"):
        flows = [call(model, *CHANGE) for call in (sr.delta_method, sr.bootstrap, sr.estimate)]
        flows += [call(model, *CHANGE, population=data) for call in (sr.delta_method, sr.bootstrap, sr.rsv)]
        shuffled = data.drop(columns="times").sample(frac=1, random_state=0).reset_index(drop=True)
        flows.append(sr.delta_method(model, *CHANGE, population=shuffled))
        assert [float(flow.total) for flow in flows] == pytest.approx([1.8] * 7, abs=0.01)
        assert sr.delta_method(model, *CHANGE, population=pd.DataFrame({"g": [0, 1]})).total == pytest.approx(
            1, abs=0.01
        )


def test_frequency_weights_are_resampled_as_repeated_rows():
    data = simulated(y="logit")
    counts = data.groupby(["x", "y"]).size().reset_index(name="n")
    fit = smf.glm("y ~ x", counts, family=sm.families.Binomial(), freq_weights=counts.n).fit()
    error = sr.bootstrap(sr.Model.from_statsmodels(fit), *CHANGE).stderr.total
    assert error == pytest.approx(sr.delta_method(sr.fit("y ~ x", data), *CHANGE).stderr.total, rel=0.1)


@pytest.mark.parametrize(
    "column",
    [
        lambda d: d.z * d.w,
        lambda d: ((d.z - d.z.mean()) * (d.w - d.w.mean())).round(4),
        lambda d: d.z**2,
        lambda d: np.exp(d.z),
        lambda d: 1 * (d.z > 0.5),
        lambda d: d.m * d.w,
        lambda d: d.z * d.x,
    ],
)
@pytest.mark.parametrize("call", [sr.delta_method, sr.rsv])
def test_a_column_computed_from_a_moving_one_is_refused(column, call):
    data = simulated().assign(z=np.random.default_rng(1).normal(size=300), made=column)
    model = sr.Model.from_statsmodels([smf.ols(f, data).fit() for f in ("m ~ z", "y ~ z + m + w + x + made")])
    with pytest.raises(sr.ModelError, match="made is a function of"):
        call(model, {"z": 0}, {"z": 1})
    assert call(model, {"z": 0}, {"z": 1}, params={"made": 0}).total


def test_dummies_of_one_category():
    data = simulated().assign(a=lambda d: 1 * (d.index % 3 == 1), b=lambda d: 1 * (d.index % 3 == 2))
    change = {"a": 0}, {"a": 1}
    assert sr.delta_method(sr.fit("y ~ a + b", data), *change).total
    with pytest.raises(sr.ModelError, match="dummies of one category"):
        sr.delta_method(sr.fit("x ~ a + b", data), *change)


@pytest.mark.parametrize("call", [sr.delta_method, sr.bootstrap, sr.mediation, sr.rsv, sr.estimate])
def test_noise_that_the_data_contradict_is_refused_where_it_matters(call):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=2000)
    m = rng.poisson((4 + 2 * x) * rng.gamma(0.8, 1 / 0.8, 2000))
    data = pd.DataFrame({"x": x, "m": m, "y": rng.poisson(np.exp(0.08 * m))})
    with pytest.raises(sr.ModelError, match=r"contradict.*negative-binomial"):
        call(sr.fit("m ~ x; y ~ m", data, families={"m": "poisson", "y": "poisson"}), *CHANGE)
    assert call(sr.fit("m ~ x; y ~ m", data, families={"m": "poisson"}), *CHANGE)


def test_a_spread_that_moves_is_refused_where_it_matters():
    data = simulated(3000).assign(m=lambda d: d.m * (1 + d.x), y=lambda d: d.m**2 + d.w)
    with pytest.raises(sr.ModelError, match="spread of m"):
        sr.delta_method(sr.fit("m ~ x; y ~ I(m^2)", data), *CHANGE)
    linear = sr.fit("m ~ x; y ~ m", data)
    assert sr.delta_method(linear, *CHANGE).total and "spread of m" in str(linear.summary())


def test_empirical_noise_is_the_way_on():
    rng = np.random.default_rng(0)
    x, noise = rng.integers(2, size=3000), rng.choice([-2, 2], 3000) + rng.normal(0, 0.1, 3000)
    data = pd.DataFrame({"x": x, "m": x + noise, "y": rng.random(3000) < expit(2 * (x + noise))})
    with pytest.raises(sr.ModelError, match='contradict.*"empirical"'):
        sr.delta_method(sr.fit("m ~ x; y ~ m", data), *CHANGE)
    flow = sr.bootstrap(sr.fit("m ~ x; y ~ m", data, families={"m": "empirical"}), *CHANGE, resamples=50)
    assert flow.total == pytest.approx(
        np.mean(expit(2 + 2 * noise) - expit(2 * noise)), abs=3 * flow.stderr.total
    )


@pytest.mark.parametrize("count", [4, 6])
def test_many_normal_mediators_take_one_quadrature(count):
    rng = np.random.default_rng(0)
    names = [f"m{place}" for place in range(count)]
    data = pd.DataFrame(rng.normal(size=(300, count)), columns=names).assign(x=rng.integers(2, size=300))
    data[names] += data.x.to_numpy()[:, None] / 2
    data["y"] = 1 * (rng.random(300) < expit(data[names].sum(axis=1) / 2))
    fits = [smf.ols(f"{name} ~ x", data).fit() for name in names]
    y = smf.logit("y ~ " + " + ".join(["x", *names]), data).fit(disp=False)
    slopes, flow = y.params[names].to_numpy(), sr.delta_method(sr.Model.from_statsmodels([*fits, y]), *CHANGE)
    mean = y.params["Intercept"] + y.params["x"] + slopes @ [fit.params.sum() for fit in fits]
    spread = np.sqrt(slopes**2 @ [fit.scale for fit in fits])
    assert flow.after == pytest.approx(norm(mean, spread).expect(expit)) and flow.method == "quadrature"


def test_a_count_is_summed():
    data = simulated(m="poisson", y="logit")
    m, y = smf.poisson("m ~ x", data).fit(disp=False), smf.logit("y ~ m", data).fit(disp=False)
    flow = sr.delta_method(sr.Model.from_statsmodels([m, y]), *CHANGE, population=data)
    assert flow.after == pytest.approx(
        poisson(np.exp(m.params.sum())).expect(lambda k: expit(y.params @ [1 + 0 * k, k]))
    )


@pytest.mark.slow
@pytest.mark.parametrize("family", DRAWS)
def test_intervals_cover(family):
    """The family is the mediator's in half the studies, and the outcome's in the others."""
    hits = []
    for families in {"m": family, "y": "normal"}, {"m": "normal", "y": family}:
        truths = true_effects(**families)
        for seed in range(150):
            model = sr.fit(SPEC, simulated(300, seed + 1000 * len(hits), **families), families=families)
            interval = sr.bootstrap(model, *CHANGE, resamples=250, seed=seed).interval
            hits += [
                low < truth < high
                for truth, (low, high) in zip(truths, (interval["x", "m"], interval["x", "y"]), strict=True)
            ]
    print(family, np.mean(hits))
    assert 0.92 <= np.mean(hits) <= 0.98
