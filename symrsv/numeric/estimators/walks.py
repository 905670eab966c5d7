"""What the estimators share: their interface, and mixed differences along paths from the root."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from symrsv.core.order import ancestors_first
from symrsv.model.problem import ROOT, Edge, Problem
from symrsv.numeric.noise import Array
from symrsv.numeric.sampling.costs import Cost
from symrsv.numeric.worlds import Worlds

OFF, ON, UNTOUCHED, SWITCH = range(4)
"""An edge's role in a walk: a sister outside or inside the coalition, off the path, or with ``SWITCH + i``
the path's own edge whose switch is axis i of the mixed difference."""

MAX_SWITCHES = 24


@dataclass(frozen=True)
class Samples:
    """One value for each sample."""

    edges: dict[Edge, Array]
    before: Array
    total: Array


class Estimator(ABC):
    """A way to sample the ``wanted`` edges of a problem."""

    name: str
    cost: Cost

    def __init__(self, worlds: Worlds, wanted: Collection[Edge]) -> None:
        self.worlds, self.problem = worlds, worlds.problem
        self.wanted = [edge for edge in self.problem.edges if edge in wanted]
        within = ancestors(self.problem, [start for start, _ in self.wanted])
        self.nodes = [node for node in self.problem.parents if node in within]
        """Those on the paths from the root into the wanted edges."""
        self.games = Games(self.problem, within)

    @abstractmethod
    def sample(self, rng: np.random.Generator, count: int) -> Samples:
        """Independent samples, each without bias."""

    @abstractmethod
    def leverage(self, edge: Edge) -> float:
        """How much of one rare event's size a sample of the edge takes on; 0 if its samples cannot differ."""

    def prepare(self, rng: np.random.Generator) -> None:  # noqa: B027
        """Learn what makes the samples better, once the cost has been accepted."""


class Games:
    """The nodes that split their inflow, with a row of a walk's table for each of their out-edges.

    A node with one out-edge passes its inflow on. Its edge needs no switch: with that edge off, the path's
    previous edge makes no difference, so those corners of the mixed difference cancel.
    """

    def __init__(self, problem: Problem, within: Collection[str]) -> None:
        self.children = problem.children
        self.rows: dict[str, slice] = {}
        self.size = 0
        for node, children in problem.children.items():
            if node in within and (len(children) > 1 or node == ROOT):
                self.rows[node] = slice(self.size, self.size + len(children))
                self.size += len(children)

    def masks(self, roles: Array, switches: int, mirrored: bool) -> dict[Edge, Array]:
        """The masks of walks whose ``roles`` have one row an edge and one column a walk.

        Their axes are the switches, one left free, the twins if ``mirrored``, the walks, and the noise's.
        """
        active: dict[Edge, Array] = {}
        roles = np.ascontiguousarray(roles)  # Picking columns leaves each row scattered in memory.
        twins = np.stack([roles != OFF, roles != ON] if mirrored else [roles != OFF], axis=1)
        twins = twins.reshape(len(roles), *[1] * (switches + 1), *twins.shape[1:], 1)
        columns = roles.reshape(len(roles), *[1] * (switches + 2), -1, 1)
        # For each game, one bit for each role that some walk gives one of its edges.
        starts = [rows.start for rows in self.rows.values()]
        one = np.uint8(1) if SWITCH + switches <= 8 else np.uint32(1)
        bits = np.bitwise_or.reduceat(np.bitwise_or.reduce(one << roles.view(np.uint8), axis=1), starts)
        for (node, rows), used in zip(self.rows.items(), bits.tolist(), strict=True):
            if used == 1 << UNTOUCHED:
                continue
            masks = twins[rows]
            for axis in range(switches):
                if used >> (SWITCH + axis) & 1:
                    switched_off = masks & (columns[rows] != SWITCH + axis)
                    masks = np.concatenate([switched_off, masks], axis=switches - axis)
            active.update(zip([(node, child) for child in self.children[node]], masks, strict=True))
        return active


def mixed_difference(values: Array, switches: int) -> Array:
    """The difference, on minus off, along each of the leading axes."""
    for _ in range(switches):
        values = values[-1] - values[0]
    return values


def ancestors(problem: Problem, nodes: Collection[str]) -> set[str]:
    """The nodes on the paths from the root to ``nodes``."""
    return set(ancestors_first(problem.parents, [ROOT, *nodes]))
