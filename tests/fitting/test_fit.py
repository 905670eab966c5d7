import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.linear_model import LinearRegression
from statsmodels.miscmodels.ordinal_model import OrderedModel

import symrsv as sr
from tests.fitting.worlds import CHANGE, DRAWS, simulated
from tests.importers.study import study

DATA = study(400)
SPEC = "m ~ x + w; y ~ x*m + w"
PEERS = {
    "normal": lambda f, d: smf.ols(f, d).fit(),
    "lognormal": lambda f, d: smf.ols("np.log(y)" + f[1:], d).fit(),
    "gamma": lambda f, d: smf.glm(f, d, family=sm.families.Gamma(sm.families.links.Log())).fit(tol=1e-13),
    "logit": lambda f, d: smf.logit(f, d).fit(disp=False),
    "probit": lambda f, d: smf.probit(f, d).fit(disp=False),
    "poisson": lambda f, d: smf.poisson(f, d).fit(disp=False),
    "negative-binomial": lambda f, d: smf.negativebinomial(f, d).fit(method="newton", disp=False),
    "ordinal": lambda f, d: OrderedModel.from_formula(f, d, distr="logit").fit(method="newton", disp=False),
    "multinomial": lambda f, d: smf.mnlogit(f, d).fit(disp=False),
}


def values(model):
    return {name: int(value.p) / int(value.q) for name, value in model.defaults.items()}


@pytest.mark.parametrize("family", PEERS)
def test_estimates_and_errors_are_those_of_statsmodels(family):
    data = simulated(y=family)
    ours = sr.fit("y ~ x*m + w", data, families={"y": family})
    theirs = sr.Model.from_statsmodels(PEERS[family]("y ~ x*m + w", data))
    assert values(ours) == pytest.approx(values(theirs), rel=1e-4, abs=1e-6)
    for name in ours.defaults:
        assert ours.covariance[name, name] == pytest.approx(theirs.covariance[name, name], rel=0.01)


@pytest.mark.parametrize("family", PEERS)
def test_whole_weights_give_the_estimates_of_repeated_rows(family):
    data = simulated(y=family).assign(times=lambda d: 1 + d.index % 3)
    weighted = sr.fit("y ~ x + m", data, families={"y": family}, weights="times")
    repeated = sr.fit("y ~ x + m", data.loc[data.index.repeat(data.times)], families={"y": family})
    assert values(weighted) == pytest.approx(
        values(repeated), rel=0.01 if family in ("normal", "lognormal", "gamma") else 1e-6
    )


def test_weighted_and_clustered_errors():
    data = DATA.assign(town=DATA.index % 30)
    weighted = smf.wls("y ~ x + m", data, weights=data.dose).fit(cov_type="HC1")
    clustered = smf.ols("y ~ x + m", data).fit(cov_type="cluster", cov_kwds={"groups": data.town})
    for fit, option in (weighted, {"weights": "dose"}), (clustered, {"cluster": "town"}):
        assert sr.fit("y ~ x + m", data, **option).covariance["y~m", "y~m"] == pytest.approx(
            fit.bse["m"] ** 2
        )


