"""`verify` proves what is true, and refutes wrong attributions with counterexamples that hold up."""

import json
from itertools import combinations

import networkx as nx
import pytest
import sympy
from sympy import S

import symrsv as sr
from symrsv.cli import main
from tests.oracle import random_case, true_flow

AXIOMS = ["conservation", "symmetry", "nullity", "linearity"]
CHANGE = {"X": 0}, {"X": 1}
load = sr.examples.load


def with_status(report, status):
    return {name for name, found in report.checks.items() if found == status}


def graphs(size):
    """Every DAG on ordered nodes in which each node reaches the last."""
    pairs = list(combinations(range(size), 2))
    for count in range(size - 1, len(pairs) + 1):
        for edges in combinations(pairs, count):
            if {start for start, _ in edges} == set(range(size - 1)):
                yield nx.DiGraph(edges)


@pytest.mark.parametrize(
    ("kind", "idle"),
    [("linear", set()), ("interactions", {"theorem-6"}), ("functions", {"theorem-6", "appendix-f"})],
)
def test_the_theorems_hold_on_every_graph_of_four_nodes(kind, idle):
    for graph in graphs(4):
        report = sr.verify(sr.generic(graph, kind))
        assert report
        assert list(report.checks) == [*AXIOMS, "theorem-6", "theorem-8", "appendix-f"]
        assert with_status(report, "proved") >= report.checks.keys() - idle
        is_chain = max(degree for _, degree in graph.in_degree) == 1
        assert is_chain or with_status(report, "not applicable") == idle


@pytest.mark.parametrize("seed", range(40))
def test_random_models_pass_and_any_other_attribution_fails(seed):
    case = random_case(
        seed, ["linear", "polynomial", "any", "any"][seed % 4], noisy=seed % 3, symbolic=seed % 2
    )
    call = sr.Model(case.text, "Y"), case.background, case.foreground
    assert with_status(sr.verify(*call), "proved") >= {*AXIOMS, "theorem-8"}
    flow = {edge: value for edge, value in true_flow(case)[0].items() if edge[0] and edge[0] != "W"}
    assert with_status(sr.verify(*call, params=case.params, flow=flow), "proved") >= {*AXIOMS, "theorem-8"}
    flow[list(flow)[seed % len(flow)]] += 1
    assert with_status(sr.verify(*call, params=case.params, flow=flow), "failed") >= {
        "conservation",
        "theorem-8",
    }


@pytest.mark.parametrize(
    ("text", "flow", "failed"),
    [
        ("M = X; Y = X*M", {}, {"conservation"}),
        ("M = X; Y = X*M", {("X", "Y"): 1}, {"symmetry"}),
        ("M = X; Y = X + 0*M", {("X", "Y"): "2/3", ("X", "M", "Y"): "1/3"}, {"nullity"}),
        ("M = X; Y = X + 2*M", {("X", "Y"): 2, ("X", "M", "Y"): 1}, {"linearity"}),
        ("W = Normal(0, 1); Y = X + W", {("X", "Y"): 1, ("W", "Y"): 1}, {"conservation", "nullity"}),
        ("Z: 2 -> 2; Y = X*Z", {("X", "Y"): 1, ("Z", "Y"): 1}, {"nullity"}),
    ],
)
def test_each_axiom_can_fail_alone(text, flow, failed):
    report = sr.verify(sr.Model(f"X: 0 -> 1; {text}"), flow=flow)
    assert not report
    assert with_status(report, "failed") & {*AXIOMS} == failed
    assert report.counterexamples.keys() == with_status(report, "failed") >= {"theorem-8", "appendix-f"}


def test_shapley_flow_is_another_rule():
    model, change = sr.Model("M = A + B; N = M; Y = M*N**2"), ({"A": 0, "B": 0}, {"A": 1, "B": 1})
    flow = {("A", "M"): 4, ("B", "M"): 4, ("M", "N", "Y"): 5, ("M", "Y"): 3}
    report = sr.verify(model, *change, flow=flow)
    assert report.checks["conservation"] == "proved"
    assert {report.counterexamples["theorem-8"].found, report.counterexamples["theorem-8"].required} == {5, 4}


@pytest.mark.parametrize("name", ["mediation", "two-channels", "appendix-f"])
def test_a_counterexample_holds_at_its_values(name):
    model = load(name)
    rival = sr.effects.path_specific(model)
    report = sr.verify(model, flow=rival)
    assert report.checks["linearity"] == "undecided"
    example = report.counterexamples["conservation"]

    def at_the_point(expr):
        for key, value in example.values.items():
            expr = expr.subs(
                sympy.Function(key) if isinstance(value, sympy.Lambda) else sympy.Symbol(key), value
            )
        return expr

    assert example.found != example.required
    assert at_the_point(sum(rival.values())) == example.found
    assert at_the_point(sr.rsv(model).total) == example.required
    assert str(example) in str(report)


def test_an_axiom_is_checked_at_the_values_where_its_premise_holds():
    model = sr.Model("X: 0 -> 1; M = X; Y = a*X + b*M")
    report = sr.verify(model, flow={("X", "Y"): "(a + b)/2", ("X", "M", "Y"): "(a + b)/2"})
    assert report.checks["symmetry"] == "proved"
    assert 0 in report.counterexamples["nullity"].values.values()
    assert sr.verify(model, flow={("X", "Y"): "2*a", ("X", "M", "Y"): "2*b"}).checks["nullity"] == "proved"
    report = sr.verify(model, flow={("X", "Y"): "2*a", ("X", "M", "Y"): "b"})
    assert len(set(report.counterexamples["symmetry"].values.values())) == 1


