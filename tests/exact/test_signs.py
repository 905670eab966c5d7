"""What is assumed, and what a valid model implies, decides signs; and no sign is ever decided wrongly."""

import random

import pytest
import sympy

import symrsv as sr
from symrsv.exact.algebra.bounds import bounds
from symrsv.exact.algebra.reading import Reader
from symrsv.exact.algebra.signs import signs
from symrsv.model.parser import parse_assumptions

a, b, c, k, p, q, s = sympy.symbols("a b c k p q s")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("assume a > 0; Y = X*abs(a)", a),
        ("assume a > 0, 0 < c < 1; Y = X*sign(a - a*c)", 1),
        ("assume a >= 0; Y = X*(a > 0)", sympy.Piecewise((1, a > 0), (0, True))),
        ("assume a != 0; Y = X*(a**2 > 0)", 1),
        ("assume k > 1, p > 0; Y = X*max(k**p, 1)", k**p),
        ("assume k > 1; Y = X*min(k**2, k)", k),
        ("assume 0 <= p <= 1, 0 <= q <= 1; Y = X*(p + q - p*q <= 1)", 1),
        ("assume a > 0; Y = X*max(sigmoid(a + b), sigmoid(b))", sr.sigmoid(a + b)),
        ("assume a > 0; Y = X*min(exp(a + b), exp(b))", sympy.exp(b)),
        ("Y = X*(max(a, b) >= a) + X*(abs(c) + c >= 0)", 2),
        ("Y = Normal(X*abs(s), s)", s),
        ("B = Bernoulli(p); Y = B + X*min(p, 1)", p),
        ("B = Bernoulli(p + q*X); Y = 0*B + X*max(p + q, 1)", 1),
        ("U = Uniform(a, b); Y = U + X*abs(a - b)", b - a),
        ("T = Exponential(k*exp(b*X)); Y = 0*T + X*sign(k)", 1),
        ("Y = log(a) + X*abs(a)", a),
        # These may be valid with either sign.
        ("Y = X*abs(s) + (Normal(0, s) if s > 0 else 0)", abs(s)),
        ("Y = X*abs(a) + log(a**2)", abs(a)),
        ("Y = X*abs(a) + sqrt(a*b)", abs(a)),
        ("Y = X*abs(a) + sqrt(a*b**2)", abs(a)),
    ],
)
def test_what_is_known_decides(text, expected):
    assert sr.rsv(sr.Model(text), {"X": 0}, {"X": 1}).total == expected


def test_a_symbol_in_a_change_is_constrained_too():
    flow = sr.rsv(sr.Model("T = Exponential(r); Y = T > 1"), {"r": a}, {"r": b})
    assert flow.total == sympy.exp(-b) - sympy.exp(-a)
    with pytest.raises(sr.UndefinedValue, match="b > 0"):
        flow.subs(b=0)


def test_evidence_can_make_more_values_valid():
    model = sr.Model("U = Uniform(0, 1); Y = X*max(a, 1) + 0*sqrt(a - U)")
    assert sr.rsv(model, {"X": 0}, {"X": 1}).total == a
    assert sr.rsv(model, {"X": 0}, {"X": 1}, observed={"U": 0.25}).subs(a=0.5).total == 1


RANGES = {
    "{} > 0": "1/3 1 5", "{} >= 0": "0 1/2 4", "{} < 0": "-3 -1 -1/9", "0 < {} < 1": "1/99 1/2 98/99",
    "0 <= {} <= 1": "0 1/4 1", "{} > 1": "9/8 2 7", "{} <= -1": "-1 -2 -5", "{} != 0": "-2 -1 1",
    "-1 < {} <= 2": "-7/8 0 1 2", "{} > -100": "-2 0 1 3",
}  # fmt: skip
UNARY = [
    sympy.exp,
    sr.sigmoid,
    sr.Phi,
    sr.phi,
    abs,
    sympy.atan,
    sympy.floor,
    sympy.cosh,
    sympy.log,
    sympy.sqrt,
    sympy.erfc,
]


def random_expression(generator, depth):
    if not depth or generator.random() < 0.2:
        return generator.choice([a, a, b, b, c, sympy.S.One, sympy.S.One, sympy.S(2), sympy.S.Half])
    left, right = (random_expression(generator, depth - 1) for _ in range(2))
    function, kind = generator.choice(UNARY), generator.randrange(11)
    options = [
        left + right,
        left - right,
        left - right,
        left * right,
        left * right,
        left**2,
        left / right,
        function(left),
    ]
    if kind < len(options):
        return options[kind]
    if kind == len(options):
        return generator.choice([sympy.Min, sympy.Max])(left, right, evaluate=False)
    return function(left) - function(right)


def value_at(expr, point):
    """None unless every step is a finite real."""
    steps = [part.xreplace(point).doit().evalf(30) for part in sympy.postorder_traversal(expr)]
    return steps[-1] if all(step.is_Number and step.is_finite for step in steps) else None


@pytest.mark.parametrize(
    "seeds", [range(150), pytest.param(range(150, 1700), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_signs_and_bounds_hold_at_every_valid_point(seeds):
    decided = 0
    for seed in seeds:
        generator = random.Random(seed)
        ranges = {symbol: generator.choice(list(RANGES)) for symbol in (a, b, c)}
        read = Reader(parse_assumptions(", ".join(form.format(symbol) for symbol, form in ranges.items())))
        try:
            expr = random_expression(generator, generator.choice([2, 2, 3]))
        except (ValueError, TypeError):  # SymPy refuses to compare a value that is not real
            continue
        scalar = read(expr)
        possible, ends = signs(scalar), bounds(scalar)
        decided += len(possible) < 3
        for _ in range(4 if len(possible) < 3 else 1):
            point = {
                symbol: sympy.S(generator.choice(RANGES[form].split())) for symbol, form in ranges.items()
            }
            try:
                value = value_at(expr, point)
            except (ValueError, TypeError, OverflowError):
                continue
            if value is not None and (abs(value) > 1e-20 or expr.xreplace(point) == 0):
                assert int(sympy.sign(value)) in possible, (seed, expr, ranges, point)
                slack = abs(value) / 10**20
                assert ends.low <= value + slack and value - slack <= ends.high, (seed, expr, ranges, point)
    assert decided > len(seeds) / 3
