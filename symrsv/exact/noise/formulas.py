"""The formulas of a draw's definition, which are stated in SymPy, at scalars."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeAlias

import sympy

from symrsv.core.budget import spend
from symrsv.core.distributions import Standard
from symrsv.exact.algebra.polynomial import Poly, Scalar, rational
from symrsv.exact.algebra.reading import Reader
from symrsv.exact.algebra.signs import signs
from symrsv.exact.noise.draws import NoRule

Argument: TypeAlias = Scalar | sympy.Expr
"""A SymPy number is given to the formula as it is, so that a special case can apply."""


def literal(value: Scalar) -> Argument:
    return value if type(value) is Poly else rational(value)


def formula(
    standard: Standard, name: str, *args: Argument, shape: Sequence[Scalar], logs: tuple[int, ...] = ()
) -> Scalar:
    """The method with this name, differentiated ``logs[i]`` times in its i-th argument.

    A derivative in a power is how logarithms come in, since that of x**p is x**p * log(x).
    """
    found = _evaluate(standard, name, args, shape, logs)
    if found[0] is None:
        raise NoRule
    return found[0]


def formula_pair(
    standard: Standard, name: str, *args: Argument, shape: Sequence[Scalar]
) -> list[Scalar | None]:
    """The two values that the method gives, with None for one that is infinite or not known."""
    return (_evaluate(standard, name, args, shape, ()) * 2)[:2]


def _evaluate(
    standard: Standard, name: str, args: Sequence[Argument], shape: Sequence[Scalar], logs: tuple[int, ...]
) -> list[Scalar | None]:
    # A continuous draw's formulas have special cases at whole shapes. A count's serve every rate alike.
    args = [*args, *(map(literal, shape) if standard.kind == "continuous" else shape)]
    if Poly in map(type, args):
        return _read(standard, name, tuple(args), logs)
    return _read_constants(standard, name, tuple(args), logs)


class _WithinDomains(Reader):
    """A definition sees only a symbol for sqrt(2), and may give a formula that does not hold there."""

    def power(self, base: Scalar, exponent: Scalar) -> Scalar:
        if (type(exponent) is Poly or exponent.q != 1) and signs(base) == {-1}:
            raise NoRule
        return super().power(base, exponent)


def _read(
    standard: Standard, name: str, args: tuple[Argument, ...], logs: tuple[int, ...]
) -> list[Scalar | None]:
    literals = tuple(arg if isinstance(arg, sympy.Expr) else None for arg in args)
    places, patterns = _patterns(standard, name, literals, logs)
    read = (_WithinDomains if name == "partial_moment" else Reader)(
        values={place: arg for place, arg in zip(places, args, strict=True) if place.is_Dummy}
    )
    spend(20)
    return [None if pattern is None else read(pattern) for pattern in patterns]


_read_constants = lru_cache(maxsize=4096)(_read)


@lru_cache(maxsize=4096)
def _patterns(
    standard: Standard, name: str, literals: tuple[sympy.Expr | None, ...], logs: tuple[int, ...]
) -> tuple[list[sympy.Expr], list[sympy.Expr | None]]:
    spend(500)
    places = [sympy.Dummy(real=True) if number is None else number for number in literals]
    free = {place: sympy.Dummy(real=True) for place, times in enumerate(logs) if times}
    found = getattr(standard, name)(*(free.get(place, arg) for place, arg in enumerate(places)))
    if found is not None and free:
        derivative = found.diff(*((symbol, logs[place]) for place, symbol in free.items()))
        is_known = not derivative.has(sympy.Derivative, sympy.meijerg)
        found = (
            derivative.xreplace({symbol: places[place] for place, symbol in free.items()})
            if is_known
            else None
        )
    patterns = [
        None if part is None else sympy.S(part) for part in (found if type(found) is tuple else [found])
    ]
    return places, [None if part is None or _is_infinite(part) else _spelled_out(part) for part in patterns]


def _is_infinite(pattern: sympy.Expr) -> bool:
    return pattern.has(sympy.oo, -sympy.oo, sympy.zoo, sympy.nan)


def _spelled_out(pattern: sympy.Expr) -> sympy.Expr:
    return pattern.replace(sympy.binomial, lambda n, k: sympy.ff(n, k) / sympy.factorial(k))
