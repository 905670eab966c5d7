"""SymPy expressions as scalars: the way back from a result, and the way in for a definition's formulas."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from math import prod

import sympy
from flint import fmpq
from sympy.core.function import AppliedUndef

from symrsv.core.assumptions import Assumption, Assumptions
from symrsv.core.budget import spend
from symrsv.core.functions import of_class
from symrsv.core.names import name_of
from symrsv.core.symbols import CategoryName
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.calls import call
from symrsv.exact.algebra.functions import exp, power
from symrsv.exact.algebra.kinds import PARAMETRIC, PARTIAL, Kind, register
from symrsv.exact.algebra.logic import COMPARE, all_of, choose, truth
from symrsv.exact.algebra.polynomial import Poly, Scalar, atom, checked, total
from symrsv.exact.algebra.symbols import Known, label, parameter, undefined_call

# Whatever the algebra has no word for, such as an integral or nan, is carried whole.
for _op, _flags in ("foreign", PARAMETRIC | PARTIAL), ("foreign number", PARTIAL):
    register(_op, Kind(_flags, write=lambda factor, _: factor.tag.expression))


class _Foreign:
    """An expression as an atom's tag, which spares the atom from printing it."""

    def __init__(self, expression: sympy.Basic) -> None:
        self.expression = expression

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Foreign) and self.expression == other.expression

    def __hash__(self) -> int:
        return hash(self.expression)

    def __str__(self) -> str:
        return type(self.expression).__name__


class Reader:
    """Reads each distinct subexpression once. A relation becomes its truth value, 0 or 1.

    Symbols become parameters under their own assumptions and those given, unless ``values`` has them. A
    branch that is certainly not taken is not read, and nothing else is checked for being defined.

    >>> from symrsv.exact.algebra.signs import signs
    >>> a, b = sympy.symbols("a b")
    >>> read = Reader({"a": Assumption.compared(">", fmpq(0))})
    >>> signs(read(sympy.exp(a + b) - sympy.exp(b))), read(a > -1)
    ({1}, 1)
    """

    def __init__(
        self, assumptions: Assumptions | None = None, values: Mapping[sympy.Basic, Scalar] | None = None
    ) -> None:
        self.assumptions = assumptions or {}
        self.done: dict[sympy.Basic, Scalar] = dict(values or {})
        self.symbols: dict[str, sympy.Symbol] = {}
        self.functions: dict[str, sympy.FunctionClass] = {}
        """The symbols and undefined functions that were met, for a `Writer` to give back."""

    def __call__(self, expr: sympy.Basic) -> Scalar:
        if (value := self.done.get(expr)) is None:
            spend(5)
            value = self.done[expr] = checked(self._read(expr))
        return value

    def _read(self, expr: sympy.Basic) -> Scalar:
        if expr.is_Rational:
            return fmpq(expr.p, expr.q)
        if expr.is_Add:
            return total(map(self, expr.args))
        if expr.is_Mul:
            return self.product([*map(self, expr.args)])
        if expr.is_Pow:
            return self.power(*map(self, expr.args))
        match expr:
            case CategoryName():
                return label(expr.text)
            case sympy.Symbol() | sympy.Indexed() if not expr.is_Dummy:
                self.symbols[name_of(expr)] = expr
                return parameter(Known(name_of(expr), self.assumption(expr)))
            case sympy.Float():
                return self.decimal(expr)
            case sympy.Piecewise():
                return self._branches(expr.args)
            case sympy.logic.boolalg.Boolean():
                return self._condition(expr)
        if expr is sympy.E:
            return exp(ONE)
        if (function := of_class(expr.func)) and not function.arity_fault(len(expr.args)):
            return self.call(function.name, [*map(self, expr.args)])
        if isinstance(expr, AppliedUndef) and type(type(expr)) is sympy.core.function.UndefinedFunction:
            self.functions[expr.name] = expr.func
            return undefined_call(expr.name, *map(self, expr.args))
        return self.foreign(expr)

    def _condition(self, expr: sympy.Basic) -> Scalar:
        match expr:
            case sympy.Rel():
                return COMPARE[expr.rel_op](*map(self, expr.args))
            case sympy.Not():
                return 1 - truth(self(expr.args[0]))
            case sympy.And():
                return self.conjunction(expr.args, negate=False)
            case sympy.Or():
                return 1 - self.conjunction(expr.args, negate=True)
            case sympy.ITE():
                return self._branches([(expr.args[1], expr.args[0]), (expr.args[2], sympy.true)])
            case sympy.Xor() | sympy.Implies() | sympy.Equivalent():
                return self(expr.to_nnf(simplify=False))
        return ONE if expr is sympy.true else ZERO if expr is sympy.false else truth(self.foreign(expr))

    def conjunction(self, tests: Sequence[sympy.Basic], negate: bool) -> Scalar:
        """Whether all tests hold, or with ``negate`` whether all fail."""
        return all_of([1 - truth(self(test)) if negate else truth(self(test)) for test in tests])

    def _branches(self, pieces: Sequence[Sequence[sympy.Basic]]) -> Scalar:
        if not pieces:
            return self(sympy.nan)
        (then, test), *others = pieces
        condition = truth(self(test))
        if type(condition) is not Poly:
            return self(then) if condition else self._branches(others)
        return choose(condition, self.maybe(lambda: self(then)), self.maybe(lambda: self._branches(others)))

    # A subclass that checks domains takes over the following.

    def assumption(self, symbol: sympy.Symbol) -> Assumption:
        return Assumption.of_symbol(symbol) & self.assumptions.get(name_of(symbol), Assumption())

    def product(self, factors: Sequence[Scalar]) -> Scalar:
        return prod(factors, start=ONE)

    def power(self, base: Scalar, exponent: Scalar) -> Scalar:
        return power(base, exponent)

    def call(self, name: str, args: Sequence[Scalar]) -> Scalar:
        return call(name, *args)

    def maybe(self, branch: Callable[[], Scalar]) -> Scalar:
        """The value of a branch that may not be taken."""
        return branch()

    def decimal(self, number: sympy.Float) -> Scalar:
        return self(sympy.Rational(str(number)))

    def foreign(self, expr: sympy.Basic) -> Scalar:
        is_number = not (expr.free_symbols or expr.atoms(AppliedUndef) or expr is sympy.nan)
        return atom("foreign number" if is_number else "foreign", tag=_Foreign(expr)).value


@cache
def _pattern(form: Callable[..., sympy.Expr], count: int) -> tuple[tuple[sympy.Dummy, ...], sympy.Expr]:
    places = tuple(sympy.Dummy(real=True) for _ in range(count))
    return places, form(*places)


def applied(form: Callable[..., sympy.Expr], *args: Scalar) -> Scalar:
    """A SymPy formula, such as a definition's inverse, at these arguments."""
    places, pattern = _pattern(form, len(args))
    return Reader(values=dict(zip(places, args, strict=True)))(pattern)
