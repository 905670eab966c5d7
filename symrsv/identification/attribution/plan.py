"""Which values a graph identifies, and how each follows from a distribution."""

import itertools
import math
from collections.abc import Mapping
from enum import Enum
from typing import Any

import numpy as np
import sympy

from symrsv.errors import Error, NotIdentifiable, TooLarge
from symrsv.graphs.graph import Graph
from symrsv.graphs.listing import quoted
from symrsv.graphs.structure import closure, mask_of, members
from symrsv.identification import Joint, identify
from symrsv.identification.attribution.conservation import Conservation, Edge
from symrsv.identification.attribution.games import (
    Districts,
    Game,
    average_over_coalitions,
    shapley_values,
    simplified_mean,
)
from symrsv.identification.evaluation import tabulate
from symrsv.model.question import Outline

# A game's players are the changing sources, or the other ones and one source's edges.
MAX_PLAYERS = 20
MAX_PLAYERS_IN_FORMULAS = 10

Changes = dict[str, list[Any]]  # A source's background, then its foreground if that differs.


class Mean(Enum):
    """Keys for the outcome's mean, which no node's name can equal."""

    BEFORE, AFTER, CHANGE = range(3)


class Plan:
    """The part of the work that is the same for every weighting of the data."""

    def __init__(self, graph: Graph, joint: Joint | None, changes: Changes, outcome: str) -> None:
        effect = identify(graph, list(changes), outcome)
        if not effect.identifiable:
            raise NotIdentifiable(f"Not even the total effect is identified. {effect}")
        self.changes, self.outcome = changes, outcome
        self.outline, self.edges = _outline(graph, changes, outcome)
        self.sources = [name for name in changes if name in self.outline.nodes]
        self.moving = [name for name in self.sources if len(changes[name]) > 1]
        self.origin, self.scores = _scores(joint, outcome)
        players = [sympy.Symbol(name) for name in self.moving]
        self.root = Game(simplified_mean(effect), players)
        diagram = graph.representative()
        relevant = closure(diagram.parents, graph.mask(outcome), ~graph.mask(list(changes)))
        self.districts = Districts(graph, relevant, outcome)
        self.games: dict[str, tuple[Game, list[str]]] = {}
        self.reasons: dict[str, str] = {}
        self.still: list[str | Edge] = [name for name in self.sources if name not in self.moving]
        self.conservation: Conservation | None = None
        if graph.kind == "diagram":
            self._plan_edges(graph, shorten=joint is None)
        else:
            reason = (
                f"an edge of a {graph.title} need not be a direct cause. Only a diagram gives edges values."
            )
            self.reasons = dict.fromkeys(self.outline.nodes, reason)

    def _plan_edges(self, graph: Graph, shorten: bool) -> None:
        children: dict[str, list[str]] = {}
        for start, end in self.edges:
            children.setdefault(start, []).append(end)
        below = graph.mask(self.outline.nodes) & ~graph.mask(self.sources)
        moved = set(graph.named(closure(graph.structure.children, graph.mask(self.moving), below)))
        self.still += [edge for edge in self.edges if edge[0] not in moved]
        for source in self.moving:
            if shared := self.districts.recanting(children[source]):
                self.reasons[source] = (
                    f"the children {', '.join(map(quoted, shared))} of {quoted(source)} are linked by hidden "
                    "causes (a recanting district), and the data never show them at two values of "
                    f"{quoted(source)}."
                )
            elif len(children[source]) > 1:
                received = {child: sympy.Dummy(source) for child in children[source]}
                others = [player for player in self.root.players if player.name != source]
                game = Game(self.districts.mean(received, shorten), [*received.values(), *others])
                self.games[source] = game, children[source]
        played = [(source, child) for source in self.games for child in children[source]]
        ends = [*self.sources, self.outcome] if self.sources else []
        self.conservation = Conservation(self.outline.nodes, self.edges, [*ends, *self.still, *played])
        # An edge that conservation leaves open lies below a split that is not identified: name the nearest.
        for node in self.outline.nodes:
            if node not in self.sources and len(children.get(node, ())) > 1 and node in moved:
                self.reasons[node] = (
                    f"how {quoted(node)} splits its flow depends on its values in two worlds at once, which "
                    "no data show."
                )

    def use_local_terms(self) -> None:
        """Drop the root's short formula, which may condition on more variables than the data can fill."""
        self.root = self.root._replace(formula=self.districts.mean({}, shorten=False))

    def _worths(self, game: Game, joint: Joint | None) -> np.ndarray:
        limit = MAX_PLAYERS_IN_FORMULAS if joint is None else MAX_PLAYERS
        if len(game.players) > limit:
            raise TooLarge(
                f"A game has {len(game.players)} players (changing sources, and the edges out of one), and "
                f"the limit {'for formulas ' * (joint is None)}is {limit}. Change fewer sources, or "
                "hide some mediators."
            )
        states = {player: self.changes[player.name] for player in game.players}
        states |= {sympy.Symbol(name): self.changes[name] for name in self.sources if name not in self.moving}
        if joint is not None:
            return tabulate(game.formula, joint, states, self.scores)
        worlds = (dict(zip(states, world, strict=True)) for world in itertools.product(*states.values()))
        formulas = np.array([game.formula.xreplace(world) for world in worlds], dtype=object)
        return formulas.reshape(*[2] * len(game.players), 1)

    def solve(self, joint: Joint | None) -> dict[Any, np.ndarray]:
        """The identified values by edge and by node, and the three ``Mean``s; each for all copies."""
        root = self._worths(self.root, joint)
        before, after = root.reshape(-1, root.shape[-1])[[0, -1]]
        values: dict[Any, Any] = dict.fromkeys(self.still, before - before)
        values |= zip(self.moving, shapley_values(root), strict=True)
        for source, (game, children) in self.games.items():
            worths = self._worths(game, joint)
            # The same worlds in the root's game, whose formula may differ on finite data: flow must add up.
            for side in 0, 1:
                worths[(side,) * len(children)] = root.take(side, axis=self.moving.index(source))
            shares = shapley_values(average_over_coalitions(worths, len(self.moving) - 1))
            values |= zip(((source, child) for child in children), shares, strict=True)
        if self.sources:
            values[self.outcome] = after - before
        if self.conservation:
            values = self.conservation.solve(values)
        means = {Mean.BEFORE: before + self.origin, Mean.AFTER: after + self.origin}
        return values | means | {Mean.CHANGE: after - before}

    def fields(self, values: Mapping[Any, Any]) -> dict[str, Any]:
        """What a flow and its standard errors have in common."""
        reasons = dict(self.reasons)
        unidentified = {}
        for edge in self.edges:
            if edge not in values:
                unidentified[edge] = reasons[edge[0]]
                reasons.setdefault(edge[1], reasons[edge[0]])
        return {
            "outline": self.outline,
            "edges": {edge: values[edge] for edge in self.edges if edge in values},
            "nodes": {node: values[node] for node in self.outline.nodes if node in values},
            "total": values[Mean.CHANGE],
            "unidentified": unidentified,
        }


