"""Bounds, against linear programs over the types one by one, and around the truth in random models."""

import itertools
import json
import pickle
import random
from fractions import Fraction
from functools import cache

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.optimize import linprog

import symrsv as sr
from symrsv.cli import main
from symrsv.identification.bounds.mixtures import Mixtures
from tests.identification.test_separation import seeds
from tests.test_attribute import BinaryModel, random_model

CHANGE = {"X": 0}, {"X": 1}, "Y"
BOW = sr.Diagram("X -> Y; X <-> Y")
INSTRUMENT = sr.Diagram("Z -> X -> Y; X <-> Y")
MEDIATION = sr.Diagram("X -> M -> Y; X -> Y; M <-> Y")
VITAMIN_A = [[[74, 11514], [0, 0]], [[34, 2385], [12, 9663]]]


def exact_joint(counts, names):
    return sr.Joint(np.array(counts) * Fraction(1, int(np.sum(counts))), list(names))


def counted_joint(counts, names):
    cells = np.repeat(np.argwhere(np.ones_like(counts)), np.ravel(counts), axis=0)
    return sr.Joint.from_data(pd.DataFrame(cells, columns=list(names)))


def substituted(formula, joint):
    def value(term):
        return joint.probability(*({event.name: int(event.value) for event in part} for part in term.args))

    return formula.xreplace({term: value(term) for term in formula.atoms(sr.P)})


def test_manskis_bounds():
    result = sr.bounds(BOW, None, *CHANGE)
    assert result.total[0] == -sr.P({"X": 0, "Y": 1}) - sr.P({"X": 1, "Y": 0})
    assert result.total[1] == sr.P({"X": 0, "Y": 0}) + sr.P({"X": 1, "Y": 1})
    assert result["X", "Y"] == result.total and result.sharp and result.constraints == []


def test_balke_and_pearls_bounds_and_the_instrumental_inequalities():
    result = sr.bounds(INSTRUMENT, None, *CHANGE)
    assert [(type(end), len(end.args)) for end in result.total] == [(sympy.Max, 8), (sympy.Min, 8)]
    assert set(result.constraints) == {
        sr.P({"X": x, "Y": 0}, {"Z": z}) + sr.P({"X": x, "Y": 1}, {"Z": 1 - z}) <= 1
        for x, z in itertools.product([0, 1], repeat=2)
    }
    for joint in exact_joint(VITAMIN_A, "ZXY"), counted_joint(VITAMIN_A, "ZXY"):
        assert [float(end) for end in result.evaluate(joint).total] == pytest.approx(
            [-0.1946, 0.0054], abs=5e-5
        )
    assert "estimates from 23,682 rows" in str(result.evaluate(joint)) and result["Z", "X"] == (0, 0)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    assert len(sr.bounds(INSTRUMENT, None, *CHANGE, states={"Z": 3}).total[0].args) == 39


def test_an_edge_that_attribute_leaves_open():
    joint = exact_joint([[[9, 3], [2, 2]], [[2, 2], [3, 9]]], "XMY")
    result = sr.bounds(MEDIATION, joint, *CHANGE)
    assert result["X", "Y"] == (Fraction(-5, 16), Fraction(11, 16)) and result.total == (Fraction(3, 8),) * 2
    assert len(sr.bounds(MEDIATION, None, *CHANGE)["X", "Y"][0].args) == 7
    assert "sr.bounds" in str(sr.attribute(MEDIATION, joint, *CHANGE)) and "sr.bounds" in str(
        sr.identify(BOW, "X", "Y")
    )


