"""Means over the noise, one slot at a time from the outcome upward, and over the standard normals last.

A draw's arguments depend on lower slots alone, so a rate or a probability may itself be random. A draw for
which no rule has a closed form is *held*: it counts as a constant while the other noise is averaged out, and
what is then left becomes an integral over the held draws. In ``sigmoid(u)*(z > u)``, u is held, the normal z
gives ``sigmoid(u)*Phi(-u)``, and one integral remains.
"""

import heapq
from collections.abc import Callable, Hashable, Sequence
from math import prod

from flint import fmpq

from symrsv.core.budget import hold, spend
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.logic import choose
from symrsv.exact.algebra.polynomial import (
    INDICATORS,
    Atom,
    Monomial,
    Poly,
    Scalar,
    atoms_within,
    factors_in,
    flags_of,
    from_terms,
    is_noisy,
    is_random,
    monomial_value,
    split,
    terms_of,
    total,
)
from symrsv.exact.algebra.rewriting import substitute
from symrsv.exact.noise.cases import (
    split_at_corner,
    split_at_range,
    split_logarithm,
    split_quadratic,
    split_threshold_on_extreme,
    without_double_exponential,
    without_square,
)
from symrsv.exact.noise.directions import hold_one_normal
from symrsv.exact.noise.draws import (
    Case,
    NoRule,
    by_normal_score,
    draws_in,
    finite_law,
    noise_in,
    standard_of,
    support_size,
    variants,
    with_two_merged,
)
from symrsv.exact.noise.gaussian import gaussian_mean
from symrsv.exact.noise.growth import Growths
from symrsv.exact.noise.integrals import (
    independent_parts,
    integral,
    is_better_complemented,
    plus_mirror_image,
    renumbered,
)
from symrsv.exact.noise.moments import INFINITE, Watch, infinite_part, mean_over
from symrsv.exact.noise.trials import has_no_mean

_NORMALS, _DONE = -1, -2
_MOST_LISTED = 300, 20_000
"""A function of a finite draw with more values is left as a sum: a smooth one, which would have a term for
each value, and any other, whose terms merge."""


