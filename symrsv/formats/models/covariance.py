"""Correlated normal noise as equations, by factorising its covariance matrix as L D Lᵀ.

The nodes take turns. Each draws what is left of its variance, and passes part of that draw on to the later
nodes that covary with it. With variances ``v`` and ``w`` and covariance ``c``::

    noise(a) = Normal(0, sqrt(v))
    a = ... + noise(a)
    b = ... + c/v*noise(a) + Normal(0, sqrt(w - c*c/v))

The draw has a node of its own, so that no path leads from ``a`` to ``b``.
"""

from collections.abc import Callable, Mapping
from itertools import combinations_with_replacement

from symrsv.core.terms import ZERO, Apply, Draw, Term, apply, walk
from symrsv.errors import TooLarge

MAX_CORRELATED = 60
_MOST_INLINE_PARTS = 25  # Each turn would otherwise quadruple the entries' length.


def correlated_noise(
    matrix: Mapping[str, Mapping[str, Term]], known: Mapping[str, Term], new_node: Callable[[str, Term], Term]
) -> dict[str, list[Term]]:
    """The addends that give each node its noise.

    ``matrix`` is symmetric, and may leave out zeros off its diagonal. ``known`` has the whole noise of some
    nodes, on which the others' is conditioned. ``new_node(name, equation)`` adds a node and names it.
    """
    left = {node: dict(row) for node, row in matrix.items()}
    addends: dict[str, list[Term]] = {node: [] for node in matrix}
    for node in [*known, *(node for node in matrix if node not in known)]:
        row = left.pop(node)
        variance = row.pop(node)
        if len(row) > MAX_CORRELATED:
            raise TooLarge(
                f"The noise of {node} is tied to over {MAX_CORRELATED} others. Use a latent variable."
            )
        noise: Term = Draw("Normal", (ZERO, Apply("sqrt", (variance,))))
        if node in known:
            noise = apply("+", known[node], *(apply("neg", addend) for addend in addends[node]))
        if row:
            noise = new_node(f"noise({node})", noise)
        addends[node].append(noise)
        per_variance = apply("inv", variance)
        for other, covariance in row.items():
            addends[other].append(apply("*", covariance, per_variance, noise))
            del left[other][node]
        for one, other in combinations_with_replacement(row, 2):
            explained = apply("neg", apply("*", row[one], row[other], per_variance))
            rest = apply("+", left[one][other], explained) if other in left[one] else explained
            if sum(1 for _ in walk(rest)) > _MOST_INLINE_PARTS:
                rest = new_node(f"cov({one}, {other} | {node})", rest)
            left[one][other] = left[other][one] = rest
    return {node: terms for node, terms in addends.items() if node not in known}
