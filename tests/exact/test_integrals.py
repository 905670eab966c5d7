"""Means with no closed form: their shape, their digits, and that they behave as SymPy expressions."""

import pickle
import random

import mpmath
import numpy as np
import pytest
import sympy
from scipy import integrate, special, stats
from sympy import Rational, oo
from sympy.abc import a, b, s, z

import symrsv as sr
from symrsv.core.floats import enclosure
from symrsv.core.precision import working_precision
from symrsv.exact.noise.quadrature import _problem
from symrsv.exact.noise.quadrature.nested import integrate_nested
from symrsv.exact.noise.symbols import means_in
from tests.exact.test_noise import mean

CHANGE = {"X": 0}, {"X": 1}


def variables(expr):
    """The most that any one mean has."""
    means = expr.atoms(sympy.Integral, sympy.Sum)
    return max(
        (sum(len(m.limits) for m in outer.atoms(sympy.Integral, sympy.Sum)) for outer in means), default=0
    )


def normal_mean(f, *points):
    edges = sorted([-12, *points, 12])
    parts = zip(edges, edges[1:], strict=False)
    return sum(integrate.quad(lambda x: f(x) * stats.norm.pdf(x), *part, epsabs=1e-14)[0] for part in parts)


def test_the_forms_are_those_that_a_person_would_write():
    logit = mean("M = a + Normal(0, s); Bernoulli(sigmoid(b*M))")
    assert isinstance(logit, sympy.Integral) and logit.limits == ((z, -oo, oo),)
    assert sympy.expand(logit.function - sr.phi(z) * sr.sigmoid(b * (a + s * z))) == 0
    assert str(mean("function f; f(1, a + Normal(0, 1))")) == "Integral(f(1, a + z)*phi(z), (z, -oo, oo))"
    assert isinstance(mean("sigmoid(a + b*Poisson(s))"), sympy.Sum)
    assert mean("sigmoid(z + Normal(0, 1))").free_symbols == {z}


@pytest.mark.parametrize(
    ("equations", "count"),
    [
        ("sigmoid(" + " + ".join(f"b{i}*Normal(a{i}, s{i})" for i in range(6)) + ")", 1),
        ("A = Normal(0, 1); A*exp(A)*sigmoid(A + (a + b)*Normal(0, s))", 1),
        ("sigmoid(exp(Normal(0, 1) + Normal(0, s)))", 1),
        ("sigmoid(Normal(1, 1)*Normal(1, 1) + Normal(0, 1) + Normal(0, s))", 2),
        ("sigmoid(Normal(1, 1))*tanh(Uniform(0, 1))", 1),
        ("U = Uniform(0, 1); sigmoid(U)*(Normal(0, 1) + Normal(0, s) > U)", 1),
        ("Normal(1, 1)*Normal(1, 1) > 1", 1),
        ("F = Normal(0, 1); " + " and ".join(f"F + Normal({i}, 1) > 0" for i in range(5)), 1),
        ("function f; f(Normal(0, 1) + Normal(0, 1) + Bernoulli(1/2))", 1),
        ("sigmoid(Poisson(exp(Normal(0, 1) + Normal(0, 1))))", 2),
        ("sigmoid(Poisson(a) + Poisson(b) + Poisson(1))", 1),
        ("sigmoid(Exponential(2) + Gamma(a, 1/2))", 1),
    ],
)
def test_no_more_variables_than_are_needed(equations, count):
    assert variables(mean(equations)) == count


def test_equal_means_cancel_whichever_draws_they_came_from():
    assert mean("sigmoid(1 + Normal(0, 5)) - sigmoid(1 + Normal(0, 3) + Normal(0, 4))") == 0
    model = sr.Model("M = a*X + Normal(0, s); N = Poisson(exp(X)); Y = Bernoulli(sigmoid(c*X + b*M - N))")
    flow = sr.rsv(model, *CHANGE)
    assert sympy.expand(flow["X", "Y"] + flow["M", "Y"] + flow["N", "Y"] - flow.after + flow.before) == 0
    assert sr.verify(sr.Model("X: 0 -> 1; M = a*X + Normal(0, s); Y = sigmoid(c*X + b*M)"))


