"""A mean is linear in the outcome, and so are recursive Shapley values. So sums split into smaller problems.

Working up from the outcome, each equation falls into terms that are a fixed slope times one parent, which
hand the problem on to that parent, and the other terms, each of which is a problem on its own ancestors.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import accumulate

from symrsv.core.budget import spend
from symrsv.core.terms import ONE, ZERO, Term, addends, apply, names
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.degree import degree_in, equation_degree
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.methods import Solution
from symrsv.exact.methods.linear import compact
from symrsv.model.problem import ROOT, Edge, Problem

_TINY = 8
"""A part with so few edges costs little more than setting it up, however much it overlaps the others."""
_OVERLAP = 1.3
"""Work grows at least as fast as the edges, so parts with this many times the whole's lose 30% at most."""


@dataclass
class Pieces:
    """One equation, as a sum."""

    slopes: dict[str, list[Term]] = field(default_factory=dict)
    """For each parent, the terms that are affine in it."""
    parts: list[Problem] = field(default_factory=list)


def split_sums(problem: Problem, divide: Callable[[Problem], bool]) -> dict[str, Pieces]:
    """The pieces of each node that the outcome reaches by slopes, outcome first.

    A node's polynomial terms stay together, as they share most of a sweep, unless ``divide`` says otherwise.
    """
    moving = problem.parents
    curved: set[str] = set()
    for node in problem.equations:
        if node in moving and (
            equation_degree(problem, node) not in (0, 1) or curved.intersection(moving[node])
        ):
            curved.add(node)

    def is_affine(term: Term, parents: list[str]) -> bool:
        plain = not problem.has_random_factors(term)
        return (
            len(parents) == 1 and plain and parents[0] not in problem.members and degree_in(term, moving) == 1
        )

    found: dict[str, Pieces] = {}
    wanted = {problem.outcome}
    for node in reversed(problem.reads):
        if node not in wanted:
            continue
        pieces = found[node] = Pieces()
        groups: dict[frozenset[str], list[Term]] = {}
        for term in addends(problem.equations[node], moving.__contains__):
            parents = [name for name in names(term) if name in moving]
            if is_affine(term, parents):
                pieces.slopes.setdefault(parents[0], []).append(term)
            else:
                groups.setdefault(frozenset(parents), []).append(term)
        # A parent that some part must solve anyway joins that part, or a deep model would be solved at every
        # depth.
        for parents_of_group, terms in groups.items():
            for parent in sorted(parents_of_group & curved & pieces.slopes.keys()):
                terms += pieces.slopes.pop(parent)
        pieces.parts = _parts(problem, node, groups, divide)
        wanted.update(pieces.slopes)
    return found


def _parts(
    problem: Problem, node: str, groups: dict[frozenset[str], list[Term]], divide: Callable[[Problem], bool]
) -> list[Problem]:
    def part(terms: Iterable[Term]) -> Problem:
        made = problem.part(node, apply("+", *terms))
        spend(10 * len(made.equations))
        return made

    polynomial = [
        key
        for key, terms in groups.items()
        if key and all(degree_in(t, problem.parents) is not None for t in terms)
    ]
    parts = []
    if len(polynomial) > 1:
        together = part(term for key in polynomial for term in groups[key])
        if not are_light((part(groups[key]) for key in polynomial), together) and not divide(together):
            parts.append(together)
            for key in polynomial:
                del groups[key]
    return parts + [part(terms) for terms in groups.values()]


def are_light(parts: Iterable[Problem], whole: Problem) -> bool:
    """Whether the parts are so small, or overlap so little, that solving them one by one loses nothing."""
    edges = accumulate(len(part.edges) for part in parts if len(part.edges) > _TINY)
    return all(so_far <= _OVERLAP * len(whole.edges) for so_far in edges)


def solve_split(
    problem: Problem, evaluator: Evaluator, found: dict[str, Pieces], solve: Callable[[Problem], Solution]
) -> Solution:
    """Theorem 6 along the slopes, with each part's own flow scaled by its node's total effect."""
    before: dict[str, Scalar] = {ROOT: ZERO}
    change: dict[str, Scalar] = {ROOT: ONE}
    slopes: dict[str, dict[str, Scalar]] = {}
    solutions: dict[str, list[Solution]] = {}
    for node, pieces in reversed(found.items()):
        solutions[node] = [solve(part) for part in pieces.parts]
        lines = {
            parent: _line(evaluator, apply("+", *terms), parent) for parent, terms in pieces.slopes.items()
        }
        slopes[node] = {parent: slope for parent, (_, slope) in lines.items()}
        levels = [offset + slope * before[parent] for parent, (offset, slope) in lines.items()]
        before[node] = compact(total([*levels, *(solution.before for solution in solutions[node])]))
        gains = [
            value for solution in solutions[node] for edge, value in solution.edges.items() if edge[0] == ROOT
        ]
        change[node] = compact(
            total([*gains, *(slope * change[parent] for parent, slope in slopes[node].items())])
        )

    effects: dict[str, list[Scalar]] = {problem.outcome: [ONE]}
    flows: dict[Edge, list[Scalar]] = {}
    for node in found:
        effect = compact(total(effects[node]))
        for solution in solutions[node]:
            for edge, value in solution.edges.items():
                flows.setdefault(edge, []).append(effect * value)
        for parent, slope in slopes[node].items():
            effects.setdefault(parent, []).append(effect * slope)
            flows.setdefault((parent, node), []).append(effects[parent][-1] * change[parent])
    return Solution({edge: total(parts) for edge, parts in flows.items()}, before[problem.outcome])


def _line(evaluator: Evaluator, term: Term, parent: str) -> tuple[Scalar, Scalar]:
    """The offset and the slope of a term that is affine in ``parent``, and otherwise reads constants."""
    function = evaluator.compile(term)
    constants = {name: evaluator.covariates[name] for name in names(term) if name != parent}
    spend(20)
    with evaluator.explaining():
        offset = function(constants | {parent: ZERO})
        return offset, function(constants | {parent: ONE}) - offset
