"""Split an effect over the edges that a graph and discrete data determine, with no equations."""

import argparse

from symrsv.cli.commands.identify import add_graph_arguments, load_graph
from symrsv.cli.options import add_change_argument, add_format_argument, read_change
from symrsv.core.inputs import normalise
from symrsv.errors import Error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_arguments(parser)
    parser.add_argument("data", metavar="DATA.csv", nargs="?", help="one column a node; without it, formulas")
    add_change_argument(parser)
    parser.add_argument("--outcome", metavar="Y", required=True)
    parser.add_argument(
        "--bootstrap", type=int, default=200, metavar="N", help="resamples (default 200), or 0"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the resamples")
    add_format_argument(parser)
    parser.add_argument("--plot", metavar="FILE", help="also draw the flow")


def run(arguments: argparse.Namespace) -> None:
    from symrsv.display.table import render
    from symrsv.formats.data import read_data
    from symrsv.identification import Joint
    from symrsv.identification.attribution import attribute

    if not arguments.change:
        raise Error("Say which sources change, as in --change X=0:1.")
    graph, outcome = load_graph(arguments), normalise(arguments.outcome)
    background, foreground = (
        {name: normalise(state).strip('"') for name, state in side.items()}
        for side in read_change(arguments.change)
    )
    joint = None
    if arguments.data:
        # No formula reads a variable that is not above the outcome.
        joint = Joint.from_data(read_data(arguments.data, sorted(graph.possible_ancestors(outcome))))
    flow = attribute(
        graph, joint, background, foreground, outcome, bootstrap=arguments.bootstrap, seed=arguments.seed
    )
    if arguments.plot:
        flow.plot(arguments.plot)
    print(render(flow, arguments.format))