class Types:
    """The definition: every joint response type is a model of its own, whose flow `rsv` gives."""

    def __init__(self, text, sizes):
        diagram = self.diagram = sr.Diagram(text)
        self.nodes = sorted(diagram.nodes, key=lambda node: len(diagram.possible_ancestors(node)))
        self.states = {node: range(dict(sizes).get(node, 2)) for node in self.nodes}
        self.parents = {n: [a for a, edge, b in diagram.edges if (edge, b) == ("-->", n)] for n in self.nodes}
        confounded = {node for edge in diagram.edges if edge[1] == "<->" for node in edge[::2]}
        self.roots = [node for node in self.nodes if not self.parents[node] and node not in confounded]
        self.others = [node for node in self.nodes if node not in self.roots]
        self.arms = self.combinations(self.roots)
        self.types = [
            dict(zip(self.others, functions, strict=True))
            for functions in itertools.product(*map(self.functions, self.others))
        ]
        self.flows = [[self.flow(kind, arm) for arm in self.arms] for kind in self.types]
        shape = [len(self.states[node]) for node in self.nodes]
        self.shows = np.zeros([len(self.types), len(self.arms), *shape], dtype=int)
        for (number, kind), (place, arm) in itertools.product(enumerate(self.types), enumerate(self.arms)):
            world = dict(zip(self.roots, arm, strict=True))
            for node in self.others:
                world[node] = kind[node][tuple(world[parent] for parent in self.parents[node])]
            self.shows[number, place, *(world[node] for node in self.nodes)] = 1

    def combinations(self, nodes):
        return list(itertools.product(*(self.states[node] for node in nodes)))

    def functions(self, node):
        rows = self.combinations(self.parents[node])
        return [
            dict(zip(rows, out, strict=True))
            for out in itertools.product(self.states[node], repeat=len(rows))
        ]

    def flow(self, kind, arm):
        def term(node, row):
            tests = (f"({parent} == {state})" for parent, state in zip(self.parents[node], row, strict=True))
            return "*".join([str(kind[node][row]), *tests])

        lines = [f"{root} = {state}" for root, state in zip(self.roots, arm, strict=True) if root != "X"]
        read = [node for node in self.others if node != "X" and node in self.diagram.possible_ancestors("Y")]
        lines += [f"{node} = {' + '.join(term(node, row) for row in kind[node])}" for node in read]
        return flow_of(
            "\n".join(line for line in lines if line[0] in read or line[0] in "".join(lines[-len(read) :]))
        )

    def population(self, rng):
        """A few of the types, so that the distribution is often on a constraint, and independent roots."""
        mixture = np.zeros(len(self.types), dtype=int)
        np.add.at(mixture, rng.integers(len(mixture), size=rng.choice([2, 6, 40])), 1)
        margins = [rng.integers(1, 5, len(self.states[root])) for root in self.roots]
        arms = np.array(
            [np.prod([m[s] for m, s in zip(margins, arm, strict=True)], dtype=int) for arm in self.arms]
        )
        joint = exact_joint(np.einsum("t,a,ta...->...", mixture, arms, self.shows), self.nodes)
        return mixture / mixture.sum(), arms / arms.sum(), joint


@cache
def flow_of(text):
    flow = sr.rsv(sr.Model(text), *CHANGE[:2], outcome="Y")
    return {key: float(value) for key, value in (flow.edges | flow.nodes).items()}


SHARP = [
    ("X -> Y; X <-> Y", (("X", 3), ("Y", 3))),
    ("Z -> X -> Y; X <-> Y", ()),
    ("Z -> X -> Y; X <-> Y", (("Z", 3),)),
    ("X -> M -> Y; X -> Y; M <-> Y", ()),
    ("X -> M -> Y; X -> Y; M <-> Y <-> X <-> M", ()),
    ("C -> X -> Y; C -> Y; X <-> Y", ()),
    ("Z -> X -> Y; C -> Y; X <-> Y", ()),
    ("Z -> X -> Y; X -> W; X <-> Y <-> W <-> X", ()),
    ("Z -> X -> Y; W <-> X <-> Y <-> W", ()),
    pytest.param("X -> M -> A -> Y; M -> Y; M <-> A <-> Y <-> M", (), marks=pytest.mark.slow),
]


@pytest.mark.parametrize(("text", "sizes"), SHARP)
def test_every_bound_equals_a_linear_program(text, sizes):
    types, rng = Types(text, sizes), np.random.default_rng(0)
    formulas = sr.bounds(types.diagram, None, *CHANGE, states=dict(sizes))
    matrix = types.shows.reshape(len(types.types), -1).T
    matrix = matrix[matrix.any(axis=1)]
    for _ in range(4):
        mixture, arms, joint = types.population(rng)
        numbers, evaluated = sr.bounds(types.diagram, joint, *CHANGE), formulas.evaluate(joint)
        assert numbers.sharp and all(substituted(constraint, joint) for constraint in formulas.constraints)
        for key, pair in (numbers.edges | numbers.nodes).items():
            effects = np.array([[flow[key] for flow in flows] for flows in types.flows]) @ arms
            expected = [
                sign * linprog(sign * effects, A_eq=matrix, b_eq=matrix @ mixture).fun for sign in (1, -1)
            ]
            assert [float(end) for end in pair] == pytest.approx(expected, abs=1e-9)
            assert evaluated[key] == pair or (
                not formulas.sharp and evaluated[key][0] <= pair[0] <= pair[1] <= evaluated[key][1]
            )
            if formulas[key][0] != formulas[key][1]:
                assert tuple(substituted(end, joint) for end in formulas[key]) == evaluated[key]


