"""Graphviz's DOT, with each edge read as Graphviz would draw it."""

import re
import warnings

from symrsv.errors import InvalidGraph
from symrsv.formats.graphs.dot_syntax import Attributes, Html, parse_statements
from symrsv.graphs.listing import ARROW, CIRCLE, TAIL, Listing, excerpt

KEYWORDS = ("digraph", "graph")

_MARKS = {"none": TAIL, "odot": CIRCLE, "dot": CIRCLE} | dict.fromkeys(
    ("normal", "onormal", "empty", "vee", "open"), ARROW
)
_DRAWN = {"forward": ["arrowhead"], "back": ["arrowtail"], "both": ["arrowtail", "arrowhead"], "none": []}


def parse_dot(text: str) -> Listing:
    statements = parse_statements(text, dot=True)
    listing = Listing()
    names = {}
    for node, attributes in statements.nodes.items():
        name = _name(node, attributes.get("label", ""))
        if name in listing.nodes:
            raise InvalidGraph(f"Two nodes are called {excerpt(name)}. Give each its own label.")
        names[node] = listing.add_node(name)
        # DoWhy marks a hidden node with the first, and dagitty with the second.
        if _denied(attributes.get("observed", "yes")) or not _denied(attributes.get("latent", "no")):
            listing.hidden.append(names[node])
    for first, sign, second, attributes in statements.edges:
        if sign not in ("->", "--"):
            raise InvalidGraph(f"DOT has no edge {sign}. Write -> with dir=both, arrowtail and arrowhead.")
        if "invis" not in attributes.get("style", ""):
            listing.add_edge(names[first], _marks(sign, attributes), names[second])
    return listing


def _denied(value: str) -> bool:
    return value.lower() in ("no", "false", "0")


def _name(node: str, label: str) -> str:
    if isinstance(label, Html) or not label.strip():
        return node
    escapes = {"N": node, "n": " ", "l": " ", "r": " "}
    return " ".join(re.sub(r"\\(.)", lambda escape: escapes.get(escape[1], escape[1]), label).split())


def _marks(sign: str, attributes: Attributes) -> tuple[str, str]:
    direction = attributes.get("dir") or ("forward" if sign == "->" else "none")
    if direction not in _DRAWN:
        raise InvalidGraph(f"dir={excerpt(direction)} is not one of {', '.join(_DRAWN)}.")
    marks = []
    for end in ("arrowtail", "arrowhead"):
        shape = attributes.get(end) or "normal"
        if end not in _DRAWN[direction]:
            if attributes.get(end) not in (None, "", "none"):
                warnings.warn(
                    f"{end}={shape} is ignored, as in Graphviz, on an edge without dir=both.", stacklevel=1
                )
            shape = "none"
        if shape not in _MARKS:
            raise InvalidGraph(f"{end}={excerpt(shape)} is no edge mark. Use none, normal or odot.")
        marks.append(_MARKS[shape])
    return marks[0], marks[1]
