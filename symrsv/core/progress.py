"""The bar that a long run shows in a terminal or a notebook."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqdm import tqdm

QUIET_SECONDS = 2
"""A shorter run shows nothing."""


def is_watched() -> bool:
    """Whether a person is likely to see what is written to standard error."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class BudgetBar:
    """Shows how much of a budget is used, once the run has lasted `QUIET_SECONDS`."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._bar: tqdm | None = None

    def show(self, task: str, share: float) -> None:
        if self._bar is None:
            if time.monotonic() - self._started <= QUIET_SECONDS or not is_watched():
                return
            from tqdm import tqdm

            layout = "{desc}: {percentage:3.0f}% of the budget |{bar}| {elapsed}"
            self._bar = tqdm(total=1, bar_format=layout, leave=False)
        self._bar.set_description_str(task, refresh=False)
        self._bar.update(share - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
