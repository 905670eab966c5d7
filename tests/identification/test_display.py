import copy
import json
import pickle
import random
import re
import shutil
import subprocess

import pytest
import sympy

import symrsv as sr
from symrsv.cli import main
from tests.identification.oracles import random_diagram

FRONT_DOOR = sr.identify(sr.read_graph("example:front-door"), "X", "Y")
X, M, Y = sympy.symbols("X M Y")
ODD = sr.Diagram(
    "`R&D <b> 50%` -> `a_b $x$` -> `\\end{x} ^~`; `R&D <b> 50%` <-> `\\end{x} ^~`; βé1 -> `a_b $x$`"
)


def test_terms_are_ordinary_sympy():
    assert sr.identify(sr.read_graph("example:jaber-1b"), "X", "V4").expr == sr.P("V4", given="X")
    assert sr.P(["B", "A"]) == sr.P(sympy.symbols("A B")) != sr.Q["A", "B"] == sr.Q(["B", "A"])
    assert sympy.simplify(sr.P("A") * sr.P("B", "A") / sr.P("A")) == sr.P("B", "A")
    assert FRONT_DOOR.expr.free_symbols == {X, Y}
    assert len(FRONT_DOOR.expr.atoms(sr.P)) == 3
    assert {tuple(term.variables) for term in FRONT_DOOR.q_expr.atoms(sr.Q)} == {("M",), ("Y",)}


@pytest.mark.parametrize("form", [FRONT_DOOR.expr, FRONT_DOOR.q_expr, FRONT_DOOR.effect], ids=str)
def test_formulas_survive_sympy(form):
    assert pickle.loads(pickle.dumps(form)) == copy.deepcopy(form) == form.func(*form.args) == form
    for operation in sympy.simplify, sympy.expand, sympy.factor, sympy.N, sympy.Basic.doit:
        assert operation(form) == form
    assert form.xreplace({Y: X + M}) == form.subs(Y, X + M) != form
    assert sympy.pretty(form) == str(form) and sympy.srepr(form) and sympy.latex(form)


def test_substitution_never_touches_a_summed_variable():
    assert str(FRONT_DOOR.expr.subs({"X": 1, "M": 0})) == "Sum[M](P(M | X=1)*Sum[X'](P(Y | M,X')*P(X')))"
    assert FRONT_DOOR.expr.subs(X, M).free_symbols == {M, Y}
    assert sr.P("Y", "X").subs(X, 1) == sr.P("Y", {"X": 1})


def test_a_result_pickles():
    assert str(pickle.loads(pickle.dumps(FRONT_DOOR))) == str(FRONT_DOOR)


def test_latex():
    assert r"\sum_{M} P(M \mid X) \sum_{X'} P(Y \mid M, X') P(X')" in FRONT_DOOR._repr_latex_()
    assert r"\left(\sum_{M}" in sympy.latex(FRONT_DOOR.expr * FRONT_DOOR.q_expr)


def test_names_stay_text():
    result = sr.identify(ODD, "R&D <b> 50%", "\\end{x} ^~")
    assert "P(`\\end{x} ^~` | do(`R&D <b> 50%`))" in str(result)
    assert "<b>" not in result.latex() and r"{a\_b \$x\$}" in result.latex()
    assert json.loads(json.dumps(result.to_dict(steps=True)))["treatment"] == ["R&D <b> 50%"]


