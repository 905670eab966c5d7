"""The answer: how much of an effect flows along each edge."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from math import isinf
from typing import TYPE_CHECKING, Any, NamedTuple

import sympy

from symrsv.core.budget import Budget
from symrsv.core.deferred import Deferred, unwritten, written, written_when_read
from symrsv.core.floats import enclosure, rounded_float
from symrsv.core.formulas import Unevaluated, free_symbols
from symrsv.core.inputs import FilePath
from symrsv.errors import NoClosedForm
from symrsv.model.edge_values import EdgeValues, Intervals, StandardErrors, Value, normal_interval
from symrsv.model.problem import Edge

if TYPE_CHECKING:
    import pandas as pd

    from symrsv.display.figures import Picture


class Unwritten(NamedTuple):
    """A flow's values as it holds them. Each is a float, a SymPy expression or a `Deferred`."""

    edges: dict[Edge, Value]
    nodes: dict[str, Value]
    total: Value
    before: Value
    after: Value

    def values(self) -> list[Value]:
        return [*self.edges.values(), *self.nodes.values(), self.total, self.before, self.after]

    def map(self, function: Callable[[Value], Value]) -> dict[str, Any]:
        """The fields of a flow with the function applied to each value."""
        return Unwritten(
            {edge: function(value) for edge, value in self.edges.items()},
            {node: function(value) for node, value in self.nodes.items()},
            *map(function, (self.total, self.before, self.after)),
        )._asdict()


