"""Conditioning the noise on one individual's values (Remark 11).

An observation makes a *gap*, the node's value less the observed one, equal to 0. Where the gap is linear in a
continuous draw, it is solved for that draw, and the draw's density joins the likelihood. Otherwise the
indicator of the event does.
"""

from math import inf

from flint import fmpq

from symrsv.core.distributions import STANDARDS
from symrsv.core.terms import ONE, ZERO
from symrsv.errors import NotApplicable, UndefinedValue
from symrsv.exact.algebra.factoring import cancelled
from symrsv.exact.algebra.functions import HALF, absolute, exp, inverse, log, power
from symrsv.exact.algebra.kinds import PARAMETRIC
from symrsv.exact.algebra.logic import all_of, choose, equal, indicator
from symrsv.exact.algebra.monotone import as_monotone
from symrsv.exact.algebra.polynomial import (
    Atom,
    Monomial,
    Scalar,
    atoms_within,
    flags_of,
    is_noisy,
    is_random,
    monomial_value,
    split,
    total,
)
from symrsv.exact.algebra.rewriting import substitute
from symrsv.exact.algebra.signs import signs
from symrsv.exact.algebra.symbols import is_whole
from symrsv.exact.algebra.zeros import vanishes
from symrsv.exact.noise.draws import NORMAL, is_continuous
from symrsv.exact.noise.formulas import formula
from symrsv.exact.noise.gaussian import dot
from symrsv.exact.noise.law import Law, no_closed_form
from symrsv.exact.noise.trials import is_always_positive

_IMPOSSIBLE = "the evidence is impossible"
_NO_NOISE = "an observed value has no noise, so the evidence may be impossible"


def impossible(nodes: str) -> UndefinedValue:
    return UndefinedValue(
        f"The evidence is impossible under the model, at {nodes}. Check the observed values, or give the "
        "equation some noise."
    )


def observe(law: Law, node: str, value: Scalar, observed: Scalar) -> dict[Atom, Scalar]:
    """Condition ``law`` on ``value == observed``. Returns what that makes of the draws in earlier values."""
    gap = cancelled(value - observed)
    if vanishes(gap):
        return {}
    event = equal(value, observed)
    if not is_random(gap):
        if not event:
            raise impossible(node)
        raise NotApplicable(
            f"The observed {node} has no noise, so it constrains parameters. Give them values."
        )
    while (form := as_monotone(gap)) and (root := form.root(assume_valid=True)) is not None:
        law.assume(equal(form.scale, ZERO), _IMPOSSIBLE)
        target = -form.shift * inverse(form.scale)
        for end, outward in (form.least, -1), (form.most, 1):
            law.assume(ZERO if end is None else indicator("nonneg", (target - end) * outward), _IMPOSSIBLE)
        gap = form.inner - root
    solved = _solve(law, gap)
    replacements, weight = solved or ({}, event)
    likelihood, *pinned = substitute([law.likelihood, *law.pinned.values()], replacements)
    law.pinned = replacements | dict(zip(law.pinned, pinned, strict=True))
    likelihood *= weight
    if not is_random(likelihood):
        law.assume(equal(likelihood, ZERO), _IMPOSSIBLE)
    law.likelihood = likelihood if is_random(likelihood) or not likelihood else ONE
    # An event of probability 0 is still possible where a density would describe it.
    if (
        event
        and not solved
        and _varies_continuously(gap)
        and (flags_of(gap) & PARAMETRIC or not is_possible(law))
    ):
        raise no_closed_form(f"The equation of {node} cannot be solved for its noise")
    if not law.likelihood:
        raise impossible(node)
    return replacements


def is_possible(law: Law) -> bool:
    """Whether the evidence has a chance. Parameters are taken to give it one."""
    chance = law.chance()
    if flags_of(chance) & PARAMETRIC:
        law.assume(equal(chance, ZERO), _IMPOSSIBLE)
        return not vanishes(chance)
    return not vanishes(chance) and is_always_positive(chance)


def _varies_continuously(value: Scalar) -> bool:
    def exposed(factor: Atom) -> bool:
        return is_noisy(factor) and not is_whole(factor)

    return any(map(is_continuous, atoms_within([value], exposed)))


