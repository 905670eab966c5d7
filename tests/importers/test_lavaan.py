import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import symrsv as sr

read = sr.Model.from_lavaan
CHANGE = {"x": 0}, {"x": 1}
MEDIATORS = """
# mediators
m1 ~ a1*x + d*x:w + w + age
m2 ~ a2*x + 0.5*m1
y  ~ b1*m1 + b2*m2 +
     cp*x
y  ~ age ; y ~ 1
m1 ~~ m2
ind := a1*b1 + a2*b2
"""


def test_mediators():
    model = read(MEDIATORS)
    a1, a2, b1, b2, cp, d, w = sympy.symbols("a1 a2 b1 b2 cp d w")
    flow = sr.rsv(model, *CHANGE)
    assert flow["x", "y"] == cp and flow["x", "m2"] == a2 * b2
    assert sympy.expand(flow["x", "m1"] - (a1 + d * w) * (b1 + b2 / 2)) == 0
    assert {"m1~w", "m1~age", "y~age", "y~1", "m1~~m2"} <= set(model.names) and "ind" not in model.names
    assert sr.Model(str(model)) == pickle.loads(pickle.dumps(model)) == model


def test_latent_variables():
    model = read("skill =~ t1 + t2 + t3\npay ~ b*skill + c*training\nskill ~ a*training")
    a, b, c, loading = map(sympy.Symbol, ["a", "b", "c", "skill=~t2"])
    totals = [sr.rsv(model, {"training": 0}, {"training": 1}, outcome=y).total for y in ("pay", "t1", "t2")]
    assert totals == [a * b + c, a, a * loading]


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("y ~ -0.5*x", "-1/2"),
        ("y ~ w + (-2)*x + 0", "-2"),
        ("y ~ w\n  + a*x ! comment", "a"),
        ("y ~\n # why\n a*x", "a"),
        ('y ~ label("a")*x + start(0.3)*x', "a"),
        ("y ~ 0.3?x + a*x\na > 0", "a"),
        ("y ~ a*m; m ~ a*x", "a**2"),
        ('m ~ 3*x; y ~ equal("m~x")*m', "9"),
        ("m + n ~ 2*x\ny ~ a*m + b*n", "2*a + 2*b"),
        ("f =~ NA*y + a*y + t; f ~ 2*x", "2*a"),
        ("f =~ a*t + a*y; f ~ 2*x", "2"),
        ("f =~ t\nf =~ a*y\nf ~ 2*x", "2*a"),
        ("f =~ 3*y + t; f ~ 2*x", "6"),
        ("y ~ a*if.else; if.else ~ 2*`x`", "2*a"),
        ("m ~ a*x + i*1; y ~ d*x:m; x:m ~~ m", "a*d + d*i"),
        ("f =~ start(0.5)*y + t; f ~ 2*x", "1"),
        ("f =~ 0.5?y + t; f ~ 2*x", "1"),
        ("f =~ t + start(0.5)*y + a*y; f ~ 2*x", "2*a"),
        ("f =~ 0; f ~ 2*x; y ~ a*f", "2*a"),
        ("y ~ 1/3*x", "1/3"),
        ("y ~ w + -1/3*x", "-1/3"),
        ("y ~ (1 - sqrt(4))*x", "-1"),
        ("y ~ c(a)*x + c(2)*w", "a"),
        ("y ~ c(2)*x", "2"),
        ("y ~ a*x\nq := ifelse(a > 0, 1, 0)\nr := a == 1", "a"),
        ("y ~ w +\n  + a*x", "a"),
        ("y ~ a*x + w\nx ~~ w", "a"),
        ("m, n ~ 2*x\ny ~ a*m + b*n", "2*a + 2*b"),
        ("educ_m ~ a*x; meduc ~ x; y ~ b*educ_m + educ_f + feduc", "a*b"),
        ("\ufeffy\u00a0~ a*x\r\n", "a"),
    ],
)
def test_forms(text, total):
    assert sr.rsv(read(text, "y"), *CHANGE).total.expand() == sympy.sympify(total)


def test_a_product_brings_in_the_intercept_of_its_factors():
    a, d, intercept = map(sympy.Symbol, ["a", "d", "m~1"])
    assert sr.rsv(read("m ~ a*x; y ~ d*x:m"), *CHANGE).total == d * (a + intercept)
    assert "m~1" not in read("m ~ a*x; y ~ d*m").names


