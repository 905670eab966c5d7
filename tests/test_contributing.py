"""The files that CONTRIBUTING.md shows are all that a new function and a new distribution need."""

import math
import re
import shutil
import subprocess
import sys

import pytest

from tests.test_docs import ROOT, blocks

USE = """
import symrsv as sr

model = sr.Model("X: 0 -> 1; Y = gd(X) + X*Pareto(5)")
print(float(sr.rsv(model).total), sr.estimate(model, method="tree", seed=0).total)
"""


def test_one_file_each(tmp_path):
    shutil.copytree(ROOT / "symrsv", tmp_path / "symrsv")
    for text in blocks(ROOT / "CONTRIBUTING.md", "python"):
        (tmp_path / "symrsv" / re.match(r"# (\S+)", text)[1]).write_text(text, encoding="utf-8")
    printed = subprocess.check_output([sys.executable, "-c", USE], cwd=tmp_path, text=True)
    expected = math.atan(math.sinh(1)) + 5 / 4
    assert [*map(float, printed.split())] == [pytest.approx(expected), pytest.approx(expected, abs=0.01)]
