"""Writing out families: each index becomes a number, and each member an ordinary name.

With ``T = 2``, the statement ``K[t] = t*K[t-1] for t in 1..T`` becomes ``K[1] = 1*K[0]`` and
``K[2] = 2*K[1]``. Whatever the indices decide is decided here, so in ``K[t-1] if t > 1 else 0`` the first
member does not read ``K[0]``. The work is counted from the ranges before any of it is done.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from flint import fmpq, fmpz

from symrsv.core.comparisons import RELATIONS
from symrsv.core.names import member_name
from symrsv.core.terms import (
    BRANCHING,
    ONE,
    ZERO,
    Apply,
    Name,
    Term,
    apply,
    is_comparison,
    names,
    walk,
    with_args,
)
from symrsv.errors import TooLarge
from symrsv.model.chains import chain, rows_of
from symrsv.model.printer import show
from symrsv.model.templates import Loop, Member, Reduction
from symrsv.model.tokens import Source

MAX_STATEMENTS = 1_000_000
MAX_PARTS = 20_000_000  # names, numbers and operations, in all
MAX_INDEX = 10**18

_EMPTY = {"+": ZERO, "*": ONE, "or": ZERO, "and": ONE}
_ON_INDICES: dict[str, Callable[..., fmpq | fmpz | bool | None]] = {
    "not": lambda x: not x,
    "abs": abs,
    "min": min,
    "max": max,
    "floor": fmpq.floor,
    "ceil": fmpq.ceil,
    "Mod": lambda x, y: x - y * (x / y).floor() if y else None,
}


class Expander:
    """Writes out templates. ``numbers`` holds the sizes, and the index of each loop that is running."""

    def __init__(self, source: Source, offsets: dict[str, int]) -> None:
        self.source, self.offsets = source, offsets
        self.numbers: dict[str, fmpq] = {}
        self._running: set[str] = set()
        self._statements = self._parts = 0

    def reserve(self, terms: Sequence[Term], loops: Sequence[Loop]) -> None:
        """Count a statement against the limits, without writing it out."""
        self._statements += self._size((ZERO,), loops, MAX_STATEMENTS) if loops else 0
        if self._statements > MAX_STATEMENTS:
            raise self._too_large(loops, f"{MAX_STATEMENTS:,} statements")
        self._parts += self._size(terms, loops, MAX_PARTS)
        if self._parts > MAX_PARTS:
            raise self._too_large(loops, f"{MAX_PARTS:,} names, numbers and operations")

    def _size(self, terms: Sequence[Term], loops: Sequence[Loop], limit: int) -> int:
        """How many parts the loops make of the terms, or else some number past the limit."""
        if not loops:
            parts, inner = _outline(terms)
            return parts + sum(self._size(part.args, part.loops, limit) for part in inner)
        first, rest = loops[0], loops[1:]
        span = self._span(first)
        if len(span) > MAX_STATEMENTS:
            raise self._too_large(loops, f"{MAX_STATEMENTS:,} members")
        inner_loops = [loop for term in terms for part in walk(term) for loop in getattr(part, "loops", ())]
        ends = [
            end for loop in (*rest, *inner_loops) for end in (loop.low, loop.high, loop.condition or ZERO)
        ]
        is_even = not any(first.name in names(end) for end in ends)
        size = 0
        for _ in self._each_index(first, span[:1] if is_even else span):
            tests = (
                _outline([first.condition])[0] if first.condition is not None and limit == MAX_PARTS else 0
            )
            size += (max(1, self._size(terms, rest, limit)) + tests) * (len(span) if is_even else 1)
            if size > limit:
                raise self._too_large(loops, f"{MAX_STATEMENTS:,} statements or {MAX_PARTS:,} parts")
        return size

    def _too_large(self, loops: Sequence[Loop], limit: str) -> TooLarge:
        message = f"The ranges pass the limit of {limit}. Use smaller sizes."
        return TooLarge(str(self.source.error(message, loops[0].offset if loops else None)))

    def each(self, loops: Sequence[Loop]) -> Iterator[None]:
        """Yield once for each combination of the loops' indices, which are meanwhile in `numbers`."""
        if not loops:
            yield
            return
        first = loops[0]
        for _ in self._each_index(first, self._span(first)):
            if first.condition is None or self._whole(first.condition, "A range's condition", first.offset):
                yield from self.each(loops[1:])

    def _each_index(self, loop: Loop, span: range) -> Iterator[None]:
        if loop.name in self._running or loop.name in self.numbers:
            role = "the index of an outer range" if loop.name in self._running else "a size"
            raise self.source.error(f"{loop.name} is {role} already. Use another name.", loop.offset)
        self._running.add(loop.name)
        for value in span:
            self.numbers[loop.name] = fmpq(value)
            yield
        self.numbers.pop(loop.name, None)
        self._running.remove(loop.name)

    def _span(self, loop: Loop) -> range:
        low, high = (self._whole(end, "The end of a range", loop.offset) for end in (loop.low, loop.high))
        return range(low, high + 1)

    def _whole(self, template: Term, what: str, offset: int) -> int:
        value = self.term(template)
        if type(value) is not fmpq or value.q != 1:
            advice = "Compute it from numbers, sizes and indices; floor(...) rounds down."
            raise self.source.error(
                f"{what} must be a whole number, not {show(value)[:60]}. {advice}", offset
            )
        if abs(value) > MAX_INDEX:
            raise TooLarge(str(self.source.error(f"{what} is past the limit of {MAX_INDEX:.0e}.", offset)))
        return int(value.p)

    def name(self, target: Term) -> str:
        """The name that a `Name` or a `Member` has now."""
        if isinstance(target, Member):
            return member_name(
                target.function, [self._whole(at, "An index", target.offset) for at in target.args]
            )
        assert isinstance(target, Name)
        return target.name

    def term(self, template: Term) -> Term:
        """The template with the current numbers put in."""
        if isinstance(template, Name):
            return self.numbers.get(template.name, template)
        if not isinstance(template, BRANCHING):
            return template
        if isinstance(template, Member):
            name = self.name(template)
            self.offsets.setdefault(name, template.offset)
            return self.numbers[name] if name in self.numbers else Name(name)
        if isinstance(template, Reduction):
            return self._reduced(template)
        if not isinstance(template, Apply):
            return with_args(template, map(self.term, template.args))
        if template.op == "if":
            return self._branches(template)
        if template.op in ("and", "or"):
            return _connected(template.op, map(self.term, template.args))
        return _decided(template.op, [self.term(arg) for arg in template.args])

    def _branches(self, template: Apply) -> Term:
        written, otherwise = rows_of(template)
        rows = []
        for test, value in written:
            condition = self.term(test)
            if type(condition) is not fmpq:
                rows.append((condition, self.term(value)))
            elif condition:
                otherwise = value
                break
        return chain(rows, self.term(otherwise))

    def _reduced(self, template: Reduction) -> Term:
        op, terms = template.function, [self.term(template.args[0]) for _ in self.each(template.loops)]
        if op in ("and", "or"):
            return _connected(op, iter(terms))
        if not terms and op not in _EMPTY:
            raise self.source.error(f"This range is empty, so it has no {op}.", template.loops[0].offset)
        return _EMPTY[op] if not terms else terms[0] if len(terms) == 1 else _decided(op, terms)


