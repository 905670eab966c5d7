"""One interface to every exact method, so that the planner can compare them and run any of them."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Container, Sequence
from functools import cached_property

from symrsv.core.budget import Budget, current_budget
from symrsv.core.terms import ZERO
from symrsv.errors import TooLarge
from symrsv.exact.algebra.polynomial import Scalar
from symrsv.exact.compiler import Undefined
from symrsv.exact.degree import require, require_mean
from symrsv.exact.evaluator import Evaluator, size
from symrsv.exact.methods import Solution, linear, monomials, paths, recursion
from symrsv.exact.methods.monomial_sweep import cost as monomial_cost
from symrsv.exact.methods.monomial_sweep import sweep as monomial_sweep
from symrsv.exact.methods.monomial_sweep.chains import Chained, chained
from symrsv.exact.methods.value_sweep import cost as value_cost
from symrsv.exact.methods.value_sweep import sweep as value_sweep
from symrsv.exact.methods.value_sweep.schedule import Schedule
from symrsv.model.problem import Edge, Problem

Route = Sequence[Edge]
"""A path from the root to the outcome, as its edges."""

TOO_SMALL_TO_COMPARE = 20_000
"""In steps. Bounding another method's cost takes a good part of this, so below it there is nothing to
gain."""
_HOPELESS, _TRIAL = 10_000, 0.05
"""A bound is seldom a hundred times too high. One that is so many budgets gets only this share as a trial."""
_STEPS_PER_SYMBOL = 10
"""To compile one symbol of an equation, and evaluate it on scalars."""


class Solver(ABC):
    """A method, applied to a problem. ``reason`` says why it was chosen."""

    name: str
    """As in ``method=``."""

    def __init__(self, problem: Problem, reason: str = "it was asked for") -> None:
        self.problem, self.reason = problem, reason

    @abstractmethod
    def solve(self, evaluator: Evaluator) -> Solution:
        """Every edge's value. It raises `NotApplicable` if the method does not fit the problem."""

    @cached_property
    def cost(self) -> int:
        """A rough bound on the steps, if no values or terms repeat, and not counting symbols and noise."""
        return self._cost()

    @property
    def parts(self) -> list["Solver"]:
        """The solvers that do the work."""
        return [self]

    def path_value(self, evaluator: Evaluator, route: Route) -> Scalar:
        return paths.path_value(self.problem, evaluator, (route[0][0], *(end for _, end in route)))

    def path_values(self, evaluator: Evaluator, routes: list[Route]) -> list[Scalar]:
        """The values of all the paths. One that has an edge to itself carries just what that edge does."""
        flows, users = self.solve(evaluator).edges, Counter(edge for route in routes for edge in route)
        own_edges = [next((edge for edge in route if users[edge] == 1), None) for route in routes]
        return [
            flows.get(own, ZERO) if own else self.path_value(evaluator, route)
            for route, own in zip(routes, own_edges, strict=True)
        ]

    def _cost(self) -> int:
        """By default, that of visiting every world that the definition does."""
        return recursion.worlds_needed(self.problem).get(self.problem.outcome, 1) * self._world_cost()

    def _world_cost(self) -> int:
        return _STEPS_PER_SYMBOL * sum(map(size, self.problem.equations.values()))


class Recursion(Solver):
    name = "recursion"

    def solve(self, evaluator: Evaluator) -> Solution:
        return recursion.solve(self.problem, evaluator)


class Paths(Solver):
    name = "paths"

    def solve(self, evaluator: Evaluator) -> Solution:
        return paths.solve(self.problem, evaluator)


class Monomials(Solver):
    name = "monomials"

    def solve(self, evaluator: Evaluator) -> Solution:
        return monomials.solve(self.problem, evaluator)


class Linear(Solver):
    name = "linear"

    def solve(self, evaluator: Evaluator) -> Solution:
        return linear.solve(self.problem, evaluator)

    def path_values(self, evaluator: Evaluator, routes: list[Route]) -> list[Scalar]:
        return list(map(linear.LinearSystem(self.problem, evaluator).path_value, routes))

    def _cost(self) -> int:
        return self._world_cost()


class MonomialSweep(Solver):
    """The nodes in ``tables`` become polynomials, by evaluating them at each setting of their parents."""

    name = "monomial-sweep"

    def __init__(
        self, problem: Problem, reason: str = "it was asked for", tables: Collection[str] = ()
    ) -> None:
        super().__init__(problem, reason)
        self.tables = tables

    def solve(self, evaluator: Evaluator, along: Container[Edge] | None = None) -> Solution:
        require(self.problem, "The monomial sweep", but=self.tables)
        require_mean(self.problem, "The monomial sweep")
        budget = current_budget()
        if budget and self.cost > _HOPELESS * budget.limit:
            try:
                with Budget(_TRIAL * budget.seconds):
                    return self._sweep(evaluator, along)
            except TooLarge:
                raise budget.refuse(
                    f"The polynomials that give {self.problem.outcome} have too many terms"
                ) from None
        return self._sweep(evaluator, along)

    def _sweep(self, evaluator: Evaluator, along: Container[Edge] | None) -> Solution:
        try:
            if along is None and (chains := self._form[1]):
                return chains.restore(
                    self.problem, monomial_sweep.solve(chains.problem, evaluator, self.tables)
                )
            return monomial_sweep.solve(self.problem, evaluator, self.tables, along)
        except Undefined:
            # A table may hold a setting that is undefined, but that no world has.
            return ValueSweep(self.problem).solve(evaluator, along)

    def path_value(self, evaluator: Evaluator, route: Route) -> Scalar:
        return self.solve(evaluator, set(route)).edges.get(route[-1], ZERO)

    def _cost(self) -> int:
        return self._form[0]

    @cached_property
    def _form(self) -> tuple[int, Chained | None]:
        """The cost, and the problem with its wide equations cut up, if that is cheaper."""
        plain = monomial_cost.cost(self.problem, self.tables)
        if plain < TOO_SMALL_TO_COMPARE or not (chains := chained(self.problem, but=self.tables)):
            return plain, None
        cut_up = monomial_cost.cost(chains.problem, self.tables)
        return (cut_up, chains) if cut_up < plain else (plain, None)


class ValueSweep(Solver):
    name = "value-sweep"

    def solve(self, evaluator: Evaluator, along: Container[Edge] | None = None) -> Solution:
        return value_sweep.solve(self._schedule if along is None else self._edge_by_edge, evaluator, along)

    def path_value(self, evaluator: Evaluator, route: Route) -> Scalar:
        return self.solve(evaluator, set(route)).edges.get(route[-1], ZERO)

    def _cost(self) -> int:
        return value_cost.cost(self._schedule)

    @cached_property
    def _schedule(self) -> Schedule:
        return Schedule(self.problem)

    @cached_property
    def _edge_by_edge(self) -> Schedule:
        return Schedule(self.problem, votes=False)


SOLVERS: dict[str, type[Solver]] = {
    solver.name: solver for solver in (Recursion, Paths, Linear, Monomials, MonomialSweep, ValueSweep)
}
"""Those that the planner chooses among come in rising order of what they can take."""
