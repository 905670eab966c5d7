"""A table of individuals, as exact values and weights."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from flint import fmpq

from symrsv.core.inputs import suggestion
from symrsv.core.names import name_of
from symrsv.core.terms import Label, Term
from symrsv.errors import ModelError, UndefinedValue
from symrsv.model.problem import Population
from symrsv.model.values import ValueReader

if TYPE_CHECKING:
    import pandas as pd


def column_labels(frame: "pd.DataFrame | None") -> dict[str, Hashable]:
    """The label of the column with each name."""
    if frame is None:
        return {}
    if not (hasattr(frame, "columns") and hasattr(frame, "iloc") and len(frame)):
        raise ModelError("The population must be a pandas DataFrame with at least one row.")
    texts = {str(label): label for label in frame.columns}
    return {name_of(text): label for text, label in texts.items() if text.strip() and "\n" not in text}


def read_weights(frame: "pd.DataFrame | None", column: object) -> list[fmpq] | None:
    """Each row's weight, or None if ``column`` is None."""
    if column is None:
        return None
    if frame is None:
        raise ModelError("weights names a column of the population. Give population= too.")
    labels = column_labels(frame)
    if not isinstance(column, str | int):
        raise ModelError(
            f"weights must be the name of a column of the population, not a {type(column).__name__}."
        )
    name = name_of(column)
    if name not in labels:
        raise ModelError(f"The population has no column {name} to weight it by.{suggestion(name, labels)}")
    codes, cells = _distinct(frame, name, labels[name])
    weights, reader = [], ValueReader()
    for cell in cells:
        weight = reader.number(cell)
        if weight is None or weight < 0:
            fault = "not a finite number" if weight is None else "negative"
            raise ModelError(f"The weight {cell} in the column {name} is {fault}. Mend or drop its row.")
        weights.append(weight)
    if not any(weights):
        raise ModelError(f"Every weight in the column {name} is 0. Give some row a positive weight.")
    return [weights[code] for code in codes]


def read_rows(
    frame: "pd.DataFrame",
    names: Iterable[str],
    weights: Sequence[fmpq] | None,
    read_cell: Callable[[str, object], fmpq | Label],
    observed: Mapping[str, Term],
) -> Population:
    """The distinct rows of the named columns that have weight and agree with ``observed``."""
    if weights is not None and not all(weights):
        frame, weights = frame[[bool(weight) for weight in weights]], [*filter(None, weights)]
    labels, codes, values = column_labels(frame), {}, {}
    for name in names:
        codes[name], cells = _distinct(frame, name, labels[name])
        values[name] = [read_cell(name, cell) for cell in cells]
    rows = zip(*codes.values(), strict=True)
    totals: dict[tuple[int, ...], fmpq | int] = {}
    if weights is None:
        totals.update(Counter(rows))
    else:
        for row, weight in zip(rows, weights, strict=True):
            totals[row] = totals.get(row, 0) + weight
    for place, name in enumerate(values):
        if name in observed:
            totals = {
                row: total for row, total in totals.items() if values[name][row[place]] == observed[name]
            }
            if not totals:
                raise UndefinedValue(f"The evidence is impossible: no row of the population has that {name}.")
    columns = {name: [values[name][row[place]] for row in totals] for place, name in enumerate(values)}
    return Population(columns, list(totals.values()))


def _distinct(frame: "pd.DataFrame", name: str, label: Hashable) -> tuple[list[int], Sequence[object]]:
    """For each row, the place of its cell among the column's distinct cells; and those cells."""
    cells = frame[label]
    if cells.ndim > 1:
        raise ModelError(f"The population has two columns named {name}. Drop one.")
    if cells.isna().any():
        row = cells.index[cells.isna()][0]
        raise ModelError(f"The population's column {name} has no value in row {row}. Fill or drop it.")
    import pandas as pd

    # NumPy keeps each number's own type, so that a 32-bit 0.1 still prints as 0.1.
    array = cells.to_numpy()
    if array.dtype.kind in "mM":
        raise ModelError(f"The population's column {name} holds times. Turn them into numbers, such as days.")
    try:
        codes, distinct = pd.factorize(array, use_na_sentinel=False)
    except TypeError:
        raise ModelError(
            f"The population's column {name} must hold one number or text in each row."
        ) from None
    return codes.tolist(), distinct.tolist() if array.dtype in (float, int) else distinct.astype(array.dtype)
