"""One value for each path from a source to the outcome."""

from itertools import pairwise

from symrsv.analysis.effects.contrasts import along, evaluate
from symrsv.core.budget import count, foresee, spend
from symrsv.core.terms import ZERO
from symrsv.errors import NotApplicable
from symrsv.exact.algebra.polynomial import Scalar
from symrsv.exact.api import source_paths
from symrsv.exact.degree import nonlinear_node
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.methods.linear import LinearSystem
from symrsv.model.problem import ROOT, Problem
from symrsv.model.question import Question

Path = tuple[str, ...]

_STEPS_AN_EDGE = 8


def specific(question: Question, evaluator: Evaluator) -> dict[Path, Scalar]:
    problem = question.problem
    if problem.functional == "mean" and nonlinear_node(problem) is None:
        return coefficients(question, evaluator)  # the same, by Remark 5, without a world for each path
    paths = source_paths(question)
    foresee(len(paths) * evaluator.cost, f"There are {count(len(paths))} paths")
    return evaluate(evaluator, {path: along(path) for path in paths})


def coefficients(question: Question, evaluator: Evaluator) -> dict[Path, Scalar]:
    problem = question.problem
    require_linear(problem)
    routes = {path: list(pairwise((ROOT, *path))) for path in source_paths(question)}
    steps = _STEPS_AN_EDGE * sum(map(len, routes.values()))
    foresee(steps, f"There are {count(len(routes))} paths")
    spend(steps)
    system, moving = LinearSystem(problem, evaluator), set(problem.edges)
    return {
        path: system.path_value(route) if moving.issuperset(route) else ZERO for path, route in routes.items()
    }


def require_linear(problem: Problem) -> None:
    if problem.functional != "mean":
        raise NotApplicable(f"Path coefficients describe the mean, not the {problem.functional}.")
    if node := nonlinear_node(problem):
        raise NotApplicable(f"Path coefficients need linear equations, unlike {problem.describe(node)}.")
