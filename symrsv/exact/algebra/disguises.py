"""The same value in other atoms, which are shorter to write but would spoil the algebra's one form."""

from collections.abc import Iterator
from itertools import starmap
from math import prod

from flint import fmpq

from symrsv.core.functions.logistic import SIGMOID
from symrsv.core.terms import ZERO
from symrsv.exact.algebra.factoring import lowest_terms, primitive
from symrsv.exact.algebra.functions import exp, log
from symrsv.exact.algebra.functions import power as raised
from symrsv.exact.algebra.grouping import unrelated_parts
from symrsv.exact.algebra.layout import Layout, is_bracket
from symrsv.exact.algebra.polynomial import (
    Atom,
    Exponent,
    Poly,
    Scalar,
    atom,
    factors_in,
    is_constant,
    monomial_value,
    product_of,
    split,
    terms_of,
    total,
)
from symrsv.exact.algebra.rewriting import with_atoms
from symrsv.exact.algebra.signs import signs

_MOST_MIRRORED = 12
_HIGHEST_DEGREE = 400
_LONGEST_LINEAR = 24  # terms of a sum without powers in which brackets are looked for


def as_brackets(value: Scalar) -> Scalar:
    """With the sums that it divides by or takes roots of in boxes, which never multiply out."""
    if not any(factor.op == "base" for factor, _ in factors_in(value)):
        return value
    parts = split(value, lambda factor: factor.op == "base" and is_bracket(factor))
    boxed = []
    for monomial, part in parts.items():
        for factor, power in monomial:
            part = part * product_of([(atom("box", *factor.args), power)])
        boxed.append(part)
    return total(boxed)


def with_logs_apart(value: Scalar) -> Scalar:
    """With log(2·r·x) as log(2) + log(r) + log(x), if r is not negative, so that equal parts cancel."""

    def apart(argument: Scalar) -> Scalar:
        first, *others = terms_of(argument)
        shared = [item for item in first if all(item in other for other in others)]
        outside = [(factor, power) for factor, power in shared if -1 not in signs(factor.value)]
        (rest,) = split(argument, dict(outside).__contains__).values()
        number = abs(primitive(rest)[0])
        logs = total(log(product_of([(factor, 1)])) * fmpq(power) for factor, power in outside)
        return logs + log(number) + log(rest * (1 / number))

    logs = [
        factor for factor, degree in _natural_degrees(value).items() if factor.op == "log" and degree == 1
    ]
    return with_atoms(value, {factor: apart(factor.args[0]) for factor in logs}) if len(logs) > 1 else value


def with_simple_fractions(value: Scalar, layout: Layout) -> Scalar:
    """With 1/(m·(1 + m/r)) as r/(m·(r + m)), unless the user wrote that fraction within a fraction."""

    def is_compound(factor: Atom, power: Exponent) -> bool:
        return (
            factor.op == "base"
            and type(power) is int
            and any(inner < 0 and f.op != "exp" for f, inner in factors_in(factor.args[0]))
            and not layout.spelling.as_written(factor.args[0])
        )

    if not any(starmap(is_compound, factors_in(value))):
        return value
    parts = []
    for monomial, number in terms_of(value).items():
        term = monomial_value(monomial) * number
        parts.append(_in_lowest_terms(term) if any(starmap(is_compound, monomial)) else term)
    return total(parts)


def with_odds(value: Scalar) -> Scalar:
    """With sigmoid(a - log(S)) as exp(a)/(exp(a) + S), which is how a choice among several is written."""
    calls = [factor for factor, degree in _natural_degrees(value).items() if factor.function is SIGMOID]
    if not any(inner.op == "log" for factor in calls for inner, _ in factors_in(factor.args[0])):
        return value
    fractions = {factor: raised(1 + exp(-factor.args[0]), -1) for factor in calls}
    parts = [with_atoms(part, fractions) for part in unrelated_parts(value)]
    return total(map(_in_lowest_terms, parts)) + terms_of(value).get((), ZERO)


def _in_lowest_terms(value: Scalar) -> Scalar:
    fraction = lowest_terms(value)
    return prod(starmap(raised, fraction[1].items()), start=fraction[0]) if fraction else value


def _natural_degrees(value: Scalar) -> dict[Atom, int]:
    """The highest power of each atom whose powers are all natural numbers."""
    others = {factor for factor, power in factors_in(value) if type(power) is not int or power < 0}
    degrees: dict[Atom, int] = {}
    for factor, power in factors_in(value):
        if factor not in others:
            degrees[factor] = max(int(power), degrees.get(factor, 0))
    return dict(sorted(degrees.items(), key=lambda item: item[0].order))


