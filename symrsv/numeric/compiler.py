"""Equations as NumPy closures. No text is generated or run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from math import prod

import numpy as np
from flint import fmpq

from symrsv.core.domains import RELATIONS, conditions, literal_fault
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
from symrsv.errors import ModelError
from symrsv.model.problem import Population
from symrsv.numeric import arithmetic
from symrsv.numeric.analysis import Cell, Traits, cell, entries
from symrsv.numeric.arithmetic import EXACT, FUNCTIONS, ROUNDING, Number, to_float, undefined_with
from symrsv.numeric.distributions import MEANS, QUANTILES
from symrsv.numeric.noise import MEAN, ROW, Array, Noise

_SLACK = 1e-12
"""By how much a distribution's arguments may miss their conditions."""
_DRAW_ROUNDING = 1e-13
_FIRST_LABEL = 2.0**45 + 12345
_SNAPPED_ARGUMENTS = {"DiscreteUniform": 2, "Binomial": 1, "Exponential": 1, "Gamma": 2}


@dataclass(slots=True)
class Scope:
    """What one equation sees."""

    values: dict[Cell, Number]
    noise: Noise
    guards: list[Array] = field(default_factory=list)
    """Where the enclosing branches are taken."""


Code = Callable[[Scope], Number]


class Inputs:
    """What equations read beside nodes and noise: the user's functions, categories and the population."""

    def __init__(self, functions: Mapping[str, Callable[..., Array]], population: Population | None) -> None:
        self.functions = functions
        self.labels: dict[str, float] = {}
        counts = np.array([float(share) for share in population.shares] if population else [1])
        self.shares = counts / counts.sum()
        """Each row's probability."""
        self.ends = np.cumsum(counts) / counts.sum()
        self.columns = {
            name: np.array([self.number(value) for value in values])
            for name, values in (population.columns.items() if population else ())
        }

    def number(self, constant: fmpq | Label) -> float:
        """A constant as a float. Categories get whole numbers of their own."""
        if isinstance(constant, Label):
            return self.labels.setdefault(constant.text, _FIRST_LABEL + len(self.labels))
        return to_float(constant)

    def show(self, value: float) -> str:
        return next((f'"{text}"' for text, code in self.labels.items() if code == value), f"{value:.12g}")


def compile_equations(equations: Mapping[str, Term], inputs: Inputs) -> dict[str, list[tuple[Cell, Code]]]:
    """Each node's cells, with the code that fills them."""
    compiler = _Compiler(Traits(equations), inputs)
    codes = {}
    # Children go first, since they decide whose rounding errors must be bounded.
    for node in reversed(list(equations)):
        cells = entries(node, equations[node])[::-1]
        codes[node] = [(key, compiler.code(term, key in compiler.bounded)) for key, term in cells][::-1]
    return dict(reversed(codes.items()))


def snapped(term: Term) -> Term:
    return Apply("snap", (term,))


def difference(left: Term, right: Term) -> Term:
    """``left - right``, which is exactly 0 at a tie."""
    return snapped(left if right == ZERO else Apply("+", (left, Apply("neg", (right,)))))