def test_a_counterexample_is_a_valid_model():
    report = sr.verify(sr.Model("Y = Bernoulli(3*p*X)"), *CHANGE, flow={("X", "Y"): "p"})
    assert 0 < report.counterexamples["conservation"].values["p"] <= S(1) / 3
    n = sympy.Symbol("n", negative=True)
    report = sr.verify(sr.Model({"Y": n * sympy.Symbol("X")}), *CHANGE, flow={("X", "Y"): 2 * n})
    assert report.counterexamples["conservation"].values["n"] < 0


def test_a_true_identity_that_does_not_reduce_is_undecided():
    report = sr.verify(sr.Model("Y = X"), *CHANGE, flow={("X", "Y"): "gamma(a + 1)/gamma(a) - a + 1"})
    assert report
    assert report.checks["conservation"] == "undecided"


@pytest.mark.parametrize(
    ("text", "keywords"),
    [
        ("M = sigmoid(a*X + b); Y = M*X/(1 + c**2)", {}),
        ("M = a*X + Normal(0, s); Y = Phi(M + X)", {}),
        ("M = a*X > b; Y = max(M, c*X)", {}),
        ('M = X*(plan == "pro"); Y = M*X', {}),
        ("a = 2; M = a*X; Y = b*M*X", {"params": {"b": 0.1}}),
        ("M = X + Normal(0, 1); Y = X*M", {"functional": "variance"}),
        ("M = X + Normal(0, 1); Y = X + M", {"functional": sr.Quantile(0.9)}),
        ("M = X + Normal(0, 1); Y = X*M", {"observed": {"X": 0, "M": 2}}),
        ("A = X; B = a*X; Y = A*B*X", {"groups": {"G": ["A", "B"]}}),
        ("Z = Normal(0, 1); M = X; Y = Z", {"outcome": "Y"}),
    ],
)
def test_a_computed_flow_can_be_handed_back(text, keywords):
    call = sr.Model(text), *CHANGE
    for flow in None, sr.rsv(*call, **keywords):
        assert with_status(sr.verify(*call, flow=flow, **keywords), "proved") >= {*AXIOMS, "theorem-8"}


def test_a_check_past_the_budget_is_undecided():
    model = load("fishermen")
    report = sr.verify(model)
    assert report
    assert (report.checks["conservation"], report.checks["theorem-8"]) == ("proved", "undecided")
    assert sr.verify(model, flow={("F[1]", "empty"): 2}).checks["conservation"] == "failed"


@pytest.mark.parametrize(
    ("flow", "words"),
    [
        ([1], "maps edges"),
        ({("X", "Q"): 1}, "no edge"),
        ({"X": 1}, "pair of names"),
        ({("X", "Y"): float("nan")}, "finite"),
        ({("X", "Y"): "Normal(0, 1)"}, "noise"),
    ],
)
def test_bad_flows(flow, words):
    with pytest.raises(sr.ModelError, match=words):
        sr.verify(load("mediation"), flow=flow)


def test_generic_models():
    graph = nx.DiGraph([("X", "M"), ("X", "Y"), ("M", "Y")])
    assert str(sr.generic(graph, "interactions")).splitlines()[1:] == [
        "X: X_0 -> X_1",
        "M = a_M_X*X",
        "Y = a_Y_X*X + a_Y_M*M + a_Y_X_M*X*M",
    ]
    assert str(sr.generic(graph, "functions")).endswith("M = f_M(X)\nY = f_Y(X, M)")
    assert str(sr.rsv(sr.generic(nx.DiGraph([(1, 2)]), "linear")).after) == "a_2_1*x1_1"


@pytest.mark.parametrize("kind", ["linear", "interactions", "functions"])
def test_generic_names_never_collide(kind):
    graph = nx.DiGraph([("B_C", "A"), ("C", "A_B"), ("C", "C_0"), ("C_0", "A"), ("A_B", "A"), ("A", "f_A x")])
    graph.add_edges_from([("f_A", "A"), (1, "A")])
    graph.add_node("alone")
    model = sr.generic(graph, kind)
    assert sr.Model(str(model)) == model
    symbols = len(model.graph) - 8 + len(model.functions)
    assert symbols == {"linear": 8, "interactions": 18, "functions": 4}[kind]


@pytest.mark.parametrize(
    ("graph", "kind", "words"),
    [
        (nx.DiGraph([(1, 2)]), "lineer", "Did you mean linear"),
        (nx.Graph([(1, 2)]), "linear", "DiGraph"),
        (nx.DiGraph(), "linear", "an edge"),
        (nx.DiGraph([(1, 2), (2, 1)]), "linear", "cycle"),
        (nx.DiGraph([(1, "1")]), "linear", "Rename"),
    ],
)
def test_bad_graphs(graph, kind, words):
    with pytest.raises(sr.ModelError, match=words):
        sr.generic(graph, kind)


def test_command(capsys):
    assert main(["verify", "example:linear", "--format", "json"]) == 0
    assert [row[1] for row in json.loads(capsys.readouterr().out)["rows"]] == ["proved"] * 7
    assert main(["verify", "example:interaction", "--edge", "X1,Y=1"]) == 1
    assert "failed" in capsys.readouterr().out
    assert main(["verify", "example:interaction", "--edge", "X1=1"]) == 2
    assert main(["verify", "example:fairness", "--budget", "0.001"]) == 2
