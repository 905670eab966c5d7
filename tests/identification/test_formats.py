import contextlib
import random
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import symrsv as sr
from symrsv.formats.graphs.dot_syntax import parse_statements

PAG = sr.PAG("A o-> C; B o-> C; C --> D; E o-o F")
CAUSAL_LEARN = np.array(
    [
        [0, 0, 2, 0, 0, 0],
        [0, 0, 2, 0, 0, 0],
        [1, 1, 0, -1, 0, 0],
        [0, 0, 1, 0, 0, 0],
        [0, 0, 0, 0, 0, 2],
        [0, 0, 0, 0, 2, 0],
    ]
)
PCALG = pd.DataFrame(np.array([0, 2, 1, 3])[CAUSAL_LEARN.T], index=list("ABCDEF"), columns=list("ABCDEF"))

SAMPLES = {
    "text": "# Two causes.\nA o-> C <-o B\nC --> D; E o-o F\n",
    "tetrad": (
        "Graph Nodes:\nA;B;C;D;E;F\n\nGraph Edges:\n1. A o-> C [A o-> C]:0.96;[no edge]:0.04\n2. C <-o B\n"
        "3. C --> D dd nl\n4. E o-o F\n\nGraph Attributes:\nScore: 3\n\nAmbiguous triples:\n<A, C, B>\n"
    ),
    "dagitty": 'pag {\nbb="0,0,1,1"\nC [exposure,pos="-1.5,2"]\n{A "B"} @-> C -> D\nE @-@ F [pos="1,2"]\n}\n',
    "dot": (
        '// Drawn by hand.\nstrict digraph "a b" '
        '{\n rankdir=LR; node [shape=box]\n 0 [label=A]; 1 [label="B"]\n'
        " subgraph cluster { edge [dir=both, arrowtail=odot]; {0 1} -> C:n }\n /* tails */ C -> D "
        "[label=<<b>v</b>>]\n E -> F [dir=both arrowtail=dot][arrowhead=odot weight=-1.5]\n}\n"
    ),
    "write.csv": PCALG.to_csv(quoting=2),
    "write.csv2": PCALG.to_csv(sep=";"),
    "write.table": PCALG.to_csv(sep=" ", index_label=False),
    "header alone": PCALG.to_csv(sep="\t", index=False),
    "row names alone": PCALG.to_csv(header=False),
    "rows in another order": PCALG.iloc[::-1].to_csv(),
    "printed": PCALG.to_string(),
    "numbered rows": PCALG.reset_index(drop=True).to_csv(),
}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "graph.txt").write_bytes(text.encode())
        return sr.read_graph(tmp_path / "graph.txt", **options)

    return read


@pytest.mark.parametrize("name", SAMPLES)
def test_formats_clean_and_as_people_save_them(read, name):
    text = SAMPLES[name]
    for variant in text, "\ufeff" + text.replace("\n", "\r\n\r\n"), "\n" + text.rstrip().replace(" ", "\xa0"):
        assert read(variant) == PAG


def test_matrices_without_names(read, tmp_path):
    expected = sr.PAG("X1 o-> X3; X2 o-> X3; X3 --> X4; X5 o-o X6")
    np.savetxt(tmp_path / "saved", CAUSAL_LEARN)
    for text in (tmp_path / "saved").read_text(), str(CAUSAL_LEARN), str(CAUSAL_LEARN.tolist()):
        assert read(text) == expected
    assert sr.PAG.from_matrix(PCALG) == sr.PAG.from_matrix(PCALG.iloc[::-1]) == PAG


def test_a_coding_is_never_guessed(read):
    with pytest.raises(sr.InvalidGraph, match="coding"):
        read("0 2\n1 0")
    assert read("0 2\n1 0", coding="causal-learn").edges == [("X1", "o->", "X2")]
    assert read("0 2\n1 0", coding="pcalg").edges == [("X1", "o->", "X2")]
    assert read("0 1\n1 0", coding="pcalg").edges == [("X1", "o-o", "X2")]
    assert read("0 1\n1 0", coding="causal-learn", kind="mag").edges == [("X1", "<->", "X2")]