@written_when_read("before", "after")
@dataclass(frozen=True, repr=False)
class Flow(EdgeValues):
    """An effect, split over the edges of its graph. `rsv`, `estimate` and the calls on data return one.

    ``flow["A", "B"]`` is an edge's value, and ``flow["A"]`` is a node's inflow. An exact value is a SymPy
    expression, which is built when it is first read.

    Parameters
    ----------
    edges, nodes : dict
        The values of what lies on a path from a source to the outcome.
    total, before, after : SymPy expression or float
        The whole effect, which takes the outcome from ``before`` to ``after``.
    method : str
        How the values were found.
    stderr : StandardErrors or None
        The standard errors of an estimate, with the flow's keys.

    Examples
    --------
    >>> flow = sr.rsv(sr.Model("X: 0 -> 1; M = a*X; Y = X + X*M"))
    >>> flow["X", "Y"], flow["M"], flow.total
    (a/2 + 1, a/2, a + 1)
    """

    before: Value
    after: Value
    method: str
    stderr: StandardErrors | None = None
    samples: int | None = None
    """The number of samples behind an estimate."""
    assumptions: Iterable[tuple[sympy.Basic, str]] = field(default=(), compare=False)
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
        """Each value's 95% interval as a pair, wherever there is a `stderr`.

        Examples
        --------
        >>> sr.estimate(sr.Model("X: 0 -> 1; Y = 2*X")).interval["X", "Y"]
        (2.0, 2.0)
        """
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
        """The parameters left symbolic, by name.

        Examples
        --------
        >>> sr.rsv(sr.Model("X: 0 -> 1; Y = b + a*X")).parameters
        [a, b]
        """
        values = self.unwritten.values()
        found = {symbol for value in values if isinstance(value, Deferred) for symbol in value.parameters}
        return sorted(found | free_symbols(v for v in values if isinstance(v, sympy.Basic)), key=str)

    @property
    def unwritten(self) -> Unwritten:
        """The values as they are held, for code that may not need their formulas.

        Examples
        --------
        >>> sr.rsv(sr.Model("X: 0 -> 1; Y = a*X")).unwritten.total.parameters
        frozenset({a})
        """
        held = vars(self)
        return Unwritten(
            unwritten(self.edges), unwritten(self.nodes), held["total"], held["before"], held["after"]
        )

    def replace(self, **changes: Any) -> "Flow":
        """A copy with other fields. Unlike `dataclasses.replace`, it builds no formula.

        Parameters
        ----------
        **changes : object
            The new value of each field that changes.

        Examples
        --------
        >>> sr.rsv(sr.Model("X: 0 -> 1; Y = 2*X")).replace(notes=("In euros.",)).notes
        ('In euros.',)
        """
        return type(self)(**vars(self) | changes)

    def map(self, function: Callable[[Value], Value]) -> "Flow":
        """A new flow with a function applied to every value.

        Standard errors stay only if no value changed, since they would not describe the new ones.

        Parameters
        ----------
        function : callable
            Such as ``sympy.expand``. With ``float``, every digit is certain, and no formula is built.

        Examples
        --------
        >>> sr.rsv(sr.Model("X: 0 -> 1; Y = exp(X)")).map(float).total
        1.718281828459045...
        """

        def mapped(value: Value) -> Value:
            return function(written(value))

        flow = self.replace(**self.unwritten.map(_certain_float if function is float else mapped))
        return (
            flow
            if self.stderr and flow == self
            else flow.replace(stderr=None, draws=None, known_interval=None)
        )

    def subs(self, *args: Any, **named: Any) -> "Flow":
        """A new flow with parameters replaced, all at once. Values at which the formulas fail are refused.

        Parameters
        ----------
        *args : mapping, or name and value
            A mapping from parameters to values, or one parameter and its value. Names may be text.
        **named : number, text or SymPy expression
            Values by name. They are read as in ``params``, so 0.1 is exactly 1/10.

        Examples
        --------
        >>> flow = sr.rsv(sr.Model("X: 0 -> 1; Y = a*b*X"))
        >>> flow.subs(a=0.1).total, flow.subs({"a": 2, "b": 3}).total
        (b/10, 6)
        """
        from symrsv.exact.flow_substitution import substituted

        return substituted(self, args, named)

    def __copy__(self) -> "Flow":
        return self.replace()

    def __getstate__(self) -> dict[str, Any]:
        keep = Unevaluated()
        state = vars(self.replace(**self.unwritten.map(keep)))
        if isinstance(self.assumptions, tuple):  # any other kind pickles itself
            state["assumptions"] = tuple((keep(fault), reason) for fault, reason in self.assumptions)
        return state

    def __str__(self) -> str:
        from symrsv.display.flows import flow_text

        return flow_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from symrsv.display.flows import flow_html

        return flow_html(self)

    def to_frame(self) -> "pd.DataFrame":
        """A DataFrame with one row an edge.

        Examples
        --------
        >>> sr.rsv(sr.Model("X: 0 -> 1; M = 2*X; Y = X + M")).to_frame()["value"].tolist()
        [2, 1, 2]
        """
        from symrsv.display.flows import flow_frame

        return flow_frame(self)

    def to_dict(self) -> dict[str, Any]:
        """The flow as data that `json.dumps` accepts.

        Examples
        --------
        >>> sr.rsv(sr.Model("X: 0 -> 1; Y = X/4")).to_dict()["total"]
        '1/4'
        """
        from symrsv.display.flows import flow_dict

        return flow_dict(self)

    def latex(self) -> str:
        r"""The table in LaTeX.

        Examples
        --------
        >>> r"\frac{1}{4}" in sr.rsv(sr.Model("X: 0 -> 1; Y = X/4")).latex()
        True
        """
        from symrsv.display.flows import flow_latex

        return flow_latex(self)

    def plot(
        self,
        path: FilePath | None = None,
        kind: str = "graph",
        *,
        positions: Mapping[str, tuple[float, float]] | None = None,
        direction: str | None = None,
    ) -> "Picture":
        """A picture of the flow.

        Parameters
        ----------
        path : str or Path, optional
            A file to save it in: SVG, PNG, PDF, or TikZ if the name ends in ``.tex``.
        kind : {"graph", "waterfall"}, default "graph"
            The graph with its values, or bars that add up to the effect.
        positions : mapping, optional
            Each node's place ``(x, y)``, in any unit.
        direction : {"right", "down", "left", "up"}, optional
            The way that the edges run.

        Examples
        --------
        >>> picture = sr.rsv(sr.Model("X: 0 -> 1; M = 2*X; Y = X + M")).plot(kind="waterfall")
        """
        from symrsv.display.pictures import plot_flow

        return plot_flow(self, path, kind, positions, direction)

    def tikz(
        self, *, positions: Mapping[str, tuple[float, float]] | None = None, direction: str | None = None
    ) -> str:
        """The graph with its values, as a TikZ picture for LaTeX.

        Parameters
        ----------
        positions : mapping, optional
            Each node's place ``(x, y)``, in any unit.
        direction : {"right", "down", "left", "up"}, optional
            The way that the edges run.

        Examples
        --------
        >>> "tikzpicture" in sr.rsv(sr.Model("X: 0 -> 1; Y = 2*X")).tikz()
        True
        """
        from symrsv.display.tikz import flow_tikz

        return flow_tikz(self, positions, direction)


def _certain_float(value: Value) -> float:
    """SymPy's own would give digits to a formula that divides by a hidden 0."""
    with Budget():  # or a decimal would get only the time that is left for tables
        number = value if isinstance(value, float) else rounded_float(value)
        if number is None and (found := enclosure(value)) is not None and found.rel_accuracy_bits() > 0:
            number = float(found) if isinf(float(found)) else None
    if number is not None:
        return number
    if free_symbols([written(value)]):
        raise TypeError("A formula with parameters has no float. Give them values with `subs` first.")
    raise NoClosedForm("A value has no decimal that can be worked out exactly. Use `estimate`.")
