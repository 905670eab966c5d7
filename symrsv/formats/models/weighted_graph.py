"""Linear models from weighted networkx graphs."""

import networkx as nx

from symrsv.core.names import name_of
from symrsv.core.terms import Draw, Label, Name, Term, apply, names, walk
from symrsv.errors import ModelError
from symrsv.model.objects import statements_of
from symrsv.model.statements import Statements
from symrsv.model.values import ValueReader


def weighted_statements(graph: nx.DiGraph, weight: str) -> Statements:
    """Each node with parents is their weighted sum. A weight is a number, a SymPy expression or text."""
    if not isinstance(graph, nx.DiGraph):
        raise ModelError(
            f"Expected a networkx.DiGraph, whose edges go from cause to effect, not {type(graph).__name__}."
        )
    if not graph.number_of_edges():
        raise ModelError("The graph has no edge. Add one, such as graph.add_edge('X', 'Y', weight=2).")
    nodes: dict[str, object] = {}
    for node in graph:
        if nodes.setdefault(_name(node), node) is not node:
            raise ModelError(f"Two nodes are both written {_name(node)}. Rename one.")
    name = {node: text for text, node in nodes.items()}

    reader = ValueReader()
    addends: dict[str, list[Term]] = {}
    parameters = {name[node] for node in graph if graph.out_degree(node) and not graph.in_degree(node)}
    for start, end, attributes in graph.edges(data=True):
        edge = f"{name[start]} -> {name[end]}"
        if weight not in attributes:
            raise ModelError(f"The edge {edge} has no {weight!r}. Give it one, or name another with weight=.")
        term = reader.term(attributes[weight], f"The weight of {edge}")
        if any(isinstance(part, Draw | Label) for part in walk(term)) or nodes.keys() & names(term):
            raise ModelError(
                f"The weight of {edge} reads a node, noise or a category. Use a number or parameters."
            )
        parameters.update(names(term))
        addends.setdefault(name[end], []).append(apply("*", term, Name(name[start])))

    statements = statements_of({node: apply("+", *terms) for node, terms in addends.items()}, reader)
    statements.parameters = parameters
    return statements


def _name(node: object) -> str:
    return name_of(str(node))
