"""The tree estimator: all edges at once, for any DAG.

A *particle* is a path from the root with a coalition at each node on it, a batch of noise, a weight, and its
mixed difference. At its last node it draws one order of the out-edges and turns them on one by one. The m
increments split its mixed difference without remainder, each is a sample of one edge's value, and each starts
a particle at that edge's end. So a path shares all its work with the paths that extend it.

Three things cut the variance:

- Every particle has a mirror twin that takes each order in reverse, which cancels two-way interactions.
- Where too many particles reach a node, they are thinned, and the survivors' weights make up for the rest.
- A pilot run learns in what shares each node tends to split its inflow. The whole inflow is split in those
  shares, and the survivors estimate only the departure from them. So thinning costs little, and every
  sample conserves flow.

Particles are correlated, so a sample is one whole tree.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np

from symrsv.core.budget import check_clock
from symrsv.model.problem import ROOT, Edge
from symrsv.numeric.estimators.walks import (
    MAX_SWITCHES,
    OFF,
    ON,
    SWITCH,
    UNTOUCHED,
    Estimator,
    Samples,
    mixed_difference,
)
from symrsv.numeric.noise import Array, Noise
from symrsv.numeric.sampling.costs import Cost
from symrsv.numeric.worlds import Worlds

_ROOTS = 8
_CAP = 64
_PILOT_PARTICLES = 512
_SAMPLE_STEPS = 60_000
"""A tree that would take longer is made thinner, so that there are enough of them for a standard error."""


@dataclass(frozen=True)
class _Particles:
    """Pairs of twins with the same number of switches."""

    switches: int
    roots: Array
    """The root particle that each descends from, which gives its noise and its sample."""
    weights: Array
    roles: Array
    differences: Array
    """One row a twin."""


@dataclass(frozen=True)
class _Arrival:
    """The particles that one out-edge starts. Their roles are written only for those that survive."""

    parents: _Particles
    rows: slice
    ranks: Array
    place: int
    differences: Array

    def survivors(self, kept: Array, weights: Array, switch: int) -> _Particles:
        parents, ranks = self.parents, self.ranks.take(kept, axis=1)
        roles = parents.roles.take(kept, axis=1)
        roles[self.rows] = np.where(ranks < ranks[self.place], ON, OFF)
        roles[self.rows.start + self.place] = switch
        switches = parents.switches + (switch != UNTOUCHED)
        return _Particles(switches, parents.roots[kept], weights, roles, self.differences[:, kept])


class _Play(NamedTuple):
    """How some particles split at a node."""

    samples: Array
    """The sample that each belongs to."""
    parts: Array
    """Their weighted increments, with one row for each out-edge."""


class Tree(Estimator):
    name = "tree"

    def __init__(self, worlds: Worlds, wanted: Collection[Edge]) -> None:
        super().__init__(worlds, wanted)
        problem = self.problem
        # Such a node rests at its background when the path's last switch is off. Its own game then makes no
        # difference, so that switch can stay on, which halves the work from there down.
        self.sealed = {ROOT}
        for node in self.nodes[1:]:
            parent, *others = problem.parents[node]
            if not others and (parent in self.games.rows or parent in self.sealed):
                self.sealed.add(node)
        self.shares: dict[str, Array] = {}
        self.roots, self.cap = max(1, _ROOTS // worlds.batch), _CAP
        self._foresee()
        while self.cost.per_sample > _SAMPLE_STEPS and self.cap > 1:
            self.roots, self.cap = max(1, self.roots // 2), self.cap // 2
            self._foresee()
        self._certain = self._certain_edges()

    def prepare(self, rng: np.random.Generator) -> None:
        if self.thinned:
            count = max(1, int(min(_PILOT_PARTICLES / self.cap, 4 * _SAMPLE_STEPS / self.cost.per_sample)))
            self.shares = self._grow(rng, count, is_pilot=True)[1]

    def sample(self, rng: np.random.Generator, count: int) -> Samples:
        return self._grow(rng, count)[0]

    def leverage(self, edge: Edge) -> float:
        return 0 if edge in self._certain else 1 if self.thinned else 1 / self.roots

    def _grow(
        self, rng: np.random.Generator, count: int, is_pilot: bool = False
    ) -> tuple[Samples, dict[str, Array]]:
        """The samples, and for a pilot the shares in which each node's particles split."""
        noise = self.worlds.draw(rng, count * self.roots)
        before, after = np.broadcast_to(self.worlds.ends(noise), (2, count * self.roots))
        total = (after - before).reshape(count, -1).mean(axis=1)

        arrivals: dict[str, list[_Arrival]] = defaultdict(list)
        inflows, edges, learnt = {ROOT: total}, {}, {}
        for node in self.nodes:
            inflow, arrived, ends = inflows.pop(node), arrivals.pop(node, []), self.problem.children[node]
            if node in self.games.rows:
                groups = (
                    [self._seeds(after - before)] if node == ROOT else self._thin(rng, node, arrived, count)
                )
                plays = [self._play(rng, node, particles, noise, arrivals) for particles in groups]
                outflows = self._outflows(node, inflow, plays)
                if is_pilot and plays and node in self.thinned:
                    learnt[node] = _usual_shares(np.hstack([play.parts for play in plays]))
            else:  # A lone out-edge passes everything on.
                outflows = inflow[None]
                arrivals[ends[0]] += arrived
            for end, flow in zip(ends, outflows, strict=False):
                edges[node, end] = flow
                inflows[end] = inflows.get(end, 0) + flow
        return Samples(edges, before.reshape(count, -1).mean(axis=1), total), learnt

    def _seeds(self, effects: Array) -> _Particles:
        """The particles at the root, each with the whole effect under its own noise."""
        size = len(effects)
        roles = np.full((self.games.size, size), UNTOUCHED, np.int8)
        return _Particles(0, np.arange(size), np.full(size, 1 / self.roots), roles, np.stack([effects] * 2))

    def _play(
        self,
        rng: np.random.Generator,
        node: str,
        particles: _Particles,
        noise: Noise,
        arrivals: dict[str, list[_Arrival]],
    ) -> _Play:
        """Split the particles over a node's out-edges, and add what each edge starts to the ``arrivals``."""
        ranks, parts = self._split(rng, node, particles, noise)
        for place, end in enumerate(self.problem.children[node]):
            arrivals[end].append(_Arrival(particles, self.games.rows[node], ranks, place, parts[place]))
        return _Play(particles.roots // self.roots, parts.sum(axis=1) * (particles.weights / 2))

    def _outflows(self, node: str, inflow: Array, plays: list[_Play]) -> Array:
        """Each out-edge's flow in each sample: its usual share, and the particles' departures from that."""
        players = len(self.problem.children[node])
        shares = self.shares.get(node, np.full(players, 1 / players))[:, None]
        flows = shares * inflow
        for samples, parts in plays:
            departures = parts - shares * parts.sum(axis=0)
            places = np.arange(players)[:, None] * len(inflow) + samples
            flows += np.bincount(places.ravel(), departures.ravel(), flows.size).reshape(flows.shape)
        return flows

    def _split(
        self, rng: np.random.Generator, node: str, particles: _Particles, noise: Noise
    ) -> tuple[Array, Array]:
        """Each out-edge's rank in a random order, and its increment for each twin."""
        ends, switches, size = self.problem.children[node], particles.switches, len(particles.roots)
        m = len(ends)
        ranks = rng.permuted(np.broadcast_to(np.arange(m, dtype=np.int32)[:, None], (m, size)), axis=0)
        if m == 1:
            return ranks, particles.differences[None]
        twins = np.stack([ranks, m - 1 - ranks], axis=1)
        # With no edge on, a mixed difference is 0 unless a switch was dropped. With all on, it is known.
        first = 0 if node in self.sealed else 1
        active = self.games.masks(particles.roles, switches, mirrored=True)
        steps = np.arange(first, m, dtype=np.int32)[:, None, None]
        active.update({(node, end): (rank < steps)[..., None] for end, rank in zip(ends, twins, strict=True)})
        levels = np.zeros((m + 1, 2, size))
        levels[first:m] = mixed_difference(self.worlds.values(active, noise.take(particles.roots)), switches)
        levels[m] = levels[0] + particles.differences
        return ranks, np.take_along_axis(np.diff(levels, axis=0), twins, axis=0)

    def _thin(
        self, rng: np.random.Generator, node: str, arrived: list[_Arrival], count: int
    ) -> Iterator[_Particles]:
        """The particles that go on from a node, grouped by their number of switches."""
        if not arrived:
            return
        weights = np.concatenate([arrival.parents.weights for arrival in arrived])
        lengths = [len(arrival.parents.weights) for arrival in arrived]
        kept = np.ones(len(weights), bool)
        if node in self.thinned:
            samples = np.concatenate([arrival.parents.roots for arrival in arrived]) // self.roots
            sizes = np.concatenate([np.abs(arrival.differences).sum(axis=0) for arrival in arrived])
            costs = np.repeat([2.0**arrival.parents.switches for arrival in arrived], lengths)
            chances = self._chances(samples, weights / np.sqrt(costs), sizes)
            kept = _systematic(rng, samples, chances, count)
            weights = weights / chances
        groups = defaultdict(list)
        for arrival, length, end in zip(arrived, lengths, np.cumsum(lengths), strict=True):
            if len(places := np.flatnonzero(kept[end - length : end])):
                switch = UNTOUCHED if node in self.sealed else SWITCH + arrival.parents.switches
                particles = arrival.survivors(places, weights[end - length + places], switch)
                groups[particles.switches].append(particles)
        for switches, group in groups.items():
            fields = (
                [getattr(part, name) for part in group]
                for name in ("roots", "weights", "roles", "differences")
            )
            yield _Particles(switches, *(np.concatenate(arrays, axis=-1) for arrays in fields))

    def _chances(self, samples: Array, weights: Array, sizes: Array) -> Array:
        """Half by contribution and half by weight: a contribution of 0 can still split into +a and -a."""
        by_weight = weights / np.bincount(samples, weights)[samples]
        totals = np.bincount(samples, weights * sizes)[samples]
        by_size = np.divide(weights * sizes, totals, out=by_weight.copy(), where=totals > 0)
        return np.minimum(1, self.cap * (by_weight + by_size) / 2)

    def _foresee(self) -> None:
        """Count the particles that each node can expect, for the cost and to know where thinning is due."""
        check_clock()
        children, worlds = self.problem.children, self.worlds
        arriving: dict[str, Counter[int]] = defaultdict(Counter, {ROOT: Counter({0: self.roots})})
        paths: dict[str, Counter[int]] = defaultdict(Counter, {ROOT: Counter({0: 1})})
        self.thinned: set[str] = set()
        evaluations = calls = floats = 0.0
        for node in self.nodes:
            counts: dict[int, float] = dict(arriving.pop(node))
            routes, m = dict(paths.pop(node)), len(children[node])
            if node in self.games.rows:
                if max(counts) > MAX_SWITCHES + (node in self.sealed):
                    self.cost = Cost(np.inf)
                    return
                if node != ROOT and sum(counts.values()) > self.cap:
                    self.thinned.add(node)
                    pull = {switches: routes[switches] / sqrt(2**switches) for switches in routes}
                    counts = {s: min(counts[s], self.cap * pull[s] / sum(pull.values())) for s in counts}
                dropped = node in self.sealed and node != ROOT
                for switches, number in counts.items():
                    corners = 2 ** (switches - dropped) * 2 * m
                    evaluations += number * corners
                    calls += min(1, 8 * number)
                    floats += number * (corners + self.games.size / 4 + 6 * m + m * m / 4)
                counts = {switches - dropped + 1: number for switches, number in counts.items()}
                routes = {switches - dropped + 1: number for switches, number in routes.items()}
            for child in children[node]:
                arriving[child].update(counts)
                paths[child].update(routes)
        steps = worlds.steps(evaluations / 2 + 2 * self.roots) + self.roots * worlds.draw_steps + floats / 200
        floats += self.roots * worlds.batch * len(worlds.slots) + len(self.problem.edges)
        self.cost = Cost(steps, (calls + 1) * (worlds.call_steps + 100), floats)

    def _certain_edges(self) -> set[Edge]:
        """The edges whose samples cannot differ: all of a linear model's, and those that carry the total."""
        problem, worlds = self.problem, self.worlds
        if worlds.is_linear and not self.thinned:
            return set(problem.edges)
        if worlds.is_sampled:
            return set()
        into, onward = problem.path_counts(), {problem.outcome: 1}
        for node in reversed(problem.children):
            onward.setdefault(node, sum(onward[child] for child in problem.children[node]))
        return {(start, end) for start, end in problem.edges if into[start] * onward[end] == onward[ROOT]}


def _usual_shares(splits: Array) -> Array:
    """The regression of each row on the columns' sums, drawn toward equal shares as far as it is uncertain.

    Shares that are far off would multiply the noise at every node below.
    """
    equal = np.full(len(splits), 1 / len(splits))
    splits = splits / np.abs(splits).max()
    whole = splits.sum(axis=0)
    pull = whole / (whole * whole).sum()
    shares = (splits * pull).sum(axis=1)
    # The jackknife: how far the shares would move without each particle.
    moves = (splits - shares[:, None] * whole) * (pull / (1 - pull * whole))
    trust = 1 - (moves**2).sum() / ((shares - equal) ** 2).sum()
    return equal + trust * (shares - shares.mean()) if trust > 0 else equal


def _systematic(rng: np.random.Generator, samples: Array, chances: Array, count: int) -> Array:
    """Which items are kept, each with its chance, evenly spread within each sample."""
    order = np.argsort(samples, kind="stable")
    ends = np.cumsum(chances[order]) + rng.random(count)[samples[order]]
    kept = np.empty(len(order), bool)
    kept[order] = (ends % 1 < chances[order]) | (chances[order] == 1)
    return kept
