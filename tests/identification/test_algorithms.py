import json
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

import symrsv as sr
from symrsv.graphs.kinds import KINDS
from tests.identification.oracles import (
    RandomModel,
    all_diagrams,
    all_queries,
    assert_right,
    random_diagram,
    random_query,
    shared_marks,
    subsets,
)


def assert_counterexample(result):
    diagram = result.counterexample()
    graph = result.graph
    assert {"diagram": diagram, "mag": diagram.to_mag(), "pag": diagram.to_pag()}[graph.kind] == graph
    assert not sr.identify(diagram, result.treatment, result.outcome, result.given).identifiable
    assert result.steps[-1].text == result.reason


def check(graph, query, model):
    result = sr.identify(graph, *query)
    if result.identifiable:
        assert_right(result, model)
    else:
        assert_counterexample(result)
    return result


def has_hedge(diagram, treatment, outcome):
    """Shpitser and Pearl's obstruction, by trying every set of nodes."""
    rest = diagram.subgraph(set(diagram.nodes) - set(treatment))
    for component in rest.subgraph(rest.possible_ancestors(outcome)).c_components():
        for extra in subsets(sorted(set(diagram.nodes) - component))[1:]:
            larger = diagram.subgraph(component | set(extra))
            if len(larger.c_components()) == 1 and larger.possible_ancestors(component) == set(larger.nodes):
                return True
    return False


@pytest.mark.parametrize("seed", range(60))
def test_a_diagram_fails_exactly_where_it_has_a_hedge(seed):
    rng = random.Random(seed)
    diagram = random_diagram(rng, 6)
    treatment, outcome, _ = random_query(rng, diagram.nodes, conditional=False)
    assert sr.identify(diagram, treatment, outcome).identifiable != has_hedge(diagram, treatment, outcome)


@pytest.mark.parametrize(
    "seed", [*range(40), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(40, 1000))]
)
def test_formulas_give_the_true_effect_and_failures_have_a_counterexample(seed):
    rng = random.Random(seed)
    size = 5 + seed % 4
    diagram = random_diagram(rng, size, rng.uniform(1.5, 3.5) / size, rng.uniform(0.5, 2) / size)
    model = RandomModel(diagram, seed, states=3 if size == 5 else 2)
    for conditional in False, True:
        query = random_query(rng, diagram.nodes, conditional)
        verdicts = [
            check(graph, query, model).identifiable for graph in (diagram.to_pag(), diagram.to_mag(), diagram)
        ]
        assert verdicts == sorted(verdicts)


@pytest.mark.parametrize(
    "seed", [*range(20), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(20, 400))]
)
def test_formulas_with_quotients_of_sums(seed):
    """Few random effects need more than sums of products, so these are searched for."""
    rng = random.Random(seed)
    while True:
        diagram = random_diagram(rng, 7, 0.35, 0.3)
        x, y, z = rng.sample(diagram.nodes, 3)
        result = sr.identify(diagram, x, y, [z] * (seed % 4 == 0))
        if result.identifiable and "/" in str(result.expr):
            return assert_right(result, RandomModel(diagram, seed))


@pytest.mark.parametrize(
    "text",
    [
        "X1 <-> X2; X1 --> Y1; X2 --> Y2; X1 <-> Y3; X2 <-> Y1; Y2 <-> Y3; Y4 o-> Y3; Y4 o-o Y5; Y5 o-> Y1",
        "X1 <-> X2; X1 --> Y1; X2 --> Y2; X1 <-> Y3; X2 <-> Y1; Y2 <-> Y3; Y4 o-> Y3; Y4 o-> Y1",
    ],
)
def test_theorem_1_holds_in_every_member(text):
    pag = sr.PAG(text)
    result = sr.identify(pag, ["X1", "X2"], [node for node in pag.nodes if node[0] == "Y"])
    assert "Theorem 1" in [step.rule for step in result.steps]
    for seed, mag in enumerate(pag.mags()):
        assert_right(result, RandomModel(mag, seed))


