"""Choosing how to evaluate a problem, and running that over all parameter sets and rows in pieces."""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from symrsv.core.terms import Apply, Name
from symrsv.errors import NoClosedForm, NotApplicable, TooLarge, UndefinedValue
from symrsv.model.problem import RATIO_SCALES, Edge, Problem
from symrsv.numeric.inputs import Inputs
from symrsv.numeric.noise import Array
from symrsv.numeric.quadrature import designs
from symrsv.numeric.quadrature.batch import Batch
from symrsv.numeric.quadrature.designs import Design, TooMuch
from symrsv.numeric.quadrature.linearity import Laws, linear_noise, with_binary_numbers
from symrsv.numeric.quadrature.noise import MustList, Points
from symrsv.numeric.quadrature.program import Pass, Program

# Odd and even orders alternate, since rules of one parity agree on a near-jump at the centre.
_ORDERS = (3, 4, 7, 10, 15, 22, 33, 50, 77, 120, 201)
_AGREEMENT, _ROUGH_AGREEMENT = 1e-8, 2e-3
"""How near two rules must be, against the largest value: to stop refining, and to be of use at all."""
_WORK = 5e7
"""Array elements that one evaluation may take before sampling serves better. It is about a second."""
_LONG_WORK = 1e5
"""Past this, for one parameter set, some of the rows stand for all when the parameters move."""
_FEWEST_POINTS, _MOST_POINTS = 4096, 2**19
_MOST_PRODUCTS, _MOST_WORLDS, _MOST_SAMPLED_WORLDS = 60_000, 2048, 2000
_PRODUCTS_A_POINT = 4
"""So many products of terms take as long as the plain equations do."""
_PIECE = 2**16
"""Array elements evaluated at once, which stay in the processor's cache."""
_PILOT_ROWS, _ROWS_A_SAMPLE = 64, 16
_REPLICATES, _SETS_A_PIECE = 8, 16


@dataclass(frozen=True)
class Rule:
    """One way to evaluate: quadrature of some order, or so many sampled points a row."""

    design: Design
    order: int
    sampled: int = 0
    seed: int = 0
    cost: float = 1
    """About how many numbers it takes for one row and one parameter set."""
    error: float = 0
    """How far it is from the next finer rule, against the largest value."""


class _Trial(NamedTuple):
    cost: float
    is_exact: bool
    values: Array | None
    """Where there is one row only, the trial was the whole evaluation."""


