"""The right-hand side of an equation, as a tree.

SymPy's own trees would not do: they rewrite ``X/X`` and ``sqrt(X)**2`` and so hide undefined worlds, they
have no truth values that count as numbers, and building them takes longer than solving most models.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import TypeAlias, TypeVar

from flint import fmpq

from symrsv.errors import TooLarge

MAX_NUMBER_BITS = 1_000_000

ZERO, ONE = fmpq(0), fmpq(1)

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


@dataclass(frozen=True, slots=True)
class Name:
    """A name as written. In a problem it is a node, or with ``member`` one entry of a vector node."""

    name: str
    member: int | None = None


@dataclass(frozen=True, slots=True)
class Label:
    """A category."""

    text: str


@dataclass(frozen=True, slots=True)
class Parameter:
    """In a problem, a parameter that stays symbolic."""

    name: str


@dataclass(frozen=True, slots=True)
class Column:
    """In a problem, a parameter that the population's row gives."""

    name: str


@dataclass(frozen=True, slots=True)
class Apply:
    """An operation on terms.

    ``op`` is one of:

    - ``+`` and ``*`` on two or more terms; ``neg`` and ``inv`` (the reciprocal); ``**``;
    - a chain of comparisons, one for each neighbouring pair, joined by spaces: ``"<"``, ``"< <="``;
    - ``and``, ``or`` and ``not``, which give 1 or 0 and stop at the first operand that decides;
    - ``if``, on (condition, then, otherwise);
    - the name of a function in `symrsv.core.functions`;
    - ``vector``, a group's whole equation: its entries in order, where each may read the earlier ones.
    """

    op: str
    args: tuple["Term", ...]

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Apply, (self.op, self.args)


@dataclass(frozen=True, slots=True)
class Call:
    """An undefined function."""

    function: str
    args: tuple["Term", ...]


@dataclass(frozen=True, slots=True)
class Draw:
    """Noise: the quantile function of ``distribution`` at the uniform number in ``slot``.

    Slots are numbered in a problem, so that a draw's arguments depend on lower slots alone.
    """

    distribution: str
    args: tuple["Term", ...]
    slot: int = -1


Term: TypeAlias = fmpq | Name | Label | Parameter | Column | Apply | Call | Draw
BRANCHING = (Apply, Call, Draw)
Folded = TypeVar("Folded")


def is_comparison(op: str) -> bool:
    return op[0] in "<>=!"


def is_logical(op: str) -> bool:
    """Whether the operation gives a truth value."""
    return is_comparison(op) or op in ("and", "or", "not")


def check_size(bits: int) -> None:
    if bits > MAX_NUMBER_BITS:
        raise TooLarge(
            "An exact number here would pass the limit of 300,000 digits. Use smaller powers, "
            "or `estimate` for floating-point values."
        )


def rational_power(base: fmpq, exponent: int) -> fmpq:
    if base in (0, 1, -1):
        return base ** (2 + exponent % 2) if exponent else ONE
    check_size((base.height_bits() - 1) * abs(exponent))
    return base**exponent


def apply(op: str, *args: Term) -> Term:
    """An `Apply`, or its value where it is plain arithmetic on numbers."""
    if op in ("+", "*") and len(args) == 1:
        return args[0]
    if args and type(args[-1]) is not fmpq:
        return Apply(op, args)
    numbers = [arg for arg in args if type(arg) is fmpq]
    if len(numbers) == len(args):
        match op, numbers:
            case "+", _:
                return sum(numbers, ZERO)
            case "*", _:
                check_size(sum(number.height_bits() for number in numbers))
                return prod(numbers, start=ONE)
            case "neg", [number]:
                return -number
            case "inv", [number] if number:
                return 1 / number
            case "**", [base, exponent] if exponent.q == 1 and (base or exponent >= 0):
                return rational_power(base, int(exponent.p))
    return Apply(op, args)


def with_args(term: Apply | Call | Draw, args: Iterable[Term]) -> Term:
    if isinstance(term, Apply):
        return apply(term.op, *args)
    if isinstance(term, Call):
        return Call(term.function, tuple(args))
    return Draw(term.distribution, tuple(args), term.slot)


def walk(term: Term) -> Iterator[Term]:
    """The term and all its subterms, from left to right."""
    pending = [term]
    while pending:
        term = pending.pop()
        yield term
        if isinstance(term, BRANCHING):
            pending.extend(term.args[::-1])


def fold(
    term: Term,
    combine: Callable[[Term, list[Folded]], Folded],
    parts: Callable[[Apply | Call | Draw], Sequence[Term]] | None = None,
) -> Folded:
    """A value for the term, computed from its leaves up and from left to right, at any depth.

    ``combine(part, values)`` gives a subterm's value from those of its arguments; a leaf has none.
    ``parts(part)`` chooses the arguments to visit, by default all of them.

    >>> depth = lambda part, depths: 1 + max(depths, default=0)
    >>> fold(Apply("+", (Name("a"), Apply("exp", (Name("b"),)))), depth)
    3
    """
    visits, pending = [], [term]
    while pending:
        term = pending.pop()
        args = (term.args if parts is None else parts(term)) if isinstance(term, BRANCHING) else ()
        visits.append((term, len(args)))
        pending.extend(args)
    values: list[Folded] = []
    for term, count in reversed(visits):
        if count:
            values[-count:] = [combine(term, values[-count:])]
        else:
            values.append(combine(term, []))
    return values[0]


def names(term: Term) -> tuple[str, ...]:
    """The names that the term reads, once each, in order."""
    # This is `walk`, written out, since every equation passes here several times.
    found, pending = {}, [term]
    while pending:
        term = pending.pop()
        if type(term) is Name:
            found[term.name] = True
        elif isinstance(term, BRANCHING):
            pending += term.args[::-1]
    return tuple(found)


def is_random(term: Term) -> bool:
    return any(isinstance(part, Draw | Column) for part in walk(term))


def rename(term: Term, meaning: Callable[[Name], Term]) -> Term:
    """The term with each name replaced by its meaning."""

    def renamed(part: Term, args: list[Term]) -> Term:
        if isinstance(part, Name):
            return meaning(part)
        return with_args(part, args) if isinstance(part, BRANCHING) else part

    return fold(term, renamed)


def addends(term: Term, varying: Callable[[str], bool]) -> list[Term]:
    """Terms that add up to ``term``, with constant factors multiplied into sums."""

    def varies(part: Term) -> bool:
        return any(map(varying, names(part)))

    match term:
        case Apply("+", args):
            return [addend for arg in args for addend in addends(arg, varying)]
        case Apply("neg", (arg,)):
            return [apply("neg", addend) for addend in addends(arg, varying)]
        case Apply("*", args):
            places = [place for place, arg in enumerate(args) if varies(arg)]
            if len(places) == 1:
                before, after = args[: places[0]], args[places[0] + 1 :]
                # A draw is made in one place only, so a factor with noise stays outside its sum.
                if not any(map(is_random, before + after)):
                    return [apply("*", *before, part, *after) for part in addends(args[places[0]], varying)]
    return [term]
