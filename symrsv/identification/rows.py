"""How a joint distribution is held: as weighted rows, so that its full table is never built."""

from __future__ import annotations

import contextlib
import copy
import numbers
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import sympy

from symrsv.core.inputs import suggestion
from symrsv.errors import Error
from symrsv.graphs.listing import excerpt, name_of, quoted

# Groupings are kept for reuse until they hold this many row numbers in all.
_MAX_CACHED_ROWS = 100_000_000
_TRUTHS = {"true": "1", "false": "0"}

State = Any
"""A value of a variable: a number, text, or whatever else a column holds."""


class Cells(NamedTuple):
    """The combinations of states that some variables take: each row's cell, and one row of each cell."""

    of_row: np.ndarray
    rows: np.ndarray


class Rows:
    """For each variable, its states and each row's *code*: the place of the row's state among them.

    The weights are floats, or SymPy expressions. ``sample_size`` is set if the rows are observations.
    """

    copies = 1
    """How many weightings of the rows are held at once. Only the bootstrap has several."""

    def __init__(
        self,
        states: Mapping[str, list[State]],
        codes: Iterable[np.ndarray],
        weights: np.ndarray,
        sample_size: int | None = None,
    ) -> None:
        self.states, self.weights, self.sample_size = dict(states), weights, sample_size
        self.codes = {
            name: column.astype(np.min_scalar_type(len(states[name])), copy=False)
            for name, column in zip(states, codes, strict=True)
        }
        self._cells: dict[frozenset[str], Cells] = {}
        self._masses: dict[frozenset[str], np.ndarray] = {}

    @property
    def exact(self) -> bool:
        return self.weights.dtype == object

    @property
    def most_cells(self) -> int:
        """The number of cells in the finest grouping weighed so far."""
        return max(map(len, self._masses.values()), default=1)

    def with_states(self, name: str, unseen: Sequence[State]) -> Rows:
        """The same distribution, in which a variable has more states that never occur."""
        rows = copy.copy(self)
        rows.states = self.states | {name: [*self.states[name], *unseen]}
        return rows

    def require(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.states:
                raise Error(
                    f"The joint distribution has no variable {quoted(name)}.{suggestion(name, self.states)}"
                )

    def code(self, name: str, state: Any) -> int:
        """The place of a state among a variable's states. Text such as ``"1"`` may stand for a number."""
        self.require([name])
        states = self.states[name]
        with contextlib.suppress(TypeError, ValueError):
            return states.index(state)
        text, texts = name_of(state), [name_of(known) for known in states]
        if text in texts:
            return texts.index(text)
        with contextlib.suppress(ValueError, OverflowError):
            number = state if isinstance(state, numbers.Real) else _TRUTHS.get(text.casefold(), text)
            return list(map(_as_float, states)).index(float(number))
        listed = ", ".join(map(repr, states[:10])) + (", ..." if len(states) > 10 else "")
        raise Error(f"{quoted(name)} has no state {excerpt(str(state))}. Its states are {listed}.")

    def cells(self, names: Iterable[str]) -> Cells:
        """Group the rows by the states of some variables."""
        key = frozenset(names)
        if key not in self._cells:
            self.require(sorted(key))
            if (len(self._cells) + 1) * len(self.weights) > _MAX_CACHED_ROWS:
                self._cells.clear()
            self._cells[key] = self._group(sorted(key))
        return self._cells[key]

    def _group(self, names: Sequence[str]) -> Cells:
        count = len(self.weights)
        labels, size = np.zeros(count, dtype=np.intp), 1
        for name in names:
            if size * len(self.states[name]) >= 2**62:
                distinct, labels = np.unique(labels, return_inverse=True)
                size = len(distinct)
            labels *= len(self.states[name])
            labels += self.codes[name]
            size *= len(self.states[name])
        if size > 4 * count:
            _, rows, labels = np.unique(labels, return_index=True, return_inverse=True)
            return Cells(labels, rows)
        rows = np.full(size, -1)
        rows[labels] = np.arange(count)
        used = rows >= 0
        return Cells(labels if used.all() else (np.cumsum(used) - 1)[labels], rows[used])

    def masses(self, names: Iterable[str]) -> np.ndarray:
        """The weight of each cell of some variables, with one column for each copy."""
        key = frozenset(names)
        if key not in self._masses:
            self._masses[key] = self._weigh(self.cells(key))
        return self._masses[key]

    def _weigh(self, cells: Cells) -> np.ndarray:
        if not self.exact:
            return np.bincount(cells.of_row, self.weights)[:, None]
        sums = np.full(len(cells.rows), sympy.S.Zero, dtype=object)
        np.add.at(sums, cells.of_row, self.weights)
        return sums[:, None]

    def likeliest_rows(self, names: Sequence[str]) -> np.ndarray:
        """One row for each cell of some variables, the heaviest cell first."""
        rows, masses = self.cells(names).rows, self.masses(names)[:, 0]
        if self.exact and not all(mass.is_number for mass in masses):
            return rows
        return rows[np.argsort(-masses, kind="stable")]


def _as_float(state: State) -> State:
    """So that 0.1 finds the state 1/10. A large whole number stays as it is, apart from its neighbours."""
    return float(state) if isinstance(state, Fraction | Decimal) else state
