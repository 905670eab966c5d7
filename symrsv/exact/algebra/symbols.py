"""The atoms that stand for something named: parameters, categories, switches and undefined functions."""

from math import inf
from typing import NamedTuple, TypeAlias

from flint import fmpq

from symrsv.core.assumptions import Assumption
from symrsv.core.symbols import CategoryName, switch
from symrsv.exact.algebra.intervals import Interval, as_fraction
from symrsv.exact.algebra.kinds import LABELLED, PARAMETRIC, Kind, register
from symrsv.exact.algebra.polynomial import Atom, Scalar, atom

NamedMonomial: TypeAlias = tuple[tuple[str, int], ...]


class Link(NamedTuple):
    """That a polynomial in several parameters is not negative, such as ``high - low`` or ``1 - p - q``."""

    terms: tuple[tuple[NamedMonomial, fmpq], ...]
    is_strict: bool


class Known(NamedTuple):
    """A parameter, with all that is known of it. As the atom's tag, this goes wherever the atom does."""

    name: str
    assumption: Assumption = Assumption()
    links: frozenset[Link] = frozenset()

    def __str__(self) -> str:
        return self.name  # so that atoms keep their order whatever is assumed

    def __hash__(self) -> int:
        return hash(self.name)


def parameter(known: Known) -> Scalar:
    return atom("parameter", tag=known).value


def label(text: str) -> Scalar:
    return atom("label", tag=text).value


def undefined_call(name: str, *args: Scalar) -> Scalar:
    return atom("call", *args, tag=name).value


def is_whole(factor: Atom) -> bool:
    """Whether the atom's values are known to be whole numbers."""
    if factor.op == "parameter":
        return factor.tag.assumption.integer
    return factor.function.is_whole if factor.function else factor.binary or factor.kind.whole


def _assumed_interval(factor: Atom, _: list[Interval]) -> Interval:
    known: Assumption = factor.tag.assumption
    low, high, is_open = known.low, known.high, (known.low_open, known.high_open)
    if known.integer:
        low = low if low is None else fmpq(low.floor() + 1 if known.low_open else low.ceil())
        high = high if high is None else fmpq(high.ceil() - 1 if known.high_open else high.floor())
        is_open = False, False
    return Interval(
        -inf if low is None else as_fraction(low), inf if high is None else as_fraction(high), *is_open
    )


register(
    "parameter", Kind(PARAMETRIC, bounds=_assumed_interval, write=lambda a, write: write.symbol(a.tag.name))
)
register("label", Kind(LABELLED, write=lambda a, _: CategoryName.of(a.tag)))
register("switch", Kind(binary=True, write=lambda a, _: switch(*a.tag)))
register("call", Kind(PARAMETRIC, write=lambda a, write: write.function(a.tag)(*map(write, a.args))))
