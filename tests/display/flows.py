"""Flows built by hand, so that these tests need no method."""

import sympy

from symrsv.model.edge_values import StandardErrors
from symrsv.model.flow import Flow
from symrsv.model.question import Outline

ODD_NAMES = ["R&D <b> 50%", "a_b $x$", "=1+1", "@SUM(A1)", "*{#}\\x^~", '[a], "b"', "α--β", "<script>é"]
a, b, c, d = sympy.symbols("a b c d")


def triangle(indirect, direct, names="XMY", *, total=None, error=None, kind="Monte Carlo", **outline):
    """X -> M -> Y and X -> Y, from an outcome of 0."""
    x, m, y = names
    indirect, direct = (v if isinstance(v, float) else sympy.sympify(v) for v in (indirect, direct))
    edges = {(x, m): indirect, (x, y): direct, (m, y): indirect}
    total = indirect + direct if total is None else total
    nodes = {x: total, m: indirect, y: total}
    outline = Outline(y, {x: ("0", "1")}, (x, m, y), tuple(edges), **{"parameters": ("a",)} | outline)
    stderr = error and StandardErrors(
        outline, dict.fromkeys(edges, error), dict.fromkeys(nodes, error), error, kind
    )
    before = 0.0 if isinstance(total, float) else sympy.S.Zero
    return Flow(outline, edges, nodes, total, before, total, "paths", stderr, error and 10_000)


def fan(values):
    """One source for each value, straight into Y."""
    nodes = {f"X{number}": sympy.sympify(value) for number, value in enumerate(values)}
    edges = {(name, "Y"): value for name, value in nodes.items()}
    total = sympy.Add(*nodes.values())
    outline = Outline("Y", dict.fromkeys(nodes, ("0", "1")), (*nodes, "Y"), tuple(edges))
    return Flow(outline, edges, nodes | {"Y": total}, total, sympy.S.Zero, total, "linear")