def census(diagrams, sample):
    """Group diagrams into classes, and compare each class's answers with Definition 5."""
    classes = defaultdict(list)
    for diagram in diagrams:
        classes[diagram.to_pag()].append(diagram)
    counts = Counter()
    for seed, (pag, members) in enumerate(classes.items()):
        # More confounding never helps identification, so the most confounded diagrams decide a verdict.
        members.sort(key=lambda diagram: -len(diagram.edges))
        model = RandomModel(members[0], seed)
        for query in sample(list(all_queries(sorted(pag.nodes)))):
            result = check(pag, query, model)
            counts[bool(query[2]), result.identifiable] += 1
            if result.identifiable:
                assert all(sr.identify(diagram, *query).identifiable for diagram in members)
    return classes, counts


@pytest.mark.slow
def test_four_node_census():
    diagrams = list(all_diagrams("ABCD"))
    classes, counts = census(diagrams, list)
    assert (len(diagrams), len({diagram.to_mag() for diagram in diagrams}), len(classes)) == (
        34_752,
        2_492,
        248,
    )
    assert counts == {(False, True): 5_186, (False, False): 7_214, (True, True): 6_852, (True, False): 8_028}
    for pag, members in classes.items():
        mags = {diagram.to_mag() for diagram in members}
        assert pag == shared_marks(mags) and set(pag.mags()) == mags


def test_sample_of_the_four_node_census():
    rng = random.Random(0)
    diagrams = [random_diagram(rng, 4, rng.random(), rng.random() / 2) for _ in range(300)]
    _, counts = census(diagrams, lambda queries: rng.sample(queries, 3))
    assert min(counts.values()) > 30


def test_published_cases(real_data):
    for seed, case in enumerate(json.loads((real_data / "cases/identification.json").read_text())):
        graph = KINDS[case["kind"]]("\n".join(case["nodes"] + case["edges"]))
        model = RandomModel(graph.to_mag() if graph.kind == "pag" else graph, seed)
        result = check(graph, (case["treatment"], case["outcome"], case["given"]), model)
        assert result.identifiable == case["identifiable"], case["id"]


def test_figure_2_is_equation_9():
    pag = sr.read_graph("example:jaber-2")
    result = sr.identify(pag, ["X1", "X2"], ["Y1", "Y2", "Y3", "Y4", "Y5"])
    assert str(result.q_expr) == "Q[Y2,Y3,Y4,Y5]*Q[Y1,Y4,Y5]/Q[Y4,Y5]"
    simplified = {step.left: step.right for step in result.steps if step.rule == "m-separation"}
    assert simplified == {
        sr.Q["Y2", "Y3", "Y4", "Y5"]: sr.P(["Y2", "Y3", "Y4", "Y5"], "X2"),
        sr.Q["Y1", "Y4", "Y5"]: sr.P(["Y1", "Y4", "Y5"], "X1"),
        sr.Q["Y4", "Y5"]: sr.P(["Y4", "Y5"]),
    }
    model = RandomModel(pag.to_mag(), 0)
    equation_9 = sr.P(["Y2", "Y3", "Y4", "Y5"], "X2") * sr.P("Y1", ["X1", "Y4", "Y5"])
    assert len(result.expr.atoms(sr.P)) == 2
    assert np.allclose(model.value(result.expr), model.value(equation_9))


@pytest.mark.parametrize(
    ("graph", "query", "formula"),
    [
        (sr.read_graph("example:back-door"), ("X", "Y"), "Sum[Z](P(Y | X,Z)*P(Z))"),
        (sr.read_graph("example:front-door"), ("X", "Y"), "Sum[M](P(M | X)*Sum[X'](P(Y | M,X')*P(X')))"),
        (sr.read_graph("example:napkin"), ("X", "Y"), "Sum[W](P(X,Y | W,Z)*P(W))/Sum[W](P(X | W,Z)*P(W))"),
        (sr.read_graph("example:jaber-1b"), ("X", "V4"), "P(V4 | X)"),
        (sr.read_graph("example:jaber-1b"), ("X", ["V1", "V2", "V3", "V4"]), "P(V3,V4 | X)*P(V1,V2)"),
        (sr.Diagram("Z -> X; X -> Y"), ("X", "Y"), "P(Y | X)"),
        (sr.Diagram("U -> T; U -> A; T -> C; A -> C", hidden=["U"]), ("A", ["T", "C"]), "P(C | A,T)*P(T)"),
        (sr.Diagram("Z -> X -> Y; Z -> Y; G -> Z; G -> Y"), ("X", "Y", "G"), "Sum[Z](P(Y | G,X,Z)*P(Z | G))"),
        (sr.Diagram("X -> Y -> Z"), ("X", "Y", "Z"), "P(Y | X,Z)"),
        (sr.Diagram("X -> Y"), ([], "Y"), "P(Y)"),
    ],
)
def test_textbook_formulas(graph, query, formula):
    assert str(sr.identify(graph, *query).expr) == formula


