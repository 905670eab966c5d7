"""Any defined function on scalars.

A few functions have laws of their own, such as exp(a + b) = exp(a)·exp(b). For all others the definition says
what can be done: undo an inverse, reflect a negative argument, spell the function out, or ask SymPy for a
special value. What is left becomes an atom.
"""

from collections.abc import Sequence

import sympy

from symrsv.core.budget import spend
from symrsv.core.floats import ball
from symrsv.core.functions import Definition, definition
from symrsv.core.functions.fallbacks import LARGEST_EXACT, is_sympys, numeric_value
from symrsv.core.precision import working_precision
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra import logic  # noqa: F401 (it adds the laws of the functions with corners)
from symrsv.exact.algebra.bounds import FIRST_PRECISION, bounds
from symrsv.exact.algebra.functions import LAWS, pi, reflected, undone
from symrsv.exact.algebra.kinds import Kind, register
from symrsv.exact.algebra.polynomial import Poly, Scalar, atom, is_constant, rational

_LARGEST_SPECIAL = 20_000  # past this, SymPy would take long over factorials and their like
_LARGEST_ORDER = 100  # SymPy spells lowergamma(n, x) out as a sum of n terms


def call(name: str, *args: Scalar) -> Scalar:
    """The function with this name. The caller has checked that the arguments are in its domain."""
    function = definition(name)
    if law := LAWS.get(function):
        return law(*args)
    if len(args) == 1 and (inner := undone(function, args[0])) is not None:
        return inner
    if function.expansion:
        from symrsv.exact.algebra.reading import applied  # which calls back for the functions that it meets

        return applied(function.expansion, *args)
    special = _special_value(function, args)
    return reflected(function, *args) if special is None else special


def _special_value(function: Definition, args: Sequence[Scalar]) -> Scalar | None:
    """What SymPy makes of plain arguments, such as pi/4 of atan(1)."""
    plain = [_plain_number(arg, any_rational=function.domain is None) for arg in args]
    if not args or any(number is None for number in plain):
        return None
    if (
        is_sympys(function.form)
        and not function.enclosure
        and any(abs(n) > LARGEST_EXACT for n in plain if n)
    ):
        return None
    if function.enclosure and len(args) > 1 and any(abs(n) > _LARGEST_ORDER for n in plain if n):
        return None
    from symrsv.exact.algebra.reading import Reader

    spend(100)
    with working_precision(FIRST_PRECISION):
        try:
            value = sympy.S(function.form(*plain))
        except (ArithmeticError, ValueError, TypeError):  # outside the domain
            return ZERO
    if value.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I):
        return ZERO if value.is_Atom else None
    return None if isinstance(function.form, type) and value.has(function.form) else Reader()(value)


def _plain_number(value: Scalar, any_rational: bool) -> sympy.Expr | None:
    if type(value) is not Poly:
        is_plain = (any_rational or value.q <= 2) and abs(value) <= _LARGEST_SPECIAL
        return rational(value) if is_plain else None
    if (
        len(value.terms) == 1
        and value == pi() * (turns := next(iter(value.terms.values())))
        and 12 % turns.q == 0
    ):
        return rational(turns) * sympy.pi
    return None


def outside_domain(function: Definition, args: Sequence[Scalar]) -> Scalar:
    """For a function whose domain is unknown, the truth value of its being undefined here."""
    if not all(map(is_constant, args)):
        return atom("outside", *args, tag=function.name).value
    point = []
    for arg in args:
        ends = bounds(arg, 4 * FIRST_PRECISION)
        if not ends.is_finite:
            return ZERO
        point.append(_plain_number(arg, any_rational=True) or sympy.Rational((ends.low + ends.high) / 2))
    spend(500)
    if function.enclosure:
        with working_precision(4 * FIRST_PRECISION):
            return ZERO if function.ball(*map(ball, point)).is_finite() else ONE
    return ONE if numeric_value(function.form, point, FIRST_PRECISION) is sympy.nan else ZERO


register("outside", Kind(binary=True, rebuild=lambda old, args: outside_domain(definition(old.tag), args)))
