"""The mean, over standard normals, of a monomial in them times exp, Phi and thresholds of linear forms.

A factor exp(t·z) only moves the mean of z to t. Phi(u) is the threshold u + e > 0 for one more normal e, so
both are *steps*. One step has the mean Phi, and two that are correlated have the mean Phi2. Powers of the
normals turn into derivatives of those, by Stein's identity.

Normals in the mask ``held`` are not averaged: here they count as constants.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from math import prod
from typing import NamedTuple

import sympy
from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.functions.bivariate import Phi2
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.calls import call
from symrsv.exact.algebra.functions import (
    HALF,
    exp,
    inverse,
    is_negated,
    normal_cdf,
    normal_density,
    pi,
    sqrt,
)
from symrsv.exact.algebra.logic import extreme
from symrsv.exact.algebra.polynomial import (
    INDICATORS,
    Atom,
    Exponent,
    Monomial,
    Scalar,
    atom,
    factors_in,
    is_constant,
    is_noisy,
    is_random,
    split,
    total,
)
from symrsv.exact.algebra.reading import applied
from symrsv.exact.algebra.signs import signs
from symrsv.exact.algebra.zeros import vanishes
from symrsv.exact.noise.draws import NORMAL, NoRule, is_continuous
from symrsv.exact.noise.moments import Watch

Direction = dict[Atom, Scalar]
"""The coefficient of each standard normal in a linear form."""


class Step(NamedTuple):
    """Whether ``shift + direction·z`` is positive, or if it is smooth, Phi of that."""

    shift: Scalar
    direction: Direction
    is_smooth: bool

    @property
    def variance(self) -> Scalar:
        return dot(self.direction, self.direction) + self.is_smooth


def linear_form(value: Scalar, held: int = 0) -> tuple[Scalar, Direction] | None:
    parts = split(value, lambda factor: factor.normals & ~held)
    shift = parts.pop((), ZERO)
    if any(len(monomial) > 1 or monomial[0][1] != 1 or monomial[0][0].op != NORMAL for monomial in parts):
        return None
    return shift, {monomial[0][0]: slope for monomial, slope in parts.items()}


def dot(left: Direction, right: Direction) -> Scalar:
    return total(slope * right[z] for z, slope in left.items() if z in right)


def simple_form(factor: Atom, exponent: Exponent, held: int) -> tuple[Scalar, Direction] | None:
    """The linear form in a factor of a kind that `gaussian_mean` takes."""
    if factor.op == NORMAL:
        return (ZERO, {factor: ONE}) if type(exponent) is int and exponent > 0 else None
    is_known = factor.op in ("exp", *INDICATORS) or (factor.op == "Phi" and exponent in (1, 2))
    return linear_form(factor.args[0], held) if is_known else None


def has_length(direction: Direction) -> bool:
    """Whether the noise in the slopes, if there is any, has no chance of making them all 0."""
    return any(
        all(is_continuous(factor) for factor, _ in factors_in(slope) if is_noisy(factor))
        or 0 not in signs(slope)
        for slope in direction.values()
    )


def gaussian_mean(monomial: Monomial, held: int, watch: Watch) -> Scalar:
    """Every factor holds standard normals, and no indicator lies within another atom."""
    powers: dict[Atom, int] = {}
    tilt: Direction = {}
    steps: list[Step] = []
    for factor, exponent in monomial:
        if (form := simple_form(factor, exponent, held)) is None:
            raise NoRule
        if factor.op == NORMAL:
            powers[factor] = int(exponent)
        elif factor.op == "exp":
            for z, slope in form[1].items():
                tilt[z] = tilt.get(z, ZERO) + slope * exponent
        else:
            steps += [Step(*form, is_smooth=factor.op == "Phi")] * int(exponent)
    thresholds = [step.direction for step in steps if not step.is_smooth]
    if not all(map(has_length, thresholds)):
        raise NoRule
    for direction in thresholds:
        watch(list(direction.values()))
    if any(factor.op == "zero" for factor, _ in monomial):
        return ZERO

    result = exp(dot(tilt, tilt) * HALF)
    for group in _correlated([step._replace(shift=step.shift + dot(step.direction, tilt)) for step in steps]):
        own = {z: powers.pop(z) for step in group for z in step.direction if z in powers}
        sums = [_single_steps(bundle) for bundle in _parallel(group)]
        if len(sums) > 2:
            raise NoRule
        result *= total(
            _with_steps(own, tilt, [step for _, step in terms]) * prod(weight for weight, _ in terms)
            for terms in product(*sums)
        )
    return prod((_moment(n, tilt.get(z, ZERO)) for z, n in powers.items()), start=result)


def _moment(n: int, mean: Scalar) -> Scalar:
    """Of a normal with variance 1."""
    spend(5 * n)
    if not mean:
        return ZERO if n % 2 else fmpq(prod(range(1, n, 2)))
    previous: Scalar = ZERO
    moment: Scalar = ONE
    for k in range(n):
        previous, moment = moment, mean * moment + k * previous
    return moment


def _correlated(steps: list[Step]) -> list[list[Step]]:
    """The steps in groups that share no normal."""
    groups: list[list[Step]] = []
    for step in steps:
        joined = [group for group in groups if any(step.direction.keys() & s.direction.keys() for s in group)]
        groups = [group for group in groups if not any(group is other for other in joined)]
        groups.append([*(member for group in joined for member in group), step])
    return groups


def ratio_of(direction: Direction, base: Direction) -> Scalar | None:
    """The r for which ``direction`` is r·``base``, if there is one."""
    if direction.keys() != base.keys():
        return None
    z, slope = next(iter(base.items()))
    if direction == base:
        return ONE
    if all(
        vanishes(direction[other] * slope - direction[z] * base[other]) for other in base if other is not z
    ):
        return direction[z] * inverse(slope)
    return None


def _parallel(group: list[Step]) -> list[list[tuple[Step, Scalar]]]:
    """Bundles of parallel thresholds, each with the ratio of its direction to its bundle's first."""
    bundles: list[list[tuple[Step, Scalar]]] = []
    for step in group:
        for bundle in bundles:
            first = bundle[0][0]
            ratio = None if step.is_smooth or first.is_smooth else ratio_of(step.direction, first.direction)
            if ratio is not None:
                bundle.append((step, ratio))
                break
        else:
            bundles.append([(step, ONE)])
    return bundles


