import itertools
import random
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy

import symrsv as sr
from tests.identification.oracles import RandomModel, random_diagram, random_query

BACK_DOOR = sr.identify(sr.read_graph("example:back-door"), "X", "Y")
NAPKIN = sr.identify(sr.read_graph("example:napkin"), "X", "Y")
AT = {"X": 1, "Y": 1}


def exact(counts, variables):
    counts = np.array(counts)
    return sr.Joint(counts.astype(object) * Fraction(1, int(counts.sum())), variables)


def test_exact_tables_give_exact_values():
    value = BACK_DOOR.evaluate(exact(np.arange(1, 9).reshape(2, 2, 2), ["Z", "X", "Y"]), AT)
    assert value.is_Rational and value == Fraction(10, 36) * Fraction(4, 7) + Fraction(26, 36) * Fraction(
        8, 15
    )


def test_symbolic_tables():
    p, a, b = sympy.symbols("p a b")
    table = [
        [[z * x * (1 - y), z * x * y] for x, y in pair]
        for z, pair in [(1 - p, [(1 - a, a), (a, a)]), (p, [(1 - b, a), (b, b)])]
    ]
    assert sympy.expand(BACK_DOOR.evaluate(sr.Joint(table, ["Z", "X", "Y"]), AT) - ((1 - p) * a + p * b)) == 0


def test_symbolic_tables_may_hold_decimals_and_identities():
    p = sympy.Symbol("p")
    effect = sr.identify(sr.Diagram("X -> Y"), "X", "Y")
    decimals = [[0.3 * p, 0.7 * p], [0.1 * (1 - p), 0.2 * (1 - p) + 0.7 * (1 - p)]]
    assert effect.evaluate(sr.Joint(decimals, ["X", "Y"]), {"X": 0, "Y": 1}) == Fraction(7, 10)
    angles = [[sympy.sin(p) ** 2, 0], [0, sympy.cos(p) ** 2]]
    assert effect.evaluate(sr.Joint(angles, ["X", "Y"]), AT) == 1


@pytest.mark.parametrize("dtype", [np.float32, float])
@pytest.mark.parametrize("state", [0.1, np.float32(0.1), Fraction(1, 10), sympy.Rational(1, 10), "1e-1"])
def test_a_decimal_state_in_any_spelling(dtype, state):
    joint = sr.Joint.from_data({"X": np.array([0, 0.1, 0.1], dtype), "Y": [0, 0, 1]})
    assert sr.identify(sr.Diagram("X -> Y"), "X", "Y").evaluate(joint, {"X": state, "Y": 1}) == 0.5


def test_q_takes_its_variables_together_or_one_by_one():
    assert sr.Q("A", "B") == sr.Q(["B", "A"]) == sr.Q["A", "B"] != sr.Q("A")
    assert str(sr.Q("A", "B").subs("A", 1)) == "Q[A=1,B]"


def test_data_keep_their_own_states():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "Z": rng.choice([0.5, 2.0, 7.0], 500),
            "X": rng.choice(["pill", "none"], 500),
            "Y": rng.random(500) < 0.3,
        }
    )
    expected = (frame[frame.X == "pill"].groupby("Z").Y.mean() * frame.Z.value_counts(normalize=True)).sum()
    for data in frame, frame.astype("category"), frame.to_dict("list"):
        at = {sympy.Symbol("X"): "pill", "Y": True}
        assert BACK_DOOR.evaluate(sr.Joint.from_data(data), at) == pytest.approx(expected)


def test_an_empty_cell_matters_only_if_the_value_needs_it():
    counts = np.ones((3, 2, 2), dtype=int)
    counts[2] = 0
    assert BACK_DOOR.evaluate(exact(counts, ["Z", "X", "Y"]), AT) == Fraction(1, 2)
    counts[1, 1] = 0
    joint = exact(counts, ["Z", "X", "Y"])
    assert BACK_DOOR.evaluate(joint, {"X": 0, "Y": 1}) == Fraction(1, 2)
    with pytest.raises(sr.UndefinedValue, match="X=1, Z=1, which has probability 0"):
        BACK_DOOR.evaluate(joint, AT)
    frame = {"Z": ["a", "a", "b"], "X": [0, 1, 0], "Y": [0, 1, 1]}
    with pytest.raises(sr.UndefinedValue, match="X=1, Z='b', which has no rows"):
        BACK_DOOR.evaluate(sr.Joint.from_data(frame), AT)


def test_an_intervention_may_bring_about_states_that_never_occur():
    """X=1 and M=1 never occur, and Y=1 needs M=1. So nothing shows how often X=1 would cause Y=1."""
    counts = np.zeros((2, 2, 2, 2), dtype=int)
    counts[:, 0, 0, 0] = 1
    effect = sr.identify(sr.Diagram("X -> M -> Y; X <-> Y; W -> M"), "X", "Y")
    with pytest.raises(sr.UndefinedValue, match="X=1, which has probability 0"):
        effect.evaluate(exact(counts, ["W", "X", "M", "Y"]), AT)
    assert effect.evaluate(exact(counts, ["W", "X", "M", "Y"]), {"X": 0, "Y": 0}) == 1


