"""Scalars: a rational number, or a polynomial with rational coefficients in *atoms*.

An atom is anything that is not a sum or a product: a parameter, a draw, ``log(a + 1)``, the indicator of
``a > 0``. Equal scalars nearly always have the same form, so terms cancel and states merge by themselves.
A library's polynomial ring would not serve, because it fixes its variables in advance, and atoms keep
appearing as equations are evaluated.

Exponents may be negative or fractional. ``exp(2*a + b/2)`` is exp(a)^2 · exp(b)^(1/2), and ``1/sqrt(a + 1)``
is base(a + 1)^(-1/2), so that multiplication alone applies the laws of exponents.
"""

import atexit
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import count
from typing import Any, TypeAlias, final
from weakref import WeakValueDictionary
from zlib import crc32

import sympy
from flint import fmpq

from symrsv.core.budget import check_clock, hold, spend
from symrsv.core.functions import find
from symrsv.core.terms import ONE, ZERO, check_size, rational_power
from symrsv.exact.algebra.intervals import Interval
from symrsv.exact.algebra.kinds import KINDS, PARAMETRIC, PARTIAL, UNKNOWN, VARIABLE

INDICATORS = {"pos": ">", "nonneg": ">=", "zero": "=="}
"""The atoms that compare their argument with 0, each with its relation."""

Exponent: TypeAlias = int | fmpq
"""An int wherever it is whole."""
Monomial: TypeAlias = tuple[tuple["Atom", Exponent], ...]


class Atom:
    """Made by `atom`, which returns the one object for each value, so atoms compare by identity.

    An atom is a call of a defined `function`, or else has a `kind`, which also says what its `tag` holds.
    """

    args: tuple["Scalar", ...]
    order: tuple[int, int, int, int]

    def __init__(self, op: str, args: tuple["Scalar", ...], tag: Any, slot: int | None) -> None:
        self.op, self.args, self.tag, self.slot = op, args, tag, slot
        own = 0 if slot is None else 1 << slot
        # Bit masks of the slots whose noise it holds: standard normals, and all other draws.
        self.normals, self.slots = (own, 0) if op == "normal" else (0, own)
        self.function = find(op) if slot is None else None
        self.kind = UNKNOWN if self.function else KINDS.get(op, UNKNOWN)
        self.flags = PARTIAL if self.function and self.function.is_partial else self.kind.flags
        self.binary = self.kind.binary
        self.bounds: Interval | None = None
        depth, self.size, digests = 0, 1, []
        for arg in args:
            digest = 0
            for monomial, coefficient in terms_of(arg).items():
                digest += hash((coefficient, *((inner.order[1:3], power) for inner, power in monomial)))
                for inner, power in monomial:
                    self.slots |= inner.slots
                    self.normals |= inner.normals
                    self.flags |= _factor_flags(inner, power)
                    self.size += inner.size
                    depth = max(depth, inner.order[0] + 1)
            digests.append(digest)
        name = crc32(f"{op} {tag} {slot}".encode(errors="replace"))
        # Inner atoms sort first, and the order is the same in every run, so results are too.
        self.order = (depth, hash((name, *digests)), name, next(_serial))
        spend(10 + self.size.bit_length())

    @property
    def value(self) -> "Poly":
        return Poly({((self, 1),): ONE})


_serial = count()
_atoms: "WeakValueDictionary[Hashable, Atom]" = WeakValueDictionary()
# Forgetting an atom hashes its numbers, which flint cannot do while Python shuts down.
atexit.register(_atoms.clear)


def atom(op: str, *args: "Scalar", tag: Any = None, slot: int | None = None) -> Atom:
    key = op, args, tag, slot
    found = _atoms.get(key)
    if found is None:
        found = _atoms.setdefault(key, Atom(op, args, tag, slot))
    return found


def _factor_flags(factor: Atom, power: Exponent) -> int:
    partial = factor.op != "exp" and (power < 0 or type(power) is not int)
    return factor.flags | PARTIAL * (partial and bool(factor.flags or factor.slots or factor.normals))


