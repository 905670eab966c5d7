"""Formulas come out about as short as a careful derivation's, and shortening never changes a value."""

import math
import pickle
import random
import re
from concurrent.futures import ThreadPoolExecutor

import flint
import mpmath
import pytest
import sympy

import symrsv as sr
from symrsv.core.floats import as_float
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.algebra.polynomial import Poly
from symrsv.exact.algebra.reading import Reader
from symrsv.exact.algebra.spelling import Spelling
from tests.exact.test_signs import random_expression, value_at
from tests.exact.textbook import CASES

WORDS = {"exp", "log", "sqrt", "oo", "Integral", "sigmoid", "phi", "Phi", "Phi2"}


def read(form):
    names = {
        name: getattr(sr if name in sr.__all__ else sympy, name) if name in WORDS else sympy.Symbol(name)
        for name in re.findall(r"[A-Za-z]\w*", form)
    }
    return sympy.sympify(form, names)


def solved(text, key):
    flow = sr.rsv(sr.Model(text if "->" in text else "X: 0 -> 1; " + text))
    return flow, getattr(flow, key) if key in ("total", "before", "after") else flow[key]


def valid_point(flow, generator):
    while True:
        point = {symbol: sympy.Rational(generator.randint(5, 160), 101) for symbol in flow.parameters}
        if not any(fault.xreplace(point) in (sympy.true, 1) for fault, _ in flow.assumptions):
            return point


@pytest.mark.parametrize("name", CASES)
def test_a_textbook_result_is_right_and_short(name):
    text, key, form = CASES[name]
    (flow, value), expected = solved(text, key), read(form)
    point = valid_point(flow, random.Random(name))
    assert complex(value.xreplace(point).evalf(10)) == pytest.approx(
        complex(expected.xreplace(point).evalf(10))
    )
    assert len(str(value)) <= 1.3 * len(str(expected))


