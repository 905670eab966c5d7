"""Means over noise as SymPy's `Integral` and `Sum`.

SymPy's own classes search for antiderivatives whenever they are simplified, lose the term that a moving
threshold adds to a derivative, and give digits that a jump makes wrong. These print and match as theirs do.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import sympy
from flint import arb
from sympy.core import evalf
from sympy.core.function import AppliedUndef
from sympy.core.symbol import Str
from sympy.printing.latex import LatexPrinter
from sympy.printing.printer import Printer

from symrsv.core.distributions.standard import gamma, raised
from symrsv.core.floats import NotANumber
from symrsv.core.formulas import free_symbols
from symrsv.core.functions.normal import Phi, phi
from symrsv.errors import Error, NoClosedForm, UndefinedValue

FIRST_BITS = 96
"""The working precision that a float is first asked for with."""
_NOTHING = 1e-11
"""A quadrature that finds no more than this about 0 has found 0."""


class Variable(NamedTuple):
    """What is integrated or summed over. Its limits may read the variables outside it."""

    symbol: sympy.Symbol
    low: sympy.Expr
    high: sympy.Expr
    is_discrete: bool


class DrawQuantile(sympy.Function):
    """A standard draw's quantile at Phi(score), which ties two variants of one draw inside an integral."""

    @classmethod
    def of(cls, name: str, score: sympy.Expr, *shape: sympy.Expr) -> sympy.Expr:
        return cls(Str(name), score, *shape)

    @classmethod
    def _should_evalf(cls, arg: sympy.Basic) -> int:
        return -1

    def _eval_is_commutative(self) -> bool:
        return True

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr | None:
        return None if self.has(symbol) else sympy.S.Zero  # SymPy's own would differentiate the name

    def _sympystr(self, printer: Printer) -> str:
        name, score, *shape = self.args
        return f"{name}_quantile({printer.stringify([Phi(score), *shape], ', ')})"

    def _latex(self, printer: LatexPrinter, exp: str | None = None) -> str:
        name, score, *shape = self.args
        law = f"{name}({', '.join(map(printer._print, shape))})" if shape else name
        text = rf"F^{{-1}}_{{\mathrm{{{law}}}}}\left({printer._print(Phi(score))}\right)"
        return f"{{{text}}}^{{{exp}}}" if exp else text