@pytest.mark.parametrize("seed", range(4))
def test_noise_has_the_covariance_written(seed):
    random = np.random.default_rng(seed)
    names = ["e0", "e1", "e2", "e3"]
    matrix = np.triu(random.integers(-1, 3, (4, 4)), 1)
    matrix = matrix + matrix.T + np.diag(random.integers(7, 12, 4))
    weights = random.integers(1, 5, 4)
    pairs = itertools.combinations_with_replacement(range(4), 2)
    lines = [f"{names[i]} ~~ {matrix[i, j]}*{names[j]}" for i, j in pairs]
    lines += ["y ~ " + " + ".join(f"{w}*{name}" for w, name in zip(weights, names, strict=True)), "y ~ 0*x"]
    flow = sr.rsv(read("\n".join([*lines, "y ~~ 1*y"])), *CHANGE, functional="variance")
    assert flow.before == weights @ matrix @ weights + 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ c(a, b)*x", "Several groups"),
        ("group: 1\ny ~ x", "group:"),
        ("level: within\ny ~ x", "level:"),
        ("y ~ a*x + b*w\na == b", "line 2.*=="),
        ("f <~ x + w", "<~"),
        ("y ~ x\ny | t1 + t2", "Thresholds"),
        ("y ~ x\ny ~*~ y", "Scaling"),
        ('efa("e")*f =~ x + w', "efa"),
        ('y ~ rv("s")*x', "rv"),
        ("y ~ log(x)", "log"),
        ("y ~ x*w + x", "x:w"),
        ("y ~ x - w", "Expected a term"),
        ("y ~ 0,5*x", "decimal comma"),
        ("y ~ a*x + b*x", "two labels"),
        ("y ~ x +\nm ~ x", "one operator"),
        ("y ~ x\nw", "line 2.*Expected a formula"),
        ("y ~ x +", "missing"),
        ("x:w ~ z", "predictor"),
        ("y ~ m\nm ~ y", "cycle"),
        ("model <- '\ny ~ x\n'", "R code"),
        ("# nothing", "no regression"),
        (None, "as text"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(sr.ModelError, match=message):
        read(text)


def test_a_typo_is_shown_in_the_lavaan_text():
    with pytest.raises(sr.ModelError, match=r"(?s)line 2.*treatment.*m ~ treatmnt"):
        sr.rsv(read("y ~ m + treatment\nm ~ treatmnt"), {"treatment": 0}, {"treatment": 1})


def test_the_estimates_say_what_was_fitted():
    def level(text, estimates, **keywords):
        model = pickle.loads(pickle.dumps(read(text, "y")))
        return sr.rsv(model, *CHANGE, params=estimates, **keywords).after

    slopes = {"m~x": 2, "y~m": 3}
    assert level("m ~ x; y ~ m", slopes | {"m~1": 1, "y~1": 5, "x~1": 9, "x~~x": 4}) == 14
    noise = {"m~~m": 1, "n~~n": 2, "y~~y": 4, "n~~m": 1}
    for text in "m + n ~ x; y ~ 1*m + 1*n; m ~~ n", "m + n ~ x; y ~ 1*m + 1*n":
        assert level(text, noise, functional="variance") == 9
    standardised = {"f=~y": 3, "f=~t": 2, "f~x": 1, "y~~y": 2, "t~~t": 1}
    assert level("f =~ y + t; f ~ x", standardised) == 3
    assert level("f =~ y + t; f ~ x", standardised, functional="variance") == 11
    assert level("f =~ y; f ~ x", {"f~~f": 2}, functional="variance") == 2
    assert level("f =~ y; f ~ x", {"f~~f": 2, "y~~y": 1}, functional="variance") == 3
    assert level("m ~ a*x; y ~ a*m", pd.Series([3.0, 3.0 + 1e-14], ["a", "a"])) == 9
    with pytest.raises(sr.ModelError, match="Unknown parameter y~x"):
        level("m ~ x; y ~ m", slopes | {"y~x": 1})


def test_a_predictor_that_covaries_can_still_be_given():
    model = read("y ~ 1*x:w + 1*x:z; x ~~ w; w ~~ 4*w + 2*z; w ~ 1*1; z ~ 0*1")
    assert sr.rsv(model, *CHANGE).total == 1
    model = read("y ~ 1*x:w + 1*x:z; w ~~ 4*w + 2*z; w ~ 1*1; z ~ 0*1")
    # Given w = 3, the mean of z is (3 - 1)*2/4.
    assert sr.rsv(model, *CHANGE, params={"w": 3}).total == 4
    rows = pd.DataFrame({"w": [2, 4], "x": [0, 1]})
    assert sr.rsv(model, *CHANGE, population=rows).total == 4
    assert sr.rsv(read("y ~ 2*x:w + x; x ~~ w"), *CHANGE, params={"y~x": 0}, population=rows).total == 6


def test_coefficients_are_estimates():
    model = pickle.loads(pickle.dumps(read("m ~ a*x + 2*w; y ~ m")))
    assert model.estimated == {"a", "y~m", "m~~m", "y~~y"}


def test_lavaans_own_estimates(real_data):
    for fit in json.loads((real_data / "files/lavaan/fits.json").read_text()):
        call = read(fit["model"], fit["outcome"]), {fit["source"]: 0}, {fit["source"]: 1}
        assert float(sr.rsv(*call, params=fit["coef"]).total) == pytest.approx(fit["total"])
        assert sr.rsv(*call, params=fit["coef"], functional="variance").before.is_number


PIECES = [
    *"xywac10~~++**:?-/(),;\n#`é²",
    "NA",
    "start",
    "label",
    ".5",
    "1e3",
    "~~",
    "=~",
    ":=",
    "`q`",
    "'r'",
    "''",
]


@settings(max_examples=1000)
@given(st.sampled_from(["", "y ~ x\n", "y ~ ", "f =~ w + "]), st.lists(st.sampled_from(PIECES), max_size=9))
def test_any_text_gives_a_model_or_an_error(start, pieces):
    try:
        model = read(start + " ".join(pieces))
    except sr.Error as error:
        assert str(error)
    else:
        assert sr.Model(str(model)) == model
