"""Exact causal effect analysis: recursive Shapley values and identification, as SymPy formulas.

Names are imported on first use, so that the command line starts without loading SymPy.
"""

import importlib
from typing import TYPE_CHECKING

from symrsv.errors import (
    Error,
    InvalidGraph,
    ModelError,
    NoClosedForm,
    NotApplicable,
    NotIdentifiable,
    TooLarge,
    UndefinedValue,
)

_HOMES = {
    "symrsv.identification": "Diagram Identification Joint MAG P PAG Q identify",
    "symrsv.formats.graphs": "read_graph",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}


def __getattr__(name: str) -> object:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'symrsv' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOME_OF[name]), name)
