"""Checks of the axioms and theorems of Singal and Michailidis, on one model or on all models of a graph.

`models` builds the most general model on a graph. `report` runs the checks, `axioms` has those of Definition
3, and `judge` decides each equality: by reducing a difference to 0, or by finding values at which it is not
0.
"""

from symrsv.analysis.theorems.models import generic
from symrsv.analysis.theorems.report import Report, verify

__all__ = ["Report", "generic", "verify"]
