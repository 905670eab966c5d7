"""Choosing the one combination of normals to integrate over, where no rule takes their mean.

``sigmoid(a + 3*z1 + 4*z2)`` reads two normals but only one direction among them. With w = (3·z1 + 4·z2)/5,
which is again a standard normal, it is ``sigmoid(a + 5*w)``. Any other factor gets z1 and z2 as their part
along w plus a remainder that is independent of w, and the rules may yet average that remainder out.
"""

from collections import Counter
from collections.abc import Iterator

from symrsv.core.terms import ONE
from symrsv.exact.algebra.factoring import cancelled
from symrsv.exact.algebra.functions import exp, inverse, sqrt
from symrsv.exact.algebra.polynomial import (
    Atom,
    Monomial,
    Scalar,
    atom,
    atoms_within,
    factors_in,
    from_terms,
    monomial_value,
    product_of,
    split,
    terms_of,
    total,
)
from symrsv.exact.algebra.rewriting import rebuild, substitute
from symrsv.exact.noise.draws import NORMAL
from symrsv.exact.noise.gaussian import Direction, dot, has_length, linear_form, ratio_of, simple_form
from symrsv.exact.noise.moments import Watch

_MOST_TURNS = 4
"""Past so many variables, normals are held as they are. That surely ends, whatever fails to cancel."""


def hold_one_normal(monomial: Monomial, held: int, free_slot: int, watch: Watch) -> tuple[Scalar, int]:
    """A scalar with the monomial's law, and the slot of the normal in it that is best left to an integral."""
    hard = [(factor, power) for factor, power in monomial if simple_form(factor, power, held) is None]
    if any(factor.op == "exp" for factor, _ in hard):
        hard += [item for item in monomial if item[0].op == "exp" and item not in hard]
    directions = list(_directions(product_of(hard), held)) if hard else [(True, _among_steps(monomial, held))]
    # Once the normals that enter in products are held, what is left is often linear, and so one variable.
    _, direction = min(directions, key=lambda item: (item[0], len(item[1]), min(map(_slot, item[1]))))
    is_alone = len(directions) == len(monomial) == 1 and bool(hard) and directions[0][0]
    if len(direction) == 1 or held.bit_count() >= _MOST_TURNS or not (is_alone or has_length(direction)):
        return monomial_value(monomial), min(map(_slot, direction))
    if not is_alone:
        watch(list(direction.values()))
    return _turned(monomial, direction, atom(NORMAL, slot=free_slot).value, held), free_slot


def _slot(normal: Atom) -> int:
    return normal.normals.bit_length() - 1


def _directions(value: Scalar, held: int) -> Iterator[tuple[bool, Direction]]:
    """The directions in which the value changes, each with whether it enters some argument linearly."""

    def is_free(factor: Atom) -> int:
        return factor.normals & ~held

    within = atoms_within([value], is_free)
    normals = [inner for inner in within if inner.op == NORMAL]
    for polynomial in [value, *(arg for inner in within if inner.op != "exp" for arg in inner.args)]:
        rows: dict[Monomial, Direction] = {}
        for z in normals:
            for monomial, slope in split(_slope(polynomial, z), is_free).items():
                rows.setdefault(monomial, {})[z] = slope
        yield from ((not monomial, direction) for monomial, direction in rows.items())


def _slope(value: Scalar, z: Atom) -> Scalar:
    """The derivative in z, through powers and exponentials alone."""
    parts = []
    for monomial, coefficient in terms_of(value).items():
        for factor, power in monomial:
            if factor is z or (factor.op == "exp" and factor.normals & z.normals):
                inner = inverse(z.value) if factor is z else _slope(factor.args[0], z)
                parts.append(from_terms({monomial: coefficient * power}) * inner)
    return total(parts)


def _among_steps(monomial: Monomial, held: int) -> Direction:
    """For too many correlated steps: what they share, if that is little, and otherwise one of them."""
    forms = [
        simple_form(factor, power, held) for factor, power in monomial if factor.op not in (NORMAL, "exp")
    ]
    powers = [int(power) for factor, power in monomial if factor.op not in (NORMAL, "exp")]
    steps = [form[1] for form, power in zip(forms, powers, strict=True) if form for _ in range(power)]
    uses = Counter(z for step in steps for z in step)
    shared = [part for step in steps if (part := {z: slope for z, slope in step.items() if uses[z] > 1})]
    if not shared:
        return {next(z for step in steps if not has_length(step) or step is steps[-1] for z in step): ONE}
    if all(ratio_of(part, shared[0]) is not None for part in shared):
        return shared[0]
    if sum(times > 1 for times in uses.values()) <= len(shared) - 2:
        return {uses.most_common(1)[0][0]: ONE}
    return min((step for step in steps if any(uses[z] > 1 for z in step)), key=len)


def _turned(monomial: Monomial, direction: Direction, w: Scalar, held: int) -> Scalar:
    """The monomial with ``direction·z`` as its length times w."""
    square = dot(direction, direction)
    length, new = sqrt(square), dict[Atom, Scalar]()
    normals = sum(z.normals for z in direction)

    def converted(value: Scalar) -> Scalar:
        # Most arguments lie along the direction, and need no remainder that would only cancel.
        if form := linear_form(value, held):
            inside = {z: slope for z, slope in form[1].items() if z in direction}
            if (ratio := ratio_of(inside, direction)) is not None:
                along = total(z.value * slope for z, slope in inside.items())
                return value - along + cancelled(ratio) * length * w
        if any(factor in direction and factor not in new for factor, _ in factors_in(value)):
            move = w * inverse(length) - total(z.value * s for z, s in direction.items()) * inverse(square)
            new.update({z: z.value + slope * move for z, slope in direction.items()})
        parts = []
        # An exponential of a sum is held as a product, but only the whole sum lies along the direction.
        for exponentials, rest in split(value, lambda f: f.op == "exp" and f.normals & normals).items():
            outermost = {factor: new[factor] for factor, _ in factors_in(rest) if factor in new}
            exponent = total(factor.args[0] * power for factor, power in exponentials)
            parts.append(substitute([rest], outermost)[0] * (exp(converted(exponent)) if exponent else ONE))
        return cancelled(total(parts))

    for inner in atoms_within([monomial_value(monomial)], lambda factor: factor.normals & normals):
        if inner.op not in (NORMAL, "exp"):
            new[inner] = rebuild(inner, [converted(arg) for arg in inner.args])
    return converted(monomial_value(monomial))