class _Compiler:
    def __init__(self, traits: Traits, inputs: Inputs) -> None:
        self.traits, self.inputs = traits, inputs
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
                factors = [self.code(arg, bounded) for arg in args]
                return lambda scope: arithmetic.product([factor(scope) for factor in factors], bounded)
            case Apply("snap", (arg,)):
                return self.snap(self.code(arg, True))
            case Apply("if", (test, then, otherwise)):
                return _branch(
                    self.code(snapped(test)), self.code(then, bounded), self.code(otherwise, bounded)
                )
            case Apply("and" | "or" as op, args):
                return _logic(op == "and", [self.code(snapped(arg)) for arg in args])
            case Apply(op, args):
                function, operands = self.lowered(op, args)
                codes = [self.code(operand, bounded) for operand in operands]
                return lambda scope: arithmetic.applied(function, [code(scope) for code in codes], bounded)
        assert not isinstance(term, Parameter)
        value = np.float64(self.inputs.number(term))
        number = value, ROUNDING * abs(value) if bounded else EXACT
        return lambda scope: number

    def lowered(self, op: str, args: Sequence[Term]) -> tuple[Callable[..., Array], Sequence[Term]]:
        """A function and its operands, snapped where it has a jump or a pole."""
        match op, args:
            case "log", [Apply("+", (one, Apply("exp", (x,))) | (Apply("exp", (x,)), one))] if one == ONE:
                return FUNCTIONS["softplus"], [x]
            case "log" | "sqrt" | "inv", [x]:
                return FUNCTIONS[op], [self.near_zero(x)]
            case "floor" | "ceil" | "sign", [x]:
                return FUNCTIONS[op], [snapped(x)]
            case "tan", [x]:
                return np.multiply, [Apply("sin", (x,)), Apply("inv", (Apply("cos", (x,)),))]
            case "**", [base, fmpq() as exponent] if exponent.q == 1 and exponent >= 0:
                return FUNCTIONS[op], args
            case "**", [base, exponent]:
                return FUNCTIONS[op], args if self.traits.is_positive(base) else [
                    snapped(base),
                    snapped(exponent),
                ]
            case "not", [x]:
                return FUNCTIONS["=="], [snapped(x)]
            case "min" | "max", _:
                return (lambda *values: reduce(FUNCTIONS[op], values)), args
            case _, [left, right] if is_comparison(op):
                return FUNCTIONS[op], [difference(left, right)]
            case _ if is_comparison(op):
                links = [Apply(*link) for link in zip(op.split(), pairwise(args), strict=True)]
                return (lambda *truths: prod(truths)), links
        return FUNCTIONS[op], args

    def near_zero(self, term: Term) -> Term:
        return term if self.traits.is_positive(term) else snapped(term)

    @staticmethod
    def snap(code: Code) -> Code:
        def run(scope: Scope) -> Number:
            number = code(scope)
            value = arithmetic.snap(number)
            return number if number[1] is EXACT else (value, number[1] * (value != np.rint(value)))

        return run

    def sum(self, term: Term, bounded: bool) -> Code:
        """Nested sums and their constant factors as one weighted sum, whose constants add up exactly."""
        constant, weights, codes = ZERO, [], []
        pending = [(ONE, term)]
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
                weights.append(to_float(weight))
                codes.append(self.code(part, bounded))
        start = to_float(constant)
        return lambda scope: arithmetic.weighted_sum(start, weights, [code(scope) for code in codes], bounded)

    def column(self, name: str, bounded: bool) -> Code:
        values, ends = self.inputs.columns[name], self.inputs.ends

        def run(scope: Scope) -> Number:
            whole_population = scope.noise.weights is not None
            value = (
                values[None] if whole_population else values[np.searchsorted(ends, scope.noise[ROW].lower)]
            )
            return value, ROUNDING * np.abs(value) if bounded else EXACT

        return run

    def call(self, term: Call, bounded: bool) -> Code:
        function, codes = self.inputs.functions[term.function], list(map(self.code, term.args))

        def run(scope: Scope) -> Number:
            args = [code(scope)[0] for code in codes]
            # The user's function sees only the finite inputs of taken branches.
            shape = np.broadcast_shapes(*map(np.shape, args))
            wanted = np.ones(shape, bool)
            for arg in args:
                wanted &= np.isfinite(arg)
            if scope.guards:
                wanted &= _somewhere(reduce(np.logical_and, scope.guards), shape)
            value = np.full(shape, np.nan)
            if count := int(np.count_nonzero(wanted)):
                columns = [np.broadcast_to(arg, shape)[wanted] for arg in args]
                value[wanted] = _checked_call(term.function, function, columns, count)
            return value, 4 * ROUNDING * np.abs(value) if bounded else EXACT

        return run

    def draw(self, term: Draw, bounded: bool) -> Code:
        name, slot = term.distribution, term.slot
        jumps = _SNAPPED_ARGUMENTS.get(name, 0)
        codes = [self.code(snapped(arg) if place < jumps else arg) for place, arg in enumerate(term.args)]
        settled = all(type(arg) is fmpq for arg in term.args) and not literal_fault(name, term.args)
        places = [Name("", place) for place in range(len(codes))]
        tests = [
            (relation, self.code(left), self.code(right))
            for test, _ in ([] if settled else conditions(name, places))
            for relation, (left, right) in zip(test.op.split(), pairwise(test.args), strict=True)
        ]

        def run(scope: Scope) -> Number:
            args = [code(scope)[0] for code in codes]
            given = Scope(
                {cell(place): (arg, EXACT) for place, arg in zip(places, args, strict=True)}, scope.noise
            )
            valid = np.True_
            for relation, left, right in tests:
                valid = valid & _nearly(relation, left(given)[0], right(given)[0])
            if not (everywhere := valid.all()):
                args = [np.where(valid, arg, np.nan) for arg in args]
            value = MEANS[name](*args) if slot == MEAN else QUANTILES[name](scope.noise[slot], *args)
            value = value if everywhere else np.where(valid, value, np.nan)
            return value, _DRAW_ROUNDING * sum(map(np.abs, [value, *args])) if bounded else EXACT

        return run


