"""All small graphs, and a claim tried on the most general model on each."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import chain, permutations, product
from numbers import Integral
from typing import TYPE_CHECKING, TypeAlias

from symrsv.analysis.claims.api import Claims, prove
from symrsv.analysis.claims.verdict import Verdict
from symrsv.analysis.theorems.models import check_kind, generic
from symrsv.core.budget import DEFAULT_SECONDS
from symrsv.core.executors import results_in_order
from symrsv.core.progress import QUIET_SECONDS, is_watched
from symrsv.errors import ModelError, TooLarge
from symrsv.model.call import checks_keywords
from symrsv.model.model import Model

if TYPE_CHECKING:
    import networkx as nx

Shape: TypeAlias = tuple[int, ...]
"""Each node's children as a bit mask. Node 0 is the sink, and children come before their parents."""

MOST_NODES = 7
"""There are 138,101 graphs of seven nodes, and over ten million of eight."""
_AT_ONCE = 64


def dags(n: int) -> "list[nx.DiGraph]":
    """Each directed acyclic graph on ``n`` nodes that has one sink, once up to isomorphism.

    Parameters
    ----------
    n : int
        The number of nodes, from 2 to 7.

    Returns
    -------
    list of networkx.DiGraph
        Those with the fewest edges come first. The sink is ``"Y"``, and the other nodes are ``"A"``, ``"B"``
        and so on, each after its parents.

    Examples
    --------
    >>> [len(sr.dags(n)) for n in range(2, 6)]
    [1, 3, 16, 164]
    >>> list(sr.dags(3)[-1].edges)
    [('A', 'B'), ('A', 'Y'), ('B', 'Y')]
    """
    _check_size(n)
    return [*map(_graph, _shapes(int(n)))]


def _check_size(nodes: object) -> None:
    if not isinstance(nodes, Integral) or int(nodes) < 2:
        raise ModelError(f"The number of nodes is a whole number from 2 up, not {nodes!r}.")
    if int(nodes) > MOST_NODES:
        raise TooLarge(f"There are millions of graphs on {nodes} nodes. The limit is {MOST_NODES} nodes.")


@cache
def _shapes(size: int) -> list[Shape]:
    """Taking a source away leaves such a graph, so each comes from a smaller one and a new source."""
    if size == 1:
        return [(0,)]
    found: dict[Shape, Shape] = {}
    for smaller, children in product(_shapes(size - 1), range(1, 1 << size - 1)):
        found.setdefault(_canonical((*smaller, children)), (*smaller, children))
    return sorted(found.values(), key=lambda shape: sum(map(int.bit_count, shape)))


def _canonical(shape: Shape) -> Shape:
    """The same for graphs that differ only in their numbering. Only nodes that look alike need be swapped."""
    nodes = range(len(shape))
    children = [[child for child in nodes if mask >> child & 1] for mask in shape]
    looks: list[tuple[object, ...]] = []
    for node in nodes:
        looks.append(
            (sum(mask >> node & 1 for mask in shape), tuple(sorted(looks[c] for c in children[node])))
        )
    alike = [[node for node in nodes if looks[node] == look] for look in sorted({*looks})]

    def renumbered(order: list[int]) -> Shape:
        return tuple(sum(1 << order.index(child) for child in children[node]) for node in order)

    return min(renumbered([*chain(*groups)]) for groups in product(*map(permutations, alike)))


def _graph(shape: Shape) -> "nx.DiGraph":
    import networkx as nx

    names = ["Y", *reversed("ABCDEF"[: len(shape) - 1])]
    graph, order = nx.DiGraph(), range(len(shape) - 1, -1, -1)
    graph.add_nodes_from(names[node] for node in order)
    graph.add_edges_from((names[node], names[c]) for node in order for c in order if shape[node] >> c & 1)
    return graph


