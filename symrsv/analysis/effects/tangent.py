"""The selection gradient, as the path coefficients of the model's tangent at the background.

In the tangent, each node that moves is the sum of its parents times slopes. The slopes read copies of the
nodes that stay in the background, so they are random, and all of them share its noise.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import sympy

from symrsv.analysis.effects.copies import fresh_names, redirect
from symrsv.analysis.effects.derivatives import Jump, derivative, is_binary, is_smooth, minus, partial_name
from symrsv.analysis.effects.paths import Path, coefficients
from symrsv.analysis.terms import term_of
from symrsv.core import running_totals
from symrsv.core.budget import spend
from symrsv.core.terms import (
    BRANCHING,
    ONE,
    ZERO,
    Apply,
    Call,
    Column,
    Draw,
    Name,
    Parameter,
    Term,
    addends,
    apply,
    fold,
    is_random,
    names,
    rename,
    walk,
    with_args,
)
from symrsv.errors import NoClosedForm, NotApplicable, UndefinedValue
from symrsv.exact.algebra.polynomial import Scalar
from symrsv.exact.evaluator import Evaluator, size
from symrsv.model.model import Model
from symrsv.model.problem import ROOT
from symrsv.model.question import Question

_NO_SLOPE = "The selection gradient needs slopes, and an equation has none at the background."


def gradient(model: Model, question: Question) -> tuple[Evaluator, dict[Path, Scalar]]:
    """Each path's value, and the evaluator that can write them."""
    linear = tangent(model, question)
    evaluator = Evaluator(linear)
    try:
        return evaluator, coefficients(linear, evaluator)
    except UndefinedValue:
        Evaluator(question).world(lambda edge: ZERO)  # an undefined background is the greater fault
        raise NotApplicable(f"{_NO_SLOPE} Move the background off the corner or jump.") from None


def tangent(model: Model, question: Question) -> Question:
    problem = question.problem
    if problem.functional != "mean" or problem.evidence or problem.members:
        raise NotApplicable("The selection gradient is for means, without observed= or groups=.")
    slopes = _Slopes(model, question)
    copies = slopes.copies
    equations = {
        copies[node]: question.changes[node][0] if node in question.changes else redirect(term, copies)
        for node, term in problem.equations.items()
    }
    for node, parents in problem.parents.items():
        if parents == (ROOT,):
            old, new = question.changes[node]
            change = ONE if node in model.categorical else minus(new, old)
            equations[node] = Apply("if", (Name(ROOT), change, ZERO))
        elif parents:
            terms = [Apply("*", (slope, Name(parent))) for parent, slope in slopes.into(node).items()]
            equations[node] = apply("+", *terms)
    outcome = equations.pop(problem.outcome, ZERO)
    linear = replace(problem, equations=equations).part(problem.outcome, outcome)
    derived = {
        partial_name(call.function, place): partial(_derived, question.functions[call.function], place)
        for term in problem.equations.values()
        for call in walk(term)
        if isinstance(call, Call)
        for place in range(len(call.args))
    }
    return replace(question, problem=linear, functions={**question.functions, **derived})


def needs_derived_functions(linear: Question) -> bool:
    calls = (
        part for term in linear.problem.equations.values() for part in walk(term) if isinstance(part, Call)
    )
    return any(isinstance(linear.functions[call.function], partial) for call in calls)


def _derived(function: sympy.FunctionClass, place: int, *args: sympy.Expr) -> sympy.Expr:
    x = sympy.Dummy("x")
    return sympy.Subs(function(*args[:place], x, *args[place + 1 :]).diff(x), x, args[place])


class _Slopes:
    def __init__(self, model: Model, question: Question) -> None:
        self.question, self.problem, self.categorical = question, question.problem, model.categorical
        self.evaluator = Evaluator(question)
        self.copies = fresh_names(question, self.problem.equations)
        self.slots = 1 + max(
            (part.slot for part in self.problem.subterms() if isinstance(part, Draw)), default=0
        )
        self.random: set[str] = set()
        """The copies that hold noise."""
        self.binary: set[str] = set()
        self.binary_here: set[str] = set()
        """Also the nodes that are 0 or 1 only because sources are."""
        for node, term in self.problem.equations.items():
            if self._is_random(redirect(term, self.copies)):
                self.random.add(self.copies[node])
            if node not in question.changes and is_binary(term, self.binary):
                self.binary.add(node)
            if is_binary(term, self.binary_here):
                self.binary_here.add(node)

    def into(self, node: str) -> dict[str, Term]:
        """The slope of the node's conditional mean in each parent that moves, in terms of the copies."""
        if node in self.categorical:
            raise NotApplicable(f"The selection gradient needs slopes, and {node} is a category.")
        parts: dict[str, list[Term]] = {}
        for addend in addends(redirect(self.problem.equations[node], self.copies), lambda name: True):
            if reads := names(addend):
                mean = self._conditional_mean(addend)
                for name in reads:
                    parts.setdefault(name, []).append(mean)
        try:
            return {
                parent: self._slope(apply("+", *parts[self.copies[parent]]), parent)
                for parent in self.problem.parents[node]
            }
        except Jump:
            raise NotApplicable(
                f"The selection gradient needs slopes, and {self.problem.describe(node)} jumps at a random "
                "place. Write the chance of the jump instead, as with Phi or sigmoid."
            ) from None

    def _slope(self, mean: Term, parent: str) -> Term:
        spend(10 * size(mean))
        copy = self.copies[parent]
        if parent in self.categorical:
            ends = self.question.changes[parent]
        elif parent in self.binary or (parent in self.binary_here and not is_smooth(mean, copy)):
            ends = ZERO, ONE
        else:
            return derivative(mean, copy, self._is_random)

        def at(value: Term) -> Term:
            return rename(mean, lambda name: value if name.name == copy else name)

        return minus(at(ends[1]), at(ends[0]))

    def _is_random(self, term: Term) -> bool:
        return is_random(term) or not self.random.isdisjoint(names(term))

    def _conditional_mean(self, term: Term) -> Term:
        """The mean over the term's own draws, given the nodes that it reads and the population's row."""
        if not any(isinstance(part, Draw) for part in walk(term)):
            return term
        try:
            return self._averaged(term, lambda draw: False)
        except NoClosedForm:
            # Noise that reads no node may stay, and be averaged with the rest once the slope is taken.
            return self._averaged(term, lambda draw: not names(draw))

    def _averaged(self, term: Term, stays: Callable[[Draw], bool]) -> Term:
        given: dict[str, Term] = {}
        new_name = running_totals.fresh_names("noise", self.question.outline.parameters)

        def as_parameter(part: Term, args: list[Term]) -> Term:
            if isinstance(part, Name | Column):
                given[part.name] = part
                return Parameter(part.name)
            if isinstance(part, Draw) and stays(part):
                given[name := new_name()] = fold(part, self._independent)
                return Parameter(name)
            return with_args(part, args) if isinstance(part, BRANCHING) else part

        mean = self.evaluator.law.mean(self.evaluator.constant(fold(term, as_parameter)))
        return term_of(mean, given)

    def _independent(self, part: Term, args: list[Term]) -> Term:
        """The same noise on new slots, since a slope's own mean does not share it with the nodes below."""
        if isinstance(part, Draw):
            return Draw(part.distribution, tuple(args), part.slot + self.slots)
        return with_args(part, args) if isinstance(part, BRANCHING) else part
