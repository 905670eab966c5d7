"""Opening the gates that no scattered point has opened.

A *gate* is a comparison, a conjunction or a product. An event such as ``abs(Z - 1) < 1e-7``, or twenty coins
in a given pattern, lies in no tail, so scattering never meets it. But a gate that is always shut shows how
near each point came: by the difference of its two sides, or by the number of its operands that were 0. So the
nearest points are changed at random, round after round, until the gate opens or nothing gets nearer.
"""

from collections.abc import Callable, Mapping

import numpy as np

from symrsv.numeric.cells import FAR
from symrsv.numeric.noise import Array, Gate

GATE_POINTS = 256
_MOST_GATES = 16
_MOST_ROUNDS, _PATIENCE = 60, 6


def open_gates(
    evaluate: Callable[[Array], list[Gate]], points: Array, rng: np.random.Generator, rounds: float
) -> Array:
    """Points that open the gates which the first of these leave shut, found in so many ``rounds``."""
    points = points[:, :GATE_POINTS]
    gates = evaluate(points)
    states = {place: bool(gate.value.flat[0]) for place, gate in enumerate(gates) if _is_shut(gate)}
    nearest = dict.fromkeys(states, (np.inf, points[:, 0]))
    idle = dict.fromkeys(states, 0)
    opened = [points[:, :0]]
    for _ in range(int(min(rounds, _MOST_ROUNDS)) if states else 0):
        by_value = {id(gate.value): gate for gate in gates}
        for place in list(nearest):
            is_open = np.flatnonzero((np.abs(gates[place].value.ravel()) > 0) != states[place])
            distances = _distances(gates[place], by_value).ravel()
            best = distances.argmin()
            idle[place] = 0 if distances[best] < 0.99 * nearest[place][0] else idle[place] + 1
            if distances[best] <= nearest[place][0]:
                nearest[place] = distances[best], points[:, best]
            if len(is_open):
                opened.append(points[:, is_open[:4]])
                idle = dict.fromkeys(idle, 0)  # Other gates may lie behind this one.
                del nearest[place]
        hopeful = [point for place, (_, point) in nearest.items() if idle[place] < _PATIENCE]
        if not hopeful:
            break
        parents = rng.permutation(hopeful)[:_MOST_GATES]
        points = _changed(parents[np.arange(GATE_POINTS) % len(parents)].T, rng)
        if len(gates) != len(gates := evaluate(points)):
            break
    return np.hstack(opened)


def _is_shut(gate: Gate) -> bool:
    """Whether the noise reaches the gate, and yet it has one state at every point."""
    if gate.value.size == 1:
        return False
    if len(gate.operands) == 1:
        return bool(gate.value.all() or not gate.value.any())
    return not gate.value.any() and all(operand.size > 1 or operand.all() for operand in gate.operands)


def _distances(gate: Gate, by_value: Mapping[int, Gate], depth: int = 3) -> Array:
    """How far each point is from opening a gate. An operand that is 0 counts for less if it nearly is not."""
    if len(gate.operands) == 1:
        return np.nan_to_num(np.abs(gate.operands[0]), nan=1e300)
    total = np.zeros(gate.value.shape)
    for operand in gate.operands:
        inner = by_value.get(id(operand)) if depth else None
        distance = _distances(inner, by_value, depth - 1) if inner else 1
        total += (operand == 0) * distance / (1 + distance)
    return total


def _changed(points: Array, rng: np.random.Generator) -> Array:
    """Each point with a few slots moved, half of them far and half by a step of any size."""
    slots, count = points.shape
    chosen = rng.random(points.shape) < rng.choice([1 / slots, 0.3], count)
    chosen[rng.integers(slots, size=count), np.arange(count)] = True
    steps = rng.standard_normal(points.shape)
    near = points + steps * 10 ** rng.uniform(-12, 0, count)
    return np.where(chosen, np.where(rng.random(count) < 0.5, 2.5 * steps, near), points).clip(-FAR, FAR)
