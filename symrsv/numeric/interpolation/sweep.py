"""The sweep for a model of any shape that is narrow enough: it reduces the model to a chain of matrices.

Each stage takes every state on under every setting of its switches, so the states multiply. Equal states
merge, as in the exact value sweep. Where many are left, a few are kept, and each of the others is replaced by
the combination of those that has the same outcomes under random futures. Kept states are real worlds, so no
value is invented.
"""

from math import inf, prod
from typing import NamedTuple

import numpy as np
from scipy.sparse import block_diag, csr_array

from symrsv.core.budget import hold, spend
from symrsv.model.problem import Edge
from symrsv.numeric.arithmetic import EXACT, ROUNDING
from symrsv.numeric.interpolation.draws import noise_rules
from symrsv.numeric.interpolation.futures import Futures
from symrsv.numeric.interpolation.owen import owen_rule
from symrsv.numeric.interpolation.program import Program, States
from symrsv.numeric.interpolation.runs import Run, Unsettled
from symrsv.numeric.interpolation.skeleton import Skeleton, skeleton
from symrsv.numeric.interpolation.task import Task
from symrsv.numeric.interpolation.tokens import Link, Passes, Routes
from symrsv.numeric.interpolation.undefined import Undefined
from symrsv.numeric.noise import Array

_FEW_STATES = 24
"""So few are not worth thinning."""
_FEW_WORLDS = 2048
"""Nor are states that will have grown to no more than this by the end."""
_FEW_VALUES = 8
"""States are thinned apart for each value of a lasting register that has no more than this."""
_SPARE_FUTURES = 48
_DENSE_ENTRIES = 100_000


class Level(NamedTuple):
    """How fine a run is."""

    tolerance: float
    most_states: int
    futures_per_state: int
    reach: float
    """The least number of stages to a horizon."""
    owen_points: int
    noise_points: int


LEVELS = (
    Level(1e-8, 80, 3, 8, 12, 5),
    Level(1e-10, 140, 4, 12, 16, 6),
    Level(1e-12, 260, 5, 24, 22, 8),
    Level(1e-13, 480, 6, inf, 32, 11),
)


class Sweep:
    def __init__(self, task: Task, most_residual: float) -> None:
        """A run gives up where the states that it may keep leave more than ``most_residual`` unexplained."""
        self.task, self.most_residual = task, most_residual
        noise_rules(task, 1)  # refuses other noise before any work
        self.program = Program(task)
        self.routes = Routes(self.program)
        self.futures = Futures(self.program)
        self.settings = [self.routes.settings(number) for number in range(len(self.program.stages))]

    def run(self, level: Level) -> Run:
        chain = _Chain(self, level)
        outcomes = chain.build()
        rules = {node: owen_rule(players, level.owen_points) for node, players in self.task.games.items()}
        passes = Passes(self.routes, chain.links, rules)
        edges, sizes = passes.edges(outcomes - outcomes[0])
        if self.task.is_noisy:
            before, after = passes.ends(outcomes)
        else:
            before, after = float(self.program.background[self.task.problem.outcome][0]), float(outcomes[0])
        unit = ROUNDING * max(abs(before), np.abs(outcomes).max()) * (2 + len(chain.links) ** 0.5 / 2)
        return Run(edges, before, after - before, {edge: unit * max(size, 1) for edge, size in sizes.items()})


