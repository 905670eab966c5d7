"""List the bundled models and graphs, or print one."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="print this example's file")


def run(arguments: argparse.Namespace) -> None:
    from symrsv import examples

    if arguments.name is not None:
        print(examples.text(arguments.name.removeprefix("example:")), end="")
        return
    # Laid out by hand, since a Table would load SymPy.
    names = examples.names()
    width = max(map(len, names))
    for name in names:
        print(f"{name:{width}}  {examples.kind(name):7}  {examples.description(name)}")
    print("\nUse one as example:NAME in place of a file, or print it with `symrsv examples NAME`.")
