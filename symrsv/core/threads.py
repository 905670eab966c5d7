"""Keeping linear algebra on one thread, where the matrices are too small to gain from more.

NumPy and SciPy each bring a BLAS library, whose idle threads spin for a while after every call. Work that
goes back and forth between the two then fights for the cores, and can take five times as long.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock

import scipy.linalg  # noqa: F401  (a controller knows only the libraries that were loaded before it)
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_owner = Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is mostly the whole process's, so one thread at a time sets it and puts the old one back."""
    if not _owner.acquire(blocking=False):
        yield
        return
    try:
        with _controller().limit(limits=1, user_api="blas"):
            yield
    finally:
        _owner.release()
