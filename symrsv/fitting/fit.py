"""From a graph or formulas, and a table, to a model.

Each node with parents is one regression. For ``treat -> mood -> acts; treat -> acts`` that gives
``mood ~ treat`` by least squares and, if acts has two states, the logit ``acts ~ treat*mood``. A fit made
here and one made in statsmodels both become a `Regression`, and from there on they take one road.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from symrsv.core.inputs import listed, optional_module, suggestion
from symrsv.core.names import name_of, quote
from symrsv.errors import ModelError, NotApplicable
from symrsv.fitting.choices import MAX_STATES, WITH_STATES, choose_families, graph_formula
from symrsv.fitting.estimation.first_fit import estimate, fill_covariance
from symrsv.fitting.formulas import Formula, build_design, levels_of
from symrsv.fitting.joint_errors import joint_covariance
from symrsv.fitting.record import Record
from symrsv.fitting.rows import Rows, tables_of
from symrsv.fitting.specification import Specification, read_specification
from symrsv.fitting.tidying import Tidier
from symrsv.formats.models.design_matrix import FormulaReader, cells_of, first_collinear
from symrsv.formats.models.regression import Regression, Regressor
from symrsv.formats.models.statsmodels import read_fits
from symrsv.graphs.kinds import Diagram
from symrsv.model.call import Key, checks_keywords
from symrsv.model.model import Model

Families = Mapping[Key, str | Regressor]

_NEARLY = 1e-6
"""A covariance holds the square of this share of a column, so less leaves it too few digits."""


@checks_keywords
def fit(
    spec: str | Diagram,
    data: pd.DataFrame,
    *,
    families: Families | None = None,
    terms: str = "auto",
    weights: str | None = None,
    cluster: str | None = None,
    missing: str = "raise",
    outcome: Key | None = None,
) -> Model:
    """A model with one regression for each node that has parents. It carries the fitted rows.

    Parameters
    ----------
    spec : str or Diagram
        A graph, or statements split by semicolons or lines: edges (``x -> m``), formulas (``y ~ x*m + age``),
        known equations (``revenue = price*units``) and correlated noise (``m1 ~~ m2``). It is never run as
        Python.
    data : pandas.DataFrame
        One column for each variable.
    families : mapping, optional
        For a node, one of "normal", "empirical", "lognormal", "gamma", "logit", "probit", "poisson",
        "negative-binomial", "ordinal" and "multinomial", or a scikit-learn regressor. By default a node with
        two states is a logit, an ordered categorical ordinal, other text multinomial, and the rest normal.
    terms : {"auto", "linear"}, default "auto"
        Whether the equations of a graph get products of two parents, as far as the rows allow.
    weights : str, optional
        The column of sampling weights.
    cluster : str, optional
        The column that groups rows which are not independent.
    missing : {"raise", "drop"}, default "raise"
        Whether a missing value is an error, or drops its row from every equation.
    outcome : str or Symbol, optional
        The node that calls explain. By default it is the only one without children.

    Examples
    --------
    >>> import pandas as pd
    >>> data = pd.DataFrame({"x": [0, 0, 1, 1], "m": [0, 2, 3, 5], "y": [1, 3, 8, 12]})
    >>> model = sr.fit("m ~ x; y ~ x + m", data)
    >>> round(float(sr.rsv(model, {"x": 0}, {"x": 1})["x", "m"]), 6)
    4.5
    """
    specification = read_specification(spec)
    rows, dropped = Tidier(specification, weights, cluster, missing).rows(data)
    (record,) = fit_tables(specification, {"the data": rows}, families, terms)
    for likelihood in record.likelihoods.values():
        fill_covariance(likelihood, rows)
    record.outcome, record.dropped = outcome, dropped
    record.weights_name = None if weights is None else name_of(weights)
    return record.model(joint_covariance(record))


def from_statsmodels(fits: object, outcome: Key | None = None) -> Model:
    """The model of `Model.from_statsmodels`."""
    regressions = read_fits(fits)
    record = Record(regressions, tables_of(regressions), outcome=outcome)
    return record.model(joint_covariance(record))


def outcome_of(spec: Specification, outcome: Key) -> str:
    name = name_of(outcome)
    if name not in spec.order:
        raise ModelError(f"The outcome {name} is not in the specification.{suggestion(name, spec.order)}")
    return name


def fit_tables(spec: Specification, tables: Mapping[str, Rows], families: object, terms: str) -> list[Record]:
    """The same families and terms, fitted to each table. A table's key is its name in errors."""
    optional_module("statsmodels", "fit")
    if terms not in ("auto", "linear"):
        raise ModelError(f'terms is "auto" or "linear", not {terms!r}. For other terms, write formulas.')
    blocks = [block for block in spec.blocks() if block[0] in spec.parents]
    frames = [rows.frame for rows in tables.values()]
    chosen = choose_families(spec, families, frames[0] if len(frames) == 1 else pd.concat(frames))
    for block in blocks:
        if others := [node for node in block if chosen.get(node) not in ("normal", "lognormal")]:
            raise NotApplicable(
                f"The noise of {listed(block)} is correlated, which needs normal or lognormal regressions, "
                f"and {others[0]} is not one. Change its family, or put an edge in place of the link."
            )
    for what, rows in tables.items():
        _check_variation(spec, rows.frame, what)
    formulas = {
        node: spec.formulas.get(node) or graph_formula(spec, node, chosen, list(tables.values()), terms)
        for node in spec.fitted
    }
    records = []
    for what, rows in tables.items():
        try:
            regressions = [_regression(node, formulas[node], chosen[node], rows) for node in spec.fitted]
            record = Record(regressions, [rows], spec.known, blocks)
            record.likelihoods = {one.node: estimate(one) for one in regressions if one.regressor is None}
        except ModelError as error:
            raise (ModelError(f"{error} This is in {what}.") if len(tables) > 1 else error) from None
        for node in (node for block in blocks for node in block if record.by_node[node].is_exact):
            raise ModelError(
                f"The equation of {node} holds exactly, so it has no noise to share. Remove its link."
            )
        records.append(record)
    return records


