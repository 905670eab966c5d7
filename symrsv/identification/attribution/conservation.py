"""What follows from the rule that all the flow into a node leaves it again."""

from collections.abc import Iterable, Mapping
from typing import Any

import networkx as nx

Edge = tuple[str, str]


class Conservation:
    """Solves for the edges and nodes that the known ones determine.

    Each node is split into an entrance and an exit, with its inflow on a link between them. Flow could be
    sent round any loop of unknown links, whatever their directions, so a link is determined exactly if it is
    on no such loop. It then carries the surplus of everything on its upper side.
    """

    def __init__(self, nodes: Iterable[str], edges: Iterable[Edge], known: Iterable[str | Edge]) -> None:
        self.links: dict[str | Edge, tuple[Any, Any]] = {
            node: ((node, "in"), (node, "out")) for node in nodes
        }
        self.links |= {(start, end): ((start, "out"), (end, "in")) for start, end in edges}
        known = set(known)
        unknown = nx.Graph((*ends, {"key": key}) for key, ends in self.links.items() if key not in known)
        bridges = {unknown.edges[bridge]["key"] for bridge in nx.bridges(unknown)}
        # A spanning forest from the leaves up, so that each subtree's surplus is complete before it is used.
        self.forest = [
            (near, far, key if (key := unknown.edges[near, far]["key"]) in bridges else None)
            for near, far in reversed(list(nx.dfs_edges(unknown)))
        ]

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
