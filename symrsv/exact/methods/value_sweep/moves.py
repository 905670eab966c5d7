"""The ways in which a state of the value sweep goes on through one step."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.compiler import Undefined, Value
from symrsv.exact.methods.value_sweep.registers import (
    Computation,
    Games,
    Machine,
    Outcomes,
    Position,
    Registers,
    picker,
)
from symrsv.exact.methods.value_sweep.schedule import Siblings, Step, Vote
from symrsv.exact.shapley import subsets, weight
from symrsv.model.problem import Edge

if TYPE_CHECKING:
    from symrsv.exact.methods.value_sweep.votes import WeightedVote


class Move(NamedTuple):
    factor: fmpq
    position: Position
    outputs: Registers
    edge: Edge | None = None
    """The edge that the token takes, if it moves."""
    off: Sequence[Edge] | Callable[[], list[Edge]] = ()
    """The edges switched off, which only the message for an undefined world needs."""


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
        self.playing: dict[Position, list[int]] = {}
        """The places, among the inputs, of the parents with an open game."""
        self.moves: dict[tuple[Position, tuple[int, ...]], list[Move]] = {}
        self.plays: dict[tuple[Position, int], list[tuple[int, bool, Move]]] = {}

    def __call__(self, position: Position, inputs: Registers) -> list[Move]:
        if position not in self.playing:
            self.playing[position] = [self.place[node] for node, _, _ in position.games if node in self.place]
        inactive, settings = self.machine.inactive, [inputs]
        for at in self.playing[position]:
            off = (inactive[inputs[at]],)
            settings += [values[:at] + off + values[at + 1 :] for values in settings]
            if len(settings) > 4:
                spend(len(settings))
        try:
            key = position, tuple(map(self.compute.__getitem__, settings))
        except Undefined:
            failed = next(setting for setting, values in enumerate(settings) if values not in self.compute)
            self.machine.switched_off = self._off(self._players(position), failed)
            raise
        moves = self.moves.get(key)
        if moves is None:
            moves = self.moves[key] = self._moves(*key)
        return moves

    def _players(self, position: Position) -> list[str]:
        return [self.step.reads[at] for at in self.playing[position]]

    def _moves(self, position: Position, table: tuple[int, ...]) -> list[Move]:
        """``table`` has the step's outcomes for each setting."""
        spend(4 * len(table))
        # An edge that changes nothing is a null player: the others' values are the same without it.
        null = 0
        for bit in range(len(self.playing[position])):
            if all(table[setting ^ 1 << bit] == outcomes for setting, outcomes in enumerate(table)):
                null |= 1 << bit
        if (position, null) not in self.plays:
            self.plays[position, null] = list(self._plays(position, null))
        return [
            Move(factor * chance, after, outputs, edge, off)
            for setting, opens, (factor, after, _, edge, off) in self.plays[position, null]
            for chance, outputs in self.compute.outcomes[table[setting]]
            # At its background value a node passes nothing on, whichever edges are active.
            if not (opens and self.machine.inactive[outputs[0]] == outputs[0])
        ]

    def _off(self, playing: list[str], setting: int) -> list[Edge]:
        return [(parent, self.step.node) for bit, parent in enumerate(playing) if setting >> bit & 1]

    def _plays(self, position: Position, null: int) -> Iterator[tuple[int, bool, Move]]:
        """The token stays, unless this was its last edge; or it takes its edge, for the worth on less off."""
        node, token, playing = self.step.node, position.token, self._players(position)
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
                factor, left = self._counted(position.games, is_on, token if edge else None)
                opens = holder == node and self.opens_game
                after = self.machine.position(holder, left + ((node, 0, 0),) * opens)
                yield setting, opens, Move(factor * sign, after, (), edge, self._off(playing, setting))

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