@pytest.mark.parametrize("text", ["Z -> X -> Y; X <-> Y", "Z -> X -> Y; W <-> X <-> Y <-> W"])
def test_the_constraints_hold_exactly_where_there_is_a_model(text):
    diagram, rng = sr.Diagram(text), np.random.default_rng(1)
    constraints, refused = sr.bounds(diagram, None, *CHANGE).constraints, 0
    for _ in range(40):
        joint = exact_joint(rng.integers(1, 4, [2] * len(diagram.nodes)) ** 4, diagram.nodes)
        broken = [str(constraint) for constraint in constraints if not substituted(constraint, joint)]
        try:
            sr.bounds(diagram, joint, *CHANGE)
        except sr.InvalidGraph as error:
            refused += 1
            assert broken and (
                "Eq" in broken[0] or any(constraint in str(error) for constraint in broken) or "W" in text
            )
        else:
            assert not broken
    assert refused


@pytest.mark.parametrize("seed", seeds(20, 300))
def test_the_bounds_hold_in_random_models(seed):
    rng = random.Random(seed)
    truth = random_model(rng, 4)
    source = rng.choice(truth.observed[:2])
    call = {source: seed % 2}, {source: 1 - seed % 2}
    flow = sr.rsv(truth.model, *call, outcome="Y")
    result = sr.bounds(truth.diagram, truth.joint, *call, "Y")
    assert result.edges.keys() == flow.edges.keys() and result.total[0] <= flow.total <= result.total[1]
    for key, (lower, upper) in (result.edges | result.nodes).items():
        assert lower <= flow[key] <= upper


