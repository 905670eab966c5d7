"""A plan, as people read it."""

from dataclasses import dataclass
from typing import NamedTuple

from symrsv.core.budget import STEPS_PER_SECOND, count
from symrsv.core.table import Table, Tabular
from symrsv.exact.planner import Strategy
from symrsv.model.problem import ROOT, Problem
from symrsv.model.question import Question


class Part(NamedTuple):
    equation: str
    edges: int
    method: str
    cost: int
    reason: str


@dataclass(frozen=True, repr=False)
class Plan(Tabular):
    """What ``method="auto"`` would do. ``cost`` is a rough upper bound, in steps of about a microsecond."""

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


def describe(question: Question, strategy: Strategy) -> Plan:
    problem = question.problem
    parts = tuple(
        Part(
            choice.problem.describe(choice.problem.outcome),
            _edge_count(choice.problem),
            choice.method,
            choice.cost,
            choice.reason,
        )
        for choice in strategy.choices
        if choice.problem.edges or strategy.pieces is None
    )
    reason = f"The change reaches {problem.outcome} along {_edge_count(problem):,} edges."
    if strategy.pieces is None:
        reason += f" It is solved whole: {strategy.choices[0].reason}."
    else:
        reason += " Sums split it into parts, joined by Theorem 6."
    return Plan(strategy.method, reason, sum(choice.cost for choice in strategy.choices), parts)
