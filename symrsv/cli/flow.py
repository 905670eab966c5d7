"""split the effect of a change over a model's edges"""

import argparse

from symrsv.cli.options import add_model_arguments, read_call
from symrsv.errors import ModelError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--method", default="auto", metavar="M", help="by default, the quickest that applies")
    parser.add_argument("--estimate", action="store_true", help="sample, and give standard errors")
    parser.add_argument("--seed", type=int, metavar="N", help="make an estimate repeatable")
    parser.add_argument("--samples", type=int, metavar="N", help="stop an estimate after this many samples")
    parser.add_argument(
        "--tolerance", type=float, metavar="T", help="stop an estimate at this standard error"
    )
    parser.add_argument("--format", choices=["table", "json", "csv", "latex"], default="table")
    parser.add_argument("--plot", metavar="FILE", help="also draw the flow, as .svg, .png or .pdf")


def run(arguments: argparse.Namespace) -> None:
    import symrsv as sr
    from symrsv.display.table import render

    if not arguments.estimate and (arguments.samples, arguments.tolerance) != (None, None):
        raise ModelError("--samples and --tolerance are for estimates. Add --estimate.")
    call, keywords = read_call(arguments)
    if arguments.estimate:
        keywords |= {name: getattr(arguments, name) for name in ("seed", "samples", "tolerance")}
    flow = (sr.estimate if arguments.estimate else sr.rsv)(*call, method=arguments.method, **keywords)
    print(render(flow, arguments.format).rstrip("\n"))
    if arguments.plot:
        flow.plot(arguments.plot)
