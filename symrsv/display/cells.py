"""A table's cells as people are shown them, whatever the format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Rational, Real
from typing import TypeAlias

import sympy
from flint import fmpq

from symrsv.core.deferred import Deferred
from symrsv.core.table import Table
from symrsv.display.formulas import Shown, shown
from symrsv.display.shortening import SIZE, abbreviate

MAX_ROWS = 300
"""People see a longer table's first and last rows only."""
NUMBER = re.compile(r"(-?\d+)((?:[./]\d+)?(?:e[-+]?\d+)?%?)")

Cell: TypeAlias = str | int | float | sympy.Basic | Deferred | None

_HEAD, _TAIL = 40, 20


@dataclass(frozen=True)
class Sheet:
    """The part of a table that is shown. An empty row is a rule."""

    table: Table
    rows: list[list[str | Shown]]
    letters: list[tuple[sympy.Symbol, Shown]]
    """What each letter in the formulas stands for."""

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds only plain numbers."""

        def is_number(cell: str | Shown) -> bool:
            if isinstance(cell, str):
                return not cell or bool(NUMBER.fullmatch(cell))
            return cell.formula is None or cell.formula.is_Number

        return [all(map(is_number, column)) for column in self.columns]

    @property
    def columns(self) -> list[list[str | Shown]]:
        return [[row[place] for row in self.rows if row] for place in range(len(self.table.columns))]


def sheet(table: Table) -> Sheet:
    rows = table.rows
    if len(rows) > MAX_ROWS:
        omitted = sum(map(bool, rows[_HEAD:-_TAIL]))
        rows = [*rows[:_HEAD], [f"... ({omitted:,} more rows)"], *rows[-_TAIL:]]
    cells = [record(table, row) if row else [] for row in rows]
    # A flow holds one formula in several cells, and comparing huge ones would read all of them.
    values = {id(cell): cell for row in cells for cell in row if not isinstance(cell, str | None)}
    forms = {key: shown(value, table.decimals) for key, value in values.items()}
    formulas = {key: form.formula for key, form in forms.items() if form.formula is not None}
    short, meanings = abbreviate([*formulas.values()], SIZE, _words(table))
    forms |= {key: forms[key]._replace(formula=form) for key, form in zip(formulas, short, strict=True)}
    return Sheet(
        table,
        [[cell or "" if isinstance(cell, str | None) else forms[id(cell)] for cell in row] for row in cells],
        [(letter, Shown(meaning)) for letter, meaning in meanings.items()],
    )


def _words(table: Table) -> Iterator[str]:
    """The names that a letter must not be mistaken for."""
    texts = [table.title, *table.columns, *table.notes]
    texts += [cell for row in table.rows[:MAX_ROWS] for cell in row if isinstance(cell, str)]
    return (word for text in texts for word in re.findall(r"\w+", text))


def record(table: Table, row: Sequence[object]) -> list[Cell]:
    """The row with a cell for each column, each of a plain type."""
    return [*map(_cell, row), *[None] * (len(table.columns) - len(row))]


def _cell(cell: object) -> Cell:
    if cell is None or isinstance(cell, str | sympy.Basic | Deferred):
        return cell
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, Integral) and abs(int(cell)) < 2**63:
        return int(cell)
    if isinstance(cell, Rational | fmpq):
        return sympy.Rational(int(cell.numerator), int(cell.denominator))
    return float(cell) if isinstance(cell, Real) else str(cell)
