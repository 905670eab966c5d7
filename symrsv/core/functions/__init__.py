"""The functions of the model language, each defined once.

A module in this folder holds one or more `Definition` objects, and is found by itself:

>>> from symrsv.core.functions import definition
>>> definition("sigmoid").range, definition("sigmoid").direction
(Span(low=0, high=1, ends='()'), 1)
>>> definition("log").reason
'it takes the logarithm of a number that is not positive'

Any other real SymPy function, or a user's own subclass, gets a definition that claims to know nothing:

>>> definition("besselj").shape
'unknown'
"""

from functools import cache, lru_cache
from importlib import import_module
from pkgutil import iter_modules

import sympy
from sympy.core.function import Application, UndefinedFunction

from symrsv.core.functions.base import NOT_NEGATIVE, POSITIVE, REALS, Definition, Span
from symrsv.core.functions.fallbacks import is_sympys

__all__ = [
    "NOT_NEGATIVE",
    "POSITIVE",
    "REALS",
    "Definition",
    "Span",
    "defined",
    "definition",
    "find",
    "of_class",
]

# SymPy has these among its functions, but they do not take real numbers to a real number.
_NOT_FUNCTIONS = (
    sympy.Piecewise,
    sympy.DiracDelta,
    sympy.SingularityFunction,
    sympy.hyper,
    sympy.meijerg,
    sympy.exp_polar,
    sympy.polar_lift,
    sympy.periodic_argument,
    sympy.principal_branch,
)


class OwnName(str):
    """The name of a user's function. It carries the class, so it equals no other name that reads the same."""

    kind: sympy.FunctionClass

    def __new__(cls, kind: sympy.FunctionClass) -> "OwnName":
        name = super().__new__(cls, kind.__name__)
        name.kind = kind
        return name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OwnName) and self.kind is other.kind

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.kind)

    def __reduce__(self) -> tuple[type, tuple[sympy.FunctionClass]]:
        return OwnName, (self.kind,)


@cache
def defined() -> dict[str, Definition]:
    """The definitions in this folder, by name."""
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    return {
        item.name: item for module in modules for item in vars(module).values() if type(item) is Definition
    }


@cache
def _by_class() -> dict[type, Definition]:
    forms = {item: type(item.form()) if item.arity == (0, 0) else item.form for item in defined().values()}
    return {form: item for item, form in forms.items() if isinstance(form, type)}


def find(name: str) -> Definition | None:
    """The function with this name here or in SymPy, if there is one. Its `name` may be another spelling."""
    if isinstance(name, OwnName):
        return of_class(name.kind)
    if found := defined().get(name):
        return found
    kind = vars(sympy).get(name)
    return of_class(kind) if is_sympys(kind) else None


def definition(name: str) -> Definition:
    """The function that an `Apply` names."""
    found = find(name)
    if found is None:
        raise KeyError(f"No function is named {name}.")
    return found


@lru_cache(maxsize=1024)
def of_class(kind: sympy.FunctionClass) -> Definition | None:
    """The function whose calls have this SymPy class. None for an undefined function, or no function."""
    if found := _by_class().get(kind):
        return found
    if not issubclass(kind, Application) or not issubclass(kind, sympy.Expr) or kind in _NOT_FUNCTIONS:
        return None
    if isinstance(kind, UndefinedFunction) and not hasattr(kind, "_imp_"):
        return None
    counts = kind.nargs
    arity = (int(min(counts)), int(max(counts))) if counts.is_FiniteSet else (1, None)
    return Definition(kind.__name__ if is_sympys(kind) else OwnName(kind), kind, arity)
