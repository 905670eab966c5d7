"""The graph objects of causal-learn."""

from collections.abc import Mapping
from typing import Any

from symrsv.errors import InvalidGraph
from symrsv.formats.graphs.matrix import from_matrix
from symrsv.graphs.listing import Listing, name_of


def from_causal_learn(result: object, kind: str) -> Listing:
    # PC wraps its graph in an object, and GES in a dict.
    graph: Any = result.get("G") if isinstance(result, Mapping) else getattr(result, "G", result)
    if graph is None or not hasattr(graph, "get_nodes"):
        raise InvalidGraph(
            "from_causal_learn takes a graph of causal-learn, such as pc(data) or fci(data)[0]."
        )
    if graph is not result and kind in ("mag", "pag"):
        raise InvalidGraph("This is a result of PC or GES, so it is a CPDAG. Use CPDAG.from_causal_learn.")
    nodes = graph.get_nodes()
    listing = from_matrix(graph.graph, [node.get_name() for node in nodes], "causal-learn", kind)
    listing.hidden = [name_of(node.get_name()) for node in nodes if node.get_node_type().name == "LATENT"]
    return listing
