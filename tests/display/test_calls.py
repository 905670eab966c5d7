"""The display of what the public calls return."""

import json

import pytest

import symrsv as sr
from symrsv.cli import main
from symrsv.display.table import FORMATS, render


@pytest.mark.parametrize("format", FORMATS)
def test_the_command_line_has_every_format(capsys, format):
    main(["flow", "example:mediation", "--format", format])
    assert capsys.readouterr().out == render(sr.rsv(sr.examples.load("mediation")), format) + "\n"


def test_the_command_line_draws(tmp_path):
    main(["flow", "example:rocks-2", "--plot", str(tmp_path / "rocks.svg")])
    assert ">−1/4<" in (tmp_path / "rocks.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "call",
    [
        lambda: sr.rsv(sr.Model("M = 2*X; Y = W"), {"X": 0}, {"X": 1}, outcome="Y"),
        lambda: sr.rsv(
            sr.Model("Y = A*B + C"), *({"A": v, "B": v, "C": 1} for v in (0, 1)), groups={"G": ["A", "B"]}
        ),
        lambda: sr.rsv(sr.Model('Y = a*(plan == "pro")*(site == "x")'), {"plan": "free"}, {"plan": "pro"}),
        lambda: sr.estimate(sr.examples.load("fairness"), samples=500, seed=0, edges=[("race", "edu")]),
        lambda: sr.attribute(sr.Diagram("X -> M; M -> Y; X -> Y"), None, {"X": 0}, {"X": 1}, "Y"),
        lambda: sr.attribute(sr.PAG("A o-> X; B o-> X; X --> Y"), None, {"X": 0}, {"X": 1}, "Y"),
    ],
)
def test_every_kind_of_flow_shows_in_every_way(call):
    flow = call()
    assert "total effect" in str(flow) and "total effect" in flow.latex() and "<table>" in flow._repr_html_()
    assert len(json.loads(render(flow, "json"))["edges"]) == len(flow.edges)
    assert len(flow.to_frame()) == len(render(flow, "csv").split("\n")) - 1
    assert flow.plot()._repr_png_()[0].startswith(b"\x89PNG")
