"""A look at a few worlds ahead of a run, for what the samples' own spread cannot show.

That is rounding, events too rare to be drawn, and a quantile that lies too near a jump. The look also sets
how the noise is drawn: the tilt toward rare events, and the size of a batch.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from symrsv.errors import TooLarge
from symrsv.model.problem import RATIO_SCALES, ROOT, Edge, Problem, Quantile
from symrsv.numeric import functionals
from symrsv.numeric.arithmetic import ROUNDING
from symrsv.numeric.noise import SALT, Array, Noise
from symrsv.numeric.sampling.rare import tilt_toward_rare_events
from symrsv.numeric.worlds import Masks, Worlds

_SOURCE_WORLDS, _PATH_WORLDS = 8, 8
_DRAWS, _SALTS = 64, 16
_LARGEST_BATCH = 2**18
_PILOT_BATCH = 4096
_RELATIVE_VARIANCE = 1e-3
"""That of a batch's mean on a ratio scale. The bias that is left in its logarithm is about its square."""


@dataclass(frozen=True)
class Probe:
    """What a look at some worlds found, in the functional's units."""

    rounding: float
    """The rounding error of a difference of worlds."""
    is_alike: bool
    """Whether the worlds' outcomes come by the same steps, so that even their rounding errors agree."""
    reach: float
    """How far a world usually lies from the background."""
    unseen: float
    """The size of an event that was found, but that even a tilt seldom draws."""
    jump: float
    """For a quantile, the size of a jump so near its level that a batch cannot tell the side."""


def probe(worlds: Worlds, active: Masks, rng: np.random.Generator, steps: float, count: int) -> Probe:
    """Look at the ``active`` worlds, the background first, and fit the way that noise is drawn to them.

    The run has ``steps`` of work, and needs about ``count`` worlds for each sample.
    """
    functional, jump, unseen = worlds.problem.functional, 0.0, 0.0
    if worlds.is_sampled and isinstance(functional, Quantile):
        jump = _settle_jumps(worlds, float(functional.level), active, rng, steps, count)
    elif worlds.is_sampled:
        unseen = tilt_toward_rare_events(worlds, active, rng, steps)
        if functional in RATIO_SCALES:
            _settle_ratio_batch(worlds, active, rng)
    values = np.atleast_2d(worlds.values(active, worlds.draw(rng, max(1, _DRAWS // worlds.batch))))
    with np.errstate(all="ignore"):
        size, reach = float(np.abs(values).max()), float(np.abs(values - values[0]).max())
        rounding = functionals.moved_by(functional, values, simulated_rounding(worlds, active, rng))
        unseen = functionals.moved_by(functional, values, unseen)
    return Probe(4 * ROUNDING * size + rounding, not rounding, reach or size or 1.0, unseen, jump)


def telling_worlds(problem: Problem, games: Collection[str], rng: np.random.Generator) -> Masks:
    """The background, the foreground, and some of the worlds that the ``games`` of a flow need.

    In some, only a share of the sources has changed. In the others, each node on a random path from the root
    has only some of its edges active.
    """
    children, sources = problem.children, [(ROOT, source) for source in problem.children[ROOT]]
    idle: list[frozenset[Edge]] = [frozenset(sources), frozenset()]
    for share in np.linspace(0, 1, _SOURCE_WORLDS)[1:-1]:
        idle.append(frozenset(edge for edge in sources if rng.random() < share))
    for _ in range(_PATH_WORLDS if sources else 0):
        node, edges = ROOT, []
        while ends := [end for end in children[node] if node in games]:
            following, share, is_last = ends[rng.integers(len(ends))], rng.random(), rng.random() < 0.25
            if len(ends) > 1:
                edges += [
                    (node, end) for end in ends if rng.random() < share and (is_last or end != following)
                ]
                if is_last and node != ROOT:
                    break
            node = following
        idle.append(frozenset(edges))
    idle = list(dict.fromkeys(idle))
    masks = {edge: np.ones((len(idle), 1, 1), bool) for edge in frozenset().union(*idle)}
    for place, world in enumerate(idle):
        for edge in world:
            masks[edge][place] = False
    return masks


def simulated_rounding(worlds: Worlds, active: Masks, rng: np.random.Generator) -> float:
    """How far rounding moves an outcome: for a mean, its difference from the background's."""
    shape = (_SALTS * (2 if worlds.random_slots else 1), 1)
    scores = dict(worlds.source.draw(rng, worlds.slots, shape).scores)
    salts = rng.integers(2**64, size=shape, dtype=np.uint64)
    plain, shaken = (
        np.atleast_2d(worlds.unchecked_outcomes(active, Noise(given, shape)))
        for given in (scores, scores | {SALT: salts})
    )
    errors = shaken - plain
    if worlds.problem.functional == "mean":
        errors = errors - errors[0]
    is_defined = np.isfinite(plain)
    largest = np.abs(plain[is_defined]).max(initial=0)
    # Where rounding can make a value undefined, none of its digits is sure.
    errors = np.where(is_defined, np.where(np.isfinite(errors), np.abs(errors), largest), 0)
    worst = errors.max()
    return float(worst and 2 * worst * np.sqrt(((errors / worst) ** 2).mean(axis=1)).max())


def _settle_jumps(
    worlds: Worlds, level: float, active: Masks, rng: np.random.Generator, steps: float, count: int
) -> float:
    """Enlarge a quantile's batch until it tells the side of each jump, or give the size of the one left."""
    first = worlds.batch
    while True:
        noise = worlds.draw(rng, 1)
        jump = max(
            functionals.unresolved_jump(row, level).item() for row in _each_world(worlds, active, noise)
        )
        if not jump:
            return 0
        if 8 * worlds.batch > _LARGEST_BATCH or 2000 * (worlds.steps(count) + worlds.draw_steps) > steps:
            worlds.batch = first
            return jump
        worlds.batch *= 8


def _settle_ratio_batch(worlds: Worlds, active: Masks, rng: np.random.Generator) -> None:
    """Make a batch large enough that its mean is near the true one, against which its logarithm bends."""
    functional, worlds.batch = worlds.problem.functional, _PILOT_BATCH
    noise, spread = worlds.draw(rng, 1), 0.0
    for outcomes in _each_world(worlds, active, noise):
        terms = functionals.mean_terms(outcomes, noise)
        mean = terms.mean()
        # The run itself reports a mean that is out of range.
        if mean > 0 and (slope := functionals.slope(functional, mean)) > 0 and np.isfinite(slope):
            spread = max(spread, float((terms * slope).var()))
    if spread > 10 * _RELATIVE_VARIANCE * _LARGEST_BATCH:
        raise TooLarge(
            f"The mean of {worlds.problem.outcome} is too small beside its spread for its {functional} to be "
            'sampled. Use functional="mean", or `rsv`.'
        )
    worlds.batch = int(min(64 + spread / _RELATIVE_VARIANCE, _LARGEST_BATCH))


def _each_world(worlds: Worlds, active: Masks, noise: Noise) -> Iterator[Array]:
    """The outcomes under one large batch, a world at a time."""
    for place in range(max(map(len, active.values()), default=1)):
        outcomes = worlds.outcomes({edge: mask[place] for edge, mask in active.items()}, noise)
        yield np.broadcast_to(outcomes, noise.shape)
