"""Flows by simulating the definition.

Nothing here uses the package. Equations are read by Python's parser and evaluated on arrays, and each draw
is a SciPy quantile function at a uniform number that all worlds share. Independent batches give the errors.
"""

import ast
import operator
import re
from dataclasses import dataclass, field
from functools import cache, reduce
from itertools import combinations
from math import comb

import numpy as np
from scipy import special, stats

BATCHES = 16
ROOT = None


def _count(probability, u, most):
    """The quantile of a count, by adding up its probabilities."""
    count, reached = np.zeros_like(u), 0
    for k in range(most):
        reached = reached + probability(k)
        short = reached < u
        if not short.any():
            break
        count = count + short
    return count


QUANTILES = {
    "Normal": lambda u, mean, sd: mean + sd * special.ndtri(u),
    "LogNormal": lambda u, mu, sigma: np.exp(mu + sigma * special.ndtri(u)),
    "Uniform": lambda u, low, high: low + (high - low) * u,
    "DiscreteUniform": lambda u, low, high: low + np.floor(u * (high - low + 1)),
    "Bernoulli": lambda u, p: 1.0 * (u > 1 - p),
    "Binomial": lambda u, n, p: _count(lambda k: special.comb(n, k) * p**k * (1 - p) ** np.abs(n - k), u, 50),
    "Poisson": lambda u, rate: _count(
        lambda k: np.exp(special.xlogy(k, rate) - rate - special.gammaln(k + 1)), u, 999
    ),
    "Exponential": lambda u, rate: -np.log1p(-u) / rate,
    "Gamma": lambda u, shape, scale: special.gammaincinv(shape, u) * scale,
    "Categorical": lambda u, *chances: _count(chances.__getitem__, u, len(chances) - 1),
    "Beta": stats.beta.ppf,
    "Logistic": stats.logistic.ppf,
    "Laplace": stats.laplace.ppf,
    "Gumbel": stats.gumbel_r.ppf,
    "Weibull": lambda u, shape, scale: stats.weibull_min.ppf(u, shape, scale=scale),
    "StudentT": stats.t.ppf,
    "NegativeBinomial": lambda u, mean, shape: _count(
        lambda k: stats.nbinom.pmf(k, shape, shape / (shape + mean)), u, 999
    ),
}


def _settled(x):
    """Rounded, so that floats keep the ties of exact numbers."""
    return x if np.asarray(x).dtype.kind == "U" else np.round(x, 10)


FUNCTIONS = {name: getattr(np, name) for name in ("exp", "log", "sqrt", "abs", "sin", "cos", "tanh")} | {
    "min": lambda *args: reduce(np.minimum, args),
    "max": lambda *args: reduce(np.maximum, args),
    "floor": lambda x: np.floor(_settled(x)),
    "ceil": lambda x: np.ceil(_settled(x)),
    "sign": lambda x: np.sign(_settled(x)),
    "sigmoid": special.expit,
    "Phi": special.ndtr,
    "erf": special.erf,
    "atan": np.arctan,
    "asinh": np.arcsinh,
    "softplus": lambda x: np.logaddexp(0, x),
    "relu": lambda x: np.maximum(x, 0),
    "phi": stats.norm.pdf,
}
OPERATORS = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.Not: lambda x: 1.0 * (_settled(x) == 0),
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


class Equation:
    """``uniform(k)`` gives the uniform numbers of the equation's k-th draw."""

    def __init__(self, text, inputs, uniform):
        self.inputs, self.uniform, self.draws = inputs, uniform, 0
        with np.errstate(all="ignore"):  # branches that are not taken may be undefined
            self.value = self.of(ast.parse(text, mode="eval").body)

    def of(self, tree):
        match tree:
            case ast.Constant(value):
                return value if isinstance(value, str) else float(value)
            case ast.Name(name):
                return self.inputs[name]
            case ast.UnaryOp(op, operand):
                return OPERATORS[type(op)](self.of(operand))
            case ast.BinOp(left, op, right):
                return OPERATORS[type(op)](self.of(left), self.of(right))
            case ast.BoolOp(op, parts):
                return 1.0 * reduce(OPERATORS[type(op)], [_settled(self.of(part)) != 0 for part in parts])
            case ast.Compare(left, ops, others):
                sides = [_settled(self.of(part)) for part in (left, *others)]
                links = [OPERATORS[type(op)](*sides[k : k + 2]) for k, op in enumerate(ops)]
                return 1.0 * reduce(np.logical_and, links)
            case ast.IfExp(test, then, otherwise):
                taken, start = _settled(self.of(test)) != 0, self.draws
                first = self.of(then)
                used, self.draws = self.draws, start  # exclusive branches share their draws
                second = self.of(otherwise)
                self.draws = max(used, self.draws)
                return np.where(taken, first, second)
            case ast.Call(ast.Name(name), args) if name in QUANTILES:
                u = self.uniform(self.draws)
                self.draws += 1
                return QUANTILES[name](u, *map(self.of, args))
        return FUNCTIONS[tree.func.id](*map(self.of, tree.args))


@dataclass
class Case:
    equations: dict
    background: dict
    foreground: dict
    params: dict = field(default_factory=dict)
    functional: object = "mean"  # or "variance", "log-mean", "log-odds" or a quantile's level
    groups: dict = field(default_factory=dict)
    observed: dict = field(default_factory=dict)
    population: dict = field(default_factory=dict)
    continuous: set = field(default_factory=set)
    """The nodes that rise or fall continuously with their first draw."""

    @property
    def text(self):
        return "\n".join(f"{node} = {equation}" for node, equation in self.equations.items())

    def reads(self, node):
        words = dict.fromkeys(re.findall(r"\w+", self.equations.get(node, "")))
        return [word for word in words if word in self.equations or word in self.background]


