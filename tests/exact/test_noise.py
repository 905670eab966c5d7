"""Means over noise, against known formulas and against numerical integration."""

import random
from functools import cache

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sympy import Piecewise, Rational, exp, pi, sqrt
from sympy.abc import a, b, k, n, p, q, r, s

import symrsv as sr
from symrsv import Phi


def mean(equations, **keywords):
    """Of the last line, where X is 1."""
    *lines, last = equations.split(";")
    model = sr.Model(";".join([*lines, f"Y = 0*X + ({last})"]), "Y")
    return sr.counterfactual(model, {"X": 0}, {"X": 1}, changed="X", **keywords)


@pytest.mark.parametrize(
    ("equations", "expected"),
    [
        ("Normal(a, s)**2", a**2 + s**2),
        ("Normal(0, 1)*Normal(0, 1)", 0),
        ("Z = Normal(0, 1); Z*Z", 1),
        ("LogNormal(a, s)", exp(a + s**2 / 2)),
        ("Normal(a, s) > 0", Phi(a / s)),
        ("Phi(Normal(a, s))", Phi(a / sqrt(1 + s**2))),
        ("Normal(a, 3) + Normal(0, 4) > 0", Phi(a / 5)),
        ("abs(Normal(0, 1))", sqrt(2) / sqrt(pi)),
        ("max(Normal(0, 1), Normal(0, 1))", 1 / sqrt(pi)),
        ("-1 < Normal(0, 1) < 1", 2 * Phi(1) - 1),
        ("LogNormal(0, 1) > 2", 1 - Phi(sympy.log(2))),
        ("sigmoid(Normal(1, 1)) > 1/2", Phi(1)),
        ("Normal(0, 1) == 0", 0),
        ("Uniform(a, b)", a / 2 + b / 2),
        ("Uniform(0, 1) + Uniform(0, 1) > 1/2", Rational(7, 8)),
        ("DiscreteUniform(1, n)", n / 2 + Rational(1, 2)),
        ("DiscreteUniform(1, 10**9)", Rational(10**9 + 1, 2)),
        ("Binomial(n, p)**2", n * p * (n * p - p + 1)),
        ("Binomial(Poisson(r), p)", p * r),
        ("Binomial(DiscreteUniform(1, 2), 1/2) > 0", Rational(5, 8)),
        ("Poisson(Gamma(k, s))**2", k * s * (k * s + s + 1)),
        ("Poisson(r) > 1", 1 - (1 + r) * exp(-r)),
        ("Poisson(Exponential(1)) == 0", Rational(1, 2)),
        ("Bernoulli(Uniform(0, 1))", Rational(1, 2)),
        ("Bernoulli(Phi(Normal(a, 1)))", Phi(a / sqrt(2))),
        ("Exponential(2) > 3", exp(-6)),
        ("exp(-Exponential(r))", r / (r + 1)),
        ("Poisson((Normal(0, 1) + 1)**2)", 2),
        ("U = Uniform(0, 1); Bernoulli(U*(1 - U)) + sqrt(U)", Rational(5, 6)),
        ("min(Exponential(r), Exponential(s))", 1 / (r + s)),
        ("(log(6) - log(2) - log(3))*Normal(0, 1) >= 0", 1),
        ("exp((log(6) - log(2) - log(3))*Uniform(0, 1))", 1),
        ("Normal(1, a + b) > 0", Phi(1 / (a + b))),
        ("sigmoid(Normal(0, s)) + tanh(Logistic(0, 1) + Normal(0, 1))", Rational(1, 2)),
        ("sigmoid(log(3))", Rational(3, 4)),
        ("W = DiscreteUniform(0, 3); sqrt(Binomial(2, W) if W <= 1 else Bernoulli(1/2))", (1 + sqrt(2)) / 4),
        ("Categorical(p, q, 1 - p - q)", 2 - 2 * p - q),
        ("N = Binomial(2, 1/2); log(N) if N > 0 else 0", sympy.log(2) / 4),
        ("Bernoulli(min(1, max(0, Normal(0, 1))))", 1 - Phi(1) + (1 - exp(-Rational(1, 2))) / sqrt(2 * pi)),
    ],
)
def test_closed_forms(equations, expected):
    result = mean(equations)
    assert not result.has(sympy.erf, sympy.Float)
    positive = {symbol: sympy.Symbol(symbol.name, positive=True) for symbol in (r, s)}
    assert sympy.simplify((result - expected).subs(positive).rewrite(sympy.erf)) == 0


