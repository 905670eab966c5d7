"""Means that must exist: one that does not is an error, even where its terms would cancel.

In ``z1/z2`` the mean of z1 is 0, but that of 1/z2 does not exist, and so neither does the product's. So each
independent part of a wild term is averaged by itself. Parts that diverge alone, as in ``exp(u)/u - 1/u``, get
a second chance together with the other terms that have the same cofactor.
"""

from collections.abc import Callable
from math import prod

import sympy

from symrsv.core.terms import ONE, ZERO
from symrsv.errors import UndefinedValue
from symrsv.exact.algebra.kinds import PARAMETRIC, PARTIAL, Kind, register
from symrsv.exact.algebra.logic import all_of, choose
from symrsv.exact.algebra.polynomial import (
    Atom,
    Monomial,
    Scalar,
    atom,
    atoms_within,
    factors_in,
    from_terms,
    is_noisy,
    monomial_value,
    split,
    terms_of,
    total,
)
from symrsv.exact.algebra.rewriting import rebuild
from symrsv.exact.noise.expectation import Expectation
from symrsv.exact.noise.integrals import INTEGRALS, Integrand, independent_parts
from symrsv.exact.noise.moments import INFINITE

_NO_MEAN = "a mean does not exist"

register("undefined", Kind(PARTIAL, write=lambda *_: sympy.nan))


class Means:
    """Takes means, and raises `UndefinedValue` for one that does not exist.

    Where that depends on parameters, a closed form is ``nan`` for the values at which it does not.
    """

    def __init__(self, expectation: Expectation, assume: Callable[[Scalar, str], None]) -> None:
        self.expectation, self.assume = expectation, assume
        self._parts: dict[Monomial, Scalar] = {}

    def __call__(self, value: Scalar) -> Scalar:
        terms, is_tame = terms_of(value), self.expectation.growths.is_tame
        wild = {monomial: c for monomial, c in terms.items() if not is_tame(monomial)}
        tame = self.expectation(value - from_terms(wild) if wild else value)
        if any(factor.flags & INFINITE for factor, _ in factors_in(tame)):
            return self._term_by_term(value)
        return tame + self._term_by_term(from_terms(wild)) if wild else tame

    def _term_by_term(self, value: Scalar) -> Scalar:
        means: list[Scalar] = []
        doubtful: dict[Scalar, dict[Monomial, Scalar]] = {}
        for monomial, coefficient in split(value, is_noisy).items():
            parts = independent_parts(monomial)
            part = next((part for part in parts if _infinite_parts(self._of_part(part))), None)
            if len(parts) > 1 and not all(map(self._of_part, parts)):
                self._remember(parts)
            if part is None:
                means.append(prod(map(self._of_part, parts), start=coefficient))
            else:
                cofactor = prod((monomial_value(other) for other in parts if other is not part), start=ONE)
                doubtful.setdefault(cofactor, {})[part] = coefficient
        return total([*means, *(self._together(terms) * self(rest) for rest, terms in doubtful.items())])

    def _remember(self, parts: list[Monomial]) -> None:
        """A factor whose mean is 0 leaves no trace of the others, so `subs` must be told to check them."""
        for mean in (self._of_part(part) for part in parts if not self.expectation.growths.is_tame(part)):
            for infinite in _infinite_parts(mean):
                self.assume(infinite.args[0], _NO_MEAN)
            for factor, _ in factors_in(mean):
                if factor.op in INTEGRALS and factor.flags & PARAMETRIC:
                    self.assume(atom("pos", -(factor.value**2)).value, _NO_MEAN)  # false, or else undefined

    def _of_part(self, part: Monomial) -> Scalar:
        if part not in self._parts:
            mean = self.expectation(monomial_value(part))
            # Splitting it into cases may have made terms that diverge, though their sum does not.
            if len(terms_of(mean)) > 1 and _has_divergent_integral(mean):
                mean = self.expectation.as_it_stands(monomial_value(part))
            self._parts[part] = _finite_part(mean) if self._is_surely_finite(part, mean) else mean
        return self._parts[part]

    def _is_surely_finite(self, part: Monomial, mean: Scalar) -> bool:
        return self.expectation.growths.is_tame(part) and not _has_divergent_integral(mean)

    def _together(self, terms: dict[Monomial, Scalar]) -> Scalar:
        """The mean of a sum of independent parts, each of which may have none."""
        left = _infinite_parts(total(self._of_part(part) * scale for part, scale in terms.items()))
        if not any(part.args[0] == 1 for part in left):
            return total(_guarded(self._of_part(part), left) * scale for part, scale in terms.items())
        whole = total(monomial_value(part) * scale for part, scale in terms.items())
        if len(terms) > 1:
            mean = self.expectation.as_it_stands(atom("whole", whole).value)
            if not _infinite_parts(mean):
                return mean
        raise UndefinedValue(
            "The mean over the noise does not exist: it is infinite or undefined, as where a divisor can "
            "pass through 0, or a value outgrows the tail of its noise. Bound the value, as with min and "
            "max, or split a quantile in place of the mean."
        )


def _infinite_parts(mean: Scalar) -> set[Atom]:
    return {
        inner
        for inner in atoms_within([mean], lambda factor: factor.flags & INFINITE)
        if inner.op == "infinite"
    }


def _has_divergent_integral(mean: Scalar) -> bool:
    return any(isinstance(part.tag, Integrand) for part in _infinite_parts(mean))


def _finite_part(mean: Scalar) -> Scalar:
    parts = []
    for monomial, part in split(mean, lambda factor: factor.flags & INFINITE).items():
        for factor, power in monomial:  # a branch on a parameter may hold an infinite part
            part *= (
                ZERO
                if factor.op == "infinite"
                else rebuild(factor, [*map(_finite_part, factor.args)]) ** int(power)
            )
        parts.append(part)
    return total(parts)


def _guarded(mean: Scalar, infinite: set[Atom]) -> Scalar:
    """The finite part, but ``nan`` where one of these parts of it is infinite."""
    conditions = {
        part.args[0]: None for part in sorted(_infinite_parts(mean) & infinite, key=lambda a: a.order)
    }
    return choose(
        all_of([1 - condition for condition in conditions]), _finite_part(mean), atom("undefined").value
    )
