import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import sympy
from scipy.integrate import quad_vec
from scipy.special import expit, ndtr
from scipy.stats import gamma, logistic, norm

import symrsv as sr
from tests.importers.study import study

DATA = study()
CHANGE = {"x": 0}, {"x": 1}
TUTORIAL = sr.Model.from_lavaan("y ~ c*x + b*m; m ~ a*x; ab := a*b")
ESTIMATES = {"a": 0.474, "b": 0.788, "c": 0.036}


def tutorial(covariance, **keywords):
    return sr.delta_method(TUTORIAL, *CHANGE, covariance=covariance, **{"params": ESTIMATES} | keywords)


def test_the_lavaan_tutorial():
    flow = tutorial({"a": 0.103, "b": 0.092})
    assert flow["x", "m"] == pytest.approx(0.474 * 0.788) and type(flow.total) is float
    assert flow.stderr["x", "m"] == pytest.approx(np.hypot(0.788 * 0.103, 0.474 * 0.092), rel=1e-9)
    assert round(flow.stderr["m"], 3) == 0.092 and np.isnan(flow.stderr["x", "y"])
    assert flow.stderr.kind == "statistical" and "[0.1929, 0.5541]" in str(flow)


@pytest.mark.parametrize("functional", ["mean", "variance"])
@pytest.mark.parametrize("seed", range(3))
def test_errors_are_those_of_the_symbolic_gradient(seed, functional):
    random = np.random.default_rng(seed)
    model = sr.Model("m = a*x + w + Normal(0, s); y = exp(c*x) + b*m + d*x*m**2; w = 1")
    names = [*"abcds"]
    values = dict(zip(names, random.uniform(0.2, 1, 5).round(2), strict=True))
    root = random.normal(size=(5, 5)) / 10
    covariance = pd.DataFrame(root @ root.T, names, names)
    keywords = {"functional": functional, "population": pd.DataFrame({"w": [0, 1, 1, 3]}) if seed else None}
    flow = sr.delta_method(model, *CHANGE, params=values, covariance=covariance[names[::-1]], **keywords)
    exact = sr.rsv(model, *CHANGE, **keywords)
    for key in [*exact.edges, *exact.nodes]:
        slopes = np.array([float(exact[key].diff(sympy.Symbol(name)).subs(values)) for name in names])
        assert flow[key] == pytest.approx(float(exact[key].subs(values)))
        assert flow.stderr[key] == pytest.approx(np.linalg.norm(slopes @ root))


@pytest.mark.parametrize(("family", "link"), [(smf.probit, ndtr), (smf.logit, expit)])
def test_a_binary_outcome_against_the_mediation_formula(family, link):
    m, y = smf.ols("m ~ x + site", DATA).fit(), family("won ~ x*m + site", DATA).fit(disp=False)
    sites = DATA.site.value_counts(normalize=True).sort_index().to_numpy()

    def indirect(theta):
        (i, *by_site, a), variance, (j, *y_by_site, c, b, d) = theta[:4], theta[4], theta[5:]

        def change(z):
            old = i + np.array([0, *by_site]) + np.sqrt(variance) * z
            level = j + np.array([0, *y_by_site])
            worlds = [link(level + c * x + (b + d * x) * (old + a * k)) for x in (0, 1) for k in (0, 1)]
            return np.dot([-0.5, 0.5, -0.5, 0.5], worlds) * norm.pdf(z)

        return quad_vec(change, -9, 9)[0] @ sites

    theta = np.array([*m.params, m.scale, *y.params])
    slopes = np.array(
        [(indirect(theta + step) - indirect(theta - step)) / 2e-5 for step in 1e-5 * np.eye(11)]
    )
    model = sr.Model.from_statsmodels([m, y])
    names = [*(f"m~{name}" for name in m.params.index), "m~~m", *(f"won~{name}" for name in y.params.index)]
    covariance = np.array([[model.covariance[one, other] for other in names] for one in names])
    assert covariance[:4, :4] == pytest.approx(m.cov_params().to_numpy())
    assert covariance[4, 4] == pytest.approx(2 * m.scale**2 / m.df_resid)
    assert covariance[5:, 5:] == pytest.approx(y.cov_params().to_numpy())
    variance = slopes @ covariance @ slopes

    flow = sr.delta_method(model, *CHANGE, population=DATA)
    assert flow["x", "m"] == pytest.approx(indirect(theta), rel=1e-7)
    assert flow.stderr["x", "m"] == pytest.approx(np.sqrt(variance), rel=1e-5)
    assert ("quadrature" in flow.method) == (link is expit)


