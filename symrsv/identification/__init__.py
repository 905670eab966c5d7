"""Causal effects from a graph and the observed distribution.

``graphs`` and ``kinds`` hold the public graph classes and ``result`` the function ``identify``. Beneath them,
``structure``, ``equivalence``, ``confounding`` and ``algorithms`` decide what is identifiable; ``estimands``
and ``formulas`` find a short formula; ``terms``, ``notation`` and ``steps`` write it in SymPy; ``joint`` and
``evaluation`` give it a value.
"""

from symrsv.identification.joint import Joint
from symrsv.identification.result import Identification, identify
from symrsv.identification.terms import P, Q

__all__ = ["Identification", "Joint", "P", "Q", "identify"]
