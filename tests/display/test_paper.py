"""LaTeX and TikZ, put through a real compiler where there is one."""

import itertools
import re
import shutil
import subprocess

import pytest
import sympy

import symrsv as sr
from symrsv.core.latex import latex_words
from symrsv.core.table import Table
from symrsv.display.tikz import flow_tikz, graph_tikz, model_tikz
from tests.display.flows import ODD_NAMES, a, b, c, fan, triangle
from tests.display.test_formats import Result, odd_flow

LETTERS = ["ά", "ϕ", "ą", "Łódź", "ðþ", "ệ", "возраст", "年齢", "µ²", "ǅ", "😀", "Ϡ", "x" * 90, "W" * 40]
LOGIT = "M = Bernoulli(sigmoid(a0 + a*X)); Y = Bernoulli(sigmoid(t + c*X + b*M + d*X*M))"
CENSORED = "M = alpha*X + Normal(0, sigma); Y = max(0, M + gamma*X + offset)"
CHANGE = {"X": 0}, {"X": 1}

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def assert_fits(folder, parts, packages="amsmath"):
    """The parts compile, and nothing sticks out of an article's page."""
    body = "\n\n\\medskip\n\n".join(parts)
    document = (
        f"\\documentclass{{article}}\\usepackage{{{packages}}}\\begin{{document}}\n{body}\n\\end{{document}}"
    )
    (folder / "paper.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-1000:]
    assert re.findall(r"Overfull .*", run.stdout) == []


@needs_latex
def test_any_name_compiles_and_fits(tmp_path):
    assert_fits(tmp_path, [odd_flow(name).latex() for name in [*ODD_NAMES, *LETTERS]])


@needs_latex
def test_wide_formulas_break(tmp_path):
    long = sympy.Add(*(x * y for x, y in itertools.combinations(sympy.symbols("x:7"), 2)))
    z = sympy.Symbol("z")
    formulas = [
        sympy.Add(*sympy.symbols("x:500")),
        long / (long + 1) - c * sympy.exp(long / 3),
        sympy.sqrt(long) * sr.Phi(long - a) ** 2,
        (a + 1) ** long,
        sympy.Piecewise((long, (long > a) & (b > 0)), (0, True)),
        sympy.Integral(sr.phi(z) * sr.sigmoid(long + z), (z, -sympy.oo, sympy.oo)),
        sympy.Max(long, 1) / sympy.Abs(long + 2),
        sympy.Rational(10**500, 3),
        sympy.Rational(10**25 + 1, 3**50),
        sympy.Integer(7**70),
    ]
    flows = [triangle(formula, a, total=a) for formula in formulas]
    assert_fits(
        tmp_path, [result.latex() for result in [*flows, triangle(a / 10**9, long / 3, decimals=True)]]
    )


@needs_latex
def test_every_result_fits(tmp_path):
    logit, censored, mediation = sr.Model(LOGIT), sr.Model(CENSORED), sr.examples.load("mediation")
    results = [
        Result(),
        *(logit, censored, sr.examples.load("fairness")),
        *(sr.rsv(model, *CHANGE) for model in (logit, censored)),
        sr.rsv(sr.examples.load("appendix-f")),
        sr.compare(mediation),
        sr.compare(sr.examples.load("voting")),
        sr.compare(logit, *CHANGE),
        sr.effects.natural(logit, *CHANGE),
        sr.verify(mediation),
        sr.plan(mediation),
        sr.game(mediation, node="X"),
        sr.monomials(sr.examples.load("appendix-f")),
        sr.path_values(logit, *CHANGE),
        triangle(-1.234e-7, 0.5, ["treatment", "emotional response", "Y"], error=0.001, kind="statistical"),
        fan([sympy.Rational(1, n) for n in range(2, 60)]),
        Table([f"method number {n}" for n in range(14)], [[a / 3 + b * n for n in range(14)]]),
    ]
    assert_fits(tmp_path, [result.latex() for result in results])


@pytest.mark.skipif(not shutil.which("kpsewhich"), reason="TeX is not installed")
@needs_latex
def test_tikz_compiles_and_fits(tmp_path):
    if subprocess.run(["kpsewhich", "tikz.sty"], capture_output=True).returncode:
        pytest.skip("TikZ is not installed")
    pictures = [
        flow_tikz(sr.rsv(sr.examples.load("mediation")), {"X": (0, 0), "M": (1, 1), "Y": (2, 0)}),
        flow_tikz(sr.rsv(sr.Model(LOGIT), *CHANGE)),
        flow_tikz(sr.rsv(sr.examples.load("rocks-2")), direction="down"),
        flow_tikz(triangle(-0.1, 0.5, error=0.01, kind="statistical")),
        model_tikz(sr.examples.load("fairness")),
        graph_tikz(sr.examples.load("jaber-2")),
        graph_tikz(sr.examples.load("napkin"), ["Z", "X", "Y"]),
        *(flow_tikz(triangle(sympy.Symbol(name), 1, ["X", name, "Y"])) for name in [*ODD_NAMES, "ą"]),
    ]
    assert_fits(tmp_path, pictures, "amsmath,tikz")


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("é", r"\'{e}"),
        ("ϕ", r"\ensuremath{\phi}"),
        ("a--b", "a-{}-b"),
        ("50% -> _", r"50\% \ensuremath{\to} \_"),
    ],
)
def test_words(text, latex):
    assert latex_words(text) == latex
