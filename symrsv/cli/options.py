"""The options that the commands on a model share."""

import argparse
import re
from typing import TYPE_CHECKING, Any, cast

from symrsv.core.inputs import suggestion
from symrsv.errors import ModelError

if TYPE_CHECKING:
    from symrsv.model.model import Model
    from symrsv.model.problem import Functional


def add_change_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--change",
        action="append",
        default=[],
        metavar="X=0:1",
        help="a source with its background and foreground; X=0 holds it fixed",
    )


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file, or example:NAME")
    add_change_argument(parser)
    parser.add_argument("--set", action="append", default=[], metavar="a=0.5", help="a parameter's value")
    parser.add_argument(
        "--size", action="append", default=[], metavar="T=50", help="a size that a range uses"
    )
    parser.add_argument(
        "--state", metavar="Yes", help="explain the probability that the outcome has this state"
    )
    parser.add_argument(
        "--functional",
        default="mean",
        metavar="F",
        help="mean (default), variance, log-mean, log-odds, median, or a quantile's level such as 0.9",
    )
    parser.add_argument("--outcome", metavar="Y", help="by default, the only node without children")
    parser.add_argument(
        "--cut", action="append", metavar="M", help="allow a source that descends from another source"
    )
    parser.add_argument(
        "--budget", type=float, default=60, metavar="SECONDS", help="work to allow (default 60)"
    )


def add_estimate_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--estimate", action="store_true", help="sample, and give standard errors")
    parser.add_argument("--seed", type=int, metavar="N", help="make an estimate repeatable")
    parser.add_argument("--samples", type=int, metavar="N", help="stop an estimate after this many samples")
    parser.add_argument(
        "--tolerance", type=float, metavar="T", help="stop an estimate at this standard error"
    )


def add_format_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=["table", "json", "csv", "latex"], default="table")


def read_estimate(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords that `add_estimate_arguments` asked for; none without ``--estimate``."""
    if arguments.estimate:
        return {name: getattr(arguments, name) for name in ("seed", "samples", "tolerance")}
    if (arguments.samples, arguments.tolerance) != (None, None):
        raise ModelError("--samples and --tolerance are for estimates. Add --estimate.")
    return {}


def assignments(items: list[str], option: str, form: str) -> dict[str, str]:
    """``NAME=VALUE`` options as a mapping. Backticks quote a name that holds an equals sign."""
    values: dict[str, str] = {}
    for item in map(str.strip, items):
        name, sign, value = item[1:].partition("`=") if item.startswith("`") else item.partition("=")
        name = name.strip()
        if not (name and sign and value.strip()):
            raise ModelError(f"Write {option} {form}, not {option} {item}.")
        if name in values:
            raise ModelError(f"{option} names {name} twice. Remove one.")
        values[name] = value.strip()
    return values


def read_change(items: list[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The background and the foreground that ``--change`` options give."""
    background, foreground = {}, {}
    for name, change in assignments(items, "--change", "X=0:1").items():
        sides = re.fullmatch(r'((?:"[^"]*"|[^:"])+)(?::((?:"[^"]*"|[^:"])+))?', change)
        if not sides:
            raise ModelError(f"Write --change {name}=BACKGROUND:FOREGROUND, not {name}={change}.")
        background[name], foreground[name] = sides[1].strip(), (sides[2] or sides[1]).strip()
    return background, foreground


def read_sizes(items: list[str]) -> dict[str, int]:
    """The sizes that ``--size`` options give."""
    sizes = assignments(items, "--size", "T=50")
    for name, size in sizes.items():
        if not re.fullmatch(r"[-+]?[0-9]{1,100}", size):
            raise ModelError(f"The size {name} must be a whole number, not {size}.")
    return {name: int(size) for name, size in sizes.items()}


def read_functional(text: str) -> "Functional":
    """What ``--functional`` names."""
    from symrsv.model.problem import NAMED_FUNCTIONALS, Quantile

    if text in NAMED_FUNCTIONALS:
        return cast("Functional", text)
    try:
        return Quantile(0.5 if text == "median" else float(text))
    except ValueError:
        raise ModelError(
            f"--functional is {', '.join(NAMED_FUNCTIONALS)}, median, or a quantile's level such as 0.9; "
            f"not {text}.{suggestion(text, NAMED_FUNCTIONALS)}"
        ) from None


def read_call(arguments: argparse.Namespace) -> tuple[tuple["Model", Any, Any], dict[str, Any]]:
    """The (model, background, foreground) and the keywords that `add_model_arguments` asked for."""
    from symrsv.model.model import Model

    background, foreground = read_change(arguments.change) if arguments.change else (None, None)
    keywords = {
        "params": assignments(arguments.set, "--set", "a=0.5"),
        "outcome": arguments.outcome,
        "cut": arguments.cut,
        "state": arguments.state,
        "functional": read_functional(arguments.functional),
        "budget": arguments.budget,
    }
    return (Model.read(arguments.model, sizes=read_sizes(arguments.size)), background, foreground), keywords