KNOWN = {
    "sigmoid(Normal(1, 2))": lambda: normal_mean(lambda x: special.expit(1 + 2 * x)),
    "sigmoid(100000*Normal(1/3, 1))": lambda: special.ndtr(1 / 3) - 1.645e-10 / 3 * stats.norm.pdf(1 / 3),
    "Phi(LogNormal(0, 1) - 2)": lambda: normal_mean(lambda x: special.ndtr(np.exp(x) - 2), 0, 2),
    "sigmoid(Normal(-40, 1))": lambda: np.exp(-39.5),
    "1/(1 + 10**12*Normal(1/3, 1)**2)": lambda: np.pi * 1e-6 * special.voigt_profile(1 / 3, 1, 1e-6),
    "Z = Normal(0, 1); tanh(Z)*(Z > 9)": lambda: (
        float(mpmath.quad(lambda x: mpmath.tanh(x) * mpmath.npdf(x) * 1e19, [9, 10, 14])) / 1e19
    ),
    "tanh(max(Normal(1, 1), 1/2))": lambda: normal_mean(lambda x: np.tanh(max(1 + x, 0.5)), -0.5),
    "log(abs(Normal(0, 1)))": lambda: -(np.euler_gamma + np.log(2)) / 2,
    "abs(Normal(0, 1))**(-1/2)": lambda: 2**-0.25 * special.gamma(0.25) / np.sqrt(np.pi),
    "cos(3*Normal(0, 1))": lambda: np.exp(-4.5),
    "floor(Exponential(1/3))": lambda: 1 / np.expm1(1 / 3),
    "sqrt(abs(StudentT(1)))": lambda: np.sqrt(2),
    "cos(Beta(1/2, 1/2))": lambda: np.cos(0.5) * special.j0(0.5),
    "cos(Gamma(1/10, 1))": lambda: ((1 - 1j) ** -0.1).real,
    "cos(Gamma(10**6, 1/1000))": lambda: complex((1 - mpmath.mpc(0, 1) / 1000) ** -(10**6)).real,
    "1/(1 + Poisson(3))": lambda: -np.expm1(-3) / 3,
    "1/(1 + Poisson(10**9))": lambda: 1e-9,
    "cos(pi()*Poisson(3))": lambda: np.exp(-6),
    "1/(1 + Binomial(10**5, 1/3))": lambda: 3 / 100001,
    "cos(NegativeBinomial(50, 1/2))": lambda: ((1 - 100 * np.expm1(1j)) ** -0.5).real,
    "Z = Normal(1, 1); besselj(0, Z)": lambda: normal_mean(lambda x: special.j0(1 + x)),
    # Two and three variables.
    "sigmoid(-40 - Exponential(1) - Uniform(0, 1))": lambda: np.exp(-40) * (1 - np.exp(-1)) / 2,
    "cos(Normal(0, 1)*Normal(0, 1))": lambda: np.sqrt(0.5),
    "cos(Normal(0, 1) + Uniform(0, 2) + Exponential(1))": lambda: (
        (np.exp(-0.5 + 1j) * np.sin(1) / (1 - 1j)).real
    ),
    "cos(Beta(1/2, 1/2) + Logistic(0, 1/2))": lambda: (
        np.cos(0.5) * special.j0(0.5) * np.pi / 2 / np.sinh(np.pi / 2)
    ),
    "cos(Poisson(3) + Gamma(1/2, 1))": lambda: (np.exp(3 * np.expm1(1j)) * (1 - 1j) ** -0.5).real,
    "1/(1 + Poisson(Gamma(2, 500)))": lambda: 1 / 501,
    "cos(max(Uniform(0, 1), Uniform(0, 1), Uniform(0, 1)))": lambda: 6 * np.cos(1) - 3 * np.sin(1),
    "cos(Uniform(0, 1))*Uniform(0, 1) > Uniform(0, 1)**(1/3)": lambda: (np.sin(1) - np.sin(1) ** 3 / 3) / 4,
    "Normal(0, 1)**2 + Normal(0, 1)**2 + Normal(0, 1)**2 < 3": lambda: stats.chi2(3).cdf(3),
    "1/(1 + 10**8*(Uniform(0, 1) - Uniform(0, 1))**2)": lambda: 2e-4 * np.arctan(1e4) - 1e-8 * np.log1p(1e8),
    "floor(Uniform(0, 3) + Exponential(1))": lambda: 2,
    "A = Normal(0, 1); B = A + Normal(0, 1); C = B + Normal(0, 1); A > 0 and B > 0 and C > 0": lambda: 5 / 16,
}


