"""What ``method="auto"`` does: it splits sums, picks a method for each part, and says why.

In ``Y = A*B + max(C, D)`` the two terms share no ancestor, so each is a problem of its own. The first is a
polynomial and goes to the monomial sweep; the second is not, and goes to the value sweep.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate

from symrsv.core.inputs import suggestion
from symrsv.core.terms import addends, names
from symrsv.errors import NotApplicable
from symrsv.exact.algebra.polynomial import Scalar
from symrsv.exact.degree import equation_degree, nonlinear_node, tabulated_nodes
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.methods import Solution
from symrsv.exact.solvers import (
    SOLVERS,
    TOO_SMALL_TO_COMPARE,
    Linear,
    MonomialSweep,
    Route,
    Solver,
    ValueSweep,
)
from symrsv.exact.splitting import Pieces, are_light, solve_split, split_sums
from symrsv.model.problem import RATIO_SCALES, Problem

_FEW_EDGES = 40
"""With more, even a chain of sums costs over a tenth of `TOO_SMALL_TO_COMPARE` to bound, so splitting
comes first."""
_LEAST_STEPS_PER_EDGE = 300
"""What the value sweep and the bound on its cost take at best."""


def solver_for(problem: Problem, method: str = "auto") -> Solver:
    """The solver with this name, or the quickest one."""
    if method == "auto":
        return _split_or_whole(problem)
    if method not in SOLVERS:
        known = ["auto", *SOLVERS]
        raise NotApplicable(
            f"There is no exact method {method!r}.{suggestion(str(method), known)} "
            f"Choose one of {', '.join(known)}."
        )
    return SOLVERS[method](problem)


def _split_or_whole(problem: Problem) -> Solver:
    whole = cache(partial(choose, problem))
    if problem.functional != "mean":  # no other is linear in the outcome
        return whole()
    if len(problem.edges) > _FEW_EDGES:
        if nonlinear_node(problem) is None:
            return whole()
    elif not _visits_worlds(whole()) and whole().cost < TOO_SMALL_TO_COMPARE:
        return whole()
    pieces = split_sums(problem, divide=lambda part: _visits_worlds(choose(part)))
    parts = [part for piece in pieces.values() for part in piece.parts]
    if len(pieces) == 1 and len(parts) <= 1:
        return whole()
    split = SplitSums(problem, pieces, whole)
    # Parts that overlap repeat work that one sweep would share.
    costs = accumulate(part.cost for part in split.parts)
    return split if are_light(parts, problem) or all(so_far <= whole().cost for so_far in costs) else whole()


def _visits_worlds(solver: Solver) -> bool:
    """Whether the solver's work multiplies, where that of a sum's terms would only add."""
    return isinstance(solver, ValueSweep)


def choose(problem: Problem) -> Solver:
    """The method for the problem as a whole."""
    degrees = {node: equation_degree(problem, node) for node in list(problem.parents)[1:]}
    if all(found in (0, 1) for found in degrees.values()) and _commutes_with_lines(problem):
        return Linear(problem, "every equation is linear, so Theorem 6 applies")
    if problem.functional != "mean":
        return ValueSweep(problem, f"the {problem.functional} is not linear in the outcome")
    tables = tabulated_nodes(problem) if any(found and found > 1 for found in degrees.values()) else set()
    for node, found in degrees.items():
        if found is None and node not in tables:
            return ValueSweep(problem, f"{problem.describe(node)} is not a polynomial")
    reason = "every equation is a polynomial" + ", or reads only nodes with two values" * bool(tables)
    by_monomials = MonomialSweep(problem, reason, tables)
    by_values = ValueSweep(problem, "the polynomials have more terms than the nodes have values")
    is_cheap = by_monomials.cost < max(TOO_SMALL_TO_COMPARE, _LEAST_STEPS_PER_EDGE * len(problem.edges))
    if is_cheap or by_monomials.cost <= by_values.cost:
        return by_monomials
    return by_values


def _commutes_with_lines(problem: Problem) -> bool:
    """Whether Theorem 6 holds for the functional. A variance or a quantile needs noise that only ever
    adds."""
    if problem.functional == "mean" or problem.functional in RATIO_SCALES:
        return problem.functional == "mean"
    moving = problem.parents
    return not any(
        moving.keys() & names(addend) and problem.has_random_factors(addend)
        for node in list(moving)[1:]
        for addend in addends(problem.equations[node], moving.__contains__)
    )


class SplitSums(Solver):
    """Solves each part of some sums by its own method, and joins them by Theorem 6."""

    def __init__(self, problem: Problem, pieces: dict[str, Pieces], whole: Callable[[], Solver]) -> None:
        super().__init__(problem, "sums split it into parts, joined by Theorem 6")
        self.pieces, self.whole = pieces, whole
        self.solvers = {id(part): choose(part) for piece in pieces.values() for part in piece.parts}
        self.name = max((solver.name for solver in self.parts), key=list(SOLVERS).index, default=Linear.name)

    @property
    def parts(self) -> list[Solver]:
        return list(self.solvers.values())

    def solve(self, evaluator: Evaluator) -> Solution:
        # If a part is too large, it is best to learn that before the budget has gone on the others.
        largest_first = sorted(self.parts, key=lambda solver: -len(solver.problem.edges))
        solutions = {id(solver.problem): solver.solve(evaluator) for solver in largest_first}
        return solve_split(self.problem, evaluator, self.pieces, lambda part: solutions[id(part)])

    def path_value(self, evaluator: Evaluator, route: Route) -> Scalar:
        return self.whole().path_value(evaluator, route)

    def _cost(self) -> int:
        return sum(solver.cost for solver in self.parts)
