"""Pictures of flows, models and causal graphs. Importing this module needs the ``plot`` extra."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from symrsv.core.inputs import FilePath, optional_module
from symrsv.display.flow_scene import flow_scene
from symrsv.display.placement import Positions
from symrsv.display.scenes import Scene, graph_scene, model_scene
from symrsv.display.tikz import scene_tikz
from symrsv.errors import Error

optional_module("matplotlib", "plot")

from symrsv.display.drawing import draw  # noqa: E402
from symrsv.display.figures import Picture, write  # noqa: E402
from symrsv.display.waterfall import waterfall  # noqa: E402

if TYPE_CHECKING:
    from symrsv.graphs.graph import Graph
    from symrsv.model.flow import Flow
    from symrsv.model.model import Model


def plot_flow(
    flow: "Flow",
    path: FilePath | None = None,
    kind: str = "graph",
    positions: Positions | None = None,
    direction: str | None = None,
) -> Picture:
    if kind == "graph":
        return _plot(flow_scene(flow), path, positions, direction)
    if kind != "waterfall":
        raise Error(f'A flow\'s picture is a "graph" or a "waterfall", not {kind!r}.')
    if positions is not None or direction is not None or _is_tikz(path):
        raise Error(
            'positions, direction and TikZ are for kind="graph". Save a waterfall as .pdf for a paper.'
        )
    picture = waterfall(flow)
    if path is not None:
        picture.save(path)
    return picture


def plot_model(
    model: "Model",
    path: FilePath | None = None,
    positions: Positions | None = None,
    direction: str | None = None,
) -> Picture:
    return _plot(model_scene(model), path, positions, direction)


def plot_graph(
    graph: "Graph",
    path: FilePath | None = None,
    highlight: Sequence[str] | None = None,
    positions: Positions | None = None,
    direction: str | None = None,
) -> Picture:
    return _plot(graph_scene(graph, highlight), path, positions, direction)


def _plot(scene: Scene, path: FilePath | None, positions: Positions | None, direction: str | None) -> Picture:
    picture = draw(scene, positions, direction)
    if path is not None and _is_tikz(path):
        write(path, f"{scene_tikz(scene, positions, direction)}\n".encode())
    elif path is not None:
        picture.save(path)
    return picture


def _is_tikz(path: FilePath | None) -> bool:
    return str(path).lower().endswith((".tex", ".tikz"))
