"""Scalars as products, by flint's factorisation, and the quotients that cancel that way."""

from collections import Counter
from math import gcd, lcm, prod

from flint import fmpq, fmpq_mpoly_ctx

from symrsv.core.budget import spend
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.polynomial import (
    Atom,
    Exponent,
    Poly,
    Scalar,
    atoms_within,
    factors_in,
    is_noisy,
    leading,
    monomial_value,
    product_of,
    split,
    terms_of,
    total,
)
from symrsv.exact.algebra.zeros import count_divisors, divisors, over_common_denominator, vanishes

Factors = tuple[Scalar, dict[Scalar, int]]
"""One term, and the sums that multiply it, each with its power."""

# Factoring has no useful bound on its time, so only small polynomials are tried.
MOST_TERMS = 300
_MOST_ATOMS = 60
_HIGHEST_DEGREE = 24
_MOST_DIVISORS = 4


def primitive(value: Scalar) -> tuple[fmpq, Scalar]:
    """A number and the value over it, which has whole coefficients and is the same for all its multiples."""
    if type(value) is not Poly:
        return value, ONE
    if value.primitive is None:
        value.primitive = _primitive(value)
    return value.primitive[0], value.primitive[1] or value


def _primitive(value: Poly) -> tuple[fmpq, Scalar | None]:
    coefficients = value.terms.values()
    scale = fmpq(gcd(*(int(c.p) for c in coefficients)), lcm(*(int(c.q) for c in coefficients)))
    scale = -scale if leading(value) < 0 else scale
    return scale, None if scale == 1 else value * (1 / scale)  # a value that held itself would linger


def factors(value: Scalar) -> Factors:
    if type(value) is not Poly or len(value.terms) < 2:
        return value, {}
    rows = [dict(monomial) for monomial in value.terms]
    atoms = sorted({factor for row in rows for factor in row}, key=lambda factor: factor.order)
    if len(rows) > MOST_TERMS or len(atoms) > _MOST_ATOMS or len(divisors(value)) > _MOST_DIVISORS:
        return ONE, {value: 1}
    # Shifted and scaled, the exponents become natural numbers.
    lowest = {f: min(row.get(f, 0) for row in rows) for f in atoms}
    scale = {f: lcm(*(int(fmpq(row.get(f, 0) - lowest[f]).q) for row in rows)) for f in atoms}
    vectors = [tuple(int((row.get(f, 0) - lowest[f]) * scale[f]) for f in atoms) for row in rows]
    if max(map(max, vectors)) > _HIGHEST_DEGREE:
        return ONE, {value: 1}
    spend(100 + 20 * len(rows))
    context = fmpq_mpoly_ctx.get(("x", len(atoms)), "lex")
    number, parts = context.from_dict(dict(zip(vectors, value.terms.values(), strict=True))).factor()

    def monomial(vector: tuple[int, ...]) -> list[tuple[Atom, Exponent]]:
        return [(f, fmpq(int(n), scale[f])) for f, n in zip(atoms, vector, strict=True) if n]

    term, sums = product_of(lowest.items()) * number, Counter[Scalar]()
    for part, times in parts:
        # A whole power of a base turns back into its sum here, so terms may cancel.
        whole = total(product_of(monomial(vector)) * c for vector, c in part.terms())
        if len(terms_of(whole)) > 1:
            sums[whole] += int(times)
        else:
            term = term * whole ** int(times)
    return (term, dict(sums)) if term else (ZERO, {})


def lowest_terms(value: Scalar, tries_harder: bool = False) -> Factors | None:
    """The value as one fraction, if it divides by a few sums."""
    count = count_divisors(value)
    if not count or len(terms_of(value)) > MOST_TERMS / 5:
        return None
    if count > _MOST_DIVISORS and not (tries_harder and _is_ratio_in_two_symbols(value)):
        return None
    numerator, denominators = over_common_denominator(value)
    term, sums = factors(numerator)
    for base, times in denominators:
        below, parts = factors(base)
        ((monomial, coefficient),) = terms_of(below).items()
        # A sum that the divisor divides by is multiplied in as a factor, so that it can cancel.
        inner = {f for f, power in monomial if f.op == "base" and type(power) is int and power < 0}
        denominators += [(f.args[0], int(power) * times) for f, power in monomial if f in inner]
        term = term * product_of((f, -power * times) for f, power in monomial if f not in inner)
        term = term * coefficient**-times
        for part, power in parts.items():
            sums[part] = sums.get(part, 0) - power * times
    return term, {part: times for part, times in sums.items() if times and term}


def _is_ratio_in_two_symbols(value: Scalar) -> bool:
    """Whether it is like a ratio of a beta's moments, whose many divisors still make a small numerator."""
    inner = atoms_within([value], lambda _: True)
    sums = [factor for factor in inner if factor.op == "base"]
    powers = [
        abs(fmpq(power)) for part in (value, *(f.args[0] for f in sums)) for _, power in factors_in(part)
    ]
    is_simple = max(powers) <= _HIGHEST_DEGREE // 2 and sum(f.order[0] > 1 for f in sums) <= 1
    return is_simple and len(inner) - len(sums) <= 2 and len(sums) <= _HIGHEST_DEGREE // 2


def cancelled(value: Scalar) -> Scalar:
    """The value without hidden zeros or whole quotients among the coefficients of its noise.

    Evidence brings these in, and they would make a known value look random.
    """
    if not any(factor.op in ("base", "log") and not is_noisy(factor) for factor, _ in factors_in(value)):
        return value
    parts = []
    for monomial, coefficient in split(value, is_noisy).items():
        fraction = lowest_terms(coefficient)
        if fraction and all(times > 0 for times in fraction[1].values()):
            coefficient = prod((part**times for part, times in fraction[1].items()), start=fraction[0])
        parts.append(ZERO if vanishes(coefficient) else coefficient * monomial_value(monomial))
    return total(parts)
