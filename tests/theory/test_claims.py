"""The paper's lemmas and remarks, proved on the most general models of small graphs."""

from functools import cache
from itertools import combinations, pairwise, product
from math import comb, prod

import networkx as nx
import pytest
import sympy
from sympy import Rational, Symbol

import symrsv as sr

ROOT = "root"
GRAPHS = {
    "two channels": nx.DiGraph([("X", "M"), ("X", "Y"), ("M", "Y")]),
    "two sources": nx.DiGraph([("X", "M"), ("Z", "M"), ("Z", "Y"), ("M", "Y")]),
    "two games in a row": nx.DiGraph([("X", "M"), ("X", "Y"), ("M", "N"), ("M", "Y"), ("N", "Y")]),
}
on_each_graph = pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)


def same(left, right):
    return sympy.expand(left - right) == 0


def subsets(items):
    return [
        frozenset(chosen) for size in range(len(items) + 1) for chosen in combinations(sorted(items), size)
    ]


def weight(coalition, sisters):
    return Rational(1, (len(sisters) + 1) * comb(len(sisters), len(coalition)))


def sisters(edge, edges):
    return {other for other in edges if other[0] == edge[0] and other != edge}


class Algorithm:
    """Algorithm 2 on any subset of the edges, with y(E) from the package."""

    def __init__(self, graph, kind):
        self.model = sr.generic(graph, kind)
        self.edges = frozenset([*graph.edges, *((ROOT, node) for node in graph if not graph.in_degree(node))])
        self.y, self.rsv = cache(self._y), cache(self._rsv)

    def _y(self, active):
        changed = [end for start, end in active if start == ROOT]
        return sr.counterfactual(
            self.model, active=[e for e in active if e[0] != ROOT], changed=changed
        ).expand()

    def _rsv(self, edge, active):
        def worth(edges):
            return (
                self.y(edges)
                if edge[0] == ROOT
                else sum(self.rsv(e, edges) for e in edges if e[1] == edge[0])
            )

        others = sisters(edge, active)
        rest = active - others - {edge}
        return sum(weight(S, others) * (worth(rest | S | {edge}) - worth(rest | S)) for S in subsets(others))


@on_each_graph
def test_lemma_12(graph):
    algorithm = Algorithm(graph, "linear")

    def a(start, end):
        return Symbol(f"{end}_1") - Symbol(f"{end}_0") if start == ROOT else Symbol(f"a_{end}_{start}")

    def backward(edge, active):
        return a(*edge) * (
            1 if edge[0] == ROOT else sum(backward(e, active) for e in active if e[1] == edge[0])
        )

    def onward(node, active):
        return 1 if node == "Y" else sum(a(*e) * onward(e[1], active) for e in active if e[0] == node)

    for active in subsets(algorithm.edges):
        for edge in active:
            assert same(algorithm.rsv(edge, active), backward(edge, active) * onward(edge[1], active))


@on_each_graph
def test_lemma_13(graph):
    algorithm = Algorithm(graph, "functions")

    def path_value(own, active):
        others = [sisters(edge, active) for edge in own]
        rest = active.difference(own, *others)
        return sum(
            prod(map(weight, chosen, others))
            * (-1) ** (len(own) - len(on))
            * algorithm.y(rest.union(on, *chosen))
            for chosen in product(*map(subsets, others))
            for on in subsets(own)
        )

    for active in subsets(algorithm.edges):
        within = nx.DiGraph(list(active))
        within.add_node(ROOT)
        for start, end in active:
            heads = [[ROOT]] if start == ROOT else nx.all_simple_paths(within, ROOT, start)
            paths = [list(pairwise([*head, end])) for head in heads]
            assert same(algorithm.rsv((start, end), active), sum(path_value(own, active) for own in paths))
    flow = sr.rsv(algorithm.model)
    assert all(same(value, algorithm.rsv(edge, algorithm.edges)) for edge, value in flow.edges.items())


def test_equation_21():
    model = sr.examples.load("two-channels")
    flow, natural = sr.rsv(model), sr.effects.natural(model)
    assert same(flow["X1", "Y"], (natural.direct - natural.reverse_direct) / 2)
    assert same(flow["X1", "X2"], (natural.indirect - natural.reverse_indirect) / 2)


