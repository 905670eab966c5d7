"""`estimate`'s tree against the paper's Algorithms 3 and 4, and on two processes against one.

The measure is (variance summed over the edges) × (CPU time), so lower is better, and a ratio of 20 means the
same error in a twentieth of the time. The baseline is ``method="paths"``: every path into every edge, on the
same vectorised evaluator, with each switch on a broadcast axis of its own. A variance is the squared standard
error of one run of a few seconds, whose time includes everything from the call on.

A network (L, M) has L layers of M nodes, the first of them the sources, and one outcome. Every node is tanh
or softplus of a weighted sum of the layer before, with normal weights of both signs. A small change moves
each source by about 0.2, and a large one by about 2.
"""

import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from statistics import geometric_mean

import numpy as np

import symrsv as sr

ACTIVATIONS = {"tanh": "tanh({})", "softplus": "log(1 + exp({}))"}
CHANGES = {"small": 0.2, "large": 2.0}


def equation(rng, node, parents, activation, noise=""):
    weights = rng.normal(0, 1.3 / len(parents) ** 0.5, len(parents))
    total = " + ".join(f"{weight:.3f}*{parent}" for weight, parent in zip(weights, parents, strict=True))
    return f"{node} = " + ACTIVATIONS[activation].format(f"{rng.normal(0, 0.3):.3f} + {total}{noise}")


def change(rng, sources, size):
    background = rng.normal(0, 0.5, len(sources))
    foreground = background + size * rng.choice([-1, 1], len(sources)) * rng.uniform(0.5, 1.5, len(sources))
    return [dict(zip(sources, values.round(3), strict=True)) for values in (background, foreground)]


def network(depth, width, activation, size, noise="", seed=0):
    rng = np.random.default_rng([seed, depth, width])
    layers = [[f"n{layer}_{place}" for place in range(width)] for layer in range(depth)] + [["Y"]]
    lines = [
        equation(rng, node, above, activation, noise)
        for above, layer in zip(layers, layers[1:], strict=False)
        for node in layer
    ]
    return sr.Model("\n".join(lines)), *change(rng, layers[0], size)


def sparse_graph(nodes=30, sources=5, seed=0):
    """Each node reads two or three earlier ones at random, and the outcome reads all that are left unread."""
    rng = np.random.default_rng(seed)
    names, lines, unread = [f"n{place}" for place in range(nodes)], [], {}
    for place, node in enumerate(names):
        if place >= sources:
            parents = rng.choice(names[:place], rng.integers(2, 4), replace=False).tolist()
            lines.append(equation(rng, node, parents, "tanh"))
            unread = {name: None for name in unread if name not in parents}
        unread[node] = None
    lines.append(equation(rng, "Y", list(unread), "tanh"))
    return sr.Model("\n".join(lines)), *change(rng, names[:sources], 1)


def measure(call, method, budget):
    """Variance × time, and the time."""
    start = time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        flow = sr.estimate(*call, method=method, tolerance=1e-15, budget=budget, seed=1, progress=False)
    seconds = time.process_time() - start
    return sum(error**2 for error in flow.stderr.edges.values()) * seconds, seconds


def compared(case, call, target="", budget=3):
    tree, seconds = measure(call, "tree", budget)
    row = {"case": case, "variance × time": f"{tree:.2g}", "baseline": "", "ratio": "", "target": target}
    try:
        baseline, _ = measure(call, "paths", 2 * budget)
    except sr.TooLarge:
        return row | {"baseline": "cannot start", "ratio": "–"}, None
    return row | {"baseline": f"{baseline:.2g}", "ratio": f"{baseline / tree:.1f}×"}, baseline / tree


def two_processes(samples=2000):
    """The speed-up in wall time, with the start of the pool counted."""
    call, options = network(5, 7, "tanh", 2), {"method": "tree", "samples": samples, "seed": 1, "budget": 600}
    start = time.perf_counter()
    alone = sr.estimate(*call, **options, progress=False)
    middle = time.perf_counter()
    with ProcessPoolExecutor(2) as pool:
        shared = sr.estimate(*call, **options, progress=False, executor=pool)
    one, two = middle - start, time.perf_counter() - middle
    assert shared.edges == alone.edges
    return {
        "case": "(5, 7) on two processes against one, wall time",
        "variance × time": f"{two:.1f} s",
        "baseline": f"{one:.1f} s",
        "ratio": f"{one / two:.2f}×",
        "target": "≥ 1.6×",
    }


def rows():
    measure(network(2, 2, "tanh", 1), "tree", 0.1)  # Imports are not timed.
    ratios = []
    for depth in (3, 5):
        for activation in ACTIVATIONS:
            for name, size in CHANGES.items():
                case = f"({depth}, 7) {activation}, {name} change"
                row, ratio = compared(case, network(depth, 7, activation, size), "≥ 4×", budget=depth - 1)
                ratios.append(ratio)
                yield row
    mean = f"{geometric_mean(ratios):.1f}×"
    yield {"case": "geometric mean", "variance × time": "", "baseline": "", "ratio": mean, "target": "≥ 20×"}
    yield compared("sparse irregular graph of 31 nodes", sparse_graph())[0]
    yield compared("(3, 7) tanh, noise in every node", network(3, 7, "tanh", 1, " + Normal(0, 0.5)"))[0]
    yield compared("(8, 10) tanh", network(8, 10, "tanh", 1), budget=10)[0]
    yield two_processes()
