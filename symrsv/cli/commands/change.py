"""Explain why an outcome's mean moved between two tables."""

import argparse

from symrsv.cli.fitting import add_fit_arguments, add_spec_argument, fit_keywords, read_spec, read_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_spec_argument(parser)
    parser.add_argument("before", metavar="BEFORE.csv", help="one column a variable")
    parser.add_argument("after", metavar="AFTER.csv", help="the same columns")
    parser.add_argument("--outcome", metavar="Y", required=True, help="the node whose mean moved")
    add_fit_arguments(parser, resamples=200)


def run(arguments: argparse.Namespace) -> None:
    import symrsv as sr
    from symrsv.display.table import render

    spec, outcome = read_spec(arguments), arguments.outcome
    before, after = (
        read_table(arguments, spec, path, outcome) for path in (arguments.before, arguments.after)
    )
    keywords = {name: getattr(arguments, name) for name in ("resamples", "seed", "state")}
    flow = sr.explain_change(spec, before, after, outcome, **keywords, **fit_keywords(arguments))
    print(render(flow, arguments.format))
    if arguments.plot:
        flow.plot(arguments.plot)
