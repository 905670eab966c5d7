"""The parts of an integrand whose zeros and extremes are where something happens.

In ``log(z)*Max(z - 1, 0)*sigmoid(100*z)`` the features are z, at whose zero the logarithm is singular, z - 1,
at whose zero there is a corner, and 100·z, at whose zero the sigmoid is steep.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import combinations
from math import inf

import sympy
from sympy import Expr

from symrsv.core.functions import of_class
from symrsv.core.functions.logistic import sigmoid
from symrsv.core.functions.normal import phi
from symrsv.exact.noise.symbols import DrawQuantile, Variable

_INCOMPLETE = (sympy.lowergamma, sympy.betainc_regularized)
"""As distribution functions, these have no poles, and looking for some would be slow."""


class Effect(IntEnum):
    """What may happen at a feature's zero."""

    BEND = 0
    """The integrand is smooth, but may change quickly."""
    BREAK = 1
    """A corner or a jump."""
    POLE = 2
    """It may be infinite or undefined."""


def features(body: Expr) -> dict[Expr, Effect]:
    found: dict[Expr, Effect] = {}
    seen: set[sympy.Basic] = set()
    pending = [body]
    while pending:
        part = pending.pop()
        if part not in seen and part.args:
            seen.add(part)
            pending += part.args
            for feature, effect in _own_features(part):
                feature = feature.args[0] if isinstance(feature, sympy.Abs) else feature
                if feature.free_symbols:
                    found[feature] = max(effect, found.get(feature, effect))
    return found


def _own_features(part: sympy.Basic) -> Iterator[tuple[Expr, Effect]]:
    if isinstance(part, sympy.Rel):
        yield part.lhs - part.rhs, Effect.BREAK
    elif part.is_Pow and not (part.exp.is_Integer and part.exp > 0):
        yield from (
            (factor, Effect.POLE) for factor in sympy.Mul.make_args(part.base) if not _is_positive(factor)
        )
        yield part.exp, Effect.BEND
    elif isinstance(part, sympy.Min | sympy.Max):
        yield from ((left - right, Effect.BREAK) for left, right in combinations(part.args, 2))
    elif (
        part.is_Function
        and not isinstance(part, sympy.Piecewise | DrawQuantile)
        and (definition := of_class(part.func))
    ):
        effect = Effect.BEND if definition.shape == "smooth" else Effect.BREAK
        yield from ((arg, effect) for arg in part.args)
        is_bounded = inf not in map(abs, definition.range[:2]) or isinstance(part, _INCOMPLETE)
        if not is_bounded and (definition.domain is None or definition.condition):
            yield part, Effect.POLE  # such as tan, which changes sign at its poles
        for end in definition.domain[:2] if definition.domain else ():
            if end not in (inf, -inf):
                yield part.args[0] - end, Effect.POLE


def waves_at_breaks(body: Expr) -> set[Expr]:
    """The sines and the like that make the integrand jump or bend in every period."""
    waves = sympy.sin, sympy.cos, sympy.tan
    found = features(body).items() if body.has(*waves) else ()
    return {call for g, effect in found if effect == Effect.BREAK for call in g.atoms(*waves)}


def _is_positive(factor: Expr) -> bool:
    return isinstance(factor, sympy.exp | phi)


def of_count(found: dict[Expr, Effect]) -> dict[Expr, Effect]:
    """Without the gamma functions of a count's density, which have no poles at its values."""
    return {g: effect for g, effect in found.items() if not g.has(sympy.gamma, sympy.factorial)}


def is_smooth(body: Expr) -> bool:
    """Whether it is made of smooth functions alone. A root of a sum of squares has a corner too."""
    definitions = [of_class(call.func) for call in body.atoms(sympy.Function)]
    roots = [power.base for power in body.atoms(sympy.Pow) if not power.exp.is_Integer]
    return all(d and d.shape == "smooth" for d in definitions) and all(len(r.free_symbols) < 2 for r in roots)


def degree(expr: sympy.Basic, x: sympy.Symbol) -> float:
    """As a polynomial in x. It is infinite for anything else."""
    if expr == x:
        return 1
    degrees = [degree(arg, x) for arg in expr.args]
    if not any(degrees):
        return 0
    if expr.is_Add or expr.is_Mul:
        return max(degrees) if expr.is_Add else sum(degrees)
    return degrees[0] * int(expr.exp) if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0 else inf


def weight_and_rest(body: Expr, variables: Sequence[Variable]) -> tuple[list[Expr], Expr]:
    """The positive factors that may overflow or underflow, as a density's do, and the others' product."""
    margins = {x - low for x, low, _, is_discrete in variables if low.is_finite and not is_discrete}
    margins |= {high - x for x, _, high, is_discrete in variables if high.is_finite and not is_discrete}

    def is_weight(factor: Expr) -> bool:
        if factor.is_Pow and not factor.exp.is_integer:  # where that is defined, its base is positive
            return not (factor.base.is_number and factor.base.is_negative)
        if factor.is_Pow:
            return factor.base in margins or is_weight(factor.base) or _is_sum_of_squares(factor.base)
        if isinstance(factor, sigmoid):  # as in the logistic density; any other would only cost time
            return factor.args[0].is_Symbol or (-factor.args[0]).is_Symbol
        is_gamma = isinstance(factor, sympy.gamma | sympy.factorial)
        return is_gamma or _is_positive(factor) or bool(factor.is_Rational and factor > 0)

    factors = sympy.Mul.make_args(body)
    return [f for f in factors if is_weight(f)], sympy.Mul(*(f for f in factors if not is_weight(f)))


def _is_sum_of_squares(expr: Expr) -> bool:
    """Whether it is a + b·x², with a and b positive, as in Student's density."""
    constant, rest = expr.as_coeff_Add()
    scale, square = rest.as_coeff_Mul()
    return bool(constant > 0 and scale > 0 and square.is_Pow and square.base.is_Symbol and square.exp == 2)
