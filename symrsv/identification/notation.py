"""From sets of numbered nodes to SymPy expressions in the graph's own names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import sympy

from symrsv.graphs.structure import members
from symrsv.identification.estimands import Conditional, Product
from symrsv.identification.terms import Bound, Event, P, Q, Sum, Term


class Notation:
    """Writes terms within one scope. ``values`` holds the nodes that do not stand for their own symbol.

    A sum over a node in ``taken`` writes it with a prime, to tell it from its use outside the sum.
    """

    def __init__(
        self, names: Sequence[str], taken: int = 0, values: Mapping[int, Event] | None = None
    ) -> None:
        self.names, self.taken, self.values = names, taken, dict(values or {})

    def event(self, node: int) -> Event:
        if node not in self.values:
            self.values[node] = Event(self.names[node])
        return self.values[node]

    def events(self, nodes: int) -> sympy.Tuple:
        return sympy.Tuple(*map(self.event, members(nodes)), sympify=False)

    def term(self, kind: type[Term], nodes: int, given: int = 0) -> Term:
        return kind(self.events(nodes), self.events(given))

    def q_product(self, product: Mapping[int, int]) -> sympy.Expr:
        return sympy.Mul(*(self.term(Q, nodes) ** power for nodes, power in product.items()))

    def inside(self, summed: int) -> Notation:
        """The scope within a sum over some nodes."""
        inner = Notation(self.names, self.taken | summed, self.values)
        for node in members(summed):
            name = self.names[node]
            if self.taken >> node & 1:
                outer = self.event(node).value
                name = (outer.name if isinstance(outer, Bound) else name) + "'"
            while name != self.names[node] and name in self.names:
                name += "'"
            inner.values[node] = Event(self.names[node], Bound(name))
        return inner

    def summed(self, nodes: int, body: sympy.Expr) -> sympy.Expr:
        """A sum over nodes that this scope binds."""
        return Sum(body, self.events(nodes)) if nodes else body

    def formula(self, product: Product) -> sympy.Expr:
        factors = []
        for factor, power in product.items():
            if isinstance(factor, Conditional):
                factors.append(self.term(P, *factor) ** power)
            else:
                inner = self.inside(factor.bound)
                factors.append(inner.summed(factor.bound, inner.formula(dict(factor.body))) ** power)
        return sympy.Mul(*factors)
