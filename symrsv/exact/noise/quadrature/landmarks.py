"""Where a function of one variable has its features, found in ball arithmetic.

Searches run in a coordinate t that stretches the range over all the reals, so that one grid of t sees
both ends of the range at every scale.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import sympy
from flint import arb, ctx

from symrsv.core.budget import spend
from symrsv.core.precision import working_precision
from symrsv.exact.noise.quadrature.features import Effect, degree
from symrsv.exact.noise.quadrature.programs import NOWHERE, Place, on_balls
from symrsv.exact.noise.symbols import Variable

Function = Callable[[arb], arb]

_STEPS = [k / 3 + 0.0123 for k in range(15)] + [5.5, 6.5, 8, 11, 16, 24, 40]
GRID = [-t for t in _STEPS[:0:-1]] + _STEPS
"""In t. It is off the round numbers, at which poles tend to lie."""
_MOST_ROOTS = 24
"""Of one feature. An oscillating one has no end of them, and those nearest the middle matter most."""
_GOLDEN = 0.381966


class Range:
    """A variable's range. An infinite end is None."""

    def __init__(self, variable: Variable, others: Place = NOWHERE) -> None:
        self.low, self.high = (
            None if end.is_infinite else on_balls(end, variable.symbol, others)(arb(0))
            for end in variable[1:3]
        )
        self.is_discrete = variable.is_discrete

    def at(self, t: float | arb) -> arb:
        if self.low is None:
            return (arb(t).sinh() if self.high is None else self.high - (-arb(t)).exp()).mid()
        if self.high is None:
            return (self.low + arb(t).exp()).mid()
        return (self.low + (self.high - self.low) / (1 + (-arb(t)).exp())).mid()

    def holds(self, x: arb) -> bool:
        return (self.low is None or x > self.low) and (self.high is None or x < self.high)


class Landmark(NamedTuple):
    point: arb
    """Its radius says how well it is known."""
    effect: Effect


def landmarks(
    found: dict[sympy.Expr, Effect], x: sympy.Symbol, span: Range, others: Place = NOWHERE
) -> list[Landmark]:
    """The zeros and extremes of these features inside the range, in order."""
    points: list[Landmark] = []
    for feature, effect in found.items():
        g, is_linear = on_balls(feature, x, others), degree(feature, x) == 1
        # Close to a pole, an error in its place is magnified.
        with working_precision(ctx.prec * (1 if effect < Effect.POLE else 8 if is_linear else 3)):
            own = [g(arb(0)) / (g(arb(0)) - g(arb(1)))] if is_linear else _zeros_and_extremes(g, span, effect)
        own = [point.mid() for point in own] if effect == Effect.BEND else own  # any point nearby will do
        points += [Landmark(point, effect) for point in own if point.is_finite() and span.holds(point)]
    merged: list[Landmark] = []
    for landmark in sorted(points, key=lambda landmark: landmark.point.mid()):
        if merged and merged[-1].point.overlaps(landmark.point):
            point = min(merged[-1].point, landmark.point, key=arb.rad)
            merged[-1] = Landmark(point, max(merged[-1].effect, landmark.effect))
        else:
            merged.append(landmark)
    return merged


