"""A distribution over discrete variables, from a table of probabilities or from data."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from symrsv.core.inputs import optional_module
from symrsv.core.table import Table
from symrsv.errors import Error, UndefinedValue
from symrsv.graphs.base import name_list
from symrsv.graphs.listing import quoted
from symrsv.identification.rows import Rows, State

if TYPE_CHECKING:
    import pandas as pd


class Joint:
    """A joint distribution of discrete variables.

    Parameters
    ----------
    table : array
        Probabilities that sum to 1, with one axis for each variable, whose states are 0, 1, ... Fractions,
        integers and SymPy expressions give exact results; floats give floats.
    variables : list of names
        In the order of the axes.

    Examples
    --------
    >>> from fractions import Fraction
    >>> joint = sr.Joint([[Fraction(1, 2), 0], [Fraction(1, 8), Fraction(3, 8)]], ["X", "Y"])
    >>> joint.probability({"Y": 1}, given={"X": 1})
    3/4
    """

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
        self.rows = Rows(
            _by_name(names, (list(range(size)) for size in array.shape)), codes, weights[occupied]
        )

    @classmethod
    def from_data(cls, frame: Any) -> Joint:
        """The frequencies in some data. Results from them are estimates, and so floats.

        Parameters
        ----------
        frame : DataFrame, or mapping from names to columns
            One row an observation. A variable's states are the values in its column.

        Examples
        --------
        >>> sr.Joint.from_data({"pill": ["no", "yes", "yes", "yes"]}).probability({"pill": "yes"})
        0.75
        """
        pandas = optional_module("pandas", "data")
        if not isinstance(frame, pandas.DataFrame | Mapping):
            raise Error("from_data takes a DataFrame, or a mapping from names to columns.")
        try:
            frame = pandas.DataFrame(frame)
            factorised = [pandas.factorize(_plain(column), sort=True) for _, column in frame.items()]
        except (TypeError, ValueError, NotImplementedError) as problem:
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
        states = _by_name(names, (_states(values) for _, values in factorised))
        return cls._of(Rows(states, (codes for codes, _ in factorised), np.ones(len(frame)), len(frame)))

    @classmethod
    def _of(cls, rows: Rows) -> Joint:
        joint = cls.__new__(cls)
        joint.rows = rows
        return joint

    @property
    def variables(self) -> list[str]:
        """The names of the variables."""
        return list(self.rows.states)

    @property
    def states(self) -> dict[str, list[State]]:
        """The states of each variable."""
        return {name: list(states) for name, states in self.rows.states.items()}

    @property
    def sample_size(self) -> int | None:
        """The number of rows, for a distribution from data."""
        return self.rows.sample_size

    def probability(
        self, event: Mapping[Any, State], given: Mapping[Any, State] | None = None
    ) -> sympy.Expr | float:
        """The probability that some variables have some states.

        Parameters
        ----------
        event : mapping
            A state for each of some variables.
        given : mapping, optional
            States to condition on.

        Examples
        --------
        >>> sr.Joint([[0.5, 0.0], [0.125, 0.375]], ["X", "Y"]).probability({"X": 1, "Y": 1})
        0.375
        """
        condition = self._rows_with({} if given is None else given)
        add = (lambda weights: sympy.Add(*weights)) if self.rows.exact else math.fsum
        whole = add(self.rows.weights[condition])
        if whole == 0:
            raise UndefinedValue(f"The condition {given} has probability 0. Choose other states.")
        ratio = add(self.rows.weights[condition & self._rows_with(event)]) / whole
        return sympy.factor(ratio) if self.rows.exact else ratio

    def _rows_with(self, event: Mapping[Any, State]) -> np.ndarray:
        if not isinstance(event, Mapping):
            raise Error('An event maps names to states, as in {"Y": 1}.')
        rows = np.ones(len(self.rows.weights), dtype=bool)
        for name, state in zip(name_list(event), event.values(), strict=True):
            code = self.rows.code(name, state)
            rows &= self.rows.codes[name] == code
        return rows

    def table(self) -> Table:
        """Each combination of states that occurs, with its probability.

        Examples
        --------
        >>> print(sr.Joint([0.25, 0.75], ["X"]).table().csv(), end="")
        X,probability
        0,0.25
        1,0.75
        """
        masses = self.rows.masses(self.variables)[:, 0]
        chances = map(sympy.factor, masses) if self.rows.exact else masses / masses.sum()
        rows = [
            [*(self.rows.states[name][self.rows.codes[name][row]] for name in self.variables), chance]
            for row, chance in zip(self.rows.cells(self.variables).rows, chances, strict=True)
        ]
        return Table([*self.variables, "probability"], rows)

    def __repr__(self) -> str:
        source = "" if self.sample_size is None else f", from {self.sample_size:,} rows"
        return f"<Joint of {', '.join(map(quoted, self.variables))}{source}>"


def _plain(column: pd.Series) -> pd.Series | np.ndarray:
    """Nullable and Arrow columns of floats as NumPy's, in which a gap and a nan are both missing."""
    if column.dtype.kind != "f":
        return column
    return column.to_numpy(getattr(column.dtype, "numpy_dtype", None), na_value=np.nan)


def _states(values: pd.Index | np.ndarray) -> list[State]:
    array = np.asarray(values)
    if array.dtype in (np.float16, np.float32):  # Such a number means the decimal that it prints as.
        return [float(str(value)) for value in array]
    return values.tolist()


def _by_name(names: list[str], states: Iterable[list[State]]) -> dict[str, list[State]]:
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise Error(f"Two variables are called {quoted(twice)}. Rename one.")
    return dict(zip(names, states, strict=True))


def rows_of(joint: object) -> Rows:
    if not isinstance(joint, Joint):
        raise Error("This needs a Joint: Joint(table, variables), Joint.from_data(frame) or model.joint().")
    return joint.rows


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
