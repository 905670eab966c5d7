"""`prove` never gives a wrong verdict, and settles what a theorist would expect it to."""

import contextlib
import itertools
import pickle
import random
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import mpmath
import networkx as nx
import pytest
import sympy
from sympy import Abs, Eq, Max, Min, Ne, Piecewise, Rational, exp, log, sqrt

import symrsv as sr
from symrsv import Phi, sigmoid

a, b, c, p, x, y = sympy.symbols("a b c p x y")
f, g = sympy.symbols("f g", cls=sympy.Function)
CHANGE = {"X": 0}, {"X": 1}


def at(expr, values):
    """By SymPy alone."""
    for name, value in values.items():
        if isinstance(value, sympy.Lambda):
            expr = expr.replace(sympy.Function(name), value)
    return expr.subs({s: values[s.name] for s in expr.free_symbols}, simultaneous=True).doit()


def assert_fails(claim, values):
    gap = at(claim.lhs - claim.rhs, values)
    number = 0 if abs(gap.evalf(150)) < 1e-140 and sympy.simplify(gap) == 0 else gap.evalf(50, maxn=5000)
    assert not sympy.Rel(number, 0, claim.rel_op)
    assert all(
        isinstance(v, sympy.Lambda) or (v.is_number and not v.has(sympy.Float)) for v in values.values()
    )


@pytest.mark.parametrize(
    ("claim", "assume"),
    [
        (Eq((a + b) ** 2, a**2 + 2 * a * b + b**2), None),
        (Eq(1 / (a + 1) + a / (a + 1), 1), None),
        (Eq(Phi(x) + Phi(-x), 1), None),
        (Eq(sigmoid(x), 1 / (1 + exp(-x))), None),
        (Eq(log(a * b), log(a) + log(b)), "a > 0, b > 0"),
        (Eq(Max(a, b) + Min(a, b), a + b), None),
        (Eq(sympy.tanh(x), 2 * sigmoid(2 * x) - 1), None),
        (Eq(f(a * (b + 1)), f(a * b + a)), None),
        (a * b > 2, "a > 2, b >= 1"),
        (a * b + 1 > a + b, "a > 1, b > 1"),
        (p * (1 - p) <= Rational(1, 4), None),
        (p * (1 - p) > 0, "0 < p < 1"),
        (a**2 - a * b + b**2 >= 0, None),
        (a**2 + b**2 + c**2 >= a * b + b * c + a * c, None),
        (x**4 - 3 * x + 3 > 0, None),
        (x + 1 / x >= 2, "x > 0"),
        (sqrt(a * b) <= (a + b) / 2, "a > 0, b > 0"),
        (sqrt(a + 1) > sqrt(a), "a >= 0"),
        (sqrt(a**2 + 1) > a, None),
        (Phi(a + b) > Phi(a), "b > 0"),
        (Phi(a + b) + Phi(c + b) > Phi(a) + Phi(c), "b > 0"),
        (a * (Phi(a + c) - Phi(c)) >= 0, None),
        (x * (sigmoid(x) - Rational(1, 2)) >= 0, None),
        (exp(a + b) + exp(b) > exp(a) + 1, "b > 0"),
        (a**p < a, "a > 1, 0 < p < 1"),
        (a**p * b ** (1 - p) > 1, "a > 1, b > 1, 0 < p < 1"),
        (exp(x) >= 1 + x, None),
        (log(x) <= x - 1, "x > 0"),
        (1 - exp(-x) < x, "x > 0"),
        (x * Phi(x) + sr.phi(x) > sr.phi(0), "x > 0"),
        (exp(x) > 2 * x, "0 <= x <= 3"),
        (Abs(a + b) <= Abs(a) + Abs(b), None),
        (Max(a, b) >= (a + b) / 2, None),
        (Piecewise((x, x > 0), (-x, True)) >= 0, None),
        (sympy.floor(x + 1 + a) >= sympy.floor(x), "a > 0"),
        (f(x) ** 2 + 1 > 0, None),
        (Ne(x**2 + 1, x), None),
        (Ne(1 / (1 - c), 1), "0 < c < 1"),
        (sympy.Or(x > 0, x < 1), None),
        (sympy.Implies(a > b, exp(a) > exp(b)), None),
        ([a > 0, a**2 > a], "a > 1"),
        (sympy.Integral(sr.phi(x) * sigmoid(a + x), (x, -sympy.oo, sympy.oo)) > 0, None),
        (sympy.Integral(sr.phi(x) * sigmoid(a + x), (x, -sympy.oo, sympy.oo)) < 1, None),
        (sympy.Symbol("n", integer=True) ** 2 >= sympy.Symbol("n", integer=True), None),
    ],
    ids=str,
)
def test_what_is_true_is_proved(claim, assume):
    verdict = sr.prove(claim, assume=assume)
    assert (bool(verdict), verdict.result, verdict.counterexample) == (True, "proved", None), verdict
    assert verdict.reason.endswith(".")


