"""The law of a problem's noise, given its evidence, and the functionals of a random scalar."""

from collections.abc import Sequence
from math import inf

from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.terms import ONE, ZERO, Label
from symrsv.errors import NoClosedForm, UndefinedValue
from symrsv.exact.algebra.calls import call
from symrsv.exact.algebra.functions import inverse
from symrsv.exact.algebra.intervals import as_fraction
from symrsv.exact.algebra.kinds import PARAMETRIC
from symrsv.exact.algebra.logic import all_of, equal, indicator
from symrsv.exact.algebra.polynomial import Atom, Poly, Scalar, atom, flags_of, is_noisy, is_random, split
from symrsv.exact.algebra.symbols import label
from symrsv.exact.noise.draws import Case, NoRule, draw
from symrsv.exact.noise.existence import Means
from symrsv.exact.noise.expectation import Expectation
from symrsv.exact.noise.gaussian import dot, linear_form
from symrsv.exact.noise.quantiles import quantile
from symrsv.exact.noise.trials import is_always_positive, is_out_of_reach
from symrsv.model.problem import Functional, Population, Quantile

ROW_SLOT = 0


def no_closed_form(what: str) -> NoClosedForm:
    return NoClosedForm(f"{what}. Use `estimate` (--estimate on the command line), which samples the noise.")


class Law:
    def __init__(self, population: Population | None) -> None:
        self.population = population
        self._prior_mean = Means(Expectation(self._rows, self.assume_spread), self.assume)
        self.pinned: dict[Atom, Scalar] = {}
        """What evidence has made of some continuous draws."""
        self.likelihood: Scalar = ONE
        """What else the evidence says, as a weight on the noise."""
        self._chance: tuple[Scalar, Scalar] = ONE, ONE
        self.assumed: dict[Scalar, str] = {}
        """Truth values in the parameters that were taken to be 0, each with what would go wrong."""
        self.cells: dict[str, Scalar] = {}

    def draw(self, distribution: str, args: Sequence[Scalar], slot: int) -> Scalar:
        def known(variant: Atom) -> Scalar:
            if variant not in self.pinned and any(other.slot == slot for other in self.pinned):
                raise no_closed_form(f"An observed draw has no closed form as another {distribution}")
            return self.pinned.get(variant, variant.value)

        return draw(distribution, args, slot, known)

    def cell(self, column: str) -> Scalar:
        """The column's value in a random row."""
        if column not in self.cells and self.population:
            numbers = [cell for cell in self.population.columns[column] if isinstance(cell, fmpq)]
            ends = (as_fraction(min(numbers)), as_fraction(max(numbers))) if numbers else (-inf, inf)
            self.cells[column] = atom("cell", tag=(column, ends), slot=ROW_SLOT).value
        return self.cells[column]

    def _rows(self, cells: list[Atom]) -> list[Case]:
        assert self.population
        shares = self.population.shares
        spend(3 * len(cells) * len(shares))
        columns = [self.population.columns[cell.tag[0]] for cell in cells]
        rows: dict[tuple[fmpq | Label, ...], fmpq] = {}
        for row, share in zip(zip(*columns, strict=True), shares, strict=True):
            rows[row] = rows.get(row, ZERO) + share
        return [
            (
                share,
                {c: label(v.text) if isinstance(v, Label) else v for c, v in zip(cells, row, strict=True)},
            )
            for row, share in rows.items()
        ]

    def assume(self, fault: Scalar, reason: str) -> None:
        """Record a truth value in the parameters that the results take to be 0."""
        if type(fault) is Poly and not is_random(fault):
            self.assumed.setdefault(fault, reason)

    def assume_spread(self, slopes: Sequence[Scalar], reason: str = "a threshold has no noise") -> None:
        """Record that parameters must not make all these slopes of continuous noise 0."""
        parts = [part for slope in slopes for part in split(slope, is_noisy).values()]
        if all(flags_of(part) & PARAMETRIC for part in parts):
            self.assume(all_of([equal(part, ZERO) for part in parts]), reason)

    def mean(self, value: Scalar) -> Scalar:
        if not is_random(value):
            return value
        fixed = split(value, is_noisy).get((), ZERO)
        return fixed + self._prior_mean((value - fixed) * self.likelihood) * inverse(self.chance())

    def chance(self) -> Scalar:
        """The mean of the likelihood: 0 if the evidence is impossible."""
        if self._chance[0] is not self.likelihood:
            self._chance = self.likelihood, self._prior_mean(self.likelihood)
        return self._chance[1]

    def distribution(self, value: Scalar, where: Scalar = ONE) -> dict[Scalar, Scalar]:
        """The chance of each value that a finite scalar takes, jointly with the truth value ``where``."""
        try:
            marked = self.mean(where * atom("mark", value).value)
        except NoRule:
            raise no_closed_form("The values of this noise cannot be listed") from None
        parts = split(marked, lambda factor: factor.op == "mark")
        return {monomial[0][0].args[0]: chance for monomial, chance in parts.items()}

    def can_happen(self, fault: Scalar, where: Scalar, reason: str) -> bool:
        """Whether noise brings a fault about, where ``where`` holds, whatever the parameters are.

        If that depends on them, they are taken to prevent it.
        """
        try:
            chances = self.distribution(fault, where)
        except NoClosedForm:
            # Kept whole, the integrand is exactly 0 where there is no fault, and so is its integral.
            chances = {ONE: self.mean(atom("whole", fault * where).value)}
            if is_out_of_reach(chances[ONE]):
                raise no_closed_form(f"There is no exact way to rule out that {reason}") from None
        for case, chance in chances.items():
            if case and type(case) is not Poly and _is_positive(chance):
                return True
            if case:
                is_open = type(case) is not Poly or is_random(where)
                self.assume(all_of([case, indicator("pos", chance) if is_open else where]), reason)
        return False

    def summary(self, value: Scalar, functional: Functional) -> Scalar:
        if isinstance(functional, Quantile):
            return quantile(self, value, functional.exact_level)
        if functional == "variance":
            return self._variance(value - split(value, is_noisy).get((), ZERO))
        mean = self.mean(value)
        if functional == "log-mean":
            self._require_positive(mean, functional, "the outcome's mean is not positive")
            return call("log", mean)
        if functional == "log-odds":
            for margin in mean, 1 - mean:
                self._require_positive(
                    margin, functional, "the outcome's mean is not strictly between 0 and 1"
                )
            return call("logit", mean)
        return mean

    def _variance(self, noise: Scalar) -> Scalar:
        form = None if is_random(self.likelihood) else linear_form(noise)
        if form and not any(map(is_random, [form[0], *form[1].values()])):
            return dot(form[1], form[1])
        return self.mean(noise * noise) - self.mean(noise) ** 2

    def _require_positive(self, margin: Scalar, functional: str, reason: str) -> None:
        fault = indicator("nonneg", -margin)
        if fault == 1 or (fault and not flags_of(margin) & PARAMETRIC and is_always_positive(-margin)):
            raise UndefinedValue(
                f'The functional "{functional}" is undefined here: in one of the worlds, {reason}. Split the '
                "mean itself, or change the model."
            )
        self.assume(fault, reason)


def _is_positive(chance: Scalar) -> bool:
    return chance > 0 if type(chance) is not Poly else is_always_positive(chance)
