"""A distribution as users write it: its arguments, their rules, and the standard draw that it reduces to.

For ``Normal(mean, sd)`` the rule is sd >= 0, the standard draw z has no shape, and the value is mean + sd*z.
Densities, quantiles and means follow from that, both as SymPy formulas and on arrays.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

import sympy
from flint import fmpq
from sympy import Expr

from symrsv.core.comparisons import RELATIONS
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.rules import Rule
from symrsv.core.distributions.standard import Level, Standard
from symrsv.core.terms import ONE, Term

if TYPE_CHECKING:
    from symrsv.core.distributions.kernels import Array


@dataclass(frozen=True, eq=False)
class Distribution:
    """One distribution. Each function here takes the distribution's arguments last."""

    draw: type[Noise]
    """The SymPy class, whose name is the distribution's."""
    arguments: tuple[str, ...]
    """Their names. A last name of "..." allows one argument or more."""
    rules: Callable[..., list[Rule]]
    """What valid arguments satisfy, given them as terms."""
    standard: Standard
    shape: Callable[..., tuple[Expr, ...]] = lambda *args: args
    """The standard draw's arguments. It takes any kind of number."""
    from_standard: Callable[..., Expr] = lambda x, *args: x
    """The value, given the standard draw, with which it never falls."""
    to_standard: Callable[..., Expr] = lambda value, *args: value
    """The inverse of `from_standard`."""
    spread: Callable[..., Term] = lambda *args: ONE
    """For a continuous draw, a term that is positive unless the arguments leave it just one value."""
    example: tuple[int | fmpq, ...] = ()
    """Some valid arguments."""
    mean_formula: Callable[..., Expr] | None = None
    """The mean, where `from_standard` is not linear."""
    stats: Mapping[str, Callable[..., Expr | None]] = field(default_factory=dict)
    """Classes of ``sympy.stats`` by name, each with a function from its arguments to a draw of this kind."""

    def __post_init__(self) -> None:
        self.draw.definition = self

    @property
    def name(self) -> str:
        return self.draw.__name__

    @property
    def kind(self) -> str:
        return self.standard.kind

    @property
    def is_discrete(self) -> bool:
        """Whether every value is a whole number."""
        return self.kind != "continuous"

    @property
    def is_positive(self) -> bool:
        """Whether every value is positive, whatever the arguments."""
        return _is_positive(self)

    def arity_fault(self, count: int) -> str | None:
        """What to write instead, if the distribution does not take so many arguments."""
        fits = count >= 1 if self.arguments[-1] == "..." else count == len(self.arguments)
        return None if fits else f"Write {self.name}({', '.join(self.arguments)})."

    def literal_fault(self, args: Sequence[Term]) -> str | None:
        """The rule that plain numbers among the arguments break, if any."""
        for test, rule in self.rules(*args):
            if all(type(arg) is fmpq for arg in test.args):
                pairs = zip(test.op.split(), pairwise(test.args), strict=True)
                if not all(RELATIONS[relation](*pair) for relation, pair in pairs):
                    return f"In {self.name}, {rule}."
        return None

    def stand_ins(self, count: int) -> list[fmpq]:
        """So many valid arguments."""
        if self.arguments[-1] == "...":
            return [fmpq(1, count)] * count
        return [*map(fmpq, self.example)]

    def support(self, *args: Expr) -> tuple[Expr, Expr]:
        low, high = (sympy.S(end) for end in self.standard.support(*self._shape(*args)))
        return self.from_standard(low, *args), self.from_standard(high, *args)

    def density(self, value: Expr, *args: Expr) -> Expr:
        """At a point of the support: the density, or the probability of a discrete value."""
        point = self.to_standard(value, *args)
        return self.standard.density(point, *self._shape(*args)) * self._stretch(value, *args)

    def cdf(self, value: Expr, *args: Expr) -> Expr:
        """At a point of the support."""
        return self.standard.cdf(self.to_standard(value, *args), *self._shape(*args))

    def quantile(self, level: Expr, *args: Expr) -> Expr | None:
        point = self.standard.quantile(level, *self._shape(*args))
        return None if point is None else self.from_standard(point, *args)

    def mean(self, *args: Expr) -> Expr:
        """It is ``nan`` where there is none."""
        if self.mean_formula:
            return self.mean_formula(*args)
        shape = self._shape(*args)
        value = self.from_standard(self.standard.moment(sympy.S.One, sympy.S.Zero, *shape), *args)
        highest = self.standard.powers(*shape)[1]
        return value if highest is sympy.oo else sympy.Piecewise((value, highest > 1), (sympy.nan, True))

    def array_quantile(self, level: Level, *args: Array) -> Array:
        """The draw itself, given its uniform numbers and valid arguments."""
        point = self.standard.array_quantile(level, *self.shape(*args))
        return _kernel(self.from_standard, 1 + len(args))(point, *args)

    def array_mean(self, *args: Array) -> Array:
        return _kernel(self.mean, len(args))(*args)

    def array_log_density(self, value: Array, *args: Array) -> Array:
        """The logarithm of `density`, anywhere."""
        import numpy as np

        point, shape = _kernel(self.to_standard, 1 + len(args))(value, *args), self.shape(*args)
        low, high = self.standard.support(*shape)
        lowest = _kernel(self.from_standard, 1 + len(args))(np.float64(low), *args)
        inside = (lowest <= value) & (point <= high) & ((point == np.floor(point)) | (not self.is_discrete))
        stretch = np.log(_kernel(self._stretch, 1 + len(args))(value, *args))
        return np.where(inside, self.standard.array_log_density(point, *shape) + stretch, -np.inf)

    def array_tails(self, value: Array, *args: Array) -> tuple[Array, Array]:
        """P(draw <= value) and P(draw > value), anywhere."""
        import numpy as np

        point, shape = _kernel(self.to_standard, 1 + len(args))(value, *args), self.shape(*args)
        low, high = self.standard.support(*shape)
        below = value < _kernel(self.from_standard, 1 + len(args))(np.float64(low), *args)
        lower, upper = self.standard.array_tails(np.floor(point) if self.is_discrete else point, *shape)
        sides = [below, point >= high]
        return np.select(sides, [0.0, 1.0], lower), np.select(sides, [1.0, 0.0], upper)

    def _shape(self, *args: Expr) -> list[Expr]:
        return [sympy.S(arg) for arg in self.shape(*args)]

    def _stretch(self, value: Expr, *args: Expr) -> Expr:
        """The slope of `to_standard`."""
        x = sympy.Dummy()
        return self.to_standard(x, *args).diff(x).subs(x, value)


@cache
def _kernel(formula: Callable[..., Expr], count: int) -> Callable[..., Array]:
    from symrsv.core.distributions.kernels import kernel

    return kernel(formula, count)


@cache
def _is_positive(definition: Distribution) -> bool:
    args = [sympy.Dummy(positive=True) for _ in definition.arguments]
    return not definition.is_discrete and definition.support(*args)[0] == 0


def located(x: Expr, location: Expr, scale: Expr) -> Expr:
    """`Distribution.from_standard`, where the arguments are a location and a scale."""
    return location + scale * x


def unlocated(value: Expr, location: Expr, scale: Expr) -> Expr:
    """The inverse of `located`."""
    return (value - location) / scale


def no_shape(*args: Expr) -> tuple[Expr, ...]:
    return ()