@pytest.mark.parametrize(
    ("equations", "expected"),
    [
        (
            "A = Normal(a, 1); B = b*A + Normal(0, 1); A > 0 and B > 0",
            "Phi2(a, a*b/sqrt(b**2 + 1), b/sqrt(b**2 + 1))",
        ),
        ("Phi(Normal(0, 1))**2", "1/3"),
        ("max(Normal(0, 1), Normal(0, 1), Normal(0, 1))", "3/(2*sqrt(pi))"),
        ("Normal(0, 1)**2 > 4", "2*Phi(-2)"),
        ("exp(-Normal(0, s)**2)", "1/sqrt(1 + 2*s**2)"),
        (
            "assume k > 0; max(LogNormal(a, s) - k, 0)",
            "exp(a + s**2/2)*Phi((a + s**2 - log(k))/s) - k*Phi((a - log(k))/s)",
        ),
        ("LogNormal(a, s) > k", "Phi((a - log(k))/s)"),
        ("assume k > 1; 1/Gamma(k, s)", "1/(s*(k - 1))"),
        ("Gamma(k, s)**p", "s**p*gamma(k + p)/gamma(k)"),
        ("log(Gamma(k, s))", "log(s) + polygamma(0, k)"),
        ("G = Gamma(k, 1); G*(G < b)", "lowergamma(k + 1, b)/gamma(k)"),
        ("B = Beta(a, b); log(B/(1 - B))", "polygamma(0, a) - polygamma(0, b)"),
        ("B = Beta(a, b); B*(B < 1/2)", "a/(a + b)*betainc_regularized(a + 1, b, 0, 1/2)"),
        ("Weibull(k, s) > b", "exp(-(b/s)**k)"),
        ("log(Weibull(k, s))", "log(s) - EulerGamma/k"),
        ("Logistic(a, s) > 0", "sigmoid(a/s)"),
        ("Gumbel(a, 1) > max(Gumbel(b, 1), Gumbel(0, 1))", "exp(a)/(exp(a) + exp(b) + 1)"),
        ("Binomial(r, p) > 0", "1 - (1 - p)**r"),
        ("Binomial(r, p) == 2", "3*p**2*(1 - p)"),
        ("DiscreteUniform(1, r) > 4", "0"),
        ("abs(StudentT(3))", "2*sqrt(3)/pi"),
        ("NegativeBinomial(a, r) > 0", "1 - (r/(a + r))**r"),
        ("1/Uniform(1, 2) + log(Uniform(0, 1))", "log(2) - 1"),
        ("M = Uniform(0, p); Bernoulli(M)", "p/2"),
    ],
)
def test_closed_forms_with_special_functions(equations, expected):
    result, names = mean(equations), {name: getattr(sr, name) for name in ("Phi", "Phi2", "sigmoid")}
    assert not result.has(sympy.Integral, sympy.Sum)
    point = {
        a: Rational(3, 5),
        b: Rational(7, 4),
        k: Rational(7, 3),
        p: Rational(2, 7),
        r: 3,
        s: Rational(4, 5),
    }
    assert float(result.subs(point)) == pytest.approx(
        float(sympy.sympify(expected, names).subs(point)), rel=1e-12
    )


@pytest.mark.parametrize(
    "point", [(1, 2, 0.5), (-1, 0, -0.9), (0, 0.3, 0.999), (-3, -4, 0.2), (2, -1, -1), (2, 1, 1)]
)
def test_phi2_agrees_with_scipy_and_with_its_derivatives(point):
    x, y, rho = point
    expected = stats.multivariate_normal([0, 0], [[1, rho], [rho, 1]], allow_singular=True).cdf([x, y])
    call, values = sr.Phi2(a, b, r), dict(zip((a, b, r), (Rational(str(v)) for v in point), strict=True))
    assert float(call.subs(values)) == pytest.approx(expected, rel=1e-8)
    assert sympy.lambdify((a, b, r), call)(*point) == pytest.approx(expected, rel=1e-8)
    for symbol in (a, b, r) if abs(rho) < 1 else ():
        ends = [call.subs(values | {symbol: values[symbol] + Rational(k, 10**12)}).evalf(40) for k in (-1, 1)]
        assert float(call.diff(symbol).subs(values)) == pytest.approx(float((ends[1] - ends[0]) * 5e11))


