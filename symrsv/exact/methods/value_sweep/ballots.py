"""The value sweep's moves through a vote, where all the out-edges of one node lead into one sum."""

from collections.abc import Iterator

from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.terms import ZERO
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.compiler import Value
from symrsv.exact.methods.value_sweep.layers import Layer, Scaled
from symrsv.exact.methods.value_sweep.moves import Mover, Moves
from symrsv.exact.methods.value_sweep.registers import Machine, Registers
from symrsv.exact.methods.value_sweep.schedule import Vote
from symrsv.exact.methods.votes import WeightedVote, weighted_vote
from symrsv.model.problem import Edge


class NotAVote(Exception):
    """The weights are not all rational numbers."""


def _rational(values: list[Scalar]) -> list[fmpq] | None:
    numbers = [value for value in values if type(value) is fmpq]
    return numbers if len(numbers) == len(values) else None


class Ballot(Mover):
    """Shapley values add up to the worth of all less the worth of none, so only those two moves have a
    factor. The other sums are reached for their worths alone."""

    def __init__(self, machine: Machine, step: Vote) -> None:
        super().__init__(machine, step, None)
        self.source, self.is_stepped = step.wires[0], step.thresholds is not None
        equations, compile_ = machine.problem.equations, machine.evaluator.compile
        self.chains = [
            ([(node, compile_(equations[node], node)) for node in chain], compile_(addend))
            for chain, addend in step.chains
        ]
        self.edges = [
            list(zip([self.source, *chain], [*chain, step.node], strict=True)) for chain, _ in step.chains
        ]
        self.thresholds = [compile_(limit) for limit in step.thresholds or ()]
        self.votes: dict[Registers, tuple[WeightedVote, Moves]] = {}
        """For the inputs at which the token is here."""

    def moves(self, inputs: Registers) -> Moves:
        machine, (position, pair) = self.machine, inputs
        old, new = self._addends(machine.background[pair]), self._addends(machine.current[pair])
        none, everyone = total(old), total(new)
        token, games = machine.positions[position]
        if token != self.source:
            return (self.kinds[1, 1, None],), ((position, machine.number(none, everyone)),)
        weights = _rational([on - off for off, on in zip(old, new, strict=True)])
        if weights is None:
            raise NotAVote
        limits = _rational([limit(machine.scope) - none for limit in self.thresholds])
        vote = weighted_vote(weights, limits if self.is_stepped else None)
        empty, full = vote.class_of(ZERO), vote.class_of(sum(weights, ZERO))
        after = machine.position(self.step.node, games[:-1])
        pairs = machine.pairs(None if self.step.node == machine.problem.outcome else none)
        outputs = tuple((after, pairs.number(none + gain)) for gain in vote.totals())
        kinds = tuple(
            self.kinds[(index == full) - (index == empty), 1, None] for index in range(len(outputs))
        )
        self.votes[inputs] = vote, (kinds, outputs)
        return kinds, outputs

    def edges_off(self, inputs: Registers, outputs: Registers | None) -> list[Edge]:
        if outputs is None or inputs not in self.votes:
            return []
        vote, (_, reached) = self.votes[inputs]
        return [self.edges[player][0] for player in vote.absent(reached.index(outputs))]

    def flows(self, layer: Layer, worths: Scaled) -> Iterator[tuple[Edge, Scalar]]:
        """States that share their inputs play one game, by linearity."""
        games: dict[Registers, list[list[Scalar]]] = {}
        for state, amount, targets in zip(
            layer.states, layer.weights.items, layer.targets_by_state(), strict=True
        ):
            if amount and (inputs := layer.read(state)) in self.votes:
                spend(len(targets))
                games.setdefault(inputs, []).append([worths.items[target] * amount for target in targets])
        scale = layer.weights.scale * worths.scale
        for inputs, parts in games.items():
            joint = [total(sums) * scale for sums in zip(*parts, strict=True)]
            for chain, value in zip(self.edges, self.votes[inputs][0].values(joint), strict=True):
                yield from ((edge, value) for edge in chain)

    def _addends(self, value: Value) -> list[Scalar]:
        scope, addends = self.machine.scope, []
        scope[self.source] = value
        for chain, addend in self.chains:
            for node, function in chain:
                scope[node] = function(scope)
            addends.append(addend(scope))
        spend(10 * len(addends))
        return addends
