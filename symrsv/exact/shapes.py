"""Reads a model's equations for the shapes that the user gave to sums, so that results can keep them."""

from dataclasses import dataclass, replace

from symrsv.core.functions import find
from symrsv.core.terms import ZERO, Apply, Name, is_comparison, walk
from symrsv.exact.algebra.polynomial import Poly, Scalar, is_constant, is_noisy, split
from symrsv.exact.algebra.spelling import Spelling
from symrsv.exact.ranges import Ranges
from symrsv.exact.sketch import Sketch
from symrsv.model.problem import ROOT, Problem

_MOST_PARTS = 1_000  # of a model whose formulas someone may read


@dataclass(frozen=True)
class Shapes:
    """Gives the `Spelling` when called, which is only once a formula is written."""

    problem: Problem | None
    ranges: Ranges

    def __call__(self) -> Spelling:
        if not (problem := self._small_problem()):
            return Spelling()
        sketch = Sketch(problem, self.ranges)
        brackets: list[Scalar] = []
        arguments: list[Scalar] = []
        for part in (part for term in problem.equations.values() for part in walk(term)):
            if not isinstance(part, Apply) or problem.members:
                continue
            if part.op == "if" and part.args[0] == Name(ROOT):
                brackets.append(sketch.value(part.args[1], 0) - sketch.value(part.args[2], 0))
            for world in sketch.worlds(part):
                if part.op in ("*", "inv", "**"):
                    brackets += [sketch.value(arg, world) for arg in part.args]
                elif is_comparison(part.op):
                    left, right = (sketch.value(arg, world) for arg in part.args[:2])
                    arguments.append(right - left if part.op[0] == "<" else left - right)
                elif find(part.op):
                    arguments += [sketch.value(arg, world) for arg in part.args]
        brackets, arguments = (
            [split(v, is_noisy).get((), ZERO) for v in found] for found in (brackets, arguments)
        )
        return Spelling(
            [v for v in brackets if type(v) is Poly and len(v.terms) > 1 and not is_constant(v)],
            [v for v in arguments if type(v) is Poly and not is_constant(v)],
        )

    def _small_problem(self) -> Problem | None:
        """Without its data, and only if it is small."""
        if self.problem is None or len(self.problem.equations) > _MOST_PARTS:
            return None
        size = sum(1 for term in self.problem.equations.values() for _ in walk(term))
        return replace(self.problem, population=None, evidence=None) if size <= _MOST_PARTS else None

    def __reduce__(self) -> tuple[type, tuple[Problem | None, Ranges]]:
        return Shapes, (self._small_problem(), self.ranges)
