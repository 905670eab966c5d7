"""The run loop: seeds, batches, stopping, executors and the progress bar.

The batches' sizes and seeds are fixed ahead, work is counted in steps and not in seconds, and results are
merged in order. So one seed gives the same numbers however the batches are spread over processes. The
CPU clock ends a run only where that count was far too low, as for a slow function.
"""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from symrsv.core.budget import DEFAULT_SECONDS, STEPS_PER_SECOND, Budget
from symrsv.core.executors import check_executor, results_in_order
from symrsv.core.progress import QUIET_SECONDS, is_watched
from symrsv.errors import ModelError, TooLarge
from symrsv.numeric.faults import Overflow
from symrsv.numeric.noise import Array
from symrsv.numeric.sampling.costs import Cost
from symrsv.numeric.sampling.doubts import Doubts
from symrsv.numeric.sampling.moments import Moments

LEAST_SAMPLES = 32
"""Fewer do not tell their own spread well enough to stop on."""
_DEFAULT_PRECISION = 1e-3
_DEFAULT_STEPS = 2 * STEPS_PER_SECOND
_FIRST_BATCH_STEPS = 10_000
_BATCH_STEPS = 100_000
_LATE, _GRACE_SECONDS = 1.4, 0.3


@dataclass(frozen=True)
class Options:
    """When to stop, and how to run."""

    tolerance: float | None = None
    samples: int | None = None
    seed: int | None = None
    budget: float = DEFAULT_SECONDS
    executor: Executor | None = None
    progress: bool | str = "auto"

    def __post_init__(self) -> None:
        tolerance, samples, seed = self.tolerance, self.samples, self.seed
        if tolerance is not None and samples is not None:
            raise ModelError("Give a tolerance or a number of samples, not both.")
        if tolerance is not None and not (isinstance(tolerance, Real) and tolerance > 0):
            raise ModelError(f"The tolerance is a positive number, such as 0.001, not {tolerance!r}.")
        if samples is not None and not (isinstance(samples, Real) and samples >= 2 and samples % 1 == 0):
            raise ModelError(f"samples is a whole number, at least 2 for a standard error, not {samples!r}.")
        if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
            raise ModelError(f"The seed is a whole number that is not negative, not {seed!r}.")
        check_executor(self.executor)
        if self.progress not in (True, False, None, "auto"):
            raise ModelError(f'progress is True, False or "auto", not {self.progress!r}.')
        self.clock()

    @cached_property
    def entropy(self) -> int:
        return int.from_bytes(os.urandom(16)) if self.seed is None else int(self.seed)

    @property
    def steps(self) -> float:
        return self.budget * STEPS_PER_SECOND

    def clock(self) -> Budget:
        """The budget within which the whole call runs."""
        advice = "Ask for fewer edges with edges=, merge nodes with groups=, or raise the budget."
        return Budget(self.budget, advice=advice, progress=False)

    def preparation(self) -> np.random.Generator:
        """The random numbers for the work that comes before the samples."""
        return _generator(self.entropy, 0)


class Sampler(ABC):
    """Independent samples of some quantities. The last is a level, whose error is not watched."""

    cost: Cost
    doubts: Doubts

    @abstractmethod
    def sample(self, rng: np.random.Generator, count: int) -> Array:
        """One row a quantity, and one column a sample."""


@dataclass(frozen=True)
class Result:
    """Each quantity's value and error."""

    means: list[float]
    errors: list[float]
    samples: int
    warning: str = ""
    """Why the errors are larger than was asked for, if they are."""
    is_blurred: bool = False
    """Whether rounding has taken digits that the run would otherwise have had."""


class _Batch(NamedTuple):
    moments: Moments
    seconds: float


def run(sampler: Sampler, options: Options) -> Result:
    """Sample until the options say to stop."""
    doubts = sampler.doubts
    if sampler.cost.per_sample:
        moments, finished = _sample(sampler, options)
        means, errors, count = moments.mean, doubts.sampling_errors(moments), moments.count
    else:
        means = _run_batch(sampler, options.entropy, 1, 1).moments.mean
        errors, count, finished = np.zeros_like(means), 0, True
    is_blurred = doubts.blur(means, errors)
    means, errors = doubts.settled(means, errors)
    reached, warning = f"after {count:,} samples, with standard errors up to {errors[:-1].max():.2g}", ""
    if not finished:
        warning = (
            f"The budget of about {options.budget:g} s ended the run {reached}. Raise the budget to go on."
        )
    elif options.tolerance is not None and errors[:-1].max() > options.tolerance:
        if doubts.jump.any():
            cause = "the quantile lies too near a jump. Use another level, or `rsv`"
        else:
            cause = "rounding errors are that large. Rescale the model, or use `rsv`"
        warning = f"The run ended {reached}, as {cause}."
    return Result(means.tolist(), errors.tolist(), count, warning, is_blurred)


