"""What a fitted model carries beside its equations, as far as the engines need to know it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from symrsv.core.table import Tabular

if TYPE_CHECKING:
    import numpy as np

    from symrsv.model.call import Setting, Values


class Fitted(ABC):
    """The rows and the regressions behind a model from `fit` or `Model.from_statsmodels`."""

    @property
    @abstractmethod
    def functions(self) -> Mapping[str, Callable[..., "np.ndarray"]]:
        """The fitted regressors, which the equations call as undefined functions."""

    @abstractmethod
    def with_rows(self, setting: "Setting") -> "Setting":
        """The call's keywords, with the fitted rows and their weights as the population if it names none."""

    @abstractmethod
    def vet(self, background: "Values | None", foreground: "Values | None", setting: "Setting") -> "Setting":
        """The call's keywords, after refusing a question to which the data contradict the model's answer.

        A population that is the fitted table gets the fits' weights.
        """

    @abstractmethod
    def summary(self) -> Tabular:
        """What was fitted, and where the data disagree."""
