"""Algorithms 1 and 2 of Singal and Michailidis, as printed, but remembering what they have computed."""

from symrsv.core.budget import count, foresee, spend
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.methods import Solution
from symrsv.exact.shapley import shapley_value
from symrsv.model.problem import ROOT, Edge, Problem


def solve(problem: Problem, evaluator: Evaluator) -> Solution:
    """Algorithm 1."""
    check_cost(problem, evaluator, problem.outcome)
    recursion, everything = Recursion(problem, evaluator), frozenset(problem.edges)
    return Solution(
        {edge: recursion.rsv(edge, everything) for edge in problem.edges}, evaluator.y(frozenset())
    )


class Recursion:
    def __init__(self, problem: Problem, evaluator: Evaluator) -> None:
        self.problem, self.y = problem, evaluator.y
        self.worths: dict[tuple[str, frozenset[Edge]], Scalar] = {}

    def rsv(self, edge: Edge, active: frozenset[Edge]) -> Scalar:
        """Algorithm 2: the edge's Shapley value in the game among its start's out-edges."""
        node = edge[0]
        players = [(node, child) for child in self.problem.children[node]]
        others = active.difference(players)
        spend(2 ** len(players) * (3 + len(active) / 20))
        return shapley_value(edge, players, lambda coalition: self.worth(node, others | coalition))

    def worth(self, node: str, active: frozenset[Edge]) -> Scalar:
        """Equation 4: the node's inflow with only these edges active. The root's is y itself."""
        if node == ROOT:
            return self.y(active)
        if (node, active) not in self.worths:
            inflows = [self.rsv((parent, node), active) for parent in self.problem.parents[node]]
            self.worths[node, active] = total(inflows)
        return self.worths[node, active]


def worlds_needed(problem: Problem) -> dict[str, int]:
    """For each node, the most worlds that one path to it visits: every coalition of every game on the way."""
    needed: dict[str, int] = {}
    for node, parents in problem.parents.items():
        needed[node] = max((needed[parent] for parent in parents), default=1) << len(problem.children[node])
    return needed


def check_cost(problem: Problem, evaluator: Evaluator, node: str) -> None:
    worlds = worlds_needed(problem).get(node, 1)
    foresee(worlds * evaluator.cost, f"The paper's definition visits {count(worlds)} worlds or more")
