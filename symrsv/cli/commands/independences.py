"""List the independences that a graph implies, or say whether two nodes are separated."""

import argparse
import json

from symrsv.cli.graph_options import add_graph_arguments, add_nodes_argument, load_graph, read_names
from symrsv.errors import Error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_arguments(parser)
    parser.add_argument("--between", nargs=2, metavar=("A", "B"), help="ask about these two nodes alone")
    add_nodes_argument(parser, "--given", "Z", "observed, for --between")
    parser.add_argument("--format", choices=["text", "json"], default="text")
    parser.add_argument("--plot", metavar="FILE", help="also draw the graph, with any open path marked")


def run(arguments: argparse.Namespace) -> None:
    from symrsv.graphs.listing import quoted

    if arguments.given and not arguments.between:
        raise Error("--given is for a question about two nodes. Add --between A B.")
    graph, path = load_graph(arguments), None

    def claim(a: list[str], b: list[str], given: list[str], verb: str = "are") -> str:
        first, second, third = (", ".join(map(quoted, names)) for names in (a, b, given))
        return f"{first} and {second} {verb} separated" + f" given {third}" * bool(given)

    if arguments.between:
        a, b = (read_names([words], graph) for words in arguments.between)
        given = read_names(arguments.given, graph)
        path = graph.open_path(a, b, given)
        answer: dict[str, object] = {"separated": path is None, "open_path": path}
        lines = [f"In this {graph.title}, {claim(a, b, given, 'are not' if path else 'are')}."]
        lines += [f"This path is open: {', '.join(map(quoted, path))}"] if path else []
    else:
        found = [(a, b, graph.named(graph.mask(given))) for a, b, given in graph.independences()]
        answer = {"independences": [{"a": a, "b": b, "given": given} for a, b, given in found]}
        lines = [f"In this {graph.title}" + (":" if found else ", no set separates any two nodes.")]
        lines += [f"  {claim([a], [b], given)}" for a, b, given in found]
    if arguments.plot:
        graph.plot(arguments.plot, highlight=path)
    print(
        json.dumps({"kind": graph.kind} | answer, indent=2)
        if arguments.format == "json"
        else "\n".join(lines)
    )
