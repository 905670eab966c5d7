"""Split an effect over the edges that a graph and discrete data determine, with no equations."""

import argparse

from symrsv.cli.graph_options import add_change_arguments, load_graph, read_change_call
from symrsv.cli.options import add_format_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_change_arguments(parser)
    parser.add_argument(
        "--bootstrap", type=int, default=200, metavar="N", help="resamples (default 200), or 0"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the resamples")
    add_format_argument(parser)
    parser.add_argument("--plot", metavar="FILE", help="also draw the flow")


def run(arguments: argparse.Namespace) -> None:
    from symrsv.display.table import render
    from symrsv.identification.attribution import attribute

    graph = load_graph(arguments)
    # No formula reads a variable that is not above the outcome.
    call, state = read_change_call(arguments, graph.possible_ancestors)
    flow = attribute(graph, *call, state=state, bootstrap=arguments.bootstrap, seed=arguments.seed)
    if arguments.plot:
        flow.plot(arguments.plot)
    print(render(flow, arguments.format))