def _outline(terms: Sequence[Term]) -> tuple[int, list[Reduction]]:
    """How many parts lie outside the outermost reductions, and those reductions."""
    count, reductions, pending = 0, [], list(terms)
    while pending:
        part = pending.pop()
        count += 1
        if isinstance(part, Reduction):
            reductions.append(part)
        elif isinstance(part, BRANCHING):
            pending.extend(part.args)
    return count, reductions


def _connected(op: str, operands: Iterator[Term]) -> Term:
    """``and`` or ``or``, without the operands that are numbers, and stopped at one that decides."""
    deciding, kept = ONE - _EMPTY[op], []
    for operand in operands:
        if type(operand) is not fmpq:
            kept.append(operand)
        elif bool(operand) == bool(deciding):
            return Apply(op, (*kept, deciding)) if kept else deciding
    if len(kept) == 1:
        return Apply("!=", (kept[0], ZERO))
    return Apply(op, tuple(kept)) if kept else _EMPTY[op]


def _decided(op: str, args: list[Term]) -> Term:
    """The operation, or its value if it is one that indices may go through."""
    if (op in _ON_INDICES or is_comparison(op)) and all(type(arg) is fmpq for arg in args):
        if is_comparison(op):
            links = zip(op.split(), pairwise(args), strict=True)
            return fmpq(int(all(RELATIONS[relation](*pair) for relation, pair in links)))
        if (value := _ON_INDICES[op](*args)) is not None:
            return ZERO + value
    return apply(op, *args)