def test_ratio_scales_give_the_formulas_of_valeri_and_vanderweele():
    model = sr.Model("X: 0 -> 1; M = b0 + b1*X + Normal(0, s); Y = Poisson(exp(t0 + t1*X + t2*M + t3*X*M))")
    b0, b1, t1, t2, t3 = sympy.symbols("b0 b1 t1 t2 t3")
    worlds = [[], [("X", "Y")], [("X", "Y"), ("X", "M"), ("M", "Y")]]
    none, direct, both = (sr.counterfactual(model, active=edges, functional="log-mean") for edges in worlds)
    assert sympy.expand(direct - none - (t1 + t3 * (b0 + t2 * s**2) + t3**2 * s**2 / 2)) == 0
    assert sympy.expand(both - direct - b1 * (t2 + t3)) == 0
    assert sympy.expand(sr.rsv(model, functional="log-mean").total - both + none) == 0


def test_log_odds_undo_a_logit_and_honour_weights():
    flow = sr.rsv(
        sr.Model("X: 0 -> 1; M = a*X; Y = Bernoulli(sigmoid(k + b*M + r*X))"), functional="log-odds"
    )
    assert flow.edges == {("X", "M"): a * b, ("M", "Y"): a * b, ("X", "Y"): r}
    rows = pytest.importorskip("pandas").DataFrame({"p": [0.1, 0.4], "wt": [2, 1]})
    model = sr.Model("X: 0 -> 1; Y = Bernoulli(p*(1 + X))")
    total = sr.rsv(model, population=rows, weights="wt", functional="log-odds").total
    assert float(total) == pytest.approx(special.logit(0.4) - special.logit(0.2))


@pytest.mark.parametrize(
    ("text", "functional"),
    [("Normal(X, 1)", "log-mean"), ("Bernoulli(1/2 + X/2)", "log-odds"), ("-1 - X", "log-mean")],
)
def test_a_ratio_scale_needs_a_mean_in_its_range(text, functional):
    with pytest.raises(sr.UndefinedValue, match=functional):
        sr.rsv(sr.Model(f"X: 0 -> 1; Y = {text}"), functional=functional)


@pytest.mark.parametrize(
    ("text", "observed", "good", "bad"),
    [
        ("U = Uniform(0, 1); M = a*U; Y = X*U", {"M": 3}, 4, 1),
        ("U = Uniform(0, 1); M = a*U; Y = X*U", {"M": 0}, 4, 0),
        ("U = Normal(0, 1); M = a*U; Y = X*M", {"M": 3}, 4, 0),
        ("U = Exponential(1); M = a + U; Y = X*U", {"M": 3}, 2, 4),
        ("U = Normal(0, 1); M = a + exp(U); Y = X*exp(U)", {"M": 3}, 2, 4),
        ("U = Bernoulli(a); Y = X*U", {"U": 1}, 0.5, 0),
        ("U = Uniform(0, 1); M = U > a; Y = X", {"M": 1}, 0.5, 2),
        ("Y = X*sign(a*Normal(1, 1))", None, -1, 0),
        ("Y = X*((a + Bernoulli(1/2))*Normal(0, 1) > 0)", None, 2, -1),
    ],
)
def test_subs_refuses_impossible_evidence_and_vanished_noise(text, observed, good, bad):
    call = sr.Model(text + "; Z = Y + 0*M" * ("M =" in text)), {"X": 0}, {"X": 1}
    flow = sr.rsv(*call, observed=observed)
    assert flow.subs(a=good).total == sr.rsv(*call, observed=observed, params={"a": good}).total
    with pytest.raises(sr.UndefinedValue, match="params="):
        flow.subs(a=bad)


def test_a_moment_generating_function_holds_only_where_it_converges():
    flow = sr.rsv(sr.Model("Y = X*exp(a*Exponential(1))"), {"X": 0}, {"X": 1})
    assert flow.subs(a=0.5).total == 2
    with pytest.raises(sr.UndefinedValue):
        flow.subs(a=2)
    with pytest.raises(sr.UndefinedValue, match="infinite"):
        mean("exp(2*Exponential(1))")


