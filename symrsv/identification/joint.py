"""A distribution over discrete variables, held as weighted rows so that its full table is never built."""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy

from symrsv.core.inputs import optional_module, suggestion
from symrsv.errors import Error
from symrsv.graphs.base import name_list
from symrsv.graphs.listing import excerpt, name_of, quoted

# Groupings are kept for reuse until they hold this many row numbers in all.
_MAX_CACHED_ROWS = 100_000_000
_TRUTHS = {"true": "1", "false": "0"}


class Cells(NamedTuple):
    """The combinations of states that some variables take: each row's cell, and one row of each cell."""

    of_row: np.ndarray
    rows: np.ndarray


class Joint:
    """A joint distribution: ``table`` has one axis for each of ``variables``, whose states are 0, 1, ...

    Entries that are fractions, integers or SymPy expressions give exact results; floats give floats.
    """

    copies = 1
    """How many weightings of the rows are held at once. Only the bootstrap has several."""

    def __init__(self, table: Any, variables: Iterable[Any]) -> None:
        if isinstance(variables, set | frozenset):
            raise Error("A set has no order. Give the variables as a list, in the order of the axes.")
        names = name_list(variables)
        try:
            array = np.asarray(table)
        except ValueError:
            raise Error("The table is ragged. Give every axis one length.") from None
        if array.ndim != len(names) or not names:
            raise Error(
                f"The table has {array.ndim} axes and {len(names)} variables. Name one variable for each "
                "axis."
            )
        weights = _probabilities(array.ravel())
        occupied = weights != 0
        grids = np.indices(array.shape, np.min_scalar_type(max(array.shape)), sparse=True)
        codes = (np.broadcast_to(grid, array.shape).ravel()[occupied] for grid in grids)
        self._fill(names, [list(range(size)) for size in array.shape], codes, weights[occupied])
        self.sample_size: int | None = None

    def _fill(
        self, names: list[str], states: list[list[Any]], codes: Iterable[np.ndarray], weights: np.ndarray
    ) -> None:
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise Error(f"Two variables are called {quoted(twice)}. Rename one.")
        self.variables = names
        self.states = dict(zip(names, states, strict=True))
        self.codes = {
            name: column.astype(np.min_scalar_type(len(self.states[name])))
            for name, column in zip(names, codes, strict=True)
        }
        self.weights = weights
        self._cells: dict[frozenset[str], Cells] = {}
        self._masses: dict[frozenset[str], np.ndarray] = {}

    @classmethod
    def from_data(cls, frame: Any) -> Joint:
        """The frequencies in a DataFrame, or a mapping from names to columns. States are the values."""
        pandas = optional_module("pandas", "data")
        if not isinstance(frame, pandas.DataFrame | Mapping):
            raise Error("from_data takes a DataFrame, or a mapping from names to columns.")
        try:
            frame = pandas.DataFrame(frame)
            factorised = [pandas.factorize(column, sort=True) for _, column in frame.items()]
        except (TypeError, ValueError) as problem:
            raise Error(
                f"The data need columns of one length, with a number or text in each cell: {problem}."
            ) from None
        if frame.empty:
            raise Error("The data have no rows.")
        names = name_list(frame.columns)
        for name, (codes, _) in zip(names, factorised, strict=True):
            if codes.min() < 0:
                raise Error(
                    f"Column {quoted(name)} has a missing value, first in row {codes.argmin() + 1} of the "
                    "data. Drop or fill such rows, or leave the column out."
                )
        joint = cls.__new__(cls)
        # A single-precision number means the decimal that it prints as.
        states = [
            [float(str(value)) for value in values.to_numpy()]
            if values.dtype == np.float32
            else values.tolist()
            for _, values in factorised
        ]
        joint._fill(names, states, (codes for codes, _ in factorised), np.ones(len(frame)))
        joint.sample_size = len(frame)
        return joint

    @property
    def exact(self) -> bool:
        return self.weights.dtype == object

    @property
    def most_cells(self) -> int:
        """The number of cells in the finest grouping weighed so far."""
        return max(map(len, self._masses.values()), default=1)

    def __repr__(self) -> str:
        source = "" if self.sample_size is None else f", from {self.sample_size:,} rows"
        return f"<Joint of {', '.join(map(quoted, self.variables))}{source}>"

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
            return states.index(float(number))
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


def check_joint(joint: object) -> None:
    if not isinstance(joint, Joint):
        raise Error("This needs a Joint: Joint(table, variables), or Joint.from_data(frame).")


def _probabilities(entries: np.ndarray) -> np.ndarray:
    """A table's entries, checked: floats if they are numbers and one is a float, else SymPy expressions."""
    if entries.dtype.kind not in "iufO" or (
        entries.dtype == object and not all(isinstance(entry, numbers.Real | sympy.Expr) for entry in entries)
    ):
        raise Error("A table holds probabilities: floats, fractions or SymPy expressions.")
    if entries.dtype.kind == "f":
        # Single precision is that much less exact in its sum.
        tolerance = max(1e-6, 100 * np.finfo(entries.dtype).eps)
        entries = entries.astype(float)
        total, valid = entries.sum(), bool((entries >= 0).all())
        is_one = abs(total - 1) <= tolerance
    else:
        entries = np.array([sympy.sympify(entry, strict=True) for entry in entries.tolist()], dtype=object)
        if any(entry.has(sympy.Float) for entry in entries):
            if all(entry.is_Number for entry in entries):
                return _probabilities(entries.astype(float))
            # Beside symbols, rounding would keep terms from cancelling.
            entries = np.array([sympy.nsimplify(entry, rational=True) for entry in entries], dtype=object)
        total = sympy.cancel(sympy.Add(*entries))
        valid = not any(entry.is_negative or entry.is_real is False for entry in entries)
        is_one = total == 1 or sympy.simplify(total - 1).is_zero is True
    if not valid:
        raise Error("The table has an entry that is negative or not a number. It must hold probabilities.")
    if not is_one:
        raise Error(
            f"The table sums to {total}, not to 1. Divide it by its sum, or use Joint.from_data for rows."
        )
    return entries
