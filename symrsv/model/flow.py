"""The answer: how much of an effect flows along each edge."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import sympy

from symrsv.core.deferred import Deferred, WrittenWhenRead, on_demand, unwritten, written
from symrsv.core.floats import as_float
from symrsv.core.formulas import free_symbols
from symrsv.core.inputs import FilePath, normalise, suggestion
from symrsv.core.symbols import CategoryName, name_of
from symrsv.errors import ModelError, NotIdentifiable
from symrsv.model.problem import Edge
from symrsv.model.question import Outline

if TYPE_CHECKING:
    import pandas as pd

Z_95 = 1.959963984540054
"""A 95% interval reaches this many standard errors to each side."""

Value = Any
"""A SymPy expression in an exact flow, and a float in an estimated one."""


@dataclass(frozen=True, repr=False)
class EdgeValues:
    """A value for each edge and node on a path from a source to the outcome, and one for the whole."""

    outline: Outline
    edges: dict[Edge, Value]
    nodes: dict[str, Value]
    """Each node's inflow; for a source, its share of the total."""
    total: Value = WrittenWhenRead()
    unidentified: dict[Edge, str] = field(default_factory=dict, kw_only=True)
    """The edges that a graph and data leave open, each with the reason."""

    __iter__ = None  # or Python would try the keys 0, 1, ...

    def __post_init__(self) -> None:
        vars(self).update(edges=on_demand(self.edges), nodes=on_demand(self.nodes))

    def __getitem__(self, key: Any) -> Value:
        """``["A", "B"]`` is an edge's value and ``["A"]`` a node's."""
        parts = key if isinstance(key, tuple) else (key,)
        if not all(isinstance(part, str | int | sympy.Symbol) for part in parts) or len(parts) not in (1, 2):
            raise KeyError(key)
        ends = tuple(normalise(str(getattr(part, "name", part))) for part in parts)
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


class Unwritten(NamedTuple):
    """A flow's values as it holds them. Each is a float, a SymPy expression or a `Deferred`."""

    edges: dict[Edge, Value]
    nodes: dict[str, Value]
    total: Value
    before: Value
    after: Value

    def values(self) -> list[Value]:
        return [*self.edges.values(), *self.nodes.values(), self.total, self.before, self.after]


