"""A model reduced to a chain of small matrices.

Each stage takes every state on under every setting of its switches, so the states multiply. Equal states
merge, as in the exact value sweep. Where many are left, they are *thinned*: a few are kept, and each of the
others is replaced by the combination of those that has the same outcomes under random futures. Kept states
are real worlds, so no value is invented.
"""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csr_array

from symrsv.core.budget import foresee, hold, spend, steps_left
from symrsv.model.problem import Edge
from symrsv.numeric.arithmetic import EXACT
from symrsv.numeric.interpolation.draws import noise_rules
from symrsv.numeric.interpolation.futures import Futures
from symrsv.numeric.interpolation.program import Program, States, count_of
from symrsv.numeric.interpolation.runs import Unsettled
from symrsv.numeric.interpolation.skeleton import Skeleton, skeleton
from symrsv.numeric.interpolation.undefined import Undefined
from symrsv.numeric.interpolation.widths import Widths
from symrsv.numeric.noise import Array

_FEW_STATES = 24
"""So few are not worth thinning."""
_MANY_STATES = 100
"""Up to so many can wait for a waist."""
_FEW_WORLDS = 2048
"""States that will have grown to no more than this by the end are left alone."""
_FEW_VALUES = 8
"""States are thinned apart for each value of a lasting register that has no more than this."""
_SPARE_FUTURES = 48
_FEW_CORNERS, _CORNER_TOLERANCE = 3, 1e-3
"""A corner that few futures reach may be missed. So the kept states must also give random corners roughly:
many if the equations have corners, and otherwise a few, so that no two runs miss a sharp bend alike."""
_DENSE_ENTRIES = 100_000


class Level(NamedTuple):
    """How fine a run is."""

    tolerance: float
    """The share of the features' variation that the kept states may leave unexplained."""
    most_states: int
    futures_per_state: int
    reach: int
    """The least number of stages to a horizon."""
    owen_points: int
    noise_points: int


@dataclass
class Link:
    """One stage of the chain. Each state before it goes on under each of its *options*."""

    on: Array
    """For each option, which of the stage's switches are on."""
    chances: Array
    """For each option, the chance of its draws."""
    merge: Array | csr_array | None = None
    """For each option and state, in that order, the combination of kept states that stands for the result."""