@pytest.mark.parametrize(
    "equations",
    [
        "Bernoulli(1/2 + Normal(0, 1)/10)",
        "log(Normal(5, 1))",
        "1/Bernoulli(p)",
        "Normal(0, Uniform(-1, 1))",
        "Binomial(Uniform(0, 1) > 1/2, 1 + Bernoulli(1/2))",
        "Bernoulli(0.6*X + 0.6*Bernoulli(1/2))",
    ],
)
def test_noise_that_can_make_an_equation_undefined(equations):
    with pytest.raises(sr.UndefinedValue, match="Y = "):
        mean(equations)


@pytest.mark.parametrize(
    ("text", "good", "bad"),
    [
        ("Y = X*Bernoulli(a)", 1, 2),
        ("Y = Bernoulli(1/2 + a*X)", 0.5, 1),
        ("Y = Bernoulli(1/2 + a*Bernoulli(X/2))", 0.5, 1),
        ("Y = X + Normal(0, a)", 0, -1),
        ("Y = X*(a*Normal(0, 1) > 0)", -1, 0),
        ("Y = X*a/a", 2, 0),
    ],
)
def test_subs_refuses_values_at_which_the_formulas_do_not_hold(text, good, bad):
    call = sr.Model(text), {"X": 0}, {"X": 1}
    flow = sr.rsv(*call)
    assert flow.subs(a=good).total == sr.rsv(*call, params={"a": good}).total
    for partly in flow, flow.subs(a="b").subs(b="a"):
        with pytest.raises(sr.UndefinedValue, match="params="):
            partly.subs(a=bad)


def test_a_parameter_that_the_model_guards_is_not_assumed_valid():
    flow = sr.rsv(sr.Model("Y = X*(Bernoulli(p) if 0 <= p <= 1 else 7)"), {"X": 0}, {"X": 1})
    assert [flow.subs(p=value).total for value in (1, 2)] == [1, 7]


@pytest.mark.parametrize("call", [sr.rsv, sr.path_values, sr.game])
def test_unknown_quantiles_never_cancel(call):
    with pytest.raises(sr.NoClosedForm):
        call(sr.Model("X: 0 -> 1; M = X; Y = Gamma(2, 1 + 5*X + 3*M)"), functional=sr.Quantile(0.5))


def test_estimate_samples_a_quantile_that_stays_unknown():
    model = sr.Model("X: 0 -> 1; Y = X + Uniform(0, 1) + Uniform(0, 1)")
    assert sr.estimate(model, functional=sr.Quantile(0.5), seed=0).before == pytest.approx(1, abs=0.05)


def test_comparisons_of_undecided_comparisons():
    call = sr.Model("Y = (X > a) + (X > b) + (Z > a*b) + floor(b*Z) > 2"), {"X": 0, "Z": 0}, {"X": 2, "Z": 1}
    flow = sr.rsv(*call)
    for values in {"a": 1, "b": 0.5}, {"a": -1, "b": 3}:
        assert flow.subs(values).edges == sr.rsv(*call, params=values).edges


def test_a_guard_on_a_parameter_stays_around_its_branch():
    flow = sr.rsv(sr.Model("Y = X/a if a != 0 else 3*X"), {"X": 0}, {"X": 1})
    assert [flow.subs(a=value).total for value in (0, -1)] == [3, -1]


def test_one_uniform_number_serves_all_worlds():
    """With M -> Y off, Y is the product of M in two worlds: min(p, q), not p*q."""
    for equation in ["Bernoulli(q if X else p)", "Bernoulli(q) if X else Bernoulli(p)"]:
        model = sr.Model(f"M = {equation}; L = M; Y = L*M")
        world = sr.counterfactual(model, {"X": 0}, {"X": 1}, active=[("X", "M"), ("M", "L"), ("L", "Y")])
        assert world == sympy.Min(p, q)


def test_switches_are_averaged_with_the_noise():
    formula = sr.counterfactual(sr.Model("X: 0 -> 1; M = X + Normal(0, 1); Y = X*M*M"))
    assert formula.subs(dict.fromkeys(formula.free_symbols, 1)) == 2


def test_an_undecided_comparison_stays_in_the_result():
    flow = sr.rsv(sr.Model("Y = b*(X > a)"), {"X": 0}, {"X": 1})
    assert flow.total.has(Piecewise)
    assert [flow.subs(a=value).total for value in (-1, 0, 0.5, 1)] == [0, b, b, 0]


