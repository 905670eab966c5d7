"""What ``method="auto"`` does: it splits sums, picks a method for each part, and says why."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from symrsv.errors import NotApplicable
from symrsv.exact.costs import monomial_sweep_cost, value_sweep_cost
from symrsv.exact.degree import equation_degree
from symrsv.exact.evaluator import Evaluator, size
from symrsv.exact.methods import Solution, linear, monomial_sweep, monomials, paths, recursion, value_sweep
from symrsv.exact.splitting import Pieces, solve_split, split_sums
from symrsv.model.problem import Problem
from symrsv.model.terms import addends, is_random, names

METHODS: dict[str, Callable[..., Solution]] = {
    "recursion": recursion.solve,
    "paths": paths.solve,
    "linear": linear.solve,
    "monomials": monomials.solve,
    "monomial-sweep": monomial_sweep.solve,
    "value-sweep": value_sweep.solve,
}

_TOO_SMALL_TO_COMPARE = 20_000


@dataclass
class Choice:
    """A problem, and the method for it."""

    problem: Problem
    method: str
    reason: str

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
        problem.functional == "mean" or _has_fixed_slopes(problem)
    ):
        return Choice(problem, "linear", "every equation is linear, so Theorem 6 applies")
    if problem.functional != "mean":
        return Choice(
            problem, "value-sweep", f"the {problem.functional} needs each world's whole distribution"
        )
    for node, found in degrees.items():
        if found is None:
            return Choice(problem, "value-sweep", f"{problem.describe(node)} is not a polynomial")
    by_monomials = Choice(problem, "monomial-sweep", "every equation is a polynomial")
    by_values = Choice(problem, "value-sweep", "the polynomials have more terms than the nodes have values")
    if by_monomials.cost < _TOO_SMALL_TO_COMPARE or by_monomials.cost <= by_values.cost:
        return by_monomials
    return by_values


def _has_fixed_slopes(problem: Problem) -> bool:
    """Whether noise only ever adds to the moving nodes."""
    random: set[str] = set()
    for node, term in problem.equations.items():
        if node in problem.parents:
            for addend in addends(term, problem.parents.__contains__):
                if problem.parents.keys() & names(addend) and (
                    is_random(addend) or random.intersection(names(addend))
                ):
                    return False
        elif is_random(term) or random.intersection(problem.reads[node]):
            random.add(node)
    return True


class Strategy:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        whole = choose(problem)
        self.pieces: dict[str, Pieces] | None = None
        self.choices = [whole]
        is_quick = whole.method == "linear" or (
            whole.method == "monomial-sweep" and whole.cost < _TOO_SMALL_TO_COMPARE
        )
        if problem.functional != "mean" or is_quick:
            return
        pieces = split_sums(problem, lambda part: choose(part).method == "value-sweep")
        parts = [part for piece in pieces.values() for part in piece.parts]
        if len(pieces) == len(parts) == 1:
            return
        choices = [choose(part) for part in parts]
        # The monomial sweep is linear in the outcome already, so splitting pays only if it changes the method.
        if whole.method == "value-sweep" or any(choice.method == "value-sweep" for choice in choices):
            self.pieces, self.choices = pieces, choices

    @property
    def method(self) -> str:
        """The most general method that some part needs."""
        used = {choice.method for choice in self.choices}
        return next((method for method in ("value-sweep", "monomial-sweep") if method in used), "linear")

    def run(self, evaluator: Evaluator) -> Solution:
        methods = {id(choice.problem): METHODS[choice.method] for choice in self.choices}

        def solve(part: Problem) -> Solution:
            return methods[id(part)](part, evaluator)

        if self.pieces is None:
            return solve(self.problem)
        return solve_split(self.problem, evaluator, self.pieces, solve)


def solver(method: str) -> Callable[..., Solution]:
    if method not in METHODS:
        known = ["auto", *METHODS]
        raise NotApplicable(f"There is no exact method {method!r}. Choose one of {', '.join(known)}.")
    return METHODS[method]
