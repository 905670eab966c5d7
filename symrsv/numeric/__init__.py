"""Monte Carlo estimates of recursive Shapley values.

`compiler` turns equations into NumPy, and `worlds` evaluates y(E) with them under noise from `sources`.
`tree`, `paths` and `enumeration` are the estimators, `planning` chooses among them, and `runs` samples until
the errors are small enough.
"""

from symrsv.numeric.api import estimate
from symrsv.numeric.bound import samples_needed

__all__ = ["estimate", "samples_needed"]