@pytest.mark.parametrize("seed", seeds(20, 300))
def test_the_exact_simplex_method_against_highs(seed):
    rng, cells = np.random.default_rng(seed), 4 if seed % 5 else 22
    patterns = rng.integers(cells, size=(rng.integers(5, 80) * (cells // 4) ** 3, 3)) + [0, cells, 2 * cells]
    matrix = (patterns.T[:, None] == np.arange(3 * cells)[:, None]).any(axis=0)
    counts = np.concatenate([rng.multinomial(cells + 2, [1 / cells] * cells) for _ in range(3)])
    costs = rng.integers(-3, 4, len(patterns))
    mixtures = Mixtures(patterns, [Fraction(int(count), cells + 2) for count in counts])
    expected = linprog(costs, A_eq=matrix, b_eq=counts / (cells + 2))
    if expected.success:
        assert not mixtures.proof and float(mixtures.minimum(costs)) == pytest.approx(expected.fun)
    else:
        assert max(mixtures.proof @ matrix) <= 0 < mixtures.proof @ counts


def test_a_tiny_probability_is_not_lost():
    tiny = Fraction(1, 10**30)
    assert sr.bounds(BOW, sr.Joint([[1 - tiny, tiny], [0, 0]], ["X", "Y"]), *CHANGE).total == (
        -tiny,
        1 - tiny,
    )


def test_a_chance_breach_is_no_refutation():
    """With no effect of Z on X and no noise in Y, every instrumental inequality is on the verge."""
    counts, rng, excused = np.array([[[5, 0], [0, 5]], [[0, 5], [5, 0]]]), np.random.default_rng(0), 0
    for _ in range(20):
        sample = rng.multinomial(500, counts.ravel() / 20).reshape(2, 2, 2)
        result = sr.bounds(INSTRUMENT, counted_joint(sample, "ZXY"), *CHANGE)
        excused += "within sampling error" in str(result)
        assert -0.15 < result.total[0] <= result.total[1] < 0.15
    assert excused > 15
    breach = [[[700, 100], [100, 100]], [[100, 700], [100, 100]]]
    for joint in counted_joint(breach, "ZXY"), sr.Joint(np.array(breach) / 2000, ["Z", "X", "Y"]):
        with pytest.raises(sr.InvalidGraph, match=r"P\(X=0,Y=0 \| Z=0\) \+ P\(X=0,Y=1 \| Z=1\) <= 1"):
            sr.bounds(INSTRUMENT, joint, *CHANGE)
    rounded = np.array([[[0.1 + 0.2, 0], [0, 0.7]], [[0, 0.7 + 1e-13], [0.3, 0]]]) / 2
    assert sr.bounds(INSTRUMENT, sr.Joint(rounded, ["Z", "X", "Y"]), *CHANGE).sharp


def test_what_is_identified_is_both_ends():
    front_door = sr.read_graph("example:front-door")
    result = sr.bounds(front_door, None, *CHANGE)
    assert result.total == (sr.attribute(front_door, None, *CHANGE).total,) * 2 and result.sharp
    assert sr.bounds(sr.Diagram("Y -> X"), None, *CHANGE).total == (0, 0)
    assert not sr.bounds(sr.Diagram("X -> M -> Y; X <-> M"), None, *CHANGE).sharp


def test_an_empty_cell_gives_bounds_where_attribute_gives_up():
    joint = exact_joint([[[1, 1], [0, 2]], [[4, 0], [0, 0]]], "ZXY")
    assert sr.bounds(sr.read_graph("example:back-door"), joint, *CHANGE).total == (
        Fraction(1, 4),
        Fraction(3, 4),
    )


def test_a_joint_with_symbols():
    joint = sr.Model("U = Bernoulli(1/2); X = U; Y = Bernoulli(p)").joint(["X", "Y"])
    for result in sr.bounds(BOW, joint, *CHANGE), sr.bounds(BOW, None, *CHANGE).evaluate(joint):
        assert result.total == (-sympy.S.Half, sympy.S.Half)


def test_named_and_unseen_states():
    joint = sr.Joint.from_data({"X": ["no", "no", "no", "yes"], "Y": ["well", "ill", "ill", "well"]})
    call = {"X": "no"}, {"X": "yes"}, "Y"
    assert sr.bounds(BOW, joint, *call, state="well").total == (-0.25, 0.75)
    assert sr.bounds(BOW, None, *call, state="well").evaluate(joint).total == (-0.25, 0.75)
    never = sr.Joint.from_data({"X": [0, 1], "Y": [0, 0]})
    assert sr.bounds(BOW, never, *CHANGE).total == (-0.5, 0.5)
    assert sr.bounds(BOW, never, *CHANGE, states={"Y": [0, 0.5, 10]}).total == (-5, 5)


def test_a_source_that_is_random_given_a_covariate_is_as_good_as_a_root():
    parents = {"U0": [], "Z": [], "X": ["Z"], "M": ["U0", "X", "Z"], "Y": ["U0", "X", "M", "Z"]}
    truth = BinaryModel(parents, random.Random(0))
    result = sr.bounds(truth.diagram, truth.joint, *CHANGE)
    within = [sr.bounds(MEDIATION, truth.model.joint(list("XMY"), do={"Z": z}), *CHANGE) for z in (0, 1)]
    assert result.sharp and result["X", "Y"] == tuple(
        sum(truth.joint.probability({"Z": z}) * within[z]["X", "Y"][end] for z in (0, 1)) for end in (0, 1)
    )


def test_many_strata():
    parents = {"U0": [], **dict.fromkeys("ABC", ()), "X": ["U0", *"ABC"], "Y": ["U0", "X", *"ABC"]}
    truth = BinaryModel(parents, random.Random(0))
    result = sr.bounds(truth.diagram, truth.joint, *CHANGE)
    assert result.sharp and result.total == sr.bounds(BOW, truth.joint, *CHANGE).total


@pytest.mark.parametrize(
    ("changed", "error", "message"),
    [
        ({"diagram": BOW.to_pag()}, sr.InvalidGraph, "takes a Diagram"),
        ({"background": {"X": 0, "Z": 0}}, sr.NotApplicable, "one source"),
        ({"foreground": {"X": 2}}, sr.Error, "no state 2.*states="),
        ({"states": {"z": 3}}, sr.InvalidGraph, "Did you mean Z"),
        ({"states": {"Z": 1}}, sr.Error, "from 2 up"),
        ({"states": {"Y": ["a", "b"]}}, sr.NotApplicable, "state="),
        ({"states": {"Z": 12}}, sr.TooLarge, "numbers"),
        ({"states": {"Z": 30}}, sr.TooLarge, "2,097,152"),
        ({"states": {"Z": 10**12}}, sr.TooLarge, "512"),
        ({"joint": exact_joint([[1, 1], [1, 1]], "XY")}, sr.Error, "no variable Z"),
        ({"joint": sr.Joint.from_data({"Z": [0, 1], "X": [0, 1], "Y": [5, 5]})}, sr.Error, "always 5"),
    ],
)
def test_bad_calls(changed, error, message):
    call = {
        "diagram": INSTRUMENT,
        "joint": None,
        "background": {"X": 0},
        "foreground": {"X": 1},
        "outcome": "Y",
    }
    with pytest.raises(error, match=message):
        sr.bounds(**call | changed)


def test_formulas_refuse_a_joint_with_more_states():
    with pytest.raises(sr.Error, match="for 2 states of Y"):
        sr.bounds(BOW, None, *CHANGE).evaluate(exact_joint(np.ones((2, 3), dtype=int), "XY"))


def test_command(tmp_path, capsys):
    (tmp_path / "data.csv").write_text("X,Y\n0,0\n0,0\n0,1\n1,1\n")
    change = "--change", "X=0:1", "--outcome", "Y"
    assert main(["bounds", "example:bow", str(tmp_path / "data.csv"), *change, "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["rows"][-1] == ["total", -0.25, 0.75]
    for form in "table", "json", "csv", "latex":
        assert main(["bounds", "example:bow", *change, "--states", "Y=3", "--format", form]) == 0
        assert "Y=2" in capsys.readouterr().out.replace("{=}", "=")
