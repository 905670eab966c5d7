"""Each rival method against its plain definition, on random models and on known cases."""

import random
from fractions import Fraction
from itertools import combinations, pairwise, product

import networkx as nx
import pandas as pd
import pytest
import sympy
from sympy import Rational, S, exp, sqrt, symbols

import symrsv as sr
from tests.oracle import Case, random_case

a, b, c, d, s = symbols("a b c d s")
CHANGE = {"X": 0}, {"X": 1}


def call(function, case, **keywords):
    return function(
        sr.Model(case.text, "Y"), case.background, case.foreground, params=case.params, **keywords
    )


def mean(case, outcome):
    values = [outcome(row, levels) for row, levels in case.noises()]
    return Rational(sum(values) / len(values))


def graph_of(case):
    return nx.DiGraph((parent, node) for node in case.equations for parent in case.reads(node))


def only(case, edges):
    """The effect with just these edges passing on the foreground."""

    def outcome(row, levels):
        old = case.simulate(case.background, row, levels)
        new = dict(case.foreground)
        for node in case.equations:
            passed = {parent: new[parent] for parent in case.reads(node) if (parent, node) in edges}
            new[node] = case.evaluate(node, old | passed, row, levels)
        return new["Y"] - old["Y"]

    return mean(case, outcome)


@pytest.mark.parametrize("seed", range(60))
def test_natural_effects_are_nested_counterfactuals(seed):
    case = random_case(seed, noisy=seed % 3, nodes=4)
    between = sorted(nx.descendants(graph_of(case), "X0") - {"Y"})
    rng = random.Random(seed)
    mediators = rng.sample(between, rng.randint(min(1, len(between)), min(2, len(between))))

    def y(direct, indirect):
        def outcome(row, levels):
            sides = case.background, case.background | {"X0": case.foreground["X0"]}
            held, values = case.simulate(sides[indirect], row, levels), dict(sides[direct])
            for node in case.equations:
                values[node] = held[node] if node in mediators else case.evaluate(node, values, row, levels)
            return values["Y"]

        return mean(case, outcome)

    found = call(sr.effects.natural, case, source="X0", mediators=mediators)
    assert (found.direct, found.indirect) == (y(1, 0) - y(0, 0), y(0, 1) - y(0, 0))
    assert (found.reverse_direct, found.reverse_indirect) == (y(0, 1) - y(1, 1), y(1, 0) - y(1, 1))
    assert found.total == y(1, 1) - y(0, 0)


def test_a_node_between_two_mediators_takes_two_values():
    model = sr.Model("M = a*X; L = b*M + X + Normal(0, s); N = L; Y = N*L")
    found = sr.effects.natural(model, *CHANGE, mediators=["M", "N"])
    assert sympy.expand(found.indirect - (a * b + 1) * a * b) == 0
    assert found.direct == 0


def test_natural_effects_of_the_mediation_model():
    found = sr.effects.natural(sr.examples.load("mediation"))
    assert (found.direct, found.indirect, found.total) == (c, a * b, a * b + a * d + c)
    assert (found.reverse_direct.expand(), found.reverse_indirect.expand()) == (-a * d - c, -a * b - a * d)
    assert "reverse indirect" in str(found)


@pytest.mark.parametrize("seed", range(45))
def test_path_specific_and_k_way_effects(seed):
    case = random_case(seed, ["linear", "any", "any"][seed % 3], noisy=seed % 2 * 2)
    paths = [
        tuple(path) for name in case.background for path in nx.all_simple_paths(graph_of(case), name, "Y")
    ]
    assert call(sr.effects.path_specific, case) == {path: only(case, [*pairwise(path)]) for path in paths}
    for k in range(1, len(case.background) + 1):
        sets = combinations(case.background, k)
        expected = {chosen: only(case, [(name, "Y") for name in chosen]) for chosen in sets}
        assert call(sr.effects.k_way, case, k=k) == expected


