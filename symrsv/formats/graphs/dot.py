"""Graphviz's DOT, with each edge read as Graphviz would draw it. dagitty also writes ``digraph { ... }``."""

import re

from symrsv.errors import InvalidGraph
from symrsv.formats.graphs.dagitty import spelt_out
from symrsv.formats.graphs.dot_syntax import Html, parse_statements
from symrsv.formats.graphs.marks import add_drawn_edge, add_marked_node
from symrsv.graphs.listing import Listing, excerpt

KEYWORDS = ("digraph", "graph")
_DIRECTIONS = {"->": "forward", "--": "none"}


def parse_dot(text: str) -> Listing:
    statements = parse_statements(text, dot=True)
    listing = Listing()
    names = {}
    for node, attributes in statements.nodes.items():
        name = _name(node, attributes.get("label", ""))
        if name in listing.nodes:
            raise InvalidGraph(f"Two nodes are called {excerpt(name)}. Give each its own label.")
        names[node] = add_marked_node(listing, name, spelt_out(attributes))
    for first, sign, second, attributes in statements.edges:
        if sign in _DIRECTIONS:
            add_drawn_edge(listing, names[first], names[second], attributes, _DIRECTIONS[sign])
        else:
            listing.add_spelled_edge(names[first], sign.replace("@", "o"), names[second])
    return listing


def _name(node: str, label: str) -> str:
    if isinstance(label, Html) or not label.strip():
        return node
    escapes = {"N": node, "n": " ", "l": " ", "r": " "}
    return " ".join(re.sub(r"\\(.)", lambda escape: escapes.get(escape[1], escape[1]), label).split())
