"""Rare events in a model's noise that move its outcome far: finding them, and tilting the noise toward them.

An event matters to a run that never meets it if it is much larger than the samples' spread. So a point's
*height* is how far it moves a difference of worlds from its usual value, in units of the usual departure. The
search in `search` starts from points that are higher than a parabola would make them.
"""

from contextlib import suppress

import numpy as np
from scipy.special import log_ndtr, logsumexp

from symrsv.errors import ModelError, UndefinedValue
from symrsv.model.problem import RATIO_SCALES
from symrsv.numeric.analysis import score_degrees
from symrsv.numeric.noise import Array, Gate, Noise
from symrsv.numeric.sampling.gates import GATE_POINTS, open_gates
from symrsv.numeric.sampling.search import Search
from symrsv.numeric.worlds import Masks, Worlds

_OUTLYING = 4
"""The height from which a point is an event. The unit is about two standard deviations."""
_PILOT = 256
_FEWEST_POINTS, _MOST_POINTS = 512, 2048
_EXPLORING_STEPS, _GATE_STEPS = 30_000, 500_000
_TILT_CALLS = 80
_TILTED_BATCH = 8
_LADDER = np.array([2.0, 3, 4, 5, 6, 8, 10, 12, 16, 20])
_MOST_LADDERS = 64
_SLIVER = 0.01


