"""A quota game with small weights, by counting its coalitions one size at a time.

Let F[k] be the polynomial in z whose coefficient of z**s counts the coalitions of k players with the sum s,
and G[k] the same without one player of weight w. Those with that player are z**w * G[k-1], so

    G[k] = F[k] - z**w * G[k-1],   and   k * F[k] = the sum of z**w * G[k-1] over all players.

For weights 1, 1 and 2: F[1] = 2z + z**2, so without a 1 there is z + z**2, and without the 2 there is 2z.
Then 2*F[2] = 2*z*(z + z**2) + z**2*2z, which gives F[2] = z**2 + 2z**3.

A polynomial is packed into one long integer, with a slot of bits for each coefficient, so each of these
operations is one call to GMP. Coalitions of more than half the players are counted by their complements.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from flint import fmpq, fmpz

from symrsv.core.budget import hold, spend
from symrsv.exact.methods.votes.base import QuotaVote, Weights

_BITS_PER_STEP = 20_000
"""How much of a row the half-dozen operations for one weight get through in a step."""
_STEPS_PER_ROW = 5
"""Python's own work, for each row and weight."""


class PackedRows(QuotaVote):
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.reach = [1 << -weights.least]
        """For each number of the first players, the sums that they reach, as bits counted from the least."""
        for w in weights.voting:
            self.reach.append(self.reach[-1] | (self.reach[-1] << w if w > 0 else self.reach[-1] >> -w))
        onward = {cut: self.reach[-1] >> cut - weights.least for cut in weights.cuts or ()}
        self.firsts = sorted({weights.least, *(cut + (b & -b).bit_length() - 1 for cut, b in onward.items())})

    @staticmethod
    def cost(weights: Weights) -> float:
        players, span = len(weights.voting), weights.most - weights.least
        if span.bit_length() > 60:
            return 1e100
        cuts = weights.cuts or [0]
        widths = [width for _, width in _rows(weights, cuts[len(cuts) // 2])]
        rows = len(set(weights.voting)) * sum(_STEPS_PER_ROW + w * players / _BITS_PER_STEP for w in widths)
        return rows * max(1, len(cuts) / 2) + players * span / 5_000

    def members(self, target: int) -> set[int]:
        found, left = set(), target - self.weights.least
        for place in reversed(range(len(self.weights.voting))):
            if not self.reach[place] >> left & 1:
                found.add(place)
                left -= self.weights.voting[place]
        return found

    def power(self, quota: int) -> dict[int, fmpq]:
        voting = self.weights.voting
        players, everyone, alike = len(voting), sum(voting), Counter(voting)
        chances, denominator = self.weights.chances
        slot = players + 1
        full_slot = (fmpz(1) << slot) - 1

        def between(row: fmpz, start: int, stop: int) -> fmpz:
            """The sum of some coefficients. As in casting out nines, it is a remainder."""
            start = max(start, 0)
            if stop <= start or not (upper := row >> start * slot):
                return fmpz(0)
            return _lowest(upper, (stop - start) * slot) % full_slot

        pivots, without, earlier = dict.fromkeys(alike, fmpz(0)), dict.fromkeys(alike, fmpz(1)), 0
        for size, (least, width) in enumerate(_rows(self.weights, quota)):
            spend(len(alike) * (_STEPS_PER_ROW + width * slot / _BITS_PER_STEP))
            hold(len(alike) * width * slot / 1_000)
            if size:
                mask, row = (fmpz(1) << width * slot) - 1, fmpz(0)
                for w, times in alike.items():
                    shift = (w + earlier - least) * slot
                    # In place, `without` now holds the coalitions with the player.
                    without[w] = (without[w] << shift if shift >= 0 else without[w] >> -shift) & mask
                    row += without[w] * times
                row //= size
                for w in alike:
                    without[w] = row - without[w]
            for w, others in without.items():
                # The player turns the sums from `low` up to `high` from losing to winning, or back.
                low, high = sorted((quota - w, quota))
                turned = between(others, low - least, high - least)
                if 2 * size < players - 1:
                    top = everyone - w + 1 - least
                    turned += between(others, top - high, top - low)
                pivots[w] += turned * chances[size]
            earlier = least
        return {w: fmpq(turned if w > 0 else -turned, denominator) for w, turned in pivots.items()}


def _rows(weights: Weights, quota: int) -> Iterator[tuple[int, int]]:
    """For each size up to half: the least sum, and how many sums from there on are needed."""
    rising = sorted(weights.voting)
    sizes = (len(rising) + 1) // 2
    drop = max(0, -min(rising, default=0))
    highest = max(quota - 1, sum(rising) - quota) + drop
    leasts, mosts = accumulate(rising, initial=0), accumulate(reversed(rising), initial=0)
    for size, least, most in zip(range(sizes), leasts, mosts, strict=False):
        # With negative weights, a sum that is too high may yet come down.
        width = min(most, highest + drop * (sizes - 1 - size)) - least + 1
        if width <= 0 and not drop:
            return
        yield least, max(width, 0)


def _lowest(number: fmpz, bits: int) -> fmpz:
    return number if number.bit_length() <= bits else number & (fmpz(1) << bits) - 1
