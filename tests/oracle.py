"""Random models, and their recursive Shapley values straight from the definition.

Nothing here uses the package: equations are Python expressions on fractions, and noise is enumerated. Each
node has one uniform number, and every probability is a multiple of 1/4, so four cases cover it.
"""

import random
import re
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from itertools import accumulate, combinations, product
from math import comb, floor

QUARTERS = [Fraction(k, 8) for k in (1, 3, 5, 7)]


@dataclass
class Case:
    equations: dict
    background: dict
    foreground: dict
    params: dict = field(default_factory=dict)
    functional: object = "mean"  # or "variance", or a quantile's level
    groups: dict = field(default_factory=dict)
    observed: dict = field(default_factory=dict)
    rows: list = field(default_factory=lambda: [{}])

    @property
    def text(self):
        return "\n".join(f"{node} = {equation}" for node, equation in self.equations.items())

    def reads(self, node):
        words = dict.fromkeys(re.findall(r"\w+", self.equations.get(node, "")))
        return [word for word in words if word in self.equations or word in self.background]

    def noises(self):
        noisy = [
            node for node, text in self.equations.items() if re.search("Bernoulli|Categorical|Discrete", text)
        ]
        for row, levels in product(self.rows, product(QUARTERS, repeat=len(noisy))):
            yield row, dict(zip(noisy, levels, strict=True))

    def evaluate(self, node, inputs, row, levels):
        u = levels.get(node)
        scope = {
            "F": Fraction,
            "floor": floor,
            "Bernoulli": lambda p: u > 1 - p,
            "Categorical": lambda *ps: sum(u > step for step in accumulate(ps)),
            "DiscreteUniform": lambda low, high: low + floor(u * (high - low + 1)),
        }
        value = eval(_compiled(self.equations[node]), scope | self.params | row | inputs)
        return value if isinstance(value, str) else Fraction(value)

    def simulate(self, sources, row, levels):
        values = dict(sources)
        for node in self.equations:
            values[node] = self.evaluate(node, values, row, levels)
        return values


@cache
def _compiled(text):
    return compile(re.sub(r"\b(\d+)/(\d+)", r"F(\1, \2)", text), "equation", "eval")


def true_flow(case):
    """({edge: value}, y(nothing)), where the root is None."""
    unit = {name: name for name in [*case.background, *case.equations]}
    unit |= {member: group for group, members in case.groups.items() for member in members}
    edges = {(None, unit[name]): None for name in case.background}
    edges |= {(unit[p], unit[n]): None for n in case.equations for p in case.reads(n) if unit[p] != unit[n]}
    worlds = []
    for row, levels in case.noises():
        factual = case.simulate(case.background | case.observed, row, levels)
        if all(factual[name] == value for name, value in case.observed.items()):
            worlds.append((row, levels, case.simulate(case.background, row, levels)))

    @cache
    def y(active):
        outcomes = []
        for row, levels, old in worlds:
            new = {n: case.foreground[n] if (None, unit[n]) in active else old[n] for n in case.background}
            for node in case.equations:
                passes = [
                    p for p in case.reads(node) if unit[p] == unit[node] or (unit[p], unit[node]) in active
                ]
                new[node] = case.evaluate(node, old | {p: new[p] for p in passes}, row, levels)
            outcomes.append(new["Y"])
        mean = sum(outcomes) / len(outcomes)
        if case.functional == "mean":
            return mean
        if case.functional == "variance":
            return sum((value - mean) ** 2 for value in outcomes) / len(outcomes)
        return next(v for k, v in enumerate(sorted(outcomes), 1) if k >= case.functional * len(outcomes))

    @cache
    def worth(node, active):
        return y(active) if node is None else sum(value(edge, active) for edge in edges if edge[1] == node)

    def value(edge, active):
        sisters = [other for other in edges if other[0] == edge[0] and other != edge]
        rest = active - {edge, *sisters}
        return sum(
            Fraction(worth(edge[0], rest | {edge, *chosen}) - worth(edge[0], rest | {*chosen}))
            / ((len(sisters) + 1) * comb(len(sisters), size))
            for size in range(len(sisters) + 1)
            for chosen in combinations(sisters, size)
        )

    return {edge: value(edge, frozenset(edges)) for edge in edges}, y(frozenset())


