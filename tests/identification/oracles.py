"""The plain definitions, by enumeration, that the fast algorithms are tested against."""

import itertools
from functools import cache

import networkx as nx
import numpy as np
import sympy

import symrsv as sr
from symrsv.identification.steps import Effect
from symrsv.identification.terms import QConditional, Sum


def random_diagram(rng, size, directed=0.4, confounded=0.25):
    names = rng.sample([f"V{number}" for number in range(size)], size)
    edges = [
        (a, edge, b)
        for a, b in itertools.combinations(names, 2)
        for edge, chance in (("-->", directed), ("<->", confounded))
        if rng.random() < chance
    ]
    return sr.Diagram.from_edges(edges, names)


def random_query(rng, nodes, conditional):
    nodes = rng.sample(nodes, len(nodes))
    roles = ["x", "y", "z" if conditional else "-"] + rng.choices(
        "xyz---" if conditional else "xy---", k=len(nodes)
    )
    return tuple(
        [node for node, role in zip(nodes, roles, strict=False) if role == wanted] for wanted in "xyz"
    )


def all_queries(nodes):
    for roles in itertools.product("xyz-", repeat=len(nodes)):
        if "x" in roles and "y" in roles:
            yield tuple(
                [node for node, role in zip(nodes, roles, strict=True) if role == wanted] for wanted in "xyz"
            )


def all_diagrams(nodes):
    pairs = list(itertools.combinations(nodes, 2))
    for arrows in itertools.product([None, "-->", "<--"], repeat=len(pairs)):
        directed = [(a, arrow, b) for (a, b), arrow in zip(pairs, arrows, strict=True) if arrow]
        if nx.is_directed_acyclic_graph(
            nx.DiGraph((a, b) if arrow == "-->" else (b, a) for a, arrow, b in directed)
        ):
            for chosen in subsets(pairs):
                yield sr.Diagram.from_edges(directed + [(a, "<->", b) for a, b in chosen], nodes)


def subsets(items):
    return [part for size in range(len(items) + 1) for part in itertools.combinations(items, size)]


def as_dag(graph):
    """A diagram or a MAG, with a node for each hidden common cause."""
    dag = nx.DiGraph()
    dag.add_nodes_from(graph.nodes)
    for a, edge, b in graph.edges:
        dag.add_edges_from([(a, b)] if edge == "-->" else [((a, b), a), ((a, b), b)])
    return dag


def separations(graph):
    dag, nodes = as_dag(graph), sorted(graph.nodes)
    return {
        (a, b, given)
        for a, b in itertools.combinations(nodes, 2)
        for given in subsets([node for node in nodes if node not in (a, b)])
        if nx.is_d_separator(dag, {a}, {b}, set(given))
    }


def mag_by_definition(diagram):
    """Adjacent where nothing separates; a tail where there is ancestry."""
    dag = as_dag(diagram)
    apart = {(a, b) for a, b, _ in separations(diagram)}
    edges = [
        (a, "-->" if nx.has_path(dag, a, b) else "<--" if nx.has_path(dag, b, a) else "<->", b)
        for a, b in itertools.combinations(sorted(diagram.nodes), 2)
        if (a, b) not in apart
    ]
    return sr.MAG.from_edges(edges, diagram.nodes)


def equivalent_mags(mag):
    """Every MAG on the same adjacencies with the same separations."""

    def unshielded_colliders(edges):
        arrows = [(a, b) for a, edge, b in edges if edge[-1] == ">"] + [
            (b, a) for a, edge, b in edges if edge[0] == "<"
        ]
        return {
            (a, b, c)
            for a, b in arrows
            for c, d in arrows
            if b == d and a < c and frozenset((a, c)) not in adjacent
        }

    adjacent = {frozenset((a, b)) for a, _, b in mag.edges}
    colliders, wanted, found = unshielded_colliders(mag.edges), separations(mag), set()
    for marks in itertools.product(["-->", "<--", "<->"], repeat=len(mag.edges)):
        edges = [(a, edge, b) for (a, _, b), edge in zip(mag.edges, marks, strict=True)]
        if unshielded_colliders(edges) == colliders:
            try:
                other = sr.MAG.from_edges(edges, mag.nodes)
            except sr.InvalidGraph:
                continue
            if separations(other) == wanted:
                found.add(other)
    return found