@pytest.mark.parametrize(
    ("claim", "assume", "values"),
    [
        (x**2 > 0, None, {"x": 0}),
        (x**2 >= x, None, {"x": Rational(1, 2)}),
        (a > 3, "a >= 3", {"a": 3}),
        (x < 10**9, None, {"x": 10**9}),
        ((3 * x - 7) ** 2 > 0, None, {"x": Rational(7, 3)}),
        ((x - 1234567) ** 2 > 0, None, {"x": 1234567}),
        (Ne(x**2, 2), "x > 0", {"x": sqrt(2)}),
        ((exp(x) - 3) ** 2 > 0, None, {"x": log(3)}),
        (Abs(x - Rational(22, 7)) > 0, None, {"x": Rational(22, 7)}),
        ((a - 17) ** 2 + (b + Rational(5, 3)) ** 2 > 0, None, {"a": 17, "b": Rational(-5, 3)}),
        (Eq(Piecewise((1, Eq(x, 77)), (0, True)), 0), None, {"x": 77}),
        (x**2 < 10**6 * x + 10**12, "x > 0", None),
        (exp(x / 1000) < x**2 + 2, None, None),
        ((x - 1000) * (x - Rational(1000001, 1000)) >= 0, None, None),
        (Phi(x) < 1 - Rational(1, 10**30), None, None),
        (x > Rational(1, 10**15), "x > 0", None),
        (exp(-((x - 40) ** 2)) < Rational(1, 2), None, None),
        (1 / x < 100, "0 < x < 1", None),
        (Eq(sqrt(x**2), x), None, {"x": -1}),
        (Eq(f(a) + f(b), f(a + b)), None, None),
        (Eq(f(g(x)), g(f(x))), None, None),
        (f(x, y) >= f(y, x), None, None),
        (Eq(f(x).diff(x), f(x)), None, None),
        (sympy.pi < Rational(314159265358979, 10**14) + 0 * x + sympy.sin(x) ** 2, None, None),
    ],
    ids=str,
)
def test_what_is_false_is_refuted(claim, assume, values):
    verdict = sr.prove(claim, assume=assume)
    assert (bool(verdict), verdict.result) == (False, "refuted"), verdict
    assert_fails(claim, verdict.counterexample)
    assert values is None or verdict.counterexample == values


def test_a_claim_about_a_flow():
    model = sr.Model("M = a*X + Normal(0, s); Y = Phi(c*X + b*M)")
    claim = sr.rsv(model, *CHANGE)["X", "M"] > 0
    verdict = sr.prove(claim, model, assume="a > 0, b > 0")
    assert verdict and "monotone" in verdict.reason
    verdict = sr.prove(claim, model, assume="a > 0")
    assert verdict.counterexample["b"] <= 0 <= verdict.counterexample["s"]
    assert_fails(claim, verdict.counterexample)


