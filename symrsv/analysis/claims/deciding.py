"""Deciding one claim about a scalar. `prove` and `verify` both come here."""

import string
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice
from math import prod

import sympy
from sympy.core.assumptions import check_assumptions

from symrsv.analysis.claims.arguments import Prover
from symrsv.analysis.claims.points import Concrete, Point, Unknown, at, parts_of, unknown_of
from symrsv.analysis.claims.proofs import Step
from symrsv.analysis.claims.search import Choices, Search
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.algebra.signs import signs
from symrsv.exact.algebra.symbols import Known, parameter
from symrsv.exact.algebra.zeros import vanishes

ALLOWED = {
    relation: frozenset(allowed)
    for relation, allowed in {
        "==": [0],
        "!=": [-1, 1],
        ">": [1],
        ">=": [0, 1],
        "<": [-1],
        "<=": [-1, 0],
    }.items()
}
"""The signs that each relation allows its left side less its right."""


@dataclass(frozen=True)
class Claim:
    """That the sign of ``gap`` is one of those ``allowed``."""

    gap: Scalar
    allowed: frozenset[int]
    choices: Choices
    """What each unknown may be."""
    fails_at: Callable[[Point], bool]
    """The exact test of a counterexample. It also checks that everything is defined at the point."""


def decide(claim: Claim) -> Step | Point | None:
    """A proof, a counterexample, or neither. The cheap ways to find each come before the dear ones."""
    if 0 in claim.allowed and vanishes(claim.gap):
        return Step(claim.gap, frozenset({0}), "since its terms cancel")
    search = Search(claim.choices, claim.fails_at)
    prover = Prover(claim.gap, claim.allowed)
    attempts: list[Callable[[], Step | Point | None]] = [
        lambda: search.first(search.plain_points()),
        lambda: prover.proof([1, 2, 3]),
        lambda: search.first(chain(search.special_points(claim.gap), search.many_points())),
        lambda: prover.proof([4, 6, 9]),
    ]
    if claim.allowed != {0}:
        attempts.append(lambda: search.first(search.lowest_points(claim.gap, sum(claim.allowed))))
    return next((found for attempt in attempts if (found := attempt()) is not None), None)


def choices_in(values: Iterable[Scalar], categories: Mapping[str, Sequence[Scalar]]) -> Choices:
    """The unknowns of the values, by name, each with what it may be."""
    found = {unknown: factor for factor in parts_of(values) if (unknown := unknown_of(factor))}
    return {
        key: None if key.arity is not None else categories.get(key.name) or found[key].tag.assumption
        for key in sorted(found, key=str)
    }


def suits(value: Scalar | Concrete | None, symbol: sympy.Expr) -> bool:
    """Whether the value keeps all that a SymPy symbol assumes, which may be more than bounds."""
    if value is None or isinstance(value, Concrete) or len(symbol.assumptions0) <= 1:
        return True
    return bool(check_assumptions(Writer({}, {})(value), symbol))


class Validity:
    """What a model needs of the unknowns, as margins that are positive (True) or not negative (False).

    With ``Uniform(a, b)`` and ``Uniform(b, c)``, a counterexample to a claim about a and c needs a value for
    b too. So the margins kept are those that reach the claim's unknowns, directly or through others.
    """

    def __init__(self, margins: Iterable[tuple[Scalar, bool]], choices: Choices) -> None:
        self.margins: list[tuple[Scalar, bool]] = []
        self.choices = dict(choices)
        """The claim's unknowns, and those of the margins."""
        waiting = {margin: choices_in([margin[0]], {}) for margin in margins}
        while reached := [margin for margin, own in waiting.items() if own.keys() & self.choices.keys()]:
            self.margins += reached
            for margin in reached:
                self.choices |= {key: kind for key, kind in waiting.pop(margin).items() if key not in choices}

    def may_hold(self, point: Point) -> bool:
        """A margin that holds noise may have either sign."""
        return all(
            signs(at(margin, point, checked=True)) & ({1} if is_strict else {0, 1})
            for margin, is_strict in self.margins
        )


def keeps_links(known: Iterable[Known], point: Point) -> bool:
    """Whether the point may keep the inequalities among parameters that a valid model needs."""
    by_name = {one.name: one for one in known}
    for terms, is_strict in {link for one in by_name.values() for link in one.links}:
        margin = total(
            prod((parameter(by_name.get(name, Known(name))) ** p for name, p in monomial), start=c)
            for monomial, c in terms
        )
        if not signs(at(margin, point)) & ({1} if is_strict else {0, 1}):
            return False
    return True


def written_point(point: Point, write: Writer, taken: Iterable[str]) -> dict[str, sympy.Basic]:
    """Each unknown's value by name. The variables of a function differ from all the names ``taken``."""
    used = {*taken, *(key.name for key in point)}

    def variables() -> Iterator[str]:
        letters = "uvwxyz" + string.ascii_lowercase[:20]
        return (name for n in count() for letter in letters if (name := f"{letter}{n or ''}") not in used)

    def written(key: Unknown, value: Scalar | Concrete) -> sympy.Basic:
        if not isinstance(value, Concrete):
            return write(value)
        names = [*islice(variables(), key.arity)]
        body = write(value([parameter(Known(name)) for name in names]))
        # SymPy's constructor would swap the identity for one whose variable has no name.
        return sympy.Expr.__new__(sympy.Lambda, sympy.Tuple(*map(sympy.Symbol, names)), body)

    return {key.name: written(key, value) for key, value in point.items()}
