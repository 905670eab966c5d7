"""A table as plain data. `symrsv.display.table` writes it in each format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from symrsv.display.table import Writer


@dataclass(frozen=True)
class Table:
    """Cells are text, None, ints, floats or SymPy expressions. An empty row is a rule between sections.

    `text`, `html` and `latex` are for people: they shorten what is long, and with ``decimals`` they write
    fractions as decimals. `csv`, `frame` and `to_dict` hold every row, exactly.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""
    notes: Sequence[str] = ()
    decimals: bool = False

    def _writer(self) -> "Writer":
        from symrsv.display.table import Writer

        return Writer(**vars(self))

    def text(self) -> str:
        return self._writer().text()

    def html(self) -> str:
        return self._writer().html()

    def latex(self) -> str:
        return self._writer().latex()

    def csv(self) -> str:
        return self._writer().csv()

    def frame(self) -> "pd.DataFrame":
        return self._writer().frame()

    def to_dict(self) -> dict[str, Any]:
        return self._writer().to_dict()


class Tabular:
    """A result that shows itself as the table that `table` gives."""

    def table(self) -> Table:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.table().text()

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.table().html()

    def to_frame(self) -> "pd.DataFrame":
        """The table as a DataFrame."""
        return self.table().frame()

    def to_dict(self) -> dict[str, Any]:
        """The table as data that `json.dumps` accepts."""
        return self.table().to_dict()

    def latex(self) -> str:
        """The table in LaTeX."""
        return self.table().latex()
