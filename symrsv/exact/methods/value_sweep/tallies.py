"""Finding the weighted sums in an equation, and the constants with which they are compared.

In ``3*A + 2*B + C >= 4``, all that matters of A, B and C is one *tally*, and all that matters of the tally is
on which side of 4 it lies.
"""

from collections.abc import Callable, Container

from symrsv.core.running_totals import GUARDING, is_total
from symrsv.core.terms import (
    BRANCHING,
    COMPARISONS,
    ZERO,
    Apply,
    Name,
    Term,
    addends,
    apply,
    is_comparison,
    is_random,
    names,
    walk,
    with_args,
)


def flatten_sums(term: Term, varying: Callable[[str], bool]) -> Term:
    """The term with sums flat, and with both sides of a comparison in one sum."""
    if not isinstance(term, BRANCHING):
        return term
    if isinstance(term, Apply) and term.op in COMPARISONS:
        left, right = term.args
        if all(any(map(varying, names(side))) for side in term.args) and any(
            len(addends(side, varying)) > 1 for side in term.args
        ):
            term = Apply(term.op, (Apply("+", (left, Apply("neg", (right,)))), ZERO))
    if len(parts := addends(term, varying)) > 1:
        return apply("+", *[flatten_sums(part, varying) for part in parts])
    return with_args(term, [flatten_sums(arg, varying) for arg in term.args])


def extract_vote(
    term: Term, voters: Container[str], varying: Callable[[str], bool], tally: Name
) -> tuple[Term, dict[str, Term]] | None:
    """If the term reads the ``voters`` only through one sum, the term on ``tally``, and their addends."""
    if not isinstance(term, BRANCHING):
        return None
    places = [place for place, arg in enumerate(term.args) if any(name in voters for name in names(arg))]
    op = term.op if isinstance(term, Apply) else ""
    if len(places) == 1 and not (places[0] and op in GUARDING):
        found = extract_vote(term.args[places[0]], voters, varying, tally)
        args = found and (*term.args[: places[0]], found[0], *term.args[places[0] + 1 :])
        return found and (with_args(term, args or ()), found[1])
    if op != "+":
        return None
    ballots: dict[str, list[Term]] = {}
    for place in places:
        read = list(filter(varying, names(term.args[place])))
        if len(read) > 1 or is_random(term.args[place]):
            return None
        ballots.setdefault(read[0], []).append(term.args[place])
    chosen = set(places)
    rest = apply("+", tally, *(arg for place, arg in enumerate(term.args) if place not in chosen))
    return rest, {voter: apply("+", *parts) for voter, parts in ballots.items()}


def shift_of(term: Term, name: str, varying: Callable[[str], bool]) -> Term | None:
    """c, if the term is ``name + c`` for a constant c."""
    parts = addends(term, varying)
    rest = [part for part in parts if part != Name(name)]
    if len(rest) == len(parts) - 1 and all(_is_constant(part, varying) for part in rest):
        return apply("+", ZERO, *rest)
    return None


def _is_constant(term: Term, varying: Callable[[str], bool]) -> bool:
    return not any(map(varying, names(term))) and not is_random(term) and all(map(is_total, walk(term)))


def thresholds(term: Term, name: str, varying: Callable[[str], bool]) -> list[Term] | None:
    """The constants with which the term compares ``name``, if it does nothing else with it."""
    if name not in names(term):
        return []
    if not isinstance(term, BRANCHING):
        return None
    if isinstance(term, Apply) and is_comparison(term.op):
        limits = [arg for arg in term.args if _is_constant(arg, varying)]
        shifts = [shift_of(arg, name, varying) for arg in term.args if arg not in limits]
        if len(shifts) == 1 and shifts[0] is not None:
            return [apply("+", limit, apply("neg", shifts[0])) for limit in limits]
    found = [thresholds(arg, name, varying) for arg in term.args]
    return None if None in found else [limit for limits in found for limit in limits or ()]
