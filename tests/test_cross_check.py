"""`rsv`, `estimate` and a direct simulation agree on random models that mix every feature."""

import random
import re
from functools import cache
from math import hypot

import numpy as np
import pytest

import symrsv as sr
from tests.simulation import Case, Simulation

pd = pytest.importorskip("pandas")

# In these forms L is a weighted sum of all parents, F a plain form, P any parent, V the first parent, C a
# coefficient, Q a probability, S a positive number, and N, D and K any draw, a continuous and a discrete one.
PLAIN = [
    "L", "L", "L + C*P*P", "(L)*P", "(L)**2/4", "abs(L)", "max(L, C)", "min(L, P, 2)", "(L > C)", "sign(L)",
    "(L >= P)*P", "(-1 < L <= 2) + P", "(L if P > C else C*P)", "(L > 0 or P == 1)", "(L < 1 and not P)",
    "exp((L)/8)", "Phi(L)", "sigmoid(L)", "tanh(L)", "erf(L)", "sin(L) + cos(P)", "floor(L)", "ceil((L)/2)",
    "sqrt(1 + (L)**2)", "log(1 + abs(L))", "1/(1 + (L)**2)", "(L + (sqrt(V) if V > 0 else 0))",
    "(L + (1/V if abs(V) > 1/2 else C))", '(L if ("up" if P > 0 else "down") == "up" else C)', "2**min(L, 2)",
]  # fmt: skip
CONTINUOUS = [
    "F + D", "F + D", "F + C*P + D", "D + D + F", "Normal(F, S)", "Normal(F, S)", "LogNormal((F)/8, 1/2)",
    "Uniform(V - 1, V + S) + F", "exp((F + Normal(0, S))/8)", "Normal(F, 1 + (P > 0))", "D - K + F",
    "(D if P > C else D) + F", "Exponential(1 + (L > 0))", "Gamma(S, 1 + abs(L)/4)", "Uniform(-1, (L)**2/4)",
    "Gamma(1 + (L > 0), S)", "sigmoid(F + D)", "D*(1 + (L)**2/4)", "Normal(F, Uniform(1, 2))",
]  # fmt: skip
DISCRETE = [
    "Bernoulli(Phi(L))", "Bernoulli(sigmoid(L))", "Bernoulli(Q if L > 0 else Q)", "(F + D > C)", "(D < F)",
    "(K if L > 0 else K)", "Binomial(3, Phi(L))", "Poisson((L)**2/8 + S)", "Poisson(exp((L)/8))",
    "(F + K > 1)", "Binomial(1 + (L > 0) + Bernoulli(Q), Q)", "DiscreteUniform(0, 1 + (L > C))",
    "Poisson(Gamma(2, 1/2) + (L > 0))", "Bernoulli(Uniform(0, 1/2) + (L > 0)/2)",
    "(Binomial(2, V) if 0 <= V <= 1 else K) + (L > 0)",
    "Categorical(1/4, Phi(V)/2, 3/4 - Phi(V)/2) + (L > 0)", "Bernoulli(max(0, min(1, L)))",
    "(-1 < F + D < 1)", "(max(F + D, N) > C)", "(C*min(D, N, L) <= P)",
    "(exp((F + Normal(0, S))/4) > C*LogNormal(0, 1/2))", "(Exponential(S)**2 < (1 + (L > 0))*Gamma(S, 1)**2)",
    "(log(Exponential(S)) > log(Gamma(2, 1)) + C) + (L > 0)",
]  # fmt: skip
MIXED = [
    "(F)*N", "F + N", "F + P*N", "max(F + N, 0)", "abs(F + N)", "min(N, F)", "(N if L > 0 else N)",
    "(F + N if K else C)", "(F + N)**2/4", "max(N, N) + F", "(C/2)**Poisson(S + (L > 0))",
]  # fmt: skip
PARTS = {
    "C": ["1", "2", "(-1)", "(1/2)", "(-3/2)", "1", "a", "b"],
    "Q": ["0.3", "0.5", "0.8", "q"],
    "S": ["1", "2", "0.5", "s"],
    "N": ["D", "K"],
    "D": ["Normal(0, S)", "Normal(C, S)", "Normal(0, 1)", "Uniform(-1, S)", "Exponential(S)", "Gamma(S, 1/2)",
          "LogNormal(0, 1/2)"],
    "K": ["Bernoulli(Q)", "Bernoulli(Q)", "Poisson(S)", "Binomial(2, Q)", "DiscreteUniform(-1, 1)",
          "Categorical(0.2, 0.5, 0.3)"],
}  # fmt: skip


