"""Proved bounds on scalars, by interval arithmetic with exact ends, and the signs that they allow."""

from collections.abc import Callable
from fractions import Fraction
from math import ceil, floor, inf

from flint import arb, ctx, fmpq, fmpz

from symrsv.core.budget import spend
from symrsv.core.terms import ONE
from symrsv.exact.algebra.polynomial import (
    PARAMETRIC,
    VARIABLE,
    Atom,
    Exponent,
    Poly,
    Scalar,
    atom,
    atoms_within,
    factors_in,
    flags_of,
    from_terms,
    is_random,
    product_of,
    split,
    terms_of,
    total,
)

End = Fraction | float  # a float is always infinite, so that nothing is ever rounded
Interval = tuple[End, End]

_ZERO, _ONE = Fraction(0), Fraction(1)
_EVERYTHING: Interval = (-inf, inf)
_PRECISIONS = (64, 400, 4000)
_LARGEST_ARGUMENT = 10_000  # beyond this, a function's limit bounds it
# Increasing functions, each with its domain and its range.
_INCREASING: dict[str, tuple[Callable[[arb], arb], Interval, Interval]] = {
    "exp": (arb.exp, _EVERYTHING, (_ZERO, inf)),
    "log": (arb.log, (_ZERO, inf), _EVERYTHING),
    "tanh": (arb.tanh, _EVERYTHING, (-_ONE, _ONE)),
    "erf": (arb.erf, _EVERYTHING, (-_ONE, _ONE)),
    "sigmoid": (lambda x: 1 / (1 + (-x).exp()), _EVERYTHING, (_ZERO, _ONE)),
    "Phi": (lambda x: (-x / arb(2).sqrt()).erfc() / 2, _EVERYTHING, (_ZERO, _ONE)),
    "probit": (lambda x: arb(2).sqrt() * (2 * x - 1).erfinv(), (_ZERO, _ONE), _EVERYTHING),
}
_ALWAYS_POSITIVE = ("exp", "sigmoid", "Phi", "pi", "gamma", "uniform")


def signs(value: Scalar) -> set[int]:
    """Which of -1, 0 and 1 the value's sign may be."""
    if type(value) is not Poly:
        return {(value > 0) - (value < 0)}
    low, high = bounds(_as_square(value))
    if low <= 0 <= high and is_constant(value):
        if vanishes(value):
            return {0}
        for precision in _PRECISIONS[1:]:
            low, high = bounds(value, precision) if low <= 0 <= high else (low, high)
    possible = {sign for sign, can in [(-1, low < 0), (0, low <= 0 <= high), (1, high > 0)] if can}
    if len(possible) == 2 and 0 in possible and _never_zero(value):
        possible.remove(0)
    return possible


def is_constant(value: Scalar) -> bool:
    return not (is_random(value) or flags_of(value) & (PARAMETRIC | VARIABLE))


def _never_zero(value: Poly) -> bool:
    """Whether all terms have one sign, and one of them is never 0."""
    ends = [bounds(from_terms({monomial: c})) for monomial, c in value.terms.items()]
    if not (all(low >= 0 for low, _ in ends) or all(high <= 0 for _, high in ends)):
        return False

    def is_nonzero(factor: Atom, power: Exponent) -> bool:
        if factor.op == "parameter" and factor.tag[2]:
            return True
        return factor.op in _ALWAYS_POSITIVE or power < 0 or factor.bounds[0] > 0

    return any(all(is_nonzero(*factor) for factor in monomial) for monomial in value.terms)


def _as_square(value: Poly) -> Scalar:
    """A quadratic in one atom with its square completed, which gives it tight bounds."""
    factors = {factor for factor, _ in factors_in(value)}
    x = factors.pop()
    if factors or value.terms.keys() - {()} != {((x, 1),), ((x, 2),)}:
        return value
    a, b = value.terms[((x, 2),)], value.terms[((x, 1),)]
    return a * atom("box", x.value + b / a / 2).value ** 2 + (value.terms.get((), 0) - b * b / a / 4)


