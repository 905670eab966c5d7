"""Whether two exact values are equal: yes by algebra, no by a counterexample, and otherwise undecided."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import sympy
from flint import fmpq, fmpq_mat
from sympy.core.assumptions import check_assumptions

from symrsv.core.budget import spend
from symrsv.core.terms import (
    BRANCHING,
    ONE,
    ZERO,
    Call,
    Label,
    Name,
    Parameter,
    Term,
    apply,
    rename,
    walk,
    with_args,
)
from symrsv.errors import ModelError, NoClosedForm, NotApplicable, UndefinedValue
from symrsv.exact.algebra.bounds import is_constant, signs, vanishes
from symrsv.exact.algebra.expressions import rational
from symrsv.exact.algebra.polynomial import Scalar, terms_of
from symrsv.exact.evaluator import Evaluator, size
from symrsv.model.model import Model
from symrsv.model.question import Question
from symrsv.model.values import ValueReader

Status = Literal["proved", "failed", "undecided", "not applicable"]

# Values to try, the plainest first. Zeros and ties are what make edges null or symmetric; fractions suit
# probabilities.
_POOLS = [
    [fmpq(n, denominator) for n in numerators]
    for numerators, denominator in [
        ((1,), 1),
        ((0, 1), 1),
        ((1, 2, 3), 1),
        ((0, 1, 1), 2),
        ((-1, 0, 1), 1),
        (range(1, 10), 10),
        (range(-9, 10), 1),
        (range(1, 10), 100),
        ((0, 0, 0, 1), 1),
        (range(-999, 1000, 7), 1),
    ]
]
_ROUNDS = 12


@dataclass(frozen=True)
class Counterexample:
    """``subject`` is ``found`` where it should be ``required``, once ``values`` replace the symbols."""

    subject: str
    found: sympy.Expr
    required: sympy.Expr
    values: dict[str, sympy.Basic] = field(default_factory=dict)
    """By name: a number for each parameter, and a `sympy.Lambda` for each undefined function."""

    def __str__(self) -> str:
        from symrsv.display.formulas import value_text

        def shown(name: str, value: sympy.Basic) -> str:
            if isinstance(value, sympy.Lambda):
                return f"{name}({', '.join(map(str, value.variables))}) = {value.expr}"
            return f"{name} = {value}"

        point = ", ".join(shown(*item) for item in self.values.items())
        found, required = value_text(self.found, False), value_text(self.required, False)
        return f"{self.subject} is {found}, not {required}{', at ' * bool(point)}{point}."


@dataclass(frozen=True)
class Verdict:
    status: Status
    reason: str = ""
    counterexample: Counterexample | None = None


PROVED = Verdict("proved")


class Judge:
    def __init__(self, model: Model, question: Question, evaluator: Evaluator) -> None:
        self.model, self.question, self.evaluator = model, question, evaluator
        self._terms: dict[Scalar, Term] = {}

    def equal(self, subject: str, found: Scalar, required: Scalar, given: Sequence[Scalar] = ()) -> Verdict:
        """Whether the two agree for all values of the symbols that make each of ``given`` 0."""
        gap, given = found - required, [value for value in given if not vanishes(value)]
        if self.is_zero(gap) or any(0 not in signs(value) for value in given) or _spans(given, gap):
            return PROVED
        try:
            counterexample = self._refute(subject, found, required, given)
        except ModelError:  # a function that the model language lacks
            counterexample = None
        if counterexample:
            return Verdict("failed", str(counterexample), counterexample)
        return Verdict("undecided", f"{subject} neither reduces to the required value nor visibly differs.")

    def is_zero(self, value: Scalar) -> bool:
        if vanishes(value):
            return True
        if is_constant(value) and 0 not in signs(value):
            return False
        # Written out and read back, abbreviations are expanded and equal functions get one spelling.
        try:
            return vanishes(self.evaluator.constant(self._term(value)))
        except (ModelError, UndefinedValue):
            return False

    def _term(self, value: Scalar) -> Term:
        if value not in self._terms:
            term = ValueReader().term(self.evaluator.write(value), "A value")
            self._terms[value] = rename(term, lambda name: Parameter(name.name))
        return self._terms[value]

    def _refute(
        self, subject: str, found: Scalar, required: Scalar, given: list[Scalar]
    ) -> Counterexample | None:
        write, gap = self.evaluator.write, found - required
        if not given and is_constant(gap) and 0 not in signs(gap):
            return Counterexample(subject, write(found), write(required))
        terms = [self._term(value) for value in (found, required, *given)]
        shown = _symbols(terms)
        symbols = shown | _symbols(list(self.question.problem.equations.values()))
        if any(arity is not None and name not in self.question.functions for name, arity in shown):
            return None
        for point in self._points(list(symbols)) if shown else ():
            try:
                if not all(vanishes(self._at(term, point)) for term in terms[2:]):
                    continue
                sides = [self._at(term, point) for term in terms[:2]]
                if 0 not in signs(sides[0] - sides[1]):
                    self._check_defined(point)
                    values = {name: self._shown(point[name, arity], arity) for name, arity in shown}
                    return Counterexample(subject, write(sides[0]), write(sides[1]), values)
            except (UndefinedValue, NoClosedForm, NotApplicable):
                continue
        return None

    def _points(self, symbols: list["Symbol"]) -> Iterator["Point"]:
        rng = random.Random(0)
        for pool in _POOLS * _ROUNDS:
            yield {symbol: self._choice(symbol, pool, rng) for symbol in symbols}

    def _choice(self, symbol: "Symbol", pool: list[fmpq], rng: random.Random) -> Term:
        name, arity = symbol
        if arity is not None:
            inputs = [Name(f"x{place + 1}") for place in range(arity)]
            products = [[x] for x in inputs] + [inputs if arity > 1 else inputs * 2]
            body = apply("+", *(apply("*", rng.choice(pool), *factors) for factors in products))
            return apply("sigmoid", body) if any(number.q > 1 for number in pool) else body
        if name in self.model.categorical:
            return Label(rng.choice([*sorted(self.model.labels), "other"]))
        own = self.question.symbols.get(name)
        if own is None:
            return rng.choice(pool)
        spend(500)
        for attempt in range(100):
            number = rng.choice(pool) if attempt < 5 else rng.choice(rng.choice(_POOLS))
            if check_assumptions(rational(number), own):
                return number
        raise ModelError(f"No simple number meets the assumptions of {name}.")

    def _at(self, term: Term, point: "Point") -> Scalar:
        return self.evaluator.constant(_instance(term, point))

    def _check_defined(self, point: "Point") -> None:
        """Raise if the point is no valid model, as with a probability above 1."""
        problem = self.question.problem
        equations = {node: _instance(term, point) for node, term in problem.equations.items()}
        concrete = replace(problem, equations=equations, evidence=None, functional="mean")
        Evaluator(replace(self.question, problem=concrete)).world(lambda edge: ONE)

    def _shown(self, term: Term, arity: int | None) -> sympy.Basic:
        value = self.evaluator.write(self.evaluator.constant(rename(term, lambda x: Parameter(x.name))))
        return value if arity is None else sympy.Lambda(sympy.symbols(f"x1:{arity + 1}"), value)


Symbol = tuple[str, int | None]
"""A parameter's name and None, or an undefined function's name and its number of arguments."""
Point = dict[Symbol, Term]


def _symbols(terms: list[Term]) -> dict[Symbol, None]:
    found: set[Symbol] = set()
    for part in (part for term in terms for part in walk(term)):
        if isinstance(part, Parameter):
            found.add((part.name, None))
        elif isinstance(part, Call):
            found.add((part.function, len(part.args)))
    spend(sum(map(size, terms)))
    return dict.fromkeys(sorted(found, key=str))


def _instance(term: Term, point: Point) -> Term:
    spend(3)
    if isinstance(term, Parameter):
        return point[term.name, None]
    if not isinstance(term, BRANCHING):
        return term
    args = [_instance(arg, point) for arg in term.args]
    if isinstance(term, Call):
        return rename(point[term.function, len(args)], lambda name: args[int(name.name[1:]) - 1])
    return with_args(term, args)


def _spans(values: list[Scalar], target: Scalar) -> bool:
    """Whether the target is a combination of the values with rational coefficients."""
    if not values:
        return False
    rows = [terms_of(value) for value in (*dict.fromkeys(values), target)]
    monomials = list({monomial: None for row in rows for monomial in row})
    spend(len(rows) * len(monomials) * (1 + len(rows) / 20))
    matrix = [[row.get(monomial, ZERO) for monomial in monomials] for row in rows]
    return fmpq_mat(matrix).rank() == fmpq_mat(matrix[:-1]).rank()
