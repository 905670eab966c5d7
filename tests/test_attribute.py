import itertools
import json
import random
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import sympy

import symrsv as sr
from symrsv.cli import main
from symrsv.identification.attribution.conservation import Conservation
from symrsv.identification.terms import Bound, Sum
from tests.identification.oracles import RandomModel, random_diagram
from tests.identification.test_cpdag import random_cpdag

MEDIATION = sr.Diagram("X -> M -> Y; X -> Y")
CHANGE = {"X": 0}, {"X": 1}


class BinaryModel:
    """Random tables on a DAG whose nodes U0, U1, ... are hidden, as model text and as an exact joint."""

    def __init__(self, parents, rng):
        self.parents = parents
        self.chances = {
            node: {
                row: Fraction(rng.randint(1, 9), 10) for row in itertools.product([0, 1], repeat=len(above))
            }
            for node, above in parents.items()
        }
        self.model = sr.Model("\n".join(f"{node} = Bernoulli({self.branches(node)})" for node in parents))
        self.observed = [node for node in parents if not node.startswith("U")]
        self.diagram = self.model.diagram([], hidden=[node for node in parents if node.startswith("U")])
        self.table = np.zeros([2] * len(self.observed), dtype=object)
        for states in itertools.product([0, 1], repeat=len(parents)):
            world, chance = dict(zip(parents, states, strict=True)), 1
            for node, above in parents.items():
                one = self.chances[node][tuple(world[parent] for parent in above)]
                chance *= one if world[node] else 1 - one
            self.table[tuple(world[node] for node in self.observed)] += chance
        self.joint = sr.Joint(self.table, self.observed)

    def branches(self, node, row=()):
        if len(row) == len(self.parents[node]):
            return str(self.chances[node][row])
        parent = self.parents[node][len(row)]
        return f"({self.branches(node, (*row, 1))} if {parent} else {self.branches(node, (*row, 0))})"

    def sample(self, rows, seed):
        cells = np.random.default_rng(seed).choice(self.table.size, rows, p=self.table.ravel().astype(float))
        return pd.DataFrame(dict(zip(self.observed, np.unravel_index(cells, self.table.shape), strict=True)))


def random_model(rng, size):
    names = [f"V{number}" for number in range(size - 1)] + ["Y"]
    parents = {"U0": [], "U1": []}
    for place, name in enumerate(names):
        parents[name] = rng.sample(names[:place], min(place, rng.randint(1 + (name == "Y"), 3)))
    for hidden in "U0", "U1":
        for child in rng.sample(names, 2):
            parents[child].append(hidden)
    return BinaryModel(parents, rng)


def value_of(formula, truth, values=None):
    """A formula in P by its plain definition."""
    values = values or {}
    if isinstance(formula, Sum):
        worlds = itertools.product([0, 1], repeat=len(formula.bound_symbols))
        return sum(
            value_of(formula.body, truth, values | dict(zip(formula.bound_symbols, world, strict=True)))
            for world in worlds
        )
    if isinstance(formula, sr.P):

        def mass(events):
            at = {
                event.name: int(event.value) if event.value.is_Number else values.get(event.value, 0)
                for event in events
            }
            return np.sum(truth.table[tuple(at.get(node, slice(None)) for node in truth.observed)])

        return sympy.Rational(mass([*formula.args[0], *formula.args[1]]) / mass(formula.args[1]))
    if isinstance(formula, Bound):
        return values[formula]
    return (
        formula.func(*(value_of(part, truth, values) for part in formula.args)) if formula.args else formula
    )


