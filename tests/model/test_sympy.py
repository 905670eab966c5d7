"""SymPy expressions into a model, and out of it."""

import pickle
from fractions import Fraction

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import stats

import symrsv as sr
from tests.oracle import random_case

X, M, Y, a, b = sympy.symbols("X M Y a b")
CHANGE = {"X": 0}, {"X": 1}


def total(equations, **keywords):
    return sr.rsv(sr.Model(equations), *CHANGE, **keywords).total


class square(sympy.Function):
    def _eval_evalf(self, precision):
        return (self.args[0] ** 2)._eval_evalf(precision)

    @staticmethod
    def _imp_(x):
        return x**2


class sigmoid(square):
    """A user's class with the name of a built-in function."""


def test_equations_are_ordinary_expressions():
    model = sr.Model("b = 0.5; X: 0 -> x1; Y = b*M - atan(X)/2 if M > 0 else X**2; M = a*X + Normal(0, 1)")
    equations = model.equations
    assert list(equations) == ["b", "M", "Y"] and equations["b"] == sympy.S.Half
    assert equations["Y"] == sympy.Piecewise((b * M - sympy.atan(X) / 2, M > 0), (X**2, True))
    assert isinstance(equations["M"] - a * X, sr.Normal)
    assert (model.background, model.foreground) == ({"X": 0}, {"X": sympy.Symbol("x1")})
    equations.clear()
    assert model.equations


def assert_same_flows(model, *change):
    again = sr.Model(model.equations, model.outcome)
    assert again.parents.keys() == model.parents.keys()
    try:
        expected = sr.rsv(model, *change, budget=2)
    except sr.Error:
        return
    flow = sr.rsv(again, *change)
    assert flow.edges.keys() == expected.edges.keys()
    for edge, value in expected.edges.items():
        assert abs(sympy.N(flow[edge] - value)) < 1e-12


@settings(max_examples=60)
@given(st.integers(0, 10**9))
def test_random_models_come_back_from_sympy(seed):
    case = random_case(seed, noisy=2)
    assert_same_flows(sr.Model(case.text, "Y"), case.background, case.foreground)


def _compound(inner):
    unary = ["-{}", "(not {})", "abs({})", "sqrt({})", "floor({})", "relu({})", "log({})", "{}**2", "1/{}"]
    binary = [f"({{}} {op} {{}})" for op in ("+", "-", "*", "/", "<", "==", "and", "or")] + ["max({}, {})"]
    ternary = ["({} if {} else {})", "({} < {} <= {})"]
    return st.one_of(
        st.tuples(st.sampled_from(forms), *[inner] * count).map(lambda parts: parts[0].format(*parts[1:]))
        for count, forms in enumerate([unary, binary, ternary], 1)
    )


LEAVES = st.sampled_from(["X", "Z", "0", "1", "2", "Bernoulli(1/4)", "DiscreteUniform(0, 2)"])


@settings(max_examples=250)
@given(st.recursive(LEAVES, _compound, max_leaves=7))
def test_any_expression_comes_back_from_sympy(expression):
    # Y reads M's draws in two worlds at once, so it tells how the branches share them.
    model = sr.Model(f"M = X*Z + {expression}; A = M; Y = A*M")
    assert_same_flows(model, {"X": 0, "Z": 2}, {"X": 1, "Z": -1})


@pytest.mark.parametrize(
    "text",
    [
        "M = X; Y = X + M - M",
        "Y = X > 0 and log(X) < 1",
        "Y = X*(0 < DiscreteUniform(0, 3) < 3)",
        "M = Bernoulli(1/4) + 2*Bernoulli(1/2) if X else 3*Bernoulli(3/4) + Bernoulli(1/2); A = M; Y = A*M",
        'R = "a" if X else "b"; Y = (R == "a") + 2*(R != "b")',
        "Y = sum(X > i/40 for i in 1..30) > 10",
        "Y = abs(exp(X))*pi()",
    ],
)
def test_what_sympy_would_rewrite(text):
    model = sr.Model(text)
    assert sr.rsv(sr.Model(model.equations), *CHANGE).edges == sr.rsv(model, *CHANGE).edges


