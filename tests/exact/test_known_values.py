"""Small inputs that trip up other tools, and the shapes that the sweeps exist for."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy
from sympy import Rational, S
from sympy.abc import a, b, c, d

import symrsv as sr
from benchmarks import shapes

HALF = S.Half


def flow(text, background=None, foreground=None, **keywords):
    """By default, every name in capitals that has no equation goes from 0 to 1."""
    model = sr.Model(text)
    if background is None:
        sources = [name for name in model.names if name not in model.terms and name[0].isupper()]
        background, foreground = dict.fromkeys(sources, 0), dict.fromkeys(sources, 1)
    return sr.rsv(model, background, foreground, **keywords)


def test_mediation_reads_as_a_person_would_write_it():
    result = flow("M = a*X + Normal(0, s); Y = c*X + b*M + d*X*M")
    assert (result["X", "Y"], result["X", "M"], result.total) == (
        a * d / 2 + c,
        a * b + a * d / 2,
        a * b + a * d + c,
    )
    assert list(result.nodes) == ["X", "M", "Y"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("M1 = 2*X; M2 = 3*X; Y = X + M1 + M2", {("X", "Y"): 1, ("X", "M1"): 2, ("X", "M2"): 3}),
        ("Y = 10**17*A + B", {"B": 1}),
        ("Y = A - B", {"A": 1, "B": -1}),
        ("Y = 5 if X == 1 else 2", {"X": 3}),
        ("Y = 3*(X == 1)", {"X": 3}),
        ("Y = A or B", {"A": HALF, "B": HALF}),
        ("Y = 1e-3*X + 0.1*X + 0.2*X", {"X": Rational(301, 1000)}),
        ("M = A + B; N = M; Y = M*N**2", {("M", "N"): 4, ("M", "Y"): 4}),
        ("Y = X - X + Z", {("X", "Y"): 0}),
        ("Y = −2×X·(X ≥ 1) ÷ 4 + 2^X", {"X": HALF}),
        ("Y = X*(log(6) == log(2) + log(3)) + Z*(sqrt(8) == 2*sqrt(2))", {"X": 1, "Z": 1}),
        ("Y = sin(pi()*X/2) + floor(exp(Z))", {"X": 1, "Z": 1}),
        ("Y = X*(1/(a + 1) + a/(a + 1) - 1)", {"X": 0}),
        ("Y = X*(2*log(4) + log(8))", {"X": 7 * sympy.log(2)}),
        ("Y = 2**(a*X)", {"X": 2**a - 1}),
    ],
)
def test_small_models(text, expected):
    result = flow(text)
    assert {key: result[key] for key in expected} == expected


def test_a_ratio_splits_into_two_products():
    result = flow("Y = A/B", {"A": "a", "B": "c"}, {"A": "b", "B": "d"})
    assert result["A"] == (b - a) * (1 / c + 1 / d) / 2


def test_categories():
    text = 'Y = 4*(plan == "pro") + seats'
    result = flow(text, {"plan": "free", "seats": 0}, {"plan": "pro", "seats": 1})
    assert result.nodes == {"plan": 4, "seats": 1, "Y": 5}
    left_open = flow('Y = X*(3 if region == "north" else 1)')
    assert [left_open.subs(region=name).total for name in ("north", "south")] == [3, 1]
    with pytest.raises(sr.ModelError, match='has "north"'):
        left_open.subs(region="North")


def test_a_source_that_does_not_move_keeps_its_edges_at_zero():
    result = flow("Y = A*B", {"A": 2, "B": 1}, {"B": 3})
    assert result.edges == {("A", "Y"): 0, ("B", "Y"): 4}


@pytest.mark.parametrize("method", ["auto", "recursion", "paths", "value-sweep"])
def test_an_undefined_mixed_world_is_named(method):
    with pytest.raises(
        sr.UndefinedValue, match=r"Y = sqrt\(A - B\) is undefined at A = 1, B = 4.*active edges"
    ):
        flow("Y = sqrt(A - B)", {"A": 1, "B": 0}, {"A": 5, "B": 4}, method=method)


@pytest.mark.parametrize(
    ("text", "equation"),
    [
        ("Y = X/X", "Y"),
        ("M = log(1 + A - B); Y = 0*M + A", "M"),
        ("L = X; M = 1/(1 + X - L); Y = M > 0", "M"),
        ("Y = Bernoulli(0.5 + 0.6*A - 0.1*B)", "Y"),
        ("T = A + B + C + D + E + F; Y = 1/(T - 3)", "Y"),
        ("Y = (X - 1)**0.5", "Y"),
        ("k = 0; Y = X/k", "Y"),
    ],
)
def test_undefined_worlds_are_never_skipped(text, equation):
    with pytest.raises(sr.UndefinedValue, match=f"^{equation} = "):
        flow(text)


def test_guarded_branches():
    assert flow("Y = log(A) if A > 0 else 0", {"A": 0}, {"A": 2}).total == sympy.log(2)
    assert flow("Y = A > 0 and log(A) > 0", {"A": 0}, {"A": 2}).total == 1
    symbolic = flow("Y = 0 if A <= 0 else log(A)", {"A": "a"}, {"A": "b"})
    assert symbolic.subs(a=0, b=2).total == sympy.log(2)


def test_names_that_sympy_owns():
    names = ["E", "I", "S", "N", "beta", "gamma", "lambda", "Q"]
    result = flow("Y = E*I + S*N + beta*gamma + lambda*Q", dict.fromkeys(names, 0), dict.fromkeys(names, 1))
    assert [result[name] for name in names] == [HALF] * 8
    assert flow("Y = pi*X").total == sympy.Symbol("pi")


def test_undefined_functions():
    f = sympy.Function("f")
    result = flow("function f; Y = f(A, B)")
    assert result["A"] == (f(1, 0) - f(0, 0) + f(1, 1) - f(0, 1)) / 2
    assert result.subs({f: sympy.Lambda((a, b), a * b)})["A"] == HALF


@pytest.mark.parametrize(
    "value", [0.1, np.float32(0.1), np.float64(0.1), "1/10", Fraction(1, 10), sympy.Float(0.1)]
)
def test_a_float_means_the_decimal_that_it_prints_as(value):
    assert flow("Y = a*X", params={"a": value}).total == Rational(1, 10)


def test_keys():
    result = flow("W = Normal(0, 1); Z = X; Y = a*X + W", outcome="Y")
    assert result["W", "Y"] == result["X", "Z"] == result["a"] == result["Z"] == 0
    assert result[sympy.Symbol("X"), sympy.Symbol("Y")] == a
    for key in ["V", ("Y", "X"), ("X", "Y", "Z"), 0]:
        with pytest.raises(KeyError):
            result[key]


def test_subs_and_map():
    result = flow("M = a*X; Y = b*M + d*X*M")
    assert result.subs({"a": 0.5, b: "2*a"}, d=0).total == a
    assert result.subs("a", 2).map(sympy.factor).total == sympy.factor(2 * b + 2 * d)
    assert pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(sr.ModelError, match="no parameter z"):
        result.subs(z=1)
    with pytest.raises(sr.UndefinedValue):
        flow("Y = sqrt(a + X)").subs(a=-1)


def test_phi_behaves_as_a_sympy_function():
    assert sr.Phi(a).diff(a).rewrite(sympy.exp) == sympy.exp(-(a**2) / 2) / sympy.sqrt(2 * sympy.pi)
    assert float(sr.Phi(1)) == pytest.approx(0.8413447460685429, abs=1e-15)
    assert float(sr.Phi(-30)) == pytest.approx(4.906713927148187e-198, rel=1e-12)
    for modules in ("math", "numpy", "mpmath"):
        assert float(sympy.lambdify(a, sr.Phi(a), modules)(1.0)) == pytest.approx(0.8413447460685429)


def test_population_rows_are_shared_noise():
    people = pd.DataFrame({"age": [20, 20, 50], "sex": ["f", "m", "m"], "unused": [None, 1, 2]})
    result = flow('Y = X*age + X*(sex == "f")', population=people)
    assert result.total == Rational(91, 3)
    assert flow('Y = X*age + X*(sex == "f")', population=people, observed={"sex": "m"}).total == 35
    with pytest.raises(sr.ModelError, match="age has no value in row 1"):
        flow("Y = X*age", population=people.assign(age=[1, None, 2]))


def test_appendix_f_counts_unique_edges():
    table = sr.monomials(sr.Model("M = a*X; Y = c*X + b*M + d*X*M"), {"X": 0}, {"X": 1})
    terms = {term.term: term for term in table}
    assert terms.keys() == {c, a * b, a * d}
    assert terms[a * d].unique == {"X": 2, "M": 1}
    assert terms[a * d].shares == {("X", "M"): HALF, ("X", "Y"): HALF, ("M", "Y"): HALF}
    assert table.edges["X", "Y"] == a * d / 2 + c
    assert "X: 2, M: 1" in str(table)


@pytest.mark.parametrize(
    ("method", "text"),
    [("linear", "Y = X**2"), ("monomials", "Y = A or B"), ("monomial-sweep", "M = exp(X); Y = M*X")],
)
def test_a_method_that_does_not_fit_names_the_equation(method, text):
    with pytest.raises(sr.NotApplicable, match=text[:5]):
        flow(text, method=method)


@pytest.mark.parametrize(
    ("case", "method"),
    [
        (shapes.linear(30), "linear"),
        (shapes.dense(6), "monomial-sweep"),
        (shapes.layered(4, 4, "products"), "monomial-sweep"),
        (shapes.layered(3, 4, "thresholds"), "value-sweep"),
        (shapes.vote(shapes.vote_weights(12)), "value-sweep"),
        (shapes.chain(12, "3*{p}*(1 - {p}) + N0/2"), "value-sweep"),
    ],
)
def test_the_plan_says_what_auto_does(case, method):
    text, *change = case
    plan = sr.plan(sr.Model(text), *change)
    assert plan.method == flow(text, *change).method == method
    assert plan.cost > 0 and method in str(plan)


def test_a_sum_stays_whole_where_its_terms_share_their_ancestors():
    text, *change = shapes.layered_sum(5, 5)
    assert len(sr.plan(sr.Model(text), *change).parts) == 1


def test_a_sum_splits_into_small_games():
    result = flow("Y = " + " + ".join(f"max(A{i}, B{i})" for i in range(50)))
    assert set(result.edges.values()) == {HALF}


def test_the_sweeps_agree_beyond_the_reach_of_the_recursion():
    for case in shapes.dense(5), shapes.product(8), shapes.mixed(4):
        assert flow(*case).edges == flow(*case, method="value-sweep").edges
    assert flow(*shapes.dense(5), method="monomials").edges == flow(*shapes.dense(5)).edges


def test_layered_products():
    for method in "monomial-sweep", "value-sweep":
        result = flow(*shapes.layered(5, 7, "products"), method=method)
        assert len(result.edges) == 203
        assert all(value == Rational(1, 7 if end == "Y" else 49) for (_, end), value in result.edges.items())


def test_a_vote_of_votes_closes_each_district_in_turn():
    districts = [f"D{d} = {' + '.join(f'V{d}{i}' for i in range(5))} > 2" for d in range(5)]
    result = flow(";".join([*districts, "Y = D0 + D1 + D2 + D3 + D4 > 2"]), budget=2)
    assert (result["V00"], result["D0"]) == (Rational(1, 25), Rational(1, 5))


@pytest.mark.parametrize("text", ["Y = exp(exp(exp(exp(9 + X))))", "Y = floor(exp(1000 + X))"])
def test_values_beyond_any_decimal_still_print(text):
    assert "exp(" in str(flow(text)) and "e^" in flow(text).latex()


def test_wide_games():
    assert set(flow(*shapes.vote([1] * 100, 10)).edges.values()) == {Rational(1, 100)}
    rocks = flow(*shapes.rocks(8))
    assert {rocks[f"T{i}"] for i in range(8)} == {Rational(1, 8)}
    council = flow(*shapes.vote([7] * 5 + [1] * 10, 39))
    assert (council["V0"], council["V14"]) == (Rational(421, 2145), Rational(4, 2145))
    names = [f"X{i}" for i in range(40)]
    for text in "*".join(names), f"max({', '.join(names)})", " or ".join(names):
        assert set(flow(f"Y = {text}").edges.values()) == {Rational(1, 40)}


@pytest.mark.parametrize("equation", ["{p} + Normal(0, 1)", "{p} > 1/2", "{p}**2"])
def test_a_chain_of_3000_nodes(equation):
    assert set(flow(*shapes.chain(3000, equation)).edges.values()) == {1}


def test_a_sum_of_10000_terms():
    assert flow("Y = " + " + ".join(f"{i}*X{i}" for i in range(10_000)))["X9999"] == 9999


@pytest.mark.parametrize(
    "call",
    [
        lambda: flow("Y = X*9**9**9**9"),
        lambda: flow("Y = 1e999999999*X"),
        lambda: flow("Y = (X + 8)**9**9"),
        lambda: flow("Y = " + "(" * 100_000 + "X" + ")" * 100_000),
        lambda: flow("Y = " + "-" * 100_000 + "X"),
        lambda: flow(*shapes.chain(100, "{p}**2 + 2")),
        lambda: flow(*shapes.chain(100, "tanh({p})")).total,
        lambda: flow(f"function f; Y = f({', '.join(f'X{i}' for i in range(60))})"),
        lambda: flow(*shapes.dense(8), method="recursion"),
        lambda: flow(*shapes.dense(7), method="monomials", budget=0.2),
        lambda: flow(*shapes.layered(5, 7, "thresholds"), budget=0.05),
        lambda: sr.path_values(sr.Model(shapes.layered(40, 2, "products")[0]), {"N0_0": 0}, {"N0_0": 1}),
    ],
)
def test_input_past_a_limit_is_refused(call):
    with pytest.raises(sr.TooLarge):
        call()
