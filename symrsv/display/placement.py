"""Nodes at places that the user chose, or in columns by time, and the curves that then join them.

A curve is an arc with a *bend*: the angle at which it leaves the straight line, as in TikZ's ``bend left``.
"""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from symrsv.core.inputs import listed
from symrsv.core.names import name_of
from symrsv.errors import Error

Size: TypeAlias = tuple[float, float]
"""A width and a height, in points."""
Positions: TypeAlias = Mapping[str, Sequence[float]]

_BENDS = (0, 20, -20, 32, -32, 45, -45, 60, -60)
_LABEL_PLACES = (0.5, 0.42, 0.58, 0.33, 0.67, 0.25, 0.75, 0.83)
_LOOSENESS = 0.3915  # TikZ's distance to a control point, as a share of the chord
_SAMPLES = np.linspace(0, 1, 101)[:, None]
_BEZIER = np.hstack([(1 - _SAMPLES) ** (3 - k) * _SAMPLES**k * n for k, n in enumerate((1, 3, 3, 1))])
_PERIODS_A_ROW = 6
_CLEARANCE, _BARE_EDGE = 7, 34


class Connection(NamedTuple):
    start: str
    end: str
    label: Size | None
    weight: int
    """How much it matters that the curve is short and straight."""


class Arc(NamedTuple):
    bend: int
    points: np.ndarray
    """From the border of one node to that of the other."""
    label_place: float = 0.5
    """How far along the label stands."""

    @property
    def label_centre(self) -> np.ndarray:
        return self.points[round(self.label_place * (len(self.points) - 1))]


def spread(
    positions: Positions, boxes: Mapping[str, Size], connections: Sequence[Connection]
) -> dict[str, np.ndarray]:
    """The user's positions, magnified until no two nodes touch and each label fits on its edge."""
    places = _checked(positions, boxes)
    points, sizes = np.array([*places.values()]), np.array([boxes[name] for name in places])
    one, other = np.triu_indices(len(points), 1)
    apart = np.abs(points[one] - points[other])
    if len(same := np.flatnonzero(~apart.any(axis=1))):
        names = [*places]
        raise Error(f"{names[one[same[0]]]} and {names[other[same[0]]]} have the same position. Move one.")
    with np.errstate(divide="ignore"):
        needs = [*(((sizes[one] + sizes[other]) / 2 + 2 * _CLEARANCE) / apart).min(axis=1)]
        for start, end, label, _ in connections:
            room = np.add(boxes[start], boxes[end]) / 2 + np.add(label or (0, 0), _BARE_EDGE)
            needs.append((room / np.abs(places[start] - places[end])).min())
    scale = max(needs, default=1)
    return {name: place * scale for name, place in places.items()}


def _checked(positions: Positions, boxes: Mapping[str, Size]) -> dict[str, np.ndarray]:
    try:
        given = {name_of(name): np.array(place, dtype=float) for name, place in positions.items()}
    except (AttributeError, TypeError, ValueError):
        given = {}
    if not given or any(place.shape != (2,) or not np.isfinite(place).all() for place in given.values()):
        raise Error('positions maps each node to its (x, y), as in {"X": (0, 0), "Y": (2, 0)}.')
    if missing := [name for name in boxes if name not in given]:
        raise Error(f"positions has no place for {listed(missing)}. Give every node one.")
    return {name: given[name] for name in boxes}


def timetable(names: Sequence[str], connections: Sequence[Connection]) -> dict[str, tuple[float, int]] | None:
    """Each node's period and track, if this is a model over time: mostly families that feed later members."""
    members = {name: match for name in names if (match := re.fullmatch(r"(.+)\[(-?\d+)\]", name))}
    index = {name: int(match[2]) for name, match in members.items()}
    steps = [index[end] - index[start] for start, end, *_ in connections if start in index and end in index]
    if 2 * len(members) < len(names) or sum(step > 0 for step in steps) < 2 or min(steps) < 0:
        return None
    periods = {number: place for place, number in enumerate(sorted({*index.values()}))}
    # In the last period, the families stand in the order in which they feed each other.
    tracks = [*dict.fromkeys(members[name][1] for name in sorted(members, key=lambda name: -index[name]))]
    places = {name: (float(periods[index[name]]), tracks.index(match[1])) for name, match in members.items()}
    for name in (name for name in names if name not in members):
        joined = [other for link in connections if name in link[:2] for other in link[:2] if other in members]
        period = np.mean([places[other][0] for other in joined] or [-1 if name == names[0] else len(periods)])
        is_input = any(start == name and end in members for start, end, *_ in connections)
        # One that many periods touch stands further off, so that its edges fan out.
        step = (1 + (len(joined) > 2)) * (-1 if is_input else 1)
        track = step if is_input else len(tracks) - 1 + step
        while any(abs(period - there) < 1 and track == taken for there, taken in places.values()):
            period += 1
        places[name] = (float(period), track)
    return places


