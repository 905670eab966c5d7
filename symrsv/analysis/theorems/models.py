"""The most general model of a kind on a graph."""

from itertools import combinations
from typing import TYPE_CHECKING

from symrsv.core.inputs import suggestion
from symrsv.core.names import name_of
from symrsv.core.terms import Call, Name, apply
from symrsv.errors import ModelError, TooLarge
from symrsv.graphs.kinds import Diagram
from symrsv.model.call import Key, checks_keywords
from symrsv.model.model import Model
from symrsv.model.statements import Statements

if TYPE_CHECKING:
    import networkx as nx

KINDS = ("linear", "interactions", "functions")
MAX_TERMS = 1_000_000


@checks_keywords
def generic(graph: "nx.DiGraph | Diagram", kind: str, outcome: Key | None = None) -> Model:
    """The most general model on a graph: it has a symbol wherever a model of that kind has a choice.

    By default, each node X without parents changes from the symbol ``X_0`` to ``X_1``.

    Parameters
    ----------
    graph : networkx.DiGraph, or Diagram without ``<->``
        Nodes without an edge are left out.
    kind : {"linear", "interactions", "functions"}
        ``"linear"`` gives each edge X -> Y a coefficient ``a_Y_X``. ``"interactions"`` adds ``a_Y_X_M`` times
        X*M for each two parents (Appendix F). ``"functions"`` makes each node an undefined function ``f_Y``.
    outcome : str, optional
        The outcome, where the graph has several nodes without children.

    Examples
    --------
    >>> sr.generic(sr.Diagram("X -> M; M -> Y; X -> Y"), "functions").equations["Y"]
    f_Y(M, X)
    """
    check_kind(kind)
    parents = _parents(graph)
    widest = 2 if kind == "interactions" else 1
    if sum(len(reads) ** widest for reads in parents.values()) > MAX_TERMS * widest:
        raise TooLarge(f"The generic model would pass the limit of {MAX_TERMS:,} terms. Use a smaller graph.")
    statements, taken = Statements(), set(parents)

    def fresh(declared: set[str], *parts: str) -> str:
        name = "_".join(parts)
        while name in taken:
            name += "_"
        taken.add(name)
        declared.add(name)
        return name

    def parameter(*parts: str) -> Name:
        return Name(fresh(statements.parameters, *parts))

    for node, reads in parents.items():
        if not reads:
            stem = "x" * node[0].isdigit() + node  # in a formula, 1_0 would read as a number
            statements.changes[node] = parameter(stem, "0"), parameter(stem, "1")
        elif kind == "functions":
            statements.definitions[node] = Call(fresh(statements.functions, "f", node), (*map(Name, reads),))
        else:
            products = [chosen for size in range(widest) for chosen in combinations(reads, size + 1)]
            terms = [apply("*", parameter("a", node, *chosen), *map(Name, chosen)) for chosen in products]
            statements.definitions[node] = apply("+", *terms)
    return Model(statements, None if outcome is None else str(outcome))


def check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise ModelError(
            f"The kind is one of {', '.join(KINDS)}, not {kind!r}.{suggestion(str(kind), KINDS)}"
        )


def _parents(graph: "nx.DiGraph | Diagram") -> dict[str, list[str]]:
    """By name, for the nodes that have an edge."""
    import networkx as nx

    if isinstance(graph, Diagram):
        for start, marks, end in graph.edges:
            if marks == "<->":
                raise ModelError(f"{start} <-> {end} has no equation. Draw their hidden cause as a node.")
        directed = nx.DiGraph()
        directed.add_nodes_from(graph.nodes)
        directed.add_edges_from((start, end) for start, _, end in graph.edges)
        graph = directed
    if not isinstance(graph, nx.DiGraph) or not graph.number_of_edges():
        raise ModelError(
            "Give a Diagram or a networkx.DiGraph with an edge, such as nx.DiGraph([('X', 'Y')])."
        )
    parents: dict[str, list[str]] = {}
    for node in filter(graph.degree, graph):
        name = name_of(str(node))
        if name in parents:
            raise ModelError(f"Two nodes are both written {name}. Rename one.")
        parents[name] = [name_of(str(parent)) for parent in graph.predecessors(node)]
    return parents
