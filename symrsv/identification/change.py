"""What ``attribute`` and ``bounds`` are asked: a change in some sources, and an outcome, in a graph."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np
import sympy

from symrsv.errors import Error, InvalidGraph
from symrsv.graphs.base import name_list
from symrsv.graphs.graph import Graph, distinct_sets
from symrsv.graphs.listing import name_of, quoted
from symrsv.graphs.structure import image, mask_of, members
from symrsv.identification.rows import Rows, State
from symrsv.model.question import Outline

Side = Mapping[Any, State]
"""A state for each source."""

# A column of numbers with more states than this is taken for a measurement when something goes wrong.
_MOST_DISCRETE_STATES = 20
_NUMBER = re.compile(r"-?\d{1,99}(\.\d{1,99}|(\.\d{1,99})?e[-+]?\d{1,3}|/[1-9]\d{0,99})?")


class Change:
    """A checked call. Its states are those of ``rows``; without rows, they are SymPy numbers or symbols."""

    def __init__(
        self,
        graph: Graph,
        rows: Rows | None,
        background: Side,
        foreground: Side,
        outcome: object,
        state: State,
    ) -> None:
        if not isinstance(graph, Graph):
            raise InvalidGraph('This takes a Diagram or another graph, such as Diagram("X -> M -> Y").')
        outcomes = name_list(outcome)
        if len(outcomes) != 1:
            raise InvalidGraph("A flow has one outcome. Name one node.")
        self.graph, self.outcome = graph, outcomes[0]
        self.rows = rows
        self.sources = self._read_sources(background, foreground)
        """Each source's background, and then its foreground if that differs."""
        if rows is not None:
            self.rows = _with_second_state(rows, self.outcome, state)
        self.state = None if state is None else self._read(self.outcome, state)
        self.origin, self.scores = self._scores()
        """The outcome's value nearest to 0, and each state's counted from there, to lose no digits."""
        self.outline, self.edges = self._outline()
        """``edges`` has those that may lie on a path to the outcome, an undirected one in both directions."""

    def _read(self, name: str, state: State) -> State:
        if self.rows is None:
            return symbolic_state(name, state)
        # A source that the joint lacks is reported later, if the formula needs it.
        return self.rows.states[name][self.rows.code(name, state)] if name in self.rows.states else str(state)

    def _read_sources(self, background: Side, foreground: Side) -> dict[str, list[State]]:
        if not (hasattr(background, "items") and hasattr(foreground, "items") and len(background)):
            raise Error("The background and the foreground map sources to states, as in {'X': 0}, {'X': 1}.")
        old, new = (
            {name_of(name): state for name, state in side.items()} for side in (background, foreground)
        )
        for name in new.keys() - old.keys():
            raise Error(f"{quoted(name)} has a foreground value but no background value. Give both.")
        distinct_sets(self.graph, {"treatment": list(old), "outcome": self.outcome})
        with pointing_to_fit(self.rows, list(old)):
            return {
                name: list(dict.fromkeys(self._read(name, side) for side in (state, new.get(name, state))))
                for name, state in old.items()
            }

    def _scores(self) -> tuple[Any, list[Any]]:
        if self.rows is None:
            return 0, []
        states = self.rows.states[self.outcome]
        if self.state is not None:
            return 0, [int(state == self.state) for state in states]
        with suppress(TypeError, ValueError, OverflowError):
            if all(math.isfinite(float(state)) for state in states):
                inexact = sympy.sympify if self.rows.exact else float
                numbers = [int(state) if isinstance(state, int) else inexact(state) for state in states]
                origin = min(numbers, key=abs)
                return origin, [number - origin for number in numbers]
        raise Error(
            f"{quoted(self.outcome)} has states that are not finite numbers, so it has no mean. Name the "
            f"state to explain, as in state={states[-1]!r} (--state on the command line)."
        )

    def _outline(self) -> tuple[Outline, list[tuple[str, str]]]:
        graph, structure, names = self.graph, self.graph.structure, self.graph.names
        sources, last = graph.mask(list(self.sources)), graph.mask(self.outcome)
        above = structure.above(last, ~sources)
        # In a CPDAG whose members agree on the effect, no --- at a source carries any of it.
        out_of_source = structure.children if graph.kind == "cpdag" else structure.possible_children
        starts = [node for node in members(sources) if out_of_source[node] & above]
        between = structure.below(image(out_of_source, mask_of(starts)) & above & ~last, above & ~last)
        order = [*starts, *graph.representative().ordered(between), *members(last)] if starts else []
        place = {node: number for number, node in enumerate(order)}
        pairs = [
            (a, b)
            for a in order[:-1]
            for b in members((structure.possible_children if between >> a & 1 else out_of_source)[a])
            if (between | last) >> b & 1
        ]
        outline = Outline(
            self.outcome,
            sources={name: (str(states[0]), str(states[-1])) for name, states in self.sources.items()},
            nodes=tuple(names[node] for node in order),
            edges=tuple((names[a], names[b]) for a, b in pairs if place[a] < place[b]),
            all_parents={
                name: tuple(graph.named(structure.possible_parents[node])) for node, name in enumerate(names)
            },
            state=None if self.state is None else _state_text(self.state),
        )
        return outline, [(names[a], names[b]) for a, b in pairs]


def _with_second_state(rows: Rows, outcome: str, wanted: State) -> Rows:
    """A rare outcome may never have happened in the data. Name its other state, where the call implies it."""
    rows.require([outcome])
    seen, *others = rows.states[outcome]
    if others:
        return rows
    if seen in (0, 1):
        return rows.with_states(outcome, [type(seen)(not seen)])
    if wanted is None:
        return rows
    same = symbolic_state(outcome, str(wanted).casefold()) == symbolic_state(outcome, str(seen).casefold())
    return rows.with_states(outcome, [f"not {seen}" if same or wanted == seen else wanted])


def symbolic_state(name: str, state: State) -> sympy.Basic:
    """A state as it appears in a formula: a number, or else a symbol."""
    if isinstance(state, sympy.Basic):
        return state
    if not isinstance(state, str | Real | Decimal | np.bool_):
        raise Error(f"A state of {quoted(name)} is a number, text or a SymPy symbol, not {state!r}.")
    text = str(int(state) if isinstance(state, bool | np.bool_) else state)
    return sympy.Rational(text) if _NUMBER.fullmatch(text) else sympy.Symbol(text)


def _state_text(state: State) -> str:
    return f'"{state}"' if isinstance(state, str | sympy.Symbol) else str(state)


@contextmanager
def pointing_to_fit(rows: Rows | None, names: list[str]) -> Iterator[None]:
    """Add to an error the likely cause, if one of some columns of data is continuous."""
    try:
        yield
    except Error as error:
        if rows is None or not rows.sample_size:
            raise
        for name in names:
            states = rows.states.get(name, [])
            is_measured = all(isinstance(state, int | float | Fraction) for state in states)
            if is_measured and len(states) > min(_MOST_DISCRETE_STATES, max(3, rows.sample_size // 2)):
                raise type(error)(
                    f"{quoted(name)} looks continuous ({len(states):,} values in {rows.sample_size:,} rows), "
                    "and counting needs discrete states. Fit equations with sr.fit(graph, data) (symrsv fit "
                    f"on the command line), or bin the column. {error}"
                ) from None
        raise
