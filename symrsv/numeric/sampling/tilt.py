"""A *tilt*: a way to draw noise that visits rare events often, with ratios that make up for it.

Suppose that a loss of 1e7 needs three draws of ``Bernoulli(0.01)`` at once. A plain run of 100,000 samples
most likely never meets it, and misses a mean of 10. Under a tilt, half the draws are plain, and in the other
half each of the three is 1 most of the time. A draw with the loss then counts for about 1/400,000 of a plain
one, which is the ratio of its true density to the tilted one.

A tilt is a mixture of *components*. In each, the slots are independent, and a slot's scores are split into
bins, which have the component's probabilities and the normal shape within. So every tilt is without bias, and
with its plain half no ratio is above 2. That is the defensive mixture of Hesterberg (1995).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from symrsv.numeric.cells import FAR, Cells, log_probability_between, scores_between
from symrsv.numeric.noise import Array

_RISING = np.concatenate([[0.5, 1], np.sqrt(np.arange(2, FAR**2, 2))])
_GRID = np.concatenate([[-np.inf], -_RISING[::-1], [0], _RISING, [np.inf]])
"""Each bin of a tail has about 1/e of the probability of the one before."""
_SPREAD = np.exp(-np.abs(np.arange(-60, 61)) / 5)
"""How a bin shares with its neighbours, since a few points do not show where a region ends."""
_MOST_GROUPS = 24
_FAR_OUT = 2
_EVIDENCE = 6
"""The log likelihood ratio at which points count as too far from a shifted normal to be one."""


@dataclass(frozen=True)
class _Bins:
    """One slot's bins. The tables have one row for each component."""

    edges: Array
    ends: Array
    """The running total of the bins' probabilities, through all rows, each of which adds 1."""
    log_gains: Array
    """The logarithm of a bin's probability over its true one."""

    @classmethod
    def of(cls, edges: Array, tables: Array) -> "_Bins":
        return cls(edges, np.cumsum(tables), np.log(tables) - log_probability_between(edges[:-1], edges[1:]))

    def draw(self, rng: np.random.Generator, components: Array) -> Array:
        size = len(self.edges) - 1
        places = np.searchsorted(self.ends, components + rng.random(len(components))) - components * size
        places = places.clip(0, size - 1)
        return scores_between(rng, self.edges[places], self.edges[places + 1])


class Tilt:
    """The tilt that is fitted to some walks through the rare events.

    ``walks`` has one axis for the moments at which they were seen, one for the ``slots``, and one for the
    walks. Each walk has a logarithm of its event's size in ``log_heights``.
    """

    def __init__(
        self, slots: Sequence[int], cells: Mapping[int, Cells], walks: Array, log_heights: Array
    ) -> None:
        groups = [np.arange(walks.shape[-1]), *_groups(walks.mean(axis=0), log_heights)]
        self.shares = np.array([0.125, 0.125, *[0.25 / len(groups[1:])] * len(groups[1:])])
        """Each component's probability. The other half is plain."""
        self.anchor = np.zeros(len(slots))
        """An ordinary point, from which a run measures the departures that the ratios weight."""
        self.bins: dict[int, _Bins] = {}
        for place, slot in enumerate(slots):
            scores = walks[:, place]
            edges = _edges(scores, cells.get(slot))
            plain = _normal(edges, 0)
            # Walks that have not spread out look like a histogram, so all of them get a mere shift too.
            tables = [_shifted(scores, edges), *(_table(scores[:, group], edges, plain) for group in groups)]
            if any(table is not None for table in tables):
                self.bins[slot] = _Bins.of(edges, np.array([plain if t is None else t for t in tables]))
        self.steps = 0.2 + len(self.bins) * (0.2 + 0.005 * len(groups))
        """The work of one draw."""

    def redraw(self, rng: np.random.Generator, slots: Sequence[int], points: Array) -> Array:
        """Tilt plain ``points``, with one row for each slot, in place. Returns the logs of their ratios."""
        components = np.cumsum(self.shares).searchsorted(rng.random(size=len(points.T)))
        tilted = components < len(self.shares)
        for slot, scores in zip(slots, points, strict=True):
            if bins := self.bins.get(slot):
                scores[tilted] = bins.draw(rng, components[tilted])
        return _log_ratios(self._log_gains(slots, points))

    def learn(self, slots: Sequence[int], points: Array, log_heights: Array) -> None:
        """Move the shares toward the components that gave the weighty ones among some tilted points.

        This is a step of population Monte Carlo (Cappé and others, 2008). Each component keeps a part of its
        share, as the points may have missed its events.
        """
        log_gains = self._log_gains(slots, points)
        log_credits = log_gains + 2 * _log_ratios(log_gains) + log_heights
        credits = np.exp(log_credits - log_credits.max()).sum(axis=1)
        self.shares = 0.6 * self.shares + 0.2 * credits / credits.sum()

    def _log_gains(self, slots: Sequence[int], points: Array) -> Array:
        """The logarithm of each component's share and density at each point, over the true density."""
        log_gains = np.repeat(np.log(self.shares)[:, None], points.shape[1], axis=1)
        for slot, scores in zip(slots, points, strict=True):
            if bins := self.bins.get(slot):
                log_gains += bins.log_gains[:, np.searchsorted(bins.edges, scores) - 1]
        return log_gains


