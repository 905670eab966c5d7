"""The games of the root and of each source, as formulas in the observed distribution and as arrays of worths.

An array has one axis of length 2 for each player: out of the coalition, then in it. Its last axis runs over
the copies of the distribution, of which only the bootstrap has several.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import sympy

from symrsv.exact.shapley import weight
from symrsv.graphs.graph import Graph
from symrsv.graphs.structure import components
from symrsv.identification import Identification
from symrsv.identification.estimands import Algebra, Product, free_in, multiply
from symrsv.identification.formulas import q_formula
from symrsv.identification.notation import Notation
from symrsv.identification.terms import Bound, Event, Sum


class Game(NamedTuple):
    """The mean outcome, in which each player is a symbol for the value of a source."""

    formula: sympy.Expr
    players: list[sympy.Symbol]


def simplified_mean(effect: Identification) -> sympy.Expr:
    """E[outcome | do(sources)], from the shortest formula of the effect."""
    (outcome,) = effect.outcome
    value = Bound(outcome)
    return Sum(
        value * effect.expr.xreplace({sympy.Symbol(outcome): value}), sympy.Tuple(Event(outcome, value))
    )


class Districts:
    """The mean outcome as Σ y Π Q[D_i], over the c-components D_i of its ancestors without the sources."""

    def __init__(self, graph: Graph, relevant: int, outcome: str) -> None:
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
        scope = Notation(graph.names, (needed | free_in(shared)) & ~summed).inside(summed)
        factors = [scope.event(self.outcome.bit_length() - 1).value, scope.formula(shared)]
        for symbol, product in separate.items():
            reading = {graph.names.index(symbol.name): Event(symbol.name, symbol)}
            own = Notation(graph.names, scope.taken, scope.values | reading)
            factors.append(own.formula(algebra.merged(product) if shorten else product))
        return scope.summed(summed, sympy.Mul(*factors))


def average_over_coalitions(worths: np.ndarray, players: int) -> np.ndarray:
    """The mean over the last players, with Shapley's weights for the coalitions that another player joins."""
    exact = worths.dtype == object
    ratios = (weight(size, players + 1) for size in range(players + 1))
    by_size = np.array([sympy.Rational(int(ratio.p), int(ratio.q)) for ratio in ratios], dtype=worths.dtype)
    sizes = np.zeros(1, dtype=np.intp)
    for _ in range(players):
        sizes = np.concatenate([sizes, sizes + 1])
    kept = worths.shape[: -players - 1]
    terms = worths.reshape(*kept, len(sizes), -1) * by_size[sizes, None]
    if not exact:
        return terms.sum(axis=-2)
    # SymPy adds many terms at once much faster than one by one.
    sums = [sympy.Add(*row) for row in terms.reshape(-1, len(sizes))]
    return np.array(sums, dtype=object).reshape(*kept, 1)


def shapley_values(worths: np.ndarray) -> list[np.ndarray]:
    players = worths.ndim - 1
    gains = (np.diff(worths, axis=player).squeeze(player) for player in range(players))
    return [average_over_coalitions(gain, players - 1) for gain in gains]
