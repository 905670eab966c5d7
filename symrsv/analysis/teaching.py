"""Tables that show the working: one node's game, and Appendix F's terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack, overload

import sympy

from symrsv.core.budget import DEFAULT_SECONDS, Budget, count, foresee
from symrsv.core.inputs import suggestion
from symrsv.core.names import name_of
from symrsv.core.table import Table, Tabular
from symrsv.core.terms import ZERO
from symrsv.errors import ModelError
from symrsv.exact.algebra.polynomial import Scalar, monomial_value, rational, terms_of, total
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.methods.monomials import effect_terms
from symrsv.exact.methods.recursion import Recursion, check_cost
from symrsv.exact.shapley import shapley_value, subsets, weight
from symrsv.model.call import Key, Setting, Values, takes_call
from symrsv.model.model import Model
from symrsv.model.problem import ROOT, Edge
from symrsv.model.question import ask

Player = Edge | str
"""An edge, or in the game among the sources, a source."""


def _label(player: Player) -> str:
    return player if isinstance(player, str) else " -> ".join(player)


def _player(edge: Edge) -> Player:
    return edge[1] if edge[0] == ROOT else edge


@dataclass(frozen=True, repr=False)
class Game(Tabular):
    """A node's game. A player's value is the sum, over the coalitions, of worth times its weight."""

    node: str | None
    players: tuple[Player, ...]
    worths: dict[frozenset[Player], sympy.Expr]
    values: dict[Player, sympy.Expr]
    decimals: bool = False

    def weight(self, player: Player, coalition: frozenset[Player]) -> sympy.Rational:
        """Positive where the player has just joined the coalition, and negative where it is about to."""
        size, players = len(coalition), len(self.players)
        return rational(weight(size - 1, players) if player in coalition else -weight(size, players))

    def table(self) -> Table:
        rows: list[Sequence[object]] = [
            [
                "{" + ", ".join(_label(player) for player in self.players if player in coalition) + "}",
                worth,
                *(str(self.weight(player, coalition)) for player in self.players),
            ]
            for coalition, worth in self.worths.items()
        ]
        rows += [[], *([f"value of {_label(player)}", value] for player, value in self.values.items())]
        worth = "the change in the outcome" if self.node is None else f"the inflow of {self.node}"
        return Table(
            ["coalition", "worth", *(f"weight for {_label(player)}" for player in self.players)],
            rows,
            "The game among the sources" if self.node is None else f"The game at {self.node}",
            [
                f"A coalition's worth is {worth} with only those players active.",
                "A value is the sum of worth times weight.",
            ],
            self.decimals,
            may_split=True,
        )


@takes_call()
def game(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    node: Key | None = None,
    *,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> Game:
    """The game among the out-edges of ``node``, or with no node, among the sources.

    Parameters
    ----------
    node : str, optional
        The node whose out-edges are the players.
    budget : float, default 60
        About how many seconds of work to allow.

    Examples
    --------
    >>> model = sr.Model("X: 0 -> 1; M = X; Y = X*M")
    >>> sr.game(model, node="X").values
    {('X', 'M'): 1/2, ('X', 'Y'): 1/2}
    """
    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        problem, outline, evaluator = question.problem, question.outline, Evaluator(question)
        if node is None:
            start, edges = ROOT, [(ROOT, name) for name in outline.sources if name in outline.nodes]
        else:
            start = name_of(node)
            edges = [edge for edge in outline.edges if edge[0] == start]
            if not edges:
                playing = {name for name, _ in outline.edges}
                raise ModelError(
                    f"{start} plays no game: it has no out-edge on a path from a source to the outcome."
                    + suggestion(start, playing)
                )
        foresee(2 ** len(edges) * 10 * len(edges), f"The game has {count(2 ** len(edges))} coalitions")
        check_cost(problem, evaluator, start)
        recursion, moving = Recursion(problem, evaluator), frozenset(problem.edges)

        def worth(coalition: frozenset[Edge]) -> Scalar:
            if start not in problem.parents:
                return ZERO
            baseline = evaluator.y(frozenset()) if start == ROOT else ZERO
            return recursion.worth(start, moving.difference(edges) | coalition & moving) - baseline

        return Game(
            None if node is None else start,
            tuple(map(_player, edges)),
            {frozenset(map(_player, chosen)): evaluator.write(worth(chosen)) for chosen in subsets(edges)},
            {_player(edge): evaluator.write(shapley_value(edge, edges, worth)) for edge in edges},
            outline.decimals,
        )


@dataclass(frozen=True)
class Monomial:
    """A term of the effect, and the edges that it needs."""

    term: sympy.Expr
    sources: tuple[str, ...]
    edges: tuple[Edge, ...]
    unique: dict[str, int]
    """For each node on the term, how many of its out-edges the term uses."""
    shares: dict[Edge, sympy.Rational]
    """The fraction of the term that each of its edges carries."""


@dataclass(frozen=True, repr=False)
class Monomials(Tabular, Sequence[Monomial]):
    """Appendix F's terms. ``edges`` has each edge's sum of term times share, which is its value."""

    terms: tuple[Monomial, ...]
    edges: dict[Edge, sympy.Expr]
    total: sympy.Expr
    decimals: bool = False

    @overload
    def __getitem__(self, index: int) -> Monomial: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Monomial]: ...
    def __getitem__(self, index: int | slice) -> Monomial | Sequence[Monomial]:
        return self.terms[index]

    def __len__(self) -> int:
        return len(self.terms)

    def table(self) -> Table:
        rows = [
            [
                term.term,
                ", ".join(f"{node}: {unique}" for node, unique in term.unique.items()),
                *(str(term.shares.get(edge, "")) for edge in self.edges),
            ]
            for term in self.terms
        ]
        return Table(
            ["term", "unique edges", *map(_label, self.edges)],
            rows,
            "The effect's terms, and each edge's share of them",
            ["At each node, a term splits equally among the out-edges that it uses."],
            self.decimals,
            may_split=True,
        )


@takes_call()
def monomials(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> Monomials:
    """Appendix F, for polynomial equations: each term of the effect, and how its edges share it.

    Parameters
    ----------
    budget : float, default 60
        About how many seconds of work to allow.

    Examples
    --------
    >>> model = sr.Model("X: 0 -> 1; M = X; Y = X*M")
    >>> (only,) = sr.monomials(model)
    >>> only.term, only.shares["X", "Y"]
    (1, 1/2)
    """
    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        evaluator = Evaluator(question)
        found, write = effect_terms(question.problem, evaluator), evaluator.write
        terms = []
        flows: dict[Edge, list[Scalar]] = {edge: [] for edge in question.outline.edges}
        for value, unique, shares in found:
            inner = {edge: rational(share) for edge, share in shares.items() if edge[0] != ROOT}
            sources = tuple(end for start, end in shares if start == ROOT)
            counts = {node: number for node, number in unique.items() if node != ROOT}
            # Several products may use the same edges, and the paper lists each.
            for monomial, coefficient in terms_of(value).items():
                product = write(monomial_value(monomial) * coefficient)
                terms.append(Monomial(product, sources, tuple(inner), counts, inner))
            for edge in inner:
                flows[edge].append(value * shares[edge])
        edges = {edge: write(total(parts)) for edge, parts in flows.items()}
        return Monomials(
            tuple(terms), edges, write(total(term.value for term in found)), question.outline.decimals
        )
