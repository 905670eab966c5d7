"""A user's DataFrame as the columns that a specification needs, checked and in plain types."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from symrsv.core.inputs import listed, normalise, suggestion
from symrsv.core.names import name_of
from symrsv.core.order import ancestors_first
from symrsv.core.terms import Call, Draw, Term, names, walk
from symrsv.errors import ModelError
from symrsv.fitting.rows import Places, Rows, numbers_of
from symrsv.fitting.specification import Specification
from symrsv.formats.models.design_matrix import cells_of
from symrsv.model.population import column_labels
from symrsv.numeric.analysis import Cell
from symrsv.numeric.arithmetic import EXACT, Number
from symrsv.numeric.compiler import compile_equations
from symrsv.numeric.inputs import Inputs
from symrsv.numeric.noise import Noise
from symrsv.numeric.scope import Scope

_FEWEST_CLUSTERS = 2


@dataclass
class Tidier:
    """Reads tables for one specification. ``what`` is the table's name in errors."""

    spec: Specification
    weights: object
    cluster: object
    missing: str

    def rows(self, data: object, what: str = "the data") -> tuple[Rows, int]:
        """The rows to fit, and how many were dropped for a missing value."""
        if isinstance(data, Mapping):
            with suppress(TypeError, ValueError):
                data = pd.DataFrame(data)
        if not isinstance(data, pd.DataFrame) or data.empty:
            raise ModelError(f"Give {what} as a pandas DataFrame with some rows, such as pd.read_csv(path).")
        if self.missing not in ("raise", "drop"):
            raise ModelError(f'missing is "raise" or "drop", not {self.missing!r}.')
        labels, spec = column_labels(data), self.spec
        options = [
            _column_name(key, value) for key, value in (("weights", self.weights), ("cluster", self.cluster))
        ]
        wanted = [name for name in spec.order if name in labels or name not in spec.known.definitions]
        for name in [*wanted, *filter(None, options)]:
            if name not in labels:
                raise ModelError(
                    f"There is no column {name} in {what}.{suggestion(name, labels)} Add it; or, if it was "
                    "not measured, hide it with Diagram(text, hidden=...)."
                )
            if data[labels[name]].ndim > 1:
                raise ModelError(f"There are two columns named {name} in {what}. Drop one.")
        frame = pd.DataFrame(
            {name: data[labels[name]].array for name in [*wanted, *filter(None, options)]}, data.index
        )
        complete = self._complete(frame, what)
        weights = _weights(complete, options[0], what)
        complete, weights = (
            (complete[weights > 0], weights[weights > 0]) if not weights.all() else (complete, weights)
        )
        clusters = None if options[1] is None else pd.factorize(complete[options[1]])[0]
        if clusters is not None and clusters.max() + 1 < _FEWEST_CLUSTERS:
            raise ModelError(f"The column {options[1]} holds one cluster only. Leave cluster= out.")
        tidy = pd.DataFrame({name: _plain(complete[name], name, what) for name in wanted}, complete.index)
        for name in (
            name for name in spec.order if name in spec.known.definitions and _is_regressor(spec, name)
        ):
            if name in tidy:
                _check_known(spec, name, tidy, what)
            else:
                tidy[name] = _computed(spec, name, tidy)
        places: dict[str, Places] = dict.fromkeys(spec.fitted, slice(None))
        return Rows(tidy, weights, clusters, places=places), int(frame.isna().any(axis=1).sum())

    def _complete(self, frame: pd.DataFrame, what: str) -> pd.DataFrame:
        gaps = frame.isna()
        for name, count in gaps.sum().items():
            if count == len(frame):
                raise ModelError(f"The column {name} of {what} is empty. Fill it, or leave it out.")
            if count and self.missing == "raise":
                raise ModelError(
                    f"The column {name} of {what} has {count:,} missing value{'s' * (count > 1)}, the first "
                    "in row "
                    f'{frame.index[gaps[name].argmax()]}. Fill them, or drop such rows with missing="drop".'
                )
        has_gap = gaps.any(axis=1).to_numpy()
        if has_gap.all():
            raise ModelError(f"Every row of {what} has a missing value. Fill them, or use fewer columns.")
        return frame[~has_gap] if has_gap.any() else frame


def _column_name(option: str, value: object) -> str | None:
    if value is not None and not isinstance(value, str | int):
        raise ModelError(f"{option} must be the name of a column, not a {type(value).__name__}.")
    return None if value is None else name_of(value)


def _weights(frame: pd.DataFrame, name: str | None, what: str) -> np.ndarray:
    if name is None:
        return np.ones(len(frame))
    weights = pd.to_numeric(frame[name], errors="coerce").to_numpy(float, na_value=np.nan)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ModelError(
            f"The weights in the column {name} of {what} must be numbers from 0 up, and not all 0."
        )
    return weights


