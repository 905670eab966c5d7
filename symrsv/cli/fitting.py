"""The options that the commands which fit equations share."""

import argparse
import os
import re
from typing import TYPE_CHECKING, Any

from symrsv.cli.options import add_format_argument, assignments
from symrsv.core.inputs import normalise, optional_module, read_text
from symrsv.errors import InvalidGraph, ModelError

if TYPE_CHECKING:
    import pandas as pd

    from symrsv.graphs.kinds import Diagram


def add_spec_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "spec", metavar="SPEC", help='a file with a graph or formulas, or text such as "y ~ x"'
    )


def add_fit_arguments(parser: argparse.ArgumentParser, resamples: int) -> None:
    parser.add_argument(
        "--state", metavar="Yes", help="explain the probability that the outcome has this state"
    )
    parser.add_argument("--family", action="append", default=[], metavar="y=probit", help="a node's family")
    parser.add_argument(
        "--order", action="append", default=[], metavar="y=low,mid,high", help="a column's levels"
    )
    parser.add_argument("--terms", choices=["auto", "linear"], default="auto", help="of a graph's equations")
    parser.add_argument("--weights", metavar="COLUMN", help="the rows' sampling weights")
    parser.add_argument("--cluster", metavar="COLUMN", help="groups of rows that are not independent")
    parser.add_argument(
        "--missing", choices=["raise", "drop"], default="raise", help="what a gap in a row does"
    )
    parser.add_argument(
        "--hidden", action="append", default=[], metavar="U", help="a graph's unmeasured node"
    )
    parser.add_argument("--resamples", type=int, default=resamples, metavar="N", help=f"default {resamples}")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the resamples")
    add_format_argument(parser)
    parser.add_argument("--plot", metavar="FILE", help="also draw the flow, as .svg, .png or .pdf")


def read_spec(arguments: argparse.Namespace) -> "str | Diagram":
    """The graph or the statements that SPEC gives."""
    import symrsv as sr

    optional_module("pandas", "fit")
    spec: str | Diagram = arguments.spec
    if os.path.exists(arguments.spec) or not re.search("[~=<>]", arguments.spec):
        spec = read_text(arguments.spec, ModelError)
        try:
            spec = sr.read_graph(arguments.spec, kind="diagram")  # type: ignore[assignment]
        except InvalidGraph:
            if not re.search("[~=]", str(spec)) or "{" in str(spec):
                raise
    if not arguments.hidden:
        return spec
    return sr.Diagram(spec, arguments.hidden) if isinstance(spec, str) else spec.hide(arguments.hidden)


def read_table(
    arguments: argparse.Namespace, spec: "str | Diagram", path: str, outcome: str | None = None
) -> "pd.DataFrame":
    """The columns of a CSV file that the specification needs: all, or those that bear on ``outcome``."""
    import pandas as pd

    from symrsv.fitting.fit import outcome_of
    from symrsv.fitting.specification import read_specification
    from symrsv.formats.data import read_data

    parsed = read_specification(spec)
    if outcome is not None:
        parsed = parsed.above(outcome_of(parsed, outcome))
    names = [name for name in parsed.order if name not in parsed.known.definitions]
    names += [normalise(name) for name in (arguments.weights, arguments.cluster) if name]
    frame = read_data(path, names, parsed.order, keep_missing=arguments.missing == "drop")
    if frame.empty:
        raise ModelError(f"{path} has a line of names, but no rows. Add the data.")
    for name, text in assignments(arguments.order, "--order", "y=low,mid,high").items():
        levels = [level.strip() for level in normalise(text).split(",")]
        found = sorted(map(str, frame[name].dropna().unique())) if name in frame else []
        if not found or len(set(levels)) < len(levels) or not set(frame[name].dropna()) <= set(levels):
            raise ModelError(
                f"--order must list each level of a text column once. {name} has: "
                f"{', '.join(found[:20]) or 'none'}."
            )
        frame[name] = pd.Categorical(frame[name], levels, ordered=True)
    return frame


def fit_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    keywords = {name: getattr(arguments, name) for name in ("terms", "weights", "cluster", "missing")}
    return keywords | {"families": assignments(arguments.family, "--family", "y=probit")}
