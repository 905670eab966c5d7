"""The value sweep: Theorem 8 for all paths at once, for any equations whose values repeat.

The equations are evaluated once, in order, for all worlds together, while a *token* walks down a path from the
root. A state is the token's node, the values that later equations still need, and for each game on the path
that is still open, how many of its edges have been switched on and off. Worlds that agree on these have the
same future, so they merge. A second pass, backward, finds each state's worth, and with it every edge's value.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache
from itertools import product
from operator import itemgetter
from typing import NamedTuple

from flint import fmpq

from symrsv.budget import foresee, hold, spend, working_on
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.compiler import Undefined, Value
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.methods import Solution
from symrsv.exact.methods.registers import Computation, Outcomes, Pairs, Registers
from symrsv.exact.methods.schedule import Schedule, Step, Vote
from symrsv.exact.shapley import weight
from symrsv.model.problem import ROOT, Edge, Problem
from symrsv.model.terms import ONE, ZERO

Games = tuple[tuple[str, int, int], ...]
State = tuple[str | None, Games, Registers]


class Move(NamedTuple):
    factor: fmpq
    token: str | None
    games: Games
    outputs: Registers
    edge: Edge | None
    """The edge that the token takes, if it moves."""
    inactive: Callable[[], list[Edge]] | Sequence[Edge]
    """The edges that are off, in case a later equation is undefined in this world."""


class Layer(NamedTuple):
    """For each state before a step: its weight, its moves, and the numbers of the states that they reach."""

    weights: list[fmpq]
    moves: list[list[Move]]
    targets: list[list[int]]


class NotAVote(Exception):
    """The weights are not all rational numbers."""


def solve(problem: Problem, evaluator: Evaluator, along: Container[Edge] | None = None) -> Solution:
    """``along`` confines the token to some edges, which gives the value of a path."""
    working_on(f"The value sweep over the ancestors of {problem.outcome}")
    try:
        return _Sweep(Schedule(problem, votes=along is None), evaluator, along).run()
    except NotAVote:
        return _Sweep(Schedule(problem, votes=False), evaluator, along).run()


def _picker(places: list[int]) -> Callable[[Registers], Registers]:
    if places == list(range(start := min(places, default=0), start + len(places))):
        return itemgetter(slice(start, start + len(places)))
    return itemgetter(*places)


class _Sweep:
    def __init__(self, schedule: Schedule, evaluator: Evaluator, along: Container[Edge] | None) -> None:
        self.schedule, self.problem, self.evaluator, self.along = schedule, schedule.problem, evaluator, along
        self.pairs = Pairs()
        self.layers: list[Layer] = []
        self.inactive: list[Edge] = []
        """Those of the evaluation under way."""
        self.scope: dict[str, Value] = {}
        with evaluator.explaining():
            for node in schedule.constants:
                self.scope[node] = evaluator.compile(self.problem.equations[node], node)(self.scope)

    def run(self) -> Solution:
        # The first state has no token: it is the background world.
        states: list[State] = [(None, (), (self.pairs.number(ZERO, ZERO),))]
        if self.problem.edges:
            states.append((ROOT, ((ROOT, 0, 0),), (self.pairs.number(ZERO, ONE),)))
        weights, registers, held = [ZERO, ONE][: len(states)], [ROOT], 0
        ballots = {}
        for number, step in enumerate(self.schedule.steps):
            if isinstance(step, Vote):
                moves_from = ballots[number] = _Ballot(self, step)
            else:
                moves_from = _Delivery(self, step)
            before = len(states)
            states, weights = self._advance(step, moves_from, registers, states, weights)
            registers = [*step.keeps, *step.writes]
            held += sum(map(len, self.layers[-1].targets))
            hold(held + len(states) * (3 + len(registers) / 10))
            self._look_ahead(number, before, len(states))

        working_on(f"The mean of {self.problem.outcome} over the value sweep's {len(states):,} worlds")
        summary = cache(lambda pair: self.evaluator.summary(self.pairs.current[pair]))
        worths = [summary(registers[-1]) for _, _, registers in states]
        flows: dict[Edge, list[Scalar]] = {}
        for number in reversed(range(len(self.layers))):
            layer = self.layers.pop()
            if number in ballots:
                ballots[number].collect(layer, worths, flows)
            worths = _retreat(layer, worths, flows)
        return Solution({edge: total(parts) for edge, parts in flows.items()}, worths[0])

    def _advance(
        self, step: Step, moves_from: Callable, registers: list[str], states: list[State], weights: list[fmpq]
    ) -> tuple[list[State], list[fmpq]]:
        place = {name: index for index, name in enumerate(registers)}
        read, keep = (_picker([place[name] for name in chosen]) for chosen in (step.reads, step.keeps))
        layer = Layer(weights, [], [])
        numbers: dict[State, int] = {}
        reached: list[fmpq] = []
        known: dict[State, list[Move]] = {}
        unit = 2 + len(registers) / 30
        with self.evaluator.explaining(lambda: self._world_of(len(layer.moves))):
            for (token, games, values), amount in zip(states, weights, strict=True):
                key = token, games, read(values)
                moves = known.get(key)
                if moves is None:
                    moves = known[key] = moves_from(*key)
                kept, targets = keep(values), []
                for factor, token, games, outputs, _, _ in moves:
                    target = numbers.setdefault((token, games, kept + outputs), len(reached))
                    if target < len(reached):
                        reached[target] += amount * factor
                    else:
                        reached.append(amount * factor)
                    targets.append(target)
                layer.moves.append(moves)
                layer.targets.append(targets)
                if len(layer.moves) % 4096 == 0:
                    hold(3 * len(reached))
        spend(unit * (len(states) + sum(map(len, layer.targets))))
        self.layers.append(layer)
        return list(numbers), reached

    def _look_ahead(self, number: int, before: int, after: int) -> None:
        """Refuse early where the states double with every edge of a game that is far from its end."""
        if after > 20_000 and after >= 2 * before:
            ahead = sum(
                ROOT in step.wires or step.node == self.schedule.steps[number].node
                for step in self.schedule.steps[number + 1 :]
            )
            foresee(
                20 * after * 2 ** min(ahead // 2, 10),
                f"The values that reach {self.schedule.steps[number].node} do not repeat: they have {after:,} "
                "combinations, and more with every edge",
            )

    def _world_of(self, state: int) -> list[Edge]:
        """The inactive edges of one world that reaches the failed evaluation."""
        inactive = list(self.inactive)
        for layer in reversed(self.layers):
            source = next(number for number, targets in enumerate(layer.targets) if state in targets)
            off = layer.moves[source][layer.targets[source].index(state)].inactive
            inactive += off() if callable(off) else off
            state = source
        return inactive if state else [(ROOT, source) for source in self.problem.children[ROOT]]


def _retreat(layer: Layer, worths: list[Scalar], flows: dict[Edge, list[Scalar]]) -> list[Scalar]:
    """The worths of the states before a step. The token's moves add to ``flows``."""
    earlier = []
    crossing: dict[Edge, dict[int, fmpq]] = {}
    for amount, moves, targets in zip(*layer, strict=True):
        if len(moves) == 1:
            earlier.append(worths[targets[0]] * moves[0][0])
        else:
            earlier.append(
                total([worths[target] * move[0] for move, target in zip(moves, targets, strict=True)])
            )
        for move, target in zip(moves, targets, strict=True) if amount else ():
            if move[4]:
                into = crossing.setdefault(move[4], {})
                into[target] = into.get(target, ZERO) + amount * move[0]
    for edge, into in crossing.items():
        flows.setdefault(edge, []).append(total([worths[target] * amount for target, amount in into.items()]))
    return earlier


