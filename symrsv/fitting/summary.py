"""What was fitted, and where the data disagree with it."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from symrsv.core.order import ancestors_first
from symrsv.core.table import Table, Tabular
from symrsv.core.terms import names
from symrsv.fitting.equations import loading_name
from symrsv.fitting.noise_check import spread_coefficients
from symrsv.fitting.record import Record
from symrsv.fitting.tidying import known_values
from symrsv.formats.models.design_matrix import cells_of
from symrsv.formats.models.regression import LEAST_SQUARES, ORDINAL, Regression
from symrsv.model.printer import show

_FALSE_ALARMS = 0.01
"""The chance that a model which is right gets any remark from the tests."""
_MOST_LEVELS = 20


class _Finding(NamedTuple):
    chance: float
    remark: str


class Summary(Tabular):
    """The estimates and their errors. The notes give each equation's fit, and what the data contradict."""

    def __init__(self, record: Record) -> None:
        self._record = record

    def table(self) -> Table:
        record = self._record
        rows: list[list[object]] = []
        for regression in record.regressions:
            rows += [[]] * bool(rows) + list(self._rows(regression))
        notes = [*map(self._described, record.regressions), *self._known_equations()]
        if record.dropped:
            notes.append(f"{record.dropped:,} rows with a missing value were dropped.")
        findings = [
            found
            for one in record.regressions
            if not one.is_exact
            for found in _Tests(record, one).findings()
        ]
        notes += [found.remark for found in findings if found.chance * len(findings) < _FALSE_ALARMS]
        notes += [
            f"The spread of {one.node} changes with its parents."
            for one in record.regressions
            if spread_coefficients(record, one) is not None
        ]
        return Table(
            ["node", "family", "term", "estimate", "std. error"], rows, "Fitted equations", notes, True
        )

    def _rows(self, regression: Regression) -> Iterator[list[object]]:
        node, block = regression.node, self._record.block_up_to(regression.node)
        if regression.covariance is None:
            yield [node, "regressor", type(regression.regressor).__name__, None, None]
            return
        errors = np.sqrt(regression.covariance.diagonal())
        for name, value, error in zip(regression.parameters, regression.estimates, errors, strict=True):
            term = "variance" if name == f"{node}~~{node}" else name.removeprefix(node).lstrip("~|")
            yield [node, regression.family, term, float(value), float(error) or None]
        for other in block:
            value = self._record.centre.values[loading_name(node, other)][0]
            yield [node, regression.family, f"noise({other})", float(value), None]

    def _described(self, regression: Regression) -> str:
        parts = [regression.family, f"{regression.size:,.0f} rows"]
        if regression.is_exact:
            return f"{regression.formula} holds exactly in all {parts[1]}."
        y, weights = regression.response, regression.weights
        spread = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
        if regression.family in (*LEAST_SQUARES, "regressor"):
            share = 1 - np.average(self._record.residuals[regression.node] ** 2, weights=weights) / spread
            parts.append(f"R² {share:.3f}{' out of sample' * (regression.regressor is not None)}")
        else:
            parts.append(f"{self._explained(regression):.1%} of the variation explained")
        if regression.family == "poisson":
            found = self._record.likelihoods[regression.node].at_estimates
            ratio = np.average(found.slopes[0][0] ** 2 / np.ravel(found.curvatures[0, 0]), weights=weights)
            parts.append(f"{ratio:.2f} times a Poisson's variance")
        if regression.regressor is None:
            parts.append(f"standard errors {regression.errors}")
        return f"{regression.formula}: {', '.join(parts)}."

    def _explained(self, regression: Regression) -> float:
        """One minus the squared error of the predictions, against that of the plain mean (Efron's R²)."""
        likelihood, y, weights = (
            self._record.likelihoods[regression.node],
            regression.response,
            regression.weights,
        )
        observed = (
            (y[:, None] == np.arange(len(regression.states))) * 1.0 if regression.states else y[:, None]
        )
        errors = observed - likelihood.family.means(*likelihood.fitted_indexes)
        deviations = observed - np.average(observed, axis=0, weights=weights)
        return float(1 - weights @ (errors**2).sum(axis=1) / (weights @ (deviations**2).sum(axis=1)))

    def _known_equations(self) -> Iterator[str]:
        record = self._record
        frame, definitions = record.tables[0].frame, record.known.definitions
        for node in (node for node in definitions if node in record.open_model.terms):
            text = f"{node} = {show(definitions[node], decimals=True)} is known"
            values = known_values(definitions, node, frame) if node in frame else None
            if values is None or (cells := cells_of(frame[node])).dtype == object:
                yield f"{text}."
            elif wrong := int((~np.isclose(values, cells, rtol=1e-3, atol=1e-3 * cells.std())).sum()):
                yield f"{text}, but the data contradict it in {wrong:,} of {len(frame):,} rows."
            else:
                yield f"{text}, and the data agree."


