"""Whether an integral or a sum converges absolutely.

It can fail at infinity or at a pole. At a distance d from either, the part of the integral nearby is about
d·|f|. So f is evaluated absurdly far out and close in, which balls can do, to see whether that dies away.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, product

import sympy
from flint import arb

from symrsv.core.budget import spend
from symrsv.core.precision import working_precision
from symrsv.exact.noise.quadrature.features import Effect, features, of_count
from symrsv.exact.noise.quadrature.landmarks import GRID, Function, Range, landmarks
from symrsv.exact.noise.quadrature.programs import BallArithmetic, Place, Program, on_balls
from symrsv.exact.noise.symbols import Variable

_FAR = (256, 128, 64, 32, 16, 12, 8, 6, 4, 3, 2)
"""Powers of 2. The nearer ones serve where the integrand is too steep to evaluate at the farther."""
_NEAREST = 400
_NOTHING = arb((1, -150))
_ELSEWHERE = (0.31, -1.37, 2.9, -5.3)
"""In the coordinate t, where the other variables stand while one is tested."""


def has_integral(body: sympy.Expr, variables: Sequence[Variable]) -> bool:
    """Over several variables, each line is tested at a few places of the others, and so are the diagonals."""
    poles = [feature for feature, effect in features(body).items() if effect == Effect.POLE]
    for variable in variables:
        for t in _ELSEWHERE if len(variables) > 1 else _ELSEWHERE[:1]:
            place: dict[sympy.Symbol, arb] = {}
            for shift, other in enumerate(variables):
                span = Range(other, place)
                x = span.at(t + shift / 7)
                place[other.symbol] = (x + 0.5).floor() if other.is_discrete else x
            # A count whose limit reads this variable stays within that limit at its least value.
            place |= {v.symbol: arb(0) for v in variables if v.high.has(variable.symbol)}
            del place[variable.symbol]
            if not _on_line(body, poles, variable, place):
                return False
    return all(_dies_away(ray, slowly=True) for ray in _diagonals(body, variables))


def _diagonals(body: sympy.Expr, variables: Sequence[Variable]) -> Iterator[Function]:
    """The integrand along rays on which two variables go to infinity together."""
    if len(variables) == 1 or any(variable.high.free_symbols for variable in variables):
        return
    f = Program(body, [variable.symbol for variable in variables], BallArithmetic())
    spans = [Range(variable) for variable in variables]
    start = [span.at(0.31).floor() if span.is_discrete else span.at(0.31) for span in spans]
    ways = [[way for way, end in ((-1, span.low), (1, span.high)) if end is None] for span in spans]
    for i, j in combinations(range(len(variables)), 2):
        for first, second in product(ways[i], ways[j]):
            steps = [first * (k == i) + second * (k == j) for k in range(len(variables))]
            yield lambda d, steps=steps: f(*(x + d * step for x, step in zip(start, steps, strict=True)))  # type: ignore[misc]


def _on_line(body: sympy.Expr, poles: list[sympy.Expr], variable: Variable, others: Place) -> bool:
    x, span = variable.symbol, Range(variable, others)
    f = on_balls(body, x, others)
    if span.high is None and not _dies_away(f):
        return False
    if span.low is None and not _dies_away(lambda distance: f(-distance)):
        return False
    own = {g: Effect.POLE for g in poles if g.has(x)}
    own = of_count(own) if variable.is_discrete else own
    if not own:
        return True
    points = [mark.point for mark in landmarks(own, x, span, others)]
    if variable.is_discrete:
        near = [point.mid().floor() + k for point in points for k in (-1, 0, 1, 2)]
        ends = [end for end in (span.low, span.high) if end is not None]
        return all(_is_defined(f, k) for k in [*ends, *filter(span.holds, near)])
    sides = [(point, way) for point in points for way in (-1, 1)]
    sides += [(end, way) for end, way in ((span.low, 1), (span.high, -1)) if end is not None]
    if not any(f(span.at(t)).is_finite() for t in GRID):
        return bool(others)  # where they stand is out of reach, or else their own lines will show the fault
    return all(_is_integrable_at(f, point, way) for point, way in sides)


def _is_defined(f: Function, x: arb) -> bool:
    return _accurate(lambda: f(x)).is_finite()


def _accurate(evaluate: Callable[[], arb]) -> arb:
    """The absolute value, with as many bits as it takes to know its size, or nan if it is too steep."""
    for precision in 128, 2_000:
        spend(precision / 4)
        with working_precision(precision):
            value = abs(evaluate())
        if value.is_finite() and (value < _NOTHING or value.rel_accuracy_bits() > 4):
            return value
    return arb.nan() if value.rad() > 1 / _NOTHING else value


def _dies_away(f: Function, slowly: bool = False) -> bool:
    """Whether d·|f(d)| falls like a power of d. With ``slowly`` it is enough that |f| does not grow."""
    sizes = []
    for bits in _FAR:
        # Of two points, one is likely to be clear of the zeros of a wave.
        points = [arb((mantissa, bits - 2)) for mantissa in (4, 5)]
        values = [_accurate(lambda d=d: f(d) * (1 if slowly else d)) for d in points]  # type: ignore[misc]
        if all(value.is_finite() for value in values):
            sizes.append(values[0].max(values[1]))
            if sizes[0] < _NOTHING:
                return True
        if len(sizes) == 2:
            return not sizes[0] > sizes[1] * (2 if slowly else 0.35)
    return True


def _is_integrable_at(f: Function, point: arb, way: int) -> bool:
    known = _NEAREST if point.is_exact() else -float(point.rad().log_base(2)) * 0.8
    if known < 30:  # an extreme that is clear of 0
        return True

    def share(bits: float) -> arb:
        distance = arb((way, -int(bits)))
        return _accurate(lambda: f(point.mid() + distance) * distance)

    near, nearer = share(min(known, _NEAREST) / 2), share(min(known, _NEAREST))
    if not nearer.is_finite():  # undefined, or too steep to evaluate
        return near < _NOTHING
    return not nearer > near * 0.35
