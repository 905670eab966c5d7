"""What equations read beside nodes and noise: the user's functions, categories and the population."""

import time
from collections.abc import Callable, Mapping

import numpy as np
from flint import fmpq

from symrsv.core.budget import check_clock
from symrsv.core.terms import Label
from symrsv.errors import ModelError
from symrsv.model.problem import Population
from symrsv.numeric.arithmetic import to_float
from symrsv.numeric.noise import Array

Functions = Mapping[str, Callable[..., Array]]

_FIRST_LABEL = 2.0**45 + 12345
"""No ordinary number equals a category by chance."""
_FIRST_PIECE = 256
_QUICK_SECONDS = 0.04


class Inputs:
    """The functions, the categories' numbers, and the population's columns as arrays."""

    def __init__(self, functions: Functions, population: Population | None) -> None:
        self.functions = {name: UserFunction(name, function) for name, function in functions.items()}
        self.labels: dict[str, float] = {}
        self.shares = np.array([float(share) for share in population.shares] if population else [1.0])
        """Each row's probability."""
        self.ends = np.cumsum(self.shares)
        self.ends[-1] = 1
        self.columns = {
            name: np.array([self.number(value) for value in values])
            for name, values in (population.columns.items() if population else ())
        }

    def number(self, constant: fmpq | Label) -> float:
        """A constant as a float. Categories get whole numbers of their own."""
        if isinstance(constant, Label):
            return self.labels.setdefault(constant.text, _FIRST_LABEL + len(self.labels))
        return to_float(constant)

    def show(self, value: float) -> str:
        return next((f'"{text}"' for text, code in self.labels.items() if code == value), f"{value:.12g}")


class UserFunction:
    """A user's callable on 1-D arrays, whose results are checked.

    Nothing tells its speed ahead. So it gets long arrays in pieces, which grow for as long as it is quick,
    and the budget's clock is read between them.
    """

    def __init__(self, name: str, function: Callable[..., Array]) -> None:
        self.name, self.function, self.piece = name, function, _FIRST_PIECE

    def __call__(self, columns: list[Array], count: int) -> Array:
        values, start = np.empty(count), 0
        while start < count:
            check_clock()
            end, started = min(start + self.piece, count), time.thread_time()
            values[start:end] = self._checked([column[start:end] for column in columns], end - start)
            if end < count and time.thread_time() - started < _QUICK_SECONDS:
                self.piece *= 4
            start = end
        return values

    def _checked(self, columns: list[Array], count: int) -> Array:
        advice = f"It must take {len(columns)} NumPy arrays, one an argument, and return one number a place."
        try:
            result = np.asarray(self.function(*columns))
            if np.iscomplexobj(result):
                result = np.where(result.imag == 0, result.real, np.nan)
            result = result.astype(float, copy=False)
        except Exception as problem:
            raise ModelError(
                f"The function {self.name} failed ({type(problem).__name__}: {problem}). {advice}"
            ) from problem
        # One number back from many places is most often a reduction, such as np.max([a, b]).
        if result.size != count and (result.ndim or not self._is_constant(columns, result)):
            raise ModelError(
                f"The function {self.name} gave shape {result.shape} for {count} places. {advice}"
            )
        return np.where(np.isfinite(result), result, np.nan).reshape(-1)

    def _is_constant(self, columns: list[Array], result: Array) -> bool:
        places = {int(place) for column in columns for place in (column.argmin(), column.argmax())}
        return all(self.function(*(column[[place]] for column in columns)) == result for place in places)
