"""Rough upper bounds on the steps that each sweep takes, for the planner."""

import operator
from collections import Counter
from functools import reduce
from math import comb, prod

from flint import fmpq

from symrsv.core.terms import (
    BRANCHING,
    ONE,
    ZERO,
    Apply,
    Name,
    Term,
    is_logical,
    names,
    rational_power,
)
from symrsv.exact.degree import equation_degree, tabulated_nodes, two_valued_nodes
from symrsv.exact.methods.value_sweep.schedule import Schedule, Siblings, Vote
from symrsv.model.problem import ROOT, Problem

_HUGE = 10**40
_MOST_LISTED = 64

Values = frozenset[fmpq] | int
"""The values that something can take, or where they are not known or are many, a bound on their number."""


def monomial_sweep_cost(problem: Problem) -> int:
    """At each node, the monomials in the pending nodes, times the terms of the node's highest power."""
    two_valued, tables = two_valued_nodes(problem), tabulated_nodes(problem)
    # No sweep is longer than the whole expansion.
    sizes = {ROOT: (1, False)}
    for node, term in problem.equations.items():
        varying, constant = (
            (2 ** len(problem.parents[node]), True) if node in tables else _expansion(term, sizes)
        )
        sizes[node] = min(varying, _HUGE), constant
    longest = 20 * len(problem.edges) * sizes[problem.outcome][0]
    written = {node: (min(varying, 1), constant) for node, (varying, constant) in sizes.items()}

    degree, highest, cost = {problem.outcome: 1}, 1, 0
    pending = Counter([problem.outcome in two_valued])  # how many have two values, and how many more
    for node, parents in reversed(list(problem.parents.items())[1:]):
        top = 1 if node in two_valued else degree[node]
        pending[node in two_valued] -= 1
        own = len(parents) if node in tables else max(equation_degree(problem, node) or 1, 1)
        most = _expansion(problem.equations[node], written)[0] if node not in tables else _HUGE
        kinds, work = Counter(parent in two_valued for parent in parents), 0
        # The higher a state's power of this node, the fewer such states and the more terms each has.
        for power in {1, (top + 1) // 2, top}:
            terms = min(_monomials(kinds, power * own), most ** min(power, 130))
            work = max(work, terms * _monomials(pending, highest - power))
        cost += 40 + 15 * len(parents) + 3 * top * work
        pending.update(parent in two_valued for parent in parents if parent not in degree)
        for parent in parents:
            degree[parent] = max(degree.get(parent, 0), min(top * own, _HUGE))
            highest = max(highest, degree[parent])
        if cost > longest:
            break
    return min(cost, longest, _HUGE)


def _monomials(two_valued: Counter[bool], degree: int) -> int:
    """How many there are, up to this degree. A node with two values needs no power above 1."""
    flags, variables = two_valued[True], two_valued[False]
    if min(variables + flags, degree) > 130:
        return _HUGE
    return sum(
        comb(flags, k) * comb(variables + degree - k, variables) for k in range(min(flags, degree) + 1)
    )


def _expansion(term: Term, sizes: dict[str, tuple[int, bool]]) -> tuple[int, bool]:
    """The most terms that the term's deviation has, and whether its background may be other than 0."""
    if not isinstance(term, BRANCHING):
        return sizes.get(term.name, (1, True)) if isinstance(term, Name) else (0, term != ZERO)
    args = [_expansion(arg, sizes) for arg in term.args]
    match term:
        case Apply("if", (Name(name), _, background)) if name == ROOT:
            return 1, background != ZERO
        case Apply("*"):
            constant = all(constant for _, constant in args)
            return prod(map(sum, args)) - constant, constant
        case Apply("**", (_, fmpq() as exponent)) if args[0][0]:
            count, power = sum(args[0]), max(int(exponent.floor()), 1)
            return comb(count + power - 1, power) if min(count, power) < 130 else _HUGE, args[0][1]
    is_sum = isinstance(term, Apply) and term.op in ("+", "neg")
    return sum(varying for varying, _ in args), not is_sum or any(constant for _, constant in args)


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
            values[name] = 1 if step.is_factor else _values(term, values)
            most = prod(_count(values.get(read, 1)) for read in names(term) if read != name)
            values[name] = values[name] if _count(values[name]) <= most else min(most, _HUGE)
        if isinstance(step, Vote | Siblings):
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
    if is_logical(op):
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
