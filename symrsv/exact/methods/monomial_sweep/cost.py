"""A rough bound on the monomial sweep's work, from the degrees of the equations."""

from collections import Counter
from collections.abc import Container, Iterator
from heapq import nlargest
from math import comb, prod
from operator import add
from typing import NamedTuple

from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.terms import BRANCHING, ZERO, Apply, Name, Term, fold
from symrsv.exact.degree import equation_degree, two_valued_nodes
from symrsv.exact.methods import HUGE
from symrsv.model.problem import ROOT, Problem

# Measured, in steps: setting up a node, and each of its parents; one term of one state, in both passes.
_NODE_COST, _PARENT_COST, _TERM_COST = 40, 15, 3
_MANY_EDGES, _STATES_PER_COUNT = 8, 6
"""Measured on long products: past so many out-edges, a two-valued node brings so many states for each."""
_EXPANDED_TERM_COST = 20
"""For each edge, if no two terms ever merge."""
_MOST_FACTORS = HUGE.bit_length()
"""A count with this many factors of 2 or more is past `HUGE`."""


class _Expansion(NamedTuple):
    terms: int
    """The most terms that the deviation has."""
    has_background: bool
    """Whether the background may be other than 0."""


def cost(problem: Problem, tables: Container[str]) -> int:
    """The lesser of two bounds: each node's states times their terms, and the length of the whole
    expansion."""
    expansions = {ROOT: _Expansion(1, False)}
    for node, term in problem.equations.items():
        found = (
            _Expansion(2 ** len(problem.parents[node]), True)
            if node in tables
            else _expansion(term, expansions)
        )
        expansions[node] = _Expansion(min(found.terms, HUGE), found.has_background)
    unmerged = min(_EXPANDED_TERM_COST * len(problem.edges) * expansions[problem.outcome].terms, HUGE)
    steps = 0
    for node_cost in _node_costs(problem, tables, expansions):
        if (steps := steps + node_cost) > unmerged:
            return unmerged
    return steps


def _node_costs(problem: Problem, tables: Container[str], expansions: dict[str, _Expansion]) -> Iterator[int]:
    """The work at each node, from the outcome upward."""
    two_valued = two_valued_nodes(problem)
    as_variables = {
        node: _Expansion(min(terms, 1), background) for node, (terms, background) in expansions.items()
    }
    # For each node that the sweep has met: the highest degree of a monomial that holds it, and its own power.
    degrees, powers = {problem.outcome: 1}, {problem.outcome: 1}
    total_degree = 1
    is_deep = len(problem.parents) > _MANY_EDGES  # or else a degree bounds each parent's power well enough
    pending = Counter([problem.outcome in two_valued])  # not yet expanded, by whether they have two values
    combinations = 2  # of their powers
    met: Counter[str] = Counter()  # the out-edges so far of those that have two values and several
    for node, parents in reversed(list(problem.parents.items())[1:]):
        spend(20 + 5 * len(parents))
        pending[node in two_valued] -= 1
        combinations //= powers[node] + 1
        highest = powers[node]
        degree = len(parents) if node in tables else equation_degree(problem, node) or 1
        written = HUGE if node in tables else _expansion(problem.equations[node], as_variables).terms
        variables = Counter(parent in two_valued for parent in parents)
        # The higher a state's power of this node, the fewer such states and the more terms each has.
        work = max(
            min(_monomials(variables, power * degree), written ** min(power, _MOST_FACTORS))
            * min(_monomials(pending, total_degree - power), combinations)
            for power in {1, (highest + 1) // 2, highest}
        )
        # A power also tells about how many out-edges a term uses, but two values have no powers to tell it.
        met.pop(node, 0)
        counts = prod(_STATES_PER_COUNT * min(edges, total_degree) for edges in nlargest(2, met.values()))
        yield _NODE_COST + _PARENT_COST * len(parents) + _TERM_COST * highest * work * counts
        met.update(
            parent
            for parent in parents
            if parent in two_valued and len(problem.children[parent]) > _MANY_EDGES
        )
        pending.update(parent in two_valued for parent in parents if parent not in degrees)
        reached = min((1 if node in two_valued else degrees[node]) * degree, HUGE)
        total_degree = max(total_degree, reached)
        own = (
            _powers(problem.equations[node]) if degree > 1 and is_deep and node not in problem.members else {}
        )
        for parent in parents:
            before = powers.get(parent, 0)
            degrees[parent] = max(degrees.get(parent, 0), reached)
            most = 1 if parent in two_valued else degrees[parent]
            powers[parent] = min(before + highest * own.get(parent, degree), most)
            combinations = combinations // (before + 1) * (powers[parent] + 1)


def _powers(term: Term) -> dict[str, int]:
    """Each name's highest power in a polynomial."""

    def combine(part: Term, args: list[dict[str, int]]) -> dict[str, int]:
        found = {part.name: 1} if isinstance(part, Name) else {}
        match part:
            case Apply("**", (_, fmpq() as exponent)):
                return {name: power * max(int(exponent), 1) for name, power in args[0].items()}
        join = add if isinstance(part, Apply) and part.op == "*" else max
        for arg in args:
            for name, power in arg.items():
                found[name] = join(found.get(name, 0), power)
        return found

    return fold(term, combine)


def _monomials(two_valued: Counter[bool], degree: int) -> int:
    """How many there are, up to this degree. A node with two values needs no power above 1."""
    flags, variables = two_valued[True], two_valued[False]
    if min(variables + flags, degree) > _MOST_FACTORS:
        return HUGE
    return sum(
        comb(flags, k) * comb(variables + degree - k, variables) for k in range(min(flags, degree) + 1)
    )


def _expansion(term: Term, known: dict[str, _Expansion]) -> _Expansion:
    if isinstance(term, Name):
        return known.get(term.name) or _Expansion(1, True)
    if not isinstance(term, BRANCHING):
        return _Expansion(0, term != ZERO)
    args = [_expansion(arg, known) for arg in term.args]
    match term:
        case Apply("if", (Name(name), _, background)) if name == ROOT:
            return _Expansion(1, background != ZERO)
        case Apply("*"):
            has_background = all(arg.has_background for arg in args)
            return _Expansion(prod(map(sum, args)) - has_background, has_background)
        case Apply("**", (_, fmpq() as exponent)) if args[0].terms:
            count, power = sum(args[0]), max(int(exponent.floor()), 1)
            terms = comb(count + power - 1, power) if min(count, power) < _MOST_FACTORS else HUGE
            return _Expansion(terms, args[0].has_background)
    is_sum = isinstance(term, Apply) and term.op in ("+", "neg")
    return _Expansion(sum(arg.terms for arg in args), not is_sum or any(arg.has_background for arg in args))