@pytest.mark.parametrize("family", DRAWS)
@pytest.mark.parametrize("role", ["m", "y"])
def test_the_written_equations_mean_what_the_intervals_compute(family, role):
    families = {"m": "normal", "y": "logit"} | {role: family}
    model = sr.fit(SPEC, simulated(100, **families), families=families)
    assert sr.Model(str(model)) == model
    flow = sr.delta_method(model, *CHANGE)
    sampled = sr.estimate(pickle.loads(pickle.dumps(model)), *CHANGE, seed=0, samples=20_000, method="tree")
    for edge, value in flow.edges.items():
        assert sampled[edge] == pytest.approx(value, abs=5 * sampled.stderr[edge] + 1e-6)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("(x + m + age)^2 - m:age", "(x + m + age)**2 - m:age"),
        ("0 + site + x:site", "0 + site + x:site"),
        ("site/x", "site/x"),
        ("x:I(site == 'west')", "x:I(site == 'west')"),
        ("x*site*factor(dose) - 1", "x*site*C(dose) - 1"),
        ("x:paid + C(site, Treatment('west'))", "x:paid + C(site, Treatment('west'))"),
        ("x*log(age) + I(m^2/2 - x)", "x*np.log(age) + I(m**2/2 - x)"),
        ("x*`Ad Spend` +\n sqrt(`Ad Spend`) # a comment", "x*Q('Ad Spend') + np.sqrt(Q('Ad Spend'))"),
    ],
)
def test_formulas_mean_what_they_do_in_statsmodels(ours, theirs):
    flow, fit = sr.delta_method(sr.fit(f"y ~ {ours}", DATA), *CHANGE), smf.ols(f"y ~ {theirs}", DATA).fit()
    assert [flow.before, flow.after] == pytest.approx([fit.predict(DATA.assign(x=x)).mean() for x in (0, 1)])


@pytest.mark.parametrize("family", ["normal", "logit", "poisson"])
def test_a_long_table_starts_from_some_rows_and_ends_at_all(family, monkeypatch):
    data = simulated(y=family).assign(rare=lambda d: 1 * (d.index % 7 == 3))
    expected = [values(sr.fit(spec, data, families={"y": family})) for spec in ("y ~ x*m", "y ~ m + rare")]
    monkeypatch.setattr("symrsv.fitting.estimation.first_fit._MOST_ROWS", 45)
    for spec, estimates in zip(("y ~ x*m", "y ~ m + rare"), expected, strict=True):
        assert values(sr.fit(spec, data, families={"y": family})) == pytest.approx(estimates)


def test_an_offset():
    fit = smf.poisson("visits ~ x", DATA, exposure=DATA.age).fit(disp=False)
    model = sr.fit("visits ~ x + offset(log(age))", DATA, families={"visits": "poisson"})
    assert sr.delta_method(model, *CHANGE).before == pytest.approx(
        np.exp(fit.params["Intercept"]) * DATA.age.mean()
    )


def test_a_graph_gets_products_as_far_as_the_rows_allow():
    graph = sr.Diagram("age -> y; dose -> y; x -> m -> y; x -> y")

    def products(data, **options):
        return [name for name in sr.fit(graph, data, **options).defaults if ":" in name]

    assert len(products(DATA)) == 6 and products(DATA, terms="linear") == products(DATA[:100]) == []
    assert products(DATA[:125]) in (["y~m:x"], ["y~x:m"])


def test_an_identity_comes_out_exactly():
    data = DATA[:15].assign(revenue=lambda d: d.m * d.age)
    model = sr.fit("m -> revenue; age -> revenue", data)
    assert sr.rsv(model, {"m": 1, "age": 2}, {"m": 2, "age": 5}).total == 8
    assert "holds exactly" in str(model.summary())


def test_known_equations_feed_regressions():
    mixed = sr.fit("x -> m; square = k*m**2; k = 2; y ~ square + x", DATA)
    plain = sr.fit("m ~ x; y ~ I(m^2) + x", DATA)
    assert sr.delta_method(mixed, *CHANGE).total == pytest.approx(sr.delta_method(plain, *CHANGE).total)


def test_text_nodes():
    data = DATA.assign(
        acts=np.where(DATA.won, "Yes", "No"),
        mood=pd.cut(DATA.m, [-9, 0, 1, 9], labels=["low", "mid", "high"]),
    )
    model = sr.fit("x -> mood -> acts; x -> site -> acts", data, terms="linear")
    assert all(family in str(model.summary()) for family in ("ordinal", "multinomial", "logit"))
    yes, no = (sr.delta_method(model, *CHANGE, state=state) for state in ("Yes", "No"))
    assert yes.total == pytest.approx(-no.total) and yes.total > 0


