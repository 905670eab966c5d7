"""Scalars as SymPy expressions, as short as a person would write them, by steps that cannot hang."""

from collections.abc import Mapping

import sympy
from flint import fmpq
from sympy.functions.elementary.piecewise import ExprCondPair

from symrsv.core.budget import count, foresee, spend
from symrsv.core.symbols import CategoryName
from symrsv.errors import NoClosedForm, TooLarge
from symrsv.exact.algebra.factoring import MOST_TERMS, factors, lowest_terms
from symrsv.exact.algebra.kinds import KINDS, Kind
from symrsv.exact.algebra.polynomial import (
    INDICATORS,
    Atom,
    Monomial,
    Poly,
    Scalar,
    as_atom,
    atom,
    atoms_within,
    factors_in,
    from_terms,
    product_of,
    rational,
    split,
    terms_of,
    total,
)
from symrsv.exact.algebra.zeros import split_logarithms

MAX_NESTING = 50  # SymPy prints and evaluates by recursion
MAX_LEAVES = 5_000_000
# A short sum is easier to read expanded, so its factored form must be much shorter; a longer one's, less so.
_WORTH_FACTORING = (0.7, 0.8)

_RELATIONS = {"pos": sympy.Gt, "nonneg": sympy.Ge, "zero": sympy.Eq}


class Writer:
    """Converts scalars, with the user's own symbols and functions, and shares the work between them."""

    def __init__(
        self, symbols: Mapping[str, sympy.Symbol], functions: Mapping[str, sympy.FunctionClass]
    ) -> None:
        self.symbols, self.functions = symbols, functions
        self.atoms: dict[Atom, sympy.Expr] = {}
        self.written: dict[Poly, sympy.Expr] = {}

    def __call__(self, value: Scalar) -> sympy.Expr:
        if type(value) is not Poly:
            return rational(value)
        if value not in self.written:
            depth, leaves = max(factor.order[0] for factor, _ in factors_in(value)), _length(value)
            if depth > MAX_NESTING or leaves > MAX_LEAVES:
                raise TooLarge(
                    f"An exact value has {count(leaves)} symbols, nested {depth} deep; the limits are "
                    f"{MAX_LEAVES:,} and {MAX_NESTING}. Give the parameters values, or use `estimate`."
                )
            foresee(100 * len(value.terms), f"An exact value has {len(value.terms):,} terms")
            forms = [value, split_logarithms(value)] if len(value.terms) <= MOST_TERMS else [value]
            self.written[value] = self._shortest(min(forms, key=_length))
        return self.written[value]

    def _shortest(self, plain: Scalar) -> sympy.Expr:
        if not 1 < len(terms_of(plain)) <= MOST_TERMS:
            return self._collected(plain)
        tests = {factor for factor, _ in factors_in(plain) if factor.op in INDICATORS}
        if len(tests) == 1 and () in (cases := split(plain, tests.__contains__)):
            return self(atom("if", tests.pop().value, total(cases.values()), cases[()]).value)
        candidates = [_positive_first(*form) for form in (factors(plain), lowest_terms(plain)) if form]
        best = min(candidates, key=lambda form: sum(_length(part) for part, _ in form))
        if sum(_length(part) for part, _ in best) > _WORTH_FACTORING[len(plain.terms) > 3] * _length(plain):
            return self._collected(plain)
        return sympy.Mul(*(self._collected(part) ** times for part, times in best))

    def _collected(self, value: Scalar) -> sympy.Expr:
        """A sum in which each long atom stands once, times all that multiplies it."""
        for inner in atoms_within([value], lambda factor: factor not in self.atoms):
            self.atoms[inner] = self._atom(inner)
        parts = []
        for monomial, coefficient in split(value, lambda factor: bool(factor.args)).items():
            if not monomial:
                parts += [self._term(m, rational(c)) for m, c in terms_of(coefficient).items()]
            elif len(terms_of(coefficient)) > 1:
                parts.append(self._term(monomial, self(coefficient)))
            else:
                ((light, number),) = terms_of(coefficient).items()
                parts.append(self._term(monomial + light, rational(number)))
        return sympy.Add(*parts)

    def _term(self, monomial: Monomial, coefficient: sympy.Expr) -> sympy.Expr:
        spend(60 + 15 * len(monomial))
        parts, exponents, conditions = [coefficient], [], []
        for factor, power in monomial:
            if factor.op == "exp":
                exponents.append(factor.args[0] * power)
            elif factor.op in INDICATORS:
                conditions.append(self.atoms[factor])
            else:
                parts.append(
                    self.atoms[factor] if power == 1 else self.atoms[factor] ** rational(fmpq(power))
                )
        term = sympy.Mul(*parts, *self._exponentials(total(exponents)))
        if conditions:
            spend(2_000)
            sign = -1 if coefficient.is_Number and coefficient < 0 else 1
            return sign * _piecewise(sign * term, sympy.And(*conditions), sympy.S.Zero)
        return term

    def _exponentials(self, exponent: Scalar) -> list[sympy.Expr]:
        """Factors that multiply to exp(exponent), with exp(x*log(b)) as b**x."""
        powers, rest = [], []
        for monomial, part in split(exponent, lambda factor: factor.op == "log").items():
            if len(monomial) == 1 and monomial[0][1] == 1:
                powers.append(self(monomial[0][0].args[0]) ** self(part))
            else:
                rest.append(part * product_of(monomial))
        return [*powers, _exp(self(total(rest)))] if rest else powers

    def symbol(self, name: str) -> sympy.Symbol:
        return self.symbols.get(name) or sympy.Symbol(name)

    def function(self, name: str) -> sympy.FunctionClass:
        return self.functions[name]

    def power(self, base: Scalar, exponent: Scalar) -> sympy.Expr:
        return self(base) ** self(exponent)

    def _atom(self, factor: Atom) -> sympy.Expr:
        spend(100)
        if factor.kind.write:
            return factor.kind.write(factor, self)
        if not factor.function:
            return sympy.Symbol("noise")  # only in messages: results have no draws left
        form, args = factor.function.form, [self(arg) for arg in factor.args]
        if factor.op == "exp":
            return args[0]
        if not isinstance(form, type):
            return form(*args)
        return form(
            *args, evaluate=len(args) == 1 and factor.function.shape != "smooth" and factor.order[0] <= 1
        )

    def relation(self, kind: str, value: Poly) -> sympy.Basic:
        spend(1_000)
        left = from_terms({m: c for m, c in value.terms.items() if m and c > 0})
        sides = sorted([self(left), self(left - value)], key=lambda side: isinstance(side, CategoryName))
        return _RELATIONS[kind](*sides, evaluate=max(f.order[0] for f, _ in factors_in(value)) <= 2)

    def branches(self, condition: Scalar, then: Scalar, otherwise: Scalar) -> sympy.Expr:
        spend(2_000)
        if as_atom(1 - condition):
            condition, then, otherwise = 1 - condition, otherwise, then
        inner = as_atom(condition)
        test = self.atoms[inner] if inner and inner.op in INDICATORS else sympy.Eq(self(condition), 1)
        return _piecewise(self(then), test, self(otherwise))


