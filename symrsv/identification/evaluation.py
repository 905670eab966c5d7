"""The value of a formula in P on a joint distribution.

Each part of the formula becomes a *grid*: an array with one axis for each variable that it leaves free. In
``Sum[Z](P(Y | X,Z)*P(Z))`` at one X and one Y, both factors are grids over the states of Z that occur, and
the sum multiplies them and adds up that axis. A conditional on an event with no probability marks its cells
with a *fault*. A factor of 0 clears a fault, and one that is left at the end is reported with its event.
"""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
import sympy

from symrsv.errors import UndefinedValue
from symrsv.graphs.listing import quoted
from symrsv.identification.grids import Axis, Grid, grid_axes, product, sum_of_product
from symrsv.identification.rows import Rows, State
from symrsv.identification.terms import Bound, Event, P, Sum

_MAX_IDLE_TRIES = 200
# The fault of a condition at a spare place. It is the lowest, so that a message names the cause behind it.
_SPARE_FAULT = 1
_SPARE_EVENT = "states that never occur"

Scope = Mapping[sympy.Symbol, Axis]


def tabulate(
    expression: sympy.Expr,
    joint: Rows,
    states: Mapping[sympy.Symbol, Sequence[State]],
    scores: Sequence[float | sympy.Expr] = (),
) -> np.ndarray:
    """A formula's values, with an axis for each symbol that has several states, then one for the copies.

    A symbol names its variable. One that ``states`` leaves out must be idle, and takes its likeliest state at
    which the formula is defined. In a mean, ``scores`` holds the number for each state of the variable.
    """
    codes = {symbol: tuple(joint.code(symbol.name, state) for state in states[symbol]) for symbol in states}
    idle = sorted(expression.free_symbols - states.keys(), key=str)
    errors = []
    for row in joint.likeliest_rows([symbol.name for symbol in idle])[:_MAX_IDLE_TRIES] if idle else [0]:
        chosen = {symbol: (int(joint.codes[symbol.name][row]),) for symbol in idle}
        try:
            return _Evaluator(joint, scores).values(expression, codes | chosen)
        except UndefinedValue as error:
            errors.append(error)
    raise errors[0]


