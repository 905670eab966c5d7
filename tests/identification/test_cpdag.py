"""CPDAGs, against their members found by trying every direction."""

import contextlib
import itertools
import pickle
import random

import numpy as np
import pytest

import symrsv as sr
from tests.identification.oracles import RandomModel, random_diagram, random_query
from tests.identification.test_separation import seeds


def colliders(edges):
    adjacent = {frozenset(edge[::2]) for edge in edges}
    directed = [(a, b) for a, edge, b in edges if edge == "-->"]
    return {
        (a, b, c) for a, b in directed for c, d in directed if b == d and a < c and {a, c} not in adjacent
    }


def dags_by_definition(edges, nodes):
    found = set()
    choices = [[(a, "-->", b), (b, "-->", a)][: 1 + (edge == "---")] for a, edge, b in edges]
    for chosen in itertools.product(*choices):
        if colliders(chosen) == colliders(edges):
            with contextlib.suppress(sr.InvalidGraph):
                found.add(sr.Diagram.from_edges(chosen, nodes))
    return found


def shared_edges(dags):
    return set.intersection(*(set(dag.edges) for dag in dags))


def directed_edges(graph):
    return {edge for edge in graph.edges if edge[1] == "-->"}


def random_cpdag(rng, size):
    dag = random_diagram(rng, size, rng.uniform(0.3, 0.8), 0)
    share = rng.choice([0, 0.2, 0.4])
    return dag, dag.to_cpdag().orient([(a, b) for a, _, b in dag.edges if rng.random() < share])


@pytest.mark.parametrize("seed", seeds(10, 200))
def test_any_marks_give_their_members_or_a_fault(seed):
    rng = random.Random(seed)
    for _ in range(20):
        edges = [
            (a, rng.choice(["-->", "---", "---"]), b) if rng.random() < 0.8 else (b, "-->", a)
            for a, b in itertools.combinations("ABCDE", 2)
            if rng.random() < 0.65
        ]
        graph, members = sr.CPDAG.from_edges(edges, "ABCDE"), dags_by_definition(edges, "ABCDE")
        assert sr.CPDAG(str(graph)) == graph == pickle.loads(pickle.dumps(graph))
        if not members:
            assert graph.edges == edges
            with pytest.raises(sr.InvalidGraph, match="No DAG has these marks"):
                sr.identify(graph, "A", "B")
            continue
        assert graph.fault is None and directed_edges(graph) == shared_edges(members)
        assert len(list(graph.dags())) == len(members) and set(graph.dags()) == members
        assert graph.possible_ancestors("A") == set().union(*(dag.possible_ancestors("A") for dag in members))
        assert graph.possible_descendants("A") == {
            n for dag in members for n in dag.possible_descendants("A")
        }


@pytest.mark.parametrize("seed", seeds(20, 300))
def test_a_dags_class_and_background_knowledge(seed):
    rng = random.Random(seed)
    dag = random_diagram(rng, 6, 0.5, 0)
    into_colliders = {(end, b) for a, b, c in colliders(dag.edges) for end in (a, c)}
    pattern = [(a, "-->" if (a, b) in into_colliders else "---", b) for a, _, b in dag.edges]
    members = dags_by_definition(pattern, dag.nodes)
    assert directed_edges(dag.to_cpdag()) == shared_edges(members)
    known = {edge for edge in dag.edges if rng.random() < 0.3}
    informed = dag.to_cpdag().orient(known)
    assert set(informed.dags()) == {member for member in members if known <= set(member.edges)}
    assert directed_edges(informed) == shared_edges(informed.dags())


def effect_in(dag, model, treatment, outcome, given):
    """The truncated factorisation of one DAG, on the model's observed distribution."""
    rest = [node for node in dag.nodes if node not in treatment]
    product = np.ones_like(model.observed)
    for node in rest:
        product = product * model.value(sr.P(node, [a for a, _, b in dag.edges if b == node]))
    return model.conditional(product, rest, outcome, given)


@pytest.mark.parametrize("seed", seeds(40, 1500))
def test_an_effect_is_identified_exactly_when_all_members_agree(seed):
    rng = random.Random(seed)
    dag, cpdag = random_cpdag(rng, 5)
    model, members = RandomModel(dag, seed), list(cpdag.dags())
    for conditional in False, False, True, True:
        query = random_query(rng, dag.nodes, conditional)
        result, effects = sr.identify(cpdag, *query), [effect_in(dag, model, *query) for dag in members]
        agree = all(np.allclose(effect, effects[0], rtol=0, atol=1e-12) for effect in effects)
        assert result.identifiable == agree, (cpdag, query)
        if agree:
            for form in result.expr, result.q_expr, result.steps[-2].right:
                assert np.allclose(model.value(form), effects[0])


def test_a_path_with_an_edge_back_is_not_possibly_causal():
    assert sr.identify(sr.CPDAG("X --- V; V --- Y; Y --> X"), "X", "Y").expr == sr.P("Y")


def test_members_may_differ_on_a_conditional_effect_alone():
    cpdag = sr.Diagram("A -> X; W -> X; A -> Z; W -> Z; X -> Z; W -> Y").to_cpdag()
    assert sr.identify(cpdag, "X", "Y") and not sr.identify(cpdag, "X", "Y", given="Z")


def test_messages():
    chain = sr.CPDAG("A --- B --- C")
    assert "direction of A --- B is unknown" in str(sr.identify(chain, "A", "C"))
    assert "among A --> B, B --- C, D --> C, every way" in sr.CPDAG("A -> B --- C <- D; D --- E").fault
    for call, message in [
        (lambda: chain.orient([("A", "B"), ("C", "B")]), "before it force B --> C"),
        (lambda: chain.orient([("A", "C")]), "No edge joins"),
        (lambda: chain.orient(("A", "B")), "not an edge"),
        (lambda: sr.CPDAG("A <-> B"), "hidden cause"),
        (lambda: sr.CPDAG("A o-> B"), "circle"),
        (lambda: sr.CPDAG("A --- B; A --> B"), "at most one"),
        (lambda: sr.CPDAG("A -> B -> C -> A").dags(), "is a cycle"),
        (lambda: sr.Diagram("A <-> B").to_cpdag(), "to_pag"),
        (lambda: sr.identify(chain, "A", "C").counterexample(), "dags"),
    ]:
        with pytest.raises(sr.Error, match=message):
            call()
