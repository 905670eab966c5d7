"""The comparisons of an ``assume`` statement, as assumptions."""

from itertools import pairwise

from flint import fmpq

from symrsv.core.assumptions import Assumption, combined
from symrsv.core.terms import Apply, Name, Term, is_comparison
from symrsv.errors import ModelError

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def assumed_by(claim: Term) -> dict[str, Assumption]:
    """What a chain of comparisons such as ``0 < d < 1``, or several joined by ``and``, assumes."""
    if isinstance(claim, Apply) and claim.op == "and":
        return combined(*map(assumed_by, claim.args))
    if not (isinstance(claim, Apply) and is_comparison(claim.op)):
        raise _not_a_comparison()
    found = []
    for relation, sides in zip(claim.op.split(), pairwise(claim.args), strict=True):
        match sides:
            case Name(name), fmpq() as number:
                found.append({name: Assumption.compared(relation, number)})
            case fmpq() as number, Name(name):
                found.append({name: Assumption.compared(_MIRRORED[relation], number)})
            case _:
                raise _not_a_comparison()
    return combined(*found)


def _not_a_comparison() -> ModelError:
    return ModelError("An assumption compares one parameter with plain numbers, as in `s > 0, 0 < d < 1`.")
