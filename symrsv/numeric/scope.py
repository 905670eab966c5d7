"""What a compiled equation sees as it runs, and the operations that choose which of its parts count."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from symrsv.numeric import arithmetic
from symrsv.numeric.analysis import Cell
from symrsv.numeric.arithmetic import EXACT, Number, undefined_with
from symrsv.numeric.noise import Array, Gate, Noise


@dataclass(slots=True)
class Scope:
    """What one equation sees."""

    values: dict[Cell, Number]
    noise: Noise
    guards: list[Array] = field(default_factory=list)
    """Where the enclosing branches are taken."""

    def reached(self, shape: tuple[int, ...]) -> Array:
        """For each place in ``shape``, whether the branches are taken anywhere that it is broadcast to."""
        taken = reduce(np.logical_and, self.guards, np.ones(shape, bool))
        spread = [axis for axis in range(-taken.ndim, 0) if -axis > len(shape) or shape[axis] == 1]
        return np.array(taken.any(axis=tuple(spread))).reshape(shape)


Code = Callable[[Scope], Number]


def snap(code: Code, scope: Scope) -> Number:
    """The value, or the whole number that it is within its error bound of."""
    number = code(scope)
    value = arithmetic.snap(number)
    return number if number[1] is EXACT else (value, number[1] * (value != np.rint(value)))


def _guarded(code: Code, scope: Scope, taken: Array) -> Number:
    scope.guards.append(taken)
    number = code(scope)
    scope.guards.pop()
    return number


def branch(test: Code, then: Code, otherwise: Code, scope: Scope) -> Number:
    """``then if test else otherwise``. The branch that is not taken may be undefined."""
    condition = test(scope)[0]
    taken = condition != 0
    if taken.ndim == 0:
        value, error = then(scope) if taken else otherwise(scope)
    else:
        branches = _guarded(then, scope, taken), _guarded(otherwise, scope, ~taken)
        value, error = arithmetic.choose(taken, *branches)
    return undefined_with(value, condition), error


def logic(is_and: bool, operands: Sequence[Code], scope: Scope) -> Number:
    """``and`` or ``or``, whose operands may be undefined after the first that decides."""
    undecided, undefined, passed = np.array(True), np.array(False), []
    for operand in operands:
        value = _guarded(operand, scope, undecided)[0]
        if (gaps := np.isnan(value)).any():
            undefined = undefined | (undecided & gaps)
        passed.append(value if is_and else value == 0)
        undecided = undecided & (passed[-1] != 0)
    value = (undecided if is_and else ~undecided).astype(float)
    if scope.noise.gates is not None:
        scope.noise.gates.append(Gate(value if is_and else undecided, passed))
    return np.where(undefined, np.nan, value) if undefined.any() else value, EXACT
