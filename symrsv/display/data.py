"""A table for programs and spreadsheets, with every row and nothing rounded."""

import csv
import io
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import sympy

from symrsv.core.decimals import exact_decimal
from symrsv.core.deferred import Deferred
from symrsv.core.inputs import optional_module
from symrsv.core.table import Table
from symrsv.display.cells import Cell, record
from symrsv.display.formulas import exact_text

if TYPE_CHECKING:
    import pandas as pd

_LONGEST_CONSTANT = 50_000
"""In symbols."""


def table_csv(table: Table) -> str:
    def line(row: Sequence[Cell]) -> str:
        # Only with its own line ending does the writer quote a cell that holds a carriage return.
        output = io.StringIO()
        csv.writer(output).writerow([_csv_cell(cell, table.decimals) for cell in row])
        return output.getvalue().removesuffix("\r\n") + "\n"

    return "".join(map(line, [table.columns, *_records(table)]))


def table_frame(table: Table) -> "pd.DataFrame":
    return optional_module("pandas", "data").DataFrame(_records(table), columns=list(table.columns))


def table_dict(table: Table) -> dict[str, object]:
    """Data that `json.dumps` accepts, with exact values as text."""
    rows = [[json_value(cell) for cell in row] for row in _records(table)]
    return {"title": table.title, "columns": list(table.columns), "rows": rows, "notes": list(table.notes)}


def json_value(value: Cell) -> str | int | float | None:
    """An exact value as text, and a float as itself. JSON has no infinity or NaN, so they become null."""
    value = _exact(value)
    if isinstance(value, sympy.Basic):
        return exact_text(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value


def _exact(cell: Cell) -> sympy.Basic | str | float | None:
    """The cell's formula. A constant that would fill a book is left out, for its decimal to stand in."""
    if not isinstance(cell, Deferred):
        return cell
    return None if cell.size > _LONGEST_CONSTANT and not cell.parameters else cell.expression()


def _records(table: Table) -> list[list[Cell]]:
    return [[*map(_exact, record(table, row))] for row in table.rows if row]


def _csv_cell(cell: Cell, decimals: bool) -> object:
    if isinstance(cell, str):
        # A leading apostrophe stops a spreadsheet from running the text.
        return "'" + cell if _would_run(cell) else cell
    if not isinstance(cell, sympy.Basic):
        return json_value(cell)
    if cell.is_Number:
        return (decimals and cell.is_Rational and exact_decimal(cell)) or exact_text(cell)
    # In brackets, a formula means the same, and a spreadsheet does not run it.
    text = exact_text(cell)
    return f"({text})" if _would_run(text) else text


def _would_run(text: str) -> bool:
    return text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
