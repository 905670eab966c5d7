"""Runs the benchmarks, or those named, and rewrites their sections of docs/benchmarks.md."""

import importlib
import re
import sys
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
SECTIONS = {
    "exact": "Exact values",
    "neighbours": "Models that people write",
    "interpolation": "Interpolation",
    "sampling": "Estimates",
    "claims": "Proofs",
    "fitting": "Fitting",
    "identification": "Identification",
    "graphs": "Graph questions and bounds",
    "attribute": "Flows from data",
    "textbook": "Thirty textbook models",
    "breadth": "Every call and command",
}


def section(name):
    """The module's docstring, which states its method, and then its table."""
    module = importlib.import_module(f"benchmarks.{name}")
    lines = []
    for row in module.rows():
        if not lines:
            lines = ["| " + " | ".join(map(str.capitalize, row)) + " |", "|" + "---|" * len(row)]
        lines.append("| " + " | ".join(str(cell).replace("|", r"\|") for cell in row.values()) + " |")
        print(lines[-1], flush=True)
    return "\n".join(
        [f"## {SECTIONS[name]}", "", module.__doc__.strip().replace("``", "`"), "", *lines, "", ""]
    )


def main(names):
    for name in names or SECTIONS:
        text = section(name)
        pattern = re.compile(rf"^## {SECTIONS[name]}\n.*?(?=^## |\Z)", re.M | re.S)
        page, found = pattern.subn(lambda _, text=text: text, PAGE.read_text(encoding="utf-8"))
        PAGE.write_text((page if found else page + "\n" + text).rstrip() + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
