"""The edges' values, once a model has been reduced to a chain of small matrices.

A *token* walks down every path from the root at once. Its *position* is the node that holds it, and the nodes
on its path whose games are still open, each with its own value of Owen's t. At each position, the states have
weights. An edge of an open game is on with chance t, and where the token takes an edge, the weight is that of
on less that of off, which makes the mixed difference of Theorem 8 (Singal and Michailidis, 2024).

A second pass, backward, finds each state's *worth*: the mean outcome from there, with all edges on but those
of the open games. An edge's value is the sum of weight times worth, just after the token has taken it. Worths
are averages and never differences, so trouble deep in the graph does not reach the edges above it.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from symrsv.core.budget import hold, spend
from symrsv.model.problem import ROOT, Edge
from symrsv.numeric.interpolation.chain import Link
from symrsv.numeric.interpolation.owen import Rule
from symrsv.numeric.interpolation.program import Program, Stage
from symrsv.numeric.noise import Array

Games = tuple[str, ...]
"""Open games. An array of weights or worths has an axis for each one's t, and a last axis for the states."""

_MOVE_STEPS = 40
_FLOATS_PER_ITEM = 10


class Position(NamedTuple):
    token: str
    games: Games


class Move(NamedTuple):
    start: Position
    takes_edge: bool
    games: Games
    """Those of the start's games that stay open."""
    end: Position | None
    """None where no wanted edge lies further on."""


class Routes:
    """Where the token can be at each stage, which does not depend on any number."""

    def __init__(self, program: Program) -> None:
        self.stages, self.games = program.stages, program.task.games
        self.moves: list[list[Move]] = []
        self.open: list[list[Games]] = []
        """Before each stage, the sets of open games whose worths are needed."""
        nodes = set(program.task.nodes)
        positions: dict[Position, None] = {Position(ROOT, (ROOT,)): None}
        needed: dict[Games, None] = {}
        for stage in self.stages:
            moves = [move for position in positions for move in self._moves(stage, position, nodes)]
            spend(10 * (len(moves) + len(needed)))
            self.moves.append(moves)
            self.open.append(list(needed))
            positions = {move.end: None for move in moves if move.end}
            needed = {_still_open(stage, games): None for games in needed}
            needed |= {move.games: None for move in moves if move.takes_edge}

    def _moves(self, stage: Stage, start: Position, nodes: set[str]) -> Iterator[Move]:
        step, games = stage.step, _still_open(stage, start.games)

        def reaching(token: str) -> Position:
            opens = token in step.writes and token in self.games
            return Position(token, (*games, token) if opens else games)

        if start.token not in step.closes:
            yield Move(start, False, games, reaching(start.token))
        if start.token in step.wires:
            yield Move(start, True, games, reaching(step.node) if step.node in nodes else None)

    def settings(self, number: int) -> Array:
        """The settings of a stage's switches that some position needs, with all on first."""
        switches = self.stages[number].switches
        bits = {parent: 1 << place for place, parent in enumerate(switches)}
        sets = [*self.open[number], *(move.start.games for move in self.moves[number])]
        found = {0}
        for playing in {sum(bits.get(game, 0) for game in games) for games in sets}:
            spend(2 ** playing.bit_count())
            off = playing
            while off:
                found.add(off)
                off = (off - 1) & playing
        rows = [[not off & bit for bit in bits.values()] for off in sorted(found)]
        return np.array(rows, bool).reshape(len(found), len(switches))


