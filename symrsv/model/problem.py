"""A model with a change, reduced to what matters. Every method starts from this."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Literal, cast

import sympy
from flint import fmpq

from symrsv.core.order import ancestors_first
from symrsv.core.terms import ZERO, Label, Term, is_random, names, walk
from symrsv.errors import ModelError
from symrsv.model.printer import show
from symrsv.model.values import ValueReader

ROOT = ""
"""The node above the sources: 0 in the background and 1 in the foreground. No user's name is empty."""

Edge = tuple[str, str]


@dataclass(frozen=True)
class Quantile:
    """The functional that gives the least y with P(outcome ≤ y) ≥ ``level``.

    Parameters
    ----------
    level : float
        A number between 0 and 1. The median is 0.5.

    Examples
    --------
    >>> model = sr.Model("Y = X*Uniform(0, 10)")
    >>> sr.rsv(model, {"X": 0}, {"X": 1}, functional=sr.Quantile(0.9)).total
    9
    """

    level: float | sympy.Rational

    def __post_init__(self) -> None:
        if not (isinstance(self.level, Real | sympy.Number) and 0 < float(self.level) < 1):
            raise ModelError(f"A quantile's level must be a number between 0 and 1, not {self.level!r}.")

    @property
    def exact_level(self) -> fmpq:
        return cast(fmpq, ValueReader().term(self.level, "The level"))

    def __str__(self) -> str:
        return f"{self.level} quantile"


Functional = Literal["mean", "variance", "log-mean", "log-odds"] | Quantile
RATIO_SCALES = ("log-mean", "log-odds")
"""The functionals that are a function of the mean: its log, and its log odds."""
NAMED_FUNCTIONALS = ("mean", "variance", *RATIO_SCALES)


@dataclass(frozen=True)
class Population:
    """The distinct rows of the columns that the equations read, and the total weight of each."""

    columns: Mapping[str, list[fmpq | Label]]
    weights: Sequence[fmpq | int]
    """Positive and exact. Where the call names no weights, they count how often each row occurs."""

    @cached_property
    def shares(self) -> list[fmpq]:
        """The probability of each row."""
        total = sum(self.weights, ZERO)
        return [fmpq(weight) / total for weight in self.weights]


@dataclass(frozen=True)
class Evidence:
    """One individual.

    ``equations`` are those of the observed nodes and their ancestors, parents first, before any was cut or
    grouped. They use the problem's slots, and a source without an equation has its observed value as one.
    """

    equations: Mapping[str, Term]
    observed: Mapping[str, Term]


@dataclass(frozen=True)
class Problem:
    """The outcome's ancestors, with parameters filled in and draws numbered.

    A source is an ordinary node: its equation is ``foreground if ROOT else background``. So y(E) is one rule
    throughout: evaluate the equations in order, where an inactive edge delivers its start's value in the
    world with ROOT at 0, under the same noise.
    """

    equations: Mapping[str, Term]
    """Parents first, and the outcome last."""
    functional: Functional = "mean"
    evidence: Evidence | None = None
    population: Population | None = None
    members: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The entries of each vector node."""

    @cached_property
    def outcome(self) -> str:
        return next(reversed(self.reads))

    @cached_property
    def reads(self) -> dict[str, tuple[str, ...]]:
        """The nodes that each equation reads."""
        return {
            node: tuple(name for name in names(term) if name != node) for node, term in self.equations.items()
        }

    @cached_property
    def parents(self) -> dict[str, tuple[str, ...]]:
        """The nodes that the change reaches, ROOT first, each with its parents among them.

        All other nodes are covariates: they are the same in every world, and their edges carry nothing.
        """
        moving: dict[str, tuple[str, ...]] = {ROOT: ()}
        for node, reads in self.reads.items():
            if parents := tuple(name for name in reads if name in moving):
                moving[node] = parents
        return moving

    @cached_property
    def children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {node: [] for node in self.parents}
        for parent, node in self.edges:
            children[parent].append(node)
        return children

    @cached_property
    def edges(self) -> list[Edge]:
        """The players of all the games, the root's edges among them."""
        return [(parent, node) for node, parents in self.parents.items() for parent in parents]

    @cached_property
    def random_covariates(self) -> frozenset[str]:
        found: set[str] = set()
        for node, term in self.equations.items():
            if node not in self.parents and (is_random(term) or not found.isdisjoint(self.reads[node])):
                found.add(node)
        return frozenset(found)

    def has_random_factors(self, term: Term) -> bool:
        """Whether the term holds noise other than what the moving nodes bring."""
        return is_random(term) or not self.random_covariates.isdisjoint(names(term))

    def subterms(self) -> Iterator[Term]:
        """Every part of every equation, the evidence's included."""
        terms = list(self.equations.values())
        if self.evidence:
            terms += [*self.evidence.equations.values(), *self.evidence.observed.values()]
        return (part for term in terms for part in walk(term))

    def path_counts(self) -> dict[str, int]:
        """The number of paths from the root to each node."""
        counts: dict[str, int] = {}
        for node, parents in self.parents.items():
            counts[node] = sum(counts[parent] for parent in parents) if parents else 1
        return counts

    def paths(self) -> Iterator[tuple[str, ...]]:
        """Every path from the root to the outcome."""
        return paths_between(self.children, ROOT, self.outcome)

    def part(self, node: str, equation: Term) -> "Problem":
        """The problem whose outcome is ``node``, with another equation, on that equation's ancestors."""
        above = ancestors_first(self.reads, names(equation))
        equations = {name: self.equations[name] for name in above if name != ROOT}
        return replace(self, equations=equations | {node: equation})

    def describe(self, node: str) -> str:
        """The node's equation, for messages."""
        if node in self.members:
            return f"the group {node}"
        text = show(self.equations[node], decimals=True)
        return f"{node} = {text if len(text) < 120 else text[:116] + ' ...'}"


def paths_between(children: Mapping[str, list[str]], start: str, end: str) -> Iterator[tuple[str, ...]]:
    path, pending = [start], [iter(children[start])]
    while pending:
        child = next(pending[-1], None)
        if child is None:
            path.pop()
            pending.pop()
        elif child == end:
            yield (*path, end)
        else:
            path.append(child)
            pending.append(iter(children[child]))
