"""One budget, shared among tasks of which some may not finish."""

from symrsv.core.budget import Budget

PAST_BUDGET = "It needs more work than the budget allows."


def portion(whole: Budget, share: float = 1 / 2) -> Budget:
    """A budget for a share of what is left, so that no task can starve those after it."""
    return Budget(max(whole.seconds_left * share, 1e-6))
