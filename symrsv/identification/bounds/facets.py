"""The facets of the hull of the patterns, exactly, as linear forms in the probabilities of the cells.

A form that lies above each pattern's effect lies above each mixture's: it is an upper bound. Such forms
make a convex cone, and only its extreme rays are needed. They are found by the double description method
(Motzkin, Raiffa, Thompson and Thrall 1953): add one inequality at a time, drop the rays that break it, and
add a ray where it cuts each edge of the cone. Unlike Qhull it works in whole numbers, can be stopped, and is
not slowed by facets with many vertices, which is what these hulls have.
"""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import fmpq_mat, fmpz_mat

from symrsv.errors import TooLarge

MAX_PATTERNS = 1_000
MAX_TERMS = 5_000
# In multiplications; about a second.
_MAX_WORK = 2 * 10**10
_PAIRS_AT_ONCE = 1_000
# Products of three such numbers, summed, fit in 64 bits.
_SMALL = 2**17


class Form(NamedTuple):
    """A constant plus a factor times the probability of each row, which is a cell in an arm."""

    constant: Fraction
    factors: dict[int, Fraction]

    @classmethod
    def of(cls, constant: Fraction, factors: Iterable[Fraction], cells: int) -> "Form":
        """With as few factors as possible, and then as few negative ones, since each arm's cells sum to 1."""
        factors = list(factors)
        kept: dict[int, Fraction] = {}
        for start in range(0, len(factors), cells):
            arm = factors[start : start + cells]
            counts = Counter(arm)
            common = max(counts, key=lambda factor: (counts[factor], -factor))
            constant += common
            kept |= {row: factor - common for row, factor in enumerate(arm, start) if factor != common}
        return cls(constant, kept)

    def negated(self) -> "Form":
        return Form(-self.constant, {row: -factor for row, factor in self.factors.items()})


def too_many_terms() -> TooLarge:
    return TooLarge(
        f"The formulas are too large. The limits are {MAX_PATTERNS:,} response types that differ in the "
        "data, "
        f"{MAX_TERMS:,} terms, and about a second's work for each bound. Pass a joint distribution for "
        "numbers, which reach much further."
    )


class Hull:
    """The hull of some patterns, in independent coordinates: 1, and some rows' probabilities."""

    def __init__(self, patterns: np.ndarray, cells: int) -> None:
        if len(patterns) > MAX_PATTERNS:
            raise too_many_terms()
        self.cells, self.rows = cells, cells * patterns.shape[1]
        self.shows = np.zeros((len(patterns), self.rows), dtype=np.int64)
        np.put_along_axis(self.shows, patterns, 1, axis=1)
        # An arm's last cell is 1 less the others.
        self._free_rows = [row for row in range(self.rows) if row % cells != cells - 1]
        self._points = np.c_[np.ones(len(patterns), dtype=np.int64), self.shows[:, self._free_rows]]
        self._coordinates = _independent_columns(self._points)

    def _form(self, coordinates: Iterable[int], values: Iterable[int], divisor: int = 1) -> Form:
        factors = dict(zip(coordinates, (Fraction(int(value), divisor) for value in values), strict=True))
        by_row = {row: factors.get(place, 0) for place, row in enumerate(self._free_rows, 1)}
        return Form.of(factors[0], (Fraction(by_row.get(row, 0)) for row in range(self.rows)), self.cells)

    def upper_bounds(self, effects: np.ndarray, scale: int) -> list[Form]:
        """The forms whose minimum is the greatest mean of ``effects / scale`` over the mixtures that fit."""
        # A ray (t, y) has t >= 0 and y·point >= t*effect; for t > 0, y/t is a bound.
        above = np.c_[-effects, self._points[:, self._coordinates]]
        rays = extreme_rays(np.r_[np.eye(1, above.shape[1], dtype=above.dtype), above])
        return [self._form(self._coordinates, ray[1:], int(ray[0]) * scale) for ray in rays if ray[0]]

    def inequalities(self) -> list[Form]:
        """The forms that are at most 0 on the hull, but for those that only keep a probability from 0 up."""
        points = self._points[:, self._coordinates]
        plain = {tuple(column == 0) for column in self.shows.T}
        rays = [ray for ray in extreme_rays(points) if tuple(points @ ray == 0) not in plain]
        return [self._form(self._coordinates, -ray) for ray in rays]

    def equalities(self) -> list[Form]:
        """The forms that are 0 on the hull, such as where a node cannot depend on the arm."""
        kernel, count = fmpz_mat(self._points.tolist()).nullspace()
        vectors = _primitive(np.array(kernel.transpose().tolist(), dtype=object)[:count])
        return [self._form(range(len(vector)), vector) for vector in vectors]


def extreme_rays(inequalities: np.ndarray) -> np.ndarray:
    """The extreme rays of the cone ``inequalities @ ray >= 0``, whose matrix has independent columns."""
    inequalities, size = _compact(inequalities), inequalities.shape[1]
    first = _independent_columns(inequalities.T)
    inverse, _ = fmpq_mat(inequalities[first].tolist()).inv().numer_denom()
    rays = _primitive(np.array(inverse.transpose().tolist(), dtype=object))
    # For each ray, the inequalities so far that it meets with equality. Floats make the counting fast.
    tight, work = 1 - np.eye(size, dtype=np.float32), 0
    for inequality in np.delete(inequalities, first, axis=0):
        slack = rays @ inequality
        inside, outside = np.flatnonzero(slack > 0), np.flatnonzero(slack < 0)
        a, b = np.nonzero(tight[inside] @ tight[outside].T >= size - 2)
        work += (len(inside) * len(outside) + len(a) * len(rays)) * tight.shape[1]
        if work > _MAX_WORK:
            raise too_many_terms()
        a, b = _adjacent(tight, inside[a], outside[b])
        cuts = _primitive(slack[a, None] * rays[b] - slack[b, None] * rays[a])
        kept = slack >= 0
        rays = np.r_[rays[kept], cuts]
        tight = np.c_[np.r_[tight[kept], tight[a] * tight[b]], np.r_[slack[kept] == 0, np.ones(len(a), bool)]]
        if len(rays) > MAX_TERMS:
            raise too_many_terms()
    return rays


def _adjacent(tight: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of rays that span an edge: no third ray is tight wherever both are."""
    is_edge = np.zeros(len(a), dtype=bool)
    for start in range(0, len(a), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        shared = tight[a[part]] * tight[b[part]]
        is_edge[part] = (shared @ tight.T == shared.sum(axis=1, keepdims=True)).sum(axis=1) == 2
    return a[is_edge], b[is_edge]


def _independent_columns(matrix: np.ndarray) -> list[int]:
    reduced, _, rank = fmpz_mat(matrix.tolist()).rref()
    return [next(place for place, entry in enumerate(row) if entry) for row in reduced.tolist()[:rank]]


def _primitive(vectors: np.ndarray) -> np.ndarray:
    vectors = _compact(vectors)
    return _compact(vectors // abs(np.gcd.reduce(vectors, axis=1, keepdims=True)))


def _compact(numbers: np.ndarray) -> np.ndarray:
    """Whole numbers as machine integers if they are small, and otherwise as Python's."""
    if abs(numbers).max(initial=0) < _SMALL:
        return numbers.astype(np.int64)
    return np.frompyfunc(int, 1, 1)(numbers)