def _zeros_and_extremes(g: Function, span: Range, effect: Effect) -> list[arb]:
    spend(20 * len(GRID))
    samples = [(x, value) for t in GRID if (value := g(x := span.at(t))).is_finite()]
    turns = [
        (a[0], b[0], c[0], 1 if b[1] > a[1] else -1)
        for a, b, c in zip(samples, samples[1:], samples[2:], strict=False)
        if (b[1] > a[1] and b[1] > c[1]) or (b[1] < a[1] and b[1] < c[1])
    ]

    def is_settled(best: arb, spread: arb) -> bool:
        """An extreme needs many digits only where it may touch 0."""
        return spread < (0.01 if effect == Effect.BEND else abs(best) / 100)

    extremes = [
        climb(lambda x, sign=sign: sign * g(x), a, b, c, is_settled)  # type: ignore[misc]
        for a, b, c, sign in sorted(turns, key=lambda turn: abs(turn[1]))[: _MOST_ROOTS // 2]
    ]
    samples = sorted([*samples, *((x.mid(), g(x.mid())) for x in extremes)], key=lambda sample: sample[0])
    signed = [(x, value) for x, value in samples if value > 0 or value < 0]
    crossings = sorted(
        (pair for pair in pairwise(signed) if pair[0][1] * pair[1][1] < 0), key=lambda p: abs(p[0][0])
    )
    bits = 30 if effect == Effect.BEND else ctx.prec - 16
    zeros = [_zero(g, left, right, bits) for left, right in crossings[:_MOST_ROOTS]]
    # An extreme that is clear of 0 is only a place to split the range, and so is exact.
    return zeros + [x if x.rad() < 2.0**-60 else x.mid() for x in extremes]


def climb(f: Function, low: arb, best: arb, high: arb, is_settled: Callable[[arb, arb], bool]) -> arb:
    """A ball around the top of f, by golden sections. ``is_settled`` sees the top and f's fall from it."""
    values = [f(low), f(best), f(high)]
    for _ in range(ctx.prec * 3 // 4):
        spend(20)
        if is_settled(values[1], values[1] - values[0].min(values[2])):
            break
        rightward = high - best > best - low
        trial = (best + ((high if rightward else low) - best) * _GOLDEN).mid()
        value = f(trial)
        if value.overlaps(values[1]) and not value.is_exact():
            break
        if value > values[1]:
            low, high = (best, high) if rightward else (low, best)
            values = [values[1], value, values[2]] if rightward else [values[0], value, values[1]]
            best = trial
        elif rightward:
            high, values[2] = trial, value
        else:
            low, values[0] = trial, value
    return arb(best, (high - low).upper())


def _zero(g: Function, left: tuple[arb, arb], right: tuple[arb, arb], bits: int) -> arb:
    """A ball around a change of sign, by Ridders' method. Each round also halves the bracket."""
    for _ in range(bits + 64):
        spend(40)
        (a, at_a), (b, at_b) = left, right
        if b - a < abs(a).max(abs(b)).max(arb(2.0**-40)) * arb((1, -bits)):
            break
        middle = ((a + b) / 2).mid()
        at_middle = g(middle)
        if at_middle.mid() in (at_a.mid(), at_b.mid()) and not at_middle.is_exact():  # it is coded in floats
            break
        step = (middle - a) * at_a.sgn() * at_middle / (at_middle * at_middle - at_a * at_b).sqrt()
        trial = (middle + step).mid() if step.is_finite() else middle
        for x, value in sorted([(middle, at_middle), (trial, g(trial))], key=lambda pair: pair[0]):
            if not (value > 0 or value < 0):  # within rounding of the zero, or of a pole
                return arb(x, (abs(x).max(arb(2.0**-40)) * arb((1, -bits))).upper())
            if left[0] < x < right[0]:
                left, right = ((x, value), right) if value * at_a > 0 else (left, (x, value))
    return left[0].union(right[0])


def magnitude(value: arb) -> arb:
    """Its size as an exact number, or 0 where that is unknown."""
    return abs(value).mid() if value.is_finite() and not value.contains(0) else arb(0)


def is_beyond_the_grid(f: Function, span: Range) -> bool:
    """Whether |f| still rises toward infinity where the search for its peaks ends, at about 1e17."""
    ways = [way for way, end in ((-1, span.low), (1, span.high)) if end is None]
    sizes = ([magnitude(f(span.at(way * t).floor())) for t in (GRID[-1] - 1, GRID[-1])] for way in ways)
    return any(0 < near < far for near, far in sizes)


class Peak(NamedTuple):
    point: arb
    width: arb
    mass: arb
    """About how much of the integral lies there."""


def peaks(f: Function, span: Range) -> list[Peak]:
    """The few places that hold most of the integral of |f|."""

    def mass(t: arb) -> arb:
        x = span.at(t)
        stretch = abs(x).max(arb(1)) if span.low is None else x - span.low
        if span.low is not None and span.high is not None:
            stretch *= (span.high - x) / (span.high - span.low)
        if span.is_discrete:
            x, stretch = (x + 0.5).floor(), stretch.max(arb(1))
        return magnitude(f(x) * stretch)

    spend(20 * len(GRID))
    grid = [arb(t) for t in GRID if t > -1.1 or not span.is_discrete]
    masses = [arb(-1), *map(mass, grid), arb(-1)]
    tops = [k for k in range(len(grid)) if masses[k] < masses[k + 1] >= masses[k + 2] and masses[k + 1] > 0]
    found = []
    for k in sorted(tops, key=lambda k: masses[k + 1], reverse=True)[:4]:
        bracket = grid[max(k - 1, 0)], grid[k], grid[min(k + 1, len(grid) - 1)]
        top = climb(mass, *bracket, lambda best, spread: spread < best * 0.7)
        width = span.at(top.upper()) - span.at(top.lower())
        found.append(Peak(span.at(top.mid()), width.mid(), (mass(top.mid()) * top.rad()).mid()))
    return [
        peak for peak in found if not any(peak.mass < other.mass * arb((1, -ctx.prec)) for other in found)
    ]
