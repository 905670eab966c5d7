"""Appendix F: expand the effect into terms, and let each term walk down its own edges.

With an edge delivering ``background + switch * (value - background)``, y is a polynomial in the switches, for
any background. Each term starts at the root and, at each node, splits equally among the out-edges that it
uses.
"""

from collections import Counter
from typing import NamedTuple

from flint import fmpq

from symrsv.core.budget import count, foresee, spend
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.polynomial import Scalar, atom, split, total
from symrsv.exact.degree import require, require_mean
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.methods import Solution
from symrsv.model.problem import ROOT, Edge, Problem


class EffectTerm(NamedTuple):
    value: Scalar
    unique: dict[str, int]
    """How many of its out-edges each node contributes."""
    shares: dict[Edge, fmpq]
    """The fraction of the term that each edge it uses carries."""


def solve(problem: Problem, evaluator: Evaluator) -> Solution:
    flows: dict[Edge, list[Scalar]] = {}
    for term in effect_terms(problem, evaluator):
        for edge, share in term.shares.items():
            flows.setdefault(edge, []).append(term.value * share)
    return Solution({edge: total(parts) for edge, parts in flows.items()}, evaluator.y(frozenset()))


def effect_terms(problem: Problem, evaluator: Evaluator) -> list[EffectTerm]:
    """One term for each set of edges."""
    require(problem, "Appendix F")
    require_mean(problem, "Appendix F")
    paths = problem.path_counts().get(problem.outcome, 0)
    foresee(50 * paths, f"Appendix F has a term for each of {count(paths)} paths")
    outcome = evaluator.world(lambda edge: atom("flag", tag=edge).value)[problem.outcome]
    position = {edge: place for place, edge in enumerate(problem.edges)}
    terms = []
    for switches, coefficient in split(outcome, lambda factor: factor.op == "flag").items():
        if switches and (value := evaluator.law.mean(coefficient)):
            spend(5 * len(switches))
            terms.append(
                _walk(value, sorted((factor.tag for factor, _ in switches), key=position.__getitem__))
            )
    return sorted(terms, key=lambda term: (len(term.shares), [position[edge] for edge in term.shares]))


def _walk(value: Scalar, edges: list[Edge]) -> EffectTerm:
    """``edges`` come with each node's in-edges before its out-edges."""
    unique = Counter(start for start, _ in edges)
    inflow, shares = {ROOT: ONE}, {}
    for start, end in edges:
        shares[start, end] = inflow[start] / unique[start]
        inflow[end] = inflow.get(end, ZERO) + shares[start, end]
    return EffectTerm(value, dict(unique), shares)
