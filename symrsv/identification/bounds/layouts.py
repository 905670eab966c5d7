"""Which part each node plays in the bounds.

A *root* has no ``<->``, has only roots as parents, and is not below the source, so it is as good as
randomised. Each combination of the roots' states is an *arm*, in which the same mixture of types is seen. A
root that reaches the outcome around the source, such as a measured confounder, may instead cut the population
into *strata*, each with a mixture of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from symrsv.graphs.graph import Graph
from symrsv.graphs.structure import closure, either, image, mask_of, members


@dataclass(frozen=True)
class Layout:
    strata: tuple[str, ...]
    arms: tuple[str, ...]
    averaged: tuple[str, ...]
    """Those of ``arms`` that reach the outcome around the source, so that an effect is a mean over them."""
    responding: tuple[str, ...]
    """The nodes with a response type, parents first."""
    is_sharp: bool
    """Whether each mixture of types is a model of the diagram, and nothing in the data goes unused."""

    @property
    def nodes(self) -> tuple[str, ...]:
        return self.strata + self.arms + self.responding


def informative_nodes(diagram: Graph, outcome: str) -> int:
    """The nodes that parents and hidden causes tie to the outcome. The others tell nothing more about it."""
    structure = diagram.structure
    return closure(either(structure.parents, structure.spouses), diagram.mask(outcome))


def layouts(diagram: Graph, source: str, outcome: str, for_formulas: bool) -> Iterator[Layout]:
    """The layout with the tightest bounds, and then smaller ones whose bounds still hold."""
    informative = informative_nodes(diagram, outcome) | informative_nodes(diagram, source)
    ancestors = diagram.structure.above(diagram.mask([source, outcome]))
    choices = [(informative, for_formulas), (informative, True), (ancestors, for_formulas), (ancestors, True)]
    return iter(
        dict.fromkeys(
            _layout(diagram, source, outcome, nodes, stratify_all, uses_all=nodes == informative)
            for nodes, stratify_all in choices
        )
    )


def _layout(
    diagram: Graph, source: str, outcome: str, nodes: int, stratify_all: bool, uses_all: bool
) -> Layout:
    graph, first, last = diagram.structure, diagram.mask(source), diagram.mask(outcome)
    confounded = mask_of(node for node in members(nodes) if graph.spouses[node] & nodes)
    responding = graph.below(confounded | image(graph.children, first) | last) & nodes
    # A root that acts only through other roots tells nothing more than they do.
    roots = (image(graph.parents, responding) | first) & ~responding
    averaged = roots & image(graph.parents, responding & graph.above(last, ~first)) & ~first
    # Types may differ freely between the states of a parent of every node, so such strata lose nothing.
    universal = mask_of(node for node in members(averaged) if not responding & ~graph.children[node])
    strata = averaged if stratify_all else universal
    all_confounded = not any(responding & ~graph.spouses[node] & ~(1 << node) for node in members(responding))
    return Layout(
        strata=tuple(diagram.named(strata)),
        arms=tuple(diagram.named(roots & ~strata)),
        averaged=tuple(diagram.named(averaged & ~strata)),
        responding=tuple(diagram.names[node] for node in graph.ordered(responding)),
        is_sharp=all_confounded and uses_all and strata == universal,
    )