def test_one_fit_agrees_with_statsmodels_marginal_effect():
    fit = smf.logit("won ~ x + age + m", DATA).fit(disp=False)
    effects = fit.get_margeff(dummy=True)
    flow = sr.delta_method(sr.Model.from_statsmodels(fit), *CHANGE, population=DATA)
    assert (flow.total, flow.stderr.total) == pytest.approx((effects.margeff[0], effects.margeff_se[0]))


def test_a_categorical_source_and_a_binary_mediator():
    fits = [smf.logit("won ~ site + age", DATA).fit(disp=False), smf.ols("visits ~ won*site", DATA).fit()]
    call = sr.Model.from_statsmodels(fits), {"site": "north"}, {"site": "west"}
    flow = sr.delta_method(*call, population=DATA)
    assert flow.edges == pytest.approx(sr.rsv(*call, population=DATA).map(float).edges)
    assert min(flow.stderr.edges.values()) > 0


def test_covariates_that_do_not_alter_the_effect_need_no_values():
    fit = smf.ols("y ~ x + age + site", DATA).fit()
    flow = sr.delta_method(sr.Model.from_statsmodels(fit), *CHANGE)
    assert (flow.total, flow.stderr.total) == pytest.approx((fit.params["x"], fit.bse["x"]))


def test_the_framing_experiment(real_data):
    data = pd.read_csv(real_data / "files/data/framing.csv")
    terms = "treat + age + educ + gender + income"
    fits = [smf.ols(f"emo ~ {terms}", data).fit(), smf.probit(f"cong_mesg ~ emo + {terms}", data).fit(disp=0)]
    flow = sr.delta_method(sr.Model.from_statsmodels(fits), {"treat": 0}, {"treat": 1}, population=data)
    values = flow["treat", "emo"], flow["treat", "cong_mesg"], flow.total
    assert values == pytest.approx((0.08463, 0.01208, 0.09671), abs=5e-6)
    assert 0 < 2 * flow.stderr["treat", "emo"] < flow["treat", "emo"]


def frame(rows, names="ab"):
    return pd.DataFrame(rows, [*names], [*names])


@pytest.mark.parametrize(
    ("covariance", "keywords", "message"),
    [
        (None, {}, "no covariance"),
        (np.eye(2), {}, "DataFrame"),
        ({"a": "wide"}, {}, "DataFrame"),
        ({"a": 1e200}, {}, "standard errors"),
        ({"A": 0.1}, {}, "Did you mean a"),
        ({"m": 0.1}, {}, "no parameter"),
        ({"a": -0.1}, {}, "negative"),
        ({"a": np.nan}, {}, "finite"),
        (frame([[1, 0], [0.5, 1]]), {}, "symmetric"),
        (frame([[1, 2], [2, 1]]), {}, "semidefinite"),
        (frame([[1, 0], [0, 1]]).set_axis(["a", "c"]), {}, "same parameters"),
        ({"a": 0.1}, {"params": {}}, "a has a standard error but no"),
        ({"a": 0.1}, {"params": {"a": 1}}, "values for b, c"),
    ],
)
def test_bad_input(covariance, keywords, message):
    with pytest.raises(sr.ModelError, match=message):
        tutorial(covariance, **keywords)


