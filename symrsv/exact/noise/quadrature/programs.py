"""An integrand as a list of steps, which run on balls or on arrays."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial, reduce
from operator import add, mul
from types import MappingProxyType
from typing import Generic, Protocol, TypeVar

import sympy
from flint import arb, ctx

from symrsv.core.comparisons import RELATIONS
from symrsv.core.floats import NotANumber, ball, power
from symrsv.core.functions import Definition, of_class
from symrsv.core.functions.base import Array
from symrsv.core.functions.logistic import SIGMOID, SOFTPLUS
from symrsv.core.functions.normal import DENSITY
from symrsv.exact.noise.quadrature.features import waves_at_breaks
from symrsv.exact.noise.symbols import DrawQuantile, Variable

Number = TypeVar("Number")


class Arithmetic(Protocol[Number]):
    """What differs between balls and arrays. A truth value is whatever their comparisons give."""

    def constant(self, value: sympy.Basic) -> Number: ...
    def function(self, definition: Definition) -> Callable[..., Number]: ...
    def power(self, base: Number, exponent: Number) -> Number: ...
    def compare(self, relation: str) -> Callable[[Number, Number], Number]: ...
    def select(self, test: Number, then: Number, otherwise: Number) -> Number: ...
    def quantile(self, name: str) -> Callable[..., Number]: ...


class Program(Generic[Number]):
    """Takes the values of ``symbols``. Each distinct part of the expression is worked out once."""

    def __init__(
        self, expr: sympy.Basic, symbols: Sequence[sympy.Basic], arithmetic: Arithmetic[Number]
    ) -> None:
        self._arithmetic, self._symbols = arithmetic, set(symbols)
        self._places = {symbol: place for place, symbol in enumerate(symbols)}
        self._constants: dict[int, sympy.Basic] = {}
        self._steps: list[tuple[int, Callable[..., Number], list[int]]] = []
        self._size = len(symbols)
        self._result = self._place(expr)
        self._blank: dict[int, list[Number]] = {}

    def __call__(self, *values: Number) -> Number:
        if (blank := self._blank.get(ctx.prec)) is None:
            constant = self._arithmetic.constant
            blank = [constant(self._constants.get(place, sympy.S.Zero)) for place in range(self._size)]
            self._blank[ctx.prec] = blank
        registers = [*values, *blank[len(values) :]]
        for place, step, args in self._steps:
            if len(args) == 1:
                registers[place] = step(registers[args[0]])
            elif len(args) == 2:
                registers[place] = step(registers[args[0]], registers[args[1]])
            else:
                registers[place] = step(*[registers[arg] for arg in args])
        return registers[self._result]

    def _place(self, expr: sympy.Basic) -> int:
        if expr not in self._places:
            if expr.free_symbols & self._symbols:
                self._places[expr] = self._compile(expr)
            else:
                self._places[expr], self._constants[self._size] = self._size, expr
                self._size += 1
        return self._places[expr]

    def _step(self, step: Callable[..., Number], *args: int) -> int:
        self._steps.append((self._size, step, list(args)))
        self._size += 1
        return self._size - 1

    def _compile(self, expr: sympy.Basic) -> int:
        arithmetic, place = self._arithmetic, self._place
        if expr.is_Add or expr.is_Mul:
            # Taking the parts in the order of their variables keeps arrays small for as long as can be.
            parts = sorted(
                expr.args,
                key=lambda arg: max((self._places.get(x, -1) for x in arg.free_symbols), default=-1),
            )
            return reduce(lambda a, b: self._step(add if expr.is_Add else mul, a, b), map(place, parts))
        if expr.is_Pow:
            return self._step(arithmetic.power, *map(place, expr.args))
        if isinstance(expr, sympy.Piecewise):
            result = place(sympy.nan)
            for then, test in expr.args[::-1]:
                is_last = test is sympy.true
                result = (
                    place(then)
                    if is_last
                    else self._step(arithmetic.select, place(test), place(then), result)
                )
            return result
        if isinstance(expr, sympy.Rel):
            return self._step(arithmetic.compare(expr.rel_op), *map(place, expr.args))
        if isinstance(expr, sympy.And | sympy.Or):
            connect = mul if isinstance(expr, sympy.And) else lambda a, b: a + b - a * b
            return reduce(lambda a, b: self._step(connect, a, b), map(place, expr.args))
        if isinstance(expr, sympy.Not):
            return self._step(lambda truth: 1 - truth, place(expr.args[0]))
        if isinstance(expr, sympy.ITE):
            return self._step(arithmetic.select, *map(place, expr.args))
        if isinstance(expr, DrawQuantile):
            return self._step(arithmetic.quantile(expr.args[0].name), *map(place, expr.args[1:]))
        if (inner := _softplus_of(expr)) is not None:
            return self._step(arithmetic.function(SOFTPLUS), place(inner))
        if (definition := of_class(expr.func)) is None:
            raise NotANumber
        return self._step(arithmetic.function(definition), *map(place, expr.args))


def _softplus_of(expr: sympy.Basic) -> sympy.Expr | None:
    """x, if the expression is log(1 + exp(x)), which would overflow as it stands."""
    if (
        isinstance(expr, sympy.log)
        and expr.args[0].is_Add
        and isinstance(rest := expr.args[0] - 1, sympy.exp)
    ):
        return rest.args[0]
    return None


class BallArithmetic:
    """Arithmetic at a point. Comparisons go by the middles, so a point always takes one branch."""

    def constant(self, value: sympy.Basic) -> arb:
        return arb.nan() if value.has(sympy.nan, sympy.zoo, sympy.I) else ball(value)

    def function(self, definition: Definition) -> Callable[..., arb]:
        return _OWN_CODE.get(definition) or definition.enclosure or _in_floats(definition.array)

    def power(self, base: arb, exponent: arb) -> arb:
        return power(base, exponent)

    def compare(self, relation: str) -> Callable[[arb, arb], arb]:
        holds = RELATIONS[relation]
        if relation in ("==", "!="):  # numbers that are equal may be rounded differently
            return lambda left, right: arb(int(holds((left - right).contains(0), True)))
        return lambda left, right: arb(int(holds(left.mid(), right.mid())))

    def select(self, test: arb, then: arb, otherwise: arb) -> arb:
        return otherwise if test.is_zero() else then

    def quantile(self, name: str) -> Callable[..., arb]:
        from symrsv.exact.noise.quadrature.arrays import ArrayArithmetic

        return _in_floats(ArrayArithmetic().quantile(name))


def _in_floats(kernel: Callable[..., Array]) -> Callable[..., arb]:
    """A function that has no quick code on balls. This is good enough to find its poles and its growth."""
    import numpy as np

    def rough(*args: arb) -> arb:
        with np.errstate(all="ignore"):
            value = float(kernel(*map(np.float64, args)))
        return arb(value, abs(value) * 1e-14) if np.isfinite(value) else arb.nan()

    return rough


def _sigmoid(x: arb) -> arb:
    small = (-abs(x)).exp()  # which, unlike its reciprocal, stays finite
    return (small if x.mid() < 0 else 1) / (1 + small)


@cache
def _top_of_density(precision: int) -> arb:
    return DENSITY.ball(arb(0))


_OWN_CODE: dict[Definition, Callable[..., arb]] = {
    SIGMOID: _sigmoid,
    DENSITY: lambda x: (x * x * -0.5).exp() * _top_of_density(ctx.prec),
}
"""For the two functions that most integrands are made of."""


Place = Mapping[sympy.Symbol, arb]
"""Where some variables stand."""
NOWHERE: Place = MappingProxyType({})


def on_balls(expr: sympy.Basic, symbol: sympy.Symbol, others: Place = NOWHERE) -> Callable[[arb], arb]:
    return partial(Program(expr, [*others, symbol], BallArithmetic()), *others.values())


def suits_balls(body: sympy.Expr, variable: Variable) -> bool:
    """Whether every function has quick code on balls, and none has more jumps than can be listed."""
    for call in body.atoms(sympy.Function):
        if call.has(variable.symbol) and not isinstance(call, sympy.Piecewise):
            definition = of_class(call.func)
            if definition is None or definition.enclosure is None:
                return False
            if not variable.is_discrete and isinstance(
                call, sympy.floor | sympy.ceiling | sympy.Mod | sympy.frac
            ):
                return False
    return variable.is_discrete or not waves_at_breaks(body)