def test_renaming_a_level_changes_nothing():
    spec = "site ~ x; m ~ site + x; y ~ m*site"
    flows = [
        sr.delta_method(sr.fit(spec, DATA.assign(site=DATA.site.replace("north", name))), *CHANGE)
        for name in ("north", "zenith")
    ]
    assert flows[0].edges == pytest.approx(flows[1].edges, rel=1e-6)
    assert flows[0].marks == {("site", "m"): "shared noise", ("site", "y"): "shared noise"}


def test_correlated_noise():
    data = DATA.assign(n=DATA.m + DATA.age / 2, product=lambda d: d.m * d.n)
    model = sr.fit("m ~ x; n ~ x; m ~~ n; product = m*n", data)
    means = data.groupby("x")[["m", "n"]].mean().loc[0]
    noise = data[["m", "n"]] - data.groupby("x")[["m", "n"]].transform("mean")
    flow = sr.bootstrap(model, *CHANGE, resamples=400)
    assert flow.before == pytest.approx(means.prod() + noise.m @ noise.n / (len(data) - 2))
    assert flow.before == pytest.approx(float(sr.rsv(model, *CHANGE).before))
    assert sr.delta_method(model, *CHANGE).stderr.total == pytest.approx(flow.stderr.total, rel=0.15)


def test_a_regressor():
    data = simulated()
    learned = sr.fit(
        "m ~ x + w; y ~ x + m + w", data, families={"m": LinearRegression(), "y": LinearRegression()}
    )
    flow = sr.bootstrap(learned, *CHANGE, resamples=12)
    plain = sr.bootstrap(sr.fit("m ~ x + w; y ~ x + m + w", data), *CHANGE, resamples=12)
    assert flow.draws["x", "m"] == pytest.approx(plain.draws["x", "m"])
    assert sr.estimate(learned, *CHANGE, seed=0).total == pytest.approx(plain.total)
    assert "out of sample" in str(learned.summary())


@pytest.mark.parametrize("kind", ["Float32", "float32[pyarrow]", "Float64"])
def test_nullable_and_arrow_columns(kind):
    data = DATA.convert_dtypes(dtype_backend="pyarrow" if "arrow" in kind else "numpy_nullable").astype(
        {"m": kind}
    )
    spec = "m ~ x + site; won ~ x + m + paid + age"
    expected = sr.delta_method(sr.fit(spec, DATA), *CHANGE).total
    assert sr.delta_method(sr.fit(spec, data), *CHANGE).total == pytest.approx(expected, rel=1e-5)


def test_missing_rows_are_dropped_from_every_equation():
    data = DATA.assign(y=DATA.y.where(DATA.index % 5 > 0))
    model = sr.fit("m ~ x; y ~ m", data, missing="drop")
    assert model == sr.fit("m ~ x; y ~ m", data.dropna()) and "80 rows with a missing" in str(model.summary())


def test_the_summary_names_what_the_data_contradict():
    right = str(sr.fit("m ~ x + age; y ~ x + m + site", DATA).summary())
    assert "contradict" not in right and "call for" not in right
    data = DATA.assign(y=DATA.y + 2 * DATA.x * DATA.m, z=DATA.m + DATA.dose / 3)
    wrong = str(sr.fit("m ~ x; z ~ x; y ~ x + m; dose = 2*x", data).summary())
    assert "call for x:m" in wrong and "m ~~ z" in wrong and "the data contradict it" in wrong


