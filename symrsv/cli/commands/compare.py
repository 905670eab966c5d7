"""Put the flow beside natural effects, path-specific effects and other methods."""

import argparse
import re

from symrsv.cli.options import (
    add_estimate_arguments,
    add_format_argument,
    add_model_arguments,
    assignments,
    read_call,
    read_estimate,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "--domain",
        action="append",
        default=[],
        metavar="X=0,1,2",
        help="the values that a source ranges over, for the degree of responsibility",
    )
    add_estimate_arguments(parser)
    add_format_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    from symrsv.analysis.comparison import compare
    from symrsv.display.table import render

    call, keywords = read_call(arguments)
    keywords |= read_estimate(arguments) | {"estimate": arguments.estimate}
    keywords["domains"] = {
        name: [value.strip() for value in re.findall(r'(?:"[^"]*"|[^,])+', values)]
        for name, values in assignments(arguments.domain, "--domain", "X=0,1,2").items()
    }
    print(render(compare(*call, **keywords), arguments.format))
