"""Noise as a few weighted scores, at which the sweep branches as it does at a switch."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtri, roots_hermitenorm, roots_legendre

from symrsv.core.budget import spend
from symrsv.core.terms import Column, Draw, walk
from symrsv.errors import NotApplicable
from symrsv.model.problem import ROOT
from symrsv.numeric.cells import finite_cells
from symrsv.numeric.interpolation.owen import Rule
from symrsv.numeric.interpolation.runs import Unsettled
from symrsv.numeric.interpolation.task import Task
from symrsv.numeric.noise import MEAN, ROW, Noise
from symrsv.numeric.worlds import Worlds

_SMOOTH_DRAWS = ("Normal", "LogNormal", "Uniform")
"""With heavier tails than theirs, a few points could miss much of the mean."""
_FINE_SCORES = np.linspace(-7, 7, 141)
_CHECKED_WORLDS = 6
_SLOTS_AT_ONCE = 16


def noise_rules(task: Task, points: int) -> dict[int, Rule]:
    """Each slot's scores. Finite noise is summed exactly, and continuous noise gets so many ``points``."""
    source, rules = task.source, {}
    if not task.is_noisy:
        return {}
    cells = finite_cells(task.problem.equations.values(), source.inputs)
    for node, equation in task.problem.equations.items():
        for part in walk(equation):
            slot = part.slot if isinstance(part, Draw) else ROW if isinstance(part, Column) else MEAN
            if slot == MEAN or slot in source.fixed:
                continue
            if not source.is_prior([slot]):
                raise _refusal(f"the noise in {node} given `observed`")
            if slot in cells:
                rules[slot] = Rule(cells[slot].middles, cells[slot].probabilities)
            elif isinstance(part, Draw):
                rules[slot] = _gauss_rule(task, node, part.distribution, points)
    return rules


def quadrature_error(task: Task, rules: Mapping[int, Rule], rng: np.random.Generator) -> float:
    """How far the Gauss rules may put a world's mean from the true one.

    Two rules of a few points can both step over a steep rise, and agree. So each rule is compared with a fine
    grid, in a few worlds, with the other draws held at random values.
    """
    worlds = Worlds(task.stated, task.source)
    slots = [slot for slot in rules if slot not in worlds.cells]
    # The first world is the background, and the last is the foreground.
    shares = np.linspace(0, 1, _CHECKED_WORLDS)[:, None]
    active = {(ROOT, node): rng.random(shares.shape) < shares for node in task.problem.children[ROOT]}
    held = {slot: rng.standard_normal(shares.shape) for slot in rules}
    density = np.exp(-(_FINE_SCORES**2) / 2)
    errors = np.zeros(_CHECKED_WORLDS)
    for start in range(0, len(slots), _SLOTS_AT_ONCE):
        chosen = slots[start : start + _SLOTS_AT_ONCE]
        # Each chosen slot has a stretch of columns, in which it alone runs through its rule and the grid.
        points = np.concatenate([np.append(rules[slot].points, _FINE_SCORES) for slot in chosen])
        weights = np.stack([np.append(rules[slot].weights, -density / density.sum()) for slot in chosen])
        owners = np.repeat(chosen, weights.shape[1])
        scores = held | {slot: np.where(owners == slot, points, held[slot]) for slot in chosen}
        shape = _CHECKED_WORLDS, len(points)
        spend(worlds.call_steps + worlds.steps(shape[0] * shape[1]))
        outcomes = worlds.outcomes(active, Noise(scores | task.source.fixed, shape), checked=False)
        stretches = np.broadcast_to(outcomes, shape).reshape(-1, *weights.shape)
        errors += np.abs((stretches * weights).sum(axis=2)).sum(axis=1)
    if not np.isfinite(errors).all():
        raise Unsettled("the outcome is not a finite real number far out in the tails of its noise")
    return float(errors.max())


def _gauss_rule(task: Task, node: str, distribution: str, points: int) -> Rule:
    if distribution not in _SMOOTH_DRAWS:
        raise _refusal(
            f"the {distribution} draw in {node}. It takes {', '.join(_SMOOTH_DRAWS)}, a population, "
            "and draws with a few values of fixed chances"
        )
    if task.rough_node:
        # All the points could lie on one side of it.
        raise _refusal(f"the {distribution} draw in {node}, as {task.rough_node} may have a corner or a jump")
    if distribution == "Uniform":
        levels, weights = roots_legendre(points)
        return Rule(ndtri((levels + 1) / 2), weights / 2)
    scores, weights = roots_hermitenorm(points)
    return Rule(scores, weights / weights.sum())


def _refusal(noise: str) -> NotApplicable:
    return NotApplicable(f'Interpolation cannot average over {noise}. Use method="auto".')
