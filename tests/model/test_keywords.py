"""The keywords that every call shares: assumptions, states, weights, and the signature itself."""

import inspect
from fractions import Fraction

import pandas as pd
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import symrsv as sr
from symrsv.cli import main
from symrsv.model.call import Setting, takes_call
from symrsv.model.parser import parse_assumptions

CHANGE = {"X": 0}, {"X": 1}
ANSWER = 'R = "Yes" if Bernoulli(1/4 + X/2) else "No"'


@takes_call(without=["groups"])
def echo(model, background=None, foreground=None, *, seed=0, **setting):
    """Give the keywords back.

    Parameters
    ----------
    seed : int
        Unused.

    Returns
    -------
    dict
    """
    return setting


def test_the_shared_keywords_are_shown():
    names = ["model", "background", "foreground", "seed", *Setting.__annotations__]
    names.remove("groups")
    assert list(inspect.signature(echo).parameters) == names
    described = echo.__doc__.partition("Returns")[0].splitlines()
    assert [line.partition(" : ")[0] for line in described if " : " in line] == names
    assert echo(None, params={}) == {"params": {}}


@pytest.mark.parametrize("kind", [sr.Error, TypeError])
def test_an_unknown_keyword(kind):
    with pytest.raises(kind, match="echo has no keyword parms. Did you mean params"):
        echo(None, parms={})
    with pytest.raises(kind, match="no keyword groups. It takes"):
        echo(None, groups={})
    with pytest.raises(kind, match="Model has no keyword size. Did you mean sizes"):
        sr.Model("Y = X", size={})


RELATIONS = st.sampled_from(["<", "<=", ">", ">=", "!=", "=="])


@given(st.lists(st.tuples(RELATIONS, st.integers(-2, 2), st.booleans()), min_size=1, max_size=3))
def test_assumptions_admit_what_python_does(claims):
    parts = [f"a {sign} {number}" if left else f"{number} {sign} a" for sign, number, left in claims]
    values = [Fraction(k, 2) for k in range(-5, 6)]
    admitted = [value for value in values if eval(" and ".join(parts), {"a": value})]
    text = f"assume {', '.join(parts)}; Y = a*X"
    if not admitted:
        with pytest.raises(sr.ModelError, match="no value"):
            sr.Model(text)
        return
    model = sr.Model(text)
    assert model.assumptions == parse_assumptions(", ".join(parts))
    assert sr.Model(str(model)) == model != sr.Model("Y = a*X")
    for value in values:
        if value in admitted:
            assert sr.rsv(model, *CHANGE, params={"a": value}).total == value
        else:
            with pytest.raises(sr.ModelError, match="assumes"):
                sr.rsv(model, *CHANGE, params={"a": value})


@pytest.mark.parametrize(
    ("change", "keywords"),
    [
        (CHANGE, {"params": {"a": "1 - sqrt(2)"}}),
        (CHANGE, {"params": {"a": "b", "b": 0}}),
        (CHANGE, {"observed": {"a": -1}}),
        (CHANGE, {"population": pd.DataFrame({"a": [1, -1]})}),
        (CHANGE, {"params": {"a": "b"}, "population": pd.DataFrame({"b": [1, -1]})}),
        (({"X": 0, "a": 1}, {"a": 0}), {}),
        (({"X": 0}, {"X": "x1"}), {"params": {"x1": 1}}),
    ],
)
def test_values_against_an_assumption_are_refused(change, keywords):
    with pytest.raises(sr.ModelError, match="assumes"):
        sr.rsv(sr.Model("assume a > 0, x1 > 1; Y = a*X"), *change, **keywords)


def test_assumptions_follow_a_symbol_and_decide_signs():
    model, b = sr.Model("assume a < 0; Y = abs(a*X)"), sympy.Symbol("b")
    assert sr.rsv(model, *CHANGE, params={"a": "b"}).total == -b
    assert sr.rsv(sr.Model("assume b > 0; Y = abs(X)"), {"X": 0}, {"X": "b"}).total == b


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("assume a > b", "plain numbers"),
        ("assume a", "plain numbers"),
        ("assume Y > 0", "node"),
        ("assume a > 1; a = 1", "default"),
    ],
)
def test_bad_assumptions(text, advice):
    with pytest.raises(sr.ModelError, match=advice):
        sr.Model(f"Y = a*X; {text}")


def test_a_state(tmp_path, capsys):
    assert sr.rsv(sr.Model(ANSWER), *CHANGE, state="No").total == Fraction(-1, 2)
    assert sr.rsv(
        sr.Model(ANSWER + "; S = R"), *CHANGE, state="Yes", observed={"X": 0, "S": "No"}
    ).after == Fraction(2, 3)
    assert sr.rsv(sr.Model("Y = Binomial(2, X/2)"), *CHANGE, state=2).total == Fraction(1, 4)
    (tmp_path / "m.txt").write_text(ANSWER)
    call = ["flow", str(tmp_path / "m.txt"), "--change", "X=0:1", "--state", "Yes"]
    assert main([*call, "--functional", "variance"]) == 0
    assert "3/16" in capsys.readouterr().out
    assert main([*call, "--functional", "logodds"]) == 2
    assert "Did you mean log-odds" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "state", "advice"),
    [(ANSWER, None, "state=.*No, Yes"), (ANSWER, "yes", "Did you mean Yes"), ("Y = X", "Yes", "a number")],
)
def test_bad_states(text, state, advice):
    with pytest.raises(sr.ModelError, match=advice):
        sr.rsv(sr.Model(text), *CHANGE, state=state)


@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(0, 3)), min_size=1, max_size=5))
def test_a_weight_repeats_its_row(rows):
    rows = [*rows, (1, 1)]
    weighted = pd.DataFrame([(w, times / 10) for w, times in rows], columns=["w", "wt"])
    repeated = pd.DataFrame({"w": [w for w, times in rows for _ in range(times)]})
    call = sr.Model("M = X + w; Y = M*X*w"), *CHANGE
    expected = sr.rsv(*call, population=repeated, functional="variance").edges
    assert sr.rsv(*call, population=weighted, weights="wt", functional="variance").edges == expected


@pytest.mark.parametrize(
    ("cells", "column", "advice"),
    [
        ([1, -1], "wt", "negative"),
        ([1, None], "wt", "no value in row 1"),
        ([1, float("inf")], "wt", "finite"),
        (["1", "a"], "wt", "number"),
        ([0, 0], "wt", "is 0"),
        ([1, 1], "WT", "Did you mean wt"),
        ([1, 1], [1, 1], "name of a column"),
    ],
)
def test_bad_weights(cells, column, advice):
    with pytest.raises(sr.ModelError, match=advice):
        sr.rsv(
            sr.Model("Y = w*X"), *CHANGE, population=pd.DataFrame({"w": [1, 2], "wt": cells}), weights=column
        )


@pytest.mark.parametrize("kind", ["Float32", "float32", "float32[pyarrow]", "float64[pyarrow]", "category"])
def test_a_cell_is_the_decimal_that_it_prints_as(kind):
    rows = pd.DataFrame({"w": [0.1, 0.2, 0.2], "wt": [0.1, 0.2, 0.3]}).astype(kind)
    assert sr.rsv(sr.Model("Y = w*X"), *CHANGE, population=rows, weights="wt").total == Fraction(11, 60)
