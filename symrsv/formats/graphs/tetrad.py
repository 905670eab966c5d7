"""Tetrad's graph text, which is also what ``str()`` gives for a causal-learn graph."""

import re

from symrsv.core.inputs import suggestion
from symrsv.errors import InvalidGraph
from symrsv.formats.graphs.marks import refuse_selection
from symrsv.graphs.listing import SPELLINGS, Listing, excerpt

_NODES = re.compile(r"^[ \t]*+Graph Nodes:", re.M | re.I)
_EDGES = re.compile(r"^[ \t]*+Graph Edges:", re.M | re.I)
_NUMBERING = re.compile(r"\d+\.\s+")
_SPELLING = re.compile(r"(?<!\S)({})(?!\S)".format("|".join(map(re.escape, SPELLINGS))))


def is_tetrad(text: str) -> bool:
    return bool(_NODES.search(text))


def parse_tetrad(text: str) -> Listing:
    start = _NODES.search(text)
    middle = start and _EDGES.search(text, start.end())
    if not start or not middle:
        raise InvalidGraph('A Tetrad graph needs "Graph Nodes:" and then "Graph Edges:".')
    if _NODES.search(text, start.end()):
        raise InvalidGraph("The file holds several graphs. Keep one.")
    listing = Listing()
    declared = text[start.end() : middle.start()]
    separator = next((sign for sign in ";," if sign in declared), " ")
    for entry in declared.replace("\n", separator).split(separator):
        name = entry.strip()
        if name.startswith("(") and name.endswith(")"):
            listing.hidden.append(listing.add_node(name[1:-1]))
        elif name.startswith("[") and name.endswith("]"):
            refuse_selection(name[1:-1])
        elif name:
            listing.add_node(name)

    for number, line in enumerate(text[middle.end() :].split("\n"), text.count("\n", 0, middle.end()) + 1):
        line = line.strip()
        numbering = _NUMBERING.match(line)
        if not numbering and ":" in line and not _SPELLING.search(line) and not line.startswith("#"):
            break  # The heading of a later section, such as attributes or triples.
        if line and not line.startswith("#"):
            try:
                _read_edge(line[numbering.end() :] if numbering else line, listing)
            except InvalidGraph as error:
                raise InvalidGraph(f"Line {number}: {error}") from None
    return listing


def _read_edge(line: str, listing: Listing) -> None:
    edge = _SPELLING.search(line)
    words = line[edge.end() :].split(maxsplit=20) if edge else []
    if not edge or not words:
        raise InvalidGraph(f"expected an edge such as 1. A o-> B, but found {excerpt(line)}.")
    # A name may hold spaces, and properties or probabilities may follow it.
    candidates = (" ".join(words[:count]) for count in range(len(words), 0, -1))
    ends = [
        line[: edge.start()].strip(),
        next((name for name in candidates if name in listing.nodes), words[0]),
    ]
    for place, name in enumerate(ends):
        if name.startswith("(") and name[1:-1] in listing.hidden:
            ends[place] = name[1:-1]
        elif name not in listing.nodes:
            raise InvalidGraph(
                f'{excerpt(name)} is not under "Graph Nodes:".{suggestion(name, listing.nodes)}'
            )
    listing.add_spelled_edge(ends[0], edge[1], ends[1])