class _Evaluator:
    def __init__(self, joint: Rows, scores: Sequence[float | sympy.Expr]) -> None:
        self.joint, self.scores = joint, scores
        self.copies = Axis((), joint.copies, sys.maxsize)
        self.axis_numbers = itertools.count()
        # For each term with undefined cells: the number of its first cell, and what those cells mean.
        self.conditions: list[tuple[int, list[Axis], tuple[Axis, ...]]] = []
        self.fault_count = _SPARE_FAULT + 1

    def values(self, expression: sympy.Expr, codes: Mapping[sympy.Symbol, tuple[int, ...]]) -> np.ndarray:
        scope = {
            symbol: Axis((symbol.name,), len(chosen), next(self.axis_numbers), chosen)
            for symbol, chosen in codes.items()
        }
        axes = (*grid_axes(scope.values()), self.copies)
        grid = self.grid(expression, scope)
        if grid.faults is not None and (fault := int(grid.faults.max())):
            if fault == _SPARE_FAULT:
                raise self.undefined(f"an event at {_SPARE_EVENT}")
            first, given, varying = next(entry for entry in reversed(self.conditions) if entry[0] <= fault)
            raise self.undefined(f"the event {self.described(given, varying, fault - first)}")
        return np.broadcast_to(grid.spread(grid.values, axes), [axis.size for axis in axes]).copy()

    def undefined(self, event: str) -> UndefinedValue:
        if self.joint.sample_size is None:
            return UndefinedValue(
                f"The formula conditions on {event}, which has probability 0. Choose other states."
            )
        return UndefinedValue(
            f"The formula conditions on {event}, which has no rows in the data. Merge rare states, or use "
            "more data."
        )

    def described(self, involved: Iterable[Axis], axes: tuple[Axis, ...], cell: int) -> str:
        """The states of the ``involved`` axes' variables in one cell of a grid over ``axes``."""
        places = dict(zip(axes, np.unravel_index(cell, [axis.size for axis in axes]), strict=True))
        states = {}
        for axis in involved:
            place = places.get(axis, 0)
            if axis.spare and place == axis.size - 1:
                return _SPARE_EVENT
            for name in axis.names:
                code = axis.codes[place] if axis.codes else self.combinations(axis, name)[place]
                states[name] = self.joint.states[name][code]
        return ", ".join(f"{quoted(name)}={states[name]!r}" for name in sorted(states))

    def combinations(self, axis: Axis, name: str) -> np.ndarray:
        """One variable's code at each place of a summed axis."""
        return self.joint.codes[name][self.joint.cells(axis.names).rows]

    def array(self, values: object) -> np.ndarray:
        return np.array(values, dtype=self.joint.weights.dtype)

    def grid(self, expression: sympy.Expr, scope: Scope) -> Grid:
        if isinstance(expression, P):
            return self.conditional(expression, scope)
        if isinstance(expression, Sum):
            axes = self.summed_axes(expression)
            factors = (
                self.grid(factor, {**scope, **axes}) for factor in sympy.Mul.make_args(expression.body)
            )
            return sum_of_product(factors, axes.values())
        if isinstance(expression, Bound):
            axis = scope[expression]
            scores = [self.scores[code] for code in self.combinations(axis, *axis.names)]
            return Grid((axis,), self.array(scores + [1] * axis.spare))
        if expression.is_Pow:
            return self.power(expression.base, int(expression.exp), scope)
        assert expression.is_Mul, f"identification writes no {expression}"
        return product([self.grid(factor, scope) for factor in expression.args])

    def power(self, base: sympy.Expr, exponent: int, scope: Scope) -> Grid:
        grid = self.grid(base, scope)
        values = grid.values
        if exponent < 0:
            # The dividend is 0 wherever its divisor is, so the rule that 0 cancels a fault must not apply.
            if (empty := grid.defined_zeros()).any():
                states = self.described(
                    map(scope.__getitem__, base.free_symbols), grid.axes, int(empty.argmax())
                )
                raise self.undefined(f"an event at {states} (it divides by {base})")
            values = np.where(values == 0, self.array(sympy.S.One), values)
        return Grid(grid.axes, self.array(values**exponent), grid.faults)

    def masses(self, involved: Sequence[Axis]) -> Grid:
        """The weight of the rows at each place of some axes."""
        joint, names = self.joint, [name for axis in involved for name in axis.names]
        rows, axes = joint.cells(names).rows, grid_axes([*involved, self.copies])
        labels, kept = np.zeros(len(rows), dtype=np.intp), np.ones(len(rows), dtype=bool)
        for axis in sorted(set(involved), key=lambda axis: axis.number):
            if axis.codes:
                place_of = np.full(len(joint.states[axis.names[0]]), -1)
                place_of[list(axis.codes)] = range(axis.size)
                places = place_of[joint.codes[axis.names[0]][rows]]
                kept &= places >= 0
            else:
                places = joint.cells(axis.names).of_row[rows]
            labels = labels * axis.size + places
        shape = [axis.size for axis in axes]
        values = np.full(math.prod(shape), self.array(sympy.S.Zero)).reshape(-1, joint.copies)
        values[labels[kept]] = joint.masses(names)[kept]
        return Grid(axes, values.reshape(shape))

    def conditional(self, term: P, scope: Scope) -> Grid:
        head, given = (list(dict.fromkeys(scope[event.value] for event in part)) for part in term.args)
        both, condition = self.masses(head + given), self.masses(given)
        divisor = condition.spread(condition.values, both.axes)
        empty = np.asarray(divisor == 0)
        values = self.array(both.values / np.where(empty, self.array(sympy.S.One), divisor))
        if not empty.any():
            return Grid(both.axes, values)
        numbers = self.fault_count + np.arange(empty.size).reshape(empty.shape)
        for place, axis in enumerate(both.axes):
            if axis.spare and axis in given:
                np.moveaxis(numbers, place, 0)[-1] = _SPARE_FAULT
        self.conditions.append((self.fault_count, given, condition.axes))
        self.fault_count += empty.size
        return Grid(both.axes, values, np.broadcast_to(np.where(empty, numbers, 0), values.shape))

    def summed_axes(self, total: Sum) -> dict[Bound, Axis]:
        """Variables that always appear together share an axis, of the combinations that occur."""
        places: dict[sympy.Basic, set[Hashable]] = {symbol: set() for symbol in total.bound_symbols}
        walk = sympy.preorder_traversal(total.body)
        for part in walk:
            if isinstance(part, P | sympy.Tuple):
                walk.skip()
            if isinstance(part, P):
                for side, events in enumerate(part.args):
                    for event in events:
                        places.get(event.value, set()).add((part, side))
            elif part in places:  # The variable as a number, which needs an axis of its own.
                places[part].add(part)
        groups: dict[frozenset[Hashable], list[Event]] = {}
        for event in total.args[1]:
            groups.setdefault(frozenset(places[event.value]), []).append(event)
        axes: dict[Bound, Axis] = {}
        for group in groups.values():
            names = tuple(event.name for event in group)
            seen = len(self.joint.cells(names).rows)
            # A column of one value is a variable whose other states the data did not show.
            spare = seen < math.prod(max(2, len(self.joint.states[name])) for name in names)
            axis = Axis(names, seen + spare, next(self.axis_numbers), spare=spare)
            axes |= {event.value: axis for event in group}
        return axes
