"""Pickling scalars in time linear in their shared parts, and without deep recursion.

An atom is stored as the call that makes it, so that it comes back as the one object for its value. Pickle
stores each object once. So if the atoms go first, innermost first, each finds its parts already stored.
"""

import copyreg
from collections.abc import Hashable, Iterable

from flint import fmpq

from symrsv.exact.algebra.polynomial import Atom, Monomial, Poly, Scalar, atom, atoms_within


def innermost_first(values: Iterable[Scalar]) -> list[Atom]:
    """All atoms of the values, with those that an atom holds in its tag, as an integral does its
    integrand."""
    found: set[Atom] = set()
    pending = list(values)
    while new := atoms_within(pending, lambda factor: factor not in found):
        found.update(new)
        pending = [part.value for factor in new for part in _parts(factor.tag) if isinstance(part, Atom)]
    # An atom can only have been made after those in it, and its order ends with when it was made.
    return sorted(found, key=lambda factor: factor.order[-1])


def _parts(tag: Hashable) -> Iterable[object]:
    return tag if isinstance(tag, tuple) else getattr(tag, "__dict__", {}).values()


def _atom(op: str, args: tuple[Scalar, ...], tag: Hashable, slot: int | None) -> Atom:
    return atom(op, *args, tag=tag, slot=slot)


def _poly(terms: list[tuple[Monomial, fmpq]]) -> Poly:
    """The order of atoms may differ in another process."""
    return Poly({tuple(sorted(monomial, key=lambda f: f[0].order)): c for monomial, c in terms})


copyreg.pickle(Atom, lambda factor: (_atom, (factor.op, factor.args, factor.tag, factor.slot)))
copyreg.pickle(Poly, lambda value: (_poly, (list(value.terms.items()),)))