class Simulation:
    """Arrays have one row a batch."""

    def __init__(self, case, size=1024, seed=0):
        self.case, self.uniforms, self.weights = case, {}, np.ones((BATCHES, size))
        self.rng = np.random.default_rng(seed)
        self.constants = dict(case.params)
        for name, column in case.population.items():
            self.constants[name] = np.array(column)[(self.uniform(ROOT, 0) * len(column)).astype(int)]
        self.unit = {name: name for name in [*case.background, *case.equations]}
        self.unit |= {member: group for group, members in case.groups.items() for member in members}
        self.parents = {node: [] if node in case.background else case.reads(node) for node in self.unit}
        self.above = {}
        for node in sorted(self.unit, key=lambda name: name not in case.background):
            own = [(self.unit[parent], self.unit[node]) for parent in self.parents[node]]
            own += [(ROOT, self.unit[node])] * (node in case.background)
            self.above[node] = {*own}.union(*(self.above[parent] for parent in self.parents[node]))
        self.edges = sorted((edge for edge in self.above["Y"] if edge[0] != edge[1]), key=str)
        self.value, self.y, self.worth = cache(self._value), cache(self._y), cache(self._worth)
        if case.observed:
            self.abduce()

    def uniform(self, node, k):
        if (node, k) not in self.uniforms:
            strata = self.rng.permuted(np.indices(self.weights.shape)[1], axis=1)
            self.uniforms[node, k] = (strata + self.rng.random(strata.shape)) / strata.shape[1]
        return self.uniforms[node, k]

    def evaluate(self, node, inputs, first=None):
        def uniform(k):
            return self.uniform(node, k) if k or first is None else first

        return Equation(self.case.equations[node], self.constants | inputs, uniform).value

    def abduce(self):
        """Weigh the noise by the evidence, in the model with no equation cut."""
        values = self.case.background | self.case.observed
        for node in self.case.equations:
            seen = self.case.observed.get(node)
            if seen is not None and node in self.case.continuous:
                self.solve(node, values, seen)
            elif seen is not None:
                self.weights = self.weights * (_settled(self.evaluate(node, values)) == seen)
            values[node] = self.evaluate(node, values) if seen is None else seen

    def solve(self, node, values, seen):
        """Bisect for the first draw, on the normal scale, and weigh each case by the density there."""

        def gap(score):
            return self.evaluate(node, values, special.ndtr(score)) - seen

        low, high = np.full(self.weights.shape, -6.0), np.full(self.weights.shape, 6.0)
        at_low = gap(low)
        reachable = at_low * gap(high) < 0
        for _ in range(42):
            middle = (low + high) / 2
            same = gap(middle) * at_low > 0
            low, high = np.where(same, middle, low), np.where(same, high, middle)
        slope = np.abs(gap(low + 1e-3) - gap(low - 1e-3))
        self.weights = self.weights * np.divide(stats.norm.pdf(low), slope, where=reachable, out=0 * low)
        self.uniforms[node, 0] = special.ndtr(low)

    def _value(self, node, active):
        case, unit = self.case, self.unit
        if node in case.background:
            return (case.foreground if (ROOT, unit[node]) in active else case.background)[node]
        inputs = {}
        for parent in self.parents[node]:
            passes = unit[parent] == unit[node] or (unit[parent], unit[node]) in active
            inputs[parent] = self.value(parent, active & self.above[parent] if passes else frozenset())
        return self.evaluate(node, inputs)

    def _y(self, active):
        outcome = np.where(self.weights > 0, self.value("Y", active), 0)
        functional, weights = self.case.functional, self.weights
        if isinstance(functional, float):
            order = np.argsort(outcome, axis=1)
            reached = np.take_along_axis(weights, order, 1).cumsum(axis=1)
            places = (reached < functional * reached[:, -1:]).sum(axis=1)
            return np.take_along_axis(outcome, order, 1)[np.arange(BATCHES), places]
        # Batches are pooled for the mean that others are measured from, so that small ones have no bias.
        mean = np.average(outcome, weights=weights)
        if functional == "variance":
            outcome = (outcome - mean) ** 2
            mean = np.average(outcome, weights=weights)
        deviations = ((outcome - mean) * weights).mean(axis=1) / weights.mean()
        if functional == "log-mean":
            return np.log(mean) + deviations / mean
        if functional == "log-odds":
            return special.logit(mean) + deviations / (mean * (1 - mean))
        return mean + deviations

    def _worth(self, node, active):
        if node is ROOT:
            return self.y(active)
        return sum(self.carried(edge, active) for edge in self.edges if edge[1] == node)

    def carried(self, edge, active):
        sisters = [other for other in self.edges if other[0] == edge[0] and other != edge]
        rest = active - {edge, *sisters}
        return sum(
            (self.worth(edge[0], rest | {edge, *chosen}) - self.worth(edge[0], rest | {*chosen}))
            / ((len(sisters) + 1) * comb(len(sisters), size))
            for size in range(len(sisters) + 1)
            for chosen in combinations(sisters, size)
        )

    def flow(self):
        """{key: (value, standard error)}, for each edge, each source, "before" and "after"."""
        everything = frozenset(self.edges)
        batches = {edge if edge[0] else edge[1]: self.carried(edge, everything) for edge in self.edges}
        batches |= {"before": self.y(frozenset()), "after": self.y(everything)}
        return {key: (np.mean(row), stats.sem(row + np.zeros(BATCHES))) for key, row in batches.items()}
