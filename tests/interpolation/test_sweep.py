"""What interpolation answers, what it refuses, and when `estimate` chooses it."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import symrsv as sr
from tests.interpolation.models import EPIDEMIC, GROWTH, metric_tree


def interpolated(model, *change, **options):
    return sr.estimate(model, *change, method="interpolation", **options)


def relative_error(flow):
    return max(flow.stderr.edges.values()) / max(map(abs, flow.edges.values()))


def assert_agrees(flow, other, within):
    """The stated errors are ``within`` a share of the largest edge, and cover the gap to another flow."""
    assert relative_error(flow) <= within
    for key in [*flow.edges, *flow.nodes]:
        slack = 4 * other.stderr[key] if other.stderr else 0
        assert abs(flow[key] - float(other[key])) <= flow.stderr[key] + slack, key
    assert flow.before == pytest.approx(float(other.before), rel=within, abs=within)


def test_a_growth_model_is_interpolated_by_default_and_conserves_flow():
    flow = sr.estimate(sr.Model(GROWTH))
    assert (flow.method, flow.stderr.kind) == ("interpolation", "numerical")
    assert relative_error(flow) < 1e-5

    def output(saving):
        capital = 1
        for _ in range(80):
            capital = 0.9 * capital + saving * capital**0.3
        return capital**0.3

    assert flow.total == pytest.approx(output(0.3) - output(0.2), rel=1e-13)
    for node in flow.nodes.keys() - {"Y[80]"}:
        outflow = math.fsum(value for (start, _), value in flow.edges.items() if start == node)
        assert outflow == pytest.approx(flow[node], abs=1e-14)


@pytest.mark.parametrize(
    "text",
    [
        # Carry-over, with a source for each week and a sum of outputs.
        """x[t]: 1 -> 1 + t/10  for t in 1..30
           A[0] = 0
           A[t] = x[t] + A[t-1]/2  for t in 1..30
           Y = sum(0.9**t*(A[t] - A[t]**2/20) for t in 1..30)""",
        # Two sources that every period reads.
        """rate: 0.02 -> 0.05; pay: 1 -> 2; B[0] = 10
           B[t] = (1 + rate)*B[t-1] + pay  for t in 1..14""",
        # A ratio of sums.
        """n[i]: 10 + i -> 20 - i + i/2  for i in 1..7
           p[i]: i -> i + 1  for i in 1..7
           Y = sum(n[i]*p[i] for i in 1..7) / sum(n[i] for i in 1..7)""",
        # Finite noise, which inactive edges deliver too.
        """x: 1 -> 2; A[0] = 0
           A[t] = x + A[t-1]*Bernoulli(0.8)  for t in 1..7
           Y = sum(A[t]**2 for t in 1..7)""",
        # Continuous noise.
        """x: 1 -> 2; A[0] = 0
           A[t] = x*Uniform(0, 1) + A[t-1]/2 + Normal(0, 0.3)  for t in 1..7
           Y = sum(A[t]**2 for t in 1..7) + Poisson(A[1]**2)""",
    ],
    ids=["carry-over", "two sources", "ratio", "finite noise", "continuous noise"],
)
def test_kinds_of_model_against_exact_answers(text):
    model = sr.Model(text)
    assert_agrees(interpolated(model), sr.rsv(model), within=1e-6)


def test_a_population_and_groups():
    model = sr.Model("""
        x: 1 -> 2; A[0] = 0
        A[t] = x + keep*A[t-1]  for t in 1..9
        Y = sum(A[t]**2 for t in 1..9)
    """)
    setting = {"population": pd.DataFrame({"keep": np.arange(30) / 40}), "groups": {"G": ["A[4]", "A[5]"]}}
    assert_agrees(interpolated(model, **setting), sr.rsv(model, **setting), within=1e-6)


def test_a_users_function():
    text = "function f\nx: 0 -> 1\nA[0] = 0\nA[t] = f(x + A[t-1]) + A[t-1]/4 for t in 1..16"
    written = sr.Model(text.replace("function f\n", "").replace("f(", "tanh("))
    assert_agrees(interpolated(sr.Model(text), functions={"f": np.tanh}), interpolated(written), within=1e-4)


def test_an_epidemic_agrees_with_sampling_near_the_source():
    model = sr.Model(EPIDEMIC)
    flow = sr.estimate(model)
    assert flow.method == "interpolation" and relative_error(flow) < 1e-5
    near = [edge for edge in flow.edges if edge[0] in ("beta", "new[1]", "I[1]", "S[1]")]
    sampled = sr.estimate(model, method="tree", edges=near, samples=200, seed=0)
    for edge in near:
        assert abs(flow[edge] - sampled[edge]) <= 4 * sampled.stderr[edge] + flow.stderr[edge]


def test_a_long_epidemic_diverges_but_gives_what_lies_near_its_source():
    model = sr.Model(EPIDEMIC, sizes={"T": 40})
    with pytest.raises(sr.NotApplicable, match=r"does not converge.*edges="):
        interpolated(model)
    near = interpolated(model, edges=[("beta", "new[1]"), ("new[1]", "I[1]"), ("I[1]", "I[2]")])
    assert relative_error(near) < 1e-4
    assert near["beta"] == near.total == interpolated(model, edges=[])["beta"]
    with pytest.warns(RuntimeWarning, match="Only the sources"):
        shallow = sr.estimate(model)
    edge = "beta", "new[1]"
    assert abs(shallow[edge] - near[edge]) <= shallow.stderr[edge] + near.stderr[edge]


@pytest.mark.parametrize("start", [0, 5])
def test_the_log_of_a_long_sum_against_counting(start):
    """With two sizes of source, a coalition's worth depends only on how many it has of each."""
    model = sr.Model(f"""
        a[i]: {start} -> {start + 1}  for i in 1..150
        b[i]: {start} -> {start + 7}  for i in 1..150
        Y = log(0.001 + sum(a[i] + b[i] for i in 1..150))
    """)
    flow, base = sr.estimate(model), 0.001 + 300 * start
    truth = math.fsum(
        Fraction(math.comb(149, small) * math.comb(150, large), 300 * math.comb(299, small + large))
        * math.log1p(1 / (base + small + 7 * large))
        for small in range(150)
        for large in range(151)
    )
    assert flow.method == "interpolation" and relative_error(flow) < 1e-5
    assert abs(flow["a[3]"] - truth) <= flow.stderr["a[3]"]


