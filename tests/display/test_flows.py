import csv
import io
import itertools
import json
import math
import re
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import pytest
import sympy
from flint import fmpq
from sympy import Rational

import symrsv as sr
from symrsv.display.table import FORMATS, render
from tests.display.flows import a, b, c, d, fan, triangle


def cells(flow, label):
    (line,) = (line for line in str(flow).splitlines() if line.startswith(label + "  "))
    return re.split("  +", line)[1:]


def test_a_symbolic_flow():
    assert str(triangle(a * b + a * d / 2, c + a * d / 2)).splitlines() == [
        "Effect on Y of X: 0 -> 1",
        "",
        "              value",
        "X -> M        a*b + a*d/2",
        "X -> Y        a*d/2 + c",
        "M -> Y        a*b + a*d/2",
        "",
        "Y before      0",
        "Y after       a*b + a*d + c",
        "total effect  a*b + a*d + c",
        "",
        "Parameters: a, b, c, d",
        "Method: paths",
    ]


def test_several_sources_have_rows_and_numbers_line_up():
    assert str(fan([Rational(25, 2), Rational(-1, 2)])).splitlines()[2:7] == [
        "              value   share",
        "X0: 0 -> 1     25/2  104.2%",
        "X1: 0 -> 1     -1/2   -4.2%",
        "",
        "X0 -> Y        25/2  104.2%",
    ]


@pytest.mark.parametrize(
    ("value", "decimals", "shown"),
    [
        (Rational(301, 1000), False, "301/1000"),
        (Rational(301, 1000), True, "0.301"),
        (Rational(1, 3), True, "0.333333"),
        (Rational(24691357, 2) + Rational(1, 5), True, "12345679"),
        (Rational(1, 10**500), True, "1e-500"),
        (Rational(1, 123457), False, "1/123457 ~ 8.09999e-06"),
        (10**17 + 1, True, "100000000000000001"),
        (sympy.log(2), False, "log(2) ~ 0.693147"),
        (sr.Phi(1), True, "0.841345"),
        (a / 4 + sympy.sqrt(b), True, "0.25*a + sqrt(b)"),
        (sympy.Symbol("Ad Spend") * 2, False, "2*`Ad Spend`"),
    ],
)
def test_values_for_people(value, decimals, shown):
    assert cells(triangle(value, 1, decimals=decimals), "X -> M")[0] == shown


@pytest.mark.parametrize(
    "flow",
    [
        triangle(1, -1),
        triangle(a, 1),
        triangle(sympy.log(6), -sympy.log(2) - sympy.log(3)),
        triangle(0.1 + 0.2, -0.3),
        triangle(1.0, -0.99, error=0.1),
    ],
)
def test_no_shares_of_a_total_that_is_zero_or_unknown(flow):
    for format in FORMATS:
        assert not re.search(r"share|\bnan\b|\binf|zoo", render(flow, format), re.IGNORECASE)


def test_errors_say_their_kind_and_set_the_rounding():
    sampled, fitted = (triangle(0.3735, 0.5, error=0.0922, kind=k) for k in ("Monte Carlo", "statistical"))
    assert cells(sampled, "X -> Y") == ["0.5000", "0.0922", "57.2%"]
    assert cells(fitted, "X -> M") == ["0.3735", "0.0922", "[0.1928, 0.5542]", "42.8%"]
    assert "Monte Carlo" in str(sampled) and "10,000 samples" in str(sampled)
    assert "statistical" in str(fitted) and "Monte Carlo" not in str(fitted)


def test_the_functional_is_named():
    assert "the variance of Y" in str(triangle(1, 2, functional="variance"))
    assert "the 0.9 quantile of Y" in str(triangle(1, 2, functional=sr.Quantile(0.9)))


def test_unidentified_edges_get_a_reason_and_no_number():
    flow = replace(triangle(1, 2), edges={("X", "Y"): sympy.S(2)}, nodes={})
    assert "Only the edges asked for" in str(flow)
    flow = replace(flow, unidentified={("X", "M"): "M recants.", ("M", "Y"): "M recants."})
    assert cells(flow, "X -> M") == ["not identified"]
    assert "X -> M, M -> Y: M recants." in str(flow)
    assert [edge["from"] for edge in flow.to_dict()["unidentified"]] == ["X", "M"]
    assert render(flow, "csv").splitlines()[1] == "X,M,,,,M recants."


def test_programs_get_exact_values():
    flow = triangle(Rational(1, 3), Rational(-1, 8), decimals=True)
    data = json.loads(render(flow, "json"))
    assert data["total"] == "5/24" and data["decimal"]["total"] == 5 / 24
    assert data["edges"][1] == {"from": "X", "to": "Y", "value": "-1/8", "decimal": -0.125}
    rows = list(csv.DictReader(io.StringIO(render(flow, "csv"))))
    assert [Fraction(row["value"]) for row in rows] == list(flow.edges.values())
    frame = flow.to_frame()
    assert dict(zip(zip(frame["from"], frame["to"], strict=True), frame["value"], strict=True)) == flow.edges


def test_numbers_of_any_length():
    long = Rational(10**5000 + 1, 3)
    flow = triangle(long, long * a)
    assert cells(flow, "X -> M") == ["~ 3.33333e+4999"]
    data = json.loads(render(flow, "json"))
    assert fmpq(data["edges"][0]["value"]) == fmpq(long.p, long.q) and data["edges"][0]["decimal"] is None
    assert len(render(flow, "csv")) > 15_000 and len(flow.latex() + flow._repr_html_()) < 3000


def test_long_formulas_are_shortened_for_people_only():
    products = itertools.islice(itertools.combinations(sympy.symbols("x:30"), 3), 3000)
    long = sympy.Add(*(sympy.Mul(*factors) for factors in products))
    flow = triangle(long, a * long, total=long)
    for text in (str(flow), flow.latex(), flow._repr_html_()):
        assert len(text) < 10_000 and re.search(r"2,9\d\d more terms", text)
    assert flow.to_dict()["total"].count("+") == 2999


def test_a_long_constant_is_shown_as_its_decimal():
    terms = [sympy.log(n) for n in range(2, 200)]
    square = sympy.Add(*terms) ** 2
    flow = triangle(square, sympy.Add(*terms, -sympy.log(sympy.factorial(199))))
    assert cells(flow, "X -> M")[0] == f"~ {math.lgamma(200) ** 2:.6g}"
    assert cells(flow, "X -> Y")[0] == "~ 0"


def test_deep_and_shared_formulas_are_shortened():
    deep = a
    for _ in range(2000):
        deep = sympy.Add._from_args((sympy.Pow(deep, 2, evaluate=False), sympy.Mul._from_args((b, deep))))
    flow = triangle(a, b)
    flow.edges["X", "M"] = deep
    assert "..." in str(flow) and len(str(flow) + flow.latex()) < 10_000
    with pytest.raises(sr.TooLarge, match="nested too deeply"):
        flow.to_dict()


def test_many_edges_are_shortened_for_people_only():
    flow = fan(range(1000))
    assert len(str(flow).splitlines()) < 100 and "more rows" in str(flow)
    assert cells(flow, "total effect") == ["499500", "100.0%"]
    assert len(flow.to_frame()) == len(flow.to_dict()["edges"]) == 1000


def test_text_needs_no_heavy_library():
    code = (
        "import sys; from tests.display.flows import triangle; print(triangle(1, 2));"
        "assert not {'numpy', 'pandas', 'matplotlib', 'networkx'} & set(sys.modules)"
    )
    root = __file__.rpartition("tests")[0]
    assert "66.7%" in subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True)
