"""Partial derivatives of terms without noise.

Where a term has a corner or a jump, its derivative holds ``0/gap``. That adds nothing, but it is undefined
just where the gap closes, so an evaluator refuses that point as it would any division by 0.
"""

from collections.abc import Callable, Container
from itertools import pairwise

from flint import fmpq

from symrsv.core.budget import spend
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
    walk,
)

_HALF, _TWO = fmpq(1, 2), fmpq(2)
_PI = Apply("pi", ())
_STEPS = ("and", "or", "not", "sign", "floor", "ceil")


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


def _bell(x: Term, width: fmpq) -> Term:
    """exp(-x²/width) / sqrt(width·π)"""
    return _times(apply("exp", _times(-1 / width, x, x)), apply("**", _times(width, _PI), -_HALF))


_SLOPES: dict[str, Callable[[Term], Term]] = {
    "neg": lambda x: -ONE,
    "inv": lambda x: apply("neg", apply("**", x, -_TWO)),
    "exp": lambda x: apply("exp", x),
    "log": lambda x: apply("inv", x),
    "sqrt": lambda x: _times(_HALF, apply("**", x, -_HALF)),
    "sin": lambda x: apply("cos", x),
    "cos": lambda x: apply("neg", apply("sin", x)),
    "tan": lambda x: apply("**", apply("cos", x), -_TWO),
    "tanh": lambda x: minus(ONE, apply("**", apply("tanh", x), _TWO)),
    "sigmoid": lambda x: _times(apply("sigmoid", x), minus(ONE, apply("sigmoid", x))),
    "erf": lambda x: _times(_TWO, _bell(x, ONE)),
    "Phi": lambda x: _bell(x, _TWO),
    "abs": lambda x: _plus(apply("sign", x), _away_from_zero(x)),
}


def partial_name(function: str, place: int) -> str:
    """The name of an undefined function's derivative in one argument. No user's name has a line break."""
    return f"{function}\n{place}"


def is_smooth(term: Term, name: str) -> bool:
    """Whether the name stays out of every test and every function with a corner."""
    for part in walk(term):
        if isinstance(part, Apply) and (
            is_comparison(part.op) or part.op in (*_STEPS, "if", "abs", "min", "max")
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
            case "min" | "max":
                first, rest = args[0], Apply(term.op, args[1:]) if len(args) > 2 else args[1]
                wins = Apply("<" if term.op == "min" else ">", (first, rest))
                return _plus(_away_from_zero(minus(first, rest)), Apply("if", (wins, of(first), of(rest))))
            case "and" | "or" | "not":
                return _plus(*map(of_test, args))
            case "sign":
                return flat(term, [args[0]])
            case "floor" | "ceil":
                return flat(term, [minus(term, args[0])])
            case op if is_comparison(op):
                return flat(term, [minus(*pair) for pair in pairwise(args)])
        return _times(_SLOPES[term.op](args[0]), of(args[0]))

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
            return (
                distribution == "Bernoulli"
                or (distribution, len(args)) == ("Categorical", 2)
                or (distribution, args[0]) == ("Binomial", ONE)
                or (distribution, args) == ("DiscreteUniform", (ZERO, ONE))
            )
    return term in (ZERO, ONE)
