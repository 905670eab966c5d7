"""One covariance for several fits on the same rows.

Two mediators fitted to the same people err together. Each fit keeps its own covariance V = L·Lᵀ, robust or
clustered as it may be. Its rows' influences on its estimates, divided by L and made orthonormal, are the
columns of T. Then the covariance between the fits a and b is La·Taᵀ·Tb·Lbᵀ, and the whole is still positive
semidefinite.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from symrsv.fitting.equations import loading_name
from symrsv.fitting.record import Record


class _Part(NamedTuple):
    names: list[str]
    table: int
    covariance: np.ndarray
    influence: np.ndarray
    """One row for each independent unit."""


def square_root(covariance: np.ndarray) -> np.ndarray:
    """An L with L·Lᵀ equal to the covariance, and no more columns than its rank."""
    errors = np.sqrt(abs(covariance.diagonal()))
    scales = np.where(errors > 0, errors, 1)
    variances, axes = np.linalg.eigh(covariance / np.outer(scales, scales))
    kept = variances > 1e-14
    return errors[:, None] * axes[:, kept] * np.sqrt(variances[kept])


def joint_covariance(record: Record) -> dict[tuple[str, str], float]:
    """The covariance of each two parameters that were fitted to one table."""
    parts = list(_parts(record))
    blocks = [(part, part, part.covariance) for part in parts]
    standardised = [_standardised(part) for part in parts] if len(parts) > 1 else []
    for (one, (root, units)), (other, (other_root, other_units)) in combinations(
        zip(parts, standardised, strict=False), 2
    ):
        if one.table == other.table:
            between = root @ (units.T @ other_units) @ other_root.T
            blocks += [(one, other, between), (other, one, between.T)]
    return {
        (row, column): value
        for one, other, matrix in blocks
        for row, values in zip(one.names, matrix.tolist(), strict=True)
        for column, value in zip(other.names, values, strict=True)
    }


def _standardised(part: _Part) -> tuple[np.ndarray, np.ndarray]:
    root, errors = square_root(part.covariance), np.sqrt(part.covariance.diagonal())
    scales = np.where(errors > 0, errors, 1)
    units = part.influence @ (np.linalg.pinv(root / scales[:, None]) / scales).T
    spreads, axes = np.linalg.eigh(units.T @ units)
    kept = spreads > 1e-12 * spreads.max(initial=0)
    return root, units @ (axes[:, kept] / np.sqrt(spreads[kept]) @ axes[:, kept].T)


def _parts(record: Record) -> Iterator[_Part]:
    for regression in record.regressions:
        if regression.covariance is not None:
            number = record.table_of(regression.node)
            influence = record.tables[number].by_unit(
                regression, record.likelihoods[regression.node].influence()
            )
            yield _Part(regression.parameters, number, regression.covariance, influence)
    for block in record.blocks:
        yield _loadings(record, block)


def _loadings(record: Record, block: list[str]) -> _Part:
    """A row with standardised noise u moves the Cholesky factor L by L times the lower half of uuᵀ - I."""
    pairs = list(zip(*np.tril_indices(len(block)), strict=True))
    names = [loading_name(block[i], block[j]) for i, j in pairs]
    root = np.zeros((len(block), len(block)))
    root[np.tril_indices(len(block))] = [record.centre.values[name][0] for name in names]
    noise = np.linalg.solve(root, np.array([record.residuals[node] for node in block]))
    effects = [
        sum(root[i, k] * (noise[k] * noise[j] if k > j else (noise[j] ** 2 - 1) / 2) for k in range(j, i + 1))
        for i, j in pairs
    ]
    first, number = record.by_node[block[0]], record.table_of(block[0])
    influence = record.tables[number].by_unit(first, np.column_stack(effects) / first.weights.sum())
    return _Part(names, number, influence.T @ influence, influence)
