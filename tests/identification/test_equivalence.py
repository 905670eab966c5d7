import itertools
import random

import networkx as nx
import pytest

import symrsv as sr
from tests.identification.oracles import (
    as_dag,
    equivalent_mags,
    mag_by_definition,
    random_diagram,
    separations,
    shared_marks,
)


@pytest.mark.parametrize("seed", range(40))
def test_mag_matches_its_definition(seed):
    diagram = random_diagram(random.Random(seed), 4 + seed % 3, confounded=0.35)
    assert diagram.to_mag() == mag_by_definition(diagram)


def check_class(mag):
    members = equivalent_mags(mag)
    pag = mag.to_pag()
    assert pag == shared_marks(members)
    listed = list(pag.mags())
    assert len(listed) == len(members) and set(listed) == members
    assert sr.PAG(str(pag)).fault is None


@pytest.mark.parametrize(
    "seed", [*range(20), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(20, 400))]
)
def test_pag_and_members_match_their_definitions(seed):
    rng = random.Random(seed)
    mags = (random_diagram(rng, 5 + (seed >= 200), 0.4, 0.2).to_mag() for _ in itertools.count())
    check_class(next(mag for mag in mags if 4 <= len(mag.edges) <= (6 if seed < 20 else 9)))


RULES = {
    "R1": ("A -> C; B -> C; C -> D", "C --> D"),
    "R2, tail first": ("A <-> D; B <-> C; C <-> D; D -> B", "C <-> D"),
    "R2, tail second": ("A -> C; A <-> B; A <-> E; B <-> C; B <-> D", "B <-> C"),
    "R3": ("A -> B; C -> B; D -> A; D -> C; D -> B", "D o-> B"),
    "R4, collider": ("D -> A; A <-> B; A -> C; B <-> C", "B <-> C"),
    "R4, non-collider": ("D -> A; B -> A; A -> C; B -> C", "B --> C"),
    "R4, long path": ("D -> A; A <-> E; E <-> B; A -> C; E -> C; B <-> C", "B <-> C"),
    "R8": ("A -> C; B -> C; B -> F; D -> C; D <-> F; E -> A; E -> C; F -> C; F -> E; G -> A", "F --> C"),
    "R9": ("A -> B; A -> C; B -> D; C -> D", "B --> D"),
    "R10": ("A -> B; A -> D; B -> C; D -> C; A -> C; E -> B; E -> D; E -> A", "A --> C"),
}


@pytest.mark.parametrize("rule", RULES)
def test_orientation_rule(rule):
    """No other rule finds each of these marks."""
    text, edge = RULES[rule]
    mag = sr.MAG(text)
    assert edge in str(mag.to_pag()).split("\n")
    if len(mag.edges) <= 6:
        check_class(mag)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["R8", "R10"])
def test_larger_rule_examples_match_the_definition(rule):
    check_class(sr.MAG(RULES[rule][0]))


def test_a_long_inducing_path_joins_its_ends():
    diagram = sr.Diagram("A <-> B; B <-> C; C <-> D; B -> D; C -> A")
    assert ("A", "<->", "D") in diagram.to_mag().edges
    with pytest.raises(sr.InvalidGraph, match="A <-> B <-> C <-> D is an inducing path"):
        sr.MAG(str(diagram))


def test_visibility_through_a_collider_path():
    text = "C -> D; D <-> E; E <-> A; D -> B; E -> B; A -> B"
    assert ("A", "-->", "B") in sr.MAG(text).visible_edges()
    assert ("A", "-->", "B") not in sr.MAG(text + "; C -> B").visible_edges()


@pytest.mark.parametrize("seed", range(60))
def test_an_edge_is_visible_exactly_if_it_cannot_be_confounded(seed):
    mag = random_diagram(random.Random(seed), 7, 0.3, 0.2).to_mag()
    for a, edge, b in mag.edges:
        if edge == "-->":
            confounded = sr.Diagram.from_edges([*mag.edges, (a, "<->", b)], mag.nodes)
            assert ((a, edge, b) in mag.visible_edges()) == (confounded.to_mag() != mag)


@pytest.mark.parametrize("seed", range(100))
def test_proposition_1(seed):
    rng = random.Random(seed)
    diagram = random_diagram(rng, 8, 0.25, 0.2)
    kept = rng.sample(diagram.nodes, rng.randint(3, 8))
    for graph in diagram.to_mag(), diagram.to_pag():
        part = graph.subgraph(kept)
        for component in diagram.subgraph(kept).c_components():
            for node in component:
                assert component <= part.pc_component(node)


@pytest.mark.parametrize("seed", range(30))
def test_hiding_keeps_separations_and_ancestors(seed):
    rng = random.Random(seed)
    diagram = random_diagram(rng, 6, 0.4, 0.1)
    hidden = rng.sample(diagram.nodes, 2)
    smaller = sr.Diagram(str(diagram), hidden=hidden)
    assert smaller == diagram.hide(hidden[0]).hide(hidden[1])
    assert separations(smaller) == {
        (a, b, given) for a, b, given in separations(diagram) if not {a, b, *given} & {*hidden}
    }
    for node in smaller.nodes:
        assert smaller.possible_ancestors(node) - {node} == nx.ancestors(as_dag(diagram), node) & {
            *smaller.nodes
        }


@pytest.mark.parametrize("seed", range(10))
def test_members_of_a_large_class_give_back_its_pag(seed):
    pag = random_diagram(random.Random(seed), 40, 0.07, 0.02).to_pag()
    assert sr.PAG(str(pag)).fault is None
    for mag in itertools.islice(pag.mags(), 5):
        assert sr.MAG(str(mag)).to_pag() == pag
