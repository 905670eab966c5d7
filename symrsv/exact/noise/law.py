"""The law of a problem's noise, given its evidence, and the functionals of a random scalar."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import cmp_to_key
from math import inf

from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.terms import ONE, ZERO, Label
from symrsv.errors import NoClosedForm, UndefinedValue
from symrsv.exact.algebra.bounds import is_constant, signs
from symrsv.exact.algebra.functions import inverse, log, probit, sqrt
from symrsv.exact.algebra.logic import all_of, choose, equal, indicator, label
from symrsv.exact.algebra.monotone import as_monotone
from symrsv.exact.algebra.polynomial import (
    INDICATORS,
    PARAMETRIC,
    Atom,
    Scalar,
    as_atom,
    atom,
    atoms_within,
    factors_in,
    is_noisy,
    is_random,
    monomial_value,
    split,
    total,
)
from symrsv.exact.noise.draws import CONTINUOUS, Case, draw
from symrsv.exact.noise.expectation import Expectation
from symrsv.exact.noise.gaussian import dot, linear_form
from symrsv.exact.noise.integrals import NoRule
from symrsv.model.problem import Functional, Population

ROW_SLOT = 0
_NAMES = {"normal": "Normal", "uniform": "Uniform", "gamma": "Gamma or Exponential"}
_NAMES |= {"base": "a root or a reciprocal", "call": "an undefined function", "mark": "a functional"}
_NAMES |= dict.fromkeys(("pos", "nonneg", "zero"), "a threshold")


def no_closed_form(what: str) -> NoClosedForm:
    return NoClosedForm(f"{what}. Use `estimate` (--estimate on the command line), which samples the noise.")


class Law:
    def __init__(self, population: Population | None) -> None:
        self.population = population
        self.expectation = Expectation(self._rows)
        self.pinned: dict[Atom, Scalar] = {}
        """What evidence has made of some continuous draws."""
        self.likelihood: Scalar = ONE
        """What else the evidence says, as a weight on the noise."""
        self._chance = ONE, ONE
        self.assumed: dict[Scalar, str] = {}
        """Truth values in the parameters that were taken to be 0, each with what would go wrong."""
        self.cells: dict[str, Scalar] = {}

    def draw(self, distribution: str, args: Sequence[Scalar], slot: int) -> Scalar:
        def base(op: str, *shape: Scalar) -> Scalar:
            variant = atom(op, *shape, slot=slot)
            if variant not in self.pinned and any(known.slot == slot for known in self.pinned):
                raise no_closed_form(f"An observed draw has no closed form as another {distribution}")
            return self.pinned.get(variant, variant.value)

        return draw(distribution, args, base)

    def cell(self, column: str) -> Scalar:
        """The column's value in a random row."""
        if column not in self.cells and self.population:
            numbers = [cell for cell in self.population.columns[column] if isinstance(cell, fmpq)]
            ends: tuple[Fraction | float, ...] = (-inf, inf)
            if numbers:
                ends = tuple(Fraction(int(end.p), int(end.q)) for end in (min(numbers), max(numbers)))
            self.cells[column] = atom("cell", tag=(column, ends), slot=ROW_SLOT).value
        return self.cells[column]

    def _rows(self, cells: list[Atom]) -> list[Case]:
        assert self.population
        counts = self.population.shares
        spend(3 * len(cells) * len(counts))
        rows: Counter[tuple] = Counter()
        for row, times in zip(
            zip(*(self.population.columns[cell.tag[0]] for cell in cells), strict=True), counts, strict=True
        ):
            rows[row] += times
        return [
            (
                times,
                {c: label(v.text) if isinstance(v, Label) else v for c, v in zip(cells, row, strict=True)},
            )
            for row, times in rows.items()
        ]

    def mean(self, value: Scalar) -> Scalar:
        if not is_random(value):
            return value
        self._assume_spread(value)
        return self._posterior_mean(value)

    def _posterior_mean(self, value: Scalar) -> Scalar:
        fixed = split(value, is_noisy).get((), ZERO)
        return fixed + self._prior_mean((value - fixed) * self.likelihood) * inverse(self.chance())

    def chance(self) -> Scalar:
        """The mean of the likelihood: 0 if the evidence is impossible."""
        if self._chance[0] is not self.likelihood:
            self._chance = self.likelihood, self._prior_mean(self.likelihood)
        return self._chance[1]

    def _prior_mean(self, value: Scalar) -> Scalar:
        try:
            mean = self.expectation(value)
        except NoRule as obstacle:
            kinds = list(dict.fromkeys(_NAMES.get(inner.op, inner.op) for inner in obstacle.args))
            if len(obstacle.args) > 1:
                what = f"a product of two {' and '.join(kinds)} draws that share their noise"
            else:
                what = f"this use of {kinds[0]}" + " with noise in it" * (obstacle.args[0].slot is None)
            raise no_closed_form(
                f"The mean over the noise has no closed form here, because of {what}"
            ) from None
        if any(factor.op == "infinite" for factor, _ in factors_in(mean)):
            raise UndefinedValue("A mean is infinite: exp(...) outgrows the tail of its noise. Rescale it.")
        return mean

    def _assume_spread(self, value: Scalar) -> None:
        """The rules for a threshold hold only if parameters do not scale its continuous noise away."""
        for inner in atoms_within([value], lambda factor: factor.flags & PARAMETRIC and is_noisy(factor)):
            if inner.op in INDICATORS:
                parts = split(inner.args[0], lambda factor: factor.op in CONTINUOUS)
                slopes = [slope for monomial, slope in parts.items() if monomial]
                if 0 < len(slopes) <= 3 and not any(map(is_random, slopes)):
                    self.assumed[all_of([equal(slope, ZERO) for slope in slopes])] = (
                        "a threshold has no noise"
                    )

    def distribution(self, value: Scalar, where: Scalar = ONE) -> dict[Scalar, Scalar]:
        """The chance of each value that a finite scalar takes, jointly with the truth value ``where``."""
        marked = self._posterior_mean(where * atom("mark", value).value)
        parts = split(marked, lambda factor: factor.op == "mark")
        return {monomial[0][0].args[0]: chance for monomial, chance in parts.items()}

    def summary(self, value: Scalar, functional: Functional) -> Scalar:
        if functional == "mean":
            return self.mean(value)
        if functional == "variance":
            noise = value - split(value, is_noisy).get((), ZERO)
            if (
                not is_random(self.likelihood)
                and (form := linear_form(noise))
                and not any(map(is_random, [form[0], *form[1].values()]))
            ):
                return dot(form[1], form[1])
            return self.mean(noise * noise) - self.mean(noise) ** 2
        return self._quantile(value, functional.exact_level)

    def _quantile(self, value: Scalar, level: fmpq) -> Scalar:
        if not is_random(value):
            return value
        self._assume_spread(value)
        try:
            return _finite_quantile(self.distribution(value), level)
        except NoClosedForm:
            pass
        shift = split(value, is_noisy).get((), ZERO)
        found = self._count_quantile(value, level)
        if found is None and not is_random(self.likelihood):
            found = _continuous_quantile(value, level)
        # Left as a symbol, the quantile of noise that is the same in every world still cancels.
        return shift + atom("quantile", level, tag=_Unknown(value - shift)).value if found is None else found

    def _count_quantile(self, value: Scalar, level: fmpq) -> Scalar | None:
        """For a shifted multiple of one Poisson count, by adding up its probabilities."""
        parts = split(value, is_noisy)
        shift, (monomial, scale) = parts.pop((), ZERO), parts.popitem()
        count = as_atom(monomial_value(monomial))
        if (
            parts
            or not count
            or count.op != "Poisson"
            or not is_constant(count.args[0])
            or signs(scale) != {1}
        ):
            return None
        reached, k = ZERO, -ONE
        while -1 in signs(reached - level):
            k += 1
            reached += self.mean(equal(count.value, k))
        return shift + scale * k


