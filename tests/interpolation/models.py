"""Random narrow models, small enough for a table of all their worlds and too large to go unthinned."""

import random

import numpy as np
from scipy.special import comb

import symrsv as sr
from symrsv.model.problem import ROOT
from symrsv.model.question import ask
from symrsv.numeric.sources import noise_source
from symrsv.numeric.worlds import Worlds

# Each takes the latest node x, an earlier node y, a source s, and constants a and b between 0.3 and 1.5.
SMOOTH = [
    "tanh({a}*{x} - {b}*{y}) + {s}",
    "0.8*{x} + {s}*({a} + {y}**2)**0.3",
    "{x}*{y}/({a} + {x}**2) + {b}*{s}",
    "log({a} + {x}**2 + exp({s}*{y}/3))",
    "{a}*{s} + {x}/2 - {y}*exp(-{b}*{x}**2)",
    "{x} + 2*sigmoid({a}*{y} - {s}) - {b}",
]
CORNERED = [
    "max(0, {x} + {s} - {a}*{y})",
    "min({a}*{x} + {s}, {b} + {y}/2)",
    "abs({x} - {a}*{y}) + {s}/2",
    "0.9*{x} + {s}*max({y} - {b}, 0)/3",
    "min(0.7*{x} + 0.3*{y} + {s}, 4*{a})",
]
CYCLING = [
    "1.8*cos({a}*{x} + {s}) - {y}/4",
    "2*sin({x}) - {y} + {a}*{s}/3",
    "{x}*exp((1.5 + {s})*(1 - {x}**2/2)/2) + {y}/20",
    "2*tanh({a} + {s} - 1.4*{x}**2 + 0.3*{y})",
]
JUMPING = [
    "0.7*{x} + ({s} if {y} > {a} else {s}/2)",
    "0.5*{x} + 0.3*{y} + {s} - ({x} > 2*{b})",
    "floor(2*{x})/3 + {s}*{a} - {y}/5",
]
KINDS = {
    "smooth": SMOOTH,
    "cornered": CORNERED * 2 + SMOOTH,
    "cycling": CYCLING,
    "jumping": JUMPING + SMOOTH,
}


def random_model(kind, seed, players):
    """A model whose games have about so many players in all. Half repeat one equation, as periods do."""
    rng = random.Random(f"{kind}{seed}")
    forms = KINDS[kind] if rng.random() < 0.5 else [rng.choice(KINDS[kind][:3])]
    shared = rng.choice([0, 1, 1, 2])
    is_summed, lag = rng.random() < 0.4, rng.choice([1, 2, 2, 3])

    def number(low, high):
        return round(rng.uniform(low, high), 2)

    def change(name):
        start = number(0.2, 1)
        return f"{name}: {start} -> {start + rng.choice([-0.15, 0.1, 0.4, 0.9]):.2f}"

    lines = [change("X0"), *(change(f"s{place}") for place in range(shared))]
    model = None
    for t in range(1, 40):
        source = f"s{(t - 1) % shared}" if shared else f"u{t}"
        if not shared:
            lines.append(change(source))
        x, y = f"X{t - 1}", f"X{max(0, t - rng.randint(1, lag))}"
        lines.append(
            f"X{t} = " + rng.choice(forms).format(x=x, y=y, s=source, a=number(0.3, 1.5), b=number(0.3, 1.5))
        )
        outcome = " + ".join(f"0.9**{k}*X{k}" for k in range(1, t + 1)) if is_summed else f"X{t}"
        longer = sr.Model("\n".join([*lines, f"Y = {outcome}"])) if t >= shared else None
        if longer and len(_players(ask(longer, None, None).problem)) > players:
            break
        model = longer
    return model


def _players(problem):
    return [edge for edge in problem.edges if edge[0] == ROOT or len(problem.children[edge[0]]) > 1]


