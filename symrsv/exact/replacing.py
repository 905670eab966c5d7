"""Formulas and scalars with values in place of some symbols, with each step checked to be defined.

The values go in as ``params`` would have put them, so a branch that is not taken may be undefined.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from typing import TypeGuard

import sympy
from flint import fmpq

from symrsv.core.assumptions import Assumption
from symrsv.core.budget import spend
from symrsv.core.functions import definition
from symrsv.core.functions.elementary import EXP
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.algebra.functions import exp
from symrsv.exact.algebra.kinds import PARAMETRIC
from symrsv.exact.algebra.logic import all_of, choose, truth
from symrsv.exact.algebra.polynomial import (
    INDICATORS,
    Atom,
    Exponent,
    Monomial,
    Poly,
    Scalar,
    atom,
    atoms_within,
    checked,
    is_constant,
    terms_of,
    total,
)
from symrsv.exact.algebra.reading import Reader
from symrsv.exact.algebra.rewriting import rebuild
from symrsv.exact.algebra.spelling import Spelling
from symrsv.exact.compiler import Compiler, Undefined
from symrsv.exact.noise.law import Law
from symrsv.exact.noise.symbols import Integral

_MOST_MULTIPLIED = 100  # terms of a product; a longer one keeps its brackets
_NOT_REAL = (sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I)
_NOT_FINITE = "a formula is not a finite real number"
_TRANSPARENT = ("base", "box", "pow", "if", "call", *INDICATORS)


class HasDecimals(Exception):
    """The user has turned the formula's numbers into floats, which the algebra does not have."""


class CheckedReader(Reader):
    """Raises `Undefined` at a step that certainly is, and notes how sums were written."""

    def __init__(self, replacements: Mapping[sympy.Symbol, sympy.Basic]) -> None:
        super().__init__()
        self.compiler = Compiler(Law(None), {}, 0)
        self.brackets: list[Poly] = []
        self.arguments: list[Poly] = []
        self.replacements: Mapping[sympy.Symbol, sympy.Basic] = {}
        # The values are read first, since their own symbols are not replaced.
        values = {symbol: self(value) for symbol, value in replacements.items()}
        self.done, self.replacements = dict(values), replacements

    def assumption(self, symbol: sympy.Symbol) -> Assumption:
        return Assumption()  # or a condition that is still to be checked would be taken to hold

    def product(self, factors: Sequence[Scalar]) -> Scalar:
        self.brackets += filter(_is_sum, factors)
        if prod(len(terms_of(factor)) for factor in factors) > _MOST_MULTIPLIED:
            factors = [atom("box", factor).value if _is_sum(factor) else factor for factor in factors]
        return super().product(factors)

    def power(self, base: Scalar, exponent: Scalar) -> Scalar:
        if _is_sum(base):
            self.brackets.append(base)
            if type(exponent) is fmpq and exponent.q == 1 and exponent > 3:
                base = atom("box", base).value
        return self.compiler.power(base, exponent)

    def call(self, name: str, args: Sequence[Scalar]) -> Scalar:
        self.arguments += [arg for arg in args if type(arg) is Poly]
        return self.compiler.function(definition(name), len(args))(*args)

    def maybe(self, branch: Callable[[], Scalar]) -> Scalar:
        try:
            return branch()
        except Undefined:
            return super().foreign(sympy.nan)

    def conjunction(self, tests: Sequence[sympy.Basic], negate: bool) -> Scalar:
        """SymPy has lost the order of the tests, so one that is undefined counts only if none decides."""
        passed, problem = [], None
        for test in tests:
            try:
                passed.append(1 - truth(self(test)) if negate else truth(self(test)))
            except Undefined as fault:
                problem = fault
        if problem and all(passed):
            raise problem
        return all_of(passed)

    def decimal(self, number: sympy.Float) -> Scalar:
        raise HasDecimals

    def foreign(self, expr: sympy.Basic) -> Scalar:
        result = by_sympy(expr, self.replacements)
        if result.is_Atom and result in _NOT_REAL:
            raise Undefined(_NOT_FINITE)
        if isinstance(result, Integral) and not (closed := result.doit()).has(Integral):
            return self(closed)  # the values have left a polynomial under the integral
        return self(result) if result.is_Rational else super().foreign(result)


def _is_sum(value: Scalar) -> TypeGuard[Poly]:
    return len(terms_of(value)) > 1 and not is_constant(value)