@pytest.mark.parametrize("equations", KNOWN)
def test_the_ball_has_eight_digits_and_holds_the_true_value(equations):
    found, expected = enclosure(mean(equations)), KNOWN[equations]()
    assert found.rel_accuracy_bits() >= 27
    assert abs(float(found) - expected) <= float(found.rad()) + 2e-10 * abs(expected)


def test_one_variable_has_any_number_of_digits():
    with mpmath.workdps(50):
        expected = mpmath.quad(lambda x: mpmath.npdf(x) / (1 + mpmath.exp(-1 - x)), [-20, -5, 0, 5, 20])
        assert abs(sympy.N(mean("sigmoid(Normal(1, 1))"), 40)._to_mpmath(170) - expected) < 1e-39
    tiny = sr.rsv(sr.Model("Y = sigmoid(X/10**30 + Normal(0, 1))"), *CHANGE).total
    slope = normal_mean(lambda x: special.expit(x) * special.expit(-x))
    assert float(tiny) == pytest.approx(slope / 1e30, rel=1e-10, abs=0)


def test_several_variables_show_no_more_digits_than_they_have():
    shown = sympy.N(mean("cos(Normal(0, 1)*Normal(0, 1))"), 40)
    assert 10 < len(str(shown)) < 20 and float(shown) == pytest.approx(np.sqrt(0.5), rel=1e-12)


def test_two_variants_of_one_draw_share_their_uniform_number():
    levels = (np.arange(400_000) + 0.5) / 400_000
    for draw, law in ("Poisson(2 + 3*X)", stats.poisson), ("Gamma(2 + 3*X, 1)", stats.gamma):
        model = sr.Model(f"M = {draw}; L = M; Y = L*M")
        world = sr.counterfactual(model, *CHANGE, active=[("X", "M"), ("M", "L"), ("L", "Y")])
        assert float(world) == pytest.approx(
            np.mean(law.ppf(levels[4::9], 2) * law.ppf(levels[4::9], 5)), rel=1e-3
        )


@pytest.mark.parametrize(
    "equations",
    [
        "sigmoid(a + b*Normal(0, 1))",
        "sigmoid(b*Poisson(a))",
        "M = Normal(a, 1); tanh(b*M)*(M > b)",
        "M = a*Uniform(0, 3); (sin(M) if 1 <= M < 2*b else M)",
        "tanh(abs(Normal(a, 1)) + max(b, Exponential(a)))",
        "U = Uniform(0, 1); sigmoid(U + Exponential(1))*sign(U - a)",
    ],
)
def test_derivatives_agree_with_differences(equations):
    value, point, step = mean(equations), {a: Rational(7, 10), b: Rational(4, 5)}, Rational(1, 10**4)
    for symbol in value.free_symbols:
        ahead, behind = (float(value.subs(point | {symbol: point[symbol] + move})) for move in (step, -step))
        assert float(value.diff(symbol).subs(point)) == pytest.approx((ahead - behind) / 2e-4, rel=1e-5)


def test_they_substitute_and_pickle():
    call = sr.Model("function f; M = a*X + Normal(0, s); Y = f(M) + sigmoid(b*M)"), *CHANGE
    flow = pickle.loads(pickle.dumps(sr.rsv(*call)))
    square = sympy.Lambda(z, z**2)
    given = flow.subs({sympy.Function("f"): square, "a": 1, "b": 1, "s": 2})
    assert float(given.after) == pytest.approx(5 + normal_mean(lambda x: special.expit(1 + 2 * x)))
    assert mean("function f; f(Normal(a, s))").subs(sympy.Function("f"), square).doit() == a**2 + s**2
    logit = mean("sigmoid(Normal(a, 1))")
    expected = float(logit.subs(a, 1))
    for renamed in logit.subs(a, z), logit.xreplace({a: z}):
        assert float(renamed.subs(z, 1)) == expected
    assert float(logit.evalf(subs={a: 1})) == float(logit.subs(a, 1.0)) == pytest.approx(expected)
    assert sympy.simplify(2 * logit - logit) == logit