@pytest.mark.parametrize(
    "text", ["Graph Nodes:\nX1,X2\nGraph Edges:\n1. X1 --> X2", "digraph{X1->X2}", "0 -1\n1 0"]
)
def test_a_kind_is_never_guessed(read, text):
    with pytest.raises(sr.InvalidGraph, match="kind="):
        read(text)
    for kind in "diagram", "cpdag", "mag", "pag":
        graph = read(text, kind=kind)
        assert (graph.kind, graph.edges) == (kind, [("X1", "-->", "X2")])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A -> B", "A -> B"),
        ("Graph Nodes:\nA;(L);B\nGraph Edges:\n1. L --> A\n2. (L) --> B", "A <-> B"),
        ("Graph Nodes:\nAd Spend;B;(L)\nGraph Edges:\n1. B --> Ad Spend dd", "B -> `Ad Spend`"),
        ("dag{U [latent] A<-U->B node->edge}", "A <-> B; node -> edge"),
        (
            "digraph { A -> B [dir=back]; A -> B [dir=both, style=dashed]; A -> C [style=invis] }",
            "B -> A <-> B; C",
        ),
        ('dag { graph [bb="0,0,1,1"] A -> B }', "A -> B"),
        ('digraph { U [observed="no"]; A [observed="yes"]; U -> {A B} }', "A <-> B"),
        ('digraph { 0 [label="L 1", latent]; 0 -> {A B}; A -> B [style="invis,bold"] }', "A <-> B"),
        ("radio->B<-old; Xo ->X", "radio -> B; old -> B; Xo -> X"),
        ("0 4\n5 0", "X1 -> X2; X1 <-> X2"),
        ('digraph { { node [observed="no"]; U } U -> X; U -> Y; X -> Y }', "X -> Y; X <-> Y"),
        ('digraph { X; Y; node [observed=no]; U -> {X Y}; Z [observed=""] }', "X <-> Y; Z"),
        ("digraph { U [unobserved] U -> X; U -> Y; X -> Y }", "X -> Y; X <-> Y"),
        ("digraph { U [u] U -> X; U -> Y; X <-> Z }", "X <-> Y; X <-> Z"),
    ],
)
def test_files_that_can_only_be_diagrams(read, text, expected):
    assert read(text) == sr.Diagram(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("digraph { subgraph s {A; B}; subgraph s {C} -> Y }", "A -> Y; B -> Y; C -> Y"),
        ("strict digraph { X -> Y; X -> Y [dir=both] }", "X <-> Y"),
        ("digraph { X -> Y [key=a]; X -> Y [key=a, dir=back] }", "Y -> X"),
    ],
)
def test_dot_statements_that_go_on_from_earlier_ones(read, text, expected):
    assert read(text, kind="diagram") == sr.Diagram(expected)


def random_dot(rng, depth=0):
    def end():
        if depth < 2 and rng.random() < 0.3:
            return f"{rng.choice(['', 'subgraph s', 'subgraph t'])} {{ {random_dot(rng, depth + 1)} }}"
        return rng.choice("ABCDEFGH")

    def statement():
        observed = f"[observed={rng.choice(['yes', 'no'])}]"
        direction = f"[dir={rng.choice(['both', 'back', 'forward'])}]"
        return rng.choice(
            [f"node {observed}", f"edge {direction}", f"{rng.choice('ABCDEFGH')} {observed}", end()]
            + [f"{end()} -> {end()} {rng.choice(['', direction])}"] * 2
        )

    return "; ".join(statement() for _ in range(rng.randint(1, 6 - 2 * depth)))


def test_dot_is_read_as_graphviz_reads_it():
    pygraphviz = pytest.importorskip("pygraphviz")
    rng = random.Random(0)
    for _ in range(300):
        text = f"{rng.choice(['', 'strict'])} digraph {{ {random_dot(rng)} }}"
        ours, theirs = parse_statements(text, dot=True), pygraphviz.AGraph(string=text)
        assert {node: marks.get("observed", "") for node, marks in ours.nodes.items()} == {
            node: node.attr["observed"] or "" for node in theirs.nodes()
        }, text
        assert sorted((a, b, marks.get("dir", "")) for a, _, b, marks in ours.edges) == sorted(
            (*edge, edge.attr["dir"] or "") for edge in theirs.edges()
        ), text


