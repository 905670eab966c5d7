"""Shapley values of games that are given as arrays of worths.

An array has one axis of length 2 for each player: out of the coalition, then in it. Its last axis runs over
independent games, such as draws of the noise. The entries are floats, or SymPy expressions.

>>> worths = np.array([[[0.0], [1.0]], [[2.0], [7.0]]])
>>> [value.item() for value in shapley_values(worths)]
[4.0, 3.0]
"""

import numpy as np
import sympy

from symrsv.exact.shapley import weight


def shapley_values(worths: np.ndarray) -> list[np.ndarray]:
    """Each player's value in each game."""
    players, games = worths.ndim - 1, worths.shape[-1]
    weights = _coalition_weights(players - 1, worths.dtype)
    values = []
    for player in range(players):
        pairs = worths.reshape(2**player, 2, -1, games)
        values.append(_weighted_sum((pairs[:, 1] - pairs[:, 0]).reshape(-1, games), weights))
    return values


def average_over_coalitions(worths: np.ndarray, players: int) -> np.ndarray:
    """The mean over the last players, with Shapley's weights for the coalitions that another player joins."""
    coalitions = worths.reshape(*worths.shape[: -players - 1], 2**players, -1)
    return _weighted_sum(coalitions, _coalition_weights(players, worths.dtype))


def _coalition_weights(others: int, dtype: np.dtype) -> np.ndarray:
    """The chance that each coalition of the other players precedes one player."""
    sizes = np.zeros(1, np.int8)
    for _ in range(others):
        sizes = np.concatenate([sizes, sizes + 1])
    ratios = [weight(size, others + 1) for size in range(others + 1)]
    number = sympy.Rational if dtype.hasobject else int.__truediv__
    return np.array([number(int(ratio.p), int(ratio.q)) for ratio in ratios], dtype)[sizes]


def _weighted_sum(worths: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The sum over the last axis but one."""
    terms = worths * weights[:, None]
    if not terms.dtype.hasobject:
        return terms.sum(axis=-2)
    # SymPy adds many terms at once much faster than one by one.
    rows = np.moveaxis(terms, -2, -1)
    sums = [sympy.Add(*row) for row in rows.reshape(-1, len(weights))]
    return np.array(sums, dtype=object).reshape(rows.shape[:-1])