@pytest.mark.parametrize(
    ("text", "expr"),
    [
        ("atan(X)", sympy.atan(X)),
        ("cosh(X)", sympy.cosh(X)),
        ("gamma(X + 1/2)", sympy.gamma(X + sympy.S.Half)),
        ("LambertW(X)", sympy.LambertW(X)),
        ("besselj(0, X)", sympy.besselj(0, X)),
        ("ln(X + 1)", sympy.log(X + 1)),
        ("log(X+1,2)", sympy.log(X + 1, 2)),
        ("root(X + 1, 3)", sympy.root(X + 1, 3)),
        ("softplus(X)", sympy.log(1 + sympy.exp(X))),
        ("sympy.binomial(X + 4, 2)", sympy.binomial(X + 4, 2)),
        ("sympy.beta(X + 1, 2)", sympy.beta(X + 1, 2)),
        ("(X == 1)*(1 + sqrt(5))/2", sympy.KroneckerDelta(X, 1) * sympy.GoldenRatio),
    ],
)
def test_any_real_function(text, expr):
    expected = float(expr.subs(X, 1) - expr.subs(X, 0))
    for model in sr.Model(f"Y = {text}"), sr.Model({Y: expr}):
        assert pickle.loads(pickle.dumps(model)) == model
        assert float(sr.rsv(model, *CHANGE).total) == pytest.approx(expected)
        assert sr.estimate(model, *CHANGE).total == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("bernoulli(0.5)", "Did you mean Bernoulli"),
        ("binomial(3, 0.5)", "Did you mean Binomial"),
        ("beta(1, 2)", "Did you mean Beta"),
        ("gamma(1, 2)", r"write Gamma"),
        ("normal(0, 1)", "Did you mean Normal"),
        ("np.exp(X)", "Did you mean exp"),
        ("ifelse(X, 1, 0)", "a if condition else b"),
        ("utility(X)", r"utility\. Declare"),
        ("log(2,5)", "decimal comma"),
        ("simplify(X)", "Unknown function"),
    ],
)
def test_advice_on_calls(call, advice):
    with pytest.raises(sr.ModelError, match=advice):
        sr.Model(f"Y = X*{call}")


@pytest.mark.parametrize("kind", [square, sigmoid])
def test_a_users_own_function(kind):
    model = sr.Model({M: X + 2, Y: kind(M)})
    for opened in model, pickle.loads(pickle.dumps(model)), sr.Model(model.equations):
        assert opened == model and opened.equations["Y"] == kind(M)
        assert sr.rsv(opened, *CHANGE).total == kind(3) - kind(2)
        assert sr.estimate(opened, *CHANGE).total == pytest.approx(5)


def test_text_may_call_a_function_that_sympy_brings():
    assert total({Y: "square(M)", M: square(X)}) == square(square(1)) - square(square(0))


def test_two_functions_with_one_name_are_refused():
    with pytest.raises(sr.ModelError, match="Rename"):
        sr.Model({Y: sigmoid(X) + sr.sigmoid(X)})
    with pytest.raises(sr.ModelError, match="Rename"):
        sr.Model({Y: square(X) + sympy.Function("square")(X)})


def test_a_random_variable_is_one_draw_wherever_it_stands():
    U, V = stats.Normal("U", 0, 2), stats.Normal("V", 0, 2)
    assert total({M: X + U, Y: X * M * U}) == 4
    assert total({Y: X * (U + 1) * (U - 1)}) == 3
    assert total({M: X + U, Y: X * M * V}) == 0
    assert total({"U": U, Y: X * U * sympy.Symbol("U")}) == 4
    model = sr.Model({M: sympy.Piecewise((U, X > 0), (V, True)), Y: M * U})
    assert sr.rsv(pickle.loads(pickle.dumps(model)), *CHANGE).total == 4
    assert set(sr.Model({M: stats.Normal("e", a * X, 1), Y: M**2}).equations) == {"M", "Y"}


@pytest.mark.parametrize(
    "variable",
    [
        stats.Exponential("E", 2),
        stats.Gamma("G", 2, 3),
        stats.Beta("B", 2, 3),
        stats.Uniform("U", 1, 4),
        stats.Bernoulli("C", Fraction(1, 4), 5, 2),
        stats.Binomial("N", 3, sympy.S.Half),
        stats.Poisson("P", 2),
    ],
)
def test_random_variables_keep_their_law(variable):
    assert total({Y: X * variable**2}) == stats.E(variable**2)


def test_a_random_variable_may_depend_on_another():
    U = stats.Normal("U", 0, 2)
    assert total({Y: X * U * stats.Normal("V", U, 1)}) == 4


def test_other_random_variables_are_refused():
    with pytest.raises(sr.ModelError, match="Trapezoidal"):
        sr.Model({Y: X + stats.Trapezoidal("T", 0, 1, 2, 3)})
    with pytest.raises(sr.ModelError, match="cannot be noise"):
        total({Y: a * X}, params={a: stats.Normal("U", 0, 1)})


def test_indexed_names():
    K, w, i = sympy.IndexedBase("K"), sympy.IndexedBase("w"), sympy.Symbol("i")
    model = sr.Model({K[1]: w[1] * K[0], K[2]: w[2] * K[1], Y: sympy.Sum(K[i], (i, 0, 2))})
    flow = sr.rsv(pickle.loads(pickle.dumps(model)), {K[0]: 0}, {"K[0]": 1})
    assert flow[K[1], K[2]] == flow["K[1]", "K[2]"] == w[1] * w[2]
    assert (
        flow.subs({w[1]: 2, w[2]: 3}).total
        == sr.rsv(model, {K[0]: 0}, {K[0]: 1}, params={w: [2, 3]}).total
        == 9
    )
    assert model.equations["K[2]"] == w[2] * K[1]
    with pytest.raises(sr.ModelError, match="whole numbers"):
        sr.Model({Y: K[i]})


def test_a_symbol_is_no_typo():
    price, prices = sympy.symbols("price prices")
    assert total({price: X, Y: prices * price}) == prices
    with pytest.raises(sr.ModelError, match="params="):
        total({"price": "X", "Y": "prices*price"})
