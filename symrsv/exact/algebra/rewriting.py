"""Replacing atoms inside scalars."""

from collections.abc import Mapping, Sequence

from symrsv.exact.algebra.calls import call
from symrsv.exact.algebra.functions import power
from symrsv.exact.algebra.polynomial import Atom, Scalar, atom, atoms_within, split, total


def rebuild(old: Atom, args: Sequence[Scalar]) -> Scalar:
    """The atom's operation on other arguments."""
    if old.function:
        return call(old.op, *args)
    if old.kind.rebuild:
        return old.kind.rebuild(old, args)
    return atom(old.op, *args, tag=old.tag, slot=old.slot).value


def with_atoms(value: Scalar, new: Mapping[Atom, Scalar]) -> Scalar:
    """The value with some atoms replaced where they stand outermost."""
    parts = []
    for monomial, part in split(value, new.__contains__).items():
        for factor, exponent in monomial:
            part = part * (new[factor] if exponent == 1 else power(new[factor], exponent))
        parts.append(part)
    return total(parts)


def substitute(values: Sequence[Scalar], replacements: Mapping[Atom, Scalar]) -> list[Scalar]:
    """The values with some random atoms replaced, all at once and however deep they lie."""
    slots = normals = 0
    for replaced in replacements:
        # Whatever holds this atom holds its latest noise.
        slots |= 1 << replaced.slots.bit_length() >> 1
        normals |= 0 if replaced.slots else replaced.normals
    new = dict(replacements)

    def may_change(factor: Atom) -> bool:
        return bool(factor.slots & slots or factor.normals & normals) and factor not in replacements

    for inner in atoms_within(values, may_change):
        args = tuple(with_atoms(arg, new) for arg in inner.args)
        if args != inner.args:
            new[inner] = rebuild(inner, args)
    return [with_atoms(value, new) for value in values]
