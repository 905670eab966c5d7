"""Models that lie next to the shapes timed above. S is the time of shap's exact explainer on 20 voters in the
same run. Each time is CPU time from model text to the printed table, in a process of its own, after the
imports. An estimate's error is the largest that it states, against the largest edge. Memory is the
process's peak.
"""

import random

import symrsv as sr
from benchmarks import shapes
from benchmarks.exact import apart, peak_memory, shap_time
from benchmarks.textbook import relative_error, timed

GROWTH = """s: 0.2 -> 0.3; K[0]: 1 -> 3
    K[t] = 0.9*K[t-1] + s*K[t-1]**0.3  for t in 1..80"""
ADVERTISING = """spend: 1 -> 2; A[0] = 0
    A[t] = 0.7*A[t-1] + spend  for t in 1..52
    sales = sum(log(1 + A[t]) for t in 1..52)"""
EPIDEMIC = """beta: 0.3 -> 0.2; S[0] = 0.99; I[0] = 0.01
    new[t] = beta*S[t-1]*I[t-1]  for t in 1..12
    S[t] = S[t-1] - new[t]  for t in 1..11
    I[t] = 0.9*I[t-1] + new[t]  for t in 1..12"""
PRESENT_VALUE = """r: r0 -> r1; g: g0 -> g1; cash[0] = C
    cash[t] = cash[t-1]*(1 + g)  for t in 1..10
    value = sum(cash[t]/(1 + r)**t for t in 1..10)"""


def of_sum(sources, outcome):
    return f"""X[i]: 1 + Mod(37*i, 101)/100 -> 1 + Mod(59*i, 103)/90  for i in 1..{sources}
        Y = {outcome.format(f"sum(X[i] for i in 1..{sources})")}"""


def with_change(text, background, foreground):
    return "\n".join([*(f"{name}: {background[name]} -> {foreground[name]}" for name in background), text])


def metric_tree(leaves):
    rng = random.Random(0)
    open_nodes = [f"X{i}" for i in range(leaves)]
    lines = [f"{name}: {rng.randint(90, 110) / 100} -> {rng.randint(90, 110) / 100}" for name in open_nodes]
    for i in range(leaves - 1):
        lines.append(f"N{i} = {open_nodes.pop(0)} {rng.choice('*/+')} {open_nodes.pop(0)}")
        open_nodes.append(f"N{i}")
    return "\n".join(lines)


def vote(voters, top, unit=1):
    rng = random.Random(0)
    weights = [rng.randint(1, top) for _ in range(voters)]
    return with_change(*shapes.vote([w / unit for w in weights], (sum(weights) // 2 + 1) / unit))


def dense_sigmoids(nodes):
    rng = random.Random(0)
    lines = ["N0: 0 -> 1"]
    for i in range(1, nodes):
        terms = [f"{rng.choice([-1, 1]) * rng.randint(1, 20) / 10}*N{j}" for j in range(i)]
        lines.append(f"N{i} = sigmoid({' + '.join(terms)} + 0.3)")
    return "\n".join(lines)


def order_value(segments):
    rng = random.Random(0)
    lines = []
    for i in range(1, segments + 1):
        for name, low, high, unit in (
            ("visits", 1000, 9000, 1),
            ("rate", 10, 90, 1000),
            ("basket", 2000, 9000, 100),
        ):
            lines.append(f"{name}[{i}]: {rng.randint(low, high) / unit} -> {rng.randint(low, high) / unit}")
        lines += [f"orders[{i}] = visits[{i}]*rate[{i}]", f"revenue[{i}] = orders[{i}]*basket[{i}]"]
    return "\n".join(
        [*lines, f"Y = sum(revenue[i] for i in 1..{segments})/sum(orders[i] for i in 1..{segments})"]
    )


def cases():
    """Each model's name, its call, its text and its target."""
    return [
        ("Growth, 80 periods", "estimate", GROWTH, "1e-5 in S"),
        ("Advertising carry-over, 52 weeks", "estimate", ADVERTISING, "1e-5 in S"),
        ("Metric tree, 500 leaves", "estimate", metric_tree(500), "1e-9 in S/3"),
        ("Log of a sum of 1,000 sources", "estimate", of_sum(1_000, "log({})"), "1e-5 in S"),
        ("Log of a sum of 10,000 sources", "estimate", of_sum(10_000, "log({})"), "10× the row above"),
        ("SIR epidemic, 12 days", "estimate", EPIDEMIC, "1e-3 in S"),
        ("Vote of 20, six-decimal weights", "rsv", vote(20, 10**6, 10**6), "S/400"),
        ("Vote of 36, six-decimal weights", "rsv", vote(36, 10**6, 10**6), "S/3"),
        ("Six densely joined nodes, five of them sigmoids", "rsv", dense_sigmoids(6), "S/2"),
        ("Present value, 10 years, symbolic rate and growth", "rsv", PRESENT_VALUE, "S/2"),
        ("Square of a sum of 1,000 sources", "rsv", of_sum(1_000, "{}**2"), "S/3"),
        ("Average order value, 5 segments", "rsv", order_value(5), "S, 500 MB"),
        ("Vote of 1,000, weights 1 to 10", "rsv", vote(1_000, 10), "S"),
        ("Vote of 1,000, weights 1 to 20", "rsv", vote(1_000, 20), ""),
        ("Layered (20, 12), thresholds", "rsv", with_change(*shapes.layered(20, 12, "thresholds")), "2 S"),
    ]


def measure(call, text):
    for warm_up in vote(24, 10**6), of_sum(30, "log({})"):
        timed(sr.estimate, warm_up)
    times = []
    while len(times) < 5 and sum(times) < 0.2:
        seconds, flow = timed(getattr(sr, call), text)
        times.append(seconds)
    return min(times), "refused" if flow is None else relative_error(flow), peak_memory()


def rows():
    peer = apart(shap_time)
    yield {
        "model": "S",
        "call": "",
        "time": f"{peer:.3g} s",
        "ratio": "",
        "error": "",
        "memory": "",
        "target": "",
    }
    for name, call, text, target in cases():
        seconds, error, memory = apart(measure, call, text)
        ratio = f"S/{peer / seconds:,.1f}" if seconds < peer else f"{seconds / peer:.1f} S"
        cells = name, f"`{call}`", f"{seconds:.3g} s", ratio, error, f"{memory} MB", target
        yield dict(zip(["model", "call", "time", "ratio", "error", "memory", "target"], cells, strict=True))