@pytest.mark.parametrize(
    "seeds", [range(60), pytest.param(range(60, 600), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_shortening_never_changes_a_value(seeds):
    compared = 0
    for seed in seeds:
        generator = random.Random(seed)
        try:
            parts = [random_expression(generator, 2) for _ in range(4)]
        except (ValueError, TypeError):
            continue
        shapes = [
            parts[0] * parts[1] - parts[2] * parts[3],
            (parts[0] - parts[1]) ** 2 / parts[2] + parts[3] * parts[0],
        ]
        expr, reader = generator.choice(shapes), Reader()
        scalar = reader(expr)
        sums = [value for part in parts if type(value := reader(part)) is Poly and len(value.terms) > 1]
        written = Writer(reader.symbols, {}, lambda sums=sums: Spelling(sums, sums))(scalar)
        assert pickle.loads(pickle.dumps(written)).free_symbols == written.free_symbols
        point = {
            symbol: sympy.Rational(generator.randint(-100, 200), 53) for symbol in sympy.symbols("a b c")
        }
        try:
            expected = value_at(expr, point)
        except (ValueError, TypeError, OverflowError):
            continue
        if expected is not None and abs(expected) < 1e30:
            compared += 1
            assert float(written.xreplace(point).evalf(30)) == pytest.approx(float(expected), abs=1e-9), (
                seed,
                expr,
            )
    assert compared > len(seeds) / 2


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("Y = p*X if 0 <= p <= 1 else X", "Piecewise((p, (p >= 0) & (p <= 1)), (1, True))"),
        ("Y = X*(a < 1 and b < 1 and c < 1)", "Piecewise((1, (a < 1) & (b < 1) & (c < 1)), (0, True))"),
        ("Y = X*(a > 0 or b > 0)", "Piecewise((0, (a <= 0) & (b <= 0)), (1, True))"),
        ("Y = X*(0 if w < 1 else t if w < 4 else u)", "Piecewise((0, w < 1), (u, w >= 4), (t, True))"),
    ],
)
def test_conditions_come_out_as_one_chain(text, form):
    assert solved(text, "total")[1] == sympy.sympify(form)


@pytest.mark.parametrize("seed", range(25))
def test_chains_keep_the_value_of_random_conditions(seed):
    generator = random.Random(seed)

    def test():
        left, right = generator.choice("abc"), generator.choice(["0", "1", "X", "c"])
        return f"{left} {generator.choice(['<', '<=', '>', '>=', '==', '!='])} {right}"

    def value(depth):
        if not depth:
            return generator.choice(["0", "2", "X", "a*X", "b + X"])
        condition = generator.choice([" and ", " or "]).join(test() for _ in range(generator.randint(1, 2)))
        return f"({value(generator.randrange(depth))} if {condition} else {value(depth - 1)})"

    equation = f"X + {value(2)} - {value(1)}"
    total = solved(f"Y = {equation}", "total")[1]
    for _ in range(12):
        point = {name: generator.randint(-1, 2) for name in "abc"}
        expected = eval(equation, point | {"X": 1}) - eval(equation, point | {"X": 0})
        assert total.xreplace({sympy.Symbol(k): sympy.Integer(v) for k, v in point.items()}) == expected


@pytest.mark.parametrize("rate", ["exp(t + b*M + c*X)", "r*exp(b*M + c*X)"])
def test_a_baseline_rate_cancels_on_the_ratio_scale(rate):
    model = sr.Model(f"X: 0 -> 1; M = Bernoulli(p + d*X); Y = Poisson({rate})")
    flow = sr.rsv(model, functional="log-mean")
    assert flow["X", "Y"] == read("c")
    expected = read("log(1 + (p + d)*(exp(b) - 1)) - log(1 + p*(exp(b) - 1))")
    assert sympy.expand(flow["X", "M"] - expected) == 0


def test_a_posterior_mean_comes_out_in_lowest_terms():
    model = sr.Model("X: 0 -> 1; U = Beta(a, b); M = Binomial(10, U); Y = X*U; outcome Y")
    assert sr.rsv(model, observed={"M": 3}).total == read("(a + 3)/(a + b + 10)")


def test_sympy_can_typeset_a_power_of_cases():
    model = sr.Model("X: 0 -> 1; M = X - s*Gamma(3, 1/2); Y = exp(min(M, b))")
    assert r"\begin{cases}" in sympy.latex(sr.rsv(model, functional="variance").after)


def test_cases_within_conditions_can_be_raised_to_a_power():
    text = (
        "X: c -> b; M = relu(b) if (1 if X < a else X) <= X and a > 0 else a;"
        "Y = (sin(M) if (2 if 1 >= X else M) > 1 else X)**M"
    )
    flow, _ = solved(text, "total")
    assert flow.map(lambda value: value).subs(a=1, b=2, c=1).after == sympy.sin(2) ** 2


def test_values_that_leave_a_polynomial_under_an_integral_close_it():
    flow, _ = solved("M = a*X + Normal(0, s); Y = sigmoid(c*X + b*M)", "total")
    assert flow.subs(s=0).total == read("sigmoid(a*b + c) - 1/2")
    flow, _ = solved("function f; M = a*X + Normal(0, 1); Y = f(M)", "total")
    assert flow.subs({sympy.Function("f"): sympy.Lambda(read("x"), read("x**2"))}).after == read("a**2 + 1")


def test_cases_within_conditions_pickle():
    model = sr.Model("A = max(a + Z, 3); B = log((sqrt(a**2*A**2) > exp(-1))**2); Y = (A >= abs(B)) + X*B")
    flow = sr.rsv(model, {"X": 2, "Z": 1}, {"X": 2, "Z": 3})
    assert pickle.loads(pickle.dumps(flow)) == flow
    assert pickle.loads(pickle.dumps(flow.total)) == flow.total
    assert flow.subs(a=1).total == 0


def test_a_deep_formula_is_written_without_walking_it():
    steps = "; ".join(f"H{t} = tanh(0.9*H{t - 1} + 0.1)*sqrt(2)" for t in range(1, 41))
    flow = sr.rsv(sr.Model(steps), {"H0": 0}, {"H0": 1}, budget=5)
    value = 1.0
    for _ in range(40):
        value = math.tanh(0.9 * value + 0.1) * math.sqrt(2)
    assert as_float(flow.after) == pytest.approx(value)


def test_threads_leave_the_precision_as_it_was():
    before = mpmath.mp.prec, flint.ctx.prec
    model = sr.Model("M = X + Normal(0, 1); Y = Phi(M + a) + erf(X*a)*(log(a) > 1)")

    def work(a):
        return sr.Phi(a).evalf(40), str(sr.rsv(model, {"X": 0}, {"X": 1}, params={"a": a}))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(1, 25))) == [*map(work, range(1, 25))]
    assert (mpmath.mp.prec, flint.ctx.prec) == before
