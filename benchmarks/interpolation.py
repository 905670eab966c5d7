"""Each time is CPU time from model text to flow, through ``estimate`` with its default arguments, as the best
of two runs. S is the time of shap's exact explainer on 20 voters in the same run. The error is the largest
stated one, as a share of the largest edge.
"""

import random
import time

import symrsv as sr
from benchmarks.exact import shap_time


def growth(periods):
    return f"""
        s: 0.2 -> 0.3
        K[0] = 1
        Y[t] = K[t]**0.3              for t in 0..{periods}
        K[t] = 0.9*K[t-1] + s*Y[t-1]  for t in 1..{periods}
    """


def welfare(periods):
    return f"""
        s: 0.2 -> 0.3
        d: 0.1 -> 0.08
        A: 1 -> 1.2
        K[0] = 1
        Y[t] = A*K[t]**0.3                for t in 0..{periods}
        K[t] = (1 - d)*K[t-1] + s*Y[t-1]  for t in 1..{periods}
        C[t] = (1 - s)*Y[t]               for t in 0..{periods}
        W = sum(0.96**t*log(C[t]) for t in 0..{periods})
    """


def carry_over(weeks):
    return f"""
        spend[t]: 5 -> 8 + t/{weeks}*10                 for t in 1..{weeks}
        stock[0] = 0
        stock[t] = spend[t] + 0.6*stock[t-1]            for t in 1..{weeks}
        sales[t] = 100*stock[t]**2/(400 + stock[t]**2)  for t in 1..{weeks}
        total = sum(sales[t] for t in 1..{weeks})
    """


def metric_tree(leaves):
    rng = random.Random(0)
    starts = [rng.uniform(1, 3) for _ in range(leaves)]
    lines = [f"x{i}: {start:.2f} -> {start * rng.uniform(0.8, 1.2):.3f}" for i, start in enumerate(starts)]
    loose = [f"x{i}" for i in range(leaves)]
    while len(loose) > 1:
        left, right = (loose.pop(rng.randrange(len(loose))) for _ in range(2))
        loose.append(f"m{len(lines)}")
        lines.append(f"{loose[-1]} = {left} {rng.choice('*/+')} {right}")
    return "\n".join(lines)


def log_of_sum(sources):
    return f"""
        x[i]: 1 + i/{sources} -> 3 - i/{2 * sources}  for i in 1..{sources}
        Y = log(sum(x[i] for i in 1..{sources}))
    """


def epidemic(days):
    return f"""
        beta: 0.3 -> 0.5
        S[0] = 0.99
        I[0] = 0.01
        new[t] = beta*S[t-1]*I[t-1]  for t in 1..{days}
        S[t] = S[t-1] - new[t]       for t in 1..{days}
        I[t] = 0.9*I[t-1] + new[t]   for t in 1..{days - 1}
        cases = 1 - S[{days}]
    """


def order_value(segments):
    return f"""
        orders[i]: 50 + 7*i -> 80 + 5*i  for i in 1..{segments}
        price[i]: 20 + i -> 21 + 1.1*i   for i in 1..{segments}
        average = sum(orders[i]*price[i] for i in 1..{segments}) / sum(orders[i] for i in 1..{segments})
    """


MODELS = [
    ("Growth, 80 periods", growth(80), "1e-5 in S"),
    ("Growth, 800 periods", growth(800), ""),
    ("Discounted welfare, 3 sources, 80 periods", welfare(80), ""),
    ("Advertising carry-over, 52 weeks", carry_over(52), "1e-5 in S"),
    ("Metric tree, 500 leaves", metric_tree(500), "1e-9 in S/3"),
    ("Log of a sum of 1,000 sources", log_of_sum(1000), "1e-5 in S"),
    ("Log of a sum of 10,000 sources", log_of_sum(10_000), "1e-5 in 10 S"),
    ("Epidemic, 12 days", epidemic(12), "1e-3 in S"),
    ("Epidemic, 20 days", epidemic(20), ""),
    ("Average order value, 40 segments", order_value(40), ""),
]


def timed(text):
    start = time.process_time()
    flow = sr.estimate(sr.Model(text))
    return time.process_time() - start, flow


def rows():
    peer = shap_time()
    timed(growth(30))
    for name, text, target in MODELS:
        seconds, flow = timed(text)
        seconds = min(seconds, timed(text)[0])
        error = max(flow.stderr.edges.values()) / max(map(abs, flow.edges.values()))
        yield {
            "model": name,
            "method": flow.method,
            "time": f"{seconds:.2f} s",
            "against S": f"{seconds / peer:.2f} S",
            "error": f"{error:.0e}",
            "target": target,
        }
