"""A call for bounds, with every node's states settled and its response types listed."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from numbers import Integral

import sympy

from symrsv.errors import Error, NotApplicable
from symrsv.graphs.listing import name_of, quoted
from symrsv.identification.bounds.facets import MAX_TERMS, Form, Hull
from symrsv.identification.bounds.layouts import Layout
from symrsv.identification.bounds.responses import Contrast, Effects, Responses
from symrsv.identification.change import Change, symbolic_state
from symrsv.identification.rows import Rows, State
from symrsv.identification.terms import P

Declared = Mapping[str, list[State]]
Stratum = tuple[int, ...]


def declared_states(states: object) -> dict[str, list[State]]:
    """The keyword ``states``, with a number k as the states 0 to k - 1."""
    if states is None:
        return {}
    advice = 'states maps a node to a number from 2 up or to a list, as in {"Z": 3} or {"X": ["no", "yes"]}.'
    if not isinstance(states, Mapping):
        raise Error(advice)
    declared = {}
    for name, given in states.items():
        if isinstance(given, Integral):
            given = range(min(int(given), MAX_TERMS + 1))  # Enough to be refused as too large.
        listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
        if len(listed) < 2 or len({symbolic_state(name_of(name), state) for state in listed}) < len(listed):
            raise Error(advice)
        declared[name_of(name)] = listed
    return declared


def with_declared(rows: Rows, declared: Declared) -> Rows:
    """A distribution that also has the declared states that it never shows."""
    for name in declared.keys() & rows.states.keys():
        seen = {symbolic_state(name, state): state for state in rows.states[name]}
        wanted = {symbolic_state(name, state): state for state in declared[name]}
        for stray in sorted(seen.keys() - wanted.keys(), key=str):
            raise Error(
                f"The distribution has {quoted(name)}={stray}, which is not among its states. Add it to "
                "states."
            )
        rows = rows.with_states(name, [wanted[key] for key in wanted if key not in seen])
    return rows


class Setting:
    """``labels`` has each node's states. A combination of states is held as their places in those lists."""

    def __init__(self, change: Change, declared: Declared, layout: Layout) -> None:
        self.change, self.layout = change, layout
        self.labels = {name: self._labels(name, declared) for name in layout.nodes}
        ((source, sides),) = change.sources.items()
        self._sides = [self.labels[source].index(side) for side in sides]
        sizes = {name: len(states) for name, states in self.labels.items()}
        self.responses = Responses(layout, change.outline.all_parents, sizes)

    def _labels(self, name: str, declared: Declared) -> list[State]:
        change = self.change
        if change.rows is not None:
            change.rows.require([name])
            states = change.rows.states[name]
            if len(states) == 1 and name == change.outcome:
                raise Error(
                    f"{quoted(name)} is always {states[0]}, and bounds depend on the values that it could "
                    f"take. List them, as in states={{{name!r}: [...]}}."
                )
            # A node that is always in one state may still leave it under an intervention.
            is_stuck = len(states) == 1 and name in self.layout.responding
            return [*states, f"not {states[0]}"] if is_stuck else states
        named = change.sources.get(
            name, [change.state] * (name == change.outcome and change.state is not None)
        )
        states = [symbolic_state(name, state) for state in declared.get(name, (0, 1))]
        if name not in declared and not all(state.is_number for state in named):
            return [*named, sympy.Symbol(f"not {named[0]}")][:2]
        for state in named:
            if state not in states:
                raise Error(
                    f"{quoted(name)} has no state {state}: its states are "
                    f"{', '.join(map(str, states[:10]))}. "
                    f"Give their number or list them, as in states={{{name!r}: 3}} (--states on the command "
                    "line)."
                )
        return states

    @cached_property
    def _scores(self) -> list[Fraction]:
        outcome, wanted = self.change.outcome, self.change.state
        if wanted is not None:
            return [Fraction(int(state == wanted)) for state in self.labels[outcome]]
        numbers = [symbolic_state(outcome, state) for state in self.labels[outcome]]
        if not all(number.is_Rational for number in numbers):
            raise NotApplicable(
                f"The states of {quoted(outcome)} are not plain numbers. Name the one to explain, with "
                "state=."
            )
        return [Fraction(number.p, number.q) for number in numbers]

    def effects(self, contrast: Contrast, shares: Mapping[tuple[int, ...], Fraction]) -> Effects:
        return self.responses.effects(contrast, self.change.outline, self._sides, self._scores, shares)

    @cached_property
    def hull(self) -> Hull:
        return Hull(self.responses.patterns, len(self.responses.cells))

    def event(self, names: Sequence[str], places: Sequence[int]) -> dict[str, State]:
        return {name: self.labels[name][place] for name, place in zip(names, places, strict=True)}

    def row_event(self, row: int, stratum: Stratum) -> tuple[dict[str, State], dict[str, State]]:
        """The cell that a row stands for, and its condition."""
        layout, responses = self.layout, self.responses
        arm, cell = divmod(row, len(responses.cells))
        given = self.event(layout.strata + layout.arms, stratum + responses.arms[arm])
        return self.event(layout.responding, responses.cells[cell]), given

    def relation(self, form: Form, stratum: Stratum, kind: type[sympy.Rel] = sympy.Le) -> sympy.Rel:
        """That a form is at most 0, or is 0, with its negative terms moved to the right."""
        terms = {probability(*self.row_event(row, stratum)): factor for row, factor in form.factors.items()}
        terms[sympy.S.One] = form.constant
        left, right = (
            sympy.Add(
                *(sympy.Rational(sign * factor) * term for term, factor in terms.items() if sign * factor > 0)
            )
            for sign in (1, -1)
        )
        return kind(left, right, evaluate=False)


def probability(event: Mapping[str, State], given: Mapping[str, State]) -> sympy.Expr:
    def written(state: State, name: str) -> sympy.Basic:
        return symbolic_state(name, state if isinstance(state, sympy.Basic | bool) else str(state))

    return P(*({name: written(state, name) for name, state in part.items()} for part in (event, given)))
