"""SymPy claims as scalars, with the inside of each integral and sum kept in view."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy
from flint import fmpq
from sympy.concrete.expr_with_limits import ExprWithLimits

from symrsv.analysis.claims.points import Unclear, Undefined, check_power, parts_of
from symrsv.core.assumptions import Assumption
from symrsv.core.functions import definition
from symrsv.exact.algebra.bounds import span_interval
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.algebra.kinds import PARAMETRIC, PARTIAL, Kind, register
from symrsv.exact.algebra.polynomial import Atom, Scalar, atom
from symrsv.exact.algebra.reading import Reader
from symrsv.exact.algebra.symbols import Known, parameter


class Span(NamedTuple):
    """What an integral or a sum runs over: for each variable, its name and its values."""

    kind: type[ExprWithLimits]
    limits: tuple[tuple[Known, sympy.Expr, sympy.Expr], ...]

    def __str__(self) -> str:
        return "sum" if issubclass(self.kind, sympy.Sum) else "integral"


def _written(factor: Atom, write: Writer) -> sympy.Basic:
    limits = [(write.symbol(known.name), low, high) for known, low, high in factor.tag.limits]
    return factor.tag.kind(write(factor.args[0]), *limits)


register("over", Kind(PARAMETRIC | PARTIAL, write=_written))
# A function with no code for balls has only estimated values, on which no proof may rest.
register(
    "unbounded",
    Kind(
        PARAMETRIC | PARTIAL,
        bounds=lambda factor, _: span_interval(factor.tag.range),
        write=lambda factor, write: factor.tag.form(*map(write, factor.args)),
    ),
)


class ClaimReader(Reader):
    """Symbols with one name are one parameter, of which ``known`` says what may be assumed."""

    def __init__(
        self, known: Mapping[str, Known], variables: Mapping[sympy.Basic, Scalar] | None = None
    ) -> None:
        super().__init__(values=variables)
        self.known, self.variables = known, variables or {}
        self.is_partial = False
        """Whether a step was met that is not shown to be defined everywhere."""

    def _read(self, expr: sympy.Basic) -> Scalar:
        if type(expr) in (sympy.Symbol, sympy.Dummy) and expr.name in self.known:
            return parameter(self.known[expr.name])
        if isinstance(expr, sympy.Integral | sympy.Sum) and _has_plain_limits(expr):
            return self._over(expr)
        if isinstance(expr, sympy.Piecewise) and len(expr.args) == 2 and expr.args[1].expr is sympy.nan:
            # The claim says nothing where the value is nan, so the other case's formula may stand in there.
            self.is_partial = True
            return self(expr.args[0].expr)
        return super()._read(expr)

    def power(self, base: Scalar, exponent: Scalar) -> Scalar:
        try:
            check_power(base, exponent)
        except (Undefined, Unclear):
            self.is_partial = True
        return super().power(base, exponent)

    def call(self, name: str, args: Sequence[Scalar]) -> Scalar:
        function = definition(name)
        self.is_partial |= function.is_partial
        if function.enclosure or function.expansion:
            return super().call(name, args)
        return atom("unbounded", *args, tag=function).value

    def _over(self, expr: ExprWithLimits) -> Scalar:
        """Variables are named by their depth, so that two integrals over the same range can be added."""
        variables = dict(self.variables)
        limits: list[tuple[Known, sympy.Expr, sympy.Expr]] = []
        for symbol, low, high in expr.limits:
            name = "z" + "'" * len(variables)
            while name in self.known or any(name == known.name for known, _, _ in limits):
                name = "_" + name
            ends = [fmpq(end.p, end.q) if end.is_Rational else None for end in (low, high)]
            # An integral does not depend on the values at its ends.
            holes = frozenset(end for end in ends if end is not None and isinstance(expr, sympy.Integral))
            known = Known(name, Assumption(ends[0], ends[1], holes, isinstance(expr, sympy.Sum)))
            variables[symbol] = parameter(known)
            limits.append((known, low, high))
        inner = ClaimReader({**self.known, **{known.name: known for known, _, _ in limits}}, variables)
        body = inner(expr.function)
        if any(factor.op == "foreign" for factor in parts_of([body])):  # which may hold the variable unseen
            return self.foreign(expr)
        if inner.is_partial and not hasattr(expr, "ball"):  # only a mean over noise is known to exist
            return self.foreign(expr)
        self.functions |= inner.functions
        return atom("over", body, tag=Span(type(expr), tuple(limits))).value


def _has_plain_limits(expr: ExprWithLimits) -> bool:
    """Whether each variable runs upward between two numbers, which in a sum must be whole."""
    kind = sympy.Integer if isinstance(expr, sympy.Sum) else sympy.Rational
    return all(
        len(ends) == 2 and all(isinstance(end, kind) or end.is_infinite for end in ends) and ends[0] < ends[1]
        for _, *ends in expr.limits
    )
