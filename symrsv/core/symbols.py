"""The SymPy symbols that stand for an edge's switch and for a category."""

import sympy

from symrsv.core.distributions import DISTRIBUTIONS
from symrsv.core.distributions import Noise as Noise
from symrsv.core.functions.logistic import sigmoid as sigmoid
from symrsv.core.functions.normal import Phi as Phi
from symrsv.core.functions.normal import phi as phi
from symrsv.core.names import name_of as name_of
from symrsv.core.names import names_of as names_of
from symrsv.core.names import quote

globals().update({name: found.draw for name, found in DISTRIBUTIONS.items()})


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
