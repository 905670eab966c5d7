"""The value sweep's moves through a layer of nodes that take all of their parents' out-edges."""

from collections.abc import Container
from itertools import product
from math import prod

from symrsv.core.budget import spend
from symrsv.exact.compiler import Undefined
from symrsv.exact.methods.value_sweep.moves import Mover, Moves
from symrsv.exact.methods.value_sweep.registers import (
    Computation,
    Machine,
    Outcomes,
    Registers,
    picker,
)
from symrsv.exact.methods.value_sweep.schedule import Siblings
from symrsv.exact.shapley import shapley_denominator
from symrsv.model.problem import ROOT, Edge


class Round(Mover):
    """Siblings. Only the token's node can have an open game here, and all its edges are decided at once."""

    def __init__(self, machine: Machine, step: Siblings, along: Container[Edge] | None) -> None:
        super().__init__(machine, step, along)
        self.nodes = list(step.writes)
        self.place: dict[str | None, int] = {parent: 1 + step.reads.index(parent) for parent in step.wires}
        self.parts = [
            (Computation(machine, part), picker([1 + step.reads.index(name) for name in part.reads]))
            for part in step.parts
        ]
        self.is_certain = not any(compute.slots for compute, _ in self.parts)
        is_full = all(len(part.reads) == len(step.reads) for part in step.parts)
        self.together = Computation(machine, step) if self.is_certain and is_full else None
        """Nodes that all read the same are quicker to evaluate as one."""
        self.entered: dict[tuple[int, int], tuple[Edge, Registers] | None] = {}
        self.certain_kinds: dict[tuple[Edge, int, int], tuple[int, ...]] = {}

    def moves(self, inputs: Registers) -> Moves:
        return self._certain_moves(inputs) if self.is_certain else self._chance_moves(inputs)

    def edges_off(self, inputs: Registers, outputs: Registers | None) -> list[Edge]:
        token = self.machine.positions[inputs[0]][0] or ROOT
        try:
            laws = self._laws(inputs)
        except Undefined:
            return []
        return [
            (token, node)
            for place, (node, law) in enumerate(zip(self.nodes, laws, strict=True), 1)
            if not (outputs and any(written == (outputs[place],) for *_, written in law))
        ]

    def _without_token(self, inputs: Registers) -> Registers | None:
        """The inputs with the token's node at its background; None if the token is elsewhere."""
        at = self.place.get(self.machine.positions[inputs[0]][0])
        return (*inputs[:at], self.machine.inactive[inputs[at]], *inputs[at + 1 :]) if at else None

    def _laws(self, inputs: Registers) -> list[Outcomes]:
        return [compute[read(inputs)] for compute, read in self.parts]

    def _values(self, inputs: Registers) -> Registers:
        if self.together is not None:
            return self.together[inputs[1:]][0][2]
        return tuple([law[0][2][0] for law in self._laws(inputs)])

    def _entry(self, position: int, place: int) -> tuple[Edge, Registers] | None:
        """The token's edge to one of the nodes, and its position there, if it may go that way."""
        if (position, place) not in self.entered:
            (token, games), node = self.machine.positions[position], self.nodes[place]
            edge, after = (token or ROOT, node), self.machine.position(node, (*games[:-1], (node, 0, 0)))
            self.entered[position, place] = (
                (edge, (after,)) if self.along is None or edge in self.along else None
            )
        return self.entered[position, place]

    def _certain_moves(self, inputs: Registers) -> Moves:
        """Without draws, the moves along an edge are the product of each sister's two values."""
        on, switched = self._values(inputs), self._without_token(inputs)
        if switched is None:
            return (self.kinds[1, 1, None],), (inputs[:1] + on,)
        options = [(a,) if a == b else (a, b) for a, b in zip(on, self._values(switched), strict=True)]
        live = [place for place, values in enumerate(options) if len(values) == 2]
        spend(5 + len(on) / 2 + len(live) * (2 + 2 ** len(live) / 8))
        kinds: list[int] = []
        outputs: list[Registers] = []
        for place in live:
            if entry := self._entry(inputs[0], place):
                both = options[place]
                for sign, value in zip((1, -1), both, strict=True):
                    if self.machine.inactive[value] != value:
                        options[place] = (value,)
                        kinds += self._coalition_kinds(entry[0], sign, len(live) - 1)
                        outputs += product(entry[1], *options)
                options[place] = both
        return tuple(kinds), tuple(outputs)

    def _coalition_kinds(self, edge: Edge, sign: int, sisters: int) -> tuple[int, ...]:
        """The kinds of the moves along an edge, for each coalition of its sisters, in `product`'s order."""
        key = edge, sign, sisters
        if key not in self.certain_kinds:
            by_absent = [
                self.kinds[sign, shapley_denominator(sisters - off, off), edge] for off in range(sisters + 1)
            ]
            self.certain_kinds[key] = tuple(by_absent[absent.bit_count()] for absent in range(1 << sisters))
        return self.certain_kinds[key]

    def _chance_moves(self, inputs: Registers) -> Moves:
        on, switched = self._laws(inputs), self._without_token(inputs)
        if switched is None:
            cases = _joint(on)
            kinds = [self.kinds[above, below, None] for above, below, _ in cases]
            return tuple(kinds), tuple(inputs[:1] + written for *_, written in cases)
        off = self._laws(switched)
        live = [place for place in range(len(on)) if on[place] != off[place]]
        entries = [(place, *entry) for place in live if (entry := self._entry(inputs[0], place))]
        spend(len(on) + (3 + len(live)) * 2 ** len(live))
        kinds, outputs = [], []
        for setting in range(1 << len(live)):
            absent = {place for bit, place in enumerate(live) if setting >> bit & 1}
            cases = _joint([off[place] if place in absent else law for place, law in enumerate(on)])
            for place, edge, position in entries:
                sisters_off = len(absent) - (place in absent)
                sign, denominator = (
                    -1 if place in absent else 1,
                    shapley_denominator(len(live) - 1 - sisters_off, sisters_off),
                )
                for above, below, written in cases:
                    if self.machine.inactive[written[place]] != written[place]:
                        kinds.append(self.kinds[sign * above, denominator * below, edge])
                        outputs.append(position + written)
        return tuple(kinds), tuple(outputs)


def _joint(laws: list[Outcomes]) -> list[tuple[int, int, Registers]]:
    """The outcomes of independent nodes, together."""
    spend(2 * len(laws) * prod(map(len, laws)))
    joint: list[tuple[int, int, Registers]] = [(1, 1, ())]
    for law in laws:
        joint = [(a * c, b * d, first + last) for a, b, first in joint for c, d, last in law]
    return joint
