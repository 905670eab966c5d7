"""`estimate`: recursive Shapley values as floats with standard errors."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from math import isfinite
from typing import Unpack

from symrsv.core.budget import DEFAULT_SECONDS, Budget
from symrsv.core.inputs import suggestion
from symrsv.errors import ModelError, NoClosedForm, NotApplicable, TooLarge, UndefinedValue
from symrsv.model.flow import Flow, StandardErrors
from symrsv.model.model import Key, Model
from symrsv.model.problem import Edge
from symrsv.model.question import Outline, Question, Setting, Values, ask, edge_of
from symrsv.numeric.planning import ESTIMATORS, FlowSampler, choose_estimators
from symrsv.numeric.sampling.runs import Options, Result, run
from symrsv.numeric.sources import Functions, noise_source, read_functions

_EXACT_SECONDS = 0.3


def estimate(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    tolerance: float | None = None,
    samples: int | None = None,
    seed: int | None = None,
    method: str = "auto",
    edges: Iterable[tuple[Key, Key]] | None = None,
    functions: Functions | None = None,
    executor: Executor | None = None,
    progress: bool | str = "auto",
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> Flow:
    """The flow of a change as floats, with Monte Carlo standard errors in ``flow.stderr``.

    Sampling stops once every standard error is at most ``tolerance``, or after ``samples``. With neither, it
    stops at errors of a thousandth of the largest value, or after a few seconds of work. If ``budget``
    seconds of work end the run first, it warns. An error of 0 means that the value was not sampled.

    ``method`` is ``"tree"``, ``"paths"`` (Algorithms 3 and 4 of Singal and Michailidis, 2024),
    ``"sampled-paths"`` (those with Appendix H), or ``"auto"``, which takes an exact method or enumerates the
    coalitions where that is cheap, and otherwise the tree. ``edges`` limits the work to those edges.
    ``functions`` maps each undefined function to a callable that gets one NumPy array an argument. One
    ``seed`` gives the same numbers with any ``executor``, or none. The other keywords are those of `rsv`.
    """
    options = Options(tolerance, samples, seed, budget, executor, progress)
    if method not in (known := ["auto", *ESTIMATORS]):
        raise ModelError(
            f"`estimate` has no method {method}.{suggestion(str(method), known)} It has {', '.join(known)}."
        )
    question = ask(model, background, foreground, **setting)
    problem, callables = question.problem, read_functions(question, functions)
    shown_edges, shown_nodes = _shown(question, edges)
    may_solve = method == "auto" and not callables
    exact = _solve_exactly(question, min(_EXACT_SECONDS, budget / 4)) if may_solve else None
    if exact is None:
        sums = [[edge] for edge in shown_edges]
        sums += [[(parent, node) for parent in problem.parents.get(node, ())] for node in shown_nodes]
        wanted, rng = {edge for row in sums for edge in row}, options.preparation()
        try:
            source = noise_source(question, callables, rng)
            estimators = choose_estimators(problem, source, method, wanted, options, rng)
            sampler = FlowSampler(estimators, sums, options, rng)
        except (TooLarge, NotApplicable, UndefinedValue):
            # Deep graphs and rare evidence are beyond sampling, but not always beyond an exact method.
            if not may_solve or (exact := _solve_exactly(question, budget / 10)) is None:
                raise
    if exact is None:
        result = run(sampler, options)
        method = max(estimator.name for estimator in estimators) if method == "auto" else method
    else:
        values = [*(exact[key] for key in [*shown_edges, *shown_nodes]), exact.total, exact.before]
        result, method = Result(values, [0.0] * len(values), 0), exact.method
    return _flow(question.outline, shown_edges, shown_nodes, result, method)


def _shown(question: Question, edges: Iterable[tuple[Key, Key]] | None) -> tuple[list[Edge], list[str]]:
    """The edges asked for, and the nodes whose inflow they make up. The outcome's inflow is the total."""
    outline = question.outline
    nodes = [node for node in outline.nodes if node != outline.outcome]
    if edges is None:
        return list(outline.edges), nodes
    if isinstance(edges, str | Mapping) or not isinstance(edges, Iterable):
        raise ModelError(f"edges is a list of pairs, such as [('X', 'Y')], not {edges!r}.")
    asked = {edge_of(outline, edge) for edge in edges}
    incomplete = {*outline.sources, *(end for start, end in outline.edges if (start, end) not in asked)}
    return [edge for edge in outline.edges if edge in asked], [
        node for node in nodes if node not in incomplete
    ]


def _solve_exactly(question: Question, seconds: float) -> Flow | None:
    """The exact flow as floats, if it comes within so much work."""
    from symrsv.exact.api import solve

    try:
        with Budget(seconds):
            exact = solve(question)
    except (TooLarge, NoClosedForm, NotApplicable):
        return None
    try:
        flow = exact.map(float)
    except (TypeError, OverflowError):  # an unknown constant, or a number beyond floats
        return None
    return flow if all(map(isfinite, [*flow.edges.values(), flow.before, flow.after])) else None


def _flow(outline: Outline, edges: list[Edge], nodes: list[str], result: Result, method: str) -> Flow:
    """The flow whose quantities are the edges, the nodes, the total, and the background's outcome."""

    def laid_out(numbers: list[float]) -> tuple[dict[Edge, float], dict[str, float], float]:
        total = numbers[-2]
        outcome = {outline.outcome: total} if outline.outcome in outline.nodes else {}
        inflows = dict(zip(nodes, numbers[len(edges) :], strict=False))
        return dict(zip(edges, numbers, strict=False)), inflows | outcome, total

    edge_values, node_values, total = laid_out(result.means)
    stderr, before = StandardErrors(outline, *laid_out(result.errors)), result.means[-1]
    return Flow(
        outline, edge_values, node_values, total, before, before + total, method, stderr, result.samples
    )
