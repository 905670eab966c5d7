"""The exact methods, each in a module or a folder of its own. `symrsv.exact.solvers` gives them one
interface."""

from typing import TYPE_CHECKING, NamedTuple

from symrsv.model.problem import Edge

if TYPE_CHECKING:
    from symrsv.exact.algebra.polynomial import Scalar

HUGE = 10**40
"""Bounds on a method's work stop growing here, far past any budget, so that they stay quick to compute."""


class Solution(NamedTuple):
    edges: "dict[Edge, Scalar]"
    """The edges' values, the root's among them. An edge left out carries 0."""
    before: "Scalar"
    """y with no edge active."""