class Passes:
    """The two passes over one chain."""

    def __init__(self, routes: Routes, links: Sequence[Link], rules: Mapping[str, Rule]) -> None:
        self.routes, self.links, self.rules = routes, links, rules

    def edges(self, outcomes: Array) -> tuple[dict[Edge, float], dict[Edge, float]]:
        """Each edge's value, and the size of the weights behind it, given the last states' outcomes."""
        crossings = self._forward()
        values: dict[Edge, float] = {}
        sizes: dict[Edge, float] = {}
        worths: dict[Games, Array] = {(): outcomes}
        for number, stage in reversed(list(enumerate(self.routes.stages))):
            for move, weights in crossings.pop():
                edge = move.start.token, stage.step.node
                values[edge] = values.get(edge, 0.0) + float((weights * worths[move.games]).sum())
                sizes[edge] = sizes.get(edge, 0.0) + float(np.abs(weights).sum())
            worths = self._earlier_worths(number, worths)
        return values, sizes

    def ends(self, outcomes: Array) -> tuple[float, float]:
        """The mean outcome in the background and in the foreground."""
        weights = np.ones((2, 1))
        for stage, link in zip(self.routes.stages, self.links, strict=True):
            resting = np.array([parent != ROOT for parent in stage.switches], bool)
            factors = np.stack([(link.on == resting).all(axis=1), link.on.all(axis=1)]) * link.chances
            (weights,) = _times([_branched(weights, factors)], link.merge)
        before, after = weights @ outcomes
        return float(before), float(after)

    def _forward(self) -> list[list[tuple[Move, Array]]]:
        """For each stage, the moves along an edge, with the weights that they bring."""
        weights = {Position(ROOT, (ROOT,)): self.rules[ROOT].weights[:, None]}
        crossings, held = [], 0
        for stage, link, moves in zip(self.routes.stages, self.links, self.routes.moves, strict=True):
            size = len(link.on) * sum(weights[move.start].size for move in moves)
            hold((held + 3 * size) / _FLOATS_PER_ITEM)
            spend(_MOVE_STEPS * len(moves) + size / 100)
            branched = []
            for (token, games), takes_edge, _, _ in moves:
                factors = self._factors(stage, link, games, token if takes_edge else None)
                branched.append(
                    _branched(weights[Position(token, games)], factors).sum(_closing(stage, games))
                )
            arrivals = list(zip(moves, _times(branched, link.merge), strict=True))
            crossings.append([(move, found.copy()) for move, found in arrivals if move.takes_edge])
            held += sum(found.size for _, found in crossings[-1])
            weights = {}
            for move, found in arrivals:
                if move.end:
                    if move.end.games != move.games:
                        found = found[..., None, :] * self.rules[move.end.token].weights[:, None]
                    weights[move.end] = weights.get(move.end, 0) + found
        return crossings

    def _earlier_worths(self, number: int, worths: dict[Games, Array]) -> dict[Games, Array]:
        stage, link = self.routes.stages[number], self.links[number]
        spread = _times(list(worths.values()), None if link.merge is None else link.merge.T)
        by_option = {
            games: worth.reshape(*worth.shape[:-1], len(link.on), -1)
            for games, worth in zip(worths, spread, strict=True)
        }
        earlier = {}
        for games in self.routes.open[number]:
            later = np.expand_dims(by_option[_still_open(stage, games)], _closing(stage, games))
            earlier[games] = (self._factors(stage, link, games)[..., None] * later).sum(axis=-2)
            spend(_MOVE_STEPS + earlier[games].size * len(link.on) / 200)
        return earlier

    def _factors(self, stage: Stage, link: Link, games: Games, leaving: str | None = None) -> Array:
        """The weight of each option, for each t. The token takes the edge from ``leaving``, if given."""
        factors = link.chances
        for parent, on in zip(stage.switches, link.on.T, strict=True):
            if parent not in games:
                factors = factors * on
            elif parent == leaving:
                factors = np.where(on, factors, -factors)
            else:
                t = self.rules[parent].points.reshape(-1, *[1] * (len(games) - games.index(parent)))
                factors = factors * np.where(on, t, 1 - t)
        return factors


def _still_open(stage: Stage, games: Games) -> Games:
    return tuple(game for game in games if game not in stage.step.closes)


def _closing(stage: Stage, games: Games) -> tuple[int, ...]:
    return tuple(axis for axis, game in enumerate(games) if game in stage.step.closes)


def _branched(weights: Array, factors: Array) -> Array:
    """The weight of each option and state, along one axis."""
    found = factors[..., :, None] * weights[..., None, :]
    return found.reshape(*found.shape[:-2], -1)


def _times(arrays: list[Array], matrix: Array | csr_array | None) -> list[Array]:
    """Each array times the matrix, in one product."""
    if matrix is None or not arrays:
        return arrays
    stacked = np.concatenate([array.reshape(-1, array.shape[-1]) for array in arrays])
    spend(len(stacked) * matrix.size / (1000 if isinstance(matrix, np.ndarray) else 100) / 8)
    product, found, start = stacked @ matrix, [], 0
    for array in arrays:
        rows = prod(array.shape[:-1])
        found.append(product[start : start + rows].reshape(*array.shape[:-1], -1))
        start += rows
    return found
