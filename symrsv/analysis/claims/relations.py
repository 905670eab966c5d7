"""One SymPy relation as a `Claim`, with the exact test of a counterexample."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import sympy
from sympy.core.assumptions import check_assumptions
from sympy.core.function import AppliedUndef

from symrsv.analysis.claims.deciding import ALLOWED, Claim, Validity, decide, suits, written_point
from symrsv.analysis.claims.points import (
    BITS,
    Concrete,
    Point,
    Unclear,
    Undefined,
    Unknown,
    check_call,
    check_power,
)
from symrsv.analysis.claims.proofs import Step
from symrsv.analysis.claims.reading import ClaimReader
from symrsv.analysis.claims.search import Choices, Search
from symrsv.analysis.claims.verdict import Verdict, brief, point_text, proof_text
from symrsv.core.assumptions import Assumption
from symrsv.core.floats import enclosure
from symrsv.core.formulas import all_parts
from symrsv.core.functions import definition
from symrsv.core.precision import working_precision
from symrsv.core.symbols import CategoryName
from symrsv.errors import Error, TooLarge
from symrsv.exact.algebra import intervals
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.algebra.kinds import Kind, register
from symrsv.exact.algebra.polynomial import Scalar, atom
from symrsv.exact.algebra.reading import Reader
from symrsv.exact.algebra.signs import signs
from symrsv.exact.algebra.symbols import Known, label

_FARTHEST = 10**6
"""An integral's error is only estimated, and is not trusted with a verdict at larger values."""


class _Enclosed(NamedTuple):
    """An integral or a sum of numbers, known by the interval in which it lies."""

    expression: sympy.Expr
    interval: intervals.Interval

    def __str__(self) -> str:
        return type(self.expression).__name__  # an atom is ordered by this, and the ends may be very long


register("enclosed", Kind(bounds=lambda a, _: a.tag.interval, write=lambda a, _: a.tag.expression))


def symbols_of(expr: sympy.Basic) -> set[sympy.Symbol]:
    found = all_parts([expr])
    if any(hasattr(part, "bound_symbols") for part in found):
        return expr.free_symbols
    return {part for part in found if part.is_Symbol and not isinstance(part, CategoryName)}


def choices_of(relations: Sequence[sympy.Basic], known: Mapping[str, Known]) -> Choices:
    """What each symbol and each undefined function of the relations may be."""
    found = all_parts(relations)
    texts = sorted({part.text for part in found if isinstance(part, CategoryName)})
    tests = [part for part in found if isinstance(part, sympy.Eq | sympy.Ne)] if texts else []
    categorical = {
        side for test in tests if any(type(arg) is CategoryName for arg in test.args) for side in test.args
    }
    choices: dict[Unknown, Assumption | list[Scalar] | None] = {
        Unknown(symbol.name): [*map(label, [*texts, "other"])]
        if symbol in categorical
        else known[symbol.name].assumption
        for relation in relations
        for symbol in symbols_of(relation)
    }
    choices |= {Unknown(part.name, len(part.args)): None for part in found if isinstance(part, AppliedUndef)}
    return {key: choices[key] for key in sorted(choices, key=str)}


