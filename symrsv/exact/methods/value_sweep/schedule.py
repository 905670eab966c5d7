"""The value sweep's program: the order in which edges deliver, and which values must be kept meanwhile."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from symrsv.core.budget import spend
from symrsv.core.order import ancestors_first
from symrsv.core.terms import Apply, Name, Term, apply, is_random, names, walk
from symrsv.exact.evaluator import size
from symrsv.exact.methods.value_sweep.folding import extract_vote, flatten_sums, hoist, shift_of, thresholds
from symrsv.model.problem import ROOT, Problem

_WIDE = 5  # fewer inputs, or fewer voters, are quicker to take all at once
_MOST_SIBLINGS = 16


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
    is_factor: bool = False
    """Whether it writes one register, which only multiplies an outcome whose mean is wanted."""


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
    def __init__(self, problem: Problem, votes: bool = True) -> None:
        self.problem = problem
        self.inputs: dict[str, list[str]] = {ROOT: []}
        """For each node that is not a constant, the like nodes that it reads."""
        for node, term in problem.equations.items():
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
        self.steps: list[Step] = []
        self._order()
        self.steps = list(self._with_siblings_joined())
        self._plan_registers()

    def _register(self, node: str) -> Name:
        name = f"{node}\n{len(self.varying)}"  # no user's name has a line break
        self.varying.add(name)
        return Name(name)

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
        tally = self._register(end)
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
        return len(inputs) >= _WIDE and len(inputs) ** 2 >= 2.5 * sum(
            len(self.readers[name]) for name in inputs
        )

    def _order(self) -> None:
        order = ancestors_first(self.inputs, [ROOT, self.problem.outcome])
        folded = {node: set(self.inputs[node]) for node in order if self._is_worth_folding(node)}
        self.folded = set(folded)
        carried: dict[str, list[str]] = {node: [] for node in folded}
        done: set[str] = set()
        pending = order[::-1]
        while pending:
            node = pending.pop()
            if node in done:
                continue
            done.add(node)
            if node in self.votes:
                self.steps.append(self.votes[node])
            elif node != ROOT:
                self._add(node, folded.get(node, self.inputs[node]), {node: self.terms[node]})
            for reader in self.readers[node]:
                if len(folded.get(reader, ())) > 1:
                    folded[reader].remove(node)
                    self._fold(reader, node, folded[reader], carried[reader])
                elif reader in folded or self._only_passes_on(reader, node, folded):
                    pending.append(reader)

    def _only_passes_on(self, node: str, arrived: str, folded: Container[str]) -> bool:
        """Whether the node can go now and be folded away. Sources keep their order, which groups them."""
        is_next = arrived != ROOT and self.inputs[node] == [arrived]
        return is_next and all(reader in folded for reader in self.readers[node])

    def _fold(self, node: str, arrived: str, awaited: set[str], carried: list[str]) -> None:
        stored: dict[Term, Name] = {}

        def store(part: Term) -> Name:
            if isinstance(part, Name) and part.name in carried:
                return part
            if part not in stored:
                stored[part] = self._register(node)
            return stored[part]

        spend(2 * size(self.terms[node]))
        # A group's entry may read an earlier one, which is only known at the end.
        self.terms[node] = hoist(self.terms[node], {arrived, *carried}, awaited | {node}, store)
        carried += [name.name for name in stored.values()]
        self._add(node, [arrived], {name.name: part for part, name in stored.items()})
        match self.terms[node], list(stored.values()):
            case Apply("*", factors), [register] if node == self.problem.outcome and register in factors:
                uses = sum(part == register for part in walk(self.terms[node]))
                self.steps[-1].is_factor = uses == 1 and self.problem.functional == "mean"

    def _add(self, node: str, arrived: list[str] | set[str], writes: dict[str, Term]) -> None:
        wires = tuple(name for name in self.inputs[node] if name in arrived and name in self.problem.parents)
        self.steps.append(Step(node, wires, writes))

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
