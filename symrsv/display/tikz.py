r"""A scene as a ``tikzpicture`` that an author can edit. It needs ``\usepackage{tikz}`` and ``amsmath``."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from symrsv.core.latex import TEXT_WIDTH, latex_symbol, latex_words, width
from symrsv.display.flow_scene import flow_scene
from symrsv.display.layout import lay_out
from symrsv.display.placement import Arc, Connection, Positions, Size, arcs
from symrsv.display.scenes import (
    DIGITS,
    FAINT,
    INK,
    MUTED,
    NEGATIVE,
    OUTCOME_FILL,
    POSITIVE,
    SOURCE_FILL,
    WHITE,
    Line,
    Link,
    Piece,
    Scene,
    Words,
    graph_scene,
    model_scene,
)
from symrsv.display.typesetting import Latex, value_latex

if TYPE_CHECKING:
    from symrsv.graphs.graph import Graph
    from symrsv.model.flow import Flow
    from symrsv.model.model import Model

_COLOURS = {INK: "black", MUTED: "black!70", FAINT: "black!35", WHITE: "white"}
_COLOURS |= {
    POSITIVE: "blue!60!black",
    NEGATIVE: "red!75!black",
    SOURCE_FILL: "black!7",
    OUTCOME_FILL: "yellow!20",
}
_POINTS_A_CM = 28.45
_TEXT_HEIGHT, _LINE_HEIGHT = 440, 13
_CIRCLE = "circle, draw, solid, thin, fill=white, inner sep=1.5pt, sloped, allow upside down"


def flow_tikz(flow: "Flow", positions: Positions | None = None, direction: str | None = None) -> str:
    return scene_tikz(flow_scene(flow), positions, direction)


def model_tikz(model: "Model", positions: Positions | None = None, direction: str | None = None) -> str:
    return scene_tikz(model_scene(model), positions, direction)


def graph_tikz(
    graph: "Graph",
    highlight: Sequence[str] | None = None,
    positions: Positions | None = None,
    direction: str | None = None,
) -> str:
    return scene_tikz(graph_scene(graph, highlight), positions, direction)


def scene_tikz(scene: Scene, positions: Positions | None, direction: str | None) -> str:
    """The graph, shrunk to fit the page if it must be, and its key. The title is left to the caption."""
    boxes = {name: _size(node.pieces, 14, 22) for name, node in scene.nodes.items()}
    connections = [
        Connection(
            link.start, link.end, _size([link.label], 2, 0) if link.label else None, 1 if link.dashed else 8
        )
        for link in scene.links
    ]
    layout = lay_out(boxes, connections, "box", positions, direction)
    middles = [
        parts[0][len(parts[0]) // 2] if label is None else label
        for parts, label in zip(layout.curves, layout.labels, strict=True)
    ]
    curves = arcs(layout.centres, boxes, connections, "box", middles)
    xs = [0, layout.size[0], *(x for curve in curves for x in curve.points[:, 0])]
    scale = min(1, 0.96 * TEXT_WIDTH / (max(xs) - min(xs)), _TEXT_HEIGHT / layout.size[1])
    corners = 3 if scene.shape == "box" else 10
    number = {name: place for place, name in enumerate(scene.nodes)}
    lines = [
        rf"\noindent\begin{{tikzpicture}}[scale={scale:.3g}, transform shape, >=stealth,",
        r"    vertex/.style={draw=black!70, align=center, minimum size=22pt,",
        rf"        rounded corners={corners * scale:.2g}pt}},",
        r"    amount/.style={fill=white, inner sep=1.5pt, align=center}]",
    ]
    for name, node in scene.nodes.items():
        x, y = layout.centres[name] / _POINTS_A_CM
        text = r" \\ ".join(map(_latex, node.pieces))
        style = f"vertex, fill={_COLOURS[node.fill]}"
        lines.append(rf"  \node[{style}] (n{number[name]}) at ({x:.2f}, {y:.2f}) {{{text}}};")
    for link, curve in zip(scene.links, curves, strict=True):
        way = f"(n{number[link.start]}) {_way(link, curve)} (n{number[link.end]})"
        lines.append(rf"  \draw[{_style(link, scale)}] {way};")
    return "\n".join([*lines, r"\end{tikzpicture}", *map(_caption, scene.below)])


def _style(link: Link, scale: float) -> str:
    tips = "<" * (link.marks[0] == "<") + "-" + ">" * (link.marks[1] == ">")
    thickness = f"line width={0.6 * link.width * scale:.2g}pt"
    return ", ".join([tips, _COLOURS[link.colour], thickness, *["dashed"] * link.dashed])


def _way(link: Link, curve: Arc) -> str:
    parts = [f"to[bend {'left' if curve.bend > 0 else 'right'}={abs(curve.bend)}]" if curve.bend else "--"]
    for place, (mark, side) in enumerate(zip(link.marks, ("west", "east"), strict=True)):
        parts += [f"node[pos={place}, anchor={side}, {_CIRCLE}] {{}}"] * (mark == "o")
    if link.label:
        colour = _COLOURS[link.label.colour]
        parts.append(f"node[amount, text={colour}, pos={curve.label_place}] {{{_latex(link.label)}}}")
    return " ".join(parts)


def _caption(line: Line) -> str:
    text = " ".join(_latex(piece, Latex(0.7 * TEXT_WIDTH)) or r"\quad" for piece in line)
    return rf"{{\par\smallskip\raggedright\noindent {text}\par}}"


def _latex(piece: Piece, printer: Latex | None = None) -> str:
    if not isinstance(piece, Words):
        return f"${value_latex(piece.value, piece.decimals, digits=DIGITS, printer=printer)}$"
    if piece.is_name and (symbol := latex_symbol(piece.text)):
        return f"${symbol}$"
    size = r"\footnotesize " * (piece.points < 10)
    lines = piece.text.split("\n") if piece.keeps_lines else [piece.text]
    return r" \\ ".join(f"{{{size}{latex_words(line)}}}" for line in lines if line)


def _size(pieces: Sequence[Piece], padding: float, least: float) -> Size:
    lines = [line for piece in pieces for line in _latex(piece).split(r" \\ ")]
    widths = [width(re.sub(r"\\footnotesize ", "", line), is_math=line.startswith("$")) for line in lines]
    return max(max(widths) + padding, least), max(_LINE_HEIGHT * len(lines) + padding / 2, least)
