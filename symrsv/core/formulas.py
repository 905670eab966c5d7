"""SymPy expressions as graphs. SymPy walks them as trees, which takes exponential time if parts are
shared."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import getitem

import sympy
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.logic.boolalg import BooleanFunction

_PLAIN = (
    sympy.Add,
    sympy.Mul,
    sympy.Pow,
    sympy.Function,
    sympy.Min,
    sympy.Max,
    sympy.Rel,
    BooleanFunction,
    ExprCondPair,
)
"""The kinds of part that are nothing but their arguments: they bind no symbol, and hold no other state."""


def shared_parts(expressions: Iterable[sympy.Basic]) -> list[sympy.Basic]:
    """Each distinct part once, after its arguments. What is not plain, such as an integral, counts as a
    leaf."""
    done: dict[int, sympy.Basic] = {}
    pending = list(expressions)
    while pending:
        part = pending[-1]
        if missing := [arg for arg in _arguments(part) if id(arg) not in done and id(part) not in done]:
            pending += missing
        else:
            done[id(part)] = pending.pop()
    return list(done.values())


def all_parts(expressions: Iterable[sympy.Basic]) -> list[sympy.Basic]:
    """Each distinct part once, outermost first, with those inside integrals and the like."""
    seen: dict[int, sympy.Basic] = {}
    level = list(expressions)
    while level:
        fresh = {id(part): part for part in level if id(part) not in seen}
        seen |= fresh
        level = [arg for part in fresh.values() for arg in part.args]
    return list(seen.values())


def free_symbols(expressions: Iterable[sympy.Basic]) -> set[sympy.Symbol]:
    leaves = (part for part in shared_parts(expressions) if not _arguments(part))
    return {symbol for leaf in leaves for symbol in leaf.free_symbols}


def _arguments(part: sympy.Basic) -> tuple[sympy.Basic, ...]:
    return part.args if isinstance(part, _PLAIN) else ()


class Unevaluated:
    """Lets expressions be pickled so that they come back as they are: SymPy would evaluate each part
    again."""

    def __init__(self) -> None:
        self.expressions: list[sympy.Basic] = []

    def __call__(self, value: object) -> object:
        """A stand-in that unpickles as the value."""
        if not (isinstance(value, sympy.Basic) and value.args):
            return value
        self.expressions.append(value)
        return _StandIn(self, len(self.expressions) - 1)

    def __reduce__(self) -> tuple[object, ...]:
        parts = shared_parts(self.expressions)
        place = {id(part): number for number, part in enumerate(parts)}
        listed = [(type(p), [place[id(arg)] for arg in p.args]) if _arguments(p) else p for p in parts]
        return _rebuild, (listed, [place[id(expression)] for expression in self.expressions])


@dataclass
class _StandIn:
    expressions: Unevaluated
    place: int

    def __reduce__(self) -> tuple[object, ...]:
        return getitem, (self.expressions, self.place)


def _rebuild(listed: list[sympy.Basic | tuple[type, list[int]]], wanted: list[int]) -> list[sympy.Basic]:
    parts: list[sympy.Basic] = []
    for entry in listed:
        if isinstance(entry, tuple):
            kind, args = entry[0], [parts[place] for place in entry[1]]
            if issubclass(
                kind, ExprCondPair | sympy.Piecewise
            ):  # whose constructors multiply out inner cases
                entry = sympy.Basic.__new__(kind, *args)
            else:
                entry = kind(*args, evaluate=False)
        hash(entry)  # which is kept, so that no later hash has to recurse
        parts.append(entry)
    return [parts[place] for place in wanted]
