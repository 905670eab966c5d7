"""The one way from an exact value to a float, with certain digits.

A *ball* (python-flint's `arb`) is a midpoint with a radius that is proved to hold the true value. Take
``exp(300)*(1 - Phi(25))``. With 80 bits, ``1 - Phi(25)`` is 0 ± 1e-24, so the product is 0 ± 1e106. The
radius shows that no digit is known, and the formula is worked out again with more bits until enough are.

Each distinct part of a formula is visited once. SymPy's own `evalf` walks a formula as a tree, which takes
exponential time where a value such as a node's is used twice at each level.
"""

import math
from collections.abc import Callable
from functools import reduce
from operator import add, mul

import sympy
from flint import arb, ctx, fmpq

from symrsv.core.budget import spend
from symrsv.core.deferred import Deferred
from symrsv.core.functions import of_class
from symrsv.core.precision import working_precision

FLOAT_BITS = 60
"""The accuracy that is aimed at: a float's 53 bits, and a few to round them."""
LEAST_BITS = 40
"""The accuracy that a float must have, about twelve digits. Only a quadrature gives less than is aimed at."""
_PRINTED_BITS = 22
"""Six digits, and a little more."""
_NEARLY_NOTHING = 1e-11
"""The radius that is left about 0 where quadratures in several variables cancel."""

_FIRST_PRECISION, _PAST_CANCELLING, _LAST_PRECISION = 96, 6_000, 100_000
_NOTHING = arb((1, -4000))
"""A ball about 0 that is this small counts as 0. No precision could prove that ``log(6) - log(2*3)`` is."""


class NotANumber(Exception):
    """The value has a symbol in it, or a part that no ball can hold."""


def refine(evaluate: Callable[[], arb], bits: int = FLOAT_BITS) -> arb | None:
    """The ball that ``evaluate`` gives at the least precision that makes ``bits`` bits certain.

    If more precision stops helping, this is the best ball found, or None if there was no finite one.
    """
    best, working = None, max(_FIRST_PRECISION, bits + 32)
    while working <= _LAST_PRECISION:
        with working_precision(working):
            try:
                found = evaluate()
            except NotANumber:
                return None
            if found.is_finite():
                if found.rel_accuracy_bits() >= bits:
                    return found
                if found.contains(0) and found.rad() < _NOTHING:
                    return arb(0)
                is_stuck = best is not None and 2 * found.rad() > best.rad()
                # Where terms cancel, the radius can stand still for a while and then fall again.
                if is_stuck and (found.rel_accuracy_bits() >= _PRINTED_BITS or working > _PAST_CANCELLING):
                    break
                best = found
        working *= 4
    return best


def enclosure(value: object, bits: int = FLOAT_BITS) -> arb | None:
    """A ball around a real constant; None for a formula, or for anything else that is no finite number."""
    if isinstance(value, Deferred):
        return value.enclosure(bits)
    if isinstance(value, arb):
        return value if value.is_finite() else None
    if isinstance(value, int | float):
        return arb(value) if isinstance(value, int) or math.isfinite(value) else None
    if isinstance(value, fmpq):
        return refine(lambda: arb(value), bits)
    return refine(lambda: ball(value), bits) if isinstance(value, sympy.Expr) else None


def as_float(value: object) -> float | None:
    """The value as a float with at least twelve right digits, where there is one.

    >>> as_float(sympy.log(sr.Phi(-39)) - sympy.log(sr.Phi(-40)))
    39.525285...
    """
    if isinstance(value, sympy.Rational | fmpq):
        numerator, denominator = int(value.p), int(value.q)
        if abs(numerator.bit_length() - denominator.bit_length()) < 1000:
            return numerator / denominator
    found = enclosure(value)
    if found is None:
        return None
    if found.rel_accuracy_bits() < LEAST_BITS:
        # Quadratures that cancel leave a little radius about 0.
        return 0.0 if found.contains(0) and found.rad() < 2.0**-LEAST_BITS else None
    return float(found) if math.isfinite(float(found)) else None