@dataclass(frozen=True, repr=False)
class Flow(EdgeValues):
    """An effect, split over the edges of its graph.

    ``flow["A", "B"]`` is an edge's value, ``flow["A"]`` a node's inflow, and ``flow.total`` the whole effect,
    which takes the outcome from ``before`` to ``after``.
    """

    before: Value = WrittenWhenRead()
    after: Value = WrittenWhenRead()
    method: str
    stderr: StandardErrors | None = None
    samples: int | None = None
    """The number of samples behind an estimate."""
    assumptions: tuple[tuple[sympy.Basic, str], ...] = field(default=(), compare=False)
    """Conditions on the parameters under which the formulas do not hold, each with the reason."""
    draws: EdgeValues | None = field(default=None, compare=False, kw_only=True)
    """From resampling: each value as an array, with one entry a resample."""
    known_interval: Intervals | None = field(default=None, compare=False, kw_only=True)
    """The 95% intervals, where the method has better ones than 1.96 standard errors to each side."""
    notes: tuple[str, ...] = field(default=(), compare=False, kw_only=True)
    """Sentences that tables show beneath the values."""
    marks: Mapping[Edge, str] = field(default_factory=dict, compare=False, kw_only=True)
    """A word or two that tables show beside an edge, such as ``"assumed"``. A note explains each."""

    @property
    def interval(self) -> Intervals | None:
        """Each value's 95% interval as a pair, wherever there is a `stderr`."""
        if self.stderr is None or self.known_interval is not None:
            return self.known_interval
        errors = self.stderr
        return Intervals(
            self.outline,
            {edge: normal_interval(self.edges[edge], error) for edge, error in errors.edges.items()},
            {node: normal_interval(self.nodes[node], error) for node, error in errors.nodes.items()},
            normal_interval(self.total, errors.total),
            unidentified=self.unidentified,
        )

    @property
    def parameters(self) -> list[sympy.Symbol]:
        """The parameters left symbolic, by name."""
        values = self.unwritten.values()
        found = {symbol for value in values if isinstance(value, Deferred) for symbol in value.parameters}
        return sorted(found | free_symbols(v for v in values if isinstance(v, sympy.Basic)), key=str)

    @property
    def unwritten(self) -> Unwritten:
        """The values, for code that may not need their formulas."""
        held = vars(self)
        return Unwritten(
            unwritten(self.edges), unwritten(self.nodes), held["total"], held["before"], held["after"]
        )

    def replace(self, **changes: Any) -> "Flow":
        """A copy with other fields. Unlike `dataclasses.replace`, it writes no formula."""
        return type(self)(**{field.name: vars(self).get(field.name) for field in fields(self)} | changes)

    def map(self, function: Callable[[Value], Value]) -> "Flow":
        """A new flow with ``function`` applied to every value, such as ``sympy.factor``.

        Standard errors stay only if no value changed, since they would not describe the new ones.
        """
        held, changed = self.unwritten, False

        def mapped(value: Value) -> Value:
            nonlocal changed
            new = as_float(value) if function is float else None
            new = function(written(value)) if new is None else new
            changed = changed or (self.stderr is not None and new != written(value))
            return new

        flow = self.replace(
            edges={edge: mapped(value) for edge, value in held.edges.items()},
            nodes={node: mapped(value) for node, value in held.nodes.items()},
            total=mapped(held.total),
            before=mapped(held.before),
            after=mapped(held.after),
        )
        return flow.replace(stderr=None, draws=None, known_interval=None) if changed else flow

    def subs(self, *args: Any, **named: Any) -> "Flow":
        """A new flow with parameters replaced, all at once: ``subs({"a": 0.5})``, ``subs("a", 0.5)``,
        ``subs(a=0.5)``.

        Names may be text, and values are read as in ``params``, so 0.1 is exactly 1/10.
        """
        from symrsv.exact.substitution import Substitution

        try:
            pairs = dict([args] if len(args) == 2 else args[0] if args else ()) | named
        except (TypeError, ValueError):
            raise ModelError("Give subs a mapping from parameters to values, such as {'a': 0.5}.") from None
        symbols = self.parameters
        symbols += [symbol for fault, _ in self.assumptions for symbol in fault.free_symbols]
        known = {*(symbol.name for symbol in symbols), *self.outline.parameters}
        for name in (name_of(key) for key in pairs if isinstance(key, str | sympy.Symbol)):
            if name not in known:
                raise ModelError(f"The flow has no parameter {name}.{suggestion(name, known)}")
        substitution = Substitution(pairs, symbols, self._categorical())
        outline = replace(
            self.outline,
            decimals=self.outline.decimals or substitution.reader.decimals,
            sources={
                name: (substitution.in_text(old), substitution.in_text(new))
                for name, (old, new) in self.outline.sources.items()
            },
        )
        assumptions = substitution.still_open(self.assumptions)
        return replace(self.map(substitution), outline=outline, assumptions=assumptions)

    def _categorical(self) -> dict[sympy.Symbol, set[str]]:
        """The parameters that are compared with categories, each with those categories."""
        found: dict[sympy.Symbol, set[str]] = {}
        for value in [*self.nodes.values(), *self.edges.values(), self.before, self.after]:
            for test in value.atoms(sympy.Rel) if isinstance(value, sympy.Basic) else ():
                for symbol in test.free_symbols if test.has(CategoryName) else ():
                    found.setdefault(symbol, set()).update(label.text for label in test.atoms(CategoryName))
        for value in self.nodes.values() if found else ():
            for test in value.atoms(sympy.Eq):
                if any(side in found for side in test.args):
                    found |= {
                        side: set() for side in test.args if side.free_symbols == {side} and side not in found
                    }
        return found

    def __str__(self) -> str:
        from symrsv.display.flows import flow_text

        return flow_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from symrsv.display.flows import flow_html

        return flow_html(self)

    def to_frame(self) -> "pd.DataFrame":
        """One row an edge."""
        from symrsv.display.flows import flow_frame

        return flow_frame(self)

    def to_dict(self) -> dict[str, Any]:
        """The flow as data that `json.dumps` accepts."""
        from symrsv.display.flows import flow_dict

        return flow_dict(self)

    def latex(self) -> str:
        """The table in LaTeX."""
        from symrsv.display.flows import flow_latex

        return flow_latex(self)

    def plot(
        self,
        path: FilePath | None = None,
        kind: str = "graph",
        *,
        positions: Mapping[str, tuple[float, float]] | None = None,
        direction: str | None = None,
    ) -> Any:
        """A picture, ``"graph"`` or ``"waterfall"``, saved to ``path`` (SVG, PNG or PDF) if one is given."""
        from symrsv.display.pictures import plot_flow

        return plot_flow(self, path, kind, positions, direction)

    def tikz(
        self, *, positions: Mapping[str, tuple[float, float]] | None = None, direction: str | None = None
    ) -> str:
        """The graph with its values, as a TikZ picture for LaTeX."""
        from symrsv.display.tikz import flow_tikz

        return flow_tikz(self, positions, direction)
