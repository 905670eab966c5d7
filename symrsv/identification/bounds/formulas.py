"""Bounds and constraints as formulas in the observed distribution."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cache
from itertools import product

import sympy

from symrsv.identification.bounds.facets import MAX_TERMS, Form, too_many_terms
from symrsv.identification.bounds.responses import Contrast, Edge
from symrsv.identification.bounds.setting import Setting, Stratum, probability
from symrsv.identification.joint import Joint
from symrsv.identification.rows import Rows, State

Pair = tuple[sympy.Expr, sympy.Expr]


def formula_bounds(setting: Setting, contrasts: Mapping[str | Edge, Contrast]) -> dict[str | Edge, Pair]:
    """The mean over the strata of a ``Max`` and of a ``Min``. A symbolic joint takes the place of P."""
    writer, hull = _Writer(setting), setting.hull
    known: dict[object, Pair] = {}  # Along a chain, every edge has the same flow.
    found = {}
    for key, contrast in contrasts.items():
        least, greatest, scale = setting.effects(contrast, {(): Fraction(1)})
        values = tuple(Fraction(int(value), scale) for value in (*least, *greatest))
        if values not in known:
            lower = [form.negated() for form in hull.upper_bounds(-least, scale)]
            upper = hull.upper_bounds(greatest, scale)
            known[values] = writer.mean(sympy.Max, lower), writer.mean(sympy.Min, upper)
        found[key] = known[values]
    return found


def constraints(setting: Setting) -> list[sympy.Rel]:
    forms = [(form, sympy.Le) for form in setting.hull.inequalities()]
    forms += [(form, sympy.Eq) for form in setting.hull.equalities()]
    strata = _strata(setting, len(forms)) if forms else ()
    return [
        relation
        for stratum in strata
        for relation in sorted((setting.relation(form, stratum, kind) for form, kind in forms), key=str)
    ]


def _strata(setting: Setting, terms_in_each: int) -> Iterator[Stratum]:
    sizes = [len(setting.labels[name]) for name in setting.layout.strata]
    if math.prod(sizes) * terms_in_each > MAX_TERMS:
        raise too_many_terms()
    return product(*map(range, sizes))


class _Writer:
    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.row = cache(lambda row, stratum: self._chance(*setting.row_event(row, stratum)))

    def _chance(self, event: Mapping[str, State], given: Mapping[str, State]) -> sympy.Expr:
        rows: Rows | None = self.setting.change.rows
        if rows is None:
            return probability(event, given)
        if any(state not in rows.states[name] for name, state in event.items()):
            return sympy.S.Zero
        return Joint._of(rows).probability(event, given)

    def mean(self, extreme: type[sympy.Max | sympy.Min], forms: list[Form]) -> sympy.Expr:
        terms = []
        for stratum in _strata(self.setting, len(forms)):
            event = self.setting.event(self.setting.layout.strata, stratum)
            if share := self._chance(event, {}) if event else sympy.S.One:
                choices = {self._written(form, stratum) for form in forms}
                # SymPy would compare every pair, which only numbers can settle.
                terms.append(share * extreme(*choices, evaluate=all(choice.is_number for choice in choices)))
        return sympy.Add(*terms)

    def _written(self, form: Form, stratum: Stratum) -> sympy.Expr:
        terms = (sympy.Rational(factor) * self.row(row, stratum) for row, factor in form.factors.items())
        total = sympy.Add(sympy.Rational(form.constant), *terms)
        return total if self.setting.change.rows is None else sympy.factor(total)
