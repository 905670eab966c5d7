"""A table as plain data. `symrsv.display` writes it in each format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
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
    may_split: bool = False
    """Whether, in text, the columns that would make a line too long may continue below."""

    def text(self) -> str:
        from symrsv.display.text import table_text

        return table_text(self)

    def html(self) -> str:
        from symrsv.display.web import table_html

        return table_html(self)

    def latex(self) -> str:
        from symrsv.display.paper import table_latex

        return table_latex(self)

    def csv(self) -> str:
        from symrsv.display.data import table_csv

        return table_csv(self)

    def frame(self) -> "pd.DataFrame":
        from symrsv.display.data import table_frame

        return table_frame(self)

    def to_dict(self) -> dict[str, Any]:
        from symrsv.display.data import table_dict

        return table_dict(self)

    __str__ = __repr__ = text
    _repr_html_ = html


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
        """The table as a DataFrame.

        Examples
        --------
        >>> sr.verify(sr.examples.load("linear")).to_frame().columns.tolist()
        ['check', 'result', 'reason']
        """
        return self.table().frame()

    def to_dict(self) -> dict[str, Any]:
        """The table as data that `json.dumps` accepts.

        Examples
        --------
        >>> list(sr.verify(sr.examples.load("linear")).to_dict())
        ['title', 'columns', 'rows', 'notes']
        """
        return self.table().to_dict()

    def latex(self) -> str:
        """The table in LaTeX, fitted to an article's page.

        Examples
        --------
        >>> "tabular" in sr.verify(sr.examples.load("linear")).latex()
        True
        """
        return self.table().latex()
