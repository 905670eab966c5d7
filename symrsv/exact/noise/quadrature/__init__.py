"""The numbers of integrals and sums over noise, each as a ball whose radius covers its estimated error.

One variable is integrated in ball arithmetic, to any precision (`line`). Several are integrated one inside
the other on arrays of floats (`nested`). Both first split the range wherever the integrand has a corner, a
jump, a pole or a peak (`features`), because no rule of quadrature can be trusted to find those by itself.
"""

from functools import lru_cache

import sympy
from flint import arb

from symrsv.core.precision import working_precision
from symrsv.exact.noise.quadrature.convergence import has_integral
from symrsv.exact.noise.quadrature.line import integrate_line
from symrsv.exact.noise.quadrature.programs import suits_balls
from symrsv.exact.noise.quadrature.series import sum_series
from symrsv.exact.noise.symbols import FIRST_BITS, Mean, Variable

MOST_VARIABLES = 4
_MOST_BITS = 1600
_GOOD_BITS, _FULL_BITS = 40, 55
"""What arrays of floats can give, and what they cannot."""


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
    on_balls = len(variables) == 1 and suits_balls(body, variables[0])
    if precision > FIRST_BITS:
        first = value_of(mean, FIRST_BITS)
        # More bits help only where the precision, and not the method, was the limit.
        if not on_balls or not _is_good(first, _FULL_BITS):
            return first
        if precision > _MOST_BITS:
            return value_of(mean, _MOST_BITS)
    found = arb.nan()
    with working_precision(max(precision, FIRST_BITS)):
        if on_balls:
            found = (sum_series if variables[0].is_discrete else integrate_line)(body, variables[0])
            if precision > FIRST_BITS:
                return _narrower(found, first)
            if _is_good(found, _GOOD_BITS):
                return found
        from symrsv.exact.noise.quadrature.nested import integrate_nested  # which loads NumPy

        return _narrower(found, integrate_nested(body, variables))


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
