"""split the effect of a change over a model's edges"""

import argparse

from symrsv.cli.options import (
    add_estimate_arguments,
    add_format_argument,
    add_model_arguments,
    read_call,
    read_estimate,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--method", default="auto", metavar="M", help="by default, the quickest that applies")
    add_estimate_arguments(parser)
    add_format_argument(parser)
    parser.add_argument("--plot", metavar="FILE", help="also draw the flow, as .svg, .png or .pdf")


def run(arguments: argparse.Namespace) -> None:
    import symrsv as sr
    from symrsv.display.table import render

    call, keywords = read_call(arguments)
    keywords |= read_estimate(arguments)
    solve = sr.estimate if arguments.estimate else sr.rsv
    flow = solve(*call, method=arguments.method, **keywords)
    print(render(flow, arguments.format))
    if arguments.plot:
        flow.plot(arguments.plot)
