"""Exact causal effect analysis: recursive Shapley values and identification, as SymPy formulas.

Names are imported on first use, so that the command line starts without loading SymPy.
"""

import importlib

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

__version__ = "0.1.0"

_HOMES = {
    "model.model": "Model",
    "model.problem": "Quantile",
    "symbols": "Bernoulli Binomial Categorical DiscreteUniform Exponential Gamma LogNormal Normal Phi "
    "Poisson Uniform switch",
    "flow": "Flow",
    "exact.api": "counterfactual path_values plan rsv",
    "teaching": "game monomials",
    "sampling": "estimate samples_needed",
    "comparison": "compare",
    "theorems": "generic verify",
    "delta": "delta_method",
    "identification": "Diagram Identification Joint MAG P PAG Q identify",
    "formats.graphs": "read_graph",
    "attribution": "attribute",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}
_MODULES = ("effects", "examples")

__all__ = [
    "Error",
    "InvalidGraph",
    "ModelError",
    "NoClosedForm",
    "NotApplicable",
    "NotIdentifiable",
    "TooLarge",
    "UndefinedValue",
]
__all__ += [*_HOME_OF, *_MODULES]


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return importlib.import_module(f"symrsv.{name}")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'symrsv' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"symrsv.{_HOME_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
