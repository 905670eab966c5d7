"""The exact door: recursive Shapley values, counterfactual outcomes and path values, as SymPy expressions."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import TYPE_CHECKING, Unpack

import sympy

from symrsv.core.budget import DEFAULT_SECONDS, Budget, count, foresee, spend
from symrsv.core.deferred import Deferred
from symrsv.core.inputs import suggestion
from symrsv.core.names import names_of
from symrsv.core.terms import ZERO
from symrsv.errors import ModelError, NotApplicable
from symrsv.exact.algebra.polynomial import Scalar, atom, atoms_within, is_noisy, split, total
from symrsv.exact.compounding import keep_factors_whole
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.methods import Solution
from symrsv.exact.noise.law import ROW_SLOT
from symrsv.exact.path_values import PathValues
from symrsv.exact.planner import solver_for
from symrsv.exact.ranges import violations
from symrsv.exact.results import Assumptions, Results, symbols_in
from symrsv.exact.solvers import Route
from symrsv.model.call import Key, Setting, Values, takes_call
from symrsv.model.flow import Flow
from symrsv.model.model import Model
from symrsv.model.problem import ROOT, Quantile, paths_between
from symrsv.model.question import Question, ask, edge_of

if TYPE_CHECKING:
    from symrsv.exact.plans import Plan

_STEPS_TO_PRINT_A_SYMBOL = 30


@takes_call()
def rsv(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    method: str = "auto",
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> Flow:
    """Each edge's share of the effect of moving the sources from ``background`` to ``foreground``, exactly.

    Parameters
    ----------
    method : str, default "auto"
        ``"auto"`` picks the quickest. The others are ``"recursion"`` (Algorithms 1 and 2), ``"paths"``
        (Theorem 8), ``"linear"`` (Theorem 6), ``"monomials"`` (Appendix F), ``"monomial-sweep"`` and
        ``"value-sweep"``.
    budget : float, default 60
        About how many seconds of work to allow.

    Returns
    -------
    Flow
        The recursive Shapley values, as SymPy expressions.

    Raises
    ------
    TooLarge
        If the work is past the budget. `estimate` may still give the flow as floats.
    NoClosedForm
        For a quantile with no closed form, or evidence that cannot be solved for its noise.

    Examples
    --------
    >>> flow = sr.rsv(sr.Model("M = a*X; Y = c*X + b*M + d*X*M"), {"X": 0}, {"X": 1})
    >>> flow["X", "Y"]
    a*d/2 + c

    References
    ----------
    Singal and Michailidis, "Axiomatic effect propagation in structural causal models", JMLR 25 (2024).
    """
    with Budget(budget):
        return solve(ask(model, background, foreground, **setting), method)


def solve(question: Question, method: str = "auto") -> Flow:
    """`rsv` for a question that is already checked. The caller sets the budget."""
    evaluator, solver = _evaluator(question), solver_for(question.problem, method)
    return _flow(question, evaluator, solver.solve(evaluator), solver.name)


def _evaluator(question: Question) -> Evaluator:
    evaluator = Evaluator(question)
    if question.outline.parameters:
        keep_factors_whole(evaluator)
    return evaluator


def _results(evaluator: Evaluator) -> Callable[[Scalar], sympy.Expr | Deferred]:
    """Quantiles are written at once, since only that finds out whether they have a closed form."""
    return evaluator.write if isinstance(evaluator.problem.functional, Quantile) else Results(evaluator.write)


def _assumptions(evaluator: Evaluator) -> Iterable[tuple[sympy.Basic, str]]:
    result = Results(evaluator.write)
    faults = [(result(fault), reason) for fault, reason in evaluator.law.assumed.items() if fault]
    known = violations(evaluator.compile.ranges, evaluator.write)
    return Assumptions([*known, *faults]) if faults else tuple(known)


def _flow(question: Question, evaluator: Evaluator, solution: Solution, method: str) -> Flow:
    outline, result = question.outline, _results(evaluator)
    spend(_STEPS_TO_PRINT_A_SYMBOL * len(outline.edges))  # a table goes through every edge
    inflows: dict[str, list[Scalar]] = {node: [] for node in outline.nodes}
    for (_, node), value in solution.edges.items():
        inflows[node].append(value)
    effect = total(value for (start, _), value in solution.edges.items() if start == ROOT)

    def level(value: Scalar) -> sympy.Expr | Deferred:
        """The quantile of noise that only adds to the outcome cancels in every edge, and may stay unknown."""
        if not isinstance(outline.functional, Quantile):
            return result(value)
        parts, write = split(value, lambda factor: factor.op == "quantile"), evaluator.write
        known = write(parts.pop((), ZERO))
        if not parts:
            return known
        return known + sympy.Function("noise_quantile")(*map(write, next(iter(parts))[0][0].args))

    return Flow(
        outline,
        edges={edge: result(solution.edges.get(edge, ZERO)) for edge in outline.edges},
        nodes={node: result(total(values)) for node, values in inflows.items()},
        total=result(effect),
        before=level(solution.before),
        after=level(solution.before + effect),
        method=method,
        assumptions=_assumptions(evaluator),
    )


@takes_call()
def plan(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> "Plan":
    """What ``rsv`` would do with ``method="auto"``, why, and at what cost, without doing it.

    Parameters
    ----------
    budget : float, default 60
        About how many seconds of work to allow.

    Examples
    --------
    >>> sr.plan(sr.Model("X: 0 -> 1; M = 2*X; Y = X*M")).method
    'monomial-sweep'
    """
    from symrsv.exact.plans import describe

    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        return describe(solver_for(question.problem))


@takes_call()
def counterfactual(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    active: Iterable[tuple[Key, Key]] | None = None,
    changed: Key | Iterable[Key] | None = None,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> sympy.Expr:
    """y(E): the expected outcome when only the ``active`` edges pass on a change in the ``changed`` sources.

    With neither, the result is one formula for every world, in the symbols ``switch("X", "Y")`` for an edge
    and ``switch("X")`` for a source, each of which is 1 or 0.

    Parameters
    ----------
    active : list of pairs, optional
        The edges that deliver their start's current value. By default all do.
    changed : str or list of str, optional
        The sources that are at their foreground. By default all are.
    budget : float, default 60
        About how many seconds of work to allow.

    Examples
    --------
    >>> model = sr.Model("X: 0 -> 1; M = a*X; Y = c*X + b*M")
    >>> sr.counterfactual(model, active=[("X", "M"), ("M", "Y")])
    a*b
    """
    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        if active is None and changed is None:
            return _formula(question)
        outline, evaluator = question.outline, Evaluator(question)
        edges = outline.edges if active is None else [edge_of(outline, edge) for edge in active]
        sources = names_of(outline.sources if changed is None else changed)
        for name in sources:
            if name not in outline.sources:
                raise ModelError(
                    f"changed lists {name}, which is not a source.{suggestion(name, outline.sources)}"
                )
        return _printable(evaluator, evaluator.y(frozenset([*edges, *((ROOT, name) for name in sources)])))


def _formula(question: Question) -> sympy.Expr:
    problem = question.problem
    if isinstance(problem.functional, Quantile):
        raise NotApplicable("A quantile has no one formula in the switches. Give active= or changed=.")
    evaluator = Evaluator(question, spare_slots=len(problem.edges))
    # As a coin whose chance is its own symbol, a switch is checked and averaged like any other draw.
    switches = {
        edge: atom("switch", tag=edge[1:] if edge[0] == ROOT else edge, slot=slot).value
        for slot, edge in enumerate(problem.edges, ROW_SLOT + 1)
    }
    outcome = evaluator.world(switches.__getitem__)[problem.outcome]
    has_noise = any(
        inner.slot is not None and inner.op != "switch" for inner in atoms_within([outcome], is_noisy)
    )
    is_summarised = has_noise or problem.functional != "mean"
    return _printable(evaluator, evaluator.summary(outcome) if is_summarised else outcome)


def _printable(evaluator: Evaluator, value: Scalar) -> sympy.Expr:
    """A bare expression has no table to shorten it, so SymPy's printing must fit in the budget too."""
    size = symbols_in(value)
    foresee(_STEPS_TO_PRINT_A_SYMBOL * size, f"The formula has {count(size)} symbols")
    return evaluator.write(value)