class _Tests:
    """Robust score tests of what one regression leaves out."""

    def __init__(self, record: Record, regression: Regression) -> None:
        self.record, self.regression = record, regression
        self.table = record.tables[record.table_of(regression.node)]
        self.frame = self.table.frame.iloc[self.table.places[regression.node]]
        self.design = np.column_stack([np.ones(len(self.frame)), regression.design.matrix])
        if regression.regressor is not None:
            self.scores = [(record.residuals[regression.node], np.ones(len(self.frame)))]
            return
        slopes, curvatures = record.likelihoods[regression.node].at_estimates
        if regression.family in ORDINAL:  # The latent variable moves both indexes at once.
            pairs = [(-slopes[0] - slopes[1], curvatures[0, 0] + 2 * curvatures[0, 1] + curvatures[1, 1])]
        else:
            pairs = [(slopes[i], curvatures[i, i]) for i in range(len(regression.coefficients))]
        self.scores = [(slope[0], np.broadcast_to(curvature, slope.shape)[0]) for slope, curvature in pairs]

    def findings(self) -> Iterator[_Finding]:
        regression, node = self.regression, self.regression.node
        read = list(dict.fromkeys(name for term in regression.design.terms for name in names(term)))
        columns = {name: _columns(self.frame[name]) for name in read if name in self.frame}
        for one, other in combinations_with_replacement(columns if regression.regressor is None else (), 2):
            product = np.einsum("ni,nj->nij", columns[one], columns[other]).reshape(len(self.frame), -1)
            if (chance := self._chance(product)) is not None:
                term = f"I({one}**2)" if one == other else f"{one}:{other}"
                yield _Finding(chance, f"The data call for {term} in the equation of {node} ({_p(chance)}).")
        for other in self._strangers():
            if (chance := self._chance(_columns(self.frame[other]))) is not None:
                mend = f"{other} -> {node}"
                if other in self.record.by_node and other not in self._ancestors(node):
                    mend = f"an edge between them, or {other} ~~ {node}"
                yield _Finding(
                    chance,
                    f"The residuals of {node} correlate with {other} ({_p(chance)}), which contradicts the "
                    f"graph. Add {mend}.",
                )

    def _ancestors(self, node: str) -> Sequence[str]:
        return ancestors_first(self.record.open_model.parents, [node])

    def _strangers(self) -> Iterator[str]:
        """The earlier variables of which the graph says that the node's noise is independent."""
        model, node = self.record.open_model, self.regression.node
        order = [*self.record.covariates, *model.terms]
        shared = {name for name in model.parents[node] if name in model.terms and name not in self.frame}
        for other in order[: order.index(node)]:
            if (
                other in self.frame
                and other not in model.parents[node]
                and shared.isdisjoint(self._ancestors(other))
            ):
                yield other

    def _chance(self, columns: np.ndarray) -> float | None:
        """The p-value of adding these columns, or None if the design holds them already."""
        if not 0 < columns.shape[1] <= _MOST_LEVELS or not np.isfinite(columns).all():
            return None
        effects = []
        for slope, curvature in self.scores:
            root = np.sqrt(abs(curvature) * self.regression.weights)[:, None]
            design = self.design / abs(self.design).max(axis=0)
            rest = columns - design @ np.linalg.lstsq(root * design, root * columns, rcond=None)[0]
            effects.append(slope[:, None] * rest[:, rest.std(axis=0) > 1e-7 * abs(columns).max(axis=0)])
        if not (stacked := np.hstack(effects)).size:
            return None
        units = self.table.by_unit(self.regression, stacked)
        total = self.regression.weights @ stacked
        statistic = total @ np.linalg.pinv(units.T @ units, hermitian=True) @ total
        return float(chdtrc(stacked.shape[1], statistic))


def _columns(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        values = cells_of(column)
        return (values - np.nanmean(values))[:, None]
    codes = column.factorize()[0]
    return 1.0 * (codes[:, None] == np.arange(1, min(codes.max(), _MOST_LEVELS + 1) + 1))


def _p(chance: float) -> str:
    return "p < 1e-9" if chance < 1e-9 else f"p = {chance:.1g}"
