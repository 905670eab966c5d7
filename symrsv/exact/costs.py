"""Rough upper bounds on the steps that each sweep takes, for the planner."""

import operator
from functools import reduce
from math import comb, prod

from flint import fmpq

from symrsv.exact.degree import equation_degree
from symrsv.exact.methods.schedule import Schedule, Vote
from symrsv.model.problem import ROOT, Problem
from symrsv.model.terms import BRANCHING, ONE, ZERO, Apply, Name, Term, is_comparison, names, rational_power

_HUGE = 10**40
_MOST_LISTED = 64

Values = frozenset[fmpq] | int
"""The values that something can take, or where they are not known or are many, a bound on their number."""


def monomial_sweep_cost(problem: Problem) -> int:
    """At each node, the monomials in the pending nodes, times the terms of the node's highest power."""
    two_valued = {ROOT}
    for node, parents in problem.parents.items():
        if len(parents) == 1 and parents[0] in two_valued:
            two_valued.add(node)
    degree, pending, cost = {problem.outcome: 1}, {problem.outcome}, 0
    for node, parents in reversed(list(problem.parents.items())[1:]):
        flags = len(pending & two_valued)
        highest = max(degree[name] for name in pending)
        states = _monomials(len(pending) - flags, flags, highest)
        pending.remove(node)
        pending.update(parents)
        power = min(
            (1 if node in two_valued else degree[node]) * max(equation_degree(problem, node) or 1, 1), _HUGE
        )
        for parent in parents:
            degree[parent] = max(degree.get(parent, 0), power)
        plain = len(set(parents) - two_valued)
        terms = _monomials(plain, len(parents) - plain, power)
        if power <= 3:
            terms = min(terms, (1 + _written_terms(problem.equations[node])) ** degree[node])
        # Most states hold the node to a low power or not at all, so the product would be far too high.
        cost += 40 + 15 * len(parents) + 3 * (states + terms) * min(states, terms, 4 * len(pending))
        if cost > _HUGE:
            break
    return min(cost, _HUGE)


def _monomials(variables: int, flags: int, degree: int) -> int:
    if min(variables + flags, degree) > 130:
        return _HUGE
    return sum(
        comb(flags, k) * comb(variables + degree - k, variables) for k in range(min(flags, degree) + 1)
    )


def _written_terms(term: Term) -> int:
    """How many terms the expansion in deviations has, at most."""
    if not isinstance(term, BRANCHING):
        return 1 + (type(term) is Name)
    counts = [_written_terms(arg) for arg in term.args]
    match term:
        case Apply("*"):
            return prod(counts)
        case Apply("**"):
            return counts[0] ** 3
    return sum(counts)


def value_sweep_cost(problem: Problem) -> int:
    """At each step, the combinations of the kept values, times the positions of the token and its counts."""
    schedule = Schedule(problem)
    values: dict[str, Values] = {ROOT: frozenset({ZERO, ONE})}
    delivered: dict[str, int] = {}
    cost = 0
    for step in schedule.steps:
        if isinstance(step, Vote):
            for chain, _ in step.chains:
                values |= {node: _values(problem.equations[node], values) for node in chain}
            writes: dict[str, Term] = dict.fromkeys(
                step.writes, Apply("+", tuple(addend for _, addend in step.chains))
            )
        else:
            writes = step.writes
        live = {*step.keeps, *step.reads}
        for parent in step.wires:
            delivered[parent] = delivered.get(parent, 0) + 1
        for name, term in writes.items():
            values[name] = _values(term, values)
            most = prod(_count(values.get(read, 1)) for read in names(term) if read != name)
            values[name] = values[name] if _count(values[name]) <= most else min(most, _HUGE)
        if isinstance(step, Vote):
            live |= writes.keys()
        counts = max((delivered.get(name, 0) + 1 for name in live), default=1)
        cost += 60 + 8 * len(live) * counts * min(prod(_count(values[name]) for name in live), _HUGE)
    return min(cost, _HUGE)


def _count(values: Values) -> int:
    return values if isinstance(values, int) else len(values)


def _values(term: Term, known: dict[str, Values]) -> Values:
    if isinstance(term, fmpq):
        return frozenset({term})
    if not isinstance(term, BRANCHING):
        return known.get(term.name, 1) if isinstance(term, Name) else 1
    op = term.op if isinstance(term, Apply) else "call"
    if is_comparison(op) or op in ("and", "or", "not"):
        return frozenset({ZERO, ONE})
    args = [_values(arg, known) for arg in term.args]
    if op in ("if", "min", "max"):
        choices = args[op == "if" :]
        sets = [choice for choice in choices if isinstance(choice, frozenset)]
        return frozenset().union(*sets) if len(sets) == len(choices) else sum(map(_count, choices))
    if op == "neg":
        op, args = "*", [frozenset({-ONE}), *args]
    return reduce(lambda left, right: _combine(op, left, right), args, *[] if args else [1])


def _combine(op: str, left: Values, right: Values) -> Values:
    count = min(_count(left) * _count(right), _HUGE)
    if isinstance(left, int) or isinstance(right, int) or count > 4 * _MOST_LISTED:
        return count
    if max(value.height_bits() for value in left | right) > 64:
        return count
    if op == "**" and all(n.q == 1 and 0 <= n <= 64 for n in right):
        return frozenset(rational_power(base, int(n.p)) for base in left for n in right)
    function = {"+": operator.add, "*": operator.mul}.get(op)
    return frozenset(function(a, b) for a in left for b in right) if function else count
