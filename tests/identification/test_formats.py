import contextlib
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import symrsv as sr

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
    for kind in "diagram", "mag", "pag":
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
    ],
)
def test_files_that_can_only_be_diagrams(read, text, expected):
    assert read(text) == sr.Diagram(expected)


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
        ("pdag { A -- B }", {}, "CPDAG"),
        ("mag { A -- B }", {}, "selection bias"),
        ("dag { S [selected] A -> S }", {}, "selection bias"),
        ("mag { U [latent] U -> A }", {}, "latent"),
        ("dag { IL-6 -> B }", {}, "double quotes"),
        ("dag {\n A -> }", {}, "Line 2: expected a name"),
        ("digraph { A -> B", {}, "end of the file"),
        ("digraph { A -> B } digraph { }", {}, "only one graph"),
        ("digraph { A -> B [arrowhead=tee] }", {}, "no edge mark"),
        ("digraph { a [label=X]; b [label=X] }", {}, "Two nodes"),
        ("graph { A -- B }", {}, "undirected"),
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


PIECES = st.sampled_from(
    [*'{}[]<>"`=;,:+-#@\\/* \t\n()o0123AB', "->", "o-o", "subgraph", "edge", "dir=both", "nan"]
)


@settings(max_examples=500)
@given(
    st.sampled_from(list(SAMPLES.values())),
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
        ("tetrad_undirected.txt", "X1 --- X11.*CPDAG"),
        ("tetrad_feedback.txt", "X1 --> X2 --> X1 is a cycle"),
        ("tetrad_sachs.txt", "kind="),
        ("pcalg_amat.csv", "coding="),
    ],
)
def test_real_files_that_are_refused(real_data, name, message):
    with pytest.raises(sr.InvalidGraph, match=message):
        sr.read_graph(real_data / "files/graphs" / name)
