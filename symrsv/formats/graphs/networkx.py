"""networkx's graphs, and the two formats that it reads for us: GML and GraphML."""

from __future__ import annotations

import re
import warnings
from collections.abc import Hashable
from typing import TYPE_CHECKING

from symrsv.errors import InvalidGraph
from symrsv.formats.graphs.marks import add_drawn_edge, add_marked_node
from symrsv.graphs.listing import Listing, excerpt

if TYPE_CHECKING:
    import networkx as nx

# Keys such as Creator and Version may come before the graph.
_GML = re.compile(r'(?:\s++|#[^\n]*+|(?!graph\b)\w++\s++(?:"[^"]*+"|[-+.\w]++))*+graph\s*+\[')
_SERIAL_NUMBER = re.compile(r"n?\d+")


def from_networkx(graph: nx.Graph, kind: str | None) -> Listing:
    if not hasattr(graph, "is_directed") or not (graph.is_directed() or kind == "cpdag"):
        raise InvalidGraph("from_networkx takes a networkx.DiGraph or MultiDiGraph.")
    listing = Listing()
    # networkx keeps a GraphML file's default values apart from its nodes and edges.
    node_defaults, edge_defaults = (dict(graph.graph.get(f"{part}_default", {})) for part in ("node", "edge"))
    names = {node: add_marked_node(listing, node, node_defaults | own) for node, own in graph.nodes.items()}
    if len(listing.nodes) < len(graph):
        raise InvalidGraph("Two nodes of the graph have the same name as text. Rename one.")
    for a, b, own in graph.edges(data=True):
        attributes = edge_defaults | own
        if "edge" in attributes:
            listing.add_spelled_edge(a, attributes["edge"], b)
        else:
            is_open = kind == "cpdag" and graph.has_edge(b, a)
            add_drawn_edge(listing, names[a], names[b], attributes, "none" if is_open else "forward")
    return listing


def is_gml(text: str) -> bool:
    return bool(_GML.match(text))


def is_graphml(text: str) -> bool:
    return text.lstrip().startswith("<") and "<graphml" in text


def parse_markup(text: str, kind: str | None) -> Listing:
    """The graph of a GML or a GraphML file."""
    import networkx as nx

    form = "GML" if is_gml(text) else "GraphML"
    # networkx would keep the first graph alone.
    if form == "GraphML" and len(re.findall(r"<graph[\s>]", text)) > 1:
        raise InvalidGraph(
            "The file holds several graphs, or groups of nodes. Keep one graph, and ungroup it."
        )
    try:
        # networkx warns of ports and of keys without a type, neither of which bears on the graph.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            graph = nx.parse_gml(text, label="id") if form == "GML" else nx.parse_graphml(text.lstrip())
    except Exception as problem:  # Its parsers let many of Python's own errors through.
        raise InvalidGraph(f"This is not valid {form}: {excerpt(str(problem))}. Save it again.") from None
    if not graph.is_directed() and kind != "cpdag":
        advice = "directed 1" if form == "GML" else 'edgedefault="directed"'
        raise InvalidGraph(f"The file says that its edges have no direction. If they have, add {advice}.")
    return from_networkx(nx.relabel_nodes(graph, _names(graph)), kind)


def _names(graph: nx.Graph) -> dict[Hashable, str]:
    """Where a file only numbers its nodes, their labels name them."""
    if not all(_SERIAL_NUMBER.fullmatch(str(node)) for node in graph):
        return {}
    names = {node: str(own.get("label") or own.get("name") or node) for node, own in graph.nodes.items()}
    if len(set(names.values())) < len(names):
        raise InvalidGraph("Two nodes have the same label. Give each its own.")
    return names
