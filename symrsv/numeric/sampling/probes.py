"""A look at a few worlds ahead of a run, for the errors that the samples' own spread cannot show.

Those are rounding, events too rare to have been drawn, and a quantile that lies too near a jump.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from symrsv.errors import Error
from symrsv.model.problem import ROOT, Quantile
from symrsv.numeric.arithmetic import ROUNDING
from symrsv.numeric.functionals import unresolved_jump
from symrsv.numeric.noise import ROW, Array, Noise
from symrsv.numeric.sampling.costs import Cost
from symrsv.numeric.sampling.moments import Moments
from symrsv.numeric.worlds import Masks, Worlds

_TAILS = 10.0 ** -np.arange(2, 13)
"""How far into each draw's tails to look."""
_WORLDS, _DRAWS, _SLOTS = 16, 64, 32
_OUTLIER = 20
"""A value this many times the usual reach is an event of its own, which the spread does not account for."""
_RULE_OF_THREE = 3 / 1.96
"""An event that n samples never met has a probability below 3/n, with 95% confidence."""
_LARGEST_BATCH = 2**18


@dataclass(frozen=True)
class Probe:
    size: float
    """The largest value, which sets the rounding error."""
    reach: float
    """How far a world usually lies from the background."""
    outliers: Array
    """How far one can lie where a draw is out in each of the tails."""
    jump: float


class Doubts:
    """For each of ``count`` quantities, what probes found."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.size, self.event, self.jump = np.zeros((3, count))
        self.outliers = np.zeros((count, len(_TAILS)))
        self.outlier_means = np.zeros_like(self.outliers)

    def add(self, row: int, probe: Probe, leverage: float) -> None:
        """``leverage`` is the share of an event's size that a sample takes on: 0 if samples cannot differ."""
        self.size[row] += probe.size
        if leverage:
            self.event[row] += leverage * probe.reach
            self.outliers[row] += leverage * probe.outliers
            # An event first met at one tail is at most as likely as the tail before it.
            self.outlier_means[row] += 10 * _TAILS * probe.outliers
            self.jump[row] += probe.jump / 2

    def sampling_errors(self, moments: Moments) -> Array:
        """The errors that more samples would reduce."""
        unseen = _RULE_OF_THREE / moments.count
        never_differed = moments.spread <= 64 * ROUNDING * self.size
        errors = np.where(never_differed, unseen * self.event, moments.standard_error)
        return np.maximum(errors, np.minimum(self.outlier_means, unseen * self.outliers).max(axis=1))

    def settled(self, means: Array, errors: Array) -> tuple[Array, Array]:
        """The final values and errors, given the errors that more samples would reduce."""
        rounding = 4 * ROUNDING * self.size
        # A value that was not sampled keeps its error of 0, unless a much larger one has swamped its digits.
        shows = (errors > 0) | (rounding > 1e-6 * np.maximum(np.abs(means), 1))
        errors = np.hypot(np.maximum(errors, rounding * shows), self.jump)
        return np.where((errors > 0) & (np.abs(means) <= rounding), 0, means), errors


def probe(worlds: Worlds, rng: np.random.Generator) -> Probe:
    noise = worlds.draw(rng, max(1, _DRAWS // worlds.batch))
    values = np.atleast_2d(worlds.values(_partly_changed(worlds, rng, _WORLDS), noise))
    size, reach = float(np.abs(values).max()), float(np.abs(values - values[0]).max())
    tails = _tail_reach(worlds, rng)
    return Probe(size, reach or size or 1.0, np.where(tails > _OUTLIER * reach, tails, 0), worlds.jump)


def settle_jumps(worlds: Worlds, rng: np.random.Generator, steps: float, count: int) -> None:
    """Enlarge a quantile's batch until it tells the side of each jump, while ``count`` worlds stay cheap."""
    functional = worlds.problem.functional
    if not (isinstance(functional, Quantile) and worlds.is_sampled):
        return
    batch = Cost(worlds.steps(2) + worlds.draw_steps, 0, worlds.batch * (8 + len(worlds.slots)))
    batch.check(steps, f"The {functional} takes {worlds.batch:,} draws of the noise in each world")
    active = _partly_changed(worlds, rng, _WORLDS)
    chosen = [{edge: mask[place] for edge, mask in active.items()} for place in range(_WORLDS)]
    games = [(node, ends) for node, ends in worlds.problem.children.items() if node != ROOT and len(ends) > 1]
    for place in range(2 * _WORLDS if games else 0):
        node, ends = games[place % len(games)]
        chosen.append({(node, end): np.array([[rng.random() < 0.5]]) for end in ends})
    first = worlds.batch
    while True:
        noise, jump = worlds.draw(rng, 1), 0.0
        for world in chosen:
            # The run itself reports an undefined world, if it needs that one.
            with suppress(Error):
                outcomes = np.broadcast_to(worlds.outcomes(world, noise), noise.shape)
                jump = max(jump, unresolved_jump(outcomes, float(functional.level)).item())
        if not jump:
            return
        if 8 * worlds.batch > _LARGEST_BATCH or 2000 * (worlds.steps(count) + worlds.draw_steps) > steps:
            worlds.batch, worlds.jump = first, jump
            return
        worlds.batch *= 8


def _partly_changed(worlds: Worlds, rng: np.random.Generator, count: int) -> Masks:
    """Worlds from the background to the foreground, in which ever more of the sources have changed."""
    share = np.linspace(0, 1, count)
    return {(ROOT, end): (rng.random(count) < share)[:, None, None] for end in worlds.problem.children[ROOT]}


def _tail_reach(worlds: Worlds, rng: np.random.Generator) -> Array:
    """For each tail, the most that the change moves the functional's summand with one draw out there."""
    functional, reach = worlds.problem.functional, np.zeros(len(_TAILS))
    free = [slot for slot in worlds.random_slots if slot != ROW and worlds.source.is_prior([slot])]
    if not free or isinstance(functional, Quantile):
        return reach
    pinned = np.repeat(rng.permutation(free)[:_SLOTS], 8)
    usual = worlds.source.draw(rng, worlds.slots, (1, len(pinned))).scores
    extremes = np.resize([1, -1], len(pinned)) * ndtri(_TAILS / 2)[:, None]
    active = _partly_changed(worlds, rng, 3)
    # An equation may be undefined far out, as the log of a normal is, and serve well short of there.
    for depth in range(len(_TAILS), 0, -3):
        scores = {
            slot: np.where(pinned == slot, extremes[:depth], usual[slot]) for slot in set(pinned.tolist())
        }
        with suppress(Error), np.errstate(all="ignore"):
            outcomes = worlds.outcomes(active, Noise({**usual, **scores}))
            outcomes = np.broadcast_to(outcomes, (3, depth, len(pinned)))
            if functional == "variance":
                outcomes = (outcomes - np.median(outcomes[:, :1], axis=-1, keepdims=True)) ** 2
            reach[:depth] = np.nan_to_num(np.abs(outcomes - outcomes[0]).max(axis=(0, 2)))
            break
    return reach