@pytest.mark.parametrize("mark", [{"observed": "no"}, {"observed": False}, {"latent": True}, {"hidden": 1}])
def test_a_hidden_node_stays_hidden_in_networkx_gml_and_graphml(read, mark):
    graph, bow = nx.DiGraph(["UX", "UY", "XY"]), sr.read_graph("example:bow")
    graph.nodes["U"].update(mark)
    assert sr.Diagram.from_networkx(graph) == bow
    for lines in nx.generate_gml(graph), nx.generate_graphml(graph):
        assert read("\n".join(lines)) == bow
    graph.nodes["Y"]["selected"] = True
    with pytest.raises(sr.InvalidGraph, match="selection bias"):
        sr.Diagram.from_networkx(graph)


def test_gml_and_graphml_as_other_tools_write_them(read):
    by_name = 'graph[directed 1 node[id "U" observed "no"] node[id "X"] node[id "Y" label "The end"] '
    edges = 'edge[source "U" target "X"] edge[source "U" target "Y"]]'
    assert read(f'Creator "x"\nVersion 1\n{by_name}{edges}') == sr.Diagram("X <-> Y")
    graph = nx.DiGraph([("n0", "n1"), ("n0", "n2")], node_default={"observed": "no"})
    nx.set_node_attributes(graph, {"n0": "U", "n1": "X", "n2": "Y"}, "name")
    nx.set_node_attributes(graph, {"n1": "yes", "n2": "yes"}, "observed")
    graph.add_edge("n1", "n2")
    graph.nodes["n0"].pop("observed", None)
    assert read("\n".join(nx.generate_graphml(graph))) == sr.read_graph("example:bow")


CPDAG = sr.CPDAG("X1 --- X2; X2 --> X3; X4 --> X3")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("X1 -- X2 -> X3 <- X4", {}),
        ("pdag { X1 -- X2 -> X3 <- X4 }", {}),
        ("digraph { X1 -> X2 [dir=none]; {X2 X4} -> X3 }", {}),
        ("Graph Nodes:\nX1;X2;X3;X4\nGraph Edges:\n1. X1 --- X2\n2. X2 --> X3\n3. X4 --> X3", {}),
        ("0 -1 0 0\n-1 0 -1 0\n0 1 0 1\n0 0 -1 0", {}),
        ("0 3 0 0\n3 0 2 0\n0 3 0 3\n0 0 2 0", {}),
        ("0 1 0 0\n1 0 0 0\n0 1 0 1\n0 0 0 0", {"coding": "pcalg"}),
        ("0 1 0 0\n1 0 0 0\n0 1 0 1\n0 0 0 0", {"coding": "amat.cpdag"}),
    ],
)
def test_a_cpdag_in_each_format(read, text, options):
    assert read(text, **options) == read(text, kind="cpdag", **options) == CPDAG


def test_a_cpdag_from_objects():
    assert sr.CPDAG.from_networkx(nx.DiGraph(["AB", "BA", "BC", "DC"])) == sr.CPDAG("A --- B -> C <- D")
    assert sr.CPDAG.from_networkx(nx.Graph(["AB"])) == sr.CPDAG("A --- B")
    assert sr.CPDAG.from_matrix([[0, 1], [1, 0]], "AB", "pcalg") == sr.CPDAG("A --- B")


def test_a_real_cpdag(real_data):
    graph = sr.read_graph(real_data / "files/graphs/causallearn_pc_child.txt")
    edges = [edge for _, edge, _ in graph.edges]
    assert (graph.kind, len(graph.nodes), edges.count("-->"), edges.count("---")) == ("cpdag", 20, 22, 3)
    assert len(set(graph.dags())) == 6


