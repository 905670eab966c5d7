"""Scalars as SymPy expressions.

SymPy's constructors simplify by asking questions of their arguments, which walks a nested formula as a tree.
They are therefore only let loose on shallow ones, where they make equal results look the same.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from inspect import signature

import sympy
from flint import fmpq
from sympy.core.basic import _args_sortkey

from symrsv.core.budget import count, foresee, spend
from symrsv.core.functions.elementary import EXP
from symrsv.core.precision import working_precision
from symrsv.core.symbols import CategoryName
from symrsv.errors import TooLarge
from symrsv.exact.algebra.bounds import FIRST_PRECISION
from symrsv.exact.algebra.cases import (
    as_branches,
    conjuncts,
    has_tests,
    is_undefined,
    piecewise,
    unsimplified,
    with_chains,
)
from symrsv.exact.algebra.forms import Factors, Form, Product
from symrsv.exact.algebra.kinds import PARAMETRIC
from symrsv.exact.algebra.polynomial import (
    INDICATORS,
    Atom,
    Poly,
    Scalar,
    as_atom,
    atoms_within,
    factors_in,
    from_terms,
    rational,
    terms_of,
)
from symrsv.exact.algebra.shortening import Shortener
from symrsv.exact.algebra.spelling import Spelling

MAX_NESTING = 50  # SymPy prints and evaluates by recursion
MAX_LEAVES = 5_000_000
_SHALLOW = 3  # levels of atoms


class Writer:
    """Converts scalars, with the user's own symbols and functions, and shares the work between them.

    ``spell`` tells how the user wrote sums. It is called only if a result has brackets to arrange.
    """

    def __init__(
        self,
        symbols: Mapping[str, sympy.Symbol],
        functions: Mapping[str, sympy.FunctionClass],
        spell: Callable[[], Spelling] = Spelling,
    ) -> None:
        self.symbols, self.functions, self.spell = symbols, functions, spell
        self.shortest = Shortener(spell)
        self.atoms: dict[Atom, sympy.Basic] = {}
        self.written: dict[tuple[Poly, bool], sympy.Expr] = {}

    def __call__(self, value: Scalar, is_inner: bool = False) -> sympy.Expr:
        """An inner value, such as an argument, takes brackets wherever they save anything."""
        if type(value) is not Poly:
            return rational(value)
        if (lone := as_atom(value)) and lone.op == "parameter":
            return self._atom(lone)
        if (value, is_inner) not in self.written:
            depth, leaves = _depth(value), _length(value)
            if depth > MAX_NESTING or leaves > MAX_LEAVES:
                raise TooLarge(
                    f"An exact value has {count(leaves)} symbols, nested {depth} deep; the limits are "
                    f"{MAX_LEAVES:,} and {MAX_NESTING}. Give the parameters values, or use `estimate`."
                )
            foresee(100 * len(value.terms), f"An exact value has {len(value.terms):,} terms")
            # SymPy finds the sign of a number by setting and restoring mpmath's one precision.
            with working_precision(FIRST_PRECISION):
                self.written[value, is_inner] = self._write(value, depth, is_inner)
        return self.written[value, is_inner]

    def _write(self, value: Poly, depth: int, is_inner: bool) -> sympy.Expr:
        if depth > _SHALLOW:  # innermost first, so that the recursion stays short
            for inner in atoms_within(
                [value], lambda factor: factor not in self.shortest.layout.atom_lengths
            ):
                self.shortest.layout.atom_length(inner)
                if inner.function and inner.function is not EXP:
                    self._atom(inner)
        length = self.shortest.layout.rough_length
        if type(chained := with_chains(value, length)) is not Poly:
            return rational(chained)
        is_arranged = chained != value and has_tests(chained)
        if not is_arranged and (branches := as_branches(chained, length)):
            return self.branches(*branches)
        form = self.shortest(chained) if is_inner else self.shortest.outermost(chained)
        return self._sum(form, depth <= _SHALLOW)

    def _sum(self, form: Form, is_shallow: bool) -> sympy.Expr:
        return _combined(
            sympy.Add, [self._product(product, is_shallow) for product in form.products], is_shallow
        )

    def _product(self, product: Product, is_shallow: bool) -> sympy.Expr:
        spend(60 + 15 * len(product.monomial))
        plain, powers, exponent = Factors.of(product.monomial)
        conditions = [self._atom(factor) for factor, _ in plain if factor.op in INDICATORS]
        raised = [(self._atom(factor), power) for factor, power in plain if factor.op not in INDICATORS]
        raised += [(self._sum(form, is_shallow), power) for form, power in product.sums]
        parts = [
            base if power == 1 else _raised(base, rational(fmpq(power)), is_shallow) for base, power in raised
        ]
        parts += [self.power(*pair) for pair in powers]
        if exponent:
            parts.append(sympy.exp(self(exponent, is_inner=True), evaluate=type(exponent) is fmpq))
        sign = -1 if conditions and product.number < 0 else 1
        # A product of plain symbols is already as SymPy would leave it, and most terms are just that.
        has_work = is_shallow and (len(parts) != len(plain) or any(factor.args for factor, _ in plain))
        term = _combined(sympy.Mul, [rational(product.number * sign), *parts], has_work)
        if conditions:
            spend(2_000)
            return sign * piecewise(term, sympy.And(*conditions), sympy.S.Zero, is_shallow)
        return term

    def _atom(self, factor: Atom) -> sympy.Basic:
        if factor not in self.atoms:
            spend(100)
            if factor.function:
                self.atoms[factor] = self._call(factor)
            elif factor.kind.write:
                self.atoms[factor] = factor.kind.write(factor, self)
            else:
                self.atoms[factor] = sympy.Symbol("noise")  # only in messages: results have no draws left
        return self.atoms[factor]

    def _call(self, factor: Atom) -> sympy.Expr:
        function, args = factor.function, factor.args
        assert function is not None
        if function.is_even and type(args[0]) is Poly:
            args = (args[0] * (-1 if self.shortest.layout.is_unusual(args[0]) else 1),)
            args = (min(args[0], -args[0], key=lambda arg: self.shortest(arg).length + 2 * (arg != args[0])),)
        written = [self(arg, is_inner=True) for arg in args]
        if not isinstance(function.form, type) or not _takes_options(function.form):
            return function.form(*written)
        # The algebra has found a constant's special values, and what min and max can drop.
        may_simplify = factor.flags & PARAMETRIC and len(args) == 1 and factor.order[0] < _SHALLOW
        return function.form(*written, evaluate=bool(may_simplify))

    # The following write the parts of atoms, for their kinds.

    def symbol(self, name: str) -> sympy.Symbol:
        return self.symbols.get(name) or sympy.Symbol(name)

    def function(self, name: str) -> sympy.FunctionClass:
        return self.functions[name]

    def power(self, base: Scalar, exponent: Scalar) -> sympy.Expr:
        parts = self(base, is_inner=True), self(exponent, is_inner=True)
        return _raised(*parts, simplify=max(_depth(base), _depth(exponent)) < _SHALLOW)

    def relation(self, kind: str, value: Scalar) -> sympy.Basic:
        spend(1_000)
        left = from_terms({m: c for m, c in terms_of(value).items() if m and c > 0})
        sides = sorted([self(left), self(left - value)], key=lambda side: isinstance(side, CategoryName))
        return sympy.Rel(*sides, INDICATORS[kind], evaluate=_depth(value) <= 1 and len(terms_of(value)) <= 4)

    def branches(self, condition: Scalar, then: Scalar, otherwise: Scalar) -> sympy.Expr:
        spend(2_000)
        tests, opposite = conjuncts(condition), conjuncts(1 - condition)
        is_negative = tests is None or not any(holds for _, holds in tests)
        # A chain goes on in its last branch, and otherwise 0 stands there.
        ranks = [(is_undefined(side), has_tests(side), not side) for side in (then, otherwise)]
        is_better = ranks[0] > ranks[1] or (ranks[0] == ranks[1] and is_negative)
        if opposite and (is_better or (tests is None and not is_undefined(otherwise))):
            tests, then, otherwise = opposite, otherwise, then
        is_shallow = max(map(_depth, (condition, then, otherwise))) <= _SHALLOW
        if tests is None:
            test = sympy.Eq(self(condition), 1, evaluate=False)
        else:
            test = sympy.And(
                *(self._atom(factor) if holds else self._atom(factor).negated for factor, holds in tests)
            )
        return piecewise(self(then), test, self(otherwise), is_shallow)


@cache
def _takes_options(kind: type) -> bool:
    """Nearly all of SymPy's functions can be told not to simplify, but a few have no word for it."""
    options = signature(kind.__new__).parameters.values()
    return any(option.kind is option.VAR_KEYWORD or option.name == "evaluate" for option in options)


def _raised(base: sympy.Expr, exponent: sympy.Expr, simplify: bool) -> sympy.Expr:
    """The power goes inside each case, as SymPy would put it: its LaTeX printer fails otherwise."""
    if base.is_Piecewise and not simplify:
        cases = [(_raised(v, exponent, v.is_Atom and exponent.is_Atom), test) for v, test in base.args]
        return unsimplified(*cases)
    return sympy.Pow(base, exponent, evaluate=simplify)


def _combined(
    kind: type[sympy.Add] | type[sympy.Mul], parts: Sequence[sympy.Expr], simplify: bool
) -> sympy.Expr:
    if simplify:
        return kind(*parts)
    flat = [arg for part in parts for arg in kind.make_args(part)]
    number = kind(*(arg for arg in flat if arg.is_Rational))
    others = sorted((arg for arg in flat if not arg.is_Rational), key=_args_sortkey)
    return kind._from_args(others if number is kind.identity else [number, *others], is_commutative=True)


def _depth(value: Scalar) -> int:
    return max((factor.order[0] for factor, _ in factors_in(value)), default=0)


def _length(value: Scalar) -> int:
    return sum(max(1, sum(factor.size for factor, _ in monomial)) for monomial in terms_of(value))
