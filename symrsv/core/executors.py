"""Spreading tasks over the workers of a `concurrent.futures.Executor`, with the results in order."""

import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future
from itertools import starmap
from typing import TypeVar

from symrsv.errors import ModelError

Result = TypeVar("Result")

_MOST_AHEAD = 1024


def check_executor(executor: object) -> None:
    if executor is not None and not isinstance(executor, Executor):
        raise ModelError(
            "The executor must be a concurrent.futures.Executor, such as ProcessPoolExecutor() "
            f"or Dask's client.get_executor(), not {executor!r}."
        )


def results_in_order(
    function: Callable[..., Result],
    tasks: Iterable[tuple[object, ...]],
    executor: Executor | None,
    ahead: int,
) -> Generator[Result, None, None]:
    """The function's result for each task's arguments. Closing the generator cancels the tasks that wait.

    The tasks may be endless. At first, ``ahead`` of them are sent beyond the one that is awaited. The longer
    the run has been, the further ahead it works, so any number of workers gets busy.

    >>> from concurrent.futures import ThreadPoolExecutor
    >>> with ThreadPoolExecutor() as executor:
    ...     list(results_in_order(pow, [(2, 3), (3, 2)], executor, ahead=4))
    [8, 9]
    """
    check_executor(executor)
    if executor is None:
        yield from starmap(function, tasks)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for submitted, task in enumerate(tasks):
            if not submitted:
                _check_sendable(executor, (function, task))
            pending.append(executor.submit(function, *task))
            if len(pending) > min(ahead + submitted // 4, _MOST_AHEAD):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _check_sendable(executor: Executor, work: object) -> None:
    """Threads send nothing, and Dask can send more than `pickle` does."""
    from concurrent.futures import ProcessPoolExecutor

    if isinstance(executor, ProcessPoolExecutor):
        try:
            pickle.dumps(work)
        except (pickle.PicklingError, AttributeError, TypeError) as problem:
            raise ModelError(
                f"The executor cannot send a function to its workers ({problem}). "
                "Define it with `def` at the top level of a module, or use threads or Dask."
            ) from None
