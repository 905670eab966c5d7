"""One module a method. Each has ``solve(problem, evaluator)``, which returns a `Solution`."""

from typing import NamedTuple

from symrsv.exact.algebra.polynomial import Scalar
from symrsv.model.problem import Edge


class Solution(NamedTuple):
    edges: dict[Edge, Scalar]
    """The edges' values, the root's among them. An edge left out carries 0."""
    before: Scalar
    """y with no edge active."""
