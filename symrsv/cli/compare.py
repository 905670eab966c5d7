"""put the flow beside natural effects, path-specific effects and other methods"""

import argparse

from symrsv.cli.options import add_model_arguments, assignments, read_call


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "--domain",
        action="append",
        default=[],
        metavar="X=0,1,2",
        help="the values that a source ranges over, for the degree of responsibility",
    )
    parser.add_argument("--estimate", action="store_true", help="sample, and give standard errors")
    parser.add_argument("--seed", type=int, metavar="N", help="make an estimate repeatable")
    parser.add_argument("--samples", type=int, metavar="N", help="stop an estimate after this many samples")
    parser.add_argument(
        "--tolerance", type=float, metavar="T", help="stop an estimate at this standard error"
    )
    parser.add_argument("--format", choices=["table", "json", "csv", "latex"], default="table")


def run(arguments: argparse.Namespace) -> None:
    import re

    from symrsv.comparison import compare
    from symrsv.display.table import render

    call, keywords = read_call(arguments)
    keywords |= {name: getattr(arguments, name) for name in ("estimate", "seed", "samples", "tolerance")}
    keywords["domains"] = {
        name: [value.strip() for value in re.findall(r'(?:"[^"]*"|[^,])+', values)]
        for name, values in assignments(arguments.domain, "--domain", "X=0,1,2").items()
    }
    print(render(compare(*call, **keywords), arguments.format).rstrip("\n"))
