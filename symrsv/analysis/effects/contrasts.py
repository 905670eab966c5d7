"""Effects that are differences between worlds. As data, they can be evaluated exactly or estimated."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from itertools import combinations, pairwise
from math import comb
from numbers import Integral
from typing import TypeVar

from symrsv.analysis.effects.copies import fresh_names, redirect
from symrsv.core.budget import count, foresee
from symrsv.core.order import ancestors_first
from symrsv.errors import ModelError, NotApplicable
from symrsv.exact.algebra.polynomial import Scalar, factors_in, total
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.noise.law import no_closed_form
from symrsv.model.problem import ROOT, Edge
from symrsv.model.question import Outline, Question

Contrast = Mapping[frozenset[Edge], int]
"""Each world's active edges, those from the root included, with its coefficient."""
Part = TypeVar("Part", bound=Hashable)

NATURAL = {
    "direct": ((1, 0), (0, 0)),
    "indirect": ((0, 1), (0, 0)),
    "reverse_direct": ((0, 1), (1, 1)),
    "reverse_indirect": ((1, 0), (1, 1)),
    "total": ((1, 1), (0, 0)),
}
"""Each effect as y(d, i) in one world less y(d, i) in another."""


def difference(active: Iterable[Edge], baseline: Iterable[Edge] = ()) -> Contrast:
    worlds = frozenset(active), frozenset(baseline)
    return {} if worlds[0] == worlds[1] else dict(zip(worlds, (1, -1), strict=True))


def combined(contrasts: Iterable[Contrast], sign: int = 1) -> Contrast:
    coefficients: Counter[frozenset[Edge]] = Counter()
    for contrast in contrasts:
        coefficients.update(contrast)
    return {active: sign * times for active, times in coefficients.items() if times}


def evaluate(evaluator: Evaluator, contrasts: Mapping[Part, Contrast]) -> dict[Part, Scalar]:
    problem = evaluator.problem
    foresee(len(contrasts) * evaluator.cost, f"There are {count(len(contrasts))} effects to work out")
    values = {
        part: total(evaluator.y(active) * times for active, times in contrast.items())
        for part, contrast in contrasts.items()
    }
    if any(factor.op == "quantile" for value in values.values() for factor, _ in factors_in(value)):
        raise no_closed_form(f"The {problem.functional} of {problem.outcome} has no closed form")
    return values


def changing(outline: Outline) -> list[str]:
    return [name for name, (old, new) in outline.sources.items() if old != new]


def between(outline: Outline, source: str) -> list[str]:
    """The nodes inside the paths from the source to the outcome, parents first."""
    reached = {source}
    for start, end in outline.edges:
        if start in reached:
            reached.add(end)
    return [node for node in outline.nodes if node in reached and node not in (source, outline.outcome)]


def along(path: tuple[str, ...]) -> Contrast:
    """The path-specific effect."""
    return difference(pairwise((ROOT, *path)))


def k_way(outline: Outline, sources: list[str], k: int) -> dict[tuple[str, ...], Contrast]:
    if not isinstance(k, Integral) or k < 1:
        raise ModelError(f"k is a number of sources, so a whole number from 1 up, not {k!r}.")
    if k > len(sources):
        raise NotApplicable(f"A {k}-way effect needs {k} sources. Lower k to {len(sources)}, or add sources.")
    sets = comb(len(sources), k)
    foresee(sets * (50 + 5 * k + len(outline.edges)), f"There are {count(sets)} sets of {k} sources")
    return {
        chosen: difference(edge for name in chosen for edge in [(ROOT, name), (name, outline.outcome)])
        for chosen in combinations(sources, k)
    }


def natural(question: Question, source: str, mediators: list[str]) -> tuple[Question, dict[str, Contrast]]:
    """The effects of `NATURAL`, and the question whose worlds they compare.

    A node above a mediator that is not one itself has two values in y(d, i): the one that the mediator needs,
    and the one that the others see. So the mediators get a copy of it, with the same noise.
    """
    problem = question.problem
    above = set(ancestors_first(problem.reads, mediators)).difference(mediators)
    copies = fresh_names(question, [node for node in between(question.outline, source) if node in above])
    upper = {*mediators, *copies.values()}
    if copies:
        equations = {}
        for node, term in problem.equations.items():
            if node in copies:
                equations[copies[node]] = redirect(term, copies)
            equations[node] = redirect(term, copies) if node in upper else term
        members = {copies[node]: names for node, names in problem.members.items() if node in copies}
        doubled = replace(problem, equations=equations, members={**problem.members, **members})
        problem = doubled.part(problem.outcome, equations[problem.outcome])
        question = replace(question, problem=problem)

    def world(direct: int, indirect: int) -> list[Edge]:
        if not (direct or indirect):
            return []
        return [
            (start, end)
            for start, end in problem.edges
            if (start != ROOT or end == source)
            and (start != source or (indirect if end in upper else direct))
        ]

    return question, {name: difference(world(*one), world(*other)) for name, (one, other) in NATURAL.items()}
