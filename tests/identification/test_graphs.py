import pickle
import random

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import symrsv as sr
from symrsv.core.inputs import EXAMPLES
from symrsv.graphs.structure import Structure
from tests.identification.oracles import random_diagram


def test_every_spelling_of_an_edge():
    pag = sr.PAG("A -> B; C --> D\nE <- F;G <-- H; I <-> J # a comment; K -> L\nM o-> N; O <-o P; Q o-o R; S")
    assert pag.edges == [
        ("A", "-->", "B"),
        ("C", "-->", "D"),
        ("F", "-->", "E"),
        ("H", "-->", "G"),
        ("I", "<->", "J"),
        ("M", "o->", "N"),
        ("P", "o->", "O"),
        ("Q", "o-o", "R"),
    ]
    assert pag.nodes == list("ABCDEFGHIJMNOPQRS")


def test_the_letter_o_in_a_name_is_no_circle():
    assert sr.Diagram("foo->old; bar<-one; o -> o2").edges == [
        ("foo", "-->", "old"),
        ("one", "-->", "bar"),
        ("o", "-->", "o2"),
    ]


def test_equal_graphs_compare_equal():
    assert sr.Diagram("A -> B; B <-> C") == sr.Diagram("C <-> B; B <- A; B <-> C")
    assert len({sr.Diagram("A -> B"), sr.Diagram("B <- A"), sr.MAG("A -> B"), sr.Diagram("A -> B; C")}) == 3
    assert sr.Diagram("\ufeffe\u0301\xa0-> B\r\n") == sr.Diagram("é -> B")


@given(st.lists(st.text(min_size=1, max_size=8), min_size=3, max_size=3, unique=True))
def test_text_parses_back_whatever_the_names(names):
    try:
        pag = sr.PAG.from_edges([(names[0], "o-o", names[1])], names)
    except sr.InvalidGraph:
        return
    assert sr.PAG(str(pag)) == pag == pickle.loads(pickle.dumps(pag))


def test_the_papers_notions_on_its_figures():
    assert sr.read_graph("example:jaber-1a").to_pag() == sr.read_graph("example:jaber-1b")
    assert sr.read_graph("example:jaber-1a").c_components() == [{"V1"}, {"V2"}, {"V3", "V4"}, {"X"}]
    pag = sr.read_graph("example:jaber-2")
    outcomes = ["Y1", "Y2", "Y3", "Y4", "Y5"]
    assert pag.visible_edges() == [("X1", "-->", "Y1"), ("X2", "-->", "Y2")]
    assert {"Y4", "Y5"} in pag.buckets() and len(pag.buckets()) == 6
    assert {"X1", "X2", "Y1", "Y2", "Y3"} in pag.dc_components()
    assert pag.subgraph(outcomes).pc_component("Y3") == {"Y2", "Y3", "Y4"}
    assert (
        pag.region("Y3", within=outcomes) == pag.subgraph(outcomes).region("Y3") == {"Y2", "Y3", "Y4", "Y5"}
    )
    assert pag.possible_ancestors("Y1") == {"X1", "Y1", "Y4", "Y5"}
    assert pag.possible_children("Y4") == {"Y3", "Y5"}
    assert pag.possible_descendants("Y4") == {"Y1", "Y3", "Y4", "Y5"}


def test_a_subgraph_inherits_visibility_but_is_no_pag():
    part = sr.read_graph("example:jaber-1b").subgraph(["X", "V4"])
    assert part.visible_edges() == [("X", "-->", "V4")] and part.pc_component("X") == {"X"}
    assert sr.MAG(str(part)).visible_edges() == []
    with pytest.raises(sr.InvalidGraph, match="induced subgraph"):
        sr.identify(part, "X", "V4")


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        (sr.Diagram, "A -> B -> C -> A; C -> Y", "A --> B --> C --> A is a cycle"),
        (sr.Diagram, "A -> A", "edge to itself"),
        (sr.Diagram, "A o-> B", "Read the graph as a PAG"),
        (sr.Diagram, "A -> B\nAd Spend -> B", "Line 2.*backticks"),
        (sr.Diagram, "A -> B, B -> C", "Put ; or a new line"),
        (sr.Diagram, "A ->", "expected a name"),
        (sr.Diagram, nx.DiGraph(), "from_networkx"),
        (sr.MAG, "A -> B -> C; A <-> C", "A <-> C closes an almost directed cycle with A --> B --> C"),
        (sr.MAG, "A -> B; A <-> B", "at most one"),
        (sr.PAG, "A --> B; B --> A", "cycle"),
        (sr.PAG, "A --- B", "selection bias.*CPDAG"),
        (sr.PAG, "A o-- B", "A o-- B is an undirected edge"),
    ],
)
def test_bad_graphs(kind, text, message):
    with pytest.raises(sr.InvalidGraph, match=message):
        kind(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A --> B", r"A --> B should be A o-o B.*to_mag\(\).to_pag\(\)"),
        ("A o-o B o-o C o-o D o-o A", "should be"),
        ("A --> B --> C --> A", "A --> B --> C --> A is a cycle"),
        ("A o-> B --> C; A <-> C", "almost directed cycle"),
    ],
)
def test_an_invalid_pag_is_read_but_not_used(text, message):
    pag = sr.PAG(text)
    for use in (lambda: sr.identify(pag, "A", "B")), pag.mags:
        with pytest.raises(sr.InvalidGraph, match=message):
            use()


