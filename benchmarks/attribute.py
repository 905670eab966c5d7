"""Flows from a graph and data, against the time that pandas takes to read those data.

The data are a million rows of 30 binary variables from a seeded random diagram: up to three parents a node,
and five hidden confounders. The sources are the identifiable ancestors of the last node with the most
children. The baseline is ``pandas.read_csv`` on the file; symrsv's time covers ``Joint.from_data`` and
``attribute``. Times are CPU time: for symrsv, the best of three runs after one that warms up.
"""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import symrsv as sr
from benchmarks.identification import timed

ROWS, VARIABLES, CONFOUNDERS = 1_000_000, 30, 5


def random_data(seed):
    rng = np.random.default_rng(seed)
    names = [f"V{number}" for number in range(VARIABLES)]
    parents = {
        name: rng.choice(names[:place], min(place, 3), replace=False).tolist() if place else []
        for place, name in enumerate(names)
    }
    hidden = [f"U{number}" for number in range(CONFOUNDERS)]
    for confounder in hidden:
        for child in rng.choice(names, 2, replace=False):
            parents[child].append(confounder)
    columns = {name: rng.integers(2, size=ROWS, dtype=np.uint8) for name in hidden}
    for name, above in parents.items():
        row = sum(columns[parent] << place for place, parent in enumerate(above))
        columns[name] = (rng.random(ROWS) < rng.uniform(0.2, 0.8, 2 ** len(above))[row]).astype(np.uint8)
    edges = [(parent, name) for name, above in parents.items() for parent in above]
    return sr.Diagram.from_edges(edges, hidden=hidden), pd.DataFrame({name: columns[name] for name in names})


def choose_sources(diagram, outcome, count):
    above = diagram.possible_ancestors(outcome)
    ranked = sorted(above - {outcome}, key=lambda node: (-len(diagram.possible_children(node) & above), node))
    return next(
        sources for sources in itertools.combinations(ranked, count) if sr.identify(diagram, sources, outcome)
    )


def flow_from(diagram, frame, sources, outcome, bootstrap):
    change = dict.fromkeys(sources, 0), dict.fromkeys(sources, 1)
    return sr.attribute(diagram, sr.Joint.from_data(frame), *change, outcome, bootstrap=bootstrap)


def rows():
    for seed, count in (1, 1), (1, 3), (3, 5):
        diagram, frame = random_data(seed)
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(Path(folder) / "data.csv", index=False)
            reading, frame = timed(pd.read_csv, Path(folder) / "data.csv")
        outcome = frame.columns[-1]
        sources = choose_sources(diagram, outcome, count)
        for bootstrap in 0, 200:
            runs = [timed(flow_from, diagram, frame, sources, outcome, bootstrap) for _ in range(4)]
            seconds, flow = min(runs[1:], key=lambda run: run[0])
            yield {
                "case": f"{count} source{'s' * (count > 1)}, {len(flow.edges)} identified edges, {bootstrap} "
                "resamples",
                "symrsv": f"{seconds:.2f} s",
                "baseline": f"read_csv: {reading:.2f} s",
                "ratio": f"{seconds / reading:.1f}× its time",
                "target": "" if bootstrap else "at most 3×",
            }
