"""The SymPy objects that symrsv adds: Phi, edge switches, categories and noise."""

from typing import Any
from uuid import uuid4

import sympy

from symrsv.core.functions.logistic import sigmoid as sigmoid
from symrsv.core.functions.normal import Phi as Phi
from symrsv.core.functions.normal import phi as phi
from symrsv.core.names import name_of as name_of
from symrsv.core.names import names_of as names_of
from symrsv.core.names import quote
from symrsv.core.terms import arity_fault
from symrsv.errors import ModelError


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