class _Delivery:
    """The moves of an ordinary step: each edge with an open game is on, is off, or takes the token."""

    def __init__(self, sweep: _Sweep, step: Step) -> None:
        self.sweep, self.step = sweep, step
        self.compute = Computation(step, sweep.problem, sweep.evaluator, sweep.pairs, sweep.scope)
        self.wires = {parent: step.reads.index(parent) for parent in step.wires}
        self.opens_game = step.node in step.writes and step.node != sweep.problem.outcome

    def __call__(self, token: str | None, games: Games, inputs: Registers) -> list[Move]:
        playing = [game[0] for game in games if game[0] in self.wires]
        spend(4 << len(playing))
        table = {
            on: self._outcomes(inputs, playing, on) for on in product((True, False), repeat=len(playing))
        }
        # An edge that changes nothing is a null player: the others' values are the same without it.
        for place in reversed(range(len(playing))):
            if all(
                table[(*on[:place], True, *on[place + 1 :])] == outcomes for on, outcomes in table.items()
            ):
                table = {
                    on[:place] + on[place + 1 :]: outcomes for on, outcomes in table.items() if on[place]
                }
                del playing[place]

        node, inactive, moves = self.step.node, self.sweep.pairs.inactive, []
        for on, outcomes in table.items():
            switches = dict(zip(playing, on, strict=True))
            off = [(parent, node) for parent, active in switches.items() if not active]
            for factor, holder, left, edge in self._plays(token, games, switches):
                opens = holder == node and self.opens_game
                for chance, outputs in outcomes:
                    # At its background value a node passes nothing on, whichever edges are active.
                    if not (opens and inactive[outputs[0]] == outputs[0]):
                        moves.append(
                            Move(
                                factor * chance,
                                holder,
                                (*left, (node, 0, 0)) if opens else left,
                                outputs,
                                edge,
                                off,
                            )
                        )
        return moves

    def _outcomes(self, inputs: Registers, playing: list[str], on: tuple[bool, ...]) -> Outcomes:
        delivered = list(inputs)
        for parent, active in zip(playing, on, strict=True):
            if not active:
                delivered[self.wires[parent]] = self.sweep.pairs.inactive[inputs[self.wires[parent]]]
        try:
            return self.compute(tuple(delivered))
        except Undefined:
            self.sweep.inactive = [
                (p, self.step.node) for p, active in zip(playing, on, strict=True) if not active
            ]
            raise

    def _plays(
        self, token: str | None, games: Games, switches: dict[str, bool]
    ) -> Iterator[tuple[fmpq, str | None, Games, Edge | None]]:
        """The token stays, unless this was its last edge; or it takes its edge, for the worth on less off."""
        if token not in self.step.closes:
            factor, left = self._counted(games, switches, None)
            yield factor, token, left, None
        if token in switches and (self.sweep.along is None or (token, self.step.node) in self.sweep.along):
            factor, left = self._counted(games, switches, token)
            yield factor if switches[token] else -factor, self.step.node, left, (token, self.step.node)

    def _counted(self, games: Games, switches: dict[str, bool], leaving: str | None) -> tuple[fmpq, Games]:
        """Shapley's weight for the games that end here, and the others with this step's switches counted."""
        factor, left = ONE, []
        for node, on, off in games:
            if node in switches and node != leaving:
                on, off = (on + 1, off) if switches[node] else (on, off + 1)
            if node in self.step.closes:
                factor *= weight(on, on + off + 1)
            else:
                left.append((node, on, off))
        return factor, tuple(left)


