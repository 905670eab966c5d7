"""Marks on the edges whose values rest on something that data cannot check."""

from collections.abc import Iterable, Mapping
from functools import partial

from symrsv.core.terms import Name, Term, walk
from symrsv.model.problem import ROOT, Edge, Problem
from symrsv.numeric.quadrature import Law
from symrsv.numeric.quadrature.linearity import linear_noise, outcome_degree, slot_of

ASSUMED, SHARED_NOISE = "assumed", "shared noise"
NOTES = {
    ASSUMED: "assumed: the form of the equations makes this 0 whatever the data say.",
    SHARED_NOISE: "shared noise: how this node splits its flow rests on its noise being the same with and "
    "without the change, which data cannot check.",
}


def edge_marks(problem: Problem, laws: Mapping[str, Law], zeros: Iterable[Edge] = ()) -> dict[Edge, str]:
    """The mark of each edge that has one. ``zeros`` are the edges that are 0 in every resample."""
    splitting = [node for node, children in problem.children.items() if len(children) > 1 and node != ROOT]
    noisy: set[str] = set()
    for node, equation in problem.equations.items():
        is_noisy = any(slot_of(part, laws) is not None for part in walk(equation))
        if is_noisy or noisy.intersection(problem.reads[node]):
            noisy.add(node)
    averaged = linear_noise(problem, laws) if noisy.intersection(splitting) else frozenset()
    marks: dict[Edge, str] = {}
    for node in (node for node in splitting if node in noisy):
        degree = outcome_degree(problem, partial(_reads, node), averaged)
        if degree > 1 or problem.functional == "variance":
            marks |= {(node, child): SHARED_NOISE for child in problem.children[node]}
    return marks | {edge: ASSUMED for edge in zeros if edge in problem.edges}


def _reads(node: str, term: Term) -> bool:
    return isinstance(term, Name) and term.name == node


def mark_notes(marks: Iterable[str]) -> list[str]:
    return [NOTES[mark] for mark in dict.fromkeys(marks)]
