"""Shapley values in a game whose worth depends only on the sum of the members' weights.

With weights 3, 2 and 2 and a quota of 4, any two voters win, so each has the value 1/3. No method here looks
at coalitions one by one. Each counts them by size and by sum:

| Module | Suits | Work |
|---|---|---|
| `rows` | A quota, with small weights | Players × distinct weights × the range of the sums |
| `halves` | A quota, with few players and any weights | The square root of the number of coalitions |
| `table` | Any worth, where the coalitions have few different sums | Players² × sums |
"""

from collections.abc import Sequence

from flint import fmpq

from symrsv.core.budget import foresee
from symrsv.exact.methods.votes.base import WeightedVote, Weights
from symrsv.exact.methods.votes.rows import PackedRows

_LOADING_NUMPY = 3_000
"""The steps below which a method that needs no NumPy is always preferred."""


def weighted_vote(weights: Sequence[fmpq], thresholds: Sequence[fmpq] | None) -> WeightedVote:
    """The game, by the quickest method. With ``thresholds``, the worth changes only where the sum meets
    one."""
    whole = Weights(weights, thresholds)
    if thresholds is not None and PackedRows.cost(whole) < _LOADING_NUMPY:
        return PackedRows(whole)
    from symrsv.exact.methods.votes.halves import Halves
    from symrsv.exact.methods.votes.table import SumTable

    if thresholds is None:
        return SumTable(whole)
    methods: list[type[WeightedVote]] = [PackedRows, Halves, SumTable]
    costs = {method: method.cost(whole) for method in methods}
    best = min(methods, key=costs.__getitem__)
    if best is not SumTable:  # whose cost is only a bound, until it has listed the sums
        foresee(
            costs[best],
            f"The vote has {len(whole.voting):,} players, whose coalitions have many different sums",
        )
    return best(whole)
