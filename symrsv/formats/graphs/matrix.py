"""Matrices of edge marks, as causal-learn, pcalg and Tetrad write them.

============  ==========================  ======================================
Coding        ``[i, j]`` is the mark at   Marks
============  ==========================  ======================================
causal-learn  i                           -1 tail, 1 arrowhead, 2 circle
amat.pag      j                           1 circle, 2 arrowhead, 3 tail
amat.cpdag    i                           0 tail, 1 arrowhead; two 1s are ``---``
============  ==========================  ======================================
"""

import csv
import re
from collections.abc import Sequence
from typing import Any

from symrsv.errors import InvalidGraph
from symrsv.graphs.listing import ARROW, CIRCLE, TAIL, Listing, excerpt, name_of, quoted

CODINGS = ("causal-learn", "pcalg", "amat.pag", "amat.cpdag")
_MARKS = {"causal-learn": {-1: TAIL, 1: ARROW, 2: CIRCLE}, "pcalg": {1: CIRCLE, 2: ARROW, 3: TAIL}}
# causal-learn packs A --> B together with A <-> B into one pair of cells: 4 at A, 5 at B.
_TAIL_AND_ARROW, _TWO_ARROWS = 4, 5

Cells = dict[tuple[int, int], int]

_NUMBER = r"[-+−]?\d++(?:[.,]\d*+)?(?:[eE][-+]?\d++)?"
_NUMERIC_CELL = re.compile(rf"[\s,;]\"?{_NUMBER}\"?(?:[\s,;\]]|$)")


def _rows(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip(" \t,;[]") and not line.lstrip().startswith("#")]


def is_matrix(text: str) -> bool:
    """Whether the first lines hold no edge, and some have a number that follows another cell."""
    rows = _rows(text)[:10]
    if any(re.search(r"--|->|<-|o-o|[→←↔`]", row) for row in rows):
        return False
    return any(_NUMERIC_CELL.search(row.partition("#")[0][-200:]) for row in rows)


def parse_matrix(text: str, coding: str | None, kind: str | None) -> Listing:
    """A matrix with or without a header and row names, split by commas, semicolons, tabs or spaces."""
    if text.lstrip().startswith("[["):
        text = " ".join(text.split()).replace("[", "").replace("],", "\n").replace("]", "\n")
    lines = _rows(text)
    delimiter = next((sign for sign in ";\t," if lines and sign in lines[-1]), " ")
    try:
        stripped = (line.strip(" ") for line in lines)
        rows = [
            [cell.strip() for cell in row]
            for row in csv.reader(stripped, delimiter=delimiter, skipinitialspace=True)
        ]
    except csv.Error as problem:
        raise InvalidGraph(f"The matrix cannot be read: {problem}. Check its quotes.") from None
    filled = max((place + 1 for row in rows for place, cell in enumerate(row) if cell), default=0)
    rows = [row[:filled] for row in rows]
    if not rows:
        raise InvalidGraph("The matrix is empty.")
    if len(rows) > 2 and all(_number(cell) is None for cell in rows[1]):
        raise InvalidGraph(
            "The matrix has more than one line above its numbers. Keep only the line of names."
        )
    names = None
    corner = rows[0][0] if rows[0] else ""
    width = len(rows[-1])
    if len(rows) == width + 1 or (len(rows) == width and (len(rows[0]) < width or _number(corner) is None)):
        header = rows.pop(0)
        names = header[1:] if len(header) == len(rows) + 1 else header
    if rows and all(len(row) == len(rows) + 1 for row in rows):
        labels, rows = [row[0] for row in rows], [row[1:] for row in rows]
        counted = [[str(start + place) for place in range(len(rows))] for start in (0, 1)]
        if names is None and all(_number(label) is not None for label in labels) and labels not in counted:
            raise InvalidGraph(
                f"The matrix has {len(rows)} rows of {len(rows) + 1} numbers. It must be square."
            )
        if names and labels != names:
            # Rows may be numbered, or be the columns in another order; but not seem to be both.
            if (sorted(labels) == sorted(names)) == (labels in counted):
                raise InvalidGraph(
                    "The matrix names its rows and its columns differently. Give both the same names, in one "
                    "order."
                )
            if labels not in counted:
                rows = list(map(dict(zip(labels, rows, strict=True)).__getitem__, names))
        names = names or labels
    return _decode(rows, names, coding, kind)


def from_matrix(matrix: Any, names: Sequence[object] | None, coding: str | None, kind: str) -> Listing:
    """The graph of an array, a list of rows or a DataFrame."""
    if hasattr(matrix, "columns"):
        if set(matrix.index) == set(matrix.columns):
            matrix = matrix.loc[matrix.columns]
        names, matrix = list(matrix.columns) if names is None else names, matrix.to_numpy()
    try:
        rows = [list(row) for row in (matrix.tolist() if hasattr(matrix, "tolist") else matrix)]
    except TypeError:
        raise InvalidGraph("A matrix is an array or a list of rows, each a list of edge marks.") from None
    return _decode(rows, names, coding, kind)


