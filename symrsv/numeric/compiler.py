"""Equations as NumPy closures, one for each operation.

A function's array code, domain and jumps come from its definition in `core.functions`, and a draw's from
`core.distributions`. Each closure gives a value and, only where a jump further on needs it to settle a tie, a
bound on its rounding error:

>>> from symrsv.numeric.noise import Noise
>>> (cell, code), = compile_equations(sr.Model("Y = 3*X == 0.3").terms, Inputs({}, None))["Y"]
>>> value, _ = code(Scope({"X": (np.array([0.1, 0.2]), EXACT)}, Noise({})))
>>> value
array([1., 0.])
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from itertools import pairwise
from math import prod

import numpy as np
from flint import fmpq

from symrsv.core.budget import check_clock
from symrsv.core.comparisons import RELATIONS
from symrsv.core.distributions import DISTRIBUTIONS
from symrsv.core.functions import NOT_NEGATIVE, POSITIVE, REALS, Definition, definition, find
from symrsv.core.terms import (
    ONE,
    ZERO,
    Apply,
    Call,
    Column,
    Draw,
    Label,
    Name,
    Parameter,
    Term,
    is_comparison,
)
from symrsv.numeric import arithmetic, rounding
from symrsv.numeric.analysis import Cell, Traits, cell, entries
from symrsv.numeric.arithmetic import EXACT, ROUNDING, Number, to_float
from symrsv.numeric.inputs import Inputs
from symrsv.numeric.noise import MEAN, ROW, Array, Gate, Noise, scalar
from symrsv.numeric.scope import Code, Scope, branch, logic, snap

_SLACK = 1e-12
"""By how much a distribution's arguments may miss their rules."""
_DRAW_ROUNDING = 1e-13


def compile_equations(
    equations: Mapping[str, Term], inputs: Inputs, settle_ties: bool = True
) -> dict[str, list[tuple[Cell, Code]]]:
    """Each node's cells, with the code that fills them. It is quicker where rounding may decide ties."""
    compiler = _Compiler(Traits(equations), inputs, settle_ties)
    codes = {}
    # Children go first, since they decide whose rounding errors must be bounded.
    for node in reversed(list(equations)):
        check_clock()
        cells = entries(node, equations[node])[::-1]
        codes[node] = [(key, compiler.code(term, key in compiler.bounded)) for key, term in cells][::-1]
    return dict(reversed(codes.items()))


def snapped(term: Term) -> Term:
    return Apply("snap", (term,))


def difference(left: Term, right: Term) -> Term:
    """``left - right``, which is exactly 0 at a tie."""
    return snapped(left if right == ZERO else Apply("+", (left, Apply("neg", (right,)))))


