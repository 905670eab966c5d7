"""What every graph format is read into: nodes and edges by name, checked and free of repeats."""

import re
from collections.abc import Iterable, Sequence

from symrsv.core.inputs import normalise
from symrsv.errors import InvalidGraph, TooLarge

Edge = tuple[str, str, str]

MAX_NODES = 10_000
MAX_EDGES = 200_000
MAX_NAME_LENGTH = 1_000

TAIL, ARROW, CIRCLE = "tail", "arrow", "circle"
EDGE_MARKS = {"-->": (TAIL, ARROW), "<->": (ARROW, ARROW), "o->": (CIRCLE, ARROW), "o-o": (CIRCLE, CIRCLE)}
EDGE_MARKS |= {"---": (TAIL, TAIL)}
SYMMETRIC = ("<->", "o-o", "---")
_EDGE_OF = {marks: edge for edge, marks in EDGE_MARKS.items()}
SPELLINGS = EDGE_MARKS | {
    "->": (TAIL, ARROW),
    "→": (TAIL, ARROW),
    "<-": (ARROW, TAIL),
    "<--": (ARROW, TAIL),
    "←": (ARROW, TAIL),
    "<-->": (ARROW, ARROW),
    "↔": (ARROW, ARROW),
    "<-o": (ARROW, CIRCLE),
    "--": (TAIL, TAIL),
    "o--": (CIRCLE, TAIL),
    "--o": (TAIL, CIRCLE),
}

# Beyond ASCII, \w misses the combining marks that many scripts write their vowels with.
NAME_CHARACTER = r"[\w.\u0300-\u1679\u1681-\u1fff]"
_PLAIN_NAME = re.compile(f"{NAME_CHARACTER}+")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def quoted(name: str) -> str:
    """A name as graph text spells it: in backticks, unless it is only letters, digits, ``_`` and ``.``."""
    return name if _PLAIN_NAME.fullmatch(name) else "`" + name.replace("`", "``") + "`"


def edge_text(edge: Edge) -> str:
    return f"{quoted(edge[0])} {edge[1]} {quoted(edge[2])}"


def excerpt(text: str) -> str:
    """Some of a user's text, short enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def name_of(node: object) -> str:
    """The name that text, a SymPy symbol or a number stands for."""
    name = str(node)
    return name if name.isascii() else normalise(name)


class Listing:
    """A graph as a file lists it. ``kind`` is set if the file says it; ``hidden`` holds latent nodes."""

    def __init__(self) -> None:
        self.nodes: dict[str, None] = {}
        self.edges: dict[Edge, None] = {}
        self.hidden: list[str] = []
        self.kind: str | None = None

    @classmethod
    def of(cls, edges: Iterable[Sequence[object]], nodes: Iterable[object] = ()) -> "Listing":
        """From triples such as ``("A", "o->", "B")``, or pairs for ``-->``."""
        if not isinstance(edges, Iterable):
            raise InvalidGraph('The edges are a list, such as [("A", "-->", "B"), ("B", "C")].')
        listing = cls()
        for node in nodes:
            listing.add_node(node)
        for edge in edges:
            if not isinstance(edge, tuple | list) or len(edge) not in (2, 3):
                raise InvalidGraph(
                    f'{excerpt(str(edge))} is not an edge. Write ("A", "-->", "B") or ("A", "B").'
                )
            listing.add_spelled_edge(edge[0], edge[1] if len(edge) == 3 else "-->", edge[-1])
        return listing

    @property
    def kind_by_marks(self) -> str | None:
        """Only a PAG has circles, and only a CPDAG has ``---``."""
        used = {edge for _, edge, _ in self.edges}
        return "pag" if used & {"o->", "o-o"} else "cpdag" if "---" in used else None

    def add_node(self, node: object) -> str:
        name = name_of(node)
        if name not in self.nodes:
            if not name.strip() or _UNPRINTABLE.search(name):
                raise InvalidGraph(f"{excerpt(name)} cannot name a node. Use visible text on one line.")
            if len(name) > MAX_NAME_LENGTH:
                raise TooLarge(
                    f"The name {excerpt(name)} is past the limit of {MAX_NAME_LENGTH:,} characters."
                )
            if len(self.nodes) == MAX_NODES:
                raise TooLarge(f"The graph is past the limit of {MAX_NODES:,} nodes.")
            self.nodes[name] = None
        return name

    def add_edge(self, first: object, marks: tuple[str, str], second: object) -> None:
        """Add an edge, given its marks at the first node and at the second."""
        a, b = self.add_node(first), self.add_node(second)
        if a == b:
            raise InvalidGraph(f"{quoted(a)} has an edge to itself, which is a cycle. Remove that edge.")
        if marks not in _EDGE_OF and marks[0] == ARROW:
            a, b, marks = b, a, (marks[1], marks[0])
        if marks not in _EDGE_OF:
            edge = a, "o--" if marks[0] == CIRCLE else "--o", b
            raise InvalidGraph(
                f"{edge_text(edge)} is an undirected edge. It means selection bias, which identification "
                "does not cover. Learn the graph again with a method that assumes none."
            )
        if marks[0] != marks[1] or (b, _EDGE_OF[marks], a) not in self.edges:
            self.edges[a, _EDGE_OF[marks], b] = None
        if len(self.edges) > MAX_EDGES:
            raise TooLarge(f"The graph is past the limit of {MAX_EDGES:,} edges.")

    def add_spelled_edge(self, first: object, spelling: object, second: object) -> None:
        if not isinstance(spelling, str) or spelling not in SPELLINGS:
            raise InvalidGraph(f"{excerpt(str(spelling))} is not an edge. Use -->, <->, ---, o-> or o-o.")
        self.add_edge(first, SPELLINGS[spelling], second)