class _Ballot:
    """The moves of a vote. Shapley values add up to the worth of all less the worth of none, so only those two
    moves have weight; the other sums are reached for their worths alone."""

    def __init__(self, sweep: _Sweep, step: Vote) -> None:
        self.sweep, self.step, self.source = sweep, step, step.wires[0]
        equations, compile_ = sweep.problem.equations, sweep.evaluator.compile
        self.chains = [
            ([(node, compile_(equations[node], node)) for node in chain], compile_(addend))
            for chain, addend in step.chains
        ]
        self.edges = [
            list(zip([self.source, *chain], [*chain, step.node], strict=True)) for chain, _ in step.chains
        ]
        self.votes: dict[int, object] = {}

    def _addends(self, value: Value) -> list[Scalar]:
        scope, addends = self.sweep.scope, []
        scope[self.source] = value
        for chain, addend in self.chains:
            for node, function in chain:
                scope[node] = function(scope)
            addends.append(addend(scope))
        spend(10 * len(addends))
        return addends

    def __call__(self, token: str | None, games: Games, inputs: Registers) -> list[Move]:
        from symrsv.exact.methods.votes import WeightedVote  # NumPy is slow to import

        pairs = self.sweep.pairs
        old, new = self._addends(pairs.background[inputs[0]]), self._addends(pairs.current[inputs[0]])
        none, everyone = total(old), total(new)
        if token != self.source:
            return [Move(ONE, token, games, (pairs.number(none, everyone),), None, ())]
        weights = [after - before for before, after in zip(old, new, strict=True)]
        if any(type(w) is not fmpq for w in weights):
            raise NotAVote
        vote = WeightedVote(weights)
        moves = []
        for index, gain in enumerate(vote.totals()):
            factor = fmpq((gain == everyone - none) - (gain == 0))
            outputs = (pairs.number(none, none + gain),)
            absent = lambda index=index: [self.edges[player][0] for player in vote.absent(index)]  # noqa: E731
            moves.append(Move(factor, self.step.node, games[:-1], outputs, None, absent))
        self.votes[id(moves)] = vote
        return moves

    def collect(self, layer: Layer, worths: list[Scalar], flows: dict[Edge, list[Scalar]]) -> None:
        """Add the voters' values to ``flows``. States that share their weights play one game, by linearity."""
        games: dict[int, list[list[Scalar]]] = {}
        for amount, moves, targets in zip(*layer, strict=True):
            if amount and id(moves) in self.votes:
                games.setdefault(id(moves), []).append([worths[target] * amount for target in targets])
        for key, parts in games.items():
            values = self.votes[key].values(
                parts[0] if len(parts) == 1 else [total(sums) for sums in zip(*parts, strict=True)]
            )
            for chain, value in zip(self.edges, values, strict=True):
                for edge in chain:
                    flows.setdefault(edge, []).append(value)
