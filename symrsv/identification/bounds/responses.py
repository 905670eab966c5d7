"""Every response type at once, as arrays: what each shows in the data, and what flows in it.

A node with k states whose parents have c combinations has k**c types: digit i of a type's number, in base k,
is the node's state at combination i. Arrays have one axis for each node's types. A *cell* is a combination of
the responding nodes' states, and a type's *pattern* is the cell that it shows in each arm.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np

from symrsv.errors import TooLarge
from symrsv.exact.shapley import subsets, weight
from symrsv.identification.bounds.layouts import Layout
from symrsv.model.question import Outline

MAX_TYPES_BY_ARMS = 2**21
MAX_CELLS_BY_ARMS = 512

Edge = tuple[str, str]
Contrast = dict[frozenset[Edge], Fraction]
"""A weighted sum of outcomes, each in the world in which some edges pass on no change."""


class Effects(NamedTuple):
    """For each pattern, the least and the greatest value among its types, times ``scale``."""

    least: np.ndarray
    greatest: np.ndarray
    scale: int


def flow_contrasts(outline: Outline) -> dict[str | Edge, Contrast]:
    """Each edge's recursive Shapley value and each node's inflow, for one source.

    A node's out-edges play for its inflow, in a game whose worth is that inflow with the others switched off.
    """
    source = outline.nodes[0]
    flows: dict[str | Edge, Contrast] = defaultdict(lambda: defaultdict(Fraction))
    for node in outline.nodes:
        edges = [edge for edge in outline.edges if edge[0] == node]
        inflow = {frozenset(): Fraction(1)} if node == source else flows[node]
        for edge in edges:
            for off in subsets([other for other in edges if other != edge]):
                share = weight(len(off), len(edges))
                for earlier, factor in inflow.items():
                    for world, sign in (earlier | off, 1), (earlier | off | {edge}, -1):
                        change = sign * factor * Fraction(int(share.p), int(share.q))
                        flows[edge][world] += change
                        flows[edge[1]][world] += change
    flows[source] = flows[outline.outcome] = {
        frozenset(): Fraction(1),
        frozenset(edge for edge in outline.edges if edge[0] == source): Fraction(-1),
    }
    return dict(flows)


class Responses:
    """The types of one stratum. ``patterns`` lists each distinct one, by its rows: arm * cells + cell."""

    def __init__(
        self, layout: Layout, parents: Mapping[str, Sequence[str]], sizes: Mapping[str, int]
    ) -> None:
        self.layout, self.sizes = layout, sizes
        self.parents = {
            node: [parent for parent in parents[node] if parent not in layout.strata]
            for node in layout.responding
        }
        self.shape = self._checked_shape()
        self.arms = list(product(*(range(sizes[name]) for name in layout.arms)))
        self.cells = list(product(*(range(sizes[name]) for name in layout.responding)))
        self._types = dict(zip(layout.responding, np.indices(self.shape, np.int32, sparse=True), strict=True))
        shown = np.stack([self._shown(arm) for arm in range(len(self.arms))], axis=1)
        rows = shown.view(f"V{shown.itemsize * len(self.arms)}").ravel()
        self._order = np.argsort(rows)
        ordered = shown[self._order]
        self._starts = np.flatnonzero(np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)])
        self.patterns = ordered[self._starts].astype(np.intp)

    def _checked_shape(self) -> list[int]:
        sizes, advice = self.sizes, "Hide nodes that matter little (diagram.hide), or merge states."
        arms = math.prod(sizes[name] for name in self.layout.arms)
        if arms * math.prod(sizes[node] for node in self.parents) > MAX_CELLS_BY_ARMS:
            raise TooLarge(
                f"The nodes have too many combinations of states to list their response types: the limit is "
                f"{MAX_CELLS_BY_ARMS:,}. {advice}"
            )
        shape = [
            sizes[node] ** math.prod(map(sizes.__getitem__, above)) for node, above in self.parents.items()
        ]
        if math.prod(shape) * arms > MAX_TYPES_BY_ARMS:
            raise TooLarge(
                f"There are about 10^{math.log10(math.prod(shape)):.0f} response types, and the limit is "
                f"{MAX_TYPES_BY_ARMS:,} divided by the number of arms ({arms}). {advice}"
            )
        return shape

    def _respond(self, node: str, received: Sequence[np.ndarray | int]) -> np.ndarray:
        combination: np.ndarray | int = 0
        for parent, state in zip(self.parents[node], received, strict=True):
            combination = combination * self.sizes[parent] + state
        return self._types[node] // self.sizes[node] ** combination % self.sizes[node]

    def _world(self, fixed: Mapping[str, int]) -> dict[str, np.ndarray | int]:
        states: dict[str, np.ndarray | int] = dict(fixed)
        for node, parents in self.parents.items():
            if node not in fixed:
                states[node] = self._respond(node, [states[parent] for parent in parents])
        return states

    def _shown(self, arm: int) -> np.ndarray:
        states = self._world(dict(zip(self.layout.arms, self.arms[arm], strict=True)))
        number: np.ndarray | int = arm
        for node in self.layout.responding:
            number = number * self.sizes[node] + states[node]
        return np.broadcast_to(number, self.shape).astype(np.int16).ravel()

    def effects(
        self,
        contrast: Contrast,
        outline: Outline,
        change: Sequence[int],
        scores: Sequence[Fraction],
        shares: Mapping[tuple[int, ...], Fraction],
    ) -> Effects:
        """A contrast's value, as a mean over the averaged roots' states by their ``shares``.

        ``change`` is the source's two states, and ``scores`` the number for each state of the outcome.
        """
        (factors, a), (numbers, b), (weights, c) = map(_whole, (contrast.values(), scores, shares.values()))
        largest = sum(map(abs, factors)) * max(1, *map(abs, numbers)) * sum(weights)
        worth = np.array(numbers, dtype=np.int64 if largest < 2**62 else object)
        values = np.zeros(self.shape, dtype=worth.dtype)
        source, *moving = outline.nodes
        for roots, share in zip(shares, weights, strict=True):
            fixed = dict.fromkeys(self.layout.arms, 0) | dict(zip(self.layout.averaged, roots, strict=True))
            before = self._world(fixed | {source: change[0]})
            for off, factor in zip(contrast, factors, strict=True):
                after = before | {source: change[-1]}
                for node in moving:
                    received = [(before if (p, node) in off else after)[p] for p in self.parents[node]]
                    after[node] = self._respond(node, received)
                values += (worth * (share * factor))[after[outline.outcome]]
        ordered = values.ravel()[self._order]
        least, greatest = (extreme.reduceat(ordered, self._starts) for extreme in (np.minimum, np.maximum))
        return Effects(least, greatest, a * b * c)


def _whole(fractions: Iterable[Fraction]) -> tuple[list[int], int]:
    """Some fractions as numerators over one denominator."""
    fractions = list(fractions)
    denominator = math.lcm(*(fraction.denominator for fraction in fractions))
    return [int(fraction * denominator) for fraction in fractions], denominator