def winding(places: Mapping[str, tuple[float, int]]) -> dict[str, tuple[float, int]]:
    """One long track as rows that run back and forth, so that neighbouring periods stay side by side."""
    rows = {name: divmod(period, _PERIODS_A_ROW) for name, (period, _) in places.items()}
    return {name: (_PERIODS_A_ROW - 1 - at if row % 2 else at, int(row)) for name, (row, at) in rows.items()}


def on_grid(
    places: Mapping[str, tuple[float, int]],
    boxes: Mapping[str, Size],
    connections: Sequence[Connection],
    forward: Sequence[int],
) -> dict[str, np.ndarray]:
    """The centres of a `timetable` in which time runs along the unit vector ``forward``."""
    labels = [connection.label or (0, 0) for connection in connections]
    cell = np.max([*boxes.values()], axis=0) + np.max(labels, axis=0) * (1.15, 1.6) + _BARE_EDGE
    sideways = (0, -1) if forward[0] else (1, 0)
    return {name: cell * np.dot(place, [forward, sideways]) for name, place in places.items()}


def arcs(
    centres: Mapping[str, np.ndarray],
    boxes: Mapping[str, Size],
    connections: Sequence[Connection],
    shape: str,
    guides: Sequence[np.ndarray] | None = None,
) -> list[Arc]:
    """For each connection the straightest arc that misses other nodes, and the best place for its label.

    With ``guides``, each arc goes through its guide if it can.
    """
    number = {name: place for place, name in enumerate(centres)}
    points, halves = np.array([*centres.values()]), np.array([boxes[name] for name in centres]) / 2
    used: set[tuple[str, str, int]] = set()
    found: dict[int, Arc] = {}

    def cost(start: str, end: str, bend: int) -> float:
        ends = [number[start], number[end]]
        hits: np.ndarray = np.asarray(
            _inside(_curve(centres[start], centres[end], bend)[::2], points, halves + _CLEARANCE / 2).any(
                axis=0
            )
        )
        return 5 * ((start, end, bend) in used) + hits.sum() - hits[ends].sum() + abs(bend) / 100

    for place in sorted(range(len(connections)), key=lambda place: -connections[place].weight):
        start, end = connections[place][:2]
        ends = [number[start], number[end]]
        wish = _bend_through(centres[start], centres[end], guides[place]) if guides else 0
        bend = wish if cost(start, end, wish) < 1 else min(_BENDS, key=partial(cost, start, end))
        used.update([(start, end, bend), (end, start, -bend)])
        curve = _curve(centres[start], centres[end], bend)
        outside = curve[~_inside(curve, points[ends], halves[ends], shape).any(axis=1)]
        found[place] = Arc(bend, outside if len(outside) > 1 else curve)
    return _with_labels([found[place] for place in range(len(connections))], connections, points, halves)


def _with_labels(
    found: list[Arc], connections: Sequence[Connection], centres: np.ndarray, halves: np.ndarray
) -> list[Arc]:
    owners = np.concatenate([[place] * len(arc.points) for place, arc in enumerate(found)] or [[]])
    drawn = np.vstack([arc.points for arc in found] or [np.zeros((0, 2))])
    for place in sorted(range(len(found)), key=lambda place: np.ptp(found[place].points, axis=0).sum()):
        if (label := connections[place].label) is None:
            continue
        half = np.array([label]) / 2 + 2
        options = [found[place]._replace(label_place=along) for along in _LABEL_PLACES]
        spots = np.array([option.label_centre for option in options])
        covers = _inside(spots, centres, halves + half).sum(axis=1)
        crossed = [len({*owners[hit]} - {place}) for hit in _inside(drawn, spots, half).T]
        found[place] = options[int(np.argmin(10 * covers + crossed))]
        centres, halves = np.vstack([centres, found[place].label_centre]), np.vstack([halves, half])
    return found


def _bend_through(start: np.ndarray, end: np.ndarray, middle: np.ndarray) -> int:
    # The middle of an arc lies three quarters as far from the chord as its control points.
    aside = (complex(*(middle - start)) / complex(*(end - start))).imag / (0.75 * _LOOSENESS)
    bend = round(np.degrees(np.arcsin(np.clip(aside, -0.9, 0.9))))
    return bend if abs(bend) > 5 else 0


def _curve(start: np.ndarray, end: np.ndarray, bend: int) -> np.ndarray:
    chord, turn = complex(*(end - start)) * _LOOSENESS, np.exp(1j * np.radians(bend))
    leaving, arriving = chord * turn, chord / turn
    controls = [start, start + (leaving.real, leaving.imag), end - (arriving.real, arriving.imag), end]
    return _BEZIER @ np.array(controls)


def _inside(points: np.ndarray, centres: np.ndarray, halves: np.ndarray, shape: str = "box") -> np.ndarray:
    """For each point and each node, whether the point lies in the node."""
    offsets = np.abs(points[:, None] - centres) / halves
    return np.linalg.norm(offsets, 2 if shape == "ellipse" else np.inf, axis=2) < 1
