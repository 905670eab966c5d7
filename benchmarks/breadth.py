"""Each call runs on a small input, a large one, and one ten times as large; the size is in the stated unit.
Each time is the best of three. Calls are timed in CPU time, without building their input. Commands are timed
on the clock in a new process, with compiled bytecode as in an installed package, and are also given as a
ratio to ``python -c "import sympy"``.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import symrsv as sr
from benchmarks import shapes
from benchmarks.identification import formula, random_diagram, random_query


def mediators(count, curved=True):
    """Parallel mediators, each of which interacts with the source."""
    lines = [f"M{i} = {i + 1}/7*X + Normal(0, 1)" for i in range(count)]
    terms = [f"{i + 2}/3*M{i}" + f" + X*M{i}" * curved for i in range(count)]
    return "\n".join(["X: 0 -> 1", *lines, f"Y = X + {' + '.join(terms)}"])


def on_model(function, curved=True):
    return lambda size: partial(function, sr.Model(mediators(size, curved)))


def on_flow(function):
    return lambda size: partial(function, sr.rsv(sr.Model(mediators(size).replace("/7", "*a"))))


def on_chain(function):
    def build(size):
        text, *change = shapes.chain(size, "max({p}, {i}/100000)")
        return partial(function, sr.Model(text), *change)

    return build


def people(rows):
    return pd.DataFrame(np.random.default_rng(0).integers(18, 90, (rows, 2)), columns=["age", "hours"])


def on_population(function):
    model = sr.Model("X: 0 -> 1; M = X*age/50 + Normal(0, 1); Y = X*M*hours + (age > 40)*M")
    return lambda rows: partial(function, model, population=people(rows))


def on_diagram(function):
    def build(size):
        diagram = random_diagram(size, 3, 0)
        return partial(function, diagram, *random_query(diagram, 0)[:2])

    return build


def on_data(function):
    def build(rows):
        frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (rows, 3)), columns=["X", "M", "Y"])
        return partial(function, sr.Diagram("X -> M; M -> Y; X -> Y"), frame)

    return build


def lavaan(count):
    return "\n".join(
        [*(f"m{i} ~ a{i}*x" for i in range(count)), f"y ~ {' + '.join(f'm{i}' for i in range(count))}"]
    )


def weighted_path(count):
    graph = nx.path_graph([f"N{i}" for i in range(count)], nx.DiGraph)
    nx.set_edge_attributes(graph, 0.5, "weight")
    return graph


def delta(size):
    model = sr.Model(mediators(size).replace("/7", "*a").replace("/3", "*b"))
    return partial(sr.delta_method, model, params={"a": 1, "b": 2}, covariance={"a": 0.1, "b": 0.2})


def calls(folder):
    """Each call's name, the unit and the three sizes of its input, and what builds the call for a size."""
    wide, narrow = ("mediators", (3, 300, 3000)), ("mediators", (3, 10, 100))
    deep, rows, nodes = ("nodes", (3, 300, 3000)), ("rows", (100, 10**4, 10**5)), ("nodes", (10, 100, 1000))

    def read_graph(size):
        (folder / "graph.txt").write_text(str(random_diagram(size, 3, 0)))
        return partial(sr.read_graph, folder / "graph.txt")

    def attribute(graph, frame):
        return sr.attribute(graph, sr.Joint.from_data(frame), {"X": 0}, {"X": 1}, "Y")

    return [
        ("Model", *wide, lambda size: partial(sr.Model, mediators(size))),
        ("Model.from_lavaan", *wide, lambda size: partial(sr.Model.from_lavaan, lavaan(size))),
        ("Model.from_networkx", *deep, lambda size: partial(sr.Model.from_networkx, weighted_path(size))),
        ("rsv", *wide, on_model(sr.rsv)),
        ("rsv, variance", *narrow, on_model(partial(sr.rsv, functional="variance"), curved=False)),
        ("rsv, observed", *narrow, on_model(partial(sr.rsv, observed={"X": 1, "Y": 2}))),
        ("rsv, groups", *wide, on_model(partial(sr.rsv, groups={"G": ["M0", "M1"]}))),
        ("rsv, population", *rows, on_population(sr.rsv)),
        ("plan", *wide, on_model(sr.plan)),
        ("counterfactual", *wide, on_model(sr.counterfactual)),
        ("path_values", *wide, on_model(sr.path_values)),
        ("monomials", *narrow, on_model(sr.monomials)),
        ("game", *deep, on_chain(partial(sr.game, node="N1"))),
        ("estimate, 20 samples", *narrow, on_model(partial(sr.estimate, method="tree", samples=20, seed=0))),
        ("estimate, population", *rows, on_population(partial(sr.estimate, seed=0))),
        ("effects.natural", *wide, on_model(sr.effects.natural)),
        ("effects.path_specific", *narrow, on_model(sr.effects.path_specific)),
        ("effects.path_coefficients", *wide, on_model(sr.effects.path_coefficients, curved=False)),
        ("effects.selection_gradient", *narrow, on_model(sr.effects.selection_gradient)),
        ("compare", *narrow, on_model(sr.compare)),
        ("verify", "mediators", (1, 3, 6), on_model(sr.verify)),
        ("delta_method", *narrow, delta),
        ("print(flow)", *wide, on_flow(str)),
        ("flow.subs", *wide, on_flow(lambda flow: flow.subs(a=0.5))),
        ("flow.to_dict, to_frame, latex", *wide, on_flow(lambda f: (f.to_dict(), f.to_frame(), f.latex()))),
        ("flow.plot", "mediators", (3, 6, 60), on_flow(lambda flow: flow.plot(folder / "flow.svg"))),
        ("read_graph", *nodes, read_graph),
        ("identify, with its formula", *nodes, on_diagram(formula)),
        ("to_pag", *nodes, on_diagram(lambda diagram, *_: diagram.to_pag())),
        ("attribute", "rows", (100, 10**5, 10**6), on_data(attribute)),
    ]


