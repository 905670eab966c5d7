"""Models from the literature and real networks, where the test data is at hand."""

import json

import pytest
import sympy

import symrsv as sr
from symrsv.cli import main


def expression(text):
    names = {name: sympy.Symbol(name) for name in ("beta", "alpha", "gamma", "S", "N")}
    return sympy.parse_expr(text, names)


def same(left, right):
    return sympy.simplify(sympy.expand(left.rewrite(sympy.erf) - right)) == 0


def test_every_case_has_its_exact_values(real_data):
    cases = json.loads((real_data / "cases/rsv.json").read_text())
    assert len(cases) > 10
    for case in cases:
        model = sr.Model(case["model"], case["outcome"])
        flow = sr.rsv(model, case["background"], case["foreground"], params=case.get("params"))
        expected = case["expect"]
        wanted = expected["nodes"] | {tuple(key.split("->")): v for key, v in expected["edges"].items()}
        assert same(flow.total, expression(expected["total"])), case["id"]
        for key, value in wanted.items():
            assert same(flow[key], expression(value)), (case["id"], key)


@pytest.mark.parametrize(
    ("file", "source", "outcome", "total"),
    [
        ("ecoli70", "eutG", "b1583", 0.198017889748024),
        ("magic-niab", "G1217", "YR.FIELD", 0.058665627094975),
        ("magic-irri", "G4145", "YLD", -0.012998535855758),
        ("arth150", "414", "677", 0.266131228037945),
    ],
)
def test_real_networks(real_data, capsys, file, source, outcome, total):
    path = real_data / f"files/networks/{file}.json"
    assert main(["flow", str(path), "--change", f"{source}=0:1", "--outcome", outcome]) == 0
    assert f"{total:.5g}"[:-1] in capsys.readouterr().out
    model = sr.Model.read(path)
    assert float(sr.rsv(model, {source: 0}, {source: 1}, outcome=outcome).total) == pytest.approx(
        total, abs=1e-14
    )
    assert sr.Model(str(model)) == model
