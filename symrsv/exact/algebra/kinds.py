"""What the algebra knows of each kind of atom that is not a function's call.

Whoever makes a kind of atom registers it. Of one that is not registered nothing is known: it has no bounds,
its arguments are replaced without simplifying it, and it cannot be part of a result.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from symrsv.exact.algebra.intervals import End, Interval

if TYPE_CHECKING:
    import sympy

    from symrsv.exact.algebra.expressions import Writer
    from symrsv.exact.algebra.polynomial import Atom, Scalar

# What an atom may contain, however deep.
PARAMETRIC, VARIABLE, LABELLED, PARTIAL = 1, 2, 4, 8


@dataclass(frozen=True)
class Kind:
    flags: int = 0
    """What it is itself, apart from its arguments."""
    binary: bool = False
    """Whether it is 0 or 1, and so equals its own square."""
    whole: bool = False
    """Whether its values are whole numbers."""
    positive: bool = False
    bounds: "Callable[[Atom, list[Interval]], Interval | tuple[End, End]] | None" = None
    """Where it lies, given where its arguments do."""
    rebuild: "Callable[[Atom, Sequence[Scalar]], Scalar] | None" = None
    """Its value with other arguments, if that may be simpler than a new atom."""
    write: "Callable[[Atom, Writer], sympy.Basic] | None" = None


UNKNOWN = Kind()
KINDS: dict[str, Kind] = {}


def register(op: str, kind: Kind) -> None:
    KINDS[op] = kind


def _alias(_: "Atom", args: list[Interval]) -> Interval:
    return args[0]


# A sum kept in brackets: "base" multiplies out as soon as its power is whole, and "box" never does.
for _op in ("base", "box"):
    register(
        _op, Kind(bounds=_alias, rebuild=lambda _, args: args[0], write=lambda a, write: write(a.args[0]))
    )
# What the polynomial methods solve for.
register("variable", Kind(VARIABLE))
register("flag", Kind(VARIABLE, binary=True))
