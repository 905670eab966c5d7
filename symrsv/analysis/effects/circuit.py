"""Equations that take their variables one at a time, and remember only what is still needed.

Each equation is cut into gates, with running totals for its sums and conjunctions, and a gate runs as soon as
its last variable is known. After 50 of 100 voters, the memory is then one count and not 50 votes.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from symrsv.core.budget import spend
from symrsv.core.running_totals import fresh_names, running_totals
from symrsv.core.terms import (
    BRANCHING,
    ZERO,
    Apply,
    Name,
    Term,
    addends,
    apply,
    fold,
    names,
    rename,
    with_args,
)
from symrsv.errors import UndefinedValue
from symrsv.exact.algebra.polynomial import Scalar
from symrsv.exact.compiler import Undefined
from symrsv.exact.evaluator import Evaluator, size

Memory = tuple[int, ...]
"""The codes of the values that are still needed."""


class Codes:
    """A small number for each distinct value, since exact values are slow to hash."""

    def __init__(self) -> None:
        self.values: list[Scalar] = []
        self._codes: dict[Scalar, int] = {}

    def of(self, value: Scalar) -> int:
        code = self._codes.setdefault(value, len(self.values))
        if code == len(self.values):
            self.values.append(value)
        return code


class Circuit:
    """``order`` lists the variables, parents first, and ``equations`` has the terms of some of them."""

    def __init__(
        self, order: Sequence[str], equations: Mapping[str, Term], evaluator: Evaluator, codes: Codes
    ) -> None:
        spend(20 * sum(map(size, equations.values())))
        self.order, self._evaluator, self._codes = order, evaluator, codes
        self._ready = {name: place for place, name in enumerate(order)}
        """The place after which each variable or gate is known."""
        self._new_wire = fresh_names("gate", self._ready)
        self._wires: dict[Term, Name] = {}
        self._gates: list[dict[str, Callable[[Mapping[str, int]], int]]] = [{} for _ in order]
        self._last_use: dict[str, int] = {}
        self._results = {}
        for node, term in equations.items():
            result = self._split(term, node)
            self._use(result, self._ready[node])
            self._results[node] = self._function(result, node)
        self._kept: list[list[str]] = [[]]
        """What the memory holds before each place."""
        for place, name in enumerate(order):
            known = [*self._kept[-1], name, *self._gates[place]]
            spend(len(known))
            self._kept.append([wire for wire in known if self._last_use.get(wire, 0) > place])
        self.after = cache(self._after)

    def value(self, place: int, memory: Memory) -> int:
        """What the equation of the variable at this place gives."""
        spend(2 + len(memory) / 5)
        return self._results[self.order[place]](dict(zip(self._kept[place], memory, strict=True)))

    def _after(self, place: int, memory: Memory, code: int) -> Memory:
        """The memory once the variable at this place has that value."""
        spend(3 + len(memory) / 5 + len(self._gates[place]))
        known = dict(zip(self._kept[place], memory, strict=True))
        known[self.order[place]] = code
        for wire, gate in self._gates[place].items():
            known[wire] = gate(known)
        return tuple([known[wire] for wire in self._kept[place + 1]])

    def _split(self, term: Term, node: str) -> Term:
        """A variable, a gate or a constant that stands for the term."""
        arrivals = {name: time for time, name in enumerate(sorted(names(term), key=self._ready.__getitem__))}
        stages, last = running_totals(fold(term, _as_margin), arrivals, fresh_names("total", self._ready))
        gates: dict[str, Term] = {}

        def gate(part: Term) -> Term:
            return self._gate(rename(part, lambda name: gates.get(name.name, name)), node)

        for stage in stages:
            for name, part in stage.items():
                gates[name] = gate(part)
        return gate(last)

    def _gate(self, term: Term, node: str) -> Term:
        if isinstance(term, Name) or (place := self._place(term)) < 0:
            return term
        if term not in self._wires:
            wire = self._new_wire()
            self._wires[term], self._ready[wire] = Name(wire), place
            self._gates[place][wire] = self._function(term, node)
            self._use(term, place)
        return self._wires[term]

    def _place(self, term: Term) -> int:
        return max((self._ready[name] for name in names(term)), default=-1)

    def _use(self, term: Term, place: int) -> None:
        for name in names(term):
            self._last_use[name] = max(self._last_use.get(name, 0), place)

    def _function(self, term: Term, node: str) -> Callable[[Mapping[str, int]], int]:
        reads, function, codes = names(term), self._evaluator.compile(term), self._codes
        cost = 5 + size(term)

        @cache
        def on_codes(*inputs: int) -> int:
            spend(cost)
            try:
                return codes.of(function({n: codes.values[i] for n, i in zip(reads, inputs, strict=True)}))
            except Undefined as fault:
                raise UndefinedValue(
                    f"{self._evaluator.problem.describe(node)} is undefined in a contingency: {fault}. "
                    "Guard the equation with `if`, or change the values."
                ) from None

        return lambda known: on_codes(*[known[name] for name in reads])


def _as_margin(term: Term, args: list[Term]) -> Term:
    """A comparison's margin is one running total, where its two sides would be two."""
    if isinstance(term, Apply) and term.op in ("<", "<=", ">", ">="):
        margin = apply("+", args[0], apply("neg", args[1]))
        args = [apply("+", *addends(margin, lambda name: True)), ZERO]
    return with_args(term, args) if isinstance(term, BRANCHING) else term
