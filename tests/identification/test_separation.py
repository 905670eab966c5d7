"""Separation, adjustment and instruments, against the enumeration of paths, subsets and class members."""

import itertools
import random

import networkx as nx
import numpy as np
import pytest

import symrsv as sr
from tests.identification.oracles import RandomModel, as_dag, random_diagram, random_query, subsets


def seeds(quick, slow):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, slow))]


def paths(graph, starts, ends):
    """Each path of a diagram or a MAG that meets the starts only once: its nodes, and its edges in order."""
    steps = {node: [] for node in graph.nodes}
    for a, edge, b in graph.edges:
        steps[a].append((edge, b))
        steps[b].append(("<--" if edge == "-->" else edge, a))
    pending = [([start], []) for start in starts]
    while pending:
        nodes, edges = pending.pop()
        if nodes[-1] in ends:
            yield nodes, edges
        for edge, node in steps[nodes[-1]]:
            if node not in nodes and node not in starts:
                pending.append(([*nodes, node], [*edges, edge]))


def is_open(graph, nodes, edges, given):
    return all(
        graph.possible_descendants(node) & {*given} if before[-1] + after[0] == "><" else node not in given
        for before, node, after in zip(edges, nodes[1:], edges[1:], strict=False)
    )


def is_causal(edges):
    return set(edges) == {"-->"}


def valid_sets(graph, treatment, outcome):
    """The adjustment criterion, path by path, in a diagram or a MAG."""
    every = list(paths(graph, treatment, outcome))
    causal = [nodes for nodes, edges in every if is_causal(edges)]
    if graph.kind == "mag" and any((p[0], "-->", p[1]) not in graph.visible_edges() for p in causal):
        return set()
    forbidden = graph.possible_descendants({node for nodes in causal for node in nodes[1:]})
    return {
        frozenset(given)
        for given in subsets(sorted({*graph.nodes} - forbidden - {*treatment, *outcome}))
        if not any(is_open(graph, *path, given) for path in every if not is_causal(path[1]))
    }


def graphs_with_members(rng):
    diagram = random_diagram(rng, 6, 0.35, 0.1)
    yield diagram, [diagram]
    yield diagram.to_mag(), [diagram.to_mag()]
    pag = random_diagram(rng, 5, 0.35, 0.1).to_pag()
    if len(pag.edges) < 7:
        yield pag, list(pag.mags())
    dag = random_diagram(rng, 6, 0.45, 0)
    known = [(a, b) for a, _, b in dag.edges if rng.random() < 0.3]
    for cpdag in dag.to_cpdag(), dag.to_cpdag().orient(known):
        yield cpdag, list(cpdag.dags())


@pytest.mark.parametrize("seed", seeds(15, 300))
def test_separation_and_open_paths(seed):
    rng = random.Random(seed)
    for graph, members in graphs_with_members(rng):
        for _ in range(10):
            a, b, given = random_query(rng, graph.nodes, rng.random() < 0.8)
            member = rng.choice(members)
            opened = [nodes for nodes, edges in paths(member, a, b) if is_open(member, nodes, edges, given)]
            assert graph.separated(a, b, given) is (not opened)
            found = graph.open_path(a, b, given)
            if not opened:
                assert found is None
                continue
            assert any(
                nodes == found and is_open(member, nodes, edges, given)
                for member in members
                for nodes, edges in paths(member, a, b)
            )
            assert len(members) > 1 or len(found) == min(map(len, opened))


@pytest.mark.parametrize("seed", seeds(8, 200))
def test_independences(seed):
    for graph, members in graphs_with_members(random.Random(seed)):
        dag = as_dag(members[-1])
        listed = {(a, b): given for a, b, given in graph.independences()}
        for a, b in itertools.combinations(sorted(graph.nodes), 2):
            others = subsets(sorted({*graph.nodes} - {a, b}))
            separators = [set(given) for given in others if nx.is_d_separator(dag, a, b, set(given))]
            assert ((a, b) in listed) == bool(separators)
            if separators:
                assert listed[a, b] in separators and not any(other < listed[a, b] for other in separators)


@pytest.mark.parametrize("seed", seeds(20, 600))
def test_adjustment_sets_are_those_valid_in_every_member(seed):
    rng = random.Random(seed)
    for graph, members in graphs_with_members(rng):
        x, y = rng.sample(graph.nodes, 2)
        for treatment, outcome in ([x], [y]), ([y], [x]), random_query(rng, graph.nodes, False)[:2]:
            valid = set.intersection(*(valid_sets(member, treatment, outcome) for member in members))
            minimal = {nodes for nodes in valid if not any(other < nodes for other in valid)}
            for kind, expected in ("all", valid), ("minimal", minimal):
                found = list(map(frozenset, graph.adjustment_sets(treatment, outcome, kind)))
                assert len(found) == len(expected) and set(found) == expected, (graph, treatment, outcome)
            for nodes in subsets(graph.nodes):
                assert graph.is_adjustment_set(treatment, outcome, nodes) is (frozenset(nodes) in valid)


@pytest.mark.parametrize("seed", seeds(10, 200))
def test_minimal_sets_of_larger_diagrams(seed):
    rng = random.Random(seed)
    diagram = random_diagram(rng, 11, 0.25, 0.03)
    for x, y in itertools.permutations(diagram.nodes[-4:], 2):
        valid = list(diagram.adjustment_sets(x, y, "all"))
        minimal = [nodes for nodes in valid if not any(other < nodes for other in valid)]
        assert sorted(map(sorted, diagram.adjustment_sets(x, y))) == sorted(map(sorted, minimal))


