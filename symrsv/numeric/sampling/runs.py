"""The run loop: seeds, batches, stopping, executors and the progress bar.

The batches' sizes and seeds are fixed ahead, work is counted in steps and not in seconds, and results are
merged in order. So one seed gives the same numbers however the batches are spread over processes.
"""

import os
import pickle
import warnings
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Executor, Future
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from numbers import Integral, Real

import numpy as np

from symrsv.core.budget import DEFAULT_SECONDS, QUIET_SECONDS, STEPS_PER_SECOND, Budget, is_watched
from symrsv.errors import ModelError, UndefinedValue
from symrsv.numeric.noise import Array
from symrsv.numeric.sampling.costs import Cost
from symrsv.numeric.sampling.moments import Moments
from symrsv.numeric.sampling.probes import Doubts

LEAST_SAMPLES = 32
"""Fewer do not tell their own spread well enough to stop on."""
_DEFAULT_PRECISION = 1e-3
_DEFAULT_STEPS = 2 * STEPS_PER_SECOND
_FIRST_BATCH_STEPS = 10_000
_BATCH_STEPS = 100_000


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
        if self.executor is not None and not isinstance(self.executor, Executor):
            raise ModelError(
                "The executor must be a concurrent.futures.Executor, such as ProcessPoolExecutor() "
                f"or Dask's client.get_executor(), not {self.executor!r}."
            )
        if self.progress not in (True, False, None, "auto"):
            raise ModelError(f'progress is True, False or "auto", not {self.progress!r}.')
        Budget(self.budget)

    @cached_property
    def entropy(self) -> int:
        return int.from_bytes(os.urandom(16)) if self.seed is None else int(self.seed)

    @property
    def steps(self) -> float:
        return self.budget * STEPS_PER_SECOND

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
    means: list[float]
    errors: list[float]
    samples: int


def run(sampler: Sampler, options: Options) -> Result:
    """Sample until the options say to stop."""
    if not sampler.cost.per_sample:
        means = _run_batch(sampler, options.entropy, 1, 1).mean
        means, errors = sampler.doubts.settled(means, np.zeros_like(means))
        return Result(means.tolist(), errors.tolist(), 0)
    moments, spent, finished = None, 0.0, False
    with closing(_batches(sampler, options)) as batches, closing(_Progress(options.progress)) as progress:
        for batch in batches:
            moments = batch if moments is None else moments + batch
            spent += sampler.cost.per_batch + batch.count * sampler.cost.per_sample
            if moments.count < 2:
                continue
            errors = sampler.doubts.sampling_errors(moments)
            done = _fraction_done(options, moments, errors, spent)
            progress.show(max(done, spent / options.steps), moments.count, errors[:-1].max())
            if (finished := done >= 1) or spent >= options.steps:
                break
    assert moments is not None
    means, errors = sampler.doubts.settled(moments.mean, errors)
    reached = f"after {moments.count:,} samples, with standard errors up to {errors[:-1].max():.2g}"
    if not finished:
        message = (
            f"The budget of about {options.budget:g} s ended the run {reached}. Raise the budget to go on."
        )
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    elif (
        options.tolerance is not None and sampler.doubts.jump.any() and errors[:-1].max() > options.tolerance
    ):
        message = (
            f"The run ended {reached}, as the quantile lies too near a jump. Use another level, or `rsv`."
        )
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return Result(means.tolist(), errors.tolist(), moments.count)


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


def _run_batch(sampler: Sampler, entropy: int, stream: int, count: int) -> Moments:
    # Once it has freed a large block, glibc keeps smaller ones for reuse, which saves a fifth of the time.
    np.empty(4_000_000)
    with np.errstate(all="ignore"):
        samples = sampler.sample(_generator(entropy, stream), count)
        moments = Moments.of(samples, np.where(sampler.doubts.size > 0, sampler.doubts.size, 1))
    if not isfinite(moments.cubes.sum()):
        raise UndefinedValue("The outcome's values are too large to add up as floats. Rescale the model.")
    return moments


def _batches(sampler: Sampler, options: Options) -> Generator[Moments, None, None]:
    tasks = ((sampler, options.entropy, *task) for task in enumerate(_sizes(sampler.cost, options), 1))
    if options.executor is None:
        yield from (_run_batch(*task) for task in tasks)
        return
    pending: deque[Future[Moments]] = deque()
    try:
        for submitted, task in enumerate(tasks):
            pending.append(options.executor.submit(_run_batch, *task))
            # The longer the run has been, the further ahead it works, so any number of workers gets busy.
            if len(pending) > min(4 + submitted // 4, 1024):
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
    finally:
        for future in pending:
            future.cancel()


def _result(future: Future[Moments]) -> Moments:
    try:
        return future.result()
    except (pickle.PicklingError, AttributeError, TypeError) as problem:
        if "pickle" not in str(problem).lower():
            raise
        raise ModelError(
            f"The executor cannot send the functions to its workers ({problem}). "
            "Define each at the top level of a module, or use threads or Dask."
        ) from None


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