def test_shares():
    model = sr.Model("assume A > 0, k > 1, l > 0, 0 < p < 1; K: 1 -> k; L: 1 -> l; Y = A*K**p*L**(1 - p)")
    assert sr.prove(sr.rsv(model)["K"] > 0, model)
    assert not sr.prove(sr.rsv(model)["L"] > 0, model)
    flow = sr.rsv(sr.Model("A: 0 -> 1; B: 0 -> 1; Y = a*A + b*B + d*A*B"))
    assert sr.prove(flow["A"] > flow["B"], assume="a > 2, b < 1")


def test_under_an_integral():
    model = sr.Model("M = a*X + Normal(0, s); Y = Bernoulli(sigmoid(t + c*X + b*M))")
    flow = sr.rsv(model, *CHANGE)
    assert sr.prove([flow["X", "M"] > 0, flow["X", "Y"] < 0], model, assume="a > 0, b > 0, c < 0")
    assert sr.prove(Eq(flow["X", "M"] + flow["X", "Y"], flow.after - flow.before), model)
    values = sr.prove(flow["X", "M"] >= 0, model, assume="a > 0").counterexample
    assert float(flow.subs(values)["X", "M"]) < 0


def test_integrals_that_are_tiny_at_a_point_tried():
    model = sr.Model("X: 0 -> 1; M = a*X + Normal(0, s); Y = sigmoid(c*X + b*M)")
    assert sr.prove(sr.rsv(model)["X", "M"] > 0, model, assume="a > 0, b > 0")


@pytest.mark.parametrize("noise", ["Poisson(2)", "Gamma(k, 1)", "Beta(u, v)"])
def test_under_the_density_of_other_noise(noise):
    model = sr.Model(f"X: 0 -> 1; Y = sigmoid({noise} + c*X)")
    assert sr.prove(sr.rsv(model).total > 0, model, assume="c > 0")


@pytest.mark.parametrize(
    ("equation", "claim"),
    [
        ("Binomial(n, p)", "n*(n - 1) >= 0"),
        ("Binomial(n + X, p)", "n*(n - 1) >= 0"),
        ("DiscreteUniform(a, b)", "(b - a)*(b - a - 1) >= 0"),
        ("Categorical(p, q, r)", "p + q <= 1"),
        ("1/(1 - c)", "(1 - c)**2 > 0"),
    ],
)
def test_a_counterexample_keeps_whole_numbers_sums_and_divisors_valid(equation, claim):
    model = sr.Model(f"X: 0 -> 1; Y = X*({equation})")
    assert sr.prove(sympy.sympify(claim), model).result != "refuted"


def test_a_claim_about_a_mean_that_may_not_exist():
    model = sr.Model("X: 0 -> 1; Y = X/Gamma(k, 1)")
    total = sr.rsv(model).total
    assert sr.prove(total > 0, model, assume="k > 1")
    assert sr.prove(total > 0, model).result != "refuted"
    assert sr.prove(total > 1, model).counterexample["k"] >= 2
    assert sr.prove(total < 0, model, assume="k < 1").result == "undecided"


def test_a_valid_model_is_assumed():
    model = sr.Model("M = Bernoulli(p); T = Exponential(r); K = Categorical(u, v, 1 - u - v); Y = X*M*T*K")
    r, u, v = sympy.symbols("r u v")
    assert sr.prove([p <= 1, r > 0, u + v <= 1], model)
    assert not sr.prove(p <= 1)
    values = sr.prove(u + v < Rational(9, 10), model).counterexample
    assert Rational(9, 10) <= values["u"] + values["v"] <= 1


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("Y = X + Uniform(a, b) + Uniform(b, c)", a <= c),
        ("Y = X + Bernoulli(exp(a))", a <= 0),
        ("Y = X + Normal(0, a - sqrt(b))", a >= 0),
    ],
)
def test_no_counterexample_makes_the_model_invalid(text, claim):
    assert sr.prove(claim, sr.Model(text), budget=1).result != "refuted"