def shared_marks(mags):
    """The PAG of a class, by definition."""
    marks = {}
    for mag in mags:
        for a, edge, b in mag.edges:
            marks.setdefault((a, b), set()).add(edge[0] == "<")
            marks.setdefault((b, a), set()).add(True)

    def mark(a, b, arrow):
        return "o" if len(marks[a, b]) == 2 else arrow if True in marks[a, b] else "-"

    return sr.PAG.from_edges(
        [(a, f"{mark(a, b, '<')}-{mark(b, a, '>')}", b) for a, b in marks if a < b], mag.nodes
    )


class RandomModel:
    """Random positive tables for a diagram. Every distribution is an array with one axis a node."""

    def __init__(self, diagram, seed, states=2):
        rng = np.random.default_rng(seed)
        self.nodes, self.states = sorted(diagram.nodes), states
        dag = as_dag(diagram)
        numbers = {
            node: number
            for number, node in enumerate([*self.nodes, *(n for n in dag if n not in self.nodes)])
        }
        self.tables = {}
        for node in dag:
            family = [*dag.predecessors(node), node]
            table = rng.random([states] * len(family)) ** 2 + 0.02
            self.tables[node] = (table / table.sum(-1, keepdims=True), [numbers[member] for member in family])
        self.q = cache(self._q)
        self.observed = self.q(frozenset(self.nodes))
        self.joint = sr.Joint(self.observed, self.nodes)

    def _q(self, nodes):
        """Q[nodes], by the truncated factorisation."""
        axes = list(range(len(self.nodes)))
        operands = [np.ones([self.states] * len(axes)), axes]
        for node, table in self.tables.items():
            if node in nodes or node not in self.nodes:
                operands += table
        return np.einsum(*operands, axes, optimize="greedy")

    def total(self, array, nodes):
        axes = tuple(self.nodes.index(node) for node in nodes)
        return np.broadcast_to(array, self.observed.shape).sum(axes, keepdims=True)

    def conditional(self, array, over, head, given):
        both = self.total(array, set(over) - set(head) - set(given))
        return both / self.total(both, head)

    def effect(self, treatment, outcome, given):
        rest = frozenset(self.nodes) - set(treatment)
        return self.conditional(self.q(rest), rest, outcome, given)

    def value(self, expression, q=None, current=None):
        """A formula's array. ``q`` gives the Q terms; ``current`` is the set whose Q a step conditions."""
        q = q or self.q
        if isinstance(expression, sr.P):
            return self.conditional(self.observed, self.nodes, expression.variables, expression.given)
        if isinstance(expression, sr.Q):
            return q(frozenset(expression.variables))
        if isinstance(expression, QConditional):
            return self.conditional(q(current), current, expression.variables, expression.given)
        if isinstance(expression, Effect):
            return self.effect(*([event.name for event in part] for part in expression.args))
        if isinstance(expression, Sum):
            return self.total(
                self.value(expression.body, q, current), [event.name for event in expression.args[1]]
            )
        if expression.is_Pow:
            return self.value(expression.base, q, current) ** int(expression.exp)
        assert isinstance(expression, sympy.Mul), expression
        return np.prod(
            np.broadcast_arrays(*(self.value(factor, q, current) for factor in expression.args)), axis=0
        )


def assert_right(result, model):
    """The formula before and after simplification, each step and ``evaluate`` agree with the model."""
    truth = model.effect(result.treatment, result.outcome, result.given)
    assert np.allclose(model.value(result.expr), truth), (result.graph, result)

    # The Q terms as the removals compute them from the observed distribution alone.
    derived = {frozenset(model.nodes): model.observed}
    for step in result.steps:
        current = None
        if step.rule in ("Lemma 1", "Theorem 2"):
            current = frozenset(max((term.variables for term in step.right.atoms(sr.Q)), key=len, default=()))
            derived[frozenset(step.left.variables)] = model.value(step.right, derived.__getitem__, current)
        assert np.allclose(model.value(step.left), model.value(step.right, None, current)), (
            result.graph,
            step,
        )
    assert np.allclose(model.value(result.q_expr, derived.__getitem__), truth), (result.graph, result)

    at = {
        node: len(node + result.outcome[0]) * place % model.states
        for place, node in enumerate(model.nodes, 1)
    }
    asked = {node: at[node] for node in result.treatment + result.outcome + result.given}
    expected = np.broadcast_to(truth, model.observed.shape)[tuple(at.values())]
    assert np.isclose(result.evaluate(model.joint, asked), expected), (result.graph, result)
