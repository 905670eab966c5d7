"""Whether two exact values of a model are equal, by the prover that users' own claims go through."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

import sympy
from flint import fmpq_mat

from symrsv.analysis.claims.deciding import (
    ALLOWED,
    Claim,
    choices_in,
    decide,
    keeps_links,
    suits,
    written_point,
)
from symrsv.analysis.claims.points import Concrete, Point, Unclear, Undefined, Unknown, at, spelled_out
from symrsv.analysis.claims.proofs import Step
from symrsv.analysis.claims.search import Choices
from symrsv.analysis.claims.verdict import brief, point_text
from symrsv.analysis.terms import term_of
from symrsv.core.budget import spend
from symrsv.core.terms import BRANCHING, ONE, ZERO, Call, Parameter, Term, fold, with_args
from symrsv.errors import NoClosedForm, NotApplicable, UndefinedValue
from symrsv.exact.algebra.polynomial import Scalar, is_constant, terms_of
from symrsv.exact.algebra.signs import signs
from symrsv.exact.algebra.symbols import Known, label, parameter
from symrsv.exact.algebra.zeros import vanishes
from symrsv.exact.evaluator import Evaluator
from symrsv.model.model import Model
from symrsv.model.question import Question

Status = Literal["proved", "failed", "undecided", "not applicable"]


@dataclass(frozen=True)
class Counterexample:
    """``subject`` is ``found`` where it should be ``required``, once ``values`` replace the symbols."""

    subject: str
    found: sympy.Expr
    required: sympy.Expr
    values: dict[str, sympy.Basic] = field(default_factory=dict)
    """As in a verdict of `prove`: by name, an exact value for each symbol and a `sympy.Lambda` for each
    undefined function."""

    def __str__(self) -> str:
        point = f", at {point_text(self.values)}" * bool(self.values)
        return f"{self.subject} is {brief(self.found)}, not {brief(self.required)}{point}."


@dataclass(frozen=True)
class Finding:
    status: Status
    reason: str = ""
    counterexample: Counterexample | None = None


PROVED = Finding("proved")


class Judge:
    def __init__(self, model: Model, question: Question, evaluator: Evaluator) -> None:
        self.model, self.question, self.evaluator = model, question, evaluator

    def equal(self, subject: str, found: Scalar, required: Scalar, given: Sequence[Scalar] = ()) -> Finding:
        """Whether the two agree for all values of the symbols that make each of ``given`` 0."""
        gap, given = found - required, [value for value in given if not vanishes(value)]
        if self.is_zero(gap) or any(0 not in signs(value) for value in given) or _spans(given, gap):
            return PROVED
        shown = self._choices([found, required, *given])

        def fails_at(point: Point) -> bool:
            with suppress(Undefined, Unclear, UndefinedValue, NoClosedForm, NotApplicable):
                if all(vanishes(at(value, point, checked=True)) for value in given):
                    differ = 0 not in signs(
                        at(found, point, checked=True) - at(required, point, checked=True)
                    )
                    return differ and (not shown or self._is_valid(point))
            return False

        # An undefined function's derivative is a function of its own here, so no point can be chosen for it.
        is_open = all(key.arity is None or key.name in self.question.functions for key in shown)
        answer = (
            decide(Claim(gap, ALLOWED["=="], {**self._choices_of_model(), **shown}, fails_at))
            if is_open
            else None
        )
        if isinstance(answer, Step):
            return PROVED
        if answer is None:
            return Finding(
                "undecided", f"{subject} neither reduces to the required value nor visibly differs."
            )
        write, taken = self.evaluator.write, [*self.model.names, *self.question.outline.parameters]
        values = written_point({key: answer[key] for key in shown}, write, taken)
        example = Counterexample(subject, write(at(found, answer)), write(at(required, answer)), values)
        return Finding("failed", str(example), example)

    def is_zero(self, value: Scalar) -> bool:
        if vanishes(value):
            return True
        return not (is_constant(value) and 0 not in signs(value)) and vanishes(spelled_out(value))

    def _choices(self, values: list[Scalar]) -> Choices:
        categories = [*map(label, [*sorted(self.model.labels), "other"])]
        return choices_in(values, dict.fromkeys(self.model.categorical, categories))

    def _choices_of_model(self) -> Choices:
        """A counterexample must be a valid model, so it has values also for what the sides do not show."""
        parts = [*self.question.problem.subterms()]
        names = {part.name for part in parts if isinstance(part, Parameter)}
        ranges = self.evaluator.compile.ranges
        functions = {Unknown(part.function, len(part.args)): None for part in parts if isinstance(part, Call)}
        return {**self._choices([parameter(ranges.get(name, Known(name))) for name in names]), **functions}

    def _is_valid(self, point: Point) -> bool:
        """It raises if an equation is undefined at the point, as with a probability above 1."""

        def instance(part: Term, args: list[Term]) -> Term:
            spend(3)
            if isinstance(part, Parameter) and not isinstance(value := point[Unknown(part.name)], Concrete):
                return term_of(value)
            if isinstance(part, Call) and isinstance(
                function := point[Unknown(part.function, len(args))], Concrete
            ):
                return function.term(args)
            return with_args(part, args) if isinstance(part, BRANCHING) else part

        problem = self.question.problem
        equations = {node: fold(term, instance) for node, term in problem.equations.items()}
        concrete = replace(problem, equations=equations, evidence=None, functional="mean")
        Evaluator(replace(self.question, problem=concrete)).world(lambda edge: ONE)
        own = [(symbol, point.get(Unknown(name))) for name, symbol in self.question.symbols.items()]
        return keeps_links(self.evaluator.compile.ranges.values(), point) and all(
            suits(value, symbol) for symbol, value in own
        )


def _spans(values: list[Scalar], target: Scalar) -> bool:
    """Whether the target is a combination of the values with rational coefficients."""
    if not values:
        return False
    rows = [terms_of(value) for value in (*dict.fromkeys(values), target)]
    monomials = list({monomial: None for row in rows for monomial in row})
    spend(len(rows) * len(monomials) * (1 + len(rows) / 20))
    matrix = [[row.get(monomial, ZERO) for monomial in monomials] for row in rows]
    return fmpq_mat(matrix).rank() == fmpq_mat(matrix[:-1]).rank()
