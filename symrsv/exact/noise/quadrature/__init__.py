"""The numbers of integrals and sums over noise, each as a ball whose radius covers its estimated error.

One variable is integrated in ball arithmetic, to any precision (`line`). Several are integrated one inside
the other on arrays of floats (`nested`). Both first split the range wherever the integrand has a corner, a
jump, a pole or a peak (`features`), because no rule of quadrature can be trusted to find those by itself.
"""

from contextlib import suppress
from functools import lru_cache

import sympy
from flint import arb

from symrsv.core.precision import working_precision
from symrsv.exact.noise.quadrature.convergence import has_integral
from symrsv.exact.noise.quadrature.landmarks import Range, is_beyond_the_grid
from symrsv.exact.noise.quadrature.line import integrate_line
from symrsv.exact.noise.quadrature.programs import on_balls, suits_balls
from symrsv.exact.noise.quadrature.series import sum_series
from symrsv.exact.noise.symbols import FIRST_BITS, Mean, Variable

MOST_VARIABLES = 4
_MOST_BITS = 1600
_FEW_BITS, _GOOD_BITS, _FULL_BITS = 26, 40, 55
"""What a table needs to show a decimal, what arrays of floats can give, and what they cannot."""
_NEGLIGIBLE = 1e-12
_GREAT_EFFORT = 5


@lru_cache(maxsize=4096)
def converges(mean: Mean) -> bool:
    with working_precision(FIRST_BITS):
        return has_integral(*_problem(mean))


@lru_cache(maxsize=20_000)
def value_of(mean: Mean, precision: int) -> arb:
    """The ball of a mean without symbols. It is not finite if the mean does not exist, or is out of reach."""
    body, variables = _problem(mean)
    if len(variables) > MOST_VARIABLES or not converges(mean):
        return arb.nan()
    line = None
    if len(variables) == 1 and suits_balls(body, variables[0]):
        line = sum_series if variables[0].is_discrete else integrate_line
    if precision <= FIRST_BITS:
        with working_precision(FIRST_BITS):
            if line and is_beyond_the_grid(on_balls(body, variables[0].symbol), Range(variables[0])):
                return arb.nan()
            found = line(body, variables[0]) if line else arb.nan()
        return found if _is_good(found, _GOOD_BITS) else _narrower(found, _on_arrays(mean, 1))
    first = value_of(mean, FIRST_BITS)
    # More bits help only where the precision, and not the method, was the limit.
    if line and _is_good(first, _FULL_BITS):
        if precision > _MOST_BITS:
            return value_of(mean, _MOST_BITS)
        with working_precision(precision):
            return _narrower(first, line(body, variables[0]))
    is_short_of_digits = first.is_finite() and not _is_good(first, _FEW_BITS) and first.rad() > _NEGLIGIBLE
    return _narrower(first, _on_arrays(mean, _GREAT_EFFORT)) if is_short_of_digits else first


@lru_cache(maxsize=4096)
def _on_arrays(mean: Mean, effort: int) -> arb:
    from symrsv.exact.noise.quadrature.nested import integrate_nested  # which loads NumPy
    from symrsv.exact.noise.quadrature.staircases import StepsUnknown

    with working_precision(FIRST_BITS), suppress(StepsUnknown):
        return integrate_nested(*_problem(mean), effort)
    return arb.nan()


def _is_good(found: arb, bits: int) -> bool:
    return found.is_finite() and (found.rel_accuracy_bits() >= bits or found.rad() < 2.0**-60)


def _narrower(first: arb, second: arb) -> arb:
    return first if first.is_finite() and not second.rad() < first.rad() else second


def _problem(mean: Mean) -> tuple[sympy.Expr, list[Variable]]:
    body, variables = mean.flattened()
    gamma = sympy.gamma
    if body.has(sympy.re, sympy.im):  # SymPy brings these in, not knowing that the variables are real
        body = body.replace(sympy.re, lambda x: x).replace(sympy.im, lambda x: sympy.S.Zero)
    if body.has(sympy.binomial):
        body = body.replace(
            sympy.binomial, lambda n, k: gamma(n + 1, evaluate=False) / (gamma(k + 1) * gamma(n - k + 1))
        )
    if body.is_Add:  # as a derivative is, whose terms share the densities
        terms = [sympy.Mul.make_args(term) for term in body.args]
        shared = [factor for factor in terms[0] if all(factor in term for term in terms)]
        rests = (sympy.Mul(*(factor for factor in term if factor not in shared)) for term in terms)
        body = sympy.Mul(*shared, sympy.Add(*rests))
    return body, variables
