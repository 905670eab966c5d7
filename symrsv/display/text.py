"""A table as plain text, for a terminal."""

import re
import unicodedata

from symrsv.core.table import Table
from symrsv.display.cells import NUMBER, sheet
from symrsv.display.formulas import Shown, value_text

_WIDEST_PADDING, _WIDEST_LINE = 60, 120


def table_text(table: Table) -> str:
    def written(cell: str | Shown) -> str:
        return _printable(cell if isinstance(cell, str) else value_text(cell, table.decimals))

    page = sheet(table)
    columns = [
        _aligned(_printable(heading), [*map(written, cells)])
        for heading, cells in zip(table.columns, page.columns, strict=True)
    ]

    def block(chosen: list[list[str]]) -> list[str]:
        lines = ("  ".join(cells).rstrip() for cells in zip(*chosen, strict=True))
        heading = next(lines, "")
        body = [next(lines) if row else "" for row in page.rows]
        return [heading, *body] if heading else body

    groups = [columns[:2]]
    for column in columns[2:]:
        if table.may_split and max(map(_width, block([*groups[-1], column]))) > _WIDEST_LINE:
            groups.append(columns[:1])
        groups[-1].append(column)
    blocks = [
        [_printable(table.title)],
        *map(block, groups),
        [
            f"{'' if place else 'where':5} {letter} = {written(meaning)}"
            for place, (letter, meaning) in enumerate(page.letters)
        ],
        [*map(_printable, table.notes)],
    ]
    return "\n\n".join(filter(None, map("\n".join, blocks)))


def _printable(text: str) -> str:
    """Text without the control characters that would move a terminal's cursor."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def _aligned(heading: str, cells: list[str]) -> list[str]:
    """A column padded to one width, with its numbers' units in line if it holds nothing else."""
    numbers = [NUMBER.fullmatch(cell) for cell in cells]
    if all(number or not cell for number, cell in zip(numbers, cells, strict=True)):
        whole = max((len(number[1]) for number in numbers if number), default=0)
        cells = [number[1].rjust(whole) + number[2] if number else "" for number in numbers]
        longest = max(map(len, cells), default=0)
        width = max(longest, _width(heading))
        return [" " * (width - _width(heading)) + heading, *(c.ljust(longest).rjust(width) for c in cells)]
    cells = [heading, *cells]
    width = max((width for width in map(_width, cells) if width <= _WIDEST_PADDING), default=0)
    return [cell + " " * (width - _width(cell)) for cell in cells]
