"""Proofs and counterexamples for the user's own claims.

A claim is a relation such as ``flow["X", "M"] > 0``. `reading` turns it into one scalar, the gap between its
sides, and the signs that the gap may have. `deciding` then looks for a counterexample (`search`) and for a
proof (`arguments`). `verify` goes through the same steps for the theorems of the paper.
"""

from symrsv.analysis.claims.api import prove
from symrsv.analysis.claims.graphs import dags, prove_for_graphs
from symrsv.analysis.claims.verdict import Verdict

__all__ = ["Verdict", "dags", "prove", "prove_for_graphs"]
