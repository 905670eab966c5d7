"""One run's result, and what two runs say about the error."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import fsum

from symrsv.model.problem import ROOT, Edge
from symrsv.numeric.interpolation.task import Task

_SAFETY = 3
"""An error is stated as this many times the difference between two runs."""
_NEARBY_GAMES = 2
"""Two runs may agree on one edge by luck, so it takes the error of all edges down to so many games deeper."""


@dataclass(frozen=True)
class Run:
    """The values of the edges at one level of accuracy."""

    edges: Mapping[Edge, float]
    """Those that leave a node with a game. The others pass their inflow on."""
    before: float
    total: float
    rounding: Mapping[Edge, float]
    """What floating point may have done to each."""
    quadrature: float = 0.0
    """What the rules for continuous noise may have done to all of them."""


class Unsettled(Exception):
    """A run cannot reach any useful accuracy. The message says why, as a clause."""


class Interpolated:
    """The finer of two runs, with errors from how far the coarser one lies from it."""

    def __init__(self, task: Task, coarse: Run, fine: Run) -> None:
        self.task = task
        self.before, self.total = fine.before, fine.total
        self.values = _conserved(task, fine)
        self._shifts = {edge: self.values[edge] - value for edge, value in _conserved(task, coarse).items()}
        least = min(fine.rounding.values(), default=0.0)
        self.total_error = _SAFETY * (abs(fine.total - coarse.total) + fine.quadrature) + least
        by_depth = [self.total_error] * (task.depth + 1)
        for edge, shift in self._shifts.items():
            depth = task.depths[edge[0]]
            by_depth[depth] = max(by_depth[depth], _SAFETY * abs(shift) + fine.rounding.get(edge, 0))
        self._errors = [max(by_depth[: depth + _NEARBY_GAMES + 1]) for depth in range(len(by_depth))]
        self.largest_error = self._errors[-1]
        self.rounding = _SAFETY * max(fine.rounding.values(), default=0.0)
        """An error below this is mostly rounding, which a finer run would not lessen."""

    def summed(self, edges: Iterable[Edge]) -> tuple[float, float]:
        """The sum of some edges' values, and its error. An edge that no change reaches carries 0."""
        reached = [edge for edge in edges if edge[0] in self.task.problem.parents]
        if not reached:
            return 0.0, 0.0
        error = self._errors[max(self.task.depths[start] for start, _ in reached)]
        shift = fsum(self._shifts[edge] for edge in reached)
        return fsum(self.values[edge] for edge in reached), max(error, _SAFETY * abs(shift))

    @cached_property
    def size(self) -> float:
        """The largest value, against which errors are judged.

        It is taken from the edges that are known to a digit, since those that diverge are large too.
        """
        edges = [edge for edge in self.values if edge[0] != ROOT] or list(self.values)
        sizes = (abs(self.values[edge]) - self._errors[self.task.depths[edge[0]]] for edge in edges)
        return max([0.0, *sizes])


def _conserved(task: Task, run: Run) -> dict[Edge, float]:
    """The edges, with each node's outflow made equal to its inflow.

    They differ only by the run's error, which is shared out in proportion to the edges' sizes.
    """
    inflows, values = {ROOT: run.total}, {}
    for node in task.nodes:
        edges = [(node, child) for child in task.problem.children[node]]
        found = [run.edges.get(edge, 0.0) for edge in edges]
        missing, size = inflows[node] - fsum(found), fsum(map(abs, found))
        for edge, value in zip(edges, found, strict=True):
            values[edge] = value + missing * (abs(value) / size if size else 1 / len(edges))
            inflows[edge[1]] = inflows.get(edge[1], 0.0) + values[edge]
    return values
