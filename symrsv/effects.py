"""The other ways to split an effect, under the name by which users import them."""

from symrsv.analysis.effects import (
    NaturalEffects,
    k_way,
    natural,
    path_coefficients,
    path_specific,
    responsibility,
    selection_gradient,
)

__all__ = [
    "NaturalEffects",
    "k_way",
    "natural",
    "path_coefficients",
    "path_specific",
    "responsibility",
    "selection_gradient",
]
