"""The work budget, and the progress bar that long runs show."""

import gc
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from types import TracebackType
from typing import Any

from symrsv.errors import ModelError, TooLarge

STEPS_PER_SECOND = 1_000_000
"""A step is about a microsecond of Python. Counting steps makes a refusal the same on every machine."""
DEFAULT_SECONDS = 60
MAX_ITEMS = 10_000_000
"""States or terms held at once under the default budget, which keeps memory below about 2 GB."""
QUIET_SECONDS = 2


@contextmanager
def without_collection() -> Iterator[None]:
    """Pauses the cycle collector, which would keep rescanning millions of states that form no cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Budget:
    """Counts steps within a ``with`` block, and raises `TooLarge` past about ``seconds`` of them."""

    def __init__(self, seconds: float = DEFAULT_SECONDS) -> None:
        if not (hasattr(seconds, "__float__") and seconds > 0):
            raise ModelError(f"The budget is a positive number of seconds, not {seconds!r}.")
        self.seconds = seconds = float(seconds)
        self.limit = seconds * STEPS_PER_SECOND
        self.max_items = MAX_ITEMS * max(1, seconds / DEFAULT_SECONDS)
        self.spent = 0.0
        self.task = "The calculation"
        """What is running, as the subject of a sentence."""
        self._next_check = min(self.limit, STEPS_PER_SECOND / 5)
        self._started = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> "Budget":
        self._exits = ExitStack()
        self._exits.callback(_current.reset, _current.set(self))
        self._exits.enter_context(without_collection())
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._exits.close()

    def refuse(self, reason: str) -> TooLarge:
        return TooLarge(
            f"{reason}, which is past the budget of about {self.seconds:g} s. "
            "Use `estimate` (--estimate on the command line), or raise the budget."
        )

    def check(self) -> None:
        if self.spent > self.limit:
            raise self.refuse(f"{self.task} needs more than {self.limit:,.0f} steps")
        self._next_check = min(self.limit, self.spent + STEPS_PER_SECOND / 5)
        if self._bar is None and time.monotonic() - self._started > QUIET_SECONDS and is_watched():
            from tqdm import tqdm

            layout = "{desc}: {percentage:3.0f}% of the budget |{bar}| {elapsed}"
            self._bar = self._exits.enter_context(
                tqdm(total=min(self.limit, 1e18), bar_format=layout, leave=False)
            )
        if self._bar is not None:
            self._bar.set_description_str(self.task, refresh=False)
            self._bar.update(self.spent - self._bar.n)


_current: ContextVar[Budget | None] = ContextVar("budget", default=None)


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def working_on(task: str) -> None:
    if budget := _current.get():
        budget.task = task


def spend(steps: float) -> None:
    """Count work that is about to be done."""
    if budget := _current.get():
        budget.spent += min(steps, 1e300)
        if budget.spent > budget._next_check:
            budget.check()


def foresee(steps: float, reason: str) -> None:
    """Refuse at once work whose cost is known ahead. ``reason`` says what is large."""
    budget = _current.get()
    if budget and steps > budget.limit - budget.spent:
        raise budget.refuse(reason)


def hold(items: float) -> None:
    """Refuse to keep more states or terms than the memory allows."""
    budget = _current.get()
    if budget and items > budget.max_items:
        raise budget.refuse(f"{budget.task} would hold more than {budget.max_items:,.0f} states or terms")


def count(number: int) -> str:
    """A count for messages, short even where it is astronomical."""
    return f"{number:,}" if number < 10**12 else f"about 10^{int((number.bit_length() - 0.5) * 0.30103)}"
