import pickle

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf
from statsmodels.miscmodels.ordinal_model import OrderedModel

import symrsv as sr
from tests.importers.study import study

DATA = study()
CHANGE = {"x": 0}, {"x": 1}
families = sm.families


@pytest.fixture(params=["patsy", "formulaic"])
def engine(request):
    pytest.importorskip(request.param)
    options = statsmodels.formula.options
    before, options.formula_engine = options.formula_engine, request.param
    yield request.param
    options.formula_engine = before


def assert_predicts(fit, source="x", old=0, new=1, rows=DATA[:12]):
    model = sr.Model.from_statsmodels(fit)
    flow = sr.rsv(model, {source: old}, {source: new}, population=rows.assign(one=1), weights="one")
    predicted = [fit.predict(rows.assign(**{source: value})).mean() for value in (old, new)]
    assert [float(flow.before), float(flow.after)] == pytest.approx(predicted, rel=1e-9)
    assert sr.Model(str(model)) == model


@pytest.mark.parametrize(
    "terms",
    [
        "x*age + paid",
        "0 + site + x:site",
        "x*site*C(dose)",
        "x*C(site, Treatment('west')) + C(dose, Sum)",
        "x*C(dose, Poly)",
        "x:np.log(age) + I(age**2/100 - x) + np.sqrt(dose)",
        "x*center(age) + standardize(dose)",
        "x*I((age > 21) & (site == 'west')) + np.maximum(dose, 2)",
        "x*Q('Ad Spend')",
    ],
)
def test_terms_predict_what_the_fit_does(engine, terms):
    assert_predicts(smf.ols("y ~ " + terms, DATA).fit())


@pytest.mark.parametrize(
    "model",
    [
        smf.logit("won ~ x*age + site", DATA),
        smf.probit("won ~ x*age + site", DATA),
        smf.poisson("visits ~ x*age + site", DATA),
        smf.glm("y ~ x*age", DATA),
        smf.glm("won ~ x*age", DATA, family=families.Binomial()),
        smf.glm("won ~ x*age", DATA, family=families.Binomial(families.links.Probit())),
        smf.glm("visits ~ x*age", DATA, family=families.Poisson()),
        smf.glm("visits ~ x*age", DATA, family=families.NegativeBinomial(alpha=0.5)),
        smf.glm("age ~ x*m", DATA, family=families.Gamma(families.links.Log())),
        smf.negativebinomial("visits ~ x + m", DATA.assign(visits=DATA.visits**2)),
        smf.wls("y ~ x*site", DATA, weights=DATA.dose),
    ],
)
def test_families_predict_what_the_fit_does(model):
    assert_predicts(model.fit(disp=False))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.skipif(not hasattr(families.links, "probit"), reason="this statsmodels has one spelling")
def test_a_link_in_its_older_spelling():
    assert_predicts(smf.glm("won ~ x*age", DATA, family=families.Binomial(families.links.probit())).fit())


def total(fit, **keywords):
    return sr.delta_method(sr.Model.from_statsmodels(fit), *CHANGE, **keywords)


def difference(predict):
    return np.mean(predict(DATA.assign(x=1)) - predict(DATA.assign(x=0)))


def test_offsets_and_exposures():
    fit = smf.poisson("visits ~ x", DATA, exposure=DATA.age, offset=DATA.m).fit(disp=False)
    expected = difference(lambda rows: fit.predict(rows, exposure=rows.age, offset=rows.m))
    assert total(fit).total == pytest.approx(expected)


def test_binomial_counts():
    data = DATA.assign(hits=np.minimum(DATA.visits, DATA.dose))
    fit = smf.glm("hits + I(dose - hits) ~ x + m", data, family=families.Binomial()).fit()
    assert total(fit).total == pytest.approx(difference(lambda rows: fit.predict(rows) * rows.dose))
    flow = sr.bootstrap(sr.Model.from_statsmodels(fit), *CHANGE, resamples=300)
    assert flow.stderr.total == pytest.approx(total(fit).stderr.total, rel=0.3)


@pytest.mark.parametrize("kind", ["multinomial", "logit", "probit"])
def test_nodes_with_several_states(kind):
    if kind == "multinomial":
        fit = smf.mnlogit("dose ~ x + m", DATA).fit(disp=False)
    else:
        fit = OrderedModel.from_formula("dose ~ x + m", DATA, distr=kind).fit(method="newton", disp=False)

    def effect(theta):
        names = [name for name in fit.model.exog_names if name in ("Intercept", "x", "m")]
        theta = theta.reshape(np.shape(fit.params), order="F")
        return difference(
            lambda rows: fit.model.predict(theta, rows.assign(Intercept=1)[names].to_numpy())[:, 1]
        )

    theta = np.ravel(fit.params, order="F")
    slopes = np.array(
        [(effect(theta + step) - effect(theta - step)) / 2e-6 for step in 1e-6 * np.eye(len(theta))]
    )
    flow = total(fit, state=2)
    assert flow.total == pytest.approx(effect(theta))
    assert flow.stderr.total == pytest.approx(
        np.sqrt(slopes @ np.asarray(fit.cov_params()) @ slopes), rel=1e-4
    )