def _single_steps(bundle: list[tuple[Step, Scalar]]) -> list[tuple[int, Step]]:
    """A product of parallel thresholds as a weighted sum of single ones along the first's direction."""
    rising: list[Scalar] = []
    falling: list[Scalar] = []
    for step, ratio in bundle:
        if {-1, 1} <= signs(ratio):
            raise NoRule
        (falling if -1 in signs(ratio) else rising).append(step.shift * inverse(ratio))
    start = extreme("min", *rising)
    shifts = [(1, start), (-1, extreme("min", start, extreme("max", *falling)))] if falling else [(1, start)]
    return [(weight, bundle[0][0]._replace(shift=shift)) for weight, shift in shifts]


def _with_steps(powers: dict[Atom, int], means: Direction, steps: Sequence[Step]) -> Scalar:
    """E[Π z^n · Π steps], for one step or two, by Stein's identity.

    Shifting the normals by t·direction, with a t for each step, gives a polynomial. Its coefficient of t^r
    multiplies the r-th derivative, in that step's shift, of the steps' own mean.
    """
    moves = [atom("variable", tag=f"t{place}") for place in range(len(steps))]
    shifted: Scalar = ONE
    for z, n in powers.items():
        move = total(t.value * step.direction.get(z, ZERO) for t, step in zip(moves, steps, strict=True))
        shifted *= _moment(n, means.get(z, ZERO) + move)
    scales = [inverse(sqrt(step.variance)) for step in steps]
    point = [step.shift * scale for step, scale in zip(steps, scales, strict=True)]
    if len(steps) == 2:
        if any(is_random(slope) for step in steps for slope in step.direction.values()):
            raise NoRule
        point.append(dot(steps[0].direction, steps[1].direction) * scales[0] * scales[1])
    parts = []
    for monomial, coefficient in split(shifted, moves.__contains__).items():
        orders = [int(dict(monomial).get(t, 0)) for t in moves]
        derivative = _one_step(orders[0], point[0]) if len(steps) == 1 else _two_steps(orders, *point)
        parts.append(
            prod((s**order for s, order in zip(scales, orders, strict=True)), start=coefficient * derivative)
        )
    return total(parts)


def _one_step(order: int, x: Scalar) -> Scalar:
    """A derivative of Phi, by Hermite's polynomials."""
    if not order:
        return normal_cdf(x)
    previous: Scalar = ZERO
    hermite: Scalar = ONE
    for k in range(order - 1):
        previous, hermite = hermite, x * hermite - k * previous
    return hermite * normal_density(x) * (-1) ** (order - 1)


def _two_steps(orders: list[int], x: Scalar, y: Scalar, rho: Scalar) -> Scalar:
    """A derivative of Phi2. The function itself has one form for each value, so that terms can merge."""
    if any(orders):
        spend(300 * 2 ** sum(orders))
        return applied(_derivative_of_phi2(*orders), x, y, rho)
    if not rho:
        return normal_cdf(x) * normal_cdf(y)
    if not x and not y:
        return fmpq(1, 4) + call("asin", rho) * inverse(2 * pi())
    for first, second in (x, y), (y, x):
        if is_negated(first) and not is_constant(first):
            return normal_cdf(second) - _two_steps(orders, -first, second, -rho)
    boxes = sorted((atom("box", side) for side in (x, y)), key=lambda box: (box.size, box.order))
    return call("Phi2", boxes[0].args[0], boxes[1].args[0], rho)


@cache
def _derivative_of_phi2(in_x: int, in_y: int) -> Callable[..., sympy.Expr]:
    return lambda x, y, rho: Phi2(x, y, rho).diff(x, in_x).diff(y, in_y)
