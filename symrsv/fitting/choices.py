"""What `fit` chooses where it is not told: each node's family, and the terms that a bare graph implies."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from symrsv.core.inputs import listed, suggestion
from symrsv.core.names import name_of
from symrsv.errors import ModelError
from symrsv.fitting.formulas import Formula, Product, levels_of
from symrsv.fitting.rows import Rows
from symrsv.fitting.specification import Specification
from symrsv.formats.models.design_matrix import first_collinear
from symrsv.formats.models.regression import Regressor

FAMILIES = (
    *("normal", "empirical", "lognormal", "gamma", "logit", "probit"),
    *("poisson", "negative-binomial", "ordinal", "multinomial"),
)
_OTHER_NAMES = {"gaussian": "normal", "binomial": "logit", "logistic": "logit", "linear": "normal"}
WITH_STATES = ("logit", "probit", "ordinal", "multinomial")
MAX_STATES = 50
_ROWS_A_COEFFICIENT = 20
_MOST_COEFFICIENTS = 100
"""Products stop here, however many rows there are."""
_FEWEST_IN_A_CELL = 5
"""With fewer rows in some combination of levels, many resamples would have none."""
_ROWS_TRIED = 20_000


def choose_families(spec: Specification, given: object, frame: pd.DataFrame) -> dict[str, str | Regressor]:
    """Each fitted node's family, or its regressor."""
    if given is not None and not isinstance(given, Mapping):
        raise ModelError(f'families must map nodes to families, as in {{"y": "probit"}}, not {given!r}.')
    named = {name_of(node): family for node, family in (given or {}).items()}
    for node, family in named.items():
        if node not in spec.fitted:
            raise ModelError(
                f"families names {node}, which gets no regression.{suggestion(node, spec.fitted)} Those that "
                f"do are: {listed(spec.fitted)}."
            )
        if isinstance(family, type) or not (
            (hasattr(family, "fit") and hasattr(family, "predict")) or str(family) in FAMILIES
        ):
            own = _OTHER_NAMES.get(str(family).lower())
            hint = f" Did you mean {own}?" if own else suggestion(str(family), FAMILIES)
            raise ModelError(
                f"{family!r} is no family for {node}.{hint} Use one of "
                f"{', '.join(FAMILIES)}, or a scikit-learn regressor such as RandomForestRegressor()."
            )
        if hasattr(family, "predict_proba"):
            raise ModelError(f'The estimator for {node} is a classifier. Give a regressor, or use "logit".')
    for node in spec.logged.intersection(spec.fitted):
        if named.setdefault(node, "lognormal") not in ("lognormal", "normal"):
            raise ModelError(f"log({node}) on the left means a lognormal {node}. Remove it, or its family.")
        named[node] = "lognormal"
    codes = (code for formula in spec.formulas.values() for product in formula.products for code in product)
    factors = {found[1] for code in codes if (found := re.match(r"(?:C|factor)\(`?(.+?)`?[,)]", code))}
    return {
        node: named[node] if node in named else _usual_family(frame[node], node in factors)
        for node in spec.fitted
    }


def _usual_family(column: pd.Series, is_factor: bool) -> str:
    if column.nunique() == 2:
        return "logit"
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "ordinal" if column.cat.ordered else "multinomial"
    return "ordinal" if is_factor else "normal"


def graph_formula(
    spec: Specification,
    node: str,
    families: Mapping[str, str | Regressor],
    tables: Sequence[Rows],
    terms: str,
) -> Formula:
    """The parents' main effects, and under ``terms="auto"`` as many of their products as the rows allow.

    How well a product fits plays no part, since choosing by fit makes the intervals too narrow.
    """
    parents, family = spec.drawn[node], families[node]
    is_numeric = pd.api.types.is_numeric_dtype
    codes = {
        name: f"C(`{name}`)"
        if families.get(name) == "multinomial" and is_numeric(tables[0].frame[name])
        else name
        for name in parents
    }
    products: list[Product] = [(), *((codes[name],) for name in parents)]
    if terms == "auto" and isinstance(family, str) and len(parents) > 1:
        choosers = [_Products(table.frame, node, family, codes) for table in tables]
        for pair in _ranked_pairs(spec, parents):
            if all(chooser.allows(pair) for chooser in choosers):
                products.append((codes[pair[0]], codes[pair[1]]))
                for chooser in choosers:
                    chooser.add(pair)
    return Formula(products, variables=list(parents))


