"""Identification against y0, and PAGs against causal-learn's ``dag2pag``.

Diagrams are seeded and random: a given average degree in directed edges, a quarter as many confounded pairs
as nodes, the node with the most ancestors as the outcome, and one of those ancestors as the treatment. Each
tool gets its own graph object, freshly built outside the clock, and the time is CPU time. symrsv's time
includes the simplified SymPy formula. Lengths are characters of ``str(formula)``, summed over the
identifiable effects.
"""

import contextlib
import gc
import io
import itertools
import random
import time

import symrsv as sr


def random_diagram(size, degree, seed):
    rng = random.Random(seed)
    names = rng.sample([f"V{number}" for number in range(size)], size)
    pairs = list(itertools.combinations(names, 2))
    edges = [(a, "-->", b) for a, b in rng.sample(pairs, size * degree // 2)]
    return sr.Diagram.from_edges(edges + [(a, "<->", b) for a, b in rng.sample(pairs, size // 4)], names)


def random_query(diagram, seed):
    """A treatment, an outcome, and a node to condition on."""
    outcome = max(diagram.nodes, key=lambda node: len(diagram.possible_ancestors(node)))
    treatment, given = random.Random(seed).sample(sorted(diagram.possible_ancestors(outcome) - {outcome}), 2)
    return treatment, outcome, given


def timed(function, *arguments):
    gc.collect()
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def fresh(diagram):
    return sr.Diagram(str(diagram))


def formula(graph, *query):
    result = sr.identify(graph, *query)
    return result.expr if result.identifiable else None


def formula_from_pag(diagram, *query):
    return formula(diagram.to_pag(), *query)


def time_y0(diagram, treatment, outcome):
    from y0.algorithm.identify import identify_outcomes
    from y0.dsl import Variable
    from y0.graph import NxMixedGraph

    graph = NxMixedGraph.from_str_edges(
        nodes=diagram.nodes,
        directed=[(a, b) for a, edge, b in diagram.edges if edge == "-->"],
        undirected=[(a, b) for a, edge, b in diagram.edges if edge == "<->"],
    )
    return timed(identify_outcomes, graph, Variable(treatment), Variable(outcome))


def time_dag2pag(diagram):
    from causallearn.graph.Dag import Dag
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.utils.DAG2PAG import dag2pag

    nodes = {name: GraphNode(name) for name in diagram.nodes}
    latents = {(a, b): GraphNode(f"L{a}{b}") for a, edge, b in diagram.edges if edge == "<->"}
    dag = Dag([*nodes.values(), *latents.values()])
    for a, edge, b in diagram.edges:
        if edge == "-->":
            dag.add_directed_edge(nodes[a], nodes[b])
        else:
            dag.add_directed_edge(latents[a, b], nodes[a])
            dag.add_directed_edge(latents[a, b], nodes[b])
    with contextlib.redirect_stdout(io.StringIO()):
        return timed(dag2pag, dag, list(latents.values()))[0]


def row(case, ours, theirs, baseline, target, unit=lambda seconds: f"{1000 * seconds:,.2f} ms"):
    return {
        "case": case,
        "symrsv": unit(ours),
        "baseline": f"{baseline}: {unit(theirs)}",
        "ratio": f"{theirs / ours:,.{0 if theirs > 10 * ours else 1}f}×",
        "target": f"{target:,}×" if target else "",
    }


def against_y0(size, degree, count, targets=(None, None)):
    ours = theirs = our_length = their_length = 0
    for seed in range(count):
        diagram = random_diagram(size, degree, seed)
        treatment, outcome, _ = random_query(diagram, seed)
        our_time, our_formula = timed(formula, fresh(diagram), treatment, outcome)
        their_time, their_formula = time_y0(diagram, treatment, outcome)
        assert (our_formula is None) == (their_formula is None), "the verdicts differ"
        ours, theirs = ours + our_time, theirs + their_time
        if our_formula is not None:
            our_length += len(str(our_formula))
            their_length += len(str(their_formula))
    case = f"{size} nodes, degree {degree}"
    yield row(f"identify, {case}", ours / count, theirs / count, "y0", targets[0])
    yield row(f"formula length, {case}", our_length, their_length, "y0", targets[1], "{:,}".format)


def rows():
    formula_from_pag(sr.read_graph("example:jaber-1a"), "X", "V4")  # Imports stay off the clock.
    yield from against_y0(200, 3, 30, targets=(8, 200))
    yield from against_y0(20, 3, 30)
    yield from against_y0(200, 8, 10)

    small = [random_diagram(12, 3, seed) for seed in range(5)]
    theirs = sum(map(time_dag2pag, small)) / len(small)
    ours = sum(timed(sr.Diagram.to_pag, fresh(diagram))[0] for diagram in small) / len(small)
    yield row("to_pag, 12 nodes", ours, theirs, "dag2pag", 1000)
    for degree, target in (3, 10), (8, None):
        large = [random_diagram(200, degree, seed) for seed in range(10)]
        times = [timed(formula_from_pag, fresh(diagram), *random_query(diagram, 0))[0] for diagram in large]
        case = f"to_pag and a conditional query, 200 nodes, degree {degree}"
        yield row(case, sum(times) / len(times), theirs, "dag2pag at 12 nodes", target)
