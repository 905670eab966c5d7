"""The range that a diagram and data leave for an effect, or for an edge's flow, that they do not determine.

In ``X -> Y; X <-> Y`` with two states a node, each individual has a *response type*: a value of X, and one of
the four functions from X to Y. A type shows up in the data in one way, and has one effect. The population is
some mixture of the eight types, so its data and its effect are the same mixture of theirs. The bounds are the
least and the greatest effect among the mixtures that give the observed data:

    -P(X=0,Y=1) - P(X=1,Y=0)  <=  effect  <=  P(X=0,Y=0) + P(X=1,Y=1)

With numbers that is a linear program (Balke and Pearl 1997). Without, the bounds are the facets of the convex
hull of the types. An edge's recursive Shapley value is a mean over individuals too, so the same holds for it.

``layouts`` decides which nodes get types, ``responses`` lists the types, ``mixtures`` solves the linear
programs, ``facets`` finds the hull, and ``numbers`` and ``formulas`` turn those into bounds.
"""

from symrsv.identification.bounds.api import Bounds, bounds

__all__ = ["Bounds", "bounds"]