def _check_variation(spec: Specification, frame: pd.DataFrame, what: str) -> None:
    for node in spec.fitted:
        formula = spec.formulas.get(node)
        offsets = " ".join(formula.offsets) if formula else ""
        for name in [node, *(name for name in spec.parents[node] if name not in offsets)]:
            cells = frame[name].array
            if (cells == cells[0]).all():
                raise ModelError(
                    f"The column {name} is constant in {what}, so the fit of {node} can learn nothing from "
                    "it. Remove it, or use rows in which it varies."
                )


def _regression(node: str, formula: Formula, family: str | Regressor, rows: Rows) -> Regression:
    shown = [
        ":".join(_shown(code, rows.frame) for code in product) for product in formula.products if product
    ]
    shown += [f"offset{code}" for code in formula.offsets]
    right = " + ".join(shown if () in formula.products else ["0", *shown]) or "1"
    reader = FormulaReader(f"{quote(node)} ~ {right}", rows.frame)
    name = family if isinstance(family, str) else "regressor"
    has_no_intercept = name in ("ordinal", "regressor")
    if has_no_intercept:  # Levels are coded as beside an intercept, whose place something else takes.
        formula = Formula([(), *filter(None, formula.products)], formula.offsets)
    design, offset = build_design(formula, reader)
    _check_design(reader, [*design.names, "the offset"], design.matrix, offset and offset.values)
    if rows.clusters is not None and (count := rows.clusters.max() + 1) <= len(design.names):
        raise reader.error(
            f"{count} clusters cannot give errors for {len(design.names)} coefficients. Use smaller ones"
        )
    if offset and name in ("multinomial", "regressor"):
        raise reader.error(f"A {name} fit takes no offset. Make it an ordinary term")
    regression = Regression(
        node,
        name,
        reader.formula,
        rows.frame,
        design.without("Intercept") if has_no_intercept else design,
        np.zeros(0),
        rows.weights,
        offset=offset,
        clusters=rows.clusters,
        regressor=None if isinstance(family, str) else family,
    )
    _read_response(regression, reader)
    return regression


def _shown(code: str, frame: pd.DataFrame) -> str:
    return quote(code) if code in frame.columns else code


def _check_design(
    reader: FormulaReader, names: Sequence[str], matrix: np.ndarray, offset: np.ndarray | None
) -> None:
    for name, values in zip(names, [*matrix.T, *([] if offset is None else [offset])], strict=False):
        if not np.isfinite(values).all():
            row = reader.frame.index[np.isfinite(values).argmin()]
            raise reader.error(
                f"{name} is not a finite number in row {row}. Change the term, or drop such rows"
            )
    if not matrix.shape[1]:
        raise reader.error("There is no term to fit. Write a known equation, with =")
    if len(matrix) <= matrix.shape[1]:
        raise reader.error(
            f"There are {len(matrix)} rows for {matrix.shape[1]} coefficients. Use fewer terms"
        )
    if (place := first_collinear(matrix, _NEARLY)) is not None:
        if first_collinear(matrix) is None:
            raise reader.error(
                f"{names[place]} is so nearly collinear with other terms that the errors would be lost in "
                "rounding. Centre its columns, with center(...)"
            )
        earlier, column = matrix[:, :place], matrix[:, place]
        parts = abs(np.linalg.lstsq(earlier, column, rcond=None)[0]) * np.linalg.norm(earlier, axis=0)
        others = [
            name for name, part in zip(names, parts, strict=False) if part > 1e-6 * np.linalg.norm(column)
        ]
        fault = f"collinear with {listed(others)}" if others else "0 in every row"
        raise reader.error(f"{names[place]} is {fault}, so its coefficient is arbitrary. Remove a term")


def _read_response(regression: Regression, reader: FormulaReader) -> None:
    node, family, column = regression.node, regression.family, regression.frame[regression.node]
    values = cells_of(column)
    if family in WITH_STATES:
        regression.states = tuple(reader.level(level, node) for level in levels_of(column))
        regression.response = pd.Index(regression.states).get_indexer(values).astype(float)
        count = len(regression.states)
        if family in ("logit", "probit") and count != 2:
            raise reader.error(
                f'{node} has {count:,} values, and a {family} needs two. Recode it, or use "ordinal"'
            )
        if count > MAX_STATES:
            raise reader.error(f"{node} has {count:,} states, past the limit of {MAX_STATES}. Merge them")
        if family == "ordinal" and values.dtype == object and not column.cat.ordered and count > 2:
            raise reader.error(
                f"The levels of {node} have no order. Give one with pd.Categorical(..., ordered=True)"
            )
        return
    if values.dtype == object:
        raise reader.error(
            f'{node} holds text, and a {family} fit needs numbers. Recode it, or use "multinomial"'
        )
    needs = {
        "positive": (("lognormal", "gamma"), values > 0),
        "a whole number from 0 up": (("poisson", "negative-binomial"), (values >= 0) & (values % 1 == 0)),
    }
    for need, (families, is_valid) in needs.items():
        if family in families and not is_valid.all():
            place = is_valid.argmin()
            raise reader.error(
                f"{node} is {values[place]:g} in row {column.index[place]}, but a {family} value must be "
                f"{need}. "
                'Correct it, or use "empirical"'
            )
    regression.response = np.log(values) if family == "lognormal" else values