@pytest.mark.parametrize(
    "seed", [*range(25), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(25, 300))]
)
def test_every_value_equals_rsv_on_the_model(seed):
    rng = random.Random(seed)
    while True:
        truth = random_model(rng, 5)
        sources = rng.sample(truth.observed[:3], rng.choice([1, 1, 2, 3]))
        if sr.identify(truth.diagram, sources, "Y").identifiable:
            break
    background = {name: rng.randint(0, 1) for name in sources}
    foreground = {name: 1 - background[name] for name in sources[: 1 + seed % 3]}
    expected = sr.rsv(truth.model, background, foreground, outcome="Y", cut=sources)

    flow = sr.attribute(truth.diagram, truth.joint, background, foreground, "Y")
    assert flow.edges.keys() | flow.unidentified.keys() == expected.edges.keys()
    assert flow.edges == {edge: expected[edge] for edge in expected.edges if edge not in flow.unidentified}
    assert flow.nodes == {node: expected[node] for node in flow.nodes}
    assert (flow.before, flow.after, flow.total) == (expected.before, expected.after, expected.total)
    assert [flow[name] for name in sources] == [expected[name] for name in sources] and flow.stderr is None

    formulas = sr.attribute(truth.diagram, None, background, foreground, "Y")
    for edge in list(flow.edges)[:2]:
        assert value_of(formulas[edge], truth) == flow[edge]
    for graph in truth.diagram.to_mag(), truth.diagram.to_pag():
        if sr.identify(graph, sources, "Y").identifiable:
            coarse = sr.attribute(graph, truth.joint, background, foreground, "Y")
            assert not coarse.edges and [coarse[name] for name in sources] == [
                expected[name] for name in sources
            ]


def test_formulas_are_the_mediation_formula_in_both_orders():
    flow = sr.attribute(MEDIATION, None, *CHANGE, "Y")
    truth = BinaryModel({"X": [], "M": ["X"], "Y": ["X", "M"]}, random.Random(0))

    def mean(direct, through):
        chance = truth.chances["M"][through,]
        return chance * truth.chances["Y"][direct, 1] + (1 - chance) * truth.chances["Y"][direct, 0]

    assert value_of(flow["X", "Y"], truth) == (mean(1, 0) - mean(0, 0) + mean(1, 1) - mean(0, 1)) / 2
    assert value_of(flow["X", "M"], truth) == (mean(0, 1) - mean(0, 0) + mean(1, 1) - mean(1, 0)) / 2
    assert flow["X", "M"] == flow["M", "Y"] == flow.total - flow["X", "Y"]
    assert "Sum[M,Y](Y*P(Y | M,X=1)*P(M | X=0))" in str(flow)


def test_conservation_finds_the_edge_where_branches_rejoin():
    flow = sr.attribute(
        sr.Diagram("X -> M; M -> A -> J; M -> B -> J; J -> Y; X -> Y; W -> A"), None, *CHANGE, "Y"
    )
    assert flow["J", "Y"] == flow["J"] == flow["M"] == flow["X", "M"] and flow["W", "A"] == 0
    assert set(flow.unidentified) == {("M", "A"), ("M", "B"), ("A", "J"), ("B", "J")}
    for key in ("A", "J"), "A":
        with pytest.raises(sr.NotIdentifiable):
            flow[key]
    assert "not identified" in str(flow) and "how M splits its flow" in flow.unidentified["A", "J"]


@pytest.mark.parametrize("seed", range(20))
def test_conservation_gives_exactly_the_links_that_are_on_no_loop(seed):
    diagram = random_diagram(random.Random(seed), 9, 0.25, 0)
    conservation = Conservation(diagram.nodes, [edge[::2] for edge in diagram.edges], known=())
    bridges = set(map(frozenset, nx.bridges(nx.Graph(list(conservation.links.values())))))
    assert conservation.solve({}).keys() == {
        key for key, ends in conservation.links.items() if {*ends} in bridges
    }


def test_a_recanting_district_leaves_the_sources_edges_open():
    flow = sr.attribute(sr.Diagram("X -> M -> Y; X -> Y; M <-> Y"), None, *CHANGE, "Y")
    assert not flow.edges and flow["X"] == flow.total
    assert "recanting" in flow.unidentified["X", "Y"]


