"""Graphs that are already in memory: lists of edges, matrices, and networkx's and causal-learn's objects."""

from collections.abc import Iterable, Sequence
from typing import Any

from symrsv.errors import InvalidGraph
from symrsv.formats.graphs.matrix import decode_matrix
from symrsv.graphs.listing import Listing, excerpt


def from_edges(edges: Iterable[Sequence[Any]], nodes: Iterable[Any]) -> Listing:
    if not isinstance(edges, Iterable):
        raise InvalidGraph('The edges are a list, such as [("A", "-->", "B"), ("B", "C")].')
    listing = Listing()
    for node in nodes:
        listing.add_node(node)
    for edge in edges:
        if not isinstance(edge, tuple | list) or len(edge) not in (2, 3):
            raise InvalidGraph(f'{excerpt(str(edge))} is not an edge. Write ("A", "-->", "B") or ("A", "B").')
        listing.add_spelled_edge(edge[0], edge[1] if len(edge) == 3 else "-->", edge[-1])
    return listing


def from_networkx(graph: Any) -> Listing:
    if not (hasattr(graph, "is_directed") and graph.is_directed()):
        raise InvalidGraph("from_networkx takes a networkx.DiGraph or MultiDiGraph.")
    listing = from_edges(
        ((a, edge, b) for a, b, edge in graph.edges(data="edge", default="-->")), graph.nodes
    )
    if len(listing.nodes) < len(graph):
        raise InvalidGraph("Two nodes of the graph have the same name as text. Rename one.")
    return listing


def from_causal_learn(graph: Any) -> Listing:
    graph = getattr(graph, "G", graph)  # Some searches wrap their graph in a CausalGraph.
    if not hasattr(graph, "get_nodes"):
        raise InvalidGraph("from_causal_learn takes a graph of causal-learn, such as fci(data)[0].")
    nodes = graph.get_nodes()
    listing = from_matrix(graph.graph, [node.get_name() for node in nodes], "causal-learn")
    listing.hidden = [node.get_name() for node in nodes if node.get_node_type().name == "LATENT"]
    return listing


def from_matrix(matrix: Any, names: Sequence[Any] | None, coding: str | None) -> Listing:
    if hasattr(matrix, "columns"):
        if set(matrix.index) == set(matrix.columns):
            matrix = matrix.loc[matrix.columns]
        names, matrix = list(matrix.columns) if names is None else names, matrix.to_numpy()
    try:
        rows = [list(row) for row in (matrix.tolist() if hasattr(matrix, "tolist") else matrix)]
    except TypeError:
        raise InvalidGraph("A matrix is an array or a list of rows, each a list of edge marks.") from None
    return decode_matrix(rows, names, coding)
