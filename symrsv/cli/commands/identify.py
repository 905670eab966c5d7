"""Find the formula of a causal effect from a diagram, a MAG or a PAG."""

from __future__ import annotations

import argparse
import json
import sys
from typing import TYPE_CHECKING

from symrsv.core.inputs import normalise
from symrsv.errors import InvalidGraph, TooLarge

if TYPE_CHECKING:
    from symrsv.graphs.graph import Graph
    from symrsv.identification import Identification


def add_graph_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "graph", metavar="GRAPH", help="graph text, Tetrad text, dagitty, DOT, a matrix, or example:NAME"
    )
    parser.add_argument(
        "--kind", choices=["diagram", "mag", "pag"], type=str.lower, help="where the file cannot tell"
    )
    parser.add_argument(
        "--coding", choices=["causal-learn", "pcalg"], type=str.lower, help="of a matrix that cannot tell"
    )
    parser.add_argument(
        "--hidden", metavar="U", action="append", help="nodes of a diagram that are not observed"
    )
    parser.add_argument("--repair", action="store_true", help="correct an invalid PAG's marks, and say which")


def load_graph(arguments: argparse.Namespace) -> Graph:
    from symrsv.formats.graphs.reading import read_graph
    from symrsv.graphs.kinds import PAG, Diagram
    from symrsv.graphs.listing import edge_text

    graph = read_graph(arguments.graph, arguments.kind, arguments.coding)
    if arguments.hidden:
        if not isinstance(graph, Diagram):
            raise InvalidGraph(f"A {graph.title} has only observed nodes. Leave out --hidden.")
        return graph.hide(_names(arguments.hidden, graph))
    if not (arguments.repair and isinstance(graph, PAG)):
        return graph
    for old, new in graph.repairs():
        print(f"symrsv: repaired {edge_text(old)} to {edge_text(new)}", file=sys.stderr)
    return graph.to_mag().to_pag()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for flag, name, meaning in (
        ("--do", "X", "to set"),
        ("--outcome", "Y", "to predict"),
        ("--given", "Z", "observed"),
    ):
        parser.add_argument(
            flag,
            metavar=name,
            action="append",
            required=flag != "--given",
            help=f"the nodes {meaning}; split several by commas, or repeat the flag",
        )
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
        graph, *(_names(words, graph) for words in (arguments.do, arguments.outcome, arguments.given))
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


def _names(words: list[str] | None, graph: Graph) -> list[str]:
    """The names in a flag's values. A comma splits a value unless the whole of it names a node."""
    nodes = set(graph.nodes)
    parts = [
        part.strip()
        for word in map(normalise, words or [])
        for part in ([word] if word in nodes else word.split(","))
    ]
    return [part if part in nodes else part.strip("`") for part in parts]


def _counterexample(result: Identification) -> Graph | None:
    if result.identifiable or result.graph.kind in ("diagram", "cpdag"):
        return None
    try:
        return result.counterexample()
    except TooLarge:
        return None