@pytest.mark.parametrize("seed", seeds(10, 100))
def test_exactly_the_adjustment_sets_give_the_effect(seed):
    rng = random.Random(seed)
    diagram = random_diagram(rng, 5, 0.5, 0.1)
    model, (x, y) = RandomModel(diagram, seed), diagram.nodes[2:4]
    for nodes in subsets([node for node in diagram.nodes if node not in (x, y)]):
        adjusted = model.total(model.value(sr.P(y, [x, *nodes])) * model.value(sr.P(nodes)), nodes)
        agrees = np.allclose(adjusted, model.effect([x], [y], []), rtol=0, atol=1e-12)
        assert agrees == diagram.is_adjustment_set(x, y, nodes)


@pytest.mark.parametrize("seed", seeds(20, 300))
def test_the_optimal_set_has_the_least_variance(seed):
    dag = random_diagram(random.Random(seed), 7, 0.4, 0)
    place, weights = dag.nodes.index, np.zeros((7, 7))
    for a, _, b in dag.edges:
        weights[place(b), place(a)] = random.Random(a + b).uniform(0.5, 1.5)
    mixing = np.linalg.inv(np.eye(7) - weights)
    covariance = mixing @ mixing.T

    def left_over(node, given):
        kept = list(map(place, [node, *given]))
        return 1 / np.linalg.inv(covariance[np.ix_(kept, kept)])[0, 0]

    for graph, (x, y) in itertools.product([dag, dag.to_cpdag()], itertools.permutations(dag.nodes[2:], 2)):
        optimal, valid = (list(graph.adjustment_sets(x, y, kind)) for kind in ("optimal", "all"))
        assert len(optimal) == bool(valid and y in graph.possible_descendants(x))
        if optimal:
            variances = [left_over(y, [x, *nodes]) / left_over(x, nodes) for nodes in valid]
            assert variances[valid.index(optimal[0])] == pytest.approx(min(variances))


@pytest.mark.parametrize("seed", seeds(40, 1500))
def test_instruments(seed):
    rng = random.Random(seed)
    diagram = random_diagram(rng, 7, 0.3, 0.15)
    x, y = sorted(rng.sample(diagram.nodes[1:], 2), key=diagram.nodes.index)
    causal = [nodes for nodes, edges in paths(diagram, [x], [y]) if is_causal(edges)]
    allowed = {*diagram.nodes} - diagram.possible_descendants([y, *(path[1] for path in causal)]) - {x}
    kept = set(diagram.edges) - {(x, "-->", path[1]) for path in causal}
    cut = sr.Diagram.from_edges(kept, diagram.nodes)
    found = diagram.instruments(x, y)
    assert found.keys() <= allowed
    for z in allowed:
        working = [
            set(given)
            for given in subsets(sorted(diagram.possible_ancestors([z, y]) & allowed - {z}))
            if cut.separated(z, y, given) and not diagram.separated(z, x, given)
        ]
        assert found[z] in working if z in found else not working, (diagram, x, y, z)


def test_an_outcome_without_a_causal_path_has_no_optimal_set():
    assert list(sr.Diagram("X -> Y; A -> B").adjustment_sets("X", ["Y", "B"], "optimal")) == []


def test_lists_are_lazy():
    diagram = sr.Diagram("X -> Y;" + ";".join(f"X <- A{n} -> B{n} -> Y" for n in range(60)))
    for kind in "minimal", "all":
        found = list(itertools.islice(diagram.adjustment_sets("X", "Y", kind), 20))
        assert len(set(map(frozenset, found))) == 20
        assert all(diagram.is_adjustment_set("X", "Y", nodes) for nodes in found)


def test_the_andes_network(real_data):
    diagram = sr.read_graph(real_data / "files/graphs/tetrad_andes.txt", kind="diagram")
    found, dag = diagram.independences(), as_dag(diagram)
    assert len(found) == 223 * 222 // 2 - 338
    assert all(nx.is_minimal_d_separator(dag, *claim) for claim in random.Random(0).sample(found, 40))


CHAIN = sr.Diagram("A -> B -> C; A <-> C")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: CHAIN.separated("A", "b"), sr.InvalidGraph, "Did you mean B"),
        (lambda: CHAIN.separated("A", "B", "A"), sr.InvalidGraph, "overlap in A"),
        (lambda: CHAIN.open_path([], "B"), sr.InvalidGraph, "empty"),
        (lambda: CHAIN.adjustment_sets("A", "B", "best"), sr.InvalidGraph, "minimal"),
        (lambda: CHAIN.adjustment_sets("A", "B", "optimal"), sr.NotApplicable, "hidden causes"),
        (lambda: CHAIN.instruments(["A", "B"], "C"), sr.InvalidGraph, "one treatment"),
        (lambda: CHAIN.to_pag().instruments("A", "C"), sr.NotApplicable, "in a diagram"),
        (lambda: sr.PAG("A --> B").separated("A", "B"), sr.InvalidGraph, "not a valid PAG"),
        (lambda: sr.Diagram.from_edges([], range(1501)).independences(), sr.TooLarge, "1,500"),
    ],
)
def test_bad_questions(call, error, message):
    with pytest.raises(error, match=message):
        call()
