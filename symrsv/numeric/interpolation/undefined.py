"""What to say when a run meets a value that is not a real number.

Kept states go on under every setting of the later edges, so a run may meet a world that the definition does
not use: one in which edges are off at nodes that lie on no single path. Only a world that it does use makes
the flow undefined, so the run's world is cut down to such worlds, and they are evaluated.
"""

from collections.abc import Collection

import numpy as np

from symrsv.model.problem import ROOT, Edge
from symrsv.numeric.interpolation.task import Task
from symrsv.numeric.noise import Array
from symrsv.numeric.worlds import Worlds

_PATHS = 1024


class Undefined(Exception):
    """Some of a node's ``values`` are not finite. ``place`` is that of one such world among them."""

    def __init__(self, node: str, values: Array) -> None:
        self.node, self.place = node, tuple(np.argwhere(~np.isfinite(values))[0])
        self.is_overflow = bool(np.isinf(values[self.place]))
        self.off: set[Edge] = set()
        """The inactive edges of that world, which each caller adds to as far as it knows them."""


def raise_if_used(task: Task, off: Collection[Edge]) -> None:
    """Raise `UndefinedValue` if a world with some of the edges ``off`` is both used and undefined."""
    rng, children = np.random.default_rng(0), task.problem.children
    # The first path stands for the background, which is always used.
    is_background = np.arange(_PATHS) == 0
    on_path, active = {ROOT: np.ones(_PATHS, bool)}, {}
    for node in task.nodes:
        taken = rng.integers(len(children[node]), size=_PATHS)
        for place, child in enumerate(children[node]):
            on_path[child] = on_path.get(child, False) | (on_path[node] & (taken == place))
            is_off = on_path[node] & ((node, child) in off)
            active[node, child] = ~(is_off | (is_background & (node == ROOT)))[:, None]
    worlds = Worlds(task.stated, task.source)
    worlds.values(active, worlds.draw(rng, _PATHS))
