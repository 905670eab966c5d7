"""A mean with no closed form, as an atom.

The atom holds its integrand with the draws renumbered from 1. So the mean of ``sigmoid(1 + z)`` is the same
atom whichever slot z had, and such means cancel and merge like any others.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy
from flint import ctx, fmpq

from symrsv.core.budget import spend
from symrsv.core.distributions import STANDARDS
from symrsv.core.floats import ball
from symrsv.core.precision import working_precision
from symrsv.core.terms import ZERO
from symrsv.exact.algebra.bounds import FIRST_PRECISION, bounds
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.algebra.intervals import Interval, enclosure
from symrsv.exact.algebra.kinds import PARAMETRIC, Kind, register
from symrsv.exact.algebra.polynomial import (
    Atom,
    Exponent,
    Monomial,
    Poly,
    Scalar,
    atom,
    atoms_within,
    is_constant,
    is_noisy,
    is_random,
    product_of,
    split,
    terms_of,
    total,
)
from symrsv.exact.algebra.rewriting import substitute
from symrsv.exact.algebra.symbols import Known, parameter
from symrsv.exact.noise.draws import NORMAL, draws_in, noise_in
from symrsv.exact.noise.symbols import FIRST_BITS, Variable, mean_over

INTEGRALS = ("integral", "integral in parameters")
_RARE = 3


@dataclass(frozen=True)
class Integrand:
    """An integral's tag. There, the noise does not make the atom random."""

    box: Atom

    def __str__(self) -> str:
        return str(self.box.order[1])

    def __reduce__(self) -> tuple[object, ...]:
        return _unpacked_integrand, (_packed(self.box.args[0]),)

    @cached_property
    def constant(self) -> sympy.Expr:
        """The mean in SymPy, where it has no parameters."""
        return _written(self.box.args[0], Writer({}, {}))


Packed = list[tuple[list[tuple[str, list["Packed"], object, int | None, Exponent]], fmpq]]
"""A scalar as plain data: its terms, each with its factors and coefficient."""


def _packed(value: Scalar) -> Packed:
    return [
        ([(f.op, [*map(_packed, f.args)], f.tag, f.slot, power) for f, power in monomial], coefficient)
        for monomial, coefficient in terms_of(value).items()
    ]


def _unpacked(terms: Packed) -> Scalar:
    return total(
        product_of(
            (atom(op, *map(_unpacked, args), tag=tag, slot=slot), p) for op, args, tag, slot, p in factors
        )
        * c
        for factors, c in terms
    )


def _unpacked_integrand(terms: Packed) -> Integrand:
    return Integrand(atom("box", _unpacked(terms)))


def independent_parts(monomial: Monomial) -> list[Monomial]:
    """The factors with noise, in groups that share none."""
    masks: list[int] = []
    for item in monomial:
        if own := noise_in([item]):
            masks = [mask for mask in masks if not mask & own] + [own | sum(m for m in masks if m & own)]
    return [tuple(item for item in monomial if noise_in([item]) & mask) for mask in masks]


def renumbered(value: Scalar) -> Scalar:
    """The value with its draws on the slots 1, 2, and so on."""
    new: dict[Atom, Scalar] = {}
    for slot, old in enumerate(draws_in(value), start=1):
        new[old] = atom(old.op, *substitute(old.args, new), slot=slot).value
    return substitute([value], new)[0]


def plus_mirror_image(value: Scalar) -> Scalar:
    """The value plus itself with every symmetric draw negated, which has twice its mean."""
    symmetric = [
        draw
        for draw in draws_in(value)
        if STANDARDS[draw.op].is_symmetric and not any(map(is_random, draw.args))
    ]
    return value + substitute([value], {draw: -draw.value for draw in symmetric})[0]


