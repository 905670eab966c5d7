"""What to adjust for, and which nodes are instruments.

Z is an *adjustment set* if P(y | do(x)) = Σ_z P(y | x, z) P(z) in every model that the graph stands for. In
``Z -> X -> M -> Y; Z -> Y``, Z must be in the set, since it blocks the back-door path ``X <- Z -> Y``. M must
not, since it carries the effect.

One criterion serves every kind of graph (Perković, Textor, Kalisch and Maathuis, "Complete graphical
characterization and construction of adjustment sets in Markov equivalence classes of ancestral graphs",
2018):

1. The graph is *amenable*: each path that may carry the effect starts with an edge that surely can.
2. The set holds no *forbidden* node: one that may be on such a path, or below it.
3. The set separates the treatment from the outcome once the first edges of those paths are cut.
"""

from collections.abc import Iterator

from symrsv.graphs.confounding import Confounding
from symrsv.graphs.separation import minimal_separators, nearest_separator, separated, separators
from symrsv.graphs.structure import Structure, image, members


def doubtful_edge(confounding: Confounding, treatment: int, outcome: int) -> tuple[int, int] | None:
    """The first edge of a possibly causal path, if it may be reversed or confounded; None if amenable."""
    graph = confounding.graph
    for node in members(treatment):
        doubtful = graph.possible_children[node] & ~confounding.unconfounded[node]
        # A causal path from the node cannot pass through one of its parents.
        within = ~treatment & ~graph.parents[node]
        if doubtful and (starts := doubtful & graph.above(outcome & within, within)):
            return node, next(members(starts))
    return None


def first_steps(graph: Structure, treatment: int, outcome: int) -> int:
    """The treatment's children from which a possibly causal path goes on to the outcome."""
    return image(graph.children, treatment) & graph.above(outcome, ~treatment)


class BackDoors:
    """The paths that adjustment must block, in an amenable graph of which ``member`` is one diagram."""

    def __init__(self, graph: Structure, member: Structure, treatment: int, outcome: int) -> None:
        self.member, self.treatment, self.outcome = member, treatment, outcome
        self.first = first_steps(graph, treatment, outcome)
        self.allowed = graph.everything & ~(graph.below(self.first) | treatment | outcome)
        self.diagram = member.cut(into=0, outgoing=dict.fromkeys(members(treatment), self.first))

    def are_blocked_by(self, nodes: int) -> bool:
        return not nodes & ~self.allowed and separated(self.diagram, self.treatment, self.outcome, nodes)

    def all_sets(self) -> Iterator[int]:
        return separators(self.diagram, self.treatment, self.outcome, self.allowed)

    def minimal_sets(self) -> Iterator[int]:
        return minimal_separators(self.diagram, self.treatment, self.outcome, self.allowed)

    def set_nearest_outcome(self, given: int) -> int | None:
        return nearest_separator(self.diagram, self.outcome, self.treatment, self.allowed, given)

    def optimal_sets(self) -> Iterator[int]:
        """The allowed parents of the nodes on causal paths (Henckel, Perković and Maathuis 2022)."""
        causal = self.member.below(self.first, self.member.above(self.outcome, ~self.treatment))
        optimal = image(self.member.parents, causal) & self.allowed
        if not self.outcome & ~causal and self.are_blocked_by(optimal):
            yield optimal

    def instruments(self) -> Iterator[tuple[int, int]]:
        """Each node that some set ties to the treatment and cuts off from the outcome, with that set.

        The separator nearest to the outcome blocks the fewest paths to the treatment (van der Zander, Textor
        and Liśkiewicz, "Efficiently finding conditional instruments for causal inference", 2015).
        """
        allowed = self.allowed & ~self.member.below(self.outcome)
        for node in members(allowed):
            given = nearest_separator(self.diagram, self.outcome, 1 << node, allowed)
            if given is not None and not separated(self.diagram, 1 << node, self.treatment, given):
                yield node, given
