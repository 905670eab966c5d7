"""Bounds as numbers: two linear programs for each value, in each stratum.

A distribution that no mixture of types gives contradicts the diagram. Counted rows may do so by chance, as
they often will where the truth is near a constraint. They are taken to refute the diagram only if no mixture
lies within a 99% confidence region; otherwise the nearest mixture's distribution is used.
"""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from functools import cache

import numpy as np
import sympy

from symrsv.errors import InvalidGraph, TooLarge
from symrsv.identification.bounds.facets import Form
from symrsv.identification.bounds.mixtures import Mixtures
from symrsv.identification.bounds.responses import Contrast, Edge
from symrsv.identification.bounds.setting import Setting, Stratum
from symrsv.identification.rows import Rows

CHANCE_OF_FALSE_REFUTATION = 0.01
# A table of floats may break a constraint by this much through rounding.
_ROUNDING = 1e-6


def numeric_bounds(
    setting: Setting, rows: Rows, contrasts: Mapping[str | Edge, Contrast]
) -> tuple[dict[str | Edge, tuple[Fraction, Fraction]], list[sympy.Rel]]:
    """The bounds, and the constraints that the data break within sampling error."""
    tables = _tables(setting, rows)
    everyone = sum(table.sum() for table in tables.values())
    lower, upper = dict.fromkeys(contrasts, Fraction(0)), dict.fromkeys(contrasts, Fraction(0))
    effects = cache(lambda key, shares: setting.effects(contrasts[key], dict(shares)))
    breaches = []
    for stratum, table in tables.items():
        arms = _Arms(setting, table)
        mixtures = Mixtures(arms.patterns, arms.chances)
        if mixtures.proof:
            broken = setting.relation(arms.broken_constraint(mixtures.proof), stratum)
            mixtures = Mixtures(arms.patterns, _excused(arms, rows, broken, len(tables)))
            breaches += [broken] * bool(rows.sample_size)
        shares, weight = _shares(setting, table), table.sum() / everyone
        for key in contrasts:
            least, greatest, scale = effects(key, shares)
            lower[key] += weight * mixtures.minimum(least) / scale
            upper[key] -= weight * mixtures.minimum(-greatest) / scale
    return {key: (lower[key], upper[key]) for key in contrasts}, breaches


def _tables(setting: Setting, rows: Rows) -> dict[Stratum, np.ndarray]:
    """For each stratum that occurs, the exact weight of each cell in each arm."""
    layout, responses = setting.layout, setting.responses
    shape = len(responses.arms), len(responses.cells)
    tables: dict[Stratum, np.ndarray] = defaultdict(lambda: np.full(shape, Fraction(0)))
    examples, within = rows.cells(layout.nodes).rows, layout.arms + layout.responding
    sizes = [len(setting.labels[name]) for name in within]
    places = np.ravel_multi_index([rows.codes[name][examples] for name in within], sizes)
    strata = (rows.codes[name][examples].tolist() for name in layout.strata)
    for mass, place, *stratum in zip(rows.masses(layout.nodes)[:, 0], places, *strata, strict=True):
        if mass:
            tables[tuple(stratum)].flat[place] = Fraction(mass.p, mass.q) if rows.exact else Fraction(mass)
    return tables


def _shares(setting: Setting, table: np.ndarray) -> tuple[tuple[tuple[int, ...], Fraction], ...]:
    """The distribution of the averaged roots within a stratum."""
    places = [setting.layout.arms.index(name) for name in setting.layout.averaged]
    shares: dict[tuple[int, ...], Fraction] = defaultdict(Fraction)
    for arm, mass in zip(setting.responses.arms, table.sum(axis=1) / table.sum(), strict=True):
        shares[tuple(arm[place] for place in places)] += mass
    return tuple(shares.items())


