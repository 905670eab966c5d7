"""Questions about a formula in parameters that only numbers can answer, put at a spread of values.

They decide between an error now and a condition on `subs`. The mean of ``1/(a + z)`` exists at none of the
values, so it is an error. That of ``1/(a + u)`` exists at some, so it stays, and `subs` checks it again.
"""

import random
from collections.abc import Iterator
from math import prod

import sympy
from flint import fmpq

from symrsv.core.floats import enclosure
from symrsv.exact.algebra.bounds import bounds
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.algebra.intervals import as_rational
from symrsv.exact.algebra.kinds import PARAMETRIC
from symrsv.exact.algebra.polynomial import Atom, Scalar, atoms_within, flags_of, rational
from symrsv.exact.noise.integrals import INTEGRALS
from symrsv.exact.noise.symbols import Mean, means_in

_TRIALS = 24
_FRACTIONS = [fmpq(n, 1000) for n in (371, 13, 829, 127, 593)]
_SIZES = [*_FRACTIONS[:3], fmpq(29, 10), fmpq(417, 10)]
_CLEAR_BITS = 8
"""A chance counts as positive once so many of its bits are known."""


def has_no_mean(integral: Atom) -> bool:
    """Whether the integral diverges, or is undefined, wherever it is tried."""
    if not integral.flags & PARAMETRIC:
        return not _has_value(integral.tag.constant, is_suspect=True)
    verdicts = (not _has_value(trial) for trial in _trials(integral.value))
    return next(verdicts, False) and all(verdicts)


def _has_value(expr: sympy.Expr, is_suspect: bool = False) -> bool:
    return not expr.has(sympy.nan) and all(mean.exists(is_suspect) for mean in means_in(expr))


def is_always_positive(value: Scalar) -> bool:
    """Whether a value is above 0 wherever it is tried."""

    def is_positive(trial: sympy.Expr) -> bool:
        ball = enclosure(trial, _CLEAR_BITS)
        return ball is not None and ball > 0 and ball.rel_accuracy_bits() >= _CLEAR_BITS

    verdicts = map(is_positive, _trials(value))
    return next(verdicts, False) and all(verdicts)


def is_out_of_reach(chance: Scalar) -> bool:
    """Whether a probability has no parameters and yet no known number, as one over many draws."""
    return not flags_of(chance) & PARAMETRIC and enclosure(Writer({}, {})(chance), _CLEAR_BITS) is None


def _trials(value: Scalar) -> Iterator[sympy.Expr]:
    """The value at valid parameters. There are none if it has an undefined function."""
    within = atoms_within([value], lambda factor: factor.flags & PARAMETRIC)
    integrands = [inner.tag.box.value for inner in within if inner.op in INTEGRALS]
    if any(
        inner.op == "call" for inner in atoms_within([value, *integrands], lambda f: f.flags & PARAMETRIC)
    ):
        return
    write, rng = Writer({}, {}), random.Random(0)
    expr, parameters = write(value), [inner for inner in within if inner.op == "parameter"]
    choices = {inner.tag.name: _candidates(inner) for inner in parameters}
    links = {link for inner in parameters for link in inner.tag.links}
    # All parameters take their k-th candidate together first, so that "all small" and "all large" are tried.
    points = [tuple(values[k % len(values)] for values in choices.values()) for k in range(len(_SIZES) * 2)]
    points += [tuple(map(rng.choice, choices.values())) for _ in range(4 * _TRIALS)]
    tried = 0
    for point in dict.fromkeys(points):
        given = dict(zip(choices, point, strict=True))
        margins = [
            sum(c * prod(given[name] ** p for name, p in monomial) for monomial, c in link.terms)
            for link in links
            if all(name in given for monomial, _ in link.terms for name, _ in monomial)
        ]
        if all(margin > 0 for margin in margins) and (tried := tried + 1) <= _TRIALS:
            try:
                yield _at(expr, {write.symbol(name): rational(number) for name, number in given.items()})
            except (TypeError, ValueError):  # SymPy's word for comparing a value that is not real
                yield sympy.nan


def _at(expr: sympy.Expr, values: dict[sympy.Symbol, sympy.Expr]) -> sympy.Expr:
    return expr.with_values(values) if isinstance(expr, Mean) else expr.xreplace(values)


def _candidates(parameter: Atom) -> list[fmpq]:
    ends = bounds(parameter.value)
    low, high = (None if type(end) is float else as_rational(end) for end in ends)
    if low is not None and high is not None:
        values = [low + (high - low) * share for share in _FRACTIONS]
    elif low is not None:
        values = [low + size for size in _SIZES]
    elif high is not None:
        values = [high - size for size in _SIZES]
    else:
        values = [*_SIZES, *(-size for size in _SIZES)]
    if parameter.tag.assumption.integer:
        return [fmpq(value.floor() if low is None else value.ceil()) for value in values]
    return values
