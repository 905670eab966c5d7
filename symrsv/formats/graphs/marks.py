"""What the attributes of a node or an edge mean. DOT, dagitty, GML, GraphML and networkx share them."""

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import NoReturn

from symrsv.errors import InvalidGraph
from symrsv.graphs.listing import ARROW, CIRCLE, TAIL, Listing, excerpt, quoted

Attributes = Mapping[str, object]

_TRUTHS = dict.fromkeys(("yes", "y", "true", "t", "1", "1.0"), True)
_TRUTHS |= dict.fromkeys(("no", "n", "false", "f", "0", "0.0"), False)
# DoWhy writes observed="no"; dagitty, latent or unobserved; y0, hidden.
_HIDING = {"observed": False, "latent": True, "unobserved": True, "hidden": True}
_SELECTING = ("selected", "selection")

_MARKS = {"none": TAIL, "odot": CIRCLE, "dot": CIRCLE} | dict.fromkeys(
    ("normal", "onormal", "empty", "vee", "open"), ARROW
)
_DRAWN = {"forward": ["arrowhead"], "back": ["arrowtail"], "both": ["arrowtail", "arrowhead"], "none": []}


def add_marked_node(listing: Listing, node: object, attributes: Attributes) -> str:
    """Add a node, as a hidden one if its attributes say so, and return its name."""
    name = listing.add_node(node)
    for key, value in attributes.items():
        mark = str(key).lower()
        if mark in _HIDING and _truth(name, mark, value) is _HIDING[mark] and name not in listing.hidden:
            listing.hidden.append(name)
        if mark in _SELECTING and _truth(name, mark, value):
            refuse_selection(name)
    return name


def refuse_selection(name: str) -> NoReturn:
    raise InvalidGraph(
        f"{quoted(name)} is marked as selected, and identification does not cover selection bias. Remove the "
        "mark only if the data are from the whole population."
    )


def _truth(name: str, mark: str, value: object) -> bool | None:
    """None for an empty value, which is how Graphviz unsets an attribute."""
    text = _text(value).lower()
    if text and text not in _TRUTHS:
        raise InvalidGraph(f"{quoted(name)} has {mark}={excerpt(text)}. Write yes or no.")
    return _TRUTHS.get(text)


def _text(value: object) -> str:
    if value is None or (isinstance(value, Real) and value != value):  # pandas fills a gap with nan.
        return ""
    return str(value).strip().strip('"')  # pydot keeps the quotes.


def add_drawn_edge(listing: Listing, first: str, second: str, attributes: Attributes, direction: str) -> None:
    """Add an edge as Graphviz would draw it. ``direction`` is its ``dir`` unless the attributes give one."""
    if "invis" in _text(attributes.get("style")):
        return
    direction = _text(attributes.get("dir")) or direction
    if direction not in _DRAWN:
        raise InvalidGraph(f"dir={excerpt(direction)} is not one of {', '.join(_DRAWN)}.")
    marks = []
    for end in ("arrowtail", "arrowhead"):
        shape = _text(attributes.get(end))
        if end not in _DRAWN[direction]:
            if shape not in ("", "none"):
                warnings.warn(
                    f"{end}={shape} is ignored, as in Graphviz, on an edge without dir=both.", stacklevel=1
                )
            shape = "none"
        if shape and shape not in _MARKS:
            raise InvalidGraph(f"{end}={excerpt(shape)} is no edge mark. Use none, normal or odot.")
        marks.append(_MARKS[shape or "normal"])
    listing.add_edge(first, (marks[0], marks[1]), second)
