"""Every bundled model gives the numbers that Singal and Michailidis (2024) print, or shows their errata."""

import re
import shlex
from itertools import permutations

import pytest
import sympy
from sympy import Rational, S, symbols

import symrsv as sr
from symrsv.cli import main

load, effects = sr.examples.load, sr.effects
HALF, THIRD = S.Half, Rational(1, 3)


def sources(flow):
    return [flow[name] for name in flow.outline.sources]


def same(left, right):
    return sympy.expand(left - right) == 0


@pytest.mark.parametrize("name", sr.examples.names())
def test_each_example_loads_and_its_command_runs(name, capsys):
    assert isinstance(
        load(name), {"model": sr.Model, "diagram": sr.Diagram, "pag": sr.PAG}[sr.examples.kind(name)]
    )
    (command,) = re.findall(r"^# Try: symrsv (.*)", sr.examples.text(name), re.M)
    assert f"example:{name}" in command
    assert main(shlex.split(command)) == 0
    assert capsys.readouterr().out


def test_the_command_lists_and_prints_examples(capsys):
    assert main(["examples"]) == 0
    listed = capsys.readouterr().out
    assert all(f"{sr.examples.description(name)}\n" in listed for name in sr.examples.names())
    assert main(["examples", "rocks-2"]) == 0
    assert sr.Model(capsys.readouterr().out) == load("rocks-2")
    assert main(["examples", "fairnes"]) == 2
    assert "Did you mean fairness?" in capsys.readouterr().err


def test_mediation():
    a, b, c, d = symbols("a b c d")
    flow = sr.rsv(load("mediation"))
    assert (flow["X", "Y"], flow["X", "M"], flow.total) == (
        a * d / 2 + c,
        a * b + a * d / 2,
        a * b + a * d + c,
    )


def test_figure_1():
    flow = sr.rsv(load("three-channels"))
    assert [flow["X1", end] for end in ("X2", "Y", "X3")] == [2, 5, 3]
    assert (flow.before, flow.after) == (0, 10)


def test_example_1():
    model = load("interaction")
    assert set(sr.rsv(model).edges.values()) == {HALF}
    natural = effects.natural(model)
    assert (natural.direct, natural.indirect, natural.total) == (0, 0, 1)
    for method in effects.path_specific, effects.selection_gradient:
        assert method(model) == {("X1", "X2", "Y"): 0, ("X1", "Y"): 0}


def test_k_way_effects_of_figure_4():
    f, model = sympy.Function("f"), load("two-sources")
    assert effects.k_way(model, k=1) == {("X1",): f(1, 0) - f(0, 0), ("X2",): f(0, 1) - f(0, 0)}
    assert effects.k_way(model) == {("X1", "X2"): f(1, 1) - f(0, 0)}
    assert sr.compare(model)["k-way"].sum == f(1, 0) + f(0, 1) + f(1, 1) - 3 * f(0, 0)


def test_fishermen():
    model = load("fishermen")
    assert sources(sr.rsv(model)) == [Rational(1, 100)] * 100
    assert list(effects.k_way(model, k=1).values()) == [0] * 100
    assert list(effects.k_way(model, k=99).values()) == [1] * 100
    assert set(effects.responsibility(model).values()) == {Rational(1, 91)}


@pytest.mark.parametrize(
    ("name", "values", "degrees"),
    [
        ("voting", [THIRD] * 3, [HALF] * 3),
        ("voting-split", [2 * THIRD, 2 * THIRD, -THIRD], [1, 1, 0]),
        ("voting-decided", [HALF, HALF, 0], [1, 1, 0]),
    ],
)
def test_example_2(name, values, degrees):
    assert sources(sr.rsv(load(name))) == values
    domains = dict.fromkeys(["X1", "X2", "X3"], (0, 1, 2))
    assert list(effects.responsibility(load(name), domains=domains).values()) == degrees


def test_committee():
    assert sources(sr.rsv(load("committee"))) == [Rational(1, 5)] * 5 + [0, 0]


def test_example_3():
    a12, a13, a14, a24, a34 = symbols("a12 a13 a14 a24 a34")
    assert sr.rsv(load("linear")).edges == {
        ("X1", "X2"): a12 * a24,
        ("X2", "Y"): a12 * a24,
        ("X1", "Y"): a14,
        ("X1", "X3"): a13 * a34,
        ("X3", "Y"): a13 * a34,
    }


