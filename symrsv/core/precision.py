"""The working precision of ball arithmetic, which python-flint keeps in one place for all threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from flint import ctx

_lock = RLock()


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Balls have this many bits within the block, and other threads wait their turn.

    SymPy's ``evalf`` sets and restores mpmath's one precision in the same way, so call it in here too.
    """
    with _lock, ctx.workprec(bits):
        yield
