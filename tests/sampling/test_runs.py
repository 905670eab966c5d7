"""Stopping, seeds, executors and arguments."""

import os
import pickle
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import symrsv as sr
from tests.sampling.models import FAIRNESS, UNIT, layered, switched_on

MODEL = sr.Model(FAIRNESS)
UNFAIR = {"params": {"a1": 1, "a3": 1}}


def numbers(flow):
    return flow.edges, flow.nodes, flow.total, flow.before, flow.stderr.edges, flow.samples


def assert_same_numbers(executor):
    person = {"race": 0, "sex": 0, "age": 40, "edu": 12, "inc": 0}
    smooth = sr.Model("function f\nM = X + Normal(0, 1)\nY = f(M*X)")
    for call, options in [
        ((MODEL,), {"tolerance": 1e-4, **UNFAIR}),
        ((MODEL,), {"samples": 300, "observed": person, "method": "paths", **UNFAIR}),
        (layered(3, 4), {"samples": 600, "method": "tree"}),
        ((smooth, *UNIT), {"samples": 2000, "functions": {"f": np.tanh}}),
    ]:
        alone = sr.estimate(*call, seed=5, **options)
        assert numbers(sr.estimate(*call, seed=5, executor=executor, **options)) == numbers(alone)
    with pytest.raises(sr.UndefinedValue, match="Y = "):
        sr.estimate(sr.Model("Y = X*log(Normal(3.5, 1))"), *UNIT, samples=20_000, seed=0, executor=executor)


def test_threads():
    with ThreadPoolExecutor(2) as pool:
        assert_same_numbers(pool)


def test_a_process_pool():
    with ProcessPoolExecutor(2) as pool:
        assert_same_numbers(pool)
        with pytest.raises(sr.ModelError, match="top level"):
            sr.estimate(
                sr.Model("function f\nY = f(X + Normal(0, 1))"),
                *UNIT,
                functions={"f": lambda x: x},
                executor=pool,
            )


def test_a_dask_cluster():
    distributed = pytest.importorskip("dask.distributed")
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert_same_numbers(client.get_executor())


def test_one_seed_in_any_process():
    script = (
        f"import symrsv as sr; print(sr.estimate(sr.Model({FAIRNESS!r}), **{UNFAIR}, samples=20, seed=1, "
        "method='tree').edges)"
    )
    environment = os.environ | {"PYTHONHASHSEED": "123"}
    printed = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert printed.stdout.strip() == str(
        sr.estimate(MODEL, **UNFAIR, samples=20, seed=1, method="tree").edges
    )


def test_seeds_differ():
    assert len({sr.estimate(MODEL, **UNFAIR, samples=5, seed=seed).total for seed in (0, 1, None, None)}) == 4


def test_stopping():
    assert sr.estimate(MODEL, **UNFAIR, samples=12_345).samples == 12_345
    errors = sr.estimate(MODEL, **UNFAIR, tolerance=5e-5, seed=0).stderr
    assert 2e-5 < max(*errors.edges.values(), *errors.nodes.values(), errors.total) <= 5e-5
    default = sr.estimate(MODEL, **UNFAIR, seed=0)
    assert 0 < default.stderr.total <= default.total / 1000
    assert {type(default.total), type(default.before), *map(type, default.stderr.edges.values())} == {float}


@pytest.mark.parametrize("stop", [{"tolerance": 1e-9}, {"samples": 10**12}], ids=str)
def test_the_budget_warns(stop):
    with pytest.warns(RuntimeWarning, match="budget"):
        flow = sr.estimate(MODEL, **UNFAIR, budget=0.1, seed=0, **stop)
    assert flow.total == pytest.approx(0.424, abs=0.002)


