"""The monomial sweep's two passes. The package's docstring has the idea, and a running example."""

from collections.abc import Container
from typing import NamedTuple

from flint import fmpq

from symrsv.core.budget import count, foresee, hold, spend, watched, working_on
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.methods import Solution
from symrsv.exact.methods.monomial_sweep.deviations import Deviations, steps_for_length
from symrsv.model.problem import ROOT, Edge, Problem

State = int
"""From the lowest bits up: the token, the powers of shared noise, and each node's count and powers."""

_QUICK = 20_000
"""The steps of one state past which the clock is read at each of its terms."""
_MANY_STATES = 1_500
"""With fewer, a node's work is not worth counting ahead."""


class _Term(NamedTuple):
    """One term of a node's expansion, as what it does to a state."""

    added: int
    """The parents' powers, and one more out-edge for each parent that it uses."""
    flags: int
    """The bits of the two-valued parents, which are set and not added."""
    coefficient: Scalar
    parents: list[str]


class _Branch(NamedTuple):
    """The ways to expand a node that leave the token in one place."""

    parent: str | None
    """Where the token moves, if it does."""
    survivors: int
    """The bits that still matter with the token there."""
    terms: list[tuple[int, int, Scalar]]
    """Each one's bits to add, with the token's among them; its bits to set; and its coefficient."""


def solve(
    problem: Problem, evaluator: Evaluator, tables: Container[str] = (), along: Container[Edge] | None = None
) -> Solution:
    """The nodes in ``tables`` become polynomials by evaluating them at every setting of their two-valued
    parents. ``along`` confines the token to some edges, which gives the value of a path."""
    working_on(f"The monomial sweep over the ancestors of {problem.outcome}")
    return _Sweep(Deviations(problem, evaluator, tables), along).run()


