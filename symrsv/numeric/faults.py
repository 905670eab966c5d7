"""The message for a world in which an equation has no value."""

from collections.abc import Mapping

import numpy as np

from symrsv.core.inputs import listed
from symrsv.errors import UndefinedValue
from symrsv.model.problem import ROOT, Edge, Problem
from symrsv.numeric.analysis import Cell, slots
from symrsv.numeric.arithmetic import Number
from symrsv.numeric.inputs import Inputs
from symrsv.numeric.noise import Array


class Overflow(UndefinedValue):
    """A value that may well exist, but is too large for a float."""


class Fault:
    """The first place at which ``faults`` is true, among worlds whose edges are ``active``.

    With no ``active``, it is the background. ``arrays`` are any others that will be read at that place.
    """

    def __init__(
        self, problem: Problem, faults: Array, active: Mapping[Edge, Array] | None, *arrays: Array
    ) -> None:
        self.problem, self.active = problem, active
        self.shape = np.broadcast_shapes(*set(map(np.shape, [faults, *arrays, *(active or {}).values()])))
        self.place = np.unravel_index(np.argmax(np.broadcast_to(faults, self.shape)), self.shape)

    def at(self, array: Array | bool) -> float:
        return float(np.broadcast_to(array, self.shape)[self.place])

    @property
    def world(self) -> str:
        active = self.active
        edges = [
            edge for edge in self.problem.edges if active is not None and self.at(active.get(edge, True))
        ]
        changed = listed([end for start, end in edges if start == ROOT]) or "none"
        shown = listed([f"{start} -> {end}" for start, end in edges if start != ROOT]) or "none"
        return f"changed sources: {changed}; active edges: {shown}"

    def in_equation(
        self, node: str, stated: Problem, value: Array, read: Mapping[Cell, Number], inputs: Inputs
    ) -> UndefinedValue:
        """The error for a node, as it was ``stated``, that has this value where it has ``read`` these."""

        def named(key: Cell) -> str:
            return key if isinstance(key, str) else self.problem.members[key[0]][key[1]]

        given = [f"{named(key)} = {inputs.show(self.at(x))}" for key, (x, _) in read.items() if key != ROOT]
        where = f" where {listed(given)}" if given else ""
        if any(True for _ in slots(self.problem.equations[node])):
            where += ", for some of its noise"
        if np.isinf(self.at(value)) or any(abs(self.at(x)) > 1e150 for x, _ in read.values()):
            return Overflow(
                f"{stated.describe(node)} overflows a float{where} ({self.world}). "
                "Rescale the model, or use `rsv`, which takes numbers of any size."
            )
        return UndefinedValue(
            f"{stated.describe(node)} is not a finite real number{where} ({self.world}). "
            "Guard the equation with `if`, or choose a change that keeps it defined in every mixed world."
        )

    def in_functional(self) -> UndefinedValue:
        functional, outcome = self.problem.functional, self.problem.outcome
        needs = {"log-mean": "a positive mean", "log-odds": "a mean strictly between 0 and 1"}
        if functional not in needs:
            return Overflow(
                f"The {functional} of {outcome} overflows a float ({self.world}). Rescale the model."
            )
        return UndefinedValue(
            f"The {functional} needs {needs[str(functional)]}, which {outcome} does not have in every world "
            f'({self.world}). Use functional="mean".'
        )