class Chain:
    """The links of one run, and the outcomes of its last states."""

    def __init__(
        self, program: Program, widths: Widths, settings: list[Array], level: Level, most_residual: float
    ) -> None:
        self.program, self.widths, self.level, self.most_residual = program, widths, level, most_residual
        self.noise = noise_rules(program.task, level.noise_points)
        # The seed is fixed, so that a model always gives the same numbers, and differs between levels.
        self.rng = np.random.default_rng(level.most_states)
        self.futures = Futures(program, widths, self.noise, self.rng)
        self.links: list[Link] = []
        self._origins: list[Array] = []
        """After each stage, each state's place among all pairs of an option and an earlier state."""
        self._rank = 0
        """The most states that the latest thinning kept in one group."""
        self.outcomes = self._build(settings)

    def _build(self, settings: list[Array]) -> Array:
        stages = self.program.stages
        options = [
            len(on) * prod(len(self.noise[slot].points) for slot in stage.draws)
            for stage, on in zip(stages, settings, strict=True)
        ]
        growth_left = np.cumprod([1.0, *options[:0:-1]])[::-1]
        states, held, allowed = self.program.start, 0, steps_left()
        for number, stage in enumerate(stages):
            size = count_of(states) * options[number]
            hold((held + size * (4 + len(stage.leaves))) / 10)
            spend(40 + self.program.cost(number, number + 1, size))
            states = self._branch(number, states, settings[number])
            if growth_left[number] > 1 and size * growth_left[number] > _FEW_WORLDS and size > _FEW_STATES:
                states, merge = self._reduce(number, states)
                self.links[-1].merge = merge
                held += 0 if merge is None else merge.size
                # Futures shorten toward the end, so the stages left may take half as long each.
                foresee(
                    (allowed - steps_left()) * (len(stages) / (number + 1) - 1) / 2, "The run is too long"
                )
        return states[self.program.task.problem.outcome][0]

    def _branch(self, number: int, states: States, settings: Array) -> States:
        """Every state under every option of a stage."""
        rules = [self.noise[slot] for slot in self.program.stages[number].draws]
        shape = [len(settings), *(len(rule.points) for rule in rules)]
        setting, *draws = np.indices(shape).reshape(len(shape), -1)
        on, chances, scores = settings[setting], np.ones(len(setting)), []
        for rule, places in zip(rules, draws, strict=True):
            chances = chances * rule.weights[places]
            scores.append(rule.points[places, None])
        count = count_of(states)
        self.links.append(Link(on, chances))
        self._origins.append(np.arange(len(on) * count))
        try:
            found = self.program.advance(number, states, on.T[:, :, None], scores)
        except Undefined as undefined:
            option, state = undefined.place
            undefined.off = self._inactive_edges(option * count + state)
            raise

        def flat(array: Array) -> Array:
            return array if array is EXACT else np.broadcast_to(array, (len(on), count)).ravel()

        return {register: (flat(value), flat(error)) for register, (value, error) in found.items()}

    def _reduce(self, number: int, states: States) -> tuple[States, Array | csr_array | None]:
        """Fewer states, and the matrix that gives these in terms of them."""
        distinct, kinds = _distinct([value for value, _ in states.values()])
        spend(100 + len(kinds) * len(states) / 10)
        states = self._keep(states, distinct)
        groups = self._groups(states)
        least = _FEW_STATES if self.widths.is_waist(number) else _MANY_STATES
        if max(map(len, groups)) > max(least, 2 * self._rank):
            found = self._skeletons(number, states, groups)
            kept = [rows[part.kept] for rows, part in zip(groups, found, strict=True)]
            return self._keep(states, np.concatenate(kept)), _block_matrix(groups, found, kinds)
        if len(distinct) == len(kinds):
            return states, None
        return states, csr_array((np.ones(len(kinds)), kinds, np.arange(len(kinds) + 1)))

    def _groups(self, states: States) -> list[Array]:
        """The states that agree on each lasting register with few values, such as a source."""
        lasting = [value for register, (value, _) in states.items() if register in self.widths.lasting]
        few_valued = [value for value in lasting if len(np.unique(value)) <= _FEW_VALUES]
        if not few_valued:
            return [np.arange(count_of(states))]
        labels = _distinct(few_valued)[1]
        return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])

    def _skeletons(self, number: int, states: States, groups: list[Array]) -> list[Skeleton]:
        """For each group of states, those to keep. Futures are added until they outnumber them by far."""
        level, horizon = self.level, self.widths.horizon(number, self.level.reach)
        # The registers are features too, in case no future shows what one of them does.
        features = registers = np.stack([value for value, _ in states.values()])
        most = min(level.most_states, self._rank + self._rank // 3 + 10)
        while True:
            count = level.futures_per_state * most + _SPARE_FUTURES
            try:
                more = self.futures.features(number, horizon, states, len(registers) + count - len(features))
            except Undefined as undefined:
                undefined.off |= self._inactive_edges(undefined.place[1])
                raise
            features = np.vstack([features, more])
            corners = self.futures.corners(states, count if self.program.task.rough_node else _FEW_CORNERS)
            tolerances = np.repeat([level.tolerance, _CORNER_TOLERANCE], [len(features), len(corners)])
            table = np.vstack([features, corners])
            found = [skeleton(table[:, rows], tolerances, most, self.rng) for rows in groups]
            residual = max(part.residual for part in found)
            if residual <= 1 or most == level.most_states:
                break
            most = min(level.most_states, 2 * most)
        if residual * level.tolerance > self.most_residual:
            node = self.program.stages[number].step.node
            raise Unsettled(f"the mixed worlds at {node} differ in more ways than {most} states can span")
        self._rank = max(len(part.kept) for part in found)
        return found

    def _keep(self, states: States, rows: Array) -> States:
        self._origins[-1] = self._origins[-1][rows]
        return {
            register: (value[rows], error if error is EXACT else error[rows])
            for register, (value, error) in states.items()
        }

    def _inactive_edges(self, state: int) -> set[Edge]:
        """The edges that are off in the world of one of the latest states."""
        off = set()
        for number in reversed(range(len(self.links))):
            earlier_states = len(self._origins[number - 1]) if number else 1
            option, state = divmod(self._origins[number][state], earlier_states)
            stage = self.program.stages[number]
            settings = zip(stage.switches, self.links[number].on[option], strict=True)
            off |= {(parent, stage.step.node) for parent, is_on in settings if not is_on}
        return off


def _distinct(columns: list[Array]) -> tuple[Array, Array]:
    """The first row of each kind, in order, and each row's kind."""
    order = np.lexsort(columns)
    table = np.stack(columns)[:, order]
    is_new = np.append(True, (table[:, 1:] != table[:, :-1]).any(axis=0))
    firsts, kinds = order[is_new], np.empty(len(order), int)
    kinds[order] = np.argsort(np.argsort(firsts))[np.cumsum(is_new) - 1]
    return np.sort(firsts), kinds


def _block_matrix(groups: list[Array], found: list[Skeleton], states: Array) -> Array | csr_array:
    """The groups' matrices as one, with a row for each of ``states``."""
    rows = np.argsort(np.concatenate(groups))[states]
    blocks = [part.matrix for part in found]
    if len(groups) == 1 or len(rows) * sum(len(part.kept) for part in found) <= _DENSE_ENTRIES:
        return linalg.block_diag(*blocks)[rows]
    return csr_array(sparse.block_diag(blocks, format="csr"))[rows]