@takes_call()
def path_values(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> PathValues:
    """The value of each path from a source to the outcome (Theorem 8). An edge carries its paths' sum.

    Parameters
    ----------
    budget : float, default 60
        About how many seconds of work to allow.

    Returns
    -------
    PathValues
        A dict from each path, as a tuple of names, to its value. It also gives tables.

    Examples
    --------
    >>> sr.path_values(sr.Model("X: 0 -> 1; M = a*X; Y = X*M"))["X", "M", "Y"]
    a/2
    """
    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        paths = source_paths(question)
        evaluator = _evaluator(question)
        values = _path_values(evaluator, [(ROOT, *path) for path in paths])
        found = PathValues(zip(paths, map(_results(evaluator), values), strict=True))
        found.decimals = question.outline.decimals
        return found


def source_paths(question: Question) -> list[tuple[str, ...]]:
    """Every path from a source to the outcome, those of sources that stay still among them."""
    outline = question.outline
    children: dict[str, list[str]] = {node: [] for node in outline.nodes}
    onward = dict.fromkeys(outline.nodes, 0) | {outline.outcome: 1}
    length = dict.fromkeys(onward, 1)
    for start, end in outline.edges:
        children[start].append(end)
    for node in reversed(outline.nodes):
        onward[node] += sum(onward[child] for child in children[node])
        length[node] += max((length[child] for child in children[node]), default=0)
    sources = [name for name in outline.sources if name in children]
    number = sum(onward[name] for name in sources)
    foresee(
        sum(onward[name] * (30 + 5 * length[name]) for name in sources), f"There are {count(number)} paths"
    )
    return [path for name in sources for path in paths_between(children, name, outline.outcome)]


def _path_values(evaluator: Evaluator, paths: list[tuple[str, ...]]) -> list[Scalar]:
    problem = evaluator.problem
    moving = set(problem.edges)
    routes: dict[tuple[str, ...], Route] = {
        path: route for path in paths if moving.issuperset(route := list(pairwise(path)))
    }
    values = dict(zip(routes, solver_for(problem).path_values(evaluator, list(routes.values())), strict=True))
    return [values.get(path, ZERO) for path in paths]
