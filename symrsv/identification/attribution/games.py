"""The games of the root and of each source, as formulas in the observed distribution."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy

from symrsv.graphs.graph import Graph
from symrsv.graphs.structure import components
from symrsv.identification.estimands import Algebra, Product, free_in, multiply
from symrsv.identification.formulas import q_formula
from symrsv.identification.notation import Notation
from symrsv.identification.result import Identification
from symrsv.identification.terms import Bound, Event, Sum


class Game(NamedTuple):
    """The mean outcome, in which each player is a symbol for the value of a source."""

    formula: sympy.Expr
    players: list[sympy.Symbol]


def simplified_mean(effect: Identification, state: sympy.Basic | None) -> sympy.Expr:
    """E[outcome | do(sources)], or the probability of a state, from the shortest formula of the effect."""
    (outcome,) = effect.outcome
    if state is not None:
        return effect.expr.xreplace({sympy.Symbol(outcome): state})
    value = Bound(outcome)
    return Sum(
        value * effect.expr.xreplace({sympy.Symbol(outcome): value}), sympy.Tuple(Event(outcome, value))
    )


class Districts:
    """The mean outcome as Σ y Π Q[D_i], over the c-components D_i of its ancestors without the sources."""

    def __init__(self, graph: Graph, relevant: int, outcome: str, state: sympy.Basic | None) -> None:
        self.state = state
        self.graph, self.relevant, self.outcome = graph, relevant, graph.mask(outcome)
        self.algebra = Algebra(graph.representative())
        self.districts = list(components(self.algebra.diagram.spouses, relevant))

    def recanting(self, children: Sequence[str]) -> list[str]:
        """Some children of a source that share a district, which would need two values of it at once."""
        mask = self.graph.mask(children)
        return next(
            (self.graph.named(mask & part) for part in self.districts if (mask & part).bit_count() > 1), []
        )

    def mean(self, received: Mapping[str, sympy.Symbol], shorten: bool) -> sympy.Expr:
        """The mean when the district of each child in ``received`` reads its source's value from that symbol.

        Without ``shorten``, each term keeps the few conditions that the graph gives it, which suits sparse
        data.
        """
        graph, algebra = self.graph, self.algebra
        shared: Product = {}
        separate: dict[sympy.Symbol, Product] = {}
        for district in self.districts:
            factor = q_formula(algebra, district)
            child = next((name for name in graph.named(district) if name in received), None)
            if child is None:
                multiply(shared, factor.items())
            else:
                separate[received[child]] = factor
        needed = self.outcome | free_in(factor for product in separate.values() for factor in product)
        summed = self.relevant & needed if shorten else self.relevant
        if shorten:
            shared = algebra.merged(algebra.sum_over(self.relevant & ~summed, shared))
        last, fixed = self.outcome.bit_length() - 1, {}
        if self.state is not None:
            summed, fixed = summed & ~self.outcome, {last: Event(graph.names[last], self.state)}
        scope = Notation(graph.names, (needed | free_in(shared)) & ~summed, fixed).inside(summed)
        factors = [scope.formula(shared), 1 if fixed else scope.event(last).value]
        for symbol, product in separate.items():
            reading = {graph.names.index(symbol.name): Event(symbol.name, symbol)}
            own = Notation(graph.names, scope.taken, scope.values | reading)
            factors.append(own.formula(algebra.merged(product) if shorten else product))
        return scope.summed(summed, sympy.Mul(*factors))
