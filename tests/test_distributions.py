"""The contract that every distribution's definition meets: exact values, samples and SciPy agree."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import sympy
import sympy.stats
from scipy import special, stats
from sympy import Rational, S

import symrsv as sr
from symrsv.core.distributions import DISTRIBUTIONS, Noise, from_stats

# The one thing that the definitions cannot supply: an independent account of each.
SCIPY = {
    "Normal": stats.norm,
    "LogNormal": lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "Uniform": lambda low, high: stats.uniform(low, high - low),
    "DiscreteUniform": lambda low, high: stats.randint(low, high + 1),
    "Bernoulli": stats.bernoulli,
    "Binomial": lambda n, p: stats.binom(int(n), p),
    "Poisson": stats.poisson,
    "Exponential": lambda rate: stats.expon(scale=1 / rate),
    "Gamma": lambda shape, scale: stats.gamma(shape, scale=scale),
    "Categorical": lambda *p: stats.rv_discrete(values=(range(len(p)), p)),
    "Beta": stats.beta,
    "Logistic": stats.logistic,
    "Laplace": stats.laplace,
    "Gumbel": stats.gumbel_r,
    "Weibull": lambda shape, scale: stats.weibull_min(shape, scale=scale),
    "StudentT": stats.t,
    "NegativeBinomial": lambda mean, shape: stats.nbinom(shape, shape / (shape + mean)),
}
each_distribution = pytest.mark.parametrize("definition", DISTRIBUTIONS.values(), ids=list(DISTRIBUTIONS))


def arguments(definition):
    return [Rational(int(arg.p), int(arg.q)) for arg in definition.stand_ins(3)]


def reference(definition):
    return SCIPY[definition.name](*map(float, arguments(definition)))


def level(scores):
    return SimpleNamespace(score=scores, lower=special.ndtr(scores), upper=special.ndtr(-scores))


@each_distribution
def test_array_code_agrees_with_scipy(definition):
    args, law = [np.float64(arg) for arg in arguments(definition)], reference(definition)
    for scores in np.linspace(-4.1, 4.1, 42), np.array([-6.5, 0.1, 6.5]):
        found = definition.array_quantile(level(scores), *args)
        assert found == pytest.approx(law.ppf(special.ndtr(scores)), rel=1e-5)
    assert definition.array_mean(*args) == pytest.approx(law.mean())
    points = np.arange(-3.0, 9) + (0 if definition.is_discrete else 0.37)
    with np.errstate(all="ignore"):
        logs, (lower, upper) = (
            definition.array_log_density(points, *args),
            definition.array_tails(points, *args),
        )
        assert logs == pytest.approx((law.logpmf if definition.is_discrete else law.logpdf)(points))
    assert lower == pytest.approx(law.cdf(points))
    assert upper == pytest.approx(law.sf(points))


@each_distribution
def test_formulas_agree_with_scipy(definition):
    args, law = arguments(definition), reference(definition)
    assert definition.literal_fault(definition.stand_ins(3)) is None
    assert [*map(float, definition.support(*args))] == [*law.support()]
    assert definition.is_positive == (
        definition.name in ("LogNormal", "Exponential", "Gamma", "Weibull", "Beta")
    )
    for chance in Rational(1, 5), Rational(7, 10):
        point = law.ppf(float(chance))
        density = (law.pmf if definition.is_discrete else law.pdf)(point)
        assert float(definition.density(Rational(point), *args)) == pytest.approx(density)
        assert float(definition.cdf(Rational(point), *args)) == pytest.approx(law.cdf(point))
        if (quantile := definition.quantile(chance, *args)) is not None:
            assert float(quantile) == pytest.approx(point)


SHAPES = {
    "D": lambda x: x,
    "D**3": lambda x: x**3,
    "(D > 3/4)": lambda x: 1.0 * (x > 0.75),
    "max(D, 3/4)": lambda x: np.maximum(x, 0.75),
    "D**2*(D < 3/4)": lambda x: x * x * (x < 0.75),
    "D*exp(-abs(D)/5)": lambda x: x * np.exp(-np.abs(x) / 5),
    "log(1 + abs(D))": lambda x: np.log1p(np.abs(x)),
    "sigmoid(D)": special.expit,
}
POSITIVE_SHAPES = {
    "log(D)**2": lambda x: np.log(x) ** 2,
    "sqrt(D)*(D > 3/4)": lambda x: np.sqrt(x) * (x > 0.75),
}


@each_distribution
def test_exact_means_samples_and_scipy_agree(definition):
    law, draw = reference(definition), f"{definition.name}({', '.join(map(str, arguments(definition)))})"
    low, high = law.support()
    for shape, function in (SHAPES | (POSITIVE_SHAPES if definition.is_positive else {})).items():
        if definition.is_discrete:
            values = np.arange(low, min(high, 200) + 1)
            expected = law.pmf(values) @ function(values)
        else:
            edges = np.clip([low, 0, 0.75, 1, high], low, high)
            expected = sum(law.expect(function, lb=a, ub=b) for a, b in pairwise(edges) if a < b)
        model = sr.Model(f"X: 0 -> 1; D = {draw}; Y = X*{shape}")
        assert float(sr.rsv(model).total) == pytest.approx(expected, rel=1e-7, abs=1e-8), shape
        if shape in ("(D > 3/4)", "sigmoid(D)"):
            sampled = sr.estimate(model, method="tree", samples=50, seed=0)
            assert sampled.total == pytest.approx(expected, abs=5 * sampled.stderr.total + 1e-9), shape


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("Poisson", [3000]),
        ("Binomial", [900, 0.9]),
        ("NegativeBinomial", [5000, 0.2]),
        ("NegativeBinomial", [3, 50]),
    ],
)
def test_quantiles_of_large_counts(name, args):
    scores = np.linspace(-5, 5, 40)
    found = DISTRIBUTIONS[name].array_quantile(level(scores), *map(np.float64, args))
    assert list(found) == list(SCIPY[name](*args).ppf(special.ndtr(scores)))


@pytest.mark.parametrize(
    ("kind", "args"),
    [
        ("Normal", (1, 2)),
        ("LogNormal", (1, 2)),
        ("Uniform", (1, 3)),
        ("Exponential", (2,)),
        ("Gamma", (3, 2)),
        ("ChiSquared", (3,)),
        ("Beta", (2, 3)),
        ("Logistic", (1, 2)),
        ("Laplace", (1, 2)),
        ("Gumbel", (2, 3)),
        ("Gumbel", (2, 3, True)),
        ("Weibull", (2, 3)),
        ("StudentT", (3,)),
        ("Cauchy", (1, 3)),
        ("Poisson", (3,)),
        ("NegativeBinomial", (3, S.One / 4)),
        ("Geometric", (S.One / 4,)),
        ("Bernoulli", (S.One / 4, 2, 5)),
        ("Binomial", (4, S.One / 4)),
        ("Die", (6,)),
        ("DiscreteUniform", ([2, 4, 6],)),
        ("FiniteRV", ({0: S.One / 4, 1: S.One / 4, 2: S.Half},)),
    ],
)
def test_sympy_stats_variables_keep_their_density(kind, args):
    variable = getattr(sympy.stats, kind)("v", *args)
    converted, x = from_stats(variable), sympy.Dummy()
    (draw,) = converted.atoms(Noise)
    line, point = converted.subs(draw, x), Rational(3, 4) if kind == "Beta" else S(2)
    found = draw.definition.density(sympy.solve(line - point, x)[0], *draw.args[:-1])
    stretch = 1 if draw.definition.is_discrete else abs(line.diff(x))
    law = variable.pspace.distribution
    expected = law.dict[point] if kind == "FiniteRV" else law(point)
    assert float(found / stretch) == pytest.approx(float(expected))
