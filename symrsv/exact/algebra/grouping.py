"""Ways to gather the terms of a sum that is not a product."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeAlias

from flint import fmpq

from symrsv.core.terms import ONE
from symrsv.exact.algebra.factoring import primitive
from symrsv.exact.algebra.layout import Layout
from symrsv.exact.algebra.polynomial import (
    Atom,
    Exponent,
    Monomial,
    Poly,
    Scalar,
    factors_in,
    from_terms,
    split,
    terms_of,
)

Grouping: TypeAlias = list[tuple[Scalar, Scalar]]
"""Pairs whose products add up to the value."""


def best_grouping(value: Poly, layout: Layout) -> Grouping | None:
    """The one that looks shortest before its own parts are rearranged, if any saves room."""

    def length(part: Scalar) -> int:
        if type(part) is not Poly or len(part.terms) == 1:
            return layout.rough_length(part) - 2 if part != ONE else 0
        common = common_factor(part)
        return (
            layout.rough_length(part)
            - (len(part.terms) - 1) * layout.monomial_length(common)
            + 2 * bool(common)
        )

    best, least = None, layout.rough_length(value)
    for grouping in _groupings(value, layout):
        if len(grouping) > 1 and (total := sum(length(a) + length(b) + 1 for a, b in grouping)) < least:
            best, least = grouping, total
    return best


def _groupings(value: Poly, layout: Layout) -> Iterator[Grouping]:
    """By the atoms that are long or by those that are short, and by the two whose repeats take most room."""
    repeats = Counter(factor for factor, _ in factors_in(value))
    room = {factor: (count - 1) * (layout.atom_length(factor) + 1) for factor, count in repeats.items()}
    if len({bool(factor.args) for factor in repeats}) == 2:
        yield collected(value, lambda factor: bool(factor.args))
        yield collected(value, lambda factor: not factor.args)
    for factor in sorted(filter(room.get, room), key=lambda factor: (-room[factor], factor.order))[:2]:
        sharing = {m: c for m, c in value.terms.items() if any(f is factor for f, _ in m)}
        if len(sharing) < len(value.terms):
            yield [
                (ONE, from_terms(sharing)),
                (ONE, from_terms({m: c for m, c in value.terms.items() if m not in sharing})),
            ]
        yield collected(value, _rivals(factor, value).__contains__)


def collected(value: Poly, chosen: Callable[[Atom], bool]) -> Grouping:
    """Each monomial in the chosen atoms once, and each coefficient of those once too."""
    groups: dict[Scalar, dict[Monomial, fmpq]] = {}
    for monomial, part in split(value, chosen).items():
        scale, bare = primitive(part)
        groups.setdefault(bare, {})[monomial] = scale
    return [(bare, from_terms(terms)) for bare, terms in groups.items()]


def common_factor(value: Poly) -> Monomial:
    rows = [dict(monomial) for monomial in value.terms]
    shared = {factor: [row.get(factor, 0) for row in rows] for factor in rows[0]}
    return tuple(
        (f, min(powers) if powers[0] > 0 else max(powers))
        for f, powers in shared.items()
        if min(powers) > 0 or max(powers) < 0
    )


def without(value: Poly, common: Monomial) -> Scalar:
    taken = dict(common)

    def reduced(factor: Atom, power: Exponent) -> Exponent:
        left = fmpq(power - taken.get(factor, 0))
        return int(left.p) if left.q == 1 else left

    return from_terms(
        {tuple((f, left) for f, p in m if (left := reduced(f, p))): c for m, c in value.terms.items()}
    )


def _rivals(factor: Atom, value: Poly) -> set[Atom]:
    """The atom, and those that share no term with it but have the same partners."""
    partners: dict[Atom, set[Atom]] = {}
    for monomial in value.terms:
        for own, _ in monomial:
            partners.setdefault(own, set()).update(other for other, _ in monomial if other is not own)
    return {other for other in partners if partners[other] == partners[factor]}


def unrelated_parts(value: Scalar) -> list[Scalar]:
    """The terms but the constant, in groups that share no atom."""
    groups: list[tuple[set[Atom], dict[Monomial, fmpq]]] = []
    for monomial, coefficient in terms_of(value).items():
        atoms, terms = {factor for factor, _ in monomial}, {monomial: coefficient}
        for group in [group for group in groups if group[0] & atoms]:
            groups.remove(group)
            atoms, terms = atoms | group[0], group[1] | terms
        groups += [(atoms, terms)] if monomial else []
    return [from_terms(terms) for _, terms in groups]
