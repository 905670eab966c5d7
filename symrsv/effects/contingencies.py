"""The degree of responsibility (Chockler and Halpern, 2004), by a search for the smallest contingency.

A *contingency* sets some other variables: sources or mediators. It makes a source a cause of the foreground
outcome if (a) under it another value of the source changes the outcome, and (b) under it the source's own
value keeps the outcome, whichever further mediators are put back to their foreground values. Every variable
that it sets counts, also a mediator that it only holds where it is.

The problem is NP-hard, so the search is exponential at worst. Interchangeable sources are counted, not
listed.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import combinations_with_replacement, product
from math import prod

from flint import fmpq

from symrsv.budget import count, foresee, spend, working_on
from symrsv.errors import ModelError, NoClosedForm, NotApplicable, TooLarge, UndefinedValue
from symrsv.exact.algebra.logic import equal
from symrsv.exact.algebra.polynomial import Scalar, is_random
from symrsv.exact.compiler import Undefined
from symrsv.exact.evaluator import Evaluator, size
from symrsv.model.checks import ancestors_first, check_category
from symrsv.model.model import Key, Model
from symrsv.model.problem import ROOT
from symrsv.model.question import Question
from symrsv.model.terms import BRANCHING, ONE, ZERO, Apply, Label, Name, Term, names, walk
from symrsv.model.values import ValueReader

Domains = Mapping[Key, Iterable[object]]
Assignment = dict[str, Scalar]

_COMMUTATIVE = ("+", "*", "and", "or", "min", "max")


def degrees(question: Question, evaluator: Evaluator, domains: Mapping[str, list[Term]]) -> Assignment:
    problem = question.problem
    if problem.functional != "mean" or problem.members:
        raise NotApplicable("The degree of responsibility takes no functional= and no groups=.")
    working_on("The search for contingencies")
    extra = {name: [*map(evaluator.constant, terms)] for name, terms in domains.items()}
    search = _Search(question, evaluator, extra)
    try:
        found = {name: ONE for name in search.sources if search.is_cause(name, {})}
        for peers in search.classes if len(found) < len(search.sources) else ():
            if peers[0] not in found:
                found |= dict.fromkeys(peers, search.degree(peers[0]))
    except TooLarge:
        raise TooLarge(
            "The search for contingencies needs more work than the budget allows. Raise the budget, or use "
            "fewer sources or smaller domains."
        ) from None
    return {name: found.get(name, ZERO) for name in question.changes}


def read_domains(model: Model, question: Question, domains: Domains | None) -> dict[str, list[Term]]:
    if domains is None:
        return {}
    if not isinstance(domains, Mapping):
        raise ModelError(f"domains maps names to lists of values, as in {{'X': [0, 1, 2]}}, not {domains!r}.")
    read: dict[str, list[Term]] = {}
    for name, values in zip(model.known(domains, "name in domains"), domains.values(), strict=True):
        if name not in question.changes and name not in model.equations:
            raise ModelError(f"domains lists the parameter {name}. Give it a background value, as a source.")
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ModelError(f"The domain of {name} is a list of values, such as [0, 1, 2], not {values!r}.")
        what = f"A value in the domain of {name}"
        for value in values:
            spend(20)
            term = ValueReader().term(value, what, name in model.categorical)
            if isinstance(term, Label) and name in model.categorical:
                check_category(term.text, model.labels, what)
            elif names(term) or not all(isinstance(part, fmpq | Apply) for part in walk(term)):
                raise ModelError(f"{what} must be a number, not {value!r}.")
            read.setdefault(name, []).append(term)
    return read


class _Search:
    def __init__(self, question: Question, evaluator: Evaluator, extra: dict[str, list[Scalar]]) -> None:
        problem = self.problem = question.problem
        self.evaluator, self.extra = evaluator, extra
        self.sources = [name for name in question.changes if name in problem.equations]
        self.inner = [node for node in problem.equations if node not in question.changes]
        self.costs = {node: 5 + size(problem.equations[node]) for node in self.inner}
        self.children: dict[str, list[str]] = {node: [] for node in problem.equations}
        for node in self.inner:
            for parent in problem.reads[node]:
                self.children[parent].append(node)
        self.known: dict[tuple, Scalar] = {}
        self.actual = {
            node: self._fixed(node, value) for node, value in evaluator.world(lambda _: ONE).items()
        }
        self.ranges = {
            name: _distinct(
                [self.actual[name], self._fixed(name, evaluator.background[name]), *extra.get(name, ())]
            )
            for name in self.sources
        }
        """The values of each variable, the foreground's first. A mediator's are added on demand."""

    @cached_property
    def classes(self) -> list[list[str]]:
        """The sources, with interchangeable ones together."""
        classes: list[list[str]] = []
        for name in self.sources:
            peers = next((peers for peers in classes if self._interchangeable(peers[0], name)), None)
            if peers is None:
                classes.append([name])
            else:
                peers.append(name)
        return classes

    def degree(self, source: str) -> fmpq:
        """For a source that does not decide the outcome as things are."""
        if len(self.ranges[source]) == 1:
            return ZERO
        pools = [[name for name in peers if name != source] for peers in self.classes]
        pools = [pool for pool in pools if pool and len(self.ranges[pool[0]]) > 1]
        pools += [[node] for node in self._bypassed(source)]
        for changes in range(1, sum(map(len, pools)) + 1):
            if any(self.is_cause(source, setting) for setting in self._contingencies(pools, changes)):
                return fmpq(1, changes + 1)
        return ZERO

    def _contingencies(self, pools: list[list[str]], changes: int) -> Iterator[Assignment]:
        """The ways to set that many variables, where only the number taken from each pool matters."""
        if not changes:
            yield {}
            return
        left = sum(map(len, pools))
        for place, pool in enumerate(pools):
            left -= len(pool)
            spend(2)
            for taken in range(max(1, changes - left), min(changes, len(pool)) + 1):
                # Holding a source where it is would change nothing.
                choices = self._range(pool[0])[pool[0] not in self.costs :]
                for values in combinations_with_replacement(choices, taken):
                    own = dict(zip(pool, values, strict=False))
                    for rest in self._contingencies(pools[place + 1 :], changes - taken):
                        yield own | rest

    def is_cause(self, source: str, setting: Assignment) -> bool:
        others = self.ranges[source][1:]
        return any(self._can_change(setting | {source: other}, False) for other in others) and (
            not self._can_change(setting, True)
        )

    def _can_change(self, setting: Assignment, restoring: bool) -> bool:
        """Whether the outcome changes; with ``restoring``, for some mediators put back to the foreground."""
        outcome = self.problem.outcome
        spend(5 + len(self.actual) / 5)
        worlds = [self.actual | setting]
        for node in self.inner[:-1]:
            if node not in setting:
                restored = []
                for world in worlds:
                    value = self._value(node, world)
                    if restoring and value != world[node]:
                        restored.append(dict(world))
                    world[node] = value
                worlds += restored
        return any(self._differs(self._value(outcome, world), self.actual[outcome]) for world in worlds)

    def _value(self, node: str, world: Assignment) -> Scalar:
        reads = self.problem.reads[node]
        spend(2 + len(reads))
        key = node, *[world[name] for name in reads]
        if key not in self.known:
            spend(self.costs[node])
            try:
                value = self.evaluator.functions[node](world)
            except Undefined as fault:
                inputs = ", ".join(f"{name} = {self.evaluator.write(world[name])}" for name in reads)
                raise UndefinedValue(
                    f"{self.problem.describe(node)} is undefined in a contingency with {inputs}: {fault}. "
                    "Guard the equation with `if`, or change the values."
                ) from None
            self.known[key] = self._fixed(node, value)
        return self.known[key]

    def _fixed(self, node: str, value: Scalar) -> Scalar:
        """The value, if it has no noise or the evidence leaves it only one."""
        if not is_random(value):
            return value
        with suppress(NoClosedForm):
            if self.problem.evidence and len(possible := self.evaluator.law.distribution(value)) == 1:
                return next(iter(possible))
        raise NotApplicable(
            f"The degree of responsibility needs a deterministic model, and {node} is random."
        )

    def _differs(self, left: Scalar, right: Scalar) -> bool:
        same = equal(left, right)
        if type(same) is not fmpq:
            raise NotApplicable(
                "The degree of responsibility depends on parameters or functions here. Give them values."
            )
        return not same

    def _range(self, node: str) -> list[Scalar]:
        """What the node's equation gives as its parents range over theirs."""
        reads = self.problem.reads
        for name in () if node in self.ranges else ancestors_first(reads, [node], AssertionError):
            if name != ROOT and name not in self.ranges:
                inputs = [self.ranges[parent] for parent in reads[name]]
                cases = prod(map(len, inputs))
                foresee(cases * self.costs[name], f"The range of {name} has {count(cases)} cases")
                worlds = (dict(zip(reads[name], values, strict=True)) for values in product(*inputs))
                reached = [self._value(name, world) for world in worlds]
                self.ranges[name] = _distinct([self.actual[name], *reached, *self.extra.get(name, ())])
        return self.ranges[node]

    def _bypassed(self, source: str) -> list[str]:
        """The mediators that some path from the source avoids. To set any other would cut the source off."""
        spend(sum(self.costs.values()))
        down = Counter({source: 1})
        for node in self.inner:
            down[node] = sum(down[parent] for parent in self.problem.reads[node])
        up = {self.problem.outcome: 1}
        for node in self.inner[-2::-1]:
            up[node] = sum(up[child] for child in self.children[node])
        return [node for node in self.inner if down[node] * up[node] < down[self.problem.outcome]]

    def _interchangeable(self, one: str, other: str) -> bool:
        if (self.children[one], self.ranges[one]) != (self.children[other], self.ranges[other]):
            return False
        spend(6 * sum(self.costs[child] for child in self.children[one]))
        equations = [self.problem.equations[child] for child in self.children[one]]
        return all(_shape(term, {}) == _shape(term, {one: other, other: one}) for term in equations)


def _shape(term: Term, swap: Mapping[str, str]) -> Hashable:
    """A key that ignores the order of commutative operands."""
    if isinstance(term, Name):
        return swap.get(term.name, term.name)
    if not isinstance(term, BRANCHING):
        return term
    parts = [_shape(arg, swap) for arg in term.args]
    if isinstance(term, Apply) and term.op in _COMMUTATIVE:
        return term.op, frozenset(Counter(parts).items())
    return replace(term, args=()), tuple(parts)


def _distinct(values: list[Scalar]) -> list[Scalar]:
    return list(dict.fromkeys(values))
