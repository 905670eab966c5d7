"""A flow builds a formula only when it is read, and behaves as if it had built them all."""

import copy
import json
import pickle
import shlex

import pandas as pd
import pytest
import sympy
from hypothesis import given, settings

import symrsv as sr
from benchmarks import shapes
from symrsv.cli import main
from symrsv.exact import compounding
from symrsv.exact.algebra.expressions import Writer
from tests.exact.test_contract import arguments, seeds
from tests.oracle import random_case

a, b = sympy.symbols("a b")


def test_edges_behave_as_a_dict_of_expressions():
    def edges():
        return sr.rsv(sr.Model("X: 0 -> 1; M = a*X; Y = b*M + 2*X")).edges

    plain = {("X", "M"): a * b, ("M", "Y"): a * b, ("X", "Y"): 2}
    assert isinstance(edges(), dict) and edges() == plain and plain == edges()
    assert edges() != plain | {("X", "Y"): 3}
    for same in dict(edges()), {**edges()}, edges().copy(), {} | edges(), edges() | {}, copy.copy(edges()):
        assert same == plain and all(isinstance(value, sympy.Expr) for value in same.values())
    assert sum(edges().values()) == 2 * a * b + 2 and (("X", "M"), a * b) in edges().items()
    assert list(reversed(edges().values())) == list(dict(edges()).values())[::-1]
    assert edges().get(("X", "M")) == edges().pop(("X", "M")) == pd.Series(edges())["X", "M"] == a * b
    assert repr(edges()) == repr(dict(edges()))


def test_a_huge_flow_is_printed_exported_and_pickled_without_its_formulas(monkeypatch):
    text, *change = shapes.chain(200, "tanh({p}) + sigmoid({p})/2")
    flow = sr.rsv(sr.Model(text), *change)
    write = Writer.__call__
    monkeypatch.setattr(Writer, "__call__", lambda *_: pytest.fail("A formula was written."))
    stored = pickle.dumps(flow)
    assert len(stored) < 200_000
    assert pickle.loads(stored).map(float) == flow.map(float)
    assert flow.parameters == [] and json.dumps(flow.to_dict()) and len(flow.to_frame()) == 200
    monkeypatch.setattr(Writer, "__call__", write)
    assert "~ " in str(flow)
    with pytest.raises(sr.TooLarge):
        _ = flow.total


@pytest.mark.parametrize(
    "equations",
    [
        "M = sigmoid(3*X - 1); Y = log(M + X)*M**(1/3)",
        "M = Normal(10*X, 25); Y = exp(-abs(M))",
        "Y = log(Phi(-40 + X))",
        "M = 2**(sqrt(2)*X); Y = max(M, 3*X)*floor(exp(5*X))/(1 + M)",
        "M = X + Normal(0, 1); Y = sigmoid(M)*X",
    ],
)
def test_decimals_agree_with_the_formulas(equations):
    flow = sr.rsv(sr.Model(equations), {"X": 0}, {"X": 1})
    floats = pickle.loads(pickle.dumps(flow)).map(float)
    for edge, value in flow.edges.items():
        assert floats[edge] == pytest.approx(float(value.evalf(30, maxn=1000)), rel=1e-11)


@settings(max_examples=15)
@given(seeds)
def test_flows_come_back_from_a_pickle_as_they_were(seed):
    flow = sr.rsv(*arguments(random_case(seed, symbolic=True, nodes=2)))
    for original in flow, flow.map(lambda value: value):
        for back in pickle.loads(pickle.dumps(original)), copy.copy(original), copy.deepcopy(original):
            assert back == original and list(back.assumptions) == list(original.assumptions)


def test_a_formula_that_sympy_would_rewrite_is_pickled_as_it_is():
    model = sr.Model("A = max(a + Z, 3); B = log((sqrt(a**2*A**2) > exp(-1))**2); Y = (A >= abs(B)) + X*B")
    flow = sr.rsv(model, {"X": 2, "Z": 1}, {"X": 2, "Z": 3})
    for original in flow, flow.map(lambda value: value):
        assert pickle.loads(pickle.dumps(original)) == original


def test_path_values_show_decimals_for_a_model_in_decimals():
    values = sr.path_values(sr.Model("X: 0 -> 1; M = 0.123*X; Y = X*sigmoid(M)"))
    for same in values, pickle.loads(pickle.dumps(values)):
        assert isinstance(same, dict) and "0.0153556" in str(same) and "sigmoid" not in str(same)


def test_compounding_factors_stay_whole_and_change_no_value(monkeypatch):
    model = sr.Model("""g: g0 -> g1; r: r0 -> r1; F[0] = 1
        F[t] = F[t-1]*(1 - g/12) for t in 1..5
        PV = sum(F[t]/(1 + r)**t for t in 1..5)""")
    flow, values = sr.rsv(model), {"g0": 1, "g1": -2, "r0": 0.5, "r1": 0}
    assert flow.before.count_ops() < 50
    assert flow.subs(values) == sr.rsv(model, params=values).replace(outline=flow.subs(values).outline)
    monkeypatch.setattr(compounding, "_MANY_TIMES", 10**6)
    assert sr.rsv(model).subs(values) == flow.subs(values)


@pytest.mark.parametrize("options", [[], ["--method", "recursion"]])
def test_a_refusal_gives_the_command_to_run_next(tmp_path, capsys, options):
    path = tmp_path / "my model.txt"
    path.write_text("X[i]: 1 -> 1 + 1/i for i in 1..25\nY = log(sum(X[i] for i in 1..25))")
    words = ["flow", str(path), "--budget", "2", *options]
    for _ in range(1 + bool(options)):
        assert main(words) == 2
        _, *words = shlex.split(capsys.readouterr().err.splitlines()[-1])
    assert words[-1] == "--estimate" and main(words) == 0
