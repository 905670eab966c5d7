"""What a picture of a graph shows, as plain data. `drawing` and `tikz` each put it on the page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, TypeAlias

from symrsv.core.inputs import suggestion
from symrsv.core.names import names_of
from symrsv.display.formulas import Shown
from symrsv.errors import Error, TooLarge

if TYPE_CHECKING:
    from symrsv.graphs.graph import Graph
    from symrsv.model.model import Model

INK, MUTED, FAINT = "#22272e", "#57606a", "#aab2bb"
POSITIVE, NEGATIVE = "#1f6fb2", "#c8501e"
WHITE, SOURCE_FILL, OUTCOME_FILL = "#ffffff", "#eef1f4", "#fff4d6"
DIGITS = 4
MAX_DRAWN = 500
"""The most nodes, and the most edges, in a picture."""


@dataclass(frozen=True)
class Words:
    """Text that wraps at about ``width`` characters."""

    text: str
    points: float = 11
    colour: str = INK
    width: int = 70
    is_name: bool = False
    """Whether it is a node's name, whose subscript is typeset."""
    keeps_lines: bool = False


@dataclass(frozen=True)
class Formula:
    value: Shown
    decimals: bool = False
    colour: str = INK


Piece: TypeAlias = Words | Formula
Line: TypeAlias = Sequence[Piece]


@dataclass(frozen=True)
class Node:
    pieces: Sequence[Piece]
    """From top to bottom."""
    fill: str = WHITE


@dataclass(frozen=True)
class Link:
    start: str
    end: str
    marks: str = "->"
    """One at each end: ``-`` for a tail, ``o`` for a circle, ``<`` or ``>`` for an arrowhead."""
    label: Piece | None = None
    colour: str = INK
    width: float = 1.2
    dashed: bool = False


@dataclass(frozen=True)
class Scene:
    """A graph between two captions."""

    nodes: Mapping[str, Node]
    links: Sequence[Link]
    shape: Literal["box", "ellipse"]
    above: Sequence[Line] = field(default_factory=list)
    below: Sequence[Line] = field(default_factory=list)


def named(name: str) -> Words:
    return Words(name, width=28, is_name=True)


def check_size(nodes: int, edges: int, advice: str) -> None:
    if max(nodes, edges) > MAX_DRAWN:
        raise TooLarge(
            f"A picture holds up to {MAX_DRAWN} nodes and {MAX_DRAWN} edges, and this graph has {nodes:,} "
            f"and {edges:,}. {advice}"
        )


def model_scene(model: "Model") -> Scene:
    """The nodes and the sources. Without a default change, any name with no equation might be a source."""
    sources = model.background or {
        name for name in model.names if name not in {*model.parents, *model.defaults}
    }
    names = dict.fromkeys(name for name in model.names if name in model.parents or name in sources)
    links = [
        Link(parent, node) for node, parents in model.parents.items() for parent in parents if parent in names
    ]
    check_size(len(names), len(links), "Draw the model at a smaller size.")

    def fill(name: str) -> str:
        return OUTCOME_FILL if name == model.outcome else SOURCE_FILL if name in sources else WHITE

    return Scene({name: Node([named(name)], fill(name)) for name in names}, links, "box")


def graph_scene(graph: "Graph", highlight: Sequence[str] | None = None) -> Scene:
    """In a MAG or a PAG, a ``v`` marks each visible edge. ``highlight`` lists the nodes of a path."""
    check_size(len(graph.nodes), len(graph.edges), "Draw a subgraph.")
    visible = set(graph.visible_edges()) if graph.kind in ("mag", "pag") else set()
    path = _checked_path(graph, highlight)
    on_path = {frozenset(step) for step in pairwise(path)}

    def link(start: str, marks: str, end: str) -> Link:
        is_visible, is_lit = (start, marks, end) in visible, frozenset((start, end)) in on_path
        return Link(
            start,
            end,
            marks[0] + marks[-1],
            Words("v", 10, POSITIVE) if is_visible else None,
            NEGATIVE if is_lit else POSITIVE if is_visible else INK,
            2.6 if is_lit else 1.2,
            dashed=graph.kind == "diagram" and marks == "<->",
        )

    nodes = {name: Node([named(name)], OUTCOME_FILL if name in path else WHITE) for name in graph.nodes}
    key = [[Words("v", 9, POSITIVE), Words("visible: no hidden common cause", 9, MUTED)]] if visible else []
    return Scene(nodes, [link(*edge) for edge in _forward(graph)], "ellipse", below=key)


def _checked_path(graph: "Graph", highlight: Sequence[str] | None) -> list[str]:
    path = [] if highlight is None else names_of(highlight)
    for name in path:
        if name not in graph.nodes:
            raise Error(
                f"Cannot highlight {name}: the graph has no such node.{suggestion(name, graph.nodes)}"
            )
    joined = {frozenset((start, end)) for start, _, end in graph.edges}
    for start, end in pairwise(path):
        if frozenset((start, end)) not in joined:
            raise Error(f"No edge joins {start} and {end}. Highlight a path, such as `open_path` gives.")
    return path


def _forward(graph: "Graph") -> list[tuple[str, str, str]]:
    """The edges, with the symmetric ones turned to follow the others, so that causes come first."""
    import networkx as nx

    directed = nx.DiGraph()
    directed.add_nodes_from(graph.nodes)
    directed.add_edges_from((start, end) for start, marks, end in graph.edges if marks in ("-->", "o->"))
    # A graph that FCI learned may have a cycle.
    acyclic = nx.condensation(directed)
    places = {part: place for place, part in enumerate(nx.topological_sort(acyclic))}
    place = {name: places[part] for name, part in acyclic.graph["mapping"].items()}
    return [
        (end, marks, start)
        if marks in ("<->", "o-o", "---") and place[start] > place[end]
        else (start, marks, end)
        for start, marks, end in graph.edges
    ]
