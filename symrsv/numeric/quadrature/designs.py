"""Which worlds to evaluate, and how their outcomes combine into the values that are wanted."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from symrsv.model.problem import ROOT, Edge, Problem
from symrsv.numeric.noise import Array


class TooMuch(Exception):
    """A list of worlds, points or terms that is too long to go through."""


@dataclass(frozen=True)
class Design:
    """Worlds along one axis. An edge that is neither listed nor symbolic is always active."""

    listed: Mapping[Edge, Array]
    """Whether the edge is active in each world."""
    worlds: int
    weights: Array = field(default_factory=lambda: np.zeros(0))
    """Each wanted value's coefficient for each world."""
    symbolic: Sequence[Edge] = field(default=(), kw_only=True)
    groups: Array | None = field(default=None, kw_only=True)
    """Where worlds are sampled, the sample that each belongs to. Samples get noise of their own."""

    def combine(self, outcomes: Mapping[int, Array]) -> Array:
        """The values, from each world's coefficient of each product of symbolic switches."""
        return self.weights @ outcomes[0]


def _distinct(problem: Problem, active: Mapping[Edge, Array]) -> tuple[dict[Edge, Array], int, Array]:
    """The worlds that really differ, their number, and the place of each given one among them.

    An edge whose start no change reaches delivers the background either way, so it counts as active.
    """
    reached: dict[str, Array] = {ROOT: np.ones((), bool)}
    settled = {}
    for start, end in problem.edges:
        passes = reached[start] & active.get((start, end), np.True_)
        reached[end] = reached.get(end, np.False_) | passes
        if (start, end) in active:
            settled[start, end] = passes | ~reached[start]
    if not settled:
        return {}, 1, np.zeros(1, int)
    worlds, places = np.unique(np.column_stack([*settled.values()]), axis=0, return_inverse=True)
    listed = {edge: column for edge, column in zip(settled, worlds.T, strict=True) if not column.all()}
    return listed, len(worlds), places.ravel()


def given_worlds(problem: Problem, worlds: Sequence[Collection[Edge]]) -> Design:
    """The design whose values are the outcomes of these worlds."""
    active = {edge: np.array([edge in world for world in worlds]) for edge in problem.edges}
    listed, count, places = _distinct(problem, active)
    return Design(listed, count, np.eye(count)[np.broadcast_to(places, len(worlds))])


def players(problem: Problem) -> list[Edge]:
    """The edges that need a switch. A node's only out-edge passes on whatever arrives."""
    games = [edge for edge in problem.edges if len(problem.children[edge[0]]) > 1]
    return games or problem.edges[:1]


@dataclass(frozen=True, kw_only=True)
class Expansion(Design):
    """The design for every edge's value, and last the background's outcome, by the outcome's monomials.

    The outcome is a sum over sets of switches. Each term starts at the root, and at each node splits
    equally among the out-edges in its set (Appendix F of Singal and Michailidis, 2024).
    """

    problem: Problem
    switches: Sequence[Edge]
    """The edges whose every combination is a world."""
    places: Array

    def combine(self, outcomes: Mapping[int, Array]) -> Array:
        count, sets = len(self.switches), next(iter(outcomes.values())).shape[1]
        terms = np.array([values[self.places] for values in outcomes.values()])
        for bit in range(count):  # Möbius inversion turns the worlds' outcomes into the sets' terms.
            halves = terms.reshape(len(outcomes), -1, 2, 1 << bit, sets)
            halves[:, :, 1] -= halves[:, :, 0]
        inside = {edge: on[None] for edge, on in _combinations(self.switches).items()}
        for bit, edge in enumerate(self.symbolic):
            inside[edge] = np.array([mask >> bit & 1 for mask in outcomes], bool)[:, None]
        is_empty = np.outer([mask == 0 for mask in outcomes], np.arange(1 << count) == 0)
        arriving, rows = {ROOT: 1.0 - is_empty}, {}
        for node, children in self.problem.children.items():
            members = [inside.get((node, child), True) for child in children]
            share = arriving.get(node, 0.0) / np.maximum(sum(members), 1)
            for child, member in zip(children, members, strict=True):
                rows[node, child] = share * member
                arriving[child] = arriving.get(child, 0.0) + rows[node, child]
        weights = np.array([*(rows[edge] for edge in self.problem.edges), is_empty])
        return weights.reshape(len(weights), -1) @ terms.reshape(-1, sets)


def _combinations(edges: Sequence[Edge]) -> dict[Edge, Array]:
    numbers = np.arange(1 << len(edges))
    return {edge: (numbers >> bit & 1).astype(bool) for bit, edge in enumerate(edges)}


def expansion(problem: Problem, listed: Collection[Edge], most: int) -> Expansion:
    """Every combination of the ``listed`` switches, with the others symbolic, in up to ``most`` worlds."""
    switches = [edge for edge in players(problem) if edge in listed]
    if 1 << len(switches) > 4 * most:
        raise TooMuch
    active, count, places = _distinct(problem, _combinations(switches))
    if count > most:
        raise TooMuch
    symbolic = [edge for edge in players(problem) if edge not in listed]
    return Expansion(active, count, symbolic=symbolic, problem=problem, switches=switches, places=places)


def sampled_orders(problem: Problem, pairs: int, random: np.random.Generator, most: int) -> Design:
    """An unbiased design for the values of `Expansion`, in which each node's inflow equals its outflow.

    A sample gives each node's out-edges an order, and its twin the reverse. A node's inflow is a sum of
    worlds. Switching its out-edges on in that order splits the sum among them.
    """
    bits = {edge: 1 << place for place, edge in enumerate(problem.edges)}
    columns: dict[tuple[int, int], int] = {}
    cells = []
    for sample in range(2 * pairs):
        if sample % 2 == 0:
            orders = {node: random.permutation(len(ends)) for node, ends in problem.children.items()}
        inflows: dict[str, Counter[int]] = {node: Counter() for node in problem.children}
        inflows[ROOT][sum(bits.values())] = 1
        cells.append((len(bits), columns.setdefault((sample // 2, 0), len(columns)), 1))
        for node, children in problem.children.items():
            edges = [(node, children[place]) for place in orders[node][:: -1 if sample % 2 else 1]]
            off = sum(bits[edge] for edge in edges)
            # With all its out-edges off, a node's inflow cancels. The root's is the background's outcome.
            last = {0: 1} if node == ROOT else {}
            for edge in edges:
                off -= bits[edge]
                now = {world & ~off: times for world, times in inflows[node].items() if times}
                flow = Counter(now)
                flow.subtract(last)
                inflows[edge[1]].update(flow)
                row, last = bits[edge].bit_length() - 1, now
                cells += [
                    (row, columns.setdefault((sample // 2, world), len(columns)), times)
                    for world, times in flow.items()
                ]
                if len(columns) > most:
                    raise TooMuch
    weights = np.zeros((len(bits) + 1, len(columns)))
    rows, places, coefficients = np.array(cells).T
    np.add.at(weights, (rows, places), coefficients / (2 * pairs))
    listed = {edge: np.array([bool(world & bits[edge]) for _, world in columns]) for edge in bits}
    return Design(listed, len(columns), weights, groups=np.array([group for group, _ in columns]))
