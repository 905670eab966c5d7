"""Rates that compound: keeping ``(1 + g)**30`` in one piece.

Multiplied out, that power has 31 terms, and a present value in two growth rates and two discount rates has
tens of thousands. So where ``1 + g`` is a factor many times over, it becomes an atom G, and g becomes G - 1.
This is only a change of variable: equal values still have equal forms, and so terms still cancel.
"""

from collections import Counter
from math import prod
from typing import NamedTuple

from flint import fmpq

from symrsv.core.budget import watched
from symrsv.core.terms import ONE, ZERO, Apply, Name, Parameter, Term, fold
from symrsv.exact.algebra.polynomial import atom, total
from symrsv.exact.evaluator import Evaluator
from symrsv.model.problem import ROOT, Problem

_MANY_TIMES = 5
"""A lower power is short enough multiplied out, which is how the paper and most people write it."""


class _Line(NamedTuple):
    """``offset + slope*p``, where p is one of the ``parameters``: a source's has one at each end."""

    parameters: frozenset[str]
    offset: fmpq
    slope: fmpq


def keep_factors_whole(evaluator: Evaluator) -> None:
    """Rewrite the parameters that compound. Call this before anything is evaluated."""
    if evaluator.problem.evidence:
        return  # it has been evaluated already
    compiler = evaluator.compile
    for name, slope in _compounding(evaluator.problem).items():
        factor = atom("box", total([ONE, compiler(Parameter(name))({}) * slope])).value
        compiler.rewritten[name] = (factor - ONE) * (1 / slope)


def _compounding(problem: Problem) -> dict[str, fmpq]:
    """The parameters p that occur many times as a factor 1 + k*p, each with its k."""
    lines: dict[str, _Line | None] = {}
    uses: Counter[tuple[str, fmpq]] = Counter()

    def use(line: _Line | None, times: int) -> None:
        if line and line.offset and line.slope:
            uses.update(dict.fromkeys([(name, line.slope / line.offset) for name in line.parameters], times))

    def visit(term: Term, args: list[_Line | None]) -> _Line | None:
        if isinstance(term, Name):
            return lines.get(term.name)
        found = _line(term, args)
        match term:
            case Apply("*" | "inv") if found is None:
                for arg in args:
                    use(arg, 1)
            case Apply("**", (_, fmpq() as exponent)):
                use(args[0], abs(int(exponent)))
        return found

    for node, term in watched(problem.equations.items()):
        lines[node] = fold(term, visit)
    return {name: slope for (name, slope), times in uses.most_common()[::-1] if times >= _MANY_TIMES}


def _line(term: Term, args: list[_Line | None]) -> _Line | None:
    """The term as a line in one parameter, given the same for its arguments."""
    if isinstance(term, fmpq):
        return _Line(frozenset(), term, ZERO)
    if isinstance(term, Parameter):
        return _Line(frozenset([term.name]), ZERO, ONE)
    if not isinstance(term, Apply):
        return None
    is_source = term.op == "if" and term.args[0] == Name(ROOT)
    lines = [arg for arg in args[is_source:] if arg]
    varying = [line for line in lines if line.parameters]
    if len(lines) < len(args) - is_source or not varying:
        return None
    names, offset, slope = varying[0]
    if is_source and all(line[1:] == (offset, slope) for line in varying):
        return _Line(names | varying[-1].parameters, offset, slope)
    if len(varying) == 1 and term.op == "+":
        return _Line(names, sum((line.offset for line in lines), ZERO), slope)
    if len(varying) == 1 and term.op in ("*", "neg"):
        scale = (
            -ONE
            if term.op == "neg"
            else prod((line.offset for line in lines if not line.parameters), start=ONE)
        )
        return _Line(names, offset * scale, slope * scale)
    return None