@pytest.mark.parametrize(
    "equations",
    [
        "1/Normal(0, 1)",
        "1/Normal(50, 1)",
        "1/Normal(a, s)",
        "1/Normal(1, 1)**2",
        "1/(Normal(0, 1)**2 - 2)",
        "1/Uniform(0, 1)",
        "1/Uniform(-1, 2)",
        "1/Exponential(1)",
        "1/(1 - Beta(2, 1))",
        "Normal(0, 1)/Normal(0, 1)",
        "(2*Bernoulli(1/2) - 1)*StudentT(1)",
        "Laplace(0, 1)/Uniform(0, 1)",
        "StudentT(1)",
        "StudentT(2)**2",
        "softplus(StudentT(1))",
        "exp(StudentT(3))",
        "exp(StudentT(30)/10**6)",
        "exp(Normal(0, 1)**2)",
        "exp(Normal(0, 1)**2/2)",
        "exp(Normal(0, 1)**3/1000)",
        "exp(LogNormal(0, 1/10))",
        "exp(Logistic(0, 1))",
        "exp(Gumbel(0, 2))",
        "exp(NegativeBinomial(5, 1))",
        "exp(Poisson(LogNormal(0, 1)))",
        "factorial(Poisson(2))",
        "cosh(Exponential(1))",
        "exp(LogNormal(0, 1/2))",
        "exp(LogNormal(0, 1/2)/16)",
        "exp(Uniform(0, 1)**-7)",
        "tan(Normal(0, 1))",
        "tan(Normal(0, 1/100))",
        "gamma(Normal(9, 1))",
        "exp(2*Normal(0, 1)*Normal(0, 1))",
        "exp(2*Uniform(0, 1)*Exponential(1))",
        "1/(Normal(0, 1)**2 + Normal(0, 1)**2)",
        "1/(9 + Normal(0, 1) + Uniform(0, 1))",
    ],
)
def test_a_mean_that_does_not_exist_is_an_error(equations):
    with pytest.raises(sr.UndefinedValue):
        mean(equations)


@pytest.mark.parametrize(
    ("equations", "expected"),
    [
        ("U = Uniform(0, 1); (exp(U) - 1)/U", special.expi(1) - np.euler_gamma),
        ("T = Exponential(1); exp(2*T)*(T < 1)", np.e - 1),
        ("T = StudentT(1); T**2/(1 + T**2)", 0.5),
        ("T = StudentT(1); T*(0 < T < 1)", np.log(2) / 2 / np.pi),
        ("max(-1, min(StudentT(1), 1))", 0),
        ("Z = Normal(0, 1); sin(Z)/Z", np.sqrt(np.pi / 2) * special.erf(np.sqrt(0.5))),
        ("tan(Uniform(0, 1))", -np.log(np.cos(1))),
        ("factorial(Poisson(1/2))", 2 * np.exp(-0.5)),
        (
            "E = exp(Poisson(2)**2/2); E/(1 + E)",
            sum(2**k * np.exp(-2) / special.factorial(k) * special.expit(k**2 / 2) for k in range(40)),
        ),
        ("A = Gamma(2, 1); Bernoulli(A/(A + Gamma(3, 1)))", 0.4),
        ("Z = Normal(0, 1); exp(Z**2)*(abs(Z) < 1)", special.erfi(np.sqrt(0.5))),
    ],
)
def test_a_mean_may_exist_although_its_parts_have_none(equations, expected):
    assert float(mean(equations)) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("equation", "good", "bad"),
    [
        ("1/(a + Uniform(0, 1))", 1, -0.5),
        ("cosh(a*Exponential(1))", 0.5, 1),
        ("exp(a*Normal(0, 1)**2)", 0.25, 0.5),
        ("exp(a*LogNormal(0, 1))", -1, 0.001),
        ("StudentT(a)", 2, 1),
        ("softplus(StudentT(a))", 2, 1),
        ("Gamma(a, 1)**-2", 3, 2),
        ("sqrt(a + sin(Normal(0, 1)))", 2, 0.5),
        ("Bernoulli(a*sigmoid(Normal(0, 1)*Uniform(0, 1)))", 0.5, 2),
    ],
)
def test_subs_refuses_a_value_at_which_there_is_no_mean(equation, good, bad):
    call = sr.Model(f"Y = X*({equation})"), *CHANGE
    flow = sr.rsv(*call)
    assert float(flow.subs(a=good).total) == pytest.approx(float(sr.rsv(*call, params={"a": good}).total))
    for refused in lambda: flow.subs(a=bad), lambda: sr.rsv(*call, params={"a": bad}):
        with pytest.raises(sr.UndefinedValue):
            refused()
    if "Bernoulli" not in equation:
        assert flow.total.subs(a, Rational(str(bad))) is sympy.nan


