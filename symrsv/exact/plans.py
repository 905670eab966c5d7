"""A plan, as people read it."""

from dataclasses import dataclass
from typing import NamedTuple

from symrsv.core.budget import STEPS_PER_SECOND, count
from symrsv.core.table import Table, Tabular
from symrsv.exact.solvers import Solver
from symrsv.model.problem import ROOT, Problem


class Part(NamedTuple):
    equation: str
    edges: int
    method: str
    cost: int
    reason: str


@dataclass(frozen=True, repr=False)
class Plan(Tabular):
    """What ``method="auto"`` would do. ``cost`` is a rough upper bound, in steps of about a microsecond.

    Parameters
    ----------
    method : str
        The most general method that some part needs.
    reason : str
        Why the problem is solved whole, or in parts.
    cost : int
        The sum of the parts' costs.
    parts : tuple of Part
        Each one's equation, number of edges, method, cost and reason.

    Examples
    --------
    >>> plan = sr.plan(sr.Model("A: 0 -> 1; B: 0 -> 1; C: 0 -> 1; Y = A*B + abs(C)"))
    >>> [part.method for part in plan.parts]
    ['monomial-sweep', 'value-sweep']
    """

    method: str
    reason: str
    cost: int
    parts: tuple[Part, ...]

    def table(self) -> Table:
        rows = [
            (part.equation, part.edges, part.method, count(part.cost), part.reason) for part in self.parts
        ]
        seconds = self.cost // STEPS_PER_SECOND
        time = f"up to {count(seconds)} s" if seconds else "under a second"
        cost = f"Cost: {time} if no values or terms repeat, not counting symbols and noise."
        return Table(
            ("part", "edges", "method", "steps", "why"), rows, f"Plan: {self.method}", (self.reason, cost)
        )


def _edge_count(problem: Problem) -> int:
    return len(problem.edges) - len(problem.children[ROOT])


def describe(solver: Solver) -> Plan:
    problem, is_whole = solver.problem, solver.parts == [solver]
    parts = tuple(
        Part(
            part.problem.describe(part.problem.outcome),
            _edge_count(part.problem),
            part.name,
            part.cost,
            part.reason,
        )
        for part in solver.parts
        if part.problem.edges or is_whole
    )
    how = (
        f"It is solved whole: {solver.reason}."
        if is_whole
        else f"{solver.reason[0].upper()}{solver.reason[1:]}."
    )
    reason = f"The change reaches {problem.outcome} along {_edge_count(problem):,} edges. {how}"
    return Plan(solver.name, reason, solver.cost, parts)
