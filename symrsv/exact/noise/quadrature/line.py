"""An integral over one variable, in ball arithmetic.

The range is split at every landmark and peak, and each piece takes the double-exponential rule of Takahasi
and Mori. Its points crowd towards the piece's ends at every scale, so a pole, a steep step or a narrow peak
there costs little. Halving the step doubles the digits, and the change that it makes bounds the error.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import sympy
from flint import arb, ctx

from symrsv.core.budget import spend
from symrsv.core.precision import working_precision
from symrsv.exact.noise.quadrature.features import Effect, degree, features
from symrsv.exact.noise.quadrature.landmarks import Function, Range, landmarks, magnitude, peaks
from symrsv.exact.noise.quadrature.programs import on_balls
from symrsv.exact.noise.symbols import Variable

GUARD_BITS = 28
"""The result aims at the working precision less these."""
_FIRST_STEP = 0.5
_FARTHEST = 9.0
"""In t, where a point is about e^-12000 from its end."""
_POINTS_A_BIT = 300


def integrate_line(body: sympy.Expr, variable: Variable) -> arb:
    f, span, found = on_balls(body, variable.symbol), Range(variable), features(body)
    aim = arb((1, GUARD_BITS - ctx.prec))
    if (plain := _by_trapezoids(f, span, found, variable.symbol, aim)) is not None:
        return plain
    points, scale = [landmark.point for landmark in landmarks(found, variable.symbol, span)], arb(0)
    for peak in peaks(f, span):
        scale = scale.max(peak.mass)
        if span.low is None or span.high is None or peak.width < (span.high - span.low) / 20:
            points += [
                peak.point,
                *(_foot(f, peak.point, peak.width * way, peak.mass * aim) for way in (-1, 1)),
            ]
    inside = sorted(filter(span.holds, points), key=lambda point: point.mid()) or [span.at(0)]
    ends = [span.low, *inside, span.high]
    pieces = [_Piece(f, a, b, scale * aim) for a, b in pairwise(ends) if a is None or b is None or a < b]
    used, most_levels = 0, 3 + ctx.prec.bit_length() // 2
    while used < _POINTS_A_BIT * ctx.prec:
        tolerance = sum(piece.size for piece in pieces) * aim
        worst = max(pieces, key=lambda piece: piece.change)
        if not worst.change > tolerance:
            break
        used += worst.points
        if worst.level < most_levels or worst.is_infinite:
            worst.refine()
        else:
            pieces.remove(worst)
            pieces += [_Piece(f, a, b, tolerance) for a, b in worst.halves()]
    return sum((piece.value + arb(0, 2 * piece.change.upper()) for piece in pieces), arb(0))


def _by_trapezoids(
    f: Function, span: Range, found: dict[sympy.Expr, Effect], x: sympy.Symbol, aim: arb
) -> arb | None:
    """The commonest case by a quicker rule: gentle, smooth functions of a normal, in equal steps."""
    if span.low is not None or span.high is not None or x not in found:
        return None
    for feature, effect in found.items():
        if effect != Effect.BEND or degree(feature, x) != 1:
            return None
        g = on_balls(feature, x)
        if not abs(g(arb(1)) - g(arb(0))) < 6:
            return None
    values, step, reach = [f(arb(0))], arb(1), []
    for way in -1, 1:
        for k in range(1, 60):
            values.append(f(arb(way * k)))
            if k > 8 and all(abs(value) < abs(values[0]) * aim / 16 for value in values[-2:]):
                break
        else:
            return None
        reach.append(k - 1)
    total, size = sum(values, arb(0)), sum(map(abs, values), arb(0))
    for level in range(5):
        spend(20 * sum(reach) * 2**level)
        before, step = total * step, step / 2
        total += sum(
            f(step * k) for k in range(1 - reach[0] * 2 ** (level + 1), reach[1] * 2 ** (level + 1), 2)
        )
        if (change := abs(total * step - before)) < size * aim:
            return total * step + arb(0, (change + size * aim / 4).upper())
    return None


def _foot(f: Function, top: arb, step: arb, negligible: arb) -> arb:
    """Where a peak has died away, or if it is slow to, a point some way out."""
    for _ in range(8):
        if magnitude(f((top + step).mid()) * step) <= negligible:
            break
        step *= 2
    return (top + step).mid()


@lru_cache(maxsize=100_000)
def _node(t: float, precision: int) -> tuple[arb, arb]:
    """The ratio of a point's distances from the two ends, and the derivative of its logarithm."""
    return (arb.pi() * arb(t).sinh()).exp(), arb.pi() * arb(t).cosh()


