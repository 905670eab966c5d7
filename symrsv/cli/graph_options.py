"""The options that the commands on a graph share."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from symrsv.cli.options import add_change_argument, read_change
from symrsv.core.inputs import normalise
from symrsv.errors import Error, InvalidGraph

if TYPE_CHECKING:
    from symrsv.graphs.graph import Graph
    from symrsv.identification.joint import Joint


def add_graph_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "graph",
        metavar="GRAPH",
        help="graph text, Tetrad text, dagitty, DOT, GML, GraphML, a matrix, or example:NAME",
    )
    parser.add_argument(
        "--kind",
        choices=["diagram", "cpdag", "mag", "pag"],
        type=str.lower,
        help="where the file cannot tell",
    )
    parser.add_argument(
        "--coding",
        choices=["causal-learn", "pcalg", "amat.pag", "amat.cpdag"],
        type=str.lower,
        help="of a matrix that cannot tell",
    )
    parser.add_argument(
        "--hidden", metavar="U", action="append", help="nodes of a diagram that are not observed"
    )
    parser.add_argument("--repair", action="store_true", help="correct an invalid PAG's marks, and say which")


def load_graph(arguments: argparse.Namespace) -> Graph:
    from symrsv.formats.graphs.reading import read_graph
    from symrsv.graphs.ancestral import PAG
    from symrsv.graphs.kinds import Diagram
    from symrsv.graphs.listing import edge_text

    graph = read_graph(arguments.graph, arguments.kind, arguments.coding)
    if arguments.hidden:
        if not isinstance(graph, Diagram):
            raise InvalidGraph(f"A {graph.title} has only observed nodes. Leave out --hidden.")
        return graph.hide(read_names(arguments.hidden, graph))
    if not (arguments.repair and isinstance(graph, PAG)):
        return graph
    for old, new in graph.repairs():
        print(f"symrsv: repaired {edge_text(old)} to {edge_text(new)}", file=sys.stderr)
    return graph.to_mag().to_pag()


def read_names(words: list[str] | None, graph: Graph) -> list[str]:
    """The names in a flag's values. A comma splits a value unless the whole of it names a node."""
    nodes = set(graph.nodes)
    parts = [
        part.strip()
        for word in map(normalise, words or [])
        for part in ([word] if word in nodes else word.split(","))
    ]
    return [part if part in nodes else part.strip("`") for part in parts]


def add_nodes_argument(
    parser: argparse.ArgumentParser, flag: str, name: str, meaning: str, required: bool = False
) -> None:
    advice = "split several by commas, or repeat the flag"
    parser.add_argument(
        flag, metavar=name, action="append", required=required, help=f"the nodes {meaning}; {advice}"
    )


def add_change_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_arguments(parser)
    parser.add_argument("data", metavar="DATA.csv", nargs="?", help="one column a node; without it, formulas")
    add_change_argument(parser)
    parser.add_argument("--outcome", metavar="Y", required=True)
    parser.add_argument(
        "--state", metavar="Yes", help="explain the probability that the outcome has this state"
    )


def read_change_call(
    arguments: argparse.Namespace, columns: Callable[[str], Iterable[str]]
) -> tuple[tuple[Joint | None, dict[str, str], dict[str, str], str], str | None]:
    """The (joint, background, foreground, outcome) and the state. ``columns`` are those an outcome needs."""
    from symrsv.formats.data import read_data
    from symrsv.identification.joint import Joint

    if not arguments.change:
        raise Error("Say which sources change, as in --change X=0:1.")
    outcome = normalise(arguments.outcome)
    background, foreground = (
        {name: read_state(state) for name, state in side.items()} for side in read_change(arguments.change)
    )
    joint = Joint.from_data(read_data(arguments.data, sorted(columns(outcome)))) if arguments.data else None
    return (joint, background, foreground, outcome), arguments.state and read_state(arguments.state)


def read_state(text: str) -> str:
    return normalise(text).strip().strip('"')
