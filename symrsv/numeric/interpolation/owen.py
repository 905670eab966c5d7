"""Owen's integral, which gives Shapley's weights without counting a coalition.

Switch each of a player's sisters on with probability t, independently. The player's Shapley value is the
integral, over t from 0 to 1, of the difference that it is then expected to make (Owen, 1972). With m players
that is a polynomial of degree m - 1, so Gauss and Legendre's rule with m/2 points is exact:

>>> owen_rule(players=2, most_points=10)
Rule(points=array([0.5]), weights=array([1.]))

A large game takes far fewer points than that, since the polynomial is smooth except near the two ends.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, roots_legendre

from symrsv.numeric.noise import Array

_PLAYERS_PER_SQUARED_POINT = 0.25
"""The plain rule with q points errs by about exp(-4 q² / m), so this many players give about 1e-7."""
_END_WIDTH = 3
"""Within this many players of none or all, a game may change quickly."""


class Rule(NamedTuple):
    """Points, with weights that add up to 1."""

    points: Array
    weights: Array


@cache
def owen_rule(players: int, most_points: int) -> Rule:
    """The values of t for a game, and their weights."""
    count = min((players + 1) // 2, most_points) or 1
    points, weights = roots_legendre(count)
    if players <= max(2 * count, _PLAYERS_PER_SQUARED_POINT * count**2):
        return Rule((points + 1) / 2, weights / 2)
    # The same rule in log((t + margin) / (1 + margin - t)) crowds its points toward both ends.
    margin = _END_WIDTH / players
    shares = expit(points * np.log1p(1 / margin))
    weights = weights * shares * (1 - shares)
    return Rule(shares * (1 + 2 * margin) - margin, weights / weights.sum())
