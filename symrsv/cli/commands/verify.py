"""Check the axioms and theorems on a model. The exit status is 1 if one fails."""

import argparse

from symrsv.cli.options import add_format_argument, add_model_arguments, assignments, read_call
from symrsv.errors import ModelError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "--edge",
        action="append",
        default=[],
        metavar="X,Y=1/2",
        help="check this attribution instead of the flow; an edge left out has 0",
    )
    add_format_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from symrsv.analysis.theorems.report import verify
    from symrsv.display.table import render

    call, keywords = read_call(arguments)
    flow: dict[tuple[str, ...], str] = {}
    for names, value in assignments(arguments.edge, "--edge", "X,Y=1/2").items():
        edge = _edge(names)
        if edge in flow:
            raise ModelError(f"--edge names {names} twice. Remove one.")
        flow[edge] = value
    report = verify(*call, flow=flow or None, **keywords)
    print(render(report, arguments.format))
    return 0 if report else 1


def _edge(text: str) -> tuple[str, ...]:
    names = tuple(name.strip().strip("`") for name in text.replace("->", ",").split(","))
    if len(names) != 2 or not all(names):
        raise ModelError(f"Write --edge X,Y=1/2, with the edge's two ends, not --edge {text}=...")
    return names
