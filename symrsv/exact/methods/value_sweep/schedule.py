"""The value sweep's program: the order in which edges deliver, and which values must be kept meanwhile.

For ``M = max(A, B); Y = M*C`` there are five steps, which write A, B, M, C and Y. The step for M reads A
and B for the last time, so only M and the root are kept while C is found.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from symrsv.core.budget import spend
from symrsv.core.order import ancestors_first
from symrsv.core.running_totals import fresh_names, running_totals
from symrsv.core.terms import Apply, Name, Term, apply, is_random, names
from symrsv.exact.methods.value_sweep.tallies import extract_vote, flatten_sums, shift_of, thresholds
from symrsv.model.problem import ROOT, Problem

_WIDE = 5  # fewer inputs, or fewer voters, are quicker to take all at once
_NARROW, _MANY_EDGES = 3, 25  # unless the graph is large, so that a step costs little beside its states
_MOST_SIBLINGS = 16  # a round has a move for each coalition of them
_INPUTS_PER_TOTAL = 2.5
"""Folding trades a node's inputs for a running total in each of their readers. A total takes more values than
an input does, so the trade pays only where it leaves well under half as many registers."""


@dataclass
class Step:
    """Some edges into ``node`` deliver, and registers are computed. The node's last step writes the node."""

    node: str
    wires: tuple[str, ...]
    """The parents that deliver."""
    writes: dict[str, Term]
    reads: tuple[str, ...] = ()
    closes: frozenset[str] = frozenset()
    """The parents for which this is the last out-edge."""
    keeps: tuple[str, ...] = ()
    """The registers that a later step reads, before this one's are added."""


@dataclass
class Vote(Step):
    """All out-edges of ``wires[0]`` at once: each runs by its own chain into one sum at ``node``."""

    chains: list[tuple[list[str], Term]] = field(default_factory=list)
    """Each chain's inner nodes, and its addend."""
    thresholds: list[Term] | None = None
    """The constants with which the sum is compared, if nothing else reads it."""


@dataclass
class Siblings(Step):
    """Whole nodes, side by side, that take every out-edge of their parents."""

    parts: list[Step] = field(default_factory=list)


