"""Whether to interpolate, how finely, and when to step aside."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from symrsv.core.budget import STEPS_PER_SECOND, Budget, working_on
from symrsv.errors import NotApplicable, TooLarge
from symrsv.model.problem import Edge, Problem
from symrsv.numeric.interpolation import formula, sweep
from symrsv.numeric.interpolation.runs import Interpolated, Run, Unsettled
from symrsv.numeric.interpolation.task import Task
from symrsv.numeric.interpolation.undefined import Undefined, raise_if_used
from symrsv.numeric.sources import NoiseSource

_SHALLOW, _DEEP = 10, 18
"""Through fewer games than the first, sampling does well. Through more than the second, it is hopeless."""
_GOALS = ((0.6, 1e-10), (2.5, 1e-5), (20, 1e-3))
"""With no tolerance, runs may take so many seconds in all to bring the error within this share."""
_GROWTH = 2.5
"""About how many times as long each run takes as the one before."""


@dataclass(frozen=True)
class _Terms:
    """What an answer must meet to be better than the alternative."""

    seconds: float
    error: float
    """As a share of the largest value."""
    residual: float
    """What a run may leave unexplained before it gives up."""


def interpolate(
    problem: Problem,
    source: NoiseSource,
    wanted: Collection[Edge],
    tolerance: float | None,
    seconds: float,
    *,
    insist: bool = False,
) -> Interpolated:
    """The ``wanted`` edges and the sources' values, with their numerical errors.

    It raises `NotApplicable` or `TooLarge` where it has no answer whose error it can vouch for. Unless told to
    ``insist``, it does so too, and early, where sampling would do better.
    """
    task = Task(problem, source, wanted)
    is_alone = insist or task.depth > _DEEP
    if not is_alone and task.depth < _SHALLOW and (task.is_noisy or task.rough_node):
        raise NotApplicable("Sampling does better on a shallow model with noise, corners or jumps.")
    if is_alone:
        terms = _Terms(seconds, 3e-2, 1e-2)
    elif task.depth < _SHALLOW:
        terms = _Terms(min(seconds / 2, 2 + len(problem.edges) / 500), 1e-3, 1e-5)
    else:
        terms = _Terms(min(seconds / 2, 8), 3e-3, 1e-3)

    with np.errstate(all="ignore"):
        try:
            found, fault = _refined(task, terms, tolerance)
        except Undefined as undefined:
            raise_if_used(task, undefined.off)
            raise NotApplicable(
                f"Interpolation meets a mixed world in which {problem.describe(undefined.node)} is not a real "
                "number, and cannot tell whether the flow needs that world. Guard the equation with `if`."
            ) from None
    if found is None or not found.largest_error <= max(
        terms.error * found.size, tolerance or 0, found.rounding
    ):
        raise _refusal(task, found, fault, terms)
    if tolerance and found.largest_error > tolerance and task.depth < _SHALLOW and not insist:
        if found.largest_error > 1e-5 * found.size:
            raise NotApplicable("Interpolation does not reach the tolerance, and sampling may.")
    return found


def _refined(
    task: Task, terms: _Terms, tolerance: float | None
) -> tuple[Interpolated | None, Exception | None]:
    """The best answer of ever finer runs, and what cut them short, if anything did."""
    best, coarse = None, None
    try:
        with Budget(terms.seconds) as budget:
            working_on("Interpolation")
            started = 0.0
            for run in _runs(task, terms):
                started, fine = budget.spent, run()
                if coarse is not None:
                    found = Interpolated(task, coarse, fine)
                    # The finer run has the last word: the coarser ones may have agreed by luck.
                    best = found
                    foreseen = (budget.spent + _GROWTH * (budget.spent - started)) / STEPS_PER_SECOND
                    if foreseen > terms.seconds or _is_enough(found, tolerance, foreseen, terms):
                        break
                coarse = fine
    except (Unsettled, TooLarge) as fault:
        return best, fault
    return best, None


def _runs(task: Task, terms: _Terms) -> Iterator[Callable[[], Run]]:
    if not task.rough_node and (tree := formula.Formula.of(task)):
        return (partial(tree.run, level) for level in formula.LEVELS)
    general = sweep.Sweep(task, terms.residual)
    return (partial(general.run, level) for level in sweep.LEVELS)


def _is_enough(found: Interpolated, tolerance: float | None, foreseen: float, terms: _Terms) -> bool:
    """Whether to stop, if one more run would bring the work to ``foreseen`` seconds."""
    error = found.largest_error
    if error <= found.rounding:
        return True
    if tolerance:
        return error <= tolerance
    return (
        error <= next((share for seconds, share in _GOALS if foreseen <= seconds), terms.error) * found.size
    )


def _refusal(task: Task, found: Interpolated | None, fault: Exception | None, terms: _Terms) -> Exception:
    advice = (
        "Ask for edges nearer the sources with edges=, or for the sources' values alone with edges=[]."
        if task.depth > 1
        else 'Use method="tree" to sample.'
    )
    if isinstance(fault, TooLarge) and found is None:
        return TooLarge(
            f"Interpolation is past the budget of about {terms.seconds:.2g} s, or its memory: the model is too "
            f"long, or holds too many values at once. Raise the budget. {advice}"
        )
    if found is None:
        reason = str(fault)
    else:
        reason = f"its error is still {found.largest_error:.2g}, beside values up to {found.size:.2g}"
    if task.rough_node:
        cause = f"It needs smooth equations, and {task.stated.describe(task.rough_node)} may have a corner or a jump."
    else:
        cause = "The model's mixed worlds may diverge, be chaotic, or differ in too many ways."
    return NotApplicable(f"Interpolation does not converge: {reason}. {cause} {advice}")
