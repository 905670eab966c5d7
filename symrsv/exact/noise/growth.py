"""Which means surely exist, by how fast a value can grow with its noise.

``exp(2*z)`` is the exponential of something linear in a normal, and so has every moment. ``1/z`` and
``exp(z**2)`` are *wild*: they may have no mean, so theirs is checked. No wild value passes for tame.
"""

from enum import IntEnum
from functools import cache
from math import inf

import sympy

from symrsv.core.distributions import STANDARDS, Standard
from symrsv.exact.algebra.bounds import bounds
from symrsv.exact.algebra.polynomial import Atom, Exponent, Monomial, Scalar, is_noisy, is_random, terms_of
from symrsv.exact.noise.draws import standard_of


class Growth(IntEnum):
    BOUNDED = 0
    LINEAR = 1
    """At most linear in draws for which every exp(t·x) has a mean."""
    MODERATE = 2
    """Every power has a mean."""
    WILD = 3


_NO_FASTER = ("abs", "min", "max", "floor", "ceil", "base", "box", "whole")
"""What grows no faster than its arguments."""


class Growths:
    """Remembers the growth of each power of an atom."""

    def __init__(self) -> None:
        self.known: dict[tuple[Atom, Exponent], Growth] = {}

    def is_tame(self, monomial: Monomial) -> bool:
        return all(self._of_factor(item) < Growth.WILD for item in monomial if is_noisy(item[0]))

    def _of_scalar(self, value: Scalar) -> Growth:
        fastest = Growth.BOUNDED
        for monomial in terms_of(value):
            rates = [self._of_factor(item) for item in monomial if is_noisy(item[0])]
            fastest = max(fastest, *rates, Growth.MODERATE if sum(rates) > 1 else Growth.BOUNDED)
        return fastest

    def _of_factor(self, item: tuple[Atom, Exponent]) -> Growth:
        if (growth := self.known.get(item)) is None:
            growth = self.known[item] = self._of_power(*item)
        return growth

    def _of_power(self, factor: Atom, power: Exponent) -> Growth:
        if factor.op == "exp":
            inside = self._of_scalar(factor.args[0])
            if inside <= Growth.LINEAR:
                return Growth.MODERATE if inside else inside
            return Growth.BOUNDED if type(bounds(factor.args[0] * power).high) is not float else Growth.WILD
        if power < 0:
            low, high = bounds(factor.value)
            return Growth.BOUNDED if low > 0 or high < 0 else Growth.WILD
        growth = self._of_atom(factor)
        return Growth.MODERATE if growth == Growth.LINEAR and power > 1 else growth

    def _of_atom(self, factor: Atom) -> Growth:
        if factor.binary or factor.op in ("cell", "mark"):
            return Growth.BOUNDED
        if standard := standard_of(factor):
            return self._of_draw(standard, factor.args)
        if factor.op == "at score":
            return self._of_draw(STANDARDS[factor.tag], factor.args[1:])
        if (
            factor.op == "call"
        ):  # whether it has a mean depends on the function, which is the user's to choose
            return Growth.MODERATE
        function = factor.function
        if function and not function.is_partial and inf not in map(abs, function.range[:2]):
            return Growth.BOUNDED
        inside = max(map(self._of_scalar, factor.args[1:] if factor.op == "if" else factor.args))
        if factor.op in _NO_FASTER or factor.op == "if":
            return inside
        if factor.op == "log" and bounds(factor.args[0]).low > 0:
            return inside
        is_total = function is not None and not function.is_partial
        return Growth.BOUNDED if is_total and inside == Growth.BOUNDED else Growth.WILD

    def _of_draw(self, standard: Standard, shape: tuple[Scalar, ...]) -> Growth:
        growth, highest = _of_standard(standard, len(shape)), standard.support(*shape)[1]
        if highest != inf:
            return self._of_scalar(highest) if is_random(highest) else growth
        if not any(map(is_random, shape)):
            return growth
        # The moments of an additive draw are polynomials in its shape.
        return max(Growth.MODERATE, *map(self._of_scalar, shape)) if standard.is_additive else Growth.WILD


@cache
def _of_standard(standard: Standard, size: int) -> Growth:
    shape = [sympy.Dummy(positive=True) for _ in range(size)]
    if inf not in map(abs, standard.support(*shape)):
        return Growth.BOUNDED
    if standard.tilts(*shape) == (-sympy.oo, sympy.oo):
        return Growth.LINEAR
    return Growth.MODERATE if standard.powers(*shape)[1] is sympy.oo else Growth.WILD
