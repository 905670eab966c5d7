"""The mean, over standard normals, of a monomial in them times exp, Phi and thresholds of linear forms."""

from math import prod

from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.bounds import signs, vanishes
from symrsv.exact.algebra.functions import HALF, exp, inverse, normal_cdf, normal_density, sqrt
from symrsv.exact.algebra.logic import extreme
from symrsv.exact.algebra.polynomial import (
    INDICATORS,
    Atom,
    Monomial,
    Scalar,
    atom,
    split,
    total,
)
from symrsv.exact.noise.integrals import NoRule

Direction = dict[Atom, Scalar]
"""The coefficient of each standard normal in a linear form."""


def linear_form(value: Scalar) -> tuple[Scalar, Direction] | None:
    parts = split(value, lambda factor: factor.normals)
    shift = parts.pop((), ZERO)
    if any(len(monomial) > 1 or monomial[0][1] != 1 or monomial[0][0].op != "normal" for monomial in parts):
        return None
    return shift, {monomial[0][0]: slope for monomial, slope in parts.items()}


def dot(left: Direction, right: Direction) -> Scalar:
    return total(slope * right[z] for z, slope in left.items() if z in right)


def gaussian_mean(monomial: Monomial) -> Scalar:
    """Every factor holds standard normals and no other noise, and no indicator lies within another atom."""
    powers: dict[Atom, int] = {}
    tilt: Direction = {}
    steps: dict[int, list[tuple[Atom, Scalar, Direction]]] = {}
    for factor, exponent in monomial:
        if factor.op == "normal" and type(exponent) is int and exponent > 0:
            powers[factor] = exponent
            continue
        known = factor.op in ("exp", *INDICATORS) or (factor.op == "Phi" and exponent == 1)
        form = linear_form(factor.args[0]) if known else None
        if form is None:
            raise NoRule(factor)
        if factor.op == "exp":
            for z, slope in form[1].items():
                tilt[z] = tilt.get(z, ZERO) + slope * exponent
        else:
            steps.setdefault(factor.normals, []).append((factor, *form))
    if any(factor.op == "zero" for factor, _ in monomial):
        return ZERO

    # exp(t·z) moves the mean of z to t. What is left falls into independent groups of normals.
    result, covered = exp(dot(tilt, tilt) * HALF), 0
    for normals, group in steps.items():
        if normals & covered:
            raise NoRule(group[0][0])
        covered |= normals
        direction = group[0][2]
        own = {z: powers.pop(z) for z in direction if z in powers}
        shifted = [(factor, shift + dot(slopes, tilt), slopes) for factor, shift, slopes in group]
        variance = dot(direction, direction) + (group[0][0].op == "Phi")
        result *= total(
            _with_step(own, tilt, direction, shift, variance) * weight
            for weight, shift in _single_steps(shifted)
        )
    return prod((_moment(n, tilt.get(z, ZERO)) for z, n in powers.items()), start=result)


def _moment(n: int, mean: Scalar) -> Scalar:
    """Of a normal with variance 1."""
    spend(5 * n)
    if not mean:
        return ZERO if n % 2 else fmpq(prod(range(1, n, 2)))
    previous, moment = ZERO, ONE
    for k in range(n):
        previous, moment = moment, mean * moment + k * previous
    return moment


def _single_steps(group: list[tuple[Atom, Scalar, Direction]]) -> list[tuple[int, Scalar]]:
    """A product of parallel thresholds as a weighted sum of single ones along the first's direction.

    Each is given by its shift.
    """
    first, first_shift, direction = group[0]
    z, slope = next(iter(direction.items()))
    rising = [first_shift]
    falling: list[Scalar] = []
    for factor, shift, slopes in group[1:]:
        ratio = slopes[z] * inverse(slope)
        parallel = all(vanishes(slopes[other] - ratio * direction[other]) for other in direction)
        if "Phi" in (first.op, factor.op) or not parallel or {-1, 1} <= signs(ratio):
            raise NoRule(factor)
        (falling if -1 in signs(ratio) else rising).append(shift * inverse(ratio))
    start = extreme("min", *rising)
    return [(1, start), (-1, extreme("min", start, extreme("max", *falling)))] if falling else [(1, start)]


def _with_step(
    powers: dict[Atom, int], means: Direction, direction: Direction, shift: Scalar, variance: Scalar
) -> Scalar:
    """E[Π z^n · g(shift + direction·z)] for a step g, by Stein's identity.

    Shifting the normals by t·direction gives a polynomial in t. Its r-th coefficient multiplies the r-th
    derivative in ``shift`` of E[g] = Phi(shift/sd).
    """
    t = atom("variable", tag="t")
    shifted = prod(
        (_moment(n, means.get(z, ZERO) + t.value * direction[z]) for z, n in powers.items()), start=ONE
    )
    scale = inverse(sqrt(variance))
    x = shift * scale
    parts = []
    for monomial, coefficient in split(shifted, lambda factor: factor is t).items():
        if not monomial:
            parts.append(coefficient * normal_cdf(x))
            continue
        order = monomial[0][1]
        previous, hermite = ZERO, ONE
        for k in range(order - 1):
            previous, hermite = hermite, x * hermite - k * previous
        parts.append(coefficient * hermite * normal_density(x) * scale * (-scale) ** (order - 1))
    return total(parts)
