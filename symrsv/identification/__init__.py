"""Causal effects from a graph and the observed distribution.

``result`` holds the function ``identify``. Beneath it, ``algorithms`` and ``exchange`` decide what is
identifiable; ``estimands`` and ``formulas`` find a short formula; ``terms``, ``notation``, ``steps`` and
``typesetting`` write it; ``joint``, ``rows``, ``grids`` and ``evaluation`` give it a value. ``attribution``
splits an effect over the edges, and ``bounds`` gives intervals for what is left open.
"""

from symrsv.identification.joint import Joint
from symrsv.identification.result import Identification, identify
from symrsv.identification.terms import P, Q

__all__ = ["Identification", "Joint", "P", "Q", "identify"]
