"""Why a graph is not what it claims to be. Each function returns a sentence that names the fault, or None."""

from collections.abc import Sequence

from symrsv.core.inputs import listed
from symrsv.graphs.equivalence import mag_of
from symrsv.graphs.listing import quoted
from symrsv.graphs.orientation import extension
from symrsv.graphs.structure import Relation, Structure, mask_of, members

# A fault that needs more nodes than this cannot be listed in full anyway.
_MOST_RUNS = 30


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


def cpdag_fault(graph: Structure, names: Sequence[str]) -> str:
    """For marks that no DAG has: a directed cycle, or else a few edges that cannot all be directed."""
    if cycle := directed_cycle(graph, names):
        return cycle
    nodes, run = graph.everything, graph.size
    # Drop ever shorter runs of nodes for as long as the rest keeps the fault.
    while run > 1 and nodes.bit_count() < _MOST_RUNS * run:
        run, left = (run + 1) // 2, list(members(nodes))
        for start in range(0, len(left), run):
            rest = nodes & ~mask_of(left[start : start + run])
            if extension(graph, rest) is None:
                nodes = rest
    edges = [
        _joined([a, b], edge, names)
        for a in members(nodes)
        for edge, ends in ((" --> ", graph.children[a]), (" --- ", graph.circles[a] >> a << a))
        for b in members(ends & nodes)
    ]
    return f"among {listed(edges)}, every way to direct the edges --- makes a cycle or a new collider."


def _shortest_path(relation: Relation, start: int, end: int, within: int) -> list[int]:
    previous, queue = {start: start}, [start]
    for node in queue:
        for step in members(relation[node] & within):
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