def with_best_signs(value: Poly, layout: Layout) -> Scalar:
    """With Phi(x) as 1 - Phi(-x), and the like, wherever that is shorter or is how the user wrote it."""

    def mirrors(value: Scalar) -> dict[Atom, Scalar]:
        return {
            factor: 2 * factor.function.centre - atom(factor.op, -factor.args[0]).value
            for factor, degree in _natural_degrees(value).items()
            if factor.function and factor.function.centre and degree <= 3
        }

    length = layout.rough_length
    best: Scalar = value
    if not any(factor.function and factor.function.centre for factor, _ in factors_in(value)):
        return value
    while 0 < len(options := mirrors(best)) <= _MOST_MIRRORED:
        # In a difference, turning one call adds a constant that turning the other takes away again.
        shorter = {
            f: new
            for f, new in options.items()
            if length(new - terms_of(new).get((), ZERO)) < length(f.value) + 1
        }
        turns = [{factor: new} for factor, new in options.items()] + [shorter] * (1 < len(shorter) <= 6)
        turned = min((with_atoms(best, turn) for turn in turns), key=length)
        if length(turned) >= length(best):
            break
        best = turned
    return best


def in_known_sums(value: Poly, layout: Layout, slack: int = 0) -> Scalar | None:
    """In powers of the one sum, such as 1 + r, that shortens it most. None if there is no such sum.

    With ``slack``, the result may be so many characters longer.
    """
    degrees = {
        factor: degree for factor, degree in _natural_degrees(value).items() if degree <= _HIGHEST_DEGREE
    }
    is_long_and_linear = len(value.terms) > _LONGEST_LINEAR and max(degrees.values(), default=0) < 2
    if len(value.terms) < 3 or is_long_and_linear or is_constant(value):
        return None
    boxed, best, least = as_brackets(value), None, layout.rough_length(value) + slack
    for known, pivot in _pivots(value, degrees, layout):
        slope = known.terms[((pivot, 1),)]
        inverted = (atom("box", known).value - (known - pivot.value * slope)) * (1 / slope)
        candidate = with_atoms(_rescaled(boxed, known), {pivot: inverted})
        if len(terms_of(candidate)) < len(value.terms) and (length := layout.rough_length(candidate)) < least:
            best, least = candidate, length
    return best


def _pivots(value: Poly, degrees: dict[Atom, int], layout: Layout) -> Iterator[tuple[Poly, Atom]]:
    """Sums worth trying, each with an atom that it can be solved for."""
    written = layout.spelling.brackets
    sums = [*written.values(), *(f.args[0] for f, _ in factors_in(value) if is_bracket(f) and f.op == "base")]
    sums += [1 + factor.value * sign for factor, degree in degrees.items() if degree > 1 for sign in (1, -1)]
    present = {factor for factor, _ in factors_in(value)}
    sums = [known for known in sums if all(factor in present for factor, _ in factors_in(known))]
    for known in {primitive(known)[1]: known for known in reversed(sums)}.values():
        uses = [factor for factor, _ in factors_in(known)]
        if type(known) is Poly and len(known.terms) < len(value.terms):
            lone = [f for f in uses if ((f, 1),) in known.terms and uses.count(f) == 1 and f.op != "box"]
            # Solving for an atom multiplies out a power of the sum's other terms.
            highest = _HIGHEST_DEGREE if len(known.terms) == 2 else 6
            fitting = [
                f
                for f in lone
                if 0 < degrees.get(f, 0) <= highest and _divides_part(known, f, degrees[f], value)
            ]
            yield from ((known, pivot) for pivot in fitting[:2])


def _divides_part(known: Poly, pivot: Atom, degree: int, value: Poly) -> bool:
    """Whether a term with the pivot's highest power stands beside those that the whole sum would bring."""
    for monomial in value.terms:
        if (pivot, degree) in monomial:
            cofactor = product_of((factor, power - (factor is pivot)) for factor, power in monomial)
            if terms_of(known * cofactor).keys() <= value.terms.keys():
                return True
    return False


def _rescaled(value: Scalar, known: Poly) -> Scalar:
    """With each whole power of a multiple of the sum as a power of the sum itself."""
    scale, bare = primitive(known)
    parts = []
    for monomial, part in split(value, lambda f: f.op == "box" and primitive(f.args[0])[1] == bare).items():
        for factor, power in monomial:
            if type(power) is int:
                ratio: fmpq = primitive(factor.args[0])[0] / scale
                part = part * ratio**power * product_of([(atom("box", known), power)])
            else:
                part = part * product_of([(factor, power)])
        parts.append(part)
    return total(parts)
