"""List the sets to adjust for, to estimate an effect, and any instruments."""

import argparse
import json
from itertools import islice

from symrsv.cli.graph_options import add_graph_arguments, add_nodes_argument, load_graph, read_names
from symrsv.errors import Error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_nodes_argument(parser, "--do", "X", "to set", required=True)
    add_nodes_argument(parser, "--outcome", "Y", "to predict", required=True)
    add_graph_arguments(parser)
    parser.add_argument("--sets", choices=["minimal", "all", "optimal"], default="minimal")
    parser.add_argument("--limit", type=int, default=100, metavar="N", help="sets to list (default 100)")
    parser.add_argument("--format", choices=["text", "json"], default="text")


def run(arguments: argparse.Namespace) -> None:
    from symrsv.graphs.listing import quoted

    if not 0 < arguments.limit <= 10**9:
        raise Error("--limit is a number of sets, from 1 to a billion.")
    graph = load_graph(arguments)
    treatment, outcome = read_names(arguments.do, graph), read_names(arguments.outcome, graph)
    found = graph.adjustment_sets(treatment, outcome, arguments.sets)
    sets = [graph.named(graph.mask(nodes)) for nodes in islice(found, arguments.limit)]
    has_more = next(found, None) is not None
    instruments = {}
    if graph.kind == "diagram" and len(treatment) == len(outcome) == 1:
        instruments = {
            name: graph.named(graph.mask(given))
            for name, given in graph.instruments(treatment, outcome).items()
        }
    if arguments.format == "json":
        answer = {"kind": graph.kind, "sets": sets, "has_more": has_more, "instruments": instruments}
        print(json.dumps(answer, indent=2))
        return

    def joined(names: list[str]) -> str:
        return ", ".join(map(quoted, names))

    effect = f"the effect of {joined(treatment)} on {joined(outcome)} in this {graph.title}"
    if sets:
        print(f"{arguments.sets.capitalize()} adjustment sets for {effect}:")
        print(*(f"  {{{joined(nodes)}}}" for nodes in sets), sep="\n")
    else:
        kind = "optimal " * (arguments.sets == "optimal")
        print(
            f"There is no {kind}adjustment set for {effect}. `symrsv identify` looks for any other formula."
        )
    if has_more:
        print("  ... (--limit lists more)")
    for name, given in instruments.items():
        print(f"{quoted(name)} is an instrument" + f" given {joined(given)}" * bool(given) + ".")