def _ranked_pairs(spec: Specification, parents: Sequence[str]) -> list[tuple[str, str]]:
    """A mediator with one of its own causes first, then other pairs with a mediator, then the rest."""
    above = {name: set(spec.ancestors(name)) for name in parents}

    def rank(pair: tuple[str, str]) -> tuple[bool, bool, list[int]]:
        one, other = pair
        is_linked = one in above[other] or other in above[one]
        has_mediator = one in spec.parents or other in spec.parents
        return not is_linked, not has_mediator, sorted(map(parents.index, pair))

    return sorted(combinations(parents, 2), key=rank)


class _Products:
    """One table's columns so far, and its room for more."""

    def __init__(self, frame: pd.DataFrame, node: str, family: str, codes: Mapping[str, str]) -> None:
        response = frame[node]
        self.room = len(frame) / _ROWS_A_COEFFICIENT
        self.states = None
        if family in WITH_STATES:
            counts = np.bincount(response.factorize()[0])
            rows = counts.min() if family == "multinomial" else len(frame) - counts.max()
            self.room = rows / _ROWS_A_COEFFICIENT
        frame = frame.iloc[:: 1 + len(frame) // _ROWS_TRIED]
        if family in ("logit", "probit", "multinomial"):
            self.states = frame[node].factorize()[0]
        self.columns = {name: _columns(frame[name], code != name) for name, code in codes.items()}
        self.cells = {name: frame[name].factorize()[0] for name in codes if _is_discrete(self.columns[name])}
        self.matrix = np.column_stack([np.ones(len(frame)), *self.columns.values()])
        self.room = min(self.room, _MOST_COEFFICIENTS)
        self.needed = (
            self._identity(frame[node].to_numpy(float))
            if family in ("normal", "empirical") and pd.api.types.is_numeric_dtype(response)
            else None
        )

    def _product(self, pair: tuple[str, str]) -> np.ndarray:
        one, other = (self.columns[name] for name in pair)
        return np.einsum("ni,nj->nij", one, other).reshape(len(one), -1)

    def _identity(self, response: np.ndarray) -> set[frozenset[str]] | None:
        """The products in an equation that holds exactly, such as revenue = price*units, if there is one."""
        pairs = list(combinations(self.columns, 2))
        widths = [self.columns[one].shape[1] * self.columns[other].shape[1] for one, other in pairs]
        if self.matrix.shape[1] + sum(widths) > min(len(response) - 3, _MOST_COEFFICIENTS):
            return None
        matrix = np.hstack([self.matrix, *map(self._product, pairs)])
        matrix = matrix / np.maximum(abs(matrix).max(axis=0), 1e-300)
        coefficients, size = np.linalg.lstsq(matrix, response, rcond=None)[0], abs(response).max()
        if abs(response - matrix @ coefficients).max() > 1e-11 * size:
            return None
        parts = np.split(coefficients[self.matrix.shape[1] :], np.cumsum(widths)[:-1])
        return {
            frozenset(pair)
            for pair, part in zip(pairs, parts, strict=True)
            if (abs(part) > 1e-8 * size).any()
        }

    def allows(self, pair: tuple[str, str]) -> bool:
        width = self.columns[pair[0]].shape[1] * self.columns[pair[1]].shape[1]
        if self.needed is not None:
            if frozenset(pair) not in self.needed:
                return False
        elif self.matrix.shape[1] + width > self.room or self._has_thin_cell(pair):
            return False
        return first_collinear(np.hstack([self.matrix, self._product(pair)])) is None

    def _has_thin_cell(self, pair: tuple[str, str]) -> bool:
        codes = [self.cells[name] for name in pair if name in self.cells]
        if not codes:
            return False
        codes += [] if self.states is None else [self.states]
        shape = [int(one.max()) + 1 for one in codes]
        return (
            np.bincount(np.ravel_multi_index(codes, shape), minlength=np.prod(shape)).min()
            < _FEWEST_IN_A_CELL
        )

    def add(self, pair: tuple[str, str]) -> None:
        self.matrix = np.hstack([self.matrix, self._product(pair)])


def _columns(column: pd.Series, is_category: bool) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column) and not is_category:
        return column.to_numpy(float)[:, None]
    places = pd.Index(levels_of(column)).get_indexer(column)
    return 1.0 * (places[:, None] == np.arange(1, min(places.max(), _MOST_COEFFICIENTS) + 1))


def _is_discrete(columns: np.ndarray) -> bool:
    return columns.shape[1] != 1 or bool(np.isin(columns, (columns.min(), columns.max())).all())