def time_call(build, size):
    times = []
    for _ in range(3):
        call, start = build(size), time.process_time()
        try:
            call()
        except sr.TooLarge:
            return f"refused in {time.process_time() - start:.2g} s"
        times.append(time.process_time() - start)
    return f"{1000 * min(times):,.1f} ms"


def time_command(*arguments):
    times, environment = [], os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, *map(str, arguments)], check=True, capture_output=True, env=environment
        )
        times.append(time.perf_counter() - start)
    return min(times)


def commands(folder):
    sympy = time_command("-c", "import sympy")

    def cell(*arguments):
        seconds = time_command("-m", "symrsv", *arguments)
        return f"{seconds:.2f} s ({seconds / sympy:.2f}×)"

    def on_file(command, sizes, text, *options):
        cells = []
        for size in sizes:
            (folder / "input.txt").write_text(text(size))
            cells.append(cell(command, folder / "input.txt", *options))
        return cells

    yield "import sympy", "", [f"{sympy:.2f} s"]
    for arguments in ["--help"], ["examples"], ["flow", "example:mediation"], ["verify", "example:mediation"]:
        yield f"symrsv {' '.join(arguments)}", "", [cell(*arguments)]
    yield "symrsv flow example:fairness --estimate", "", [cell("flow", "example:fairness", "--estimate")]
    yield "symrsv flow", "3, 300, 3,000 mediators", on_file("flow", (3, 300, 3000), mediators)
    yield "symrsv compare", "3, 10, 100 mediators", on_file("compare", (3, 10, 100), mediators)
    graphs = on_file(
        "identify", (10, 100, 1000), lambda n: str(random_diagram(n, 3, 0)), "--do=V0", "--outcome=V1"
    )
    yield "symrsv identify", "10, 100, 1,000 nodes", graphs


def rows():
    def row(name, sizes, cells):
        return dict(
            zip(
                ["call", "sizes", "small", "large", "larger"],
                [f"`{name}`", sizes, *cells, "", ""],
                strict=False,
            )
        )

    with tempfile.TemporaryDirectory() as name:
        for call, unit, sizes, build in calls(Path(name)):
            build(sizes[0])()  # imports are not timed
            yield row(
                call,
                f"{', '.join(f'{size:,}' for size in sizes)} {unit}",
                [time_call(build, n) for n in sizes],
            )
        for command, sizes, cells in commands(Path(name)):
            yield row(command, sizes, cells)
