"""The value of each path from a source to the outcome, as a dict that shows itself as a table."""

from symrsv.core.deferred import WrittenOnDemand
from symrsv.core.table import Table, Tabular


class PathValues(Tabular, WrittenOnDemand[tuple[str, ...]]):
    """A dict from each path, as a tuple of names, to its value. It prints as a table.

    Examples
    --------
    >>> values = sr.path_values(sr.Model("X: 0 -> 1; M = 0.5*X; Y = X + 3*M"))
    >>> values["X", "M", "Y"]
    3/2
    >>> values
    path         value
    X -> M -> Y    1.5
    X -> Y         1
    """

    decimals = False
    """Whether fractions are shown as decimals."""

    def table(self) -> Table:
        rows = [(" -> ".join(path), value) for path, value in self.unwritten().items()]
        return Table(("path", "value"), rows, decimals=self.decimals)
