"""One budget, shared among tasks of which some may not finish."""

from collections.abc import Iterator
from contextlib import contextmanager

from symrsv.core.budget import STEPS_PER_SECOND, Budget

PAST_BUDGET = "It needs more work than the budget allows."


class Portions:
    """Hands out what is left of ``budget``, a share at a time, so that no task can starve those after it."""

    def __init__(self, budget: Budget) -> None:
        self.left = max(budget.limit - budget.spent, 1)

    @contextmanager
    def next(self, share: float = 1 / 2) -> Iterator[float]:
        """Runs a block within a share of what is left, and gives that in seconds."""
        with Budget(self.left * share / STEPS_PER_SECOND) as portion:
            try:
                yield portion.seconds
            finally:
                self.left -= min(portion.spent, portion.limit)
