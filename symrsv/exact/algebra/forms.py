"""Ways to write one scalar: sums of products, whose factors may be sums in turn, each with its length."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from flint import fmpq, fmpz

from symrsv.core.functions.elementary import EXP, LOG
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.polynomial import (
    Atom,
    Exponent,
    Monomial,
    Scalar,
    as_atom,
    product_of,
    split,
    total,
)

# Lengths are in characters, as `str` would print them.
_PLUS, _BRACKETS = len(" + "), len("()")
_FRACTION = 2  # more than its "/", so that (a + b)/s beats a/s + b/s
_STOREY = 10  # for a fraction in a denominator


@dataclass
class Product:
    number: fmpq
    monomial: Monomial
    sums: tuple[tuple["Form", Exponent], ...]
    monomial_length: int
    """Of the monomial's factors, with a "*" for each."""

    @cached_property
    def length(self) -> int:
        top, bottom = abs(self.number.p), self.number.q
        if not self.sums and top == bottom and self.monomial and all(p == 1 for _, p in self.monomial):
            return self.monomial_length - 1
        length = self.monomial_length + sum(power_length(part.length_as_factor, p) for part, p in self.sums)
        powers = [p for factor, p in self.monomial if factor.function is not EXP] + [p for _, p in self.sums]
        divides = sum(power < 0 for power in powers)
        has_top = divides < len(self.monomial) + len(self.sums)
        length += (_digits(top) + 1 if top != 1 or not has_top else 0) + (
            _digits(bottom) + 1 if bottom != 1 else 0
        )
        length += _STOREY * any(power < 0 and part.divides for part, power in self.sums)
        return length - 1 + _FRACTION * bool(divides) + _BRACKETS * (divides + (bottom != 1) > 1)

    def times(self, number: fmpq) -> "Product":
        return Product(self.number * number, self.monomial, self.sums, self.monomial_length)


@dataclass
class Form:
    products: tuple[Product, ...]

    @cached_property
    def length(self) -> int:
        leads_with_minus = all(product.number < 0 for product in self.products)
        return sum(product.length + _PLUS for product in self.products) - _PLUS + leads_with_minus

    @property
    def divides(self) -> bool:
        return any(power < 0 for p in self.products for _, power in (*p.monomial, *p.sums))

    @property
    def length_as_factor(self) -> int:
        return self.length + _BRACKETS * (len(self.products) > 1)

    def times(self, number: fmpq) -> "Form":
        return self if number == ONE else Form(tuple(product.times(number) for product in self.products))


def joined(forms: Iterable[Form]) -> Form:
    """The sum."""
    return Form(tuple(product for form in forms for product in form.products))


def shortest_of(forms: Iterable[Form]) -> Form:
    """The first of those that are shortest."""
    return min(forms, key=lambda form: form.length)


def _digits(whole: fmpz) -> int:
    return 1 + int(whole.bit_length() * 0.3)


def power_length(base: int, power: Exponent) -> int:
    size = abs(power)
    if size == 1:
        return base + 1
    return (
        base
        + 1
        + (len("**2") if type(size) is int else len("sqrt") if size == fmpq(1, 2) else len("**(1/3)"))
    )


class Factors(NamedTuple):
    """A monomial as it is written: exp(a)·exp(b) as one exponential, and exp(x·log(b)) as a power of b."""

    plain: list[tuple[Atom, Exponent]]
    powers: list[tuple[Scalar, Scalar]]
    """Bases with their exponents."""
    exponent: Scalar

    @classmethod
    def of(cls, monomial: Monomial) -> "Factors":
        if not any(factor.function is EXP for factor, _ in monomial):
            return cls([*monomial], [], ZERO)
        plain = {factor: power for factor, power in monomial if factor.function is not EXP}
        exponent = total(factor.args[0] * power for factor, power in monomial if factor.function is EXP)
        powers, rest = [], []
        for logs, part in split(exponent, lambda factor: factor.function is LOG).items():
            if len(logs) == 1 and logs[0][1] == 1:
                (base,) = logs[0][0].args
                alone = as_atom(base)
                powers.append((base, part + (plain.pop(alone) if alone in plain else 0)))
            else:
                rest.append(part * product_of(logs))
        return cls([*plain.items()], powers, total(rest))

    def length(self, of_atom: Callable[[Atom], int], of_scalar: Callable[[Scalar], Form]) -> int:
        length = sum(power_length(of_atom(factor), power) for factor, power in self.plain)
        for parts in self.powers:
            length += sum(of_scalar(part).length_as_factor for part in parts) + len("***")
        return length + (of_scalar(self.exponent).length + len("exp()*") if self.exponent else 0)
