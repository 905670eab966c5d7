"""The SymPy symbols that stand for a category and for an edge's switch."""

import sympy

from symrsv.core.names import name_of, quote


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
    """The symbol that is 1 where an edge is active, or with one name where that source has changed.

    Parameters
    ----------
    start : str or Symbol
        The node that the edge leaves, or the source.
    end : str or Symbol, optional
        The node that the edge enters.

    Examples
    --------
    >>> formula = sr.counterfactual(sr.Model("X: 0 -> 1; Y = a*X"))
    >>> formula.coeff(sr.switch("X", "Y"))
    a*s[X]
    """
    ends = [start] if end is None else [start, end]
    return sympy.Symbol(f"s[{'->'.join(quote(name_of(node)) for node in ends)}]")
