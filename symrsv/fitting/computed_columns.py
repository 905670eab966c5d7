"""Columns that were computed from a variable which the change moves.

With ``y ~ x + w + xw``, where the column xw holds x*w, the model takes xw for a covariate and keeps it still
while x moves. The answer is then wrong, and only the data can tell.
"""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from symrsv.errors import ModelError
from symrsv.formats.models.design_matrix import cells_of

_MOST_ROWS, _MOST_LEVELS = 2000, 20
_FEWEST_ROWS = 8
"""Beyond those that chance would explain."""
_UNEXPLAINED = 1e-5
"""The share of a column's variance that rounding in a saved file may leave."""


def check_held_columns(frame: pd.DataFrame, moving: Collection[str], held: Sequence[str]) -> None:
    """Refuses a ``held`` column that is a function of a ``moving`` one, alone or times another column."""
    movers = [name for name in moving if name in frame.columns]
    held = [name for name in held if name in frame.columns]
    if not (movers and held):
        return
    frame = frame.iloc[:: 1 + len(frame) // _MOST_ROWS]
    columns = {name: _numbers(cells_of(frame[name])) for name in [*movers, *held]}
    complete = np.all([np.isfinite(values).all(axis=1) for values in columns.values()], axis=0)
    columns = {name: values[complete] for name, values in columns.items() if values.shape[1] <= _MOST_LEVELS}
    for mover in (name for name in movers if name in columns):
        for name in (name for name in held if name in columns):
            if _is_function(columns[name], columns[mover]):
                raise _refusal(name, mover, f"I({mover}**2) or I({mover} > 0)")
        for other in columns.keys() - {mover}:
            targets = {name: columns[name] for name in held if name != other and name in columns}
            if product := _product_of(columns[mover], columns[other], targets):
                raise _refusal(product, f"{mover} and {other}", f"{mover}:{other}")


def _refusal(name: str, origin: str, example: str) -> ModelError:
    return ModelError(
        f"The column {name} is a function of {origin} in every row, but the model would hold it still during "
        f"the change. In place of the column, write its formula as a term, such as {example}. To hold it "
        "still on purpose, give it a value in params=."
    )


def _numbers(cells: np.ndarray) -> np.ndarray:
    """One column, or for text one for each level but the first."""
    if cells.dtype != object:
        return cells[:, None]
    codes, levels = pd.factorize(cells)
    return np.where(
        codes[:, None] < 0, np.nan, codes[:, None] == np.arange(1, min(len(levels), 2 * _MOST_LEVELS))
    )


def _is_function(values: np.ndarray, variable: np.ndarray) -> bool:
    """Whether equal arguments give equal values, and those rise and fall too seldom for it to be chance."""
    if not (values.size and variable.size):
        return False
    value, argument = (array @ np.arange(1, array.shape[1] + 1) for array in (values, variable))
    order = argument.argsort()
    steps, is_tie = np.diff(value[order]), np.diff(argument[order]) == 0
    if steps[is_tie].any():
        return False
    signs = np.sign(steps[steps != 0])
    # Rows off the commonest value are the ones that could have broken the pattern.
    telling = len(value) - np.unique(value, return_counts=True)[1].max()
    return bool(
        telling >= _FEWEST_ROWS
        and (
            np.count_nonzero(np.diff(signs)) <= 2
            and len(value) >= 3 * _FEWEST_ROWS
            or is_tie.mean() > 0.9
            and len(signs) < 4
        )
    )


def _product_of(one: np.ndarray, other: np.ndarray, targets: dict[str, np.ndarray]) -> str | None:
    """A target that is exactly linear in two variables and their product, and not in the second alone."""
    if not targets or len(one) < (1 + one.shape[1]) * (1 + other.shape[1]) + _FEWEST_ROWS:
        return None
    one, other = (np.column_stack([np.ones(len(one)), part - part.mean(axis=0)]) for part in (one, other))
    products = np.einsum("ni,nj->nij", one, other).reshape(len(one), -1)
    names = [name for name, values in targets.items() for _ in values.T]
    values = np.hstack(list(targets.values()))
    left, left_by_other = (_unexplained(values, matrix) for matrix in (products, other))
    telling = np.count_nonzero(values != np.median(values, axis=0), axis=0) >= _FEWEST_ROWS
    found = (left < _UNEXPLAINED) & (left < 1e-3 * left_by_other) & (left_by_other > 1e-12) & telling
    return names[found.argmax()] if found.any() else None


def _unexplained(values: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    matrix = matrix / np.maximum(abs(matrix).max(axis=0), 1e-300)
    residuals = values - matrix @ np.linalg.lstsq(matrix, values, rcond=None)[0]
    return residuals.var(axis=0) / np.maximum(values.var(axis=0), 1e-300)


def check_sibling_dummies(frame: pd.DataFrame, source: str, held: Sequence[str]) -> None:
    """Refuses a dummy that is never 1 together with the source, although chance would often make it so."""
    if source not in frame.columns or not _is_dummy(switch := cells_of(frame[source])):
        return
    for name in (name for name in held if name in frame.columns):
        cells = cells_of(frame[name])
        if _is_dummy(cells) and not cells @ switch and cells.sum() * switch.mean() >= _FEWEST_ROWS:
            raise ModelError(
                f"{source} and {name} are never both 1, so they are dummies of one category, but the model "
                f"would hold {name} at 1 in some rows while {source} is 1. Fit the category as one column, "
                f"or give params={{{name!r}: 0}}."
            )


def _is_dummy(cells: np.ndarray) -> bool:
    return cells.dtype != object and bool(np.isin(cells, (0, 1)).all())