# The "rich" cases have the other distributions and functions, most of which need integrals.
RICH_PARTS = PARTS | {
    "D": ["Normal(C, S)", "Normal(0, 1)", "Beta(S, 3/2)", "Logistic(C, 1/2)", "Laplace(0, 1/2)",
          "Gumbel(C, 1/2)", "Weibull(3/2, S)", "StudentT(12)", "Gamma(5/2, 1/2)"],
    "K": ["Bernoulli(Q)", "Poisson(S)", "NegativeBinomial(S, 3)", "NegativeBinomial(1, 5/2)"],
}  # fmt: skip
RICH_PLAIN = [
    "L", "atan(L)", "asinh(L)", "softplus(L)", "relu(L)", "phi(L)", "sigmoid(L)", "(L > C)", "Phi(L)",
    "abs(L)", "((L)**2 > S)", "(L > 0 and P < C)",
]  # fmt: skip
RICH_NOISY = ["F + D", "F + N", "max(F + N, 0)", "(F + D > C)", "(F)*N", "Bernoulli(sigmoid(L))",
              "NegativeBinomial(1 + (L > 0), 2)", "Beta(1 + (L > 0), 2)",
              "log(Gamma(S, 1 + abs(L)))"]  # fmt: skip


def _equation(rng, form, parents, calm, plain=PLAIN, parts=PARTS):
    def part(match):
        letter = match[0]
        if letter == "L":
            return " + ".join(f"C*{parent}" for parent in parents)
        if letter == "V":
            return parents[0]
        if letter == "F":
            return "L" if rng.random() < calm else rng.choice(plain)
        return rng.choice(parents if letter == "P" else parts[letter])

    replaced = 1
    while replaced:
        form, replaced = re.subn(r"\b[FLPVCQSNDK]\b", part, form)
    return form


def random_case(seed):
    """A small model whose outcome is Y, with a question about it."""
    rng = random.Random(seed)
    values, calm = [0, 0, 1, 1, 2, -1, 0.5], rng.choice([0.3, 0.7, 0.9])
    sources = [f"X{i}" for i in range(rng.randint(1, 2))]
    case = Case({}, {name: rng.choice(values) for name in sources}, {})
    case.foreground = {name: old + rng.choice([1, 1, -1, 2, 0.5]) for name, old in case.background.items()}
    available, discrete = list(sources), []
    if rng.random() < 0.3:
        case.equations["W"] = _equation(rng, "N", [], calm)
        available.append("W")
    if rng.random() < 0.15:
        case.population = {"z": [rng.choice(values) for _ in range(5)]}
        available.append("z")
    if rng.random() < 0.15:
        case.background["plan"], case.foreground["plan"] = "free", "pro"
        available.append('(plan == "pro")')
    unread = list(available)
    inner = [f"M{i}" for i in range(rng.randint(1, 3))]
    for node in [*inner, "Y"]:
        parents = rng.sample(available, rng.randint(1, min(2, len(available))))
        if node == "Y":
            parents = list(dict.fromkeys(parents + unread))
        forms = rng.choice([PLAIN, PLAIN, ["L", "L + C*P*P"], CONTINUOUS, CONTINUOUS, DISCRETE, MIXED])
        case.equations[node] = _equation(rng, rng.choice(forms), parents, calm)
        case.continuous |= {node} if forms is CONTINUOUS else set()
        discrete += [node] * (forms is DISCRETE)
        unread = [name for name in unread if name not in parents] + [node]
        available.append(node)
    used = set(re.findall(r"\w+", case.text))
    ranges = {"a": [-1, 0.5, 1.5], "b": [-0.5, 1, 2], "q": [0.2, 0.6], "s": [0.5, 1, 1.5]}
    case.params = {name: rng.choice(ranges[name]) for name in ranges if name in used}
    case.functional = rng.choice(["mean"] * 5 + ["variance", "variance", rng.choice([0.137, 0.613, 0.871])])
    if len(inner) > 1 and rng.random() < 0.15:
        case.groups = {"G": inner[:2]}
    elif len(sources) > 1 and rng.random() < 0.1:
        case.groups = {"G": sources}
    elif rng.random() < 0.12:
        cut = rng.choice(inner)
        case.background[cut], case.foreground[cut] = 0, 1
    if rng.random() < 0.4:
        _observe(rng, case, sorted(case.continuous) + discrete)
    return case


