"""The degree of responsibility (Chockler and Halpern, 2004), by a search for the smallest contingency.

A *contingency* sets some other variables: sources or mediators. It makes a source a cause of the foreground
outcome if (a) under it another value of the source changes the outcome, and (b) under it the source's own
value keeps the outcome, whichever further mediators are put back to their foreground values. Every variable
that it sets counts, also a mediator that it only holds where it is.

The search decides the variables in order, for contingencies of size 0, then 1, and so on. Those that leave
the same memories in the `Circuit` have the same future, so only the smallest goes on. The problem is NP-hard,
and this is exponential at worst; but votes and chains of backups have few memories.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from flint import fmpq

from symrsv.analysis.effects.circuit import Circuit, Codes, Memory
from symrsv.core.budget import foresee, hold, spend, working_on
from symrsv.core.order import ancestors_first
from symrsv.core.running_totals import ASSOCIATIVE
from symrsv.core.terms import BRANCHING, ONE, ZERO, Apply, Label, Name, Term, names, walk
from symrsv.errors import ModelError, NoClosedForm, NotApplicable, TooLarge
from symrsv.exact.algebra.logic import equal
from symrsv.exact.algebra.polynomial import Scalar, is_random
from symrsv.exact.evaluator import Evaluator, size
from symrsv.model.call import Key
from symrsv.model.categories import check_category
from symrsv.model.model import Model
from symrsv.model.problem import ROOT
from symrsv.model.question import Question
from symrsv.model.values import ValueReader

Domains = Mapping[Key, Iterable[object]]
State = tuple[Memory, frozenset[Memory]]
"""The memory of the world in (a), and those of the worlds in (b)."""

_STEPS_A_STATE = 3
_ITEMS_A_STATE = 5


def degrees(question: Question, evaluator: Evaluator, domains: Mapping[str, list[Term]]) -> dict[str, Scalar]:
    problem = question.problem
    if problem.functional != "mean" or problem.members:
        raise NotApplicable("The degree of responsibility takes no functional= and no groups=.")
    working_on("The search for contingencies")
    extra = {name: [*map(evaluator.constant, terms)] for name, terms in domains.items()}
    search = _Search(question, evaluator, extra)
    try:
        found = {name: ONE for name in search.sources if search.decides(name)}
        classes = search.classes([name for name in search.sources if name not in found])
        for done, peers in enumerate(classes):
            found |= dict.fromkeys(peers, search.degree(peers[0], len(classes) - done))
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
        if name not in question.changes and name not in model.terms:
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
        self.evaluator, self.extra, self.codes = evaluator, extra, Codes()
        self.inner = {node: term for node, term in problem.equations.items() if node not in question.changes}
        self.children: dict[str, list[str]] = {node: [] for node in problem.equations}
        for node in self.inner:
            for parent in problem.reads[node]:
                self.children[parent].append(node)
        world = evaluator.world(lambda edge: ONE)
        self.actual = {node: self._fixed(node, self.codes.of(world[node])) for node in problem.equations}
        self.sources = [name for name in question.changes if name in problem.equations]
        self.ranges: dict[str, list[int]] = {}
        """The values of each variable, the foreground's first. A mediator's are added on demand."""
        for name in self.sources:
            self._keep_range(name, [self.codes.of(evaluator.background[name])])
        order = ancestors_first(problem.reads, [problem.outcome])
        self.circuit = Circuit([name for name in order if name != ROOT], self.inner, evaluator, self.codes)

    def decides(self, source: str) -> bool:
        """Whether the source is a cause as things are."""
        return self._is_cause(next(self._layers(source))[-1])

    def degree(self, source: str, searches: int) -> fmpq:
        """``searches`` counts those like this one that the budget must still pay for."""
        last = 0
        for changes, layer in enumerate(self._layers(source)):
            if self._is_cause(layer[-1]):
                return fmpq(1, changes + 1)
            states = sum(map(len, layer))
            if not states:
                break
            if changes > 1:
                # The next layer is taken to grow as this one did.
                foresee(searches * states**2 / last * 4 * _STEPS_A_STATE, "The contingencies multiply")
            last = states
        return ZERO

    def classes(self, sources: list[str]) -> list[list[str]]:
        """The sources, with interchangeable ones together."""
        alike: dict[Hashable, list[list[str]]] = {}
        unnamed = dict.fromkeys(sources, "")
        for name in sources:
            look = *self.children[name], *self.ranges[name], self._shapes(name, unnamed | {name: "\n"})
            for peers in alike.setdefault(look, []):
                if self._shapes(name, {}) == self._shapes(name, {name: peers[0], peers[0]: name}):
                    peers.append(name)
                    break
            else:
                alike[look].append([name])
        return [peers for classes in alike.values() for peers in classes]

    def _shapes(self, source: str, swap: Mapping[str, str]) -> Hashable:
        equations = [self.inner[child] for child in self.children[source]]
        spend(2 * sum(map(size, equations)))
        return tuple(_shape(term, swap) for term in equations)

    def _layers(self, source: str) -> Iterator[list[set[State]]]:
        """For 0, 1, 2, ... variables set, the states before each variable that no fewer could reach."""
        order = self.circuit.order
        seen: list[set[State]] = [set() for _ in order]
        smaller: list[set[State]] = []
        settable: set[str] = set()
        while True:
            layer: list[set[State]] = [set() if smaller else {((), frozenset([()]))}]
            for place, name in enumerate(order[:-1]):
                spend(1)
                states = {new for state in layer[-1] for new in self._unset(place, state, source)}
                if name in settable:
                    states.update(new for state in smaller[place] for new in self._set(place, state))
                layer.append(states - seen[place])
                seen[place] |= states
            hold(_ITEMS_A_STATE * sum(map(len, seen)))
            yield layer
            smaller, settable = layer, settable or {*self.sources, *self._bypassed(source)} - {source}

    def _set(self, place: int, state: State) -> Iterator[State]:
        """What follows the state where the contingency sets the variable at this place."""
        (changed, kept), name, after = state, self.circuit.order[place], self.circuit.after
        # Holding a source where it is would change nothing.
        for code in self._range(name)[name not in self.inner :]:
            spend(_STEPS_A_STATE + len(kept))
            yield after(place, changed, code), frozenset([after(place, memory, code) for memory in kept])

    def _unset(self, place: int, state: State, source: str) -> list[State]:
        """What follows the state where the contingency leaves the variable at this place alone."""
        (changed, kept), name, after = state, self.circuit.order[place], self.circuit.after
        spend(_STEPS_A_STATE + len(kept))
        following = [after(place, memory, self.actual[name]) for memory in kept]
        if name in self.inner:
            following += [after(place, memory, self._value(self.circuit, place, memory)) for memory in kept]
            codes = [self._value(self.circuit, place, changed)]
        else:
            codes = self.ranges[name][1:] if name == source else [self.actual[name]]
        return [(after(place, changed, code), frozenset(following)) for code in codes]

    def _is_cause(self, states: set[State]) -> bool:
        """Whether one of these states, just before the outcome, meets (a) and (b)."""
        return any(self._differs(changed) and not any(map(self._differs, kept)) for changed, kept in states)

    def _differs(self, memory: Memory) -> bool:
        values, outcome = self.codes.values, self._value(self.circuit, len(self.circuit.order) - 1, memory)
        same = equal(values[outcome], values[self.actual[self.problem.outcome]])
        if type(same) is not fmpq:
            raise NotApplicable(
                "The degree of responsibility depends on parameters or functions here. Give them values."
            )
        return not same

    def _value(self, circuit: Circuit, place: int, memory: Memory) -> int:
        return self._fixed(circuit.order[place], circuit.value(place, memory))

    def _fixed(self, node: str, code: int) -> int:
        """The value, if it has no noise or the evidence leaves it only one."""
        if not is_random(value := self.codes.values[code]):
            return code
        with suppress(NoClosedForm):
            if self.problem.evidence and len(possible := self.evaluator.law.distribution(value)) == 1:
                return self.codes.of(next(iter(possible)))
        raise NotApplicable(
            f"The degree of responsibility needs a deterministic model, and {node} is random."
        )

    def _range(self, node: str) -> list[int]:
        """What the node's equation gives as its parents range over theirs."""
        reads = self.problem.reads
        for name in () if node in self.ranges else ancestors_first(reads, [node]):
            if name != ROOT and name not in self.ranges:
                circuit = Circuit([*reads[name], name], {name: self.inner[name]}, self.evaluator, self.codes)
                memories: set[Memory] = {()}
                for place, parent in enumerate(reads[name]):
                    hold(_ITEMS_A_STATE * len(memories) * len(self.ranges[parent]))
                    memories = {
                        circuit.after(place, m, code) for m in memories for code in self.ranges[parent]
                    }
                self._keep_range(
                    name, [self._value(circuit, len(reads[name]), memory) for memory in memories]
                )
        return self.ranges[node]

    def _keep_range(self, name: str, reached: list[int]) -> None:
        codes = [self.actual[name], *reached, *map(self.codes.of, self.extra.get(name, ()))]
        self.ranges[name] = list(dict.fromkeys(self._fixed(name, code) for code in codes))

    def _bypassed(self, source: str) -> list[str]:
        """The mediators that some path from the source avoids. To set any other would cut the source off."""
        spend(self.evaluator.cost)
        down = Counter({source: 1})
        for node in self.inner:
            down[node] = sum(down[parent] for parent in self.problem.reads[node])
        up = {self.problem.outcome: 1}
        for node in [*self.inner][-2::-1]:
            up[node] = sum(up[child] for child in self.children[node])
        return [node for node in self.inner if down[node] * up[node] < down[self.problem.outcome]]


def _shape(term: Term, swap: Mapping[str, str]) -> Hashable:
    """A key that ignores the order of commutative operands."""
    if isinstance(term, Name):
        return swap.get(term.name, term.name)
    if not isinstance(term, BRANCHING):
        return term
    parts = [_shape(arg, swap) for arg in term.args]
    if isinstance(term, Apply) and term.op in ASSOCIATIVE:
        return term.op, frozenset(Counter(parts).items())
    return replace(term, args=()), tuple(parts)
