"""The noise of one individual: its distribution given the observed values (Remark 11 of the paper).

Observations that share no noise are independent, so each *block* of them is handled alone. In a block, the
observations that are linear in normal noise are conditioned on in closed form. Each other one is solved for a
draw that no earlier one reads, which leaves a likelihood for the rest. Accepting proposals in proportion to
that likelihood gives independent draws without weights, so every estimator and functional works unchanged.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from flint import fmpq
from networkx.utils import UnionFind

from symrsv.core.order import ancestors_first
from symrsv.core.terms import Apply, Draw, Name, Term, names, rename, walk
from symrsv.errors import NotApplicable, TooLarge, UndefinedValue
from symrsv.model.printer import show
from symrsv.model.problem import Evidence
from symrsv.numeric import analysis
from symrsv.numeric.compiler import Inputs, difference
from symrsv.numeric.distributions import DISCRETE
from symrsv.numeric.evidence.inversion import LEVER, Observation, Scores, System
from symrsv.numeric.noise import ROW, Array

_PROPOSALS = 4096
_PILOT_STEPS = 3_000_000
_ENOUGH, _TOO_FEW = 500, 50
"""Acceptances in the pilot: where it stops, and below which its bound on the likelihood is not trusted."""


def posterior_blocks(evidence: Evidence, inputs: Inputs, rng: np.random.Generator) -> list["Block"]:
    gaps = _Gaps(evidence, inputs)
    joined = UnionFind()
    for node in evidence.observed:
        joined.union(node, *gaps.slots[node])
    blocks: dict[object, list[str]] = {}
    for node in evidence.observed:
        blocks.setdefault(joined[node], []).append(node)
    with np.errstate(all="ignore"):
        return [Block(gaps, nodes, rng) for nodes in blocks.values()]


class _Gaps:
    """The evidence's equations, where an observed node's children read its value and its own is its gap."""

    def __init__(self, evidence: Evidence, inputs: Inputs) -> None:
        self.observed, self.inputs = evidence.observed, inputs
        self.equations: dict[str, Term] = {}
        self.slots: dict[str, frozenset[int]] = {}
        self.levers: dict[str, set[int]] = {}
        """The slots that move each node strictly, whatever the others are."""
        self.continuous: set[int] = set()
        for node, term in evidence.equations.items():
            term = rename(term, lambda name: self.observed.get(name.name, name))
            self.levers[node] = self._levers(term)
            for part in walk(term):
                if isinstance(part, Draw) and part.distribution not in DISCRETE:
                    self.continuous.add(part.slot)
            self.equations[node] = difference(term, self.observed[node]) if node in self.observed else term
            self.slots[node] = self._slots(self.equations[node])
        self.reads = {node: names(term) for node, term in self.equations.items()}
        self.degrees = System(self.equations, inputs).degrees(frozenset().union(*self.slots.values()))

    def system(self, nodes: Iterable[str]) -> System:
        order = ancestors_first(self.reads, nodes)
        return System({node: self.equations[node] for node in order}, self.inputs)

    def is_gaussian(self, node: str) -> bool:
        return self.degrees[node] == 1

    def size(self, node: str) -> float:
        value = self.observed[node]
        return abs(self.inputs.number(value)) if type(value) is fmpq else 1

    def describe(self, nodes: list[str]) -> str:
        shown = [f"{node} = {show(self.observed[node], decimals=True)}" for node in nodes[:8]]
        return ", ".join(shown) + ", ..." * (len(nodes) > 8)

    def _slots(self, term: Term) -> frozenset[int]:
        return frozenset(analysis.slots(term)).union(*(self.slots[name] for name in names(term)))

    def _levers(self, term: Term) -> set[int]:
        match term:
            case Name(name):
                return self.levers[name]
            case Draw("Normal" | "LogNormal", (_, fmpq() as spread), slot) if spread > 0:
                return {slot}
            case Draw("Uniform", (fmpq() as low, fmpq() as high), slot) if low < high:
                return {slot}
            case Draw("Exponential" | "Gamma", _, slot):
                return {slot}
            case Apply("*", args) if sum(type(arg) is not fmpq or arg == 0 for arg in args) > 1:
                return set()
            case Apply("+" | "*" | "neg" | "exp" | "log", args):
                uses = Counter(slot for arg in args for slot in self._slots(arg))
                return {slot for arg in args for slot in self._levers(arg) if uses[slot] == 1}
        return set()


@dataclass(frozen=True)
class _Gaussian:
    """Standard normal scores, given linear equations in them."""

    slots: list[int]
    mean: Array
    known: Array
    """Orthonormal rows that span the directions that the equations fix."""

    @classmethod
    def given(cls, gaps: _Gaps, nodes: list[str]) -> "_Gaussian":
        slots = sorted(frozenset().union(*(gaps.slots[node] for node in nodes)))
        points = np.hstack([np.zeros((len(slots), 1)), LEVER * np.eye(len(slots))])
        values = gaps.system(nodes).evaluate(dict(zip(slots, points, strict=True)))
        table = np.array([np.broadcast_to(values[node][0], len(slots) + 1) for node in nodes])
        if np.isfinite(table).all():
            offsets, slopes = table[:, 0], (table[:, 1:] - table[:, :1]) / LEVER
            norms = np.linalg.norm(slopes, axis=1)
            norms[norms == 0] = 1
            left, strengths, right = np.linalg.svd(slopes / norms[:, None], full_matrices=False)
            rank = np.count_nonzero(strengths > 1e-11)
            mean = np.zeros(len(slots))
            for _ in range(2):  # The second round recovers the last digits.
                mean -= right[:rank].T @ (
                    left[:, :rank].T @ ((slopes @ mean + offsets) / norms) / strengths[:rank]
                )
            sizes = (
                np.abs(slopes) @ np.abs(mean)
                + [gaps.size(node) for node in nodes]
                + norms * slopes.any(axis=1)
            )
            if (np.abs(slopes @ mean + offsets) <= 1e-11 * sizes).all():
                return cls(slots, mean, right[:rank])
        raise _impossible(gaps, nodes)

    def impose(self, scores: Scores) -> None:
        prior = np.array([scores[slot] for slot in self.slots])
        # einsum, unlike a threaded matrix product, gives the same digits in every process.
        fixed = np.einsum("ks,kn->sn", self.known, np.einsum("ks,sn->kn", self.known, prior))
        scores.update(zip(self.slots, self.mean[:, None] + (prior - fixed), strict=True))


class Block:
    """Observations that share noise, and the draws of that noise given them."""

    def __init__(self, gaps: _Gaps, nodes: list[str], rng: np.random.Generator) -> None:
        self.slots = sorted(frozenset().union(*(gaps.slots[node] for node in nodes)))
        self.proposals = max(64, min(_PROPOSALS, 2**21 // (1 + len(self.slots))))
        linear, self.observations = _order(gaps, nodes)
        self.gaussian = _Gaussian.given(gaps, linear) if linear else None
        proposal_steps = len(self.slots) * (0.02 + len(linear) / 1000) + sum(
            o.steps for o in self.observations
        )
        self._check_reach(gaps, rng)

        log_weights, matches, accepted, proposals = np.empty(0), np.empty((len(self.slots), 0)), 0.0, 0
        while accepted < _ENOUGH and proposals * proposal_steps < _PILOT_STEPS:
            scores, batch = self._propose(rng, self.proposals)
            proposals += self.proposals
            possible = batch > -np.inf
            if not self.slots and not possible.any():
                raise _impossible(gaps, nodes)
            log_weights = np.concatenate([log_weights, batch[possible]])
            matches = np.hstack(
                [matches, scores[:, possible][:, : max(0, self.proposals - matches.shape[1])]]
            )
            self.log_bound = log_weights.max(initial=-np.inf)
            accepted = np.exp(log_weights - self.log_bound).sum()
            if not accepted and len(self.slots) == len(nodes) == 1 and self.observations[0].pivots:
                raise _impossible(gaps, nodes)
        if not accepted:
            raise UndefinedValue(
                f"None of {proposals:,} draws matched the observed {gaps.describe(nodes)}, so it is "
                "impossible under the model, or too rare to sample. Check the values, or add noise."
            )
        if accepted < _TOO_FEW:
            raise TooLarge(
                f"The observed {gaps.describe(nodes)} is too unlikely to sample: about {accepted:.0f} of "
                f"{proposals:,} draws match it. Check the values, or observe more of their parents."
            )
        self.rate = accepted / proposals
        self.steps = proposal_steps / self.rate
        """The work of one draw."""
        self.fixed = {
            slot: np.median(row)
            for slot, row in zip(self.slots, matches, strict=True)
            if np.ptp(row) <= 1e-11 * (1 + abs(row[0]))
        }

    def draw(self, rng: np.random.Generator, count: int) -> Scores:
        kept, log_bound, missing = [], self.log_bound, count
        while missing > 0:
            with np.errstate(all="ignore"):
                scores, log_weights = self._propose(
                    rng, min(self.proposals, int(1.1 * missing / self.rate) + 16)
                )
            log_bound = max(log_bound, log_weights.max())
            kept.append(
                scores[:, rng.random(len(log_weights)) < np.exp(log_weights - log_bound)][:, :missing]
            )
            missing -= kept[-1].shape[1]
        return dict(zip(self.slots, np.hstack(kept), strict=True))

    def _check_reach(self, gaps: _Gaps, rng: np.random.Generator) -> None:
        for place, observation in enumerate(self.observations):
            node, pivots = observation.node, observation.pivots
            if not (observation.slots & gaps.continuous).difference(pivots) or gaps.levers[node] & set(
                pivots
            ):
                continue
            table, log_weights = self._propose(rng, self.proposals, place)
            if observation.is_out_of_reach(
                dict(zip(self.slots, table[:, log_weights > -np.inf], strict=True))
            ):
                raise NotApplicable(
                    f"The noise cannot be solved for {gaps.describe([node])}, which is continuous and shares "
                    "its noise with other observed nodes. Give it noise of its own, or observe fewer nodes."
                )

    def _propose(self, rng: np.random.Generator, count: int, stop: int | None = None) -> tuple[Array, Array]:
        """Scores that fit the observations before ``stop``, one row a slot, and their log likelihoods."""
        scores, log_weights = {slot: rng.standard_normal(count) for slot in self.slots}, np.zeros(count)
        if self.gaussian:
            self.gaussian.impose(scores)
        for observation in self.observations[:stop]:
            log_weights += observation.impose(rng, scores, count)
        table = np.array([scores[slot] for slot in self.slots]).reshape(len(self.slots), count)
        return table, np.where(np.isnan(log_weights), -np.inf, log_weights)


def _order(gaps: _Gaps, nodes: list[str]) -> tuple[list[str], list[Observation]]:
    """The nodes to condition on in closed form; then the others, with pivots that no earlier one reads."""
    readers = Counter(slot for node in nodes for slot in gaps.slots[node])
    left, observations = nodes[::-1], []

    def own(node: str) -> set[int]:
        return {slot for slot in gaps.slots[node] if readers[slot] == 1 and slot != ROW}

    def fitness(node: str) -> tuple[bool, bool, bool]:
        """Whether the node can be solved for any value of the noise that it shares, and so can go last."""
        slots = own(node)
        solvable = bool(slots & gaps.levers[node]) or gaps.slots[node] & gaps.continuous <= slots
        return solvable, not gaps.is_gaussian(node), bool(slots)

    while not all(map(gaps.is_gaussian, left)):
        node = next((node for node in left if all(fitness(node))), None) or max(left, key=fitness)
        if not fitness(node)[0]:
            # A yes-or-no test of shared noise is simply checked, once the rest has been drawn.
            node = next((node for node in left if not gaps.is_gaussian(node) and not gaps.levers[node]), node)
        slots = own(node)
        continuous = sorted(slots & gaps.continuous)
        pivots = sorted(slots & gaps.levers[node])[-1:] or continuous or sorted(slots)[-1:]
        system = gaps.system([node])
        observations.append(Observation(system, gaps.slots[node], pivots, bool(continuous), gaps.size(node)))
        left.remove(node)
        readers.subtract(gaps.slots[node])
    return left, observations[::-1]


def _impossible(gaps: _Gaps, nodes: list[str]) -> UndefinedValue:
    return UndefinedValue(
        f"The observed {gaps.describe(nodes)} is impossible under the model. "
        "Check the values, or add noise to the equations."
    )
