"""What a model says, with every family written out, before it is checked as a whole."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Protocol

import sympy

from symrsv.core.assumptions import Assumption
from symrsv.core.terms import Term
from symrsv.errors import ModelError
from symrsv.model.tokens import Source


class Origin(Protocol):
    """Another tool's text, whose equations depend on which names a call gives values to."""

    def completed(self, parameters: Collection[str], columns: Collection[str]) -> "Statements | None":
        """The statements for a call with these parameters and columns, or None if they stay the same."""


@dataclass
class Statements:
    """Every reader of models, of text or of objects, fills in one of these."""

    source: Source = Source("")
    definitions: dict[str, Term] = field(default_factory=dict)
    """Equations and default values."""
    changes: dict[str, tuple[Term, Term]] = field(default_factory=dict)
    functions: set[str] = field(default_factory=set)
    """The functions that are not built in."""
    parameters: set[str] = field(default_factory=set)
    """The names that are declared to be parameters, and so are no typos."""
    outcome: str | None = None
    offsets: dict[str, int] = field(default_factory=dict)
    """Where each name is defined, or else first used."""
    decimals: bool = False
    assumptions: dict[str, Assumption] = field(default_factory=dict)

    sizes: dict[str, int] = field(default_factory=dict)
    families: set[str] = field(default_factory=set)
    """Those with an equation or a list of values, so that a member with neither is a mistake."""
    written: list[tuple[str, str]] = field(default_factory=list)
    """Where there are families, the kind and the text of each statement."""

    symbols: dict[str, sympy.Expr] = field(default_factory=dict)
    """The user's own SymPy symbols, by name."""
    classes: dict[str, sympy.FunctionClass] = field(default_factory=dict)
    """The user's own SymPy functions, by name."""
    estimated: set[str] = field(default_factory=set)
    """The parameters that stand for estimates."""
    origin: Origin | None = None

    def error(self, message: str, name: str) -> ModelError:
        return self.source.error(message, self.offsets.get(name))