def test_a_large_metric_tree():
    flow = sr.estimate(metric_tree(seed=0, leaves=300))
    assert flow.method == "interpolation" and relative_error(flow) < 1e-9


def test_a_long_product_against_its_formula():
    model = sr.Model(
        "x[i]: 1 -> 1.2 for i in 1..100\ny[i]: 1 -> 1.2 for i in 1..100\nY = prod(x[i]/y[i] for i in 1..100)"
    )
    t, weights = np.polynomial.legendre.leggauss(100)
    t = (t + 1) / 2
    truth = weights / 2 @ (0.2 * (1 + 0.2 * t) ** 99 * (1 - t / 6) ** 100)
    flow = interpolated(model)
    assert abs(flow["x[1]"] - truth) <= flow.stderr["x[1]"] < 1e-7 * truth


def test_a_tolerance_is_met_or_warned_of():
    model = sr.Model(GROWTH, sizes={"T": 30})
    assert max(interpolated(model, tolerance=1e-11).stderr.edges.values()) <= 1e-11
    with pytest.warns(RuntimeWarning, match="errors up to"):
        interpolated(model, tolerance=1e-20)


def test_a_change_that_changes_nothing():
    flow = interpolated(sr.Model("x: 1 -> 1; Y = 2*x"))
    assert (flow.before, flow.total, flow["x", "Y"]) == (2, 0, 0)


def test_the_budget():
    with pytest.raises(sr.TooLarge, match="Raise the budget"):
        interpolated(sr.Model(GROWTH), budget=0.02)


def test_the_numbers_do_not_depend_on_the_seed():
    model = sr.Model(EPIDEMIC, sizes={"T": 8})
    assert interpolated(model, seed=1).edges == interpolated(model, seed=2).edges


@pytest.mark.parametrize(
    ("text", "equation"),
    [
        # Only where the edge into L is on and that into M is off.
        ("K: 1 -> 3; L = K; M = K; Y = sqrt(M - L + 1)", "Y = sqrt"),
        # Only where nearly every a is on and nearly every b is off.
        (
            """a[i]: 0 -> 1 + i/1000  for i in 1..40
               b[i]: 0 -> 1 + i/999  for i in 1..40
               Y = log(39 + sum(b[i] - a[i] for i in 1..40))""",
            "Y = log",
        ),
        # Deep in a chain.
        (
            """x: 1 -> 2; A[0] = 0
               A[t] = x + A[t-1]/2  for t in 1..30
               Y = sum(log(1.5 + A[t] - A[t-1]) for t in 2..30)""",
            "Y = ",
        ),
        ("x: 0 -> 1\nA = log(x)\nY = A*x", "A = log"),
    ],
    ids=["small", "wide", "deep", "background"],
)
def test_an_undefined_world(text, equation):
    with pytest.raises(sr.UndefinedValue, match=equation):
        interpolated(sr.Model(text))


def test_chaos_is_refused():
    model = sr.Model("r: 3.8 -> 3.9\nX[0] = 0.3\nX[t] = r*X[t-1]*(1 - X[t-1]) for t in 1..40")
    with pytest.raises(sr.NotApplicable, match="does not converge"):
        interpolated(model, budget=3)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("M = X + Normal(0, 1); Y = M*X", {"functional": "variance"}, "splits a mean"),
        ("M = Poisson(1 + X); Y = tanh(M)", {}, "Poisson draw in M"),
        ("M = X + Normal(0, 1); Y = max(M, 4)", {}, "corner or a jump"),
        ("M = X + Normal(0, 1) + Normal(0, 1); Y = tanh(M + X)", {"observed": {"X": 0, "M": 1}}, "observed"),
    ],
)
def test_what_it_cannot_do(text, options, message):
    with pytest.raises(sr.NotApplicable, match=message):
        interpolated(sr.Model(text), {"X": 0}, {"X": 1}, **options)


def test_a_wide_layer_is_left_to_sampling():
    model = sr.Model("""
        x: 0 -> 1
        H[1,j] = tanh(j*x/3 - 1)                                       for j in 1..7
        H[k,j] = tanh(sum(cos(i*j + k)*H[k-1,i] for i in 1..7))        for k in 2..3 for j in 1..7
        Y = sum(H[3,j] for j in 1..7)
    """)
    assert sr.estimate(model, seed=0, tolerance=0.05).method == "tree"