@pytest.mark.parametrize("mark", ["odot", "normal"])
def test_dot_draws_a_tail_mark_only_with_dir_both(read, mark):
    with pytest.warns(UserWarning, match="dir=both"):
        assert read(f"digraph {{ A -> B [arrowtail={mark}] }}", kind="MAG") == sr.MAG("A -> B")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no graph"),
        ("A -> B", {"kind": "dag"}, "kind must be one of"),
        ("X1o->X2; X1->X3", {}, "may be a circle"),
        ("A<-oB; B->C", {}, "may be a circle"),
        ("A o-> B", {"kind": "mag"}, "circle"),
        ("dag { A -> B }", {"kind": "pag"}, "says that it holds a diagram"),
        ("pdag { A -- B <-> C }", {}, "hidden cause"),
        ("dag { A -- B }", {}, "read it as a CPDAG"),
        ("A o-> B; B --- C", {}, "selection bias"),
        ("digraph { S [selected] A -> S }", {}, "selection bias"),
        ("digraph { S [s] A -> S }", {}, "selection bias"),
        ("Graph Nodes:\nX;Y;[S]\nGraph Edges:\n1. X --> S", {}, "S is marked as selected"),
        ('digraph { U [observed="partly"] U -> A }', {}, "Write yes or no"),
        ("graph [ node [ id 0 ] node [ id 1 ] edge [ source 0 target 1 ] ]", {}, "directed 1"),
        ("graph [ directed 1 node [ id 0 ] edge [ source 0 target 1 ] ]", {}, "not valid GML"),
        ("graph [" + " a [" * 5000, {}, "not valid GML"),
        ("<graphml><graph ></graphml>", {}, "not valid GraphML"),
        ("<graphml><graph ></graph><graph ></graph></graphml>", {}, "several graphs"),
        ("0 2\n1 0", {"coding": "amat.cpdag"}, "only 0 and 1"),
        ("mag { A -- B }", {}, "selection bias"),
        ("dag { S [selected] A -> S }", {}, "selection bias"),
        ("mag { U [latent] U -> A }", {}, "latent"),
        ("dag { IL-6 -> B }", {}, "double quotes"),
        ("dag {\n A -> }", {}, "Line 2: expected a name"),
        ("digraph { A -> B", {}, "end of the file"),
        ("digraph { A -> B } digraph { }", {}, "only one graph"),
        ("digraph { A -> B [arrowhead=tee] }", {}, "no edge mark"),
        ("digraph { a [label=X]; b [label=X] }", {}, "Two nodes"),
        ("graph { A -- B }", {"kind": "pag"}, "undirected"),
        ("Graph Nodes:\nA;B\nGraph Edges:\n1. A --> b", {}, "Line 4.*Did you mean B"),
        ("Graph Nodes:\nA;B\nGraph Edges:\n1. A ==> B", {}, "expected an edge"),
        ("Graph Nodes:\nA;B\nGraph Edges:\n1. A --> B\n2. B --> A", {}, "cycle"),
        ("0 1\n0 0", {}, "adjacency matrix"),
        ("0 3\n-1 0", {}, "mixes"),
        ("0 3\n2 0", {"coding": "causal-learn"}, "not in the coding"),
        ("0 0.5\n1 0", {}, "no edge mark"),
        ("0 1 0\n1 0\n0 0 0", {}, "square"),
        (",A,B\nA,0,3\nC,2,0", {}, "rows and its columns differently"),
        (",2,1\n1,0,3\n2,2,0", {}, "rows and its columns differently"),
    ],
)
def test_bad_files(read, text, options, message):
    with pytest.raises(sr.InvalidGraph, match=message):
        read(text, **options)


def test_limits(read):
    with pytest.raises(sr.TooLarge, match="nested"):
        read("digraph " + "{" * 100_000)
    group = "{" + " ".join(f"V{number}" for number in range(1000)) + "}"
    with pytest.raises(sr.TooLarge, match="edges"):
        read(f"dag {{ {group} -> {group} }}")
    with pytest.raises(sr.TooLarge, match="edges"):
        read(f"dag {{ U [latent] U -> {group} }}")
    assert len(read("dag {" + "->".join(f"V{number}" for number in range(3000)) + "}").edges) == 2999


