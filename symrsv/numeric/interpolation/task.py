"""What is to be interpolated: the games that the wanted edges need, and what kind of model it is."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from symrsv.core.functions import find
from symrsv.core.order import ancestors_first
from symrsv.core.terms import Apply, Call, Term, is_logical, is_random, names, walk
from symrsv.errors import NotApplicable
from symrsv.model.problem import ROOT, Edge, Problem
from symrsv.numeric import analysis
from symrsv.numeric.sources import NoiseSource

_FEW_SOURCES = 3
"""A function of so few sources takes so few values that it need not be smooth."""


class Task:
    def __init__(self, problem: Problem, source: NoiseSource, wanted: Collection[Edge]) -> None:
        if problem.functional != "mean":
            raise NotApplicable(
                f'Interpolation splits a mean, and not the {problem.functional}. Use method="auto".'
            )
        self.stated, self.source = problem, source
        outcome = problem.equations[problem.outcome]
        if source.is_prior(analysis.slots(outcome)):
            problem = replace(
                problem, equations={**problem.equations, problem.outcome: analysis.averaged(outcome)}
            )
        self.problem = problem
        starts = [start for start, _ in wanted if start in problem.parents]
        above = set(ancestors_first(problem.parents, [ROOT, *starts]))
        self.nodes = [node for node in problem.parents if node in above]
        """Those on the paths from the root into the wanted edges. All their out-edges get values."""
        self.games = {
            node: len(problem.children[node])
            for node in self.nodes
            if node == ROOT or len(problem.children[node]) > 1
        }
        """The nodes that split their inflow, each with its number of players."""
        self.depths: dict[str, int] = {}
        """The most games on a path from the root to each node, its own included."""
        for node in self.nodes:
            earlier = max((self.depths[parent] for parent in problem.parents[node]), default=0)
            self.depths[node] = earlier + (node in self.games)
        self.depth = max(self.depths.values())

    @cached_property
    def is_noisy(self) -> bool:
        """Whether there is noise to average over."""
        slots = {slot for term in self.problem.equations.values() for slot in analysis.slots(term)}
        return not slots <= self.source.fixed.keys()

    @cached_property
    def rough_node(self) -> str | None:
        """A node with a corner or a jump in values that are interpolated, if there is one."""
        for node, equation in self.problem.equations.items():
            if any(self._takes_many_values(part) for part in walk(equation) if not _is_smooth(part)):
                return node
        return None

    def _takes_many_values(self, part: Term) -> bool:
        if isinstance(part, Apply) and part.op == "if":
            part = part.args[0]
        parents = self.problem.parents
        moving = [name for name in names(part) if name in parents]
        if len(moving) > _FEW_SOURCES or any(parents[name] not in ((), (ROOT,)) for name in moving):
            return True
        return is_random(part) or not self.problem.random_covariates.isdisjoint(names(part))


def _is_smooth(part: Term) -> bool:
    """Whether the term's own operation is smooth wherever it is defined."""
    if not isinstance(part, Apply):
        return not isinstance(part, Call)
    if definition := find(part.op):
        return definition.shape == "smooth"
    return part.op != "if" and not is_logical(part.op)