@pytest.mark.parametrize(
    ("text", "functional", "total"),
    [
        ("Y = Normal(a*X, 1 + X)", "variance", 3),
        ("M = X + Normal(0, s); Y = X*M", "variance", s**2),
        ("Y = Bernoulli(1/2 if X else 1/10)", "variance", Rational(4, 25)),
        ("Y = (1 + X)*Uniform(0, 1)", sr.Quantile(0.9), Rational(9, 10)),
        ("Y = -X*Exponential(1)", sr.Quantile(0.75), sympy.log(Rational(3, 4))),
        ("Y = Poisson(3 + 7*X)", sr.Quantile(0.9), 14 - 5),
        ("Y = LogNormal(X, 2)", sr.Quantile(0.5), sympy.E - 1),
        ("Y = Normal(0, 1 + X)", sr.Quantile(0.9), sqrt(2) * sympy.erfinv(Rational(4, 5))),
        ("M = a*X + Uniform(0, 1); Y = b*M + Gamma(2, 1)", sr.Quantile(0.9), a * b),
    ],
)
def test_functionals(text, functional, total):
    flow = sr.rsv(sr.Model(text), {"X": 0}, {"X": 1}, functional=functional)
    assert sympy.simplify(flow.total - total) == 0


@pytest.mark.parametrize(
    ("equations", "observed", "expected"),
    [
        ("M = a*X + Normal(0, s); M", {"X": 0, "M": 2}, a + 2),
        ("M = X + Normal(0, s); L = M + Normal(0, r); M", {"X": 0, "L": 1}, 1 + s**2 / (r**2 + s**2)),
        ("M = Normal(0, 1); L = M + Normal(0, 1); M**2", {"L": 2}, Rational(3, 2)),
        ("M = LogNormal(X, 1); M", {"X": 0, "M": 3}, 3 * sympy.E),
        ("W = Normal(0, 1); M = LogNormal(W + X, 1); M", {"X": 0, "M": 1}, sympy.E),
        ("M = (X + Normal(0, 1))**3; M", {"X": 0, "M": 8}, 27),
        ("M = sigmoid(X + Normal(0, 1)); M", {"X": 0, "M": 0.5}, 1 / (1 + exp(-1))),
        ("M = (1 + X)*Uniform(0, 1); M", {"X": 0, "M": 0.25}, Rational(1, 2)),
        ("M = Normal(0, 1) + Normal(0, s) + X; M >= 2", {"X": 0, "M": 1}, 1),
        ("W = Normal(0, r); M = W + Normal(0, s) + X; sqrt(M)", {"X": 0, "M": 1}, sqrt(2)),
        ("W = Normal(0, 1); M = log(2)*W + Normal(0, 1) + X; M == 2", {"X": 0, "M": 1}, 1),
        ("W = Normal(0, 1); N = Normal(0, s); M = W + N; W + N + X >= 2", {"M": 1}, 1),
        ("M = Normal(X, sqrt(1 - r**2)); max(M, 2)", {"X": 0, "M": 1}, 2),
        ("M = Uniform(a, b) + X; M >= 2", {"X": 0, "M": 1}, 1),
        ("M = Exponential(1) + X; M", {"X": 0, "M": 0}, 1),
        ("M = Exponential(1 + X); M", {"X": 0, "M": 3}, Rational(3, 2)),
        ("M = Bernoulli(3/4 if X else 1/4); M", {"X": 0, "M": 0}, Rational(2, 3)),
        ("N = Poisson(2); M = N + X; M**2", {"X": 0, "M": 3}, 16),
        ("B = Bernoulli(1/2); M = B + Normal(0, 1); B", {"M": 1}, 1 / (1 + exp(-Rational(1, 2)))),
        (
            "B = Bernoulli(1/2); M = B + LogNormal(0, 1); B",
            {"M": 2},
            1 / (1 + exp(-(sympy.log(2) ** 2) / 2) / 2),
        ),
        ("B = Bernoulli(1/2); M = 3*B + Weibull(2, 1); B", {"M": 2}, 0),
        ("B = Bernoulli(1/2); M = B + Laplace(0, 1); B", {"M": 1}, 1 / (1 + exp(-1))),
        ("Z = Normal(0, 1); M = Z > 0; Z", {"M": 1}, sqrt(2) / sqrt(pi)),
        ("U = Uniform(0, 1); M = U + Uniform(0, 1); U", {"M": 1.5}, Rational(3, 4)),
    ],
)
def test_abduction(equations, observed, expected):
    assert sympy.simplify(mean(equations, observed=observed) - expected) == 0


