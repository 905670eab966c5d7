"""Formulas and errors as people are shown them."""

import json
import math
import re
from xml.etree import ElementTree

import pytest
import sympy
from flint import arb
from hypothesis import given
from hypothesis import strategies as st

import symrsv as sr
from symrsv.core.decimals import decimal_text
from symrsv.display.formulas import value_text
from symrsv.display.shortening import SIZE, abbreviate
from symrsv.display.table import render
from symrsv.model.edge_values import Intervals
from tests.display.flows import a, b, c, d, triangle
from tests.display.test_flows import cells
from tests.display.test_formats import FORMULAS

m0, m1, k0, k1 = sympy.symbols("m0 m1 k0 k1")
LONG = sr.Phi((a * b + c) / sympy.sqrt(b**2 * d**2 + 1))


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        (m1 - m0, "m1 - m0"),
        (a * (m1 - m0), "a*(m1 - m0)"),
        (k1 - k0 + m1 - m0, "k1 - k0 + m1 - m0"),
        (1 - c, "1 - c"),
        (-a - b, "-a - b"),
        (a * b / 2 + c / 2, "(a*b + c)/2"),
        (a / 2 + c, "a/2 + c"),
    ],
)
def test_terms_stand_as_people_write_them(formula, text):
    assert value_text(formula) == text


def test_a_long_part_that_recurs_gets_a_letter():
    flow = triangle(a * LONG, LONG + 1, names=["A", "M", "Y"], total=a)
    assert cells(flow, "A -> Y") == ["B + 1"]
    assert "where B = Phi((a*b + c)/sqrt(b**2*d**2 + 1))" in str(flow)
    assert r"where $B = \Phi" in flow.latex() and "where" in flow._repr_html_()
    assert "where" not in render(flow, "json") + render(flow, "csv")


@given(st.lists(FORMULAS, min_size=1, max_size=3))
def test_letters_keep_the_value(formulas):
    formulas = [part for formula in formulas for part in (formula * LONG, sympy.exp(formula + LONG))]
    short, meanings = abbreviate(formulas, SIZE)
    point = {a: 0.3, b: 0.7, c: -0.2, d: 1.1}
    for formula, form in zip(formulas, short, strict=True):
        for _ in meanings:
            form = form.xreplace(meanings)
        assert float(form.xreplace(point)) == pytest.approx(float(formula.xreplace(point)))


def test_a_notebook_typesets_formulas():
    page = triangle(a * b / 2, LONG + sympy.Symbol("R&D"))._repr_html_()
    formulas = [ElementTree.fromstring(found) for found in re.findall("<math.*?</math>", page)]
    assert {"mfrac", "msqrt", "msup"} <= {part.tag for formula in formulas for part in formula.iter()}
    assert "R&D" in {part.text for formula in formulas for part in formula.iter("mtext")}


def test_only_certain_digits_are_shown():
    assert decimal_text(arb(1.2345678, 1e-4)) == "1.23"
    assert decimal_text(arb(0, 1e-14)).startswith("0 ± ")


def test_intervals_and_the_total_are_in_every_format():
    flow = triangle(0.25, 0.5, error=0.1, kind="statistical")
    intervals = Intervals(flow.outline, dict.fromkeys(flow.edges, (0.1, 0.9)), {}, (0.6, 1.2))
    flow = flow.replace(known_interval=intervals)
    assert cells(flow, "total effect")[2] == "[0.600, 1.200]"
    row = flow.to_frame().iloc[0]
    assert [row[name] for name in ("lower", "upper", "total", "total_upper")] == [0.1, 0.9, 0.75, 1.2]
    data = json.loads(render(flow, "json"))
    assert (data["interval"], data["edges"][0]["interval"]) == ([0.6, 1.2], [0.1, 0.9])
    assert any("[0.60, 1.20]" in text.get_text() for text in flow.plot().axes[0].texts)


def test_an_unknown_error_is_shown_as_unknown():
    flow = triangle(0.25, 0.5, error=math.nan, kind="statistical").replace(marks={("X", "Y"): "assumed"})
    assert cells(flow, "X -> Y") == ["0.5", "unknown", "66.7%", "assumed"]
    assert flow.to_dict()["edges"][0]["stderr"] is None
    assert flow.plot(kind="waterfall") and flow.plot()


@pytest.mark.parametrize(("functional", "heading"), [("log-mean", "ratio"), ("log-odds", "odds ratio")])
def test_a_log_scale_shows_each_ratio(functional, heading):
    flow = triangle(sympy.log(2), b, functional=functional)
    assert heading in str(flow) and cells(flow, "X -> M")[1] == "2" and cells(flow, "X -> Y")[1] == "exp(b)"
    assert flow.to_frame()["ratio"][0] == pytest.approx(2)
