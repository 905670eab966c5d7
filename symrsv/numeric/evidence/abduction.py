"""The noise of one individual: its distribution given the observed values (Remark 11 of the paper).

Observations that share no noise are independent, so each *block* of them is handled alone. In a block, the
observations that are linear in normal noise are conditioned on in closed form. Each other one is solved for a
draw that no earlier one reads, which leaves a likelihood for the rest. Accepting proposals in proportion to
that likelihood gives independent draws without weights, so every estimator and functional works unchanged.

Evidence may be explained best by noise that plain proposals never reach: a rare cause, or a value far in a
tail. So the likelihood is searched as the outcome is for rare events, and the proposals get a `Tilt`.
"""

from collections import Counter
from functools import partial

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from symrsv.core.budget import check_clock
from symrsv.errors import NotApplicable, TooLarge, UndefinedValue
from symrsv.model.problem import Evidence
from symrsv.numeric.cells import finite_cells
from symrsv.numeric.evidence.gaps import Gaps
from symrsv.numeric.evidence.gaussian import Gaussian
from symrsv.numeric.evidence.inversion import Observation
from symrsv.numeric.inputs import Inputs
from symrsv.numeric.noise import ROW, Array, Scores
from symrsv.numeric.sampling.search import Search
from symrsv.numeric.sampling.tilt import Tilt

_PROPOSALS = 4096
_PILOT_STEPS = 3_000_000
_ENOUGH, _TOO_FEW = 500, 50
"""Acceptances in the pilot: where it stops, and below which its bound on the likelihood is not trusted."""
_POINTS, _WALKERS = 1024, 64
_POOR_RATE = 0.01
_SURPRISE = 8
"""A likelihood this many times the best of the plain proposals calls for a tilt."""


def posterior_blocks(evidence: Evidence, inputs: Inputs, rng: np.random.Generator) -> list["Block"]:
    gaps = Gaps(evidence, inputs)
    joined = DisjointSet([*evidence.observed, *frozenset().union(*gaps.slots.values())])
    for node in evidence.observed:
        for slot in gaps.slots[node]:
            joined.merge(node, slot)
    blocks: dict[str | int, list[str]] = {}
    for node in evidence.observed:
        blocks.setdefault(joined[node], []).append(node)
    with np.errstate(all="ignore"):
        return [Block(gaps, nodes, rng) for nodes in blocks.values()]


