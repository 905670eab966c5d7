"""``attribute``: check the call, solve its plan, and bootstrap."""

from dataclasses import replace
from numbers import Integral

import sympy

from symrsv.errors import Error, TooLarge, UndefinedValue
from symrsv.graphs.graph import Graph
from symrsv.identification.attribution.bootstrap import Bootstrap
from symrsv.identification.attribution.plan import Mean, Plan
from symrsv.identification.change import Change, Side, pointing_to_fit
from symrsv.identification.joint import Joint, rows_of
from symrsv.identification.rows import Rows, State
from symrsv.model.call import checks_keywords
from symrsv.model.edge_values import Intervals, StandardErrors, Value
from symrsv.model.flow import Flow

MAX_RESAMPLES = 20_000


@checks_keywords
def attribute(
    graph: Graph,
    joint: Joint | None,
    background: Side,
    foreground: Side,
    outcome: str | sympy.Symbol,
    *,
    state: State = None,
    bootstrap: int = 200,
    seed: int | None = 0,
) -> Flow:
    """The flow that a graph and the observed distribution determine, with no equations.

    ``flow.unidentified`` gives the reason for each edge that they leave open; `bounds` gives it an interval.

    Parameters
    ----------
    graph : Diagram, CPDAG, MAG or PAG
    joint : Joint or None
        The observed distribution. With None, the values are formulas in ``P``.
    background, foreground : mapping
        Each source's state before and after the change. All the sources are set together.
    outcome : name
        The node whose mean is explained.
    state : optional
        Explain the probability that the outcome has this state, and not its mean.
    bootstrap : int, default 200
        For a joint from data, the resamples behind ``flow.stderr`` and ``flow.interval``; 0 skips them.
    seed : int or None, default 0
        The seed of the resamples.

    Examples
    --------
    >>> joint = sr.Model("X = Bernoulli(1/2); M = Bernoulli((1 + X)/3); Y = Bernoulli((1 + X*M)/4)").joint()
    >>> flow = sr.attribute(sr.Diagram("X -> M -> Y; X -> Y"), joint, {"X": 0}, {"X": 1}, "Y")
    >>> flow["X", "Y"], flow["X", "M"], flow.total
    (1/8, 1/24, 1/6)
    """
    if not isinstance(bootstrap, Integral) or not (bootstrap == 0 or 2 <= bootstrap <= MAX_RESAMPLES):
        raise Error(
            f"bootstrap is a number of resamples: 0 for none, or from 2 to {MAX_RESAMPLES:,}. It cannot be "
            f"{bootstrap!r}."
        )
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise Error(f"The seed is a whole number from 0 up, or None. It cannot be {seed!r}.")
    change = Change(graph, None if joint is None else rows_of(joint), background, foreground, outcome, state)
    plan, rows = Plan(change), change.rows
    with pointing_to_fit(rows, sorted(graph.possible_ancestors(change.outcome) - {change.outcome})):
        if not (bootstrap and rows and rows.sample_size):
            return _flow(plan, identified_values(plan, rows))
        resampling = Bootstrap(plan, rows, seed)
        values = identified_values(plan, resampling.data)
        errors, intervals, notes = resampling.errors(values, bootstrap)
    flow = _flow(plan, values)
    return replace(
        flow,
        stderr=StandardErrors(**plan.fields(errors), kind="statistical"),
        known_interval=Intervals(**plan.fields(intervals)),
        notes=flow.notes + notes,
    )


def identified_values(plan: Plan, rows: Rows | None) -> dict[object, Value]:
    try:
        solved = plan.solve(rows)
    except (UndefinedValue, TooLarge):
        if rows is None:
            raise
        plan.use_local_terms()
        solved = plan.solve(rows)
    return {key: _tidy(value.item(), rows) for key, value in solved.items()}


def _flow(plan: Plan, values: dict[object, Value]) -> Flow:
    fields = plan.fields(values)
    can_bound = fields["unidentified"] and plan.graph.kind == "diagram" and len(plan.change.sources) == 1
    return Flow(
        **fields,
        before=values[Mean.BEFORE],
        after=values[Mean.AFTER],
        method=f"identification from a {plan.graph.title}",
        notes=("In a small diagram, sr.bounds (symrsv bounds) gives an interval for each open edge.",)
        * bool(can_bound),
    )


def _tidy(value: Value, rows: Rows | None) -> Value:
    if rows is None:
        return value
    return sympy.factor(value) if rows.exact else value + 0.0  # Adding 0 turns -0.0 into 0.0.
