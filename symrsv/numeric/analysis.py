"""What can be told of terms without evaluating them."""

from collections.abc import Container, Iterator, Mapping
from functools import lru_cache

from flint import fmpq

from symrsv.core.distributions import DISTRIBUTIONS
from symrsv.core.distributions.definition import located
from symrsv.core.distributions.normal import STANDARD_NORMAL
from symrsv.core.functions import find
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
    is_random,
    walk,
)
from symrsv.exact.degree import degree
from symrsv.model.problem import ROOT, Problem
from symrsv.numeric.noise import MEAN, ROW, scalar

Cell = str | tuple[str, int]
"""Where one number is kept: a node, or an entry of a vector node."""

_CALL_NANOSECONDS = 1000
"""A guess, between a NumPy function and a fitted forest."""
_OPERATOR_NANOSECONDS = {"**": 4, "inv": 2, "if": 2}
_TEST_NANOSECONDS, _TEST_OPERATIONS = 4, 6
"""A test bounds the rounding errors of its sides, and settles its ties."""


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


def operations(term: Term) -> int:
    """About how many calls of NumPy the term takes."""
    parts = [part for part in walk(term) if isinstance(part, BRANCHING)]
    tests = sum(len(part.op.split()) for part in parts if isinstance(part, Apply) and is_logical(part.op))
    return len(parts) + _TEST_OPERATIONS * tests


def nanoseconds(term: Term) -> float:
    """About how long one element of the term takes."""
    total = 0.0
    for part in walk(term):
        match part:
            case Call():
                total += _CALL_NANOSECONDS
            case Apply(op):
                total += _function_nanoseconds(op)
            case Draw(distribution):
                total += DISTRIBUTIONS[distribution].standard.nanoseconds
            case Name():
                total += 1
    return total


@lru_cache(maxsize=1024)
def _function_nanoseconds(op: str) -> float:
    function = find(op)
    if is_logical(op):
        return _TEST_NANOSECONDS * len(op.split())
    if function is None:
        return _OPERATOR_NANOSECONDS.get(op, 0.5)
    if function.kernel is None:
        return 100  # whatever special function SciPy has for it
    if isinstance(function.kernel, str) and function.kernel.startswith("scipy"):
        return 15
    return 2 if function.shape == "smooth" else 0.5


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


def score_degrees(equations: Mapping[str, Term], variables: Container[int]) -> dict[str, int | None]:
    """Each node's degree in the scores of these slots, or None if it is no polynomial in them."""
    degrees: dict[str, int | None] = {}

    def of_leaf(leaf: Term) -> int | None:
        if isinstance(leaf, Name):
            return degrees.get(leaf.name, 0 if leaf.name == ROOT else None)
        if not isinstance(leaf, Draw):
            return None if ROW in variables else 0
        distribution = DISTRIBUTIONS[leaf.distribution]
        args, own = [degree(arg, of_leaf) for arg in leaf.args], int(leaf.slot in variables)
        if distribution.standard is STANDARD_NORMAL and distribution.from_standard is located:
            location, scale = args
            return None if location is None or scale is None else max(location, scale + own)
        return None if own or any(arg != 0 for arg in args) else 0

    for node, term in equations.items():
        plain = term.args[0] if isinstance(term, Apply) and term.op == "snap" else term
        degrees[node] = degree(plain, of_leaf)
    return degrees


def has_continuous_noise(problem: Problem) -> bool:
    draws = (part for part in problem.subterms() if isinstance(part, Draw))
    return any(not DISTRIBUTIONS[draw.distribution].is_discrete for draw in draws)


def is_discrete(problem: Problem) -> bool:
    """Whether the model has no continuous noise and no smooth function, so that its values tend to repeat."""
    functions = (find(part.op) for part in problem.subterms() if isinstance(part, Apply))
    is_smooth = any(function and function.shape not in ("corner", "jump") for function in functions)
    return not is_smooth and not has_continuous_noise(problem)


def is_linear(problem: Problem) -> bool:
    """Whether each equation that the change reaches is linear, with noise that is only added."""
    degrees: dict[str, int] = {}

    def of_leaf(leaf: Term) -> int | None:
        if isinstance(leaf, Draw):
            return 1 if all(degree(arg, of_leaf) == 0 for arg in leaf.args) else None
        return degrees.get(leaf.name, 1) if isinstance(leaf, Name) else 1

    for node, term in problem.equations.items():
        if node not in problem.parents:
            degrees[node] = int(degree(term, of_leaf) != 0)
        elif (problem.reads[node] != (ROOT,) or is_random(term)) and degree(term, of_leaf) not in (0, 1):
            return False
    return True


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
                return DISTRIBUTIONS[distribution].is_discrete and slot != MEAN
            case Apply("if", (_, *args)) | Apply("+" | "*" | "neg", args):
                return all(map(self.is_whole, args))
            case Apply("**", (base, fmpq() as exponent)):
                return exponent.q == 1 and exponent >= 0 and self.is_whole(base)
            case Apply(op):
                function = find(op)
                return function.is_whole if function else is_logical(op)
        return isinstance(term, Label) or (type(term) is fmpq and term.q == 1)

    def is_positive(self, term: Term) -> bool:
        match term:
            case Name():
                return cell(term) in self._positive
            case Apply("if", (_, *args)) | Apply("*" | "inv", args):
                return all(map(self.is_positive, args))
            case Apply("+", args):
                others = [arg for arg in args if not _is_never_negative(arg)]
                return bool(others) and all(map(self.is_positive, others))
            case Apply("**", (base, _)):
                return self.is_positive(base)
            case Apply(op) if function := find(op):
                return _is_never_negative(term) and not function.range.holds(scalar(0))
            case Draw(distribution):
                return DISTRIBUTIONS[distribution].is_positive
        return type(term) is fmpq and term > 0


def _is_never_negative(term: Term) -> bool:
    if not isinstance(term, Apply):
        return False
    if function := find(term.op):
        return bool(function.range.low >= 0)
    return term.op == "**" and term.args[1] == fmpq(2)
