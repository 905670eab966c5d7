"""The distributions of noise: one module each, which holds all that is known of it.

A module of this package that has a ``DEFINITION`` is a distribution, and nothing else needs to name it.
"""

from importlib import import_module
from pkgutil import iter_modules

import sympy

from symrsv.core.distributions.definition import Distribution
from symrsv.core.distributions.draw import Noise
from symrsv.core.distributions.standard import Standard

__all__ = ["DISTRIBUTIONS", "STANDARDS", "Distribution", "Noise", "Standard", "from_stats"]

# The subpackage of array code is left out, because it loads NumPy.
_modules = [import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__) if not found.ispkg]

DISTRIBUTIONS: dict[str, Distribution] = {
    module.DEFINITION.name: module.DEFINITION for module in _modules if hasattr(module, "DEFINITION")
}
"""By the name that model text uses."""
STANDARDS: dict[str, Standard] = {found.standard.name: found.standard for found in DISTRIBUTIONS.values()}
"""The standard draws that they reduce to, by name."""


def from_stats(variable: sympy.Expr) -> sympy.Expr | None:
    """A ``sympy.stats`` random symbol as an expression with one new draw, if its kind is supported."""
    law = getattr(variable.pspace, "distribution", None)
    if type(law).__name__ == "CompoundDistribution":  # its arguments are random themselves
        law = getattr(law, "args", [None])[0]
    for definition in DISTRIBUTIONS.values():
        if convert := definition.stats.get(type(law).__name__):
            return convert(*getattr(law, "args", ()))
    return None