def test_a_categorical_source():
    fit = smf.ols("y ~ site*x + C(dose)", DATA).fit()
    assert_predicts(fit, "site", "north", 'the "south"')
    assert_predicts(fit, "dose", 1, 3)


@pytest.mark.parametrize(("source", "values"), [("site", ("west", "east")), ("dose", (1, 1.5))])
def test_a_level_that_was_never_fitted_is_no_reference_level(source, values):
    model = sr.Model.from_statsmodels(smf.ols("y ~ site + C(dose)", DATA).fit())
    with pytest.raises(sr.UndefinedValue):
        sr.rsv(model, *({source: value} for value in values), population=DATA)


def test_missing_rows_and_subsets(engine):
    data = DATA.assign(age=DATA.age.where(DATA.index % 7 > 0)).set_axis(DATA.index[::-1])
    assert_predicts(smf.ols("y ~ x*age + site", data).fit())
    assert_predicts(smf.ols("y ~ x*age + site", DATA, subset=DATA.paid).fit())


def test_a_logged_response_is_lognormal():
    fit = smf.ols("np.log(age) ~ x", DATA).fit()
    flow = sr.rsv(sr.Model.from_statsmodels(fit), *CHANGE)
    assert float(flow.after) == pytest.approx(np.exp(fit.params.sum() + fit.scale / 2))


def test_coefficients_stay_parameters_with_a_covariance():
    m, y = smf.ols("m ~ x", DATA).fit(cov_type="HC3"), smf.ols("y ~ m + x", DATA).fit()
    model = pickle.loads(pickle.dumps(sr.Model.from_statsmodels({"m": m, "y": y})))
    assert float(sr.rsv(model, *CHANGE)["x", "m"]) == pytest.approx(m.params["x"] * y.params["m"])
    assert sr.rsv(model, *CHANGE, params={"m~x": 2, "y~m": 3})["x", "m"] == 6
    assert model.covariance["m~x", "m~Intercept"] == m.cov_params().loc["x", "Intercept"]


def log(values):
    return np.log10(values)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("fits", "message"),
    [
        (lambda: smf.ols("y ~ bs(m, 4)", DATA).fit(), r"bs\(m, 4\)"),
        (lambda: smf.ols("y ~ log(age)", DATA).fit(), r"log\(age\) is not what"),
        (lambda: smf.ols("y ~ I(m - m.mean())", DATA).fit(), r"m\.mean"),
        (lambda: smf.ols("np.sqrt(age) ~ x", DATA).fit(), r"response np.sqrt"),
        (lambda: smf.ols("y ~ x + I(2*x)", DATA).fit(), "collinear"),
        (lambda: smf.mixedlm("y ~ x", DATA, groups="site").fit(), "MixedLM"),
        (lambda: smf.glm("age ~ x", DATA, family=families.Gamma()).fit(), "Gamma"),
        (lambda: smf.glm("visits ~ x", DATA, family=families.Poisson()).fit(scale="X2"), "overdispersion"),
        (lambda: smf.logit("I(dose/3) ~ x", DATA).fit(disp=False), "other than 0 and 1"),
        (lambda: smf.logit("won ~ y", DATA).fit(disp=False, maxiter=3), "converge"),
        (lambda: smf.ols("y ~ x", DATA).fit_regularized(alpha=0.1), "Regularized"),
        (lambda: smf.ols("y ~ x", DATA).fit_regularized(alpha=0.3, refit=True), "Regularized"),
        (lambda: smf.glm("y ~ x", DATA).fit_regularized(alpha=0.3, refit=True), "Regularized"),
        (lambda: smf.logit("won ~ x", DATA).fit_regularized(alpha=0.3, disp=False), "Regularized"),
        (lambda: smf.logit("won ~ x", DATA, offset=DATA.m / 3).fit(disp=False), "offset is no column"),
        (lambda: sm.OLS(DATA.y, DATA.x).fit(), "no formula"),
        (lambda: smf.ols("y ~ x", DATA), "results"),
        (lambda: [smf.ols("y ~ x", DATA).fit()] * 2, "two fits of y"),
        (lambda: {"m": smf.ols("y ~ x", DATA).fit()}, "fit of y"),
        (list, "at least one"),
    ],
)
def test_refusals(fits, message):
    with pytest.raises(sr.ModelError, match=message):
        sr.Model.from_statsmodels(fits())