class Expectation:
    """Takes means, and remembers the steps. ``rows`` gives the joint law of a population's cells.

    A mean that may not exist comes with an `infinite_part`, which the caller must deal with.
    """

    def __init__(self, rows: Callable[[list[Atom]], list[Case]], watch: Watch) -> None:
        self.rows, self.watch = rows, watch
        self.growths = Growths()
        self._steps: dict[Hashable, Scalar | None] = {}
        self._integrals: dict[Monomial, Scalar] = {}
        self._verdicts: dict[Atom, Scalar] = {}

    def __call__(self, value: Scalar, held: int = 0) -> Scalar:
        """The mean over all slots but those in the mask ``held``."""
        if type(value) is not Poly:
            return value
        waiting: dict[int, dict[Monomial, fmpq]] = {_DONE: {}}
        levels = [-_DONE]

        def file(scalar: Scalar, is_done: bool = False) -> None:
            for monomial, coefficient in terms_of(scalar).items():
                level = _DONE if is_done else _level(monomial, held)
                if level not in waiting:
                    waiting[level] = {}
                    heapq.heappush(levels, -level)
                waiting[level][monomial] = waiting[level].get(monomial, ZERO) + coefficient
            spend(2 * len(terms_of(scalar)))

        file(value)
        while (level := -heapq.heappop(levels)) != _DONE:
            terms = waiting.pop(level)
            hold(10 * len(terms))
            for monomial, rest in split(from_terms(terms), _touches(level, held)).items():
                if (mean := self._step(monomial, level, held, False)) is not None:
                    file(rest * mean)
                elif (cases := self._other_form(monomial, rest, level, held)) is not None:
                    file(cases)
                elif held:
                    file(self._holding(monomial, rest, level, held), is_done=True)
                else:
                    file(self._with_integrals(monomial, rest, level))
        return from_terms(waiting[_DONE])

    def as_it_stands(self, value: Scalar) -> Scalar:
        """The mean as integrals over every draw that is not finite. No term is split, so none can diverge."""
        draws = draws_in(value)
        tied = {draw.slot for draw in draws if sum(other.slot == draw.slot for other in draws) > 1}
        held = {draw.slot for draw in draws if standard_of(draw) and not support_size(draw)} - tied
        return self._integrated(self(value, sum(1 << slot for slot in held if slot is not None)))

    def _step(self, monomial: Monomial, level: int, held: int, is_corner: bool) -> Scalar | None:
        """The mean over this level's noise, given all other noise, if it has a closed form.

        ``is_corner`` says that the monomial is one case of a continuous function.
        """
        key: Hashable = monomial, level, held, is_corner
        if len(monomial) == 1 and standard_of(draw := monomial[0][0]) and draw.slot == level:
            key = draw.op, draw.args, monomial[0][1]  # a moment is the same on every slot
        if key not in self._steps:
            try:
                self._steps[key] = self._apply_rule(monomial, level, held, is_corner)
            except NoRule:
                self._steps[key] = None
        return self._steps[key]

    def _apply_rule(self, monomial: Monomial, level: int, held: int, is_corner: bool) -> Scalar:
        value, touches = monomial_value(monomial), _touches(level, held)
        tied = [] if level == _NORMALS else variants([value], level)
        if (
            tied
            and _is_worth_listing(monomial, tied)
            and (cases := self._enumerate(value, level)) is not None
        ):
            return cases
        if len(tied) > 1:
            raise NoRule
        within = atoms_within([value], touches)
        is_continuous = is_corner or not any(inner.op in (*INDICATORS, "sign") for inner in within)

        def mean_of(simpler: Scalar) -> Scalar:
            parts = []
            for case, rest in split(simpler, touches).items():
                if (mean := self._step(case, level, held, is_continuous) if case else ONE) is None:
                    raise NoRule
                parts.append(rest * mean)
            return total(parts)

        for rewrite in split_threshold_on_extreme, split_at_corner, split_logarithm, split_quadratic:
            if (simpler := rewrite(value, within)) is not None:
                return mean_of(simpler)
        if (branches := split_at_range(value, within)) is not None:
            return choose(branches[0], mean_of(branches[1]), mean_of(branches[2]))
        moved = without_double_exponential(monomial, tied[0]) if tied else without_square(monomial, held)
        if moved is not None:
            return mean_of(moved)
        # Where a continuous function's cases meet they agree, so it does no harm if a slope is 0.
        watch = _ignore if is_corner else self.watch
        return mean_over(tied[0], monomial, watch) if tied else gaussian_mean(monomial, held, watch)

    def _enumerate(self, value: Scalar, slot: int) -> Scalar | None:
        tied = variants([value], slot)
        if not tied:
            return value
        law = self.rows(tied) if tied[0].op == "cell" else finite_law(tied)
        return None if law is None else total(chance * substitute([value], case)[0] for chance, case in law)

    def _other_form(self, monomial: Monomial, rest: Scalar, level: int, held: int) -> Scalar | None:
        """A rule may apply once a finite draw has a value, or once several draws are written as one."""
        value = monomial_value(monomial)
        for inner in atoms_within([value], lambda factor: factor.slots):
            is_open = inner.slot not in (None, level) and not held >> (inner.slot or 0) & 1
            if is_open and (result := self._enumerate(value * rest, inner.slot or 0)) is not None:
                return result
        if any(factor.op == "mark" for factor, _ in monomial):
            raise NoRule  # the values that it marks cannot be listed
        if level == _NORMALS:
            return None
        if len(tied := variants([value], level)) > 1:
            return substitute([value], by_normal_score(tied))[0] * rest
        merged = with_two_merged(value, tied[0], held | noise_in(factors_in(rest)))
        return None if merged is None else merged * rest

    def _holding(self, monomial: Monomial, rest: Scalar, level: int, held: int) -> Scalar:
        """The mean of ``monomial * rest`` with one more draw held."""
        value = monomial_value(monomial)
        if level == _NORMALS:
            free_slot = (held | noise_in([*monomial, *factors_in(rest)])).bit_length()
            value, level = hold_one_normal(monomial, held, free_slot, self.watch)
        return self(value * rest, held | 1 << level)

    def _with_integrals(self, monomial: Monomial, rest: Scalar, level: int) -> Scalar:
        """The product, with the monomial and whatever shares noise with it averaged out."""
        own, parts = noise_in(monomial), []
        for whole, coefficient in split(monomial_value(monomial) * rest, is_noisy).items():
            groups = independent_parts(whole)
            failing = [group for group in groups if noise_in(group) & own]
            others = [monomial_value(group) for group in groups if group not in failing]
            means = [self._independent_mean(group, level, is_alone=len(failing) == 1) for group in failing]
            parts.append(prod([*others, *means], start=coefficient))
        return total(parts)

    def _independent_mean(self, monomial: Monomial, level: int, is_alone: bool) -> Scalar:
        if not is_alone:  # it may have a closed form by itself
            return self(monomial_value(monomial))
        if monomial not in self._integrals:
            ((inside, rest),) = split(monomial_value(monomial), _touches(level, 0)).items()
            self._integrals[monomial] = self._integrated(self._holding(inside, rest, level, 0))
        return self._integrals[monomial]

    def _integrated(self, value: Scalar) -> Scalar:
        """The value with each independent part of each term as an integral."""
        terms = split(value, is_noisy).items()
        return total(prod(map(self._integral, independent_parts(m)), start=c) for m, c in terms)

    def _integral(self, monomial: Monomial) -> Scalar:
        level = _level(monomial, 0)
        if len(draws_in(monomial_value(monomial))) == 1:  # averaging the others out may have left it simple
            mean = self._step(monomial, level, 0, False)
            if mean is not None:
                return mean
        parts = []
        for term, coefficient in split(renumbered(monomial_value(monomial)), is_noisy).items():
            # Renumbering may turn sigmoid(x) into 1 - sigmoid(-x), which brings simpler terms.
            is_simpler = len(term) < len(monomial) and _size(term) < _size(monomial)
            mean = self(monomial_value(term)) if is_simpler else None
            parts.append(
                coefficient * (self._checked(term) if mean is None or flags_of(mean) & INFINITE else mean)
            )
        return total(parts)

    def _checked(self, integrand: Monomial) -> Scalar:
        mean = integral(monomial_value(integrand))
        if mean not in self._verdicts:
            diverges = not self.growths.is_tame(integrand) and has_no_mean(mean)
            self._verdicts[mean] = infinite_part(ONE, mean.tag) if diverges else mean.value
            # By symmetry, sigmoid(z) has the mean 1/2, and tanh(z) the mean 0.
            if not diverges and not is_random(twice := plus_mirror_image(monomial_value(integrand))):
                self._verdicts[mean] = twice * fmpq(1, 2)
            elif is_better_complemented(integrand):
                self._verdicts[mean] = 1 - integral(1 - monomial_value(integrand)).value
        return self._verdicts[mean]


def _ignore(slopes: Sequence[Scalar]) -> None:
    pass


def _size(monomial: Monomial) -> int:
    return sum(factor.size for factor, _ in monomial)


def _is_worth_listing(monomial: Monomial, tied: list[Atom]) -> bool:
    """Whether to take a draw's values one by one, if they are finitely many."""
    if len(tied) > 1 or (size := support_size(tied[0])) is None or size <= max(2, len(tied[0].args)):
        return True
    (factor, power), *others = monomial
    if not others and factor is tied[0] and type(power) is int and power > 0:
        return False  # a moment has a formula, however many values there are
    is_smooth = any(f.op == "base" or (f.function and f.function.shape == "smooth") for f, _ in monomial)
    return size <= _MOST_LISTED[not is_smooth]


def _level(monomial: Monomial, held: int) -> int:
    slots = normals = 0
    for factor, _ in monomial:
        slots |= factor.slots
        normals |= factor.normals
    slots &= ~held
    return slots.bit_length() - 1 if slots else _NORMALS if normals & ~held else _DONE


def _touches(level: int, held: int) -> Callable[[Atom], object]:
    if level == _NORMALS:
        return lambda factor: factor.normals & ~held
    return lambda factor: (factor.slots | factor.normals) >> level & 1
