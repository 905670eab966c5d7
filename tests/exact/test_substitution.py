"""A value put in later gives what `params` gives, or is refused."""

import random

import pytest
import sympy

import symrsv as sr
from symrsv.core.floats import as_float

CHANGE = {"X": 0}, {"X": 1}
a, b, c = sympy.symbols("a b c")


def flow(text, **setting):
    return sr.rsv(sr.Model(text), *CHANGE, **setting)


def numbers(result):
    return [as_float(value) for value in (*result.edges.values(), result.before, result.after)]


def compare(text, points, **setting):
    """Checks each point, and counts those at which `subs` gave an answer."""
    formula, answered = flow(text, **setting), 0
    for point in points:
        point = {name: value for name, value in point.items() if name in formula.outline.parameters}
        try:
            later = formula.subs(point)
        except sr.UndefinedValue:
            continue
        at_once = flow(text, params=point, **setting)
        assert numbers(later) == pytest.approx(numbers(at_once), abs=1e-9), (text, point)
        answered += 1
    return answered


@pytest.mark.parametrize(
    ("text", "setting", "values"),
    [
        ("Y = X*sign(a*Uniform(0, 1))", {}, [0, 1, -1]),
        ("U = Uniform(0, 1); M = a*U; Y = X*U", {"observed": {"M": 3}, "outcome": "Y"}, [1, 0, 6, -4]),
        ("Y = X*(Normal(1, a) > 0)", {}, [0, -1, 2]),
        ("Y = Bernoulli(X/2) or Bernoulli(a)", {}, [-1, 0, 0.5, 1, 2]),
        ("Y = X*a/a", {}, [0, 2]),
        ("M = Uniform(0, a); Y = X*Bernoulli(M)", {}, [-1, 0, 1, 2]),
    ],
)
def test_special_values(text, setting, values):
    assert compare(text, [{"a": value} for value in values], **setting)


def test_a_branch_that_is_not_taken_may_be_undefined():
    result = flow("Y = X*max(log(a), b) if a > 0 else X")
    assert result.subs(a=-1).total == 1
    assert result.subs(b=1).subs(a=0).total == 1
    assert flow("Y = X*(a > 0 and log(a) > 1)").subs(a=-1).total == 0


def test_a_symbol_keeps_its_own_assumptions():
    p, x = sympy.Symbol("p", integer=True), sympy.Symbol("X")
    result = sr.rsv(sr.Model({"Y": sympy.floor(p * x)}), *CHANGE)
    assert result.subs(p=-2).total == -2
    with pytest.raises(sr.UndefinedValue, match="whole number"):
        result.subs(p=-1.5)


def test_assume_makes_subs_refuse_other_values():
    result = flow("assume 0 < a < 1; Y = X*abs(a - 1)")
    assert result.total == 1 - a
    for partly, name in (result, "a"), (result.subs(a="b"), "b"):
        assert partly.subs(name, 0.25).total == sympy.Rational(3, 4)
        for value in (0, 1, 2):
            with pytest.raises(sr.UndefinedValue, match="0 < a < 1"):
                partly.subs(name, value)


def test_shapes_and_decimals_survive():
    result = flow("Y = X*a*(1 + b)**40/(1 - c)")
    assert result.subs(a=2).total == 2 * (1 + b) ** 40 / (1 - c)
    assert flow("Y = X*a/3").map(sympy.N).subs(a=3).total == pytest.approx(1)


FORMS = [
    "{} + {}", "{} - {}", "{}*{}", "{}*{}", "{}/{}", "max({}, {})", "min({}, {})", "abs({})", "sign({})",
    "({} > {})", "({} >= {})", "({} == {})", "sqrt({})", "log({})", "exp({})", "({})**2", "sigmoid({})",
    "Phi({})", "floor({})", "({} if {} > 0 else {})", "({} and {})", "atan({})", "({})**a",
]  # fmt: skip
DRAWS = [
    "Normal(0, b)",
    "Normal(a, 1)",
    "Uniform(0, 1)",
    "Uniform(a, b)",
    "Bernoulli(a)",
    "Exponential(b)",
    "Bernoulli(1/2)",
]


def random_model(generator, draws=()):
    def expression(leaves, depth):
        if not depth or generator.random() < 0.15:
            return generator.choice(leaves)
        form = generator.choice(FORMS)
        return "(" + form.format(*(expression(leaves, depth - 1) for _ in range(form.count("{}")))) + ")"

    leaves, noise = ["X", "X", "a", "b", "a", "1", "2"], ""
    if draws:
        leaves, noise = [*leaves, "U", "U", "U"], f"U = {generator.choice(draws)}; "
    return (
        f"parameter a, b; {noise}M = X*{expression(leaves, 1)}; Y = M + {expression([*leaves, 'M', 'M'], 2)}"
    )


@pytest.mark.parametrize("draws", [(), DRAWS], ids=["plain", "noisy"])
@pytest.mark.parametrize(
    "seeds", [range(40), pytest.param(range(40, 600), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_random_models_at_zero_and_negative_values(draws, seeds):
    answered = 0
    for seed in seeds:
        generator = random.Random(seed)
        text = random_model(generator, draws)
        points = [
            {name: generator.choice([-2, -1, -0.5, 0, 0, 0.5, 1, 1, 2]) for name in "ab"} for _ in range(5)
        ]
        try:
            flow(text)
        except sr.Error:
            continue
        answered += compare(text, points)
    assert answered > len(seeds)