def test_limits():
    with pytest.raises(sr.TooLarge, match="10,000 nodes"):
        sr.Diagram(";".join(f"V{number}" for number in range(10_001)))
    with pytest.raises(sr.TooLarge, match="characters"):
        sr.Diagram("A" * 1_001)
    with pytest.raises(sr.TooLarge, match="200,000 edges"):
        sr.Diagram(";".join(f"U -> V{number}" for number in range(700)), hidden="U")


def test_from_networkx():
    graph = nx.MultiDiGraph([(1, "Y")])
    graph.add_edge(1, "Y", edge="<->")
    graph.add_node("lone")
    assert sr.Diagram.from_networkx(graph) == sr.Diagram("1 -> Y; 1 <-> Y; lone")
    assert sr.Diagram.from_networkx(nx.DiGraph(["UA", "UB"]), hidden="U") == sr.Diagram("A <-> B")
    with pytest.raises(sr.InvalidGraph, match="DiGraph"):
        sr.Diagram.from_networkx(nx.Graph())


def test_from_causal_learn(tmp_path):
    from causallearn.search.ConstraintBased.FCI import fci
    from causallearn.utils.GraphUtils import GraphUtils

    a, b, noise, more = np.random.default_rng(0).normal(size=(4, 2000))
    graph, _ = fci(
        np.c_[a, b, a + b + noise, a + b + noise + more], show_progress=False, node_names=list("ABXY")
    )
    expected = sr.PAG("A o-> X; B o-> X; X --> Y")
    assert sr.PAG.from_causal_learn(graph) == sr.PAG.from_matrix(graph.graph, "ABXY") == expected
    for text in str(graph), GraphUtils.to_pydot(graph).to_string():
        (tmp_path / "graph").write_text(text)
        assert sr.read_graph(tmp_path / "graph") == expected


def test_from_pc_and_ges():
    from causallearn.search.ConstraintBased.PC import pc

    a, b, c, d = np.random.default_rng(0).normal(size=(4, 2000))
    found = pc(np.c_[a, a + b, a + b + c + d, d], show_progress=False)
    for result in found, found.G, {"G": found.G, "score": 0}:
        assert sr.CPDAG.from_causal_learn(result) == sr.CPDAG("X1 --- X2; X2 --> X3; X4 --> X3")
    with pytest.raises(sr.InvalidGraph, match="CPDAG.from_causal_learn"):
        sr.PAG.from_causal_learn(found)
    assert "from PC or GES is a CPDAG" in sr.PAG("A --> C <-- B").fault


@pytest.mark.parametrize(
    "file", [*EXAMPLES.glob("*.diagram.txt"), *EXAMPLES.glob("*.pag.txt")], ids=lambda f: f.name
)
def test_examples_are_what_their_names_say(file):
    name, kind, _ = file.name.split(".")
    graph = sr.read_graph(f"example:{name}")
    assert graph.kind == kind and graph.representative()


@pytest.mark.parametrize("seed", range(20))
def test_a_boundary_does_not_depend_on_earlier_searches(seed):
    rng = random.Random(seed)
    graph = random_diagram(rng, 8, 0.3, 0.1).structure
    for _ in range(300):
        nodes = 1 << rng.randrange(8)
        given = rng.getrandbits(8) & rng.getrandbits(8) & ~nodes
        assert graph.boundary(nodes, given) == Structure(*graph.relations).boundary(nodes, given)