def rich_case(seed):
    """One source, two mediators and an outcome, with few enough draws for their integrals to have digits."""
    rng = random.Random(seed)
    case = Case({}, {"X": rng.choice([0, -1, 0.5])}, {"X": rng.choice([1, 2])})
    graph = {
        "M": ["X"],
        "W": rng.choice([["X"], ["M"], ["M", "X"]]),
        "Y": rng.choice([["W", "M"], ["W", "X"]]),
    }
    graph["Y"] += ["M"] * ("M" not in graph["W"] + graph["Y"])
    for node, parents in graph.items():
        forms = RICH_NOISY if node == "M" or rng.random() < 0.4 else RICH_PLAIN
        case.equations[node] = _equation(rng, rng.choice(forms), parents, 0.5, RICH_PLAIN, RICH_PARTS)
    case.functional = rng.choice(["mean", "mean", "mean", "variance", "log-mean", "log-odds"])
    if case.functional.startswith("log"):
        case.equations["Y"] = f"Bernoulli(sigmoid({case.equations['Y']}))"
    values = {"a": 0.5, "b": -0.5, "q": 0.2, "s": 1.5}
    case.params = {name: value for name, value in values.items() if re.search(rf"\b{name}\b", case.text)}
    return case


def _observe(rng, case, nodes):
    """Evidence from one simulated individual, so that it is possible."""
    own = [name for name in case.background if name not in case.equations]
    case.observed = {name: rng.choice([case.background, case.foreground])[name] for name in own}
    individual = Simulation(Case(**vars(case) | {"observed": {}}), size=1, seed=rng.randrange(1000))
    values = case.background | case.observed
    for node in case.equations:
        values[node] = individual.evaluate(node, values)
    for node in rng.sample(nodes, min(len(nodes), rng.randint(1, 2))):
        case.observed[node] = round(float(np.ravel(values[node])[0]), 2)


# Over all parents, T is a sum of terms, J a product, O a chain of `and` or `or`, and A a list.
WIDE = [
    "(L > C)", "(L >= P + C)", "(T > C)", "T", "T + C*P*P", "max(L, 0) + P", "(L)**2/8", "(L)*N", "C*(T) + N",
    "(L + N > 1)", "Bernoulli(Q if T > 1 else Q)", "min(A)", "max(A, C) + P", "(O)", "J", "(J)*K",
    "floor((T)/2)", "(T if P > 0 else L)", "(sqrt(abs(L)) if V else T)", "(T < L)", "(0 < L <= 3)",
    "Phi((T)/2)", "(L > 0)*(T)",
]  # fmt: skip
NARROW = [
    "L", "L", "(L > 0)", "(not V)", "V*V", "abs(L - 1)", "L + K", "(L)*K", "min(L, 1)", "L + C*P*P", "(L)*P",
]  # fmt: skip
TERMS = ["C*{}", "C*{}", "({} > 0)", "C*{}*P", "{}**2", "max({}, P)", "{}*K", "(sqrt({0}) if {0} > 0 else 0)"]