def by_definition(model):
    """Algorithms 1 and 2 in floats, for a model without noise. A table has one axis for each player."""
    question = ask(model, None, None)
    problem, rng = question.problem, np.random.default_rng(0)
    players = _players(problem)
    worlds = Worlds(problem, noise_source(question, {}, rng))
    switch = np.array([False, True])
    masks = {edge: switch.reshape(2, *[1] * (len(players) - axis + 1)) for axis, edge in enumerate(players)}
    inflows, values = {ROOT: worlds.values(masks, worlds.draw(rng, 1))[..., 0]}, {}
    for node, children in problem.children.items():
        inflow = inflows.pop(node)
        axes = [players.index((node, child)) for child in children if (node, child) in players]
        for child in children:
            flow = _shapley(inflow, players.index((node, child)), axes) if axes else inflow
            values[node, child] = flow.ravel()[-1]
            inflows[child] = inflows.get(child, 0) + flow
        # On a path that has passed this node by, all its edges are on.
        whole = tuple(slice(-1, None) if axis in axes else slice(None) for axis in range(len(players)))
        inflows = {later: table[whole] for later, table in inflows.items()}
    return values


def _shapley(table, player, axes):
    gains = np.diff(table, axis=player)
    sisters = [axis for axis in axes if axis != player]
    sizes = sum(np.indices(gains.shape, sparse=True)[axis] for axis in sisters)
    weights = 1 / (len(axes) * comb(len(sisters), sizes))
    return (gains * weights).sum(axis=tuple(sisters), keepdims=True)


def stock_model(seed, jumps):
    """A stock with corners or jumps, 12 to 24 periods deep. Its values repeat, so `rsv` can solve it."""
    rng = random.Random(seed)
    periods, cap = rng.randint(12, 24), rng.randint(15, 45)
    forms = [
        "U[t] = min(S[t-1] + {q}, d[t])  {each}\nS[t] = S[t-1] + {q} - U[t]  {each}",
        "S[t] = max(0, S[t-1] + {q} - d[t])  {each}\nU[t] = S[t]**2/10  {each}",
        "S[t] = min({cap}, S[t-1] + {q} - d[t])  {each}\nU[t] = abs(S[t] - 10)  {each}",
        "S[t] = S[t-1] + {q} - d[t]  {each}\nU[t] = max(0, S[t] - {cap})  {each}",
    ]
    if jumps:
        forms = [
            "S[t] = S[t-1] + {q} - d[t] - (10 if S[t-1] > {cap} else 0)  {each}\nU[t] = S[t] > 12  {each}",
            "S[t] = S[t-1] + {q} - d[t]  {each}\nU[t] = S[t] > {cap}  {each}",
        ]
    each, change = f"for t in 1..{periods}", f"{rng.randint(8, 10)} -> {rng.randint(11, 12)}"
    q, source = rng.choice([("q", f"q: {change}"), ("q[t]", f"q[t]: {change}  {each}")])
    return sr.Model(f"""
{source}
d = {[rng.randint(7, 13) for _ in range(periods)]}
S[0] = {rng.randint(0, 20)}
{rng.choice(forms).format(q=q, cap=cap, each=each)}
Y = S[{periods}]/10 + sum(U[t] {each})
""")


def metric_tree(seed, leaves, operations="*/+"):
    rng = random.Random(seed)
    starts = [rng.randint(10, 30) for _ in range(leaves)]
    lines = [
        f"x{i}: {start / 10} -> {(start + rng.choice([-4, -1, 2, 7])) / 10}" for i, start in enumerate(starts)
    ]
    loose = [f"x{i}" for i in range(leaves)]
    while len(loose) > 1:
        first, *others = (
            loose.pop(rng.randrange(len(loose))) for _ in range(min(len(loose), rng.randint(2, 4)))
        )
        loose.append(f"n{len(lines)}")
        lines.append(
            f"{loose[-1]} = {first}" + "".join(f" {rng.choice(operations)} {name}" for name in others)
        )
    return sr.Model("\n".join(lines))


GROWTH = """
T = 80
s: 0.2 -> 0.3
K[0] = 1
Y[t] = K[t]**0.3                  for t in 0..T
K[t] = 0.9*K[t-1] + s*Y[t-1]      for t in 1..T
"""

EPIDEMIC = """
T = 12
beta: 0.3 -> 0.5
S[0] = 0.99
I[0] = 0.01
new[t] = beta*S[t-1]*I[t-1]       for t in 1..T
S[t] = S[t-1] - new[t]            for t in 1..T
I[t] = 0.9*I[t-1] + new[t]        for t in 1..T-1
cases = 1 - S[T]
"""
