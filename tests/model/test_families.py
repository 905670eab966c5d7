"""Families, sizes, lists and long chains, against the same models written out in full."""

import pickle
import random
from contextlib import suppress
from fractions import Fraction

import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import symrsv as sr
from symrsv.cli import main

GROWTH = """T = 20  # years
assume s > 0, 0 < d < 1
K[0]: 1 -> 3
K[t] = (1 - d)*K[t-1] + s*K[t-1]**0.3    for t in 1..T"""
CHANGE = {"X": 0}, {"X": 1}


@pytest.mark.parametrize(
    ("family", "written_out"),
    [
        ("K[t] = t*K[t-1] + X for t in 1..2", "`K[1]` = 1*`K[0]` + X; `K[2]` = 2*`K[1]` + X"),
        ("Y = K[T]/T; T = 2; K[t] = X for t in T..T", "Y = `K[2]`/2; `K[2]` = X"),
        ("H[i, j] = X for i in 1..2 for j in i..2", "`H[1,1]` = X; `H[1,2]` = X; `H[2,2]` = X"),
        ("H[i,j] = X for i in 1..2 for j in 1..2 if i != j", "`H[1,2]` = X; `H[2,1]` = X"),
        ("K[-t] = X for t in -1..0", "`K[1]` = X; `K[0]` = X"),
        ("K[t] = K[t-1] if t > 1 else X for t in 1..2", "`K[1]` = X; `K[2]` = `K[1]`"),
        ("K[t] = K[floor(t/2)] for t in 2..3", "`K[2]` = `K[1]`; `K[3]` = `K[1]`"),
        ("n = 3; m = n - 1; Y = sum(X for i in m..n)", "Y = X + X"),
        ("w = [4, 0.5,]; Y = sum(w[i]*X for i in 1..2)", "`w[1]` = 4; `w[2]` = 0.5; Y = `w[1]`*X + `w[2]`*X"),
        ("w = [[1, 2],\n [3]]; Y = w[2,1]*X", "`w[1,1]` = 1; `w[1,2]` = 2; `w[2,1]` = 3; Y = `w[2,1]`*X"),
        ("n = [1, 2]; G[g] = sum(X for i in 1..n[g]) for g in 1..2", "`G[1]` = X; `G[2]` = X + X"),
        ("Z[i]: 0 -> i for i in 1..2; Y = Z[1]*Z[2]", "`Z[1]`: 0 -> 1; `Z[2]`: 0 -> 2; Y = `Z[1]`*`Z[2]`"),
        ("Z: 0 -> [1, 2]; Y = Z[1]*Z[2]", "`Z[1]`: 0 -> 1; `Z[2]`: 0 -> 2; Y = `Z[1]`*`Z[2]`"),
        ("Y = sum(Normal(X, i) for i in 1..2)", "Y = Normal(X, 1) + Normal(X, 2)"),
        ("T = 2; outcome K[T]; K[t] = X for t in 1..T", "outcome `K[2]`; `K[1]` = X; `K[2]` = X"),
        ("assume a[i] > i for i in 1..1; Y = a[1]*X", "assume `a[1]` > 1; Y = `a[1]`*X"),
        ("n = 1; assume n > 0; Y = sum(X for i in 1..n)", "Y = X"),
        ("for[in] = sum*in for in in 1..1", "`for[1]` = sum*1"),
    ],
)
def test_a_family_is_its_members(family, written_out):
    model = sr.Model(family)
    assert model == sr.Model(written_out) == sr.Model(str(model)) == pickle.loads(pickle.dumps(model))


@given(
    st.sampled_from(["sum", "prod", "min", "max", "any", "all"]),
    st.lists(st.integers(-2, 2), min_size=1, max_size=4),
    st.integers(0, 4),
)
def test_reductions_are_pythons(name, values, count):
    count = min(count, len(values))
    model = f"w = {values}; Y = X*{name}(w[i] for i in 1..{count})"
    if count == 0 and name in ("min", "max"):
        with pytest.raises(sr.ModelError, match="empty"):
            sr.Model(model)
    else:
        reduce = {"sum": sum, "prod": sympy.prod, "min": min, "max": max, "any": any, "all": all}[name]
        assert sr.rsv(sr.Model(model), *CHANGE).total == int(reduce(values[:count]))


def test_sizes(tmp_path, capsys):
    assert str(sr.Model(GROWTH)) == GROWTH
    model = sr.Model(GROWTH, sizes={"T": 3})
    assert model.outcome == "K[3]" and model == pickle.loads(pickle.dumps(model))
    assert sr.Model(str(model), sizes={"T": 20}) == sr.Model(GROWTH)
    assert sr.Model(str(sr.Model(GROWTH, "K[2]"))).outcome == "K[2]"
    (tmp_path / "growth.txt").write_text(GROWTH)
    assert sr.Model.read(tmp_path / "growth.txt", sizes={"T": 3}) == model
    assert (
        main(["flow", str(tmp_path / "growth.txt"), "--size", "T=1", "--set", "s=1", "--set", "d=0.5"]) == 0
    )
    assert "K[0] -> K[1]" in capsys.readouterr().out