def large_case(seed):
    """A wide or deep model, of the kinds that exact methods split, fold, tabulate or count as a vote."""
    rng = random.Random(seed)
    widths = rng.choice(
        [[6], [5, 5], [1, 5], [1, 6], [5, 1], [5, 2], [2, 2, 2], [1, 2, 1, 2, 1], [3, 3], [1, 1, 5]]
    )
    layer = [f"X{i}" for i in range(widths[0])]
    case = Case(
        {}, {name: rng.choice([0, 0, 0, 1, -1]) for name in layer}, {}, {"a": 2, "b": -1, "q": 0.25, "s": 1}
    )
    case.foreground = {name: old + rng.choice([1, 1, 1, 2, -1, 0]) for name, old in case.background.items()}
    quiet, unread, earlier = rng.random() < 0.5, list(layer), []
    for depth, width in enumerate([*widths[1:], 1], 1):
        above, layer = layer, ["Y"] if depth == len(widths) else [f"M{depth}{i}" for i in range(width)]
        for place, node in enumerate(layer):
            parents = [above[place]] if width == len(above) > 3 else list(above)
            parents += rng.sample(earlier, 1) if earlier and rng.random() < 0.3 else []
            parents = list(dict.fromkeys(parents + unread * (node == "Y")))
            terms = rng.choice([TERMS[:3], TERMS])
            form = (
                rng.choice(WIDE if len(parents) > 2 or rng.random() < 0.3 and len(parents) > 1 else NARROW)
                .replace("T", " + ".join(rng.choice(terms).format(parent) for parent in parents))
                .replace("J", "*".join(f"({parent} + C)" for parent in parents))
                .replace("O", rng.choice([" or ", " and "]).join(f"{parent} > C" for parent in parents))
                .replace("A", ", ".join(parents))
            )
            case.equations[node] = _equation(
                rng, re.sub(r"\b[NK]\b", "C", form) if quiet else form, parents, 1
            )
            unread = [name for name in unread if name not in parents] + [node]
        earlier += above
    case.params = {name: value for name, value in case.params.items() if re.search(rf"\b{name}\b", case.text)}
    case.functional = rng.choice(["mean"] * 5 + ["variance"])
    if rng.random() < 0.2 and len(above) > 2:
        case.groups = {"G": above[:2]}
    return case


ONE_STEP = {"X": 0}, {"X": 1}
# Meetings of features that are too rare for random models to bring about.
RARE = {
    "observed draw that reads another": Case(
        {"W": "Normal(0, 1)", "M": "LogNormal(W + X, 1)", "Y": "M + X*W"},
        *ONE_STEP,
        observed={"X": 0, "M": 2},
        continuous={"M"},
    ),
    "invalid draw in an untaken branch": Case(
        {
            "W": "DiscreteUniform(0, 3)",
            "M": "Binomial(3, W/2) if W <= 2 else Binomial(2, 1/2)",
            "Y": "X*sqrt(M)",
        },
        *ONE_STEP,
    ),
    "observed draws whose variance is irrational": Case(
        {"W": "Normal(0, 1)", "M": "Normal(X, 1) + log(2)*W", "Y": "(M > 3/2) + X*W"},
        *ONE_STEP,
        observed={"X": 0, "M": 1},
        continuous={"M"},
    ),
    "observed draws whose variance is symbolic": Case(
        {"M": "Normal(X, 1) + Normal(0, s)", "Y": "max(M, 3/2)"},
        *ONE_STEP,
        params={"s": 2},
        observed={"X": 0, "M": 1},
        continuous={"M"},
    ),
    "guarded parameter": Case({"Y": "X*(Bernoulli(p) if p <= 1 else 1)"}, *ONE_STEP, params={"p": 2}),
    "logarithms that share primes": Case({"M": "Bernoulli(1/2)", "Y": "log(4 + 5*X + 4*M)"}, *ONE_STEP),
    "quantile that only shifts": Case({"Y": "X + Poisson(3)"}, *ONE_STEP, functional=0.6),
}
SMALL = {f"small {seed}": random_case(seed) for seed in range(60)}
LARGE = {f"large {seed}": large_case(seed) for seed in range(15)}
RICH = {f"rich {seed}": rich_case(seed) for seed in range(18)}
CASES = RARE | SMALL | LARGE | RICH
HEAVY = ("small 25", "small 43")
"""Variances with dozens of integrals, whose exact values are left to a slow test."""


