"""The work budget: how long a call may run, and how much it may hold.

Work is counted in *steps* of about a microsecond. A count is the same on every machine, and can often be
made before the work is done, so it gives early and repeatable refusals. Counts are only guesses, though, so
the thread's CPU clock backs them up. It is read every few thousand steps.

>>> with Budget(0.5):
...     spend(100_000)
...     foresee(2**40, "There are 2**40 coalitions")
Traceback (most recent call last):
symrsv.errors.TooLarge: There are 2**40 coalitions, which is past the budget of about 0.5 s. Use `estimate` \
(--estimate on the command line), or raise the budget.

Outside a ``with`` block, nothing is counted and nothing is refused.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from math import inf
from types import TracebackType
from typing import TypeVar

from symrsv.core.progress import BudgetBar
from symrsv.errors import ModelError, TooLarge

Item = TypeVar("Item")

STEPS_PER_SECOND = 1_000_000
DEFAULT_SECONDS = 60
MAX_ITEMS = 10_000_000
"""States or terms held at once under the default budget, which keeps memory below about 2 GB."""

# A call, with the printing of its result, may take twice its budget and a second. The clock stops the work
# well short of that, but late enough that the count of steps usually decides, and that imports do not.
_CLOCK_FACTOR, _CLOCK_GRACE = 1.4, 0.3
_ADVICE = "Use `estimate` (--estimate on the command line), or raise the budget."
_STEPS_BETWEEN_CHECKS = 2_000
"""Reading the clock takes a step or two. Work that is counted 100 times too low still reads it in time."""


class Budget:
    """Limits the work within a ``with`` block to about ``seconds``, and raises `TooLarge` past that.

    Each thread has its own budget and its own clock. A budget inside another gets no more than the outer one
    has left, and its work counts against both. ``advice`` ends a refusal, and ``progress`` allows a bar.
    """

    def __init__(
        self, seconds: float = DEFAULT_SECONDS, *, advice: str = _ADVICE, progress: bool = True
    ) -> None:
        if not (hasattr(seconds, "__float__") and seconds > 0):
            raise ModelError(f"The budget is a positive number of seconds, not {seconds!r}.")
        self.seconds = seconds = float(seconds)
        self.limit = seconds * STEPS_PER_SECOND
        self.max_items = MAX_ITEMS * max(1, seconds / DEFAULT_SECONDS)
        self.advice, self.progress = advice, progress
        self.spent = 0.0
        self.task = "The calculation"
        """What is running, as the subject of a sentence."""
        self._next_check = 0.0

    def __enter__(self) -> "Budget":
        self._thread, self._started = threading.get_ident(), time.thread_time()
        self._deadline = self._started + _CLOCK_FACTOR * self.seconds + _CLOCK_GRACE
        self._outer = outer = current_budget()
        if outer:
            self.limit = max(min(self.limit, outer.limit - outer.spent), 1)
            self._deadline = min(self._deadline, outer._deadline)
            self.progress &= outer.progress
        self._bar = BudgetBar()
        self._token = _current.set(self)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        _current.reset(self._token)
        self._bar.close()
        if self._outer:
            self._outer.spent += min(self.spent, self.limit)

    @property
    def elapsed(self) -> float:
        """The CPU seconds that this thread has used within the block."""
        return time.thread_time() - self._started

    @property
    def share_used(self) -> float:
        """How much of the budget is gone, by the count of steps or by the clock, whichever says more."""
        allowed = max(self._deadline - self._started, 1e-9)
        return max(self.spent / self.limit, self.elapsed / allowed)

    @property
    def seconds_left(self) -> float:
        """About how many seconds of work are still allowed."""
        return max(1 - self.share_used, 0) * self.limit / STEPS_PER_SECOND

    def refuse(self, reason: str) -> TooLarge:
        """The error to raise. ``reason`` says what is large."""
        return TooLarge(f"{reason}, which is past the budget of about {self.seconds:g} s. {self.advice}")

    def check(self) -> None:
        """Raise `TooLarge` if the steps or the time have run out."""
        if self._thread != threading.get_ident():
            return  # a thread that was started with a copy of the context has another clock
        if self.spent > self.limit:
            raise self.refuse(f"{self.task} needs more than {self.limit:,.0f} steps")
        if (now := time.thread_time()) > self._deadline:
            raise self.refuse(f"{self.task} has not ended after {now - self._started:.1f} s")
        if self.spent > self._next_check:
            self._next_check = min(self.limit, self.spent + _STEPS_BETWEEN_CHECKS)
            if self.progress:
                self._bar.show(self.task, self.spent / self.limit)


_current: ContextVar[Budget | None] = ContextVar("budget", default=None)


def current_budget() -> Budget | None:
    """The innermost budget that this thread is in."""
    budget = _current.get()
    return budget if budget and budget._thread == threading.get_ident() else None


def working_on(task: str) -> None:
    """Name the work, for the progress bar and for a refusal."""
    if budget := _current.get():
        budget.task = task


def spend(steps: float) -> None:
    """Count work that is about to be done."""
    if budget := _current.get():
        budget.spent += steps if steps < 1e300 else 1e300
        if budget.spent > budget._next_check:
            budget.check()


def check_clock() -> None:
    """Refuse if the time is up. This is for loops whose rounds are slow and have no count of steps."""
    if budget := _current.get():
        budget.check()


def watched(items: Iterable[Item]) -> Iterator[Item]:
    """The items, with a look at the clock before each."""
    for item in items:
        check_clock()
        yield item


def steps_left() -> float:
    """How many steps may still be spent."""
    budget = _current.get()
    return budget.limit - budget.spent if budget else inf


def foresee(steps: float, reason: str) -> None:
    """Refuse at once work whose cost is known ahead. ``reason`` says what is large."""
    budget = _current.get()
    if budget and steps > budget.limit - budget.spent:
        raise budget.refuse(reason)


def hold(items: float) -> None:
    """Refuse to keep more states or terms than the memory allows, or to go on once the time is up."""
    if budget := _current.get():
        if items > budget.max_items:
            raise budget.refuse(f"{budget.task} would hold more than {budget.max_items:,.0f} states or terms")
        budget.check()


def count(number: int) -> str:
    """A count for messages, short even where it is astronomical."""
    return f"{number:,}" if number < 10**12 else f"about 10^{int((number.bit_length() - 0.5) * 0.30103)}"
