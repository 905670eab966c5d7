"""Data from a CSV file, as people and spreadsheets save it."""

from __future__ import annotations

import csv
import itertools
import re
import unicodedata
import warnings
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np

from symrsv.core.inputs import FilePath, normalise, optional_module, suggestion
from symrsv.errors import Error
from symrsv.graphs.listing import excerpt, quoted

if TYPE_CHECKING:
    import pandas as pd

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?", "."}
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?")
_COMMA_NUMBER = re.compile(r"[-+−]?\d+,\d+(?:[eE][-+]?\d{1,3})?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[-+−]?\d{1,3}(?:(?:,\d{3})+(?:\.\d+)?|(?:\.\d{3})+,\d+|(?:[ '’]\d{3})+(?:[.,]\d+)?)")
_RANGE = re.compile(r"[<>≤≥]=?\s*[\d.]+|[\d.]+\s*(?:\+|[-–]\s*[\d.]+)")
_TRUTHS = {"true", "false"}
_TOTALS = {"total", "totals", "grand total", "sum"}
_LINES_SEARCHED = 20


def read_data(
    path: FilePath, names: Collection[str], optional: Collection[str] = (), keep_missing: bool = False
) -> pd.DataFrame:
    """The named columns of a UTF-8 file split by commas, semicolons, tabs or bars, with a line of names.

    A column holds numbers, or true and false, or else text. The file may lack the ``optional`` names. A
    missing value is an error, or with ``keep_missing`` it is nan. The rows are numbered from 1.
    """
    pandas = optional_module("pandas", "data")
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            line, delimiter, header = _header(list(itertools.islice(file, _LINES_SEARCHED)), names)
            places = _places(header, names, optional)
            file.seek(0)
            for _ in range(line + 1):
                file.readline()
            options = {"header": None, "index_col": False, "na_filter": False, "skipinitialspace": True}
            with warnings.catch_warnings(action="error", category=pandas.errors.ParserWarning):
                frame = pandas.read_csv(
                    file, sep=delimiter, names=range(len(header)), dtype=object, **options
                )
        frame = _observations(frame)
        # Where commas do not split cells, a spreadsheet may use them as decimal marks.
        has_commas = delimiter != "," and any(_has_decimal_comma(frame[place]) for place in places.values())
        columns = {
            name: _cleaned(name, frame[place], has_commas, keep_missing) for name, place in places.items()
        }
        return pandas.DataFrame(columns, frame.index + 1)
    except OSError as problem:
        raise Error(f"Cannot read {path}: {problem.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise Error(f"{path} is binary, or in another encoding than UTF-8. Save it as UTF-8 CSV.") from None
    except (ValueError, csv.Error, pandas.errors.ParserWarning) as problem:
        raise Error(f"{path}: every row must have one cell for each name. {str(problem).strip()}") from None
    except Error as error:
        raise Error(f"{path}: {error}") from None


def _header(lines: list[str], names: Collection[str]) -> tuple[int, str, list[str]]:
    """The line and the delimiter that give the most of the names, and that line's cells."""
    if any("\0" in line for line in lines):
        raise UnicodeDecodeError("utf-8", b"", 0, 0, "null byte")
    candidates = [
        (number, delimiter, _cells(line, delimiter))
        for number, line in enumerate(lines)
        for delimiter in ",;\t|"
    ]
    if not candidates:
        raise Error("the file is empty.")
    wanted = {name.casefold() for name in names}
    return max(
        candidates,
        key=lambda found: (len(wanted.intersection(map(str.casefold, found[2]))), -found[0], len(found[2])),
    )


def _places(header: list[str], names: Collection[str], optional: Collection[str]) -> dict[str, int]:
    """Each name's column: the one that is spelled so, or else the only one that differs just in case."""
    places, wanted = {}, dict.fromkeys([*names, *optional])
    for name in wanted:
        found = [place for place, cell in enumerate(header) if cell == name]
        if not found and sum(other.casefold() == name.casefold() for other in wanted) == 1:
            found = [place for place, cell in enumerate(header) if cell.casefold() == name.casefold()]
        if len(found) > 1:
            raise Error(f"two columns are called {quoted(name)}. Remove one.")
        if found:
            places[name] = found[0]
        elif name in names:
            raise Error(
                f"there is no column {quoted(name)}.{suggestion(name, header)} The first line must name the "
                "columns; pass a node that was not measured to --hidden."
            )
    return places


def _cells(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([normalise(line).strip("\n")], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(reader)]


def _observations(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows that are not blank."""
    suspects = frame[frame[0].isin([cell for cell in frame[0].unique() if not cell.strip()])]
    if blank := [row for row, *cells in suspects.itertuples() if not "".join(cells).strip()]:
        frame = frame.drop(blank)
    for place, cell in frame.iloc[-1].items() if len(frame) else ():
        if cell.strip().casefold() in _TOTALS and (frame[place] == cell).sum() == 1:
            raise Error(f"the last row holds {excerpt(cell)}, so it is not an observation. Remove it.")
    return frame


def _has_decimal_comma(column: pd.Series) -> bool:
    """Whether some number has a comma that cannot be one between thousands."""
    cells = (cell.strip() for cell in column.unique() if "," in cell)
    return any(_COMMA_NUMBER.fullmatch(cell) and not _THOUSANDS.fullmatch(cell) for cell in cells)


def _fractions(cells: pd.Index, has_commas: bool) -> np.ndarray | None:
    """The cells as floats, if each is a plain number and not all are whole. That is quick to see."""
    text = "\n".join(cells)
    if not re.fullmatch(r"[-+0-9eE\n,]*" if has_commas else r"[-+0-9eE\n.]*", text):
        return None
    try:
        values = np.array(text.replace(",", ".").split("\n"), float)
    except ValueError:
        return None
    return values if len(values) == len(cells) and np.isfinite(values).all() and (values % 1).any() else None


def _cleaned(name: str, column: pd.Series, has_commas: bool, keep_missing: bool) -> np.ndarray:
    # Each distinct cell is checked once, however many rows there are.
    codes, distinct = column.factorize()
    if (fractions := _fractions(distinct, has_commas)) is not None:
        return fractions[codes]
    cells = {cell: normalise(cell).strip() for cell in distinct}
    if keep_missing:
        cells = {cell: text for cell, text in cells.items() if text.casefold() not in _MISSING}
    signed = {cell: text.replace("−", "-") for cell, text in cells.items()}
    with_commas = {cell: text for cell, text in signed.items() if _COMMA_NUMBER.fullmatch(text)}
    numbers = {cell: text for cell, text in signed.items() if _NUMBER.fullmatch(text)}

    def fault(cell: str, problem: str) -> Error:
        row = column.index[(column == cell).argmax()] + 1
        return Error(f"column {quoted(name)} has {excerpt(cells[cell])} in row {row} of the data, {problem}")

    if has_commas:
        # Beside decimal commas, a point may stand between thousands.
        for cell, text in numbers.items():
            if "." in text and (with_commas or _THOUSANDS.fullmatch(text.replace(".", ","))):
                raise fault(cell, "while other numbers have a decimal comma. Use one decimal mark.")
        numbers |= {cell: text.replace(",", ".") for cell, text in with_commas.items()}
    spellings: dict[str, str] = {}
    for cell, text in cells.items():
        if text.casefold() in _MISSING:
            raise fault(cell, "which is a missing value. Drop or fill such rows.")
        if cell not in numbers and (cell in with_commas or _GROUPED.fullmatch(text)):
            raise fault(cell, "with a decimal comma or a mark between thousands. Write numbers as in 1234.5.")
        if cell not in numbers:
            key = " ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(".").split())
            if spellings.setdefault(key, text) != text and text.casefold() not in _TRUTHS:
                raise fault(cell, f"and {excerpt(spellings[key])} elsewhere. Spell each state one way.")

    values: dict[str, Any] = cells
    if len(numbers) == len(cells):
        # Past 2**53, floats would merge different whole numbers.
        values = {
            cell: int(text) if text.lstrip("-+").isdecimal() else float(text)
            for cell, text in numbers.items()
        }
    elif all(text.casefold() in _TRUTHS for text in cells.values()):
        values = {cell: text.casefold() == "true" for cell, text in cells.items()}
    elif column.isin(numbers).mean() > 0.5:
        for cell, text in cells.items():
            if cell not in numbers and not _RANGE.fullmatch(text):
                raise fault(cell, "among numbers. Correct it, or remove the row if it is not data.")
    return distinct.map(values).take(codes).to_numpy()