def test_a_counterexample_has_the_values_that_make_the_model_valid():
    values = sr.prove(c - a > 3, sr.Model("Y = X + Uniform(a, b) + Uniform(b, c)")).counterexample
    assert values["a"] <= values["b"] <= values["c"] <= values["a"] + 3


def test_a_sum_between_fractions_does_not_run_over_whole_numbers():
    halves = sympy.Sum(x - sympy.floor(x), (x, Rational(1, 2), Rational(5, 2)))
    assert not sr.prove(Eq(halves, 0, evaluate=False))


def test_a_symbols_own_assumptions_hold_in_a_counterexample():
    even = sympy.Symbol("n", even=True, positive=True)
    assert sr.prove(even**2 < 5 * even).counterexample["n"] % 2 == 0


def test_members_of_a_family_are_symbols():
    w = sympy.IndexedBase("w")
    assert sr.prove(w[1] ** 2 > 0).counterexample == {"w[1]": 0}
    assert sr.prove(w[1] * w[2] > 0, assume="w[1] > 0, w[2] > 0")


def test_a_proof_reads_step_by_step():
    assert sr.prove(exp(x) >= 1 + x).reason.splitlines()[:3] == [
        "exp(x) - x - 1 >= 0, in each case of the sign of x.",
        "  Where x > 0: exp(x) - x - 1 > 0, by its value at 0 and its slope in x.",
        "    exp(x) - 1 > 0, by the ranges of its parts.",
    ]


def test_the_identity_shows_no_inner_variable():
    assert "f(u) = u," in sr.prove(f(a) < a, assume="a > 1").reason


def test_a_functions_variables_are_not_the_users_symbols():
    u, v = sympy.symbols("u v")
    function = sr.prove(Eq(f(u, v), f(v, u))).counterexample["f"]
    assert not {variable.name for variable in function.variables} & {"u", "v", "f"}


@pytest.mark.parametrize(
    "claim",
    [
        Eq(sympy.sin(x) ** 2 + sympy.cos(x) ** 2 + sympy.gamma(a + 1), 1 + a * sympy.gamma(a)),
        sqrt(-1 - x**2) < 0,
        sympy.Ge(sympy.Integral(sqrt(x), (x, -2, -1)), 0, evaluate=False),
        sympy.besselj(0, 1) + x**2 > Rational(3, 4),  # true, by digits that are not proved
    ],
    ids=str,
)
def test_what_is_neither_shown_nor_refuted_is_undecided(claim):
    verdict = sr.prove(claim)
    assert (bool(verdict), verdict.result, verdict.counterexample) == (False, "undecided", None)


def test_past_the_budget_is_undecided():
    terms = sympy.symbols("x:40")
    assert sr.prove(sum(terms) ** 12 >= 0, budget=0.05).result == "undecided"


@pytest.mark.parametrize(
    ("claim", "keywords", "words"),
    [
        (a + b == b + a, {}, "sympy.Eq"),
        (a + b, {}, "relation"),
        ("a > 0", {}, "relation"),
        ([], {}, "empty"),
        (Eq(sympy.Dummy("u"), sympy.Dummy("u")), {}, "both named"),
        (Eq(sympy.I * a, 1), {}, "real"),
        (a > 0, {"assume": "a > 1, a < 0"}, "a"),
        (a > 0, {"assume": a > 0}, "text"),
        (a > 0, {"model": "a > 0"}, "Model"),
    ],
)
def test_bad_claims(claim, keywords, words):
    with pytest.raises(sr.ModelError, match=words):
        sr.prove(claim, **keywords)


