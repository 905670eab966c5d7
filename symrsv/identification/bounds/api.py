"""``bounds``: exact values where they are identified, and intervals for the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import sympy

from symrsv.errors import Error, InvalidGraph, NotApplicable, NotIdentifiable, TooLarge, UndefinedValue
from symrsv.graphs.graph import Graph
from symrsv.graphs.kinds import Diagram
from symrsv.graphs.listing import quoted
from symrsv.identification.attribution.api import identified_values
from symrsv.identification.attribution.plan import Mean, Plan
from symrsv.identification.bounds import formulas
from symrsv.identification.bounds.layouts import Layout, layouts
from symrsv.identification.bounds.numbers import numeric_bounds
from symrsv.identification.bounds.report import Report
from symrsv.identification.bounds.responses import Edge, flow_contrasts
from symrsv.identification.bounds.setting import Declared, Setting, declared_states, with_declared
from symrsv.identification.change import Change, Side, pointing_to_fit
from symrsv.identification.joint import Joint, rows_of
from symrsv.identification.rows import Rows, State
from symrsv.model.call import checks_keywords
from symrsv.model.edge_values import Value

Result = TypeVar("Result")


@checks_keywords
def bounds(
    diagram: Diagram,
    joint: Joint | None,
    background: Side,
    foreground: Side,
    outcome: str | sympy.Symbol,
    *,
    states: Mapping[str, int | Iterable[State]] | None = None,
    state: State = None,
) -> Bounds:
    """The lowest and the highest value that a diagram and data allow, for an effect and each edge's flow.

    Parameters
    ----------
    diagram : Diagram
    joint : Joint or None
        The observed distribution. With None, the bounds are formulas in ``P``.
    background, foreground : mapping
        The state of one source, before and after the change.
    outcome : name
        The node whose mean is explained.
    states : mapping, optional
        For some nodes, the number of their states or a list of them, as in ``{"Z": 3}``. The default is the
        joint's states, or without one, 0 and 1.
    state : optional
        Explain the probability that the outcome has this state, and not its mean.

    Examples
    --------
    >>> lower, upper = sr.bounds(sr.Diagram("X -> Y; X <-> Y"), None, {"X": 0}, {"X": 1}, "Y").total
    >>> upper
    P(X=0,Y=0) + P(X=1,Y=1)
    """
    if not isinstance(diagram, Diagram):
        advice = f"A {diagram.title} stands for many: choose one." if isinstance(diagram, Graph) else ""
        raise InvalidGraph(f'bounds takes a Diagram, such as Diagram("X -> Y; X <-> Y"). {advice}'.strip())
    declared = declared_states(states)
    diagram.mask(list(declared))
    rows = None if joint is None else with_declared(rows_of(joint), declared)
    change = Change(diagram, rows, background, foreground, outcome, state)
    if len(change.sources) > 1:
        raise NotApplicable("Bounds are for one source. Change one node at a time.")
    with pointing_to_fit(rows, sorted(diagram.possible_ancestors(change.outcome))):
        return _bounds(_Call(change, declared))


@dataclass(frozen=True)
class _Call:
    change: Change
    declared: Declared
    layout: Layout | None = None
    """Set once one has been found to be small enough."""

    @property
    def needs_formulas(self) -> bool:
        rows = self.change.rows
        return rows is None or (rows.exact and not all(weight.is_Rational for weight in rows.weights))

    def in_best_layout(self, work: Callable[[Setting], Result]) -> tuple[Result, Layout]:
        change = self.change
        (source,) = change.sources
        every = layouts(change.graph, source, change.outcome, self.needs_formulas)
        *tighter, smallest = [self.layout] if self.layout else every
        for layout in tighter:
            if change.rows is None or change.rows.states.keys() >= set(layout.nodes):
                with suppress(TooLarge):
                    return work(Setting(change, self.declared, layout)), layout
        return work(Setting(change, self.declared, smallest)), smallest


def _bounds(call: _Call) -> Bounds:
    change, outline, rows = call.change, call.change.outline, call.change.rows
    known = _identified(change)
    pairs = {key: (value, value) for key, value in known.items()}
    keys: list[str | Edge] = [*outline.edges, *outline.nodes]
    open_keys = [key for key in keys if key not in known]
    breaches: list[sympy.Rel] = []

    def solve(setting: Setting) -> Mapping[str | Edge, tuple[Value, Value]]:
        every = flow_contrasts(outline)
        contrasts = {key: every[key] for key in open_keys}
        if rows is None or call.needs_formulas:
            return formulas.formula_bounds(setting, contrasts)
        found, breaches[:] = numeric_bounds(setting, rows, contrasts)
        number = sympy.Rational if rows.exact else float
        return {key: (number(lower), number(upper)) for key, (lower, upper) in found.items()}

    layout = None
    if open_keys:
        found, layout = call.in_best_layout(solve)
        pairs |= found.items()
    zero = sympy.S.Zero if rows is None or rows.exact else 0.0
    sharp = bool(layout and layout.is_sharp) or all(lower == upper for lower, upper in pairs.values())
    return Bounds(
        outline,
        edges={edge: pairs[edge] for edge in outline.edges},
        nodes={node: pairs[node] for node in outline.nodes},
        total=pairs[change.outcome] if outline.nodes else (zero, zero),
        sharp=sharp,
        notes=_notes(rows, sharp, breaches),
        _call=replace(call, layout=layout),
    )


def _identified(change: Change) -> dict[object, Value]:
    """What `attribute` finds. Where it needs a cell that is empty, the linear programs still give bounds."""
    if not change.outline.nodes:
        return {}
    try:
        values = identified_values(Plan(change), change.rows)
    except (NotIdentifiable, UndefinedValue):
        return {}
    return {key: value for key, value in values.items() if not isinstance(key, Mean)}


def _notes(rows: Rows | None, sharp: bool, breaches: list[sympy.Rel]) -> tuple[str, ...]:
    notes = [
        "The bounds are sharp: some model of the diagram reaches each end."
        if sharp
        else "The bounds hold in every model of the diagram, but may not be sharp (the tightest)."
    ]
    if rows is not None and rows.sample_size:
        notes.append(
            f"They are estimates from {rows.sample_size:,} rows, with no allowance for sampling error."
        )
    if breaches:
        more = f" and {len(breaches) - 1} more" * (len(breaches) > 1)
        notes.append(
            f"The rows break the constraint {breaches[0]}{more}, but only within sampling error. These are "
            "the bounds of the nearest distribution that keeps the diagram's constraints."
        )
    return tuple(notes)


@dataclass(frozen=True, repr=False, kw_only=True)
class Bounds(Report):
    """The answer of `bounds`. ``total``, ``result["X", "Y"]`` and ``result["M"]`` are pairs (lower, upper).

    Examples
    --------
    >>> result = sr.bounds(sr.Diagram("Z -> X -> Y; X <-> Y"), None, {"X": 0}, {"X": 1}, "Y")
    >>> result.sharp, len(result.total[0].args)
    (True, 8)
    >>> result.constraints[0]
    P(X=0,Y=0 | Z=0) + P(X=0,Y=1 | Z=1) <= 1
    """

    _call: _Call = field(compare=False)

    @cached_property
    def constraints(self) -> list[sympy.Rel]:
        """The linear inequalities, and any equations, that the diagram puts on the observed distribution."""
        return self._call.in_best_layout(formulas.constraints)[0]

    def evaluate(self, joint: Joint) -> Bounds:
        """The numbers that the formulas give for a distribution.

        Parameters
        ----------
        joint : Joint
            No node may have more states than the formulas allow for.

        Examples
        --------
        >>> result = sr.bounds(sr.Diagram("X -> Y; X <-> Y"), None, {"X": 0}, {"X": 1}, "Y")
        >>> result.evaluate(sr.Joint([[0.375, 0.125], [0.125, 0.375]], ["X", "Y"])).total
        (-0.25, 0.75)
        """
        call, change, rows = self._call, self._call.change, rows_of(joint)
        if change.rows is not None:
            raise NotApplicable("These bounds are already numbers. For formulas, pass joint=None to bounds.")
        for name in call.layout.nodes if call.layout else ():
            rows.require([name])
            states = call.declared.get(name, [0, 1])
            if len(rows.states[name]) > len(states):
                raise Error(
                    f"The formulas are for {len(states)} states of {quoted(name)}, and the distribution has "
                    f"{len(rows.states[name])}. Pass it to bounds, or give the number in states=."
                )
            with suppress(Error):  # The distribution may have other names for them.
                rows = with_declared(rows, {name: states})
        old, new = ({name: states[side] for name, states in change.sources.items()} for side in (0, -1))
        return _bounds(
            replace(call, change=Change(change.graph, rows, old, new, change.outcome, change.state))
        )