class _Sweep:
    def __init__(self, deviations: Deviations, along: Container[Edge] | None) -> None:
        self.deviations, self.along = deviations, along
        self.problem = problem = deviations.problem
        # Token 0 is for the background outcome, which takes no walk.
        self.token = {node: number for number, node in enumerate(problem.parents, 1)}
        self.token_mask = (1 << len(self.token).bit_length()) - 1
        deviations.lay_out(self.token_mask.bit_length())
        all_counts, above = sum(deviations.count_mask.values()), {}
        self.survivors = [(1 << deviations.top) - 1 - all_counts]
        for node, parents in problem.parents.items():
            above[node] = deviations.count_mask[node]
            for parent in parents:
                above[node] |= above[parent]
            self.survivors.append(self.survivors[0] | above[node])
        self.branches: dict[tuple[int, int], tuple[list[_Branch], float]] = {}
        self.terms: dict[int, list[_Term]] = {}
        self.unit = 0.4 + deviations.top / 2_000
        """The steps that one term takes."""
        self.units: dict[str, float] = {}
        """The same at each node, where numbers may be long."""
        self.worth_slowness = 0.0
        """What the length of the worths so far adds to a term."""
        self.owed = 0.0
        """Steps that the downward pass is known to need."""

    def run(self) -> Solution:
        deviations, outcome = self.deviations, self.problem.outcome
        waiting: dict[str | None, dict[State, Scalar]] = {node: {} for node in (None, *self.token)}
        background: dict[State, Scalar] = {}
        for monomial, coefficient in deviations.outcome.items():
            (state,) = deviations.pack({monomial: ONE})
            if any(variable.is_deviation for variable, _ in monomial):
                state += self.token[outcome] + (1 << deviations.start[outcome])
            else:
                background[state] = coefficient
            waiting[deviations.owner[state.bit_length()]][state] = coefficient
        nodes, held = list(self.token)[1:], 0
        for node in reversed(nodes):
            for state, weight in self._upward(node, waiting[node]).items():
                earlier = waiting[deviations.owner[state.bit_length()]]
                earlier[state] = earlier[state] + weight if state in earlier else weight
            held += len(waiting[node])
            hold(held * (1 + deviations.top / 1_000))

        shared = list(deviations.shared_noise.values())
        worth = {state: deviations.noise_mean(state, shared) for state in (*waiting[None], *waiting[ROOT])}
        for state in waiting[ROOT]:
            worth[state] *= self._share(ROOT, state)
        edges: dict[Edge, Scalar] = {}
        for node in nodes:
            edges |= self._downward(node, waiting.pop(node), worth)
        return Solution(edges, total(worth[state] * weight for state, weight in background.items()))

    def _share(self, node: str, state: State) -> fmpq:
        return fmpq(1, (state & self.deviations.count_mask[node]) >> self.deviations.start[node])

    def _upward(self, node: str, states: dict[State, Scalar]) -> dict[State, Scalar]:
        reached: dict[State, Scalar] = {}
        self.units[node] = self.unit + steps_for_length(states.values())
        if len(states) > _MANY_STATES:
            # Each term is met again on the way down.
            work = sum(self._step(node, state)[3] for state in states)
            self.owed += work
            foresee(
                work + self.owed, f"Expanding {node} gives about {count(int(work / self.units[node]))} terms"
            )
        for state, weight in states.items():
            rest, share, branches, work = self._step(node, state)
            spend(work)
            weight = weight * share
            for _, survivors, terms in branches:
                base = rest & survivors
                for added, flags, coefficient in terms if work < _QUICK else watched(terms):
                    after = base + added | flags
                    reached[after] = (
                        reached[after] + weight * coefficient if after in reached else weight * coefficient
                    )
            if len(reached) > 1_000_000:
                hold(len(reached))
        return reached

    def _downward(
        self, node: str, states: dict[State, Scalar], worth: dict[State, Scalar]
    ) -> dict[Edge, Scalar]:
        flows: dict[Edge, list[Scalar]] = {}
        slowness = self.worth_slowness
        for state, weight in states.items():
            rest, share, branches, work = self._step(node, state)
            spend(work + slowness)
            futures = []
            for parent, survivors, terms in branches:
                base = rest & survivors
                paced = terms if work + len(terms) * slowness < _QUICK else watched(terms)
                gains = [worth[base + added | flags] * c for added, flags, c in paced]
                futures.append(total(gains if paced is terms else watched(gains)) * share)
                if parent is not None:
                    flows.setdefault((parent, node), []).append(weight * futures[-1])
            worth[state] = total(futures) if futures else ZERO
        self.worth_slowness = max(slowness, steps_for_length(map(worth.__getitem__, states)))
        return {edge: total(watched(parts) if slowness > 1 else parts) for edge, parts in flows.items()}

    def _step(self, node: str, state: State) -> tuple[int, fmpq, list[_Branch], float]:
        """The state without the node or its token, the share that walks on, the ways to go on, and their
        steps."""
        start, token = self.deviations.start[node], state & self.token_mask
        rest = state & (1 << start) - 1
        key = (state - rest) & ~self.deviations.count_mask[node], token
        if key not in self.branches:
            branches = self._branches(node, *key)
            unit = self.units[node] + steps_for_length(term.coefficient for term in self.terms[key[0]])
            self.branches[key] = branches, 3 + unit * sum(len(branch.terms) for branch in branches)
        branches, work = self.branches[key]
        return rest - token, self._share(node, state) if token == self.token[node] else ONE, branches, work

    def _branches(self, node: str, powers: int, token: int) -> list[_Branch]:
        """A token that is elsewhere stays there. One on the node moves to any parent that a term uses."""
        if powers not in self.terms:
            self.terms[powers] = self._terms(node, powers)
        if token != self.token[node]:
            return [self._branch(None, token, self.terms[powers])]
        using: dict[str, list[_Term]] = {}
        for term in self.terms[powers]:
            for parent in term.parents:
                using.setdefault(parent, []).append(term)
        return [
            self._branch(parent, self.token[parent], terms)
            for parent, terms in using.items()
            if self.along is None or (parent, node) in self.along
        ]

    def _branch(self, parent: str | None, token: int, terms: list[_Term]) -> _Branch:
        spend(self.unit * len(terms))
        survivors = self.survivors[token]
        return _Branch(
            parent, survivors, [((added & survivors) + token, flags, c) for added, flags, c, _ in terms]
        )

    def _terms(self, node: str, powers: int) -> list[_Term]:
        """Each term of the node's expansion, with one more out-edge counted for each parent that it uses."""
        deviations = self.deviations
        flag_bits = 0
        parent_at: dict[str, int] = {}
        for parent in self.problem.parents[node]:
            for variable in deviations.of_node[parent]:
                flag_bits |= variable.is_flag << variable.shift
                if variable.is_deviation:
                    parent_at[parent] = parent_at.get(parent, 0) | deviations.mask(variable)
        terms = []
        for bits, coefficient in deviations.expand(node, powers).items():
            if coefficient:
                used = [parent for parent, mask in parent_at.items() if bits & mask]
                counts = sum([1 << deviations.start[parent] for parent in used])
                terms.append(_Term((bits & ~flag_bits) + counts, bits & flag_bits, coefficient, used))
        spend(len(terms) * (1 + self.unit * len(parent_at) / 4))
        return terms
