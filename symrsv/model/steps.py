"""A table over one quantity, as a sum in which only one term is not 0.

``a if M < 1 else b if M < 2 else c`` becomes::

    (a if M < 1 else 0) + (b if 1 <= M < 2 else 0) + (c if 2 <= M else 0)

Where ``M`` is noise or a symbol, every row of the chain depends on all the conditions above it, so that its
mean takes quadratic time. Each term of the sum has two comparisons at most.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby

from flint import fmpq

from symrsv.core.assumptions import Assumption
from symrsv.core.terms import BRANCHING, ONE, ZERO, Apply, Draw, Label, Term, apply, walk
from symrsv.model.assume import compared
from symrsv.model.chains import Row

_MOST_REPEATED_PARTS = 50  # The last value stands in every gap between the rows.


def as_steps(rows: Sequence[Row], otherwise: Term) -> Term | None:
    """The chain as a sum, if each condition puts the same quantity in an interval. The values are numeric."""
    values = [*(value for _, value in rows), otherwise]
    if any(isinstance(part, Draw) for value in values for part in walk(value)):
        return None
    if (looked_up := _lookup(rows, otherwise)) is not None:
        return looked_up
    tests = [compared(condition) or {} for condition, _ in rows]
    subjects = {subject for test in tests for subject in test}
    if len(subjects) != 1 or not all(tests) or sum(1 for _ in walk(otherwise)) > _MOST_REPEATED_PARTS:
        return None
    (subject,) = subjects
    intervals = [test[subject] for test in tests]
    if any(interval.excluded - {interval.low, interval.high} for interval in intervals):
        return None
    ends = sorted({end for interval in intervals for end in (interval.low, interval.high) if end is not None})
    steps = []
    for row, run in groupby(enumerate(_first_rows(intervals, ends)), key=lambda cell: cell[1]):
        cells = [cell for cell, _ in run]
        steps.append(Apply("if", (_within(subject, ends, cells[0], cells[-1]), values[row], ZERO)))
    return apply("+", *steps)


def _lookup(rows: Sequence[Row], otherwise: Term) -> Term | None:
    """The sum for rows that each ask for one number or category, and a last value that is never undefined."""
    found: dict[tuple[Term, Term], Row] = {}
    for row in rows:
        match row[0]:
            case Apply("==", (subject, fmpq() | Label() as key) | (fmpq() | Label() as key, subject)):
                found.setdefault((subject, key), row)
            case _:
                return None
    if len({subject for subject, _ in found}) > 1 or isinstance(otherwise, BRANCHING):
        return None
    no_row = apply("+", ONE, *(Apply("neg", (condition,)) for condition, _ in found.values()))
    return apply("+", *(Apply("if", (*row, ZERO)) for row in found.values()), apply("*", otherwise, no_row))


def _first_rows(intervals: Sequence[Assumption], ends: Sequence[fmpq]) -> list[int]:
    """The first row that holds in each cell, or else -1. Cell 2k + 1 is ``ends[k]``, and 2k the gap below."""
    place = {end: 2 * k + 1 for k, end in enumerate(ends)}
    rows = [-1] * (2 * len(ends) + 1)
    left = list(range(len(rows)))
    for row, interval in enumerate(intervals):
        start = 0 if interval.low is None else place[interval.low] + interval.low_open
        stop = len(rows) if interval.high is None else place[interval.high] + 1 - interval.high_open
        taken = slice(bisect_left(left, start), bisect_left(left, stop))
        for cell in left[taken]:
            rows[cell] = row
        del left[taken]
    return rows


def _within(subject: Term, ends: Sequence[fmpq], first: int, last: int) -> Term:
    """Whether the subject lies in one of the cells from ``first`` to ``last``."""
    if first == last and first % 2:
        return Apply("==", (subject, ends[first // 2]))
    relations, operands = [], [subject]
    if first > 0:
        relations.append("<=" if first % 2 else "<")
        operands.insert(0, ends[(first - 1) // 2])
    if last < 2 * len(ends):
        relations.append("<=" if last % 2 else "<")
        operands.append(ends[last // 2])
    return Apply(" ".join(relations), tuple(operands)) if relations else Apply("==", (subject, subject))