class Schedule:
    """The `steps` for a problem. Without ``votes`` and ``siblings``, each is a plain `Step`."""

    def __init__(self, problem: Problem, votes: bool = True, siblings: bool = True) -> None:
        self.problem = problem
        self.inputs: dict[str, list[str]] = {ROOT: []}
        """For each node that is not a constant, the like nodes that it reads."""
        for node, term in problem.equations.items():
            spend(10 + 5 * len(problem.reads[node]))  # for all the passes below
            inputs = [name for name in problem.reads[node] if name in self.inputs]
            if inputs or is_random(term) or node == problem.outcome:
                self.inputs[node] = inputs
        self.constants = [node for node in problem.equations if node not in self.inputs]
        self.readers: dict[str, list[str]] = {node: [] for node in self.inputs}
        for node, inputs in self.inputs.items():
            for name in inputs:
                self.readers[name].append(node)
        self.terms = {node: problem.equations[node] for node in self.inputs if node != ROOT}
        self.varying = set(self.inputs)
        for node, inputs in self.inputs.items():
            if len(inputs) >= _WIDE:
                self.terms[node] = flatten_sums(self.terms[node], self.varying.__contains__)
        self.votes: dict[str, Vote] = {}
        for node, children in problem.children.items() if votes else ():
            if len(children) >= _WIDE:
                self._find_vote(node)
        self.folded = {node for node in self.inputs if self._is_worth_folding(node)}
        """The nodes that take each input as soon as it is known, and keep running totals."""
        self.steps = list(self._steps(self._order()))
        if siblings:
            self.steps = list(self._with_siblings_joined())
        self._plan_registers()

    def _new_register(self, new_name: Callable[[], str]) -> str:
        while (name := new_name()) in self.varying:
            pass
        self.varying.add(name)
        return name

    def _find_vote(self, source: str) -> None:
        chains, ends = {}, set()
        for node in self.problem.children[source]:
            chain: list[str] = []
            while self.inputs[node] == [chain[-1] if chain else source] and len(self.readers[node]) == 1:
                if is_random(self.terms[node]):
                    return
                chain.append(node)
                node = self.readers[node][0]
            chains[chain[-1] if chain else source] = chain
            ends.add(node)
        if len(ends) > 1:
            return
        (end,) = ends
        tally = Name(self._new_register(fresh_names(end, self.problem.equations)))
        if found := extract_vote(self.terms[end], chains, self.varying.__contains__, tally):
            self.terms[end], ballots = found
            voters = [(chain, ballots[last]) for last, chain in chains.items()]
            self.votes[tally.name] = Vote(
                end,
                (source,),
                {tally.name: tally},
                chains=voters,
                thresholds=self._thresholds(end, tally.name),
            )
            self.inputs[end] = [name for name in self.inputs[end] if name not in chains] + [tally.name]
            self.inputs[tally.name], self.readers[tally.name], self.readers[source] = (
                [source],
                [end],
                [tally.name],
            )

    def _thresholds(self, node: str, tally: str) -> list[Term] | None:
        varying = self.varying.__contains__
        shift = shift_of(self.terms[node], tally, varying)
        if shift is None or node == self.problem.outcome:
            return thresholds(self.terms[node], tally, varying)
        # The node is the sum itself, as in `votes = ...` before `passed = votes >= 12`.
        uses = Apply(
            "vector", tuple(self.problem.equations[reader] for reader in self.problem.children[node])
        )
        limits = thresholds(uses, node, varying)
        return limits and [apply("+", limit, apply("neg", shift)) for limit in limits]

    def _is_worth_folding(self, node: str) -> bool:
        inputs, term = self.inputs[node], self.terms.get(node)
        if isinstance(term, Apply) and term.op in ("and", "or") and len(inputs) > 2:
            # Inputs that feed each other keep several games open at once, which is more to hold.
            siblings = set(inputs)
            if any(not siblings.isdisjoint(self.inputs[name]) for name in inputs):
                return True
        # Otherwise it frees registers only where the inputs have few other readers.
        least = _WIDE if len(self.problem.edges) < _MANY_EDGES else min(_WIDE, _NARROW)
        if len(inputs) < least or self._is_layer(inputs):
            return False
        totals = sum(len(self.inputs[reader]) >= least for name in inputs for reader in self.readers[name])
        return len(inputs) >= _INPUTS_PER_TOTAL * totals / len(inputs)

    def _is_layer(self, nodes: list[str]) -> bool:
        """Whether the nodes all read the same, of about their number. They are then quicker as `Siblings`."""
        shared = self.inputs[nodes[0]]
        is_narrow = len(nodes) <= min(_MOST_SIBLINGS, 2 * len(shared))
        return is_narrow and all(set(self.inputs[node]) == set(shared) for node in nodes)

    def _order(self) -> list[str]:
        """Each node as late as it can be, except that one which frees a register goes at once."""
        pending = ancestors_first(self.inputs, [ROOT, self.problem.outcome])[::-1]
        missing = {node: len(self.inputs[node]) for node in pending}
        waiting = {node: set(self.readers[node]) - self.folded for node in pending}

        def frees_a_register(node: str) -> bool:
            inputs = [name for name in self.inputs[node] if name != ROOT]  # sources keep their order
            is_folded_away = len(self.inputs[node]) == len(inputs) == 1 and not waiting[node]
            return node in self.folded or is_folded_away or any(waiting[name] == {node} for name in inputs)

        done: dict[str, None] = {}
        while pending:
            if (node := pending.pop()) in done:
                continue
            done[node] = None
            candidates = list(self.readers[node])
            for reader in candidates:
                missing[reader] -= 1
            for name in self.inputs[node]:
                waiting[name].discard(node)
                if len(waiting[name]) == 1:
                    candidates += waiting[name]
            pending += [other for other in candidates if not missing[other] and frees_a_register(other)]
        return list(done)

    def _steps(self, order: list[str]) -> Iterator[Step]:
        rank = {node: place for place, node in enumerate(order)}
        partial: dict[str, list[Step]] = {}  # the steps of folded nodes that follow each input
        last: dict[str, Step] = dict(self.votes)
        for node in order[1:]:
            if node in self.folded:
                arrivals = sorted(self.inputs[node], key=rank.__getitem__)
                *early, last[node] = self._folding_steps(node, arrivals)
                for name, step in zip(arrivals, early, strict=False):
                    partial.setdefault(name, []).append(step)
            elif node not in self.votes:
                last[node] = self._step(node, self.inputs[node], {node: self.terms[node]})
        yield from partial.get(ROOT, ())
        for node in order[1:]:
            yield last[node]
            yield from partial.get(node, ())

    def _folding_steps(self, node: str, arrivals: list[str]) -> list[Step]:
        """One step for each input."""
        # A group's entry may read an earlier one, which is only known at the end.
        times = {name: time for time, name in enumerate(arrivals)} | {node: len(arrivals) - 1}
        new_name = fresh_names(node, self.problem.equations)
        stages, last = running_totals(self.terms[node], times, lambda: self._new_register(new_name))
        writes = [*stages, {node: last}]
        return [self._step(node, [name], stage) for name, stage in zip(arrivals, writes, strict=True)]

    def _step(self, node: str, arrived: list[str], writes: dict[str, Term]) -> Step:
        return Step(node, tuple(name for name in arrived if name in self.problem.parents), writes)

    def _with_siblings_joined(self) -> Iterator[Step]:
        start = 0
        while start < len(self.steps):
            parts = self._siblings_from(start)
            if len(parts) > 2:
                wires = tuple({parent: None for part in parts for parent in part.wires})
                yield Siblings(parts[0].node, wires, {p.node: p.writes[p.node] for p in parts}, parts=parts)
            else:
                yield from parts
            start += len(parts)

    def _siblings_from(self, start: int) -> list[Step]:
        """The shortest run of whole nodes that leaves no parent another reader; or else one step."""
        done: set[str] = set()
        awaited: set[str] = set()
        for end in range(start, min(start + _MOST_SIBLINGS, len(self.steps))):
            step = self.steps[end]
            inputs = self.inputs[step.node]
            is_whole = step.node in step.writes and step.node not in self.folded
            if not is_whole or step.node == self.problem.outcome or not done.isdisjoint(inputs):
                break
            if any(len(self.readers[parent]) > _MOST_SIBLINGS for parent in step.wires):
                break
            done.add(step.node)
            awaited.update(reader for parent in step.wires for reader in self.readers[parent])
            if awaited <= done:
                return self.steps[start : end + 1]
        return [self.steps[start]]

    def _reads(self, step: Step) -> tuple[str, ...]:
        read = dict.fromkeys([*step.wires, *(name for term in step.writes.values() for name in names(term))])
        return tuple(name for name in read if name in self.varying and name not in (step.node, *step.writes))

    def _plan_registers(self) -> None:
        last_read: dict[str, int] = {}
        for number, step in enumerate(self.steps):
            for part in (step, *step.parts) if isinstance(step, Siblings) else (step,):
                part.reads = self._reads(part)
            last_read |= dict.fromkeys(step.reads, number)
        live = [ROOT]
        for number, step in enumerate(self.steps):
            step.closes = frozenset(name for name in step.wires if last_read[name] == number)
            step.keeps = tuple(name for name in live if last_read.get(name, -1) > number)
            live = [*step.keeps, *step.writes]
            spend(20 + len(live) / 4)
