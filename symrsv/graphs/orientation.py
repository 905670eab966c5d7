"""Classes of DAGs: which open directions follow from the known ones, and the DAGs that remain.

Two DAGs have the same independences when they have the same adjacencies and the same *unshielded colliders*
``A -> C <- B``, with A and B not adjacent. The class of ``A -> B -> C`` is therefore ``A --- B --- C``, with
three members. Knowing ``A -> B`` forces ``B -> C``, since the other direction would make a new collider.

References: Meek, "Causal inference and causal explanation with background knowledge" (1995); Dor and Tarsi,
"A simple algorithm to construct a consistent extension of a partially oriented graph" (1992).
"""

from collections.abc import Iterable, Iterator

from symrsv.graphs.structure import Relation, Structure, either, image, members, transposed, without


class PartialDag(Structure):
    """The edges of a CPDAG: ``children`` holds ``-->``, and ``circles`` holds ``---``."""

    @classmethod
    def of(cls, children: Relation, undirected: Relation) -> "PartialDag":
        return cls(children, [0] * len(children), (), undirected)

    def above(self, nodes: int, within: int = -1) -> int:
        return self._reached(self.possible_parents, nodes, within)

    def below(self, nodes: int, within: int = -1) -> int:
        return self._reached(self.possible_children, nodes, within)

    def _reached(self, onward: Relation, nodes: int, within: int) -> int:
        # No member of `X --- V --- Y; Y --> X` has the path X, V, Y. An unshielded path is always in one.
        first_steps = ((node, step) for node in members(nodes) for step in members(onward[node] & within))
        return nodes | self.unshielded_ends(onward, first_steps, within)


def extension(graph: Structure, nodes: int) -> Structure | None:
    """A DAG on some nodes that keeps the directed edges and makes no new collider, if there is one.

    It is built from the end: a node can come last if it has no child, and if pointing its open edges at it
    makes no new collider.
    """
    parents, pending = list(graph.parents), nodes
    while pending:
        node = pending.bit_length() - 1
        pending ^= 1 << node
        neighbours, undirected = graph.neighbours[node] & nodes, graph.circles[node] & nodes
        if graph.children[node] & nodes:
            continue
        if not any(neighbours & graph.strangers(other) for other in members(undirected)):
            parents[node] |= undirected
            nodes ^= 1 << node
            pending |= neighbours
    return None if nodes else Structure(transposed(parents), graph.spouses)


def cpdag_of(dag: Structure) -> PartialDag:
    """The directions that all the DAGs with the same independences share."""
    into_colliders = transposed(
        [
            sum(1 << parent for parent in members(parents) if parents & dag.strangers(parent))
            for parents in dag.parents
        ]
    )
    others = without(dag.children, into_colliders)
    return closed(PartialDag.of(into_colliders, either(others, transposed(others))))


def closed(graph: Structure, known: Iterable[tuple[int, int]] = ()) -> PartialDag:
    """The graph with some open edges directed, and with all that follows. It must have a member."""
    directions = _Directions(graph)
    for start, end in known:
        directions.direct(start, end)
    directions.close()
    return PartialDag.of(directions.children, directions.undirected)


def class_dags(graph: Structure) -> Iterator[Structure]:
    """Every member of a closed graph, in polynomial time for each.

    After one member come those that first differ from it at each open edge in turn. Both directions of an
    open edge are in some member, so no branch is in vain.
    """
    pending: list[tuple[Structure, Structure | None]] = [(graph, None)]
    while pending:
        graph, member = pending.pop()
        if member is None:
            member = extension(graph, graph.everything)
            assert member is not None
            yield member
        open_edges = (
            (a, b) for a in range(graph.size) for b in members(graph.circles[a] & member.children[a])
        )
        if edge := next(open_edges, None):
            a, b = edge
            pending += [(closed(graph, [(a, b)]), member), (closed(graph, [(b, a)]), None)]


class _Directions:
    """A graph whose open edges are being directed by Meek's four rules."""

    def __init__(self, graph: Structure) -> None:
        self.graph = graph
        self.children, self.parents = list(graph.children), list(graph.parents)
        self.undirected = list(graph.circles)
        self.unchecked = image(graph.circles, graph.everything)

    def direct(self, a: int, b: int) -> None:
        self.unchecked |= self.undirected[a] | self.undirected[b]
        self.undirected[a] &= ~(1 << b)
        self.undirected[b] &= ~(1 << a)
        self.children[a] |= 1 << b
        self.parents[b] |= 1 << a

    def close(self) -> None:
        while self.unchecked:
            a = self.unchecked.bit_length() - 1
            self.unchecked ^= 1 << a
            for b in members(self.undirected[a]):
                if self.is_forced(a, b):
                    self.direct(a, b)

    def is_forced(self, a: int, b: int) -> bool:
        """Whether ``b -> a`` would lead to a cycle or a new collider."""
        apart_from_b = self.graph.strangers(b)
        between = self.undirected[a] & self.parents[b]
        return bool(
            self.parents[a] & apart_from_b  # R1
            or self.children[a] & self.parents[b]  # R2
            or self.graph.has_strangers(between)  # R3
            or image(self.parents, between) & self.undirected[a] & apart_from_b  # R4
        )