RANGES = {
    "": [-1e4, -7, -2, -1, -0.5, -1e-3, 0, 1e-3, 0.3, 1, 2, 7 / 3, 9, 1e4],
    "{} > 0": [1e-9, 1e-3, 0.3, 0.5, 1, 2, 7 / 3, 9, 1e4],
    "0 <= {} <= 1": [0, 1e-6, 0.2, 0.5, 0.8, 1 - 1e-6, 1],
    "{} >= 1": [1, 1 + 1e-6, 1.5, 2, 7 / 3, 9, 1e4],
    "{} < 2": [-1e4, -3, -1, 0, 0.5, 1, 2 - 1e-6],
}
ORACLE = {"Phi": mpmath.ncdf, "sigmoid": lambda z: 1 / (1 + mpmath.exp(-z))}


def random_formula(rng, depth):
    if not depth:
        return rng.choice([a, b, a, b, sympy.S(1), sympy.S(2), Rational(1, 2), sympy.S(-1)])
    u, v = random_formula(rng, depth - 1), random_formula(rng, rng.randrange(depth))
    rising = rng.choice([exp, Phi, sigmoid, sympy.tanh, sympy.atan, sympy.floor])
    return rng.choice(
        [
            lambda: u + v,
            lambda: u - v,
            lambda: u * v,
            lambda: u**2,
            lambda: (u - v) ** 2,
            lambda: u / (1 + v**2),
            lambda: u / (v + 3),
            lambda: rising(u + v) - rising(u),
            lambda: rising(u),
            lambda: Abs(u),
            lambda: Max(u, v),
            lambda: sqrt(u**2 + v**2),
            lambda: log(1 + u**2),
            lambda: sqrt(u + 2) - v,
            lambda: Piecewise((u, a > b), (v, True)),
            lambda: u**2 + v**2 - u**4 / 10**12,  # false only far out
            lambda: (3 * u - 7) ** 2,  # 0 at one point
        ]
    )()


def check_a_random_claim(seed):
    rng = random.Random(seed)
    ranges = {symbol: rng.choice([*RANGES]) for symbol in (a, b)}
    try:
        gap = random_formula(rng, rng.choice([1, 2, 2]))
        claim = sympy.Rel(gap, 0, rng.choice([">", ">=", ">=", "!=", "<="]), evaluate=False)
    except (TypeError, ValueError):  # SymPy met a number that is not real
        return None
    assume = ", ".join(text.format(symbol) for symbol, text in ranges.items() if text)
    verdict = sr.prove(claim, assume=assume or None, budget=1)
    if verdict.result == "refuted":
        assert_fails(claim, verdict.counterexample)
        for name, value in verdict.counterexample.items():
            assert eval(ranges[sympy.Symbol(name)].format("v") or "True", {"v": value})
    if verdict:
        function = sympy.lambdify((a, b), gap, [ORACLE, "mpmath"])
        for point in itertools.product(*(RANGES[text] for text in ranges.values())):
            with mpmath.workdps(80):
                try:
                    value = function(*map(mpmath.mpf, point))
                except (ZeroDivisionError, TypeError, OverflowError):
                    continue
                # Rounding may make a tiny value 0, so only a clear breach counts against a strict claim.
                if not isinstance(value, mpmath.mpc) and abs(value) > 1e-40:
                    assert sympy.Rel(int(mpmath.sign(value)), 0, claim.rel_op), (
                        claim,
                        assume,
                        point,
                        verdict,
                    )
        for point in itertools.product([0, 1, -1, Rational(7, 3)], repeat=2) if not gap.has(exp) else ():
            allowed = all(
                eval(t.format("v") or "True", {"v": v}) for t, v in zip(ranges.values(), point, strict=True)
            )
            if allowed and claim.rel_op in (">", "!="):
                with contextlib.suppress(TypeError, ValueError):
                    assert gap.subs(dict(zip((a, b), point, strict=True))) != 0, (
                        claim,
                        assume,
                        point,
                        verdict,
                    )
    return verdict.result


@pytest.mark.parametrize(
    "batch", [*range(4), *(pytest.param(n, marks=pytest.mark.slow) for n in range(4, 80))]
)
def test_no_verdict_is_wrong(batch):
    results = [check_a_random_claim(25 * batch + seed) for seed in range(25)]
    assert "refuted" in results and results.count("undecided") <= 6


