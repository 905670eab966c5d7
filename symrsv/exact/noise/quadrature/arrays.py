"""Integrands on arrays of floats. Importing this module loads NumPy and SciPy."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace

import numpy as np
import sympy
from scipy import special

from symrsv.core.comparisons import RELATIONS
from symrsv.core.distributions import STANDARDS
from symrsv.core.distributions.kernels import Array
from symrsv.core.functions import Definition
from symrsv.core.functions.logistic import sigmoid
from symrsv.core.functions.normal import phi
from symrsv.exact.noise.quadrature.programs import BallArithmetic, Program

_FARTHEST_SCORE = 37


class ArrayArithmetic:
    def constant(self, value: sympy.Basic) -> Array:
        return np.float64(BallArithmetic().constant(value).mid())  # type: ignore[return-value]

    def function(self, definition: Definition) -> Callable[..., Array]:
        return definition.array

    def power(self, base: Array, exponent: Array) -> Array:
        return base ** (float(exponent) if np.ndim(exponent) == 0 else exponent)

    def compare(self, relation: str) -> Callable[[Array, Array], Array]:
        if relation in ("==", "!="):  # numbers that are equal may be rounded differently
            return lambda a, b: np.asarray(
                RELATIONS[relation](np.abs(a - b) <= 1e-15 * np.abs(a), True), float
            )
        return lambda a, b: np.asarray(RELATIONS[relation](a, b), float)

    def select(self, test: Array, then: Array, otherwise: Array) -> Array:
        return np.where(test, then, otherwise)

    def quantile(self, name: str) -> Callable[..., Array]:
        def at_score(score: Array, *shape: Array) -> Array:
            is_near = np.abs(score) < _FARTHEST_SCORE
            score = np.where(is_near, score, 0)
            level = SimpleNamespace(score=score, lower=special.ndtr(score), upper=special.ndtr(-score))
            value = STANDARDS[name].array_quantile(level, *(np.asarray(arg, float) for arg in shape))
            return np.where(is_near, value, np.nan)

        return at_score


def on_arrays(expr: sympy.Basic, symbols: Sequence[sympy.Basic]) -> Program[Array]:
    return Program(expr, symbols, ArrayArithmetic())


def log_of_product(factors: Sequence[sympy.Expr]) -> sympy.Expr:
    """The logarithm of positive factors' product, in a form that does not overflow."""

    def of_factor(factor: sympy.Expr) -> sympy.Expr:
        if isinstance(factor, sympy.exp):
            return factor.args[0]
        if isinstance(factor, sigmoid):
            return -sympy.log(1 + sympy.exp(-factor.args[0]))
        if isinstance(factor, phi):
            return -(factor.args[0] ** 2) / 2 - sympy.log(2 * sympy.pi) / 2
        if isinstance(factor, sympy.gamma | sympy.factorial):
            return sympy.loggamma(factor.args[0] + int(isinstance(factor, sympy.factorial)), evaluate=False)
        if factor.is_Pow:
            return factor.exp * of_factor(factor.base)
        # The floor keeps 0*log(0) at 0, as it must be for a count of 0 at a rate of 0.
        return sympy.log(factor if factor.is_number else factor + _TINY, evaluate=False)

    return sympy.Add(*map(of_factor, factors))


_TINY = sympy.Rational(1, 10**305)
