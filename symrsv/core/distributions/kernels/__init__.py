"""Array code from the definitions' formulas. Importing this module loads NumPy and SciPy."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import sympy
from numpy.typing import NDArray
from scipy import special
from sympy import Expr
from sympy.printing.numpy import SciPyPrinter

from symrsv.core.functions.normal import phi

Array: TypeAlias = NDArray[np.float64]
"""An array, or a number that broadcasts like one."""

_xlogy, _betaln = sympy.Function("xlogy"), sympy.Function("betaln")


def kernel(formula: Callable[..., Expr], count: int) -> Callable[..., Array]:
    """The formula, as a function of so many arrays."""
    symbols = sympy.symbols(f"x:{count}")
    # Given a printer and no module, lambdify imports only the functions that it needs.
    printer = SciPyPrinter(
        {"fully_qualified_modules": False, "allow_unknown_functions": True, "inline": True}
    )
    known = {"xlogy": special.xlogy, "betaln": special.betaln}
    return sympy.lambdify(symbols, formula(*symbols), modules=[known], printer=printer, docstring_limit=0)


def logarithm(density: Expr) -> Expr:
    """The logarithm of a product of positive factors, taken one by one so that none overflows."""
    if density.is_Mul:
        return sympy.Add(*map(logarithm, density.args))
    if density.is_Pow and density.exp.is_number:
        return density.exp * logarithm(density.base)
    if density.is_Pow:
        return _xlogy(density.exp, density.base)
    if isinstance(density, phi):
        return logarithm(density.rewrite(sympy.exp))
    if isinstance(density, sympy.exp):
        return density.args[0]
    if isinstance(density, sympy.gamma):
        return sympy.loggamma(density.args[0])
    if isinstance(density, sympy.factorial):
        return sympy.loggamma(density.args[0] + 1)
    if isinstance(density, sympy.beta):
        return _betaln(*density.args)
    if isinstance(density, sympy.binomial):
        n, k = density.args
        return -sympy.log(n + 1) - _betaln(n - k + 1, k + 1)
    return sympy.log(density)
