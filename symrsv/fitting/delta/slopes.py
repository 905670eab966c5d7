"""A flow's slopes along given directions in its parameters, by finite differences."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from symrsv.core.distributions import DISTRIBUTIONS
from symrsv.core.terms import Apply, Call, Draw, Name, Parameter, Term, fold
from symrsv.errors import Error, NotApplicable
from symrsv.model.problem import Problem
from symrsv.numeric.analysis import Cell, cell, entries
from symrsv.numeric.quadrature import Law, Observed
from symrsv.numeric.quadrature.program import is_rough

Changes = Callable[[np.ndarray], np.ndarray]
"""From shifts of the parameters to the changes in the values, one column for each."""

_WIDE_STEP, _DISAGREEMENT = 2, 0.2


def slopes(changes: Changes, directions: np.ndarray, step: float, is_central: bool = False) -> np.ndarray:
    """Each value's slope along each column of ``directions``."""
    if not is_central:
        return changes(step * directions) / step
    forward, backward = np.hsplit(changes(step * np.hstack([directions, -directions])), 2)
    return (forward - backward) / (2 * step)


def bare_jumps(problem: Problem, laws: Mapping[str, Law], uncertain: Collection[str]) -> list[str]:
    """The nodes with a jump or a corner that the parameters move, and that no continuous noise smooths."""
    known: dict[Cell, tuple[bool, bool]] = {}
    found: dict[str, None] = {}

    def traits(term: Term, parts: list[tuple[bool, bool]]) -> tuple[bool, bool]:
        """Whether the term moves with the parameters, and whether it holds continuous noise."""
        moves, is_noisy = any(part[0] for part in parts), any(part[1] for part in parts)
        match term:
            case Name():
                return known.get(cell(term), (False, False))
            case Parameter(name):
                return name in uncertain, False
            case Draw(distribution):  # The values of a discrete draw stay put while their masses move.
                return (False, False) if DISTRIBUTIONS[distribution].is_discrete else (moves, True)
            case Call(function) if function in laws:
                return False, isinstance(laws[function], Observed)
            case Apply("if"):
                if parts[0] == (True, False):
                    found[node] = None
                return parts[1][0] or parts[2][0], parts[1][1] and parts[2][1]
        if is_rough(term) and moves and not is_noisy:
            found[node] = None
        return moves, is_noisy

    for node, equation in problem.equations.items():
        known |= {key: fold(term, traits) for key, term in entries(node, equation)}
    return list(found)


def check_smooth(changes: Changes, directions: np.ndarray, errors: np.ndarray, where: str) -> None:
    """Refuses ``errors`` that the slopes across two standard errors to each side do not bear out."""
    try:
        wide = np.linalg.norm(slopes(changes, directions, _WIDE_STEP, is_central=True), axis=1)
    except Error:
        wide = errors + np.nan
    larger = np.maximum(wide, errors)
    if not np.all(abs(wide - errors) <= _DISAGREEMENT * larger + 1e-9 * larger.max(initial=0)):
        raise NotApplicable(
            f"The flow is not smooth in its parameters: a jump or a corner in {where} lies within two "
            "standard errors of the estimates, so the delta method does not hold. Give that equation "
            "continuous noise, or fit the model with `fit` and use `bootstrap`."
        )
