"""Copies of nodes, for effects that need one node's value in two worlds at once."""

from collections.abc import Iterable, Mapping

from symrsv.core.terms import Name, Term, rename
from symrsv.model.question import Question


def fresh_names(question: Question, names: Iterable[str]) -> dict[str, str]:
    """Each name with as many primes as make it differ from every other."""
    problem = question.problem
    taken = {*problem.equations, *question.outline.parameters, *question.symbols}
    taken.update(problem.population.columns if problem.population else ())
    fresh = {}
    for name in names:
        fresh[name] = name + "'"
        while fresh[name] in taken:
            fresh[name] += "'"
        taken.add(fresh[name])
    return fresh


def redirect(term: Term, copies: Mapping[str, str]) -> Term:
    """The term that reads the copies in place of their originals."""
    return rename(term, lambda name: Name(copies.get(name.name, name.name), name.member))
