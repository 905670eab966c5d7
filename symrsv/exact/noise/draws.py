"""Draws as atoms, and the joint law of draws that share a slot.

Location and scale are taken out, so that Normal(m, s) is m + s·normal and the same atom serves every world.
An atom keeps its shape as its arguments. Its *variants* on one slot, such as Poisson(2) in one world and
Poisson(3) in another, are tied by that slot's uniform number.
"""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cache
from itertools import accumulate, product
from math import inf, prod

import sympy
from flint import fmpq

from symrsv.core.budget import count, foresee, spend
from symrsv.core.distributions import DISTRIBUTIONS, STANDARDS, Distribution, Standard
from symrsv.core.distributions.normal import STANDARD_NORMAL
from symrsv.core.functions.normal import Phi
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.intervals import Interval
from symrsv.exact.algebra.kinds import Kind, register
from symrsv.exact.algebra.logic import extreme
from symrsv.exact.algebra.polynomial import Atom, Poly, Scalar, atom, atoms_within, is_noisy, is_random
from symrsv.exact.algebra.reading import applied
from symrsv.exact.algebra.rewriting import substitute
from symrsv.exact.noise.symbols import DrawQuantile

NORMAL = STANDARD_NORMAL.name

Case = tuple[Scalar, dict[Atom, Scalar]]
"""A probability, and each variant's value."""


class NoRule(Exception):
    """No rule gives this mean a closed form."""


def standard_of(factor: Atom) -> Standard | None:
    """The definition of the draw that the atom is, if it is one."""
    return None if factor.slot is None else STANDARDS.get(factor.op)


def is_continuous(factor: Atom) -> bool:
    """Whether the atom is a draw that has a density."""
    standard = standard_of(factor)
    return standard is not None and standard.kind == "continuous"


def noise_in(factors: Iterable[tuple[Atom, object]]) -> int:
    """The bit mask of the slots that these factors read."""
    mask = 0
    for factor, _ in factors:
        mask |= factor.slots | factor.normals
    return mask


def draws_in(value: Scalar) -> list[Atom]:
    """Each after those in its shape, with the normals first."""
    found = [inner for inner in atoms_within([value], is_noisy) if inner.slot is not None]
    return sorted(found, key=lambda inner: (inner.op != NORMAL, inner.slot))


def draw(distribution: str, args: Sequence[Scalar], slot: int, known: Callable[[Atom], Scalar]) -> Scalar:
    """``known`` gives the value of the standard draw's atom, which evidence may have fixed."""
    definition = DISTRIBUTIONS[distribution]
    shape = [_scalar(arg) for arg in definition.shape(*args)]
    certain = definition.standard.certain(*shape)
    point = known(atom(definition.standard.name, *shape, slot=slot)) if certain is None else _scalar(certain)
    if _is_plain_arithmetic(definition, len(args)):
        return definition.from_standard(point, *args)
    return applied(definition.from_standard, point, *args)


def _scalar(number: Scalar | int) -> Scalar:
    return number if type(number) is Poly else fmpq(number)


@cache
def _is_plain_arithmetic(definition: Distribution, size: int) -> bool:
    """Whether the reduction only adds and multiplies, and so takes scalars as they are."""
    parts = sympy.preorder_traversal(definition.from_standard(*sympy.symbols(f"x:{size + 1}")))
    return all(part.is_Add or part.is_Mul or part.is_Symbol or part.is_Integer for part in parts)


def variants(values: Sequence[Scalar], slot: int) -> list[Atom]:
    """The draws on ``slot`` within the values."""
    bit = 1 << slot
    return [
        inner for inner in atoms_within(values, lambda f: (f.slots | f.normals) & bit) if inner.slot == slot
    ]


def support_size(variant: Atom) -> int | None:
    """How many values a draw can take, if that is a known finite number."""
    if variant.binary:
        return 2
    standard = standard_of(variant)
    if standard is None or standard.kind != "finite":
        return None
    highest = standard.support(*variant.args)[1]
    return None if type(highest) is Poly else max(1, int(fmpq(highest).floor()) + 1)


def _probabilities(variant: Atom, size: int) -> list[Scalar]:
    """Of the values 0, 1, ..."""
    if variant.op == "switch":  # it stays in the formula as its own probability
        chance = atom("switch", tag=variant.tag).value
        return [1 - chance, chance]
    # Probabilities that are powers of an argument grow as long as there are values.
    length = size / 100 * any(type(arg) is Poly or arg.q != 1 for arg in variant.args)
    foresee(size * (20 + length), f"A {variant.op} has {count(size)} values")
    return STANDARDS[variant.op].masses(size, *variant.args)


