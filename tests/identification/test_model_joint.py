import itertools
import random
from fractions import Fraction

import pytest
import sympy

import symrsv as sr
from tests.test_attribute import random_model

FRONT_DOOR = sr.Model("""
    U = Bernoulli(u)
    X = Bernoulli(x1 if U else x0)
    M = Bernoulli(m1 if X else m0)
    Y = Bernoulli((a if M else b) if U else (c if M else d))
""")


@pytest.mark.parametrize("seed", range(8))
def test_the_joint_is_the_product_of_the_tables(seed):
    truth = random_model(random.Random(seed), 4)
    joint = truth.model.joint(truth.observed[::-1])
    assert joint.variables == truth.observed[::-1]
    for states in itertools.product([0, 1], repeat=4):
        assert joint.probability(dict(zip(truth.observed, states, strict=True))) == truth.table[states]


def test_the_front_door_formula_holds_with_symbols():
    formula = sr.identify(FRONT_DOOR.diagram([], hidden="U"), "X", "Y")
    observed, truth = FRONT_DOOR.joint(["X", "M", "Y"]), FRONT_DOOR.joint(do={"X": 1}).probability({"Y": 1})
    assert sympy.cancel(formula.evaluate(observed, {"X": 1, "Y": 1}) - truth) == 0
    assert sympy.cancel(observed.probability({"Y": 1}, {"X": 1}) - truth) != 0


def test_states_of_each_kind():
    model = sr.Model('K = Binomial(2, p); H = K/10; C = "big" if K > X else "small"; T = Normal(0, 1) > 0')
    joint = model.joint(params={"p": 0.5}, do={"X": 1})
    assert joint.states["H"] == [0, Fraction(1, 10), Fraction(1, 5)] and joint.states["X"] == [0, 1]
    assert joint.probability({"C": "big", "T": 1}) == joint.probability({"H": 0.1}) / 4 == Fraction(1, 8)
    assert sum(row[-1] for row in joint.table().rows) == 1


def test_attribute_stays_exact_on_fractional_states():
    model = sr.Model("X = Bernoulli(1/2); Y = Bernoulli(p)*X/3")
    assert (
        sr.attribute(model.diagram([]), model.joint(), {"X": 0}, {"X": 1}, "Y").total == sympy.Symbol("p") / 3
    )


def test_a_long_chain_is_summed_out_on_the_way():
    chain = sr.Model("K[0] = Bernoulli(1/2)\nK[t] = Bernoulli(K[t-1]/2) for t in 1..60")
    assert chain.joint("K[60]").probability({"K[60]": 1}) == Fraction(1, 2**61)


@pytest.mark.parametrize(
    ("text", "options", "error", "message"),
    [
        ("Y = Normal(0, 1)", {}, sr.NotApplicable, "Y takes infinitely many values"),
        ("Y = Poisson(1)", {}, sr.NotApplicable, "finite noise"),
        ("Y = X + Bernoulli(1/2)", {}, sr.NotApplicable, "depend on X"),
        ("Y = Bernoulli(X)", {"nodes": ["X", "Y"]}, sr.ModelError, "X has no equation"),
        ("Y = Bernoulli(1/2)", {"nodes": "y"}, sr.ModelError, "Did you mean Y"),
        ("Y = Bernoulli(1/2)", {"nodes": ["Y", "Y"]}, sr.ModelError, "only once"),
        ("Y = Bernoulli(1/2)", {"do": ["Y"]}, sr.ModelError, "must map"),
        ("X = Bernoulli(1/2); Y = 1/X", {}, sr.UndefinedValue, "X = 0"),
        ("X[i] = Bernoulli(1/2) for i in 1..40", {}, sr.TooLarge, "100,000 rows"),
    ],
)
def test_bad_calls(text, options, error, message):
    with pytest.raises(error, match=message):
        sr.Model(text).joint(**options)