def by_sympy(expr: sympy.Basic, replacements: Mapping[sympy.Symbol, sympy.Basic]) -> sympy.Basic:
    """By SymPy, for an integral, a sum or anything else that the algebra cannot read."""
    wanted = {symbol: replacements[symbol] for symbol in expr.free_symbols if symbol in replacements}
    if not wanted:
        return expr
    try:
        result = expr.subs(wanted, simultaneous=True) if expr.has(sympy.Derivative) else expr.xreplace(wanted)
    except (TypeError, ValueError):  # SymPy's word for comparing a value that is not real
        raise Undefined(_NOT_FINITE) from None
    if result.has(sympy.nan, sympy.zoo, sympy.I) or any(
        power.base.is_number and power.base.is_negative and power.exp.is_integer is False
        for power in result.atoms(sympy.Pow)
    ):
        raise Undefined(_NOT_FINITE)
    return result


class Replacer:
    """Does for scalars what ``read`` does for their formulas, which ``write`` would give."""

    def __init__(self, read: CheckedReader, write: Writer) -> None:
        self.read, self.write = read, write
        self.atoms: dict[Atom, Scalar | Undefined] = {}
        self.powers: dict[tuple[Atom, Exponent], Scalar] = {}

    def __call__(self, value: Scalar) -> Scalar:
        # Innermost first, without recursion. An atom that is undefined matters only if it is used.
        for inner in atoms_within(
            [value], lambda factor: factor not in self.atoms and _is_transparent(factor)
        ):
            try:
                self.atoms[inner] = checked(self._rebuilt(inner))
            except Undefined as fault:
                self.atoms[inner] = fault
        return self._sum(value)

    def _sum(self, value: Scalar) -> Scalar:
        return total(self._product(monomial) * c for monomial, c in terms_of(value).items())

    def _product(self, monomial: Monomial) -> Scalar:
        spend(1 + len(monomial))
        if any(factor.binary and self.atoms.get(factor) == ZERO for factor, _ in monomial):
            return ZERO
        return prod([self.powers.get(factor) or self._power(*factor) for factor in monomial], start=ONE)

    def _power(self, factor: Atom, power: Exponent) -> Scalar:
        if (value := self.powers.get((factor, power))) is None:
            if factor.function is EXP:
                value = exp(self._sum(factor.args[0]) * power)
            else:
                value = self._atom(factor) if power == 1 else self.read.power(self._atom(factor), fmpq(power))
            self.powers[factor, power] = value
        return value

    def _atom(self, factor: Atom) -> Scalar:
        value = self.atoms[factor] if _is_transparent(factor) else self.read(self.write(factor.value))
        if isinstance(value, Undefined):
            raise value
        return value

    def _rebuilt(self, factor: Atom) -> Scalar:
        if factor.op == "if":
            test, then, otherwise = factor.args
            if type(condition := self._sum(test)) is not Poly:
                return self._sum(then if condition else otherwise)
            maybe = self.read.maybe
            return choose(condition, maybe(lambda: self._sum(then)), maybe(lambda: self._sum(otherwise)))
        args = [*map(self._sum, factor.args)]
        if factor.function:
            return self.read.call(factor.op, args) if factor.flags & PARAMETRIC else factor.value
        if factor.op == "pow":
            return self.read.power(*args)
        return atom("box", *args).value if factor.op == "box" and _is_sum(args[0]) else rebuild(factor, args)


def _is_transparent(factor: Atom) -> bool:
    """Whether the atom is worked out from its arguments. Any other is written, replaced and read back."""
    return bool(factor.function) or factor.op in _TRANSPARENT


@dataclass(frozen=True)
class Respelling:
    """Gives the user's sums as they are once the symbols are replaced."""

    spell: Callable[[], Spelling]
    symbols: Mapping[str, sympy.Symbol]
    functions: Mapping[str, sympy.FunctionClass]
    replacements: Mapping[sympy.Symbol, sympy.Basic]

    def __call__(self) -> Spelling:
        replace = Replacer(CheckedReader(self.replacements), Writer(self.symbols, self.functions))
        before = self.spell()
        brackets: list[Poly] = []
        arguments: list[Poly] = []
        for key, written in before.written.items():
            with suppress(Undefined):
                if type(value := replace(written)) is Poly and not is_constant(value):
                    (brackets if key in before.brackets and _is_sum(value) else arguments).append(value)
        return Spelling(brackets, arguments)
