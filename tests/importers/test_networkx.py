from math import prod

import networkx as nx
import numpy as np
import pytest
import sympy

import symrsv as sr


def graph(*edges, kind=nx.DiGraph):
    graph = kind()
    graph.add_weighted_edges_from(edges)
    return graph


@pytest.mark.parametrize("seed", range(5))
def test_the_total_is_the_sum_over_paths(seed):
    random = np.random.default_rng(seed)
    pairs = [(a, b) for b in range(7) for a in range(b) if b == a + 1 or random.random() < 0.5]
    weighted = graph(*((a, b, random.integers(-3, 4)) for a, b in pairs))
    paths = nx.all_simple_edge_paths(weighted, 0, 6)
    model = sr.Model.from_networkx(weighted)
    total = sum(prod(weighted.edges[edge]["weight"] for edge in path) for path in paths)
    assert sr.rsv(model, {"0": 0}, {"0": 1}).total == total
    assert set(model.graph.edges) == {(str(a), str(b)) for a, b in pairs}
    assert sr.Model(str(model)) == model


def test_weights_may_be_decimals_symbols_or_text():
    b = sympy.Symbol("b", positive=True)
    edges = ("Ad Spend", "price", 0.1), ("price", "Y", b), ("price", "Y", "prize + 1")
    flow = sr.rsv(
        sr.Model.from_networkx(graph(*edges, kind=nx.MultiDiGraph)), {"Ad Spend": 0}, {"Ad Spend": 1}
    )
    assert sympy.expand(10 * flow.total) == b + sympy.Symbol("prize") + 1


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (nx.Graph([("X", "Y")]), "DiGraph"),
        (nx.DiGraph(), "no edge"),
        (nx.DiGraph([("X", "Y")]), "X -> Y has no 'weight'"),
        (graph(("X", "Y", float("nan"))), "weight of X -> Y"),
        (graph(("X", "Y", "X")), "reads a node"),
        (graph((1, "1", 2)), "Two nodes"),
        (graph(("X", "Y", 1), ("Y", "X", 1)), "cycle"),
    ],
)
def test_refusals(bad, message):
    with pytest.raises(sr.ModelError, match=message):
        sr.Model.from_networkx(bad)
