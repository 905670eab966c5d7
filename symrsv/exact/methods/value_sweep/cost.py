"""A rough bound on the value sweep's work, from the number of values that each register can take."""

import operator
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from math import prod
from typing import NamedTuple, TypeAlias

from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.terms import BRANCHING, ONE, ZERO, Apply, Name, Term, is_logical, names, rational_power
from symrsv.exact.methods import HUGE
from symrsv.exact.methods.value_sweep.affine import affine_registers
from symrsv.exact.methods.value_sweep.schedule import Schedule, Siblings, Step, Vote
from symrsv.model.problem import ROOT

# Listing values takes a few steps for each, and the plan must stay much quicker than the sweep.
_MOST_LISTED = 64
_LONGEST_LISTED_BITS = 64
# Measured, in steps: setting one step up; and evaluating, moving and weighing one register of one state.
_STEP_COST, _REGISTER_COST = 60, 8
_CELLS_PER_STEP = 40
"""Of a vote's table, which has about players² cells for each sum."""


class Grid(NamedTuple):
    """At most ``size`` numbers that lie within ``width`` of each other, and differ by multiples of
    ``unit``."""

    size: int
    width: fmpq
    unit: fmpq


Values: TypeAlias = frozenset[fmpq] | Grid | int
"""The values that something can take, or where they are many or not known, a bound on their number."""


def cost(schedule: Schedule) -> int:
    steps = 0
    for step, registers, positions, combinations in _sizes(schedule):
        steps += _STEP_COST + _REGISTER_COST * registers * positions * combinations
        if isinstance(step, Vote):
            steps += len(step.chains) ** 2 * combinations // _CELLS_PER_STEP
    return min(steps, HUGE)


def state_bounds(schedule: Schedule) -> list[int]:
    """About the most states after each step."""
    return [positions * combinations for _, _, positions, combinations in _sizes(schedule, after=True)]


def _sizes(schedule: Schedule, after: bool = False) -> Iterator[tuple[Step, int, int, int]]:
    """Each step, with the registers in use before it or ``after``, the positions, and the registers'
    values."""
    values: dict[str, Values] = {ROOT: frozenset({ZERO, ONE})}
    delivered: Counter[str] = Counter()
    for step, affine in zip(schedule.steps, affine_registers(schedule), strict=True):
        writes = step.writes
        if isinstance(step, Vote):
            for chain, _ in step.chains:
                for node in chain:
                    values[node] = _values(schedule.problem.equations[node], values)
            writes = dict.fromkeys(writes, Apply("+", tuple(addend for _, addend in step.chains)))
        delivered.update(step.wires)
        for name, term in writes.items():
            values[name] = _values(term, values)
            most = prod(_count(values.get(read, 1)) for read in names(term) if read != name)
            if isinstance(step, Vote) and step.thresholds is not None and after:
                most = 2 * len(step.thresholds) + 1  # one sum stands for each class
            if _count(values[name]) > most:
                values[name] = min(most, HUGE)
        live = {*step.keeps, *(writes if after else step.reads)}
        if isinstance(step, Vote | Siblings):
            live |= writes.keys()
        spend(60 + len(live))
        # A game that has had n edges may have 0 to n of them on.
        positions = max((delivered[name] + 1 for name in live), default=1)
        yield step, len(live), positions, min(prod(_count(values[name]) for name in live), HUGE)
        values |= {name: 2 for name in affine.intersection(writes) if _count(values[name]) > 2}


def _count(values: Values) -> int:
    return values if isinstance(values, int) else values.size if isinstance(values, Grid) else len(values)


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
    if len(args) < 2:
        return _count(args[0]) if args else 1
    return reduce(lambda left, right: _combine(op, left, right), args)


def _combine(op: str, left: Values, right: Values) -> Values:
    count = min(_count(left) * _count(right), HUGE)
    if isinstance(left, int) or isinstance(right, int):
        return count
    if isinstance(left, Grid) or isinstance(right, Grid) or count > _MOST_LISTED:
        return _combine_grids(op, left, right, count)
    if max(value.height_bits() for value in left | right) > _LONGEST_LISTED_BITS:
        return count
    if op == "**" and all(n.q == 1 and 0 <= n <= _LONGEST_LISTED_BITS for n in right):
        return frozenset(rational_power(base, int(n.p)) for base in left for n in right)
    function = {"+": operator.add, "*": operator.mul}.get(op)
    return frozenset(function(a, b) for a in left for b in right) if function else count


def _combine_grids(
    op: str, left: frozenset[fmpq] | Grid, right: frozenset[fmpq] | Grid, count: int
) -> Values:
    if op == "+":
        first, second = _grid(left), _grid(right)
        width, unit = first.width + second.width, first.unit.gcd(second.unit)
        if unit.height_bits() <= _LONGEST_LISTED_BITS:
            return Grid(min(count, int(width / unit) + 1 if unit else 1), width, unit)
    for factor, other in (left, right), (right, left):
        if op == "*" and isinstance(factor, frozenset) and len(factor) == 1:
            scale, grid = abs(min(factor)), _grid(other)
            return Grid(grid.size, grid.width * scale, grid.unit * scale)
    return count


def _grid(values: frozenset[fmpq] | Grid) -> Grid:
    if isinstance(values, Grid):
        return values
    least = min(values)
    return Grid(len(values), max(values) - least, reduce(fmpq.gcd, (value - least for value in values)))
