"""The stated error covers the true one, on every edge of at least 95% of the models that get an answer."""

import pytest

import symrsv as sr
from tests.interpolation.models import KINDS, by_definition, metric_tree, random_model, stock_model


def covered(model, truth):
    """Whether each edge lies within its stated error, or None if the method steps aside."""
    try:
        flow = sr.estimate(model, method="interpolation", budget=5)
    except sr.NotApplicable:
        return None
    return all(abs(value - float(truth[edge])) <= flow.stderr[edge] for edge, value in flow.edges.items())


def check(verdicts, least_answered):
    answered = [verdict for verdict in verdicts if verdict is not None]
    assert len(answered) >= least_answered * len(verdicts)
    assert sum(answered) >= 0.95 * len(answered)


def test_the_reference_is_the_exact_answer():
    model = random_model("cornered", seed=3, players=9)
    truth = by_definition(model)
    for edge, value in sr.rsv(model).edges.items():
        assert truth[edge] == pytest.approx(float(value), abs=1e-13)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("count", "players"), [(20, 17), pytest.param(200, 21, marks=pytest.mark.slow)])
def test_random_models(kind, count, players):
    models = [random_model(kind, seed, players) for seed in range(count)]
    check([covered(model, by_definition(model)) for model in models], least_answered=0.8)


@pytest.mark.parametrize("jumps", [False, True])
@pytest.mark.parametrize("count", [6, pytest.param(80, marks=pytest.mark.slow)])
def test_deep_stocks_with_corners_and_jumps(jumps, count):
    models = [stock_model(seed, jumps) for seed in range(count)]
    check([covered(model, sr.rsv(model).edges) for model in models], least_answered=0.9)


@pytest.mark.parametrize("operations", ["*/+", "*/", "*/+-"])
@pytest.mark.parametrize("count", [10, pytest.param(200, marks=pytest.mark.slow)])
def test_random_trees(operations, count):
    models = [metric_tree(seed, 15, operations) for seed in range(count)]
    verdicts = []
    for model in models:
        try:
            truth = by_definition(model)
        except sr.UndefinedValue:  # a difference that is 0 in some world divides
            continue
        verdicts.append(covered(model, truth))
    check(verdicts, least_answered=0.5 if "-" in operations else 1)


@pytest.mark.parametrize("bend", ["max(0, {})", "({} > 0)", "sigmoid(60*({}))"])
def test_a_bend_that_only_rare_worlds_reach(bend):
    """Nearly all of 19 sources must be on, which few random futures see."""
    steps = [1 + (7 * t) % 4 for t in range(19)]
    model = sr.Model(f"""
        step = {steps}
        q[t]: 0 -> 1                      for t in 1..19
        S[0] = 0
        S[t] = S[t-1] + step[t]*q[t]      for t in 1..19
        Y = S[19]/10 + {bend.format(f"S[19] - {sum(steps) - 3.5}")} + q[1]*q[19]
    """)
    assert covered(model, by_definition(model)) is not False


@pytest.mark.parametrize("outcome", ["x + Phi(40*(M - 0.4))", "x/1000 + Phi(40*(M - 4.5))", "exp(2*M)*x"])
def test_a_steep_rise_between_the_points_of_a_gauss_rule(outcome):
    model = sr.Model(f"x: 0 -> 0.1; M = x + Normal(0, 1); Y = {outcome}")
    assert covered(model, sr.rsv(model).edges) is not False


def test_rounding_that_a_model_magnifies_is_stated():
    model = sr.Model("""
        X[0]: 0.3 -> 0.4
        X[t] = 2*min(X[t-1], 1 - X[t-1])*0.99   for t in 1..70
    """)
    assert covered(model, sr.rsv(model).edges) is not False
