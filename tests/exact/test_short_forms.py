"""Formulas come out about as short as a careful derivation's, and shortening never changes a value."""

import random
import re

import pytest
import sympy

import symrsv as sr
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
