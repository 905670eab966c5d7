"""Recursive Shapley values from a graph and the observed distribution, with no equations.

The sources' game needs only E[Y | do(sources)], which identification gives. A source's own game sends its
foreground down some of its edges and its background down the rest; the data determine that unless two of its
children share a c-component (Shpitser's recanting district criterion, 2013). A split further down involves a
mediator's values in two worlds at once, which no data show, so only conservation can settle it.
"""

from symrsv.identification.attribution.api import attribute

__all__ = ["attribute"]
