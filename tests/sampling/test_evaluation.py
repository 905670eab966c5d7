"""Floats follow the exact meaning of the model language."""

import math

import numpy as np
import pytest
from scipy import stats

import symrsv as sr
from tests.sampling.models import METHODS, UNIT, switched_on

pytestmark = pytest.mark.usefixtures("no_exact_methods")


def after(text, **options):
    return sr.estimate(*switched_on(text), samples=50, seed=0, **options).after


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Y = 0.1*A + 0.2*B == 0.3", 1),
        ("Y = 0.1*A + 0.2*B > 0.3", 0),
        ("Y = 0.1*A + 0.7*B >= 0.8", 1),
        ("Y = 0.1*A + 0.7*B >= 0.8000000001", 0),
        ("M = 1000.1 - 1000*X\nN = M\nY = 0.1 <= N <= 0.1", 1),
        ("Y = floor(0.3/0.1*X)", 3),
        ("M = 0.3*X\nD = 0.1 + 0*X\nY = floor(M/D) + ceil(0.1*X*3*10)", 6),
        ("Y = 5 if 0.1*A + 0.2*B - 0.3 else 7", 7),
        ("Y = sign(0.1*A + 0.2*B - 0.3) + (not 0.1*A + 0.2*B - 0.3)", 1),
        ("Y = sqrt(0.3 - 0.1*A - 0.2*B)", 0),
        ("Y = sqrt(2*X)**2 == 2", 1),
        ("Y = 1e-30*X > 0", 1),
        ("M = 0.1*X + Normal(0, 1)*0\nY = 3*M == 0.3", 1),
        ("Y = (X - 1)**0 + (0*X)**(X - 1 if X else 0)", 2),
        ("Y = (-2)**(0.1*X*3*10)", -8),
        ("Y = log(1 + exp(1000*X))", 1000),
        ("Y = 1/(1 + exp(1000*X)) + sigmoid(1000*X)", 1),
        ("Y = min(X, 3, 0.5) + max(X, -1) + abs(-X) + (2 and X) + (0 or 3*X)", 4.5),
        ("Y = tan(X) + erf(X) + Phi(X) + cos(pi()*X)", math.tan(1) + math.erf(1) + stats.norm.cdf(1) - 1),
        ("Y = log(X) if X > 0 else 0", 0),
        ("Y = X != 0 and 1/X > 0", 1),
        ("Y = X == 0 or log(X) == 0", 1),
        ("Y = Categorical(0.1*X, 0.2, 0.8 - 0.1*X)", 1.6),
        ("Y = Bernoulli(0.1*A + 0.2*B + 0.7*C + 0.1*3 - 0.3*X**0)", 1),
        ("Y = Binomial(0.1*X*3*10, 0.5)", 1.5),
        ('C = "a" if X else "b"\nY = 2*(C == "a") + (C != "c")', 3),
    ],
)
def test_values(text, value):
    assert after(text) == pytest.approx(value, abs=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        "Y = 1/X",
        "Y = X/X",
        "Y = log(X) > 0",
        "Y = exp(log(X))",
        "Y = tanh(1/X)",
        "Y = (1/X)**0",
        "Y = 1 if sqrt(-X) else 1",
        "Y = X == 1 or log(X)",
        "Y = max(sqrt(-X), 1)",
        "Y = 0*sqrt(-X)",
        "Y = 1/(0.1*A + 0.2*B - 0.3)",
        "Y = (-X)**0.5",
        "Y = X**-1",
        "Y = tan(X*pi()/2)",
        "Y = exp(1000*X)",
        "Y = Bernoulli(2*X)",
        "Y = Bernoulli(log(X)) > 0",
        "Y = Normal(0, -X) > 0",
        "Y = Poisson(-X)**2",
        "Y = Binomial(X/2, 0.5)**2",
        "Y = Exponential(X)",
        "Y = Categorical(0.5, 0.4 + 0.1*X)",
        "Y = X + log(Normal(0, 1))",
    ],
)
def test_undefined_values(text):
    with pytest.raises(sr.UndefinedValue, match="Y = "):
        after(text)


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_an_undefined_mixed_world_is_named(method):
    with pytest.raises(sr.UndefinedValue, match=r"Y = sqrt\(A - B\).*A = 1, B = 4.*sources: B;.*B -> Y"):
        sr.estimate(sr.Model("Y = sqrt(A - B)"), {"A": 1, "B": 0}, {"A": 5, "B": 4}, method=method, seed=0)


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_a_world_outside_the_definition_may_be_undefined(method):
    """No path holds both A and B, so no world has only some of the edges out of each."""
    call = switched_on("P = A\nQ = B\nY = 1/(1 - (P - A)*(Q - B)) + P*Q")
    assert sr.estimate(*call, method=method, samples=100, seed=0).total == 1


def test_a_number_beyond_floats():
    with pytest.raises(sr.TooLarge, match="range of floats"):
        after("Y = 10**5000*X")


def test_deep_nesting():
    for opening in ["tanh(", "log(2 + ", "1 - floor("]:
        assert math.isfinite(after("Y = " + opening * 66 + "X" + ")" * 66))
    assert after("Y = " + "".join(f"{k} if X == {k} else " for k in range(190)) + "0") == 1


def test_a_function_sees_only_taken_branches():
    def logarithm(x):
        assert x.ndim == 1 and (x > 0).all()
        return np.log(x)

    model = sr.Model("function f\nM = X + Normal(0, 1)\nY = f(M) if M > 0 and f(M) > 0 else 0")
    given = sr.estimate(model, *UNIT, functions={"f": logarithm}, method="tree", samples=50, seed=0)
    assert given.total == pytest.approx(0.21, abs=0.05)


def test_a_fitted_model():
    forests = pytest.importorskip("sklearn.ensemble")
    inputs = np.random.default_rng(0).uniform(0, 1, (200, 2))
    forest = forests.RandomForestRegressor(5, random_state=0).fit(inputs, inputs.prod(axis=1))
    functions = {"f": lambda *columns: forest.predict(np.column_stack(columns))}
    flow = sr.estimate(sr.Model("function f\nM = X/2\nY = f(X, M)"), *UNIT, functions=functions)
    none, direct, indirect, both = forest.predict([[0, 0], [1, 0], [0, 0.5], [1, 0.5]])
    assert flow["X", "Y"] == pytest.approx((direct - none + both - indirect) / 2)
    assert flow.stderr["X", "Y"] == 0


def test_a_constant_function():
    assert after("function f\nY = f(A, B) + A", functions={"f": lambda a, b: 3}) == 4


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda a, b: np.max([a, b]), sr.ModelError, "gave shape"),
        (lambda a, b: np.stack([a, b]), sr.ModelError, "gave shape"),
        (lambda a: a, sr.ModelError, "must take 2 NumPy arrays"),
        (math.hypot, sr.ModelError, "failed"),
        (lambda a, b: np.log(a), sr.UndefinedValue, "A = 0"),
        (lambda a, b: np.emath.sqrt(-a), sr.UndefinedValue, "A = 1"),
        (3, sr.ModelError, "callable"),
    ],
)
def test_bad_functions(function, error, message):
    with pytest.raises(error, match=message):
        after("function f\nY = f(A, B) > 0", functions={"f": function})


@pytest.mark.parametrize("noise", ["Gamma(0.1, 1 + X)", "Weibull(0.2, 1 + X)"])
def test_a_tiny_positive_draw_is_no_tie_with_zero(noise):
    model = sr.Model(f"X: 0 -> 1; M = {noise}; Y = X*(M > 0)")
    assert sr.estimate(model, method="tree", samples=2000, seed=0).total == 1
