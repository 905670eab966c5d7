"""Formulas come out about as short as a careful derivation's, and shortening never changes a value."""

import math
import pickle
import random
import re
from concurrent.futures import ThreadPoolExecutor

import flint
import mpmath
import pytest
import sympy

import symrsv as sr
from symrsv.core.floats import as_float
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.algebra.polynomial import Poly
from symrsv.exact.algebra.reading import Reader
from symrsv.exact.algebra.spelling import Spelling
from tests.exact.test_signs import random_expression, value_at
from tests.exact.textbook import CASES

WORDS = {"exp", "log", "sqrt", "oo", "Integral", "sigmoid", "phi", "Phi", "Phi2"}


def read(form):
    names = {
        name: getattr(sr if name in sr.__all__ else sympy, name) if name in WORDS else sympy.Symbol(name)
        for name in re.findall(r"[A-Za-z]\w*", form)
    }
    return sympy.sympify(form, names)


def solved(text, key):
    flow = sr.rsv(sr.Model(text if "->" in text else "X: 0 -> 1; " + text))
    return flow, getattr(flow, key) if key in ("total", "before", "after") else flow[key]


def valid_point(flow, generator):
    while True:
        point = {symbol: sympy.Rational(generator.randint(5, 160), 101) for symbol in flow.parameters}
        if not any(fault.xreplace(point) in (sympy.true, 1) for fault, _ in flow.assumptions):
            return point


@pytest.mark.parametrize("name", CASES)
def test_a_textbook_result_is_right_and_short(name):
    text, key, form = CASES[name]
    (flow, value), expected = solved(text, key), read(form)
    point = valid_point(flow, random.Random(name))
    assert complex(value.xreplace(point).evalf(10)) == pytest.approx(
        complex(expected.xreplace(point).evalf(10))
    )
    assert len(str(value)) <= 1.3 * len(str(expected))


@pytest.mark.parametrize(
    "seeds", [range(60), pytest.param(range(60, 600), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_shortening_never_changes_a_value(seeds):
    compared = 0
    for seed in seeds:
        generator = random.Random(seed)
        try:
            parts = [random_expression(generator, 2) for _ in range(4)]
        except (ValueError, TypeError):
            continue
        shapes = [
            parts[0] * parts[1] - parts[2] * parts[3],
            (parts[0] - parts[1]) ** 2 / parts[2] + parts[3] * parts[0],
        ]
        expr, reader = generator.choice(shapes), Reader()
        scalar = reader(expr)
        sums = [value for part in parts if type(value := reader(part)) is Poly and len(value.terms) > 1]
        written = Writer(reader.symbols, {}, lambda sums=sums: Spelling(sums, sums))(scalar)
        assert pickle.loads(pickle.dumps(written)).free_symbols == written.free_symbols
        point = {
            symbol: sympy.Rational(generator.randint(-100, 200), 53) for symbol in sympy.symbols("a b c")
        }
        try:
            expected = value_at(expr, point)
        except (ValueError, TypeError, OverflowError):
            continue
        if expected is not None and abs(expected) < 1e30:
            compared += 1
            assert float(written.xreplace(point).evalf(30)) == pytest.approx(float(expected), abs=1e-9), (
                seed,
                expr,
            )
    assert compared > len(seeds) / 2


def test_cases_within_conditions_pickle():
    model = sr.Model("A = max(a + Z, 3); B = log((sqrt(a**2*A**2) > exp(-1))**2); Y = (A >= abs(B)) + X*B")
    flow = sr.rsv(model, {"X": 2, "Z": 1}, {"X": 2, "Z": 3})
    assert pickle.loads(pickle.dumps(flow)) == flow
    assert pickle.loads(pickle.dumps(flow.total)) == flow.total
    assert flow.subs(a=1).total == 0


def test_a_deep_formula_is_written_without_walking_it():
    steps = "; ".join(f"H{t} = tanh(0.9*H{t - 1} + 0.1)*sqrt(2)" for t in range(1, 41))
    flow = sr.rsv(sr.Model(steps), {"H0": 0}, {"H0": 1}, budget=5)
    value = 1.0
    for _ in range(40):
        value = math.tanh(0.9 * value + 0.1) * math.sqrt(2)
    assert as_float(flow.after) == pytest.approx(value)


def test_threads_leave_the_precision_as_it_was():
    before = mpmath.mp.prec, flint.ctx.prec
    model = sr.Model("M = X + Normal(0, 1); Y = Phi(M + a) + erf(X*a)*(log(a) > 1)")

    def work(a):
        return sr.Phi(a).evalf(40), str(sr.rsv(model, {"X": 0}, {"X": 1}, params={"a": a}))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(1, 25))) == [*map(work, range(1, 25))]
    assert (mpmath.mp.prec, flint.ctx.prec) == before