def test_the_graphs_are_all_there_once():
    assert [len(sr.dags(n)) for n in range(2, 7)] == [1, 3, 16, 164, 3341]
    graphs = sr.dags(5)
    assert [len(graph.edges) for graph in graphs] == sorted(len(graph.edges) for graph in graphs)
    for graph in graphs:
        assert nx.is_directed_acyclic_graph(graph) and [n for n in graph if not graph.out_degree(n)] == ["Y"]
    assert not any(nx.is_isomorphic(*pair) for pair in itertools.combinations(graphs, 2))
    with pytest.raises(sr.TooLarge):
        sr.dags(8)
    with pytest.raises(sr.ModelError):
        sr.dags(1)


def reversing_negates(model):
    there, back = sr.rsv(model), sr.rsv(model, model.foreground, model.background)
    return [Eq(there[edge], -back[edge]) for edge in there.edges]


def test_reversing_a_change_negates_the_flow_on_four_nodes_and_not_on_five():
    verdict = sr.prove_for_graphs(reversing_negates, nodes=4)
    assert verdict and (verdict.checked, verdict.graph) == (20, None)
    verdict = sr.prove_for_graphs(reversing_negates)
    assert verdict.result == "refuted" and len(verdict.graph.edges) == 6
    assert all(f"{start} -> {end}" in str(verdict) for start, end in verdict.graph.edges)
    assert "<img" in verdict._repr_html_()
    claims = reversing_negates(sr.generic(verdict.graph, "functions"))
    assert any(
        at(claim.lhs - claim.rhs, verdict.counterexample) != 0 for claim in claims if claim is not sympy.true
    )
    assert pickle.loads(pickle.dumps(verdict)).counterexample == verdict.counterexample


@pytest.mark.slow
def test_reversing_fails_on_24_graphs_of_five_nodes():
    verdicts = [sr.prove(reversing_negates(sr.generic(graph, "functions"))).result for graph in sr.dags(5)]
    assert (verdicts.count("refuted"), verdicts.count("proved")) == (24, 140)


def paths_add_up(model):
    if len(model.background) > 1:
        return []
    return Eq(sum(sr.effects.path_specific(model).values()), sr.rsv(model).total)


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_an_executor_gives_the_same_verdict(pool):
    with pool(2) as executor:
        for kind in "linear", "functions":
            alone, spread = (sr.prove_for_graphs(paths_add_up, 4, kind, executor=e) for e in (None, executor))
            assert (str(alone), alone.checked) == (str(spread), spread.checked)
            assert alone.checked < 20 and bool(alone) == (kind == "linear")
        if pool is ProcessPoolExecutor:
            with pytest.raises(sr.ModelError, match="top level"):
                sr.prove_for_graphs(lambda model: [], executor=executor)


def test_a_claim_that_skips_every_graph_is_not_proved(capsys):
    assert sr.prove_for_graphs(lambda model: [], 3, progress=True).result == "undecided"
    assert "graphs" in capsys.readouterr().err


def test_a_generic_model_from_a_diagram():
    assert sr.generic(sr.Diagram("X -> M; M -> Y"), "linear") == sr.generic(
        nx.path_graph("XMY", nx.DiGraph), "linear"
    )
    with pytest.raises(sr.ModelError, match="hidden cause"):
        sr.generic(sr.Diagram("X -> Y; X <-> Y"), "linear")


@pytest.mark.parametrize("factor", [(y - 7) ** 2, log(y / 7) ** 2])
def test_a_root_is_defined_wherever_one_factor_is_zero(factor):
    assert not sr.prove(sqrt(x * factor) + x >= 0, budget=1)


def test_a_functions_own_assumptions_hold_in_a_counterexample():
    positive = sympy.Function("f", positive=True)
    assert sr.prove(positive(x) > 2).counterexample["f"].expr != 0