@pytest.mark.parametrize("seed", range(25))
def test_the_selection_gradient_is_a_product_of_derivatives(seed):
    rng = random.Random(seed)
    shapes = [
        *(sympy.sin, sympy.cos, sympy.tan, sympy.tanh, sympy.erf, sr.Phi, exp, sympy.Abs),
        *(lambda x: sympy.log(2 + x**2), lambda x: sqrt(1 + x**2), lambda x: 1 / (3 + x**2), lambda x: 2**x),
        *(lambda x: sympy.Max(x, -x / 2, -9), lambda x: sympy.Piecewise((x**3, x > 0), (5 * x, True))),
    ]
    X, M, N = names = symbols("X M N", real=True)
    equations = {
        M: rng.choice(shapes)(X),
        N: rng.choice(shapes)(X * M),
        "Y": rng.choice(shapes)(M + N) * X + rng.choice(shapes)(N),
    }
    point = {X: Rational(rng.choice([-1, 1, 2]), 3)}
    for node in M, N:
        point[node] = equations[node].subs(point).evalf(30)
    slopes = {(str(x), str(node)): f.diff(x).subs(point) for node, f in equations.items() for x in names}
    found = sr.effects.selection_gradient(sr.Model(equations), {X: point[X]}, {X: point[X] + 2})
    assert len(found) == 4
    for path, value in found.items():
        assert float(value) == pytest.approx(float(2 * sympy.prod(slopes[e] for e in pairwise(path))))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("M = a*X + Normal(1, s); Y = M**3", 3 * a * (1 + s**2)),
        ("M = Poisson(exp(a*X)); Y = b*M", a * b),
        ("M = a*X + Normal(0, 1) > 0; Y = b*M", a * b * sr.phi(0)),
        ("M = Bernoulli(sigmoid(a*X)); Y = exp(M)", a * (exp(1) - 1) / 4),
        ("W = Normal(1, s); M = W*X; Y = W*M", 1 + s**2),
        ("M = X; Y = 5 if M else 2", 3),
        ("M = X + 2; Y = M > 1", 0),
    ],
)
def test_slopes_are_those_of_conditional_means(text, expected):
    (value,) = sr.effects.selection_gradient(sr.Model(text), *CHANGE).values()
    assert sympy.expand(value - expected) == 0


def test_slopes_of_categories_rows_and_undefined_functions():
    gradient = sr.effects.selection_gradient
    assert gradient(sr.Model('Y = 4*(plan == "pro")'), {"plan": "free"}, {"plan": "pro"}) == {
        ("plan", "Y"): 4
    }
    rows = pd.DataFrame({"w": [1, 3]})
    assert gradient(sr.Model("M = Poisson(w*X + 1); Y = w*M"), *CHANGE, population=rows) == {
        ("X", "M", "Y"): 5
    }
    (value,) = gradient(sr.Model("function f; Y = f(X)"), {"X": 3}, {"X": 5}).values()
    assert value.replace(sympy.Function("f"), lambda x: x**2).doit() == 12


def plain_responsibility(case, source):
    """Every contingency of a model on 0 and 1, and every set of restored mediators."""
    names = [*case.background, *case.equations][:-1]

    def world(setting):
        values = case.foreground | setting
        for node in case.equations:
            values[node] = setting.get(node, case.evaluate(node, values, {}, {}))
        return values

    def subsets(items):
        return [chosen for size in range(len(items) + 1) for chosen in combinations(items, size)]

    ranges = {name: {case.background[name], case.foreground[name]} for name in case.background}
    for node in case.equations:
        inputs = product(*(ranges[parent] for parent in case.reads(node)))
        ranges[node] = {
            case.evaluate(node, dict(zip(case.reads(node), v, strict=True)), {}, {}) for v in inputs
        }
    actual = world({})
    for chosen in subsets([name for name in names if name != source]):
        for values in product(*(ranges[name] for name in chosen)):
            setting = dict(zip(chosen, values, strict=True))
            if world(setting | {source: case.background[source]})["Y"] != actual["Y"] and all(
                world(setting | {name: actual[name] for name in restored})["Y"] == actual["Y"]
                for restored in subsets([name for name in names if name not in chosen])
            ):
                return Rational(1, len(chosen) + 1)
    return 0


