"""A monomial in one draw x, read as powers and logarithms of lines in x, times exp(t·x) and thresholds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.factoring import cancelled
from symrsv.exact.algebra.polynomial import (
    INDICATORS,
    Atom,
    Monomial,
    Poly,
    Scalar,
    as_atom,
    is_random,
    monomial_value,
    split,
)
from symrsv.exact.algebra.signs import signs
from symrsv.exact.noise.draws import NoRule


class Line(NamedTuple):
    """``shift + slope * x``"""

    shift: Scalar
    slope: Scalar

    def at(self, x: Scalar) -> Scalar:
        return self.shift + self.slope * x


ITSELF, MIRRORED = Line(ZERO, ONE), Line(ONE, -ONE)


@dataclass
class Product:
    """A monomial's factors, sorted by what they do with the draw."""

    power: Scalar = ZERO
    tilt: Scalar = ZERO
    powers: dict[Line, Scalar] = field(default_factory=dict)
    logs: dict[Line, int] = field(default_factory=dict)
    thresholds: list[tuple[str, Line]] = field(default_factory=list)
    sign: int = 1

    @property
    def degree(self) -> int:
        """The power, where it is a natural number."""
        assert type(self.power) is not Poly
        return int(self.power)

    @cached_property
    def lines(self) -> set[Line]:
        """The linear functions of x that have a logarithm, or a power that is no natural number."""
        return {
            *self.logs,
            *(line for line, p in self.powers.items() if line != ITSELF or not is_natural(p)),
        }

    def raise_to(self, line: Line, exponent: Scalar) -> None:
        self.powers[line] = self.powers.get(line, ZERO) + exponent
        if line == ITSELF:
            self.power += exponent


def is_natural(exponent: Scalar) -> bool:
    return type(exponent) is not Poly and exponent.q == 1 and exponent >= 0


def as_line(value: Scalar, x: Atom) -> Line:
    parts = split(value, lambda inner: inner.slots >> x.slots.bit_length() - 1 & 1)
    if parts.keys() - {()} != {((x, 1),)}:
        raise NoRule
    return Line(parts.get((), ZERO), parts[((x, 1),)])


def _positive_line(value: Scalar, x: Atom) -> Line:
    line = as_line(value, x)
    if signs(value) != {1} or is_random(line.shift) or is_random(line.slope):
        raise NoRule
    return line


def as_product(x: Atom, monomial: Monomial) -> Product:
    product = Product()
    for factor, exponent in monomial:
        if factor is x:
            product.raise_to(ITSELF, fmpq(exponent))
        elif factor.op in INDICATORS:
            product.thresholds.append((factor.op, as_line(factor.args[0], x)))
        elif factor.op == "exp":
            ((inside, scale),) = split(
                factor.args[0], lambda f: f.slots >> x.slots.bit_length() - 1 & 1
            ).items()
            inner = as_atom(monomial_value(inside))
            if inner and inner.op == "log":
                product.raise_to(_positive_line(inner.args[0], x), scale * exponent)
            else:
                product.tilt += as_line(factor.args[0], x).slope * exponent
        elif factor.op == "log" and type(exponent) is int and exponent > 0:
            product.logs[_positive_line(factor.args[0], x)] = exponent
        elif factor.op == "base":
            side = -1 if type(exponent) is int and signs(factor.args[0]) == {-1} else 1
            product.sign *= -1 if side < 0 and int(exponent) % 2 else 1
            product.raise_to(_positive_line(factor.args[0] * side, x), fmpq(exponent))
        else:
            raise NoRule
    product.tilt = cancelled(product.tilt)
    if ITSELF in product.lines and signs(x.value) != {1}:
        raise NoRule
    if is_natural(product.power):
        spend(20 * (product.degree + 1) ** 1.5)
    return product
