"""Which nodes may share a hidden cause: the one thing that sets a diagram apart from a MAG or a PAG."""

from symrsv.graphs.structure import (
    Relation,
    Structure,
    closure,
    components,
    image,
    transposed,
    without,
)


class Confounding:
    """A diagram or a CPDAG, in which exactly the edges ``<->`` are confounded."""

    def __init__(self, graph: Structure) -> None:
        self.graph = graph
        self.unconfounded: Relation = graph.children
        self.links: Relation = graph.spouses

    def component(self, nodes: int, within: int) -> int:
        """The c-component of some nodes in an induced subgraph."""
        return closure(self.links, nodes, within)

    def blockers(self, bucket: int, within: int) -> int:
        """The possible children that keep Lemma 1 or Theorem 2 from removing a bucket."""
        children = image(self.graph.possible_children, bucket) & within & ~bucket
        return children and children & self.component(bucket, within)

    def region(self, nodes: int, within: int) -> int:
        """Definition 4: the buckets that meet the component of some nodes."""
        return closure(self.graph.circles, self.component(nodes, within), within)

    def smallest_region(self, within: int) -> int:
        regions = (self.region(bucket, within) for bucket in components(self.graph.circles, within))
        return min(regions, key=int.bit_count)


class PossibleConfounding(Confounding):
    """A MAG or a PAG, in which every edge but the visible ones may be confounded."""

    def __init__(self, graph: Structure, visible: Relation) -> None:
        super().__init__(graph)
        visible_parents = transposed(visible)
        self.unconfounded = visible
        self.links = without(without(graph.neighbours, visible), visible_parents)
        self._arrows_out = without(graph.arrows_out, visible)
        self._arrows_in = without(graph.arrows_in, visible_parents)

    def component(self, nodes: int, within: int) -> int:
        """Definition 2: the pc-component of some nodes in an induced subgraph."""
        colliders = closure(self.graph.spouses, image(self._arrows_out, nodes) & within, within)
        return (nodes | image(self.links, nodes) | colliders | image(self._arrows_in, colliders)) & within
