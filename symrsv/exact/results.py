"""The values of one result, kept as scalars until someone asks for their formulas."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from math import inf
from typing import TypeVar

import sympy
from flint import arb

from symrsv.core.budget import DEFAULT_SECONDS, Budget, current_budget, working_on
from symrsv.core.deferred import Deferred, written
from symrsv.core.floats import FLOAT_BITS, refine
from symrsv.core.formulas import Unevaluated
from symrsv.errors import TooLarge
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.algebra.factoring import MOST_TERMS
from symrsv.exact.algebra.kinds import PARAMETRIC
from symrsv.exact.algebra.polynomial import Atom, Poly, Scalar, atoms_within, factors_in, rational, terms_of
from symrsv.exact.balls import Balls
from symrsv.exact.pickling import innermost_first

_LONGEST_CONSTANT = 200
"""In symbols. A table shows only the decimal of one with more than a few dozen, even once it is tidied."""
_LONGEST_FORMULA = 3_000
"""In symbols. A table shows the first hundred, which are not worth more than a tenth of a second."""
_FEW_TERMS, _FULLY_TIDIED = 8, 6
"""The search for a short form of a longer value takes up to a tenth of a second. So many of them get it
all."""
_SECONDS_FOR_A_FORMULA = 1
"""A table does without one that takes longer to write."""

Found = TypeVar("Found")


def symbols_in(value: Scalar) -> int:
    """About how many symbols the value's formula has, counting a shared part wherever it stands."""
    return sum(max(1, sum(factor.size for factor, _ in monomial)) for monomial in terms_of(value))


class _Allowance:
    """CPU time that many small tasks share."""

    def __init__(self, seconds: float) -> None:
        self.left = seconds

    def attempt(self, task: Callable[[], Found], most: float = inf) -> Found | None:
        """What the task gives, or None if it does not end within the time left."""
        if self.left <= 0:
            return None
        started = time.thread_time()
        try:
            with Budget(min(self.left, most), progress=False):
                return task()
        except TooLarge:
            return None
        finally:
            self.left -= time.thread_time() - started


class Results:
    """Hands out values that share one writer, and one store of decimals.

    A call may take twice its budget and a second, with the printing of its result. So a table gets what the
    work cannot have used, some for decimals and some for formulas. A formula that is asked for gets a whole
    budget of ``seconds``.
    """

    def __init__(self, write: Writer, seconds: float | None = None) -> None:
        budget = current_budget()
        self.seconds = seconds or (budget.seconds if budget else DEFAULT_SECONDS)
        self.write, self.balls = write, Balls(write)
        self.values: dict[Poly, ExactValue] = {}
        """A value often stands on several edges and nodes, and is worked on once."""
        self.for_decimals = _Allowance(self.seconds / 4 + 0.2)
        self.for_formulas = _Allowance(self.seconds / 8 + 0.2)
        self._parameters: dict[Atom, frozenset[sympy.Symbol]] = {}

    def __call__(self, value: Scalar) -> sympy.Expr | Deferred:
        if type(value) is not Poly:
            return rational(value)
        if (found := self.values.get(value)) is None:
            found = self.values[value] = ExactValue(self, value)
        return found

    @cached_property
    def writer(self) -> Writer:
        """The writer, once all values are known. The more long ones there are, the less each is tidied."""
        long = [value for value in self.values if _FEW_TERMS < len(value.terms) <= MOST_TERMS]
        if len(long) > _FULLY_TIDIED:
            self.write.shortest.effort = self.write.shortest.effort * _FULLY_TIDIED // len(long)
        return self.write

    def enclosure(self, value: Scalar, bits: int) -> arb | None:
        task = partial(refine, partial(self.balls, value), bits)
        return task() if current_budget() else self.for_decimals.attempt(task)

    def parameters(self, value: Scalar) -> frozenset[sympy.Symbol]:
        known = self._parameters

        def within(scalars: Iterable[Scalar]) -> frozenset[sympy.Symbol]:
            factors = {factor for scalar in scalars for factor, _ in factors_in(scalar)}
            return frozenset().union(*(known.get(factor, ()) for factor in factors))

        for inner in atoms_within([value], lambda factor: factor.flags & PARAMETRIC and factor not in known):
            known[inner] = (
                within(inner.args) if inner.args else frozenset(self.write(inner.value).free_symbols)
            )
        return within([value])

    def __reduce__(self) -> tuple[object, ...]:
        scalars = [*self.values]
        names = self.write.symbols, self.write.functions, self.write.spell
        return _restore, (innermost_first(scalars), scalars, names, self.seconds)


def _restore(_: list[Atom], scalars: list[Scalar], names: tuple, seconds: float) -> Results:
    results = Results(Writer(*names), seconds)
    for value in scalars:
        results(value)
    return results


class Assumptions:
    """What results take for granted, each with the reason. It is written only once `Flow.subs` asks."""

    def __init__(self, faults: list[tuple[sympy.Basic | Deferred, str]]) -> None:
        self.faults = faults

    def __iter__(self) -> Iterator[tuple[sympy.Basic, str]]:
        return ((written(fault), reason) for fault, reason in self.faults)

    def __reduce__(self) -> tuple[object, ...]:
        keep = Unevaluated()
        return Assumptions, ([(keep(fault), reason) for fault, reason in self.faults],)


class ExactValue(Deferred):
    def __init__(self, results: Results, scalar: Poly) -> None:
        self.results, self.scalar = results, scalar
        self._expression: sympy.Expr | None = None
        self._enclosures: dict[int, arb | None] = {}

    def expression(self) -> sympy.Expr:
        if self._expression is None:
            with Budget(self.results.seconds):
                working_on("Writing an exact value as a formula")
                self._expression = self.results.writer(self.scalar)
        return self._expression

    def enclosure(self, bits: int = FLOAT_BITS) -> arb | None:
        if bits not in self._enclosures:
            self._enclosures[bits] = None if self._is_formula else self.results.enclosure(self.scalar, bits)
        return self._enclosures[bits]

    @cached_property
    def _is_formula(self) -> bool:
        return any(factor.flags & PARAMETRIC for factor, _ in factors_in(self.scalar))

    @cached_property
    def parameters(self) -> frozenset[sympy.Symbol]:
        return self.results.parameters(self.scalar)

    @cached_property
    def size(self) -> int:
        return symbols_in(self.scalar)

    @cached_property
    def is_long(self) -> bool:
        if self.size > (_LONGEST_FORMULA if self._is_formula else _LONGEST_CONSTANT):
            return True
        if self._expression is not None:
            return False
        # Tidying a formula can take far longer than its size suggests, and only trying tells.
        return self.results.for_formulas.attempt(self.expression, _SECONDS_FOR_A_FORMULA) is None

    def __reduce__(self) -> tuple[object, ...]:
        return Results.__call__, (self.results, self.scalar)
