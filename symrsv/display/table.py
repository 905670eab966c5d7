"""A table of text, numbers and formulas, in every output format."""

import csv
import html
import io
import json
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Rational, Real
from typing import TYPE_CHECKING, Any

import sympy
from flint import fmpq

from symrsv.core.inputs import optional_module
from symrsv.core.table import Tabular
from symrsv.display.escape import csv_text
from symrsv.display.formulas import exact_text, formula_html, latex_words, value_latex, value_text
from symrsv.display.numbers import exact_decimal
from symrsv.errors import Error

if TYPE_CHECKING:
    import pandas as pd

    from symrsv.model.flow import Flow

FORMATS = ("table", "json", "csv", "latex")
MAX_ROWS = 300
"""People see a longer table's first and last rows only."""

PLAIN = 'class="tex2jax_ignore mathjax_ignore"'
"""Stops notebooks from typesetting what lies between two dollar signs."""

_HEAD, _TAIL = 40, 20
_WIDEST_PADDING = 60
_NUMBER = re.compile(r"(-?\d+)((?:[./]\d+)?(?:e[-+]?\d+)?%?)")
_FIGURES = re.compile(r"-?[\d.]+%?|\[-?[\d.]+, -?[\d.]+\]")


@dataclass(frozen=True)
class Writer:
    """Cells are text, None, ints, floats or SymPy expressions. An empty row is a rule between sections.

    `text`, `html` and `latex` are for people: they shorten what is long, and with ``decimals`` they write
    fractions as decimals. `csv`, `frame` and `to_dict` hold every row, exactly.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""
    notes: Sequence[str] = ()
    decimals: bool = False

    def text(self) -> str:
        rows = self._shown(_printable, lambda value, decimals: _printable(value_text(value, decimals)))
        columns = [
            _aligned(_printable(heading), [row[place] for row in rows if row])
            for place, heading in enumerate(self.columns)
        ]
        lines = ("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))
        heading = next(lines, "")
        body = [next(lines) if row else "" for row in rows]
        blocks = [
            [_printable(self.title)],
            [heading, *body] if heading else body,
            map(_printable, self.notes),
        ]
        return "\n\n".join(filter(None, map("\n".join, blocks)))

    def html(self) -> str:
        def words(text: str) -> str:
            return html.escape(text).replace(" -&gt; ", " → ")

        sides = ["right" if numeric else "left" for numeric in self._numeric()]

        def line(tag: str, cells: Sequence[str]) -> str:
            pairs = zip(sides, cells, strict=True)
            return f"<tr>{''.join(f'<{tag} {_align(side)}>{cell}</{tag}>' for side, cell in pairs)}</tr>"

        rows = self._shown(words, lambda value, decimals: formula_html(value_text(value, decimals)))
        rule = '</tbody><tbody style="border-top:1px solid #999">'
        lines = [
            f"<div {PLAIN}>",
            f"<p><b>{words(self.title)}</b></p>" if self.title else "",
            f"<table><thead>{line('th', [*map(words, self.columns)])}</thead><tbody>",
            *(line("td", row) if row else rule for row in rows),
            "</tbody></table>",
            f"<p><small>{'<br>'.join(map(words, self.notes))}</small></p>" if self.notes else "",
            "</div>",
        ]
        return "\n".join(filter(None, lines))

    def latex(self) -> str:
        """A ``tabular``, with the title and the notes as paragraphs. It needs ``amsmath``."""

        def words(text: str) -> str:
            if _FIGURES.fullmatch(text):
                return "$" + text.replace("%", r"\%") + "$"
            # A star after the line break before it would belong to that command.
            return "{}" * text.lstrip().startswith("*") + latex_words(_printable(text))

        rows = self._shown(words, lambda value, decimals: f"${value_latex(value, decimals)}$")
        lines = [
            rf"\noindent {words(self.title)}\par\smallskip" if self.title else "",
            rf"\noindent\begin{{tabular}}{{{''.join('lr'[numeric] for numeric in self._numeric())}}}",
            *(
                " & ".join(row) + r" \\" if row else r"\hline"
                for row in [[], [*map(words, self.columns)], [], *rows, []]
            ),
            r"\end{tabular}",
            *(rf"\par\noindent{{\footnotesize {words(note)}}}" for note in self.notes),
        ]
        return "\n".join(filter(None, lines))

    def csv(self) -> str:
        output = io.StringIO()
        writer = csv.writer(output, lineterminator="\n")
        writer.writerows([map(self._csv_cell, row) for row in [self.columns, *self._records()]])
        return output.getvalue()

    def frame(self) -> "pd.DataFrame":
        return optional_module("pandas", "data").DataFrame(self._records(), columns=list(self.columns))

    def to_dict(self) -> dict[str, Any]:
        """Data that `json.dumps` accepts, with exact values as text."""
        rows = [[json_value(cell) for cell in row] for row in self._records()]
        return {"title": self.title, "columns": list(self.columns), "rows": rows, "notes": list(self.notes)}

    def _cells(self, row: Sequence[object]) -> list[Any]:
        return [*map(_cell, row), *[None] * (len(self.columns) - len(row))]

    def _records(self) -> list[list[Any]]:
        return [self._cells(row) for row in self.rows if row]

    def _shown(self, words: Callable[[str], str], value: Callable[[Any, bool], str]) -> list[list[str]]:
        def show(cell: Any) -> str:
            return words(cell or "") if isinstance(cell, str | None) else value(cell, self.decimals)

        rows = self.rows
        if len(rows) > MAX_ROWS:
            omitted = sum(map(bool, rows[_HEAD:-_TAIL]))
            rows = [*rows[:_HEAD], [f"... ({omitted:,} more rows)"], *rows[-_TAIL:]]
        return [[show(cell) for cell in self._cells(row)] if row else [] for row in rows]

    def _numeric(self) -> list[bool]:
        """For each column, whether it holds only plain numbers."""

        def is_number(cell: Any) -> bool:
            if isinstance(cell, str):
                return not cell or bool(_NUMBER.fullmatch(cell))
            return not isinstance(cell, sympy.Basic) or cell.is_Number

        rows = [self._cells(row) for row in self.rows[:MAX_ROWS]]
        return [all(is_number(row[place]) for row in rows) for place in range(len(self.columns))]

    def _csv_cell(self, cell: Any) -> object:
        if isinstance(cell, str):
            return csv_text(cell)
        if not isinstance(cell, sympy.Basic):
            return json_value(cell)
        if cell.is_Number:
            return (self.decimals and cell.is_Rational and exact_decimal(cell)) or exact_text(cell)
        # In brackets, a formula means the same, and a spreadsheet does not run it.
        text = exact_text(cell)
        return text if csv_text(text) == text else f"({text})"


def render(result: "Flow | Tabular", format: str) -> str:
    """The result in one of `FORMATS`, ready for `print`."""
    from symrsv.display.flows import edge_table

    match format:
        case "table":
            return str(result)
        case "json":
            return json.dumps(result.to_dict(), indent=2)
        case "csv":
            table = result.table() if isinstance(result, Tabular) else edge_table(result)
            return table.csv().removesuffix("\n")
        case "latex":
            return result.latex()
    raise Error(f"There is no format {format!r}. Choose one of {', '.join(FORMATS)}.")


def json_value(value: Any) -> Any:
    """An exact value as text, and a float as itself. JSON has no infinity or NaN, so they become null."""
    if isinstance(value, sympy.Basic):
        return exact_text(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value


def _cell(cell: object) -> Any:
    if cell is None or isinstance(cell, str | sympy.Basic):
        return cell
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, Integral) and abs(int(cell)) < 2**63:
        return int(cell)
    if isinstance(cell, Rational | fmpq):
        return sympy.Rational(int(cell.numerator), int(cell.denominator))
    return float(cell) if isinstance(cell, Real) else str(cell)


def _align(side: str) -> str:
    return f'style="text-align:{side}"'


def _printable(text: str) -> str:
    """Text without the control characters that would move a terminal's cursor."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def _aligned(heading: str, cells: list[str]) -> list[str]:
    """A column padded to one width, with its numbers' units in line if it holds nothing else."""
    numbers = [_NUMBER.fullmatch(cell) for cell in cells]
    if all(number or not cell for number, cell in zip(numbers, cells, strict=True)):
        whole = max((len(number[1]) for number in numbers if number), default=0)
        cells = [number[1].rjust(whole) + number[2] if number else "" for number in numbers]
        longest = max(map(len, cells), default=0)
        width = max(longest, _width(heading))
        return [" " * (width - _width(heading)) + heading, *(c.ljust(longest).rjust(width) for c in cells)]
    cells = [heading, *cells]
    width = max((width for width in map(_width, cells) if width <= _WIDEST_PADDING), default=0)
    return [cell + " " * (width - _width(cell)) for cell in cells]
