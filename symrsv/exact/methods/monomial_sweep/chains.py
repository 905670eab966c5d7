"""Wide equations cut into chains of narrow ones, which leaves the value of every edge as it was.

The square of a sum of 1,000 sources has half a million terms. As running totals, ``T2 = T1 + X2`` and so on,
each link's square has three, and the sweep never holds more than a handful of states.

This is allowed because no node of the problem gains or loses an out-edge: each edge into the wide node now
leads to one link of its chain. The games above are the same, and all that enters the chain leaves it.
"""

from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

from symrsv.core.running_totals import fresh_names, running_totals
from symrsv.core.terms import Name, Term, names, rename
from symrsv.exact.methods import Solution
from symrsv.model.problem import ROOT, Edge, Problem

_WIDE = 12
"""With fewer parents, the extra nodes cost about what they save."""
_PARENTS_PER_LINK = 3
"""A node costs as much to set up as about twenty terms do, and a link's square has ten."""


class Chained(NamedTuple):
    problem: Problem
    edges: dict[Edge, Edge]
    """The edge that stands for each one into a wide node."""

    def restore(self, original: Problem, solution: Solution) -> Solution:
        found = ((edge, solution.edges.get(self.edges.get(edge, edge))) for edge in original.edges)
        return Solution({edge: value for edge, value in found if value is not None}, solution.before)


def chained(problem: Problem, but: Container[str]) -> Chained | None:
    """The problem with its wide nodes cut up, ``but`` for some; None if it has none."""
    groups = problem.members.keys()
    wide = [
        node
        for node, parents in problem.parents.items()
        if len(parents) >= _WIDE and node not in but and groups.isdisjoint([node, *parents])
    ]
    if not wide:
        return None
    rank = {ROOT: -1} | {node: place for place, node in enumerate(problem.equations)}
    equations = dict(problem.equations)
    following: dict[str, dict[str, Term]] = {}  # each link comes as soon as its last parent has
    edges: dict[Edge, Edge] = {}
    for node in wide:
        parents = sorted(problem.reads[node], key=rank.__getitem__)
        times = {name: place // _PARENTS_PER_LINK for place, name in enumerate(parents)}
        last_of = {time: name for name, time in times.items()}
        new_name = fresh_names(node, problem.equations)
        stages, last = running_totals(equations[node], times, new_name)
        for time, stage in enumerate([*stages, {node: last}]):
            links = following.setdefault(last_of[time], {})
            readers: dict[str, list[str]] = {}
            for link, term in stage.items():
                for name in filter(times.__contains__, names(term)):
                    readers.setdefault(name, []).append(link)
            # A parent that two links read sends its one edge to a node that passes the value on.
            relays = {name: new_name() for name, found in readers.items() if len(found) > 1}
            edges |= {(name, node): (name, relays.get(name, found[0])) for name, found in readers.items()}
            links |= {relay: Name(name) for name, relay in relays.items()}
            links |= {link: _relayed(term, relays) for link, term in stage.items()}
        equations[node] = links.pop(node)
    ordered: dict[str, Term] = {}
    for node, term in equations.items():
        ordered[node] = term
        ordered |= following.get(node, {})
    return Chained(replace(problem, equations=ordered), edges)


def _relayed(term: Term, relays: dict[str, str]) -> Term:
    return (
        rename(term, lambda name: Name(relays[name.name]) if name.name in relays else name)
        if relays
        else term
    )
