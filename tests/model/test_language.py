"""Model text, SymPy input and files."""

import json
import pickle
import unicodedata
from contextlib import suppress

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import symrsv as sr
from tests.oracle import random_case

TEXT = """
# One statement a line, in any order.
function f, g
parameter prices
race: 0 -> 1
age = 40
`Ad Spend` = 3 if region == "north" else 2*(edu > 12 and
    not retired)  # a comment
edu = (4 + race)*log(age) + Normal(0, 3) + f(prices, α, real.wage, import, `414`)
"""


def test_the_whole_language():
    model = sr.Model(TEXT)
    assert model.outcome == "Ad Spend"
    assert set(model.graph.pred["edu"]) == {"race", "prices", "α", "real.wage", "import", "414"}
    assert "age" not in model.graph
    assert sr.Model(str(model)) == model == pickle.loads(pickle.dumps(model))
    assert hash(sr.Model(str(model))) == hash(model) != hash(sr.Model("Y = X"))


def test_long_numbers_survive_pickling():
    model = sr.Model("Y = X*2**100000")
    assert pickle.loads(pickle.dumps(model)) == model


def test_a_model_is_immutable():
    model = sr.Model("Y = X")
    with pytest.raises(AttributeError):
        model.outcome = "X"
    model.graph.add_edge("A", "B")
    assert list(model.graph.edges) == [("X", "Y")]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("-X**2", -9),
        ("2**-1*X", sympy.Rational(3, 2)),
        ("2^X^2", 512),
        ("X - 1 - 1", 1),
        ("12/X/2", 2),
        ("1 < X <= 3", 1),
        ("not X == 4", 1),
        ("X and 5", 1),
        ("1 if X < 0 else 2 if X < 3 else 4", 4),
        ("Max(X, 1, 2) + Abs(-X) + ceiling(X/2) + True", 9),
        ("log(X**2, X)", 2),
        ("1_000*X + .5 + 5.", sympy.Rational(6011, 2)),
    ],
)
def test_precedence_and_spellings(expression, value):
    assert sr.rsv(sr.Model(f"Y = {expression}"), {"X": 3}).before == value


@pytest.mark.parametrize(
    ("text", "line", "column", "advice"),
    [
        ("Y = 2X", 1, 6, r"2\*X"),
        ("M = X\nY = lgo(M)", 2, 5, "Did you mean log"),
        ("Y = pnorm(X)", 1, 5, "Did you mean Phi"),
        ("Y = 0,5*X", 1, 6, "decimal comma"),
        ("Y = Normal(0,5, X)", 1, 5, "decimal comma"),
        ("Y = X\nY = Z", 2, 1, "twice, first on line 1"),
        ("A = B + X\nB = C\nC = A\nY = C", 1, 1, "A -> C -> B -> A"),
        ("Y = Y + X", 1, 1, "cycle"),
        ("Y = (X + 1\nZ = 2", 1, 5, "never closed"),
        ("Y = X +\n  Z", 1, 8, "keep a bracket open"),
        ("Y = X²", 1, 5, "power"),
        ("Y = A & B", 1, 7, "`and`"),
        ("Y = 1 if X = 1 else 0", 1, 12, "=="),
        ("Y = Bernoulli(1.5)*X", 1, 5, "between 0 and 1"),
        ("Y = X*Categorical(0.5, 0.4)", 1, 7, "add up"),
        ("Y = X + Normal(0, -1)", 1, 9, "sd must not be negative"),
        ('Y = 2*X + (X == "a")', 1, 1, "category"),
        ("Ad Spend = X", 1, 4, "backticks"),
        ("Z: 0 -> 1\nY = X", 1, 1, "No equation uses Z"),
        ("Y = __import__('os')", 1, 5, "Unknown function"),
    ],
)
def test_errors_point_at_the_place(text, line, column, advice):
    with pytest.raises(sr.ModelError, match=advice) as caught:
        sr.Model(text)
    assert (caught.value.line, caught.value.column) == (line, column)
    assert pickle.loads(pickle.dumps(caught.value)).line == line


PIECES = [
    *"()+-*/^,:=<>\n;#`\"'. XYf02",
    "**",
    "==",
    "->",
    " if ",
    " else ",
    " not ",
    " or ",
    "log(",
    "Normal(",
]
PIECES += [
    "1e9",
    "Y = ",
    "function f\n",
    "parameter ",
    "outcome ",
    "Bernoulli(",
    "max(",
    "é",
    "\0",
    "²",
    "0.5",
]


@settings(max_examples=400)
@given(st.one_of(st.text(max_size=30), st.lists(st.sampled_from(PIECES), max_size=14).map("".join)))
def test_any_text_gives_a_model_or_an_error(text):
    with suppress(sr.Error):
        model = sr.Model("Y = " + text)
        assert sr.Model(str(model)) == model
        sr.rsv(model, {"X": 0}, {"X": 1}, budget=1)