def test_two_models_agree_on_the_data_and_differ_on_an_unidentified_edge():
    """In both, M is uniform on two of three states. They pair old states with new ones differently."""
    flows, tables = [], []
    for foreground in "1 + U", "2 - U":
        model = sr.Model(f"U = Bernoulli(1/2)\nM = {foreground} if X else U\nA = M\nY = A*M**2")
        flows.append(sr.rsv(model, *CHANGE))
        table = np.zeros((2, 3, 3, 9), dtype=object)
        for x, u in itertools.product([0, 1], repeat=2):
            m = int(sympy.sympify(foreground).subs("U", u)) if x else u
            table[x, m, m, m**3] += Fraction(1, 4)
        tables.append(table)
    assert (tables[0] == tables[1]).all() and flows[0]["M", "Y"] != flows[1]["M", "Y"]
    flow = sr.attribute(model.diagram("X", hidden="U"), sr.Joint(tables[0], list("XMAY")), *CHANGE, "Y")
    assert ("M", "Y") in flow.unidentified and flow.edges == {("X", "M"): flows[0]["X", "M"]}


def test_a_pag_gives_the_sources_only():
    flow = sr.attribute(sr.read_graph("example:jaber-1b"), None, *CHANGE, "V4")
    assert flow["X"] == flow.total and not flow.edges and "from a PAG" in str(flow)
    assert set(flow.unidentified) == {("X", "V3"), ("X", "V4"), ("V3", "V4")}


def test_no_path_means_no_flow():
    flow = sr.attribute(sr.Diagram("Y -> X"), sr.Joint(np.full((2, 2), 0.25), ["X", "Y"]), *CHANGE, "Y")
    assert (flow.total, flow["X"], flow.before, flow.edges) == (0, 0, 0.5, {})


@pytest.mark.parametrize("rows", [1_500, 20_000])
def test_standard_errors_match_the_spread_between_samples(rows):
    truth = BinaryModel({"Z": [], "X": ["Z"], "M": ["X", "Z"], "Y": ["X", "M"]}, random.Random(1))
    exact = sr.attribute(truth.diagram, truth.joint, *CHANGE, "Y")
    flows = [
        sr.attribute(
            truth.diagram,
            sr.Joint.from_data(truth.sample(rows, seed)),
            *CHANGE,
            "Y",
            bootstrap=0 if seed else 200,
        )
        for seed in range(60)
    ]
    assert flows[0].stderr.kind == "statistical" and flows[1].stderr is None
    assert flows[0]["X", "M"] + flows[0]["X", "Y"] == pytest.approx(flows[0].total)
    for edge in exact.edges:
        error = np.sqrt(np.mean([(flow[edge] - float(exact[edge])) ** 2 for flow in flows]))
        assert flows[0].stderr[edge] == pytest.approx(error, rel=0.3)


def test_resamples_solved_together_equal_those_solved_one_by_one(monkeypatch):
    parents = {"U0": [], "W": ["U0"], "Z": ["W"], "X": ["Z"], "M": ["X"], "Y": ["X", "M", "Z", "U0"]}
    truth = BinaryModel(parents, random.Random(2))

    def errors():
        joint = sr.Joint.from_data(truth.sample(3_000, 0))
        return sr.attribute(truth.diagram, joint, {"X": 0, "Z": 0}, {"X": 1, "Z": 1}, "Y", bootstrap=9).stderr

    together = errors().edges
    assert len(together) == 4 and min(together.values()) > 0
    monkeypatch.setattr("symrsv.identification.grids.MAX_CELLS", 100)
    assert errors().edges == pytest.approx(together)
    monkeypatch.setattr("symrsv.identification.attribution.bootstrap._CELLS_AT_ONCE", 1)
    assert errors().edges == pytest.approx(together)