def test_fci_output_handed_straight_on():
    matrix = [[0, 0, 0, 2, 0], [0, 0, 2, 0, 2], [0, 2, 0, 2, -1], [1, 0, 1, 0, -1], [0, 1, 1, 1, 0]]
    pag = sr.PAG.from_matrix(matrix)
    assert sr.identify(pag, "X4", "X5").identifiable
    assert not sr.identify(pag, "X1", "X4").identifiable


@pytest.mark.parametrize("seed", range(10))
def test_the_answer_does_not_depend_on_the_order_of_the_text(seed):
    rng = random.Random(seed)
    diagram = random_diagram(rng, 12, 0.25, 0.08)
    shuffled = sr.Diagram.from_edges(rng.sample(diagram.edges, len(diagram.edges)), diagram.nodes[::-1])
    query = random_query(rng, diagram.nodes, seed % 2)
    assert str(sr.identify(diagram, *query)) == str(sr.identify(shuffled, *query))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (("x", "Y"), "no node x. Did you mean X"),
        (("X", "X"), "overlap in X"),
        (("X", "Y", ["Y"]), "overlap in Y"),
        (("X", "Y", "X"), "overlap in X"),
        (("X", []), "outcome is empty"),
        ((3.5, "Y"), "no node 3.5"),
    ],
)
def test_bad_queries(query, message):
    with pytest.raises(sr.InvalidGraph, match=message):
        sr.identify(sr.Diagram("X -> Y"), *query)


def test_not_identifiable_is_an_answer():
    result = sr.identify(sr.read_graph("example:bow"), "X", "Y")
    assert not result and "Lemma 1" in result.reason
    for ask in (lambda: result.expr), (lambda: result.q_expr), (lambda: result.evaluate(None, {})):
        with pytest.raises(sr.NotIdentifiable, match="c-component"):
            ask()
    with pytest.raises(sr.NotApplicable):
        sr.identify(sr.Diagram("X -> Y"), "X", "Y").counterexample()


def nested_napkins(depth):
    size = 2 * depth + 2
    edges = [f"V{number + 1} -> V{number}" for number in range(size - 1)] + ["V3 <-> V1"]
    edges += [f"V0 <-> V{number} <-> V{max(number - 3, 1)}" for number in range(3, size, 2)]
    return sr.Diagram(";".join(edges))


def test_a_formula_past_the_limit_leaves_the_verdict():
    assert_right(sr.identify(nested_napkins(3), "V1", "V0"), RandomModel(nested_napkins(3), 0))
    result = sr.identify(nested_napkins(30), "V1", "V0")
    assert result.identifiable and result.q_expr == sr.Q["V0"] and "100,000 terms" in str(result)
    with pytest.raises(sr.TooLarge):
        result.expr  # noqa: B018


def test_chains_of_3000_nodes():
    chain = " -> ".join(f"V{number}" for number in range(3000))
    diagram = sr.Diagram(chain + "; V0 <-> V2999")
    result = sr.identify(diagram, "V5", "V2999")
    assert len(result.expr.atoms(sr.P)) == 2 and len(result.q_expr.atoms(sr.Q)) == 2994
    pag = sr.Diagram(chain + "; A -> V0; B -> V0").to_pag()
    assert str(sr.identify(sr.PAG(str(pag)), "V0", "V2999", "B").expr) == "P(V2999 | V0)"
    assert not sr.identify(pag, "A", "V2999").identifiable
    with pytest.raises(sr.InvalidGraph, match="is a cycle"):
        sr.Diagram(chain + " -> V0")