def test_memory_stays_small():
    tracemalloc.start()
    flow = sr.estimate(sr.Model("Y = tanh(X + Normal(0, 1))"), *UNIT, method="tree", samples=2_000_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (flow.samples, peak < 100e6) == (2_000_000, True)


def test_progress_goes_to_standard_error(capsys):
    sr.estimate(MODEL, **UNFAIR, samples=100)
    assert capsys.readouterr() == ("", "")
    sr.estimate(MODEL, **UNFAIR, samples=100, progress=True)
    printed = capsys.readouterr()
    assert (printed.out, "100 samples" in printed.err) == ("", True)


def test_auto_takes_an_exact_method_where_it_is_cheap():
    flow = sr.estimate(*switched_on("Y = " + "*".join(f"x{place}" for place in range(35))))
    assert (flow["x7"], flow.stderr["x7"], flow.samples) == (1 / 35, 0, 0)
    assert sr.estimate(*switched_on("Y = 10**17*A + B > 10**17")).total == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tolerance": 0.1, "samples": 10}, "not both"),
        ({"tolerance": 0}, "positive"),
        ({"tolerance": float("nan")}, "positive"),
        ({"samples": 1}, "at least 2"),
        ({"samples": 2.5}, "whole number"),
        ({"seed": -1}, "seed"),
        ({"method": "tre"}, "Did you mean tree"),
        ({"executor": 4}, "Executor"),
        ({"progress": "yes"}, "progress"),
        ({"budget": 0}, "budget"),
        ({"edges": ("edu", "inc")}, "pair"),
        ({"edges": [("edu", "icn")]}, "edu -> inc"),
        ({"functions": {"f": abs}}, "no function f"),
        ({"params": {"a1": 1}}, "number for a3"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(sr.ModelError, match=message):
        sr.estimate(MODEL, **UNFAIR | options)


def test_a_quantile_too_far_out():
    with pytest.raises(sr.TooLarge, match="draws of the noise"):
        sr.estimate(
            sr.Model("Y = tanh(X + Normal(0, 1))*X"), *UNIT, functional=sr.Quantile(1e-9), method="tree"
        )


def test_a_missing_function():
    with pytest.raises(sr.ModelError, match="functions={'f'"):
        sr.estimate(sr.Model("function f\nY = f(X)"), *UNIT)


def test_the_sources_come_where_deep_edges_do_not():
    call = layered(40, 3, lambda above: f"abs({' + '.join(above)} - 1)/2")
    with pytest.warns(RuntimeWarning, match="Only the sources"):
        flow = sr.estimate(*call, budget=1, seed=0)
    assert flow["n0_0"] == pytest.approx(flow.total / 3, abs=1e-12 + 4.5 * flow.stderr["n0_0"])
    assert sr.estimate(*call, edges=[], budget=1, seed=0).nodes.keys() == {"n0_0", "n0_1", "n0_2", "Y"}


def crawl(x):
    return np.array([sum(np.sin(value + step) for step in range(100)) for value in x])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("budget", [0.5, 2])
@pytest.mark.parametrize(
    "text",
    [
        "h[0]: 0 -> 1; h[t] = tanh(0.9*h[t-1] + 0.1) for t in 1..16",
        "x[i]: 1 -> 2 for i in 1..10000; Y = log(sum(x[i] for i in 1..10000))",
        "x[i]: 1 -> 2 for i in 1..3000; Y = sum(tanh(x[i] + Normal(0, 1)) for i in 1..3000)",
        "X: 0 -> 1; M = Normal(500 + X, 100); Y = "
        + "".join(f"{k} if M < {k} else " for k in range(1000))
        + "0",
        "function f; X: 0 -> 1; Y = f(X + Normal(0, 1))",
    ],
    ids=["chain", "sum", "addends", "table", "function"],
)
def test_the_budget_holds(text, budget):
    model, started = sr.Model(text), time.process_time()
    with suppress(sr.TooLarge):
        flow = sr.estimate(model, budget=budget, functions={"f": crawl} if "function" in text else None)
        assert str(flow) and pickle.dumps(flow)
    assert time.process_time() - started < 2 * budget + 1
