"""Theorem 6: with linear equations, edge (j, k) carries Δx_j · a_jk · (the total effect of k on the outcome).

With ``M = 2*X; Y = 3*M + X`` and X from 0 to 1, the edge X → M carries 1·2·3 and the edge X → Y carries
1·1·1. One pass down gives the changes Δx and one pass up the total effects. The theorem holds for each
value of the noise, so slopes may be random.
"""

from collections.abc import Sequence

from flint import fmpq

from symrsv.core.budget import spend
from symrsv.core.terms import ONE, ZERO, Apply, Name, Term, apply, names
from symrsv.errors import NotApplicable
from symrsv.exact.algebra.kinds import VARIABLE
from symrsv.exact.algebra.polynomial import Poly, Scalar, atom, checked, is_random, split, total
from symrsv.exact.compiler import Value, packed
from symrsv.exact.degree import USE_AUTO, require
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.methods import Solution
from symrsv.model.problem import RATIO_SCALES, ROOT, Edge, Problem

Entry = tuple[str, int]
"""A node, and which of its values if it is a vector node."""

_LONGEST_EXPANDED = 200
"""In factors. Nobody reads a longer formula term by term, so nothing is lost by leaving it nested."""


def solve(problem: Problem, evaluator: Evaluator) -> Solution:
    if problem.functional in RATIO_SCALES:
        raise NotApplicable(f"Theorem 6 does not give the {problem.functional}.", USE_AUTO)
    system = LinearSystem(problem, evaluator)
    outcome = (problem.outcome, 0)
    change = system.forward({(ROOT, 0): ONE})
    effects: dict[Entry, list[Scalar]] = {outcome: [ONE]}
    flows: dict[Edge, list[Scalar]] = {}
    for entry, slopes in reversed(system.slopes.items()):
        effect = compact(total(effects.get(entry, ())))
        for parent, slope in slopes.items():
            effects.setdefault(parent, []).append(slope * effect)
            flows.setdefault((parent[0], entry[0]), []).append(change[parent] * effects[parent][-1])
    edges = {edge: evaluator.law.mean(total(parts)) for edge, parts in flows.items()}
    if problem.functional == "variance":
        edges = {}  # the change only shifts the outcome

    offsets = system.offsets
    if problem.functional == "mean" and not system.has_random_slopes:
        offsets = {entry: evaluator.law.mean(offset) for entry, offset in offsets.items()}
    return Solution(edges, evaluator.summary(system.forward(offsets)[outcome]))


class LinearSystem:
    """Each moving node as an offset plus slopes times its parents."""

    def __init__(self, problem: Problem, evaluator: Evaluator) -> None:
        require(problem, "Theorem 6", linear=True)
        self.evaluator = evaluator
        self.slopes: dict[Entry, dict[Entry, Scalar]] = {}
        self.offsets: dict[Entry, Scalar] = {}
        self.covariates: dict[str, Value] = {}
        with evaluator.explaining():
            for node, term in problem.equations.items():
                spend(20 + 6 * len(problem.reads[node]))
                if node in problem.parents or node == problem.outcome:
                    self._add(problem, node, term)
                else:
                    self.covariates[node] = self._evaluate(problem, node, term)
        self.has_random_slopes = any(
            is_random(slope) for row in self.slopes.values() for slope in row.values()
        )
        if self.has_random_slopes and problem.functional != "mean":
            raise NotApplicable(
                f"Theorem 6 gives the {problem.functional} only where no slope is random.", USE_AUTO
            )

    def _add(self, problem: Problem, node: str, term: Term) -> None:
        # A number times a parent is most of most models, and shows its slope without any algebra.
        plain: dict[Entry, Scalar] = {}
        rest = []
        for addend in term.args if isinstance(term, Apply) and term.op == "+" else [term]:
            match addend:
                case Apply("*", (fmpq() as slope, Name(name, None))) if name in problem.parents:
                    plain[name, 0] = plain.get((name, 0), ZERO) + slope
                case _:
                    rest.append(addend)
        value = self._evaluate(problem, node, apply("+", *rest))
        for place, entry in enumerate(value if isinstance(value, tuple) else [value]):
            parts = split(entry, lambda factor: factor.flags & VARIABLE)
            self.offsets[node, place] = parts.pop((), ZERO)
            slopes = self.slopes[node, place] = dict(plain)
            for ((variable, _),), part in parts.items():
                slopes[variable.tag] = slopes.get(variable.tag, ZERO) + part

    def _evaluate(self, problem: Problem, node: str, term: Term) -> Value:
        """The term, with a variable for each entry of a moving node."""

        def value_of(name: str) -> Value:
            if name in problem.members and name in problem.parents:
                return packed(
                    atom("variable", tag=(name, at)).value for at in range(len(problem.members[name]))
                )
            if name in problem.parents:
                return atom("flag" if name == ROOT else "variable", tag=(name, 0)).value
            return self.covariates[name]

        return self.evaluator.compile(term, node)(
            {name: value_of(name) for name in names(term) if name != node}
        )

    def forward(self, inputs: dict[Entry, Scalar]) -> dict[Entry, Scalar]:
        """Each entry's value, where ``inputs`` take the place of the offsets."""
        values = {(ROOT, 0): inputs.get((ROOT, 0), ZERO)}
        for entry, slopes in self.slopes.items():
            terms = [slope * values[parent] for parent, slope in slopes.items()]
            values[entry] = compact(total([inputs.get(entry, ZERO), *terms]))
        return values

    def path_value(self, route: Sequence[Edge]) -> Scalar:
        """The product of the slopes along edges from the root."""
        if self.evaluator.problem.functional == "variance":
            return ZERO
        carried: list[Scalar] = [ONE]
        members = self.evaluator.problem.members
        for start, end in route:
            rows = [self.slopes[end, place] for place in range(len(members.get(end, (end,))))]
            carried = [
                total(row.get((start, i), ZERO) * value for i, value in enumerate(carried)) for row in rows
            ]
        return self.evaluator.law.mean(carried[0])


def compact(value: Scalar) -> Scalar:
    """A long formula as one atom. Multiplied out, it would have a term for each path, and those multiply."""
    if type(value) is Poly and sum(map(len, value.terms)) > _LONGEST_EXPANDED and not is_random(value):
        return atom("box", value).value
    return checked(value)
