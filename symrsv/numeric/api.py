"""`estimate`: recursive Shapley values as floats with standard errors."""

import warnings
from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Unpack

from symrsv.core.budget import DEFAULT_SECONDS
from symrsv.core.inputs import suggestion
from symrsv.errors import ModelError
from symrsv.model.call import Key, Setting, Values, takes_call
from symrsv.model.flow import Flow
from symrsv.model.model import Model
from symrsv.model.question import ask
from symrsv.numeric.inputs import Functions
from symrsv.numeric.layout import Layout
from symrsv.numeric.routes import METHODS, Routes
from symrsv.numeric.sampling.runs import Options
from symrsv.numeric.sources import read_functions


@takes_call()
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
    """The flow of a change as floats, with standard errors in ``flow.stderr``.

    The errors allow for sampling, for rare events and for rounding. An error of 0 means that the value is
    right to about twelve digits. For a fitted model, each covariate without a value is averaged over the
    fitted rows.

    Parameters
    ----------
    tolerance : float, optional
        Stop once every standard error is at most this.
    samples : int, optional
        Stop after so many samples. With neither this nor a tolerance, sampling stops at errors of a
        thousandth of the largest value, or after a few seconds of work.
    seed : int, optional
        One seed gives the same numbers with any ``executor``, or none.
    method : {"auto", "interpolation", "tree", "paths", "sampled-paths"}, default "auto"
        ``"auto"`` takes an exact method or goes through all coalitions where that is cheap, then
        interpolation where the model is smooth, and otherwise the tree. ``"paths"`` is Algorithms 3 and 4 of
        Singal and Michailidis (2024), and ``"sampled-paths"`` adds their Appendix H.
    edges : list of pairs, optional
        Only these edges, as in ``[("X", "M")]``. An empty list asks for the sources' values alone.
    functions : mapping, optional
        A callable for each undefined function. It gets one NumPy array for each argument.
    executor : concurrent.futures.Executor, optional
        Spreads the samples over threads, processes or machines.
    progress : bool or "auto", default "auto"
        Whether to show a bar. With ``"auto"``, a long run in a terminal or a notebook does.
    budget : float, default 60
        About how many seconds of work to allow. If that ends the run first, a warning says so.

    Examples
    --------
    >>> model = sr.Model("M = X + Normal(0, 1); Y = tanh(M + X)")
    >>> flow = sr.estimate(model, {"X": 0}, {"X": 1}, method="tree", tolerance=0.0005, seed=0)
    >>> round(flow["X", "M"], 2), flow.stderr["X", "M"] <= 0.0005
    (0.43, True)
    """
    options = Options(tolerance, samples, seed, budget, executor, progress)
    if method not in METHODS:
        nearest = suggestion(str(method), METHODS)
        raise ModelError(f"`estimate` has no method {method}.{nearest} It has {', '.join(METHODS)}.")
    if method == "interpolation" and samples is not None:
        raise ModelError(
            "Interpolation takes no samples. Give a tolerance instead, or choose another method."
        )
    with options.clock():
        fitted = getattr(model, "fitted", None)
        if fitted is not None:
            setting = fitted.with_rows(setting)
        question = ask(model, background, foreground, **setting)
        callables = read_functions(question, functions, fitted.functions if fitted else {})
        layout = Layout.of(question.outline, edges)
        answer = Routes(question, callables, method, options).answer(layout, may_shrink=edges is None)
    if answer.result.warning:
        warnings.warn(answer.result.warning, RuntimeWarning, stacklevel=3)
    return answer.flow()