class Round:
    """Siblings. Only the token's node can have an open game here, and all its edges are decided at once."""

    def __init__(self, machine: Machine, step: Siblings, along: Container[Edge] | None) -> None:
        self.machine, self.step, self.along = machine, step, along
        self.place = {parent: step.reads.index(parent) for parent in step.wires}
        self.parts = [
            (Computation(machine, part), picker([step.reads.index(name) for name in part.reads]))
            for part in step.parts
        ]

    def __call__(self, position: Position, inputs: Registers) -> list[Move]:
        token, machine, nodes = position.token, self.machine, [part.node for part in self.step.parts]
        on = [compute.outcomes[compute[read(inputs)]] for compute, read in self.parts]
        if token not in self.place:
            return [Move(chance, position, outputs) for chance, outputs in _joint(on)]
        at = self.place[token]
        inputs = (*inputs[:at], machine.inactive[inputs[at]], *inputs[at + 1 :])
        try:
            off = [compute.outcomes[compute[read(inputs)]] for compute, read in self.parts]
        except Undefined:
            machine.switched_off = [(token, node) for node in nodes]
            raise
        live = {i: (token, node) for i, node in enumerate(nodes) if on[i] is not off[i]}
        entered = {
            i: machine.position(edge[1], (*position.games[:-1], (edge[1], 0, 0)))
            for i, edge in live.items()
            if self.along is None or edge in self.along
        }
        spend(len(nodes) + (3 + len(live)) * 2 ** len(live))
        moves = []
        for absent in subsets(list(live)):
            present, edges_off = len(live) - len(absent), [live[i] for i in absent]
            for chance, outputs in _joint([off[i] if i in absent else on[i] for i in range(len(on))]):
                for i, after in entered.items():
                    if machine.inactive[outputs[i]] != outputs[i]:
                        factor = (
                            -weight(present, len(live)) if i in absent else weight(present - 1, len(live))
                        )
                        moves.append(Move(factor * chance, after, outputs, live[i], edges_off))
        return moves


def _joint(laws: list[Outcomes]) -> list[tuple[fmpq, Registers]]:
    """The outcomes of independent nodes, together."""
    if max(map(len, laws)) == 1:
        return [(ONE, tuple([law[0][1][0] for law in laws]))]
    spend(3 * len(laws) * prod(map(len, laws)))
    return [
        (prod((chance for chance, _ in cases), start=ONE), tuple(outputs[0] for _, outputs in cases))
        for cases in product(*laws)
    ]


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
        """By the identity of their list of moves, which the sweep keeps."""

    def _addends(self, value: Value) -> list[Scalar]:
        scope, addends = self.machine.scope, []
        scope[self.source] = value
        for chain, addend in self.chains:
            for node, function in chain:
                scope[node] = function(scope)
            addends.append(addend(scope))
        spend(10 * len(addends))
        return addends

    def __call__(self, position: Position, inputs: Registers) -> list[Move]:
        from symrsv.exact.methods.value_sweep.votes import WeightedVote  # NumPy is slow to import

        machine = self.machine
        old, new = self._addends(machine.background[inputs[0]]), self._addends(machine.current[inputs[0]])
        none, everyone = total(old), total(new)
        if position.token != self.source:
            return [Move(ONE, position, (machine.number(none, everyone),))]
        weights = [on - off for off, on in zip(old, new, strict=True)]
        if any(type(w) is not fmpq for w in weights):
            raise NotAVote
        limits = [limit(machine.scope) - none for limit in self.thresholds]
        is_stepped = self.step.thresholds is not None and all(type(limit) is fmpq for limit in limits)
        vote = WeightedVote(weights, limits if is_stepped else None)
        empty, full = vote.class_of(ZERO), vote.class_of(everyone - none)
        after = machine.position(self.step.node, position.games[:-1])
        background = None if self.step.node == machine.problem.outcome else none

        def absent(index: int) -> list[Edge]:
            return [self.edges[player][0] for player in vote.absent(index)]

        moves = []
        for index, gain in enumerate(vote.totals()):
            factor, tally = fmpq((index == full) - (index == empty)), machine.number(background, none + gain)
            moves.append(Move(factor, after, (tally,), off=partial(absent, index)))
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
