"""The work that sampling takes, in the budget's steps, foreseen so that it is the same on every machine."""

from dataclasses import dataclass

from symrsv.core.budget import STEPS_PER_SECOND
from symrsv.errors import TooLarge

_MOST_FLOATS = 2**26


@dataclass
class Cost:
    per_sample: float = 0
    per_batch: float = 0
    floats: float = 0
    """The memory of a sample."""

    def __add__(self, other: "Cost") -> "Cost":
        floats = max(self.floats, other.floats)
        return Cost(self.per_sample + other.per_sample, self.per_batch + other.per_batch, floats)

    def fits(self, steps: float) -> bool:
        """Whether a few samples are within the budget."""
        return self.per_batch + 4 * self.per_sample <= steps and self.floats <= _MOST_FLOATS

    def check(self, steps: float, reason: str) -> None:
        """Refuse work that does not fit. ``reason`` says what is large."""
        if not self.fits(steps):
            raise TooLarge(
                f"{reason}. That is past the budget of about {steps / STEPS_PER_SECOND:g} s, or 1 GB. "
                "Try `rsv`, ask for edges nearer the sources with edges=, merge nodes with groups=, "
                "or raise the budget."
            )
