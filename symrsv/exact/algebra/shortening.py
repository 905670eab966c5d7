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
from symrsv.core.functions.elementary import EXP, LOG
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.disguises import (
    as_brackets,
    in_known_sums,
    with_best_signs,
    with_logs_apart,
    with_odds,
    with_simple_fractions,
)
from symrsv.exact.algebra.factoring import MOST_TERMS, Factors, factors, lowest_terms, primitive
from symrsv.exact.algebra.forms import Form, joined, shortest_of
from symrsv.exact.algebra.grouping import (
    Grouping,
    best_grouping,
    collected,
    common_factor,
    unrelated_parts,
    without,
)
from symrsv.exact.algebra.layout import Layout
from symrsv.exact.algebra.polynomial import (
    Poly,
    Scalar,
    factors_in,
    is_constant,
    monomial_value,
    product_of,
    terms_of,
)
from symrsv.exact.algebra.spelling import Spelling
from symrsv.exact.algebra.zeros import split_logarithms

_EFFORT = 600
"""The terms that one search may look at, counting repeats. That takes a few hundredths of a second."""
_MOST_REGROUPED = 48
"""A longer sum is only factored and collected. Nobody reads it, however it is arranged."""
_MOST_NESTED = 12
"""Past this many terms, a plain polynomial is harder to read in nested brackets than multiplied out."""
_LONGEST_CONSTANT = 6
"""A number with more terms is read as its decimal."""
_WORTH_BRACKETS = 0.8
"""A plain polynomial is easier to read multiplied out, unless brackets save this much of its length."""


class Shortener:
    """Gives each scalar its form. A form does not depend on which others were asked for."""

    def __init__(self, spell: Callable[[], Spelling]) -> None:
        self.layout = Layout(self, spell)
        self.effort = _EFFORT
        """Whoever has many values to write may lower it."""
        self.forms: dict[Scalar, Form] = {}

    def __call__(self, value: Scalar) -> Form:
        if value not in self.forms:
            self.forms[value] = self._shortest(value)
        return self.forms[value]

    def _shortest(self, value: Scalar) -> Form:
        if len(terms_of(value)) <= MOST_TERMS and any(f.function is LOG for f, _ in factors_in(value)):
            for split in with_logs_apart, split_logarithms:
                value = min(value, split(value), key=self.layout.rough_length)
        spellings = [value]
        if len(terms_of(value)) <= _MOST_NESTED:
            spellings += [with_simple_fractions(value, self.layout), with_odds(value)]
        return shortest_of(map(self._searched, dict.fromkeys(spellings)))

    def _searched(self, value: Scalar) -> Form:
        if type(value) is not Poly:
            return self.layout.plain(value)
        # Switches stay multiplied out, so that `coeff` finds each.
        if any(f.op == "switch" for f, _ in factors_in(value)) or (
            len(value.terms) > _LONGEST_CONSTANT and is_constant(value)
        ):
            return _Search(self.layout, 0)(value)
        if self._is_written(value) and (disguised := in_known_sums(value, self.layout, slack=4)) is not None:
            return _Search(self.layout, self.effort).turned(disguised)
        if (
            len(value.terms) > 2 * _MOST_NESTED
            and _is_plain(value)
            and all(p == 1 for _, p in factors_in(value))
        ):
            return _Search(self.layout, len(value.terms) + 1)(value)  # just enough to factor it once
        return _Search(self.layout, self.effort).turned(value)

    def outermost(self, value: Poly) -> Form:
        """The form of a whole result. A short polynomial is left multiplied out."""
        if not _is_plain(value):
            return self(value)
        plain = self.layout.plain(value)
        if not _has_repeats(value):
            return plain
        best = self(value)
        has_factor = len(best.products) == 1 and (len(value.terms) > 2 or self._has_written_factor(value))
        return best if has_factor or best.length <= _WORTH_BRACKETS * plain.length else plain

    def _is_written(self, value: Poly) -> bool:
        """Whether the user wrote this very sum, with enough terms to have had brackets within it."""
        is_small = 2 < len(value.terms) <= _MOST_NESTED and not is_constant(value)
        return is_small and _has_repeats(value) and self.layout.spelling.as_written(value) is not None

    def _has_written_factor(self, value: Scalar) -> bool:
        return any(
            part in self.layout.spelling.brackets for part in (primitive(p)[1] for p in factors(value)[1])
        )


def _has_repeats(value: Scalar) -> bool:
    """Whether some atom stands in two terms. If none does, there is nothing to gather."""
    atoms = [factor for factor, _ in factors_in(value)]
    return len(set(atoms)) < len(atoms)


