"""Numbers by edge and node, with the look-up that a flow, its errors and its intervals share."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import sympy

from symrsv.core.deferred import Deferred, on_demand, written_when_read
from symrsv.core.inputs import normalise, suggestion
from symrsv.core.names import name_of
from symrsv.errors import NotIdentifiable
from symrsv.model.problem import Edge
from symrsv.model.question import Outline

Z_95 = 1.959963984540054
"""A 95% interval reaches this many standard errors to each side."""

Value: TypeAlias = Any
"""A SymPy expression in an exact flow, and a float in an estimated one. A caller knows which it has, and a
union would make every use of a value ask again."""


@written_when_read("total")
@dataclass(frozen=True, repr=False)
class EdgeValues:
    """A value for each edge and node on a path from a source to the outcome, and one for the whole."""

    outline: Outline
    edges: dict[Edge, Value]
    nodes: dict[str, Value]
    """Each node's inflow; for a source, its share of the total."""
    total: Value
    unidentified: dict[Edge, str] = field(default_factory=dict, kw_only=True)
    """The edges that a graph and data leave open, each with the reason."""

    __iter__ = None  # or Python would try the keys 0, 1, ...

    def __post_init__(self) -> None:
        vars(self).update(edges=on_demand(self.edges), nodes=on_demand(self.nodes))

    def __getitem__(self, key: object) -> Value:
        """``["A", "B"]`` is an edge's value and ``["A"]`` a node's."""
        parts = key if isinstance(key, tuple) else (key,)
        if not all(isinstance(part, str | int | sympy.Symbol | sympy.Indexed) for part in parts) or len(
            parts
        ) not in (1, 2):
            raise KeyError(key)
        ends = tuple(normalise(part) if isinstance(part, str) else name_of(part) for part in parts)
        outline, graph = self.outline, self.outline.all_parents
        if len(ends) == 2:
            if ends in self.edges:
                return self.edges[ends]
            if ends in self.unidentified:
                raise NotIdentifiable(f"{ends[0]} -> {ends[1]} is not identified: {self.unidentified[ends]}")
            on_path, in_model = ends in outline.edges, ends[0] in graph.get(ends[1], ())
        else:
            (node,) = ends
            if node in self.nodes:
                return self.nodes[node]
            on_path = node in outline.nodes
            in_model = (
                node in graph or node in outline.sources or any(node in reads for reads in graph.values())
            )
        shown = " -> ".join(ends)
        if on_path and self.unidentified:
            raise NotIdentifiable(f"The flow through {shown} is not identified. See `unidentified`.")
        if on_path:
            raise KeyError(f"{shown} was not asked for. Add it to edges=.")
        if not in_model:
            known = outline.nodes if len(ends) == 1 else map(" -> ".join, outline.edges)
            raise KeyError(f"The model has no {shown}.{suggestion(shown, known)}")
        return self._nothing()

    def _nothing(self) -> Value:
        """The value of an edge that no change reaches."""
        return sympy.S.Zero if isinstance(vars(self)["total"], sympy.Basic | Deferred) else 0.0


@dataclass(frozen=True, repr=False)
class StandardErrors(EdgeValues):
    """A flow's standard errors, with the same keys."""

    kind: str = "Monte Carlo"
    """``"Monte Carlo"`` for sampling error, ``"numerical"`` for that of interpolation or quadrature, or
    ``"statistical"`` for that of fitted values or data. An error that is not known is ``nan``."""

    def __repr__(self) -> str:
        return f"StandardErrors({self.kind}, edges={self.edges}, total={self.total})"


@dataclass(frozen=True, repr=False)
class Intervals(EdgeValues):
    """A pair (lower, upper) for each of a flow's keys."""

    def _nothing(self) -> Value:
        return 0.0, 0.0

    def __repr__(self) -> str:
        return f"Intervals(edges={self.edges}, total={self.total})"


def normal_interval(value: Value, error: float) -> tuple[float, float]:
    return float(value) - Z_95 * error, float(value) + Z_95 * error