class _Chain:
    """The links of one run, as they are made."""

    def __init__(self, sweep: Sweep, level: Level) -> None:
        self.sweep, self.program, self.futures, self.level = sweep, sweep.program, sweep.futures, level
        self.noise = noise_rules(sweep.task, level.noise_points)
        # The seed is fixed, so that a model always gives the same numbers, and differs between levels.
        self.rng = np.random.default_rng(level.most_states)
        self.links: list[Link] = []
        self.origins: list[tuple[Array, Array]] = []
        """After each stage, the option and the earlier state from which each state came."""
        self.rank = 0
        """The most states that the latest thinning kept in one group."""

    def build(self) -> Array:
        """Make the links, and give the outcomes of the last states."""
        stages, settings = self.program.stages, self.sweep.settings
        growth = [
            len(on) * prod(len(self.noise[slot].points) for slot in stage.draws)
            for stage, on in zip(stages, settings, strict=True)
        ]
        doublings_left = np.log2(np.array(growth, float))[::-1].cumsum()[::-1]
        states, count, held = self.program.start, 1, 0
        for number, options in enumerate(growth):
            hold((held + count * options * (4 + len(stages[number].leaves))) / 10)
            spend(self.futures.cost(number - 1, number, count * options))
            states = self._branch(number, states, count)
            if (
                options > 1
                and np.log2(count) + doublings_left[number] > np.log2(_FEW_WORLDS)
                and doublings_left[number] > np.log2(options) + 0.5
            ):
                states = self._reduce(number, states)
                held += 0 if (merge := self.links[-1].merge) is None else merge.size
            count = len(self.origins[-1][0])
        return states[self.program.task.problem.outcome][0]

    def _branch(self, number: int, states: States, count: int) -> States:
        """Every state under every option of a stage."""
        settings, rules = (
            self.sweep.settings[number],
            [self.noise[slot] for slot in self.program.stages[number].draws],
        )
        places = np.indices([len(settings), *(len(rule.points) for rule in rules)]).reshape(
            1 + len(rules), -1
        )
        on, chances, scores = settings[places[0]], np.ones(places.shape[1]), []
        for rule, place in zip(rules, places[1:], strict=True):
            chances = chances * rule.weights[place]
            scores.append(rule.points[place, None])
        self.links.append(Link(on, chances, None))
        try:
            found = self.program.advance(number, states, on.T[:, :, None], scores)
        except Undefined as undefined:
            option, state = undefined.place
            self.origins.append((np.array([option]), np.array([state])))
            undefined.off = self._inactive_edges(0)
            raise
        self.origins.append(np.divmod(np.arange(len(on) * count), count))

        def flat(array: Array) -> Array:
            return array if array is EXACT else np.broadcast_to(array, (len(on), count)).ravel()

        return {register: (flat(value), flat(error)) for register, (value, error) in found.items()}

    def _reduce(self, number: int, states: States) -> States:
        """Fewer states that stand for these. The latest link records how."""
        distinct, merged = _distinct([value for value, _ in states.values()])
        spend(100 + len(merged) * len(states) / 10)
        if len(distinct) < len(merged):
            states = self._keep(states, distinct)
        lasting = [value for key, (value, _) in states.items() if key in self.futures.lasting]
        few_valued = [value for value in lasting if len(np.unique(value)) <= _FEW_VALUES]
        labels = _distinct(few_valued)[1] if few_valued else np.zeros(len(distinct), int)
        sizes = np.bincount(labels)
        if sizes.max() > max(_FEW_STATES, 2 * self.rank):
            groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
            found = self._skeletons(number, states, groups)
            self.links[-1].merge = _block_matrix(groups, found)[merged]
            return self._keep(
                states, np.concatenate([rows[part.kept] for rows, part in zip(groups, found, strict=True)])
            )
        if len(distinct) < len(merged):
            self.links[-1].merge = csr_array((np.ones(len(merged)), merged, np.arange(len(merged) + 1)))
        return states

    def _skeletons(self, number: int, states: States, groups: list[Array]) -> list[Skeleton]:
        """For each group of states, those to keep. Futures are added until they outnumber them by far."""
        level, horizon = self.level, self.futures.horizon(number, self.level.reach)
        # The registers are features too, in case that no future shows what one of them does.
        features = np.stack([value for key, (value, _) in states.items() if not isinstance(key, int)], axis=1)
        most, futures = min(level.most_states, self.rank + self.rank // 3 + 12), 0
        while True:
            more = level.futures_per_state * most + _SPARE_FUTURES - futures
            try:
                added = self.futures.features(number, horizon, states, more, self.noise, self.rng)
            except Undefined as undefined:
                undefined.off |= self._inactive_edges(undefined.place[0])
                raise
            features, futures = np.hstack([features, added]), futures + more
            found = [skeleton(features[rows], level.tolerance, most, self.rng) for rows in groups]
            residual = max(part.residual for part in found)
            if residual <= level.tolerance or most == level.most_states:
                break
            most = min(level.most_states, 2 * most)
        if residual > self.sweep.most_residual:
            node = self.program.stages[number].step.node
            raise Unsettled(
                f"the mixed worlds at {node} differ in more ways than {most} states can stand for"
            )
        self.rank = max(len(part.kept) for part in found)
        return found

    def _keep(self, states: States, rows: Array) -> States:
        options, earlier = self.origins[-1]
        self.origins[-1] = options[rows], earlier[rows]
        return {
            key: (value[rows], error if error is EXACT else error[rows])
            for key, (value, error) in states.items()
        }

    def _inactive_edges(self, state: int) -> set[Edge]:
        """The edges that are off in the world of one of the latest states."""
        off = set()
        for stage, link, (options, earlier) in reversed(
            list(zip(self.program.stages, self.links, self.origins, strict=False))
        ):
            settings = zip(stage.switches, link.on[options[state]], strict=True)
            off |= {(parent, stage.step.node) for parent, is_on in settings if not is_on}
            state = earlier[state]
        return off


def _distinct(columns: list[Array]) -> tuple[Array, Array]:
    """The first row of each kind, in order, and each row's kind."""
    order = np.lexsort(columns)
    table = np.stack(columns)[:, order]
    is_new = np.append(True, (table[:, 1:] != table[:, :-1]).any(axis=0))
    firsts, kinds = order[is_new], np.empty(len(order), int)
    kinds[order] = np.argsort(np.argsort(firsts))[np.cumsum(is_new) - 1]
    return np.sort(firsts), kinds


def _block_matrix(groups: list[Array], found: list[Skeleton]) -> Array | csr_array:
    """The groups' matrices as one, with a row for each state."""
    if len(groups) == 1:
        return found[0].matrix
    blocks = block_diag([part.matrix for part in found], format="csr")
    matrix = csr_array(blocks)[np.argsort(np.concatenate(groups))]
    return matrix.toarray() if prod(matrix.shape) <= _DENSE_ENTRIES else matrix