@final
class Poly:
    """A scalar that is not rational. Build one with `from_terms`, and never change it."""

    __slots__ = ("terms", "_hash", "primitive")

    def __init__(self, terms: dict[Monomial, fmpq]) -> None:
        self.terms = terms
        self._hash: int | None = None
        self.primitive: tuple[fmpq, Scalar | None] | None = None
        """Where `factoring.primitive` keeps its answer."""

    def __hash__(self) -> int:
        if self._hash is None:
            spend(2 + len(self.terms) / 2)
            # Adding fractions is far quicker than hashing each.
            self._hash = hash((frozenset(self.terms), sum(self.terms.values()), self.terms.get(())))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return type(other) is Poly and self.terms == other.terms

    def __add__(self, other: "Scalar | int") -> "Scalar":
        return total((self, other)) if other else self

    __radd__ = __add__

    def __neg__(self) -> "Scalar":
        return self * -1

    def __sub__(self, other: "Scalar | int") -> "Scalar":
        return self + -other

    def __rsub__(self, other: "Scalar | int") -> "Scalar":
        return -self + other

    def __mul__(self, other: "Scalar | int") -> "Scalar":
        if type(other) is not Poly:
            if other == 1 or not other:
                return self if other else ZERO
            spend(1 + len(self.terms) / 3)
            return Poly({monomial: c * other for monomial, c in self.terms.items()})
        pairs = len(self.terms) * len(other.terms)
        spend(pairs * (3 + (len(next(reversed(self.terms))) + len(next(reversed(other.terms)))) / 3))
        product: dict[Monomial, fmpq] = {}
        for left, a in self.terms.items():
            for right, b in other.terms.items():
                monomial, whole = _multiply(left, right)
                if whole is None:
                    product[monomial] = product.get(monomial, ZERO) + a * b
                else:
                    _add_to(product, Poly({monomial: a * b}) * whole if monomial else a * b * whole)
            if pairs > 100_000:
                hold(len(product))
            elif pairs > 16:
                check_clock()  # long coefficients take far longer than their count of steps
        return from_terms(product)

    __rmul__ = __mul__

    def __pow__(self, exponent: int) -> "Scalar":
        """A natural power."""
        if len(self.terms) == 1:
            ((monomial, coefficient),) = self.terms.items()
            powers = [(factor, power * exponent) for factor, power in monomial]
            return rational_power(coefficient, exponent) * product_of(powers)
        if exponent > 64:
            check_size(exponent // 10)
            root = checked(self ** (exponent // 2))
            return root * root * self ** (exponent % 2)
        result: Scalar = ONE
        for _ in range(exponent):
            result = self * result
        return result

    def __repr__(self) -> str:
        return " + ".join(
            "*".join([str(c), *(f"{a.op}[{a.tag}]{a.args}^{power}" for a, power in monomial)])
            for monomial, c in self.terms.items()
        )


Scalar: TypeAlias = fmpq | Poly


def rational(number: fmpq) -> sympy.Rational:
    if number.q == 1:
        return sympy.Integer(int(number.p))
    return (
        sympy.S.Half
        if number.q == 2 == 2 * number.p
        else sympy.Rational.from_coprime_ints(int(number.p), int(number.q))
    )


def terms_of(value: Scalar) -> dict[Monomial, fmpq]:
    return value.terms if type(value) is Poly else {(): value} if value else {}


def from_terms(terms: dict[Monomial, fmpq]) -> Scalar:
    terms = {monomial: coefficient for monomial, coefficient in terms.items() if coefficient}
    if len(terms) == (() in terms):
        return terms.get((), ZERO)
    return Poly(terms)


def _add_to(terms: dict[Monomial, fmpq], value: Scalar) -> None:
    for monomial, coefficient in terms_of(value).items():
        terms[monomial] = terms.get(monomial, ZERO) + coefficient


def total(values: Iterable[Scalar | int]) -> Scalar:
    """The sum, in time linear in the number of terms."""
    number, polynomials = ZERO, []
    for value in values:
        if type(value) is Poly:
            polynomials.append(value)
        else:
            number += value
    if not polynomials:
        return number
    if len(polynomials) == 1 and not number:
        return polynomials[0]
    terms = dict(polynomials[0].terms)
    for polynomial in polynomials[1:]:
        _add_to(terms, polynomial)
    _add_to(terms, number)
    spend(3 + sum(len(value.terms) for value in polynomials))
    return from_terms(terms)


def _multiply(left: Monomial, right: Monomial) -> tuple[Monomial, Scalar | None]:
    if not left or not right:
        return left or right, None
    if left[-1][0].order < right[0][0].order:
        return left + right, None
    if len(left) == 1 or len(right) == 1:  # a long product that gains one new factor
        ((new,), others) = (left, right) if len(left) == 1 else (right, left)
        place = bisect_left(others, new[0].order, key=lambda factor: factor[0].order)
        if place == len(others) or others[place][0] is not new[0]:
            return (*others[:place], new, *others[place:]), None
    powers = dict(left)
    for factor, power in right:
        powers[factor] = powers.get(factor, 0) + power
    return _reduce(powers)


def _reduce(powers: dict[Atom, Exponent]) -> tuple[Monomial, Scalar | None]:
    """The monomial in its one form, and the whole powers of bases that had to leave it."""
    factors, whole = [], None
    for factor, power in powers.items():
        if type(power) is fmpq and power.q == 1:
            power = int(power.p)
        if factor.op == "base" and (power >= 1 or (power < 0 and type(factor.args[0]) is fmpq)):
            (base,), floor = factor.args, int(fmpq(power).floor())
            part = rational_power(base, floor) if type(base) is fmpq else base**floor
            whole, power = part if whole is None else whole * part, power - floor
        if power:
            factors.append((factor, 1 if factor.binary else power))
    factors.sort(key=lambda factor: factor[0].order)
    return tuple(factors), whole


def product_of(factors: Iterable[tuple[Atom, Exponent]]) -> Scalar:
    """The product of powers of distinct atoms."""
    monomial, whole = _reduce(dict(factors))
    return monomial_value(monomial) if whole is None else monomial_value(monomial) * whole


def monomial_value(monomial: Monomial) -> Scalar:
    return Poly({monomial: ONE}) if monomial else ONE


def factors_in(value: Scalar) -> Iterator[tuple[Atom, Exponent]]:
    """The outermost atoms, with their powers."""
    return (factor for monomial in terms_of(value) for factor in monomial)


def flags_of(value: Scalar) -> int:
    flags = 0
    for factor, power in factors_in(value):
        flags |= _factor_flags(factor, power)
    return flags


def is_noisy(factor: Atom) -> bool:
    return bool(factor.slots or factor.normals)


def is_random(value: Scalar) -> bool:
    return type(value) is Poly and any(is_noisy(factor) for factor, _ in factors_in(value))


def is_constant(value: Scalar) -> bool:
    return not (is_random(value) or flags_of(value) & (PARAMETRIC | VARIABLE))


def as_atom(value: Scalar) -> Atom | None:
    """The atom that ``value`` is, if it is just one."""
    if type(value) is Poly and len(value.terms) == 1:
        ((monomial, coefficient),) = value.terms.items()
        if len(monomial) == 1 and coefficient == 1 and monomial[0][1] == 1:
            return monomial[0][0]
    return None


def leading(value: Poly) -> fmpq:
    """The coefficient of one term, chosen by the monomials alone, and not the constant."""
    first = min((m for m in value.terms if m), key=lambda m: [(factor.order, power) for factor, power in m])
    return value.terms[first]


def split(value: Scalar, chosen: Callable[[Atom], object]) -> dict[Monomial, Scalar]:
    """``value`` as a polynomial in the ``chosen`` atoms, with scalars for coefficients."""
    parts: dict[Monomial, dict[Monomial, fmpq]] = {}
    for monomial, coefficient in terms_of(value).items():
        # Nearly every step of every method comes here, so the monomial is read only once.
        inside: list[tuple[Atom, Exponent]] = []
        outside: list[tuple[Atom, Exponent]] = []
        for item in monomial:
            (inside if chosen(item[0]) else outside).append(item)
        parts.setdefault(tuple(inside), {})[tuple(outside)] = coefficient
    spend(2 * len(terms_of(value)))
    return {m: terms[()] if len(terms) == (() in terms) else Poly(terms) for m, terms in parts.items()}


def atoms_within(values: Iterable[Scalar], wanted: Callable[[Atom], object]) -> list[Atom]:
    """The ``wanted`` atoms, and those that are wanted inside them, innermost first."""
    found: set[Atom] = set()
    pending = list(values)
    while pending:
        for factor, _ in factors_in(pending.pop()):
            if factor not in found and wanted(factor):
                found.add(factor)
                pending.extend(factor.args)
    spend(2 * len(found))
    return sorted(found, key=lambda factor: factor.order)


def checked(value: Scalar) -> Scalar:
    """The value, unless its numbers have grown past the limit."""
    bits = max(c.height_bits() for c in value.terms.values()) if type(value) is Poly else value.height_bits()
    if bits > 2_000:
        check_size(bits)
        spend(bits / 20)
    return value