def _log_ratios(log_gains: Array) -> Array:
    highest = np.maximum(log_gains.max(axis=0), 0)
    return -highest - np.log(0.5 * np.exp(-highest) + np.exp(log_gains - highest).sum(axis=0))


def _groups(points: Array, log_heights: Array) -> list[Array]:
    """The walks, by the slots and sides on which each is far out. The weightiest groups come first."""
    sizes = np.abs(points)
    extremes = np.where(sizes >= np.minimum(sizes.max(axis=0), _FAR_OUT), points, 0)
    labels = np.unique(np.sign(extremes), axis=1, return_inverse=True)[1].ravel()
    groups = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    importance = log_heights - (extremes**2).sum(axis=0) / 2
    return sorted(groups, key=lambda group: -np.logaddexp.reduce(importance[group]))[:_MOST_GROUPS]


def _edges(scores: Array, cells: Cells | None) -> Array:
    """The grid, and the ends of the cells that the scores visit."""
    if cells is None:
        return _GRID
    ends = np.concatenate([[-np.inf], cells.edges, [np.inf]])
    above = np.searchsorted(ends, scores.ravel())
    edges = np.unique(np.concatenate([_GRID, ends[above - 1], ends[above]]))
    return edges[np.concatenate([[True], np.diff(edges) > 1e-13])]


def _normal(edges: Array, mean: float) -> Array:
    return np.exp(log_probability_between(edges[:-1] - mean, edges[1:] - mean)) + 1e-300


def _shifted(scores: Array, edges: Array) -> Array | None:
    """The bins' probabilities under a normal with the scores' mean, or None if that may well be 0."""
    mean = float(scores.mean())
    return _normal(edges, mean) if abs(mean) * np.sqrt(scores.shape[1]) > 2.2 else None


def _table(scores: Array, edges: Array, plain: Array) -> Array | None:
    """The bins' probabilities for one slot of some walks, or None if they look like plain draws.

    Every needless departure from the normal adds noise to the ratios. So this takes the simplest that fits:
    the normal itself, a shifted normal, or the histogram.
    """
    count, simpler = scores.shape[1], _shifted(scores, edges)
    shifted = plain if simpler is None else simpler
    seen = np.bincount(np.searchsorted(edges, scores.ravel()) - 1, minlength=len(shifted)) / scores.size
    excess = seen > 2 * shifted
    if count * np.sum(seen[excess] * np.log(seen[excess] / shifted[excess])) < _EVIDENCE:
        return simpler
    spread = np.convolve(seen * excess, _SPREAD / _SPREAD.sum(), "same")
    table = 0.85 * (seen + 0.25 * (spread - seen * excess)) + 0.15 * shifted
    return table / table.sum()