def test_an_outcome_that_is_always_0_does_not_hide_an_empty_cell():
    table = sr.Joint([[1, 0], [0, 0]], ["X", "Y"])
    with pytest.raises(sr.UndefinedValue, match="X=1, which has probability 0"):
        sr.attribute(sr.Diagram("X -> Y"), table, *CHANGE, "Y")
    data = sr.Joint.from_data({"Z": [0, 0, 1], "X": [0, 1, 0], "Y": [0, 0, 0]})
    with pytest.raises(sr.UndefinedValue, match="X=1, Z=1, which has no rows"):
        sr.attribute(sr.read_graph("example:back-door"), data, *CHANGE, "Y")


def test_a_large_outcome_loses_no_digits():
    data = {"X": [0, 0, 0, 1, 1, 1], "Y": [10**17 + y for y in (0, 0, 1, 0, 1, 1)]}
    flow = sr.attribute(sr.Diagram("X -> Y"), sr.Joint.from_data(data), *CHANGE, "Y")
    assert (flow.total, flow.before) == pytest.approx((1 / 3, 1e17)) and 0.1 < flow.stderr.total < 1


def test_the_command_hides_nodes(tmp_path, capsys):
    (tmp_path / "graph").write_text("X <- U -> Y; X -> Y")
    call = ["attribute", str(tmp_path / "graph"), "--change", "X=0:1", "--outcome", "Y"]
    assert (main(call), main([*call, "--hidden", "U"])) == (0, 2)
    assert "Not even the total effect" in capsys.readouterr().err
    assert main([*call[:2], *call[4:]]) == 2 and "--change X=0:1" in capsys.readouterr().err


def test_sparse_data_fall_back_on_the_graphs_own_terms():
    """No row has X=1 with Z=1, but only P(M | X) and P(Y | M,Z) are needed."""
    rows = [(z, x, m, m * z) for z, x in [(0, 0), (1, 0), (0, 1)] for m in (0, 1, x)]
    joint = sr.Joint.from_data(pd.DataFrame(rows, columns=list("ZXMY")))
    flow = sr.attribute(sr.Diagram("Z -> X -> M -> Y; Z -> Y"), joint, *CHANGE, "Y", bootstrap=0)
    assert flow.total == pytest.approx((2 / 3 - 1 / 3) / 3)


DATA = {"X": [0, 0, 0, 1, 1], "M": [0, 1, 1, 1, 1], "Y": [0, 1, 0, 1, 1]}


@pytest.mark.parametrize(
    ("changed", "error", "message"),
    [
        ({}, sr.UndefinedValue, "M=0, X=1, which has no rows"),
        ({"graph": sr.read_graph("example:bow")}, sr.NotIdentifiable, "c-component"),
        ({"graph": "X -> Y"}, sr.InvalidGraph, "takes a Diagram"),
        ({"joint": DATA}, sr.Error, "needs a Joint"),
        ({"joint": sr.Joint.from_data(DATA | {"Y": list("abcde")})}, sr.Error, "not finite numbers"),
        ({"foreground": {"X": 2}}, sr.Error, "no state '2'"),
        ({"foreground": {"M": 1}}, sr.Error, "no background"),
        ({"background": {}}, sr.Error, "map sources to states"),
        ({"background": {"x": 0}, "foreground": {"x": 1}}, sr.InvalidGraph, "Did you mean X"),
        ({"outcome": "X"}, sr.InvalidGraph, "overlap"),
        ({"outcome": ["M", "Y"]}, sr.InvalidGraph, "one outcome"),
        ({"bootstrap": -1}, sr.Error, "resamples"),
        (
            {"graph": sr.Diagram(";".join(f"X -> M{n} -> Y" for n in range(11))), "joint": None},
            sr.TooLarge,
            "11 players",
        ),
    ],
)
def test_bad_input(changed, error, message):
    call = {
        "graph": MEDIATION,
        "joint": sr.Joint.from_data(DATA),
        "background": {"X": 0},
        "foreground": {"X": 1},
        "outcome": "Y",
    }
    with pytest.raises(error, match=message):
        sr.attribute(**call | changed)


