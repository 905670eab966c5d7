"""Split the effect of a change over a model's edges."""

import argparse
import shlex
from collections.abc import Callable, Iterable

from symrsv.cli.options import (
    add_estimate_arguments,
    add_format_argument,
    add_model_arguments,
    read_call,
    read_estimate,
)
from symrsv.errors import NoClosedForm, TooLarge


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--method", default="auto", metavar="M", help="by default, the quickest that applies")
    add_estimate_arguments(parser)
    add_format_argument(parser)
    parser.add_argument("--plot", metavar="FILE", help="also draw the flow, as .svg, .png, .pdf or .tex")


def run(arguments: argparse.Namespace) -> None:
    import symrsv as sr
    from symrsv.display.table import render
    from symrsv.model.question import ask

    call, keywords = read_call(arguments)
    solve: Callable[..., sr.Flow] = sr.estimate if arguments.estimate else sr.rsv
    try:
        flow = solve(*call, method=arguments.method, **keywords, **read_estimate(arguments))
        text = render(flow, arguments.format)
    except (TooLarge, NoClosedForm) as refusal:
        if arguments.estimate:
            raise
        del keywords["budget"]
        unset = ask(*call, **keywords).outline.parameters
        raise type(refusal)(f"{refusal}\n{_next_step(arguments, unset)}") from None
    print(text)
    if arguments.plot:
        flow.plot(arguments.plot)


def _next_step(arguments: argparse.Namespace, unset: Iterable[str]) -> str:
    """The command to run after an exact method has refused."""
    finder = argparse.ArgumentParser(add_help=False)
    finder.add_argument("--method")
    words = ["symrsv", *finder.parse_known_args(arguments.argv)[1]]
    if arguments.method != "auto":
        return f"To let symrsv choose the method, run:\n  {shlex.join(words)}"
    values = [word for name in unset for word in ("--set", f"{name}=NUMBER")]
    how = "put in a number for each parameter, and run" if values else "run"
    return f"To estimate the flow, {how}:\n  {shlex.join([*words, *values, '--estimate'])}"
