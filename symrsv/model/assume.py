"""Comparisons with numbers, read as the values that they leave open."""

from itertools import pairwise

from flint import fmpq

from symrsv.core.assumptions import Assumption
from symrsv.core.terms import Apply, Name, Term, is_comparison
from symrsv.errors import ModelError

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def compared(claim: Term) -> dict[Term, Assumption] | None:
    """What a chain such as ``0 < d < 1``, or several joined by ``and``, says of each term in it.

    None unless each comparison has a number on exactly one side.
    """
    found: dict[Term, Assumption] = {}
    for part in claim.args if isinstance(claim, Apply) and claim.op == "and" else [claim]:
        if not (isinstance(part, Apply) and is_comparison(part.op)):
            return None
        for relation, (left, right) in zip(part.op.split(), pairwise(part.args), strict=True):
            if type(left) is fmpq:
                relation, left, right = _MIRRORED[relation], right, left
            if type(left) is fmpq or type(right) is not fmpq:
                return None
            found[left] = found.get(left, Assumption()) & Assumption.compared(relation, right)
    return found


def assumed_by(claim: Term) -> dict[str, Assumption]:
    """What one claim of an ``assume`` statement says of each name."""
    found = compared(claim) or {}
    named = {subject.name: assumption for subject, assumption in found.items() if isinstance(subject, Name)}
    if not named or len(named) < len(found):
        raise ModelError("An assumption compares a parameter with plain numbers, as in `s > 0, 0 < d < 1`.")
    return named
