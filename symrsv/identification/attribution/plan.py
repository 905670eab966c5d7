"""Which values a graph identifies, and how each follows from a distribution.

Take ``X -> M -> Y; X -> Y``. The source X plays a game among its two edges. A coalition's worth is the mean
of Y when those edges carry X's new value and the others its old one, and each worth is a formula in P. That
gives X -> M and X -> Y. M has one child, so by conservation M -> Y carries all that flows into M. Had M two
children, no data would show how it splits its flow, and the plan would record that reason instead.
"""

import itertools
from collections.abc import Mapping
from enum import Enum
from typing import Any

import numpy as np
import sympy

from symrsv.errors import NotIdentifiable, TooLarge
from symrsv.graphs.listing import quoted
from symrsv.graphs.structure import image
from symrsv.identification.attribution.conservation import Conservation, Edge
from symrsv.identification.attribution.games import Districts, Game, simplified_mean
from symrsv.identification.change import Change
from symrsv.identification.evaluation import tabulate
from symrsv.identification.result import identify
from symrsv.identification.rows import Rows
from symrsv.identification.terms import P
from symrsv.numeric.shapley import average_over_coalitions, shapley_values

# A game's players are the changing sources, or the other ones and one source's edges.
MAX_PLAYERS = 20
MAX_PLAYERS_IN_FORMULAS = 10


class Mean(Enum):
    """Keys for the outcome's mean, which no node's name can equal."""

    BEFORE, AFTER, CHANGE = range(3)


class Plan:
    """The part of the work that is the same for every weighting of the data."""

    def __init__(self, change: Change) -> None:
        graph, outcome = change.graph, change.outcome
        effect = identify(graph, list(change.sources), outcome)
        if not effect.identifiable:
            raise NotIdentifiable(f"Not even the total effect is identified. {effect}")
        self.change, self.graph, self.outcome = change, graph, outcome
        self.outline, self.edges = change.outline, change.edges
        self.sources = [name for name in change.sources if name in self.outline.nodes]
        self.moving = [name for name in self.sources if len(change.sources[name]) > 1]
        below = graph.mask(self.outline.nodes) & ~graph.mask(self.sources)
        self.moved = set(graph.named(graph.structure.below(graph.mask(self.moving), below)))
        # With a joint, a state is explained through the outcome's scores, and the formulas stay the same.
        state = change.state if change.rows is None else None
        self.root = Game(simplified_mean(effect, state), [sympy.Symbol(name) for name in self.moving])
        relevant = graph.representative().above(graph.mask(outcome), ~graph.mask(list(change.sources)))
        self.districts = Districts(graph, relevant, outcome, state)
        self.games: dict[str, tuple[Game, list[str]]] = {}
        self.reasons: dict[str, str] = {}
        self.still: list[str | Edge] = [name for name in self.sources if name not in self.moving]
        self.conservation: Conservation | None = None
        if graph.kind in ("diagram", "cpdag"):
            self._plan_edges()
        else:
            reason = (
                f"an edge of a {graph.title} need not be a direct cause. Only a diagram gives edges values."
            )
            self.reasons = dict.fromkeys(self.outline.nodes, reason)

    def _plan_edges(self) -> None:
        children: dict[str, list[str]] = {}
        for start, end in self.edges:
            children.setdefault(start, []).append(end)
        self.still += [edge for edge in self.edges if edge[0] not in self.moved]
        # An edge that conservation leaves open lies below a split that is not identified: name the nearest.
        for node in self.outline.nodes:
            if node in self.moved and (reason := self._obstacle(node, children.get(node, []))):
                self.reasons[node] = reason
        for source in self.moving:
            if len(children[source]) > 1 and source not in self.reasons:
                received = {child: sympy.Dummy(source) for child in children[source]}
                others = [player for player in self.root.players if player.name != source]
                mean = self.districts.mean(received, shorten=self.change.rows is None)
                self.games[source] = Game(mean, [*received.values(), *others]), children[source]
        played = [(source, child) for source, (_, ends) in self.games.items() for child in ends]
        ends = [*self.sources, self.outcome] if self.sources else []
        self.conservation = Conservation(self.outline.nodes, self.edges, [*ends, *self.still, *played])

    def _obstacle(self, node: str, children: list[str]) -> str | None:
        """Why the data do not show how a node splits its flow, if they do not."""
        graph, is_source = self.graph, node in self.sources
        near = graph.mask(children if is_source else node)
        if undirected := image(graph.structure.circles, near):
            return f"the edges --- among {graph.listed(near | undirected)} may point either way."
        if len(children) < 2:
            return None
        if not is_source:
            return (
                f"how {quoted(node)} splits its flow depends on its values in two worlds at once, which no "
                "data show."
            )
        if shared := self.districts.recanting(children):
            return (
                f"the children {', '.join(map(quoted, shared))} of {quoted(node)} are linked by hidden "
                "causes "
                f"(a recanting district), and the data never show them at two values of {quoted(node)}."
            )
        return None

    def outcome_context(self) -> set[str]:
        """The variables that share a term with the outcome."""
        formulas = [self.root.formula, *(game.formula for game, _ in self.games.values())]
        terms = [term for formula in formulas for term in formula.atoms(P) if self.outcome in term.variables]
        return {name for term in terms for name in term.variables + term.given} - {self.outcome}

    def may_move(self, key: object) -> bool:
        """Whether the graph leaves room for a value other than 0."""
        if isinstance(key, Mean):
            return bool(self.moving)
        return (key[0] if isinstance(key, tuple) else key) in self.moved

    def use_local_terms(self) -> None:
        """Drop the root's short formula, which may condition on more variables than the data can fill."""
        self.root = self.root._replace(formula=self.districts.mean({}, shorten=False))

    def _worths(self, game: Game, joint: Rows | None) -> np.ndarray:
        limit = MAX_PLAYERS_IN_FORMULAS if joint is None else MAX_PLAYERS
        if len(game.players) > limit:
            raise TooLarge(
                f"A game has {len(game.players)} players (changing sources, and the edges out of one), and "
                f"the limit {'for formulas ' * (joint is None)}is {limit}. Change fewer sources, or "
                "hide some mediators."
            )
        states = {player: self.change.sources[player.name] for player in game.players}
        states |= {
            sympy.Symbol(name): self.change.sources[name] for name in self.sources if name not in self.moving
        }
        if joint is not None:
            return tabulate(game.formula, joint, states, self.change.scores)
        worlds = (dict(zip(states, world, strict=True)) for world in itertools.product(*states.values()))
        formulas = np.array([game.formula.xreplace(world) for world in worlds], dtype=object)
        return formulas.reshape(*[2] * len(game.players), 1)

    def solve(self, joint: Rows | None) -> dict[Any, np.ndarray]:
        """The identified values by edge and by node, and the three ``Mean``s; each for all copies."""
        root = self._worths(self.root, joint)
        before, after = root.reshape(-1, root.shape[-1])[[0, -1]]
        values: dict[Any, Any] = dict.fromkeys(self.still, before - before)
        values |= zip(self.moving, shapley_values(root) if self.moving else (), strict=True)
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
        means = {Mean.BEFORE: before + self.change.origin, Mean.AFTER: after + self.change.origin}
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
