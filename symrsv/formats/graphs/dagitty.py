"""dagitty's model code: ``dag { ... }``, ``pdag { ... }``, ``mag { ... }`` or ``pag { ... }``."""

from collections.abc import Mapping

from symrsv.formats.graphs.dot_syntax import keyword, parse_statements
from symrsv.formats.graphs.marks import add_marked_node
from symrsv.graphs.listing import Listing

KINDS = {"dag": "diagram", "pdag": "cpdag", "mag": "mag", "pag": "pag"}
_ABBREVIATIONS = {"l": "latent", "u": "unobserved", "s": "selected"}


def parse_dagitty(text: str) -> Listing:
    listing = Listing()
    listing.kind = KINDS[keyword(text) or ""]
    statements = parse_statements(text, dot=False)
    for node, attributes in statements.nodes.items():
        add_marked_node(listing, node, spelt_out(attributes))
    for first, sign, second, _ in statements.edges:
        listing.add_spelled_edge(first, sign.replace("@", "o"), second)
    return listing


def spelt_out(attributes: Mapping[str, str]) -> dict[str, str]:
    """A node's attributes, with dagitty's one-letter marks in full."""
    return {_ABBREVIATIONS.get(key, key): value for key, value in attributes.items()}
