"""Bound an effect, and each edge's flow, where a diagram and discrete data do not determine them."""

import argparse

from symrsv.cli.graph_options import add_change_arguments, load_graph, read_change_call, read_state
from symrsv.cli.options import add_format_argument, assignments
from symrsv.errors import Error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_change_arguments(parser)
    parser.add_argument(
        "--states",
        action="append",
        default=[],
        metavar="Z=3",
        help="a node's number of states, or the states themselves as in X=no,yes",
    )
    parser.add_argument(
        "--constraints", action="store_true", help="also list what the diagram implies for the data"
    )
    add_format_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    from symrsv.display.table import render
    from symrsv.identification.bounds import bounds
    from symrsv.identification.bounds.layouts import informative_nodes

    if arguments.constraints and arguments.format != "table":
        raise Error("--constraints prints plain text. Leave out --format.")
    graph = load_graph(arguments)
    call, state = read_change_call(arguments, lambda outcome: graph.named(informative_nodes(graph, outcome)))
    states = {
        name: int(text) if text.isdecimal() else [read_state(part) for part in text.split(",")]
        for name, text in assignments(arguments.states, "--states", "Z=3").items()
    }
    result = bounds(graph, *call, states=states, state=state)  # type: ignore[arg-type]
    print(render(result, arguments.format))
    if arguments.constraints:
        print("\nConstraints:", *(result.constraints or ["none"]), sep="\n  ")