class _Unknown(tuple):
    """Holds noise in an atom's tag, where it does not make the atom random."""

    def __new__(cls, noise: Scalar) -> "_Unknown":
        return super().__new__(cls, [noise])

    def __repr__(self) -> str:
        return "noise"


def _finite_quantile(chances: dict[Scalar, Scalar], level: fmpq) -> Scalar:
    def compare(left: Scalar, right: Scalar) -> int:
        possible = signs(left - right)
        if len(possible) > 1:
            raise no_closed_form("The quantile depends on parameters that have no value")
        return possible.pop()

    reached = ZERO
    for value in sorted(chances, key=cmp_to_key(compare)):
        reached = total([reached, chances[value]])
        if compare(reached, level) >= 0:
            break
    return value


def _continuous_quantile(value: Scalar, level: fmpq) -> Scalar | None:
    """For a normal, a uniform or an exponential, and increasing or decreasing functions of them."""
    if (form := linear_form(value)) and not any(map(is_random, [form[0], *form[1].values()])):
        return form[0] + sqrt(dot(form[1], form[1])) * probit(level)
    parts = split(value, is_noisy)
    shift = parts.pop((), ZERO)
    (monomial, scale), *others = parts.items()
    (base, power), *cofactors = monomial
    if (
        not others
        and not cofactors
        and power == 1
        and (base.op == "uniform" or (base.op, base.args) == ("gamma", (1,)))
    ):
        sides = [q if base.op == "uniform" else -log(1 - q) for q in (level, 1 - level)]
    elif outer := as_monotone(value):
        inner = [_continuous_quantile(outer.inner, q) for q in (level, 1 - level)]
        if inner[0] is None:
            return None
        shift, scale, sides = outer.shift, outer.scale, [outer.function(x) for x in inner]
    else:
        return None
    return shift + scale * choose(indicator("nonneg", scale), *sides)