@pytest.mark.parametrize(
    ("equations", "error"),
    [
        ("y = Bernoulli(a*x*w)", sr.UndefinedValue),
        ("y = a*x*log(2 - w)", sr.UndefinedValue),
        ("y = a*x*w + Normal(0, -a)", sr.Error),
        ("m = a*x + Normal(w, 1); y = sigmoid(m + unknown)", sr.ModelError),
        ("m = a*x + Gamma(2, 1); y = exp(3*m + w)", sr.Error),
    ],
)
def test_no_number_where_there_is_none(equations, error):
    keywords = {"params": {"a": 0.5}, "covariance": {"a": 0.1}, "population": pd.DataFrame({"w": [1, 3]})}
    with pytest.raises(error):
        sr.delta_method(sr.Model(equations), *CHANGE, **keywords)


def test_noise_that_is_not_normal():
    model = sr.Model("m = a*x + Gamma(2, 1); y = sigmoid(m - 2); a = 0.5")
    flow = sr.delta_method(model, *CHANGE, covariance={"a": 0.1})
    assert flow.total == pytest.approx(gamma(2).expect(lambda g: expit(g - 1.5) - expit(g - 2)))
    assert flow.stderr.total == pytest.approx(
        0.1 * gamma(2).expect(lambda g: logistic.pdf(g - 1.5)), rel=1e-5
    )


def test_a_coefficient_that_the_covariance_lacks():
    flow = tutorial({"a": 0.103, "b": 0.092})
    assert np.isnan(flow.stderr.total) and "unknown" in str(flow) and "lacks c" in str(flow)
    written = sr.Model("m = a*x; y = c*x + b*m; a = 1; b = 2; c = 3")
    flow = sr.delta_method(written, *CHANGE, covariance={"a": 0.1})
    assert flow.stderr["x", "y"] == 0 and "Taken as known: c, b" in str(flow)
    fitted = sr.fit("m ~ x; y ~ x + m", DATA)
    errors = sr.delta_method(fitted, *CHANGE, covariance={"y~x": 0.1}).stderr
    assert errors["x", "y"] == pytest.approx(0.1) and np.isnan(errors["x", "m"])


def test_without_data_the_flow_names_what_it_holds_fixed():
    model = sr.Model.from_lavaan("y ~ a*x + b*w + c*xw")
    flow = sr.delta_method(model, *CHANGE, params={"a": 1, "b": 1, "c": 1}, covariance={"a": 0.1})
    assert "w, xw" in str(flow)


@pytest.mark.parametrize("digits", [1, 12])
@pytest.mark.parametrize("equation", ["a*x + age > 1", "floor(a*x + age)", "x if a*age > 0.3 else 0"])
def test_a_flow_that_is_not_smooth_is_refused(equation, digits):
    ages = pd.DataFrame({"age": np.random.default_rng(0).normal(size=500).round(digits)})
    with pytest.raises(sr.NotApplicable, match="not smooth"):
        sr.delta_method(sr.Model(f"y = {equation}; a = 0.5"), *CHANGE, covariance={"a": 0.1}, population=ages)


def test_a_jump_that_is_far_away_or_under_noise_does_no_harm():
    far = sr.delta_method(sr.Model("y = a*x + (a > 5); a = 0.5"), *CHANGE, covariance={"a": 0.1})
    assert far.stderr.total == pytest.approx(0.1)
    noisy = sr.delta_method(sr.Model("y = a*x + Normal(0, 1) > 1; a = 0.5"), *CHANGE, covariance={"a": 0.1})
    assert noisy.stderr.total == pytest.approx(0.1 * norm.pdf(0.5), rel=1e-5)


@pytest.mark.parametrize("huge", ["1e9*x", "1e15*x", "1e17 + x - 1e17"])
def test_a_small_error_beside_a_huge_term(huge):
    model, ages = sr.Model(f"y = a*x*age + {huge}; a = 2"), pd.DataFrame({"age": [0.5, 1.5]})
    flow = sr.delta_method(model, *CHANGE, covariance={"a": 0.001}, population=ages)
    assert flow.stderr.total == pytest.approx(0.001)