def test_equation_21_fails_with_a_second_mediator():
    model = sr.examples.load("ordering")
    natural = sr.effects.natural(model)
    assert sr.rsv(model)["X1", "Y"] != (natural.direct - natural.reverse_direct) / 2


@on_each_graph
def test_remark_5(graph):
    model = sr.generic(graph, "linear")
    before = sr.counterfactual(model, changed=[])
    for method in (
        sr.effects.path_specific,
        sr.effects.path_coefficients,
        sr.effects.selection_gradient,
        sr.path_values,
    ):
        for path, value in method(model).items():
            assert same(value, sr.counterfactual(model, active=pairwise(path), changed=path[0]) - before)
    flow = sr.rsv(model, method="recursion")
    natural = sr.effects.natural(model, source="X", mediators=["M"])
    assert same(natural.direct, flow.edges.get(("X", "Y"), 0))
    assert same(natural.indirect, flow["X", "M"])


def test_implementation_invariance():
    detailed = sr.Model("function f, g, h; M = f(X, Z); N = g(M, Z); Y = h(X, M, N)")
    merged = sr.Model("function f, g, h; Y = h(X, f(X, Z), g(f(X, Z), Z))")
    change = {"X": "x0", "Z": "z0"}, {"X": "x1", "Z": "z1"}
    for source in "XZ":
        assert same(sr.rsv(detailed, *change)[source], sr.rsv(merged, *change)[source])


def test_sensitivity():
    """A source that alone changes gets the whole effect, and one that the outcome ignores gets nothing."""
    model = sr.generic(GRAPHS["two sources"], "functions")
    flow = sr.rsv(model, {"X": "x0", "Z": "z"}, {"X": "x1"})
    assert (flow["X"], flow["Z"]) == (flow.after - flow.before, 0)
    assert flow["X"] != 0
    ignoring = sr.Model("function f; M = X + Z; Y = f(M - Z)")
    assert sr.rsv(ignoring, {"X": "x0", "Z": "z0"}, {"X": "x1", "Z": "z1"})["Z"] == 0


def test_monotonicity():
    """Where the outcome rises with a source, that source's value is a positive mix of rises."""
    model = sr.generic(GRAPHS["two sources"], "functions")

    def outcome(x, z):
        return sr.counterfactual(model, {"X": x, "Z": z}, changed=[])

    def value(x):
        return sr.rsv(model, {"X": "x0", "Z": "z0"}, {"X": x, "Z": "z1"})["X"]

    assert value("x0") == 0
    assert same(value("x2") - value("x1"), sum(outcome("x2", z) - outcome("x1", z) for z in ("z0", "z1")) / 2)


def test_affine_invariance():
    """Other units for a source and a mediator change no value, and other units for the outcome scale all."""
    plain = sr.Model("function f, g; M = f(X, Z); Y = g(X, M)")
    rescaled = sr.Model("function f, g; M = p*f((X - d)/c, Z) + q; Y = u*g((X - d)/c, (M - q)/p) + v")
    flow = sr.rsv(plain, {"X": "x0", "Z": "z0"}, {"X": "x1", "Z": "z1"})
    other = sr.rsv(rescaled, {"X": "c*x0 + d", "Z": "z0"}, {"X": "c*x1 + d", "Z": "z1"})
    assert all(same(other[edge], Symbol("u") * value) for edge, value in flow.edges.items())


def test_growth_of_kappa():
    """Each term is one of a parent's, or a product of two parents' terms. Some products are alike."""
    kappa = [1]
    for _ in range(8):
        kappa.append(sum(kappa) + sum(left * right for left, right in combinations(kappa, 2)))
    assert kappa[:6] == [1, 1, 3, 12, 84, 1596]
    assert 2.7e8 < kappa[7] < 2.9e8
    for n in range(1, 6):
        model = sr.generic(nx.DiGraph(combinations(range(n + 1), 2)), "interactions")
        total = sr.counterfactual(model, {"0": 0}, {"0": 1}, changed="0")
        assert sum(total.expand().as_coefficients_dict().values()) == kappa[n]