def tilt_toward_rare_events(worlds: Worlds, active: Masks, rng: np.random.Generator, steps: float) -> float:
    """Give the worlds a tilt, if rare events matter. Returns the size of any that the tilt cannot reach."""
    slots = worlds.source.plain_slots(worlds.slots)
    if not slots or _is_tame(worlds):
        return 0
    search = Search(slots, worlds.cells, rng)
    with np.errstate(all="ignore"):
        heights = _Heights(worlds, active, search)
        affordable = int(min(_EXPLORING_STEPS, steps / 100) / heights.steps)
        count = min(max(affordable, _FEWEST_POINTS), _MOST_POINTS)
        points, scales = search.explore(count, spare=10 * affordable)
        hidden = open_gates(
            heights.gates, points[:, :count], rng, min(steps / 10, _GATE_STEPS) / heights.gate_steps
        )
        hidden, unseen = _without_slivers(heights, hidden)
        points = np.hstack([points, hidden])
        log_heights = heights(points)
        surprise = log_heights / heights.power - np.log(
            _OUTLYING * np.pad(scales, (0, hidden.shape[1]), constant_values=2) ** 2
        )
        found = np.argsort(-surprise, kind="stable")[: np.count_nonzero(surprise > 0)]
        if not len(found):
            return unseen
        _check_tails(worlds, heights, search)
        if _TILT_CALLS * (worlds.call_steps + count // 8 * heights.steps) > steps / 2:
            return max(unseen, heights.largest_departure(points[:, found]))
        tilt = search.tilt(heights, points[:, found], log_heights[found], count // 8)
        tilt.anchor = heights.ordinary

        _, log_ratios, log_heights = search.try_out(tilt, heights, count // 2)
        if np.count_nonzero(log_heights > -np.inf) < 4:
            return max(unseen, heights.largest_departure(points[:, found]))
        # The events' share of a sample's variance, without the tilt.
        if logsumexp(2 * log_heights + log_ratios) - np.log(len(log_ratios)) > np.log(0.05):
            # A batch should hold a few events' worth, or a short run could not tell its own spread.
            log_weights = log_heights + log_ratios
            draws_per_event = len(log_weights) * np.exp(
                logsumexp(2 * log_weights) - 2 * logsumexp(log_weights)
            )
            worlds.tilt, worlds.batch = tilt, max(worlds.batch, _TILTED_BATCH, int(draws_per_event))
    return unseen


def _is_tame(worlds: Worlds) -> bool:
    """Whether what is averaged is at most a parabola in normal draws, which can hide no event."""
    problem = worlds.problem
    degree = score_degrees(problem.equations, set(worlds.slots))[problem.outcome]
    return degree is not None and degree <= (1 if problem.functional == "variance" else 2)


class _Heights:
    """The logarithm of each point's height if it is an event, and otherwise -inf."""

    def __init__(self, worlds: Worlds, active: Masks, search: Search) -> None:
        self.worlds, self.active, self.search = worlds, active, search
        self.power = 2 if worlds.problem.functional == "variance" else 1
        self.pool = worlds.source.by_rejection(search.rng, worlds.slots, (_PILOT, 1))
        """Draws of the noise that the search cannot move."""
        pilot = search.plain(_PILOT)
        rows, _ = self._rows(pilot)
        rows = np.where(np.isfinite(rows), rows, 0)
        self.steps = (len(rows) * worlds.nanoseconds + 40 * len(search.slots)) / 1000
        self.usual = np.median(rows, axis=1, keepdims=True)
        units = np.quantile(np.abs(rows - self.usual), 0.97, axis=1, keepdims=True)
        units[units <= 1e-11 * np.abs(rows).max()] = 0
        if worlds.problem.functional not in RATIO_SCALES:
            units[1:][units[1:] == 0] = units[1:].max(initial=0)
        self.log_units = np.log(units + 1e-300)
        self.ordinary = pilot[:, (np.log(np.abs(rows - self.usual)) - self.log_units).max(axis=0).argmin()]
        """The point with the least height."""
        self.gate_steps = worlds.call_steps + GATE_POINTS * self.steps

    def __call__(self, points: Array) -> Array:
        log_heights = self.unbounded(points)
        return np.where(
            np.isfinite(log_heights) & (log_heights > self.power * np.log(_OUTLYING)), log_heights, -np.inf
        )

    def unbounded(self, points: Array) -> Array:
        """The same for any point, with +inf for an overflow."""
        return self.power * (np.log(self._departures(points)) - self.log_units).max(axis=0)

    def largest_departure(self, points: Array) -> float:
        departures = self._departures(points)
        return float(departures[np.isfinite(departures)].max(initial=0))

    def gates(self, points: Array) -> list[Gate]:
        """Those of the background and the foreground."""
        noise = self._noise(points)
        gates = noise.gates = []
        with suppress(ModelError):
            self.worlds.outcomes({}, noise, checked=False)
        return gates

    def _noise(self, points: Array) -> Noise:
        scores = self.worlds.source.completed(dict(zip(self.search.slots, points[..., None], strict=True)))
        count = len(points.T)
        places = self.search.rng.integers(_PILOT, size=count)
        return Noise(scores | {slot: drawn[places] for slot, drawn in self.pool.items()}, (count, 1))

    def _departures(self, points: Array) -> Array:
        rows, sizes = self._rows(points)
        departures = np.abs(rows - self.usual)
        return np.where(departures >= 1e-11 * sizes, departures, 0)  # less is rounding, and nan is no event

    def _rows(self, points: Array) -> tuple[Array, Array]:
        """The background's outcome and each world's difference from it, and the largest outcome."""
        worlds, count = self.worlds, points.shape[1]
        outcomes = np.full((max(map(len, self.active.values()), default=1), count), np.nan)
        with suppress(ModelError):  # A user's function may refuse inputs that no run would give it.
            outcomes[:] = worlds.unchecked_outcomes(self.active, self._noise(points))
        sizes = np.fmax.reduce(np.abs(outcomes), axis=0)
        if worlds.problem.functional not in RATIO_SCALES:  # on which each level counts against itself
            outcomes[1:] -= outcomes[0]
            return outcomes, sizes
        return outcomes, np.abs(outcomes)


def _without_slivers(heights: _Heights, points: Array) -> tuple[Array, float]:
    """The points whose events are wide enough for a tilt, and the size of the largest other event."""
    if not points.size:
        return points, 0
    search, points = heights.search, points[:, heights(points) > -np.inf]
    if not points.size:
        return points, 0
    is_continuous = np.array([[slot not in search.cells] for slot in search.slots])
    around = np.repeat(points, 8, axis=1) + _SLIVER * is_continuous * search.plain(8 * points.shape[1])
    is_wide = (heights(around) > -np.inf).reshape(-1, 8).any(axis=1)
    return points[:, is_wide], 0 if is_wide.all() else heights.largest_departure(points[:, ~is_wide])


def _check_tails(worlds: Worlds, heights: _Heights, search: Search) -> None:
    """Refuse a functional to which one draw adds no less, the further out in its tail it is."""
    places = [place for place, slot in enumerate(search.slots) if slot not in search.cells][:_MOST_LADDERS]
    if not places:
        return
    points = np.repeat(search.plain(2 * len(places))[..., None], len(_LADDER), axis=-1)
    for ladder, place in enumerate(places):
        points[place, 2 * ladder : 2 * ladder + 2] = _LADDER, -_LADDER
    log_heights = heights.unbounded(points.reshape(len(points), -1)).reshape(-1, len(_LADDER))
    for log_shares in log_heights + log_ndtr(-_LADDER):
        last = log_shares[log_shares < np.inf][-3:]
        if len(last) == 3 and last.min() > -10 and np.diff(last).min() > -0.5:
            moment = "variance" if heights.power == 2 else "mean"
            raise UndefinedValue(
                f"The tails of {worlds.problem.outcome} are so heavy that its {moment} is infinite, or rests "
                "on events too rare to sample. Explain a quantile, as with functional=Quantile(0.5)."
            )
