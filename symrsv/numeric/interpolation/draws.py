"""Noise as a few weighted scores, at which the sweep branches as it does at a switch."""

from scipy.special import ndtri, roots_hermitenorm, roots_legendre

from symrsv.core.terms import Column, Draw, walk
from symrsv.errors import NotApplicable
from symrsv.numeric.cells import finite_cells
from symrsv.numeric.interpolation.owen import Rule
from symrsv.numeric.interpolation.task import Task
from symrsv.numeric.noise import MEAN, ROW

_SMOOTH_DRAWS = ("Normal", "LogNormal", "Uniform")
"""With heavier tails than theirs, a few points could miss much of the mean."""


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
