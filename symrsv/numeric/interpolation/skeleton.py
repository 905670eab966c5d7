"""Choosing a few states from which all the others can be interpolated.

Each state is a column of features. QR with pivoting picks, again and again, the column that those picked so
far explain worst (Cheng, Gimbutas, Martinsson and Rokhlin, 2005). Three points settle any quadratic:

>>> x = np.linspace(0, 1, 50)
>>> features = np.stack([1 + x, x**2, (1 - x) ** 2])
>>> found = skeleton(features, tolerances=1e-10, most=10, rng=np.random.default_rng(0))
>>> len(found.kept), bool(np.allclose(found.matrix @ features.T[found.kept], features.T))
(3, True)
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr, solve_triangular

from symrsv.core.budget import spend
from symrsv.numeric.arithmetic import ROUNDING
from symrsv.numeric.noise import Array

_SPARE_MIXTURES = 8


class Skeleton(NamedTuple):
    kept: Array
    """The states picked. The first state always is."""
    matrix: Array
    """A row for each state, which gives it as a combination of those. Each row adds up to 1."""
    residual: float
    """What is left unexplained, in units of the tolerances."""


def skeleton(features: Array, tolerances: Array, most: int, rng: np.random.Generator) -> Skeleton:
    """States that give each feature of the others to within its tolerance, as a share of its variation.

    If that takes more than ``most`` states beside the first, they are the best so many.
    """
    count, states = features.shape
    if states == 1:
        return Skeleton(np.zeros(1, int), np.ones((1, 1)), 0.0)
    mixtures = min(count, most + _SPARE_MIXTURES)
    spend(150 + states * (count * (6 + mixtures / 12) + mixtures * min(mixtures, states) / 3) / 1500)
    changes = features[:, 1:] - features[:, :1]
    rounding = 2 * ROUNDING * np.abs(features[:, 0]) + 1e-290
    scales = np.maximum(tolerances * np.abs(changes).max(axis=1), rounding)
    # Random mixtures of the features keep even what only one of them shows, and are quicker to factorise.
    changes = rng.standard_normal((mixtures, count)) / (scales * np.sqrt(count * mixtures)) @ changes
    # Two runs that picked the same states would make the same error, so each favours different ones.
    favour = rng.uniform(0.3, 1, states - 1)
    triangle, order = qr(changes * favour, mode="r", pivoting=True, overwrite_a=True, check_finite=False)
    residuals = np.append(np.abs(np.diag(triangle)), 0)
    rank = min(most, int(np.argmax(residuals <= 1)))
    picked = order[:rank]
    matrix = np.zeros((states, rank + 1))
    if rank:
        solved = solve_triangular(triangle[:rank, :rank], triangle[:rank], check_finite=False)
        matrix[order + 1, 1:] = solved.T * favour[picked] / favour[order, None]
    matrix[:, 0] = 1 - matrix.sum(axis=1)
    return Skeleton(np.append(0, picked + 1), matrix, float(residuals[rank]))