def _scores(joint: Joint | None, outcome: str) -> tuple[Any, list[Any]]:
    """The outcome's state nearest to 0, and all its states counted from there, so that no digits are lost."""
    if joint is None:
        return 0, []
    joint.require([outcome])
    try:
        numbers = [state if isinstance(state, int) else float(state) for state in joint.states[outcome]]
        if all(map(math.isfinite, numbers)):
            origin = min(numbers, key=abs)
            return origin, [number - origin for number in numbers]
    except (TypeError, ValueError, OverflowError):
        pass
    raise Error(
        f"{quoted(outcome)} has states that are not finite numbers, so it has no mean. Code it as numbers."
    )


def _outline(graph: Graph, changes: Changes, outcome: str) -> tuple[Outline, list[Edge]]:
    """What may lie on a path from a source to the outcome, and all such edges, ``o-o`` in both directions."""
    structure, names = graph.structure, graph.names
    sources, last = graph.mask(list(changes)), graph.mask(outcome)
    above = closure(structure.possible_parents, last, ~sources)
    starts = [node for node in members(sources) if structure.possible_children[node] & above]
    start = mask_of(starts)
    between = closure(structure.possible_children, start, above & ~last) & ~start
    order = [*starts, *graph.representative().ordered(between), *members(last)] if starts else []
    place = {node: number for number, node in enumerate(order)}
    pairs = [(a, b) for a in order[:-1] for b in members(structure.possible_children[a] & (between | last))]
    outline = Outline(
        outcome,
        sources={name: (str(states[0]), str(states[-1])) for name, states in changes.items()},
        nodes=tuple(names[node] for node in order),
        edges=tuple((names[a], names[b]) for a, b in pairs if place[a] < place[b]),
        all_parents={
            name: tuple(graph.named(structure.possible_parents[node])) for node, name in enumerate(names)
        },
    )
    return outline, [(names[a], names[b]) for a, b in pairs]