def _equation(rng, parents, kind, noisy, coefficients):
    def c():
        return f"({rng.choice(coefficients)})"

    def p():
        return rng.choice(parents)

    def linear():
        return " + ".join(f"{c()}*{parent}" for parent in parents)

    forms = [linear, lambda: f"{c()} - ({linear()})*{c()}"]
    if kind != "linear":
        forms = [
            lambda: f"{linear()} + {c()}*{p()}*{p()}",
            lambda: "*".join(f"({parent} + {c()})" for parent in parents),
            lambda: f"({linear()})**2 - {p()}",
            rng.choice(forms),
        ]
    if kind == "any":
        forms += [
            lambda: f"{linear()} > {c()}",
            lambda: f"2*({linear()} >= {p()} + {c()}) + {p()}",
            lambda: f"{rng.choice(['min', 'max'])}({', '.join(parents)}, {c()})",
            lambda: " or ".join(f"{parent} > {c()}" for parent in parents),
            lambda: " and ".join(f"not {parent} == {c()}" for parent in parents),
            lambda: f"abs({linear()}) if {p()} else floor({p()}*{c()})",
            lambda: f'{linear()} if ("on" if 0 <= {p()} < 2 else "off") == "on" else {c()}',
            lambda: f"{linear()} + (1/({parents[0]} - 1) if {parents[0]} != 1 else 0)",
        ]
    text = rng.choice(forms)()
    if not noisy:
        return text
    draws = ["Bernoulli(1/4)", "DiscreteUniform(-1, 2)", "Categorical(1/4, 1/2, 1/4)"]
    forms = [lambda: f"({text}) + {rng.choice(draws)}", lambda: f"({text})*{rng.choice(draws)}"]
    if kind == "any":
        forms += [
            lambda: f"Bernoulli(3/4 if {text} else 1/4)" if " if " not in text else forms[0](),
            lambda: f"{rng.choice(draws)} if ({text}) > 0 else {rng.choice(draws)}",
            lambda: f"({text}) > {rng.choice(draws)}",
        ]
    return rng.choice(forms)()


def random_case(seed, kind="any", noisy=0, symbolic=False, nodes=None):
    """A small model of ``kind`` linear, polynomial or any, in which every name reaches the outcome Y."""
    rng = random.Random(seed)
    sources = [f"X{i}" for i in range(rng.randint(1, 3))]
    inner = [f"M{i}" for i in range(rng.randint(1, 3) if nodes is None else nodes)] + ["Y"]
    coefficients = ["1", "2", "-1", "1/2", "-3/2", "0"] + ["a", "b"] * (2 * symbolic)
    noisy_nodes = rng.sample(inner, min(noisy, len(inner)))
    equations, available, unread = {}, list(sources), set(sources)
    if noisy and rng.random() < 0.3:
        equations["W"] = "DiscreteUniform(0, 3)"
        available.append("W")
        noisy_nodes.pop()
    for node in inner:
        parents = rng.sample(available, rng.randint(1, min(3, len(available))))
        if node == "Y":
            parents = sorted({*parents, *unread})
        equations[node] = _equation(rng, parents, kind, node in noisy_nodes, coefficients)
        unread = unread - set(parents) | {node}
        available.append(node)
    values = [Fraction(v) for v in (0, 0, 1, 1, 2, -1, "1/2")]
    used = set(re.findall(r"\w+", " ".join(equations.values())))
    return Case(
        equations,
        {name: rng.choice(values) for name in sources},
        {name: rng.choice(values) for name in sources},
        {name: rng.choice(values) + 2 * (name == "a") for name in "ab" if name in used},
    )
