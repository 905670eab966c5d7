"""Merging states that differ only in how many edges of a wide game have been on and off.

An edge that changes nothing is left out of its game. That saves a move, but after n edges it leaves up to
n²/2 pairs of counts, where counting every edge leaves n + 1. Shapley's weight for (on, off) is the sum of
those for (on + 1, off) and (on, off + 1), so edges can be put back at any time. With the counts (0, 0),
(1, 0) and (0, 1), the first state hands its weight to each of the other two, and two states are left.
"""

from math import comb

from symrsv.core.budget import spend
from symrsv.exact.methods.value_sweep.layers import LEAST_GAIN, Layer, Scaled, State, numbering
from symrsv.exact.methods.value_sweep.registers import Machine
from symrsv.model.problem import ROOT

_WIDE = 5
"""A game with fewer edges so far has too few pairs of counts to gain."""


def equalise(
    machine: Machine, states: list[State], weights: Scaled, at: int
) -> tuple[Layer, list[State]] | None:
    """A layer that puts edges back where that merges states, and its states; None if it gains little.

    ``at`` is where a state has its position.
    """
    positions = {state[at] for state in states}
    widest = {position: _widest(machine, position) for position in positions}
    sizes = {(node, on + off) for node, on, off in widest.values() if on + off >= _WIDE}
    if len(sizes) == len({node for node, _ in sizes}):
        return None
    spend(len(states) + 5 * len(positions))

    def with_counts(position: int, on: int, off: int) -> int:
        token, games = machine.positions[position]
        return machine.position(token, tuple((g[0], on, off) if g == widest[position] else g for g in games))

    counts = {position: game[1:] for position, game in widest.items()}
    # The count -1 marks the game, so that states whose widest games differ stay apart.
    uncounted = {position: (with_counts(position, -1, -1),) for position in positions}
    keys = [state[:at] + uncounted[state[at]] + state[at + 1 :] for state in states]
    groups: dict[State, list[int]] = {}  # the number of edges counted in each state of a group
    for key, state in zip(keys, states, strict=True):
        groups.setdefault(key, []).append(sum(counts[state[at]]))
    common = {key: max(counted) for key, counted in groups.items() if len(counted) > max(counted) + 1}
    if (len(states) - sum(len(groups[key]) - size - 1 for key, size in common.items())) * LEAST_GAIN > len(
        states
    ):
        return None

    layer, reached, factors = Layer(states, weights), numbering(), numbering()
    spread: dict[tuple[int, int | None], tuple[list[int], list[State]]] = {}
    for key, state in zip(keys, states, strict=True):
        position, size = change = state[at], common.get(key)
        if change not in spread:
            on, off = counts[position]
            added = 0 if size is None else size - on - off
            kinds = [factors[comb(added, more)] for more in range(added + 1)]
            spread[change] = (
                kinds,
                [(with_counts(position, on + more, off + added - more),) for more in range(added + 1)],
            )
        kinds, targets = spread[change]
        spend(1 + len(kinds))
        before, after = state[:at], state[at + 1 :]
        layer.kinds.extend(kinds)
        layer.targets.extend([reached[before + moved + after] for moved in targets])
        layer.counts.append(len(kinds))
    layer.factors = Scaled(list(factors), is_whole=True)
    return layer, list(reached)


def _widest(machine: Machine, position: int) -> tuple[str, int, int]:
    """The open game with the most edges counted."""
    _, games = machine.positions[position]
    return max(games, key=lambda game: game[1] + game[2], default=(ROOT, 0, 0))
