"""The ways in which a state of the value sweep goes on through one step."""

from abc import ABC, abstractmethod
from collections.abc import Container
from typing import NamedTuple, TypeAlias

from symrsv.core.budget import spend
from symrsv.exact.compiler import Undefined
from symrsv.exact.methods.value_sweep.layers import numbering
from symrsv.exact.methods.value_sweep.registers import (
    Computation,
    Games,
    Machine,
    Outcomes,
    Registers,
)
from symrsv.exact.methods.value_sweep.schedule import Step
from symrsv.exact.shapley import shapley_denominator
from symrsv.model.problem import Edge

Kind: TypeAlias = tuple[int, int, Edge | None]
"""The numerator and the denominator of a move's factor, and the edge that the token takes, if it moves."""
Moves: TypeAlias = tuple[tuple[int, ...], tuple[Registers, ...]]
"""The number of each move's kind; and its *outputs*, which are a position and then the registers written."""


class Mover(ABC):
    """Finds one step's moves. A state's *inputs* are its position, and then the registers that the step
    reads."""

    def __init__(self, machine: Machine, step: Step, along: Container[Edge] | None) -> None:
        self.machine, self.step, self.along = machine, step, along
        self.kinds: dict[Kind, int] = numbering()

    @abstractmethod
    def moves(self, inputs: Registers) -> Moves: ...

    @abstractmethod
    def edges_off(self, inputs: Registers, outputs: Registers | None) -> list[Edge]:
        """For messages: the edges that are off in a move with these outputs, or in one that is undefined."""


class _Play(NamedTuple):
    """A move of a `Delivery`, before the step's outcome is known."""

    setting: int
    sign: int
    denominator: int
    edge: Edge | None
    position: Registers
    opens_game: bool


class Delivery(Mover):
    """An ordinary step: each edge with an open game is on, is off, or takes the token.

    A *setting* of those edges is a number whose bits say which are off.
    """

    def __init__(self, machine: Machine, step: Step, along: Container[Edge] | None) -> None:
        super().__init__(machine, step, along)
        self.compute = Computation(machine, step)
        self.place = {parent: step.reads.index(parent) for parent in step.wires}
        self.opens_game = step.node in step.writes and step.node != machine.problem.outcome
        self.playing: dict[int, list[int]] = {}
        """For each position: the places, among the registers read, of the parents with an open game."""
        self.plays: dict[tuple[int, int], list[_Play]] = {}

    def moves(self, inputs: Registers) -> Moves:
        table = list(map(self.compute.__getitem__, self._settings(inputs)))
        key = inputs[0], _null_players(table)
        if key not in self.plays:
            self.plays[key] = self._plays(*key)
        spend(2 + len(table))
        kinds, outputs, inactive = [], [], self.machine.inactive
        for setting, sign, denominator, edge, position, opens_game in self.plays[key]:
            for above, below, written in table[setting]:
                # At its background value a node passes nothing on, whichever edges are active.
                if not (opens_game and inactive[written[0]] == written[0]):
                    kinds.append(self.kinds[sign * above, denominator * below, edge])
                    outputs.append(position + written)
        return tuple(kinds), tuple(outputs)

    def edges_off(self, inputs: Registers, outputs: Registers | None) -> list[Edge]:
        def fits(values: Registers) -> bool:
            try:
                return any(outputs and written == outputs[1:] for *_, written in self.compute[values])
            except Undefined:
                return True

        setting = next(number for number, values in enumerate(self._settings(inputs)) if fits(values))
        players = self._players(inputs[0])
        return [(parent, self.step.node) for bit, parent in enumerate(players) if setting >> bit & 1]

    def _settings(self, inputs: Registers) -> list[Registers]:
        """The registers that the step reads, in each setting."""
        position, settings = inputs[0], [inputs[1:]]
        if position not in self.playing:
            _, games = self.machine.positions[position]
            self.playing[position] = [self.place[node] for node, _, _ in games if node in self.place]
        for at in self.playing[position]:
            off = (self.machine.inactive[inputs[1 + at]],)
            settings += [values[:at] + off + values[at + 1 :] for values in settings]
            if len(settings) > 4:
                spend(len(settings))
        return settings

    def _players(self, position: int) -> list[str]:
        return [self.step.reads[at] for at in self.playing[position]]

    def _plays(self, position: int, null: int) -> list[_Play]:
        """What the token can do in each setting of the edges that are not ``null``."""
        node, (token, games) = self.step.node, self.machine.positions[position]
        if not self.playing[position] and token != node:
            return [_Play(0, 1, 1, None, (position,), False)]
        players = {parent: bit for bit, parent in enumerate(self._players(position)) if not null >> bit & 1}
        may_stay = token not in self.step.closes
        may_move = token in players and (self.along is None or (token, node) in self.along)
        plays = []
        for setting in range(1 << len(self.playing[position])):
            if setting & null:
                continue
            spend(10)
            is_on = {parent: not setting >> bit & 1 for parent, bit in players.items()}
            if may_stay:
                plays.append(self._play(setting, 1, None, token, *self._counted(games, is_on)))
            if may_move and token is not None:
                # The token's own edge is no sister. It gives the worth with it on, less that with it off.
                sign = 1 if is_on.pop(token) else -1
                plays.append(self._play(setting, sign, (token, node), node, *self._counted(games, is_on)))
        return plays

    def _play(
        self, setting: int, sign: int, edge: Edge | None, token: str | None, denominator: int, games: Games
    ) -> _Play:
        opens_game = self.opens_game and token == self.step.node
        position = self.machine.position(token, games + ((self.step.node, 0, 0),) * opens_game)
        return _Play(setting, sign, denominator, edge, (position,), opens_game)

    def _counted(self, games: Games, is_on: dict[str, bool]) -> tuple[int, Games]:
        """One over Shapley's weight for the games that end here, and the others with these edges counted."""
        denominator, left = 1, []
        for node, on, off in games:
            if node in is_on:
                on, off = (on + 1, off) if is_on[node] else (on, off + 1)
            if node in self.step.closes:
                denominator *= shapley_denominator(on, off)
            else:
                left.append((node, on, off))
        return denominator, tuple(left)


def _null_players(table: list[Outcomes]) -> int:
    """The bits of the edges that change nothing. The others' values are the same in a game without them."""
    if len(table) <= 2:
        return int(len(table) == 2 and table[0] == table[1])
    bits = (1 << place for place in range(len(table).bit_length() - 1))
    return sum(bit for bit in bits if all(table[at ^ bit] == outcomes for at, outcomes in enumerate(table)))
