"""The ways in which a state of the value sweep goes on through one step."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from flint import fmpq

from symrsv.budget import spend
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.compiler import Undefined, Value
from symrsv.exact.methods.registers import Computation, Machine, Registers
from symrsv.exact.methods.schedule import Step, Vote
from symrsv.exact.shapley import weight
from symrsv.model.problem import Edge
from symrsv.model.terms import ONE, ZERO

if TYPE_CHECKING:
    from symrsv.exact.methods.votes import WeightedVote

Games = tuple[tuple[str, int, int], ...]
"""The open games on the token's path: each node, and how many of its edges are on and off so far."""

Move = tuple[fmpq, str | None, Games, Registers, Edge | None, Sequence[Edge] | Callable[[], list[Edge]]]
"""The factor; the token, the games and the written registers afterwards; the edge that the token takes, if it
moves; and the edges switched off, which only the message for an undefined world needs."""


class NotAVote(Exception):
    """The weights are not all rational numbers."""


class Delivery:
    """An ordinary step: each edge with an open game is on, is off, or takes the token.

    A *setting* of those edges is a number whose bits say which are off.
    """

    def __init__(self, machine: Machine, step: Step, along: Container[Edge] | None) -> None:
        self.machine, self.step, self.along = machine, step, along
        self.compute = Computation(machine, step)
        self.place = {parent: step.reads.index(parent) for parent in step.wires}
        self.opens_game = step.node in step.writes and step.node != machine.problem.outcome
        self.plays: dict[tuple[str | None, Games, int], list[tuple[int, bool, Move]]] = {}

    def __call__(self, token: str | None, games: Games, inputs: Registers) -> list[Move]:
        inactive = self.machine.inactive
        playing = [game[0] for game in games if game[0] in self.place]
        spend(3 << len(playing))
        settings = [inputs]
        for parent in playing:
            at = self.place[parent]
            settings += [(*values[:at], inactive[values[at]], *values[at + 1 :]) for values in settings]
        table = []
        try:
            for values in settings:
                table.append(self.compute(values))
        except Undefined:
            self.machine.switched_off = self._off(playing, len(table))
            raise
        # An edge that changes nothing is a null player: the others' values are the same without it.
        null = 0
        for bit in range(len(playing)):
            if [table[setting ^ 1 << bit] for setting in range(len(table))] == table:
                null |= 1 << bit
        if (token, games, null) not in self.plays:
            self.plays[token, games, null] = list(self._plays(token, games, playing, null))
        return [
            (factor if chance is ONE else factor * chance, holder, left, outputs, edge, off)
            for setting, opens, (factor, holder, left, _, edge, off) in self.plays[token, games, null]
            for chance, outputs in table[setting]
            # At its background value a node passes nothing on, whichever edges are active.
            if not (opens and inactive[outputs[0]] == outputs[0])
        ]

    def _off(self, playing: list[str], setting: int) -> list[Edge]:
        return [(parent, self.step.node) for bit, parent in enumerate(playing) if setting >> bit & 1]

    def _plays(
        self, token: str | None, games: Games, playing: list[str], null: int
    ) -> Iterator[tuple[int, bool, Move]]:
        """The token stays, unless this was its last edge; or it takes its edge, for the worth on less off."""
        node = self.step.node
        for setting in (setting for setting in range(1 << len(playing)) if not setting & null):
            spend(10)
            is_on = {
                parent: not setting >> bit & 1 for bit, parent in enumerate(playing) if not null >> bit & 1
            }
            choices: list[tuple[str | None, int, Edge | None]] = []
            if token not in self.step.closes:
                choices.append((token, 1, None))
            if token in is_on and (self.along is None or (token, node) in self.along):
                choices.append((node, 1 if is_on[token] else -1, (token, node)))
            for holder, sign, edge in choices:
                factor, left = self._counted(games, is_on, token if edge else None)
                opens = holder == node and self.opens_game
                left += ((node, 0, 0),) * opens
                yield setting, opens, (factor * sign, holder, left, (), edge, self._off(playing, setting))

    def _counted(self, games: Games, is_on: dict[str, bool], leaving: str | None) -> tuple[fmpq, Games]:
        """Shapley's weight for the games that end here, and the others with this step's edges counted."""
        factor, left = ONE, []
        for node, on, off in games:
            if node in is_on and node != leaving:
                on, off = (on + 1, off) if is_on[node] else (on, off + 1)
            if node in self.step.closes:
                factor *= weight(on, on + off + 1)
            else:
                left.append((node, on, off))
        return factor, tuple(left)


