"""What can be told of terms without evaluating them."""

from collections.abc import Callable, Iterator, Mapping

from flint import fmpq

from symrsv.core.terms import (
    BRANCHING,
    Apply,
    Call,
    Column,
    Draw,
    Label,
    Name,
    Term,
    is_logical,
    walk,
)
from symrsv.model.problem import ROOT
from symrsv.numeric.distributions import DISCRETE
from symrsv.numeric.noise import MEAN, ROW

Cell = str | tuple[str, int]
"""Where one number is kept: a node, or an entry of a vector node."""

_NANOSECONDS = {
    "Poisson": 100,
    "Binomial": 100,
    "Gamma": 700,
    "Phi": 15,
    "erf": 15,
    "**": 4,
    "sin": 8,
    "cos": 8,
}
_NANOSECONDS |= dict.fromkeys(("exp", "log", "tanh", "sigmoid", "sqrt", "inv", "if"), 2)
_CALL_NANOSECONDS = 1000
"""A guess, between a NumPy function and a fitted forest."""


def cell(name: Name) -> Cell:
    return name.name if name.member is None else (name.name, name.member)


def entries(node: str, equation: Term) -> list[tuple[Cell, Term]]:
    if isinstance(equation, Apply) and equation.op == "vector":
        return [((node, member), term) for member, term in enumerate(equation.args)]
    return [(node, equation)]


def slots(term: Term) -> Iterator[int]:
    """The noise that the term reads itself."""
    for part in walk(term):
        if isinstance(part, Column):
            yield ROW
        elif isinstance(part, Draw) and part.slot != MEAN:
            yield part.slot


def nanoseconds(term: Term) -> float:
    """About how long one element of the term takes."""
    total = 0.0
    for part in walk(term):
        match part:
            case Call():
                total += _CALL_NANOSECONDS
            case Apply(op):
                total += _NANOSECONDS.get(op, 0.5)
            case Draw(distribution):
                total += _NANOSECONDS.get(distribution, 2)
            case Name():
                total += 1
    return total


def averaged(term: Term) -> Term:
    """A term with the same expectation: each draw in which it is linear becomes that draw's mean."""
    match term:
        case Draw(distribution, args):
            return Draw(distribution, args, MEAN)
        case Apply("+" | "*" | "neg" as op, args):
            return Apply(op, tuple(map(averaged, args)))
        case Apply("if", (condition, then, otherwise)):
            return Apply("if", (condition, averaged(then), averaged(otherwise)))
    return term


def degree(term: Term, of_leaf: Callable[[Term], int]) -> int:
    """0 for a constant, 1 for an affine term and 2 for any other, given the same for names and noise.

    A draw that ``of_leaf`` gives degree 1 is a variable as its normal score.
    """
    if not isinstance(term, BRANCHING):
        return 0 if isinstance(term, fmpq | Label) else of_leaf(term)
    degrees = [degree(arg, of_leaf) for arg in term.args]
    match term:
        case Apply("+" | "neg" | "vector" | "snap"):
            return max(degrees)
        case Apply("*"):
            return min(2, sum(degrees))
        case Apply("if") if not degrees[0]:
            return max(degrees)
        case Draw("Normal"):
            return min(2, max(degrees[0], degrees[1] + of_leaf(term)))
        case Draw() if of_leaf(term):
            return 2
    return 2 * any(degrees)


class Traits:
    """Which terms are surely whole numbers, and which surely positive. Neither needs its rounding watched."""

    def __init__(self, equations: Mapping[str, Term]) -> None:
        self._whole: set[Cell] = {ROOT}
        self._positive: set[Cell] = set()
        for node, equation in equations.items():
            for key, term in entries(node, equation):
                if self.is_whole(term):
                    self._whole.add(key)
                if self.is_positive(term):
                    self._positive.add(key)

    def is_whole(self, term: Term) -> bool:
        match term:
            case Name():
                return cell(term) in self._whole
            case Draw(distribution, _, slot):
                return distribution in DISCRETE and slot != MEAN
            case Apply("if", (_, *args)) | Apply("+" | "*" | "neg" | "abs" | "min" | "max", args):
                return all(map(self.is_whole, args))
            case Apply("**", (base, fmpq() as exponent)):
                return exponent.q == 1 and exponent >= 0 and self.is_whole(base)
            case Apply(op):
                return op in ("floor", "ceil", "sign") or is_logical(op)
        return isinstance(term, Label) or (type(term) is fmpq and term.q == 1)

    def is_positive(self, term: Term) -> bool:
        match term:
            case Name():
                return cell(term) in self._positive
            case Apply("if", (_, *args)) | Apply("*" | "inv" | "sqrt" | "min", args):
                return all(map(self.is_positive, args))
            case Apply("+", args):
                others = [arg for arg in args if not _is_square_or_size(arg)]
                return bool(others) and all(map(self.is_positive, others))
            case Apply(name) | Draw(name):
                return name in ("exp", "sigmoid", "Phi", "pi", "LogNormal", "Exponential", "Gamma")
        return type(term) is fmpq and term > 0


def _is_square_or_size(term: Term) -> bool:
    return isinstance(term, Apply) and (term.op == "abs" or (term.op == "**" and term.args[1] == fmpq(2)))