def test_a_size_is_fixed_when_the_model_is_read():
    model = sr.Model("n = 2; Y = sum(X*w for i in 1..n)/n")
    with pytest.raises(sr.ModelError, match="sizes="):
        sr.rsv(model, *CHANGE, params={"n": 3})
    assert sr.rsv(model, *CHANGE, population=pd.DataFrame({"n": [7], "w": [3]})).total == 3


def test_subs_takes_a_list_as_params_does():
    flow = sr.rsv(sr.Model("X: 0 -> 1; Y = sum(i*v[i]*X for i in 1..2)"))
    assert flow.subs(v=[3, 4]).total == 11
    assert flow.subs({sympy.IndexedBase("v"): pd.Series([3, 4]).to_numpy()}).total == 11
    with pytest.raises(sr.ModelError, match=r"no parameter v\[3\]"):
        flow.subs(v=[3, 4, 5])


def test_lists_as_values():
    model = sr.Model("w = [4, 3]; Y = sum(w[i]*X[i] for i in 1..2)")
    flow = sr.rsv(model, {"X": [0, 0]}, {"X": (1, 2)}, params={"w": [5, "b"]})
    assert (flow["X[1]"], flow["X[2]"]) == (5, 2 * sympy.Symbol("b"))
    with pytest.raises(sr.ModelError, match=r"family: name its members, such as X\[1\]"):
        sr.rsv(model, *CHANGE)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("K[t] = K[t-1] + X for t in 1..3", r"K\[0\] has no equation.*K\[1\] to K\[3\].*off by one"),
        ("K[1] = X; Y = K[2]", r"K\[2\] has no equation"),
        ("w = [1, 2]; Y = X*sum(w[i] for i in 0..2)", r"w\[0\] has no equation"),
    ],
)
def test_an_index_off_by_one(text, advice):
    with pytest.raises(sr.ModelError, match=advice):
        sr.rsv(sr.Model(text), *CHANGE, outcome=sr.Model(text).sinks[-1])


def test_a_member_may_be_a_parameter():
    text = "K[t] = X*K[t-1]*a[t] for t in 1..1"
    start, slope = sympy.Symbol("K[0]"), sympy.Symbol("a[1]")
    assert sr.rsv(sr.Model("parameter K[0]\n" + text), *CHANGE).total == start * slope
    assert sr.rsv(sr.Model(text), *CHANGE, params={"K[0]": 2}).total == 2 * slope


@pytest.mark.parametrize(
    ("text", "sizes", "advice"),
    [
        ("K[t/2] = X for t in 1..2", {}, "whole number, not 1/2"),
        ("K[t] = X for t in 1..2.5", {}, "whole number"),
        ("K[t] = X for t in 1..T", {}, "T = 10"),
        ("T = 0.5; K[t] = X for t in 1..T", {}, "whole number"),
        ("M = X; Y = K[M]", {}, "whole number"),
        ("K[t] = X", {}, "for t in"),
        ("K = X for t in 1..2", {}, "index of the range"),
        ("K[t] = X for t in 1:3", {}, r"1\.\.T"),
        ("K[t] = X for t in range(3)", {}, r"1\.\.T"),
        ("K[t] = X for t in 1..2 for t in 1..2", {}, "outer range"),
        ("K[1][2] = X", {}, "one pair"),
        ("Y = exp(X for t in 1..2)", {}, "sum"),
        ("Y = sum(X, 1)", {}, "for i in"),
        ("Y = [X + 1]*2", {}, "round brackets"),
        ("n = m; m = n; Y = K[n]", {}, "each other"),
        ("T = 1; T = 2; Y = K[T]", {}, "one default"),
        ("X: [0, 0] -> [1]; Y = X[1]", {}, "length"),
        (GROWTH + "\nassume T > 1", {"T": 1}, "contradict"),
        (GROWTH, {"t": 3}, "Did you mean T"),
        (GROWTH, {"T": 2.5}, "whole number"),
        ("Y = X", {"T": 2}, "No range"),
    ],
)
def test_mistakes(text, sizes, advice):
    with pytest.raises(sr.ModelError, match=advice):
        sr.Model(text, sizes=sizes)


