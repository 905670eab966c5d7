"""Standard models from economics, epidemiology, reliability, voting and business, at the usual size n and at
ten times that. Each cell is the CPU time from model text to the printed table, by `rsv` if it answers
within a budget of 2 s, and otherwise by `estimate`, whose time alone is given, with the largest error that
it states against the largest edge. The command is ``symrsv flow`` at the usual size, timed on the clock in
a new process.
"""

import re
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import symrsv as sr
from benchmarks.textbook_models import MODELS

_EXACT_BUDGET = 2


def timed(call, text, sizes=None, **keywords):
    """The time, and the flow or None."""
    start = time.process_time()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            flow = call(sr.Model(text, sizes=sizes), **keywords)
        str(flow)
    except sr.TooLarge:
        flow = None
    return time.process_time() - start, flow


def relative_error(flow):
    if flow.stderr is None:
        return "exact"
    largest, error = (max(map(abs, values.edges.values())) for values in (flow, flow.stderr))
    reach = "" if len(flow.edges) == len(flow.outline.edges) else ", near the sources only"
    return (f"{error / largest:.0e}" if largest > error else "lost in its error") + reach


def solve(text, size):
    seconds, flow = timed(sr.rsv, text, {"n": size}, budget=_EXACT_BUDGET)
    if flow is None:
        seconds, flow = timed(sr.estimate, text, {"n": size}, seed=0, budget=10)
    return seconds, flow


def rows():
    solve(MODELS["CES price index"], 30)  # imports are not timed
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.txt"
        for name, text in MODELS.items():
            size, unit = re.match(r"n = (\d+)  # (.*)", text).groups()
            usual, larger = (solve(text, int(size) * times) for times in (1, 10))
            path.write_text(text)
            options = [] if usual[1] and usual[1].stderr is None else ["--estimate"]
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "symrsv", "flow", path, *options], check=True, capture_output=True
            )
            command = time.perf_counter() - start
            cells = [
                f"{seconds:.2g} s, {relative_error(flow) if flow else 'refused'}"
                for seconds, flow in (usual, larger)
            ]
            yield dict(
                zip(
                    ["model", "n", "usual", "ten times", "command"],
                    [name, f"{size} {unit}", *cells, f"{command:.2f} s"],
                    strict=True,
                )
            )
