"""A scene, drawn with matplotlib. All lengths are in points."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Ellipse, FancyBboxPatch, Polygon

from symrsv.display.figures import Label, Picture
from symrsv.display.layout import lay_out
from symrsv.display.placement import Connection, Positions, Size
from symrsv.display.scenes import MUTED, Link, Scene

Line = Sequence[Label]
"""Labels side by side."""

_MARGIN, _GAP, _SPACE = 12, 4, 5
_CIRCLE_RADIUS = 3.2


def draw(scene: Scene, positions: Positions | None, direction: str | None) -> Picture:
    links, shape = scene.links, scene.shape
    nodes = {name: [*map(Label.of, node.pieces)] for name, node in scene.nodes.items()}
    labels = [Label.of(link.label) if link.label else None for link in links]
    above, below = ([[*map(Label.of, line)] for line in lines] for lines in (scene.above, scene.below))
    degrees = Counter(end for link in links for end in (link.start, link.end))
    boxes = {name: _box(lines, shape, degrees[name]) for name, lines in nodes.items()}
    connections = [
        Connection(link.start, link.end, label.size if label else None, 1 if link.dashed else 8)
        for link, label in zip(links, labels, strict=True)
    ]
    layout = lay_out(boxes, connections, shape, positions, direction)

    width = max([layout.size[0], *(_line_size(line)[0] for line in [*above, *below])])
    left = (layout.size[0] - width) / 2
    top, bottom = layout.size[1] + _caption_height(above), -_caption_height(below)
    picture = Picture(figsize=((width + 2 * _MARGIN) / 72, (top - bottom + 2 * _MARGIN) / 72), layout="none")
    axes = picture.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    axes.set(xlim=(left - _MARGIN, left + width + _MARGIN), ylim=(bottom - _MARGIN, top + _MARGIN))

    for link, label, curve, place in zip(links, labels, layout.curves, layout.labels, strict=True):
        _draw_link(axes, link, curve)
        if label and place is not None:
            # Other edges pass behind a label.
            label.draw(axes, *place, bbox={"facecolor": "white", "linewidth": 0, "pad": 0.5, "alpha": 0.85})
    for name, lines in nodes.items():
        _draw_node(axes, lines, scene.nodes[name].fill, layout.centres[name], boxes[name], shape)
    _draw_caption(axes, above, left, top)
    _draw_caption(axes, below, left, -_MARGIN)
    return picture


def _box(labels: Sequence[Label], shape: str, degree: int) -> Size:
    """Room for the labels, and on the border for the links' marks."""
    width = max(label.size[0] for label in labels)
    height = sum(label.size[1] for label in labels)
    if shape == "ellipse":
        width, height = (1.15 * width, height) if height < 20 else (1.35 * width, 1.25 * height)
    least = min(max(30, 12 + 4 * degree), 70)
    return max(width + 16, least), max(height + 12, least)


def _line_size(line: Line) -> Size:
    return sum(label.size[0] + _SPACE for label in line), max(label.size[1] for label in line) + _GAP


def _caption_height(lines: Sequence[Line]) -> float:
    return sum(_line_size(line)[1] for line in lines) + _MARGIN * bool(lines)


def _draw_caption(axes: Axes, lines: Sequence[Line], left: float, top: float) -> None:
    for line in lines:
        x, height = left, _line_size(line)[1]
        for label in line:
            label.draw(axes, x, top - height / 2, "left")
            x += label.size[0] + _SPACE
        top -= height


def _draw_node(
    axes: Axes, labels: Sequence[Label], fill: str, centre: np.ndarray, size: Size, shape: str
) -> None:
    style = {"facecolor": fill, "edgecolor": MUTED, "linewidth": 0.9, "zorder": 2.2}
    if shape == "ellipse":
        axes.add_artist(Ellipse(centre, *size, **style))
    else:
        corner = centre - np.array(size) / 2
        axes.add_artist(FancyBboxPatch(corner, *size, boxstyle="round,pad=0,rounding_size=4", **style))
    top = centre[1] + sum(label.size[1] for label in labels) / 2
    for label in labels:
        label.draw(axes, centre[0], top - label.size[1] / 2)
        top -= label.size[1]


def _draw_link(axes: Axes, link: Link, parts: list[np.ndarray]) -> None:
    first = _draw_mark(axes, link, link.marks[0], parts[0])
    *parts, last = [first, *parts[1:]]
    parts.append(_draw_mark(axes, link, link.marks[1], last[::-1])[::-1])
    gap = np.full((1, 2), np.nan)
    curve = np.vstack([points for part in parts for points in (part, gap)])
    dashes = (0, (4, 2.5)) if link.dashed else "solid"
    axes.plot(*curve.T, color=link.colour, linewidth=link.width, linestyle=dashes, solid_capstyle="butt")


def _draw_mark(axes: Axes, link: Link, mark: str, curve: np.ndarray) -> np.ndarray:
    """Draw the mark at the curve's start, and return the rest of the curve."""
    if mark == "-":
        return curve
    tip, style = curve[0], {"edgecolor": link.colour, "zorder": 2.4}
    length = 2 * _CIRCLE_RADIUS + 1 if mark == "o" else 6.5 + 1.3 * link.width
    rest = _without_start(curve, length)
    if mark == "o":
        axes.add_artist(
            Circle((tip + rest[0]) / 2, _CIRCLE_RADIUS, facecolor="white", linewidth=1.1, **style)
        )
    else:
        side = (rest[0] - tip)[::-1] * (1, -1) * (2.4 + 0.75 * link.width) / length
        corners = [tip, rest[0] + side, rest[0] - side]
        axes.add_artist(Polygon(corners, facecolor=link.colour, linewidth=0.4, **style))
    return rest


def _without_start(curve: np.ndarray, length: float) -> np.ndarray:
    along = np.concatenate([[0], np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum()])
    length = min(length, 0.9 * along[-1])
    start = [np.interp(length, along, coordinates) for coordinates in curve.T]
    return np.vstack([start, curve[along > length]])