def ask(function, name, **options):
    case = CASES[name]
    is_level = isinstance(case.functional, float)
    return function(
        sr.Model(case.text, outcome="Y"),
        case.background,
        case.foreground,
        cut=[node for node in case.background if node in case.equations],
        functional=sr.Quantile(case.functional) if is_level else case.functional,
        observed=case.observed or None,
        population=pd.DataFrame(case.population) if case.population else None,
        groups=case.groups or None,
        **options,
    )


@cache
def simulated(name):
    return Simulation(CASES[name], size=128 if name in LARGE else 1024).flow()


@cache
def exact(name):
    if name in HEAVY:
        return None
    try:
        return ask(sr.rsv, name, params=CASES[name].params)
    except sr.NoClosedForm:
        return None


def value_of(flow, key):
    return float(getattr(flow, key) if key in ("before", "after") else flow[key])


def assert_agrees(flow, name, keys):
    truth = simulated(name)
    # The simulation can miss a rare event altogether, and its errors do not show that.
    slack = 1e-9 + 2e-3 * max(abs(value) for value, _ in truth.values())
    for key in keys:
        value, error = truth[key]
        allowed = slack + 5 * hypot(error, flow.stderr[key] if flow.stderr else 0)
        assert value_of(flow, key) == pytest.approx(value, abs=allowed), f"{key} in\n{CASES[name].text}"


@pytest.mark.parametrize("name", CASES)
def test_both_doors_agree_with_the_simulation(name):
    case, keys = CASES[name], simulated(name).keys()
    samples = 16 if isinstance(case.functional, float) or name in LARGE else 200
    method = "paths" if name in SMALL and name.endswith(("3", "7")) else "tree"
    estimated = ask(sr.estimate, name, params=case.params, method=method, samples=samples, seed=0)
    assert_agrees(estimated, name, keys - {"before", "after"})
    if exact(name):
        assert_agrees(exact(name), name, keys)


@pytest.mark.slow
@pytest.mark.parametrize("name", HEAVY)
def test_many_integrals_agree_with_the_simulation(name):
    assert_agrees(ask(sr.rsv, name, params=CASES[name].params), name, simulated(name).keys())


@pytest.mark.parametrize("name", RARE)
def test_the_default_estimate_agrees_with_the_simulation(name):
    estimated = ask(sr.estimate, name, params=CASES[name].params, seed=0)
    assert_agrees(estimated, name, simulated(name).keys() - {"before", "after"})


def test_substituting_afterwards_equals_giving_params():
    compared = 0
    for name, case in CASES.items():
        if case.params and exact(name):
            try:
                flow = ask(sr.rsv, name, budget=0.3).subs(case.params)
                values = {key: value_of(flow, key) for key in simulated(name)}
            except (sr.NoClosedForm, sr.TooLarge):
                continue
            compared += 1
            for key, value in values.items():
                assert value == pytest.approx(value_of(exact(name), key)), case.text
    assert compared >= 25


def test_exact_answers_cover_every_feature():
    solved = [case for name, case in CASES.items() if name not in RARE and exact(name)]
    for feature in ("groups", "observed", "population", "params"):
        assert any(getattr(case, feature) for case in solved), feature
    for word in ("Normal", "Uniform", "Poisson", "Gamma", "Exponential", "Binomial", "Categorical", '"pro"'):
        assert any(word in case.text for case in solved), word
    assert any(case.background.keys() & case.equations.keys() for case in solved), "cuts"
    assert {type(case.functional) for case in solved} == {str, float}
    assert any(case.functional == "variance" for case in solved)
