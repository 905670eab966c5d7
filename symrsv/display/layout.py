"""Where boxes and the curves between them go. Graphviz is given sizes alone, never users' text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from symrsv.core.inputs import optional_module
from symrsv.display.placement import Connection, Positions, Size, arcs, on_grid, spread, timetable, winding
from symrsv.errors import Error

LABEL_PADDING = 7, 4

_PAGE_WIDTH, _PAGE_SHAPE = 760, 1.4
_MANY_CONNECTIONS = 150
_DIRECTIONS = {"right": "LR", "down": "TB", "left": "RL", "up": "BT"}
_FORWARD = {"LR": (1, 0), "TB": (0, -1), "RL": (-1, 0), "BT": (0, 1)}
_T = np.linspace(0, 1, 24)[1:, None]
_BEZIER = np.hstack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])


@dataclass(frozen=True)
class Layout:
    size: Size
    centres: dict[str, np.ndarray]
    curves: list[list[np.ndarray]]
    """For each connection, points from the border of its start to that of its end, broken at its label."""
    labels: list[np.ndarray | None]


def lay_out(
    boxes: Mapping[str, Size],
    connections: Sequence[Connection],
    shape: str,
    positions: Positions | None = None,
    direction: str | None = None,
) -> Layout:
    """At the user's positions; or by period, for a model over time; or else as Graphviz finds best."""
    if direction not in (None, *_DIRECTIONS, *_FORWARD):
        raise Error(f'The direction is "right", "down", "left" or "up", not {direction!r}.')
    direction = direction and _DIRECTIONS.get(direction, direction)
    if positions is not None:
        return _at(spread(positions, boxes, connections), boxes, connections, shape)
    if places := timetable([*boxes], connections):
        centres = on_grid(places, boxes, connections, _FORWARD[direction or "LR"])
        if direction is None and np.ptp([x for x, _ in centres.values()]) > _PAGE_WIDTH:
            is_chain = len({track for _, track in places.values()}) == 1
            places, way = (winding(places), "LR") if is_chain else (places, "TB")
            centres = on_grid(places, boxes, connections, _FORWARD[way])
        return _at(centres, boxes, connections, shape)
    return _dot(boxes, connections, shape, direction) if direction else _best_dot(boxes, connections, shape)


def _at(
    centres: Mapping[str, np.ndarray],
    boxes: Mapping[str, Size],
    connections: Sequence[Connection],
    shape: str,
) -> Layout:
    curves: list[list[np.ndarray]] = []
    labels: list[np.ndarray | None] = []
    corners = [centres[name] + side * np.array(boxes[name]) for name in boxes for side in (-0.5, 0.5)]
    for arc, connection in zip(arcs(centres, boxes, connections, shape), connections, strict=True):
        parts = [arc.points]
        if connection.label:
            half = np.add(connection.label, LABEL_PADDING) / 2
            corners += [arc.label_centre - half, arc.label_centre + half]
            hidden = np.flatnonzero((np.abs(arc.points - arc.label_centre) <= half).all(axis=1))
            parts = [arc.points[: max(hidden[0], 2)], arc.points[min(hidden[-1] + 1, len(arc.points) - 2) :]]
        curves.append(parts)
        labels.append(arc.label_centre if connection.label else None)
    return _framed(np.array(corners), centres, curves, labels)


def _framed(
    corners: np.ndarray,
    centres: Mapping[str, np.ndarray],
    curves: list[list[np.ndarray]],
    labels: list[np.ndarray | None],
) -> Layout:
    """The layout, moved so that all of it lies above and to the right of the origin."""
    points = np.vstack([corners, *(part for curve in curves for part in curve)])
    low = points.min(axis=0)
    return Layout(
        tuple(points.max(axis=0) - low),
        {name: centre - low for name, centre in centres.items()},
        [[part - low for part in curve] for curve in curves],
        [None if label is None else label - low for label in labels],
    )


def _best_dot(boxes: Mapping[str, Size], connections: Sequence[Connection], shape: str) -> Layout:
    """From left to right, unless that is too wide for a page and top to bottom fits better."""
    across = _dot(boxes, connections, shape, "LR")
    width, height = across.size
    if height > width and height > _PAGE_WIDTH / 3:
        # With more room between its columns, a tall graph's edges are less steep and easier to follow.
        places = [*across.centres.values(), *(label for label in across.labels if label is not None)]
        columns = len({round(x) for x, _ in places})
        return _dot(boxes, connections, shape, "LR", min((height - width) / columns, 250))
    if width <= _PAGE_WIDTH:
        return across
    down = _dot(boxes, connections, shape, "TB")
    return min(across, down, key=lambda layout: max(layout.size[0], layout.size[1] / _PAGE_SHAPE))


def _dot(
    boxes: Mapping[str, Size], connections: Sequence[Connection], shape: str, direction: str, room: float = 0
) -> Layout:
    graph = optional_module("pygraphviz", "plot").AGraph(directed=True, strict=False)
    labelled = any(connection.label for connection in connections)
    graph.graph_attr.update(rankdir=direction, nodesep=0.25, ranksep=((26 if labelled else 40) + room) / 72)
    if len(connections) > _MANY_CONNECTIONS:
        # On a dense graph, the full search for a tidy layout would take minutes.
        graph.graph_attr.update(nslimit=1, mclimit=0.2, splines="line")
    graph.node_attr.update(label="", shape=shape, fixedsize="true")
    graph.edge_attr.update(dir="none")
    numbers = {name: str(number) for number, name in enumerate(boxes)}
    for name, (width, height) in boxes.items():
        graph.add_node(numbers[name], width=width / 72, height=height / 72)

    # A label is a node on its own edge: so no other edge crosses it, and it is plain whose it is.
    routes = []
    for key, (start, end, label, weight) in enumerate(connections):
        route = [numbers[start], *([f"label{key}"] if label else []), numbers[end]]
        if label:
            width, height = np.add(label, LABEL_PADDING) / 72
            graph.add_node(route[1], shape="box", width=width, height=height)
        for ends in pairwise(route):
            graph.add_edge(*ends, str(key), weight=weight, minlen=1 + (labelled and not label))
        routes.append(route)
    graph.layout("dot")

    centres = {str(node): _points(node.attr["pos"])[0] for node in graph.nodes()}
    curves = [
        [
            _curve(graph.get_edge(a, b, str(key)).attr["pos"], centres[a], centres[b])
            for a, b in pairwise(route)
        ]
        for key, route in enumerate(routes)
    ]
    return _framed(
        _points(graph.graph_attr["bb"]).reshape(2, 2),
        {name: centres[number] for name, number in numbers.items()},
        curves,
        [centres[route[1]] if len(route) == 3 else None for route in routes],
    )


def _points(text: str) -> np.ndarray:
    return np.array([point.split(",") for point in text.replace(";", " ").split()], dtype=float)


def _curve(spline: str | None, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Points along a chain of cubic Bézier curves, from ``start`` to ``end``."""
    if not spline:
        return np.array([start, end])
    controls = _points(spline)
    pieces = [_BEZIER @ controls[first : first + 4] for first in range(0, len(controls) - 3, 3)]
    curve = np.vstack([controls[:1], *pieces])
    return curve if np.dot(curve[-1] - curve[0], end - start) >= 0 else curve[::-1]
