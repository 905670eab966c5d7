"""Why a graph is not what it claims to be. Each function returns a sentence that names the fault, or None."""

from collections.abc import Sequence

from symrsv.graphs.equivalence import mag_of
from symrsv.graphs.listing import quoted
from symrsv.graphs.structure import Structure, Table, mask_of, members


def directed_cycle(graph: Structure, names: Sequence[str]) -> str | None:
    unordered = graph.everything & ~mask_of(graph.order)
    if not unordered:
        return None
    # Every node that a topological order leaves out has a parent that it leaves out.
    places: dict[int, int] = {}
    node = next(members(unordered))
    while node not in places:
        places[node] = len(places)
        node = next(members(graph.parents[node] & unordered))
    cycle = [node, *reversed(list(places)[places[node] :])]
    return f"{_joined(cycle, ' --> ', names)} is a cycle."


def mag_fault(graph: Structure, names: Sequence[str]) -> str | None:
    """A directed cycle, an almost directed cycle, or an inducing path between nodes that are not adjacent."""
    if cycle := directed_cycle(graph, names):
        return cycle
    for a in range(graph.size):
        for b in members(graph.spouses[a] & graph.descendants[a]):
            path = _joined(_shortest_path(graph.children, a, b, graph.everything), " --> ", names)
            return f"{_joined([a, b], ' <-> ', names)} closes an almost directed cycle with {path}."
    for a, (needed, present) in enumerate(zip(mag_of(graph).spouses, graph.spouses, strict=True)):
        for b in members(needed & ~present):
            path = _joined(
                _shortest_path(graph.spouses, a, b, graph.ancestors[a] | graph.ancestors[b]), " <-> ", names
            )
            return f"{path} is an inducing path between nodes that are not adjacent, so it is not maximal."
    return None


def _shortest_path(table: Table, start: int, end: int, within: int) -> list[int]:
    previous, queue = {start: start}, [start]
    for node in queue:
        for step in members(table[node] & within):
            if step not in previous:
                previous[step] = node
                queue.append(step)
    path = [end]
    while path[-1] != start:
        path.append(previous[path[-1]])
    return path[::-1]


def _joined(path: list[int], edge: str, names: Sequence[str]) -> str:
    shown = [quoted(names[node]) for node in path]
    return edge.join(shown if len(shown) <= 30 else [*shown[:15], "...", *shown[-15:]])