BAD = DATA.assign(
    gap=DATA.m.where(DATA.index != 7),
    one=1,
    stamp=DATA.age + 1.7e9,
    Intercept=DATA.age,
    **{"y~x": DATA.age},
    twice=2 * DATA.m,
    day=pd.Timestamp("2020-01-01") + pd.to_timedelta(DATA.age, "D"),
    text=DATA.m.astype(str),
    huge=DATA.m.replace(DATA.m[3], np.inf),
    rare=np.where(DATA.won & (DATA.index % 9 == 0), "rare", "common"),
)


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("y ~ gap", {}, 'gap .* row 7.*missing="drop"'),
        ("y ~ Age", {}, "no column Age.*Did you mean age"),
        ("y ~ one + x", {}, "one is constant"),
        ("one ~ x", {}, "one is constant"),
        ("y ~ m + twice", {}, "twice is collinear with m"),
        ("won ~ x*stamp", {}, "stamp is so nearly collinear"),
        ("y ~ Intercept", {}, "Rename it"),
        ("twice = 100*m; y ~ twice", {}, "known equation gives"),
        ("y ~ x + `y~x`", {}, "Rename it"),
        ("y ~ x", {"cluster": "x"}, "2 clusters"),
        ("y ~ x + (1|site)", {}, "cluster="),
        ("won ~ y", {}, "y separates"),
        ("won ~ x + rare", {}, r"rare\[T.rare\] separates"),
        ("y ~ m; m ~ y", {}, "cycle"),
        ("y -> m -> y", {}, "cycle"),
        ("x -> m -> y; x <-> y", {}, "attribute.*bounds"),
        ("m ~ x; y ~ m; m ~~ y", {}, "attribute.*bounds"),
        ("m ~ x; won ~ x; m ~~ won", {}, "won is not one"),
        ("m ~ x; y ~ m + age; m ~~ age", {}, "age -> m"),
        ("m ~ x; m ~~ q", {}, "q stands beside"),
        ("y ~ day", {}, "day .* holds"),
        ("y ~ text", {}, "numbers as text"),
        ("y ~ huge", {}, "infinite in row 3"),
        ("y ~ log(m)", {}, r"log\(m\) is not a finite"),
        ("y ~ log(site)", {}, "not supported"),
        ("y ~ m^2", {}, r"I\(x\^2\)"),
        ("y ~ x +", {}, "Expected a column"),
        ("y ~ x; y ~ m", {}, "two formulas"),
        ("f =~ x + m", {}, "latent"),
        ("", {}, "nothing to fit"),
        (3, {}, "Give a Diagram"),
        (sr.PAG("x o-o y"), {}, "many diagrams"),
        ("y ~ x", {"families": {"y": "logistic"}}, "Did you mean logit"),
        ("y ~ x", {"families": {"x": "logit"}}, "no regression"),
        ("y ~ x", {"families": {"y": "logit"}}, "needs two"),
        ("y ~ x", {"families": {"y": "poisson"}}, "whole number"),
        ("y ~ x", {"families": {"y": "gamma"}}, "positive"),
        ("site ~ x", {"families": {"site": "ordinal"}}, "no order"),
        ("site ~ x", {"families": {"site": "normal"}}, "holds text"),
        ("y ~ x", {"weights": "m"}, "weights in the column m"),
        ("y ~ x", {"cluster": "one"}, "one cluster"),
        ("y ~ x", {"terms": "all"}, "terms is"),
        ("y ~ x", {"missing": "fill"}, "missing is"),
        ("y ~ x", {"family": {}}, "Did you mean families"),
        ("y ~ " + "*".join(f"I(m + {k})" for k in range(40)), {}, "limit"),
        ("y ~ " + "(" * 5000 + "x" + ")" * 5000, {}, "deep"),
        ("y ~ I(m*9**9**9**9)", {}, "limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input(spec, options, message):
    with pytest.raises(sr.Error, match=message):
        sr.fit(spec, BAD, **options)


@pytest.mark.parametrize(
    "term",
    [
        "I(open('{}', 'w'))",
        "C(site, open('{}', 'w'))",
        "C(site, levels=open('{}', 'w'))",
        "np.save('{}', x)",
        "I(x.to_csv('{}'))",
        "offset(open('{}', 'w').fileno())",
    ],
)
def test_formula_text_is_never_run(term, tmp_path):
    with pytest.raises(sr.Error):
        sr.fit("y ~ x + " + term.format((tmp_path / "made").as_posix()), DATA)
    assert not list(tmp_path.iterdir())
