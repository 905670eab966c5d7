"""What is known of symbolic parameters: the user's assumptions, and that a draw's arguments are valid."""

from fractions import Fraction
from math import inf
from typing import NamedTuple

from symrsv.core.domains import conditions
from symrsv.core.terms import ZERO, Apply, Draw, Parameter, is_comparison, is_random, walk
from symrsv.exact.algebra.bounds import Interval
from symrsv.model.question import Question


class Range(NamedTuple):
    ends: Interval
    never_zero: bool = False


ANY_REAL = Range((-inf, inf))


def parameter_ranges(question: Question) -> dict[str, Range]:
    zero, ranges = Fraction(0), {}
    for name in question.symbols.keys() & set(question.outline.parameters):
        symbol = question.symbols[name]
        ends = zero if symbol.is_nonnegative else -inf, zero if symbol.is_nonpositive else inf
        ranges[name] = Range(ends, bool(symbol.is_nonzero))
    equations = question.problem.equations.values() if question.outline.parameters else ()
    parts = [part for term in equations for part in walk(term)]
    # A model that tests a parameter may be guarding against its invalid values.
    tests = [
        part for part in parts if isinstance(part, Apply) and is_comparison(part.op) and not is_random(part)
    ]
    tested = {part.name for test in tests for part in walk(test) if isinstance(part, Parameter)}

    def at_least_zero(name: str, high: Fraction | float = inf, strict: bool = False) -> None:
        if name not in tested:
            (_, known_high), known_strict = ranges.get(name, ANY_REAL)
            ranges[name] = Range((zero, min(high, known_high)), strict or known_strict)

    for draw in (part for part in parts if isinstance(part, Draw)):
        for test, _ in conditions(draw.distribution, draw.args):
            match test.op, test.args:
                case "<= <=", (_, Parameter(name), _):
                    at_least_zero(name, Fraction(1))
                case (">=" | ">", (Parameter(name), _)):
                    at_least_zero(name, strict=test.op == ">")
                case "<=", (low, Parameter(name)) if low == ZERO:
                    at_least_zero(name)
    return ranges