def test_erratum_in_example_3():
    """Averaging two models' coefficients averages the direct edge's values, but not a longer path's."""
    flows = [sr.rsv(load("linear"), params=dict.fromkeys(["a12", "a24", "a14"], a)) for a in (0, 2, 1)]
    assert [flow["X1", "Y"] for flow in flows] == [0, 2, 1]
    assert [flow["X1", "X2"] for flow in flows] == [0, 4, 1]


def test_the_games_of_section_4_1():
    model = load("nested-games")
    flow = sr.rsv(model)

    def inflow(*own):
        """X2's Shapley value among the sources, with only these of its edges active."""
        active = [edge for edge in flow.edges if edge[0] != "X2" or edge[1] in own]
        sets = ["X1", "X2"], ["X1"], ["X2"], []
        y = [sr.counterfactual(model, active=active, changed=changed) for changed in sets]
        return (y[0] - y[1] + y[2] - y[3]) / 2

    assert same(flow["X1", "X3"], flow["X1"])
    assert same(flow["X2"], inflow("X3", "X4"))
    assert same(flow["X2", "X3"], (inflow("X3") - inflow() + inflow("X3", "X4") - inflow("X4")) / 2)


def test_the_two_paths_of_section_5_2():
    model = load("sister-edges")
    through = [value for path, value in sr.path_values(model).items() if "X4" in path]
    assert len(through) == 2
    assert same(sum(through), sr.rsv(model, method="recursion")["X3", "X4"])


def test_the_path_counts_of_appendix_h():
    model = load("path-counts")
    assert [sr.rsv(model)[parent, "Y"] for parent in ("X1", "X4", "X5")] == [1, 3, 6]
    assert len(sr.path_values(model)) == 10


def test_the_families_take_other_sizes():
    def resized(name, **sizes):
        return sr.rsv(sr.Model.read(f"example:{name}", sizes=sizes))

    assert sources(resized("fishermen", n=12)) == [Rational(1, 12)] * 12
    assert sources(resized("rocks-many", k=6)) == [Rational(1, 6)] * 6
    assert resized("layered", depth=3, width=2)["X[1,1]", "X[2,2]"] == Rational(1, 4)
    capital = [1, 3]
    for _ in range(4):
        capital = [0.9 * stock + 0.2 * stock**0.3 for stock in capital]
    assert float(resized("growth", T=4).total) == pytest.approx(capital[1] - capital[0])


def test_layered_products():
    model = load("layered")
    flow = sr.rsv(model)
    assert sources(flow) == [THIRD] * 3
    assert flow.edges == {edge: THIRD if edge[1] == "Y" else THIRD**2 for edge in model.graph.edges}
    assert set(effects.path_specific(model).values()) == {0}


def test_rocks():
    simple, detailed = load("rocks-1"), load("rocks-2")
    flow = sr.rsv(detailed)
    assert sources(flow) == sources(sr.rsv(simple)) == [HALF, HALF]
    assert [4 * flow[edge] for edge in [("SH", "BH"), ("SH", "BS"), ("BH", "BS")]] == [-1, 3, 1]
    assert effects.responsibility(simple) == {"ST": HALF, "BT": HALF}
    assert effects.responsibility(detailed) == {"ST": HALF, "BT": 0}
    assert [effects.natural(simple, source=name).direct for name in ("ST", "BT")] == [1, 1]
    for method in effects.path_specific, effects.selection_gradient:
        assert method(simple) == {("ST", "BS"): 1, ("BT", "BS"): 1}
        assert method(detailed) == {("ST", "SH", "BS"): 1, ("BT", "BH", "BS"): 1, ("ST", "SH", "BH", "BS"): 0}


def test_many_throwers():
    model = load("rocks-many")
    assert sources(sr.rsv(model)) == [Rational(1, 4)] * 4
    assert list(effects.responsibility(model).values()) == [Rational(1, 4), 0, 0, 0]


@pytest.mark.parametrize(
    ("name", "expected"), [("rocks-first-throw", [1, 0]), ("rocks-second-throw", [0, 0])]
)
def test_two_changes_in_sequence(name, expected):
    change = [
        {source: int(ends[side]) for source, ends in sr.rsv(load(name)).outline.sources.items()}
        for side in (0, 1)
    ]
    for comparison in sr.compare(load(name)), sr.compare(load("rocks-1"), *change):
        assert {"RSV", "path-specific", "selection gradient", "responsibility"} <= comparison.columns.keys()
        for column in comparison.columns.values():
            assert [column["ST"], column["BT"]] == expected


