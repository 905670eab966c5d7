"""Separation against networkx, independences against y0, and bounds against SciPy's Qhull and HiGHS.

Graphs are seeded and random, with an average degree of 3 unless stated. Each `separated` query is about two
random nodes given ten others, and the time is the mean of 100 on one freshly built graph. The large list of
independences is for the andes network if `SYMRSV_TEST_DATA` has it, and otherwise for a random graph of its
size. For bounds, symrsv's time is the whole call. The baseline's is the solver alone, in floats, on response
types that are listed off the clock. Times are CPU time.
"""

import itertools
import os
import random
from pathlib import Path

import networkx as nx
import numpy as np
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

import symrsv as sr
from benchmarks.identification import fresh, random_diagram, row, timed

INSTRUMENT = sr.Diagram("Z -> X -> Y; X <-> Y")
CHANGE = {"X": 0}, {"X": 1}, "Y"


def random_dag(size, degree, seed):
    diagram = random_diagram(size, degree, seed)
    return sr.Diagram.from_edges([edge for edge in diagram.edges if edge[1] == "-->"], diagram.nodes)


def separation(degree, target):
    diagram, rng = random_dag(1000, degree, 0), random.Random(0)
    dag = nx.DiGraph(edge[::2] for edge in diagram.edges)
    dag.add_nodes_from(diagram.nodes)
    queries = [(a, b, set(given)) for a, b, *given in (rng.sample(diagram.nodes, 12) for _ in range(100))]
    ours, answers = timed(lambda: [diagram.separated(*query) for query in queries])
    theirs, expected = timed(lambda: [nx.is_d_separator(dag, *query) for query in queries])
    assert answers == expected
    return row(f"separated, 1,000 nodes, degree {degree}", ours / 100, theirs / 100, "networkx", target)


def independences():
    from y0.algorithm.conditional_independencies import get_conditional_independencies
    from y0.graph import NxMixedGraph

    small = random_dag(12, 3, 0)
    graph = NxMixedGraph.from_str_edges(nodes=small.nodes, directed=[edge[::2] for edge in small.edges])
    theirs, expected = timed(get_conditional_independencies, graph)
    ours, found = timed(fresh(small).independences)
    assert len(found) == len(expected)
    yield row("independences, 12 nodes", ours, theirs, "y0", 1000)
    andes = Path(os.environ.get("SYMRSV_TEST_DATA", "")) / "files/graphs/tetrad_andes.txt"
    large = sr.read_graph(andes, kind="diagram") if andes.exists() else random_dag(223, 3, 0)
    ours, found = timed(large.independences)
    case = f"{len(found):,} independences, {'andes, ' * andes.exists()}223 nodes"
    yield row(case, ours, theirs, "y0 at 12 nodes", 1)
    many = sr.Diagram("X -> Y;" + ";".join(f"X <- A{n} -> B{n} -> Y" for n in range(60)))
    ours, _ = timed(lambda: list(itertools.islice(many.adjustment_sets("X", "Y"), 100)))
    yield row("the first 100 of 2^60 minimal adjustment sets", ours, theirs, "y0's independences", None)


def instrument_types(arms):
    """For each response type, whether it shows each (z, x, y), and its effect."""
    types = list(
        itertools.product(itertools.product([0, 1], repeat=arms), itertools.product([0, 1], repeat=2))
    )
    cells = list(itertools.product(range(arms), [0, 1], [0, 1]))
    shows = [[(takes[z], gets[takes[z]]) == (x, y) for z, x, y in cells] for takes, gets in types]
    return np.array(shows, dtype=float), np.array([gets[1] - gets[0] for _, gets in types])


def formula_bounds(arms):
    shows, effects = instrument_types(arms)
    theirs, _ = timed(ConvexHull, np.c_[np.delete(shows, np.s_[::4], axis=1), effects])
    ours, _ = timed(lambda: sr.bounds(INSTRUMENT, None, *CHANGE, states={"Z": arms}))
    return row(f"bounds as formulas, an instrument with {arms} states", ours, theirs, "Qhull", None)


def numeric_bounds(arms):
    shows, effects = instrument_types(arms)
    table = np.random.default_rng(0).dirichlet([50] * 4, arms)
    theirs, expected = timed(
        lambda: [sign * linprog(sign * effects, A_eq=shows.T, b_eq=table.ravel()).fun for sign in (1, -1)]
    )
    joint = sr.Joint(table.reshape(arms, 2, 2) / arms, ["Z", "X", "Y"])
    ours, result = timed(sr.bounds, INSTRUMENT, joint, *CHANGE)
    assert np.allclose(result.total, expected)
    return row(f"bounds as numbers, an instrument with {arms} states", ours, theirs, "HiGHS", None)


def rows():
    formula_bounds(2), numeric_bounds(2), random_dag(12, 3, 1).independences()  # Warm up.
    yield separation(3, 15)
    yield separation(8, 15)
    yield from independences()
    yield formula_bounds(3)
    yield from map(numeric_bounds, (2, 10))
