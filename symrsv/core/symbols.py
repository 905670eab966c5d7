"""The SymPy objects that symrsv adds: Phi, edge switches, categories and noise."""

from collections.abc import Iterable
from typing import Any
from uuid import uuid4

import mpmath
import sympy

from symrsv.core.inputs import normalise
from symrsv.errors import ModelError
from symrsv.model.parser import arity_fault
from symrsv.model.tokens import quote


class Phi(sympy.Function):
    """The distribution function of the standard normal."""

    nargs = 1

    @classmethod
    def eval(cls, x: sympy.Expr) -> sympy.Expr | None:
        if x is sympy.nan or x is sympy.zoo:
            return sympy.nan
        return {sympy.S.Zero: sympy.S.Half, sympy.oo: sympy.S.One, -sympy.oo: sympy.S.Zero}.get(x)

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return sympy.exp(-(self.args[0] ** 2) / 2) / sympy.sqrt(2 * sympy.pi)

    def _eval_rewrite_as_erf(self, x: sympy.Expr, **hints: object) -> sympy.Expr:
        return (1 + sympy.erf(x / sympy.sqrt(2))) / 2

    def _eval_expand_func(self, **hints: object) -> sympy.Expr:
        return self.rewrite(sympy.erf)

    def _eval_evalf(self, precision: int) -> sympy.Expr | None:
        if not self.args[0].is_number:
            return None
        with mpmath.workprec(precision + 20):
            value = mpmath.ncdf(self.args[0]._to_mpmath(precision + 20))
        return sympy.Expr._from_mpmath(value, precision)

    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_real or None

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        power = f"^{{{exp}}}" if exp else ""
        return rf"\Phi{power}\left({printer._print(self.args[0])}\right)"

    def _pythoncode(self, printer: Any) -> str:
        return f"({printer._print(self.rewrite(sympy.erf))})"

    _mpmathcode = _pythoncode

    def _numpycode(self, printer: Any) -> str:
        return f"{printer._module_format('scipy.special.ndtr')}({printer._print(self.args[0])})"

    @staticmethod
    def _imp_(x: Any) -> Any:
        from scipy.special import ndtr

        return ndtr(x)


class CategoryName(sympy.Symbol):
    """A category in a result. Its name is its text in quotes, and it equals no other category."""

    @classmethod
    def of(cls, text: str) -> "CategoryName":
        return cls(f'"{text}"')

    @property
    def text(self) -> str:
        return self.name[1:-1]

    @property
    def free_symbols(self) -> set[sympy.Symbol]:
        return set()

    def _eval_Eq(self, other: sympy.Basic) -> sympy.Basic | None:
        return sympy.sympify(self == other) if isinstance(other, CategoryName) else None


def name_of(key: object) -> str:
    """The name that text, a symbol or a numbered node stands for."""
    if isinstance(key, str | int | sympy.Symbol):
        name = normalise(key.name if isinstance(key, sympy.Symbol) else str(key))
        if name and "\n" not in name:
            return name
    raise ModelError(f"A name must be one line of text or a SymPy symbol, not {key!r}.")


def names_of(keys: object) -> list[str]:
    """One name or several, as a list of text."""
    return [*map(name_of, keys if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys])]


def switch(start: str | sympy.Symbol, end: str | sympy.Symbol | None = None) -> sympy.Symbol:
    """The symbol that is 1 where an edge is active, or with one name where that source has changed."""
    ends = [start] if end is None else [start, end]
    return sympy.Symbol(f"s[{'->'.join(quote(name_of(node)) for node in ends)}]")


class Noise(sympy.Function):
    """A draw in a SymPy equation. Its last argument is a tag, so that SymPy never merges two calls."""

    def __new__(cls, *args: object, **options: object) -> "Noise":
        if not (args and isinstance(args[-1], _Tag)):
            if fault := arity_fault(cls.__name__, len(args)):
                raise ModelError(fault)
            if any(isinstance(arg, str) for arg in args):
                raise ModelError(f"Give {cls.__name__} numbers or SymPy expressions, not text.")
            args = (*args, _Tag())
        return super().__new__(cls, *args, evaluate=False)

    def _sympystr(self, printer: Any) -> str:
        return f"{type(self).__name__}({printer.stringify(self.args[:-1], ', ')})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        args, power = ", ".join(map(printer._print, self.args[:-1])), f"^{{{exp}}}" if exp else ""
        return rf"\operatorname{{{type(self).__name__}}}\left({args}\right){power}"

    def _eval_is_real(self) -> bool:
        return True


class _Tag(sympy.Expr):
    """Not a symbol, which SymPy would substitute and solve for, and not a number either."""

    is_number = False
    is_commutative = True

    def __new__(cls, serial: sympy.Basic | None = None) -> "_Tag":
        return super().__new__(cls, sympy.Integer(uuid4().int) if serial is None else serial)


class Normal(Noise):
    """``Normal(mean, sd)``"""


class LogNormal(Noise):
    """``LogNormal(mu, sigma)``"""


class Uniform(Noise):
    """``Uniform(low, high)``"""


class DiscreteUniform(Noise):
    """``DiscreteUniform(low, high)``, with both ends included"""


class Bernoulli(Noise):
    """``Bernoulli(p)``"""


class Binomial(Noise):
    """``Binomial(n, p)``"""


class Poisson(Noise):
    """``Poisson(rate)``"""


class Exponential(Noise):
    """``Exponential(rate)``"""


class Gamma(Noise):
    """``Gamma(shape, scale)``"""


class Categorical(Noise):
    """``Categorical(p0, p1, ...)``, which gives 0, 1, ..."""