class _Arms:
    """One stratum's distribution. An arm that never occurs says nothing, so no pattern is seen in it."""

    def __init__(self, setting: Setting, table: np.ndarray) -> None:
        self.setting, self.cells = setting, table.shape[1]
        self.seen = table.sum(axis=1) != 0
        self.patterns = setting.responses.patterns[:, self.seen]
        self.masses, self.sizes = table.ravel(), np.repeat(table.sum(axis=1), self.cells)
        self.chances = [mass and mass / size for mass, size in zip(self.masses, self.sizes, strict=True)]

    def broken_constraint(self, proof: list[Fraction]) -> Form:
        """The facet that the distribution is furthest beyond; or, where those are too many, any proof."""
        with suppress(TooLarge):
            if self.seen.all():
                hull = self.setting.hull
                equalities = hull.equalities()
                negated = [form.negated() for form in equalities]
                return max(hull.inequalities() + equalities + negated, key=self._excess)
        factors = np.array(proof) * (self.sizes != 0)
        return Form.of(
            Fraction(0), factors / max(np.ptp(factors.reshape(-1, self.cells), axis=1)), self.cells
        )

    def _excess(self, form: Form) -> Fraction:
        return form.constant + sum(factor * self.chances[row] for row, factor in form.factors.items())

    def _matrix(self) -> np.ndarray:
        """For each row, which patterns show it."""
        shows = np.zeros((len(self.chances), len(self.patterns)))
        np.put_along_axis(shows, self.patterns.T, 1, axis=0)
        return shows

    def is_within_sampling_error(self, strata: int) -> bool:
        """Whether some mixture lies within exact binomial intervals for all the cells at once."""
        from scipy.optimize import LinearConstraint, milp
        from scipy.special import betaincinv

        counts, sizes = self.masses.astype(float), self.sizes.astype(float)
        tail = CHANCE_OF_FALSE_REFUTATION / (2 * strata * np.count_nonzero(sizes))
        low = np.where(counts > 0, betaincinv(counts, sizes - counts + 1, tail), 0)
        high = np.where(counts < sizes, betaincinv(counts + 1, sizes - counts, 1 - tail), 1)
        ones = np.ones(len(self.patterns))
        limits = [LinearConstraint(self._matrix(), low, high), LinearConstraint(ones, 1, 1)]
        return bool(milp(0 * ones, constraints=limits).success)

    def nearest(self, is_counted: bool) -> list[Fraction]:
        """The mixture's distribution with the least sum of squared differences, each in standard errors."""
        from scipy.optimize import nnls

        scales = np.ones(len(self.chances))
        if is_counted:
            scales = self.sizes.astype(float) / np.sqrt(self.masses.astype(float) + 0.5)
        # One heavy equation keeps the sum of the weights at 1.
        scales = np.r_[scales / scales.max(), 1e4]
        matrix = np.r_[self._matrix(), np.ones((1, len(self.patterns)))]
        weights, _ = nnls(matrix * scales[:, None], np.array([*self.chances, 1], dtype=float) * scales)
        chances = np.full(len(self.chances), Fraction(0))
        for pattern in np.flatnonzero(weights):
            chances[self.patterns[pattern]] += Fraction(weights[pattern])
        return list(chances / sum(map(Fraction, weights[weights != 0])))


def _excused(arms: _Arms, rows: Rows, broken: sympy.Rel, strata: int) -> list[Fraction]:
    """The nearest distribution that keeps the constraints, if chance or rounding explains the breach."""
    if rows.sample_size and arms.is_within_sampling_error(strata):
        return arms.nearest(is_counted=True)
    if not (rows.sample_size or rows.exact):
        nearest = arms.nearest(is_counted=False)
        if max(abs(a - b) for a, b in zip(nearest, arms.chances, strict=True)) < _ROUNDING:
            return nearest
    breaks = (
        "the data break it by more than sampling error" if rows.sample_size else "the distribution breaks it"
    )
    raise InvalidGraph(
        f"The diagram implies the constraint {broken}, and {breaks}. So it contradicts the diagram: an edge "
        "or a hidden cause is missing."
    )
