"""An exact value's float has right digits, or there is none."""

import threading

import flint
import mpmath
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Piecewise, Rational, exp, floor, log, sqrt

import symrsv as sr
from symrsv import Phi
from symrsv.core.floats import as_float


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (log(Phi(-39)) - log(Phi(-40)), 39.52528544937624),
        (exp(300) * (1 - Phi(25)), 5.937408364724498e-8),
        (log(1 + exp(-299)) / log(1 + exp(-300)) - 1, 1.718281828459045),
        (floor(exp(500), evaluate=False), 1.4035922178528375e217),
        (log(6) - log(2) - log(3), 0),
        (Piecewise((1, Phi(1) > Phi(log(2))), (log(-Phi(1)), True)), 1),
        (sympy.besselj(1, 2), 0.5767248077568734),
    ],
)
def test_hard_values(value, expected):
    assert as_float(value) == pytest.approx(expected, rel=1e-13, abs=0)


@pytest.mark.parametrize(
    "value",
    [sympy.Symbol("a") + 1, sympy.I, sympy.oo, sympy.nan, exp(1000), exp(exp(exp(100))), "text", None],
)
def test_what_has_no_float(value):
    assert as_float(value) is None


def test_a_shared_formula_is_visited_once():
    value, number = Rational(1, 3), 1 / 3
    for _ in range(500):
        product = sympy.Mul._from_args((value, sympy.Add._from_args((sympy.S.One, value))))
        value = sympy.Add._from_args((Rational(1, 5), sympy.Mul._from_args((Rational(1, 4), product))))
        number = 0.2 + number * (1 + number) / 4
    assert as_float(value) == pytest.approx(number, rel=1e-13)


CONSTANTS = st.recursive(
    st.fractions(-30, 30, max_denominator=9).map(Rational),
    lambda parts: st.builds(
        lambda form, x, y: form(x, y),
        st.sampled_from(
            [
                lambda x, y: x - y,
                lambda x, y: x * y,
                lambda x, y: exp(sympy.atan(x) * 40) + y,
                lambda x, y: log(1 + x**2) - sqrt(1 + y**2),
                lambda x, y: sympy.erf(x) - sympy.tanh(y),
            ]
        ),
        parts,
        parts,
    ),
    max_leaves=5,
)


@given(CONSTANTS)
def test_against_a_thousand_digits(value):
    with mpmath.workdps(1000):
        expected = float(sympy.lambdify((), value, "mpmath")())
    assert as_float(value) == pytest.approx(expected, rel=1e-12, abs=1e-300)


def test_threads_leave_the_precision_as_it_was():
    before = mpmath.mp.prec, flint.ctx.prec
    model = sr.Model("X: 0 -> 1; M = Normal(10*X, 30); Y = exp(-abs(M)) + besselj(1, X)")
    texts = []
    threads = [threading.Thread(target=lambda: texts.append(str(sr.rsv(model)))) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (mpmath.mp.prec, flint.ctx.prec) == before and len(texts) == 6 and len({*texts}) == 1


@pytest.mark.parametrize(
    ("text", "digits"),
    [("M = Normal(10*X, 30); Y = exp(-abs(M))", "-0.00143259"), ("Y = log(Phi(-40 + X))", "39.5253")],
)
def test_printed_digits_are_right(text, digits):
    flow = sr.rsv(sr.Model(text), {"X": 0}, {"X": 1})
    assert digits in str(flow) and f"{flow.to_frame()['decimal'].iloc[-1]:.6g}" == digits
