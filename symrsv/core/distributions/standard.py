"""A standard draw: a distribution with its location and scale taken out.

``Gamma(k, s)`` is s times the standard gamma draw of shape k, so one draw serves every value of s. The
arguments that cannot be taken out are the draw's *shape*. Formulas take and give SymPy expressions, and one
that is not known is None, which sends an engine down its general route.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from math import inf
from typing import TYPE_CHECKING, Literal, Protocol

import sympy
from sympy import Expr
from sympy.functions.combinatorial.numbers import stirling

from symrsv.core.terms import check_size

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array


class Level(Protocol):
    """Uniform numbers U, in three forms, so that both tails keep their digits."""

    @property
    def score(self) -> Array:
        """The z with Phi(z) = U."""

    @property
    def lower(self) -> Array:
        """U."""

    @property
    def upper(self) -> Array:
        """1 - U."""


class Standard:
    """All that is known of one standard draw X. Every method takes the shape as its last arguments."""

    name: str
    kind: Literal["finite", "count", "continuous"] = "continuous"
    """A finite draw takes the values 0, 1, ..., n, and a count any natural number."""
    is_binary = False
    is_flat = False
    """Whether its density is 1 throughout its support."""
    is_symmetric = False
    """Whether -X has the same distribution."""
    is_additive = False
    """Whether the sum of two such draws is one whose shape is the sum of theirs."""
    nanoseconds: float = 2
    """About how long `array_quantile` takes for one element."""

    support: Callable[..., tuple[Expr, Expr]]
    """The least and greatest value. It takes any kind of number, and its ends rise with the shape."""
    density: Callable[..., Expr]
    """At a point x of the support: the density, or the probability of a discrete value."""
    cdf: Callable[..., Expr]
    """P(X <= x), at a point x of the support."""
    masses: Callable[..., list[Expr]]
    """For a finite draw with so many values, their probabilities. It takes any kind of exact number."""
    array_quantile: Callable[..., Array]
    """The least x with P(X <= x) >= U, for a `Level`."""

    def survival(self, x: Expr, *shape: Expr) -> Expr:
        """P(X > x), at a point of the support. Stating it keeps the digits of the upper tail."""
        return 1 - self.cdf(x, *shape)

    def quantile(self, level: Expr, *shape: Expr) -> Expr | None:
        """The inverse of `cdf`."""
        return None

    def certain(self, *shape: Expr) -> Expr | None:
        """The draw's only value, if the shape plainly leaves it one. It takes any kind of number."""
        return None

    def moment(self, power: Expr, tilt: Expr, *shape: Expr) -> Expr | None:
        """E[X**power * exp(tilt*X)], where it is finite.

        The power is a natural number, unless X is continuous and positive.
        """
        return None

    def partial_moment(self, x: Expr, power: Expr, tilt: Expr, *shape: Expr) -> Expr | None:
        """The part of `moment` from the values up to x, a point of the support."""
        return self.cdf(x, *shape) if power == tilt == 0 else None

    def absorbed(self, rate: Expr, *shape: Expr) -> tuple[Expr, Expr] | None:
        """The c and d for which exp(-rate*exp(-x)) times the density is c times the density of X + d."""
        return None

    def mirrored_moment(self, power: Expr, mirror_power: Expr, *shape: Expr) -> Expr | None:
        """E[X**power * (1 - X)**mirror_power], for a draw whose mirror image has its shape reversed."""
        return None

    def powers(self, *shape: Expr) -> tuple[Expr, Expr]:
        """The open range of p in which E[|X|**p] is finite. Below 0 it is read for positive draws alone."""
        return -sympy.S.One, sympy.oo

    def tilts(self, *shape: Expr) -> tuple[Expr, Expr]:
        """The open range of t in which E[exp(t*X)] is finite. That of t = 0 always is."""
        if inf in map(abs, self.support(*shape)):
            raise NotImplementedError(f"The unbounded draw {self.name} must state its tilts.")
        return -sympy.oo, sympy.oo

    def array_log_density(self, x: Array, *shape: Array) -> Array:
        """The logarithm of `density`."""
        return _kernel(self, "density", len(shape))(x, *shape)

    def array_tails(self, x: Array, *shape: Array) -> tuple[Array, Array]:
        """`cdf` and `survival`."""
        return _kernel(self, "cdf", len(shape))(x, *shape), _kernel(self, "survival", len(shape))(x, *shape)


@cache
def _kernel(standard: Standard, formula: str, size: int) -> Callable[..., Array]:
    from symrsv.core.distributions.kernels import kernel, logarithm

    function = getattr(standard, formula)
    return kernel((lambda *args: logarithm(function(*args))) if formula == "density" else function, 1 + size)


def gamma(x: Expr) -> Expr:
    """SymPy's, except that a large number's, with its thousands of digits, is not worked out."""
    return sympy.gamma(x, evaluate=not (sympy.S(x).is_Rational and abs(x) > 100))


def from_falling_moments(power: Expr, falling: Callable[[int], Expr]) -> Expr:
    """The mean of X**power, given those of X(X - 1)...(X - k + 1)."""
    return sympy.Add(*(stirling(power, k) * falling(k) for k in range(power + 1)))


def from_generating_function(power: Expr, tilt: Expr, generating: Callable[[Expr], Expr]) -> Expr:
    """The mean of X**power * exp(tilt*X), given that of exp(t*X) as a function of t."""
    t = sympy.Dummy("t")
    return generating(t).diff(t, power).subs(t, tilt)


def raised(base: Expr, exponent: Expr) -> Expr:
    """The power, or `TooLarge` where SymPy would work out a number of millions of digits."""
    number = base.as_coeff_Mul()[0]
    if number.is_Rational and exponent.is_Rational:
        check_size((max(abs(number.p), number.q).bit_length() - 1) * abs(int(exponent)))
    return base**exponent
