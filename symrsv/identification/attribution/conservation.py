"""What follows from the rule that all the flow into a node leaves it again."""

from collections.abc import Iterable, Mapping
from typing import Any

Edge = tuple[str, str]
End = tuple[str, str]
"""A node with "in" or "out"."""


class Conservation:
    """Solves for the edges and nodes that the known ones determine.

    Each node is split into an entrance and an exit, with its inflow on a link between them. Flow could be
    sent round any loop of unknown links, whatever their directions, so a link is determined exactly if it is
    on no such loop. It then carries the surplus of everything on its upper side.
    """

    def __init__(self, nodes: Iterable[str], edges: Iterable[Edge], known: Iterable[str | Edge]) -> None:
        self.links: dict[str | Edge, tuple[End, End]] = {
            node: ((node, "in"), (node, "out")) for node in nodes
        }
        self.links |= {(start, end): ((start, "out"), (end, "in")) for start, end in edges}
        known = set(known)
        self.forest = _spanning_forest({key: ends for key, ends in self.links.items() if key not in known})

    def solve(self, known: Mapping[str | Edge, Any]) -> dict[str | Edge, Any]:
        """The known values and those that they determine. The sources and the outcome must be among them."""
        values, surplus = dict(known), {end: 0 for ends in self.links.values() for end in ends}
        for key, value in known.items():
            upper, lower = self.links[key]
            surplus[upper] -= value
            surplus[lower] += value
        for near, far, bridge in self.forest:
            if bridge is not None:
                values[bridge] = surplus[far] if self.links[bridge][0] == far else -surplus[far]
            surplus[near] += surplus[far]
        return values


def _spanning_forest(links: Mapping[str | Edge, tuple[End, End]]) -> list[tuple[End, End, str | Edge | None]]:
    """Steps (near, far, link) from the leaves up, with None for a link that is on a loop.

    A link is on no loop if it is the only one that leaves the subtree beneath it. networkx would find these
    too, but importing it takes a quarter of the command's time.
    """
    touching: dict[End, dict[str | Edge, End]] = {}
    for key, (upper, lower) in links.items():
        touching.setdefault(upper, {})[key] = lower
        touching.setdefault(lower, {})[key] = upper
    steps, seen = [], set()
    for root in touching:
        pending = [] if root in seen else [root]
        seen.add(root)
        for near in pending:
            for key, far in touching[near].items():
                if far not in seen:
                    seen.add(far)
                    pending.append(far)
                    steps.append((near, far, key))
    leaving = {end: set(keys) for end, keys in touching.items()}
    forest = []
    for near, far, key in reversed(steps):
        forest.append((near, far, key if len(leaving[far]) == 1 else None))
        leaving[near] ^= leaving.pop(far)
    return forest
