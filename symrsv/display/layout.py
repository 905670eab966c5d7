"""Where Graphviz puts boxes and the curves between them. It is given sizes alone, never users' text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from symrsv.inputs import optional_module

Size = tuple[float, float]
"""A width and a height, in points."""

_PAGE_WIDTH = 760
_STEPS = np.linspace(0, 1, 24)[1:, None]
_BEZIER = np.hstack(
    [(1 - _STEPS) ** 3, 3 * _STEPS * (1 - _STEPS) ** 2, 3 * _STEPS**2 * (1 - _STEPS), _STEPS**3]
)


class Connection(NamedTuple):
    start: str
    end: str
    label: Size | None
    weight: int
    """How much it matters that the curve is short and straight."""


@dataclass(frozen=True)
class Layout:
    size: Size
    centres: dict[str, np.ndarray]
    curves: list[np.ndarray]
    """For each connection, points from the border of its start to the border of its end."""
    labels: list[np.ndarray | None]


def lay_out(boxes: Mapping[str, Size], connections: Sequence[Connection], shape: str) -> Layout:
    """From left to right, unless that is too wide for a page and top to bottom is narrower."""
    across = _dot(boxes, connections, shape, "LR")
    if across.size[0] <= _PAGE_WIDTH:
        return across
    down = _dot(boxes, connections, shape, "TB")
    return min(across, down, key=lambda layout: max(layout.size[0], layout.size[1] / 1.4))


def _dot(boxes: Mapping[str, Size], connections: Sequence[Connection], shape: str, direction: str) -> Layout:
    graph = optional_module("pygraphviz", "plot").AGraph(directed=True, strict=False)
    labelled = any(connection.label for connection in connections)
    # The two limits bound the search for a tidy layout, which on a dense graph would take minutes.
    graph.graph_attr.update(rankdir=direction, nodesep=0.3, ranksep=0.4 if labelled else 0.55)
    graph.graph_attr.update(nslimit=2, mclimit=1 if len(connections) < 150 else 0.2)
    graph.node_attr.update(label="", shape=shape, fixedsize="true")
    graph.edge_attr.update(dir="none")
    numbers = {name: str(number) for number, name in enumerate(boxes)}
    for name, (width, height) in boxes.items():
        graph.add_node(numbers[name], width=width / 72, height=height / 72)
    keys = [(numbers[link.start], numbers[link.end], str(key)) for key, link in enumerate(connections)]
    for key, connection in zip(keys, connections, strict=True):
        label = {"label": _blank(connection.label)} if connection.label else {}
        graph.add_edge(*key, weight=connection.weight, **label)
    graph.layout("dot")

    centres = {name: _points(graph.get_node(number).attr["pos"])[0] for name, number in numbers.items()}
    curves, labels = [], []
    for key, connection in zip(keys, connections, strict=True):
        attributes = graph.get_edge(*key).attr
        curve = _curve(_points(attributes["pos"]))
        from_start = np.linalg.norm(curve[[0, -1]] - centres[connection.start], axis=1)
        from_end = np.linalg.norm(curve[[0, -1]] - centres[connection.end], axis=1)
        curves.append(curve if from_start[0] + from_end[1] <= from_start[1] + from_end[0] else curve[::-1])
        labels.append(_points(attributes["lp"])[0] if connection.label else None)

    # Graphviz's own bounding box can miss a curve that swings outside the nodes.
    corners = [np.zeros((1, 2)), _points(graph.graph_attr["bb"])[0].reshape(2, 2), *curves]
    low, high = np.vstack(corners).min(axis=0), np.vstack(corners).max(axis=0)
    return Layout(
        tuple(high - low),
        {name: centre - low for name, centre in centres.items()},
        [curve - low for curve in curves],
        [None if label is None else label - low for label in labels],
    )


def _blank(size: Size) -> str:
    """A label that only takes up room."""
    width, height = (ceil(length) + 8 for length in size)
    return (
        f'<<TABLE BORDER="0" FIXEDSIZE="TRUE" WIDTH="{width}" HEIGHT="{height}"><TR><TD></TD></TR></TABLE>>'
    )


def _points(text: Any) -> np.ndarray:
    return np.array([point.split(",") for point in text.replace(";", " ").split()], dtype=float)


def _curve(controls: np.ndarray) -> np.ndarray:
    """Points along a chain of cubic Bézier curves."""
    pieces = [_BEZIER @ controls[first : first + 4] for first in range(0, len(controls) - 3, 3)]
    return np.vstack([controls[:1], *pieces])