@pytest.mark.parametrize("factor", ["1/(a + Uniform(0, 1))", "exp(-2*a*Exponential(1))"])
def test_subs_checks_a_mean_that_another_factor_hides(factor):
    flow = sr.rsv(sr.Model(f"Y = X*Normal(0, 1)*{factor}"), *CHANGE)
    assert flow.subs(a=1).total == 0
    with pytest.raises(sr.UndefinedValue):
        flow.subs(a=-0.5)


def test_variance_and_evidence_use_integrals_too():
    model = sr.Model("M = X + Normal(0, 1); Y = sigmoid(M)")
    moments = [normal_mean(lambda x, n=n: special.expit(1 + x) ** n) for n in (1, 2)]
    assert float(sr.rsv(model, *CHANGE, functional="variance").after) == pytest.approx(
        moments[1] - moments[0] ** 2
    )
    seen = mean("Z = Normal(0, 1); B = Bernoulli(sigmoid(1 + Z)); Z", observed={"B": 1})
    assert float(seen) == pytest.approx(normal_mean(lambda x: x * special.expit(1 + x)) / moments[0])


def random_integrand(rng):
    draws = [
        "Normal(1/2, 1)",
        "Normal(0, 30)",
        "Uniform(-1, 2)",
        "Exponential(2)",
        "Gamma(1/3, 1)",
        "Gamma(400, 1/300)",
    ]
    draws += [
        "Beta(1/2, 3)",
        "Laplace(1/3, 1)",
        "Logistic(0, 1)",
        "StudentT(3)",
        "Gumbel(0, 1)",
        "LogNormal(0, 1)",
    ]
    draws += ["Poisson(4)", "NegativeBinomial(20, 1/2)"]
    shapes = [
        "sigmoid({})",
        "tanh(1000*({}))",
        "({} > 0)",
        "atan(abs({}))",
        "1/(1 + 10**6*({})**2)",
        "exp(-abs({}))",
    ]
    shapes += [
        "min(1, sqrt(abs({})))",
        "(0 < {} < 1/1000)",
        "sigmoid(floor({}))",
        "phi(50*({}))",
        "Phi(({})**3)",
    ]
    forms = ["A", "2*A"] if rng.random() < 0.5 else ["A + B", "A*B", "A - 2*B", "A", "max(A, B)", "A*A - B"]
    factors = [rng.choice(shapes).format(f"{rng.choice(forms)} - {rng.randint(0, 20)}/13") for _ in range(2)]
    return f"A = {rng.choice(draws)}; B = {rng.choice(draws)}; {'*'.join(factors)}"


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(k, marks=pytest.mark.slow) for k in range(12, 200))]
)
def test_another_method_or_order_of_integration_lands_in_the_ball(seed):
    equations = random_integrand(random.Random(seed))
    for found in means_in(mean(equations)):
        body, over = _problem(found)
        with working_precision(96):
            other = integrate_nested(body, over[::-1])
        ball = found.ball(96)
        assert ball.overlaps(other) and (ball.rad() < 1e-7 or ball.rel_accuracy_bits() > 24), equations


def test_a_formula_that_fails_at_a_value_gives_no_float():
    flow = sr.rsv(sr.Model("X: 0 -> 1; G = Gamma(exp(1/2), 5/2); Y = X*G*exp(c*G)*(G < 1/2)"))
    with pytest.raises(sr.UndefinedValue, match="params="):
        flow.subs(c=0.5)
    hidden_pole = sr.rsv(sr.Model("X: 0 -> 1; U = Uniform(0, 1); Y = X*(U > 1/2)/U**(sin(1)**2 + cos(1)**2)"))
    with pytest.raises(sr.NoClosedForm):
        hidden_pole.map(float)


