"""The paper's estimators: Algorithms 3 and 4, over every path or over the sampled paths of Appendix H."""

from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np

from symrsv.model.problem import ROOT, Edge
from symrsv.numeric.estimators.walks import (
    MAX_SWITCHES,
    OFF,
    ON,
    SWITCH,
    UNTOUCHED,
    Estimator,
    Samples,
    mixed_difference,
)
from symrsv.numeric.noise import Array
from symrsv.numeric.sampling.costs import Cost
from symrsv.numeric.worlds import MAX_FLOATS, Worlds


class Paths(Estimator):
    """One sample of an edge is the sum, over the paths into it, of a mixed difference under fresh draws."""

    name = "paths"

    def __init__(self, worlds: Worlds, wanted: Collection[Edge]) -> None:
        super().__init__(worlds, wanted)
        problem = self.problem
        self.path_counts = problem.path_counts()
        # The paths out of each node, by their number of switches.
        self.lengths: dict[str, Counter[int]] = {}
        for node in self.nodes:
            into = sum((self.lengths[parent] for parent in problem.parents[node]), Counter()) or {0: 1}
            self.lengths[node] = Counter({n + (node in self.games.rows): paths for n, paths in into.items()})
            if max(self.lengths[node]) > MAX_SWITCHES:
                self.cost = Cost(np.inf)
                return
        walks = corners = 0.0
        for start, _ in self.wanted:
            walks += self._walks(start)
            mean = sum(2**n * paths for n, paths in self.lengths[start].items()) / self.path_counts[start]
            corners += self._walks(start) * mean
        steps = worlds.steps(corners / 2 + 2) + (walks + 1) * (worlds.draw_steps + self.games.size / 200)
        depth = max(max(lengths) for lengths in self.lengths.values())
        floats = len(self.wanted) + worlds.batch * len(worlds.slots)
        self.cost = Cost(steps, (depth + 1) * worlds.call_steps + 30 * len(problem.edges), floats)
        width = 2**depth + self.games.size * 2 ** min(depth, 4) / 8 + floats - len(self.wanted)
        self.chunk = max(1, int(MAX_FLOATS / 4 / width))

    def sample(self, rng: np.random.Generator, count: int) -> Samples:
        walks = np.array([self._walks(start) for start, _ in self.wanted], dtype=np.int64)
        firsts = np.cumsum(walks * count) - walks * count
        sums = np.zeros(len(walks) * count)
        for start in range(0, everything := int(walks.sum()) * count, self.chunk):
            items = np.arange(start, min(start + self.chunk, everything))
            edges = np.searchsorted(firsts, items, side="right") - 1
            numbers, samples = np.divmod(items - firsts[edges], count)
            np.add.at(sums, edges * count + samples, self._differences(rng, edges, numbers))
        flows = {
            edge: row * (self.path_counts[edge[0]] / self._walks(edge[0]))
            for edge, row in zip(self.wanted, sums.reshape(-1, count), strict=True)
        }
        before, after = np.broadcast_to(self.worlds.ends(self.worlds.draw(rng, count)), (2, count))
        return Samples(flows, before, after - before)

    def leverage(self, edge: Edge) -> float:
        start = edge[0]
        weight = self.path_counts[start] / self._walks(start)
        alone = len(self.problem.children[ROOT]) == 1 and max(self.lengths[start]) == 1
        certain = (alone and not self.worlds.is_sampled) or (self.worlds.is_linear and weight == 1)
        return 0 if certain else weight

    def _walks(self, node: str) -> int:
        """How many of the paths into a node one sample takes."""
        return self.path_counts[node]

    def _step_back(self, rng: np.random.Generator, node: str, numbers: Array) -> tuple[Array, Array]:
        """For numbered paths into a node: the place of each one's last parent, and its number there."""
        counts = np.array([self.path_counts[parent] for parent in self.problem.parents[node]])
        places = np.searchsorted(np.cumsum(counts), numbers, side="right")
        return places, numbers - (np.cumsum(counts) - counts)[places]

    def _differences(self, rng: np.random.Generator, edges: Array, numbers: Array) -> Array:
        """Algorithm 3, lines 3 and 4, for the path with each number into each edge."""
        roles, switches = self._trace(rng, edges, numbers)
        differences = np.empty(len(edges))
        for length in np.unique(switches).tolist():
            walks = np.flatnonzero(switches == length)
            active = self.games.masks(roles[:, walks], length, mirrored=False)
            values = self.worlds.values(active, self.worlds.draw(rng, len(walks)))
            differences[walks] = mixed_difference(values, length).ravel()
        return differences

    def _trace(self, rng: np.random.Generator, edges: Array, numbers: Array) -> tuple[Array, Array]:
        """Follow the paths back to the root, and draw the sister edges on the way."""
        roles = np.full((self.games.size, len(edges)), UNTOUCHED, np.int8)
        switches, numbers = np.zeros(len(edges), np.int8), numbers.copy()
        leaving: dict[str, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
        for place, walks in zip(*_grouped(edges), strict=True):
            start, end = self.wanted[place]
            leaving[start][end].append(walks)
        for node in reversed(self.nodes):
            by_child = {child: np.concatenate(parts) for child, parts in leaving.pop(node, {}).items()}
            if not by_child:
                continue
            walks = np.concatenate(list(by_child.values()))
            if rows := self.games.rows.get(node):
                children = self.problem.children[node]
                # Algorithm 4. Keeping each sister with one uniform probability gives a uniform size, and
                # then a uniform subset of that size.
                chosen = rng.random((len(children), len(walks))) < rng.random(len(walks))
                roles[rows, walks] = np.where(chosen, ON, OFF)
                for row, child in enumerate(children, rows.start):
                    if child in by_child:
                        roles[row, by_child[child]] = SWITCH + switches[by_child[child]]
                switches[walks] += 1
            if node != ROOT:
                places, numbers[walks] = self._step_back(rng, node, numbers[walks])
                for place, members in zip(*_grouped(places), strict=True):
                    leaving[self.problem.parents[node][place]][node].append(walks[members])
        return roles, switches


class SampledPaths(Paths):
    """One sample of an edge takes one path into it, uniformly, and counts it for all of them."""

    name = "sampled-paths"

    def _walks(self, node: str) -> int:
        return 1

    def _step_back(self, rng: np.random.Generator, node: str, numbers: Array) -> tuple[Array, Array]:
        shares = [self.path_counts[parent] / self.path_counts[node] for parent in self.problem.parents[node]]
        return rng.choice(len(shares), len(numbers), p=shares), numbers


def _grouped(labels: Array) -> tuple[list[int], list[Array]]:
    """The distinct labels, and the places of each."""
    order = np.argsort(labels, kind="stable")
    distinct, firsts = np.unique(labels[order], return_index=True)
    return distinct.tolist(), np.split(order, firsts[1:])
