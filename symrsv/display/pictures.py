"""Pictures of flows and causal graphs. Importing this module needs the ``plot`` extra."""

from typing import TYPE_CHECKING

from symrsv.core.inputs import FilePath, optional_module
from symrsv.display.flows import listed_edges, title
from symrsv.display.numbers import approximate, as_float, measured_text
from symrsv.errors import Error, TooLarge

optional_module("matplotlib", "plot")

from symrsv.display.drawing import Line, Link, Node, draw  # noqa: E402
from symrsv.display.figures import DIGITS, FAINT, INK, MUTED, NEGATIVE, POSITIVE, Label, Picture  # noqa: E402
from symrsv.display.waterfall import waterfall  # noqa: E402

if TYPE_CHECKING:
    from symrsv.graphs.graph import Graph
    from symrsv.model.flow import Flow, Value

MAX_DRAWN = 500
"""The most nodes, and the most edges, in a picture."""

_MOST_LABELS = 120
_SOURCE_FILL, _OUTCOME_FILL = "#eef1f4", "#fff4d6"


def plot_flow(flow: "Flow", path: FilePath | None = None, kind: str = "graph") -> Picture:
    if kind not in ("graph", "waterfall"):
        raise Error(f'A flow\'s picture is a "graph" or a "waterfall", not {kind!r}.')
    return _saved(_flow_graph(flow) if kind == "graph" else waterfall(flow), path)


def plot_graph(graph: "Graph", path: FilePath | None = None) -> Picture:
    """A diagram, MAG or PAG. In the last two, a ``v`` marks each visible edge."""
    _check_size(len(graph.nodes), len(graph.edges), "Draw a subgraph.")
    is_diagram = graph.kind == "diagram"
    visible = set() if is_diagram else set(graph.visible_edges())
    links = [
        Link(
            start,
            end,
            marks[0] + marks[-1],
            Label("v", 10, POSITIVE) if (start, marks, end) in visible else None,
            POSITIVE if (start, marks, end) in visible else INK,
            dashed=is_diagram and marks == "<->",
        )
        for start, marks, end in _forward(graph)
    ]
    nodes = {name: Node([Label.plain(name)]) for name in graph.nodes}
    key = [[Label("v", 9, POSITIVE), Label("visible: no hidden common cause", 9, MUTED)]] if visible else []
    return _saved(draw(nodes, links, "ellipse", [], key), path)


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
        (end, marks, start) if marks in ("<->", "o-o") and place[start] > place[end] else (start, marks, end)
        for start, marks, end in graph.edges
    ]


def _saved(picture: Picture, path: FilePath | None) -> Picture:
    if path is not None:
        picture.save(path)
    return picture


def _check_size(nodes: int, edges: int, advice: str) -> None:
    if max(nodes, edges) > MAX_DRAWN:
        raise TooLarge(
            f"A picture holds up to {MAX_DRAWN} nodes and {MAX_DRAWN} edges, and this graph has {nodes:,} "
            f"and {edges:,}. {advice}"
        )


def _flow_graph(flow: "Flow") -> Picture:
    outline = flow.outline
    names = outline.nodes or (*outline.sources, outline.outcome)
    _check_size(len(names), len(outline.edges), 'Use kind="waterfall", or join nodes with groups=.')
    numbers = {edge: approximate(value) for edge, value in flow.edges.items()}
    by_size = sorted(listed_edges(flow), key=lambda edge: -abs(numbers.get(edge) or 0))
    labelled = set(by_size[:_MOST_LABELS])
    largest = max((abs(number) for number in numbers.values() if number), default=1)

    def link(edge: tuple[str, str]) -> Link:
        if edge not in flow.edges:
            label = Label("?", colour=MUTED) if edge in flow.unidentified else None
            return Link(*edge, label=label, colour=FAINT, dashed=True)
        number = numbers[edge]
        colour = MUTED if number is None else POSITIVE if number > 0 else NEGATIVE if number else FAINT
        width = 1.6 if number is None else 0.8 + 4.4 * float(abs(number) / largest)
        error = flow.stderr.edges.get(edge) if flow.stderr else None
        shown = edge in labelled and _label(flow, flow.edges[edge], error, colour if number else MUTED)
        return Link(*edge, label=shown or None, colour=colour, width=width)

    def node(name: str) -> Node:
        if name not in outline.sources:
            return Node([Label.plain(name)], _OUTCOME_FILL if name == outline.outcome else "white")
        change = " → ".join(dict.fromkeys(outline.sources[name]))
        return Node([Label.plain(name), Label.plain(change, 9, MUTED)], _SOURCE_FILL)

    notes = {
        "Sources with no path to the outcome are left out.": not outline.sources.keys() <= {*names},
        "?  not identified": bool(flow.unidentified),
        "Dashed edges were not asked for.": len(by_size) < len(outline.edges),
        f"Only {_MOST_LABELS} edges are labelled, the largest first.": len(by_size) > _MOST_LABELS,
        f"±  one standard error ({flow.stderr and flow.stderr.kind})": flow.stderr is not None,
    }
    heading = Label.plain(title(flow).replace(" -> ", " → "), 12, width=70)
    below = [*_summary(flow), *([Label(note, 9, MUTED)] for note, shown in notes.items() if shown)]
    return draw({name: node(name) for name in names}, [*map(link, outline.edges)], "box", [[heading]], below)


def _label(flow: "Flow", value: "Value", error: float | None, colour: str, in_caption: bool = False) -> Label:
    if not error or (number := as_float(value)) is None:
        width, digits = (420, 5) if in_caption else (190, DIGITS)
        return Label.of(value, flow.outline.decimals, colour, width, digits)
    parts = measured_text(number, max(error, abs(number) / 100), 2), f"± {measured_text(error, error, 2)}"
    text = (" " if in_caption else "\n").join(parts)
    return Label(text.replace("-", "−"), colour=colour)


def _summary(flow: "Flow") -> list[Line]:
    """The outcome before and after, and the total: on one line if they fit."""
    values = [
        ("before:", flow.before, None),
        ("after:", flow.after, None),
        ("total effect:", flow.total, flow.stderr.total if flow.stderr else None),
    ]
    lines = [[Label(word, 10, MUTED), _label(flow, value, error, INK, True)] for word, value, error in values]
    if sum(label.size[0] for line in lines for label in line) > 380:
        return [*lines]
    return [[label for line in lines for label in [*line, Label("")]]]