def _solve(law: Law, gap: Scalar) -> tuple[dict[Atom, Scalar], Scalar] | None:
    """Replacements for continuous draws that make the gap 0, and the density of that."""
    within = atoms_within([gap], is_noisy)
    buried = {inner for outer in within for inner in atoms_within(outer.args, is_noisy)}
    slopes: dict[Atom, Scalar] = {}
    for base in within:
        if is_continuous(base) and base not in buried:
            parts = split(gap, {base}.__contains__)
            if parts.keys() <= {(), ((base, 1),)} and not vanishes(parts[((base, 1),)]):
                slopes[base] = parts[((base, 1),)]
    for base, slope in slopes.items():
        if base.op != NORMAL and _is_nonzero(slope) and not any(map(is_random, base.args)):
            law.assume_spread([slope], _NO_NOISE)
            point = (base.value * slope - gap) * inverse(slope)
            return {base: point}, _density(base, point) * inverse(absolute(slope))
    in_slopes = set(atoms_within(slopes.values(), is_noisy))
    normals = {z: slope for z, slope in slopes.items() if z.op == NORMAL and z not in in_slopes}
    variance = dot(normals, normals)
    if not normals or not _is_nonzero(variance):
        return _solve_inside(law, gap, within)
    law.assume_spread(list(normals.values()), _NO_NOISE)
    mean, precision = gap - total(z.value * slope for z, slope in normals.items()), inverse(variance)
    replacements = {z: z.value - slope * precision * gap for z, slope in normals.items()}
    if not (is_random(mean) or is_random(variance)):
        return replacements, ONE
    return replacements, exp(mean * mean * precision * -HALF) * power(variance, -HALF)


def _solve_inside(law: Law, gap: Scalar, within: list[Atom]) -> tuple[dict[Atom, Scalar], Scalar] | None:
    """For a gap such as c·exp(s·z) + other noise, as with a lognormal or a Weibull draw, by its logarithm."""
    for base in filter(is_continuous, within):
        parts = _split_by(gap, base)
        others = parts.pop((), ZERO)
        if len(parts) != 1 or not is_random(others) or any(map(is_random, base.args)):
            continue
        ((monomial, scale),) = parts.items()
        (factor, times), *cofactors = monomial
        if all(inner.op == "exp" for inner, _ in monomial):
            exponent = total(inner.args[0] * p for inner, p in monomial)
        elif factor is base and not cofactors and signs(base.value) == {1}:
            exponent = log(base.value) * fmpq(times)
        else:
            continue
        # The exponent is a line in the draw, or in its logarithm.
        line = _split_by(exponent, base)
        shift, (variable, slope) = line.pop((), ZERO), line.popitem()
        is_plain, is_log = (monomial_value(variable) == form for form in (base.value, log(base.value)))
        if line or not (is_plain or is_log) or not (_is_nonzero(scale) and _is_nonzero(slope)):
            continue
        law.assume_spread([scale * slope], _NO_NOISE)
        target = -others * inverse(scale)
        is_reached = indicator("pos", target)
        # Where the target is out of reach the likelihood is 0, and any defined value will do.
        safe = choose(is_reached, target, ONE)
        root = (log(safe) - shift) * inverse(slope)
        point = root if is_plain else exp(root)
        stretch = (ONE if is_plain else point) * inverse(safe) * inverse(absolute(scale * slope))
        return {base: point}, choose(is_reached, _density(base, point) * stretch, ZERO)
    return None


def _split_by(value: Scalar, draw: Atom) -> dict[Monomial, Scalar]:
    return split(value, lambda factor: factor.slots & draw.slots or factor.normals & draw.normals)


def _is_nonzero(slope: Scalar) -> bool:
    """A parameter is taken to be valid, but a random slope must be proved so."""
    return not is_random(slope) or 0 not in signs(slope)


def _density(base: Atom, point: Scalar) -> Scalar:
    standard = STANDARDS[base.op]
    low, high = standard.support(*base.args)
    margins = [point - low] if low != -inf else []
    margins += [high - point] if high != inf else []
    density = formula(standard, "density", point, shape=base.args)
    # The support's ends count only where the density is sure to be finite there.
    is_finite = standard.is_flat or all(arg == 1 for arg in base.args)
    return choose(all_of([indicator("nonneg" if is_finite else "pos", m) for m in margins]), density, ZERO)
