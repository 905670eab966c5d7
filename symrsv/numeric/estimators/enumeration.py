"""Algorithms 1 and 2 in floats, on a table of every world. Only the noise, if any, is sampled.

In ``M = X; Y = X*M``, the root has one edge and X has two, so the table has eight worlds. The Shapley value
of the root's game is a table over X's four coalitions, and the Shapley values of that are X's edges.
"""

from functools import cached_property, reduce
from itertools import combinations

import numpy as np

from symrsv.model.problem import ROOT, Edge
from symrsv.numeric.estimators.walks import Estimator, Samples, ancestors
from symrsv.numeric.noise import Array
from symrsv.numeric.sampling.costs import Cost
from symrsv.numeric.shapley import shapley_values
from symrsv.numeric.worlds import NEEDED

_MAX_PLAYERS = 22


class Enumeration(Estimator):
    name = "enumeration"

    @property
    def cost(self) -> Cost:  # type: ignore[override]
        worlds, players = self.worlds, self.games.size
        if players > _MAX_PLAYERS:
            return Cost(np.inf)
        work = worlds.steps(2**players / 2) + 2**players * (players + 2) / 400 + worlds.draw_steps
        floats = 4 * 2**players + worlds.batch * len(worlds.slots) + len(self.problem.edges)
        overhead = 2 * worlds.call_steps
        return Cost(work, overhead, floats) if worlds.is_sampled else Cost(0, overhead + work, floats)

    def sample(self, rng: np.random.Generator, count: int) -> Samples:
        children, noise = self.problem.children, self.worlds.draw(rng, count)
        players = [(node, child) for node in self.games.rows for child in children[node]]
        switch = np.array([False, True])
        active = {
            edge: switch.reshape(2, *[1] * (len(players) - axis + 1)) for axis, edge in enumerate(players)
        }
        active[NEEDED] = self._on_one_path(active)
        table = self.worlds.values(active, noise).reshape(-1, noise.shape[0])

        # A node's inflow is a table over the coalitions of its own game and the later ones. The last row of
        # a table has all of them whole, and so does its last block for the games that a path has passed by.
        inflows, edges = {ROOT: table}, {}
        for node in self.nodes:
            inflow, ends = inflows.pop(node), children[node]
            flows = [inflow] * len(ends)
            if ends and node in self.games.rows:
                values = shapley_values(inflow.reshape(*[2] * len(ends), -1))
                flows = [value.reshape(-1, inflow.shape[-1]) for value in values]
            for end, flow in zip(ends, flows, strict=True):
                edges[node, end] = flow[-1]
                inflows[end] = inflows.get(end, 0) + flow[-(2 ** self._players_from[end]) :]
        before = table[len(table) // 2 ** len(children[ROOT]) - 1]
        return Samples(edges, before, table[-1] - before)

    def leverage(self, edge: Edge) -> float:
        return float(self.worlds.is_sampled and not self.worlds.is_linear)

    def _on_one_path(self, active: dict[Edge, Array]) -> Array:
        """The worlds that the definition uses: those whose partial coalitions all lie along one path."""
        children = self.problem.children
        whole = {
            node: reduce(np.logical_and, [active[node, end] for end in children[node]], np.array(True))
            for node in self.games.rows
        }
        needed = np.ones((1, 1), bool)
        for earlier, later in combinations(self.games.rows, 2):
            if earlier not in self._above[later]:
                needed = needed & (whole[earlier] | whole[later])
        return needed

    @cached_property
    def _above(self) -> dict[str, set[str]]:
        return {node: ancestors(self.problem, [node]) for node in self.games.rows}

    @cached_property
    def _players_from(self) -> dict[str, int]:
        """The players of each node's game and the later ones."""
        counts, players = {}, 0
        for node in reversed(self.problem.parents):
            players += len(self.problem.children[node]) * (node in self.games.rows)
            counts[node] = players
        return counts
