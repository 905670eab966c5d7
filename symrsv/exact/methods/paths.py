"""Theorem 8: an edge's value is a sum over the paths from the root that end with it."""

from itertools import pairwise, product
from math import prod

from symrsv.core.budget import count, foresee, spend
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.methods import Solution
from symrsv.exact.methods.recursion import check_cost
from symrsv.exact.shapley import subsets, weight
from symrsv.model.problem import ROOT, Edge, Problem, paths_between


def solve(problem: Problem, evaluator: Evaluator) -> Solution:
    check_cost(problem, evaluator, problem.outcome)
    paths = sum(problem.path_counts().values())
    foresee(20 * paths, f"Theorem 8 sums over {count(paths)} paths")
    edges = {}
    for start, end in problem.edges:
        heads = [(ROOT,)] if start == ROOT else paths_between(problem.children, ROOT, start)
        edges[start, end] = total(path_value(problem, evaluator, (*head, end)) for head in heads)
    return Solution(edges, evaluator.y(frozenset()))


def path_value(problem: Problem, evaluator: Evaluator, path: tuple[str, ...]) -> Scalar:
    """The mixed difference over the path's own edges, averaged over the coalitions of their sisters."""
    own: list[Edge] = list(pairwise(path))
    sisters = [[(node, child) for child in problem.children[node] if child != end] for node, end in own]
    rest = frozenset(edge for edge in problem.edges if edge[0] not in path[:-1])
    terms = []
    for coalitions in product(*map(subsets, sisters)):
        spend(2 ** len(own) * (3 + len(problem.edges) / 20))
        kappa = prod(
            weight(len(chosen), len(all_) + 1) for chosen, all_ in zip(coalitions, sisters, strict=True)
        )
        fixed = rest.union(*coalitions)
        difference = total((-1) ** (len(own) - len(on)) * evaluator.y(fixed | on) for on in subsets(own))
        terms.append(kappa * difference)
    return total(terms)