def _sample(sampler: Sampler, options: Options) -> tuple[Moments, bool]:
    """The samples' moments, and whether the run reached its goal before the budget ended."""
    moments, spent, seconds = None, 0.0, 0.0
    with closing(_batches(sampler, options)) as batches, closing(_Progress(options.progress)) as progress:
        try:
            for batch in batches:
                moments = batch.moments if moments is None else moments + batch.moments
                spent += sampler.cost.per_batch + batch.moments.count * sampler.cost.per_sample
                seconds += batch.seconds
                if moments.count < 2:
                    continue
                errors = sampler.doubts.sampling_errors(moments)
                done = _fraction_done(options, moments, errors, spent)
                progress.show(max(done, spent / options.steps), moments.count, errors[:-1].max())
                if done >= 1:
                    return moments, True
                # The budget's own clock does not see the work of an executor.
                if spent >= options.steps or seconds > _LATE * options.budget + _GRACE_SECONDS:
                    break
        except TooLarge:
            if moments is None or moments.count < 2:
                raise
    assert moments is not None
    return moments, False


def _fraction_done(options: Options, moments: Moments, errors: Array, spent: float) -> float:
    if options.samples is not None:
        return moments.count / options.samples
    goal = options.tolerance or _DEFAULT_PRECISION * np.abs(moments.mean[:-1]).max()
    worst = errors[:-1].max()
    done = min(1, goal / worst) ** 2 if worst else 1
    if options.tolerance is None:
        done = max(done, spent / min(_DEFAULT_STEPS, options.steps))
    return min(done, moments.count / LEAST_SAMPLES)


def _sizes(cost: Cost, options: Options) -> Iterator[int]:
    """Batches start small, for a loose tolerance, and grow until Python's share of the time is slight."""
    per_sample = max(cost.per_sample, 0.05)
    fitting = min(2**23 / max(cost.floats, 1), options.steps / 4 / per_sample)
    largest = max(1, int(min(max(_BATCH_STEPS, 10 * cost.per_batch) / per_sample, fitting)))
    size = min(largest, max(LEAST_SAMPLES, int(_FIRST_BATCH_STEPS / per_sample)))
    if options.samples is None:
        while True:
            yield size
            size = min(largest, size + size // 2 + 1)
    batches = -(-int(options.samples) // largest)
    for place in range(batches):
        yield (int(options.samples) + place) // batches


def _generator(entropy: int, stream: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(stream,)))


def _run_batch(sampler: Sampler, entropy: int, stream: int, count: int) -> _Batch:
    started = time.thread_time()
    with np.errstate(all="ignore"):
        moments = Moments.of(sampler.sample(_generator(entropy, stream), count))
    if not np.isfinite(moments.cubes).all():
        raise Overflow("The outcome's values are too large to add up as floats. Rescale the model.")
    return _Batch(moments, time.thread_time() - started)


def _batches(sampler: Sampler, options: Options) -> Generator[_Batch, None, None]:
    tasks = ((sampler, options.entropy, *task) for task in enumerate(_sizes(sampler.cost, options), 1))
    return results_in_order(_run_batch, tasks, options.executor, ahead=4)


class _Progress:
    """A bar on standard error: always, never, or for "auto" once a watched run has lasted a while."""

    def __init__(self, progress: bool | str) -> None:
        self.bar = None
        if progress is True or (progress == "auto" and is_watched()):
            from tqdm import tqdm

            layout = "Sampling: {percentage:3.0f}% |{bar}| {elapsed}{postfix}"
            delay = 0 if progress is True else QUIET_SECONDS
            self.bar = tqdm(total=1, bar_format=layout, delay=delay, leave=progress is True)

    def show(self, done: float, samples: int, error: float) -> None:
        if self.bar is not None:
            self.bar.set_postfix_str(f"{samples:,} samples, largest error {error:.2g}", refresh=False)
            self.bar.update(max(0, min(done, 1) - self.bar.n))

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
