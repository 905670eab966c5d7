"""The mean, over one draw x that is not normal, of x^p · log(x)^m · exp(t·x) · (thresholds on x).

Thresholds leave an interval of x, and the mean is the difference of the definition's partial moment between
its ends. For an exponential x, ``exp(2*x)*(x < 1)`` is held as exp(2x) - exp(2x)·[x >= 1]. Each term is
infinite, so each gets the same atom for its infinite part, and those cancel.
"""

from collections.abc import Callable, Hashable, Sequence
from math import comb, inf, perm, prod

from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.distributions import STANDARDS
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.functions import exp, inverse, log, power
from symrsv.exact.algebra.kinds import Kind, register
from symrsv.exact.algebra.logic import TRUE_FOR, choose, equal, extreme, indicator
from symrsv.exact.algebra.polynomial import (
    Atom,
    Monomial,
    Poly,
    Scalar,
    as_atom,
    atom,
    atoms_within,
    is_constant,
    is_random,
    monomial_value,
    rational,
    split,
    total,
)
from symrsv.exact.algebra.rewriting import substitute, with_atoms
from symrsv.exact.algebra.signs import signs
from symrsv.exact.noise.draws import NoRule, draws_in, support_size
from symrsv.exact.noise.formulas import formula, formula_pair, literal
from symrsv.exact.noise.products import ITSELF, MIRRORED, Line, Product, as_line, as_product, is_natural

Watch = Callable[[Sequence[Scalar]], None]
"""Told the slopes of each threshold on continuous noise, which the rules take not to be all 0."""

_LONGEST_HEAD = 1000
"""Past so many values below a count's threshold, a `Sum` is easier to read than its terms, and quicker."""

INFINITE = 1 << 16
"""The flag of an atom that holds an infinite part. It is clear of the algebra's own flags."""

register("infinite", Kind(INFINITE, rebuild=lambda old, args: infinite_part(args[0], old.tag)))


def infinite_part(condition: Scalar, source: Hashable) -> Scalar:
    """What is infinite where the truth value ``condition`` holds, and otherwise 0."""
    return atom("infinite", condition, tag=source).value if condition else ZERO


def mean_over(x: Atom, monomial: Monomial, watch: Watch) -> Scalar:
    """Every factor of ``monomial`` depends on ``x``, and no indicator lies within another atom."""
    standard = STANDARDS[x.op]
    if standard.kind != "continuous":
        return _discrete_mean(x, monomial)
    product = as_product(x, monomial)
    slopes = [line.slope for _, line in product.thresholds]
    # A random slope or tilt might be 0, where the formulas divide by it.
    if any(is_random(slope) and 0 in signs(slope) for slope in slopes):
        raise NoRule
    if (slopes or standard.is_flat) and any(
        map(is_random, [product.tilt, *x.args, *product.powers.values()])
    ):
        raise NoRule
    for slope in slopes:
        watch([slope])
    if any(kind == "zero" for kind, _ in product.thresholds):
        return ZERO
    if (
        standard.is_flat
        and len(product.lines) == 1
        and (product.lines == {ITSELF} or is_natural(product.power))
    ):
        primitive = _flat_primitive(x, product)
    elif product.lines <= {ITSELF}:
        primitive = _primitive(x, product)
    else:
        return _mirrored_moment(x, product) * product.sign
    ends: list[Scalar | None] = [
        None if end in (inf, -inf) else fmpq(end) for end in standard.support(*x.args)
    ]
    return _between(primitive, [line for _, line in product.thresholds], ends) * product.sign


Primitive = Callable[[Scalar | None, int], Scalar]
"""An antiderivative, at the lower (0) or upper (1) end of an interval. An infinite end is None."""