@checks_keywords
def prove_for_graphs(
    claim: Callable[[Model], Claims],
    nodes: int = 5,
    kind: str = "functions",
    *,
    executor: Executor | None = None,
    progress: bool | str = "auto",
    budget: float = DEFAULT_SECONDS,
) -> Verdict:
    """Prove a claim for every model on every small graph, or find the first graph on which it fails.

    Parameters
    ----------
    claim : callable
        Gets the model ``sr.generic(graph, kind)``, and returns what `prove` takes. An empty list skips the
        graph.
    nodes : int, default 5
        The graphs are those of `dags`, from two nodes up to this many.
    kind : {"functions", "interactions", "linear"}, default "functions"
        The kind of equations, as in `generic`.
    executor : concurrent.futures.Executor, optional
        Spreads the graphs over its workers. The verdict is the same.
    progress : bool or "auto", default "auto"
        Whether to show a bar. By default a long run shows one in a terminal or a notebook.
    budget : float, default 60
        About how many seconds of work to allow for the proof on each graph.

    Returns
    -------
    Verdict
        Its ``checked`` counts the graphs, and its ``graph`` is the first on which the claim fails.

    Examples
    --------
    >>> import sympy
    >>> def adds_up(model):
    ...     return sympy.Eq(sum(sr.effects.path_specific(model).values()), sr.rsv(model).total)
    >>> sr.prove_for_graphs(adds_up, nodes=4, kind="linear")
    Proved. The claim holds on all 20 graphs of up to 4 nodes.
    >>> list(sr.prove_for_graphs(adds_up, nodes=4).graph.edges)
    [('A', 'Y'), ('B', 'Y')]
    """
    from tqdm import tqdm

    if not callable(claim):
        raise ModelError(
            "The claim is a function that takes a model and returns a SymPy relation, or a list."
        )
    _check_size(nodes)
    check_kind(kind)
    shapes = [shape for size in range(2, nodes + 1) for shape in _shapes(size)]
    is_shown = is_watched() if progress == "auto" else bool(progress)
    bar = tqdm(
        total=len(shapes),
        unit=" graphs",
        leave=False,
        disable=not is_shown,
        delay=QUIET_SECONDS * (progress == "auto"),
    )
    checked, doubt = 0, None
    tasks = ((claim, kind, budget, shape) for shape in shapes)
    with bar, closing(results_in_order(_on_graph, tasks, executor, _AT_ONCE)) as verdicts:
        for shape, verdict in zip(shapes, verdicts, strict=False):
            bar.update()
            checked += verdict is not None
            if verdict is not None and verdict.result == "refuted":
                return _with_graph(verdict, shape, checked)
            if verdict is not None and verdict.result == "undecided":
                doubt = doubt or (verdict, shape)
    if doubt:
        return _with_graph(*doubt, checked)
    if not checked:
        return Verdict("undecided", "The claim was an empty list on every graph.", checked=0)
    graphs = f"all {checked:,} graphs" if checked > 1 else "the one graph"
    skipped = f", apart from the {len(shapes) - checked:,} that it skips" * (checked < len(shapes))
    return Verdict("proved", f"The claim holds on {graphs} of up to {nodes} nodes{skipped}.", checked=checked)


def _on_graph(claim: Callable[[Model], Claims], kind: str, budget: float, shape: Shape) -> Verdict | None:
    graph = _graph(shape)
    model = generic(graph, kind)
    try:
        claims = claim(model)
        relations = [*claims] if isinstance(claims, Iterable) and not isinstance(claims, str) else [claims]
        return prove(relations, budget=budget) if relations else None
    except TooLarge as refusal:
        return Verdict("undecided", str(refusal))
    except Exception as error:
        error.add_note(f"This was on the graph {_text(graph)}.")
        raise


def _with_graph(verdict: Verdict, shape: Shape, checked: int) -> Verdict:
    graph = _graph(shape)
    return replace(
        verdict, reason=f"On the graph {_text(graph)}:\n{verdict.reason}", checked=checked, graph=graph
    )


def _text(graph: "nx.DiGraph") -> str:
    return "; ".join(f"{start} -> {end}" for start, end in graph.edges)