@pytest.mark.parametrize("seed", range(80))
def test_responsibility_is_the_full_definition(seed):
    rng = random.Random(seed)
    sources = ["A", "B", "C", "D"]
    names, equations = list(sources), {}
    for node in "M", "N", "Y":
        parents = rng.sample(names, rng.randint(2, 3))
        if node == "Y":
            parents = [name for name in names if name in parents or name not in "".join(equations.values())]
        terms = [rng.choice([name, name, f"(1 - {name})"]) for name in parents]
        equations[node] = f"{' + '.join(terms)} >= {rng.randint(1, len(terms))}"
        names.append(node)
    old = {name: Fraction(rng.random() < 0.15) for name in sources}
    case = Case(equations, old, dict.fromkeys(sources, Fraction(1)))
    assert call(sr.effects.responsibility, case) == {
        name: plain_responsibility(case, name) for name in sources
    }


def degrees(model, **keywords):
    """With every name that has no equation going from 0 to 1, within a small budget."""
    model = sr.Model(model)
    sources = [name for name in model.names if name not in model.terms]
    change = dict.fromkeys(sources, 0), dict.fromkeys(sources, 1)
    return list(sr.effects.responsibility(model, *change, **({"budget": 3} | keywords)).values())


def test_responsibility_of_many_throwers():
    hits = [f"H{i}" for i in range(20)]
    equations = {hit: f"T{i} and not ({' or '.join(hits[:i]) or 0})" for i, hit in enumerate(hits)}
    assert degrees(equations | {"Y": " or ".join(hits)}) == [Rational(1, 20)] + [0] * 19


