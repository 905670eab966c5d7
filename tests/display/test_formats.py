import csv
import io
import json
from fractions import Fraction
from html.parser import HTMLParser

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import symrsv as sr
from symrsv.core.decimals import exact_decimal
from symrsv.core.latex import latex_name
from symrsv.core.names import quote
from symrsv.core.symbols import CategoryName
from symrsv.core.table import Table, Tabular
from symrsv.display.formulas import exact_text, value_text
from symrsv.display.table import render
from tests.display.flows import ODD_NAMES, a, b, triangle

TAGS = {*["div", "p", "b", "table", "thead", "tbody", "tr", "th", "td", "i", "sup", "small", "br"]}
TAGS |= {"math", "semantics", "annotation", "mrow", "mi", "mo", "mn", "mtext", "msup", "msub", "mspace"}
TAGS |= {"mtable", "mtr", "mtd", "mfrac"}


class Result(Tabular):
    def table(self):
        rows = [["A -> B", sympy.Rational(1, 2), np.float64(0.25)], [], ["sum", -a, np.int64(3)], ["none"]]
        return Table(["path", "exact", "float"], rows, "Title", ["A note."])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def odd_flow(name):
    value = sympy.Symbol(name) ** 2 + sympy.Function(name)(a) ** 2
    return triangle(
        value, sympy.Piecewise((1, sympy.Eq(b, CategoryName.of(name))), (0, True)), ["X", name, "Y"]
    )


def test_a_tabular_result_in_every_format():
    result = Result()
    assert render(result, "table") == repr(result)
    assert str(result).splitlines() == [
        "Title",
        "",
        "path    exact  float",
        "A -> B  1/2     0.25",
        "",
        "sum     -a      3",
        "none",
        "",
        "A note.",
    ]
    assert render(result, "csv") == "path,exact,float\nA -> B,1/2,0.25\nsum,(-a),3\nnone,,"
    assert json.loads(render(result, "json"))["rows"][:2] == [["A -> B", "1/2", 0.25], ["sum", "-a", 3]]
    assert r"$\frac{1}{2}$ & $0.25$" in render(result, "latex")
    assert result.to_frame().shape == (3, 3)
    assert "A → B" in Page(result._repr_html_()).text
    with pytest.raises(sr.Error, match="table, json, csv, latex"):
        render(result, "xml")


def test_json_has_no_nan():
    assert Table(["x"], [[float("nan")], [float("inf")]]).to_dict()["rows"] == [[None], [None]]


@pytest.mark.parametrize("name", ODD_NAMES)
def test_names_stay_text(name):
    flow = odd_flow(name)
    assert f"X -> {name}" in str(flow)
    assert json.loads(render(flow, "json"))["edges"][0]["to"] == name
    rows = list(csv.reader(io.StringIO(render(flow, "csv"))))
    assert rows[1][1].removeprefix("'") == name
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row)
    for html in (flow._repr_html_(), sr.Model(f"Y = 2*{quote(name)}")._repr_html_()):
        page = Page(html)
        assert name in page.text and "mathjax_ignore" in html
        assert page.tags <= TAGS
        assert html.count("<b>") <= 1


@given(st.text(min_size=1).filter(lambda text: "\0" not in text))
def test_any_text_stays_in_its_cell(text):
    table = Table(["name", "value"], [[text, sympy.Symbol(text)]])
    assert len(table.text().split("\n")) == 2
    assert Page(table.html()).tags <= TAGS
    assert list(csv.reader(io.StringIO(table.csv(), newline="")))[1][0] in (text, "'" + text)


@given(st.fractions(max_denominator=2000))
def test_decimals_are_right(fraction):
    number = sympy.Rational(fraction)
    assert Fraction(exact_text(number)) == fraction
    assert Fraction(exact_decimal(number) or fraction) == fraction
    assert (exact_decimal(number) is None) == bool(10**12 % fraction.denominator)
    assert float(value_text(number, decimals=True)) == pytest.approx(float(fraction), rel=1e-5)


@pytest.mark.parametrize(
    ("name", "latex"),
    [("a1", "a_{1}"), ("beta_x", r"\beta_{x}"), ("σ", r"\sigma"), ("local", r"\mathit{local}")],
)
def test_latex_names(name, latex):
    assert latex_name(name) == latex


def test_a_model_in_a_notebook():
    html = sr.Model("function f\nY = f(X)**2 - 0.5*a if X <= 1 else 0")._repr_html_()
    assert Page(html).text == "function fY = f(X)2 − 0.5·a if X <= 1 else 0"
    assert "<sup>2</sup>" in html and "<b>function</b>" in html


FORMULAS = st.recursive(
    st.sampled_from([a, b, sympy.sqrt(2), sympy.Rational(-3, 7), sympy.Rational(5, 2), sympy.S(-2)]),
    lambda parts: st.builds(
        lambda form, x, y: form(x, y),
        st.sampled_from(
            [
                sympy.Add,
                sympy.Mul,
                lambda x, y: x / (1 + y**2),
                lambda x, y: sr.Phi(x) - y,
                lambda x, y: sympy.Piecewise((x, (a > b) | (a < 0) & (b < 1)), (y, True)),
            ]
        ),
        parts,
        parts,
    ),
    max_leaves=7,
)


@given(FORMULAS, st.booleans())
def test_a_shown_formula_reads_back_with_the_same_value(formula, decimals):
    model = sr.Model(
        f"Y = X*({value_text(formula, decimals).partition(' ~ ')[0].lstrip('~')})\na = 3; b = 0.5"
    )
    value = formula.subs({a: 3, b: sympy.S.Half})
    assert float(sr.rsv(model, {"X": 0}, {"X": 1}).total) == pytest.approx(float(value), rel=1e-3, abs=1e-4)