def rounded_float(value: object) -> float | None:
    """As `as_float`, for showing a value: one with only six to twelve certain digits is rounded to those."""
    if (number := as_float(value)) is not None or (found := enclosure(value)) is None:
        return number
    if (bits := found.rel_accuracy_bits()) < _PRINTED_BITS:
        return 0.0 if found.contains(0) and found.rad() < _NEARLY_NOTHING else None
    return float(f"{float(found):.{int(bits * math.log10(2))}g}") if math.isfinite(float(found)) else None


def ball(expr: sympy.Basic, known: dict[int, arb] | None = None) -> arb:
    """The ball of a constant at the working precision. Where the value is undefined, it is not finite.

    ``known`` holds the balls of parts by their `id`, and may be shared between formulas that stay alive.
    A truth value is 1 or 0, and a ball around both where the precision does not decide it.
    """
    known = {} if known is None else known
    pending = [expr]
    while pending:
        part = pending[-1]
        if id(part) in known:
            pending.pop()
            continue
        operands = _operands(part, known)
        if missing := [operand for operand in operands if id(operand) not in known]:
            pending += missing
        else:
            spend((1 + len(operands)) * (2 + (ctx.prec / 500) ** 1.5))
            known[id(pending.pop())] = _combine(part, [known[id(operand)] for operand in operands])
    return known[id(expr)]


_EITHER = arb(0.5, 0.5)


def _operands(part: sympy.Basic, known: dict[int, arb]) -> tuple[sympy.Basic, ...]:
    """What a part needs next. A `Piecewise` needs each test in turn, and then one branch."""
    if hasattr(part, "ball"):
        return ()
    if not isinstance(part, sympy.Piecewise):
        return part.args
    for branch, test in (pair.args for pair in part.args):
        if id(test) not in known or not known[id(test)].is_exact():
            return test, test
        if known[id(test)] == 1:
            return (branch,)
    return ()


def _combine(part: sympy.Basic, operands: list[arb]) -> arb:
    if hasattr(part, "ball"):  # an integral or a sum over noise
        return part.ball(ctx.prec)
    if part.is_Rational:
        return arb(part.p) / part.q
    if part.is_Float:
        sign, mantissa, exponent, _ = part._mpf_
        return arb(((-1) ** sign * int(mantissa), exponent))
    if part is sympy.true or part is sympy.false:
        return arb(bool(part))
    if part is sympy.E:
        return arb.const_e()
    if part.is_Symbol:
        raise NotANumber
    if part.is_Add or part.is_Mul:
        return reduce(add if part.is_Add else mul, operands)
    if part.is_Pow:
        return power(*operands)
    if isinstance(part, sympy.Piecewise):
        return operands[0] if len(operands) == 1 else arb.nan()
    if isinstance(part, sympy.logic.boolalg.Boolean):
        return _truth(part, operands)
    kind: type = type(part)
    if (function := of_class(kind)) is None:
        raise NotANumber
    return function.ball(*operands)


def power(base: arb, exponent: arb) -> arb:
    """Unlike ``**``, this gives a finite ball for a positive power of a ball about 0."""
    if base.contains(0) and exponent > 0 and not base.is_exact():
        return arb(0, (base.abs_upper() ** exponent).upper())
    return base**exponent


def compare(relation: str, left: arb, right: arb) -> arb:
    """The truth value of a comparison such as ``"<="``."""
    gap = left - right
    if not gap.is_finite():
        return gap
    possible = {"<": gap.lower() < 0, "=": gap.contains(0), ">": gap.upper() > 0}
    holds = {sign in relation.replace("!=", "<>") for sign, can in possible.items() if can}
    return arb(holds.pop()) if len(holds) == 1 else _EITHER


def _truth(part: sympy.Basic, operands: list[arb]) -> arb:
    if isinstance(part, sympy.Rel):
        return compare(part.rel_op, *operands)
    if isinstance(part, sympy.Not):
        return 1 - operands[0]
    if isinstance(part, sympy.ITE):
        return operands[1] if operands[0] == 1 else operands[2] if operands[0] == 0 else _EITHER
    if not isinstance(part, sympy.And | sympy.Or):
        raise NotANumber
    deciding = int(isinstance(part, sympy.Or))
    if any(operand == deciding for operand in operands):
        return arb(deciding)
    return arb(1 - deciding) if all(operand == 1 - deciding for operand in operands) else _EITHER