class Ballot:
    """A vote. Shapley values add up to the worth of all less the worth of none, so only those two moves have
    weight. The other sums are reached for their worths alone."""

    def __init__(self, machine: Machine, step: Vote) -> None:
        self.machine, self.step, self.source = machine, step, step.wires[0]
        equations, compile_ = machine.problem.equations, machine.evaluator.compile
        self.chains = [
            ([(node, compile_(equations[node], node)) for node in chain], compile_(addend))
            for chain, addend in step.chains
        ]
        self.edges = [
            list(zip([self.source, *chain], [*chain, step.node], strict=True)) for chain, _ in step.chains
        ]
        self.thresholds = [compile_(limit) for limit in step.thresholds or ()]
        self.votes: dict[int, WeightedVote] = {}
        """By the identity of their list of moves."""

    def _addends(self, value: Value) -> list[Scalar]:
        scope, addends = self.machine.scope, []
        scope[self.source] = value
        for chain, addend in self.chains:
            for node, function in chain:
                scope[node] = function(scope)
            addends.append(addend(scope))
        spend(10 * len(addends))
        return addends

    def __call__(self, token: str | None, games: Games, inputs: Registers) -> list[Move]:
        from symrsv.exact.methods.votes import WeightedVote  # NumPy is slow to import

        machine = self.machine
        old, new = self._addends(machine.background[inputs[0]]), self._addends(machine.current[inputs[0]])
        none, everyone = total(old), total(new)
        if token != self.source:
            return [(ONE, token, games, (machine.number(none, everyone),), None, ())]
        weights = [after - before for before, after in zip(old, new, strict=True)]
        if any(type(w) is not fmpq for w in weights):
            raise NotAVote
        limits = [limit(machine.scope) - none for limit in self.thresholds]
        is_stepped = self.step.thresholds is not None and all(type(limit) is fmpq for limit in limits)
        vote = WeightedVote(weights, limits if is_stepped else None)
        empty, full = vote.class_of(ZERO), vote.class_of(everyone - none)
        node, left = self.step.node, games[:-1]
        background = None if node == machine.problem.outcome else none

        def absent(index: int) -> list[Edge]:
            return [self.edges[player][0] for player in vote.absent(index)]

        moves: list[Move] = [
            (
                fmpq((index == full) - (index == empty)),
                node,
                left,
                (machine.number(background, none + gain),),
                None,
                partial(absent, index),
            )
            for index, gain in enumerate(vote.totals())
        ]
        self.votes[id(moves)] = vote
        return moves

    def values(
        self, states: Iterable[tuple[fmpq, list[Move], list[int]]], worths: list[Scalar]
    ) -> Iterator[tuple[Edge, Scalar]]:
        """What the voters' edges carry. States that share their weights play one game, by linearity."""
        games: dict[int, list[list[Scalar]]] = {}
        for amount, moves, targets in states:
            if amount and id(moves) in self.votes:
                games.setdefault(id(moves), []).append([worths[target] * amount for target in targets])
        for key, parts in games.items():
            joint = parts[0] if len(parts) == 1 else [total(sums) for sums in zip(*parts, strict=True)]
            for chain, value in zip(self.edges, self.votes[key].values(joint), strict=True):
                yield from ((edge, value) for edge in chain)
