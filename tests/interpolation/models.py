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
        lines.append(f"X{t} = " + rng.choice(forms).format(x=x, y=y, s=source, a=number(0.3, 1.5), b=number(0.3, 1.5)))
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