def _may_factor(value: Scalar) -> bool:
    """For a sum with no common factor. Any factor would divide the one term of an atom that stands once."""
    uses = Counter(factor for factor, _ in factors_in(value))
    if max(uses.values(), default=0) < 2:
        return False
    powers = [(power, uses[factor]) for factor, power in factors_in(value)]
    return (1, 1) not in powers or any(power < 0 for power, _ in powers)


def _is_plain(value: Poly) -> bool:
    """Whether it is a polynomial in symbols."""
    return not any(factor.args or power < 0 for factor, power in factors_in(value))


class _Search:
    def __init__(self, layout: Layout, effort: int) -> None:
        self.layout, self.effort_left = layout, effort
        self.found: dict[Scalar, Form] = {}

    def __call__(self, value: Scalar) -> Form:
        if type(value) is not Poly or len(value.terms) == 1:
            return self.layout.plain(value)
        if value not in self.found:
            spend(40 * len(value.terms))
            self.effort_left -= len(value.terms)
            # A rearrangement that leads back here finds the plain form, and so cannot go round for ever.
            self.found[value] = self.layout.plain(value)
            for form in self._rearrangements(value):
                self.found[value] = shortest_of([self.found[value], form])
        return self.found[value]

    def turned(self, value: Scalar) -> Form:
        """The form, once each function with a symmetry has the better sign of its argument."""
        return self(
            with_best_signs(value, self.layout) if type(value) is Poly and self._may_go_on(value) else value
        )

    def _may_go_on(self, value: Poly) -> bool:
        budget = current_budget()
        is_in_time = budget is None or budget.share_used < 1 / 2
        return self.effort_left > 0 and len(value.terms) <= _MOST_REGROUPED and is_in_time

    def _rearrangements(self, value: Poly) -> Iterator[Form]:
        atoms = [factor for factor, _ in factors_in(value)]
        repeats = _has_repeats(value)
        if len(value.terms) <= MOST_TERMS and self.effort_left > 0:
            if (fraction := lowest_terms(value, tries_harder=True)) and _is_cancelled(fraction, value):
                yield from self._products(fraction)
            if repeats and (disguised := in_known_sums(value, self.layout)) is not None:
                yield self(disguised)
                if 2 * len(terms_of(disguised)) < len(value.terms):
                    return
            common = common_factor(value)
            rest = without(value, common) if common else value
            term, sums = factors(as_brackets(rest)) if _may_factor(rest) else (ONE, {})
            if sum(sums.values()) > 1:
                yield from self._products((term * as_brackets(monomial_value(common)), sums))
                return
            if common:
                yield self._product(monomial_value(common), {rest: 1})
                return
            if type(term) is Poly and not any(
                f.function or f.op == "box" and type(p) is int for f, p in factors_in(term)
            ):
                yield self._product(term, sums)  # over one denominator
        if not repeats:
            return
        if not self._may_go_on(value) or (len(value.terms) > _MOST_NESTED and _is_plain(value)):
            if any(factor.args for factor in atoms) and not all(factor.args for factor in atoms):
                yield self._grouped(collected(value, lambda factor: bool(factor.args)))
        elif len(groups := unrelated_parts(value)) > 1:
            yield self._side_by_side(groups, value.terms.get((), ZERO))
        else:
            yield from self._complement(value)
            if grouping := best_grouping(value, self.layout):
                yield self._grouped(grouping)

    def _grouped(self, grouping: Grouping) -> Form:
        return joined(self(b) if a == ONE else self._product(ONE, Counter([a, b])) for a, b in grouping)

    def _product(self, term: Scalar, sums: dict[Scalar, int]) -> Form:
        for part in [p for p, n in sums.items() if len(terms_of(p)) < 2 and (n > 0 or type(p) is not Poly)]:
            term, sums = term * part ** sums[part], {p: n for p, n in sums.items() if p != part}
        if len(terms_of(term)) != 1:
            return (
                self(term)
                if not term or not sums
                else self._product(ONE, {**sums, term: sums.get(term, 0) + 1})
            )
        ((monomial, number),) = terms_of(term).items()
        return self.layout.product(number, monomial, sums.items(), self.turned)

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
        if (
            len(value.terms) > 2
            and () not in value.terms
            and min(value.terms.values()) < 0
            and sum((factored := factors(as_brackets(value - 1)))[1].values()) > 1
        ):
            yield joined([self(ONE), shortest_of(self._products(factored))])


def _is_cancelled(fraction: Factors, value: Poly) -> bool:
    """Whether one fraction has no more terms above its line than the sum has."""
    return sum(len(terms_of(part)) for part, times in fraction[1].items() if times > 0) <= len(value.terms)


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