def test_reverse_effects_depend_on_the_order():
    natural = effects.natural(load("interaction"))
    assert (natural.direct, -natural.reverse_indirect) == (0, 1)
    assert (-natural.reverse_direct, natural.indirect) == (1, 0)

    model = load("ordering")
    channels = [("X1", "X2"), ("X1", "X3"), ("X1", "Y")]
    for order in permutations(channels):
        y = [sr.counterfactual(model, active=[*order[:k], ("X2", "Y"), ("X3", "Y")]) for k in range(4)]
        assert y == [0, 0, 0, 1]
    assert [sr.rsv(model)[edge] for edge in channels] == [THIRD] * 3


def appendix_f():
    """The paper's formulas as printed. a4_13 is its a with superscript 4 and subscript 13."""
    shared = "a4_3*a3_12*a2_1/2 + a4_13*a3_2*a2_1/2 + a4_13*a3_12*a2_1/3"
    printed = {
        "12": f"a4_2*a2_1 + a4_3*a3_2*a2_1 + a4_23*a2_1*a3_2*a2_1 + a4_23*a2_1*a3_1/2 + {shared}"
        " + a4_23*a2_1*a3_12*a2_1/2 + a4_12*a2_1/2",
        "13": f"a4_3*a3_1 + a4_13*a3_1/2 + a4_23*a2_1*a3_1/2 + {shared}",
        "14": "a4_1 + a4_12*a2_1/2 + a4_13*a3_1/2 + a4_13*a3_2*a2_1/2 + a4_13*a3_12*a2_1/3",
        "23": f"a4_3*a3_2*a2_1 + a4_23*a2_1*a3_2*a2_1/2 + a4_23*a2_1*a3_12*a2_1/4 + {shared}",
        "24": "a4_2*a2_1 + a4_23*a2_1*a3_2*a2_1/2 + a4_23*a2_1*a3_1/2 + a4_23*a2_1*a3_12*a2_1/4"
        " + a4_12*a2_1/2",
    }
    flow = sr.rsv(load("appendix-f"), method="recursion")
    found = {start[1] + end.replace("Y", "X4")[1]: value for (start, end), value in flow.edges.items()}
    return {edge: sympy.sympify(text) for edge, text in printed.items()}, found


def test_appendix_f():
    printed, found = appendix_f()
    assert all(same(printed[edge], found[edge]) for edge in ("12", "14", "23", "24"))


def test_erratum_in_pi_13():
    printed, found = appendix_f()
    wrong, right = sympy.sympify(["a4_13*a3_2*a2_1/2", "a4_23*a3_12*a2_1**2/2"])
    assert not same(found["13"], printed["13"])
    assert same(found["13"], printed["13"] - wrong + right)


def test_erratum_in_pi_34():
    _, found = appendix_f()
    assert not same(found["34"], found["13"])
    assert same(found["34"], found["13"] + found["23"])


def estimate(name, *change, **params):
    return sr.estimate(load(name), *change, params=params, seed=0, tolerance=3e-4)


def test_fairness():
    flow = estimate("fairness")
    expected = {("race", "inc"): 0.193, ("sex", "inc"): 0.192, ("race", "edu"): 0.035, ("sex", "hrs"): 0.004}
    assert {edge: flow[edge] for edge in expected} == pytest.approx(expected, abs=0.002)
    assert (flow.total, flow["age"]) == (pytest.approx(0.424, abs=0.002), 0)


def test_erratum_in_figure_23():
    flow = estimate("fairness")
    assert (flow.before, flow.after) == pytest.approx((0.46, 0.89), abs=0.007)


@pytest.mark.parametrize(
    ("a1", "a3", "age", "total"),
    [
        (0, 0, 40, 0.051),
        (0, 0.2, 40, 0.101),
        (0.2, 0, 40, 0.101),
        (0.2, 0.2, 40, 0.149),
        (0.2, 0.2, 45, 0.263),
    ],
)
def test_fairness_with_less_unfairness(a1, a3, age, total):
    change = {"race": 0, "age": 40, "sex": 0}, {"race": 1, "age": age, "sex": 1}
    assert estimate("fairness", *change, a1=a1, a3=a3).total == pytest.approx(total, abs=0.002)


@pytest.mark.parametrize(
    ("p", "total", "unfair"), [(0, 0.134, 0), (0.3, 0.162, 0.012), (0.6, 0.191, 0.023), (1, 0.228, None)]
)
def test_fairness_with_location(p, total, unfair):
    flow = estimate("fairness-location", p=p)
    assert flow.total == pytest.approx(total, abs=0.002)
    assert unfair is None or flow["loc", "edu"] == pytest.approx(unfair, abs=0.001)
