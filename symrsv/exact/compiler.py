"""Terms as functions on scalars, which check that every step is defined."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from math import prod
from operator import itemgetter
from typing import cast

from flint import fmpq

from symrsv.core.comparisons import RELATIONS
from symrsv.core.distributions import DISTRIBUTIONS
from symrsv.core.functions import Definition, definition
from symrsv.core.terms import (
    ONE,
    ZERO,
    Apply,
    Call,
    Column,
    Draw,
    Label,
    Name,
    Parameter,
    Term,
    is_comparison,
)
from symrsv.errors import NoClosedForm
from symrsv.exact.algebra.calls import call, outside_domain
from symrsv.exact.algebra.factoring import cancelled
from symrsv.exact.algebra.functions import LAWS, inverse, power
from symrsv.exact.algebra.kinds import PARAMETRIC
from symrsv.exact.algebra.logic import COMPARE, all_of, choose, equal, indicator, rounded, truth
from symrsv.exact.algebra.polynomial import (
    Poly,
    Scalar,
    checked,
    factors_in,
    flags_of,
    is_noisy,
    is_random,
    total,
)
from symrsv.exact.algebra.rewriting import substitute
from symrsv.exact.algebra.symbols import Known, label, parameter, undefined_call
from symrsv.exact.noise.law import Law

Value = Scalar
"""A node's value. A vector node's is a tuple in its place, which `packed` makes and `unpacked` opens."""
Inputs = Mapping[str, Value]
Function = Callable[[Inputs], Value]

_MOST_CASES = 8
DIVIDES_BY_ZERO = "it divides by 0"
BAD_POWER = "the power is not a finite real number"


class Undefined(Exception):
    """A step is undefined. The argument says why; whoever knows the world words the error."""


def packed(members: Iterable[Scalar]) -> Value:
    return cast(Value, tuple(members))


def unpacked(vector: Value) -> tuple[Scalar, ...]:
    return cast("tuple[Scalar, ...]", vector)


def bad_power(base: Scalar, exponent: Scalar) -> Scalar:
    """Not 0 where the power is undefined."""
    if type(exponent) is fmpq and exponent.q == 1:
        return equal(base, ZERO) if exponent < 0 else ZERO
    fractional, negative = 1 - equal(exponent, rounded("floor", exponent)), indicator("pos", -exponent)
    return (fractional and fractional * indicator("pos", -base)) + (negative and negative * equal(base, ZERO))


class Compiler:
    """``ranges`` bounds some parameters, and draws take the law's slots from ``first_slot`` on."""

    def __init__(self, law: Law, ranges: Mapping[str, Known], first_slot: int) -> None:
        self.law, self.ranges, self.first_slot = law, ranges, first_slot
        self.guards: list[Scalar] = []
        """The undecided conditions under which the current step is reached."""
        self.rewritten: dict[str, Scalar] = {}
        """Parameters that are written in other atoms, as g is in (1 + g) - 1."""
        self.harmless: set[tuple[Scalar, ...]] = set()
        self._rules: dict[tuple[str, int], list[tuple[Function, str]]] = {}

    def __call__(self, term: Term, node: str = "") -> Function:
        """The function of ``node``'s equation."""
        if isinstance(term, Apply) and term.op == "vector":
            return _vector([self(arg) for arg in term.args], node)
        function = self.compile(term)
        if self.law.pinned:
            return lambda inputs: checked(cancelled(function(inputs)))
        return lambda inputs: checked(function(inputs))

    def compile(self, term: Term) -> Function:
        match term:
            case fmpq():
                return lambda inputs: term
            case Name(name, None):
                return itemgetter(name)
            case Name(name, int(member)):
                return lambda inputs: unpacked(inputs[name])[member]
            case Apply("+", args):
                return self._sum(args)
            case Apply(op, args):
                return self._operation(op, [self.compile(arg) for arg in args])
            case Call(name, args):
                parts = [self.compile(arg) for arg in args]
                return lambda inputs: undefined_call(name, *[part(inputs) for part in parts])
            case Draw():
                return self._draw(term)
        value = self._constant(term)
        return lambda inputs: value

    def _constant(self, term: Term) -> Scalar:
        match term:
            case Parameter(name):
                return self.rewritten.get(name) or parameter(self.ranges.get(name) or Known(name))
            case Column(name):
                return self.law.cell(name)
        assert isinstance(term, Label)
        return label(term.text)

    def _sum(self, args: Sequence[Term]) -> Function:
        # Weighted sums are most of the work in most models, so they skip two calls a term.
        weighted, others = [], []
        for arg in args:
            match arg:
                case Apply("*", (fmpq() as weight, Name(name, None))):
                    weighted.append((weight, name))
                case _:
                    others.append(self.compile(arg))
        return lambda inputs: total([inputs[name] * w for w, name in weighted] + [f(inputs) for f in others])

    def _operation(self, op: str, parts: list[Function]) -> Function:
        if op == "*":
            return lambda inputs: prod([part(inputs) for part in parts], start=ONE)
        if op == "neg":
            return lambda inputs: -parts[0](inputs)
        if op == "not":
            return lambda inputs: 1 - truth(parts[0](inputs))
        if op == "if":
            return lambda inputs: self._branch(inputs, *parts)
        if op in ("and", "or"):
            return lambda inputs: self._connect(inputs, parts, negate=op == "or")
        if is_comparison(op):
            relations = op.split()
            return lambda inputs: _compare(relations, [part(inputs) for part in parts])
        if op == "inv":
            return lambda inputs: self.reciprocal(parts[0](inputs))
        if op == "**":
            return lambda inputs: self.power(parts[0](inputs), parts[1](inputs))
        function = self.function(definition(op), len(parts))
        return lambda inputs: function(*[part(inputs) for part in parts])

    def reciprocal(self, value: Scalar) -> Scalar:
        self.forbid(equal(value, ZERO), DIVIDES_BY_ZERO)
        return inverse(value)

    def power(self, base: Scalar, exponent: Scalar) -> Scalar:
        self.forbid(bad_power(base, exponent), BAD_POWER)
        return power(base, exponent)

    def function(self, function: Definition, count: int) -> Callable[..., Scalar]:
        """The function on ``count`` scalars, which it checks to be in its domain."""
        if not function.is_partial:
            return LAWS.get(function) or partial(call, function.name)
        places = [str(place) for place in range(count)]
        tests = self.checks([(test, function.reason) for test in function.conditions([*map(Name, places)])])

        def checked_call(*args: Scalar) -> Scalar:
            for test, reason in tests:
                self.forbid(1 - test(dict(zip(places, args, strict=True))), reason)
            if function.domain is None:
                # Otherwise it shows when the call is given numbers, by `subs` or in a mean.
                with suppress(NoClosedForm):
                    if not flags_of(fault := outside_domain(function, args)) & PARAMETRIC:
                        self.forbid(fault, function.reason)
            return call(function.name, *args)

        return checked_call

    def _under(self, condition: Scalar, part: Function, inputs: Inputs) -> Scalar:
        self.guards.append(condition)
        try:
            return part(inputs)
        finally:
            self.guards.pop()

    def _branch(self, inputs: Inputs, test: Function, then: Function, otherwise: Function) -> Scalar:
        condition = truth(test(inputs))
        if type(condition) is not Poly:
            return then(inputs) if condition else otherwise(inputs)
        return choose(
            condition, self._under(condition, then, inputs), self._under(1 - condition, otherwise, inputs)
        )

    def _connect(self, inputs: Inputs, parts: list[Function], negate: bool) -> Scalar:
        """``and``; or, with ``negate``, ``or`` by De Morgan's law."""
        outer = len(self.guards)
        try:
            for part in parts:
                goes_on = 1 - truth(part(inputs)) if negate else truth(part(inputs))
                if not goes_on:
                    return ONE if negate else ZERO
                if type(goes_on) is Poly:
                    self.guards.append(goes_on)
            result = all_of(self.guards[outer:])
            return 1 - result if negate else result
        finally:
            del self.guards[outer:]

    def checks(self, rules: Sequence[tuple[Term, str]]) -> list[tuple[Function, str]]:
        """The tests that arguments must pass, each with its rule in words."""
        return [(self.compile(test), rule) for test, rule in rules]

    def _draw(self, term: Draw) -> Function:
        distribution, slot = DISTRIBUTIONS[term.distribution], self.first_slot + term.slot
        rules = self._rules_of(term.distribution, len(term.args))
        numbers = {str(place): arg for place, arg in enumerate(term.args) if type(arg) is fmpq}
        if len(numbers) == len(term.args) and all(test(numbers) == ONE for test, _ in rules):
            # As in Normal(0, 1), which one check settles.
            return lambda inputs: self.law.draw(term.distribution, [*numbers.values()], slot)
        parts = {str(place): self.compile(arg) for place, arg in enumerate(term.args)}

        def draw(inputs: Inputs) -> Scalar:
            args = {place: part(inputs) for place, part in parts.items()}
            faults = [(1 - test(args), rule) for test, rule in rules]
            for fault, rule in faults:
                self.forbid(fault, f"in {term.distribution}, {rule}")
            if distribution.kind == "finite" and self.guards and any(fault for fault, _ in faults):
                # Where its guard fails the draw is unused, but it still shapes the joint law of its slot.
                valid, reached = all_of([1 - fault for fault, _ in faults]), all_of(self.guards)
                if type(valid) is Poly and not is_random(reached):
                    valid = reached  # which implies it, and cancels against the branch's own condition
                stand_ins = distribution.stand_ins(len(args))
                args = {k: choose(valid, args[k], other) for k, other in zip(args, stand_ins, strict=True)}
            return self.law.draw(term.distribution, list(args.values()), slot)

        return draw

    def _rules_of(self, name: str, arity: int) -> list[tuple[Function, str]]:
        """The checks of a distribution's arguments, which go by their places."""
        if (name, arity) not in self._rules:
            places = [Name(str(place)) for place in range(arity)]
            self._rules[name, arity] = self.checks(DISTRIBUTIONS[name].rules(*places))
        return self._rules[name, arity]

    def forbid(self, fault: Scalar, reason: str) -> None:
        """Raise if the noise can make ``fault`` certain here. Parameters are taken to be valid."""
        if not fault or (key := (fault, *self.guards)) in self.harmless:
            return
        if type(fault) is not Poly and not self.guards:
            raise Undefined(reason)
        where = all_of(self.guards)
        cases = [fault] if type(fault) is Poly and not is_random(fault) else _coin_cases(fault)
        if cases is not None and not is_random(where):
            for case in cases:
                self.law.assume(all_of([case, where]), reason)
        elif (cases is None or any(cases)) and self.law.can_happen(fault, where, reason):
            raise Undefined(reason + (", for some values of the noise" if is_random(fault) else ""))
        self.harmless.add(key)


