"""A long chain of ``else`` branches, as a table.

``a if p else b if q else c if r else d`` nests as deeply as it is long. A long chain is therefore cut into
blocks, and a first choice finds the block: ``(a if p else b) if p or q else (c if r else d)``. The conditions
are still tried in order, and only as far as the first that holds, but the depth is logarithmic.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from symrsv.core.terms import Apply, Term, is_random

Row: TypeAlias = tuple[Term, Term]
"""A condition and its value."""

_MOST_NESTED = 32


@dataclass(frozen=True, slots=True)
class Chain(Apply):
    """An ordinary ``if`` of blocks, which remembers the rows so that they can be printed as written."""

    rows: tuple[Row, ...]
    otherwise: Term

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Chain, (self.op, self.args, self.rows, self.otherwise)


def chain(rows: Sequence[Row], otherwise: Term) -> Term:
    """The value of the first row whose condition holds, or else ``otherwise``."""
    more, otherwise = rows_of(otherwise)
    rows = [*rows, *more]
    # Blocks repeat the conditions, and a draw stands in one place only.
    if len(rows) <= _MOST_NESTED or any(is_random(condition) for condition, _ in rows):
        return _nested(rows, otherwise)
    blocks = in_blocks(rows, otherwise)
    assert isinstance(blocks, Apply)
    return Chain("if", blocks.args, tuple(rows), otherwise)


def rows_of(term: Term) -> tuple[list[Row], Term]:
    """The rows and the last value of a chain of any length."""
    rows: list[Row] = []
    while isinstance(term, Apply) and term.op == "if":
        if isinstance(term, Chain):
            rows += term.rows
            term = term.otherwise
        else:
            rows.append((term.args[0], term.args[1]))
            term = term.args[2]
    return rows, term


def _nested(rows: Sequence[Row], otherwise: Term) -> Term:
    for condition, value in reversed(rows):
        otherwise = Apply("if", (condition, value, otherwise))
    return otherwise


def in_blocks(rows: Sequence[Row], otherwise: Term) -> Term:
    """The chain as plain ``if`` terms of small depth."""
    if len(rows) <= _MOST_NESTED:
        return _nested(rows, otherwise)
    size = max(_MOST_NESTED, -(-len(rows) // _MOST_NESTED))
    *blocks, last = [rows[start : start + size] for start in range(0, len(rows), size)]
    # Within a block that was chosen, the last condition must hold if no other does.
    choices: list[Row] = [
        (Apply("or", tuple(condition for condition, _ in block)), in_blocks(block[:-1], block[-1][1]))
        for block in blocks
    ]
    return _nested(choices, in_blocks(last, otherwise))