def bounds(value: Scalar, precision: int = _PRECISIONS[0]) -> Interval:
    """An interval that holds the value wherever it is defined."""
    finer: dict[Atom, Interval] = {}

    def of_scalar(scalar: Scalar) -> Interval:
        low: End = _ZERO
        high: End = _ZERO
        for monomial, coefficient in terms_of(scalar).items():
            term: Interval = (_fraction(coefficient),) * 2
            for factor, power in monomial:
                term = _times(term, of_power(factor, power))
            low, high = _plus(low, term[0]), _plus(high, term[1])
            spend(10 + 15 * len(monomial))
        return low, high

    def of_power(factor: Atom, power: Exponent) -> Interval:
        if factor.op == "exp" and power != 1:
            return _increasing("exp", of_scalar(factor.args[0] * power))
        return _power(finer.get(factor) or factor.bounds, power)

    first = precision == _PRECISIONS[0]
    with ctx.workprec(precision):
        for inner in atoms_within([value], lambda factor: not first or factor.bounds is None):
            finer[inner] = _of_atom(inner, [of_scalar(arg) for arg in inner.args])
            inner.bounds = inner.bounds or finer[inner]
        return of_scalar(value)


def _of_atom(factor: Atom, args: list[Interval]) -> Interval:
    op = factor.op
    if factor.binary or op == "uniform":
        return _ZERO, _ONE
    if op in _INCREASING:
        return _increasing(op, args[0])
    match op:
        case "parameter" | "cell":
            return factor.tag[1]
        case "base" | "box":
            return args[0]
        case "if":
            return min(args[1][0], args[2][0]), max(args[1][1], args[2][1])
        case "min" | "max":
            pick = min if op == "min" else max
            return pick(low for low, _ in args), pick(high for _, high in args)
        case "abs":
            return _magnitude(args[0])
        case "floor" | "ceil":
            low, high = (
                e if type(e) is float else Fraction((floor if op == "floor" else ceil)(e)) for e in args[0]
            )
            return low, high
        case "pi":
            return _enclosure(arb.pi())
        case "sin" | "cos" | "tan" if float not in map(type, args[0]):
            low, high = _enclosure(getattr(_ball(args[0][0]).union(_ball(args[0][1])), op)())
            return (low, high) if op == "tan" else (max(low, -_ONE), min(high, _ONE))
        case "sin" | "cos" | "sign":
            return -_ONE, _ONE
        case "Binomial" | "DiscreteUniform":
            return _ZERO, args[0][1]
        case "Categorical":
            return _ZERO, Fraction(len(args) - 1)
        case "Poisson" | "gamma":
            return _ZERO, inf
    return _EVERYTHING


def _fraction(number: fmpq) -> Fraction:
    return Fraction(int(number.p), int(number.q))


def _ball(end: End) -> arb:
    exact = Fraction(end)
    return arb(fmpq(exact.numerator, exact.denominator))


def _enclosure(ball: arb) -> Interval:
    def exact(end: arb, outward: int) -> End:
        mantissa, exponent = map(int, end.man_exp())
        if abs(exponent) < 100_000:
            return mantissa * Fraction(2) ** exponent
        # Too long to write out: round away from the ball.
        if exponent < 0:
            return _ZERO if mantissa * outward < 0 else outward * Fraction(2) ** -50_000
        return outward * inf if mantissa * outward > 0 else -outward * Fraction(2) ** 50_000

    return (exact(ball.lower(), -1), exact(ball.upper(), 1)) if ball.is_finite() else _EVERYTHING


def _increasing(op: str, interval: Interval) -> Interval:
    function, (start, stop), (least, most) = _INCREASING[op]
    low, high = interval
    if op not in ("log", "probit"):
        start, stop = Fraction(-_LARGEST_ARGUMENT), Fraction(_LARGEST_ARGUMENT)
    lower = least if low <= start else _enclosure(function(_ball(min(low, stop))))[0]
    upper = most if high >= stop else _enclosure(function(_ball(max(high, start))))[1]
    if op == "exp":  # exact at 0, so that exp(-x) is known to be a probability
        lower, upper = _ONE if low == 0 else lower, _ONE if high == 0 else upper
    return max(lower, least), min(upper, most)


