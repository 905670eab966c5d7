"""A draw as it stands in a SymPy equation."""

from typing import TYPE_CHECKING, ClassVar
from uuid import uuid4

import sympy
from sympy.printing.printer import Printer

from symrsv.errors import ModelError

if TYPE_CHECKING:
    from symrsv.core.distributions.definition import Distribution


class Noise(sympy.Function):
    """A draw in a SymPy equation. Its last argument is a tag, so that SymPy never merges two calls."""

    definition: ClassVar["Distribution"]

    def __new__(cls, *args: object, **options: object) -> "Noise":
        if not (args and isinstance(args[-1], _Tag)):
            if fault := cls.definition.arity_fault(len(args)):
                raise ModelError(fault)
            if any(isinstance(arg, str) for arg in args):
                raise ModelError(f"Give {cls.__name__} numbers or SymPy expressions, not text.")
            args = (*args, _Tag())
        return super().__new__(cls, *args, evaluate=False)

    def _sympystr(self, printer: Printer) -> str:
        return f"{type(self).__name__}({printer.stringify(self.args[:-1], ', ')})"

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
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