def _between(primitive: Primitive, thresholds: list[Line], support: list[Scalar | None]) -> Scalar:
    """The integral over the part of the support where all the thresholds are positive."""
    least, most = support

    def within(point: Scalar) -> Scalar:
        point = point if least is None else extreme("max", least, point)
        return point if most is None else extreme("min", most, point)

    def integral(pending: list[Line], lows: list[Scalar], highs: list[Scalar]) -> Scalar:
        if pending:
            (shift, slope), *others = pending
            # The slope is a divisor, so it is not 0.
            point, rising = -shift * inverse(slope), indicator("nonneg", slope) if 1 in signs(slope) else ZERO
            above = integral(others, [*lows, point], highs) if rising else ZERO
            below = integral(others, lows, [*highs, point]) if rising != 1 else ZERO
            return choose(rising, above, below)
        low = within(extreme("max", *lows)) if lows else least
        high = within(extreme("max", *lows, extreme("min", *highs))) if highs else most
        return ZERO if low == high and low is not None else primitive(high, 1) - primitive(low, 0)

    return integral(thresholds, [], [])


def _primitive(x: Atom, product: Product) -> Primitive:
    standard, logs = STANDARDS[x.op], product.logs.get(ITSELF, 0)
    least, most = standard.support(*x.args)
    exponents = literal(product.power), literal(product.tilt)

    def primitive(end: Scalar | None, side: int) -> Scalar:
        if (end is None and side == 0) or end == least:
            return _infinite_at(x, product, 0)
        if end is not None and end != most:
            return formula(standard, "partial_moment", end, *exponents, shape=x.args, logs=(0, logs))
        beyond = _infinite_at(x, product, 1)
        if (part := as_atom(beyond)) and part.args[0] == 1:
            return beyond
        return beyond + formula(standard, "moment", *exponents, shape=x.args, logs=(logs,))

    return primitive


def _infinite_at(x: Atom, product: Product, side: int) -> Scalar:
    """The part of the moment that may be infinite at the support's lower (0) or upper (1) end."""
    standard, outward = STANDARDS[x.op], 2 * side - 1
    if standard.support(*x.args)[side] not in (inf, -inf):
        if side or is_natural(product.power):
            return ZERO
        limit, growth = formula_pair(standard, "powers", shape=x.args)[0], product.power
    elif product.tilt:
        limit, growth = formula_pair(standard, "tilts", shape=x.args)[side], product.tilt
    else:
        limit, growth, outward = formula_pair(standard, "powers", shape=x.args)[1], product.power, 1
    condition = ZERO if limit is None else indicator("nonneg", (growth - limit) * outward)
    if is_random(condition):
        raise NoRule
    return infinite_part(condition, (x.order[1], side, product.power, product.tilt, *product.logs.values()))


def _flat_primitive(x: Atom, product: Product) -> Primitive:
    """For a uniform x, by taking the one line y that has a logarithm or a root as the variable."""
    (line,) = product.lines
    if product.tilt:
        raise NoRule
    exponent, logs = product.powers.get(line, ZERO), product.logs.get(line, 0)
    degree = 0 if line == ITSELF else product.degree

    def of_power(y: Scalar, p: Scalar) -> Scalar:
        """Of y^p·log(y)^logs."""
        beyond = infinite_part(equal(y, ZERO) * indicator("nonneg", -1 - p), (x.order[1], line, p, logs))
        if not y:
            return beyond
        if p == -1:
            return beyond + log(y) ** (logs + 1) * fmpq(1, logs + 1)
        scale = inverse(p + 1)
        series = (log(y) ** (logs - k) * (-scale) ** k * perm(logs, k) for k in range(logs + 1))
        return beyond + power(y, p + 1) * scale * total(series)

    def primitive(end: Scalar | None, side: int) -> Scalar:
        assert end is not None
        if is_random(end) and 0 in signs(line.at(end)):
            raise NoRule
        terms = (
            of_power(line.at(end), exponent + k) * (-line.shift) ** (degree - k) * comb(degree, k)
            for k in range(degree + 1)
        )
        return total(terms) * power(line.slope, -degree - 1)

    return primitive


