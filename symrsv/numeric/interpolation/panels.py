"""Interpolation in one variable: many values of a node, stood in for by a few.

The values are mapped to a coordinate in which whatever follows is smooth. Its range is cut into panels, and
each value is spread over the Chebyshev points of its own panel. Any smooth function of the values is then
the same combination of its values at those points:

>>> values = np.linspace(1, 2, 1000)
>>> kept, matrix = onto_panels(values, points=12, graded=False)
>>> len(kept), bool(np.allclose(matrix @ (1 / kept), 1 / values, rtol=1e-12))
(12, True)

Panels keep the error in proportion to the function's size nearby, which matters for a long product, whose
rare extremes dwarf its usual values.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from symrsv.numeric.noise import Array

_PANEL_WIDTH = 2.0
"""In either coordinate, a pole outside the range lies π off the axis. Each point then gains a factor of 6."""
_SAME = 2.0**-48
"""Values that differ by so small a share differ only in their rounding."""


def onto_panels(values: Array, points: int, graded: bool) -> tuple[Array, csr_array]:
    """The values kept, and the matrix whose rows give each of ``values`` in terms of those.

    Values of one sign are taken in logarithms, which suits poles at 0. Otherwise, or if ``graded``, the two
    extremes are kept as they are and the panels shrink toward them, which suits a pole anywhere outside.
    """
    low, high = values.min(), values.max()
    if not graded and (low > 0 or high < 0):
        kept, columns, shares = _spread(np.log(np.abs(values)), points)
        return np.sign(low) * np.exp(kept), _matrix(columns, shares, len(kept))
    is_low, is_high = values - low <= _SAME * abs(low), high - values <= _SAME * abs(high)
    inside = ~(is_low | is_high)
    columns, shares = np.zeros((len(values), points), int), np.zeros((len(values), points))
    columns[is_high, 0], shares[~inside, 0] = 1, 1
    kept = np.array([low, high])
    if inside.any():
        odds, places, shares[inside] = _spread(
            np.log((values[inside] - low) / (high - values[inside])), points
        )
        columns[inside] = places + 2
        kept = np.concatenate([kept, low * expit(-odds) + high * expit(odds)])
    return kept, _matrix(columns, shares, len(kept))


def _spread(coordinates: Array, points: int) -> tuple[Array, Array, Array]:
    """The Chebyshev points of the panels in use, and each coordinate's places and shares among them."""
    start, span = coordinates.min(), max(np.ptp(coordinates), _SAME)
    count = int(np.ceil(span / _PANEL_WIDTH))
    scaled = (coordinates - start) * (count / span)
    panels = np.minimum(scaled.astype(int), count - 1)
    is_used = np.bincount(panels) > 0
    chebyshev = (1 - np.cos(np.linspace(0, np.pi, points))) / 2
    # The barycentric formula. A coordinate that hits a point gives that point all its weight.
    signs = (-1.0) ** np.arange(points)
    signs[[0, -1]] /= 2
    shares = signs / ((scaled - panels)[:, None] - chebyshev + 1e-100)
    shares /= shares.sum(axis=1, keepdims=True)
    kept = start + (np.flatnonzero(is_used)[:, None] + chebyshev).ravel() * (span / count)
    return kept, (np.cumsum(is_used)[panels, None] - 1) * points + np.arange(points), shares


def _matrix(columns: Array, shares: Array, kept: int) -> csr_array:
    rows, points = shares.shape
    starts = np.arange(0, shares.size + 1, points)
    return csr_array((shares.ravel(), columns.ravel(), starts), shape=(rows, kept))