def finite_law(tied: Sequence[Atom]) -> list[Case] | None:
    """The joint law of one slot's variants, if all are finite."""
    sizes = [size for size in map(support_size, tied) if size]
    if len(sizes) < len(tied):
        return None
    laws = [_probabilities(variant, size) for variant, size in zip(tied, sizes, strict=True)]
    if len(tied) == 1:
        return [(chance, {tied[0]: _scalar(value)}) for value, chance in enumerate(laws[0]) if chance]
    steps = [[ZERO, *accumulate(law[:-1]), ONE] for law in laws]
    rational = all(type(step) is fmpq for ladder in steps for step in ladder)
    cases: list[Case] = []
    for values in _staircase(steps) if rational else _all_values(sizes):
        if chance := _overlap(steps, values):
            cases.append((chance, dict(zip(tied, map(fmpq, values), strict=True))))
    return cases


def _overlap(steps: list[list[Scalar]], values: Sequence[int]) -> Scalar:
    """The length common to the intervals in which the uniform number gives each variant its value."""
    # The ends 0 and 1 never decide, though bounds on the symbols may not show that.
    lows = [ladder[value] for ladder, value in zip(steps, values, strict=True) if value]
    highs = [
        ladder[value + 1] for ladder, value in zip(steps, values, strict=True) if value + 2 < len(ladder)
    ]
    low, high = extreme("max", *lows or [ZERO]), extreme("min", *highs or [ONE])
    return high - (extreme("min", low, high) if lows and highs else low)


def _staircase(steps: list[list[Scalar]]) -> list[tuple[int, ...]]:
    """The variants' values as the uniform number rises from 0 to 1, where every step is rational."""
    ladders = [[fmpq(step) for step in ladder if type(step) is not Poly] for ladder in steps]
    values, found = [0] * len(steps), []
    for level in sorted({step for ladder in ladders for step in ladder if 0 <= step < 1}):
        for place, ladder in enumerate(ladders):
            while ladder[values[place] + 1] <= level:
                values[place] += 1
        found.append(tuple(values))
    return found


def _all_values(sizes: list[int]) -> list[tuple[int, ...]]:
    spend(300 * prod(sizes))
    return list(product(*map(range, sizes)))


def with_two_merged(value: Scalar, x: Atom, unavailable: int) -> Scalar | None:
    """The value with x + y as one draw of their kind, if it reads some draw y only in that sum."""
    draws = draws_in(value)
    if not STANDARDS[x.op].is_additive or any(map(is_random, x.args)):
        return None
    for y in draws:
        is_alone = sum(other.slot == y.slot for other in draws) == 1 and not y.slots & unavailable
        if y.op == x.op and y is not x and is_alone and not any(map(is_random, y.args)):
            both = atom(x.op, *(a + b for a, b in zip(x.args, y.args, strict=True)), slot=x.slot)
            (merged,) = substitute([value], {x: both.value - y.value})
            if y not in draws_in(merged):
                return merged
    return None


def by_normal_score(tied: Sequence[Atom]) -> dict[Atom, Scalar]:
    """Any variants of one slot as functions of one standard normal z: each is its quantile at Phi(z)."""
    if any(standard_of(variant) is None for variant in tied):
        raise NoRule
    score = atom(NORMAL, slot=tied[0].slot).value
    return {variant: _at_score(variant.op, score, *variant.args) for variant in tied if variant.op != NORMAL}


def _at_score(name: str, score: Scalar, *shape: Scalar) -> Scalar:
    if STANDARDS[name].is_flat:
        return applied(Phi, score)
    return atom("at score", score, *shape, tag=name).value


def _support(standard: Standard, shape: Sequence[Interval]) -> Interval:
    low, high = (
        end if end in (inf, -inf) else Fraction(end) for end in standard.support(*(a.high for a in shape))
    )
    return Interval(low, high, *[standard.kind == "continuous"] * 2)


def _with_shape(old: Atom, shape: Sequence[Scalar]) -> Scalar:
    certain = STANDARDS[old.op].certain(*shape)
    return atom(old.op, *shape, slot=old.slot).value if certain is None else _scalar(certain)


for _standard in STANDARDS.values():
    register(
        _standard.name,
        Kind(
            binary=_standard.is_binary,
            whole=_standard.kind != "continuous",
            bounds=lambda factor, shape: _support(STANDARDS[factor.op], shape),
            rebuild=_with_shape,
        ),
    )
register(
    "at score",
    Kind(
        bounds=lambda factor, args: _support(STANDARDS[factor.tag], args[1:]),
        write=lambda factor, write: DrawQuantile.of(factor.tag, *map(write, factor.args)),
    ),
)
register(
    "cell", Kind(bounds=lambda cell, _: cell.tag[1], write=lambda cell, write: write.symbol(cell.tag[0]))
)