class _Compiler:
    def __init__(self, traits: Traits, inputs: Inputs, settle_ties: bool) -> None:
        self.traits, self.inputs, self.settle_ties = traits, inputs, settle_ties
        self.bounded: set[Cell] = set()

    def code(self, term: Term, bounded: bool = False) -> Code:
        """The code of a term, which with ``bounded`` gives an error bound too."""
        bounded = bounded and not self.traits.is_whole(term)
        match term:
            case Name():
                key = cell(term)
                if bounded:
                    self.bounded.add(key)
                return lambda scope: scope.values[key]
            case Column(name):
                return self.column(name, bounded)
            case Call():
                return self.call(term, bounded)
            case Draw():
                return self.draw(term, bounded)
            case Apply("+" | "neg"):
                return self.sum(term, bounded)
            case Apply("*", args):
                return self.operation(term, partial(arithmetic.product, bounded=bounded), args, bounded)
            case Apply("snap", (arg,)):
                return partial(snap, self.code(arg, True)) if self.settle_ties else self.code(arg, bounded)
            case Apply("if", (test, then, otherwise)):
                branches = self.code(then, bounded), self.code(otherwise, bounded)
                return partial(branch, self.code(snapped(test)), *branches)
            case Apply("and" | "or" as op, args):
                return partial(logic, op == "and", [self.code(snapped(arg)) for arg in args])
            case Apply(op) if (known := find(op)) and known.condition:
                return self.conditional(term, known, bounded)
            case Apply(op, args):
                function, operands = self.lowered(op, args)
                compute = partial(arithmetic.applied, function, bounded=bounded)
                return self.operation(term, compute, operands, bounded)
        assert not isinstance(term, Parameter)
        return self.constant(term, bounded)

    def lowered(self, op: str, args: Sequence[Term]) -> tuple[Callable[..., Array], Sequence[Term]]:
        """A function on arrays and its operands, which are snapped where it has a jump or a pole."""
        match op, args:
            case "inv", [x]:
                return arithmetic.reciprocal, [x if self.traits.is_positive(x) else snapped(x)]
            case "**", [_, fmpq() as exponent] if exponent.q == 1 and exponent >= 0:
                return arithmetic.power, args
            case "**", [base, _]:
                return arithmetic.power, args if self.traits.is_positive(base) else [*map(snapped, args)]
            case "not", [x]:
                return partial(arithmetic.truth, "=="), [snapped(x)]
            case _, [left, right] if is_comparison(op):
                return partial(arithmetic.truth, op), [difference(left, right)]
            case _ if is_comparison(op):
                links = [Apply(*link) for link in zip(op.split(), pairwise(args), strict=True)]
                return (lambda *truths: reduce(np.multiply, truths)), links
            case "log", [Apply("+", (one, Apply("exp", (x,))) | (Apply("exp", (x,)), one))] if one == ONE:
                return definition("softplus").array, [x]  # which neither overflows nor loses digits
        known = definition(op)
        is_inside = known.domain == REALS or (
            known.domain in (POSITIVE, NOT_NEGATIVE) and self.traits.is_positive(args[0])
        )
        return known.array, args if is_inside and known.shape in ("smooth", "corner") else [
            *map(snapped, args)
        ]

    def conditional(self, term: Apply, known: Definition, bounded: bool) -> Code:
        """A function whose arguments must meet a condition, as those of tan must lie off its poles."""
        assert known.condition is not None
        test = self.code(known.condition(*_places(len(term.args))))
        function, operands = self.lowered(term.op, term.args)

        def compute(args: list[Number]) -> Number:
            value, error = arithmetic.applied(function, args, bounded)
            return np.where(test(_scope_of(args))[0] == 1, value, np.nan), error

        return self.operation(term, compute, operands, bounded=True)

    def operation(
        self, term: Apply, compute: Callable[[list[Number]], Number], operands: Sequence[Term], bounded: bool
    ) -> Code:
        codes = [self.code(operand, bounded) for operand in operands]
        is_gate = term.op == "*" or is_comparison(term.op)

        def run(scope: Scope) -> Number:
            numbers = [code(scope) for code in codes]
            number = compute(numbers)
            if scope.noise.gates is not None and is_gate:
                scope.noise.gates.append(Gate(number[0], [value for value, _ in numbers]))
            if scope.noise.salts is None:
                return number
            return rounding.of_operation(term, self.traits, number, numbers, scope.noise.salts)

        return run

    def sum(self, term: Term, bounded: bool) -> Code:
        constant, parts = _linear_form(term)
        start, weights = to_float(constant), [to_float(weight) for weight, _ in parts]
        codes = [self.code(part, bounded) for _, part in parts]

        def run(scope: Scope) -> Number:
            numbers = [code(scope) for code in codes]
            number = arithmetic.weighted_sum(start, weights, numbers, bounded)
            if scope.noise.salts is None:
                return number
            parts = [
                scalar(start),
                *(weight * value for weight, (value, _) in zip(weights, numbers, strict=True)),
            ]
            return rounding.of_sum(term, self.traits, number, parts, scope.noise.salts)

        return run

    def constant(self, term: fmpq | Label, bounded: bool) -> Code:
        value = scalar(self.inputs.number(term))
        number = value, ROUNDING * abs(value) if bounded else EXACT
        if isinstance(term, Label) or fmpq(*float(value).as_integer_ratio()) == term:
            return lambda scope: number

        def run(scope: Scope) -> Number:
            salts = scope.noise.salts
            return number if salts is None else rounding.of_value(term, self.traits, number, [], salts)

        return run

    def column(self, name: str, bounded: bool) -> Code:
        values, ends = self.inputs.columns[name], self.inputs.ends

        def run(scope: Scope) -> Number:
            every_row = ROW not in scope.noise.scores
            value = values[None] if every_row else values[np.searchsorted(ends, scope.noise[ROW].lower)]
            return value, ROUNDING * np.abs(value) if bounded else EXACT

        return run

    def call(self, term: Call, bounded: bool) -> Code:
        function, codes = self.inputs.functions[term.function], list(map(self.code, term.args))

        def run(scope: Scope) -> Number:
            args, salts = [code(scope)[0] for code in codes], scope.noise.salts
            if salts is not None:
                args = list(map(rounding.steadied, args))
            # The user's function sees only the finite inputs of taken branches.
            shape = np.broadcast_shapes(*map(np.shape, args))
            wanted = scope.reached(shape)
            for arg in args:
                wanted &= np.isfinite(arg)
            value = np.full(shape, np.nan)
            columns = [np.broadcast_to(arg, shape)[wanted] for arg in args]
            value[wanted] = function(columns, int(np.count_nonzero(wanted)))
            return value, 4 * ROUNDING * np.abs(value) if bounded else EXACT

        return run

    def draw(self, term: Draw, bounded: bool) -> Code:
        distribution, slot = DISTRIBUTIONS[term.distribution], term.slot
        places = _places(len(term.args))
        is_settled = all(type(arg) is fmpq for arg in term.args) and not distribution.literal_fault(term.args)
        links = [
            (relation, *sides)
            for test, _ in ([] if is_settled else distribution.rules(*places))
            for relation, sides in zip(test.op.split(), pairwise(test.args), strict=True)
        ]
        # A rule that allows its boundary has slack. The others need their ties settled.
        strict = {left for relation, left, _ in links if relation not in ("<=", ">=")}
        codes = [
            self.code(snapped(arg) if place in strict and not self.traits.is_positive(arg) else arg)
            for place, arg in zip(places, term.args, strict=True)
        ]
        tests = [(relation, self.code(left), self.code(right)) for relation, left, right in links]

        def run(scope: Scope) -> Number:
            args = [code(scope)[0] for code in codes]
            given, valid = _scope_of([(arg, EXACT) for arg in args]), np.array(True)
            for relation, left, right in tests:
                valid = valid & _nearly(relation, left(given)[0], right(given)[0])
            if not (everywhere := valid.all()):
                stand_ins = map(float, distribution.stand_ins(len(args)))
                args = [np.where(valid, arg, other) for arg, other in zip(args, stand_ins, strict=True)]
            if slot == MEAN:
                value = np.asarray(distribution.array_mean(*args), float)
            else:
                value = distribution.array_quantile(scope.noise[slot], *args)
            value = value if everywhere else np.where(valid, value, np.nan)
            shifts = [] if distribution.is_positive else args  # no location can cancel a positive draw
            number = value, _draw_error(value, shifts, scope.noise, slot) if bounded else EXACT
            if scope.noise.salts is None:
                return number
            return rounding.of_value(term, self.traits, number, args, scope.noise.salts)

        return run


