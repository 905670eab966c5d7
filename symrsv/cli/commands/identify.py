"""Find the formula of a causal effect from a diagram, a CPDAG, a MAG or a PAG."""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING

from symrsv.cli.graph_options import add_graph_arguments, add_nodes_argument, load_graph, read_names
from symrsv.errors import TooLarge

if TYPE_CHECKING:
    from symrsv.graphs.graph import Graph
    from symrsv.identification import Identification


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_nodes_argument(parser, "--do", "X", "to set", required=True)
    add_nodes_argument(parser, "--outcome", "Y", "to predict", required=True)
    add_nodes_argument(parser, "--given", "Z", "observed")
    add_graph_arguments(parser)
    parser.add_argument("--steps", action="store_true", help="show the derivation")
    parser.add_argument("--format", choices=["text", "json", "latex"], default="text")
    parser.add_argument("--plot", metavar="FILE", help="also draw the graph")


def run(arguments: argparse.Namespace) -> None:
    from symrsv.identification import identify

    graph = load_graph(arguments)
    if arguments.plot:
        graph.plot(arguments.plot)  # First, since a picture helps most with a graph that is then refused.
    result = identify(
        graph, *(read_names(words, graph) for words in (arguments.do, arguments.outcome, arguments.given))
    )
    steps = result.steps if arguments.steps else []
    if arguments.format == "latex":
        print(*(step.latex() for step in steps), rf"\[{result.latex()}\]", sep="\n\n")
        return
    diagram = _counterexample(result)
    if arguments.format == "json":
        answer = result.to_dict(arguments.steps) | {"counterexample": diagram and diagram.edges}
        print(json.dumps(answer, indent=2))
        return
    if steps:
        print(*(f"{number}. {step}" for number, step in enumerate(steps, 1)), sep="\n", end="\n\n")
    print(result)
    if diagram:
        print("It is not identifiable in this diagram of the class:", *str(diagram).split("\n"), sep="\n  ")


def _counterexample(result: Identification) -> Graph | None:
    if result.identifiable or result.graph.kind in ("diagram", "cpdag"):
        return None
    try:
        return result.counterexample()
    except TooLarge:
        return None