class Block:
    """Observations that share noise, and the draws of that noise given them.

    A table of scores has one row for each of the ``slots``, and one column for each proposal.
    """

    def __init__(self, gaps: Gaps, nodes: list[str], rng: np.random.Generator) -> None:
        self.slots = sorted(frozenset().union(*(gaps.slots[node] for node in nodes)))
        self.proposals = max(64, min(_PROPOSALS, 2**21 // (1 + len(self.slots))))
        linear, self.observations = _order(gaps, nodes)
        self.gaussian = Gaussian.given(gaps, linear) if linear else None
        self.is_linear = not self.observations
        self._check_reach(gaps, rng)
        self.tilt = self._find_tilt(gaps, rng)

        proposal_steps = len(self.slots) * (0.02 + len(linear) / 1000) + (self.tilt.steps if self.tilt else 0)
        proposal_steps += sum(observation.steps for observation in self.observations)
        matches, self.log_bound, self.rate = self._pilot(
            gaps, nodes, rng, _PILOT_STEPS / max(proposal_steps, 0.1)
        )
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
                table, log_weights = self._propose(
                    rng, min(self.proposals, int(1.1 * missing / self.rate) + 16)
                )
            log_bound = max(log_bound, log_weights.max())
            kept.append(table[:, rng.random(len(log_weights)) < np.exp(log_weights - log_bound)][:, :missing])
            missing -= kept[-1].shape[1]
        return dict(zip(self.slots, np.hstack(kept), strict=True))

    def _pilot(
        self, gaps: Gaps, nodes: list[str], rng: np.random.Generator, most: float
    ) -> tuple[Array, float, float]:
        """Some scores that fit, the greatest log weight, and the share of proposals that it lets through."""
        log_weights, matches, accepted, proposals = np.empty(0), np.empty((len(self.slots), 0)), 0.0, 0
        is_solved = len(self.slots) == len(nodes) == 1 and any(each.pivots for each in self.observations)
        while accepted < _ENOUGH and proposals < most:
            table, batch = self._propose(rng, self.proposals)
            proposals += self.proposals
            possible = batch > -np.inf
            log_weights = np.concatenate([log_weights, batch[possible]])
            matches = np.hstack([matches, table[:, possible]])[:, : self.proposals]
            accepted = np.exp(log_weights - log_weights.max(initial=-np.inf)).sum()
            if not accepted and (is_solved or not self.slots):
                raise gaps.impossible(nodes)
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
        return matches, log_weights.max(), accepted / proposals

    def _find_tilt(self, gaps: Gaps, rng: np.random.Generator) -> Tilt | None:
        """A tilt toward the noise that explains the evidence, unless plain proposals do that well."""
        solved = {each.pivots[0] for each in self.observations if len(each.pivots) == 1}
        slots = [slot for slot in self.slots if slot not in solved]
        if self.is_linear or not slots:
            return None
        search = Search(slots, finite_cells(gaps.equations.values(), gaps.inputs), rng)
        log_likelihood = partial(self._log_likelihood, rng, slots)
        plain = log_likelihood(search.plain(_POINTS))
        points, _ = search.explore(_POINTS, spare=16 * _POINTS)
        far = log_likelihood(points)
        best = plain.max()
        if far.max() <= best + np.log(_SURPRISE) and not np.exp(plain - best).mean() < _POOR_RATE:
            return None
        found = np.argsort(-far, kind="stable")[: min(np.count_nonzero(far > -np.inf), _POINTS // 4)]
        return search.tilt(log_likelihood, points[:, found], far[found], _WALKERS) if len(found) else None

    def _check_reach(self, gaps: Gaps, rng: np.random.Generator) -> None:
        for place, observation in enumerate(self.observations):
            node, pivots = observation.node, observation.pivots
            if not (observation.slots & gaps.continuous).difference(pivots) or gaps.levers[node] & set(
                pivots
            ):
                continue
            table, log_weights = self._impose(rng, self._plain(rng, self.proposals), place)
            if observation.is_out_of_reach(
                dict(zip(self.slots, table[:, log_weights > -np.inf], strict=True))
            ):
                raise NotApplicable(
                    f"The noise cannot be solved for {gaps.describe([node])}, which is continuous and shares "
                    "its noise with other observed nodes. Give it noise of its own, or observe fewer nodes."
                )

    def _plain(self, rng: np.random.Generator, count: int) -> Array:
        return rng.standard_normal((len(self.slots), count))

    def _log_likelihood(self, rng: np.random.Generator, slots: list[int], points: Array) -> Array:
        table = self._plain(rng, points.shape[1])
        table[np.searchsorted(self.slots, slots)] = points
        return self._impose(rng, table)[1]

    def _propose(self, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        """Scores that fit the observations, and the logarithms of their weights."""
        table = self._plain(rng, count)
        if self.tilt is None:
            return self._impose(rng, table)
        log_ratios = self.tilt.redraw(rng, self.slots, table)
        table, log_likelihoods = self._impose(rng, table)
        return table, log_likelihoods + log_ratios

    def _impose(self, rng: np.random.Generator, table: Array, stop: int | None = None) -> tuple[Array, Array]:
        """The scores, changed to fit the observations before ``stop``, and their log likelihoods."""
        scores, count = dict(zip(self.slots, table, strict=True)), table.shape[1]
        if self.gaussian:
            scores |= self.gaussian.imposed(scores)
        log_weights = np.zeros(count)
        for observation in self.observations[:stop]:
            check_clock()
            log_weights += observation.impose(rng, scores, count)
        table = np.array([scores[slot] for slot in self.slots]).reshape(len(self.slots), count)
        return table, np.where(np.isnan(log_weights), -np.inf, log_weights)


def _order(gaps: Gaps, nodes: list[str]) -> tuple[list[str], list[Observation]]:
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