def _compound(inner):
    binary = st.sampled_from(["+", "-", "*", "/", "**", "<", "==", "and", "or"])
    return st.one_of(
        st.tuples(inner, binary, inner).map(" ".join),
        st.tuples(st.sampled_from(["({})", "-{}", "(not {})", "exp({})", "Poisson({})"]), inner).map(
            lambda pair: pair[0].format(pair[1])
        ),
        st.tuples(inner, inner, inner).map(lambda parts: "({} if {} else {})".format(*parts)),
    )


@settings(max_examples=300)
@given(
    st.recursive(st.sampled_from(["X", "a", "1", "0", "2", "0.25", "(1/3)", "`if`"]), _compound, max_leaves=8)
)
def test_any_expression_prints_as_text_that_parses_back(expression):
    with suppress(sr.ModelError, sr.TooLarge):
        model = sr.Model(f"Y = X + ({expression})")
        assert sr.Model(str(model)) == model, str(model)
        with suppress(sr.Error):
            assert not sr.rsv(model, {"X": 1}, {"X": 2}, budget=1).total.has(sympy.Float, sympy.I, sympy.zoo)


@given(st.integers(0, 10**9))
def test_random_models_round_trip(seed):
    model = sr.Model(random_case(seed, noisy=2, symbolic=True).text, "Y")
    assert sr.Model(str(model)) == model


def test_sympy_input_keeps_the_users_symbols():
    x, m, y = sympy.symbols("X M Y")
    slope = sympy.Symbol("a", positive=True)
    equations = {m: slope * x + sr.Normal(0, 1), y: sympy.Piecewise((m**2, x > 0), (0.5 * m, True))}
    for model in sr.Model(equations), sr.Model([sympy.Eq(*pair) for pair in equations.items()]):
        model = pickle.loads(pickle.dumps(model))
        assert sr.rsv(model, {x: 0}, {x: 1}).total == slope**2 + 1
        assert sr.Model(str(model)) == model


def test_each_sympy_draw_is_independent():
    x, m = sympy.symbols("X M")
    noise = sr.Normal(0, 1)
    assert sr.rsv(sr.Model({"M": noise, "Y": x * m * noise}), {x: 0}, {x: 1}).total == 0
    assert sr.rsv(sr.Model({"Y": x * (sr.Normal(0, 1) + sr.Normal(0, 1)) ** 2}), {x: 0}, {x: 1}).total == 2


def test_sympy_logic_reads_each_draw_once():
    x, coin = sympy.Symbol("X"), sr.Bernoulli(sympy.S.Half)
    odd = sympy.Piecewise((x, sympy.Xor(sr.Normal(1, 1) > 0, sr.Normal(0, 1) > 0)), (0, True))
    assert sr.rsv(sr.Model({"Y": odd}), {x: 0}, {x: 1}).total == sympy.S.Half
    assert sr.rsv(sr.Model({"Y": x * sympy.Heaviside(coin)}), {x: 0}, {x: 4}).total == 3


def test_values_must_fit_their_symbols():
    x, k = sympy.Symbol("X"), sympy.Symbol("k", positive=True)
    with pytest.raises(sr.ModelError, match="positive"):
        sr.rsv(sr.Model({"Y": abs(k * x)}), {x: 0}, {x: 1}, params={k: -2})


@pytest.mark.parametrize(
    "equations", [3, [1, 2], {"Y": sympy.I}, {"Y": sympy.besselj(0, 1)}, {"Y": None}, "k = 1"]
)
def test_other_input_is_refused(equations):
    with pytest.raises(sr.ModelError):
        sr.Model(equations)


CLEAN = "durée: 0 -> 1\nM = 2*durée\nY = M + durée\n"


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" ", "\u00a0"),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace("\n", " \n\n\t").rstrip(),
    ],
)
def test_files_as_people_save_them(tmp_path, saved):
    (tmp_path / "model.txt").write_bytes(saved.encode())
    assert sr.Model.read(tmp_path / "model.txt") == sr.Model(CLEAN)


@pytest.mark.parametrize("data", [CLEAN.encode("latin-1"), CLEAN.encode("utf-16"), b"\x89PNG\0\1"])
def test_other_encodings_are_named(tmp_path, data):
    (tmp_path / "model.txt").write_bytes(data)
    with pytest.raises(sr.ModelError, match="UTF-8"):
        sr.Model.read(tmp_path / "model.txt")


def test_gaussian_networks_give_variances(tmp_path):
    cpds = {
        "414": {"coefficients": {"(Intercept)": [0.5]}, "variance": [4], "parents": []},
        "Y.1": {"coefficients": {"(Intercept)": [1], "414": [0.1]}, "variance": [0.09], "parents": ["414"]},
    }
    path = tmp_path / "net.json"
    path.write_text(json.dumps({"nodes": ["Y.1", "414"], "arcs": [["414", "Y.1"]], "cpds": cpds}))
    model = sr.Model.read(path)
    assert sr.rsv(model, {"414": 0}, {"414": 1}).total == sympy.Rational(1, 10)
    assert sr.rsv(model, {"414": 0}, functional="variance").before == sympy.Rational(9, 100)
    for broken, cause in [({"arcs": [], "cpds": cpds}, "disagree"), ([1], "not a Gaussian network")]:
        path.write_text(json.dumps(broken))
        with pytest.raises(sr.ModelError, match=cause):
            sr.Model.read(path)