def test_a_state_that_the_effect_does_not_involve_is_no_condition():
    joint = exact(np.arange(1, 9).reshape(2, 2, 2), ["Z", "X", "Y"])
    with pytest.warns(UserWarning, match="as given"):
        assert BACK_DOOR.evaluate(joint, AT | {"Z": 0}) == BACK_DOOR.evaluate(joint, AT)


def test_an_idle_variable_takes_a_state_with_support():
    counts = np.arange(1, 17).reshape(2, 2, 2, 2)
    counts[:, 1, 1] = 0
    counts[:, 1, 0] *= 100
    joint = exact(counts, ["W", "Z", "X", "Y"])
    assert NAPKIN.idle == ["Z"] and "does not depend on Z" in str(NAPKIN)
    assert NAPKIN.evaluate(joint, AT) == NAPKIN.evaluate(joint, AT | {"Z": 0})
    with pytest.raises(sr.UndefinedValue, match="X=1, Z=1"):
        NAPKIN.evaluate(joint, AT | {"Z": 1})


@pytest.mark.parametrize("seed", range(60))
def test_with_zeros_a_value_is_right_or_undefined(seed):
    rng = random.Random(seed)
    diagram = random_diagram(rng, 5, 0.5, 0.15)
    model = RandomModel(diagram, seed)
    for node in rng.sample(model.nodes, 2):
        table = model.tables[node][0].reshape(-1, 2)
        table[rng.sample(range(len(table)), (len(table) + 1) // 2)] = rng.choice([(0, 1), (1, 0)])
    model.q.cache_clear()
    joint = sr.Joint(model.q(frozenset(model.nodes)), model.nodes)
    query = random_query(rng, model.nodes, seed % 2)
    result = sr.identify(diagram, *query)
    with np.errstate(invalid="ignore"):
        truth = np.broadcast_to(model.effect(*query), model.observed.shape)
    for states in itertools.product([0, 1], repeat=5 * result.identifiable):
        at = {node: state for node, state in zip(model.nodes, states, strict=False) if node in sum(query, [])}
        try:
            value = result.evaluate(joint, at)
        except (sr.UndefinedValue, sr.NotIdentifiable):
            continue
        assert np.isnan(truth[states]) or value == pytest.approx(truth[states])


def test_the_full_table_is_never_built():
    """Seventy confounders have 2**70 combinations, of which the data hold a few."""
    rng = np.random.default_rng(0)
    group, x, y = rng.integers(5, size=2000), rng.integers(2, size=2000), rng.integers(2, size=2000)
    columns = {f"Z{number}": (group + number) % 5 < 2 for number in range(70)}
    diagram = sr.Diagram("X -> Y;" + ";".join(f"X <- {name} -> Y" for name in columns))
    value = sr.identify(diagram, "X", "Y").evaluate(sr.Joint.from_data(columns | {"X": x, "Y": y}), AT)
    assert value == pytest.approx(BACK_DOOR.evaluate(sr.Joint.from_data({"Z": group, "X": x, "Y": y}), AT))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sr.Joint([0.5, 0.6], ["X"]), "sums to 1.1"),
        (lambda: sr.Joint([1, 2], ["X"]), "sums to 3"),
        (lambda: sr.Joint([1.5, -0.5], ["X"]), "negative"),
        (lambda: sr.Joint([np.nan, 1], ["X"]), "not a number"),
        (lambda: sr.Joint([sympy.I, 1 - sympy.I], ["X"]), "not a number"),
        (lambda: sr.Joint([[0.5, 0.5]], {"X", "Y"}), "no order"),
        (
            lambda: BACK_DOOR.evaluate(exact(np.ones((2, 2, 2), int), list("XYZ")), AT | {"X": pd.NA}),
            "no state",
        ),
        (lambda: sr.Joint(["a", "b"], ["X"]), "holds probabilities"),
        (lambda: sr.Joint([[1], [0, 0]], ["X", "Y"]), "ragged"),
        (lambda: sr.Joint([0.5, 0.5], ["X", "Y"]), "one variable for each axis"),
        (lambda: sr.Joint([[0.5, 0.5]], ["X", "X"]), "Two variables"),
        (lambda: sr.Joint.from_data({"X": [0, None]}), "X has a missing value, first in row 2"),
        (lambda: sr.Joint.from_data({"X": []}), "no rows"),
        (lambda: sr.Joint.from_data({"X": [0], "Y": [0, 1]}), "one length"),
        (lambda: sr.Joint.from_data("data.csv"), "DataFrame"),
        (lambda: BACK_DOOR.evaluate(np.ones(2), AT), "needs a Joint"),
        (lambda: BACK_DOOR.evaluate(exact(np.ones((2, 2), int), ["X", "Y"]), AT), "no variable Z"),
        (
            lambda: BACK_DOOR.evaluate(exact(np.ones((2, 2, 2), int), list("XYZ")), {"X": 1}),
            "needs a state for Y",
        ),
        (
            lambda: BACK_DOOR.evaluate(exact(np.ones((2, 2, 2), int), list("XYZ")), AT | {"X": 2}),
            "no state '2'",
        ),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(sr.Error, match=message):
        build()