def _mirrored_moment(x: Atom, product: Product) -> Scalar:
    """Powers and logarithms of both x and 1 - x."""
    standard = STANDARDS[x.op]
    if product.tilt or product.thresholds or not product.lines <= {ITSELF, MIRRORED}:
        raise NoRule
    exponents, beyond = [product.power, product.powers.get(MIRRORED, ZERO)], []
    logs = product.logs.get(ITSELF, 0), product.logs.get(MIRRORED, 0)
    for side, shape in enumerate([x.args, x.args[::-1]]):
        least = formula_pair(standard, "powers", shape=shape)[0]
        condition = ZERO if least is None else indicator("nonneg", least - exponents[side])
        if is_random(condition):
            raise NoRule
        beyond.append(infinite_part(condition, (x.order[1], side, *exponents, *logs)))
        if condition == 1:
            return beyond[-1]
    return total(beyond) + formula(
        standard, "mirrored_moment", *map(literal, exponents), shape=x.args, logs=logs
    )


def _generating_mean(x: Atom, monomial: Monomial, powers: list[Atom]) -> Scalar:
    """For factors such as (1 - p)**x, whose base may be 0 or negative.

    A generating function that converges everywhere has one formula for all bases. So each power is taken as
    exp(x·log(base)), provided that the logarithm is gone from the result.
    """
    standard = STANDARDS[x.op]
    if standard.support(*x.args)[0] != 0 or formula_pair(standard, "tilts", shape=x.args)[1] is not None:
        raise NoRule
    logs, exponentials = set(), {}
    for factor in powers:
        base, (shift, slope) = factor.args[0], as_line(factor.args[1], x)
        if not (is_natural(shift) and is_natural(slope)) or is_constant(base) or x in draws_in(base):
            raise NoRule
        if is_random(base) and -1 in signs(base):  # its terms might cancel where their sizes diverge
            raise NoRule
        logs.add(logarithm := atom("log", base))
        exponentials[factor] = exp(factor.args[1] * logarithm.value)
    terms = split(with_atoms(monomial_value(monomial), exponentials), lambda f: f.slots >> (x.slot or 0) & 1)
    mean = total(rest * _discrete_mean(x, term) for term, rest in terms.items())
    if not logs.isdisjoint(atoms_within([mean], lambda _: True)):
        raise NoRule
    return mean


def _discrete_mean(x: Atom, monomial: Monomial) -> Scalar:
    standard = STANDARDS[x.op]

    def weighted(k: fmpq, value: Scalar) -> Scalar:
        is_inside = (
            indicator("nonneg", standard.support(*x.args)[1] - k) if standard.kind == "finite" else ONE
        )
        chance = choose(is_inside, formula(standard, "density", rational(k), shape=x.args), ZERO)
        return chance * substitute([value], {x: k})[0]

    for factor, _ in monomial:
        if factor.op == "zero":  # it leaves one value, at which any other factor is known
            values = _values_up_to(x, [as_line(factor.args[0], x)])
            return total(weighted(k, monomial_value(monomial)) for k in values[-1:])
    if powers := [factor for factor, times in monomial if factor.op == "pow" and is_natural(fmpq(times))]:
        return _generating_mean(x, monomial, powers)
    product = as_product(x, monomial)
    if product.lines:
        raise NoRule
    whole = _primitive(x, product)
    if not product.thresholds:
        return whole(None, 1)
    # Past the last threshold the indicators are constant, so finitely many terms correct the plain moment.
    head = _values_up_to(x, [line for _, line in product.thresholds])
    tail = prod(signs(line.slope) <= TRUE_FOR[kind] for kind, line in product.thresholds)
    correction = monomial_value(monomial) - x.value**product.degree * exp(product.tilt * x.value) * tail
    return total(weighted(k, correction) for k in head) + (whole(None, 1) if tail else ZERO)


def _values_up_to(x: Atom, thresholds: list[Line]) -> list[fmpq]:
    """The values of a draw of unknown size up to the last of these lines' roots, which must be numbers."""
    roots = [-shift * inverse(slope) for shift, slope in thresholds if type(slope) is not Poly]
    numbers = [root for root in roots if type(root) is not Poly]
    if support_size(x) or len(numbers) < len(thresholds) or max(numbers) > _LONGEST_HEAD:
        raise NoRule
    last = int(max(numbers).floor())
    spend(max(last, 0) * (100 + last / 10))
    return [fmpq(k) for k in range(last + 1)]