class Means:
    """A problem's values at any parameters: each edge's and then the background's, or each given world's.

    ``values`` and ``errors`` are those at the ``centre``, a batch of one parameter set.
    """

    def __init__(
        self,
        problem: Problem,
        centre: Batch,
        inputs: Inputs,
        laws: Laws,
        worlds: Sequence[Collection[Edge]] | None = None,
        may_sample: bool = True,
    ) -> None:
        if problem.evidence or not isinstance(problem.functional, str):
            raise NotApplicable("Quantiles and individuals are not averaged row by row.")
        self.problem, self.worlds = with_binary_numbers(problem), worlds
        problems = [self.problem]
        if problem.functional == "variance":
            square = Apply("*", (Name(problem.outcome),) * 2)
            name = max(problem.equations, key=len) + " squared"
            problems.append(replace(problem, equations={**self.problem.equations, name: square}))
        self.programs = [Program(one, laws, inputs, linear_noise(one, laws)) for one in problems]
        self.rules: list[Rule] = []
        """From the roughest to the finest."""
        with np.errstate(all="ignore"):
            try:
                self.values, self.errors = self._by_quadrature(centre)
            except TooMuch:
                if not may_sample:
                    raise NotApplicable("Sums and quadrature do not reach this flow.") from None
                self.values, self.errors = self._by_sampling(centre)

    @property
    def is_sampled(self) -> bool:
        return bool(self.rules[0].sampled)

    @property
    def method(self) -> str:
        return "sampling" if self.is_sampled else "quadrature" if len(self.rules) > 1 else "closed forms"

    def changes(self, batch: Batch, seed: int = 0, is_fine: bool = False) -> Array:
        """How far each set of the batch moves the values from those of its first set.

        Two nearby sets share nearly all of a rule's error, so a rougher rule may serve than for `values`.
        With ``is_fine``, as for a few slopes, more work goes into each set.
        """
        usable = [rule for rule in self.rules if rule.error <= _ROUGH_AGREEMENT]
        work = _WORK / batch.sets if is_fine else _LONG_WORK / 2
        quick = [rule for rule in usable if rule.cost * batch.rows <= work] or usable[:1]
        rule = next((rule for rule in quick if rule.error <= _AGREEMENT), quick[-1])
        rows = max(4 * _PILOT_ROWS if is_fine else _PILOT_ROWS // 2, int(2 * work / rule.cost))
        if rule.design.groups is not None:  # Its samples of worlds stand in for most rows.
            rows = min(rows, _ROWS_A_SAMPLE)
        with np.errstate(all="ignore"):
            changes = self._changes(rule, batch, seed, rows)
            if batch.rows <= rows or len(batch.shares) == 1:
                return changes
            # To first order, moving the parameters and reweighting the rows add up. The former is an
            # average that some of the rows give well, and the latter needs one set of parameters only.
            fixed = replace(batch.take([0]), shares=batch.shares).reweighting(
                max(rows, int(_WORK / rule.cost))
            )
            reweighted = self._evaluate(rule, fixed)
            return changes + reweighted[:, 1:] - reweighted[:, :1]

    def _changes(self, rule: Rule, batch: Batch, seed: int, rows: int) -> Array:
        size = max(_SETS_A_PIECE, int(_PIECE / rule.cost / min(rows, batch.rows)))
        if rule.sampled:
            size = _SETS_A_PIECE
        elif batch.rows == 1 and rule.design.worlds == 1:
            size = max(size, 256)  # Many small arrays cost by their number.
        pieces = [np.zeros((len(self.values), 0))]
        for start in range(1, batch.sets, size):
            sets = [0, *range(start, min(start + size, batch.sets))]
            # New rows and points for each piece keep their error from being a bias.
            piece, own_seed = batch.take(sets), (seed << 20) + start
            piece = piece.thinned(rows, own_seed) if batch.rows > rows else piece
            rule = self._sampling_rule(piece.rows, 1, own_seed) if rule.sampled else rule
            values = np.broadcast_to(self._evaluate(rule, piece), (len(self.values), len(sets)))
            pieces.append(values[:, 1:] - values[:, :1])
        return np.hstack(pieces)

    def _by_quadrature(self, centre: Batch) -> tuple[Array, Array]:
        pilot = centre.thinned(_PILOT_ROWS)
        most = min(_MOST_POINTS, max(_FEWEST_POINTS, _WORK / centre.rows))
        design, first = self._settled_design(pilot, most)
        last, gaps = None, np.zeros(0)
        for order in _ORDERS:
            try:
                cost, is_exact, tried = self._try(Rule(design, order), pilot, most) if self.rules else first
            except TooMuch:
                if not gaps.size or self.rules[-2].error > _ROUGH_AGREEMENT:
                    raise
                break
            self.rules.append(Rule(design, order, cost=cost))
            if is_exact and last is None:
                values = self._checked(self._evaluate(self.rules[0], centre) if tried is None else tried)
                return values, np.zeros_like(values)
            values = self._checked(self._evaluate(self.rules[-1], pilot))
            if last is not None:
                gaps = abs(values - last)
                gap = gaps.max() / (self._size(values) + 1e-7 * abs(values).max() + 1e-300)
                self.rules[-2] = replace(self.rules[-2], error=gap)
                if gap <= _AGREEMENT and order > _ORDERS[1]:
                    break
            last = values
        if self.rules[-2].error > _ROUGH_AGREEMENT:
            if self._size(values) > 2 * self._size(self._evaluate(self.rules[-3], pilot)[:, 0]):
                raise NoClosedForm(
                    f"The mean of {self.problem.outcome} keeps growing with the tails of the noise, so it "
                    "may be infinite. Use a link or a family with lighter tails, or take a logarithm."
                )
            raise TooMuch
        return self._checked(self._evaluate(self.rules[-1], centre)), gaps

    def _size(self, values: Array) -> float:
        """The largest effect among the values."""
        return float(abs(values[:-1]).max(initial=0) if self.worlds is None else np.ptp(values))

    def _settled_design(self, pilot: Batch, most: float) -> tuple[Design, _Trial]:
        """Lists switches and noise as the equations call for it, until `_try` goes through."""
        everything = designs.players(self.problem)
        listed = set() if self.problem.functional == "mean" else set(everything)
        while True:
            design = self._design(listed)
            try:
                return design, self._try(Rule(design, _ORDERS[0]), pilot, most)
            except MustList as needed:
                listed |= {edge for bit, edge in enumerate(design.symbolic) if needed.switches >> bit & 1}
                for program in self.programs:
                    program.listed |= needed.slots
            except TooMuch:
                if not design.symbolic:
                    raise
                listed = set(everything)

    def _design(self, listed: Collection[Edge]) -> Design:
        if self.worlds is not None:
            return designs.given_worlds(self.problem, self.worlds)
        return designs.expansion(self.problem, listed, _MOST_WORLDS)

    def _try(self, rule: Rule, pilot: Batch, most: float) -> _Trial:
        """One pass on a few rows. It raises what stands in the rule's way."""
        cost, is_exact, worlds = 0.0, True, rule.design.worlds
        few, outcomes = pilot.thinned(4), []
        # Over many rows, each product is a long array's.
        products = min(_MOST_PRODUCTS / min(pilot.rows, 5), _PRODUCTS_A_POINT * most / worlds)
        for program in self.programs:
            points = Points(rule.order, most / worlds, few.samples)
            run = Pass(program, rule.design, few, points, products)
            outcomes.append(points.mean(run.outcome()))
            cost += worlds * points.size * (points.inner + run.products / _PRODUCTS_A_POINT)
            is_exact &= points.is_exact
        if cost > most:
            raise TooMuch
        if pilot.rows > 1:
            return _Trial(cost, is_exact, None)
        means = [{key: np.resize(mean, (worlds, 1)) for key, mean in found.items()} for found in outcomes]
        return _Trial(cost, is_exact, self._combined(rule, *means))

    def _by_sampling(self, centre: Batch) -> tuple[Array, Array]:
        self.rules = [self._sampling_rule(centre.rows, 1, 0)]
        rows = max(_PILOT_ROWS, int(_WORK / _REPLICATES / self.rules[0].cost))
        rows = rows if self.rules[0].design.groups is None else _ROWS_A_SAMPLE
        found = []
        for seed in range(_REPLICATES):
            some = centre.thinned(rows, seed)
            found.append(self._checked(self._evaluate(self._sampling_rule(some.rows, 8, seed), some)))
        replicates = np.array(found)
        return replicates.mean(axis=0), replicates.std(axis=0, ddof=1) / np.sqrt(_REPLICATES)

    def _sampling_rule(self, rows: int, effort: int, seed: int) -> Rule:
        """A rule whose work and accuracy grow with ``effort``."""
        try:
            design, groups = self._design(designs.players(self.problem)), 1
            if design.worlds > _MOST_WORLDS / 8:
                raise TooMuch
            wanted = max(256, 2**14 / design.worlds)
        except TooMuch:
            groups, wanted, random = 8 * effort, 64, np.random.default_rng(seed)
            try:
                design = designs.sampled_orders(self.problem, groups, random, groups * _MOST_SAMPLED_WORLDS)
            except TooMuch:
                raise TooLarge(
                    f"Too many long paths lead to {self.problem.outcome} through nonlinear equations. Use "
                    'terms="linear", put nodes into groups, or use `estimate`, which gives no intervals.'
                ) from None
        wanted *= effort * (1 if self.problem.functional == "mean" else 16)
        points = 2 ** ceil(np.log2(max(2, wanted / groups / rows)))
        return Rule(design, _ORDERS[-1], points, seed, cost=4 * points * design.worlds)

    def _checked(self, values: Array) -> Array:
        if self.problem.functional in RATIO_SCALES and not np.isfinite(values).all():
            needed = "be positive" if self.problem.functional == "log-mean" else "lie between 0 and 1"
            raise UndefinedValue(
                f"The {self.problem.functional} needs the mean of {self.problem.outcome} to {needed} in "
                "every world, and it does not. Use the plain mean, or name a state with state=."
            )
        if not np.isfinite(values).all():
            raise UndefinedValue(
                f"The {self.problem.functional} of {self.problem.outcome} is not a finite real number, for "
                "some row or some noise. Check the logarithms, roots, divisions and draws above it. Normal "
                'noise reaches every number; for a node that must stay positive, fit "lognormal" or "gamma".'
            )
        return values[:, 0]

    def _evaluate(self, rule: Rule, batch: Batch) -> Array:
        return self._combined(rule, *(_row_means(program, rule, batch) for program in self.programs))

    def _combined(self, rule: Rule, outcomes: dict[int, Array], *squares: dict[int, Array]) -> Array:
        mean = outcomes[0]
        match self.problem.functional:
            case "variance":
                outcomes[0] = squares[0][0] - mean**2
            case "log-mean":
                outcomes[0] = np.log(mean)
            case "log-odds":
                outcomes[0] = np.log(mean / (1 - mean))
        return rule.design.combine(outcomes)


def _row_means(program: Program, rule: Rule, batch: Batch) -> dict[int, Array]:
    """Each world's mean outcome in each parameter set, for each product of symbolic switches."""
    shape = rule.design.worlds, batch.sets
    sets = replace(batch, shares=batch.shares[:1]).sets
    # NumPy is slow on short arrays, of which a polynomial has many. So they get some length.
    wanted = (
        min(4096, 256 * _PIECE / rule.cost) if rule.design.symbolic else min(256, 16 * _PIECE / rule.cost)
    )
    size = max(1, int(max(2 * _PIECE / rule.cost, wanted) / sets))
    sums: dict[int, Array] = {}
    sampler = _Sampler(rule) if rule.sampled else None
    for start in range(0, batch.rows, size):
        piece = batch.take_rows(slice(start, start + size))
        uniforms = sampler.for_rows(piece.rows) if sampler else None
        points = Points(rule.order, inf, batch.samples, uniforms, rule.sampled)
        for switches, mean in points.mean(Pass(program, rule.design, piece, points, inf).outcome()).items():
            if np.shape(mean)[-1:] == (piece.rows,):
                total = np.einsum("...n,...n->...", mean, piece.shares)
            else:
                total = (mean * piece.shares.sum(axis=1, keepdims=True))[..., 0]
            sums[switches] = sums[switches] + total if switches in sums else total
    return {switches: np.broadcast_to(total, shape) for switches, total in sums.items()}


class _Sampler:
    """Scrambled Sobol points, one coordinate a slot, which each row shifts by a random amount."""

    def __init__(self, rule: Rule) -> None:
        self.rule, self.random = rule, np.random.default_rng(rule.seed)
        self.groups = np.zeros(1, int) if rule.design.groups is None else rule.design.groups
        self.coordinates: dict[Hashable, Array] = {}
        self.spare: list[Array] = []

    def for_rows(self, rows: int) -> Callable[[Hashable], Array]:
        from scipy.stats import qmc

        def uniforms(slot: Hashable) -> Array:
            if slot not in self.coordinates:
                count = self.groups.max() + 1
                if not self.spare:
                    points = qmc.Sobol(16, seed=self.random).random(count * self.rule.sampled)
                    self.spare = [*points.T][::-1]
                self.coordinates[slot] = self.spare.pop().reshape(count, -1)[self.groups].T
            shifts = self.random.random(rows) if rows > 1 or self.rule.sampled < 64 else 0
            return np.clip((self.coordinates[slot][:, :, None, None] + shifts) % 1, 1e-12, 1 - 1e-12)

        return uniforms
