"""The covariance of fitted parameters, from the forms in which people have it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from symrsv.core.names import name_of
from symrsv.errors import ModelError

_FORMS = (
    "a DataFrame whose rows and columns are labelled with the parameters, or independent standard errors "
    "such as {'a': 0.1}"
)
_TOLERANCE = 1e-6


def read_covariance(given: Any) -> tuple[list[str], np.ndarray]:
    """The parameters' names and their covariance matrix."""
    if given is None:
        raise ModelError(f"This model has no covariance of its own. Give covariance=, as {_FORMS}.")
    try:
        entries = _entries(given)
    except (AttributeError, OverflowError, TypeError, ValueError):
        raise ModelError(f"The covariance must be {_FORMS}.") from None
    names = list(dict.fromkeys(name for pair in entries for name in pair))
    places = {name: place for place, name in enumerate(names)}
    matrix = np.zeros((len(names), len(names)))
    for (one, other), value in entries.items():
        if not np.isfinite(value):
            raise ModelError(f"The covariance has {value} for {one}. Give finite numbers.")
        matrix[places[one], places[other]] = value
        if (other, one) not in entries:
            matrix[places[other], places[one]] = value

    errors = np.sqrt(abs(matrix.diagonal()))
    correlation = matrix / np.outer(*[np.where(errors > 0, errors, 1)] * 2)
    if not np.allclose(correlation, correlation.T, rtol=0, atol=_TOLERANCE):
        raise ModelError("The covariance is not symmetric. Give both of its triangles.")
    if np.linalg.eigvalsh(correlation).min(initial=0) < -_TOLERANCE:
        raise ModelError("The covariance is not positive semidefinite. Give it with all its digits.")
    return names, matrix


def _entries(given: Any) -> dict[tuple[str, str], float]:
    if hasattr(given, "columns"):
        rows, columns = [*map(name_of, given.index)], [*map(name_of, given.columns)]
        if set(rows) != set(columns):
            raise ModelError("The covariance needs the same parameters as its row and its column labels.")
        values = given.to_numpy(dtype=float).tolist()
        entries: dict[tuple[str, str], float] = {}
        for row, cells in zip(rows, values, strict=True):
            for column, value in zip(columns, cells, strict=True):
                # lavaan repeats a label that several coefficients share.
                if not np.isclose(entries.setdefault((row, column), value), value, atol=0, equal_nan=True):
                    raise ModelError(f"The covariance has two different entries for {row}, {column}.")
        return entries
    if isinstance(given, Mapping) and all(isinstance(key, tuple) for key in given):
        return {(name_of(one), name_of(other)): float(value) for (one, other), value in given.items()}
    for name, error in given.items():
        if float(error) < 0:
            raise ModelError(f"The standard error of {name} is negative. Give its size.")
    return {(name_of(name), name_of(name)): float(error) ** 2 for name, error in given.items()}
