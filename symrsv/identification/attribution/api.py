"""``attribute``: check the call, solve its plan, and bootstrap."""

import re
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import sympy

from symrsv.errors import Error, InvalidGraph, TooLarge, UndefinedValue
from symrsv.graphs.base import name_list
from symrsv.graphs.graph import Graph
from symrsv.graphs.listing import name_of, quoted
from symrsv.identification import Joint
from symrsv.identification.attribution.bootstrap import standard_errors
from symrsv.identification.attribution.plan import Changes, Mean, Plan
from symrsv.identification.joint import check_joint
from symrsv.model.flow import Flow, StandardErrors

MAX_RESAMPLES = 20_000


def attribute(
    graph: Graph,
    joint: Joint | None,
    background: Mapping[Any, Any],
    foreground: Mapping[Any, Any],
    outcome: Any,
    *,
    bootstrap: int = 200,
    seed: int | None = 0,
) -> Flow:
    """The flow that the graph and the observed distribution determine, when all sources are set together.

    ``flow.unidentified`` gives the reason for each other edge. With ``joint=None`` the values are formulas in
    ``P``. If the joint comes from data, ``flow.stderr`` comes from ``bootstrap`` resamples; 0 skips them.
    """
    if joint is not None:
        check_joint(joint)
    if not isinstance(bootstrap, Integral) or not (bootstrap == 0 or 2 <= bootstrap <= MAX_RESAMPLES):
        raise Error(
            f"bootstrap is a number of resamples: 0 for none, or from 2 to {MAX_RESAMPLES:,}. It cannot be "
            f"{bootstrap!r}."
        )
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise Error(f"The seed is a whole number from 0 up, or None. It cannot be {seed!r}.")
    outcomes = name_list(outcome)
    if len(outcomes) != 1:
        raise InvalidGraph("A flow has one outcome. Name one node.")
    plan = Plan(graph, joint, _changes(background, foreground, joint), outcomes[0])
    try:
        solved = plan.solve(joint)
    except (UndefinedValue, TooLarge):
        if joint is None:
            raise
        plan.use_local_terms()
        solved = plan.solve(joint)
    values = {key: _tidy(value.item(), joint) for key, value in solved.items()}
    errors = None
    if bootstrap and joint is not None and joint.sample_size:
        spreads = standard_errors(plan, joint, bootstrap, seed)
        errors = StandardErrors(**plan.fields(spreads), kind="statistical")
    return Flow(
        **plan.fields(values),
        before=values[Mean.BEFORE],
        after=values[Mean.AFTER],
        method=f"identification from a {graph.title}",
        stderr=errors,
    )


def _tidy(value: Any, joint: Joint | None) -> Any:
    if joint is None:
        return value
    return sympy.factor(value) if joint.exact else value + 0.0  # Adding 0 turns -0.0 into 0.0.


def _changes(background: Any, foreground: Any, joint: Joint | None) -> Changes:
    if not (hasattr(background, "items") and hasattr(foreground, "items") and len(background)):
        raise Error("The background and the foreground map sources to states, as in {'X': 0}, {'X': 1}.")
    old, new = ({name_of(name): state for name, state in side.items()} for side in (background, foreground))
    for name in new.keys() - old.keys():
        raise Error(f"{quoted(name)} has a foreground value but no background value. Give both.")

    def read(name: str, state: Any) -> Any:
        if joint is None:
            return _symbolic(name, state)
        # A source that the joint lacks is reported later, if it is a node and the formula needs it.
        return joint.states[name][joint.code(name, state)] if name in joint.states else str(state)

    return {
        name: list(dict.fromkeys(read(name, state) for state in (old[name], new.get(name, old[name]))))
        for name in old
    }


def _symbolic(name: str, state: Any) -> sympy.Basic:
    """A state as it appears in a formula: a number, or else a symbol."""
    if isinstance(state, sympy.Basic):
        return state
    if not isinstance(state, str | Real | np.bool_):
        raise Error(f"A state of {quoted(name)} is a number, text or a SymPy symbol, not {state!r}.")
    text = str(int(state) if isinstance(state, bool | np.bool_) else state)
    return (
        sympy.Rational(text)
        if re.fullmatch(r"-?\d{1,99}(\.\d{1,99}|(\.\d{1,99})?e[-+]?\d{1,3}|/[1-9]\d{0,99})?", text)
        else sympy.Symbol(text)
    )
