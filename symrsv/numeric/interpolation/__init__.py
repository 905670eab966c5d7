"""The interpolating sweep: recursive Shapley values of deep and wide smooth models.

Sampling pays 2^k for a path through k games, and the exact value sweep needs values that repeat. Neither can
follow capital through 80 periods of a growth model. But in every mixed world, capital is one number, and the
outcome is a smooth function of it. So a dozen of its values can stand for all the others, by interpolation.

`sweep` does that for any narrow model, on the exact value sweep's schedule: `program` runs the schedule on
arrays, `futures` and `skeleton` choose the states to keep, and `tokens` plays the games on them. `formula` is
quicker where each node is read once. `api` repeats either at finer levels, and `runs` states the error from
their differences.
"""

from symrsv.numeric.interpolation.api import interpolate
from symrsv.numeric.interpolation.runs import Interpolated

__all__ = ["Interpolated", "interpolate"]
