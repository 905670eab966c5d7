"""Recursive Shapley values beside the other ways to split an effect.

`rivals` works out one column for each method, exactly or by sampling, and `result` shows them.
"""

from typing import TYPE_CHECKING, Any, Unpack

from symrsv.analysis.comparison.result import Comparison
from symrsv.analysis.comparison.rivals import Estimated, Exact, rsv_column
from symrsv.analysis.effects.contingencies import Domains
from symrsv.analysis.portions import PAST_BUDGET, portion
from symrsv.core.budget import DEFAULT_SECONDS, Budget
from symrsv.errors import ModelError, NoClosedForm, NotApplicable, TooLarge, UndefinedValue
from symrsv.exact.api import solve
from symrsv.model.call import Setting, Values, takes_call
from symrsv.model.model import Model
from symrsv.model.question import ask

if TYPE_CHECKING:
    from symrsv.numeric.inputs import Functions

__all__ = ["Comparison", "compare"]

_SHARES = {"responsibility": 1 / 20}
"""Of the budget. This search cannot foresee its cost, and should not hold up the rest of the table."""


@takes_call()
def compare(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    estimate: bool = False,
    domains: Domains | None = None,
    seed: int | None = None,
    samples: int | None = None,
    tolerance: float | None = None,
    functions: "Functions | None" = None,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> Comparison:
    """A table of the flow beside each method of `effects` that applies, with what each sums to.

    A method that does not apply, or does not fit in the budget, is left out with its reason.

    Parameters
    ----------
    estimate : bool, default False
        Sample every column, and give floats with standard errors.
    domains : mapping, optional
        Further values that a source or a mediator ranges over, for the degree of responsibility.
    seed, samples, tolerance, functions : optional
        As in `estimate`. They need ``estimate=True``.
    budget : float, default 60
        About how many seconds of work to allow for all the methods together.

    Examples
    --------
    >>> comparison = sr.compare(sr.Model("X: 0 -> 1; M = X; Y = X*M"))
    >>> comparison["RSV"]["X", "Y"], comparison["path-specific"].adds_up
    (1/2, False)
    """
    options: dict[str, Any] = {
        "seed": seed,
        "samples": samples,
        "tolerance": tolerance,
        "functions": functions,
    }
    if not estimate and any(value is not None for value in options.values()):
        raise ModelError(
            "A seed, samples, a tolerance and functions are for estimates. Add estimate=True (--estimate on "
            "the command line)."
        )
    with Budget(budget) as whole:
        question = ask(model, background, foreground, **setting)
        rivals = Estimated(model, question, domains, options) if estimate else Exact(model, question, domains)
        if estimate:
            from symrsv.numeric.api import estimate as sample

            flow = sample(model, background, foreground, budget=budget / 2, **options, **setting)
        else:
            flow = solve(question)
        columns, left_out = {"RSV": rsv_column(flow)}, {}
        for name, method in rivals.methods().items():
            try:
                with portion(whole, _SHARES.get(name, 1 / 2)) as part:
                    rivals.seconds = part.seconds
                    columns[name] = method()
            except TooLarge:
                left_out[name] = PAST_BUDGET
            except (NotApplicable, NoClosedForm, UndefinedValue) as refusal:
                left_out[name] = str(refusal)
    return Comparison(flow, columns, left_out)