def _nearly(relation: str, left: Array, right: Array) -> Array:
    if relation == "==":
        return np.abs(left - right) <= _SLACK
    slack = {"<=": _SLACK, ">=": -_SLACK}.get(relation, 0)
    return RELATIONS[relation](left, right + slack * (1 + np.abs(right)))


def _guarded(code: Code, scope: Scope, taken: Array) -> Number:
    scope.guards.append(taken)
    number = code(scope)
    scope.guards.pop()
    return number


def _branch(test: Code, then: Code, otherwise: Code) -> Code:
    def run(scope: Scope) -> Number:
        condition = test(scope)[0]
        taken = condition != 0
        if taken.ndim == 0:
            value, error = then(scope) if taken else otherwise(scope)
        else:
            branches = _guarded(then, scope, taken), _guarded(otherwise, scope, ~taken)
            value, error = arithmetic.choose(taken, *branches)
        return undefined_with(value, condition), error

    return run


def _logic(is_and: bool, operands: Sequence[Code]) -> Code:
    def run(scope: Scope) -> Number:
        undecided, undefined = np.True_, np.False_
        for operand in operands:
            value = _guarded(operand, scope, undecided)[0]
            if (gaps := np.isnan(value)).any():
                undefined = undefined | (undecided & gaps)
            undecided = undecided & (value != 0 if is_and else value == 0)
        value = (undecided if is_and else ~undecided).astype(float)
        return np.where(undefined, np.nan, value) if undefined.any() else value, EXACT

    return run


def _somewhere(mask: Array, shape: tuple[int, ...]) -> Array:
    """For each place in ``shape``, whether the mask holds anywhere that the place is broadcast to."""
    mask = mask.any(axis=tuple(range(mask.ndim - len(shape))))
    return mask.any(axis=tuple(axis for axis in range(-mask.ndim, 0) if shape[axis] == 1), keepdims=True)


def _checked_call(name: str, function: Callable[..., Array], columns: list[Array], count: int) -> Array:
    advice = (
        f"It must take {len(columns)} NumPy arrays, one an argument, and return one number for each place."
    )
    try:
        result = np.asarray(function(*columns))
        if np.iscomplexobj(result):
            result = np.where(result.imag == 0, result.real, np.nan)
        result = result.astype(float, copy=False)
    except Exception as problem:
        raise ModelError(
            f"The function {name} failed ({type(problem).__name__}: {problem}). {advice}"
        ) from problem
    # One number back from many places is most often a reduction, such as np.max([a, b]).
    if result.size != count and (result.ndim or not _is_constant(function, columns, result)):
        raise ModelError(f"The function {name} gave shape {result.shape} for {count} places. {advice}")
    return np.where(np.isfinite(result), result, np.nan).reshape(-1)


def _is_constant(function: Callable[..., Array], columns: list[Array], result: Array) -> bool:
    places = {int(pick(column)) for column in columns for pick in (np.argmin, np.argmax)}
    return all(function(*(column[[place]] for column in columns)) == result for place in places)