def long_results():
    nodes = [f"covariate_{number}" for number in range(14)]
    adjusted = sr.Diagram(
        ";".join(f"treatment <- {node} -> outcome" for node in nodes) + "; treatment -> outcome"
    )
    chain = sr.Diagram("X <-> Y; X -> Y;" + ";".join(f"X -> W{n} -> Y; W{n} <-> Y" for n in range(25)))
    yield sr.identify(adjusted, "treatment", "outcome")
    yield sr.identify(adjusted, nodes[:6], nodes[6:], "outcome")
    yield sr.identify(chain, "X", chain.nodes[1:])
    yield sr.identify(sr.read_graph("example:jaber-2"), ["X1", "X2"], ["Y1", "Y2", "Y3", "Y4", "Y5"])
    yield sr.identify(sr.CPDAG("A --- B"), "A", "B")
    rng = random.Random(0)
    for _ in range(12):
        diagram = random_diagram(rng, 10, 0.35, 0.1)
        yield sr.identify(diagram, diagram.nodes[2], diagram.nodes[-1], diagram.nodes[-3])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_and_fits_an_article(tmp_path):
    results = [
        sr.identify(ODD, "R&D <b> 50%", "\\end{x} ^~"),
        sr.identify(ODD, "βé1", "a_b $x$", "\\end{x} ^~"),
        sr.identify(ODD.to_pag(), "R&D <b> 50%", "\\end{x} ^~", "βé1"),
        sr.identify(sr.Diagram("X1 -> M -> Y; X1 <-> Y"), "X1", "Y"),
        *long_results(),
    ]
    parts = [rf"\[{result.latex()}\]" for result in results]
    parts += [step.latex() for result in results for step in result.steps]
    for text in (
        "Z -> X -> Y; X <-> Y",
        "X -> M -> Y; X -> Y; M <-> Y",
        "ά -> X -> Y; X <-> Y; X <- `a $` -> Y",
    ):
        parts.append(sr.bounds(sr.Diagram(text), None, {"X": 0}, {"X": 1}, "Y").latex())
    body = "\n\n".join(parts)
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL
    )
    assert run.returncode == 0, run.stdout[-800:]
    assert re.findall(rb"Overfull .hbox.*", run.stdout) == []


def run(capsys, *arguments):
    status = main(["identify", *map(str, arguments)])
    return status, *capsys.readouterr()


def test_command_prints_both_forms_and_the_kind(capsys):
    status, out, _ = run(
        capsys, "example:jaber-2", "--do", "X1, X2", "--outcome", "Y1,Y2,Y3", "--outcome", "Y4,Y5", "--steps"
    )
    assert status == 0 and "from this PAG" in out and "Theorem 1" in out and "Theorem 2" in out
    assert out.endswith("= Q[Y2,Y3,Y4,Y5]*Q[Y1,Y4,Y5]/Q[Y4,Y5]\n  = P(Y2,Y3,Y4,Y5 | X2)*P(Y1 | X1,Y5)\n")


def test_command_in_json_and_latex(capsys):
    status, out, _ = run(capsys, "example:jaber-1b", "--do", "V1", "--outcome", "X", "--format", "json")
    answer = json.loads(out)
    assert (status, answer["kind"], answer["identifiable"]) == (0, "pag", False)
    assert ["V1", "<->", "X"] in answer["counterexample"]
    _, out, _ = run(
        capsys, "example:back-door", "--do", "X", "--outcome", "Y", "--given", "Z", "--format", "latex"
    )
    assert r"P(Y \mid X, Z)" in out


def test_command_repairs_only_when_asked(capsys, tmp_path):
    (tmp_path / "pag").write_text("A o-> X; B o-> X; X o-> Y")
    status, out, error = run(capsys, tmp_path / "pag", "--do", "X", "--outcome", "Y")
    assert (status, out) == (2, "") and "--repair" in error
    status, out, error = run(capsys, tmp_path / "pag", "--do", "X", "--outcome", "Y", "--repair")
    assert status == 0 and "P(Y | X)" in out and "repaired X o-> Y to X --> Y" in error


def test_commands_for_independences_and_adjustment(capsys, tmp_path):
    (tmp_path / "graph").write_text("Z -> X -> Y; X <- A -> B -> Y")

    def answer(command, *flags):
        assert main([command, str(tmp_path / "graph"), *flags, "--format", "json"]) == 0
        return json.loads(capsys.readouterr().out)

    assert {"a": "B", "b": "X", "given": ["A"]} in answer("independences")["independences"]
    assert answer("independences", "--between", "Z", "A", "--given", "Y")["open_path"] == ["Z", "X", "A"]
    effect = "--do", "X", "--outcome", "Y"
    assert answer("adjust", *effect) == {
        "kind": "diagram",
        "sets": [["A"], ["B"]],
        "has_more": False,
        "instruments": {"A": ["B"], "Z": []},
    }
    assert answer("adjust", *effect, "--sets", "all", "--limit", "2")["has_more"]
    assert main(["adjust", "example:bow", *effect]) == 0 and "no adjustment set" in capsys.readouterr().out
