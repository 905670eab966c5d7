"""All that is known of one function, in one object that every engine asks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from math import inf
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import sympy
from flint import arb, fmpq

from symrsv.core.functions.fallbacks import approximate_ball, lambdified
from symrsv.core.terms import Apply, Term

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[np.float64]"
Form: TypeAlias = Callable[..., sympy.Expr]
Shape: TypeAlias = Literal["smooth", "corner", "jump", "unknown"]


class Span(NamedTuple):
    """An interval. ``ends`` says which ends belong to it, as in "[)". A finite end is exact."""

    low: float | sympy.Expr = -inf
    high: float | sympy.Expr = inf
    ends: Literal["()", "[)", "(]", "[]"] = "()"

    @property
    def has_low(self) -> bool:
        return self.ends[0] == "["

    @property
    def has_high(self) -> bool:
        return self.ends[1] == "]"

    def holds(self, x: Array) -> "NDArray[np.bool_]":
        low, high = float(self.low), float(self.high)
        above = x >= low if self.has_low or low == -inf else x > low
        return above if high == inf else above & (x <= high if self.has_high else x < high)


REALS = Span()
POSITIVE = Span(0, inf)
NOT_NEGATIVE = Span(0, inf, "[)")


@dataclass(frozen=True, eq=False)
class Definition:
    """A real function. Whatever is left out is taken to be unknown, and is never guessed."""

    name: str
    """Its name in model text, and the ``op`` of an `Apply`."""
    form: Form
    """Its SymPy class, or else a function that builds its SymPy expression."""
    arity: tuple[int, int | None] = (1, 1)
    """The least and the greatest number of arguments."""
    domain: Span | None = None
    """Where the first argument must lie, with whole numbers for ends. If that is unknown, the function is
    undefined wherever its value is not a finite real number."""
    condition: Callable[..., Term] | None = None
    """What else valid arguments satisfy, as a truth value of their terms."""
    fault: str = ""
    """What goes wrong outside the domain, as a clause."""
    range: Span = REALS
    """Where its values lie. A function with an inverse takes every one of them."""
    direction: Literal[1, 0, -1] = 0
    """1 if it never falls and -1 if it never rises, in every argument. With an inverse, strictly so."""
    inverse: Form | None = None
    """The argument that gives a value, as a SymPy expression of that value."""
    shape: Shape = "unknown"
    """Within the domain. A "jump" lies only where the first argument is a whole number, so a function that
    jumps elsewhere is "unknown"."""
    centre: fmpq | None = None
    """The c for which f(-x) = 2c - f(x), which is 0 for an odd function."""
    is_even: bool = False
    outward: Literal[1, 0, -1] = 0
    """For an even function, 1 if it strictly rises with the size of its argument and -1 if it so falls."""
    positive_on: Span | None = None
    """Arguments for which it is positive, where its range does not say so."""
    is_whole: bool = False
    """Whether its values are whole numbers."""
    expansion: Form | None = None
    """The same function in terms of others, if exact results should be written in those."""
    exact: Callable[..., Fraction | float] | None = None
    """Its code on fractions, if it keeps them rational."""
    kernel: Callable[..., Array] | str | None = None
    """Its code on arrays, or where to find that, as in "scipy.special:ndtr". By default it is lambdified."""
    enclosure: Callable[..., arb] | None = None
    """Its code on balls, whose result holds every value that the function takes on them."""

    @property
    def is_partial(self) -> bool:
        """Whether it may be undefined for some real arguments."""
        return self.domain != REALS or self.condition is not None

    @property
    def reason(self) -> str:
        """Why a value is undefined, as a clause."""
        return self.fault or f"{self.name} is not a finite real number there"

    def arity_fault(self, count: int) -> str | None:
        """What to tell someone who gives it ``count`` arguments, if that is wrong."""
        least, most = self.arity
        if least <= count and (most is None or count <= most):
            return None
        wanted = f"{least} or more" if most is None else least if least == most else f"{least} to {most}"
        return f"{self.name} takes {wanted} argument{'s' * (wanted != 1)}."

    def conditions(self, args: Sequence[Term]) -> list[Term]:
        """Truth values that valid arguments satisfy. They are all of them, unless `domain` is None."""
        tests: list[Term] = []
        if self.domain and self.domain.low != -inf:
            tests.append(Apply(">=" if self.domain.has_low else ">", (args[0], fmpq(int(self.domain.low)))))
        if self.domain and self.domain.high != inf:
            tests.append(Apply("<=" if self.domain.has_high else "<", (args[0], fmpq(int(self.domain.high)))))
        return [*tests, self.condition(*args)] if self.condition else tests

    def derivative(self, place: int = 0, count: int = 1) -> sympy.Lambda:
        """The derivative in one of ``count`` arguments, by SymPy."""
        args = _arguments(count)
        return sympy.Lambda(args, (self.expansion or self.form)(*args).diff(args[place]))

    def ball(self, *args: arb) -> arb:
        """The value on balls, at the working precision. It is not finite where it may be undefined.

        Without an `enclosure`, the radius is estimated from SymPy's values, and proves nothing.
        """
        return self.enclosure(*args) if self.enclosure else approximate_ball(self.form, args)

    @cached_property
    def array(self) -> Callable[..., Array]:
        """The function on arrays of floats. It gives nan where it is undefined, or an argument is nan."""
        import numpy as np

        if self.arity == (0, 0):
            constant = np.array(float(self.form()))[()]
            return lambda: constant
        kernel = resolve_name(self.kernel) if isinstance(self.kernel, str) else self.kernel
        function, domain = kernel or lambdified(self.name, self.expansion or self.form), self.domain
        if domain == REALS:
            return function

        def within_domain(*args: Array) -> Array:
            value = function(*args)
            # With a known domain, an infinite value is only an overflow.
            valid = domain.holds(args[0]) if domain else np.isfinite(value)
            return value if np.all(valid) else np.where(valid, value, np.nan)

        return within_domain

    def __reduce__(self) -> tuple[Callable[[str], "Definition"], tuple[str]]:
        return resolve_name("symrsv.core.functions:definition"), (self.name,)


@cache
def _arguments(count: int) -> tuple[sympy.Dummy, ...]:
    return tuple(sympy.Dummy(f"x{place}", real=True) for place in range(count))
