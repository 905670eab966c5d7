"""A wide equation rewritten to take its inputs one at a time, and to keep only running totals meanwhile.

``3*A + 2*B + C >= 4`` need not wait for all three inputs: once A and B are known, their partial sum says all
that matters of them. The same goes for products, minima, maxima, ``and`` and ``or``.

>>> from symrsv.model.printer import show
>>> term = sr.Model("Y = 3*A + 2*B + C >= 4").terms["Y"]
>>> stages, last = running_totals(term, {"A": 0, "B": 1, "C": 2}, iter("PQRS").__next__)
>>> [{name: show(part) for name, part in stage.items()} for stage in stages], show(last)
([{'P': '3*A'}, {'Q': 'P + 2*B'}], 'Q + C >= 4')
"""

from collections.abc import Callable, Container, Mapping
from itertools import count, groupby

from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.functions import find
from symrsv.core.terms import BRANCHING, Apply, Draw, Name, Term, fold, with_args

ASSOCIATIVE = ("+", "*", "min", "max", "and", "or")
GUARDING = ("if", "and", "or")
"""The operations whose later arguments are evaluated only if the first one allows it."""

_ALWAYS = -1
"""The time from which a constant is known."""


def is_total(term: Term) -> bool:
    """Whether the term's own operation may be done early, even where a guard would have skipped it."""
    match term:
        case Apply("**", (_, fmpq() as exponent)):
            return exponent.q == 1 and exponent >= 0
        case Apply("inv" | "**") | Draw():
            return False
        case Apply(op) if function := find(op):
            return not function.is_partial
    return True


def fresh_names(stem: str, taken: Container[str]) -> Callable[[], str]:
    """A source of names for running totals, none of which is ``taken`` when it is made."""
    return (name for number in count(1) if (name := f"{stem} (part {number})") not in taken).__next__


def running_totals(
    term: Term, times: Mapping[str, int], new_name: Callable[[], str]
) -> tuple[list[dict[str, Term]], Term]:
    """The values to store at each time but the last, and the term that finishes from them.

    ``times`` says when each input arrives, counting from 0; several may arrive together, and other names are
    constants. What is stored at a time reads only the inputs that arrive then, and values stored earlier.
    """
    splitter = _Splitter(term, times, new_name)
    last = splitter.at(len(splitter.stages), term, guarded=False)
    return [{name.name: part for part, name in stage.items()} for stage in splitter.stages], last


class _Splitter:
    def __init__(self, term: Term, times: Mapping[str, int], new_name: Callable[[], str]) -> None:
        self.new_name = new_name
        self.stages: list[dict[Term, Name]] = [{} for _ in range(max(times.values(), default=0))]
        self.facts: dict[int, tuple[int, bool]] = {}
        """For each part, by identity: when its last input arrives, and whether all of it `is_total`."""

        def examine(part: Term, args: list[tuple[int, bool]]) -> tuple[int, bool]:
            own = times.get(part.name, _ALWAYS) if type(part) is Name else _ALWAYS
            facts = max([own, *(time for time, _ in args)]), is_total(part) and all(safe for _, safe in args)
            self.facts[id(part)] = facts
            return facts

        fold(term, examine)
        spend(8 * len(self.facts))

    def at(self, now: int, term: Term, guarded: bool) -> Term:
        """The term as it is evaluated at the time ``now``."""
        ready = self._ready(now, term, guarded)
        if _ALWAYS < ready < now:
            return self._store(ready, self.at(ready, term, guarded=False))
        if ready == _ALWAYS or not isinstance(term, BRANCHING):
            return term
        op = term.op if isinstance(term, Apply) else ""
        args = [(arg, guarded or (place > 0 and op in GUARDING)) for place, arg in enumerate(term.args)]
        if op not in ASSOCIATIVE:
            return with_args(term, [self.at(now, *arg) for arg in args])
        early = sorted(
            (time, place)
            for place, arg in enumerate(args)
            if _ALWAYS < (time := self._ready(now, *arg)) < now
        )
        so_far: list[Term] = []
        for time, arrivals in groupby(early, key=lambda arrival: arrival[0]):
            parts = [*so_far, *(self.at(time, term.args[place], guarded=False) for _, place in arrivals)]
            so_far = [self._store(time, Apply(op, tuple(parts)) if len(parts) > 1 else parts[0])]
        taken = {place for _, place in early}
        rest = [self.at(now, *arg) for place, arg in enumerate(args) if place not in taken]
        return Apply(op, (*so_far, *rest))

    def _ready(self, now: int, term: Term, guarded: bool) -> int:
        """The earliest time at which the term may be evaluated."""
        time, safe = self.facts[id(term)]
        is_vector = isinstance(term, Apply) and term.op == "vector"
        return now if time != _ALWAYS and (is_vector or (guarded and not safe)) else time

    def _store(self, time: int, term: Term) -> Name:
        if term not in self.stages[time]:
            self.stages[time][term] = Name(self.new_name())
        return self.stages[time][term]