class Mean(sympy.Expr):
    """What the two classes share."""

    def __new__(cls, function: sympy.Expr, *limits: Sequence[sympy.Expr], **_: object) -> sympy.Expr:
        function = sympy.S(function)
        if function is sympy.S.Zero or function is sympy.nan:
            return function
        made = sympy.Expr.__new__(cls, function, *(sympy.Tuple(*limit) for limit in limits))
        made.is_commutative = True
        return made

    @property
    def free_symbols(self) -> set[sympy.Symbol]:
        """SymPy's own way rebuilds the integrand, which is slow, and can fail on nested branches."""
        return free_symbols([self.function, *(end for limit in self.limits for end in limit[1:])]) - {
            *self.variables
        }

    def flattened(self) -> tuple[sympy.Expr, list[Variable]]:
        """The innermost integrand, and the variables from the outermost in."""
        variables = [Variable(x, low, high, isinstance(self, Sum)) for x, low, high in self.limits[::-1]]
        factors = sympy.Mul.make_args(self.function)
        inner = [factor for factor in factors if isinstance(factor, Mean)]
        if len(inner) == 1:
            body, more = inner[0].flattened()
            others = sympy.Mul(*(factor for factor in factors if factor is not inner[0]))
            if not others.has(*(variable.symbol for variable in more)):
                return others * body, variables + more
        return self.function, variables

    def estimate(self, precision: int) -> arb:
        """A ball around the value, which is not finite if there is none or it is not known."""
        from symrsv.exact.noise.quadrature import value_of

        return value_of(self, precision)

    def ball(self, precision: int) -> arb:
        """As `estimate`, for `core.floats`."""
        if self.free_symbols or _is_undefined(self):
            raise NotANumber
        # A value that is 0 only by symmetry would be chased for ever.
        return self.estimate(min(precision, 4 * FIRST_BITS))

    def exists(self, is_suspect: bool = False) -> bool:
        """False if it has no symbols, and diverges or is undefined.

        Over several variables, only working it out can show some of that, which ``is_suspect`` asks for.
        """
        from symrsv.exact.noise.quadrature import MOST_VARIABLES, converges

        if self.free_symbols or _is_undefined(self):
            return True
        if not converges(self):
            return False
        if is_suspect and 1 < len(self.flattened()[1]) <= MOST_VARIABLES:
            found = self.estimate(FIRST_BITS)
            return bool(found.is_finite() and (found.rel_accuracy_bits() > 3 or found.rad() < 1e-6))
        return True

    def with_values(self, values: Mapping[sympy.Basic, sympy.Basic]) -> sympy.Expr:
        """As ``xreplace``, but bound variables neither are replaced nor capture what is put in."""
        free = {old: new for old, new in values.items() if not old.free_symbols & set(self.variables)}
        renamed = self._clear_of(*map(sympy.S, free.values()))
        return renamed.func(*(_with_values(arg, free) for arg in renamed.args))

    def _clear_of(self, *values: sympy.Basic) -> "Mean":
        """The same mean, with variables that are not among these values' symbols."""
        taken = {symbol.name for value in values for symbol in getattr(value, "free_symbols", ())}
        renamed = self
        for variable in self.variables:
            if variable.name in taken:
                used = taken | {symbol.name for symbol in renamed.atoms(sympy.Symbol)}
                new = next(name for k in range(len(used) + 1) if (name := f"{variable.name}{k}") not in used)
                renamed = self.func(*(arg.xreplace({variable: sympy.Symbol(new)}) for arg in renamed.args))
        return renamed

    def _xreplace(self, rule: Mapping[sympy.Basic, sympy.Basic]) -> tuple[sympy.Basic, bool]:
        if self in rule:
            return rule[self], True
        if isinstance(rule, dict) and all(isinstance(old, sympy.Basic) for old in rule):
            new = self.with_values({old: value for old, value in rule.items() if self.has(old)})
            return (self, False) if new == self else (_checked(new), True)
        return super()._xreplace(rule)

    def _eval_subs(self, old: sympy.Basic, new: sympy.Basic) -> sympy.Basic:
        if isinstance(old, sympy.Basic) and old.free_symbols & set(self.variables) and not old.is_Function:
            return self
        if old.is_Symbol and new.is_Rational:
            return self._xreplace({old: new})[0]
        renamed = self._clear_of(new)
        return _checked(renamed.func(*(arg._subs(old, new) for arg in renamed.args)))

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr | None:
        from symrsv.exact.noise.derivatives import derivative

        return derivative(self, symbol) if symbol in self.free_symbols else sympy.S.Zero

    def doit(self, **hints: object) -> sympy.Expr:
        """A finite sum's terms, or a polynomial's mean over normals. Nothing else has a closed form."""
        body, variables = self.flattened()
        body = body.doit(**hints) if body.has(sympy.Derivative, sympy.Subs) else body
        for x, low, high, is_discrete in variables[::-1]:
            if is_discrete and (high - low).is_Integer and high - low < 1000:
                body = sympy.Add(*(body.xreplace({x: low + k}) for k in range(high - low + 1)))
            elif (low, high) == (-sympy.oo, sympy.oo) and (body / phi(x)).is_polynomial(x):
                terms = sympy.Poly(body / phi(x), x).terms()
                body = sympy.Add(*(c * sympy.factorial2(n - 1) for (n,), c in terms if n % 2 == 0))
            else:
                return mean_over(body, variables[: 1 + [v.symbol for v in variables].index(x)])
        return body

    def _eval_simplify(self, **options: object) -> sympy.Expr:
        return self

    def _eval_factor(self, **hints: object) -> sympy.Expr:
        return self

    def _eval_expand_basic(self, **hints: object) -> sympy.Expr:
        return self  # the terms of an integrand may have no means of their own

    def _eval_is_zero(self) -> None:
        return None

    _eval_is_positive = _eval_is_negative = _eval_is_finite = _eval_is_zero

    def _eval_is_extended_real(self) -> bool | None:
        return all(symbol.is_extended_real for symbol in self.free_symbols) or None

    def _eval_evalf(self, precision: int) -> sympy.Expr | None:
        try:
            middle, _, accuracy, _ = _evalf(self, precision, {})
        except NotImplementedError:
            return None
        return sympy.Float._new(middle, min(accuracy, precision)) if middle != evalf.fzero else sympy.S.Zero

    def __float__(self) -> float:
        if self.free_symbols or _is_undefined(self):
            raise TypeError("Cannot convert a mean with symbols to float")
        found = self.estimate(FIRST_BITS)
        if found.is_finite() and (found.rel_accuracy_bits() >= 20 or found.rad() < _NOTHING):
            return 0.0 if found.contains(0) else float(found)
        if not self.exists():
            raise UndefinedValue("This mean over the noise does not exist, so it has no value.")
        raise NoClosedForm("Too few digits of this mean can be worked out. Use `estimate`, which samples it.")

    def __complex__(self) -> complex:
        try:
            return complex(float(self))
        except Error as error:  # SymPy's printers ask for this to sort terms, and go on after a TypeError
            raise TypeError(str(error)) from None


