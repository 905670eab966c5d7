"""dagitty's model code: ``dag { ... }``, ``mag { ... }`` or ``pag { ... }``."""

from symrsv.errors import InvalidGraph
from symrsv.formats.graphs.dot_syntax import keyword, parse_statements
from symrsv.graphs.listing import Listing, quoted

KINDS = {"dag": "diagram", "mag": "mag", "pag": "pag", "pdag": None}


def parse_dagitty(text: str) -> Listing:
    listing = Listing()
    listing.kind = KINDS[keyword(text) or ""]
    if listing.kind is None:
        raise InvalidGraph(
            "A pdag is a CPDAG, which identification does not cover. Orient its edges and write dag { ... }."
        )
    statements = parse_statements(text, dot=False)
    for node, attributes in statements.nodes.items():
        name = listing.add_node(node)
        if attributes.keys() & {"latent", "l", "unobserved", "u"}:
            listing.hidden.append(name)
        if attributes.keys() & {"selected", "s"}:
            raise InvalidGraph(
                f"{quoted(name)} is marked as selected, and identification does not cover selection bias. "
                "Remove the mark only if the data are from the whole population."
            )
    for first, sign, second, _ in statements.edges:
        listing.add_spelled_edge(first, sign.replace("@", "o"), second)
    return listing
