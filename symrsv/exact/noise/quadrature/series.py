"""A sum over one count, in ball arithmetic.

Terms are added outward from every peak and landmark, until both they and the count's own probabilities no
longer matter.
"""

import sympy
from flint import arb, ctx

from symrsv.core.budget import spend
from symrsv.exact.noise.quadrature.features import Effect, features, of_count, weight_and_rest
from symrsv.exact.noise.quadrature.landmarks import Function, Range, landmarks, magnitude, peaks
from symrsv.exact.noise.quadrature.line import GUARD_BITS
from symrsv.exact.noise.quadrature.programs import on_balls
from symrsv.exact.noise.symbols import Variable

_MOST_TERMS = 60_000
_FAR = arb(2**36)
_WIDEST_SUMMED = 200
"""A smooth peak that is wider than this is sampled at equal strides, like an integral."""


def sum_series(body: sympy.Expr, variable: Variable) -> arb:
    k, span, aim = variable.symbol, Range(variable), arb((1, GUARD_BITS - 8 - ctx.prec))
    weights = [factor for factor in weight_and_rest(body, [variable])[0] if factor.has(k)]
    is_flat = not weights and span.high is not None
    f, weight = on_balls(body, k), on_balls(sympy.Mul(*weights) if weights or is_flat else abs(body), k)
    if span.high is None and weight(2 * _FAR) > weight(_FAR):  # it took in a factor that another one tames
        weight = on_balls(abs(body), k)
    found = of_count(features(body))
    marks, tops = landmarks(found, k, span), peaks(weight, span)
    if len(tops) == 1 and (stride := _stride(tops[0].point, weight, span)) > 1:
        reach = 60 * stride * (4 + ctx.prec // 24)
        near = [mark.point for mark in marks if not abs(mark.point - tops[0].point) > reach]
        if all(_is_gentle(found, k, point, stride) for point in near):
            start = _whole(tops[0].point)
            first, second = (
                _outward(f, weight, span, [s], stride, aim) for s in (start, start + stride // 2)
            )
            both = (first * stride).union(second * stride)
            if both.rel_accuracy_bits() > ctx.prec - GUARD_BITS - 16 and not body.has(sympy.floor, sympy.Mod):
                return both
    seeds = [peak.point for peak in (*tops, *peaks(f, span))] + [mark.point for mark in marks]
    starts = [_whole(seed) + step for seed in seeds for step in (0, 1)] + [_whole(span.at(-9))]
    return _outward(f, weight, span, starts, 1, aim)


def _is_gentle(found: dict[sympy.Expr, Effect], k: sympy.Symbol, point: arb, stride: int) -> bool:
    """Whether nothing could hide between two strides at this landmark."""
    for feature, effect in found.items():
        g = on_balls(feature, k)
        before, at, after = (g(point.mid() + step) for step in (-stride, 0, stride))
        change = abs(before - at) + abs(after - at)
        if not abs(at) > 10 * change + 40 * (effect == Effect.BEND) and not (
            effect == Effect.BEND and change < 1
        ):
            return False
    return True


def _whole(x: arb) -> int:
    return int(x.mid().floor().fmpz())


def _stride(top: arb, weight: Function, span: Range) -> int:
    """An odd number that is a small part of the peak's width, or 1 if the peak is narrow."""
    centre, width = arb(_whole(top)), 1
    while span.holds(centre - 16 * width) and weight(centre + width) > weight(centre) / 2:
        width *= 2
    return (width // 32 | 1) if width > _WIDEST_SUMMED and span.holds(centre - 16 * width) else 1


def _outward(f: Function, weight: Function, span: Range, starts: list[int], stride: int, aim: arb) -> arb:
    def is_inside(k: int) -> bool:
        return not ((span.low is not None and span.low > k) or (span.high is not None and span.high < k))

    starts = sorted(filter(is_inside, starts), key=lambda k: magnitude(f(arb(k))), reverse=True)
    heaviest = max((magnitude(weight(arb(k))) for k in starts), default=arb(0))
    terms: dict[int, arb] = {}
    largest, rest = arb(0), arb(0)
    for start in starts:
        for k, step in (start, stride), (start - stride, -stride):
            quiet, length = 0, 0
            while quiet < 3 and k not in terms and is_inside(k):
                spend(40 + ctx.prec / 10)
                if len(terms) > _MOST_TERMS:
                    return arb.nan()
                terms[k] = f(arb(k))
                size = terms[k].abs_upper()
                largest = largest.max(magnitude(terms[k]))
                is_quiet = not size > largest * aim and not weight(arb(k)) > heaviest * aim
                quiet, k, length = (quiet + 1) * is_quiet, k + step, length + 1
                if quiet == 3:  # terms that took so long to die away have a tail that is shorter
                    rest += size * length
    return sum(terms.values(), arb(0, rest.upper()))
