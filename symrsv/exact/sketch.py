"""Single steps of a model in the background and in the foreground, worked out cheaply and unchecked.

This is how the exact methods learn what the parameters must satisfy, and how the user wrote things, before
they start. A long value is replaced by an unknown, so the work grows only with the text.
"""

from collections.abc import Mapping, Sequence

from flint import fmpq

from symrsv.core.terms import ONE, ZERO, Column, Name, Parameter, Term, names, walk
from symrsv.exact.algebra.kinds import PARAMETRIC, Kind, register
from symrsv.exact.algebra.polynomial import Scalar, atom, factors_in, terms_of
from symrsv.exact.algebra.symbols import Known
from symrsv.exact.compiler import Compiler, Function, Value
from symrsv.exact.noise.law import ROW_SLOT, Law
from symrsv.model.problem import ROOT, Problem

_LONGEST = 40  # symbols in a value that is kept as it is
_HIGHEST_POWER = 4  # of a sum that is multiplied out

register("unsketched", Kind(PARAMETRIC))


class _Unchecked(Compiler):
    def __init__(self, law: Law, ranges: Mapping[str, Known]) -> None:
        super().__init__(law, ranges, ROW_SLOT + 1)
        self.left_out = 0

    def compile(self, term: Term) -> Function:
        function = super().compile(term)
        return lambda inputs: self._brief(function(inputs))

    def _constant(self, term: Term) -> Scalar:
        is_missing = isinstance(term, Column) and self.law.population is None
        return atom("unsketched", tag=term).value if is_missing else super()._constant(term)

    def _brief(self, value: Value) -> Value:
        if isinstance(value, tuple):
            return value
        if len(terms_of(value)) + sum(factor.size for factor, _ in factors_in(value)) <= _LONGEST:
            return value
        self.left_out += 1
        return atom("unsketched", tag=self.left_out).value

    def power(self, base: Scalar, exponent: Scalar) -> Scalar:
        if len(terms_of(base)) > 1 and type(exponent) is fmpq and abs(exponent) > _HIGHEST_POWER:
            base = atom("box", base).value
        return super().power(base, exponent)

    def checks(self, rules: Sequence[tuple[Term, str]]) -> list[tuple[Function, str]]:
        return []

    def forbid(self, fault: Scalar, reason: str) -> None:
        pass


class Sketch:
    """Worlds are numbered 0 for the background and 1 for the foreground. Nodes are evaluated as needed."""

    def __init__(self, problem: Problem, ranges: Mapping[str, Known]) -> None:
        self.problem = problem
        self.compile = _Unchecked(Law(problem.population), ranges)
        self.values: list[dict[str, Value]] = [{ROOT: ZERO}, {ROOT: ONE}]
        self.parametric: set[str] = set()
        for node, term in problem.equations.items():
            if self.is_parametric(term):
                self.parametric.add(node)

    def is_parametric(self, term: Term) -> bool:
        return any(
            type(part) is Parameter or (type(part) is Name and part.name in self.parametric)
            for part in walk(term)
        )

    def worlds(self, term: Term) -> Sequence[int]:
        """Those in which the term may differ."""
        return (0, 1) if any(name in self.problem.parents for name in names(term)) else (0,)

    def value(self, term: Term, world: int) -> Scalar:
        values, pending = self.values[world], list(names(term))
        while pending:
            node = pending.pop()
            if node in values:
                continue
            if missing := [name for name in self.problem.reads[node] if name not in values]:
                pending += [node, *missing]
            else:
                values[node] = self.compile(self.problem.equations[node], node)(values)
        return self.compile.compile(term)(values)