class Integral(Mean, sympy.Integral):
    """A mean over continuous noise."""


class Sum(Mean, sympy.Sum):
    """A mean over discrete noise."""


def mean_over(body: sympy.Expr, variables: Sequence[Variable]) -> sympy.Expr:
    """The integral or sum of ``body`` over variables that are listed from the outermost in."""
    for symbol, low, high, is_discrete in variables[::-1]:
        kind = Sum if is_discrete else Integral
        body = kind(*(body.args if type(body) is kind else [body]), (symbol, low, high))
    return body


def means_in(expr: sympy.Basic) -> Iterator[Mean]:
    """The outermost ones."""
    walk = sympy.preorder_traversal(expr)
    for part in walk:
        if isinstance(part, Mean):
            walk.skip()
            yield part


def _with_values(expr: sympy.Basic, values: Mapping[sympy.Basic, sympy.Basic]) -> sympy.Basic:
    """As ``xreplace``, but a density's constant is not worked out at a shape such as ten million."""
    if expr in values or isinstance(expr, Mean) or not expr.has(sympy.gamma, sympy.Pow):
        return expr.xreplace(values)
    args = [_with_values(arg, values) for arg in expr.args]
    if tuple(args) == expr.args:
        return expr
    if expr.is_Pow:
        return raised(*args)
    return gamma(*args) if isinstance(expr, sympy.gamma) else expr.func(*args)


def _checked(expr: sympy.Expr) -> sympy.Expr:
    """``nan`` for a mean that does not exist, as for 0/0."""
    return sympy.nan if isinstance(expr, Mean) and not expr.exists() else expr


def _is_undefined(expr: sympy.Basic) -> bool:
    """Whether it has an undefined function, or a derivative that was not taken."""
    calls = expr.atoms(AppliedUndef)
    return expr.has(sympy.Derivative) or any(not hasattr(call, "_imp_") for call in calls)


def _evalf(mean: Mean, precision: int, options: dict[str, object]) -> tuple[object, None, int, None]:
    """For SymPy's `evalf`, which then shows no more digits than are known."""
    values = options.get("subs")
    given = mean.subs(evalf.evalf_subs(precision, values)) if values else mean
    if not isinstance(given, Mean):
        return evalf.evalf(given, precision, options)
    if given.free_symbols or _is_undefined(given):
        raise NotImplementedError
    # Rounded up, so that the many nearby precisions that SymPy asks for share one result.
    found = given.estimate(FIRST_BITS * -(-(precision + 20) // FIRST_BITS))
    if found.contains(0):
        if found.rad() < _NOTHING:
            return evalf.fzero, None, precision, None
        raise NotImplementedError
    mantissa, exponent = map(int, found.mid().man_exp())
    accuracy = max(1, min(precision, found.rel_accuracy_bits()))
    return evalf.from_man_exp(mantissa, exponent, precision + 10), None, accuracy, None


evalf.evalf_table[Integral] = evalf.evalf_table[Sum] = _evalf
