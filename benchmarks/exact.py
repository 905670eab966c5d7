"""Each time is CPU time from model text to flow: the best of up to ten runs, in a process of its own. Memory
is that process's peak, of which the imports take about 60 MB. The baseline B is plain memoised Algorithms 1
and 2 on ``Fraction``s for Appendix F's dense model at n = 5. The peer for votes is shap's exact explainer on
20 voters, after it has compiled. "auto/best" is the time of ``auto`` over that of the quickest single method
among the two sweeps and Theorem 6, each of which is stopped once it has clearly lost.
"""

import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from functools import cache
from itertools import combinations
from math import comb, prod
from pathlib import Path

import symrsv as sr
from benchmarks import shapes


def plain_recursion(n):
    coefficients = {
        node: {parents: Fraction(*ratio) for parents, ratio in terms.items()}
        for node, terms in shapes.dense_coefficients(n).items()
    }
    names = ["root", "X1", *coefficients]
    edges = [("root", "X1"), *combinations(names[1:], 2)]

    @cache
    def worth(node, active):
        if node != "root":
            return sum(value(edge, active) for edge in edges if edge[1] == node)
        x = {"X1": Fraction(("root", "X1") in active)}
        for child, terms in coefficients.items():
            delivered = {parent: x[parent] if (parent, child) in active else 0 for parent in x}
            x[child] = sum(c * prod(delivered[parent] for parent in parents) for parents, c in terms.items())
        return x["Y"]

    def value(edge, active):
        sisters = [other for other in edges if other[0] == edge[0] and other != edge]
        rest = active - {edge, *sisters}
        return sum(
            (worth(edge[0], rest | {edge, *chosen}) - worth(edge[0], rest | {*chosen}))
            / ((len(sisters) + 1) * comb(len(sisters), size))
            for size in range(len(sisters) + 1)
            for chosen in combinations(sisters, size)
        )

    return {edge: value(edge, frozenset(edges)) for edge in edges[1:]}


def baseline():
    start = time.process_time()
    values = plain_recursion(5)
    seconds = time.process_time() - start
    text, *change = shapes.dense(5)
    assert values == sr.rsv(sr.Model(text), *change).edges
    return seconds


def shap_time():
    import numpy as np
    import shap

    def explain(voters):
        weights = np.array(shapes.vote_weights(voters))
        masker = shap.maskers.Independent(np.zeros((1, voters)))
        explainer = shap.explainers.Exact(lambda rows: 1.0 * (rows @ weights > weights.sum() // 2), masker)
        return explainer(np.ones((1, voters)), max_evals=2**voters, silent=True).values[0]

    explain(5)
    start = time.process_time()
    values = explain(20)
    seconds = time.process_time() - start
    text, *change = shapes.vote(shapes.vote_weights(20))
    assert np.allclose(values, [float(v) for v in sr.rsv(sr.Model(text), *change).edges.values()])
    return seconds


def best_time(case, **keywords):
    text, *change = case
    times = []
    while len(times) < 5 and sum(times) < 2:
        start = time.process_time()
        sr.rsv(sr.Model(text), *change, **keywords)
        times.append(time.process_time() - start)
    return min(times)


def peak_memory():
    """In MB. getrusage would report the parent's peak, if that is higher."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def measure(case):
    """The time of auto, the peak memory in MB, and auto's time over the best single method's."""
    seconds = best_time(case)
    memory = peak_memory()
    singles = []
    for method in "linear", "monomial-sweep", "value-sweep":
        try:
            singles.append(best_time(case, method=method, budget=min(60, 0.05 + 4 * seconds)))
        except (sr.NotApplicable, sr.TooLarge):
            continue
    # Just after NumPy loads, its idle threads still use CPU time.
    seconds = min(seconds, best_time(case)) if seconds < 1 else seconds
    return seconds, memory, f"{seconds / min(singles):.2g}" if singles else "only auto ends"


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def rows():
    times = {"B": apart(baseline), "shap": apart(shap_time)}

    def row(name, case, against=None, target="", key=None):
        seconds, memory, versus = apart(measure, case)
        times[key or name] = seconds
        ratio = ""
        if against in ("B", "shap"):
            ratio = f"{against}/{times[against] / seconds:,.{0 if times[against] > 10 * seconds else 1}f}"
        elif against:
            ratio = f"{seconds / times[against]:.1f}× the row above"
        cells = name, f"{seconds:.3g} s", f"{memory} MB", ratio, target, versus
        return dict(zip(["case", "time", "memory", "ratio", "target", "auto/best"], cells, strict=True))

    empty = dict.fromkeys(["memory", "ratio", "target", "auto/best"], "")
    yield {"case": "B", "time": f"{times['B']:.3g} s"} | empty
    yield {"case": "shap, 20 voters", "time": f"{times['shap']:.3g} s"} | empty
    for n, target in (5, "B/1,000"), (7, "B/100"), (8, "B/6"), (9, ""):
        yield row(f"Dense two-way model, n = {n}", shapes.dense(n), "B", target)
    for kind in "products", "thresholds":
        yield row(f"Layered (5, 7), {kind}", shapes.layered(5, 7, kind), "B", "B/50")
    yield row("Layered (5, 5), thresholds", shapes.layered(5, 5, "thresholds"), key="shallow")
    yield row("Layered (50, 5), thresholds", shapes.layered(50, 5, "thresholds"), "shallow", "20×")
    yield row("Weighted vote, 20 voters", shapes.vote(shapes.vote_weights(20)), "shap", "shap/200")
    yield row("Weighted vote, 60 voters", shapes.vote(shapes.vote_weights(60)), "shap", "shap/10")
    yield row("100 fishermen", shapes.vote([1] * 100, 10), "shap", "shap/10")
    yield row("Linear, 3,000 edges", shapes.linear(3_000), key="small")
    yield row("Linear, 30,000 edges, 10,000 into one node", shapes.linear(30_000), "small", "15×")
    others = {
        "Dense, n = 5, symbolic coefficients": shapes.dense(5, symbolic=True),
        "Dense, n = 6, normal noise": shapes.dense(6, noise=True),
        "Dense, n = 7, with thresholds before and after": shapes.mixed(7),
        "Layered (5, 7), thresholds under a sum": shapes.layered_sum(5, 7),
        "Product of 40 changing factors": shapes.product(40),
        "Vote of 40 at an inner node": shapes.inner_vote(40),
        "Double majority, 27 voters": shapes.two_chambers(27),
        "10 rock throwers": shapes.rocks(10),
        "7 districts of 5 voters": shapes.districts(7, 5),
        "Sparse, 1,000 thresholds deep": shapes.sparse(1000, "thresholds"),
        "Sparse, 1,000 linear nodes, products in the outcome": shapes.sparse(1000, "linear"),
        "Sparse, 100 Bernoulli nodes deep": shapes.sparse(100, "table"),
        "Layered (4, 4), noisy thresholds": shapes.layered(4, 4, "noisy"),
    }
    for name, case in others.items():
        yield row(name, case)
