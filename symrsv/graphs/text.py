"""The package's own graph text: one edge, chain of edges or lone node a line, or split by ``;``."""

import re

from symrsv.core.inputs import MAX_FILE_BYTES, normalise
from symrsv.errors import InvalidGraph, TooLarge
from symrsv.graphs.listing import NAME_CHARACTER, SPELLINGS, Listing, excerpt

_NAME = re.compile(rf"\s*(?:`((?:[^`]|``)*+)`|({NAME_CHARACTER}+))")
# A final "o" is a circle only where it does not begin a name, as it does in `A <-old`.
_EDGE = re.compile(
    r"\s*({})".format(
        "|".join(
            re.escape(spelling) + (f"(?!{NAME_CHARACTER})" if spelling.endswith("o") else "")
            for spelling in sorted(SPELLINGS, key=len, reverse=True)
        )
    )
)
_ATTACHED_CIRCLE = re.compile(rf"(?<!{NAME_CHARACTER})({NAME_CHARACTER}++)(?<=o)->|<-(o{NAME_CHARACTER}+)")
_SEPARATORS = re.compile(r"[\s;]*+(?:#.*)?")
_STATEMENT_END = re.compile(r"\s*+(?:[;#]|$)")


def parse_graph_text(text: str) -> Listing:
    if len(text) > MAX_FILE_BYTES:
        raise TooLarge(f"The graph's text is past the limit of {MAX_FILE_BYTES:,} characters.")
    listing = Listing()
    text = normalise(text)
    for number, line in enumerate(text.split("\n"), 1):
        try:
            _read_line(line, listing)
        except InvalidGraph as error:
            raise InvalidGraph(f"Line {number}: {error}") from None
    for match in _ATTACHED_CIRCLE.finditer(re.sub("#.*", "", text)):
        name = match[1] or match[2]
        rest = name[:-1] if match[1] else name[1:]
        if name in listing.nodes and rest in listing.nodes:
            raise InvalidGraph(
                f"In {excerpt(match[0])}, the o may be a circle beside {rest} or part of the name {name}. "
                "Put a space on the side of it that you mean."
            )
    return listing


def _read_line(line: str, listing: Listing) -> None:
    position = 0
    while (gap := _SEPARATORS.match(line, position)) and gap.end() < len(line):
        node, position = _read_name(line, gap.end())
        listing.add_node(node)
        while edge := _EDGE.match(line, position):
            other, position = _read_name(line, edge.end())
            listing.add_spelled_edge(node, edge[1], other)
            node = other
        if not _STATEMENT_END.match(line, position):
            raise InvalidGraph(
                f"expected an edge (->, <-, <->, ---, o->, <-o or o-o) after {excerpt(node)}, but found "
                f"{excerpt(line[position:].strip())}. Put ; or a new line between edges, and backticks "
                "around a name that holds spaces or signs."
            )


def _read_name(line: str, position: int) -> tuple[str, int]:
    match = _NAME.match(line, position)
    if not match:
        rest = line[position:].strip()
        raise InvalidGraph(
            f"expected a name, but found {excerpt(rest) if rest else 'the end of the line'}. Write edges as "
            "in A -> B, with backticks around a name that holds spaces or signs."
        )
    return match[2] or match[1].replace("``", "`"), match.end()