def _plus(a: End, b: End) -> End:
    return a if type(a) is float else b if type(b) is float else a + b


def _times(left: Interval, right: Interval) -> Interval:
    def product(a: End, b: End) -> End:
        if type(a) is float or type(b) is float:
            return _ZERO if not (a and b) else inf if (a > 0) == (b > 0) else -inf
        return a * b

    products = [product(a, b) for a in (left[:1] if left[0] is left[1] else left) for b in right]
    return min(products), max(products)


def _magnitude(interval: Interval) -> Interval:
    low, high = interval
    return max(low, -high, _ZERO), max(-low, high)


def _power(interval: Interval, power: Exponent) -> Interval:
    low, high = interval
    if power == 1:
        return interval
    if power < 0:
        low, high = _power(interval, -power)
        if low < 0 < high:
            return _EVERYTHING
        lower = _ZERO if high == inf else 1 / high if high else -inf
        return lower, _ZERO if low == -inf else 1 / low if low else inf

    def raised(end: End, side: int) -> End:
        if type(end) is float or end in (0, 1):
            return end
        if type(power) is int and power <= 64:
            return end**power
        return _enclosure(_ball(end) ** arb(fmpq(power)))[side]

    if type(power) is not int:
        low, high = max(low, _ZERO), max(high, _ZERO)
    elif power % 2 == 0:
        low, high = _magnitude(interval)
    return raised(low, 0), raised(high, 1)


def prime_factors(number: fmpq) -> list[tuple[fmpq, int]]:
    """A positive rational as a product of powers. A factor too large to split quickly stays whole."""

    def factors(whole: fmpz) -> list[tuple[fmpz, int]]:
        if whole.bit_length() <= 2_000:
            return whole.factor_smooth(20)
        root = whole.isqrt()
        return [(root, 2)] if root * root == whole else [(whole, 1)]

    sides = (number.p, 1), (number.q, -1)
    return [(fmpq(prime), sign * power) for side, sign in sides for prime, power in factors(side)]


def split_logarithms(value: Scalar) -> Scalar:
    """The value with log(6) as log(2) + log(3), so that what cancels does."""

    def of_number(factor: Atom) -> bool:
        return factor.op == "log" and type(factor.args[0]) is fmpq

    parts = []
    for monomial, part in split(value, of_number).items():
        for factor, power in monomial:
            logs = [(atom("log", prime), times) for prime, times in prime_factors(factor.args[0])]
            if type(power) is int and len(logs) == 1:
                part = part * product_of([(logs[0][0], power)]) * fmpq(logs[0][1]) ** power
            elif type(power) is int and power > 0:
                part = part * total(log.value * times for log, times in logs) ** power
            else:
                part = part * from_terms({((factor, power),): ONE})
        parts.append(part)
    return total(parts)


def divisors(value: Scalar) -> set[Atom]:
    """The sums that the value divides by."""
    return {factor for factor, power in factors_in(value) if factor.op == "base" and power < 0}


def over_common_denominator(value: Scalar) -> tuple[Scalar, list[tuple[Scalar, int]]]:
    """A numerator that divides by no sum, and the powers of sums that divide it."""
    denominators = []
    while below := divisors(value):
        deepest = max(below, key=lambda factor: factor.order)
        power = -min(int(fmpq(power).floor()) for factor, power in factors_in(value) if factor is deepest)
        parts = split(value, {deepest}.__contains__).items()
        value = total(part * product_of([(deepest, power + sum(p for _, p in own))]) for own, part in parts)
        denominators.append((deepest.args[0], power))
    return value, denominators


def vanishes(value: Scalar) -> bool:
    """Whether the value is provably 0, also where its form hides that."""
    if 0 < len(divisors(value)) <= 6:
        value = over_common_denominator(value)[0]
    return not split_logarithms(value)