@pytest.mark.parametrize(
    ("equations", "observed"),
    [
        ("M = 2*X; M", {"X": 1, "M": 3}),
        ("M = Uniform(0, 1) + X; M", {"X": 0, "M": 2}),
        ("M = LogNormal(X, 1); M", {"X": 0, "M": -1}),
        ("M = Bernoulli(1/2); L = 1 - M; L", {"M": 1, "L": 1}),
        ("M = Normal(0, 1); L = 2*M; L", {"M": 1, "L": 1}),
        ("M = Poisson(1); M", {"M": 1.5}),
    ],
)
def test_impossible_evidence(equations, observed):
    with pytest.raises(sr.UndefinedValue, match="impossible"):
        mean(equations, observed=observed)


@cache
def uniforms():
    return stats.qmc.Sobol(4, seed=0).random_base2(15).T


def integrate(lines):
    """The same mean by quasi-Monte Carlo, with each call on a coordinate of its own."""
    coordinates = iter(uniforms())
    scope = {
        "Normal": lambda m, sd: m + sd * special.ndtri(next(coordinates)),
        "Uniform": lambda low, high: low + (high - low) * next(coordinates),
        "Exponential": lambda rate: -np.log1p(-next(coordinates)) / rate,
        "Gamma": lambda shape, scale: scale * special.gammaincinv(shape, next(coordinates)),
        "Bernoulli": lambda chance: 1.0 * (next(coordinates) < chance),
        "Binomial": lambda trials, chance: stats.binom.ppf(next(coordinates), trials, chance),
        "Poisson": lambda rate: stats.poisson.ppf(next(coordinates), rate),
        "Phi": special.ndtr,
        "max": np.maximum,
        "min": np.minimum,
    } | {name: getattr(np, name) for name in ("exp", "abs", "sign")}
    for line in lines[:-1]:
        exec(line, scope)
    values = eval(lines[-1], scope)
    return values.mean(), values.std()


@settings(max_examples=80)
@given(st.integers(0, 10**9))
def test_any_closed_form_agrees_with_numerical_integration(seed):
    rng = random.Random(seed)
    draws = ["Normal(1/2, 1)", "Normal(0, 2)", "Uniform(-1, 2)", "Exponential(2)", "Gamma(2, 1/2)"]
    draws += ["Bernoulli(1/3)", "Binomial(3, 1/4)", "Poisson(3/2)", "Normal(-1, 1/2)"]
    dependent = [
        "Normal(A, 1)",
        "Bernoulli(Phi(A))",
        "Uniform(A, A + 1)",
        "Normal(0, abs(A))",
        "Poisson(1 + (A > 0))",
    ]
    lines = [f"A = {rng.choice(draws)}", f"B = {rng.choice(draws + dependent)}"]

    def factor():
        form = rng.choice(["A", "B", "A + B", "A - 2*B", "-A", "2*A + 2*B"]) + rng.choice(
            ["", " + 1", " - 1/2"]
        )
        shapes = [
            "({})",
            "({})**2",
            "({} > 0)*1",
            "({} <= 1)*1",
            "exp(({})/12)",
            "Phi({})",
            "abs({})",
            "sign({})",
        ]
        return rng.choice([*shapes, "max({}, 1/2)", "min({}, B)", "(abs({}) > 1)*1"]).format(form)

    lines.append("*".join(factor() for _ in range(rng.randint(1, 2))))
    if "abs(A))" in lines[1] and "exp" in lines[2]:
        return  # it may have no mean
    exact = mean(";".join(lines))
    expected, spread = integrate(lines)
    assert float(exact) == pytest.approx(expected, abs=0.012 * spread + 2e-4), lines


@pytest.mark.parametrize("level", [0.25, 0.6, 0.9])
def test_a_quantile_with_symbolic_chances_agrees_with_given_ones(level):
    model = sr.Model("X: 0 -> 1; M = Bernoulli(p + d*X); Y = 3*M - X*Binomial(2, p)")
    flow = sr.rsv(model, functional=sr.Quantile(level))
    for values in {"p": 0, "d": 0.4}, {"p": 0.5, "d": 0.25}, {"p": 0.75, "d": -0.5}, {"p": 1, "d": 0}:
        given = sr.rsv(model, functional=sr.Quantile(level), params=values)
        assert (flow.subs(values).edges, flow.subs(values).before) == (given.edges, given.before)