class _Piece:
    """The integral between two ends, of which one may be infinite."""

    def __init__(self, f: Function, low: arb | None, high: arb | None, negligible: arb) -> None:
        self.f, self.low, self.high, self.negligible = f, low, high, negligible
        self.is_infinite = low is None or high is None
        self.level, self.points = 0, 0
        self._total, self._sizes, self._beyond = arb(0), arb(0), arb(0)
        self._add(self._term(0.0))
        self._reach = [self._walk(way) for way in (-1, 1)]
        self.refine()

    @property
    def value(self) -> arb:
        return self._total * self._step + arb(0, self._beyond.upper())

    @property
    def size(self) -> arb:
        """The integral of |f|."""
        return self._sizes * self._step

    @property
    def _step(self) -> float:
        return _FIRST_STEP / 2**self.level

    def refine(self) -> None:
        before = self._total.mid() * self._step
        self.level += 1
        for t in self._new_points():
            self._add(self._term(t))
        self.change = magnitude(self._total.mid() * self._step - before)

    def halves(self) -> list[tuple[arb, arb]]:
        assert self.low is not None and self.high is not None
        middle = ((self.low.asinh() + self.high.asinh()) / 2).sinh().mid()
        return [(self.low, middle), (middle, self.high)]

    def _new_points(self) -> Iterator[float]:
        for way, reach in zip((-1, 1), self._reach, strict=True):
            yield from (way * k * self._step for k in range(1, int(reach / self._step), 2))

    def _add(self, term: arb) -> None:
        spend(25 + ctx.prec / 20)
        self.points += 1
        self._total += term
        self._sizes += magnitude(term)

    def _walk(self, way: int) -> float:
        """Adds the first level's terms towards one end, until they no longer matter. Returns the last t."""
        last, t = self._sizes, 0.0
        while True:
            t += _FIRST_STEP
            term = self._term(way * t)
            if not term.is_finite():  # nearer to a pole than its place is known, or too far out to evaluate
                self._beyond += 8 * last
                return t - _FIRST_STEP
            self._add(term)
            last = term.abs_upper()
            is_far = _node(t, ctx.prec)[0] > arb(
                (1, 6 if self.is_infinite and way > 0 else ctx.prec - GUARD_BITS)
            )
            if t >= _FARTHEST or (is_far and last <= self.negligible.max(self._sizes * arb((1, -ctx.prec)))):
                self._beyond += last * (1 if t < _FARTHEST else 1000)
                return t

    def _term(self, t: float) -> arb:
        """An infinite piece has its finite end towards negative t."""
        if self.low is None or self.high is None:
            end, way = (self.high, -1) if self.low is None else (self.low, 1)
            assert end is not None
            ratio, growth = _node(t, ctx.prec)
            distance = ratio * (abs(end.mid()) / 4).max(arb(1))
            weight = distance * growth
        else:
            end, way = (self.low, 1) if t <= 0 else (self.high, -1)
            ratio, growth = _node(abs(t), ctx.prec)
            distance = (self.high - self.low) / (1 + ratio)
            weight = distance * growth * ratio / (1 + ratio)
        term = self.f(end + way * distance) * weight
        if term.is_finite() and (
            term.rad() <= self.negligible or term.rel_accuracy_bits() > ctx.prec - GUARD_BITS
        ):
            return term
        with working_precision(8 * ctx.prec):  # next to a pole, or where terms cancel
            return self.f(end + way * distance.mid()) * weight