def _piecewise(then: sympy.Expr, condition: sympy.Basic, otherwise: sympy.Expr) -> sympy.Expr:
    pieces = (then, condition), (otherwise, sympy.true)
    if not condition.has(sympy.Piecewise):
        return sympy.Piecewise(*pieces)
    # The constructors would multiply out the inner cases, which takes exponential time.
    return sympy.Expr.__new__(sympy.Piecewise, *(sympy.Tuple.__new__(ExprCondPair, *pair) for pair in pieces))


def _exp(exponent: sympy.Expr) -> sympy.Expr:
    return sympy.exp(exponent, evaluate=exponent.is_Rational)


def _no_quantile(factor: Atom, write: Writer) -> sympy.Expr:
    raise NoClosedForm("The quantile has no closed form. Use `estimate` (--estimate on the command line).")


# Until the draws register themselves.
for _op, _kind in {
    "Bernoulli": Kind(
        binary=True,
        rebuild=lambda old, args: args[0] if args[0] in (0, 1) else atom(old.op, *args, slot=old.slot).value,
    ),
    "uniform": Kind(positive=True, bounds=lambda *_: (0, 1)),
    "gamma": Kind(positive=True),
    "Poisson": Kind(whole=True, bounds=lambda *_: (0, float("inf"))),
    "Binomial": Kind(whole=True, bounds=lambda _, args: (0, args[0].high)),
    "DiscreteUniform": Kind(whole=True, bounds=lambda _, args: (0, args[0].high)),
    "Categorical": Kind(whole=True, bounds=lambda _, args: (0, len(args) - 1)),
    "cell": Kind(bounds=lambda a, _: a.tag[1], write=lambda a, write: write.symbol(a.tag[0])),
    "undefined": Kind(write=lambda *_: sympy.nan),
    "quantile": Kind(write=_no_quantile),
}.items():
    KINDS.setdefault(_op, _kind)


def is_short(value: Scalar) -> bool:
    return _length(value) <= MAX_NESTING


def _length(value: Scalar) -> int:
    return sum(
        max(1, sum(factor.size for factor, _ in monomial)) for monomial in terms_of(value) if value != 1
    )


def _positive_first(term: Scalar, sums: dict[Scalar, int]) -> list[tuple[Scalar, int]]:
    """The factors, with a leading minus sign moved into a difference where there is one."""
    parts = []
    for part, times in sums.items():
        if times % 2 and min(terms_of(part).values()) < 0 and min(terms_of(term).values()) < 0:
            term, part = -term, -part
        parts.append((part, times))
    return [(term, 1), *parts]
