"""Draws as atoms, and the joint law of finite draws that share a slot.

Location and scale are taken out, so that Normal(m, s) is m + s·normal and the same atom serves every world.
A discrete draw keeps its arguments. Its variants on one slot are tied by that slot's uniform number.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, product
from math import comb, prod

from flint import fmpq

from symrsv.core.budget import count, foresee, spend
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.functions import exp, inverse
from symrsv.exact.algebra.logic import extreme
from symrsv.exact.algebra.polynomial import Atom, Scalar, atom, atoms_within

CONTINUOUS = ("normal", "uniform", "gamma")

Case = tuple[Scalar, dict[Atom, Scalar]]
"""A probability, and each variant's value."""


def draw(distribution: str, args: Sequence[Scalar], base: Callable[..., Scalar]) -> Scalar:
    """``base(op, *args)`` gives the draw's atom."""
    match distribution, args:
        case "Normal", [mean, sd]:
            return mean + sd * base("normal")
        case "LogNormal", [mu, sigma]:
            return exp(mu + sigma * base("normal"))
        case "Uniform", [low, high]:
            return low + (high - low) * base("uniform")
        case "DiscreteUniform", [low, high]:
            return low if low == high else low + base("DiscreteUniform", high - low + 1)
        case "Exponential", [rate]:
            return base("gamma", ONE) * inverse(rate)
        case "Gamma", [shape, scale]:
            return base("gamma", shape) * scale
        case "Bernoulli", [p] if p in (0, 1):
            return p
        case "Poisson" | "Binomial", _ if 0 in args:
            return ZERO
    return base(distribution, *args)


def variants(values: Sequence[Scalar], slot: int) -> list[Atom]:
    """The draws on ``slot`` within the values."""
    bit = 1 << slot
    return [
        inner for inner in atoms_within(values, lambda f: (f.slots | f.normals) & bit) if inner.slot == slot
    ]


def support_size(variant: Atom) -> int | None:
    """How many values a draw can take, if that is a known finite number."""
    if variant.op in ("Bernoulli", "switch"):
        return 2
    if variant.op == "Categorical":
        return len(variant.args)
    if variant.op in ("Binomial", "DiscreteUniform") and type(variant.args[0]) is fmpq:
        return max(1, int(variant.args[0].floor()) + (variant.op == "Binomial"))
    return None


def _probabilities(variant: Atom, size: int) -> list[Scalar]:
    """Of the values 0, 1, ..."""
    foresee(size * (20 + size / 100 * (variant.op == "Binomial")), f"A {variant.op} has {count(size)} values")
    if variant.op == "Categorical":
        return list(variant.args)
    if variant.op == "DiscreteUniform":
        return [fmpq(1, size)] * size
    # A switch stays in the formula as its own probability.
    p = atom("switch", tag=variant.tag).value if variant.op == "switch" else variant.args[-1]
    return [comb(size - 1, k) * p**k * (1 - p) ** (size - 1 - k) for k in range(size)]


def finite_law(tied: Sequence[Atom]) -> list[Case] | None:
    """The joint law of one slot's variants, if all are finite."""
    sizes = [size for size in map(support_size, tied) if size]
    if len(sizes) < len(tied):
        return None
    laws = [_probabilities(variant, size) for variant, size in zip(tied, sizes, strict=True)]
    if len(tied) == 1:
        return [(chance, {tied[0]: fmpq(value)}) for value, chance in enumerate(laws[0]) if chance]
    steps = [[ZERO, *accumulate(law[:-1]), ONE] for law in laws]
    rational = all(type(step) is fmpq for ladder in steps for step in ladder)
    cases = []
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


def _staircase(steps: list[list[fmpq]]) -> list[tuple[int, ...]]:
    """The variants' values as the uniform number rises from 0 to 1."""
    values, found = [0] * len(steps), []
    for level in sorted({step for ladder in steps for step in ladder if 0 <= step < 1}):
        for place, ladder in enumerate(steps):
            while ladder[values[place] + 1] <= level:
                values[place] += 1
        found.append(tuple(values))
    return found


def _all_values(sizes: list[int]) -> list[tuple[int, ...]]:
    spend(300 * prod(sizes))
    return list(product(*map(range, sizes)))