CSV = "X,note,Y\nnone,a,0\nnone,,1\npill,c,1\npill,d,1.0\n"


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n\r\n").replace(",", ";"),
        "A trial\n\n" + CSV.replace(",", "\t").rstrip(),
        CSV.replace(",", " ,\xa0") + ",,\n",
    ],
)
def test_command(tmp_path, capsys, text):
    (tmp_path / "graph").write_text("X -> Y")
    (tmp_path / "data.csv").write_bytes(text.encode())
    files = [str(tmp_path / "graph"), str(tmp_path / "data.csv")]
    assert main(["attribute", *files, "--change", "X=none:pill", "--outcome", "Y", "--format", "json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["total"] == 0.5 and answer["stderr"]["total"] > 0


def test_the_command_explains_a_state(tmp_path, capsys):
    (tmp_path / "graph").write_text("X -> Y")
    (tmp_path / "data.csv").write_text("X,Y\n0,No\n0,Yes\n1,Yes\n1,Yes\n")
    call = [
        "attribute",
        str(tmp_path / "graph"),
        str(tmp_path / "data.csv"),
        "--change",
        "X=0:1",
        "--outcome",
        "Y",
    ]
    assert main(call) == 2 and "--state" in capsys.readouterr().err
    assert main([*call, "--state", "No", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["total"] == -0.5


def test_a_state_gives_the_flow_of_its_indicator():
    model = sr.Model("X = Bernoulli(1/3); M = Bernoulli((1 + X)/4); Y = Binomial(2, (1 + X + X*M)/5)")
    expected = sr.rsv(model, *CHANGE, state=1)
    flow = sr.attribute(MEDIATION, model.joint(), *CHANGE, "Y", state=1)
    assert (flow.edges, flow.before) == (expected.edges, expected.before) and "P(Y = 1)" in str(flow)
    truth = BinaryModel({"X": [], "M": ["X"], "Y": ["X", "M"]}, random.Random(0))
    formula = sr.attribute(MEDIATION, None, *CHANGE, "Y", state=0)["X", "Y"]
    assert value_of(formula, truth) == -sr.attribute(MEDIATION, truth.joint, *CHANGE, "Y")["X", "Y"]


@pytest.mark.parametrize("graph", ["X -> Y", "X -> M -> Y; X -> Y; Z -> X; Z -> Y"])
def test_intervals_cover_a_rare_outcome(graph):
    rng, covered, x = np.random.default_rng(0), 0, np.repeat([0, 1], 200)
    for _ in range(100):
        data = {"X": x, "Y": (rng.random(400) < 0.001 + 0.007 * x) * 1}
        data |= {name: rng.integers(2, size=400) for name in "MZ"}
        flow = sr.attribute(sr.Diagram(graph), sr.Joint.from_data(data), *CHANGE, "Y")
        assert flow.stderr.total > 0 and min(flow.stderr.edges.values()) > 0
        covered += all(low < 0.007 < high for low, high in (flow.interval.total, flow.interval["X", "Y"]))
    assert covered >= 92


@pytest.mark.parametrize(("seen", "state"), [(0, None), (True, None), ("No", "Yes"), ("No", "No")])
def test_an_outcome_that_never_varied_has_an_error(seen, state):
    joint = sr.Joint.from_data({"X": [0, 1] * 200, "Y": [seen] * 400})
    flow = sr.attribute(sr.Diagram("X -> Y"), joint, *CHANGE, "Y", state=state)
    assert flow.total == 0 and flow.stderr.total == pytest.approx(2**0.5 / 202, rel=0.25)


def test_an_error_that_the_data_cannot_show_is_unknown():
    data = {"X": [0, 0, 1, 1], "M": [0] * 4, "Y": [0, 1, 0, 1]}
    flow = sr.attribute(MEDIATION, sr.Joint.from_data(data), *CHANGE, "Y")
    assert np.isnan(flow.stderr["X", "M"]) and flow.stderr["X", "Y"] > 0 and "never varies" in str(flow)
    assert np.isnan(
        sr.attribute(MEDIATION, sr.Joint.from_data(data | {"Y": [5] * 4}), *CHANGE, "Y").stderr.total
    )
    assert sr.attribute(MEDIATION, sr.Joint.from_data(data), {"X": 0}, {"X": 0}, "Y").stderr.total == 0


@pytest.mark.parametrize("column", "XM")
def test_a_continuous_column_points_to_fit(column):
    rng = np.random.default_rng(0)
    data = {
        name: rng.normal(size=99) if name in (column, "Y") else rng.integers(2, size=99) for name in "XMY"
    }
    with pytest.raises(sr.Error, match=f"{column} looks continuous.*sr.fit"):
        sr.attribute(MEDIATION, sr.Joint.from_data(data), *CHANGE, "Y")


@pytest.mark.parametrize(
    "dtype", ["float32", "Float32", "Float64", "float[pyarrow]", "double[pyarrow]", "category"]
)
def test_columns_of_any_float_type(dtype):
    frame = pd.DataFrame({"X": [0.1, 0.1, 0.3, 0.3], "Y": [0, 0.2, 0.2, 0.2]}, dtype="float32")
    frame = (frame.astype(str).astype(float) if "64" in dtype or "double" in dtype else frame).astype(dtype)
    flow = sr.attribute(sr.Diagram("X -> Y"), sr.Joint.from_data(frame), {"X": 0.1}, {"X": 0.3}, "Y")
    assert flow.total == pytest.approx(0.1, rel=1e-12)
    with pytest.raises(sr.Error, match="missing value, first in row 1"):
        sr.Joint.from_data(frame.shift())


def test_arrow_columns_of_other_types():
    frame = pd.DataFrame({"X": ["a", "a", "b"], "M": [1, 2, 2], "Y": [True, False, True]})
    assert sr.Joint.from_data(frame.convert_dtypes(dtype_backend="pyarrow")).states == {
        "X": ["a", "b"],
        "M": [1, 2],
        "Y": [False, True],
    }


@pytest.mark.parametrize(
    "seed", [*range(25), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(25, 600))]
)
def test_a_cpdag_gives_only_what_all_its_members_agree_on(seed):
    rng = random.Random(seed)
    while True:
        dag, cpdag = random_cpdag(rng, 6)
        outcome, sources = rng.choice(dag.nodes[3:]), rng.sample(dag.nodes[:3], rng.choice([1, 1, 2]))
        if sr.identify(cpdag, sources, outcome):
            break
    call = RandomModel(dag, seed).joint, dict.fromkeys(sources, 0), dict.fromkeys(sources, 1), outcome
    flow = sr.attribute(cpdag, *call)
    for member in itertools.islice(cpdag.dags(), 12):
        own = sr.attribute(member, *call)
        assert own.edges.keys() | own.unidentified.keys() <= flow.edges.keys() | flow.unidentified.keys()
        for key, value in (flow.edges | flow.nodes).items():
            in_member = key in own.outline.edges or key in own.outline.nodes
            assert value == pytest.approx(own[key] if in_member else 0, abs=1e-12)


def test_a_cpdag_gives_the_edges_whose_direction_is_known():
    directed = sr.attribute(sr.CPDAG("A --- B -> X <- C; X -> M -> Y; X -> Y"), None, *CHANGE, "Y")
    assert directed.edges == sr.attribute(MEDIATION, None, *CHANGE, "Y").edges
    undecided = sr.attribute(sr.CPDAG("X -> M --- Y; X -> Y"), None, *CHANGE, "Y")
    assert undecided.total == directed.total and "either way" in undecided.unidentified["X", "Y"]
