"""A short way to write a scalar, by a search that cannot hang.

The algebra keeps everything multiplied out. For a·exp(b)/(c - 1) - a/(c - 1), the search tries a few
rearrangements, such as taking out the common factor, and then searches each sum that is left. It keeps the
form with the fewest characters, here a·(1 - exp(b))/(1 - c). Every step is an identity of polynomials in the
atoms, or a symmetry that a function's definition states, so the value never changes.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import combinations

from flint import fmpq

from symrsv.core.budget import current_budget, spend
from symrsv.core.functions.elementary import EXP
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.disguises import as_brackets, in_known_sums, with_best_signs
from symrsv.exact.algebra.factoring import MOST_TERMS, Factors, factors, lowest_terms, primitive
from symrsv.exact.algebra.forms import Form, joined, shortest_of
from symrsv.exact.algebra.layout import Layout
from symrsv.exact.algebra.polynomial import (
    Atom,
    Exponent,
    Monomial,
    Poly,
    Scalar,
    factors_in,
    from_terms,
    monomial_value,
    product_of,
    split,
    terms_of,
)
from symrsv.exact.algebra.spelling import Spelling
from symrsv.exact.algebra.zeros import split_logarithms

_EFFORT = 1_500
"""The terms that one search may look at, counting repeats. That takes about a tenth of a second."""
_MOST_REGROUPED = 80
"""A longer sum is only factored and collected. Nobody reads it, however it is arranged."""
_WORTH_BRACKETS = 0.8
"""A plain polynomial is easier to read multiplied out, unless brackets save this much of its length."""


class Shortener:
    """Gives each scalar its form. A form does not depend on which others were asked for."""

    def __init__(self, spell: Callable[[], Spelling]) -> None:
        self.layout = Layout(self, spell)
        self.forms: dict[Scalar, Form] = {}

    def __call__(self, value: Scalar) -> Form:
        if value not in self.forms:
            self.forms[value] = self.layout.plain(value)  # in case the search leads back here
            try:
                self.forms[value] = self._shortest(value)
            except BaseException:
                del self.forms[value]
                raise
        return self.forms[value]

    def _shortest(self, value: Scalar) -> Form:
        if len(terms_of(value)) <= MOST_TERMS:
            value = min(value, split_logarithms(value), key=lambda form: self.layout.plain(form).length)
        if any(factor.op == "switch" for factor, _ in factors_in(value)):
            return _Search(self.layout, 0)(value)  # multiplied out, so that `coeff` finds each switch
        best = _Search(self.layout, _EFFORT)(value)
        if any(factor.args or power < 0 for factor, power in factors_in(value)):
            return best
        plain = self.layout.plain(value)
        if len(plain.products) > 1 == len(best.products) and self._has_written_factor(value):
            return best
        return best if best.length <= _WORTH_BRACKETS * plain.length else plain

    def _has_written_factor(self, value: Scalar) -> bool:
        return any(
            part in self.layout.spelling.brackets for part in (primitive(p)[1] for p in factors(value)[1])
        )


class _Search:
    def __init__(self, layout: Layout, effort: int) -> None:
        self.layout, self.effort_left = layout, effort
        self.found: dict[Scalar, Form] = {}

    def __call__(self, value: Scalar) -> Form:
        if value in self.found:
            return self.found[value]
        if type(value) is Poly and len(value.terms) > 1 and -value in self.found:
            return self.found[-value].times(-ONE)
        spend(40 * len(terms_of(value)))
        # A rearrangement that leads back here finds the plain form, and so cannot go round for ever.
        self.found[value] = self.layout.plain(value)
        if type(value) is Poly:
            self.effort_left -= len(value.terms)
            for form in self._rearrangements(value):
                self.found[value] = shortest_of([self.found[value], form])
        return self.found[value]

    def _may_go_on(self, value: Poly) -> bool:
        budget = current_budget()
        is_in_time = budget is None or budget.share_used < 1 / 2
        return self.effort_left > 0 and len(value.terms) <= _MOST_REGROUPED and is_in_time

    def _rearrangements(self, value: Poly) -> Iterator[Form]:
        """The likeliest first, since the effort may run out."""
        if self._may_go_on(value) and (turned := with_best_signs(value, self.layout)) != value:
            self.found[value] = self(turned)
            return
        if len(value.terms) == 1:
            return
        if len(value.terms) <= MOST_TERMS and self.effort_left > 0:
            if (disguised := in_known_sums(value, self.layout)) is not None:
                yield self(disguised)
            if (fraction := lowest_terms(value)) and _is_cancelled(fraction, value):
                yield from self._products(fraction)
            common = _common_factor(value)
            if common:
                yield self._product(monomial_value(common), {_without(value, common): 1})
            term, sums = factors(as_brackets(value))
            if sum(sums.values()) > 1:
                yield from self._products((term, sums))
                return
        yield self._collected(value, lambda factor: bool(factor.args))
        if not self._may_go_on(value):
            return
        if len(groups := _unrelated_parts(value)) > 1:
            yield self._side_by_side(groups, value.terms.get((), ZERO))
        else:
            yield from self._complement(value)
            yield from self._regroupings(value)
        if (fraction := lowest_terms(value)) and self._may_go_on(value):
            yield from self._products(fraction)

    def _product(self, term: Scalar, sums: dict[Scalar, int]) -> Form:
        for part in [part for part, times in sums.items() if len(terms_of(part)) < 2 and times > 0]:
            term, sums = term * part ** sums[part], {p: n for p, n in sums.items() if p != part}
        if len(terms_of(term)) != 1:
            return (
                self(term)
                if not term or not sums
                else self._product(ONE, {**sums, term: sums.get(term, 0) + 1})
            )
        ((monomial, number),) = terms_of(term).items()
        return self.layout.product(number, monomial, sums.items(), self)

    def _products(self, factored: Factors) -> Iterator[Form]:
        """The product, and then with factors multiplied together for as long as that shortens it."""
        best = self._product(*factored)
        yield best
        while self.effort_left > 0:
            options = [(self._product(*merged), merged) for merged in _mergers(*factored)]
            form, merged = min(options, key=lambda option: option[0].length, default=(best, factored))
            if form.length >= best.length:
                return
            best, factored = form, merged
            yield best

    def _collected(self, value: Poly, chosen: Callable[[Atom], bool]) -> Form:
        """Each monomial in the chosen atoms once, and each coefficient of those once too."""
        parts = split(value, chosen)
        if len(parts) == 1 or all(len(terms_of(part)) == 1 for part in parts.values()):
            return self.found[value]
        groups: dict[Scalar, dict[Monomial, fmpq]] = {}
        for monomial, part in parts.items():
            scale, bare = primitive(part)
            groups.setdefault(bare, {})[monomial] = scale
        forms = []
        for bare, terms in groups.items():
            inside = from_terms(terms)
            forms.append(self._product(ONE, Counter([bare, inside])))
        return joined(forms)

    def _side_by_side(self, groups: list[Scalar], constant: fmpq) -> Form:
        """Parts with no atom in common. The constant goes where it helps most, if anywhere."""
        forms = [self(group) for group in groups]
        options = [joined([*forms, self(constant)])]
        for place, group in enumerate(groups if constant else ()):
            if len(terms_of(group)) > 1:
                options.append(joined([*forms[:place], self(group + constant), *forms[place + 1 :]]))
        return shortest_of(options)

    def _complement(self, value: Poly) -> Iterator[Form]:
        """As 1 less a product, such as the chance that any of several events occurs."""
        if () not in value.terms and sum((factored := factors(as_brackets(value - 1)))[1].values()) > 1:
            yield joined([self(ONE), shortest_of(self._products(factored))])

    def _regroupings(self, value: Poly) -> Iterator[Form]:
        """Splits off the terms that share an atom, for the few atoms whose repeats take most room."""
        repeats = Counter(factor for factor, _ in factors_in(value))
        room = {
            factor: (count - 1) * (self.layout.atom_length(factor) + 1) for factor, count in repeats.items()
        }
        ranked = sorted(filter(room.get, room), key=lambda factor: (-room[factor], factor.order))
        if any(factor.args for factor in repeats):
            yield self._collected(value, lambda factor: not factor.args)
        for factor in ranked[:3]:
            if self._may_go_on(value):
                yield self._collected(value, _rivals(factor, value).__contains__)
                sharing = from_terms({m: c for m, c in value.terms.items() if any(f is factor for f, _ in m)})
                if sharing != value:
                    yield joined([self(sharing), self(value - sharing)])


def _is_cancelled(fraction: Factors, value: Poly) -> bool:
    """Whether one fraction has no more terms above its line than the sum has."""
    return sum(len(terms_of(part)) for part, times in fraction[1].items() if times > 0) <= len(value.terms)


def _common_factor(value: Poly) -> Monomial:
    rows = [dict(monomial) for monomial in value.terms]
    shared = {factor: [row.get(factor, 0) for row in rows] for factor in rows[0]}
    return tuple(
        (f, min(powers) if powers[0] > 0 else max(powers))
        for f, powers in shared.items()
        if min(powers) > 0 or max(powers) < 0
    )


def _without(value: Poly, common: Monomial) -> Scalar:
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


def _unrelated_parts(value: Poly) -> list[Scalar]:
    """The terms but the constant, in groups that share no atom."""
    groups: list[tuple[set[Atom], dict[Monomial, fmpq]]] = []
    for monomial, coefficient in value.terms.items():
        atoms, terms = {factor for factor, _ in monomial}, {monomial: coefficient}
        for group in [group for group in groups if group[0] & atoms]:
            groups.remove(group)
            atoms, terms = atoms | group[0], group[1] | terms
        groups += [(atoms, terms)] if monomial else []
    return [from_terms(terms) for _, terms in groups]


def _mergers(term: Scalar, sums: dict[Scalar, int]) -> Iterator[Factors]:
    """The same product with two sums in the same atoms as one, or with part of its term inside a sum."""
    atoms = {part: {factor for factor, _ in factors_in(part)} for part in sums}
    for left, right in combinations(sums, 2):
        if sums[left] == sums[right] and atoms[left] & atoms[right]:
            others = {part: times for part, times in sums.items() if part not in (left, right)}
            yield term, others | {left * right: others.get(left * right, 0) + sums[left]}
    for monomial, number in terms_of(term).items():
        for part in (part for part, times in sums.items() if times == 1):
            own = tuple((f, p) for f, p in monomial if f in atoms[part] and p < 0)
            exponentials = tuple((f, p) for f, p in monomial if f.function is EXP)
            for moved in dict.fromkeys(filter(None, [own, exponentials])):
                rest = product_of(factor for factor in monomial if factor not in moved) * number
                others = {other: times for other, times in sums.items() if other != part}
                grown = part * monomial_value(moved)
                yield rest, others | {grown: others.get(grown, 0) + 1}
