"""What ``method="auto"`` does: it splits sums, picks a method for each part, and says why."""

from collections.abc import Callable, Collection, Container
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from symrsv.core.terms import addends, names
from symrsv.errors import NotApplicable
from symrsv.exact.compiler import Undefined
from symrsv.exact.costs import monomial_sweep_cost, value_sweep_cost
from symrsv.exact.degree import equation_degree, nonlinear_node, tabulated_nodes
from symrsv.exact.evaluator import Evaluator, size
from symrsv.exact.methods import Solution, linear, monomial_sweep, monomials, paths, recursion, value_sweep
from symrsv.exact.splitting import Pieces, are_light, solve_split, split_sums
from symrsv.model.problem import RATIO_SCALES, Edge, Problem

METHODS: dict[str, Callable[..., Solution]] = {
    "recursion": recursion.solve,
    "paths": paths.solve,
    "linear": linear.solve,
    "monomials": monomials.solve,
    "monomial-sweep": monomial_sweep.solve,
    "value-sweep": value_sweep.solve,
}

_TOO_SMALL_TO_COMPARE = 20_000
_FEW_EDGES = 40


@dataclass
class Choice:
    """A problem, and the method for it."""

    problem: Problem
    method: str
    reason: str
    tables: Collection[str] = ()

    def run(self, evaluator: Evaluator, along: Container[Edge] | None = None) -> Solution:
        if self.method == "linear":
            return linear.solve(self.problem, evaluator)
        if self.method == "monomial-sweep":
            # A table may hold a combination that is undefined but that no world has.
            with suppress(Undefined):
                return monomial_sweep.solve(self.problem, evaluator, along, self.tables)
        return value_sweep.solve(self.problem, evaluator, along)

    @cached_property
    def cost(self) -> int:
        """A rough bound on the steps."""
        if self.method == "linear":
            return 10 * sum(map(size, self.problem.equations.values()))
        return (monomial_sweep_cost if self.method == "monomial-sweep" else value_sweep_cost)(self.problem)


def choose(problem: Problem) -> Choice:
    """The method for the problem as a whole."""
    degrees = {node: equation_degree(problem, node) for node in list(problem.parents)[1:]}
    if all(found in (0, 1) for found in degrees.values()) and (
        problem.functional == "mean"
        or (problem.functional not in RATIO_SCALES and _has_fixed_slopes(problem))
    ):
        return Choice(problem, "linear", "every equation is linear, so Theorem 6 applies")
    if problem.functional != "mean":
        return Choice(
            problem, "value-sweep", f"the {problem.functional} needs each world's whole distribution"
        )
    tables = tabulated_nodes(problem) if any(found and found > 1 for found in degrees.values()) else set()
    for node, found in degrees.items():
        if found is None and node not in tables:
            return Choice(problem, "value-sweep", f"{problem.describe(node)} is not a polynomial")
    reason = "every equation is a polynomial" + ", or reads only nodes with two values" * bool(tables)
    by_monomials = Choice(problem, "monomial-sweep", reason, tables)
    by_values = Choice(problem, "value-sweep", "the polynomials have more terms than the nodes have values")
    if by_monomials.cost < _TOO_SMALL_TO_COMPARE or by_monomials.cost <= by_values.cost:
        return by_monomials
    return by_values


def _has_fixed_slopes(problem: Problem) -> bool:
    """Whether noise only ever adds to the moving nodes."""
    moving = problem.parents
    return not any(
        moving.keys() & names(addend) and problem.has_random_factors(addend)
        for node in list(moving)[1:]
        for addend in addends(problem.equations[node], moving.__contains__)
    )


class Strategy:
    """The problem's pieces, or None if it is best solved whole, and the choice for each part."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.pieces: dict[str, Pieces] | None = None
        if problem.functional == "mean" and not self._is_quick():
            pieces = split_sums(problem, lambda part: choose(part).method == "value-sweep")
            parts = [part for piece in pieces.values() for part in piece.parts]
            if len(pieces) > 1 or len(parts) > 1:
                self.choices = [choose(part) for part in parts]
                # Parts that overlap repeat work that one sweep would share.
                if (
                    are_light(parts, problem)
                    or sum(choice.cost for choice in self.choices) <= self.whole.cost
                ):
                    self.pieces = pieces
                    return
        self.choices = [self.whole]

    @cached_property
    def whole(self) -> Choice:
        return choose(self.problem)

    def _is_quick(self) -> bool:
        problem = self.problem
        if len(problem.edges) > _FEW_EDGES:
            return nonlinear_node(problem) is None
        return self.whole.method != "value-sweep" and self.whole.cost < _TOO_SMALL_TO_COMPARE

    @property
    def method(self) -> str:
        """The most general method that some part needs."""
        used = {choice.method for choice in self.choices}
        return next((method for method in ("value-sweep", "monomial-sweep") if method in used), "linear")

    def run(self, evaluator: Evaluator) -> Solution:
        if self.pieces is None:
            return self.choices[0].run(evaluator)
        choices = {id(choice.problem): choice for choice in self.choices}
        return solve_split(
            self.problem, evaluator, self.pieces, lambda part: choices[id(part)].run(evaluator)
        )


def solver(method: str) -> Callable[..., Solution]:
    if method not in METHODS:
        known = ["auto", *METHODS]
        raise NotApplicable(f"There is no exact method {method!r}. Choose one of {', '.join(known)}.")
    return METHODS[method]
