"""How models and causal graphs show in a notebook."""

import base64
import html
from importlib.util import find_spec
from typing import TYPE_CHECKING

from symrsv.display.cells import MAX_ROWS
from symrsv.display.web import PLAIN, formula_html

if TYPE_CHECKING:
    from symrsv.graphs.graph import Graph
    from symrsv.model.model import Model

_LONGEST_LINE = 1000
_LARGEST_INLINE_GRAPH = 150


def model_html(model: "Model") -> str:
    """The model's statements, lightly typeset."""
    statements = str(model).split("\n")
    lines = [_statement_html(statement) for statement in statements[:MAX_ROWS]]
    if len(statements) > MAX_ROWS:
        lines.append(f"... ({len(statements) - MAX_ROWS:,} more lines)")
    return f'<div {PLAIN} style="line-height:1.7">{"<br>".join(lines)}</div>'


def _statement_html(statement: str) -> str:
    shown = formula_html(statement[:_LONGEST_LINE]) + " ..." * (len(statement) > _LONGEST_LINE)
    keyword, _, names = statement.partition(" ")
    if keyword in ("function", "parameter", "outcome", "assume") and not names.startswith("="):
        return shown.replace(f"<i>{keyword}</i>", f"<b>{keyword}</b>", 1)
    return shown


def text_with_graph(text: str, graph: "Graph | None") -> str:
    """Lines of text, with the graph's picture beneath them where it can be drawn."""
    shown = f'<pre {PLAIN} style="white-space:pre-wrap">{html.escape(text)}</pre>'
    if graph is None or (picture := graph_png(graph)) is None:
        return shown
    source = f"data:image/png;base64,{base64.b64encode(picture[0]).decode()}"
    return f'{shown}<img alt="The graph" width="{picture[1]["width"]}" src="{source}">'


def graph_png(graph: "Graph") -> tuple[bytes, dict[str, int]] | None:
    """The graph's picture; or None, so that the notebook shows text, if it is large or cannot be drawn."""
    installed = find_spec("matplotlib") and find_spec("pygraphviz")
    if not installed or max(len(graph.nodes), len(graph.edges)) > _LARGEST_INLINE_GRAPH:
        return None
    return graph.plot()._repr_png_()
