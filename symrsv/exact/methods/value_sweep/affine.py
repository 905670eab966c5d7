"""Merging states that differ only in values in which the outcome is linear.

Take ``Y = revenue/orders``. Given the orders, a state's worth is a straight line in its revenue, so a state
with revenue x can hand x times its weight to one with revenue 1, and the rest to one with revenue 0. However
many revenues there were, two are left. This holds for a mean only, and for values without noise.
"""

from symrsv.core.budget import spend
from symrsv.core.terms import ONE, ZERO, Apply, Term, names
from symrsv.exact.algebra.polynomial import Scalar, is_random, total
from symrsv.exact.degree import degree_in
from symrsv.exact.methods.value_sweep.layers import LEAST_GAIN, Layer, Scaled, State, numbering
from symrsv.exact.methods.value_sweep.registers import Machine, picker
from symrsv.exact.methods.value_sweep.schedule import Schedule, Step, Vote

_MOST_TRIED = 16
"""Trying registers one by one takes time that grows with the square of their number."""


def affine_registers(schedule: Schedule) -> list[frozenset[str]]:
    """For each step, registers after it in which the outcome is jointly affine, given all the others."""
    if schedule.problem.functional != "mean":
        return [frozenset()] * len(schedule.steps)
    history: dict[str, int] = {}  # a register with a longer history tends to have more values
    for step in schedule.steps:
        for name, term in step.writes.items():
            history[name] = min(1 + sum(history.get(read, 0) for read in names(term)), 2**60)
    found, affine = [], frozenset([schedule.problem.outcome])
    for step in reversed(schedule.steps):
        found.append(affine)
        untouched = affine.difference(step.writes, step.reads)
        candidates = sorted(_candidates(step, affine), key=lambda name: -history.get(name, 0))
        affine = untouched | _jointly_affine(
            [step.writes[name] for name in affine & step.writes.keys()], candidates
        )
    return found[::-1]


def _candidates(step: Step, affine: frozenset[str]) -> list[str]:
    """The registers that the step reads, and that reach the outcome only through ``affine`` ones."""
    if (
        not affine
        or isinstance(step, Vote)
        or any(isinstance(t, Apply) and t.op == "vector" for t in step.writes.values())
    ):
        return []
    spend(10 * (len(step.reads) + len(step.writes)))
    curved = {read for name, term in step.writes.items() if name not in affine for read in names(term)}
    curved.update(name for name in step.keeps if name not in affine)
    return [name for name in step.reads if name not in curved]


def _jointly_affine(terms: list[Term], candidates: list[str]) -> frozenset[str]:
    def is_affine(chosen: frozenset[str]) -> bool:
        return all(degree_in(term, chosen) in (0, 1) for term in terms)

    if is_affine(frozenset(candidates)):
        return frozenset(candidates)
    chosen: frozenset[str] = frozenset()
    for name in candidates[:_MOST_TRIED]:
        if is_affine(chosen | {name}):
            chosen |= {name}
    return chosen


def collapse(
    machine: Machine, states: list[State], weights: Scaled, places: list[int]
) -> tuple[Layer, list[State]] | None:
    """A layer that leaves only 0 and 1 in the registers at ``places``, and its states; None if it gains
    little."""
    spend(len(states) * (0.3 + len(places) / 10))
    places = [place for place in places if _can_collapse(machine, {state[place] for state in states})]
    if not places:
        return None
    others, chosen = picker([at for at in range(len(states[0])) if at not in places]), picker(places)
    if len(set(map(others, states))) * (len(places) + 1) * LEAST_GAIN > len(states):
        return None

    layer, reached = Layer(states, weights), numbering()
    factors: list[Scalar] = []
    corners: dict[State, list[tuple[int, State]]] = {}
    for state in states:
        spend(2 + 2 * len(places))
        pairs, moved = chosen(state), list(state)
        if pairs not in corners:
            corners[pairs] = []
            for factor, corner in _corners(machine, pairs):
                corners[pairs].append((len(factors), corner))
                factors.append(factor)
        for kind, corner in corners[pairs]:
            for place, pair in zip(places, corner, strict=True):
                moved[place] = pair
            layer.kinds.append(kind)
            layer.targets.append(reached[tuple(moved)])
        layer.counts.append(len(corners[pairs]))
    layer.factors = Scaled.of(factors)
    return layer, list(reached)


def _can_collapse(machine: Machine, pairs: set[int]) -> bool:
    values = [machine.current[pair] for pair in pairs]
    return len(values) > 2 and not any(isinstance(value, tuple) or is_random(value) for value in values)


def _corners(machine: Machine, pairs: State) -> list[tuple[Scalar, State]]:
    """The values as a mixture of the origin and the unit vectors."""
    spend(8 * len(pairs))
    values = [machine.current[pair] for pair in pairs]
    origin = tuple(machine.number(machine.background[pair], ZERO) for pair in pairs)
    mixture = [(1 - total(values), origin)]
    for at, (pair, value) in enumerate(zip(pairs, values, strict=True)):
        mixture.append(
            (value, (*origin[:at], machine.number(machine.background[pair], ONE), *origin[at + 1 :]))
        )
    return [(factor, corner) for factor, corner in mixture if factor]