class Relation:
    """A comparison, or any other truth value, under what is ``known`` of its symbols."""

    def __init__(self, relation: sympy.Basic, known: Mapping[str, Known], validity: Validity) -> None:
        self.relation, self.known, self.validity = relation, known, validity
        self.choices = validity.choices
        self.symbols = symbols_of(relation)
        is_comparison = isinstance(relation, sympy.Rel) and all(
            isinstance(s, sympy.Expr) for s in relation.args
        )
        self.sides = relation.args if is_comparison else (relation, sympy.S.Zero)
        self.allowed = ALLOWED[relation.rel_op if is_comparison else ">"]
        self.write = Writer({symbol.name: symbol for symbol in self.symbols}, {})

    def verdict(self) -> Verdict:
        read = ClaimReader(self.known)
        claim = Claim(read(self.sides[0]) - read(self.sides[1]), self.allowed, self.choices, self.fails_at)
        self.write = Writer(self.write.symbols, read.functions)
        found = decide(claim)
        if found is None:
            return Verdict("undecided", "No proof was found, and no values at which the claim fails.")
        if not isinstance(found, Step):
            return self._refutation(found)
        if read.is_partial and not self._is_ever_defined():
            return Verdict("undecided", "No values were found at which both sides are defined.")
        return Verdict("proved", proof_text(found, self.write))

    def fails_at(self, point: Point) -> bool:
        with suppress(Undefined, Unclear):
            left, right = self._sides_at(point)
            return self.allowed.isdisjoint(signs(left - right)) and self._admits(point)
        return False

    def _sides_at(self, point: Point) -> list[Scalar]:
        return [*map(_AtPoint(point, self.write), self.sides)]

    def _admits(self, point: Point) -> bool:
        is_suited = all(suits(point[Unknown(symbol.name)], symbol) for symbol in self.symbols)
        return is_suited and self.validity.may_hold(point)

    def _is_ever_defined(self) -> bool:
        """Of a claim that is never defined, anything could be proved."""
        search = Search(self.choices, self.fails_at)
        for point in chain(search.plain_points(), search.many_points()):
            try:
                self._sides_at(point)
            except (Undefined, TooLarge):
                continue
            except Unclear:
                pass
            return True
        return False

    def _refutation(self, point: Point) -> Verdict:
        values = written_point(point, self.write, self.known)
        left, right = (brief(self.write(side)) for side in self._sides_at(point))
        is_truth = self.sides[0] is self.relation
        outcome = (
            "the claim is false" if is_truth else f"the left side is {left} and the right side is {right}"
        )
        reason = f"At {point_text(values)}, {outcome}." if values else f"{outcome[0].upper()}{outcome[1:]}."
        return Verdict("refuted", reason, values)


class _AtPoint(Reader):
    """Reads a side at a point, and checks that each step is defined there."""

    def __init__(self, point: Point, write: Writer) -> None:
        super().__init__()
        self.point, self.write = point, write

    def _read(self, expr: sympy.Basic) -> Scalar:
        if isinstance(expr, AppliedUndef):
            function = self.point[Unknown(expr.name, len(expr.args))]
            assert isinstance(function, Concrete)
            result = function([*map(self, expr.args)])
            assumed = expr.func.default_assumptions  # as of Function("f", positive=True)
            if len(assumed) > 1 and not check_assumptions(self.write(result), **assumed):
                raise Unclear
            return result
        if expr is sympy.nan:
            raise Undefined
        value = self.point.get(Unknown(expr.name)) if expr.is_Symbol else None
        if isinstance(expr, sympy.Integral | sympy.Sum):
            return self.foreign(expr)
        return super()._read(expr) if value is None or isinstance(value, Concrete) else value

    def power(self, base: Scalar, exponent: Scalar) -> Scalar:
        check_power(base, exponent)
        return super().power(base, exponent)

    def call(self, name: str, args: Sequence[Scalar]) -> Scalar:
        check_call(definition(name), args)
        return super().call(name, args)

    def foreign(self, expr: sympy.Basic) -> Scalar:
        """Derivatives of undefined functions are taken, and integrals and sums are enclosed."""
        values = written_point(
            self.point, self.write, (part.name for part in all_parts([expr]) if part.is_Symbol)
        )
        given = [values[symbol.name] for symbol in expr.free_symbols]
        if expr.has(sympy.Integral, sympy.Sum) and any(v.is_Rational and abs(v) > _FARTHEST for v in given):
            raise Unclear
        concrete = expr.replace(
            lambda part: isinstance(part, AppliedUndef), lambda f: values[f.name](*f.args)
        )
        concrete = concrete.replace(
            lambda part: isinstance(part, sympy.Derivative | sympy.Subs), lambda d: d.doit(deep=False)
        )
        try:
            concrete = concrete.subs({x: values[x.name] for x in concrete.free_symbols}, simultaneous=True)
            if not concrete.has(sympy.Integral, sympy.Sum) and concrete != expr:
                return self(concrete)
            number = enclosure(concrete)
        except TooLarge:
            raise
        except (
            Error,
            TypeError,
            ValueError,
        ):  # a mean that does not exist, or a comparison of what is not real
            raise Undefined from None
        if number is None or number.is_zero():  # an exact 0 may only mean that the quadrature met no mass
            raise Unclear
        with working_precision(BITS):
            return atom("enclosed", tag=_Enclosed(concrete, intervals.enclosure(number))).value
