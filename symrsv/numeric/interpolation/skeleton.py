"""Choosing a few rows of a matrix from which all the others can be interpolated.

Here the rows are states and the columns are their features. QR with pivoting picks, again and again, the
state that those picked so far explain worst (Cheng, Gimbutas, Martinsson and Rokhlin, 2005).

>>> x = np.linspace(0, 1, 50)[:, None]
>>> features = np.hstack([1 + x, x**2, (1 - x) ** 2])
>>> found = skeleton(features, tolerance=1e-10, most=10, rng=np.random.default_rng(0))
>>> len(found.kept), bool(np.allclose(found.matrix @ features[found.kept], features))
(3, True)
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr, solve_triangular

from symrsv.core.budget import spend
from symrsv.numeric.arithmetic import ROUNDING
from symrsv.numeric.noise import Array

_SPARE_COLUMNS = 8


class Skeleton(NamedTuple):
    kept: Array
    """The rows picked. The first row always is."""
    matrix: Array
    """Each row as a combination of those, with coefficients that add up to 1."""
    residual: float
    """How much of the features' variation is left unexplained."""


def skeleton(features: Array, tolerance: float, most: int, rng: np.random.Generator) -> Skeleton:
    """Rows that give all the others to within ``tolerance``, or else the best ``most`` beside the first."""
    rows, columns = features.shape
    if rows == 1:
        return Skeleton(np.zeros(1, int), np.ones((1, 1)), 0.0)
    mixed = min(columns, most + _SPARE_COLUMNS)
    spend(120 + rows * (columns * (8 + mixed / 10) + mixed * min(mixed, rows) / 1.5) / 1000)
    changes = features[1:] - features[0]
    # Each feature counts the same, unless it varies so little that its rounding would show.
    noise = 2 * ROUNDING * np.abs(features).max(axis=0) / tolerance
    changes /= np.maximum(np.abs(changes).max(axis=0), noise) + np.finfo(float).tiny
    # Random mixtures of the features keep even what only one of them shows, and are quicker to factorise.
    changes = changes @ rng.standard_normal((columns, mixed)) / np.sqrt(columns * mixed)
    # Two runs that picked the same rows would make the same error, so each favours different ones.
    favour = rng.uniform(0.3, 1, rows - 1)
    triangle, order = qr(changes.T * favour, mode="r", pivoting=True, overwrite_a=True, check_finite=False)
    residuals = np.append(np.abs(np.diag(triangle)), 0)
    rank = min(most, int(np.argmax(residuals <= tolerance)))
    picked = order[:rank]
    matrix = np.zeros((rows, rank + 1))
    if rank:
        solved = solve_triangular(triangle[:rank, :rank], triangle[:rank], check_finite=False)
        matrix[order + 1, 1:] = solved.T * favour[picked] / favour[order, None]
    matrix[:, 0] = 1 - matrix.sum(axis=1)
    return Skeleton(np.append(0, picked + 1), matrix, float(residuals[rank]))
