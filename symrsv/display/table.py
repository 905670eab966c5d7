"""A result in the format that a command was asked for."""

import json
from typing import TYPE_CHECKING

from symrsv.core.table import Tabular
from symrsv.display.flows import edge_table
from symrsv.errors import Error

if TYPE_CHECKING:
    from symrsv.model.flow import Flow

FORMATS = ("table", "json", "csv", "latex")


def render(result: "Flow | Tabular", format: str) -> str:
    """The result in one of `FORMATS`, ready for `print`."""
    match format:
        case "table":
            return str(result)
        case "json":
            return json.dumps(result.to_dict(), indent=2)
        case "csv":
            table = result.table() if isinstance(result, Tabular) else edge_table(result)
            return table.csv().removesuffix("\n")
        case "latex":
            return result.latex()
    raise Error(f"There is no format {format!r}. Choose one of {', '.join(FORMATS)}.")