def test_a_mean_without_a_decimal_still_prints():
    noise = "Normal(0, 1)*Logistic(0, 1) + Gumbel(0, 1)*Laplace(0, 1) + Gamma(2, 1)*Beta(2, 3)"
    flow = sr.rsv(sr.Model(f"X: 0 -> 1; Y = sigmoid(X + {noise})"))
    assert str(flow.total).count("Integral") == 2 and len(flow.to_frame()) == 1
    with pytest.raises(sr.NoClosedForm, match="estimate"):
        flow.map(float)


def test_a_shape_of_any_size_gives_the_value_or_a_refusal():
    flow = sr.rsv(sr.Model("X: 0 -> 1; Y = sigmoid(X + Gamma(k, 1/k))"))
    assert float(flow.subs(k=10**9).after) == pytest.approx(special.expit(2))
    with pytest.raises(sr.NoClosedForm):
        float(flow.subs(k=10**20).after)


@pytest.mark.parametrize("shape", [10**4, 10**5, 10**6])
@pytest.mark.parametrize("share", [0.98, 1, 1.002, 1.02])
def test_a_threshold_on_a_gamma_of_a_large_whole_shape(shape, share):
    level = round(shape * share)
    flow = sr.rsv(sr.Model(f"X: 0 -> 1; Y = X*(Gamma({shape}, 1) < {level})"))
    assert flow.map(float).total == pytest.approx(special.gammainc(shape, level), rel=1e-9)


@pytest.mark.parametrize(
    ("equations", "values"),
    [
        ("Y = min(X + StudentT(k), DiscreteUniform(0, n + X))", {"k": 5, "n": 2}),
        ("Y = exp(-abs(Beta(k + X, 2) - Gamma(k, exp(a*X)/2)))", {"k": 3, "a": -1}),
    ],
)
def test_two_draws_with_symbolic_shapes_meet_at_a_corner(equations, values):
    model = sr.Model("X: 0 -> 1; " + equations)
    sampled = sr.estimate(model, params=values, method="tree", samples=2000, seed=0)
    total = sr.rsv(model).subs(values).map(float).total
    assert total == pytest.approx(sampled.total, abs=5 * sampled.stderr.total)


@pytest.mark.parametrize("assumed", [False, True])
def test_a_gamma_tilted_past_its_tail_below_a_threshold(assumed):
    expected = integrate.quad(lambda g: np.exp((2**0.5 - 1) * g) / np.sqrt(np.pi * g), 0, 1)[0]
    start, tilt = ("assume c > 1; ", "c") if assumed else ("", "sqrt(2)")
    flow = sr.rsv(sr.Model(f"{start}X: 0 -> 1; G = Gamma(1/2, 1); Y = X*exp({tilt}*G)*(G < 1)"))
    assert float(flow.total.subs("c", sympy.sqrt(2))) == pytest.approx(expected)


@pytest.mark.parametrize("step", ["1", "1/100", "1/10000"])
def test_two_rates_of_one_count_differ_in_slivers(step):
    model = sr.Model(f"X: 0 -> 1; M = Poisson(2 + {step}*X); A = M; B = M; Y = abs(A - B)")
    value = sr.counterfactual(model, active=[("X", "M"), ("M", "A"), ("A", "Y"), ("B", "Y")])
    assert float(value) == pytest.approx(float(sympy.Rational(step)), rel=1e-9)


@pytest.mark.parametrize(
    ("equations", "expected"),
    [
        ("Z = Normal(0, 3); floor(Z + 1/1000) != floor(Z)", 0.001),
        ("Z = Normal(0.3, 3); abs(ceil(Z + 1/1000) - floor(Z) - 1)", 0.001),
        ("sin(20*Normal(0, 1)) > 0.9999", np.arccos(0.9999) / np.pi),
    ],
)
def test_a_sliver_in_every_period_counts(equations, expected):
    assert float(mean(equations)) == pytest.approx(expected, rel=1e-8)


def test_a_derivative_through_two_variants_of_a_count_stays_unworked():
    flow = sr.rsv(sr.Model("X: 0 -> 1; W = Poisson(exp(a*X)); Y = W > c"), observed={"X": 1, "W": 1})
    assert all(flow.total.diff(symbol).free_symbols for symbol in flow.parameters)
