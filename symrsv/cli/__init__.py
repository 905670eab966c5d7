"""The command line: one module a command, each with ``add_arguments(parser)`` and ``run(arguments)``.

``run`` prints its result and may return an exit status. It imports what it needs when called, so that
``--help`` loads no mathematics.
"""

import argparse
import atexit
import gc
import importlib
import io
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence

from symrsv.cli import commands
from symrsv.errors import Error

COMMANDS = [module.name for module in pkgutil.iter_modules(commands.__path__)]


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        # In a process of its own, the hunt for cycles among SymPy's modules takes a fifth of a short run.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    parser = argparse.ArgumentParser(prog="symrsv", description="Exact causal effect analysis.")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS:
        command = importlib.import_module(f"{commands.__name__}.{name}")
        subparser = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    argv = list(sys.argv[1:] if argv is None else argv)
    arguments = parser.parse_args(argv, argparse.Namespace(argv=argv))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a name's letters
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"symrsv: warning: {message}", file=sys.stderr)
            return arguments.run(arguments) or 0
    except Error as error:
        print(f"symrsv: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("symrsv: stopped.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader has gone, as with `| head`; Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
