"""Proposition 10 of Singal and Michailidis (2024), with its constant worked out for a bounded outcome."""

from collections.abc import Iterable
from fractions import Fraction
from math import ceil, isfinite, log
from numbers import Real
from typing import Unpack

from symrsv.errors import ModelError, NotApplicable
from symrsv.model.call import Key, Setting, Values, takes_call
from symrsv.model.model import Model
from symrsv.model.problem import ROOT
from symrsv.model.question import ask, edge_of


@takes_call()
def samples_needed(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    error: float,
    bounds: tuple[float, float],
    confidence: float = 0.95,
    edges: Iterable[tuple[Key, Key]] | None = None,
    **setting: Unpack[Setting],
) -> int:
    """The samples with which ``method="paths"`` puts an edge within ``error`` of its value.

    That holds with probability ``confidence`` for each of ``edges`` (by default, for each edge), if the
    outcome lies within ``bounds`` in every world. It is a guarantee, and mostly far more than is needed.

    A mixed difference over k edges adds 2^(k-1) outcomes and subtracts as many, so its range is 2^k times
    the outcome's. Paths are sampled independently, so Hoeffding's inequality gives
    P(|estimate - value| ≥ t) ≤ 2 exp(-βSt²), where β is 2 over the sum of the paths' squared ranges.

    Parameters
    ----------
    error : float
        How far an edge's estimate may lie from its value.
    bounds : pair of float
        The outcome's least and greatest values, in any world.
    confidence : float, default 0.95
        The probability with which each edge is within ``error``.
    edges : list of pairs, optional
        The edges that the guarantee is for.

    Examples
    --------
    >>> model = sr.Model("M = Bernoulli(0.2 + 0.5*X); Y = M*Bernoulli(0.5 + 0.4*X)")
    >>> sr.samples_needed(model, {"X": 0}, {"X": 1}, error=0.05, bounds=(0, 1))
    11805
    """
    if not (isinstance(error, Real) and isfinite(error) and error > 0):
        raise ModelError(f"The error is a positive number, not {error!r}.")
    if not (isinstance(confidence, Real) and 0 < confidence < 1):
        raise ModelError(f"The confidence is a number between 0 and 1, such as 0.95, not {confidence!r}.")
    pair = tuple(bounds) if isinstance(bounds, Iterable) else ()
    if not (
        len(pair) == 2 and all(isinstance(end, Real) and isfinite(end) for end in pair) and pair[0] <= pair[1]
    ):
        raise ModelError(
            f"bounds are the outcome's least and greatest values, such as (0, 1), not {bounds!r}."
        )
    question = ask(model, background, foreground, **setting)
    problem = question.problem
    if problem.functional != "mean":
        raise NotApplicable("The bound is for means. For other functionals, give `estimate` a tolerance.")

    # For each node, the sum of 4^k over the paths that leave it by one edge. A node's only out-edge does not
    # count towards k, since half of the corners cancel.
    squares: dict[str, int] = {}
    for node, parents in problem.parents.items():
        branches = node == ROOT or len(problem.children[node]) > 1
        squares[node] = (sum(squares[parent] for parent in parents) or 1) * (4 if branches else 1)
    asked = question.outline.edges if edges is None else [edge_of(question.outline, edge) for edge in edges]
    moving = set(problem.edges)
    worst = max((squares[edge[0]] for edge in asked if edge in moving), default=0)
    ratio = (Fraction(float(pair[1])) - Fraction(float(pair[0]))) / Fraction(float(error))
    return max(2, ceil(worst * ratio**2 * Fraction(log(2 / (1 - confidence)) / 2)))
