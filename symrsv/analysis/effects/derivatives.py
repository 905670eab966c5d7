"""Partial derivatives of terms without noise.

Where a term has a corner or a jump, its derivative holds ``0/gap``. That adds nothing, but it is undefined
just where the gap closes, so an evaluator refuses that point as it would any division by 0.
"""

from collections.abc import Callable, Container, Sequence
from functools import cache
from itertools import pairwise

import sympy
from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.distributions import DISTRIBUTIONS
from symrsv.core.functions import Definition, definition, find
from symrsv.core.functions.corners import ABS, SIGN
from symrsv.core.terms import (
    BRANCHING,
    ONE,
    ZERO,
    Apply,
    Call,
    Draw,
    Name,
    Term,
    apply,
    is_comparison,
    is_logical,
    names,
    rename,
    walk,
)
from symrsv.errors import NotApplicable
from symrsv.model.values import ValueReader


class Jump(Exception):
    """The term jumps at a place that depends on noise, so its slope elsewhere says nothing of its mean."""


def minus(left: Term, right: Term) -> Term:
    return apply("+", left, apply("neg", right))


def _times(*factors: Term) -> Term:
    return ZERO if ZERO in factors else apply("*", *factors)


def _plus(*addends: Term) -> Term:
    return apply("+", *[addend for addend in addends if addend != ZERO])


def _away_from_zero(gap: Term) -> Term:
    return Apply("*", (ZERO, Apply("inv", (gap,))))


@cache
def _slope_of(function: Definition, place: int, count: int) -> tuple[list[str], Term]:
    """SymPy's derivative in one argument, and the names that the arguments have in it."""
    derivative = function.derivative(place, count)
    inputs = [sympy.Symbol(f"x{number}", real=True) for number in range(count)]
    if derivative.has(sympy.Derivative, sympy.DiracDelta):
        raise NotApplicable(f"The selection gradient needs slopes, and that of {function.name} is not known.")
    return [x.name for x in inputs], ValueReader().term(derivative(*inputs), f"The slope of {function.name}")


def _chain(function: Definition, args: Sequence[Term], place: int) -> Term:
    inputs, slope = _slope_of(function, place, len(args))
    return rename(slope, lambda name: args[inputs.index(name.name)])


class PartialName(str):
    """The name of an undefined function's derivative in one argument. It equals no name of the user's."""

    def __eq__(self, other: object) -> bool:
        return type(other) is PartialName and super().__eq__(other)

    __hash__ = str.__hash__


def partial_name(function: str, place: int) -> str:
    return PartialName(f"{function}, by argument {place + 1}")


def is_smooth(term: Term, name: str) -> bool:
    """Whether the name stays out of every test and every function with a corner."""
    for part in walk(term):
        if isinstance(part, Apply) and (
            is_logical(part.op)
            or part.op == "if"
            or ((found := find(part.op)) and found.shape in ("corner", "jump"))
        ):
            tested = part.args[0] if part.op == "if" else part
            if name in names(tested):
                return False
    return True


def derivative(term: Term, name: str, is_random: Callable[[Term], bool]) -> Term:
    def flat(step: Term, gaps: list[Term]) -> Term:
        """The derivative of a step, which jumps where one of the gaps is 0."""
        if is_random(step):
            raise Jump
        return _plus(*map(_away_from_zero, gaps))

    def of_test(test: Term) -> Term:
        if name not in names(test):
            return ZERO
        is_truth = isinstance(test, Apply) and is_logical(test.op)
        return of(test) if is_truth else flat(test, [test])

    def of(term: Term) -> Term:
        spend(3)
        if not isinstance(term, BRANCHING):
            return ONE if term == Name(name) else ZERO
        args = term.args
        if isinstance(term, Call):
            return _plus(
                *(_times(Call(partial_name(term.function, i), args), of(x)) for i, x in enumerate(args))
            )
        if not isinstance(term, Apply) or name not in names(term):
            return ZERO
        match term.op:
            case "+":
                return _plus(*map(of, args))
            case "*":
                return _plus(*(_times(*args[:i], of(x), *args[i + 1 :]) for i, x in enumerate(args)))
            case "**":
                base, exponent = args
                in_base = _times(exponent, Apply("**", (base, minus(exponent, ONE))), of(base))
                return _plus(in_base, _times(term, apply("log", base), of(exponent)))
            case "if":
                return _plus(of_test(args[0]), Apply("if", (args[0], of(args[1]), of(args[2]))))
            case "neg":
                return _times(-ONE, of(args[0]))
            case "inv":
                return _times(-ONE, term, term, of(args[0]))
            case "min" | "max":
                first, rest = args[0], Apply(term.op, args[1:]) if len(args) > 2 else args[1]
                wins = Apply("<" if term.op == "min" else ">", (first, rest))
                return _plus(_away_from_zero(minus(first, rest)), Apply("if", (wins, of(first), of(rest))))
            case "and" | "or" | "not":
                return _plus(*map(of_test, args))
            case op if is_comparison(op):
                return flat(term, [minus(*pair) for pair in pairwise(args)])
        return of_call(term, definition(term.op))

    def of_call(call: Apply, function: Definition) -> Term:
        args = call.args
        if function.shape == "jump":
            return flat(call, [args[0] if function is SIGN else minus(args[0], Apply("floor", args[:1]))])
        if function.shape == "corner" and function is not ABS:
            inputs = sympy.symbols(f"x:{len(args)}")
            spelled = ValueReader().term((function.expansion or function.form)(*inputs), function.name)
            if isinstance(spelled, Apply) and spelled.op == call.op:
                raise NotApplicable(f"The selection gradient needs slopes, and {function.name} has a corner.")
            return of(rename(spelled, lambda name: args[int(name.name[1:])]))
        inner = {place: slope for place, arg in enumerate(args) if (slope := of(arg)) != ZERO}
        corner = _away_from_zero(args[0]) if function is ABS else ZERO
        return _plus(
            corner, *(_times(_chain(function, args, place), slope) for place, slope in inner.items())
        )

    return of(term)


def is_binary(term: Term, binary: Container[str]) -> bool:
    """Whether the term is 0 or 1 by its form, given that the ``binary`` nodes are."""
    match term:
        case Name(name):
            return name in binary
        case Apply("if", (_, *parts)) | Apply("*" | "min" | "max", parts):
            return all(is_binary(part, binary) for part in parts)
        case Apply("+", (first, Apply("neg", (part,)))):
            return first == ONE and is_binary(part, binary)
        case Apply(op):
            return is_logical(op)
        case Draw(distribution, args):
            found = DISTRIBUTIONS[distribution]
            stand_ins = [
                sympy.Rational(int(x.p), int(x.q)) if isinstance(x, fmpq) else sympy.Dummy() for x in args
            ]
            return found.is_discrete and tuple(found.support(*stand_ins)) == (0, 1)
    return term in (ZERO, ONE)
