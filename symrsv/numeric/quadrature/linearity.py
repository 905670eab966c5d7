"""Which noise matters to the outcome's mean only through its own mean."""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import replace

from flint import fmpq

from symrsv.core.terms import BRANCHING, ONE, Apply, Call, Draw, Label, Name, Term, fold, walk
from symrsv.model.problem import Problem
from symrsv.numeric.analysis import Cell, cell, entries
from symrsv.numeric.quadrature.laws import Law, Observed

Laws = Mapping[str, Law]

_PROPORTIONAL = {
    "Bernoulli": (0, ("sigmoid", "Phi")),
    "Binomial": (1, ("sigmoid", "Phi")),
    "Poisson": (0, ("exp",)),
    "NegativeBinomial": (0, ("exp",)),
}
"""The argument to which a mean is proportional, and the links that always make it valid."""


def slot_of(term: Term, laws: Laws) -> Hashable | None:
    """The noise that the term itself draws, if any."""
    if isinstance(term, Draw):
        return term.slot
    return laws[term.function].slot if isinstance(term, Call) and term.function in laws else None


def linked_argument(draw: Draw) -> int | None:
    """The place of an argument that is surely valid, and to which the draw's mean is proportional."""
    place, links = _PROPORTIONAL.get(draw.distribution, (0, ()))
    return place if getattr(draw.args[place], "op", None) in links else None


def outcome_degree(
    problem: Problem, is_variable: Callable[[Term], bool], averaged: Collection[Hashable] = ()
) -> int:
    """0 if the outcome does not read the terms that count as variables, 1 if it is affine in them, else 2."""
    known: dict[Cell, int] = {}

    def degree(term: Term, degrees: list[int]) -> int:
        if is_variable(term):
            return 1
        match term:
            case Name():
                return known.get(cell(term), 0)
            case Apply("+" | "neg"):
                return max(degrees)
            case Apply("*"):
                return min(2, sum(degrees))
            case Apply("if") if not degrees[0]:
                return max(degrees)
            case Draw() if term.slot in averaged and (place := linked_argument(term)) is not None:
                return max(degrees.pop(place), 2 * any(degrees))
        return 2 * any(degrees)

    for node, equation in problem.equations.items():
        known |= {key: fold(term, degree) for key, term in entries(node, equation)}
    return known[problem.outcome]


def linear_noise(problem: Problem, laws: Laws) -> frozenset[Hashable]:
    """The slots whose draws can be replaced by their means, from the outcome upward."""
    slots = {
        slot_of(part, laws): None
        for equation in reversed(list(problem.equations.values()))
        for part in walk(equation)
        if isinstance(part, Draw)
        or (isinstance(part, Call) and isinstance(laws.get(part.function), Observed))
    }
    averaged: set[Hashable] = set()
    for slot in slots:
        if outcome_degree(problem, lambda term, slot=slot: slot_of(term, laws) == slot, averaged) < 2:  # type: ignore[misc]
            averaged.add(slot)
    return frozenset(averaged)


def with_binary_numbers(problem: Problem) -> Problem:
    """The same problem, with 1 and 0 for the categories of a node that a Bernoulli draw decides.

    A test of such a node is then linear in the draw.
    """
    states: dict[str, tuple[Term, Term]] = {}

    def split(term: Term) -> tuple[Term, tuple[Term, Term]] | None:
        match term:
            case Apply("if", (Draw("Bernoulli") as draw, Label() as yes, Label() as no)):
                return draw, (yes, no)
            case Name(name, None) if name in states:
                return term, states[name]
        return None

    def tested(term: Term, args: list[Term]) -> Term:
        if not isinstance(term, BRANCHING):
            return term
        term = replace(term, args=tuple(args))
        if isinstance(term, Apply) and term.op == "==" and (found := split(args[0])) and args[1] in found[1]:
            bit, (yes, _) = found
            return bit if args[1] == yes else Apply("+", (ONE, Apply("*", (fmpq(-1), bit))))
        return term

    parts = [part for equation in problem.equations.values() for part in walk(equation)]
    equations = {}
    for node, equation in problem.equations.items():
        equations[node] = fold(equation, tested)
        if not isinstance(equation, Name) and (found := split(equations[node])):
            tests = [Apply("==", (Name(node), state)) for state in found[1]]
            if sum(map(parts.count, tests)) == parts.count(Name(node)):
                equations[node], states[node] = found
    return replace(problem, equations=equations)