def _plain(column: pd.Series, name: str, what: str) -> np.ndarray | pd.Categorical:
    """Floats, truth values, or a categorical of text or of floats."""
    types = pd.api.types
    if column.dtype == object:
        column = column.infer_objects()
    if types.is_bool_dtype(column) and not isinstance(column.dtype, pd.CategoricalDtype):
        return column.to_numpy(bool)
    if types.is_numeric_dtype(column) and not types.is_complex_dtype(column):
        values = column.to_numpy(float)
        if not np.isfinite(values).all():
            row = column.index[np.isfinite(values).argmin()]
            raise ModelError(
                f"The column {name} of {what} is infinite in row {row}. Correct or drop the row."
            )
        return values
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    cells = pd.Categorical(column if is_categorical else column.to_numpy(object)).remove_unused_categories()
    levels = cells.categories.tolist()
    if all(isinstance(level, Real | np.bool_) for level in levels):
        return cells.rename_categories([*map(float, levels)]) if is_categorical else np.asarray(cells, float)
    if isinstance(cells.categories, pd.IntervalIndex):
        return cells.rename_categories([*map(str, levels)])
    if odd := [level for level in levels if not isinstance(level, str) or "\n" in level]:
        raise ModelError(
            f"The column {name} of {what} holds {odd[0]!r}. Make its values all numbers, or all short text."
        )
    texts = [normalise(str(level)) for level in levels]
    _check_text(texts, cells, name, what, is_categorical)
    return cells.rename_categories(texts)


def _check_text(texts: list[str], cells: pd.Categorical, name: str, what: str, is_category: bool) -> None:
    spellings: dict[str, str] = {}
    for text in texts:
        key = "".join(text.split()).casefold()
        if key in spellings:
            raise ModelError(
                f"The column {name} of {what} has both {spellings[key]!r} and {text!r}. Spell each level one "
                "way."
            )
        spellings[key] = text
    is_number = pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce").notna().to_numpy()
    if not is_category and is_number.sum() > 20 and is_number[cells.codes].mean() > 0.5:
        others = [repr(text) for text, found in zip(texts, is_number, strict=True) if not found]
        raise ModelError(
            f"The column {name} of {what} holds numbers as "
            f"text{', beside ' * bool(others)}{listed(others, 3)}. Convert it with pd.to_numeric, or if they "
            "are categories, with .astype('category')."
        )


def _is_regressor(spec: Specification, name: str) -> bool:
    """Whether some regression lies below the node."""
    return any(name in spec.ancestors(node) for node in spec.fitted)


def _check_known(spec: Specification, node: str, frame: pd.DataFrame, what: str) -> None:
    """Regressions are fitted to the column, and then fed by the equation, so the two must agree."""
    values, cells = known_values(spec.known.definitions, node, frame), cells_of(frame[node])
    if values is None or cells.dtype == object:
        return
    gaps = np.nan_to_num(abs(values - cells), nan=np.inf)
    if np.sqrt(np.mean(gaps**2)) > cells.std() / 10 + 1e-9 * abs(cells).max():
        row = gaps.argmax()
        raise ModelError(
            f"In row {frame.index[row]} of {what}, {node} is {cells[row]:.6g}, but its known equation gives "
            f"{values[row]:.6g}. Correct the equation, fit it with ~, or drop the column."
        )


def _computed(spec: Specification, node: str, frame: pd.DataFrame) -> np.ndarray:
    values = known_values(spec.known.definitions, node, frame)
    if values is None or not np.isfinite(values).all():
        raise ModelError(
            f"There is no column {node}, and its equation does not give one number in each row. Add the "
            "column."
        )
    return values


def known_values(definitions: Mapping[str, Term], node: str, frame: pd.DataFrame) -> np.ndarray | None:
    """A known equation's value in each row, or None if it holds noise, text or an unknown."""
    reads = {name: names(term) for name, term in definitions.items() if name == node or name not in frame}
    order, inputs = ancestors_first(reads, [node]), Inputs({}, None)
    equations = {name: definitions[name] for name in order if name in reads}
    is_open = any(isinstance(part, Draw | Call) for term in equations.values() for part in walk(term))
    if is_open or any(name not in frame and name not in reads for name in order):
        return None
    values: dict[Cell, Number] = {
        name: (numbers_of(frame[name], inputs), EXACT) for name in order if name not in reads
    }
    with np.errstate(all="ignore"):
        for name, ((_, code),) in compile_equations(equations, inputs).items():
            values[name] = code(Scope(values, Noise({})))
    result = np.broadcast_to(values[node][0], len(frame))
    return None if np.isin(result, list(inputs.labels.values())).any() else result.copy()