def _number(cell: Any) -> float | None:
    try:
        return float(cell.replace("−", "-") if isinstance(cell, str) else cell)
    except (TypeError, ValueError, OverflowError):
        return None


def _decode(
    rows: Sequence[Sequence[object]], names: Sequence[object] | None, coding: str | None, kind: str | None
) -> Listing:
    """The graph of a square matrix. Without ``names``, the nodes are X1, X2, ..."""
    size = len(rows)
    for number, row in enumerate(rows, 1):
        if len(row) != size:
            raise InvalidGraph(
                f"Row {number} of the matrix has {len(row)} entries, but there are {size} rows. "
                "It must be square, with at most one line of names above it."
            )
    listing = Listing()
    nodes = (
        [f"X{number + 1}" for number in range(size)] if names is None else [name_of(name) for name in names]
    )
    if len(set(nodes)) != size or len(nodes) != size:
        raise InvalidGraph(f"The matrix has {size} rows, so it needs {size} different names.")
    for node in nodes:
        listing.add_node(node)

    cells: Cells = {}
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            value = _number(cell)
            if value is None or value not in range(-1, _TWO_ARROWS + 1):
                raise InvalidGraph(
                    f"Row {i + 1}, column {j + 1} of the matrix holds {excerpt(str(cell))}, which is no edge "
                    "mark. causal-learn writes -1, 0, 1 and 2; pcalg writes 0, 1, 2 and 3."
                )
            if value:
                cells[i, j] = int(value)
    if _is_amat_cpdag(cells, coding, kind):
        for i, j in cells:
            listing.add_edge(nodes[i], (TAIL if (j, i) in cells else ARROW, TAIL), nodes[j])
    else:
        _add_marked_edges(listing, cells, "pcalg" if coding == "amat.pag" else coding)
    return listing


def _is_amat_cpdag(cells: Cells, coding: str | None, kind: str | None) -> bool:
    only_ones = set(cells.values()) <= {1}
    if coding == "amat.cpdag" and not only_ones:
        raise InvalidGraph("The matrix is not in the coding 'amat.cpdag', which has only 0 and 1.")
    # A symmetric matrix of 0s and 1s is also an amat.pag, all of whose edges are o-o.
    is_no_pag = kind == "cpdag" or any((j, i) not in cells for i, j in cells)
    return coding == "amat.cpdag" or (coding == "pcalg" and only_ones and is_no_pag)


def _add_marked_edges(listing: Listing, cells: Cells, coding: str | None) -> None:
    """Add the edges of a matrix that marks both ends of each."""
    nodes = list(listing.nodes)
    for i, j in cells:
        if (j, i) not in cells:
            raise InvalidGraph(
                f"The matrix marks only one end of the edge between {quoted(nodes[i])} and "
                f"{quoted(nodes[j])}. A plain adjacency matrix does not say which way its edges point. If a "
                '1 in row B and column A means A --> B, as in pcalg, say coding="amat.cpdag" (--coding on '
                "the command line); or list the edges as in A -> B."
            )
    coding = _coding(set(cells.values()), coding)
    marks = _MARKS[coding]
    for (i, j), value in cells.items():
        pair = (value, cells[j, i]) if coding == "causal-learn" else (cells[j, i], value)
        if pair == (_TAIL_AND_ARROW, _TWO_ARROWS):
            listing.add_edge(nodes[i], (TAIL, ARROW), nodes[j])
            listing.add_edge(nodes[i], (ARROW, ARROW), nodes[j])
        elif pair[0] in marks and pair[1] in marks:
            listing.add_edge(nodes[i], (marks[pair[0]], marks[pair[1]]), nodes[j])
        elif pair != (_TWO_ARROWS, _TAIL_AND_ARROW):
            raise InvalidGraph(f"The marks between {quoted(nodes[i])} and {quoted(nodes[j])} form no edge.")


def _coding(values: set[int], asked: str | None) -> str:
    """The one coding that fits the values, or the one asked for."""
    allowed = {"causal-learn": {-1, 1, 2, _TAIL_AND_ARROW, _TWO_ARROWS}, "pcalg": {1, 2, 3}}
    fitting = [coding for coding in _MARKS if values <= allowed[coding]]
    if not fitting:
        raise InvalidGraph("The matrix mixes pcalg's tail, 3, with marks that only causal-learn writes.")
    if asked is not None and asked not in fitting:
        advice = " or ".join(f'"{coding}"' for coding in fitting)
        raise InvalidGraph(f"The matrix is not in the coding {asked!r}. Its values fit {advice}.")
    if asked is None and len(fitting) > 1 and values:
        raise InvalidGraph(
            "The matrix holds only 0, 1 and 2, which causal-learn and pcalg read differently. Say which "
            'wrote it: coding="causal-learn" or coding="pcalg" (--coding on the command line).'
        )
    return asked or fitting[0]