def _linear_form(term: Term) -> tuple[fmpq, list[tuple[fmpq, Term]]]:
    """Nested sums and their constant factors as a constant and weighted parts. Constants add up exactly."""
    constant, parts, pending = ZERO, [], [(ONE, term)]
    while pending:
        weight, part = pending.pop()
        if type(part) is fmpq:
            constant += weight * part
        elif isinstance(part, Apply) and part.op in ("+", "neg"):
            pending += [(weight if part.op == "+" else -weight, arg) for arg in part.args]
        elif isinstance(part, Apply) and part.op == "*" and any(type(arg) is fmpq for arg in part.args):
            rest = tuple(arg for arg in part.args if type(arg) is not fmpq) or (ONE,)
            weight = prod((arg for arg in part.args if type(arg) is fmpq), start=weight)
            pending.append((weight, rest[0] if len(rest) == 1 else Apply("*", rest)))
        else:
            parts.append((weight, part))
    return constant, parts


def _places(count: int) -> list[Name]:
    """Names for the arguments of a function or a draw, in which its conditions are written."""
    return [Name("", place) for place in range(count)]


def _scope_of(args: Sequence[Number]) -> Scope:
    """The scope in which `_places` have these values."""
    return Scope({("", place): arg for place, arg in enumerate(args)}, Noise({}))


def _draw_error(value: Array, args: list[Array], noise: Noise, slot: int) -> Array:
    """A bound on a draw's error. Evidence can put a draw at 0, but far in a tail a small value is no tie."""
    is_central = slot == MEAN or np.abs(noise[slot].score) < 5
    return _DRAW_ROUNDING * (np.abs(value) + is_central * sum(map(np.abs, args)))


def _nearly(relation: str, left: Array, right: Array) -> Array:
    if relation == "==":
        return np.abs(left - right) <= _SLACK
    slack = {"<=": _SLACK, ">=": -_SLACK}.get(relation, 0)
    return np.asarray(RELATIONS[relation](left, right + slack * (1 + np.abs(right))))
