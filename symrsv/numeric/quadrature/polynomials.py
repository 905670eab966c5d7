"""Polynomials in edge switches and noise, whose coefficients are arrays.

A monomial is a pair of integers. The first has a bit for each switch, which is 0 or 1 and so has no powers.
The second holds the power of each noise variable in `BITS` bits, so that multiplying is adding.

Only a literal 0 is dropped, so the monomials that a pass meets are the same whatever the parameters' values.
"""

from collections.abc import Iterator, Sequence
from typing import TypeAlias, cast

import numpy as np

from symrsv.numeric.noise import Array

BITS = 32
Monomial: TypeAlias = tuple[int, int]
CONSTANT: Monomial = (0, 0)


def number(value: float) -> Array:
    """A NumPy scalar, which broadcasts as an array does, and is quicker."""
    return cast(Array, np.float64(value))


class Polynomial(dict[Monomial, Array]):
    """Each monomial's coefficient. A value that is constant is a plain array, never a polynomial."""


Value: TypeAlias = Polynomial | Array


def variable(place: int, coefficient: Array) -> Polynomial:
    """The noise variable in this place, times a coefficient."""
    return Polynomial({(0, 1 << BITS * place): coefficient})


def powers(packed: int) -> Iterator[tuple[int, int]]:
    """The places of a monomial's noise variables, each with its power."""
    while packed:
        place = (packed.bit_length() - 1) // BITS
        power, packed = divmod(packed, 1 << BITS * place)
        yield place, power


def _is_zero(array: Array) -> bool:
    return not getattr(array, "ndim", 0) and array == 0


def terms_of(value: Value) -> dict[Monomial, Array]:
    if isinstance(value, Polynomial):
        return value
    return {} if _is_zero(value) else {CONSTANT: value}


def _value(terms: Polynomial) -> Value:
    return terms if len(terms) > (CONSTANT in terms) else terms.get(CONSTANT, number(0))


def add(values: Sequence[Value]) -> Value:
    total = Polynomial()
    # Small arrays go first, so that few additions are at the full size.
    for value in sorted(values, key=bulk):
        terms = terms_of(value)
        sums = {monomial: total[monomial] + terms[monomial] for monomial in total.keys() & terms.keys()}
        total.update(terms)
        total.update(sums)
    return _value(total)


def bulk(value: Value) -> tuple[int, int]:
    """A key that puts small values first."""
    return (len(value), 0) if isinstance(value, Polynomial) else (0, np.size(value))


def multiply(left: Value, right: Value) -> Value:
    if not (isinstance(left, Polynomial) or isinstance(right, Polynomial)):
        return left * right
    product, others = Polynomial(), terms_of(right).items()
    for (switches, noise), coefficient in terms_of(left).items():
        for (other_switches, other_noise), other in others:
            monomial = switches | other_switches, noise + other_noise
            term = coefficient * other
            product[monomial] = product[monomial] + term if monomial in product else term
    return _value(product)


def subtract(left: Value, right: Value) -> Value:
    difference = terms_of(add([left, multiply(number(-1), right)]))
    return _value(Polynomial({key: term for key, term in difference.items() if not _is_zero(term)}))


def switched_part(value: Value) -> Value:
    """The terms that hold a switch."""
    return _value(Polynomial({key: term for key, term in terms_of(value).items() if key[0]}))


def choose(condition: Array, then: Value, otherwise: Value) -> Value:
    """``then`` where the condition holds, and ``otherwise`` elsewhere."""
    first, second = terms_of(then), terms_of(otherwise)
    chosen = {key: np.where(condition, first.get(key, 0.0), second.get(key, 0.0)) for key in first | second}
    return _value(Polynomial(chosen))


def is_switch(value: Polynomial) -> bool:
    """Whether the value is a product of switches, so either 0 or 1."""
    (_, noise), coefficient = next(iter(value.items()))
    return len(value) == 1 and not noise and bool(np.all((coefficient == 0) | (coefficient == 1)))
