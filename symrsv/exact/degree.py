"""Whether equations are polynomials in the nodes that the change reaches, judged as they are written."""

from collections.abc import Callable, Container, Iterator

from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.terms import Apply, Call, Label, Name, Term, is_logical, is_random, names
from symrsv.errors import NotApplicable
from symrsv.model.problem import ROOT, Problem

USE_AUTO = 'Use method="auto".'
_MOST_TABULATED = 10
"""A table has a row for each setting of the parents, and 2**10 rows take about a fifth of a second."""


def degree(term: Term, of_leaf: Callable[[Term], int | None]) -> int | None:
    """The term's total degree, or None if it is no polynomial in its leaves.

    ``of_leaf`` gives the same for a name, a column, a parameter or a whole draw.
    """
    if not isinstance(term, (Apply, Call)):
        return 0 if isinstance(term, (fmpq, Label)) else of_leaf(term)
    degrees = []
    for arg in term.args:
        if (found := degree(arg, of_leaf)) is None:
            return None
        degrees.append(found)
    if not any(degrees):
        return 0
    match term:
        case Apply("+" | "neg" | "vector"):
            return max(degrees)
        case Apply("*"):
            return sum(degrees)
        case Apply("**", (_, fmpq() as exponent)) if exponent.q == 1 and exponent >= 0:
            return degrees[0] * int(exponent.p) or None
        case Apply("if", (condition, *_)) if not degrees[0] or condition == Name(ROOT):
            return degrees[0] + max(degrees[1:])  # the root is 0 or 1, so its test is a factor
    return None


def degree_in(term: Term, variables: Container[str]) -> int | None:
    """The total degree in some names. Noise is a coefficient, unless its arguments read them."""

    def of_leaf(leaf: Term) -> int | None:
        if type(leaf) is Name:
            return int(leaf.name in variables)
        return None if any(name in variables for name in names(leaf)) else 0

    return degree(term, of_leaf)


def equation_degree(problem: Problem, node: str) -> int | None:
    """The degree in the nodes that move. It is asked for often, so it is kept with the problem."""
    known = vars(problem).setdefault("_degrees", {})
    if node not in known:
        spend(3 + 2 * len(problem.reads.get(node, ())))
        known[node] = _equation_degree(problem, node)
    return known[node]


def _equation_degree(problem: Problem, node: str) -> int | None:
    term = problem.equations[node]
    if node not in problem.members or not isinstance(term, Apply):
        return degree_in(term, problem.parents)
    # A group's entries may read each other, so their degrees multiply at worst.
    highest = 1
    for entry in term.args:
        if (found := degree_in(entry, problem.parents)) is None:
            return None
        highest *= max(found, 1)
    return highest


def nonlinear_node(problem: Problem) -> str | None:
    """The first node whose equation is not linear in the nodes that move."""
    nodes = list(problem.parents)[1:]
    return next((node for node in nodes if equation_degree(problem, node) not in (0, 1)), None)


def two_valued_nodes(problem: Problem) -> set[str]:
    """The moving nodes that, without noise, have just one value beside their background."""
    found = {ROOT}
    for node in _functions_of(problem, found):
        term = problem.equations[node]
        if (isinstance(term, Apply) and is_logical(term.op)) or len(problem.parents[node]) == 1:
            found.add(node)
    return found


def tabulated_nodes(problem: Problem) -> set[str]:
    """Nodes that equal a polynomial, though not written as one, since their few parents have two values."""
    return {
        node
        for node in _functions_of(problem, two_valued_nodes(problem))
        if len(problem.parents[node]) <= _MOST_TABULATED and equation_degree(problem, node) is None
    }


def _functions_of(problem: Problem, known: Container[str]) -> Iterator[str]:
    """The moving nodes without noise that read only constants and ``known`` nodes, which may grow."""
    constants = set()
    for node, term in problem.equations.items():
        if all(name in known or name in constants for name in problem.reads[node]) and not is_random(term):
            if node not in problem.parents:
                constants.add(node)
            elif node not in problem.members:
                yield node


def require(problem: Problem, method: str, linear: bool = False, but: Container[str] = ()) -> None:
    """Raise `NotApplicable` unless every equation is a polynomial, or linear."""
    for node in list(problem.parents)[1:]:
        found = equation_degree(problem, node)
        if (found is None and node not in but) or (linear and found and found > 1):
            raise NotApplicable(
                f"{method} needs {'linear' if linear else 'polynomial'} equations, and "
                f"{problem.describe(node)} is not one.",
                USE_AUTO,
            )


def require_mean(problem: Problem, method: str) -> None:
    if problem.functional != "mean":
        raise NotApplicable(f"{method} gives means only, not the {problem.functional}.", USE_AUTO)
