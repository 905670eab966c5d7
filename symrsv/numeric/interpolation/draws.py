"""Noise as a few weighted scores, at which the sweep branches as it does at a switch."""

import numpy as np
from flint import fmpq
from scipy.special import ndtri, roots_hermitenorm, roots_legendre

from symrsv.core.distributions import DISTRIBUTIONS
from symrsv.core.terms import Column, Draw, walk
from symrsv.errors import NotApplicable
from symrsv.numeric.interpolation.owen import Rule
from symrsv.numeric.interpolation.task import Task
from symrsv.numeric.noise import MEAN, ROW, Array

_MOST_VALUES = 64
_IN_NORMAL_SCORES = ("Normal", "LogNormal")
"""Continuous draws that are smooth in their score. With heavier tails, a few points could miss the mean."""


def noise_rules(task: Task, points: int) -> dict[int, Rule]:
    """Each slot's scores. Finite noise is summed exactly, and continuous noise gets so many ``points``."""
    source, rules = task.source, {}
    for node, equation in task.problem.equations.items():
        for part in walk(equation):
            if isinstance(part, Column) and ROW not in source.fixed:
                rules[ROW] = _finite(source.inputs.shares)
            elif isinstance(part, Draw) and part.slot != MEAN and part.slot not in source.fixed:
                rules[part.slot] = _rule(node, part, points)
    if not source.is_prior(rules):
        raise NotApplicable('Interpolation cannot average over noise given `observed`. Use method="auto".')
    return rules


def _rule(node: str, draw: Draw, points: int) -> Rule:
    distribution = DISTRIBUTIONS[draw.distribution]
    if draw.distribution in _IN_NORMAL_SCORES:
        scores, weights = roots_hermitenorm(points)
        return Rule(scores, weights / weights.sum())
    if draw.distribution == "Uniform":
        levels, weights = roots_legendre(points)
        return Rule(ndtri((levels + 1) / 2), weights / 2)
    if distribution.kind == "finite" and all(type(arg) is fmpq for arg in draw.args):
        shape = distribution.shape(*draw.args)
        size = int(distribution.standard.support(*shape)[1]) + 1
        if size <= _MOST_VALUES:
            return _finite(np.array([float(mass) for mass in distribution.standard.masses(size, *shape)]))
    raise NotApplicable(
        f"Interpolation cannot average over the {draw.distribution} draw in {node}. It takes Normal, LogNormal "
        f'and Uniform draws, and those with up to {_MOST_VALUES} values of fixed chances. Use method="auto".'
    )


def _finite(chances: Array) -> Rule:
    """The score at the middle of each value's stretch of the unit interval."""
    chances = chances[chances > 0]
    below, above = np.cumsum(chances) - chances / 2, np.cumsum(chances[::-1])[::-1] - chances / 2
    return Rule(np.where(below < above, ndtri(below), -ndtri(above)), chances)