@pytest.mark.parametrize("seed", range(3))
def test_responsibility_in_a_weighted_vote(seed):
    rng = random.Random(seed)
    weights = [rng.randint(1, 12) for _ in range(30)]
    margin = sum(weights) - (sum(weights) // 2 + 1)

    def degree(voter):
        """The fewest others whose weights use up so much of the margin that the voter's breaks it."""
        lost, others = {(0, 0)}, weights[:voter] + weights[voter + 1 :]
        for weight in others:
            lost |= {(total + weight, number + 1) for total, number in lost}
        return Rational(1, 1 + min(n for total, n in lost if margin - weights[voter] < total <= margin))

    votes = " + ".join(f"{weight}*X{voter}" for voter, weight in enumerate(weights))
    assert degrees(f"Y = {votes} > {sum(weights) // 2}") == [*map(degree, range(30))]


def test_responsibility_in_districts():
    """Nine neighbours must change their votes, and two other districts their results."""
    districts = {f"D{d}": " + ".join(f"X{d}_{i}" for i in range(20)) + " > 10" for d in range(5)}
    assert degrees(districts | {"Y": " + ".join(districts) + " > 2"}) == [Rational(1, 12)] * 100


def test_responsibility_where_no_sums_repeat():
    votes = " + ".join(f"{2**60 + 2**i}*X{i}" for i in range(50))
    with pytest.raises(sr.TooLarge, match="contingencies"):
        degrees(f"Y = {votes} > {25 * 2**60}", budget=60)


def test_a_guard_holds_in_every_contingency():
    assert degrees("Y = (A and 1/A > 0) or B") == [S.Half, S.Half]
    with pytest.raises(sr.UndefinedValue, match="Y = "):
        degrees("Y = 1/A > 0 or B")


def test_holding_a_mediator_counts_as_a_change():
    model = sr.Model("backup = not X; Y = X or backup")
    assert sr.effects.responsibility(model, *CHANGE) == {"X": S.Half}


def test_responsibility_with_categories_parameters_and_evidence():
    degree = sr.effects.responsibility
    model, change = sr.Model('Y = plan != "none"'), ({"plan": "free"}, {"plan": "pro"})
    assert degree(model, *change) == {"plan": 0}
    assert degree(model, *change, domains={"plan": ["none"]}) == {"plan": 1}
    assert degree(sr.Model("Y = X + a"), *CHANGE) == {"X": 1}
    assert degree(sr.Model("W = Bernoulli(0.5); Y = X or W"), *CHANGE, observed={"W": 0}) == {"X": 1}


def test_other_functionals_and_groups():
    model = sr.Model("M = (1 + X)*Normal(0, 1); Y = M + X*Normal(0, 2)")
    assert sr.effects.path_specific(model, *CHANGE, functional="variance") == {
        ("X", "M", "Y"): 3,
        ("X", "Y"): 4,
    }
    model = sr.Model("A = X; B = 2*X; M = A*B; Y = M + A + X")
    found = sr.effects.natural(model, *CHANGE, groups={"G": ["A", "B"]}, mediators="M")
    assert (found.direct, found.indirect) == (2, 2)


@pytest.mark.parametrize(
    ("method", "text", "keywords", "error", "words"),
    [
        ("natural", "M = X; Y = M", {}, sr.NotApplicable, "mediators="),
        ("natural", "Z: 0 -> 1; Y = X*Z", {}, sr.NotApplicable, "source="),
        ("natural", "Y = X", {"source": "x"}, sr.ModelError, "Did you mean X"),
        ("natural", "Med = X; Y = X*Med", {"mediators": ["med"]}, sr.ModelError, "Did you mean Med"),
        ("natural", "M = X; Y = X*M", {"mediators": ["M", "Y"]}, sr.NotApplicable, "no mediator"),
        ("natural", "W = Normal(0, 1); Y = X*W", {"mediators": ["W"]}, sr.NotApplicable, "no mediator"),
        ("path_coefficients", "Y = X**2", {}, sr.NotApplicable, r"Y = X\*\*2"),
        ("path_coefficients", "Y = X", {"functional": "variance"}, sr.NotApplicable, "mean"),
        ("selection_gradient", "Y = sqrt(X)", {}, sr.NotApplicable, "slopes"),
        ("selection_gradient", "M = 2*X; Y = max(M, 0)", {}, sr.NotApplicable, "corner"),
        ("selection_gradient", "M = X + Normal(0, 1); Y = M > 0", {}, sr.NotApplicable, "jumps"),
        ("selection_gradient", "Y = log(X)", {}, sr.UndefinedValue, "logarithm"),
        ("k_way", "Y = X", {}, sr.NotApplicable, "Lower k"),
        ("k_way", "Y = X", {"k": 0.5}, sr.ModelError, "whole number"),
        ("responsibility", "Y = X + Normal(0, 1)", {}, sr.NotApplicable, "deterministic"),
        ("responsibility", "Y = a*X", {}, sr.NotApplicable, "parameters"),
        ("responsibility", "Y = X", {"domains": {"Q": [1]}}, sr.ModelError, "Unknown"),
        ("responsibility", "Y = X", {"domains": {"X": 3}}, sr.ModelError, "list of values"),
        ("responsibility", "Y = X", {"domains": {"X": ["two"]}}, sr.ModelError, "number"),
        ("responsibility", "Y = X", {"domains": [0, 1]}, sr.ModelError, "maps names"),
    ],
)
def test_refusals(method, text, keywords, error, words):
    with pytest.raises(error, match=words):
        getattr(sr.effects, method)(sr.Model(f"X: 0 -> 1; {text}"), **keywords)


def test_work_past_the_budget_is_refused():
    with pytest.raises(sr.TooLarge, match="sets of 10"):
        sr.effects.k_way(sr.examples.load("fishermen"), k=10)
    dense = sr.generic(nx.DiGraph(combinations(range(40), 2)), "linear")
    with pytest.raises(sr.TooLarge, match="paths"):
        sr.effects.path_specific(dense)
    names = [f"V{i}" for i in range(30)]
    vote = sr.Model(f"Y = {' + '.join(f'{i + 1}*{name}' for i, name in enumerate(names))} > 10")
    with pytest.raises(sr.TooLarge):
        sr.effects.responsibility(vote, dict.fromkeys(names, 0), dict.fromkeys(names, 1), budget=0.2)