def is_better_complemented(integrand: Monomial) -> bool:
    """Whether it is a sigmoid or Phi whose mean is better written as 1 less that of its complement.

    The algebra may hold ``sigmoid(-20 - x)`` as ``1 - sigmoid(20 + x)``. Floats would lose that rare event,
    and ``sigmoid(-t + x)`` is not what its user wrote.
    """
    (factor, power), *others = integrand
    if others or power != 1 or factor.function is None or factor.function.centre != fmpq(1, 2):
        return False
    shift = split(factor.args[0], is_noisy).get((), ZERO)
    if type(shift) is Poly:
        return all(c < 0 for monomial, c in shift.terms.items() if monomial) and not is_constant(shift)
    return shift > _RARE and len(draws_in(factor.value)) > 1


def integral(integrand: Scalar) -> Atom:
    """The mean of a renumbered value, in which no two draws share a slot."""
    box = atom("box", integrand)
    within = atoms_within([integrand], lambda factor: factor.flags & PARAMETRIC)
    parameters = [inner.value for inner in within if inner.op == "parameter"]
    made = atom(INTEGRALS[bool(within)], *parameters, tag=Integrand(box))
    made.size = box.size + 4  # the writer weighs forms by the sizes of their atoms
    return made


def _variable_names(draws: Sequence[Atom], taken: set[str]) -> Iterator[str]:
    def letters(draw: Atom) -> str:
        standard = STANDARDS[draw.op]
        if standard.kind != "continuous":
            return "kjn"
        return "zwv" if draw.op == NORMAL else "uvw" if standard.is_flat else "xyt"

    counts, seen = Counter(map(letters, draws)), Counter[str]()
    for choices in map(letters, draws):
        seen[choices] += 1
        ending = str(seen[choices]) if counts[choices] > 1 else ""
        while not (free := [letter + ending for letter in choices if letter + ending not in taken]):
            ending += "0"
        taken.add(free[0])
        yield free[0]


def _written(integrand: Scalar, write: Writer) -> sympy.Expr:
    spend(500)
    draws = draws_in(integrand)
    named = atoms_within([integrand], lambda factor: factor.flags & PARAMETRIC)
    taken = {*write.symbols, *(str(inner.tag) for inner in named if inner.op in ("parameter", "call"))}
    names = dict(zip(draws, _variable_names(draws, taken), strict=True))
    as_symbols = {draw: parameter(Known(name)) for draw, name in names.items()}
    body, variables = write(_replaced(integrand, as_symbols)), []
    # The writer may prefer 1 - sigmoid(x) to sigmoid(-x), and then the 1 needs no integral.
    is_complement = bool(named) and (1 - body).is_Function
    body = 1 - body if is_complement else body
    for draw, name in names.items():
        standard, symbol = STANDARDS[draw.op], write.symbol(name)
        shape = [write(_replaced(arg, as_symbols)) for arg in draw.args]
        body *= standard.density(symbol, *shape)
        low, high = map(sympy.S, standard.support(*shape))
        variables.append(Variable(symbol, low, high, is_discrete=standard.kind != "continuous"))
    return 1 - mean_over(body, variables) if is_complement else mean_over(body, variables)


def _replaced(value: Scalar, symbols: dict[Atom, Scalar]) -> Scalar:
    return substitute([value], symbols)[0] if is_random(value) else value


def _bounds(factor: Atom, _: list[Interval]) -> Interval:
    """A mean lies within its integrand's range. It is worked out only where that is needed and quick."""
    rough = bounds(factor.tag.box.args[0])
    if factor.flags & PARAMETRIC or ctx.prec <= FIRST_PRECISION or len(draws_in(factor.tag.box.value)) > 1:
        return rough
    with working_precision(FIRST_BITS):
        return rough & enclosure(ball(factor.tag.constant))


def _write(factor: Atom, write: Writer) -> sympy.Expr:
    return _written(factor.tag.box.args[0], write)


register(INTEGRALS[0], Kind(bounds=_bounds, write=_write))
register(INTEGRALS[1], Kind(PARAMETRIC, bounds=_bounds, write=_write))
# A sum that is averaged as one, because its terms have no means of their own.
register(
    "whole",
    Kind(
        bounds=lambda _, args: args[0],
        rebuild=lambda _, args: atom("whole", *args).value if is_random(args[0]) else args[0],
        write=lambda factor, write: write(factor.args[0]),
    ),
)
