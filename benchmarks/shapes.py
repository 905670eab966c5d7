"""Families of models. Each function returns (text, background, foreground)."""

import random
from itertools import combinations


def _change(sources):
    background = dict.fromkeys(sources, 0)
    return background, dict.fromkeys(background, 1)


def dense_coefficients(n, seed=0):
    """Appendix F's dense model on X1..Xn and Y: for each node, {parents: (numerator, denominator)}."""
    rng = random.Random(seed)
    names = [f"X{i}" for i in range(1, n + 1)] + ["Y"]
    return {
        node: {
            parents: (rng.choice([-1, 1]) * rng.randint(1, 9), rng.randint(1, 9))
            for size in (1, 2)
            for parents in combinations(names[:place], size)
        }
        for place, node in enumerate(names)
        if place
    }


def dense(n, symbolic=False, noise=False):
    def term(node, parents, top, bottom):
        return "*".join([f"a_{node}_{'_'.join(parents)}" if symbolic else f"({top}/{bottom})", *parents])

    lines = [
        f"{node} = {' + '.join(term(node, parents, *c) for parents, c in terms.items())}"
        + " + Normal(0, 1)" * noise
        for node, terms in dense_coefficients(n).items()
    ]
    return "\n".join(lines), *_change(["X1"])


def layered(depth, width, kind, seed=0):
    """Fully connected layers of products, or of thresholds that turn on when about half the weight is on."""
    rng = random.Random(seed)
    layers = [[f"N{level}_{i}" for i in range(width)] for level in range(depth)] + [["Y"]]
    lines = []
    for above, layer in zip(layers, layers[1:], strict=False):
        for node in layer:
            weights = [rng.randint(1, 9) for _ in above]
            tally = " + ".join(f"{w}*{parent}" for w, parent in zip(weights, above, strict=True))
            test = f"{tally} >= {round(sum(weights) * rng.uniform(0.35, 0.65))}"
            forms = {
                "products": "*".join(above),
                "thresholds": test,
                "noisy": f"Bernoulli(0.9 if {test} else 0.1)",
            }
            lines.append(f"{node} = {forms[kind]}")
    return "\n".join(lines), *_change(layers[0])


def vote_weights(voters, seed=0):
    rng = random.Random(seed)
    return [rng.randint(1, 50) for _ in range(voters)]


def vote(weights, quota=None):
    tally = " + ".join(f"{w}*V{i}" for i, w in enumerate(weights))
    return f"Y = {tally} >= {quota or sum(weights) // 2 + 1}", *_change(f"V{i}" for i in range(len(weights)))


def inner_vote(voters):
    text, voting, _ = vote(vote_weights(voters))
    lines = [f"{name} = H > {i % 3}" for i, name in enumerate(voting)]
    return "\n".join(["H = A + 2*B", *lines, text]), *_change("AB")


def two_chambers(voters):
    weights = [w // 5 + 1 for w in vote_weights(voters)]
    text, *change = vote(weights)
    return f"{text} and {' + '.join(change[0])} > {voters * 0.55}", *change


def districts(count, size):
    lines = [f"D{d} = {' + '.join(f'V{d}_{i}' for i in range(size))} > {size // 2}" for d in range(count)]
    tally = " + ".join(f"{d + 3}*D{d}" for d in range(count))
    sources = [f"V{d}_{i}" for d in range(count) for i in range(size)]
    return "\n".join([*lines, f"Y = {tally} > {count * (count + 5) // 4}"]), *_change(sources)


def linear(edges, seed=0):
    """A third of the edges enter the outcome's one equation; the rest join random earlier nodes."""
    rng = random.Random(seed)
    names, lines = [f"X{i}" for i in range(10)], []
    for i in range(edges // 3):
        terms = [f"{rng.randint(-99, 99) / 100}*{parent}" for parent in rng.sample(names, 2)]
        lines.append(f"M{i} = {' + '.join(terms)} + Normal(0, 1)")
        names.append(f"M{i}")
    lines.append(f"Y = {' + '.join(f'{rng.randint(1, 99) / 10}*{name}' for name in names)}")
    return "\n".join(lines), *_change(names[:10])


def sparse(nodes, kind, seed=0):
    """A deep, narrow graph in which each node reads two of the last four."""
    rng = random.Random(seed)
    names, lines = ["A", "B"], []
    for i in range(nodes):
        p, q = names[-1], rng.choice(names[-4:-1])
        forms = {
            "thresholds": [f"max({p}, {q})", f"{p} + {q} > 0", f"min({p} + {q}, 2)", f"{p} > {q} or {q} > 0"],
            "linear": [f"{rng.randint(1, 9)}/10*{p} + {rng.randint(1, 9)}/10*{q}"],
            "table": [f"Bernoulli(0.1 + 0.5*{p} + 0.3*{q})"],
        }
        lines.append(f"M{i} = {rng.choice(forms[kind])}")
        names.append(f"M{i}")
    outcome = (
        f"{names[-1]}*{names[nodes // 2]} + {names[-2]}*{names[nodes // 4]}"
        if kind == "linear"
        else names[-1]
    )
    return "\n".join([*lines, f"Y = {outcome}"]), *_change("AB")


def mixed(n):
    """The dense model, fed by a threshold on three sources and with another one added to its outcome."""
    return f"X1 = A + B + C >= 2\n{dense(n)[0]} + 3*(X2 + X3 > 0)", *_change("ABC")


def product(factors, seed=0):
    """A rate as the product of many factors, each of which changes."""
    rng = random.Random(seed)
    names = [f"F{i}" for i in range(factors)]
    values = [{name: rng.randint(50, 150) / 100 for name in names} for _ in range(2)]
    return f"Y = {'*'.join(names)}", *values


def chain(nodes, equation):
    lines = [f"N{i + 1} = {equation.format(p=f'N{i}', i=i)}" for i in range(nodes)]
    return "\n".join(lines), *_change(["N0"])


def rocks(throwers):
    """Each rock hits only if no earlier one has."""
    lines = [f"H{i} = T{i}" + "".join(f" and not H{j}" for j in range(i)) for i in range(throwers)]
    outcome = " or ".join(f"H{i}" for i in range(throwers))
    return "\n".join([*lines, f"Y = {outcome}"]), *_change(f"T{i}" for i in range(throwers))


def layered_sum(depth, width):
    """Layers of thresholds under a linear outcome, whose terms share nearly all their ancestors."""
    text, *change = layered(depth, width, "thresholds")
    return text.rpartition(" >= ")[0], *change
