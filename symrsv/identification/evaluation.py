"""The value of a formula in P on a joint distribution, summing out one variable at a time.

A conditional on an event of probability 0 is undefined. That is harmless where it is multiplied by 0, so each
table carries its undefined cells along, and only one that reaches the result is an error.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
from sympy.core.symbol import Str

from symrsv.errors import Error, TooLarge, UndefinedValue
from symrsv.formats.listing import quoted
from symrsv.identification.joint import Joint, totals
from symrsv.identification.terms import Bound, Event, P, Sum

MAX_CELLS = 30_000_000
_MAX_IDLE_TRIES = 200


def evaluate(expression: sympy.Expr, joint: Joint, at: Mapping[str, Any], idle: Sequence[str] = ()) -> Any:
    """The value at the states in ``at``. Any other ``idle`` variable takes a state with support."""
    codes = {name: joint.code(name, state) for name, state in at.items() if name in joint.states}
    unset = [name for name in idle if name not in at]
    choices: list[dict[str, int]] = [{}]
    if unset:
        likeliest = np.argsort(-joint.masses(unset), kind="stable") if _is_ordered(joint) else slice(None)
        rows = joint.cells(unset).rows[likeliest][:_MAX_IDLE_TRIES]
        choices = [{name: int(joint.codes[name][row]) for name in unset} for row in rows]
    errors = []
    for choice in choices:
        try:
            return _Evaluator(joint, codes | choice).value(expression)
        except UndefinedValue as error:
            errors.append(error)
    raise errors[0]


def _is_ordered(joint: Joint) -> bool:
    return not joint.exact or all(weight.is_number for weight in joint.weights)


@dataclass(frozen=True, eq=False)
class _Axis:
    """Summed variables that always appear together, and so range only over the combinations that occur."""

    names: tuple[str, ...]
    size: int
    number: int


@dataclass(eq=False)
class _Table:
    """A function of some axes. ``faults`` is 0 where it is defined, and else the number of an empty event."""

    axes: tuple[_Axis, ...]
    values: np.ndarray
    faults: np.ndarray | None = None

    def spread(self, array: np.ndarray, axes: tuple[_Axis, ...]) -> np.ndarray:
        return array.reshape([axis.size if axis in self.axes else 1 for axis in axes])


def _axes_of(tables: Sequence[_Table]) -> tuple[_Axis, ...]:
    return _checked({axis for table in tables for axis in table.axes})


def _checked(axes: set[_Axis]) -> tuple[_Axis, ...]:
    ordered = tuple(sorted(axes, key=lambda axis: axis.number))
    if math.prod(axis.size for axis in ordered) > MAX_CELLS:
        names = ", ".join(quoted(name) for axis in ordered for name in axis.names)
        raise TooLarge(
            f"The formula needs a table over {names} with more than {MAX_CELLS:,} cells. Merge states, or "
            "bin variables that are continuous."
        )
    return ordered


def _combine(tables: Sequence[_Table], operation: np.ufunc) -> _Table:
    """The product or the sum of tables. In a product, a defined 0 cancels an undefined factor."""
    axes = _axes_of(tables)
    values = tables[0].spread(tables[0].values, axes)
    for table in tables[1:]:
        values = np.asarray(operation(values, table.spread(table.values, axes)), dtype=values.dtype)
    if all(table.faults is None for table in tables):
        return _Table(axes, values)
    faults, cancelled = np.zeros(values.shape, dtype=np.int64), np.zeros(values.shape, dtype=bool)
    for table in tables:
        zeros = np.asarray(table.values == 0)
        if table.faults is not None:
            faults = np.maximum(faults, table.spread(table.faults, axes))
            zeros = zeros & (table.faults == 0)
        cancelled |= table.spread(zeros, axes)
    return _Table(axes, values, np.where(cancelled, 0, faults) if operation is np.multiply else faults)


class _Evaluator:
    def __init__(self, joint: Joint, codes: Mapping[str, int]) -> None:
        self.joint, self.codes = joint, codes
        self.axis_count = 0
        # For each term with undefined cells: the number of its first cell, and what those cells mean.
        self.conditions: list[tuple[int, sympy.Tuple, tuple[_Axis, ...]]] = []
        self.fault_count = 1

    def value(self, expression: sympy.Expr) -> Any:
        table = self.table(expression, {})
        if table.faults is not None and table.faults.item():
            fault = table.faults.item()
            first, given, axes = next(entry for entry in reversed(self.conditions) if entry[0] <= fault)
            raise self.undefined(f"the event {self.described(given, axes, fault - first)}")
        value = table.values.item()
        return sympy.factor(value) if self.joint.exact else value

    def undefined(self, event: str) -> UndefinedValue:
        if self.joint.sample_size is None:
            return UndefinedValue(
                f"The formula conditions on {event}, which has probability 0. Choose other states."
            )
        return UndefinedValue(
            f"The formula conditions on {event}, which has no rows in the data. Merge rare states, or use "
            "more data."
        )

    def described(self, events: Sequence[Event], axes: tuple[_Axis, ...], cell: int) -> str:
        codes = {event.name: self.fixed_code(event) for event in events if not isinstance(event.value, Bound)}
        for axis, place in zip(axes, np.unravel_index(cell, [axis.size for axis in axes]), strict=True):
            row = self.joint.cells(axis.names).rows[place]
            codes |= {name: self.joint.codes[name][row] for name in axis.names}
        return ", ".join(f"{quoted(name)}={self.joint.states[name][codes[name]]!r}" for name in sorted(codes))

    def fixed_code(self, event: Event) -> int:
        self.joint.require([event.name])
        value = event.value
        if not value.is_Symbol:
            return self.joint.code(event.name, value.name if isinstance(value, Str) else value)
        if value.name != event.name or value.name not in self.codes:
            raise Error(f"The formula needs a state for {quoted(value.name)}.")
        return self.codes[value.name]

    def array(self, values: Any) -> np.ndarray:
        return np.array(values, dtype=self.joint.weights.dtype)

    def table(self, expression: sympy.Expr, scope: Mapping[Bound, _Axis]) -> _Table:
        if isinstance(expression, P):
            return self.conditional(expression, scope)
        if isinstance(expression, Sum):
            return self.summed(expression, scope)
        if isinstance(expression, Bound):
            return self.numeric_states(scope[expression])
        if expression.is_Mul or expression.is_Add:
            parts = [self.table(part, scope) for part in expression.args]
            return _combine(parts, np.multiply if expression.is_Mul else np.add)
        if expression.is_Pow and expression.exp.is_Integer:
            return self.power(expression.base, int(expression.exp), scope)
        if expression.is_Number:
            return _Table((), self.array(expression))
        raise Error(
            f"{expression} cannot be evaluated: only P terms, numbers, and their sums and products can."
        )

    def numeric_states(self, axis: _Axis) -> _Table:
        name = axis.names[0]
        states = [
            self.joint.states[name][code] for code in self.joint.codes[name][self.joint.cells([name]).rows]
        ]
        try:
            values = self.array(
                [sympy.Integer(state) if self.joint.exact else float(state) for state in states]
            )
        except (TypeError, ValueError):
            raise Error(
                f"{quoted(name)} has states that are not numbers, so it has no mean. Code it as numbers."
            ) from None
        return _Table((axis,), values) if axis.size > 1 else _Table((), values.reshape(()))

    def power(self, base: sympy.Expr, exponent: int, scope: Mapping[Bound, _Axis]) -> _Table:
        table = self.table(base, scope)
        values, zeros = table.values, np.asarray(table.values == 0)
        if exponent < 0:
            # The dividend is 0 wherever its divisor is, so the rule that 0 cancels a fault must not apply.
            empty = zeros if table.faults is None else zeros & (table.faults == 0)
            if empty.any():
                fixed = [event for event in base.atoms(Event) if not isinstance(event.value, Bound)]
                states = self.described(fixed, table.axes, int(empty.argmax()))
                raise self.undefined(f"an event at {states} (it divides by {base})")
            values = np.where(zeros, self.array(sympy.S.One), values)
        return _Table(table.axes, self.array(values**exponent), table.faults)

    def masses(self, events: Sequence[Event], scope: Mapping[Bound, _Axis]) -> _Table:
        """The weight of the rows in which the events hold, for each value of their summed variables."""
        joint, names = self.joint, [event.name for event in events]
        rows, masses = joint.cells(names).rows, joint.masses(names)
        for event in events:
            if event.value not in scope:
                matching = joint.codes[event.name][rows] == self.fixed_code(event)
                rows, masses = rows[matching], masses[matching]
        axes = _checked({scope[event.value] for event in events if event.value in scope})
        axes = tuple(axis for axis in axes if axis.size > 1)
        labels = np.zeros(len(rows), dtype=np.intp)
        for axis in axes:
            labels = labels * axis.size + joint.cells(axis.names).of_row[rows]
        shape = [axis.size for axis in axes]
        return _Table(axes, totals(labels, masses, math.prod(shape)).reshape(shape))

    def conditional(self, term: P, scope: Mapping[Bound, _Axis]) -> _Table:
        head, given = term.args
        both, condition = self.masses([*head, *given], scope), self.masses(given, scope)
        divisor = condition.spread(condition.values, both.axes)
        empty = np.asarray(divisor == 0)
        values = self.array(both.values / np.where(empty, self.array(sympy.S.One), divisor))
        if not empty.any():
            return _Table(both.axes, values)
        numbers = self.fault_count + np.arange(empty.size).reshape(empty.shape)
        self.conditions.append((self.fault_count, given, condition.axes))
        self.fault_count += empty.size
        return _Table(both.axes, values, np.broadcast_to(np.where(empty, numbers, 0), values.shape))

    def new_axes(self, total: Sum) -> dict[Bound, _Axis]:
        places: dict[sympy.Basic, set[Any]] = {symbol: set() for symbol in total.bound_symbols}
        walk = sympy.preorder_traversal(total.body)
        for part in walk:
            if isinstance(part, P):
                walk.skip()
                for side, events in enumerate(part.args):
                    for event in events:
                        places.get(event.value, set()).add((part, side))
            elif isinstance(part, sympy.Tuple):
                walk.skip()
            elif part in places:  # The variable as a number, which needs an axis of its own.
                places[part].add(part)
        groups: dict[frozenset[Any], list[Event]] = {}
        for event in total.args[1]:
            groups.setdefault(frozenset(places[event.value]), []).append(event)
        axes: dict[Bound, _Axis] = {}
        for group in groups.values():
            names = tuple(event.name for event in group)
            self.axis_count += 1
            axis = _Axis(names, len(self.joint.cells(names).rows), self.axis_count)
            axes |= {event.value: axis for event in group}
        return axes

    def summed(self, total: Sum, scope: Mapping[Bound, _Axis]) -> _Table:
        """Variable elimination, always of the axis whose factors make the smallest table."""
        axes = self.new_axes(total)
        scope = {**scope, **axes}
        # Dicts serve as ordered sets, so that floats are always multiplied in the same order.
        tables = dict.fromkeys(self.table(factor, scope) for factor in sympy.Mul.make_args(total.body))
        holders: dict[_Axis, dict[_Table, None]] = {axis: {} for axis in axes.values() if axis.size > 1}
        for table in tables:
            for axis in holders.keys() & table.axes:
                holders[axis][table] = None

        def cost(axis: _Axis) -> int:
            return math.prod(
                other.size for other in {other for table in holders[axis] for other in table.axes}
            )

        costs = {axis: cost(axis) for axis in holders}
        while costs:
            axis = min(costs, key=costs.__getitem__)
            del costs[axis]
            factors = holders.pop(axis)
            product = _combine(list(factors), np.multiply)
            place = product.axes.index(axis)
            result = _Table(
                product.axes[:place] + product.axes[place + 1 :],
                self.array(product.values.sum(axis=place)),
                None if product.faults is None else np.asarray(product.faults.max(axis=place)),
            )
            for group in [tables, *(holders[other] for other in result.axes if other in holders)]:
                for table in factors:
                    group.pop(table, None)
                group[result] = None
            costs |= {other: cost(other) for other in result.axes if other in holders}
        return _combine(list(tables), np.multiply)
