"""Scalars as SymPy expressions.

SymPy's constructors simplify by asking questions of their arguments, which walks a nested formula as a tree.
They are therefore only let loose on shallow ones, where they make equal results look the same.
"""

from collections.abc import Callable, Mapping, Sequence

import sympy
from flint import fmpq
from sympy.core.basic import _args_sortkey
from sympy.functions.elementary.piecewise import ExprCondPair

from symrsv.core.budget import count, foresee, spend
from symrsv.core.functions.elementary import EXP
from symrsv.core.precision import working_precision
from symrsv.core.symbols import CategoryName
from symrsv.errors import TooLarge
from symrsv.exact.algebra.bounds import FIRST_PRECISION
from symrsv.exact.algebra.forms import Factors, Form, Product
from symrsv.exact.algebra.kinds import PARAMETRIC
from symrsv.exact.algebra.polynomial import (
    INDICATORS,
    Atom,
    Poly,
    Scalar,
    as_atom,
    atom,
    atoms_within,
    factors_in,
    from_terms,
    rational,
    split,
    terms_of,
    total,
)
from symrsv.exact.algebra.shortening import Shortener
from symrsv.exact.algebra.spelling import Spelling

MAX_NESTING = 50  # SymPy prints and evaluates by recursion
MAX_LEAVES = 5_000_000
_SHALLOW = 3  # levels of atoms

_RELATIONS = {"pos": sympy.Gt, "nonneg": sympy.Ge, "zero": sympy.Eq}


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
        self.written: dict[Poly, sympy.Expr] = {}

    def __call__(self, value: Scalar) -> sympy.Expr:
        if type(value) is not Poly:
            return rational(value)
        if value not in self.written:
            depth, leaves = _depth(value), _length(value)
            if depth > MAX_NESTING or leaves > MAX_LEAVES:
                raise TooLarge(
                    f"An exact value has {count(leaves)} symbols, nested {depth} deep; the limits are "
                    f"{MAX_LEAVES:,} and {MAX_NESTING}. Give the parameters values, or use `estimate`."
                )
            foresee(100 * len(value.terms), f"An exact value has {len(value.terms):,} terms")
            # SymPy finds the sign of a number by setting and restoring mpmath's one precision.
            with working_precision(FIRST_PRECISION):
                self.written[value] = self._write(value, depth)
        return self.written[value]

    def _write(self, value: Poly, depth: int) -> sympy.Expr:
        if depth > _SHALLOW:  # innermost first, so that the recursion stays short
            for inner in atoms_within(
                [value], lambda factor: factor not in self.shortest.layout.atom_lengths
            ):
                self.shortest.layout.atom_length(inner)
                if inner.function and inner.function is not EXP:
                    self._atom(inner)
        tests = {factor for factor, _ in factors_in(value) if factor.op in INDICATORS}
        if len(tests) == 1 and () in (cases := split(value, tests.__contains__)):
            return self(atom("if", tests.pop().value, total(cases.values()), cases[()]).value)
        return self._sum(self.shortest(value), depth <= _SHALLOW)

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
            base if power == 1 else sympy.Pow(base, rational(fmpq(power)), evaluate=is_shallow)
            for base, power in raised
        ]
        parts += [self.power(*pair) for pair in powers]
        if exponent:
            parts.append(sympy.exp(self(exponent), evaluate=type(exponent) is fmpq))
        sign = -1 if conditions and product.number < 0 else 1
        # A product of plain symbols is already as SymPy would leave it, and most terms are just that.
        has_work = is_shallow and (len(parts) != len(plain) or any(factor.args for factor, _ in plain))
        term = _combined(sympy.Mul, [rational(product.number * sign), *parts], has_work)
        if conditions:
            spend(2_000)
            return sign * _piecewise(term, sympy.And(*conditions), sympy.S.Zero, is_shallow)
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
        written = [*map(self, args)]
        # SymPy's incomplete beta functions take no options.
        if not isinstance(function.form, type) or function.form in (sympy.betainc, sympy.betainc_regularized):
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
        return sympy.Pow(self(base), self(exponent), evaluate=max(_depth(base), _depth(exponent)) < _SHALLOW)

    def relation(self, kind: str, value: Scalar) -> sympy.Basic:
        spend(1_000)
        left = from_terms({m: c for m, c in terms_of(value).items() if m and c > 0})
        sides = sorted([self(left), self(left - value)], key=lambda side: isinstance(side, CategoryName))
        return _RELATIONS[kind](*sides, evaluate=_depth(value) <= 1 and len(terms_of(value)) <= 4)

    def branches(self, condition: Scalar, then: Scalar, otherwise: Scalar) -> sympy.Expr:
        spend(2_000)
        if as_atom(1 - condition):
            condition, then, otherwise = 1 - condition, otherwise, then
        inner = as_atom(condition)
        is_shallow = max(map(_depth, (condition, then, otherwise))) <= _SHALLOW
        if inner and inner.op in INDICATORS:
            test = self._atom(inner)
        else:
            test = sympy.Eq(self(condition), 1, evaluate=False)
        return _piecewise(self(then), test, self(otherwise), is_shallow)


def _combined(
    kind: type[sympy.Add] | type[sympy.Mul], parts: Sequence[sympy.Expr], simplify: bool
) -> sympy.Expr:
    if simplify:
        return kind(*parts)
    flat = [arg for part in parts for arg in kind.make_args(part)]
    number = kind(*(arg for arg in flat if arg.is_Rational))
    others = sorted((arg for arg in flat if not arg.is_Rational), key=_args_sortkey)
    return kind._from_args(others if number is kind.identity else [number, *others], is_commutative=True)


class Piecewise(sympy.Piecewise):
    """One that is taken as it stands. SymPy's would multiply out the cases within its conditions.

    That takes exponential time, and fails on a case that is undefined, even one that cannot occur.
    """

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return _unsimplified, tuple(pair.args for pair in self.args)


def _unsimplified(*pieces: tuple[sympy.Expr, sympy.Basic]) -> sympy.Expr:
    return sympy.Expr.__new__(Piecewise, *(sympy.Tuple.__new__(ExprCondPair, *pair) for pair in pieces))


def _piecewise(
    then: sympy.Expr, condition: sympy.Basic, otherwise: sympy.Expr, is_shallow: bool
) -> sympy.Expr:
    pieces = (then, condition), (otherwise, sympy.true)
    return (
        sympy.Piecewise(*pieces)
        if is_shallow and not condition.has(sympy.Piecewise)
        else _unsimplified(*pieces)
    )


def is_short(value: Scalar) -> bool:
    return _length(value) <= MAX_NESTING


def _depth(value: Scalar) -> int:
    return max((factor.order[0] for factor, _ in factors_in(value)), default=0)


def _length(value: Scalar) -> int:
    return sum(max(1, sum(factor.size for factor, _ in monomial)) for monomial in terms_of(value))
