"""Random models that are too large for any exact method, or whose results are huge."""

import random

from benchmarks import shapes

STEPS = [
    "{p}*{q}*{c} + {d}",
    "{c}*{p}*(1 - {q})",
    "tanh({c}*{p} + {d}*{q})",
    "sigmoid({p} - {c}*{q})",
    "{p}/({c} + {q}**2)",
    "log(1 + {p}**2 + {c}*{q}**2)",
    "sqrt({c} + {p}**2) - {d}*{q}",
    "max({c}*{p}, {q} - {d})",
    "{c}*{p} if {q} > {d} else {q} + {p}",
    "exp(-{c}*{p}**2) + {d}*{q}",
    "floor(10*{p} + {q})/7",
    "{p} + {c}*{q}",
    "({p} + {c})**3 - {q}",
    "abs({p} - {c}*{q})",
]
NOISE = [
    "Normal(0, 1)",
    "Bernoulli(0.3)",
    "Uniform(0, 1)",
    "Poisson(2)",
    "Binomial(5, 0.4)",
    "Exponential(2)",
]


def hard_model(seed):
    """The text, the background and the foreground."""
    rng = random.Random(seed)
    if rng.random() < 0.25:
        return rng.choice(
            [
                lambda: shapes.dense(rng.randint(7, 14), rng.random() < 0.3, rng.random() < 0.3),
                lambda: shapes.layered(
                    rng.randint(3, 30), rng.randint(5, 20), rng.choice(["thresholds", "noisy"])
                ),
                lambda: shapes.vote(
                    [rng.randint(1, 10 ** rng.randint(1, 9)) for _ in range(rng.randint(30, 900))]
                ),
                lambda: shapes.product(rng.randint(100, 2000)),
                lambda: shapes.rocks(rng.randint(10, 60)),
                lambda: shapes.districts(rng.randint(8, 40), rng.randint(5, 21)),
            ]
        )()
    sources = [f"X{i}" for i in range(rng.choice([1, 1, 2, 5, 30]))]
    steps, reach = rng.sample(STEPS, rng.randint(1, 3)), rng.choice([1, 2, 4, 100])
    symbols, noise = (rng.choice([0, 0, 0.2, 1]) for _ in range(2))
    names, lines = list(sources), []
    for i in range(rng.choice([6, 10, 16, 40, 300])):
        c, d = (rng.choice("abc") if rng.random() < symbols else rng.randint(1, 99) / 100 for _ in range(2))
        term = rng.choice(steps).format(
            p=names[-1], q=rng.choice(names[-reach:] + sources[: seed % 2]), c=c, d=d
        )
        lines.append(f"N{i} = ({term})" + f" + {rng.choice(NOISE)}" * (rng.random() < noise))
        names.append(f"N{i}")
    outcome = rng.choice(
        ["{last}", "{last} + {all}", "{last}*({all})", "log(1 + ({all})**2)", "{all} > {last}"]
    )
    lines.append("Y = " + outcome.format(last=names[-1], all=" + ".join(names[:-1])))
    return "\n".join(lines), *({name: rng.randint(1, 99) / 100 for name in sources} for _ in range(2))
