"""Whether to interpolate, how finely, and when to step aside."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from math import inf

import numpy as np

from symrsv.core.budget import STEPS_PER_SECOND, Budget, foresee, working_on
from symrsv.core.threads import one_blas_thread
from symrsv.errors import NotApplicable, TooLarge
from symrsv.model.problem import Edge, Problem
from symrsv.numeric.interpolation import formula, sweep
from symrsv.numeric.interpolation.runs import Interpolated, Run, Unsettled
from symrsv.numeric.interpolation.task import Task
from symrsv.numeric.interpolation.undefined import Undefined, raise_if_used
from symrsv.numeric.sources import NoiseSource

_SHALLOW, _DEEP = 10, 18
"""Through fewer games than the first, sampling does well. Through more than the second, it is hopeless."""
_GOALS = ((0.8, 3e-10), (2.5, 3e-6), (8, 1e-5), (20, 1e-3))
"""With no tolerance, the runs may take so many seconds in all to bring the error within this share."""
_BEYOND_SAMPLING = 1e-5
"""Sampling is slow to bring its error within this share."""
_NEGLIGIBLE = 1e-11
"""An error of this share of the outcome itself is accepted, even where all the edges are 0."""
_HOPELESS = 30
"""Finer runs do not mend an error that is so many times the values."""


@dataclass(frozen=True)
class _Terms:
    """What an answer must meet to be better than the alternative."""

    seconds: float
    error: float
    """As a share of the largest value."""
    registers: float
    """The most values that a state may hold."""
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

    It raises `NotApplicable` or `TooLarge` where it has no answer whose error it can vouch for. Unless told
    to ``insist``, it does so too, and early, where sampling would do better.
    """
    task = Task(problem, source, wanted)
    terms = _terms(task, tolerance, seconds, insist)
    with np.errstate(all="ignore"), one_blas_thread():
        try:
            found = _refined(task, terms, tolerance)
        except Undefined as undefined:
            # Deep worlds that overflow are a sign of divergence, and no fault in the equation.
            raise_if_used(task, () if undefined.is_overflow else undefined.off)
            if undefined.is_overflow:
                raise _divergence(task, f"{undefined.node} overflows a float in mixed worlds") from None
            raise NotApplicable(
                f"Interpolation meets a mixed world in which {problem.describe(undefined.node)} is not a "
                "real number, and cannot tell whether the flow needs it. Guard the equation with `if`."
            ) from None
        except Unsettled as unsettled:
            raise _divergence(task, str(unsettled)) from None
        except TooLarge:
            raise TooLarge(
                f"Interpolation needs more than about {terms.seconds:.2g} s, or 2 GB: the model is too long, "
                f"or too wide. Raise the budget. {_advice(task)}"
            ) from None
    negligible = _NEGLIGIBLE * (abs(found.before) + abs(found.total))
    if not found.largest_error <= max(terms.error * found.size, tolerance or 0, negligible):
        reason = f"its error is still {found.largest_error:.2g}, beside a total of {found.total:.2g}"
        raise _divergence(task, reason)
    return found


def _terms(task: Task, tolerance: float | None, seconds: float, insist: bool) -> _Terms:
    if insist or task.depth > _DEEP:
        return _Terms(seconds, error=3e-2, registers=inf, residual=1e-2)
    if task.depth >= _SHALLOW:
        return _Terms(min(seconds / 2, 8), error=3e-3, registers=10, residual=1e-4)
    if task.is_noisy or task.rough_node:
        raise NotApplicable("Sampling does better on a shallow model with noise, corners or jumps.")
    seconds = min(seconds / 2, 2 + len(task.problem.edges) / 500)
    return _Terms(seconds, error=_BEYOND_SAMPLING if tolerance else 1e-3, registers=7, residual=1e-6)


def _refined(task: Task, terms: _Terms, tolerance: float | None) -> Interpolated:
    """The answer of the last two of ever finer runs."""
    found = None
    try:
        with Budget(terms.seconds) as budget:
            working_on("Interpolation")
            first, *finer = _runs(task, terms)
            start, coarse = budget.spent, first()
            cost = budget.spent - start
            foresee(cost, "A second run would not end")
            for run in finer:
                start, fine = budget.spent, run()
                found, coarse = Interpolated(task, coarse, fine), fine
                growth, cost = 1.2 * (budget.spent - start) / cost, budget.spent - start
                foreseen = (budget.spent + growth * cost) / STEPS_PER_SECOND
                if foreseen > terms.seconds or _is_enough(found, tolerance, foreseen, terms):
                    break
    except TooLarge:
        if found is None:
            raise
    assert found is not None
    return found


def _runs(task: Task, terms: _Terms) -> list[Callable[[], Run]]:
    if not task.rough_node and (tree := formula.Formula.of(task)):
        return [partial(tree.run, level) for level in formula.LEVELS]
    general = sweep.Sweep(task, terms.registers, terms.residual)
    return [partial(general.run, level) for level in general.levels]


def _is_enough(found: Interpolated, tolerance: float | None, foreseen: float, terms: _Terms) -> bool:
    """Whether to stop, if one more run would bring the work to ``foreseen`` seconds."""
    error = found.largest_error
    if error <= found.rounding or error > _HOPELESS * max(found.size, abs(found.total)):
        return True
    share = next((share for seconds, share in _GOALS if foreseen <= seconds), terms.error)
    return error <= (tolerance or share * found.size)


def _divergence(task: Task, reason: str) -> NotApplicable:
    if task.rough_node:
        cause = f"It needs smooth equations, and {task.stated.describe(task.rough_node)} may not be one."
    elif task.depth == 1:
        cause = "The outcome may have a pole, or bend too sharply."
    else:
        cause = "The model's mixed worlds may diverge, be chaotic, or differ in too many ways."
    return NotApplicable(f"Interpolation does not converge: {reason}. {cause} {_advice(task)}")


def _advice(task: Task) -> str:
    if task.depth == 1:
        return 'To sample, use method="tree".'
    return "Ask for edges nearer the sources with edges=, or for the sources' values alone with edges=[]."
