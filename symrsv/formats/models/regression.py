"""One fitted regression as plain data, whoever fitted it.

A coefficient is named as in lavaan: ``y~x`` for the column x in the fit of y, ``y~~y`` for the residual
variance of a least-squares fit, and ``y|t1`` for an ordinal node's first threshold.
"""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from symrsv.core.names import name_of
from symrsv.core.terms import names
from symrsv.formats.models.design_matrix import Design, Factor, Level

LEAST_SQUARES = ("normal", "empirical", "lognormal")
ORDINAL = ("ordinal", "ordinal-probit")


class Regressor(Protocol):
    """What scikit-learn calls a regressor."""

    def fit(self, X: np.ndarray, y: np.ndarray, **options: np.ndarray) -> object: ...

    def predict(self, X: np.ndarray) -> np.ndarray: ...


@dataclass(eq=False)
class Regression:
    node: str
    family: str
    formula: str
    frame: pd.DataFrame
    """The rows that were fitted."""
    design: Design
    response: np.ndarray
    """The node's values; their logarithms if it is lognormal; their places among any ``states``."""
    weights: np.ndarray
    states: tuple[Level, ...] = ()
    offset: Factor | None = None
    trials: Factor | None = None
    is_frequency: bool = False
    """Whether a weight says how many times its row was observed."""
    clusters: np.ndarray | None = None
    """Each row's cluster, numbered from 0."""
    regressor: Regressor | None = None
    estimates: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """In the order of `parameters`."""
    covariance: np.ndarray | None = None
    is_exact: bool = False
    """Whether the equation holds in every row, with no noise."""
    has_fixed_dispersion: bool = False
    errors: str = "as in the fit"
    """How the covariance was found, for the summary."""

    @property
    def variables(self) -> list[str]:
        """The columns that the right-hand side reads."""
        terms = [*self.design.terms, *(column.term for column in (self.offset, self.trials) if column)]
        return list(dict.fromkeys(name for term in terms for name in names(term)))

    @property
    def is_discrete(self) -> bool:
        return bool(self.states or self.trials) or self.family in ("poisson", "negative-binomial")

    @property
    def size(self) -> float:
        """The number of observations."""
        return float(self.weights.sum()) if self.is_frequency else len(self.response)

    @property
    def coefficients(self) -> list[list[str]]:
        """Those of each linear index. A multinomial node has one index for each state but the first."""
        if self.regressor is not None:
            return []
        lefts = [self.node]
        if self.family == "multinomial":
            lefts = [f"{self.node}[{level_text(state)}]" for state in self.states[1:]]
        return [[name_of(f"{left}~{column}") for column in self.design.names] for left in lefts]

    @property
    def extras(self) -> list[str]:
        """The parameters of the noise."""
        if self.family in ORDINAL:
            return [f"{self.node}|t{place}" for place in range(1, len(self.states))]
        if self.family in LEAST_SQUARES:
            return [f"{self.node}~~{self.node}"]
        return [f"dispersion({self.node})"] if self.family in ("gamma", "negative-binomial") else []

    @property
    def parameters(self) -> list[str]:
        return [*(name for index in self.coefficients for name in index), *self.extras]


def level_text(level: Level) -> str:
    return level if isinstance(level, str) else repr(level).removesuffix(".0")
