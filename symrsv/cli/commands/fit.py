"""Fit a graph or formulas to a table, and split an effect with intervals."""

import argparse

from symrsv.cli.fitting import add_fit_arguments, add_spec_argument, fit_keywords, read_spec, read_table
from symrsv.cli.options import add_change_argument, assignments, read_change, read_functional
from symrsv.errors import ModelError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_spec_argument(parser)
    parser.add_argument("data", metavar="DATA.csv", help="one column a variable")
    add_change_argument(parser)
    parser.add_argument("--outcome", metavar="Y", help="by default, the only node without children")
    parser.add_argument(
        "--summary", action="store_true", help="also show the fit; without --change, only that"
    )
    parser.add_argument("--mediation", action="store_true", help="give the direct and indirect effects")
    parser.add_argument("--mediator", action="append", metavar="M", help="by default, every node between")
    parser.add_argument("--at", action="append", default=[], metavar="M=0", help="hold a mediator at a value")
    parser.add_argument("--set", action="append", default=[], metavar="age=40", help="a covariate's value")
    parser.add_argument(
        "--functional", default="mean", metavar="F", help="mean, variance, log-mean or log-odds"
    )
    add_fit_arguments(parser, resamples=1000)


def run(arguments: argparse.Namespace) -> None:
    import symrsv as sr
    from symrsv.display.table import render

    is_mediation = arguments.mediation or arguments.mediator or arguments.at
    if (is_mediation or arguments.plot) and not arguments.change:
        raise ModelError("Say which source changes, as in --change X=0:1.")
    if is_mediation and arguments.plot:
        raise ModelError("--plot draws a flow, which --mediation does not give. Leave one out.")
    if arguments.summary and arguments.change and arguments.format != "table":
        raise ModelError(f"--format {arguments.format} holds one table. For the fit's, leave --change out.")
    spec = read_spec(arguments)
    data = read_table(arguments, spec, arguments.data)
    model = sr.fit(spec, data, outcome=arguments.outcome, **fit_keywords(arguments))
    if arguments.summary or not arguments.change:
        print(render(model.summary(), arguments.format), end="\n\n" if arguments.change else "\n")
    if not arguments.change:
        return
    call = model, *read_change(arguments.change)
    keywords = {name: getattr(arguments, name) for name in ("resamples", "seed", "state")}
    keywords |= {
        "params": assignments(arguments.set, "--set", "age=40"),
        "functional": read_functional(arguments.functional),
    }
    if is_mediation:
        at = assignments(arguments.at, "--at", "M=0") or None
        print(render(sr.mediation(*call, mediators=arguments.mediator, at=at, **keywords), arguments.format))
        return
    flow = sr.bootstrap(*call, **keywords)
    print(render(flow, arguments.format))
    if arguments.plot:
        flow.plot(arguments.plot)