def _coin_cases(fault: Scalar) -> list[Scalar] | None:
    """A quick way for tables of probabilities: the fault at each setting of the nearest few coin flips.

    None if that leaves it random, or certain in a setting that may never occur.
    """
    tests = [arg for factor, _ in factors_in(fault) for arg in factor.args]
    coins = list(
        {
            factor: None
            for test in tests
            for factor, _ in factors_in(test)
            if factor.binary and is_noisy(factor)
        }
    )
    if not 0 < len(coins) <= _MOST_CASES:
        return None
    cases = []
    for values in product((ZERO, ONE), repeat=len(coins)):
        (case,) = substitute([fault], dict(zip(coins, values, strict=True)))
        if is_random(case) or (type(case) is fmpq and case):
            return None
        cases.append(case)
    return cases


def _compare(relations: list[str], values: list[Scalar]) -> Scalar:
    links = []
    for relation, left, right in zip(relations, values, values[1:], strict=False):
        if type(left) is Poly or type(right) is Poly:
            links.append(COMPARE[relation](left, right))
        elif not RELATIONS[relation](left, right):
            return ZERO
    return all_of(links) if links else ONE


def _vector(members: list[Function], node: str) -> Function:
    def vector(inputs: Inputs) -> Value:
        entries: list[Scalar] = []
        scope = {**inputs, node: cast(Value, entries)}  # a member may use those before it
        for member in members:
            entries.append(member(scope))
        return packed(entries)

    return vector