GML = 'graph [ directed 1 node [ id 0 label "A" latent 1 ] node [ id 1 ] edge [ source 0 target 1 ] ]'
PIECES = st.sampled_from(
    [*'{}[]<>"`=;,:+-#@\\/* \t\n()o0123AB', "->", "o-o", "subgraph", "edge", "dir=both", "nan"]
)


@settings(max_examples=500)
@given(
    st.sampled_from([*SAMPLES.values(), GML, "pdag { A -- B -> C; A -- C }"]),
    st.lists(st.tuples(st.integers(0, 250), st.integers(0, 40), PIECES | st.text(max_size=3)), max_size=4),
)
def test_any_text_gives_a_graph_or_an_error(tmp_path_factory, text, edits):
    for place, length, piece in edits:
        place %= len(text) + 1
        text = text[:place] + piece + text[place + length :]
    file = tmp_path_factory.getbasetemp() / "fuzzed.txt"
    file.write_bytes(text.encode())
    with contextlib.suppress(sr.Error), warnings.catch_warnings(action="ignore"):
        graph = sr.read_graph(file)
        assert type(graph)(str(graph)) == graph


@pytest.mark.parametrize(
    ("name", "options", "size", "edges", "fault"),
    [
        ("tetrad_pag1.txt", {}, (10, 17), "X9 o-> X12; X8 <-> X13", "X1 o-> X7 should be X1 --> X7"),
        ("causallearn_str_fci1.txt", {}, (10, 13), "X1 --> X8", "X3 o-> X4 should be X3 --> X4"),
        ("causallearn_asia.txt", {}, (8, 6), "X5 o-o X8; X2 o-> X6", "X4 --> X6 should be X4 o-> X6"),
        ("causallearn_water.txt", {}, (32, 31), "X18 <-> X27", "X18 <-> X27 closes an almost directed cycle"),
        ("fastcda_odot.dot", {}, (14, 22), "TIB_lag o-> TST_lag", "almost directed cycle"),
        ("gfci_sachs_dot.dot", {}, (11, 8), "p38 o-> PKC; Raf o-o Mek", None),
        ("pcalg_amat.csv", {"coding": "pcalg"}, (4, 6), "2 o-o 5", None),
        ("tetrad_undirected.txt", {}, (20, 26), "X1 --- X11", "not a valid CPDAG: among X.*No DAG"),
        ("tetrad_andes.txt", {"kind": "diagram"}, (223, 338), "", None),
        ("tetrad_sachs.txt", {"kind": "diagram"}, (11, 20), "raf --> mek", None),
    ],
)
def test_real_files(real_data, name, options, size, edges, fault):
    graph = sr.read_graph(real_data / "files/graphs" / name, **options)
    assert (len(graph.nodes), len(graph.edges)) == size
    assert type(graph)(f"{graph}\n{edges}") == graph
    with pytest.raises(sr.InvalidGraph, match=fault) if fault else contextlib.nullcontext():
        sr.identify(graph, *graph.nodes[:2])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("tetrad_feedback.txt", "X1 --> X2 --> X1 is a cycle"),
        ("tetrad_sachs.txt", "kind="),
        ("pcalg_amat.csv", "coding="),
    ],
)
def test_real_files_that_are_refused(real_data, name, message):
    with pytest.raises(sr.InvalidGraph, match=message):
        sr.read_graph(real_data / "files/graphs" / name)


@pytest.mark.filterwarnings("error")
def test_a_graphml_key_needs_no_type(read):
    key = '<key id="k" for="node" attr.name="observed"/>'
    nodes = '<node id="U"><data key="k">no</data></node><node id="X"/><node id="Y"/>'
    edges = '<edge source="U" target="X"/><edge source="U" target="Y"/>'
    text = f'<graphml>{key}<graph edgedefault="directed">{nodes}{edges}</graph></graphml>'
    assert read(text) == sr.Diagram("X <-> Y")