@pytest.mark.parametrize(
    "text",
    [
        "K[t] = X for t in 1..1000001",
        "K[t] = X for t in 1..10**30",
        "K[t] = X for t in -10**18..10**18",
        "H[i,j] = X for i in 1..10**4 for j in 1..10**4",
        "H[i,j] = X for i in 1..10**6 for j in 1..i",
        "A[i] = X for i in 1..600000; B[i] = X for i in 1..600000",
        "Y[j] = sum(X for i in 1..10**5) for j in 1..10**5",
        "Y = sum(sum(X for j in 1..i) for i in 1..10**6)",
        "Y = " + "K[" * 300 + "1" + "]" * 300,
        "w = " + "[" * 300 + "1" + "]" * 300,
        "Y = " + "sum(" * 300 + "X" + " for i in 1..1)" * 300,
        "Y = " + "sum(" * 150 + "X" + "".join(f" for i{k} in 1..2)" for k in range(150)),
    ],
    ids=lambda text: text[:40],
)
def test_limits(text):
    with pytest.raises(sr.TooLarge):
        sr.Model(text)


PIECES = [
    *"[](),:=-+*.\n;012Xtn",
    "..",
    "K[",
    " for t in ",
    " for ",
    " in ",
    " if ",
    " else ",
    "sum(",
    "any(",
]
PIECES += [
    "min(",
    "assume ",
    "parameter ",
    "outcome ",
    "function ",
    "->",
    ">",
    "1..n",
    "n = 2\n",
    "t..n",
    '"a"',
]
STARTS = [
    "",
    "Y = ",
    "K[t] = X",
    "n = 2; K[t] = X for t in 1..n",
    "Y = sum(X",
    "Y = X; w = [",
    "Y = X; assume ",
]


@settings(max_examples=1500)
@given(st.sampled_from(STARTS), st.lists(st.sampled_from(PIECES), max_size=9))
def test_any_text_gives_a_model_or_an_error(start, pieces):
    try:
        model = sr.Model(start + "".join(pieces))
    except sr.Error:
        return
    assert sr.Model(str(model)) == model
    with suppress(sr.Error):
        sr.rsv(model, *CHANGE, budget=1)


def random_table(rng, rows):
    forms = rng.choice([["M < {}", "M <= {}"], ["M == {}"], ["{} <= M < {}", "M > {} and M < {}", "{} == M"]])
    forms += rng.choice([[], [], ["M != {}", "X*M > {}"]])
    tests = [rng.choice(forms).format(rng.randint(-3, 9), rng.randint(0, 12)) for _ in range(rows)]
    values = [rng.choice(["{}", "{}*M", "X - {}"]).format(rng.randint(0, 9)) for _ in range(rows)]
    return "".join(f"{value} if {test} else " for value, test in zip(values, tests, strict=True)) + "7"


@pytest.mark.parametrize("seed", range(12))
def test_a_long_chain_takes_the_first_row_that_holds(seed):
    table = random_table(random.Random(seed), 40)
    noisy = sr.rsv(sr.Model(f"M = DiscreteUniform(0, 23)/2 - X; Y = {table}"), *CHANGE)
    for x, level in (0, noisy.before), (1, noisy.after):
        assert level == Fraction(sum(eval(table, {"X": x, "M": Fraction(k, 2) - x}) for k in range(24)), 24)
    for m in range(-4, 13, 3):
        assert sr.rsv(
            sr.Model(f"Y = {table}"), {"M": m}, params={"X": 2} if "X" in table else {}
        ).before == eval(table, {"X": 2, "M": m})


def test_brackets_do_not_change_a_chain():
    rows = [f"{i} if X < {i} else " for i in range(50)]
    assert sr.Model("Y = " + "(".join(rows) + "0" + ")" * 49) == sr.Model("Y = " + "".join(rows) + "0")


def test_a_thousand_rows_in_both_engines():
    rows = "".join(f"{i * i % 17} if M < {i} else " for i in range(1000))
    model = sr.Model(f"M = 700*X + 3; Y = {rows}log(M - 5000)")
    for engine in sr.rsv, sr.estimate:
        assert float(engine(model, *CHANGE).total) == 704**2 % 17 - 16
    assert pickle.loads(pickle.dumps(model)) == model
    assert sr.rsv(sr.Model(model.equations), *CHANGE).total == 704**2 % 17 - 16
    noisy = sr.Model(f"M = Uniform(0, 900) + 50*X; Y = {rows}0")
    shift = sum((i + 900) ** 2 % 17 - i * i % 17 for i in range(1, 51))
    assert sr.rsv(noisy, *CHANGE).total == Fraction(shift, 900)


def test_a_long_chain_of_categories_shares_its_draws():
    rows = "".join(f'"r{i}" if X == {i} else ' for i in range(100))
    coins = "".join(f'Bernoulli({i}/100) if R == "r{i}" else ' for i in range(100))
    model = sr.Model(f'R = {rows}"none"; Y = {coins}0')
    assert sr.rsv(model, {"X": 90}, {"X": 50}, observed={"X": 90, "Y": 1}).after == Fraction(5, 9)
