"""The four flow-based axioms (Definition 3), as tests of an attribution that yield a finding a case.

Symmetry, nullity and linearity speak of each node's game, whose worths come from Algorithm 2 as printed. A
premise such as "this edge changes no worth" may hold for some values of the parameters only, so a case is
proved when its conclusion follows from its premises for all values.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import combinations

from flint import fmpq

from symrsv.analysis.theorems.judge import Finding, Judge
from symrsv.core.budget import spend
from symrsv.core.terms import ZERO
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.methods.recursion import Recursion, check_cost
from symrsv.exact.shapley import shapley_value, subsets
from symrsv.model.problem import ROOT, Edge


def edge_name(edge: Edge) -> str:
    return f"the source {edge[1]}" if edge[0] == ROOT else " -> ".join(edge)


class Axioms:
    """``flow`` has a value for every edge in question, the root's among them."""

    def __init__(self, judge: Judge, flow: Mapping[Edge, Scalar]) -> None:
        self.judge, self.flow, self.evaluator = judge, flow, judge.evaluator
        self.problem = self.evaluator.problem
        self.moving = frozenset(self.problem.edges)
        recursion = Recursion(self.problem, self.evaluator)
        players: dict[str, list[Edge]] = {}
        for edge in flow:
            players.setdefault(edge[0], []).append(edge)
        # The games of nodes that stay still cost nothing, and each of the rest costs more than its parents'.
        order = {node: place for place, node in enumerate(self.problem.parents)}
        self.games = [
            _Game(self, recursion, node, players[node])
            for node in sorted(players, key=lambda node: order.get(node, -1))
        ]

    def conservation(self) -> Iterator[Finding]:
        effect = self.evaluator.y(self.moving) - self.evaluator.y(frozenset())
        inflows: dict[str, list[Scalar]] = {ROOT: [effect]}
        outflows: dict[str, list[Scalar]] = {self.problem.outcome: [effect]}
        for (start, end), value in self.flow.items():
            outflows.setdefault(start, []).append(value)
            inflows.setdefault(end, []).append(value)
        for node in inflows | outflows:
            subject = "The sum over the sources" if node == ROOT else f"The flow out of {node}"
            sides = [total(outflows.get(node, ())), total(inflows.get(node, ()))]
            if node == self.problem.outcome:
                subject, sides = f"The flow into {node}", sides[::-1]
            yield self.judge.equal(subject, sides[0], sides[1])

    def symmetry(self) -> Iterator[Finding]:
        for game in self.games:
            # Two Shapley values differ by a weighted sum of the premises.
            if len(game.players) == 1 or game.shapley.issuperset(game.players):
                continue
            for one, other in combinations(game.players, 2):
                premises = [game.worth(S | {one}) - game.worth(S | {other}) for S in game.without(one, other)]
                subject = (
                    f"The value of {edge_name(one)}, whose part is the same as that of {edge_name(other)},"
                )
                yield self.judge.equal(subject, self.flow[one], self.flow[other], premises)

    def nullity(self) -> Iterator[Finding]:
        for edge, value in self.flow.items():
            if edge not in self.moving:
                yield self.judge.equal(_null(edge), value, ZERO)
        for game in self.games:
            # A Shapley value is a weighted sum of the premises.
            for edge in game.moving:
                if edge not in game.shapley:
                    premises = [game.worth(S | {edge}) - game.worth(S) for S in game.without(edge)]
                    yield self.judge.equal(_null(edge), self.flow[edge], ZERO, premises)

    def linearity(self) -> Iterator[Finding]:
        """A game is a sum of unanimity games, in each of which the other axioms force an equal split."""
        for game in self.games:
            dividends = game.dividends()
            for edge in game.players:
                parts = total(value * fmpq(1, len(S)) for S, value in dividends.items() if edge in S)
                subject = f"The value of {edge_name(edge)}, which must be its sum over the parts of its game,"
                yield self.judge.equal(subject, self.flow[edge], parts)


def _null(edge: Edge) -> str:
    return f"The value of {edge_name(edge)}, which makes no difference,"


class _Game:
    """One node's game. A player that the change does not reach adds nothing to any coalition."""

    def __init__(self, axioms: Axioms, recursion: Recursion, node: str, players: list[Edge]) -> None:
        self.axioms, self.recursion, self.node, self.players = axioms, recursion, node, players
        self.moving = [edge for edge in players if edge in axioms.moving]

    @cached_property
    def worths(self) -> dict[frozenset[Edge], Scalar]:
        if not self.moving:
            return {frozenset(): ZERO}
        check_cost(self.axioms.problem, self.axioms.evaluator, self.node)
        others = self.axioms.moving.difference(self.players)
        return {S: self.recursion.worth(self.node, others | S) for S in subsets(self.moving)}

    def worth(self, coalition: frozenset[Edge]) -> Scalar:
        spend(2)
        return self.worths[coalition & self.axioms.moving]

    def without(self, *edges: Edge) -> list[frozenset[Edge]]:
        spend(len(self.worths))
        return [coalition for coalition in self.worths if coalition.isdisjoint(edges)]

    @cached_property
    def shapley(self) -> set[Edge]:
        """The players to which the attribution gives their Shapley value."""
        values = {edge: shapley_value(edge, self.moving, self.worth) for edge in self.moving}
        flow, judge = self.axioms.flow, self.axioms.judge
        return {edge for edge in self.players if judge.is_zero(flow[edge] - values.get(edge, ZERO))}

    def dividends(self) -> dict[frozenset[Edge], Scalar]:
        """Harsanyi's: the coefficient of each coalition's unanimity game."""
        dividends = dict(self.worths)
        for edge in self.moving:
            for coalition in self.without(edge):
                dividends[coalition | {edge}] -= dividends[coalition]
        return dividends
